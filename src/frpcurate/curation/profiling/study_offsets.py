"""How far each study's results are from what a model of the other studies predicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.column_regression import compute_logs
from frpcurate.core.robust_statistics import compute_median, compute_robust_std
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.row_indices import sample_rows, split_by_key

# The most rows to which the model is fitted. It then predicts every row.
MAX_TRAINING_ROWS = 5000
# The model takes the most complete inputs, up to this many, that have this fraction of the values.
MAX_INPUT_COUNT = 24
MIN_INPUT_FILL = 0.5
# The ridge penalty on inputs of unit variance, in studies.
RIDGE_PENALTY = 0.3
# Rows beyond this z-score lose weight, in this many passes of Huber's method.
HUBER_Z_SCORE = 1.345
REWEIGHTING_COUNT = 5
MIN_RESIDUAL_STD = 0.01
# Leaving out a study with less influence than this changes its residuals by less than this fraction.
MIN_INFLUENCE = 0.02
# The nearest rows that are taken for each of up to so many rows of a study.
NEIGHBOR_COUNT = 10
MAX_COMPARED_ROWS = 20
# The fewest studies that are modeled, in all and for each input.
MIN_STUDY_COUNT = 12
MIN_STUDIES_PER_INPUT = 1.5


@dataclass(frozen=True, eq=False)
class StudyOffsets:
    """The residuals of each study under the model of all the others. The arrays have an item for each row."""

    residuals: FloatArray
    """The logarithm of each result over its prediction, or NaN."""
    study_indices: IndexArray
    features: FloatArray
    """The standardized inputs, of shape (rows, inputs)."""
    coefficients: FloatArray
    leverages: FloatArray
    """The variance of each prediction, relative to the variance between studies."""
    training_rows: IndexArray

    def compute_medians(self) -> FloatArray:
        """Return the median residual of each study, or NaN if it has none."""
        return np.asarray(pd.Series(self.residuals).groupby(self.study_indices).median())

    def compute_neighbor_residual(self, rows: IndexArray) -> float:
        """Return the median residual of the rows of other studies that are most like `rows`, of one study.

        It is large where the model fits a whole region of the inputs badly, and not just one study.
        """
        is_other_study = self.study_indices[self.training_rows] != self.study_indices[rows[0]]
        other_rows = self.training_rows[is_other_study]
        other_features = self.features[other_rows]
        neighbor_rows = []
        for row in rows[sample_rows(len(rows), MAX_COMPARED_ROWS)]:
            squared_distances = np.square(other_features - self.features[row]) @ np.square(self.coefficients)
            neighbor_rows.append(other_rows[np.argsort(squared_distances)[:NEIGHBOR_COUNT]])
        return compute_median(self.residuals[np.concatenate(neighbor_rows)])


def compute_study_offsets(
    target: ColumnProfile, inputs: Sequence[ColumnProfile], scales: FloatArray, study_indices: IndexArray
) -> StudyOffsets | None:
    """Predict `target` for each study by a ridge regression on `inputs` that leaves that study out.

    The regression is of the logarithm of `target` over `scales`, which the schema's model gives. Every study
    has the same weight, unless it is far off. Return None if there are too few studies or no inputs.
    """
    results = target.logs - compute_logs(scales)
    rows = np.flatnonzero(np.isfinite(results))
    rows = rows[sample_rows(len(rows), MAX_TRAINING_ROWS)]
    studies = study_indices[rows]
    study_sizes = np.bincount(studies)
    inputs = sorted(inputs, key=lambda column: -column.present_count)[:MAX_INPUT_COUNT]
    inputs = [column for column in inputs if column.is_present[rows].sum() >= MIN_INPUT_FILL * len(rows)]
    min_study_count = max(MIN_STUDY_COUNT, MIN_STUDIES_PER_INPUT * len(inputs))
    if not inputs or np.count_nonzero(study_sizes) < min_study_count:
        return None
    features = np.array([np.ones(len(results)), *(_standardize(column, rows) for column in inputs)]).T
    results = results - results[rows].mean()

    training_features = features[rows]
    weights = _compute_huber_weights(training_features, results[rows], 1 / study_sizes[studies])
    weighted_features = training_features.T * weights
    gram = weighted_features @ training_features + RIDGE_PENALTY * np.eye(features.shape[1])
    moments = weighted_features @ results[rows]
    inverse = np.linalg.inv(gram)
    coefficients = inverse @ moments
    residuals = results - features @ coefficients
    leverages = np.einsum("ij,ij->i", features @ inverse, features)

    # The influences add up to at most the number of features, so few studies need a fit of their own.
    influences = np.bincount(studies, weights * leverages[rows], minlength=study_indices.max() + 1)
    influential_rows = np.flatnonzero(influences[study_indices] >= MIN_INFLUENCE)
    for study_rows in split_by_key(influential_rows, study_indices[influential_rows]):
        indices = np.flatnonzero(studies == study_indices[study_rows[0]])
        study_features = weighted_features[:, indices]
        study_inverse = np.linalg.inv(gram - study_features @ training_features[indices])
        study_coefficients = study_inverse @ (moments - study_features @ results[rows[indices]])
        residuals[study_rows] = results[study_rows] - features[study_rows] @ study_coefficients
        leverages[study_rows] = np.sum(features[study_rows] @ study_inverse * features[study_rows], axis=1)
    return StudyOffsets(residuals, study_indices, features, coefficients, leverages, rows)


def _compute_huber_weights(
    features: FloatArray, results: FloatArray, prior_weights: FloatArray
) -> FloatArray:
    """Return `prior_weights`, reduced for the rows whose `results` are far from a fit to `features`."""
    penalty = RIDGE_PENALTY * np.eye(features.shape[1])
    weights = prior_weights
    for _ in range(REWEIGHTING_COUNT):
        weighted_features = features.T * weights
        coefficients = np.linalg.solve(weighted_features @ features + penalty, weighted_features @ results)
        residuals = results - features @ coefficients
        max_residual = HUBER_Z_SCORE * max(compute_robust_std(residuals), MIN_RESIDUAL_STD)
        weights = prior_weights * max_residual / np.maximum(np.abs(residuals), max_residual)
    return weights


def _standardize(column: ColumnProfile, training_rows: IndexArray) -> FloatArray:
    """Return `column` with unit variance in `training_rows` and 0 where empty, in logarithms if positive."""
    values = column.values if (column.values[training_rows] <= 0).any() else column.logs
    training_values = values[training_rows]
    z_scores = (values - np.nanmean(training_values)) / (np.nanstd(training_values) or 1.0)
    z_scores[~np.isfinite(z_scores)] = 0
    return z_scores
