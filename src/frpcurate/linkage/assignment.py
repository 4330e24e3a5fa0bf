"""Select a one-to-one set of scored pairs, and compute each pair's probability among its competitors.

Pairs are given as the row indices `first` and `second`. The two tables share one index range, so no
index occurs in both arrays.
"""

from collections.abc import Callable

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray

type AssignmentSolver = Callable[[IndexArray, IndexArray, FloatArray], BoolArray]

# A row leaves the assignment if it scores this much higher as a duplicate than in its own pair.
DUPLICATE_MARGIN_LOG_ODDS = 3.0
# Gains are scaled by this and rounded up, because the solver can cycle on near-equal float costs.
INTEGER_GAIN_SCALE = 1000
BELIEF_PROPAGATION_ITERATIONS = 25
# The upper bound on log odds before exponentiation.
MAX_LOG_ODDS = 30.0


def mark_paired_rows(
    first: IndexArray, second: IndexArray, is_selected: BoolArray, row_count: int
) -> BoolArray:
    """Return a mask of the `row_count` rows that are in a pair for which `is_selected` is true."""
    is_paired = np.zeros(row_count, dtype=bool)
    is_paired[first[is_selected]] = True
    is_paired[second[is_selected]] = True
    return is_paired


def _count_rows(first: IndexArray, second: IndexArray) -> int:
    """Return the length of an array that every index of `first` and `second` is valid for."""
    return max(int(first.max(initial=0)), int(second.max(initial=0))) + 1


def compute_row_maxima(rows: IndexArray, values: FloatArray, row_count: int) -> FloatArray:
    """Return the maximum of `values` grouped by `rows`, and -inf for a row without values."""
    maxima = np.full(row_count, -np.inf)
    np.maximum.at(maxima, rows, values.astype(float))
    return maxima


def _find_dominant_pairs(first: IndexArray, second: IndexArray, gains: FloatArray) -> BoolArray:
    """Return a mask of the pairs whose gain exceeds the sum of both rows' best competing `gains`.

    These are in every optimal assignment.
    """
    row_count = _count_rows(first, second)
    total_competing_gains = np.zeros(len(gains))
    for rows in (first, second):
        best_gains = compute_row_maxima(rows, gains, row_count)[rows]
        is_best: BoolArray = gains == best_gains
        has_unique_best: BoolArray = np.bincount(rows[is_best], minlength=row_count)[rows] == 1
        runner_up_gains = compute_row_maxima(rows[~is_best], gains[~is_best], row_count)[rows]
        competing_gains = np.where(is_best & has_unique_best, runner_up_gains, best_gains)
        total_competing_gains += competing_gains.clip(min=0)
    return gains > total_competing_gains


def _solve_bipartite_matching(first: IndexArray, second: IndexArray, gains: FloatArray) -> BoolArray:
    """Return a mask of the maximum-weight matching of pairs with positive `gains`."""
    _, rows = np.unique(first, return_inverse=True)
    _, columns = np.unique(second, return_inverse=True)
    row_count = rows.max() + 1
    column_count = columns.max() + 1
    # The solver matches every row, so each row gets a dummy column of weight 1 that means "unassigned".
    dummy_rows = np.arange(row_count)
    pair_weights = np.ceil(gains.astype(float) * INTEGER_GAIN_SCALE) + 1
    weights = np.concatenate([pair_weights, np.ones(row_count)])
    edge_rows = np.concatenate([rows, dummy_rows])
    edge_columns = np.concatenate([columns, column_count + dummy_rows])
    graph = csr_array((weights, (edge_rows, edge_columns)), shape=(row_count, column_count + row_count))
    _, partner_columns = min_weight_full_bipartite_matching(graph, maximize=True)
    is_assigned: BoolArray = partner_columns[rows] == columns
    return is_assigned


def assign_optimally(first: IndexArray, second: IndexArray, gains: FloatArray) -> BoolArray:
    """Return a mask of the one-to-one pairs with the largest sum of `gains`. A row may stay unassigned."""
    is_assigned = _find_dominant_pairs(first, second, gains)
    is_paired = mark_paired_rows(first, second, is_assigned, _count_rows(first, second))
    remaining = np.flatnonzero(~is_paired[first] & ~is_paired[second] & (gains > 0))
    if len(remaining):
        is_assigned[remaining] = _solve_bipartite_matching(
            first[remaining], second[remaining], gains[remaining]
        )
    return is_assigned


