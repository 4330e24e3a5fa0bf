"""A number typed to mean "not reported"."""

from collections.abc import Iterable, Iterator

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.precision import format_number
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup, Severity
from frpcurate.curation.profiling.column_kinds import MAX_CODE_COUNT
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.table_profile import TableProfile

NINES = (99.0, 999.0, 9999.0, 99999.0, 999999.0, 99.99, 999.9, 999.99, 9999.99)
PLACEHOLDERS = (*NINES, -1.0, -9.0, *(-value for value in NINES))
# The fewest other values against which a placeholder is judged.
MIN_OTHER_COUNT = 5
# A negative placeholder counts where less than this fraction of the other values are negative.
MAX_NEGATIVE_FRACTION = 0.005
# A positive placeholder counts where no other value is within this factor of it.
NEARBY_FACTOR = 1.5
# It never counts where another value is within this relative difference.
CLOSE_TOLERANCE = 0.005
# Above this size it also counts if it is the maximum, or if it occurs more often than both this count and
# this fraction of the nearby values.
MIN_LARGE_PLACEHOLDER = 900
MAX_CHANCE_COUNT = 2
MAX_CHANCE_FRACTION = 0.2

# A column with fewer distinct values holds flags or codes, in which zero is real.
MIN_DISTINCT_COUNT = 4
# Zeros in more than this fraction of a column are the compiler's convention, which gets a note.
MIN_CONVENTION_FRACTION = 0.5
# In a column of unknown meaning, zero is a placeholder if it is this rare, and if the low quantile of the
# positive values is within this factor of their median.
MAX_ZERO_FRACTION = 0.03
LOW_QUANTILE = 0.02
MAX_LOW_QUANTILE_FACTOR = 4
# A result of zero is a placeholder, however frequent, unless the results come nearer to zero than this.
MAX_TARGET_LOW_QUANTILE_FACTOR = 20
# Below this fraction of the median, the low quantile is near enough to zero for a note.
NEAR_ZERO_FRACTION = 0.2
MAX_PERCENTAGE = 100
# Two columns describe one optional part if this fraction, and this count, of their empty cells coincide.
MIN_COINCIDING_FRACTION = 0.8
MIN_COINCIDING_COUNT = 2
# A column that is zero in less than this fraction of the rows does not share a row's zero by chance.
MAX_RARE_ZERO_FRACTION = 0.1
# Zero is a control level if this many studies have it beside other values.
MIN_CONTROL_STUDY_COUNT = 3

NONZERO_CONFIDENCE = 0.9
ZERO_CONFIDENCE = 0.7
IMPUTED_CONFIDENCE = 0.7


