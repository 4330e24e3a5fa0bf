"""A test of whether a value near zero is a difference of the other values in its row."""

from collections.abc import Sequence

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.column_regression import ColumnRegression
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.row_indices import sample_valid_rows

RIDGE_PENALTY = 1e-4
MIN_ROWS_PER_COLUMN = 4
# As fractions of the gap between a value and its prediction from logarithms: the largest standard deviation
# of a linear model's errors, and its largest error in that value.
MAX_STD_FRACTION = 0.1
MAX_ERROR_FRACTION = 0.5


def is_explained_by_difference(
    column: ColumnProfile, rows: IndexArray, predictions: FloatArray, columns: Sequence[ColumnProfile]
) -> bool:
    """Return whether a linear model on `columns` is precise for `column`, and gives its `rows`.

    A difference of two similar numbers can be a hundredth of its usual size with no error, which the
    `predictions` of a model on logarithms miss.
    """
    predictors = [other for other in columns if other is not column and other.is_present[rows].all()]
    is_complete = np.logical_and.reduce([other.is_present for other in (column, *predictors)])
    is_complete[rows] = False
    training_rows = sample_valid_rows(is_complete)
    if not predictors or len(training_rows) < MIN_ROWS_PER_COLUMN * len(predictors):
        return False
    values = np.array([other.values[np.append(training_rows, rows)] for other in (column, *predictors)])
    training_count = len(training_rows)
    stds = values[:, :training_count].std(axis=1, keepdims=True)
    stds[stds == 0] = 1
    regression = ColumnRegression.fit(values[:, :training_count] / stds, RIDGE_PENALTY)
    errors = values[0] - regression.predict(values / stds)[0] * stds[0]
    gaps = np.abs(predictions - column.values[rows])
    is_precise = errors[:training_count].std() <= MAX_STD_FRACTION * gaps
    return bool((is_precise & (np.abs(errors[training_count:]) <= MAX_ERROR_FRACTION * gaps)).all())
