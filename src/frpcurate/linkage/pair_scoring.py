"""Score the candidate pairs between two tables under a match model."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray
from frpcurate.linkage.candidates import (
    DIFFERENT_NAME_DIFFERENCE,
    LABEL_COLUMN,
    SIMILAR_NAME_DIFFERENCE,
    STUDY_COLUMN,
    THREAD_COUNT,
    CandidatePairs,
    CombinedTable,
)
from frpcurate.linkage.match_model import NO_PARTNER, MatchModel
from frpcurate.linkage.score import (
    ComparisonVectors,
    average_over_pairs,
    compute_match_log_odds,
    convert_to_probability,
)
from frpcurate.linkage.weights import LINKAGE_WEIGHTS

# The u-probabilities of an equal label that no other row has, and of a similar label.
EQUAL_LABEL_U_PROBABILITY = 0.01
SIMILAR_LABEL_U_PROBABILITY = 0.05
# The u-probability that the match score gives citations that have only their first author in common.
SIMILAR_CITATION_U_PROBABILITY = 0.06
# The factor on a label's repetition rate that keeps the u-probability of different labels above 0.
LABEL_REPETITION_DISCOUNT = 0.9

# The upper bound on a prior penalty, and the count added to both terms of its ratio.
MAX_PRIOR_PENALTY = 4.0
PRIOR_PENALTY_PSEUDO_COUNT = 0.1
# The largest relative difference at which a duplicate has the same result.
DUPLICATE_RESULT_TOLERANCE = 0.002
# Duplicates are penalized if fewer than this many per assigned pair exceed these log odds.
EXPECTED_DUPLICATE_FRACTION = 0.1
MIN_CONFIDENT_DUPLICATE_LOG_ODDS = 3.0
# The count added to the possible duplicates that are distinct rows, so that a few raise no prior.
DISTINCT_ROW_PSEUDO_COUNT = 10
DUPLICATE_EM_ITERATION_COUNT = 10


def compute_prior_penalty(expected_count: float, confident_count: int) -> float:
    """Return the log odds to subtract from a prior if `confident_count` is below `expected_count`."""
    ratio = (expected_count + PRIOR_PENALTY_PSEUDO_COUNT) / (confident_count + PRIOR_PENALTY_PSEUDO_COUNT)
    return min(max(math.log(ratio), 0), MAX_PRIOR_PENALTY)


def _compute_label_weights(
    differences: FloatArray, m_probabilities: FloatArray, repetition_rates: FloatArray
) -> FloatArray:
    """Return log(m / u) of the label `differences`, and 0 for a blank label.

    `repetition_rates` is the probability that a non-matching row has the same label.
    """
    u_probabilities = np.select(
        [differences == 0, differences < DIFFERENT_NAME_DIFFERENCE],
        [EQUAL_LABEL_U_PROBABILITY + repetition_rates, SIMILAR_LABEL_U_PROBABILITY],
        1 - LABEL_REPETITION_DISCOUNT * repetition_rates,
    )
    weights: FloatArray = np.log(m_probabilities / u_probabilities)
    weights[np.isnan(differences)] = 0
    return weights


def _compute_name_rarity_weights(
    table: CombinedTable, pairs: CandidatePairs, label_frequencies: FloatArray, repetition_rates: FloatArray
) -> FloatArray:
    """Return the further evidence against a random pair that a rare label or a rare first author gives.

    The label's own weight assumes a neighbor, which repeats a label at `repetition_rates`. A random row
    does so only at `label_frequencies`.
    """
    author_frequencies = average_over_pairs(table.author_frequencies, pairs.first, pairs.second)
    label_weights = np.log((EQUAL_LABEL_U_PROBABILITY + repetition_rates) / label_frequencies)
    author_weights = np.log(SIMILAR_CITATION_U_PROBABILITY / author_frequencies).clip(min=0)
    has_same_label = pairs.log_ratios[LABEL_COLUMN] == 0
    has_same_author = pairs.log_ratios[STUDY_COLUMN] == SIMILAR_NAME_DIFFERENCE
    weights: FloatArray = label_weights * has_same_label + author_weights * has_same_author
    return weights


def score_pairs(table: CombinedTable, pairs: CandidatePairs, model: MatchModel) -> FloatArray:
    """Return the match log odds of `pairs` of rows of `table` under `model`."""
    value_columns = range(len(table.log_values))[:STUDY_COLUMN]
    with ThreadPoolExecutor(THREAD_COUNT) as executor:
        estimates = list(executor.map(partial(model.estimate_value_column, pairs), value_columns))
    estimates += [model.estimate_name_column(pairs, column) for column in (STUDY_COLUMN, LABEL_COLUMN)]
    stacked_estimates: FloatArray = np.array(estimates, dtype=np.float32)
    differences, global_m_probabilities, local_m_probabilities = stacked_estimates.transpose(1, 0, 2)
    agreement_rates = average_over_pairs(table.neighborhoods.agreement_rates, pairs.first, pairs.second)
    term_frequencies = average_over_pairs(table.term_frequencies, pairs.first, pairs.second)
    support = model.compute_neighbor_support(pairs)

    vectors = ComparisonVectors(
        differences=differences[:LABEL_COLUMN],
        rounding_errors=pairs.rounding_errors[:LABEL_COLUMN],
        neighbor_agreement_rates=agreement_rates[:LABEL_COLUMN],
        term_frequencies=term_frequencies[:LABEL_COLUMN],
        result_column=table.neighborhoods.result_column,
    )
    weights = LINKAGE_WEIGHTS
    repetition_rates = np.maximum(agreement_rates[LABEL_COLUMN], term_frequencies[LABEL_COLUMN])
    rarity_weights = _compute_name_rarity_weights(
        table, pairs, term_frequencies[LABEL_COLUMN], repetition_rates
    )
    prior_vs_neighbor = weights.prior_vs_neighbor + weights.series_overlap * model.estimate_series_overlap()
    mean_table_size = len(table) / 2
    log_odds = compute_match_log_odds(
        vectors,
        prior_vs_neighbor=prior_vs_neighbor + weights.support_vs_neighbor * support,
        prior_vs_random_pair=weights.support_vs_random_pair * support
        + rarity_weights
        - math.log(mean_table_size),
        local_m_probabilities=local_m_probabilities[:LABEL_COLUMN],
        global_m_probabilities=global_m_probabilities[:LABEL_COLUMN],
    )
    return log_odds + _compute_label_weights(
        differences[LABEL_COLUMN], local_m_probabilities[LABEL_COLUMN], repetition_rates
    )


def penalize_duplicates(
    table: CombinedTable,
    pairs: CandidatePairs,
    log_odds: FloatArray,
    is_assigned: BoolArray,
    is_duplicate: BoolArray,
) -> FloatArray:
    """Return `log_odds`, lowered where `is_duplicate`, since such a row may be a distinct neighbor."""
    partner_indices = np.full(len(table), NO_PARTNER)
    partner_indices[pairs.first[is_assigned]] = pairs.second[is_assigned]
    partner_indices[pairs.second[is_assigned]] = pairs.first[is_assigned]
    # In a duplicate pair, one row is unassigned, and the other is assigned to the original of that row.
    duplicate_rows = np.where(partner_indices[pairs.first] == NO_PARTNER, pairs.first, pairs.second)
    original_rows = np.maximum(partner_indices[pairs.first], partner_indices[pairs.second])
    studies = table.log_values[STUDY_COLUMN]
    labels = table.log_values[LABEL_COLUMN]
    is_same_study = studies[duplicate_rows] == studies[original_rows]
    is_same_label = labels[duplicate_rows] == labels[original_rows]
    is_same_result = np.abs(pairs.log_ratios[table.neighborhoods.result_column]) <= DUPLICATE_RESULT_TOLERANCE

    penalized = log_odds + LINKAGE_WEIGHTS.duplicate
    is_other_study = np.abs(studies[duplicate_rows] - studies[original_rows]) > 0
    penalized[is_other_study] += LINKAGE_WEIGHTS.duplicate_in_other_study
    penalized[~is_same_result] += LINKAGE_WEIGHTS.duplicate_with_different_result
    penalized[is_same_study & ~is_same_label] += LINKAGE_WEIGHTS.duplicate_relabeled_in_study
    expected_count = EXPECTED_DUPLICATE_FRACTION * (int(is_assigned.sum()) + 1)
    confident_count = int(np.count_nonzero(penalized[is_duplicate] > MIN_CONFIDENT_DUPLICATE_LOG_ODDS))
    penalized -= compute_prior_penalty(expected_count, confident_count + 1)
    # A row that repeats the assigned row in its names and in every value is no distinct neighbor.
    duplicate_values = table.log_values[:, duplicate_rows]
    original_values = table.log_values[:, original_rows]
    is_equal = (duplicate_values == original_values) | (
        np.isnan(duplicate_values) & np.isnan(original_values)
    )
    is_relisted = is_same_study & is_same_label & is_equal.all(axis=0)
    return np.where(is_duplicate & ~is_relisted, penalized, log_odds)


def estimate_duplicate_bonus(log_odds: FloatArray) -> float:
    """Return the log odds to add to all possible duplicates if their `log_odds` are mostly high.

    Their prior suits a source with few duplicates. EM moves it to the rate of the sources at hand.
    """
    bonus = 0.0
    for _ in range(DUPLICATE_EM_ITERATION_COUNT):
        duplicate_count = float(convert_to_probability(log_odds + bonus).sum()) + 1
        distinct_count = len(log_odds) - duplicate_count + DISTINCT_ROW_PSEUDO_COUNT
        bonus = max(math.log(duplicate_count / distinct_count), 0.0)
    return bonus
