"""The quantile function of standardized errors, estimated from a small number of studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from scipy.special import betainc, ndtr, ndtri, stdtrit

from frpcurate.core.arrays import FloatArray

# The levels of the stored quantiles, as normal z-scores, in which linear interpolation suits the tails too.
Z_SCORE_GRID = np.linspace(-3.5, 3.5, 141)
# A quantile is empirical only if the two tails beyond it hold this many errors. Others are extrapolated.
MIN_TAIL_ERROR_COUNT = 3
# Quantiles within this z-score of the median are empirical however few the errors are.
MIN_EMPIRICAL_Z_SCORE = 1.0
# The number of studies at which the asymmetric and the symmetric estimate have equal weight.
EQUAL_WEIGHT_STUDY_COUNT = 200
# The largest number of order statistics in a Harrell-Davis estimate.
MAX_ORDER_STATISTICS = 2000
# The number of tables of Harrell-Davis weights that are kept, for samples of the same size.
MAX_CACHED_WEIGHT_TABLES = 4
# A z-score or a probability smaller than this counts as zero.
ZERO_TOLERANCE = 1e-9


@dataclass(frozen=True)
class ErrorQuantiles:
    """Quantiles of standardized errors at the levels of `Z_SCORE_GRID`."""

    values: list[float]

    @classmethod
    def fit(cls, errors: FloatArray, study_count: float, sample_weight: FloatArray | None = None) -> Self:
        """Estimate the quantiles of `errors`, widened as for a Student's t sample of size `study_count`."""
        tail_probability = MIN_TAIL_ERROR_COUNT / 2 / max(len(errors), 2 * MIN_TAIL_ERROR_COUNT)
        max_z_score = max(-ndtri(tail_probability), MIN_EMPIRICAL_Z_SCORE)
        z_scores = np.clip(Z_SCORE_GRID, -max_z_score, max_z_score)

        asymmetric = _compute_harrell_davis_quantiles(errors, sample_weight, ndtr(z_scores))
        central_probability = 2 * ndtr(np.abs(z_scores)) - 1
        magnitudes = _compute_harrell_davis_quantiles(np.abs(errors), sample_weight, central_probability)
        symmetric = np.sign(z_scores) * magnitudes
        asymmetric_weight = study_count / (study_count + EQUAL_WEIGHT_STUDY_COUNT)
        empirical = asymmetric_weight * asymmetric + (1 - asymmetric_weight) * symmetric

        t_quantiles = stdtrit(max(study_count - 1, 1), ndtr(Z_SCORE_GRID)) * np.sqrt(1 + 1 / study_count)
        is_nonzero = np.abs(z_scores) > ZERO_TOLERANCE
        inflation = np.divide(t_quantiles, z_scores, out=np.ones_like(z_scores), where=is_nonzero)
        return cls(np.sort(empirical * inflation).tolist())

    def interpolate(self, levels: Sequence[float]) -> FloatArray:
        """Return the quantiles at the probabilities `levels`."""
        return np.asarray(np.interp(ndtri(np.asarray(levels, float)), Z_SCORE_GRID, self.values))

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {"values": list(self.values)}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create the quantiles from their stored `record`."""
        return cls(values=record["values"])


def _compute_harrell_davis_quantiles(
    values: FloatArray, sample_weight: FloatArray | None, levels: FloatArray
) -> FloatArray:
    """Estimate quantiles as weighted means of order statistics, which vary less than any single one."""
    count = min(len(values), MAX_ORDER_STATISTICS)
    midpoints = (np.arange(count) + 0.5) / count
    order_statistics = np.quantile(values, midpoints, weights=sample_weight, method="inverted_cdf")
    distinct_levels, level_indices = np.unique(levels, return_inverse=True)
    weights = _compute_harrell_davis_weights(count, tuple(distinct_levels))
    quantiles: FloatArray = weights @ order_statistics
    return quantiles[level_indices]


@lru_cache(MAX_CACHED_WEIGHT_TABLES)
def _compute_harrell_davis_weights(count: int, levels: tuple[float, ...]) -> FloatArray:
    """Return the weight of each of `count` order statistics, with shape (levels, count)."""
    clipped_levels = np.clip(levels, ZERO_TOLERANCE, 1 - ZERO_TOLERANCE)[:, None]
    centers, edges = np.broadcast_arrays(clipped_levels, np.linspace(0, 1, count + 1))
    cumulative_weights = (edges > centers).astype(float)
    # The beta distribution is sub-Gaussian, so its tails beyond this distance are below rounding error.
    is_near = (edges - centers) ** 2 < -np.log(np.finfo(float).eps) / (2 * (count + 2))
    shapes = (count + 1) * centers[is_near]
    cumulative_weights[is_near] = betainc(shapes, count + 1 - shapes, edges[is_near])
    weights: FloatArray = np.diff(cumulative_weights)
    return weights
