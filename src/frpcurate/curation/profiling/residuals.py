"""How far each value is from what the rest of its row, and the rest of its study, predict.

A ridge regression on logarithms predicts each column from the others. It is crude, but the errors that it
must show are factors of ten, and each column's own residuals give the scale to judge them by.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from math import ceil

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.column_regression import ColumnRegression
from frpcurate.core.robust_statistics import compute_median, compute_robust_std
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.gaps import GapTest
from frpcurate.curation.profiling.row_indices import sample_rows, sample_valid_rows
from frpcurate.curation.profiling.tails import ResidualTails

# The fewest positive values for which a column is modeled.
MIN_POSITIVE_COUNT = 8
# The floor of a column's standard deviation, in logarithms, so that a nearly constant one can be scaled.
MIN_COLUMN_STD = 0.1
# An outlier exceeds both this z-score and this factor from its column's median.
MIN_OUTLIER_Z_SCORE = 4.0
MIN_OUTLIER_FACTOR = 8.0
# Up to this z-score, an outlier is an inlier if the rest of its row leaves under this fraction unexplained.
MAX_LARGE_SPECIMEN_Z_SCORE = 7.0
MAX_UNEXPLAINED_FRACTION = 0.4
# The ridge penalty is at least this fraction of a column's variance plus VARIANCE_OFFSET.
MIN_RELATIVE_PENALTY = 0.02
VARIANCE_OFFSET = 0.05
# The fraction of the rows, those nearest to the mean, that the final fit uses.
TRAINING_FRACTION = 0.95
# The bound on a residual, in logarithms, when residuals are packed into one sort key with their study.
MAX_RESIDUAL = 30.0
# Most columns repeat one value, so their median residual is zero, and a higher quantile gives the scale.
STD_QUANTILE = 0.85
STD_QUANTILE_Z_SCORE = 1.44
MIN_RESIDUAL_STD = 0.03
# The floors of the standard deviations by which the residuals of different columns are compared.
MIN_TABLE_STD = 0.15
MIN_STUDY_STD = 0.1
# A wider table is modeled in blocks of adjacent columns, so that time and memory are linear in the columns.
MAX_BLOCK_SIZE = 200


@dataclass(frozen=True, eq=False)
class Residuals:
    """The residuals of one column: the logarithm of each value over its prediction."""

    logs: FloatArray
    """The logarithms of the column's values."""
    in_table: FloatArray
    """The residuals, centered on their median over the table. NaN where the value is not positive."""
    is_outlier: BoolArray
    """A mask of the cells that were not used to predict the other columns."""
    slopes: FloatArray
    """The derivative of the log prediction by the logarithm of each column in `block`."""
    block: Sequence[ColumnProfile]
    """The columns that are modeled together with this one."""
    study_indices: IndexArray

    def get_slope(self, column: ColumnProfile) -> float:
        """Return the derivative of the log prediction by the logarithm of `column`."""
        return float(self.slopes[self.block.index(column)]) if column in self.block else 0.0

    def compute_abs_z_scores(self, rows: IndexArray, *, within_study: bool) -> FloatArray:
        """Return the scaled magnitudes of the residuals of `rows`, or 0 where there is none.

        With `within_study`, they are relative to the study's other rows where there are any.
        """
        z_scores = np.abs(self.in_table[rows]) / max(self.table_std, MIN_TABLE_STD)
        if within_study:
            in_study = np.abs(self.in_study[rows]) / max(self.study_std, MIN_STUDY_STD)
            z_scores = np.where(np.isnan(in_study), z_scores, in_study)
        return np.asarray(np.fmax(z_scores, 0))

    @cached_property
    def in_study(self) -> FloatArray:
        """The residuals, centered on the median of the study's other rows. NaN where there are none."""
        studies = self.study_indices
        is_finite = np.isfinite(self.in_table)
        # One sort orders the residuals within every study, with the missing ones last.
        study_offsets = studies * 4.0 * MAX_RESIDUAL
        clipped = np.clip(self.in_table, -MAX_RESIDUAL, MAX_RESIDUAL)
        keys = study_offsets + np.where(is_finite, clipped, 2 * MAX_RESIDUAL)
        sorted_keys = np.sort(keys)

        study_sizes = np.bincount(studies)
        study_starts = (np.cumsum(study_sizes) - study_sizes)[studies]
        other_counts = np.bincount(studies[is_finite], minlength=len(study_sizes))[studies] - 1
        median_keys = np.zeros(len(keys))
        for middle_rank in ((other_counts - 1) // 2, other_counts // 2):
            indices = study_starts + middle_rank
            is_past_own_key = sorted_keys.take(indices, mode="clip") >= keys
            median_keys += sorted_keys.take(indices + is_past_own_key, mode="clip") / 2
        return np.where(other_counts > 0, self.in_table - (median_keys - study_offsets), np.nan)

    @cached_property
    def table_tails(self) -> ResidualTails:
        """The tails of `in_table`."""
        return ResidualTails.from_residuals(self.in_table)

    @cached_property
    def study_tails(self) -> ResidualTails:
        """The tails of `in_study`."""
        return ResidualTails.from_residuals(self.in_study)

    @cached_property
    def value_gaps(self) -> GapTest:
        """The discordancy test on `logs`."""
        return GapTest(self.logs, self.study_indices)

    @cached_property
    def table_gaps(self) -> GapTest:
        """The discordancy test on `in_table`."""
        return GapTest(self.in_table, self.study_indices)

    @cached_property
    def study_gaps(self) -> GapTest:
        """The discordancy test on `in_study`."""
        return GapTest(self.in_study, self.study_indices)

    def is_discordant(self, rows: IndexArray) -> bool:
        """Return whether a gap separates `rows` from the others, in their values or in their residuals."""
        return self.value_gaps.is_beyond_gap(rows) or self.table_gaps.is_beyond_gap(rows)

    @cached_property
    def table_std(self) -> float:
        """The robust standard deviation of `in_table`."""
        # In a small table, one study in a wrong unit would otherwise set the scale that it is judged by.
        return _estimate_std(np.where(self.is_outlier, np.nan, self.in_table))

    @cached_property
    def study_std(self) -> float:
        """The robust standard deviation of `in_study`."""
        return _estimate_std(self.in_study)


def compute_residuals(
    columns: Sequence[ColumnProfile], study_indices: IndexArray
) -> Mapping[ColumnProfile, Residuals]:
    """Return the residuals of each of `columns` that has enough positive values, given the others."""
    columns = [column for column in columns if np.count_nonzero(column.sample > 0) >= MIN_POSITIVE_COUNT]
    residuals: dict[ColumnProfile, Residuals] = {}
    if columns:
        block_count = ceil(len(columns) / MAX_BLOCK_SIZE)
        for block in batched(columns, ceil(len(columns) / block_count), strict=False):
            residuals |= _compute_block_residuals(block, study_indices)
    return residuals


def _compute_block_residuals(
    columns: Sequence[ColumnProfile], study_indices: IndexArray
) -> dict[ColumnProfile, Residuals]:
    """Return the residuals of each of `columns`, from one regression on them all."""
    z_scores, stds = _standardize_logs(columns)
    is_inlier = np.abs(z_scores) <= np.maximum(MIN_OUTLIER_Z_SCORE, np.log(MIN_OUTLIER_FACTOR) / stds)
    inlier_z_scores = np.where(is_inlier, z_scores, 0)
    regression = _fit_trimmed_regression(inlier_z_scores[:, sample_rows(len(study_indices))].astype(float))
    coefficients = regression.coefficients.astype(np.float32)
    predictions = regression.predict(inlier_z_scores)
    if not is_inlier.all():
        # A very large specimen is extreme in several columns, which then predict each other.
        is_in_range = np.abs(z_scores) <= MAX_LARGE_SPECIMEN_Z_SCORE
        unexplained = z_scores - coefficients @ np.where(is_inlier | is_in_range, z_scores, 0)
        is_inlier |= is_in_range & (np.abs(unexplained) < MAX_UNEXPLAINED_FRACTION * np.abs(z_scores))
        predictions = regression.predict(np.where(is_inlier, z_scores, predictions))

    residuals = ((z_scores - predictions) * stds).astype(float)
    slopes = coefficients * stds / stds.T
    return {
        column: Residuals(
            logs=column.logs,
            in_table=_subtract_median(residuals[index]),
            is_outlier=~is_inlier[index],
            slopes=slopes[index],
            block=columns,
            study_indices=study_indices,
        )
        for index, column in enumerate(columns)
    }


def _standardize_logs(columns: Sequence[ColumnProfile]) -> tuple[FloatArray, FloatArray]:
    """Return the robust z-scores of the logarithms of `columns`, and each column's standard deviation.

    The shapes are (columns, rows) and (columns, 1). Single precision halves the time on a large table.
    """
    z_scores = np.empty((len(columns), len(columns[0].values)), dtype=np.float32)
    stds = np.empty((len(columns), 1), dtype=np.float32)
    for index, column in enumerate(columns):
        sample_logs = np.log(column.sample[column.sample > 0])
        median = compute_median(sample_logs)
        stds[index] = max(compute_robust_std(sample_logs - median), MIN_COLUMN_STD)
        z_scores[index] = (column.logs - median) / stds[index]
    return np.asarray(z_scores), np.asarray(stds)


def _fit_trimmed_regression(z_scores: FloatArray) -> ColumnRegression:
    """Fit `z_scores` without their most distant rows, so that the model does not learn their errors."""
    distances = _fit_regression(z_scores).compute_squared_distances(z_scores)
    return _fit_regression(z_scores[:, distances <= np.quantile(distances, TRAINING_FRACTION)])


def _fit_regression(z_scores: FloatArray) -> ColumnRegression:
    """Fit `z_scores` with a penalty that grows with the ratio of columns to rows."""
    column_count, row_count = z_scores.shape
    relative_penalty = MIN_RELATIVE_PENALTY + column_count / row_count / 2
    return ColumnRegression.fit(z_scores, relative_penalty * (z_scores.var(axis=1) + VARIANCE_OFFSET))


def _subtract_median(residuals: FloatArray) -> FloatArray:
    return residuals - compute_median(residuals[sample_valid_rows(np.isfinite(residuals))])


def _estimate_std(residuals: FloatArray) -> float:
    """Estimate the standard deviation of `residuals` from a quantile. Return infinity if all are NaN."""
    magnitudes = np.sort(np.abs(residuals[sample_valid_rows(np.isfinite(residuals))]))
    if not len(magnitudes):
        return np.inf
    quantile = float(magnitudes[int(STD_QUANTILE * len(magnitudes))])
    return max(quantile / STD_QUANTILE_Z_SCORE, MIN_RESIDUAL_STD)
