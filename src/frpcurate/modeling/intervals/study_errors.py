"""A Gaussian process that predicts a study's errors from the errors of its other tests."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.modeling.intervals.scatter import StudyCovariance, iter_batches
from frpcurate.modeling.kernels import compute_length_scale_gradient, compute_matern_with_derivative
from frpcurate.modeling.likelihood import LossAndGradient, compute_negative_log_likelihood, find_map_estimate

# Log-normal priors, for errors of unit variance. The variances are the intercept, within-study and noise
# variance. The length scale's median is multiplied by the square root of the number of features.
VARIANCE_PRIOR_MEDIANS = (0.3, 0.4, 0.25)
LOG_VARIANCE_PRIOR_STD = 1.5
LENGTH_SCALE_PRIOR_MEDIAN = 0.7
LOG_LENGTH_SCALE_PRIOR_STD = 0.7
# The standard deviation of the zero-mean normal prior of each entry of `log_std_slopes`.
SLOPE_PRIOR_STD = 0.05
# The z-score of a feature beyond which the standard deviation of the errors stops changing.
MAX_FEATURE_Z_SCORE = 2.0
# The relative decrease of the loss at which the optimizer stops.
OPTIMIZER_TOLERANCE = 1e-5
# Small studies share a covariance matrix of up to this many rows, which saves calls.
MAX_SHARED_BATCH_ROWS = 64


@dataclass(frozen=True, eq=False)
class StudyErrorModel:
    """A heteroscedastic `StudyCovariance`: its within-study and noise terms scale with the features."""

    covariance: StudyCovariance
    relative_length_scales: FloatArray
    """Per feature, the multiplier of `covariance.length_scale`."""
    log_std_slopes: FloatArray
    """Per feature, the slope of the log standard deviation within a study."""

    @classmethod
    def fit(
        cls, x: FloatArray, errors: FloatArray, studies: list[IndexArray], relative_length_scales: FloatArray
    ) -> StudyErrorModel:
        """Return the MAP model for `errors` of about unit variance. `studies` holds each study's rows."""
        feature_count = x.shape[1]
        medians = [*VARIANCE_PRIOR_MEDIANS, LENGTH_SCALE_PRIOR_MEDIAN * feature_count**0.5]
        prior_mean = np.r_[np.log(medians), np.zeros(feature_count)]
        prior_std = np.repeat(
            [LOG_VARIANCE_PRIOR_STD, LOG_LENGTH_SCALE_PRIOR_STD, SLOPE_PRIOR_STD],
            [len(VARIANCE_PRIOR_MEDIANS), 1, feature_count],
        )

        def create_model(params: FloatArray) -> StudyErrorModel:
            log_covariance_params, log_std_slopes = np.split(params, [len(medians)])
            covariance = StudyCovariance(*np.exp(log_covariance_params).tolist())
            return cls(covariance, relative_length_scales, log_std_slopes)

        group = np.empty(len(x), np.intp)
        for study_index, rows in enumerate(studies):
            group[rows] = study_index
        batches = list(iter_batches(studies, max(MAX_SHARED_BATCH_ROWS, *map(len, studies))))

        def compute_study_losses(params: FloatArray) -> list[LossAndGradient]:
            model = create_model(params)
            return [model._compute_loss(x[rows], errors[rows], group[rows]) for rows in batches]

        params, _ = find_map_estimate(
            compute_study_losses, prior_mean, prior_std, {"ftol": OPTIMIZER_TOLERANCE}
        )
        return create_model(params)

    def predict_conditional(
        self, x_observed: FloatArray, observed_errors: FloatArray, x: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the mean and standard deviation of the errors at `x`, given a study's `observed_errors`.

        The arguments may have leading batch axes.
        """
        covariance = self.covariance
        noise_variances = covariance.noise_variance * self._compute_std_factor(x_observed) ** 2
        noise = noise_variances[..., None] * np.eye(observed_errors.shape[-1])
        observed_covariance = self._compute_shared_covariance(x_observed, x_observed) + noise
        cross_covariance = self._compute_shared_covariance(x_observed, x)
        weights = np.linalg.solve(observed_covariance, cross_covariance)
        scaled_variance = covariance.within_study_variance + covariance.noise_variance
        prior_variance = covariance.intercept_variance + scaled_variance * self._compute_std_factor(x) ** 2
        explained_variance = np.sum(weights * cross_covariance, axis=-2)
        return np.vecmat(observed_errors, weights), np.sqrt(prior_variance - explained_variance)

    def _compute_std_factor(self, x: FloatArray) -> FloatArray:
        """Return the multiplier of the within-study and noise standard deviations for each row of `x`."""
        return np.asarray(np.exp(_clip_features(x) @ self.log_std_slopes))

    def _compute_shared_covariance(self, left: FloatArray, right: FloatArray) -> FloatArray:
        """Return the covariance, without noise, between the rows `left` and `right` of one study."""
        length_scales = self.covariance.length_scale * self.relative_length_scales
        correlation, _ = compute_matern_with_derivative(left / length_scales, right / length_scales)
        left_factor = self._compute_std_factor(left)[..., None]
        right_factor = self._compute_std_factor(right)[..., None, :]
        scaled = correlation * (left_factor * right_factor)
        within_study: FloatArray = self.covariance.within_study_variance * scaled
        return self.covariance.intercept_variance + within_study

    def _compute_loss(self, x: FloatArray, errors: FloatArray, group: IndexArray) -> LossAndGradient:
        """Return the negative log likelihood of the `errors` of the studies in `group`, and its gradient.

        The gradient is by the logarithm of each field of `covariance`, and then by `log_std_slopes`.
        """
        covariance = self.covariance
        std_factor = self._compute_std_factor(x)
        scaled_x = x / (covariance.length_scale * self.relative_length_scales)
        correlation, derivative = compute_matern_with_derivative(scaled_x, scaled_x)
        is_same_study = group[:, None] == group
        intercepts = covariance.intercept_variance * is_same_study
        amplitude = covariance.within_study_variance * np.outer(std_factor, std_factor) * is_same_study
        within_study = amplitude * correlation
        noise = np.diag(covariance.noise_variance * std_factor**2)
        loss, covariance_gradient = compute_negative_log_likelihood(intercepts + within_study + noise, errors)
        gradient = np.r_[
            np.vdot(covariance_gradient, intercepts),
            np.vdot(covariance_gradient, within_study),
            np.vdot(covariance_gradient, noise),
            compute_length_scale_gradient(covariance_gradient * (amplitude * derivative), scaled_x).sum(),
            2 * np.sum(covariance_gradient * (within_study + noise), axis=1) @ _clip_features(x),
        ]
        return loss, gradient

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {
            "scatter": self.covariance.to_json(),
            "lengths": self.relative_length_scales.tolist(),
            "growth": self.log_std_slopes.tolist(),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create a model from its stored `record`."""
        return cls(
            covariance=StudyCovariance.from_json(record["scatter"]),
            relative_length_scales=np.array(record["lengths"], float),
            log_std_slopes=np.array(record["growth"], float),
        )


def _clip_features(x: FloatArray) -> FloatArray:
    """Limit the standardized features `x` to the range in which the standard deviation follows them."""
    return np.clip(x, -MAX_FEATURE_Z_SCORE, MAX_FEATURE_Z_SCORE)
