"""A linear mixed model with a random intercept for each study and a ridge penalty, fitted by REML."""

from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy.optimize import minimize

from frpcurate.core.arrays import FloatArray, IndexArray

# The limits of the log ratio of the between-study to the within-study variance, and of the log penalty.
LOG_VARIANCE_RATIO_BOUNDS = (-10.0, 8.0)
LOG_PENALTY_BOUNDS = (-10.0, 12.0)
# A lower limit on the within-study variance, which keeps the likelihood of an exact fit finite.
MIN_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class RandomInterceptFit:
    """The estimates of y = intercept + x @ slopes + study effect + noise."""

    intercept: float
    slopes: FloatArray
    between_variance: float
    within_variance: float
    penalty: float
    """The ridge penalty: the within-study variance over the prior variance of a slope."""

    @property
    def total_variance(self) -> float:
        """The variance of one test of a new study."""
        return self.between_variance + self.within_variance

    @classmethod
    def fit(cls, x: FloatArray, y: FloatArray, groups: IndexArray) -> Self:
        """Fit `y` to the standardized features `x`, which may have no columns. `groups` holds the studies."""
        row_count, feature_count = x.shape
        y_mean = float(y.mean())
        columns = np.column_stack([np.ones(row_count), x, y - y_mean])
        _, group_indices, group_sizes = np.unique(groups, return_inverse=True, return_counts=True)
        group_means = np.zeros((len(group_sizes), columns.shape[1]))
        np.add.at(group_means, group_indices, columns / group_sizes[group_indices, None])
        deviations = columns - group_means[group_indices]
        within_products = deviations.T @ deviations
        residual_count = max(row_count - 1, 1)

        def solve(log_params: FloatArray) -> tuple[float, FloatArray, float]:
            """Return the REML deviance, the coefficients and the within-study variance."""
            variance_ratio, penalty = np.exp(log_params)
            design_effects = 1 + group_sizes * variance_ratio
            products = within_products + (group_means.T * (group_sizes / design_effects)) @ group_means
            precision = products[:-1, :-1] + np.diag([0.0, *[penalty] * feature_count])
            coefficients = np.linalg.solve(precision, products[:-1, -1])
            residual_sum = products[-1, -1] - coefficients @ products[:-1, -1]
            variance = max(residual_sum / residual_count, MIN_VARIANCE)
            log_determinant = np.log(design_effects).sum() + np.linalg.slogdet(precision).logabsdet
            deviance = residual_count * np.log(variance) + log_determinant - feature_count * np.log(penalty)
            return float(deviance), coefficients, float(variance)

        optimum = minimize(
            lambda log_params: solve(log_params)[0],
            np.zeros(2),
            method="L-BFGS-B",
            bounds=[LOG_VARIANCE_RATIO_BOUNDS, LOG_PENALTY_BOUNDS],
        )
        _, coefficients, within_variance = solve(optimum.x)
        variance_ratio, penalty = np.exp(optimum.x).tolist()
        return cls(
            intercept=y_mean + float(coefficients[0]),
            slopes=coefficients[1:],
            between_variance=variance_ratio * within_variance,
            within_variance=within_variance,
            penalty=penalty,
        )
