"""Check `calibrate` on simulated tests with a known study effect.

Usage: python -m benchmarks.calibration [RUN_COUNT]
Each run has 300 tests. The share of a new study's tests below a value is computed exactly, not sampled.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks.fields import print_markdown_table
from frpcurate.modeling.calibration.annex_d import GroupedResistanceFactors, ResistanceFactors
from frpcurate.modeling.calibration.coefficients import CoefficientProblem

TEST_COUNT = 300
TRUE_COEFFICIENTS = np.array([0.02, 0.4])
# The standard deviations of the log error between and within studies.
BETWEEN_STUDY_STD = 0.2
WITHIN_STUDY_STD = 0.1
STUDY_COUNTS = (5, 10, 20, 60)
FRACTILE_RUN_COUNT = 1000
# Each of these runs refits 1,000 resamples.
DEFAULT_INTERVAL_RUN_COUNT = 200
INTERVAL_STUDY_COUNT = 20


def simulate_tests(study_count: int, seed: int) -> tuple[CoefficientProblem, np.ndarray]:
    """Return the problem of fitting k x^n to simulated tests, and the study of each test."""
    rng = np.random.default_rng(seed)
    extra_counts = rng.multinomial(TEST_COUNT - study_count, rng.dirichlet(np.full(study_count, 2.0)))
    groups = np.repeat(np.arange(study_count), extra_counts + 1)
    x = np.exp(5 + rng.normal(0, 0.8, study_count)[groups] + rng.normal(0, 0.5, TEST_COUNT))
    log_errors = rng.normal(0, BETWEEN_STUDY_STD, study_count)[groups]
    log_errors += rng.normal(0, WITHIN_STUDY_STD, TEST_COUNT)

    def formula(coefficients: np.ndarray) -> np.ndarray:
        return coefficients[0] * x ** coefficients[1]

    return CoefficientProblem(formula, formula(TRUE_COEFFICIENTS) * np.exp(log_errors), True), groups


def measure_fractiles(study_count: int) -> dict[str, object]:
    """Return the mean share of a new study's tests below each characteristic and design value."""
    factors = []
    for seed in range(FRACTILE_RUN_COUNT):
        problem, groups = simulate_tests(study_count, seed)
        theoretical = problem.formula(TRUE_COEFFICIENTS)
        plain = ResistanceFactors.from_tests(problem.measured, theoretical, 0)
        grouped = GroupedResistanceFactors.from_log_ratios(np.log(problem.measured / theoretical), groups, 0)
        factors.append(
            (
                plain.characteristic_factor,
                grouped.characteristic_factor,
                plain.design_factor,
                grouped.design_factor,
            )
        )
    shares = ndtr(np.log(factors) / np.hypot(BETWEEN_STUDY_STD, WITHIN_STUDY_STD)).mean(axis=0)
    labels = ("Characteristic, plain", "Characteristic, grouped", "Design, plain", "Design, grouped")
    return {"Studies": study_count} | {
        label: f"{share:.2%}" for label, share in zip(labels, shares, strict=True)
    }


def measure_interval_coverage(run_count: int) -> np.ndarray:
    """Return the share of `run_count` runs in which each coefficient's interval holds its true value."""
    is_covered = []
    for seed in range(run_count):
        problem, groups = simulate_tests(INTERVAL_STUDY_COUNT, seed)
        fit = problem.fit(np.array([0.1, 1.0]), np.ones(TEST_COUNT, bool))
        intervals = problem.estimate_intervals(fit, groups, seed)
        is_covered.append((intervals["low"] <= TRUE_COEFFICIENTS) & (intervals["high"] >= TRUE_COEFFICIENTS))
    return np.mean(is_covered, axis=0)


def main() -> None:
    """Print the shares below each value, and the coverage of the coefficients' intervals."""
    print("Synthetic data. The nominal shares are 5% (characteristic) and 0.1% (design).\n")
    print_markdown_table(pd.DataFrame(map(measure_fractiles, STUDY_COUNTS)))
    run_count = int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_INTERVAL_RUN_COUNT
    k_coverage, n_coverage = measure_interval_coverage(run_count)
    print(
        f"\nIn {run_count} runs with {INTERVAL_STUDY_COUNT} studies, the 95% intervals held k in "
        f"{k_coverage:.1%} and n in {n_coverage:.1%}."
    )


if __name__ == "__main__":
    main()