class PlaceholderCheck(Check):
    """Report 999, -1, 0 and similar numbers where they stand for a missing value."""

    kind = "placeholder"
    title = "A placeholder for a missing value"
    method = (
        "999, -1 and similar numbers count where they lie outside the column's other values. Zero counts "
        "in a quantity that cannot be zero, unless another zero in the row shows that the part is absent."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        for column in profile.quantity_columns:
            for placeholder, rows in _find_nonzero_placeholders(column):
                severity: Severity = "note" if _may_be_percentage(column, placeholder) else "warning"
                yield self._create_group(column, placeholder, rows, severity, NONZERO_CONFIDENCE)
            yield from self._check_zeros(profile, column)
            if (imputed_value := column.classification.imputed_value) is not None:
                rows = np.flatnonzero(column.raw_values == imputed_value)
                summary = (
                    f"{format_number(imputed_value)} in {column.header} is the mean of the other values, "
                    "and seems to have been filled into empty cells"
                )
                yield create_finding_group(
                    self.kind, column.name, rows, summary, confidence=IMPUTED_CONFIDENCE
                )

    def _check_zeros(self, profile: TableProfile, column: ColumnProfile) -> Iterator[FindingGroup]:
        rows = np.flatnonzero(column.values == 0)
        if not len(rows) or column.distinct_count < MIN_DISTINCT_COUNT:
            return
        if not _is_zero_implausible(profile, column, len(rows)):
            return
        is_convention = len(rows) > MIN_CONVENTION_FRACTION * column.present_count
        if column is not profile.target:
            rows = rows[~_find_absent_parts(profile, column)[rows]]
        if len(rows):
            is_note = is_convention or _may_be_real_zeros(profile, column, rows)
            yield self._create_group(column, 0, rows, "note" if is_note else "warning", ZERO_CONFIDENCE)

    def _create_group(
        self,
        column: ColumnProfile,
        placeholder: float,
        rows: IndexArray,
        severity: Severity,
        confidence: float,
    ) -> FindingGroup:
        text = format_number(placeholder)
        verb = "seems to" if severity == "warning" else "may"
        summary = (
            f'{text} in {column.header} {verb} stand for "not reported"; '
            "statistics and models would treat it as a measurement"
        )
        marker = int(placeholder) if placeholder == int(placeholder) else placeholder
        # A marker for the whole column would also empty any cells in which this number is real.
        covers_all_cells = len(rows) == np.count_nonzero(column.raw_values == placeholder)
        fix = create_missing_rule(column.name, [marker]) if covers_all_cells else None
        return create_finding_group(
            self.kind, column.name, rows, summary, confidence=confidence, severity=severity, fix=fix
        )


def create_missing_rule(column_name: str, markers: Iterable[str | float]) -> dict[str, object]:
    """Create the rule that declares `markers` as missing in `column_name`."""
    return {"columns": {column_name: {"missing": list(markers)}}}


def _find_nonzero_placeholders(column: ColumnProfile) -> Iterator[tuple[float, IndexArray]]:
    """Yield each of `PLACEHOLDERS` that stands out from the other values of `column`, with its rows."""
    values = column.raw_values
    is_candidate = np.isin(values, PLACEHOLDERS)
    if not is_candidate.any():
        return
    other_values = values[column.is_present & ~is_candidate]
    if len(other_values) < MIN_OTHER_COUNT:
        return
    for candidate in np.unique(values[is_candidate]).tolist():
        rows = np.flatnonzero(values == candidate)
        if _is_placeholder(candidate, len(rows), other_values) and not _is_ordinary(column, candidate):
            yield candidate, rows


def _is_ordinary(column: ColumnProfile, candidate: float) -> bool:
    """Return whether `candidate` is a percentage, or a negative of ordinary size in a signed `column`."""
    if candidate > 0:
        return column.unit == "percent" and candidate <= MAX_PERCENTAGE
    other_values = column.sample[column.sample != candidate]
    return column.is_signed and bool(other_values.min() <= -candidate <= other_values.max())


def _may_be_percentage(column: ColumnProfile, candidate: float) -> bool:
    """Return whether `candidate` may be a purity or a conversion of 99%, in a `column` with no unit."""
    is_in_range = 0 < candidate < MAX_PERCENTAGE and float(column.sample.max()) <= MAX_PERCENTAGE
    return (
        is_in_range
        and (column.is_fraction or not column.dimension)
        and column.distinct_count > MAX_CODE_COUNT
    )


def _is_placeholder(candidate: float, count: int, other_values: FloatArray) -> bool:
    """Return whether `candidate`, which occurs `count` times, stands out from `other_values`."""
    if candidate < 0:
        return bool(np.mean(other_values < 0) < MAX_NEGATIVE_FRACTION)
    is_nearby = (other_values > candidate / NEARBY_FACTOR) & (other_values < candidate * NEARBY_FACTOR)
    if not is_nearby.any():
        return True
    # Water has a density of 999 kg/m3, among others of 997 and 998.
    if (np.abs(other_values / candidate - 1) < CLOSE_TOLERANCE).any():
        return False
    is_frequent = count > max(MAX_CHANCE_FRACTION * int(is_nearby.sum()), MAX_CHANCE_COUNT)
    return candidate > MIN_LARGE_PLACEHOLDER and bool(is_frequent or candidate > other_values.max())


def _is_zero_implausible(profile: TableProfile, column: ColumnProfile, zero_count: int) -> bool:
    """Return whether the schema, the glossary or else the other values rule out zero in `column`."""
    is_target = column is profile.target
    if (possible := profile.get_schema_column(column).possible) and profile.has_schema_limits(column):
        return possible.low > 0 or possible.above == 0 or is_target
    match = column.glossary_match
    if match and (match.quantity.zero or not match.quantity.generic or column.is_measured):
        return not match.quantity.zero
    if column.is_signed or (column.sample < 0).any():
        return False
    low_quantile = float(np.quantile(column.sample[column.sample > 0], LOW_QUANTILE))
    if is_target:
        return low_quantile > column.median / MAX_TARGET_LOW_QUANTILE_FACTOR
    if column.may_be_zero or zero_count > max(MAX_ZERO_FRACTION * column.present_count, 1):
        return False
    return match is not None or low_quantile > column.median / MAX_LOW_QUANTILE_FACTOR


def _may_be_real_zeros(profile: TableProfile, column: ColumnProfile, rows: IndexArray) -> bool:
    """Return whether the zeros in `rows` may be an absent part, a control level or a zero fraction."""
    if profile.has_schema_limits(column):
        return False
    match = column.glossary_match
    is_known = match is not None and not match.quantity.generic
    studies = profile.studies.indices
    varied_studies = np.intersect1d(studies[rows], studies[column.values > 0])
    if not is_known and (column.is_fraction or len(varied_studies) >= MIN_CONTROL_STUDY_COUNT):
        return True
    if column is profile.target:
        # A result that is often zero, or that comes near it, may be an effect that did not occur.
        is_frequent = len(rows) > max(MAX_ZERO_FRACTION * column.present_count, MAX_CHANCE_COUNT + 1)
        low_quantile = float(np.quantile(column.sample[column.sample > 0], LOW_QUANTILE))
        return match is None and (is_frequent or low_quantile < NEAR_ZERO_FRACTION * column.median)
    adjacent_columns = profile.list_nearby_columns(column, 1)
    for other in profile.list_nearby_columns(column):
        if (other.values[rows] == 0).any():
            is_rare = np.mean(other.sample == 0) < MAX_RARE_ZERO_FRACTION
            # The count of a part stands beside its size.
            is_count = other in adjacent_columns and other.usual_resolution == 1 and other.dimension is None
            if is_rare or (is_count and (other.values[rows] == 0).all()):
                return True
    return False


def _find_absent_parts(profile: TableProfile, column: ColumnProfile) -> BoolArray:
    """Return a mask of the rows that lack the part which `column` describes, such as stirrups.

    They are the rows in which another column is empty or zero, if that mostly coincides with `column`.
    """
    is_empty = (column.values == 0) | ~column.is_present
    is_absent = np.zeros(profile.row_count, dtype=bool)
    for other in profile.list_nearby_columns(column):
        is_other_empty = (other.values == 0) | ~other.is_present
        min_count = max(MIN_COINCIDING_FRACTION * int(is_other_empty.sum()), MIN_COINCIDING_COUNT)
        if np.count_nonzero(is_other_empty & is_empty) >= min_count:
            is_absent |= is_other_empty
    return is_absent
