"""The expected value of each column of a table, by ridge regression on the other columns.

Callers pass logarithms, on which a product of powers is linear and a wrong unit is a constant offset.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from frpcurate.core.arrays import FloatArray


def compute_logs(values: FloatArray) -> FloatArray:
    """Return the natural logarithms of `values`, with NaN where a value is not positive."""
    return np.log(np.where(values > 0, values, np.nan))


@dataclass(frozen=True, eq=False)
class ColumnRegression:
    """One ridge regression for each column, all from a single matrix inversion.

    Every `values` argument has the shape (columns, rows), and holds no NaN.
    """

    means: FloatArray
    """The mean of each column, of shape (columns, 1)."""
    precision: FloatArray
    """The inverse of the penalized covariance matrix."""

    @classmethod
    def fit(cls, values: FloatArray, penalty: FloatArray | float) -> Self:
        """Fit to `values`. `penalty` is added to each column's variance: it is ridge's alpha per row."""
        column_count, row_count = values.shape
        means = values.mean(axis=1, keepdims=True)
        centered = values - means
        covariance = centered @ centered.T / row_count
        return cls(means, np.linalg.inv(covariance + penalty * np.eye(column_count)))

    @cached_property
    def coefficients(self) -> FloatArray:
        """The coefficient of column `j` in the regression of column `i`, at `[i, j]`. The diagonal is 0."""
        return np.eye(len(self.means)) - self.precision / np.diag(self.precision)[:, None]

    def predict(self, values: FloatArray) -> FloatArray:
        """Predict each cell of `values` from the other cells of its row, in the dtype of `values`."""
        coefficients = self.coefficients.astype(values.dtype)
        intercepts = (self.means - coefficients @ self.means).astype(values.dtype)
        predictions: FloatArray = coefficients @ values + intercepts
        return predictions

    def compute_squared_distances(self, values: FloatArray) -> FloatArray:
        """Return the squared Mahalanobis distance of each row of `values` from the means."""
        centered = values - self.means
        return np.asarray(np.einsum("ij,ij->j", centered, self.precision @ centered))
