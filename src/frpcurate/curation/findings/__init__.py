"""Findings: their kinds, severities, tabular form and suggested decisions."""
