"""Calibrate a design equation: fit its coefficients, and derive its safety factor by EN 1990 Annex D."""
