"""The recommended learner: a Gaussian process with study effects, averaged with extra trees."""
