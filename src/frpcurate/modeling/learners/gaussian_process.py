"""Gaussian process regression, with the basis functions and kernels of reference 2 of docs/references.md."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

# Not lazy: a thread limit applies only to the BLAS libraries that are already loaded.
from scipy.linalg import cho_factor, cho_solve
lazy from scipy.optimize import minimize

from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.encoding import compute_mean_and_std
from frpcurate.modeling.kernels import (
    STATIONARY_KERNELS,
    compute_kernel_matrix,
    compute_length_scale_gradient,
)
from frpcurate.modeling.learner import Params
from frpcurate.modeling.learners.estimator_spec import (
    EstimatorSpec,
    ParamGrid,
    ParamRange,
    SearchSpace,
    TrainingData,
)
from frpcurate.modeling.learners.kernel_expansion import KernelExpansion
from frpcurate.modeling.likelihood import LossAndGradient, compute_negative_log_likelihood

# Limits on the estimation of relative length scales. More rows or iterations change the result little.
MAX_LENGTH_SCALE_ROWS = 300
MAX_LENGTH_SCALE_ITERATIONS = 30
# The largest absolute logarithm of a length scale, the signal's standard deviation or the noise's.
MAX_ABS_LOG_PARAM = 4
INITIAL_SIGNAL_STD = 1.0
INITIAL_NOISE_STD = 0.3
# The prior standard deviation of the log length scales, which stops a few rows from disabling an input.
LOG_LENGTH_SCALE_PRIOR_STD = 1.0
# A ridge penalty on the slopes of the linear basis, since the indicators of a category are collinear.
BASIS_PENALTY = 1e-6


class GaussianProcessSpec(EstimatorSpec):
    """A Gaussian process. All values of `sigma` share one kernel matrix.

    `sigma` is the noise in standard deviations of the response. A non-isotropic kernel multiplies
    `kernel_scale` by a relative length scale for each feature, estimated once per training set.
    """

    predictor_type = KernelExpansion
    requires_standardization = True
    warm_start_param = "sigma"
    initial_params: Params = frozendict(
        basis="constant", kernel="matern-5/2", lengths="non-isotropic", kernel_scale=8.0, sigma=0.2
    )

    def get_grid(self, y: FloatArray) -> ParamGrid:
        return {
            "basis": ("constant",),
            "kernel": ("squared-exponential", "matern-3/2"),
            "lengths": ("isotropic", "non-isotropic"),
            "kernel_scale": (1.5, 4.0, 10.0, 25.0, 60.0),
            "sigma": (0.003, 0.01, 0.03, 0.1, 0.3, 1.0),
        }

    def get_search_space(self, y: FloatArray) -> SearchSpace:
        return {
            "basis": ("constant", "zero", "linear"),
            "kernel": tuple(kernel for kernel in STATIONARY_KERNELS if kernel != "gaussian"),
            "lengths": ("isotropic", "non-isotropic"),
            "kernel_scale": ParamRange(0.0653, 65.3, log=True),
            "sigma": ParamRange(1e-4, 10.0, log=True),
        }

    def fit(self, training: TrainingData, params: Params) -> KernelExpansion:
        return next(_iter_posterior_means(training, params, [params["sigma"]]))

    def predict_staged(
        self, training: TrainingData, x_validation: FloatArray, params: Params, values: Sequence[Any]
    ) -> Iterator[FloatArray]:
        for predictor in _iter_posterior_means(training, params, values):
            yield predictor.predict(x_validation)


def _iter_posterior_means(
    training: TrainingData, params: Params, noise_stds: Sequence[float]
) -> Iterator[KernelExpansion]:
    """Yield the posterior mean for each of `noise_stds`, fitting the basis by generalized least squares."""
    x = training.x
    y = training.y
    row_count, feature_count = x.shape
    length_scales = _get_length_scales(training, params)
    scaled_x = x / length_scales
    kernel_matrix = compute_kernel_matrix(params["kernel"], scaled_x, scaled_x)

    term_count = {"zero": 0, "constant": 1, "linear": 1 + feature_count}[params["basis"]]
    basis = np.column_stack([np.ones(row_count), x])[:, :term_count]
    slope_penalty = BASIS_PENALTY * np.diag(np.arange(term_count) > 0)
    # With no basis the signal also models the mean of `y`, so the noise is relatively smaller.
    noise_factor = 1.0
    if term_count == 0 and y.var() > 0:
        noise_factor = float(y.var() / np.mean(y**2))

    for noise_std in noise_stds:
        covariance = kernel_matrix.copy()
        covariance.flat[:: row_count + 1] += noise_factor * noise_std**2
        cholesky_factor = cho_factor(covariance.T, lower=True, overwrite_a=True, check_finite=False)
        # In both matrices, column 0 belongs to `y` and the other columns to the basis.
        solved = cho_solve(cholesky_factor, np.column_stack([y, basis]), check_finite=False)
        normal_equations = basis.T @ solved
        coefficients = np.zeros(1 + feature_count)
        coefficients[:term_count] = np.linalg.solve(
            normal_equations[:, 1:] + slope_penalty, normal_equations[:, 0]
        )
        yield KernelExpansion(
            kernel=params["kernel"],
            length_scales=length_scales,
            centers=x,
            dual_coefficients=solved[:, 0] - solved[:, 1:] @ coefficients[:term_count],
            linear_coefficients=coefficients[1:],
            intercept=coefficients[0],
        )


def _get_length_scales(training: TrainingData, params: Params) -> FloatArray:
    """Return the length scale of each feature, and cache the relative length scales in `training`."""
    length_scales = np.full(training.x.shape[1], params["kernel_scale"])
    if params["lengths"] != "non-isotropic":
        return length_scales
    if "relative_length_scales" not in training.cache:
        training.cache["relative_length_scales"] = _estimate_relative_length_scales(training)
    return np.asarray(length_scales * training.cache["relative_length_scales"])


def _estimate_relative_length_scales(training: TrainingData) -> FloatArray:
    """Return the MAP length scales of a squared exponential kernel, divided by their geometric mean."""
    rows = np.random.default_rng(training.seed).permutation(len(training.y))[:MAX_LENGTH_SCALE_ROWS]
    y_mean, y_std = compute_mean_and_std(training.y)
    x = training.x[rows]
    y = (training.y[rows] - y_mean) / y_std
    identity = np.eye(len(y))

    def compute_negative_log_posterior(log_params: FloatArray) -> LossAndGradient:
        signal_variance, noise_variance = np.exp(2 * log_params[:2])
        log_length_scales = log_params[2:]
        scaled_x = x / np.exp(log_length_scales)
        signal = signal_variance * compute_kernel_matrix("squared-exponential", scaled_x, scaled_x)
        loss, covariance_gradient = compute_negative_log_likelihood(signal + noise_variance * identity, y)
        # This kernel equals -2 times its own derivative by the squared distance.
        weighted_signal = covariance_gradient * signal
        z_scores = (log_length_scales - log_length_scales.mean()) / LOG_LENGTH_SCALE_PRIOR_STD
        gradient = np.r_[
            2 * weighted_signal.sum(),
            2 * noise_variance * covariance_gradient.trace(),
            compute_length_scale_gradient(weighted_signal, scaled_x) + z_scores / LOG_LENGTH_SCALE_PRIOR_STD,
        ]
        return loss + z_scores @ z_scores / 2, gradient

    feature_count = x.shape[1]
    initial_length_scales = np.full(feature_count, np.sqrt(feature_count))
    initial_log_params = np.log([INITIAL_SIGNAL_STD, INITIAL_NOISE_STD, *initial_length_scales])
    result = minimize(
        compute_negative_log_posterior,
        initial_log_params,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-MAX_ABS_LOG_PARAM, MAX_ABS_LOG_PARAM)] * len(initial_log_params),
        options={"maxiter": MAX_LENGTH_SCALE_ITERATIONS},
    )
    log_length_scales = result.x[2:]
    return np.asarray(np.exp(log_length_scales - log_length_scales.mean()))
