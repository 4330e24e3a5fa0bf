"""The covariance function of the recommended Gaussian process, and the estimation of its hyperparameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.modeling.intervals.scatter import StudyCovariance
from frpcurate.modeling.kernels import (
    compute_length_scale_gradient,
    compute_matern,
    compute_matern_with_derivative,
    evaluate_matern_with_derivative,
)
from frpcurate.modeling.likelihood import LossAndGradient, compute_negative_log_likelihood, find_map_estimate

# Log-normal priors, for a standardized response. They regularize about forty hyperparameters that are
# estimated from a few dozen studies. The order is that of `CompositeKernel.from_log_params`.
VARIANCE_PRIOR_MEDIANS = frozendict(trend=0.2, matern=0.2, intercept=0.2, within_study=0.15, noise=0.1)
LOG_VARIANCE_PRIOR_STD = 1.5
# Each median is multiplied by the square root of the number of features.
LENGTH_SCALE_PRIOR_MEDIANS = frozendict(within_study=0.7, matern=1.0)
LOG_LENGTH_SCALE_PRIOR_STD = 0.7
# Each feature has a multiplier, with a median of 1, for its length scale and one for its slope's prior.
LOG_LENGTH_MULTIPLIER_PRIOR_STD = 0.35
LOG_SLOPE_MULTIPLIER_PRIOR_STD = 0.5
SCALAR_PARAM_COUNT = len(VARIANCE_PRIOR_MEDIANS) + len(LENGTH_SCALE_PRIOR_MEDIANS)
# The optimizer stops after this many iterations, at this relative decrease of the loss, or once no
# preconditioned gradient exceeds this, which is about the distance to the optimum in posterior deviations.
OPTIMIZER_OPTIONS = frozendict(maxiter=30, ftol=1e-4, gtol=0.03)
# The typical Fisher information that one row adds on each scalar log hyperparameter, in their order, and on
# each length multiplier. It only preconditions the optimizer.
SCALAR_INFORMATION_PER_ROW = (0.005, 0.015, 0.04, 0.03, 0.25, 0.02, 0.04)
LENGTH_MULTIPLIER_INFORMATION_PER_ROW = 0.002

# The approximate number of kernel entries that are evaluated at once: few enough to fit in the CPU cache.
KERNEL_BLOCK_SIZE = 1 << 16


@dataclass(frozen=True, eq=False)
class StudyBatch:
    """The features and the response of some whole studies."""

    x: FloatArray
    y: FloatArray
    same_study_entries: IndexArray
    """The flat index in the covariance matrix of each pair of rows that are in one study."""
    squared_distances: FloatArray
    """The squared distance between the rows of each of those pairs."""

    @classmethod
    def from_rows(cls, x: FloatArray, y: FloatArray, group: IndexArray) -> Self:
        """Create a batch of the rows `x` with the response `y`, whose studies are `group`."""
        is_same_study = group[:, None] == group
        left_rows, right_rows = np.nonzero(is_same_study)
        differences = x[left_rows] - x[right_rows]
        return cls(x, y, np.flatnonzero(is_same_study), np.vecdot(differences, differences))


@dataclass(frozen=True, eq=False)
class CompositeKernel:
    """The sum of a constant, a linear and a Matern 3/2 kernel, and of a covariance within each study."""

    slope_stds: FloatArray
    """Per feature, the prior standard deviation of its slope in the linear term."""
    matern_variance: float
    length_scales: FloatArray
    study_covariance: StudyCovariance

    @classmethod
    def estimate_log_params(
        cls, batches: Sequence[StudyBatch], initial_log_params: FloatArray | None = None
    ) -> tuple[FloatArray, float]:
        """Return the MAP argument of `from_log_params`, and its negative log posterior.

        The `batches` are treated as independent. The search starts from `initial_log_params` if given.
        """
        feature_count = batches[0].x.shape[1]
        length_scale_medians = [median * feature_count**0.5 for median in LENGTH_SCALE_PRIOR_MEDIANS.values()]
        scalar_medians = [*VARIANCE_PRIOR_MEDIANS.values(), *length_scale_medians]
        prior_mean = np.r_[np.log(scalar_medians), np.zeros(2 * feature_count)]
        prior_std = np.r_[
            np.full(len(VARIANCE_PRIOR_MEDIANS), LOG_VARIANCE_PRIOR_STD),
            np.full(len(LENGTH_SCALE_PRIOR_MEDIANS), LOG_LENGTH_SCALE_PRIOR_STD),
            np.full(feature_count, LOG_LENGTH_MULTIPLIER_PRIOR_STD),
            np.full(feature_count, LOG_SLOPE_MULTIPLIER_PRIOR_STD),
        ]

        information_per_row = np.r_[
            SCALAR_INFORMATION_PER_ROW,
            np.full(feature_count, LENGTH_MULTIPLIER_INFORMATION_PER_ROW),
            np.zeros(feature_count),
        ]
        information = information_per_row * sum(len(batch.y) for batch in batches)

        def compute_batch_losses(log_params: FloatArray) -> list[LossAndGradient]:
            kernel = cls.from_log_params(log_params)
            return [kernel.compute_loss(batch) for batch in batches]

        return find_map_estimate(
            compute_batch_losses, prior_mean, prior_std, OPTIMIZER_OPTIONS, initial_log_params, information
        )

    @classmethod
    def from_log_params(cls, log_params: FloatArray) -> Self:
        """Create a kernel from the logs of five variances, two length scales and two multiplier vectors."""
        scalars, multipliers = np.split(np.exp(log_params), [SCALAR_PARAM_COUNT])
        *variances, study_length_scale, matern_length_scale = scalars.tolist()
        trend_variance, matern_variance, intercept_variance, within_study_variance, noise_variance = variances
        length_multipliers, slope_multipliers = multipliers.reshape(2, -1)
        return cls(
            slope_stds=slope_multipliers * np.sqrt(trend_variance / len(slope_multipliers)),
            matern_variance=matern_variance,
            length_scales=matern_length_scale * length_multipliers,
            study_covariance=StudyCovariance(
                intercept_variance, within_study_variance, noise_variance, study_length_scale
            ),
        )

    def compute_matern_covariance(self, left: FloatArray, right: FloatArray) -> FloatArray:
        """Evaluate the Matern term, which all studies share, between the rows of `left` and `right`."""
        covariance = compute_matern(left / self.length_scales, right / self.length_scales)
        covariance *= self.matern_variance
        return covariance

    def sum_matern_terms(self, x: FloatArray, centers: FloatArray, weights: FloatArray) -> FloatArray:
        """Return the product of `compute_matern_covariance(x, centers)` and `weights`, block by block."""
        scaled_centers = centers / self.length_scales
        blocks = np.array_split(x / self.length_scales, 1 + len(x) * len(centers) // KERNEL_BLOCK_SIZE)
        sums = [compute_matern(block, scaled_centers) @ weights for block in blocks]
        return self.matern_variance * np.concatenate(sums)

    def compute_loss(self, batch: StudyBatch) -> LossAndGradient:
        """Return the negative log marginal likelihood of `batch`, and its gradient by the log parameters."""
        study = self.study_covariance
        x_linear = batch.x * self.slope_stds
        x_matern = batch.x / self.length_scales
        matern_correlation, matern_derivative = compute_matern_with_derivative(x_matern, x_matern)
        study_distances = batch.squared_distances / study.length_scale**2
        study_correlation, study_derivative = evaluate_matern_with_derivative(study_distances)
        linear_basis = np.c_[np.ones(len(x_linear)), x_linear]
        covariance = linear_basis @ linear_basis.T.copy()
        covariance += self.matern_variance * matern_correlation
        entries = covariance.reshape(-1)
        entries[batch.same_study_entries] += (
            study.intercept_variance + study.within_study_variance * study_correlation
        )
        entries[:: len(covariance) + 1] += study.noise_variance
        loss, covariance_gradient = compute_negative_log_likelihood(covariance, batch.y)

        same_study_gradient = covariance_gradient.take(batch.same_study_entries)
        slope_gradient = 2 * np.sum(x_linear * (covariance_gradient @ x_linear), axis=0)
        matern_derivative *= covariance_gradient
        length_gradient = self.matern_variance * compute_length_scale_gradient(matern_derivative, x_matern)
        scalar_gradient = [
            slope_gradient.sum() / 2,
            self.matern_variance * np.vdot(covariance_gradient, matern_correlation),
            study.intercept_variance * same_study_gradient.sum(),
            study.within_study_variance * np.vdot(same_study_gradient, study_correlation),
            study.noise_variance * covariance_gradient.trace(),
            study.within_study_variance * np.vdot(same_study_gradient, study_derivative * study_distances),
            length_gradient.sum(),
        ]
        return loss, np.r_[scalar_gradient, length_gradient, slope_gradient]

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {
            "slopes": self.slope_stds.tolist(),
            "curve": self.matern_variance,
            "lengths": self.length_scales.tolist(),
            "scatter": self.study_covariance.to_json(),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create a kernel from its stored `record`."""
        return cls(
            slope_stds=np.array(record["slopes"], float),
            matern_variance=record["curve"],
            length_scales=np.array(record["lengths"], float),
            study_covariance=StudyCovariance.from_json(record["scatter"]),
        )
