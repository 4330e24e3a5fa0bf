"""Render the reports of a comparison and of a merge."""
