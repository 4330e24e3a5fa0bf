"""A run of cells that was pasted over the adjacent column."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from frpcurate.core.arrays import IndexArray
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup, Severity
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.row_indices import split_into_runs
from frpcurate.curation.profiling.table_profile import TableProfile

# The fewest distinct values in a copied run, and in one of two measurements, which change in every row.
MIN_DISTINCT_COUNT = 3
MIN_MEASURED_DISTINCT_COUNT = 4
# Two columns that are equal in more than these fractions of the rows, in all or outside the run, may be
# equal by design.
MAX_EQUAL_FRACTION = 0.25
MAX_EQUAL_FRACTION_OUTSIDE_RUN = 0.08
# Outside the run, the columns may change together once, and once more in every so many rows.
ROWS_PER_CHANCE_CHANGE = 500
CONFIDENCE = 0.7


class CopiedColumnCheck(Check):
    """Report a run of rows in which a column repeats the adjacent one."""

    kind = "copied-column"
    title = "One column repeated in the next"
    method = (
        "Two adjacent columns that hardly ever agree hold the same numbers down a run of rows, "
        "through at least three different values."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        for left, right in pairwise(profile.quantity_columns):
            for rows in _find_copied_runs(left, right):
                # The column that is usually constant within a study is the one that should not change here.
                overwritten, source = sorted((right, left), key=lambda column: column.change_rate)
                summary = (
                    f"{overwritten.header} repeats {source.header} on {len(rows)} consecutive rows, "
                    "but the two are seldom equal elsewhere"
                )
                severity: Severity = "note" if _may_be_equal(overwritten, rows) else "warning"
                yield create_finding_group(
                    self.kind, overwritten.name, rows, summary, confidence=CONFIDENCE, severity=severity
                )


def _may_be_equal(column: ColumnProfile, rows: IndexArray) -> bool:
    """Return whether `rows` of `column` may really equal another column.

    Two results can coincide, as the yield and the ultimate strength of a brittle material do. So can two
    fractions of a mixture, and two settings that a test series raises together in equal steps.
    """
    steps = column.increments[rows[1:]]
    return column.is_measured or column.is_fraction or len(np.unique(steps[steps != 0])) == 1


def _find_copied_runs(left: ColumnProfile, right: ColumnProfile) -> Iterator[IndexArray]:
    """Yield each run of rows in which `left` and `right` change together, if they do so nowhere else."""
    equal_rows = np.flatnonzero((left.values == right.values) & (left.values > 0))
    compared_count = np.count_nonzero(left.is_present & right.is_present)
    if not MIN_DISTINCT_COUNT <= len(equal_rows) <= MAX_EQUAL_FRACTION * compared_count:
        return
    joint_change_count = np.count_nonzero(
        np.isin(equal_rows - 1, equal_rows) & (left.increments[equal_rows] != 0)
    )
    if joint_change_count < MIN_DISTINCT_COUNT - 1:
        return
    are_measured = left.is_measured and right.is_measured
    min_distinct_count = MIN_MEASURED_DISTINCT_COUNT if are_measured else MIN_DISTINCT_COUNT
    for rows in split_into_runs(equal_rows):
        if len(set(left.values[rows].tolist())) < min_distinct_count:
            continue
        outside_change_count = joint_change_count - np.count_nonzero(left.increments[rows[1:]])
        if (
            len(equal_rows) - len(rows) <= MAX_EQUAL_FRACTION_OUTSIDE_RUN * compared_count
            and outside_change_count <= 1 + compared_count / ROWS_PER_CHANCE_CHANGE
        ):
            yield rows
