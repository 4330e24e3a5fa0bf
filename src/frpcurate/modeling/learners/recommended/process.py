"""A sparse Gaussian process with study effects, whose time and memory are linear in the number of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.modeling.intervals.scatter import iter_batches, split_indices_by_group
from frpcurate.modeling.learners.arrays import StoredArrays
from frpcurate.modeling.learners.recommended.kernel import CompositeKernel

# The Matern term is exact up to this many distinct specimens, and a low-rank approximation beyond.
MAX_INDUCING_POINTS = 500
# The size of the random sample of rows from which the inducing points are selected.
MAX_INDUCING_CANDIDATES = 5000
# Selection stops once no row's residual variance exceeds this fraction of the Matern variance.
RESIDUAL_VARIANCE_TOLERANCE = 1e-6
# The largest number of rows whose covariance matrix is factorized or predicted at once.
MAX_BATCH_ROWS = 500

type CholeskyFactor = tuple[FloatArray, bool]  # as `cho_factor` returns it


@dataclass(frozen=True, eq=False)
class SparseGaussianProcess:
    """The terms that all studies share, as a linear model whose weights have a standard normal prior."""

    kernel: CompositeKernel
    inducing_points: FloatArray
    whitening: FloatArray
    """The inverse Cholesky factor of the Matern covariance of the inducing points."""
    weights: FloatArray
    covariance_factor: FloatArray
    """A square root of the posterior covariance of the weights."""

    @classmethod
    def fit(
        cls,
        kernel: CompositeKernel,
        x: FloatArray,
        y: FloatArray,
        group: IndexArray,
        folds: Sequence[IndexArray],
        seed: int,
    ) -> tuple[Self, FloatArray, FloatArray]:
        """Return the posterior process, its out-of-fold predictions, and `y` without its study effects.

        The predictions have the columns of `predict`. The adjusted `y` has one column for each of `folds`,
        which uses the weights estimated without that fold.
        """
        inducing_points, whitening = _select_inducing_points(kernel, x, seed)
        basis_size = 1 + x.shape[1] + len(inducing_points)
        prior = cls(kernel, inducing_points, whitening, np.zeros(basis_size), np.eye(basis_size))
        batches_by_fold = [
            [fold[rows] for rows in iter_batches(split_indices_by_group(group[fold]), MAX_BATCH_ROWS)]
            for fold in folds
        ]

        # The sufficient statistics are additive, so a fold is held out by subtracting its own.
        fold_statistics = np.zeros((len(folds), basis_size, basis_size + 1))
        for fold_index, batches in enumerate(batches_by_fold):
            for rows in batches:
                basis, cholesky_factor = prior._factorize_batch(x[rows], group[rows])
                fold_statistics[fold_index] += basis.T @ cho_solve(cholesky_factor, np.c_[basis, y[rows]])
        total_statistics = fold_statistics.sum(axis=0)

        out_of_fold = np.empty((len(y), 2))
        weights_by_fold = np.empty((basis_size, len(folds)))
        for fold_index, rows in enumerate(folds):
            fold_posterior = prior._condition_on(total_statistics - fold_statistics[fold_index])
            out_of_fold[rows] = fold_posterior.predict(x[rows])
            weights_by_fold[:, fold_index] = fold_posterior.weights

        adjusted_y = np.empty((len(y), len(folds)))
        for rows in chain.from_iterable(batches_by_fold):
            study_effects = prior._estimate_study_effects(x[rows], y[rows], group[rows], weights_by_fold)
            adjusted_y[rows] = y[rows, None] - study_effects
        return prior._condition_on(total_statistics), out_of_fold, adjusted_y

    def predict(self, x: FloatArray) -> FloatArray:
        """Return two columns for tests of a new study: the mean, and the relative standard deviation.

        The latter is the predictive standard deviation divided by that of the study covariance alone.
        """
        predictions = np.empty((len(x), 2))
        for start in range(0, len(x), MAX_BATCH_ROWS):
            rows = slice(start, start + MAX_BATCH_ROWS)
            basis, matern_basis = self._compute_basis(x[rows])
            projected = basis @ self.covariance_factor
            residual_variance = self.kernel.matern_variance - np.vecdot(matern_basis, matern_basis)
            variance = np.vecdot(projected, projected) + np.maximum(residual_variance, 0)
            predictions[rows, 0] = basis @ self.weights
            predictions[rows, 1] = np.sqrt(1 + variance / self.kernel.study_covariance.total_variance)
        return predictions

    def predict_mean(self, x: FloatArray) -> FloatArray:
        """Return the first column of `predict`, in time that is linear in the number of inducing points."""
        linear_weights, matern_weights = np.split(self.weights[1:], [x.shape[1]])
        dual_coefficients = self.whitening @ matern_weights
        mean: FloatArray = self.weights[0] + x @ (self.kernel.slope_stds * linear_weights)
        return mean + self.kernel.sum_matern_terms(x, self.inducing_points, dual_coefficients)

    def to_arrays(self) -> StoredArrays:
        """Return the arrays to store, by their names in the file. They exclude the kernel."""
        return {
            "anchors": self.inducing_points,
            "whitening": self.whitening,
            "weights": self.weights,
            "doubt": self.covariance_factor,
        }

    @classmethod
    def from_arrays(cls, kernel: CompositeKernel, arrays: StoredArrays) -> Self:
        """Create a process from its `kernel` and its stored `arrays`."""
        return cls(
            kernel=kernel,
            inducing_points=arrays["anchors"],
            whitening=arrays["whitening"],
            weights=arrays["weights"],
            covariance_factor=arrays["doubt"],
        )

    def _compute_basis(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return all basis functions at `x` (constant, linear, Matern), and the Matern ones alone."""
        matern_basis = self.kernel.compute_matern_covariance(x, self.inducing_points) @ self.whitening
        return np.c_[np.ones(len(x)), x * self.kernel.slope_stds, matern_basis], matern_basis

    def _factorize_batch(self, x: FloatArray, group: IndexArray) -> tuple[FloatArray, CholeskyFactor]:
        """Return the basis at `x`, and the Cholesky factor of the covariance that the basis leaves out."""
        basis, matern_basis = self._compute_basis(x)
        approximation_error = self.kernel.compute_matern_covariance(x, x) - matern_basis @ matern_basis.T
        is_same_study = group[:, None] == group
        covariance = (
            self.kernel.study_covariance.compute_matrix(x, group) + approximation_error * is_same_study
        )
        return basis, cho_factor(covariance)

    def _estimate_study_effects(
        self, x: FloatArray, y: FloatArray, group: IndexArray, weights_by_fold: FloatArray
    ) -> FloatArray:
        """Return the posterior mean of each row's study effect, for each column of `weights_by_fold`."""
        basis, cholesky_factor = self._factorize_batch(x, group)
        dual_coefficients = cho_solve(cholesky_factor, y[:, None] - basis @ weights_by_fold)
        study_covariance = self.kernel.study_covariance
        effects_and_noise = study_covariance.compute_matrix(x, group) @ dual_coefficients
        return np.asarray(effects_and_noise - study_covariance.noise_variance * dual_coefficients)

    def _condition_on(self, statistics: FloatArray) -> Self:
        """Return the posterior for `statistics`, which is B' inv(C) [B, y] for basis B and covariance C."""
        identity = np.eye(len(statistics))
        precision_factor = np.linalg.cholesky(identity + statistics[:, :-1])
        covariance_factor = solve_triangular(precision_factor, identity, lower=True).T
        weights = covariance_factor @ (covariance_factor.T @ statistics[:, -1])
        return replace(self, weights=weights, covariance_factor=covariance_factor)


def _select_inducing_points(
    kernel: CompositeKernel, x: FloatArray, seed: int
) -> tuple[FloatArray, FloatArray]:
    """Return inducing points from the rows of `x`, and their whitening matrix, by pivoted Cholesky."""
    candidates = np.random.default_rng(seed).permutation(x)[:MAX_INDUCING_CANDIDATES]
    max_rank = min(MAX_INDUCING_POINTS, len(candidates))
    residual_variance = np.full(len(candidates), kernel.matern_variance)
    factor = np.zeros((max_rank, len(candidates)))
    pivots: list[int] = []
    for rank in range(max_rank):
        pivot = int(residual_variance.argmax())
        if residual_variance[pivot] <= RESIDUAL_VARIANCE_TOLERANCE * kernel.matern_variance:
            break
        covariance = kernel.compute_matern_covariance(candidates[[pivot]], candidates)[0]
        residual_covariance = covariance - factor[:rank, pivot] @ factor[:rank]
        factor[rank] = residual_covariance / np.sqrt(residual_variance[pivot])
        residual_variance -= factor[rank] ** 2
        pivots.append(pivot)
    return candidates[pivots], solve_triangular(factor[: len(pivots), pivots], np.eye(len(pivots)))
