"""Support vector regression."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
lazy from sklearn import config_context
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.svm import SVR

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.modeling.encoding import compute_mean_and_std
from frpcurate.modeling.kernels import POLYNOMIAL_DEGREES, compute_kernel_matrix
from frpcurate.modeling.learner import Params
from frpcurate.modeling.learners.estimator_spec import (
    EstimatorSpec,
    ParamGrid,
    ParamRange,
    SearchSpace,
    TrainingData,
)
from frpcurate.modeling.learners.kernel_expansion import KernelExpansion

# The solver may never converge at the extremes of the search space. A fit that reaches this limit is scored
# with its current solution.
MAX_ITERATIONS_PER_ROW = 100
STANDARD_NORMAL_IQR = 1.349


class SvrSpec(EstimatorSpec):
    """scikit-learn's `SVR` on a precomputed kernel matrix, which all values of `C` and `epsilon` share.

    `kernel_scale` divides the inputs, so scikit-learn's `gamma` is its inverse square. `C` and `epsilon`
    are in standard deviations of the response, so that one grid suits a target in any unit.
    """

    predictor_type = KernelExpansion
    requires_standardization = True
    warm_start_param = "C"
    has_unimodal_score = True
    initial_params: Params = frozendict(kernel="gaussian", kernel_scale=6.0, epsilon=0.1, C=5.0)

    def get_grid(self, y: FloatArray) -> ParamGrid:
        return {
            "kernel": ("gaussian",),
            "kernel_scale": (2.0, 4.0, 8.0, 16.0),
            "epsilon": (0.03, 0.1, 0.3),
            "C": (0.1, 1.0, 10.0, 100.0),
        }

    def get_search_space(self, y: FloatArray) -> SearchSpace:
        y_mean, y_std = compute_mean_and_std(y)
        lower_quartile, upper_quartile = np.quantile((y - y_mean) / y_std, [0.25, 0.75])
        robust_std = float(upper_quartile - lower_quartile) / STANDARD_NORMAL_IQR or 1.0
        return {
            "kernel": ("gaussian", *POLYNOMIAL_DEGREES),
            "kernel_scale": ParamRange(1e-3, 1e3, log=True),
            "epsilon": ParamRange(1e-3 * robust_std, 1e2 * robust_std, log=True),
            "C": ParamRange(1e-3, 1e3, log=True),
        }

    def fit(self, training: TrainingData, params: Params) -> KernelExpansion:
        support, dual_coefficients, intercept = _solve_dual_problem(training, params)
        feature_count = training.x.shape[1]
        return KernelExpansion(
            kernel=params["kernel"],
            length_scales=np.full(feature_count, params["kernel_scale"]),
            centers=training.x[support],
            dual_coefficients=dual_coefficients,
            linear_coefficients=np.zeros(feature_count),
            intercept=intercept,
        )

    def predict_staged(
        self, training: TrainingData, x_validation: FloatArray, params: Params, values: Sequence[Any]
    ) -> Iterator[FloatArray]:
        scale = params["kernel_scale"]
        cross_kernel = compute_kernel_matrix(params["kernel"], x_validation / scale, training.x / scale)
        for value in values:
            support, dual_coefficients, intercept = _solve_dual_problem(training, {**params, "C": value})
            yield cross_kernel[:, support] @ dual_coefficients + intercept


def _solve_dual_problem(training: TrainingData, params: Params) -> tuple[IndexArray, FloatArray, float]:
    """Return the support vectors' indices, dual coefficients and intercept, on the scale of `training.y`."""
    cache_key = (params["kernel"], params["kernel_scale"])
    if training.cache.get("kernel_key") != cache_key:
        scaled_x = training.x / params["kernel_scale"]
        training.cache["kernel_matrix"] = compute_kernel_matrix(params["kernel"], scaled_x, scaled_x)
        training.cache["kernel_key"] = cache_key
    y_mean, y_std = compute_mean_and_std(training.y)
    max_iterations = MAX_ITERATIONS_PER_ROW * len(training.y)
    solver = SVR(kernel="precomputed", C=params["C"], epsilon=params["epsilon"], max_iter=max_iterations)
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        config_context(skip_parameter_validation=True),
    ):
        solver.fit(training.cache["kernel_matrix"], (training.y - y_mean) / y_std)
    return solver.support_, solver.dual_coef_[0] * y_std, solver.intercept_[0] * y_std + y_mean
