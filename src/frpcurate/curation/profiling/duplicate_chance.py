"""The false discovery rate of a match: the probability that two different tests agree so well by chance.

The near misses that are as similar as a match show how many such matches chance gives in this table. That
number is set against the number that was found.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.profiling.duplicate_candidates import NEAR_MISS_WINDOWS
from frpcurate.curation.profiling.duplicate_matches import MatchSearch, RowPairs

# The relative scatter of the results of similar specimens, where no near miss shows it.
PRIOR_SCATTER = 0.15
# The prior probability that a pair of similar specimens gains one confirmation level.
PRIOR_CONFIRMATION_PROBABILITY = 0.3
# A compiler copies a table row by row, and omits a few. These are the row offsets (earlier, later) at which
# the next match of such a sequence may lie, the most likely first.
SEQUENCE_OFFSETS = ((1, 1), (1, 2), (2, 1), (2, 2), (1, 3), (3, 1), (3, 3))
MAX_SEQUENCE_OFFSET = 3
# The most other matches that support a match: on each side in a sequence, or between two studies.
MAX_SUPPORT_COUNT = 3
# A match is supported if the matches around it have at most this probability.
MAX_SUPPORT_PROBABILITY = 0.1
# It is also supported if its two studies share several results at this false discovery rate.
MAX_STUDY_PAIR_RATE = 0.25
# Matches that are up to this many times as wide, on average, count in full.
COMPARABLE_WIDTH_FACTOR = 3
# The factor on the number of chance matches between two studies.
STUDY_PAIR_SAFETY_FACTOR = 2
# Results that differ by up to this fraction, or this many widths, could as well have been equal.
CLOSE_REPLICATE_TOLERANCE = 0.01
CLOSE_REPLICATE_WIDTH_FACTOR = 3


class MatchRates(NamedTuple):
    """For each match, its false discovery rate and the support of other matches."""

    false_discovery_rates: FloatArray
    is_supported: BoolArray
    sequence_lengths: IndexArray
    """The number of matches in its sequence, including itself."""


def compute_match_rates(search: MatchSearch, patterns: IndexArray, can_support: BoolArray) -> MatchRates:
    """Return the rates of the matches of `search`.

    `patterns` are equal for the matches that differ in the same columns, and 0 for those that differ in none.
    Only the matches with `can_support` count for others.
    """
    matches = search.matches
    levels = matches.confirmation_levels
    chance_counts = _estimate_chance_counts(
        search,
        matches.strata,
        search.near_misses.strata,
        tie_rates=search.tie_rates[levels],
        prior_pair_counts=PRIOR_CONFIRMATION_PROBABILITY**levels,
    )
    sequence_probabilities, sequence_lengths = _compute_sequence_support(search, patterns, can_support)
    shared_test_probabilities, study_pair_rates = _compute_study_support(search, can_support)
    support_probabilities = np.minimum(sequence_probabilities, shared_test_probabilities)
    is_supported = support_probabilities <= MAX_SUPPORT_PROBABILITY

    overall_rates = chance_counts / _count_comparable_matches(matches, matches.has_same_result)
    supported_counts = _count_comparable_matches(matches, matches.has_same_result & is_supported)
    supported_rates = chance_counts * support_probabilities / supported_counts
    rates = np.min([overall_rates, supported_rates, study_pair_rates], axis=0)
    return MatchRates(rates, is_supported | (study_pair_rates <= MAX_STUDY_PAIR_RATE), sequence_lengths)


def count_close_replicates(search: MatchSearch) -> FloatArray:
    """Count, for each match within a study, that study's pairs that differ only by a little in the result."""
    matches = search.matches
    misses = search.near_misses
    if not len(matches.first):
        return np.zeros(0)
    tolerance = max(
        CLOSE_REPLICATE_TOLERANCE, CLOSE_REPLICATE_WIDTH_FACTOR * float(np.median(matches.widths))
    )
    is_close = (misses.distances == 0) & (misses.widths <= tolerance)
    return _sum_between(misses.study_pairs, is_close.astype(float), matches.study_pairs, matches.study_pairs)


