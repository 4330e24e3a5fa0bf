"""Hyperparameter search on inner cross-validation folds."""
