"""The kinds of finding, each weighted by the impact of a real error of that kind."""

# Errors that rest on a heuristic, which a decision may therefore accept.
ACCEPTABLE_ERRORS = ("summary-row", "remark-row", "rows-outside-table")

# The kind under which a rule file records that a value was checked against another source.
DISCREPANCY_KIND = "discrepancy"

KIND_WEIGHTS = frozendict(
    {
        "stale-decision": 1.0,
        "ambiguous-decision": 1.0,
        "stale-rule": 1.0,
        "unit-conflict": 1.0,
        "formula-without-value": 1.0,
        "hidden-row": 0.9,
        "new-column": 0.6,
        "copied-sheet": 0.3,
        "missing-reference": 0.1,
        DISCREPANCY_KIND: 0.1,
        "decision-done": 0.1,
        "assumed-encoding": 0.3,
        "unread-cells": 0.3,
        "footnote-mark": 0.2,
        "source-mismatch": 2.0,
        "source-column": 0.8,
        "source-coverage": 0.3,
        "impossible": 1.0,
        "unit-slip": 1.0,
        "decimal-slip": 1.0,
        "swapped-columns": 1.0,
        "copied-column": 0.9,
        "unknown-unit": 0.9,
        "rows-outside-table": 0.9,
        "summary-row": 0.9,
        "duplicate-row": 0.9,
        "identity-broken": 0.8,
        "text-in-number": 0.7,
        "unknown-level": 0.7,
        "placeholder": 0.7,
        "typo": 0.6,
        "fill-series": 0.6,
        "missing": 0.5,
        "unusual-value": 0.5,
        "citation-variant": 0.5,
        "unusual-study": 0.8,
        "reference-number-reused": 0.5,
        "category-variant": 0.4,
        "cell-comment": 0.3,
        "highlighted-cell": 0.2,
        "unused-rule": 0.4,
        "date-mangled-label": 0.3,
        "look-alike-letter": 0.3,
        "inferred-study": 0.2,
        "skipped-row": 0.1,
        "remark-row": 0.1,
        "not-assessed": 0.1,
    }
)
