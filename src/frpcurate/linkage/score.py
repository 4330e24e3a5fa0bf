"""Compute the Fellegi-Sunter match score of a pair of rows.

The score is the log odds that two rows are one test, against three non-match hypotheses: they are
neighbors (specimens of one test series), replicates (equal except for the result), or a random pair.
Neighbors share most values, so a column is evidence only to the extent that it varies among the rows'
own neighbors. The score is symmetric, and independent of row order.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.linkage.neighbors import NearestNeighbors

# The upper bound on the relative difference of each comparison level but the last.
LEVEL_THRESHOLDS = np.array([0.0005, 0.002, 0.006, 0.02, 0.06, 0.15, 0.4], dtype=np.float32)
LEVEL_COUNT = len(LEVEL_THRESHOLDS) + 1
# Two values agree if their comparison level is at most this.
MAX_AGREEING_LEVEL = 2
# The probability of each comparison level in a matching pair, before estimation.
DEFAULT_M_PROBABILITIES = np.array([0.80, 0.05, 0.04, 0.03, 0.03, 0.02, 0.015, 0.015], dtype=np.float32)
# The largest relative difference that rounding can move to level 0.
MAX_ROUNDING_ERROR = 0.03
# The factor on a rounding error that absorbs floating-point error.
FLOAT_MARGIN = 1.001

NEIGHBOR_COUNT = 8
# A neighbor's weight rises linearly from 0 to 1 between these similarities.
MIN_NEIGHBOR_SIMILARITY = 0.2
FULL_NEIGHBOR_SIMILARITY = 0.5
# The largest relative difference at which a neighbor has the same value.
NEIGHBOR_AGREEMENT_TOLERANCE = 0.002
# A column's table-wide agreement rate counts as this many neighbors.
AGREEMENT_RATE_PSEUDO_COUNT = 1.5

# The median relative difference between two unequal values under each non-match hypothesis.
REPLICATE_MEDIAN_DIFFERENCE = 0.08
NEIGHBOR_MEDIAN_DIFFERENCE = 0.2
RANDOM_PAIR_MEDIAN_DIFFERENCE = 0.6
# The prior probability of replicates, relative to that of neighbors.
REPLICATE_PRIOR_RATIO = 0.05
# The factor on the evidence against a random pair, which correlated columns would overcount.
CORRELATION_DISCOUNT = 0.7


@dataclass(frozen=True)
class Neighborhoods:
    """Each row's nearest neighbors in its own table, which approximate its test series.

    `indices` and `weights` have shape (rows, neighbors). `agreement_rates` (columns, rows) is the
    probability that a neighbor has the same value. `result_column` indexes the test result.
    """

    indices: IndexArray
    weights: FloatArray
    agreement_rates: FloatArray
    result_column: int


@dataclass(frozen=True)
class ComparisonVectors:
    """The comparison of each pair's values, as arrays of shape (columns, pairs).

    `differences` are absolute log ratios, and NaN is no evidence.
    """

    differences: FloatArray
    rounding_errors: FloatArray
    neighbor_agreement_rates: FloatArray
    term_frequencies: FloatArray
    result_column: int


def build_neighborhoods(
    log_values: FloatArray, neighbors: NearestNeighbors, possible_result_columns: Iterable[int]
) -> Neighborhoods:
    """Estimate how often each column of `log_values` agrees between a row and its `neighbors`.

    The result column is the one of `possible_result_columns` that agrees least often.
    """
    similarity_range = FULL_NEIGHBOR_SIMILARITY - MIN_NEIGHBOR_SIMILARITY
    weights = np.clip((neighbors.similarities - MIN_NEIGHBOR_SIMILARITY) / similarity_range, 0, 1)
    is_neighbor = weights > 0
    is_equal = []
    is_compared = []
    for column in log_values:
        differences = np.abs(column.take(neighbors.indices) - column[:, None])
        is_equal.append(differences <= NEIGHBOR_AGREEMENT_TOLERANCE)
        is_compared.append(differences >= 0)

    def compute_smoothed_agreement(index: int) -> float:
        return float((is_equal[index][is_neighbor].sum() + 1) / (is_compared[index][is_neighbor].sum() + 1))

    result_column = min(possible_result_columns, key=compute_smoothed_agreement)
    # A neighbor with the same result may be a duplicate, which would inflate the agreement rates.
    distinct_weights = weights * ~is_equal[result_column]
    agreement_rates = np.empty_like(log_values)
    for index in range(len(log_values)):
        equal_weight = np.einsum("ij,ij->i", distinct_weights, is_equal[index])
        compared_weight = np.einsum("ij,ij->i", distinct_weights, is_compared[index])
        table_rate = (equal_weight.sum() + 1) / (compared_weight.sum() + 2)
        smoothed_weight = equal_weight + AGREEMENT_RATE_PSEUDO_COUNT * table_rate
        agreement_rates[index] = smoothed_weight / (compared_weight + AGREEMENT_RATE_PSEUDO_COUNT)
    return Neighborhoods(neighbors.indices, weights, agreement_rates, result_column)


def average_over_pairs(row_values: FloatArray, first: IndexArray, second: IndexArray) -> FloatArray:
    """Return the mean of `row_values`, whose last axis is the rows, over `first` and `second`."""
    means: FloatArray = (row_values.take(first, axis=-1) + row_values.take(second, axis=-1)) / 2
    return means


def compute_comparison_levels(differences: FloatArray, rounding_errors: FloatArray) -> IndexArray:
    """Return the comparison level of each of `differences`: 0 if it is NaN or within `rounding_errors`."""
    levels = np.zeros(differences.shape, dtype=np.uint8)
    for threshold in LEVEL_THRESHOLDS:
        levels += differences > threshold
    levels *= differences > np.minimum(rounding_errors, MAX_ROUNDING_ERROR) * FLOAT_MARGIN
    return levels.astype(np.intp)


def _compute_u_probabilities(
    levels: IndexArray, rounding_errors: FloatArray, median_difference: float
) -> FloatArray:
    """Return the probability of `levels` for unequal values that differ by `median_difference`."""
    cumulative_probabilities = LEVEL_THRESHOLDS / (LEVEL_THRESHOLDS + median_difference)
    level_probabilities = np.diff(cumulative_probabilities, prepend=0, append=1).astype(np.float32)
    level_0_widths = np.clip(rounding_errors, LEVEL_THRESHOLDS[0], MAX_ROUNDING_ERROR)
    level_0_probabilities = level_0_widths / (level_0_widths + median_difference)
    return np.where(levels == 0, level_0_probabilities, level_probabilities[levels])


def compute_match_log_odds(
    vectors: ComparisonVectors,
    prior_vs_neighbor: FloatArray | float,
    prior_vs_random_pair: FloatArray | float,
    local_m_probabilities: FloatArray,
    global_m_probabilities: FloatArray,
) -> FloatArray:
    """Return the log odds that each pair of `vectors` is one test.

    `prior_vs_neighbor` and `prior_vs_random_pair` are the prior log odds of a match against those
    hypotheses. The m-probabilities (columns, pairs) are those of the observed levels. Only
    `global_m_probabilities` are used against a random pair, because any two series that each hold a value
    constant show the repeated ratio that the local ones reward.
    """
    levels = compute_comparison_levels(vectors.differences, vectors.rounding_errors)

    def compute_non_match_log_ratio(
        equality_rates: FloatArray,
        median_difference: float,
        m_probabilities: FloatArray,
        columns: slice = slice(None),
    ) -> FloatArray:
        """Return the log likelihood ratio of a non-match hypothesis to a match, summed over `columns`."""
        rates = equality_rates[columns]
        errors = vectors.rounding_errors[columns]
        u_probabilities = _compute_u_probabilities(levels[columns], errors, median_difference)
        ratios = rates + (1 - rates) * u_probabilities / m_probabilities[columns]
        total: FloatArray = np.where(np.isnan(vectors.differences[columns]), 0, np.log(ratios)).sum(axis=0)
        return total

    result_only = slice(vectors.result_column, vectors.result_column + 1)
    neighbor_log_ratio = compute_non_match_log_ratio(
        vectors.neighbor_agreement_rates, NEIGHBOR_MEDIAN_DIFFERENCE, local_m_probabilities
    )
    replicate_log_ratio = compute_non_match_log_ratio(
        vectors.neighbor_agreement_rates, REPLICATE_MEDIAN_DIFFERENCE, local_m_probabilities, result_only
    )
    random_pair_log_ratio = CORRELATION_DISCOUNT * compute_non_match_log_ratio(
        vectors.term_frequencies, RANDOM_PAIR_MEDIAN_DIFFERENCE, global_m_probabilities
    )
    series_log_ratio = np.logaddexp(neighbor_log_ratio, replicate_log_ratio + np.log(REPLICATE_PRIOR_RATIO))
    log_odds: FloatArray = -np.logaddexp(
        series_log_ratio - prior_vs_neighbor, random_pair_log_ratio - prior_vs_random_pair
    )
    return log_odds


def convert_to_probability(log_odds: FloatArray) -> FloatArray:
    """Convert `log_odds` to probabilities, without overflow."""
    probabilities: FloatArray = np.exp(-np.logaddexp(0, -log_odds))
    return probabilities
