"""A negative number in a column that is otherwise positive."""

from collections.abc import Iterator

import numpy as np

from frpcurate.core.arrays import IndexArray
from frpcurate.core.precision import format_number
from frpcurate.core.robust_statistics import compute_median
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup, Severity
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.table_profile import TableProfile

# A column with more than one negative value, and more than this fraction of them, is signed.
MAX_NEGATIVE_FRACTION = 0.01
MIN_POSITIVE_COUNT = 20
# A column may cross zero unless the low quantile of its positive values exceeds this fraction of the median.
LOW_QUANTILE = 0.05
MIN_LOW_QUANTILE_FRACTION = 0.1
# The absolute value is suggested only within this factor of the column's range.
RANGE_FACTOR = 2
# Negative values of an unknown quantity in more studies than this may be real.
MAX_STUDY_COUNT = 2
CONFIDENCE = 0.8


class SignCheck(Check):
    """Report the few negative values of a column that stays well above zero."""

    kind = "impossible"
    title = "A wrong sign"
    method = "A value is negative in a column that stays well above zero."

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        for column in profile.quantity_columns:
            rows = np.flatnonzero(column.values < 0)
            is_rare = 0 < len(rows) <= max(MAX_NEGATIVE_FRACTION * profile.row_count, 1)
            if is_rare and not profile.has_schema_limits(column) and _is_positive_quantity(column):
                # A stray sign leaves an ordinary size. A much smaller value is scatter around zero.
                may_be_real = np.array([_has_small_magnitude(profile, column, row) for row in rows.tolist()])
                if not column.glossary_match:
                    may_be_real |= _may_be_real_sign(profile, column, rows)
                yield self._create_group(column, rows[~may_be_real], "warning")
                yield self._create_group(column, rows[may_be_real], "note")

    def _create_group(self, column: ColumnProfile, rows: IndexArray, severity: Severity) -> FindingGroup:
        values = column.values[rows]
        positive_values = column.sample[column.sample > 0]
        low = positive_values.min() / RANGE_FACTOR
        high = positive_values.max() * RANGE_FACTOR
        reason = "but nearly all its other values are well above zero"
        summary = f"{column.header} is negative, {reason}"
        return create_finding_group(
            self.kind,
            column.name,
            rows,
            summary,
            confidence=CONFIDENCE,
            severity=severity,
            messages=[f"{column.header} is {format_number(value)}, {reason}." for value in values],
            suggestions=[-value if low <= -value <= high else None for value in values],
        )


def _may_be_real_sign(profile: TableProfile, column: ColumnProfile, rows: IndexArray) -> bool:
    """Return whether the negative `rows` are too many different values, or studies, to be typing errors."""
    study_count = len(np.unique(profile.studies.indices[rows]))
    return study_count > MAX_STUDY_COUNT or len(np.unique(column.values[rows])) > study_count


def _has_small_magnitude(profile: TableProfile, column: ColumnProfile, row: int) -> bool:
    """Return whether `row`'s magnitude is below min(low quantile, study median) / `RANGE_FACTOR`."""
    low_quantile = float(np.quantile(column.sample[column.sample > 0], LOW_QUANTILE))
    study_values = column.values[profile.studies.get_same_study_rows(row)]
    study_median = compute_median(study_values[study_values > 0])
    return bool(-column.values[row] < np.fmin(low_quantile, study_median) / RANGE_FACTOR)


def _is_positive_quantity(column: ColumnProfile) -> bool:
    """Return whether `column` stays well above zero, and is not signed."""
    positive_values = column.sample[column.sample > 0]
    if len(positive_values) < MIN_POSITIVE_COUNT:
        return False
    if column.is_signed:
        return False
    return bool(np.quantile(positive_values, LOW_QUANTILE) > MIN_LOW_QUANTILE_FRACTION * column.median)
