"""Prediction intervals for any learner, calibrated on its errors for held-out studies."""
