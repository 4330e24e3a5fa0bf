"""Heuristic checks for the errors that a schema's limits cannot show, one class in each module."""

from frpcurate.curation.checks.runner import CHECKS, run_checks

__all__ = ["CHECKS", "run_checks"]
