"""Ordinary explanations of a suspect value, each of which turns a warning into a note."""

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.robust_statistics import compute_median
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.identity import CLOSE_TOLERANCE, ProductIdentity
from frpcurate.curation.profiling.table_profile import TableProfile

# A prediction from one other column explains a value if it leaves at most this fraction of the residual.
MAX_UNEXPLAINED_FRACTION = 0.35
# Beyond the first factor, two columns are both in error if they are off by the same, to within the second.
MAX_EXPLAINED_FACTOR = 50.0
SAME_ERROR_FACTOR = 3.0
# A related column is extreme from this factor off its median, and this fraction of the suspect's logarithm.
MIN_EXTREME_FACTOR = 10.0
MIN_DEVIATION_FRACTION = 0.5
# A column's ordinary range leaves out this fraction of its positive values at each end.
TAIL_FRACTION = 0.02
# A column is widely spread if that range exceeds this factor, and sparse if this fraction of it is zero.
MIN_WIDE_RANGE_FACTOR = 100.0
MIN_SPARSE_ZERO_FRACTION = 0.5
# The fewest consecutive values of a study, all rising or all falling, that make a curve.
MIN_CURVE_LENGTH = 6
# A value continues a series if its study has another within this factor, and spans more than that step.
MAX_SERIES_STEP = 4.0
# A class of specimens explains the exceptions among its rows if they are this many, and this fraction of it.
MIN_CLASS_SIZE = 3
MIN_CLASS_FRACTION = 0.8
# A text column with more levels than this describes single studies, and no classes.
MAX_CLASS_COUNT = 12


def is_predicted_by_row(profile: TableProfile, column: ColumnProfile, rows: IndexArray) -> bool:
    """Return whether one closely correlated column predicts the values of `column` in `rows`."""
    residual = abs(compute_median(profile.residuals[column].in_table[rows]))
    laws = profile.list_power_laws(column)
    if residual > np.log(MAX_EXPLAINED_FACTOR):
        laws = [law for law in laws if not _have_same_error(column, law.predictor, rows)]
    return any(
        abs(compute_median(column.logs[rows] - law.predict_logs(rows))) <= MAX_UNEXPLAINED_FRACTION * residual
        for law in laws
    )


def has_extreme_related_column(profile: TableProfile, column: ColumnProfile, rows: IndexArray) -> bool:
    """Return whether a column that is related to `column` is also extreme in `rows`, by another factor.

    A power law that is fitted to the ordinary rows extrapolates poorly, so only its direction is used.
    """
    deviation = compute_median(column.logs[rows]) - np.log(column.median)
    for law in profile.list_power_laws(column):
        other = law.predictor
        other_deviation = np.sign(law.slope) * (compute_median(other.logs[rows]) - np.log(other.median))
        min_deviation = max(np.log(MIN_EXTREME_FACTOR), MIN_DEVIATION_FRACTION * abs(deviation))
        if np.sign(deviation) * other_deviation > min_deviation and not _have_same_error(column, other, rows):
            return True
    return False


def _have_same_error(column: ColumnProfile, other: ColumnProfile, rows: IndexArray) -> bool:
    """Return whether `rows` differ from the medians of `column` and `other` by about the same factor."""
    log_ratio = compute_median(column.logs[rows] - other.logs[rows])
    return bool(abs(log_ratio - np.log(column.median / other.median)) < np.log(SAME_ERROR_FACTOR))


def violates_constant_sum(
    profile: TableProfile, column: ColumnProfile, rows: IndexArray, corrected: FloatArray | float
) -> bool:
    """Return whether most `rows` satisfy a constant sum that the `corrected` values of `column` violate."""
    constant_sum = profile.get_constant_sum(column)
    if constant_sum is None:
        return False
    is_violated = constant_sum.is_violated_by(rows, corrected - column.values[rows])
    return bool(is_violated.sum() > (~constant_sum.is_satisfied[rows]).sum())


def is_plausible_part(profile: TableProfile, column: ColumnProfile, rows: IndexArray) -> bool:
    """Return whether `column` is part of a constant sum that none of `rows` is known to violate.

    Such a part can have any size up to the total.
    """
    constant_sum = profile.get_constant_sum(column)
    return constant_sum is not None and not (constant_sum.is_tested & ~constant_sum.is_satisfied)[rows].any()


def is_confirmed_by_identity(
    profile: TableProfile, column: ColumnProfile, rows: IndexArray, factor: float
) -> bool:
    """Return whether `rows` give an ordinary derived value, and would not with `column` divided by `factor`.

    That they satisfy the identity is no evidence by itself, because a formula follows a wrong input.
    """
    for identity in profile.identities:
        if isinstance(identity, ProductIdentity) and column in identity.inputs:
            output = identity.output
            values = output.values[rows]
            errors = np.abs(values / identity.compute_expected(rows) - 1)
            median = compute_median(values)
            corrected_median = median / factor ** identity.inputs[column]
            low, high = _compute_ordinary_range(output)
            is_ordinary = (errors <= CLOSE_TOLERANCE).all() and low < median < high
            if is_ordinary and not output.is_within_sample(corrected_median):
                return True
    return False