def assign_greedily(first: IndexArray, second: IndexArray, gains: FloatArray) -> BoolArray:
    """Approximate `assign_optimally` by taking pairs in descending order of `gains`."""
    is_assigned = np.zeros(len(gains), dtype=bool)
    paired_rows: set[int] = set()
    order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
    for index, left, right in zip(order.tolist(), first[order].tolist(), second[order].tolist(), strict=True):
        if left not in paired_rows and right not in paired_rows:
            is_assigned[index] = True
            paired_rows.update((left, right))
    return is_assigned


def _find_duplicate_pairs(
    first: IndexArray, second: IndexArray, log_odds: FloatArray, is_paired: BoolArray
) -> BoolArray:
    """Return a mask of each unpaired row's best pair with a paired row, if its `log_odds` are positive."""
    is_duplicate = np.zeros(len(log_odds), dtype=bool)
    for rows, partners in ((first, second), (second, first)):
        eligible_log_odds = np.where(~is_paired[rows] & is_paired[partners], log_odds, -np.inf)
        best_log_odds = compute_row_maxima(rows, eligible_log_odds, len(is_paired))[rows]
        best_pairs = np.flatnonzero((eligible_log_odds > 0) & (eligible_log_odds == best_log_odds))
        _, first_of_ties = np.unique(rows[best_pairs], return_index=True)
        is_duplicate[best_pairs[first_of_ties]] = True
    return is_duplicate


def assign_with_duplicates(
    first: IndexArray,
    second: IndexArray,
    log_odds: FloatArray,
    row_count: int,
    solver: AssignmentSolver = assign_optimally,
) -> tuple[BoolArray, BoolArray]:
    """Return a mask of the assigned pairs, and one of the pairs that duplicate an assigned specimen.

    A row that scores better as a duplicate is excluded from the assignment, where it would take a
    neighbor of its true partner. `row_count` is the total number of rows in both tables.
    """
    is_assigned = solver(first, second, log_odds)
    assigned_log_odds = np.zeros(row_count)
    assigned_log_odds[first[is_assigned]] = log_odds[is_assigned]
    assigned_log_odds[second[is_assigned]] = log_odds[is_assigned]
    is_excluded = np.zeros(row_count, dtype=bool)
    for rows, partners in ((first, second), (second, first)):
        may_be_duplicate = ~is_assigned & (assigned_log_odds[partners] > 0)
        duplicate_log_odds = np.where(may_be_duplicate, log_odds - DUPLICATE_MARGIN_LOG_ODDS, -np.inf)
        is_excluded |= compute_row_maxima(rows, duplicate_log_odds, row_count) > assigned_log_odds
    is_assigned = solver(first, second, np.where(is_excluded[first] | is_excluded[second], 0, log_odds))
    is_paired = mark_paired_rows(first, second, is_assigned, row_count)
    return is_assigned, _find_duplicate_pairs(first, second, log_odds, is_paired)


def compute_marginal_probabilities(
    first: IndexArray, second: IndexArray, log_odds: FloatArray, row_count: int
) -> FloatArray:
    """Return each pair's probability over all one-to-one assignments, by loopy belief propagation."""
    odds = np.exp(np.minimum(log_odds.astype(float), MAX_LOG_ODDS))

    def compute_messages(rows: IndexArray, pair_odds: FloatArray) -> FloatArray:
        """Return, for each pair, the probability that no competing pair takes its row of `rows`."""
        competing_odds = np.bincount(rows, pair_odds, row_count)[rows] - pair_odds
        messages: FloatArray = 1 / (1 + np.maximum(competing_odds, 0))
        return messages

    second_messages: FloatArray = np.ones(len(odds))
    for _ in range(BELIEF_PROPAGATION_ITERATIONS):
        first_messages = compute_messages(first, odds * second_messages)
        second_messages = compute_messages(second, odds * first_messages)
    beliefs = odds * second_messages
    probabilities: FloatArray = beliefs / (1 + np.bincount(first, beliefs, row_count)[first])
    return probabilities
