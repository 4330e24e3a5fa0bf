"""Target leakage: columns that determine the target, or that were computed from it."""
