"""Decide whether two citations, labels or rows are the same, with a Fellegi-Sunter model."""