def _estimate_chance_counts(
    search: MatchSearch,
    match_strata: IndexArray,
    miss_strata: IndexArray,
    *,
    tie_rates: FloatArray | float,
    prior_pair_counts: FloatArray | float,
) -> FloatArray:
    """Estimate, for each match of `search`, how many pairs of its stratum match as well by chance.

    Those pairs are at most as distant, and agree within the same width. `tie_rates` is the probability that
    two different tests give exactly one result, as they do for a property of their material.
    `prior_pair_counts` pairs with `PRIOR_SCATTER` are added to those that were observed.
    """
    matches = search.matches
    misses = search.near_misses
    stride = max(matches.distances.max(initial=0), misses.distances.max(initial=0)) + 1
    stratum_keys = match_strata * stride
    match_keys = stratum_keys + matches.distances
    miss_keys = miss_strata * stride + misses.distances
    is_relevant = np.isin(miss_strata, match_strata)
    densities = np.zeros(len(match_keys))
    for window, coverage in zip(NEAR_MISS_WINDOWS, search.coverages, strict=True):
        is_counted = is_relevant & (misses.widths <= window)
        miss_counts = _sum_between(
            miss_keys[is_counted], misses.weights[is_counted], stratum_keys, match_keys
        )
        densities = np.maximum(densities, miss_counts / (window * coverage))
    # The last window is the widest, and holds every near miss.
    pair_counts = miss_counts + _sum_between(match_keys, matches.weights, match_keys, match_keys)
    scatter_counts = matches.widths * (densities + prior_pair_counts / PRIOR_SCATTER)
    tie_counts: FloatArray = tie_rates * pair_counts
    chance_counts: FloatArray = np.maximum(scatter_counts, tie_counts)
    return chance_counts


def _count_comparable_matches(matches: RowPairs, is_counted: BoolArray) -> FloatArray:
    """Count, for each of `matches`, those of its stratum with `is_counted` and a comparable distance.

    Matches at half the distance or less are left out, so that they do not support less similar ones.
    """
    keys = matches.strata * (matches.distances.max(initial=0) + 1) + matches.distances
    lowest_keys = keys - np.maximum(matches.distances - 1, 0) // 2
    weights = matches.weights * is_counted
    counts = _sum_between(keys, weights, lowest_keys, keys)
    # Chance gives matches in proportion to their width, so far wider matches count only in part.
    total_widths = _sum_between(keys, weights * matches.widths, lowest_keys, keys)
    width_ratios = np.fmin(COMPARABLE_WIDTH_FACTOR * matches.widths * counts / total_widths, 1)
    comparable_counts: FloatArray = np.maximum(counts * width_ratios, 1)
    return comparable_counts


def _sum_between(keys: IndexArray, weights: FloatArray, lows: IndexArray, highs: IndexArray) -> FloatArray:
    """Sum the `weights` of the `keys` from each of `lows` to each of `highs`, inclusive."""
    order = np.argsort(keys)
    sorted_keys = keys[order]
    cumulative_weights: FloatArray = np.cumsum(weights[order])
    totals: FloatArray = np.append(0, cumulative_weights)
    ends = np.searchsorted(sorted_keys, highs, side="right")
    starts = np.searchsorted(sorted_keys, lows, side="left")
    sums: FloatArray = totals[ends] - totals[starts]
    return sums


def find_sequence_neighbors(matches: RowPairs, direction: int) -> Iterator[tuple[IndexArray, BoolArray]]:
    """For each of `SEQUENCE_OFFSETS`, yield the index of the match at that offset, and whether there is one.

    `direction` is 1 for the rows below, and -1 for those above.
    """
    # The padding keeps an offset of `first` from carrying into `second`.
    stride = matches.second.max(initial=0) + 2 * MAX_SEQUENCE_OFFSET
    keys = matches.second * stride + matches.first
    for first_offset, second_offset in SEQUENCE_OFFSETS:
        expected_keys = keys + direction * (second_offset * stride + first_offset)
        neighbors = np.minimum(np.searchsorted(keys, expected_keys), len(keys) - 1)
        is_disjoint = matches.second - matches.first > max(first_offset, second_offset)
        yield neighbors, (keys[neighbors] == expected_keys) & is_disjoint


