"""Compare several sources: align columns, link specimens, classify discrepancies, and merge."""
