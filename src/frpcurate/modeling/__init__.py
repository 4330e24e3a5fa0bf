"""Learners, validation regimes, intervals and explanations, on certified data."""
