"""Fit the coefficients of a formula by least squares, with confidence intervals from resampling studies."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.workers import run_tasks
from frpcurate.modeling.calibration.parametric import FormulaFunction
from frpcurate.modeling.dataset import compute_positive_log
from frpcurate.modeling.evaluation.bootstrap import ClusterBootstrap

# The residual of a row for which trial coefficients give no usable value, in units of the residual scale.
INVALID_RESIDUAL = 1000.0
# The fit is repeated at most this often, as long as new coefficients make more rows usable.
MAX_FIT_ROUNDS = 5
# A direction is undetermined if its singular value in the column-normalized Jacobian is below this.
MIN_SINGULAR_VALUE = 1e-5
# A coefficient is undetermined if its squared component in the undetermined directions exceeds this.
MAX_NULL_SPACE_COMPONENT = 1e-4
# A coefficient has no effect if a relative change of it changes the residuals by less than this fraction.
MIN_SENSITIVITY = 1e-7
# A coefficient rests on too few studies if it is undetermined in more than this fraction of the resamples.
MAX_UNDETERMINED_FRACTION = 0.1
# The convergence tolerance of the fit to a resample, which needs less precision than the fit to the data.
RESAMPLE_TOLERANCE = 1e-5
FIT_TOLERANCE = 1e-10
# The largest number of resamples that one task refits.
RESAMPLES_PER_TASK = 50


class CoefficientStatus(StrEnum):
    """How well the data determines a coefficient."""

    DETERMINED = "determined"
    INCLUDES_ZERO = "its interval includes zero"
    TOO_FEW_STUDIES = "it rests on too few studies"
    UNDETERMINED = "the data cannot determine it"


class CoefficientFit(NamedTuple):
    """The result of one least-squares fit."""

    values: FloatArray
    is_determined: BoolArray
    has_converged: bool


@dataclass(frozen=True, eq=False)
class CoefficientProblem:
    """The least-squares problem of fitting `formula` to `measured`, as logarithms if `is_log_scale`."""

    formula: FormulaFunction
    measured: FloatArray
    is_log_scale: bool

    @cached_property
    def _log_measured(self) -> FloatArray:
        return compute_positive_log(self.measured)

    def compute_residuals(self, coefficients: FloatArray) -> FloatArray:
        """Return each row's residual under `coefficients`, or NaN if it has none.

        An unlogged residual is divided by the root mean square of `measured`, so that it has no unit.
        """
        predicted = self.formula(coefficients)
        if self.is_log_scale:
            return compute_positive_log(predicted) - self._log_measured
        residual_scale = float(np.linalg.norm(self.measured)) / len(self.measured) ** 0.5
        return (predicted - self.measured) / (residual_scale or 1.0)

    def find_usable_rows(self, coefficients: FloatArray) -> BoolArray:
        """Return a mask of the rows that have a residual under `coefficients`."""
        return np.isfinite(self.compute_residuals(coefficients))

    def fit(self, start: FloatArray, is_training: BoolArray) -> CoefficientFit:
        """Fit the coefficients from `start` to the usable rows among those that `is_training` marks."""
        fit = CoefficientFit(start, np.zeros(len(start), bool), has_converged=not len(start))
        is_used = np.zeros(len(self.measured), bool)
        for _ in range(MAX_FIT_ROUNDS):
            is_usable = is_training & self.find_usable_rows(fit.values)
            if not len(start) or (is_usable == is_used).all():
                break
            is_used = is_usable
            fit = self.fit_weighted(fit.values, is_used.astype(float), FIT_TOLERANCE)
        return fit

    def fit_weighted(self, start: FloatArray, sample_weight: FloatArray, tolerance: float) -> CoefficientFit:
        """Minimize the sum of squared residuals times `sample_weight`, from `start`."""
        root_weight = np.sqrt(sample_weight)
        # The optimizer's finite differences are absolute below 1, which would swamp a tiny coefficient.
        magnitudes = np.where(start == 0, 1.0, np.abs(start))

        def compute_weighted_residuals(scaled_coefficients: FloatArray) -> FloatArray:
            residuals = self.compute_residuals(scaled_coefficients * magnitudes)
            return root_weight * np.where(np.isnan(residuals), INVALID_RESIDUAL, residuals)

        result = least_squares(
            compute_weighted_residuals,
            start / magnitudes,
            method="lm",
            x_scale="jac",
            ftol=tolerance,
            xtol=tolerance,
        )
        relative_jacobian = result.jac * np.maximum(np.abs(result.x), 1)
        is_determined = _find_determined_coefficients(relative_jacobian)
        return CoefficientFit(result.x * magnitudes, is_determined, result.success)

    def estimate_intervals(self, fit: CoefficientFit, clusters: IndexArray, seed: int) -> pd.DataFrame:
        """Return the `value`, `low`, `high` and `status` of each coefficient in `fit`.

        The intervals come from refits to resamples of `clusters`. An undetermined coefficient has none.
        """
        if not len(fit.values):
            return pd.DataFrame(columns=["value", "low", "high", "status"])
        bootstrap = ClusterBootstrap.from_clusters(clusters, seed)
        cluster_counts = np.vstack(list(bootstrap.draw_weights()))[1:]
        batches = np.array_split(cluster_counts, 1 + len(cluster_counts) // RESAMPLES_PER_TASK)
        tasks = [partial(self._refit_resamples, fit.values, clusters, batch) for batch in batches]
        resampled_values = np.concatenate(run_tasks(tasks, "Resampling"))

        records = []
        for value, is_determined, resamples in zip(
            fit.values, fit.is_determined, resampled_values.T, strict=True
        ):
            _, low, high = bootstrap.estimate_interval(np.r_[value, resamples])
            if not is_determined:
                records.append((value, np.nan, np.nan, CoefficientStatus.UNDETERMINED))
            elif np.isnan(low) or np.isnan(resamples).mean() > MAX_UNDETERMINED_FRACTION:
                records.append((value, np.nan, np.nan, CoefficientStatus.TOO_FEW_STUDIES))
            elif low < 0 < high:
                records.append((value, low, high, CoefficientStatus.INCLUDES_ZERO))
            else:
                records.append((value, low, high, CoefficientStatus.DETERMINED))
        return pd.DataFrame(records, columns=["value", "low", "high", "status"])

    def _refit_resamples(
        self, start: FloatArray, clusters: IndexArray, cluster_counts: FloatArray
    ) -> FloatArray:
        """Return the coefficients for each row of `cluster_counts`, with NaN for an undetermined one."""
        is_usable = self.find_usable_rows(start)
        values = np.empty((len(cluster_counts), len(start)))
        for index, counts in enumerate(cluster_counts):
            refit = self.fit_weighted(start, counts[clusters] * is_usable, RESAMPLE_TOLERANCE)
            values[index] = np.where(refit.is_determined, refit.values, np.nan)
        return values


def _find_determined_coefficients(jacobian: FloatArray) -> BoolArray:
    """Return a mask of the coefficients whose effect in `jacobian` no change of the others can offset."""
    norms = np.linalg.norm(jacobian, axis=0)
    has_effect = norms > MIN_SENSITIVITY * len(jacobian) ** 0.5
    normalized = jacobian / np.where(has_effect, norms, np.inf)
    _, singular_values, directions = np.linalg.svd(normalized, full_matrices=False)
    null_space = directions[singular_values < MIN_SINGULAR_VALUE]
    is_determined: BoolArray = (null_space**2).sum(axis=0) <= MAX_NULL_SPACE_COMPONENT
    return is_determined
