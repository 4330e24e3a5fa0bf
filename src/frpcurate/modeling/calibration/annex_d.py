"""Characteristic and design resistances from tests by EN 1990 Annex D.8, with and without a study effect."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.modeling.dataset import Dataset, compute_positive_log
from frpcurate.modeling.learner import FittedModel
from frpcurate.modeling.random_intercept import RandomInterceptFit

# The probability that a test exceeds the characteristic value, and the design value.
CHARACTERISTIC_PROBABILITY = 0.95
DESIGN_PROBABILITY = 0.999
# The standard's fractile factors for infinitely many tests, which it allows from `MIN_LARGE_SAMPLE` tests.
K_INFINITY = 1.64
KD_INFINITY = 3.04
MIN_LARGE_SAMPLE = 100
MIN_TEST_COUNT = 3
# The variance between studies is estimated only from at least this many.
MIN_STUDY_COUNT = 3
# Exponents are limited to this, so that an enormous scatter gives enormous factors and not an overflow.
MAX_EXPONENT = 300.0


@dataclass(frozen=True)
class ResistanceFactors:
    """The statistics of a resistance model. Each factor multiplies the equation's value."""

    test_count: int
    b: float
    """The mean value correction."""
    log_variance: float
    """The variance of ln(test / equation)."""
    v_rt: float
    """The coefficient of variation of the equation's value that the variation of its inputs causes."""
    k_n: float
    k_dn: float

    @classmethod
    def from_tests(cls, measured: FloatArray, theoretical: FloatArray, v_rt: float) -> Self:
        """Apply the standard's procedure, which takes the positive `measured` values as independent."""
        test_count = len(measured)
        k_n = K_INFINITY
        k_dn = KD_INFINITY
        if test_count < MIN_LARGE_SAMPLE:
            k_n, k_dn = _compute_fractile_factors(test_count - 1, test_count)
        b = float(measured @ theoretical / (theoretical @ theoretical))
        log_ratios = np.log(measured / theoretical)
        return cls(test_count, b, float(log_ratios.var(ddof=1)), v_rt, k_n, k_dn)

    @property
    def v_delta(self) -> float:
        """The coefficient of variation of the model error."""
        return math.sqrt(math.expm1(min(self.log_variance, MAX_EXPONENT)))

    @property
    def characteristic_factor(self) -> float:
        """The characteristic resistance over the equation's value."""
        return self._compute_fractile(K_INFINITY, self.k_n)

    @property
    def design_factor(self) -> float:
        """The design resistance over the equation's value."""
        return self._compute_fractile(KD_INFINITY, self.k_dn)

    @property
    def gamma_m(self) -> float:
        """The partial factor: the characteristic resistance over the design resistance."""
        return self.characteristic_factor / self.design_factor

    def _compute_fractile(self, input_factor: float, model_factor: float) -> float:
        """Return the fractile that applies `input_factor` to V_rt and `model_factor` to V_delta."""
        input_variance = math.log1p(self.v_rt**2)
        q = math.sqrt(input_variance + self.log_variance)
        if q == 0:
            return self.b
        exponent = (input_factor * input_variance + model_factor * self.log_variance) / q + q**2 / 2
        return self.b * math.exp(-min(exponent, MAX_EXPONENT))

    def to_json(self) -> dict[str, float]:
        """Return the record in `calibration.json`."""
        return {
            "n": self.test_count,
            "b": self.b,
            "v_delta": self.v_delta,
            "v_rt": self.v_rt,
            "k_n": self.k_n,
            "k_dn": self.k_dn,
            "characteristic_factor": self.characteristic_factor,
            "design_factor": self.design_factor,
            "gamma_m": self.gamma_m,
        }


