"""A value that no specimen can have, in a column for which the schema sets no limits."""

from collections.abc import Iterator

import numpy as np

from frpcurate.config.glossary import QuantityMatch
from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.precision import format_number
from frpcurate.core.robust_statistics import compute_median
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.table_profile import TableProfile

# The column that bounds another, as overall depth bounds effective depth, is at most this many columns away.
MAX_COLUMN_DISTANCE = 2
# If more than this fraction of the rows exceed the bounding column, the headers were misread.
MAX_EXCEEDING_FRACTION = 0.05
RANGE_CONFIDENCE = 0.95
ORDER_CONFIDENCE = 0.8


class ImpossibleValueCheck(Check):
    """Report the values that violate the glossary's possible range, or its order of two quantities."""

    kind = "impossible"
    title = "A physically impossible value"
    method = (
        "Where the schema sets no limits, a column that the glossary knows by its header and values is held "
        "to the glossary's limits, and to its order (an effective depth within the overall depth)."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        for column in profile.quantity_columns:
            if not profile.has_schema_limits(column) and (match := column.glossary_match):
                yield from self._check_range(profile, column, match)
                # Outside the glossary's field, `d` may be a diameter, which can exceed a height `h`.
                is_identified = column.trusts_symbols or match.is_named
                if is_identified and (bound := _find_bounding_column(profile, column, match)):
                    yield from self._check_order(profile, column, bound)

    def _check_range(
        self, profile: TableProfile, column: ColumnProfile, match: QuantityMatch
    ) -> Iterator[FindingGroup]:
        """Yield the non-zero values of `column` outside the possible range of `match`."""
        low, high = match.possible
        # A column with many negative values records a direction by its sign, as for a compressive load.
        values = np.abs(column.values) if column.classification.is_signed else column.values
        rows = np.flatnonzero(((values < low) | (values > high)) & (values != 0))
        if not len(rows):
            return
        limits = f"from {format_number(low)} to {format_number(high)}" if np.isfinite(high) else "above 0"
        reason = f"as {match.name} in {match.unit}, it must be {limits}"
        yield create_finding_group(
            self.kind,
            column.name,
            rows,
            f"{column.header} is impossible: {reason}",
            confidence=RANGE_CONFIDENCE,
            messages=[
                f"{column.header} is {format_number(value)}; {reason}." for value in column.values[rows]
            ],
        )

    def _check_order(
        self, profile: TableProfile, column: ColumnProfile, bound: ColumnProfile
    ) -> Iterator[FindingGroup]:
        """Yield the rows in which `column` exceeds `bound`, on the one of the two that deviates more."""
        rows = np.flatnonzero((column.values > bound.values) & (bound.values > 0))
        if (
            not 0
            < len(rows)
            <= MAX_EXCEEDING_FRACTION * np.count_nonzero(column.is_present & bound.is_present)
        ):
            return
        deviations = _compute_log_deviations(profile, column, rows)
        bound_deviations = _compute_log_deviations(profile, bound, rows)
        summary = f"{column.header} exceeds {bound.header}"
        for suspect_column, suspect_rows in (
            (column, rows[deviations >= bound_deviations]),
            (bound, rows[deviations < bound_deviations]),
        ):
            messages = [
                f"{column.header} is {format_number(value)}, more than {bound.header} "
                f"at {format_number(limit)}."
                for value, limit in zip(column.values[suspect_rows], bound.values[suspect_rows], strict=True)
            ]
            yield create_finding_group(
                self.kind,
                suspect_column.name,
                suspect_rows,
                summary,
                confidence=ORDER_CONFIDENCE,
                messages=messages,
            )


def _find_bounding_column(
    profile: TableProfile, column: ColumnProfile, match: QuantityMatch
) -> ColumnProfile | None:
    """Return the column nearest to `column` that is an upper bound of `match`. The right side wins ties."""
    columns = profile.quantity_columns
    column_index = columns.index(column)
    for distance in range(1, MAX_COLUMN_DISTANCE + 1):
        for index in (column_index + distance, column_index - distance):
            other_match = columns[index].glossary_match if 0 <= index < len(columns) else None
            if other_match and other_match.name == match.quantity.below:
                return columns[index]
    return None


def _compute_log_deviations(profile: TableProfile, column: ColumnProfile, rows: IndexArray) -> FloatArray:
    """Return the absolute log ratio of each of `rows` to its study's median, or else to the table's."""
    medians = [compute_median(column.logs[profile.studies.get_same_study_rows(row)]) for row in rows]
    return np.asarray(np.abs(column.logs[rows] - np.nan_to_num(medians, nan=np.log(column.median))))
