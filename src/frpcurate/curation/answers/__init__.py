"""Answers to findings and discrepancies: reading them, and recording them as decisions in a rule file."""
