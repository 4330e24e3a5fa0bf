"""Handle the rows of one table that the compared values do not distinguish.

Such rows are either duplicates of one specimen, of which any is the right partner, or siblings: distinct
specimens that differ only in their labels or in columns that the other table lacks.
"""

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.linkage.assignment import compute_row_maxima
from frpcurate.linkage.candidates import LABEL_COLUMN, STUDY_COLUMN, CandidatePairs, CombinedTable
from frpcurate.linkage.labels import compute_label_overlap
from frpcurate.linkage.score import MAX_AGREEING_LEVEL, compute_comparison_levels

# The pairs of a row are tied if their log odds are within this of its best.
TIE_LOG_ODDS = 1.0
# The penalty on a tied pair for each of its rows that has a tied pair with more similar labels.
LABEL_TIE_PENALTY_LOG_ODDS = 1.0
# A competing pair is negligible if it would lower the assignment's log odds by more than this.
MAX_RELEVANT_LOSS = 7.0
# Competing pairs at or below this probability are not tested for being duplicates.
NEGLIGIBLE_PROBABILITY = 1e-3


def break_ties_by_label(table: CombinedTable, pairs: CandidatePairs, log_odds: FloatArray) -> FloatArray:
    """Return `log_odds`, lowered for each tied one of `pairs` whose labels overlap less than another's."""
    penalized = log_odds.copy()
    for rows in (pairs.first, pairs.second):
        is_tied = log_odds >= compute_row_maxima(rows, log_odds, len(table))[rows] - TIE_LOG_ODDS
        tied = np.flatnonzero(is_tied & (np.bincount(rows[is_tied], minlength=len(table))[rows] > 1))
        first_rows = pairs.first[tied]
        second_rows = pairs.second[tied]
        label_pairs = zip(table.labels[first_rows], table.labels[second_rows], strict=True)
        overlaps = np.array([compute_label_overlap(*labels) for labels in label_pairs], dtype=float)
        is_worse = overlaps < compute_row_maxima(rows[tied], overlaps, len(table))[rows[tied]]
        penalized[tied[is_worse]] -= LABEL_TIE_PENALTY_LOG_ODDS
    return penalized


def _are_siblings(table: CombinedTable, rows: IndexArray, other_rows: IndexArray) -> BoolArray:
    """Return a mask of the `rows` that their own table tells from `other_rows`, within one study."""

    def differ(codes: FloatArray) -> BoolArray:
        return np.abs(codes[rows] - codes[other_rows]) > 0

    labels = table.log_values[LABEL_COLUMN]
    # One label makes duplicates of two rows, even if they differ in a column such as a serial number.
    has_same_label: BoolArray = labels[rows] == labels[other_rows]
    is_distinct = differ(labels) | (differ(table.variants) & ~has_same_label)
    return is_distinct & ~differ(table.log_values[STUDY_COLUMN])


def _index_assigned_pairs(pairs: CandidatePairs, is_assigned: BoolArray, row_count: int) -> IndexArray:
    """Return the index of each row's assigned pair among `pairs`, or -1."""
    pair_indices = np.full(row_count, -1)
    for rows in (pairs.first, pairs.second):
        pair_indices[rows[is_assigned]] = np.flatnonzero(is_assigned)
    return pair_indices


def _are_equivalent(pairs: CandidatePairs, competing: IndexArray, assigned: IndexArray) -> BoolArray:
    """Return a mask of the `competing` of `pairs` that compare as the `assigned` ones do, in every column."""
    differences = np.abs(pairs.log_ratios[:, competing] - pairs.log_ratios[:, assigned])
    levels = compute_comparison_levels(differences, pairs.rounding_errors[:, assigned])
    is_equivalent: BoolArray = (levels <= MAX_AGREEING_LEVEL).all(axis=0)
    return is_equivalent


def pool_duplicate_pairs(
    table: CombinedTable, pairs: CandidatePairs, probabilities: FloatArray, is_assigned: BoolArray
) -> FloatArray:
    """Add to each assigned pair the `probabilities` of its competing pairs with a duplicate of its row."""
    pooled = probabilities.copy()
    pair_indices = _index_assigned_pairs(pairs, is_assigned, len(table))
    for rows, partners in ((pairs.first, pairs.second), (pairs.second, pairs.first)):
        # An assigned pair is among its own competitors here, so the sum includes its own probability.
        competing = np.flatnonzero((pair_indices[rows] >= 0) & (probabilities > NEGLIGIBLE_PROBABILITY))
        assigned = pair_indices[rows[competing]]
        is_pooled = _are_equivalent(pairs, competing, assigned)
        is_pooled &= ~_are_siblings(table, partners[competing], partners[assigned])
        pooled_probabilities = probabilities[competing[is_pooled]]
        totals = np.bincount(assigned[is_pooled], pooled_probabilities, len(pairs))
        np.maximum(pooled, totals, out=pooled)
    return pooled


def compute_sibling_bounds(
    table: CombinedTable, pairs: CandidatePairs, log_odds: FloatArray, is_assigned: BoolArray
) -> FloatArray:
    """Return the probability that each of `pairs` is right, given that it or a sibling's pair is.

    Belief propagation turns a near tie between siblings into near certainty, so this bounds its result.
    """
    bounds = np.ones(len(pairs))
    pair_indices = _index_assigned_pairs(pairs, is_assigned, len(table))
    assigned_log_odds = np.append(log_odds, -np.inf)[pair_indices]
    for rows, partners in ((pairs.first, pairs.second), (pairs.second, pairs.first)):
        # The row gives up its own pair, and the sibling any better pair that it has.
        losses = assigned_log_odds[rows] - log_odds + (assigned_log_odds[partners] - log_odds).clip(min=0)
        competing = np.flatnonzero(~is_assigned & (pair_indices[rows] >= 0) & (losses < MAX_RELEVANT_LOSS))
        assigned = pair_indices[rows[competing]]
        is_tied = _are_equivalent(pairs, competing, assigned)
        is_tied &= _are_siblings(table, partners[competing], partners[assigned])
        tied = competing[is_tied]
        tied_odds = np.exp(-losses.clip(min=0))[tied]
        odds = np.bincount(assigned[is_tied], tied_odds, len(pairs))
        np.minimum(bounds, 1 / (1 + odds), out=bounds)
    return bounds
