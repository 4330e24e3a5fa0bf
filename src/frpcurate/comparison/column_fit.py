"""Measure how well two numeric columns agree, up to a factor, over pairs of rows."""

from dataclasses import dataclass

import numpy as np

from frpcurate.core.arrays import FloatArray
from frpcurate.core.column_regression import compute_logs
from frpcurate.linkage.modal_ratio import find_modal_ratio

MIN_COMPARED_COUNT = 4
# A pair agrees if its log ratio is within this of the modal one.
AGREEMENT_TOLERANCE = 0.005
# Log values in one bin of this width count as one distinct value.
DISTINCT_VALUE_BIN_WIDTH = 0.02
# The residual log ratios of matching columns follow a mixture of Cauchy densities of these scales.
RESIDUAL_SCALES = np.array([0.003, 0.03, 0.15])
# Random pairs come from this many evenly spaced rotations of one column.
ROTATION_COUNT = 4
# Kappa is 0 unless at least this many pairs would disagree by chance.
MIN_EXPECTED_DISAGREEMENTS = 10


@dataclass(frozen=True)
class ColumnPairFit:
    """The agreement of two columns after their modal ratio is removed."""

    compared_count: int
    modal_log_ratio: float
    agreement_fraction: float
    distinct_count: int
    """The number of distinct values among the agreeing pairs."""
    information: float
    """The mean log likelihood ratio of a row's residual with its partner to that with a random row."""
    kappa: float
    """Cohen's kappa: the agreement beyond that of random pairs."""


def compute_log_magnitudes(values: FloatArray) -> FloatArray:
    """Return the logarithms of the absolute `values`, with NaN for zero and non-finite values."""
    return compute_logs(np.where(np.isfinite(values), np.abs(values), np.nan))


def _compute_residual_densities(residuals: FloatArray) -> FloatArray:
    """Return the unnormalized mixture density of `residuals`."""
    densities: FloatArray = (RESIDUAL_SCALES / (RESIDUAL_SCALES**2 + residuals[:, None] ** 2)).mean(axis=1)
    return densities


def fit_column_pair(a_logs: FloatArray, b_logs: FloatArray) -> ColumnPairFit | None:
    """Fit the paired log values `a_logs` and `b_logs`, or return None if too few pairs have both.

    The pairs must be in random order, so that rotating `b_logs` gives random pairs.
    """
    compared = np.flatnonzero(np.isfinite(a_logs - b_logs))
    compared_count = len(compared)
    if compared_count < MIN_COMPARED_COUNT:
        return None
    filled_count = np.count_nonzero(np.isfinite(np.fmax(a_logs, b_logs)))
    a_logs = a_logs[compared]
    b_logs = b_logs[compared]
    log_ratios = a_logs - b_logs
    modal_log_ratio, _ = find_modal_ratio(np.sort(log_ratios), 2 * AGREEMENT_TOLERANCE)
    residuals = log_ratios - modal_log_ratio
    is_agreeing = np.abs(residuals) <= AGREEMENT_TOLERANCE
    agreement_fraction = float(is_agreeing.mean())

    shifts = [compared_count * step // (ROTATION_COUNT + 1) for step in range(1, ROTATION_COUNT + 1)]
    random_residuals = np.concatenate([a_logs - np.roll(b_logs, shift) for shift in shifts]) - modal_log_ratio
    random_densities = _compute_residual_densities(random_residuals).reshape(ROTATION_COUNT, -1).mean(axis=0)
    likelihood_ratios = (_compute_residual_densities(residuals) + 1) / (random_densities + 1)
    random_agreement = float(np.mean(np.abs(random_residuals) <= AGREEMENT_TOLERANCE))
    kappa = 0.0
    if (1 - random_agreement) * compared_count >= MIN_EXPECTED_DISAGREEMENTS:
        kappa = (agreement_fraction - random_agreement) / (1 - random_agreement)
    return ColumnPairFit(
        compared_count=compared_count,
        modal_log_ratio=modal_log_ratio,
        agreement_fraction=agreement_fraction,
        distinct_count=len(np.unique(np.rint(a_logs[is_agreeing] / DISTINCT_VALUE_BIN_WIDTH))),
        information=float(np.log(likelihood_ratios).sum() / filled_count),
        kappa=kappa,
    )
