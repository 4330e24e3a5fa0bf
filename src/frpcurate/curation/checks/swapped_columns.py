"""Two values of a row typed into each other's column."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.precision import format_number
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup, Severity
from frpcurate.curation.profiling.column_profile import MAX_COLUMN_DISTANCE, ColumnProfile
from frpcurate.curation.profiling.gaps import GapTest
from frpcurate.curation.profiling.study_index import StudyIndex
from frpcurate.curation.profiling.table_profile import FAR_BEYOND_FACTOR, TableProfile

# Columns of one dimension are tested up to this far apart, or if their medians are within this factor.
# Other columns must be adjacent.
MAX_ALIKE_DISTANCE = 2
MAX_MEDIAN_RATIO = 1.5
# Between two known dimensions, a value with no usual range must be this factor beyond its column's others.
OTHER_DIMENSION_FACTOR = 5.0
# The z-score that each value exceeds as typed.
MIN_Z_SCORE = 2.3
# Two values inside their columns' ranges need this z-score within their study for a warning.
MIN_STUDY_Z_SCORE = 4.0
# Once swapped, each z-score is below this bound or this fraction of what it was, and has fallen by this much.
MAX_SWAPPED_Z_SCORE = 3.0
MAX_SWAPPED_Z_SCORE_FRACTION = 0.25
MIN_Z_SCORE_DECREASE = 1.0
# The least decrease in the sum of the two squared z-scores.
MIN_SQUARED_Z_SCORE_DECREASE = 36.0
MIN_RESIDUAL_STD = 0.04
# Two columns that are reversed, or equal, in more than these fractions of the rows have no fixed order.
MAX_REVERSED_FRACTION = 0.06
MAX_EQUAL_FRACTION = 0.25
# If more studies than this reverse the order in rows that are not suspect, a reversal can be real.
MAX_OTHER_REVERSED_STUDIES = 2
# A column with no unit and fewer distinct values holds codes, which match another column by chance.
MIN_DISTINCT_COUNT = 4
# The fewest other rows that give a study's range, and the factor by which that range is widened.
MIN_SAME_STUDY_ROWS = 2
STUDY_RANGE_FACTOR = 1.15
CONFIDENCE = {"warning": 0.75, "note": 0.3}


class SwappedColumnsCheck(Check):
    """Report two values of a row that both fit far better when swapped."""

    kind = "swapped-columns"
    title = "Two values exchanged between columns"
    method = (
        "Two values of a row are both outliers where they stand, for the table or for their study, and both "
        "ordinary when exchanged. Between two dimensions, one value must be out of its column's range."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        for left, right, distance, outlier_rows in _generate_column_pairs(profile):
            are_alike = _have_same_dimension(left, right)
            have_similar_size = 1 / MAX_MEDIAN_RATIO < left.median / right.median < MAX_MEDIAN_RATIO
            if distance > 1 and not (are_alike and (distance <= MAX_ALIKE_DISTANCE or have_similar_size)):
                continue
            rows = _find_swaps_in_table(profile, left, right, outlier_rows)
            if not are_alike:
                factor = OTHER_DIMENSION_FACTOR if left.dimension and right.dimension else FAR_BEYOND_FACTOR
                is_left_out_of_range = _is_out_of_range(profile, left, rows, factor)
                rows = rows[is_left_out_of_range | _is_out_of_range(profile, right, rows, factor)]
            is_conclusive = _is_reversal_discordant(profile, left, right, rows)
            study_rows = _find_swaps_in_studies(profile.studies, left, right) if distance == 1 else rows[:0]
            conclusive_rows = study_rows
            if is_conclusive:
                conclusive_rows = np.union1d(study_rows, _select_confirmed_rows(profile, left, right, rows))
            parts: list[tuple[IndexArray, Severity]] = [
                (conclusive_rows, "warning"),
                (np.setdiff1d(rows, conclusive_rows), "note"),
            ]
            for part_rows, severity in parts:
                if len(part_rows):
                    cause = f"{self.kind} {left.name!r} {right.name!r}"
                    for column, other in ((left, right), (right, left)):
                        group = self._create_group(column, other, part_rows, severity)
                        yield replace(group, shared_cause=cause)

    def find_assessable_rows(self, profile: TableProfile) -> BoolArray:
        return profile.has_residual

    def _create_group(
        self, column: ColumnProfile, other: ColumnProfile, rows: IndexArray, severity: Severity
    ) -> FindingGroup:
        verb = "seems to" if severity == "warning" else "may"
        messages = [
            f"{column.header} is {format_number(value)} and {other.header} is {format_number(other_value)}; "
            "both would fit if they were exchanged."
            for value, other_value in zip(column.values[rows], other.values[rows], strict=True)
        ]
        return create_finding_group(
            self.kind,
            column.name,
            rows,
            f"{column.header} {verb} be swapped with {other.header}",
            confidence=CONFIDENCE[severity],
            severity=severity,
            messages=messages,
            suggestions=other.values[rows],
        )


def _generate_column_pairs(
    profile: TableProfile,
) -> Iterator[tuple[ColumnProfile, ColumnProfile, int, IndexArray]]:
    """Yield the adjacent columns, and the nearby ones that have large enough outliers in one row.

    Each pair comes with its distance, and with the rows in which its left column is an outlier.
    """
    columns = list(profile.factor_residuals)
    z_scores = np.empty((len(columns), profile.row_count), dtype=np.float32)
    for index, residuals in enumerate(profile.factor_residuals.values()):
        z_scores[index] = residuals.in_table / residuals.table_std
    for index, left in enumerate(columns):
        rows = np.flatnonzero(np.abs(z_scores[index]) > MIN_Z_SCORE)
        right_z_scores = z_scores[index + 1 : index + 1 + MAX_COLUMN_DISTANCE, rows]
        is_large = z_scores[index, rows] ** 2 + right_z_scores**2 > MIN_SQUARED_Z_SCORE_DECREASE
        is_candidate = (is_large & (np.abs(right_z_scores) > MIN_Z_SCORE)).any(axis=1)
        is_candidate[:1] = True
        for distance in (np.flatnonzero(is_candidate) + 1).tolist():
            yield left, columns[index + distance], distance, rows


def _have_same_dimension(left: ColumnProfile, right: ColumnProfile) -> bool:
    """Return whether two columns have one dimension or, if that is unknown, one symbol: `Vp` and `Vs`."""
    if left.dimension and right.dimension:
        return left.dimension == right.dimension
    return left.header[:1] == right.header[:1]


def _is_out_of_range(
    profile: TableProfile, column: ColumnProfile, rows: IndexArray, factor: float
) -> BoolArray:
    """Return a mask of the `rows` outside the usual range of `column`, or else `factor` beyond its values."""
    if column.usual_range:
        return ~column.is_usual(column.values[rows])
    is_beyond = [profile.is_beyond_other_studies(column, row[None], factor) for row in rows]
    return np.array(is_beyond, dtype=bool)


def _select_confirmed_rows(
    profile: TableProfile, left: ColumnProfile, right: ColumnProfile, rows: IndexArray
) -> IndexArray:
    """Return the reversed `rows` with a value outside its column's range, or with two outliers of a study.

    Two nominal values of known dimensions need no such evidence, nor do rows whose ratio is beyond a gap.
    """
    if left.dimension and right.dimension and not (left.is_measured or right.is_measured):
        return rows
    if GapTest(left.logs - right.logs, profile.studies.indices).is_beyond_gap(rows):
        return rows
    is_out_of_range = np.zeros(len(rows), dtype=bool)
    are_study_outliers = np.ones(len(rows), dtype=bool)
    for column in (left, right):
        values = column.values[rows]
        other_values = np.delete(column.values, rows)
        other_values = other_values[other_values > 0]
        is_out_of_range |= values * STUDY_RANGE_FACTOR < other_values.min(initial=np.inf)
        is_out_of_range |= values / STUDY_RANGE_FACTOR > other_values.max(initial=0)
        is_out_of_range |= _is_out_of_range(profile, column, rows, FAR_BEYOND_FACTOR)
        residuals = profile.residuals[column]
        are_study_outliers &= np.abs(residuals.in_study[rows]) > MIN_STUDY_Z_SCORE * residuals.study_std
    return rows[is_out_of_range | are_study_outliers]


def _find_swaps_in_table(
    profile: TableProfile, left: ColumnProfile, right: ColumnProfile, rows: IndexArray
) -> IndexArray:
    """Return the `rows` that reverse the order of `left` and `right`, and fit far better when swapped."""
    rows = rows[(left.logs[rows] - right.logs[rows]) * (right.median - left.median) > 0]
    if not len(rows):
        return rows
    is_swapped = np.ones(len(rows), dtype=bool)
    squared_decrease = np.zeros(len(rows))
    for column, other in ((left, right), (right, left)):
        residuals = profile.residuals[column]
        std = max(residuals.table_std, MIN_RESIDUAL_STD)
        log_ratios = column.logs[rows] - other.logs[rows]
        # The swap also changes the other column, and with it the prediction of this one.
        slopes = residuals.get_slope(other) * ~profile.residuals[other].is_outlier[rows]
        z_scores = residuals.in_table[rows] * np.sign(log_ratios) / std
        swapped_z_scores = np.abs(z_scores - np.abs(log_ratios) * (1 + slopes) / std)
        is_swapped &= z_scores > MIN_Z_SCORE
        is_swapped &= swapped_z_scores < np.maximum(
            MAX_SWAPPED_Z_SCORE, MAX_SWAPPED_Z_SCORE_FRACTION * z_scores
        )
        is_swapped &= swapped_z_scores < z_scores - MIN_Z_SCORE_DECREASE
        squared_decrease += z_scores**2 - swapped_z_scores**2
    rows = rows[is_swapped & (squared_decrease > MIN_SQUARED_Z_SCORE_DECREASE)]
    return rows if len(rows) and _have_fixed_order(left, right, len(rows)) else rows[:0]


def _is_reversal_discordant(
    profile: TableProfile, left: ColumnProfile, right: ColumnProfile, rows: IndexArray
) -> bool:
    """Return whether the reversed order of `left` and `right` in `rows` cannot be real."""
    if not len(rows):
        return False
    # The ingredients of a mixture can come in any order. Nominal sizes hardly do.
    is_optional = any(column.may_be_zero or (column.sample == 0).any() for column in (left, right))
    has_one_dimension = left.dimension is not None and left.dimension == right.dimension
    is_mixture = (left.is_fraction and right.is_fraction) or (is_optional and has_one_dimension)
    if is_mixture and not (left.is_measured and right.is_measured):
        return all(profile.residuals[column].is_discordant(rows) for column in (left, right))
    if left.dimension and right.dimension and not (left.is_measured and right.is_measured):
        return True
    log_ratios = left.logs - right.logs
    is_reversed = log_ratios * (right.median - left.median) > 0
    studies = profile.studies.indices
    if len(np.setdiff1d(studies[is_reversed], studies[rows])) <= MAX_OTHER_REVERSED_STUDIES:
        return True
    return GapTest(log_ratios, studies).is_beyond_gap(rows)


def _have_fixed_order(left: ColumnProfile, right: ColumnProfile, suspect_count: int) -> bool:
    """Return whether one column nearly always exceeds the other, apart from `suspect_count` rows."""
    reversals = (left.values - right.values) * (right.median - left.median)
    compared_count = int(np.isfinite(reversals).sum())
    reversed_count = int((reversals > 0).sum())
    equal_count = int((reversals == 0).sum())
    return (
        reversed_count <= max(MAX_REVERSED_FRACTION * compared_count, suspect_count)
        and equal_count <= MAX_EQUAL_FRACTION * compared_count
    )


def _find_swaps_in_studies(studies: StudyIndex, left: ColumnProfile, right: ColumnProfile) -> IndexArray:
    """Return the rows in which one column has the constant that the rest of the study has in the other."""
    if any(column.distinct_count < MIN_DISTINCT_COUNT and not column.dimension for column in (left, right)):
        return np.empty(0, dtype=np.intp)
    is_crossed = (left.values[1:] == right.values[:-1]) | (right.values[1:] == left.values[:-1])
    have_opposite_increments = left.increments[1:] * right.increments[1:] < 0
    upper_rows = np.flatnonzero(is_crossed & have_opposite_increments & studies.continues_study[1:])
    candidates = np.union1d(upper_rows, upper_rows + 1)
    candidates = candidates[(left.values[candidates] > 0) & (right.values[candidates] > 0)]
    rows = [row for row in candidates.tolist() if _is_swapped_in_study(studies, left, right, row)]
    return np.array(rows, dtype=np.intp)


def _is_swapped_in_study(studies: StudyIndex, left: ColumnProfile, right: ColumnProfile, row: int) -> bool:
    """Return whether both values of `row` are outside their study's range, and inside it when swapped."""
    study_rows = studies.get_same_study_rows(row)
    if len(study_rows) < MIN_SAME_STUDY_ROWS:
        return False
    restores_any_constant = False
    for column, other in ((left, right), (right, left)):
        value = column.values[row]
        swapped_value = other.values[row]
        low = column.values[study_rows].min()
        high = column.values[study_rows].max()
        restores_constant = low == high == swapped_value
        # The typed value need only differ from a constant, but must be clearly outside a range.
        factor = 1.0 if restores_constant else STUDY_RANGE_FACTOR
        if low / factor <= value <= high * factor:
            return False
        if not low / STUDY_RANGE_FACTOR <= swapped_value <= high * STUDY_RANGE_FACTOR:
            return False
        restores_any_constant |= restores_constant
    return restores_any_constant