@dataclass(frozen=True)
class GroupedResistanceFactors(ResistanceFactors):
    """The same statistics for one test of a new study, from a model with a random intercept per study."""

    study_count: int
    between_study_fraction: float
    """The fraction of `log_variance` that lies between studies."""
    effective_test_count: float
    """The number of independent tests that would give the mean as precisely."""

    @classmethod
    def from_log_ratios(cls, log_ratios: FloatArray, groups: IndexArray, v_rt: float) -> Self | None:
        """Fit ln(test / equation) in `log_ratios`, or return None if `groups` has too few studies."""
        _, group_sizes = np.unique(groups, return_counts=True)
        if len(group_sizes) < MIN_STUDY_COUNT:
            return None
        fit = RandomInterceptFit.fit(np.empty((len(groups), 0)), log_ratios, groups)
        variance = fit.total_variance
        mean_precisions = group_sizes / (fit.within_variance + group_sizes * fit.between_variance)
        effective_count = float(variance * mean_precisions.sum())
        k_n, k_dn = _compute_fractile_factors(_estimate_degrees_of_freedom(fit, group_sizes), effective_count)
        return cls(
            test_count=len(groups),
            b=math.exp(min(fit.intercept + variance / 2, MAX_EXPONENT)),
            log_variance=variance,
            v_rt=v_rt,
            k_n=k_n,
            k_dn=k_dn,
            study_count=len(group_sizes),
            between_study_fraction=fit.between_variance / variance,
            effective_test_count=effective_count,
        )

    def to_json(self) -> dict[str, float]:
        """Return the record under `grouped` in `calibration.json`."""
        return super().to_json() | {
            "studies": self.study_count,
            "between_study_share": self.between_study_fraction,
            "effective_n": self.effective_test_count,
        }


def propagate_input_variation(model: FittedModel, dataset: Dataset, variation: Mapping[str, float]) -> float:
    """Return V_rt: the root mean square over `dataset` of the variation of the prediction of `model`.

    `variation` has the coefficient of variation of some columns, which vary independently. Each sensitivity
    is a secant over one standard deviation on both sides, so a step in the equation does not inflate it.
    """
    variances = np.zeros(len(dataset))
    for name, coefficient in variation.items():
        log_predictions = []
        for direction in (-1, 1):
            values = dataset.columns[name] * math.exp(direction * coefficient)
            perturbed = Dataset.from_frame(dataset.columns.assign(**{name: values}), dataset.schema)
            log_predictions.append(compute_positive_log(model.predict(perturbed)))
        lower, upper = log_predictions
        variances += ((upper - lower) / 2) ** 2
    finite_variances = variances[np.isfinite(variances)]
    return math.sqrt(finite_variances.mean()) if len(finite_variances) else 0.0


def _compute_fractile_factors(degrees_of_freedom: float, test_count: float) -> tuple[float, float]:
    """Return k_n and k_d,n for a variance with `degrees_of_freedom`, and a mean of `test_count` tests."""
    quantiles = stdtrit(degrees_of_freedom, [CHARACTERISTIC_PROBABILITY, DESIGN_PROBABILITY])
    k_n, k_dn = quantiles * math.sqrt(1 + 1 / test_count)
    return float(k_n), float(k_dn)


def _estimate_degrees_of_freedom(fit: RandomInterceptFit, group_sizes: IndexArray) -> float:
    """Return Satterthwaite's degrees of freedom of the total variance of `fit`, from its Fisher information.

    They lie between one less than the number of studies and one less than the number of tests.
    """
    study_count = len(group_sizes)
    test_count = int(group_sizes.sum())
    within_fraction = fit.within_variance / fit.total_variance
    eigenvalues = within_fraction + group_sizes * (1 - within_fraction)
    gradients = np.stack([group_sizes / eigenvalues, 1 / eigenvalues])
    information = gradients @ gradients.T / 2 * (study_count - 1) / study_count
    information[1, 1] += (test_count - study_count) / (2 * within_fraction**2)
    relative_variance = float(np.linalg.pinv(information).sum())
    return min(max(2 / relative_variance, study_count - 1), test_count - 1)