def is_within_wide_range(column: ColumnProfile, rows: IndexArray) -> bool:
    """Return whether `rows` are in the ordinary range of a `column` that is widely spread or mostly zero."""
    is_other_row = np.isin(column.positive_sample_rows, rows, invert=True)
    if not is_other_row.any():
        return False
    low, high = _compute_ordinary_range(column, is_other_row)
    is_wide = high > MIN_WIDE_RANGE_FACTOR * low or np.mean(column.sample == 0) >= MIN_SPARSE_ZERO_FRACTION
    return bool(is_wide and low <= compute_median(column.values[rows]) <= high)


def _compute_ordinary_range(
    column: ColumnProfile, is_included: BoolArray | slice = slice(None)
) -> tuple[float, float]:
    """Return the central range of the positive sample of `column`, or of the part that `is_included`."""
    rows = column.positive_sample_rows[is_included]
    low, high = np.quantile(column.values[rows], [TAIL_FRACTION, 1 - TAIL_FRACTION], method="nearest")
    return float(low), float(high)


def is_point_of_curve(profile: TableProfile, column: ColumnProfile, row: int, corrected: float) -> bool:
    """Return whether `row` is in a monotonic run of `column` in its study, which rules out `corrected`.

    A curve may start or end arbitrarily near zero. A large value is real only if `corrected` breaks the run.
    """
    is_small = column.values[row] < corrected
    study_rows = profile.studies.get_same_study_rows(row)
    index = int(np.searchsorted(study_rows, row))
    values = np.insert(column.values[study_rows], index, column.values[row])
    corrected_values = np.insert(column.values[study_rows], index, corrected)
    for start in range(max(index - MIN_CURVE_LENGTH + 1, 0), index + 1):
        window = slice(start, start + MIN_CURVE_LENGTH)
        if _is_curve(values[window]) and (is_small or not _is_curve(corrected_values[window])):
            return True
    return False


def _is_curve(values: FloatArray) -> bool:
    """Return whether there are `MIN_CURVE_LENGTH` of `values`, and they all rise or all fall."""
    directions = np.sign(np.diff(values))
    return bool(abs(directions.sum()) == MIN_CURVE_LENGTH - 1)


def may_be_real(profile: TableProfile, column: ColumnProfile, rows: IndexArray, factor: float) -> bool:
    """Return whether `rows` of `column`, which seem too large by `factor`, have an ordinary explanation."""
    return (
        is_plausible_part(profile, column, rows)
        or is_within_wide_range(column, rows)
        or is_confirmed_by_identity(profile, column, rows, factor)
        or is_predicted_by_row(profile, column, rows)
        or has_extreme_related_column(profile, column, rows)
        or (len(rows) == 1 and is_point_of_curve(profile, column, rows[0], column.values[rows[0]] / factor))
    )


def continues_series(profile: TableProfile, column: ColumnProfile, row: int | np.intp) -> bool:
    """Return whether `column` varies so widely in the study of `row` that its value is one more step."""
    study_logs = column.logs[profile.studies.get_same_study_rows(row)]
    study_logs = study_logs[np.isfinite(study_logs)]
    if not len(study_logs):
        return False
    step = np.abs(study_logs - column.logs[row]).min()
    return bool(step < min(np.log(MAX_SERIES_STEP), np.ptp(study_logs)))


def find_class_exceptions(
    profile: TableProfile, column: ColumnProfile, rows: IndexArray, is_tested: BoolArray
) -> BoolArray:
    """Return a mask of the exceptional `rows` that make up nearly all of a class of the tested rows.

    A class is a level of a category, or the rows in which a quantity near `column` is not zero. Another
    formula applies to such rows: circular sections among rectangular ones, or mixes with a third binder.
    """
    is_explained = np.zeros(len(rows), dtype=bool)
    if len(rows) < MIN_CLASS_SIZE:
        return is_explained
    class_indices = [levels + 1 for levels in profile.category_levels if levels.max() < MAX_CLASS_COUNT]
    class_indices += [(other.values > 0).astype(np.intp) for other in profile.list_nearby_columns(column)]
    for indices in class_indices:
        sizes = np.bincount(indices, is_tested)
        counts = np.bincount(indices[rows], minlength=len(sizes))
        is_exceptional = counts >= np.maximum(MIN_CLASS_SIZE, MIN_CLASS_FRACTION * sizes)
        # Index 0 stands for the empty cells.
        is_exceptional[0] = False
        is_explained |= is_exceptional[indices[rows]]
    return is_explained
