"""Test whether two sources have the same distribution of each variable.

The Kolmogorov-Smirnov test is computed here because, with its import, `scipy.stats.ks_2samp` takes more
than twice as long.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import kolmogorov

from frpcurate.comparison.columns import ColumnAlignment
from frpcurate.comparison.linking import Linkage
from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.arrays import FloatArray
from frpcurate.core.precision import remove_float_noise

QUANTILE_LEVELS = np.linspace(0, 1, 101)
# Values that are equal to this many significant digits are ties, whatever unit conversion did to the rest.
TIE_DIGITS = 9
# Stephens's small-sample correction scales the distance by sqrt(n) + OFFSET + COEFFICIENT / sqrt(n).
STEPHENS_OFFSET = 0.12
STEPHENS_COEFFICIENT = 0.11


@dataclass(frozen=True)
class DistributionShift:
    """A two-sample Kolmogorov-Smirnov test of `column`, with quantiles at `QUANTILE_LEVELS` in A's unit.

    `unshared_distance` is the statistic over the rows that only one source has.
    """

    column: str
    distance: float
    p_value: float
    unshared_distance: float
    a_quantiles: FloatArray
    b_quantiles: FloatArray


def _sort_finite(values: FloatArray) -> FloatArray:
    """Return the finite `values`, sorted."""
    return np.sort(values[np.isfinite(values)])


def _compute_ks_distance(a_sample: FloatArray, b_sample: FloatArray) -> float:
    """Return the largest gap between the empirical CDFs of two sorted samples, or NaN if one is empty."""
    if not (len(a_sample) and len(b_sample)):
        return np.nan
    points = np.concatenate([a_sample, b_sample])
    a_cdf = a_sample.searchsorted(points, "right") / len(a_sample)
    b_cdf = b_sample.searchsorted(points, "right") / len(b_sample)
    return float(np.abs(a_cdf - b_cdf).max())


def compute_distribution_shift(
    a: ComparisonSource, b: ComparisonSource, linkage: Linkage, alignment: ColumnAlignment
) -> DistributionShift:
    """Test the numeric columns of `alignment` over all rows of `a` and `b`. The p-value is asymptotic."""
    a_values = remove_float_noise(a.get_numbers(alignment.a), TIE_DIGITS)
    b_values = remove_float_noise(alignment.convert_values(b.get_numbers(alignment.b)), TIE_DIGITS)
    a_sample = _sort_finite(a_values)
    b_sample = _sort_finite(b_values)
    distance = _compute_ks_distance(a_sample, b_sample)
    root_size = np.sqrt(len(a_sample) * len(b_sample) / (len(a_sample) + len(b_sample)))
    corrected_distance = (root_size + STEPHENS_OFFSET + STEPHENS_COEFFICIENT / root_size) * distance
    a_unshared = _sort_finite(np.delete(a_values, linkage.matches.a))
    b_unshared = _sort_finite(np.delete(b_values, linkage.matches.b))
    return DistributionShift(
        column=alignment.a,
        distance=distance,
        p_value=float(kolmogorov(corrected_distance)),
        unshared_distance=_compute_ks_distance(a_unshared, b_unshared),
        a_quantiles=np.quantile(a_sample, QUANTILE_LEVELS, method="inverted_cdf"),
        b_quantiles=np.quantile(b_sample, QUANTILE_LEVELS, method="inverted_cdf"),
    )