def _compute_sequence_support(
    search: MatchSearch, patterns: IndexArray, can_support: BoolArray
) -> tuple[FloatArray, IndexArray]:
    """Return the probability of the other matches in each match's sequence, and the sequence's length.

    In a sequence, nearby rows repeat other results in the same order, and differ in the same columns.
    """
    matches = search.matches
    results = search.result.values[matches.second]
    probabilities = np.ones(len(results))
    lengths = np.ones(len(results), dtype=np.intp)
    for direction in (1, -1):
        successors = np.arange(len(results))
        step_probabilities = np.ones(len(results))
        # Each offset that is tried is one more opportunity for chance.
        for opportunity_count, (neighbors, has_neighbor) in enumerate(
            find_sequence_neighbors(matches, direction), 1
        ):
            # On a plateau, where the result hardly changes from row to row, the next match is expected.
            ratios: FloatArray = results[neighbors] / results
            steps: FloatArray = np.abs(ratios - 1)
            scatter = np.minimum(steps, PRIOR_SCATTER)
            match_probabilities = np.maximum(2 * matches.widths[neighbors] / scatter, search.tie_rates[0])
            match_probabilities *= opportunity_count
            is_better = has_neighbor & (match_probabilities < step_probabilities)
            is_better &= can_support[neighbors] & ((patterns[neighbors] == patterns) | (patterns == 0))
            successors[is_better] = neighbors[is_better]
            step_probabilities[is_better] = match_probabilities[is_better]
        current = np.arange(len(results))
        for _ in range(MAX_SUPPORT_COUNT):
            probabilities *= step_probabilities[current]
            lengths += successors[current] != current
            current = successors[current]
    return probabilities, lengths


def _compute_study_support(search: MatchSearch, can_support: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Return the probability of the other matches between each match's two studies, and their own rate.

    That false discovery rate is 1 unless the studies share more than `MAX_SUPPORT_COUNT` results.
    """
    matches = search.matches
    # Two studies have too few near misses for a close estimate, and more pairs at a greater distance.
    chance_counts = STUDY_PAIR_SAFETY_FACTOR * _estimate_chance_counts(
        search,
        matches.study_pairs,
        search.near_misses.study_pairs,
        tie_rates=search.tie_rates[0],
        prior_pair_counts=np.maximum(matches.distances, 1).astype(float),
    )
    is_counted = can_support & matches.is_across_studies
    match_probabilities: FloatArray = np.minimum(chance_counts, 1)
    log_probabilities: FloatArray = np.where(is_counted, np.log(match_probabilities), 0)
    # Each result counts once for two studies, however many matches have it.
    study_pair_indices = pd.factorize(matches.study_pairs)[0]
    result_indices = pd.factorize(search.result.values[matches.second])[0]
    test_indices = pd.factorize(study_pair_indices * len(result_indices) + result_indices)[0]
    test_log_probabilities = np.zeros(len(test_indices))
    np.minimum.at(test_log_probabilities, test_indices, log_probabilities)
    own_log_probabilities = test_log_probabilities[test_indices]
    counted_sizes = np.bincount(test_indices, is_counted)[test_indices]
    fractions = is_counted / np.maximum(counted_sizes, 1)
    totals = np.bincount(study_pair_indices, fractions * own_log_probabilities)
    other_log_probabilities = totals[study_pair_indices] - own_log_probabilities
    # A match that chance explains gains nothing from the others.
    probabilities = np.exp(np.maximum(other_log_probabilities, MAX_SUPPORT_COUNT * log_probabilities))
    test_counts = np.bincount(study_pair_indices, fractions)[study_pair_indices].round()
    rates = np.where(is_counted & (test_counts > MAX_SUPPORT_COUNT), chance_counts / test_counts, 1)
    return probabilities, rates
