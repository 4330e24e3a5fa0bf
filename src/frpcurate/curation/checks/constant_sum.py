"""Rows whose parts do not sum to the 100, or the 1, that the other rows reach."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.precision import format_number, round_significant
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.checks.identity_broken import (
    APPROXIMATE_TOLERANCE,
    MIN_APPROXIMATE_FRACTION,
    NOTE_CONFIDENCE,
    RELATIVE_TOLERANCE,
    SUGGESTION_DIGITS,
    WARNING_TOLERANCE,
)
from frpcurate.curation.findings.groups import FindingGroup, Severity
from frpcurate.curation.profiling.constant_sums import ConstantSum
from frpcurate.curation.profiling.explanations import find_class_exceptions
from frpcurate.curation.profiling.table_profile import TableProfile

# If more than this fraction of the rows miss a sum, they may use another basis or have a part with no column.
MAX_VIOLATION_FRACTION = 0.05
# The most headers that a message lists in full.
MAX_LISTED_PARTS = 6
WARNING_CONFIDENCE = 0.7


class ConstantSumCheck(Check):
    """Report the rows that violate a discovered constant sum."""

    kind = "identity-broken"
    title = "Parts that do not sum to their total"
    method = (
        "Adjacent columns that sum to 100 or to 1 in most rows, as the parts of a composition do, are "
        "discovered from the data. A row violates the sum when it differs by more than rounding allows."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        for constant_sum in profile.constant_sums:
            errors = np.abs(constant_sum.sums / constant_sum.total - 1)
            rows = np.flatnonzero(constant_sum.is_tested & (errors > RELATIVE_TOLERANCE))
            is_near = ~constant_sum.is_satisfied & (errors <= WARNING_TOLERANCE)
            is_approximate = is_near[constant_sum.is_tested].mean() >= MIN_APPROXIMATE_FRACTION
            is_warning = errors[rows] > (APPROXIMATE_TOLERANCE if is_approximate else WARNING_TOLERANCE)
            is_warning &= _find_conclusive_rows(profile, constant_sum, rows)
            if is_warning.any():
                yield self._create_group(constant_sum, rows[is_warning], "warning")
            if not is_warning.all():
                yield self._create_group(constant_sum, rows[~is_warning], "note")

    def find_assessable_rows(self, profile: TableProfile) -> BoolArray:
        is_tested = np.zeros(profile.row_count, dtype=bool)
        for constant_sum in profile.constant_sums:
            is_tested |= constant_sum.is_tested
        return is_tested

    def _create_group(self, constant_sum: ConstantSum, rows: IndexArray, severity: Severity) -> FindingGroup:
        headers = [part.header for part in constant_sum.parts]
        if len(headers) > MAX_LISTED_PARTS:
            headers[2:-1] = ["..."]
        formula = " + ".join(headers)
        expected = (
            f"{format_number(constant_sum.total)} as in {constant_sum.is_satisfied.sum():,} of "
            f"{constant_sum.is_tested.sum():,} rows"
        )
        messages = [
            f"{formula} is {format_number(round_significant(row_sum, SUGGESTION_DIGITS))}, not {expected}."
            for row_sum in constant_sum.sums[rows]
        ]
        group = create_finding_group(
            self.kind,
            None,
            rows,
            f"{formula} is not {expected}",
            confidence=WARNING_CONFIDENCE if severity == "warning" else NOTE_CONFIDENCE,
            severity=severity,
            messages=messages,
        )
        return replace(group, input_columns=tuple(part.name for part in constant_sum.parts))


def _find_conclusive_rows(profile: TableProfile, constant_sum: ConstantSum, rows: IndexArray) -> BoolArray:
    """Return a mask of the violating `rows` that neither another basis nor an unlisted part explains."""
    violation_fraction = 1 - constant_sum.is_satisfied.sum() / constant_sum.is_tested.sum()
    column = next((part for part in constant_sum.parts if part.classification.is_quantity), None)
    if column is None or violation_fraction > MAX_VIOLATION_FRACTION:
        return np.zeros(len(rows), dtype=bool)
    return ~find_class_exceptions(profile, column, rows, constant_sum.is_tested)
