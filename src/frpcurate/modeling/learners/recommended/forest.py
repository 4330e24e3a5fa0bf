"""Extremely randomized trees, fitted fold by fold, so that every row has an out-of-fold prediction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from sklearn.tree import ExtraTreeRegressor

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.modeling.learners.arrays import StoredArrays
from frpcurate.modeling.learners.tree_ensemble import TreeEnsemble

TREE_COUNT = 200
MAX_LEAVES_PER_TREE = 1000
MAX_ROWS_PER_TREE = 10_000
# Trees approximate a strong trend badly. Above this R-squared of a linear fit, they fit its residuals.
MIN_TREND_R2 = 0.75


@dataclass(frozen=True, eq=False)
class CrossFittedForest:
    """A linear trend, which may be zero, plus the mean of the trees of all folds."""

    trees: TreeEnsemble
    trend_coefficients: FloatArray

    @classmethod
    def fit(
        cls,
        x: FloatArray,
        y_by_fold: FloatArray,
        sample_weight: FloatArray,
        folds: Sequence[IndexArray],
        seed: int,
    ) -> tuple[Self, FloatArray]:
        """Return the forest, and each row's prediction by the trees that were fitted without its fold.

        `y_by_fold` has shape (rows, folds). Each column is the training response when that fold is held out.
        """
        rng = np.random.RandomState(seed)
        # A split scans one feature, so each feature's values are stored together.
        x_by_feature = np.ascontiguousarray(x.T, np.float32)
        has_trend = _has_strong_trend(x, y_by_fold.mean(axis=1))
        all_trees = []
        fold_coefficients = []
        out_of_fold = np.empty(len(x))
        for fold, y in zip(folds, y_by_fold.T, strict=True):
            train = np.setdiff1d(np.arange(len(x)), fold)
            coefficients = _fit_trend(x[train], y[train]) if has_trend else np.zeros(x.shape[1])
            trend = x @ coefficients
            residuals = y - trend
            trees = []
            for _ in range(TREE_COUNT // len(folds)):
                rows = rng.permutation(train)[:MAX_ROWS_PER_TREE]
                min_leaf_size = math.ceil(len(rows) / MAX_LEAVES_PER_TREE)
                tree = ExtraTreeRegressor(min_samples_leaf=min_leaf_size, random_state=rng)
                x_sample = x_by_feature.take(rows, axis=1).T
                trees.append(tree.fit(x_sample, residuals[rows], sample_weight[rows], check_input=False))
            out_of_fold[fold] = trend[fold] + TreeEnsemble.from_sklearn(trees).predict(x[fold])
            all_trees += trees
            fold_coefficients.append(coefficients)
        return cls(TreeEnsemble.from_sklearn(all_trees), np.mean(fold_coefficients, axis=0)), out_of_fold

    def predict(self, x: FloatArray) -> FloatArray:
        """Predict the standardized response for each row of `x`."""
        trend: FloatArray = x @ self.trend_coefficients
        return trend + self.trees.predict(x)

    def to_arrays(self) -> StoredArrays:
        """Return the arrays to store, by their names in the file."""
        return self.trees.to_arrays() | {"slopes": self.trend_coefficients}

    @classmethod
    def from_arrays(cls, arrays: StoredArrays) -> Self:
        """Create a forest from its stored `arrays`."""
        return cls(trees=TreeEnsemble.from_arrays(arrays), trend_coefficients=arrays["slopes"])


def _has_strong_trend(x: FloatArray, y: FloatArray) -> bool:
    """Return whether a linear fit explains more than `MIN_TREND_R2` of the variance of `y`."""
    residuals = y - x @ _fit_trend(x, y)
    return bool(np.var(residuals) < (1 - MIN_TREND_R2) * np.var(y))


def _fit_trend(x: FloatArray, y: FloatArray) -> FloatArray:
    """Return the slopes of a linear regression of `y` on `x`, under a standard normal prior."""
    centered = x - x.mean(axis=0)
    return np.asarray(np.linalg.solve(centered.T @ centered + np.eye(x.shape[1]), centered.T @ y))
