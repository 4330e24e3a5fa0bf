"""Link the rows of two tables that are the same test.

Each iteration scores the candidate pairs, assigns them, and re-estimates the match model from the
assignment. An annealing bonus lets the early iterations assign unlikely pairs too, so that the model
can learn a series whose values were all converted by one rule.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.linkage.assignment import (
    assign_greedily,
    assign_optimally,
    assign_with_duplicates,
    compute_marginal_probabilities,
    mark_paired_rows,
)
from frpcurate.linkage.candidates import CandidatePairs, CombinedTable, generate_candidate_pairs
from frpcurate.linkage.match_model import MatchModel
from frpcurate.linkage.name_join import join_unmatched_rows
from frpcurate.linkage.pair_scoring import (
    compute_prior_penalty,
    estimate_duplicate_bonus,
    penalize_duplicates,
    score_pairs,
)
from frpcurate.linkage.score import convert_to_probability
from frpcurate.linkage.siblings import break_ties_by_label, compute_sibling_bounds, pool_duplicate_pairs

# A false match loses a specimen in a merge, whereas a pair under review still cannot leak across a split.
MIN_MATCH_PROBABILITY = 0.6
# A false duplicate would also join two specimens of one source.
MIN_DUPLICATE_MATCH_PROBABILITY = 0.8
MIN_REVIEW_PROBABILITY = 0.1
# After the user has rejected a pair of a row, its next best pair is reported only from this probability.
MIN_REPEATED_REVIEW_PROBABILITY = 0.4
# The bonus on every pair's log odds in each iteration.
ANNEALING_LOG_ODDS = (12.0, 7.0, 3.0)
# A pair is pruned at or below these annealed log odds, or this far below the assigned pairs of both rows.
MIN_LOG_ODDS = -2.0
PRUNING_MARGIN_LOG_ODDS = 6.0
# Every pair is penalized if fewer than this fraction of the smaller table's rows exceed this probability.
EXPECTED_OVERLAP_FRACTION = 0.05
MIN_CERTAIN_PROBABILITY = 0.998
# A possible duplicate below this probability still competes for its partner.
MIN_DUPLICATE_PROBABILITY = 0.5
# The bonus for a pair that the user labeled as a match.
MANUAL_MATCH_LOG_ODDS = 100.0
OUTPUT_DTYPES = frozendict(
    a=int,
    b=int,
    probability=float,
    status=object,
    is_duplicate=bool,
    is_ambiguous=bool,
    is_decided=bool,
    study_similarity=float,
    label_similarity=float,
)


def _select_labeled_pairs(manual_labels: Mapping[tuple[int, int], bool], is_match: bool) -> IndexArray:
    """Return the row indices (pairs, 2) of the `manual_labels` that equal `is_match`."""
    row_pairs = [rows for rows, label in manual_labels.items() if label == is_match]
    return np.array(row_pairs, np.intp).reshape(-1, 2)


def _mark_labeled_pairs(table: CombinedTable, pairs: CandidatePairs, labeled_pairs: IndexArray) -> BoolArray:
    """Return a mask of the `pairs` whose original row indices are in `labeled_pairs`."""
    a_rows, b_rows = table.get_source_rows(pairs)
    return np.isin(a_rows * len(table) + b_rows, labeled_pairs[:, 0] * len(table) + labeled_pairs[:, 1])


def _find_competitive_pairs(
    pairs: CandidatePairs, log_odds: FloatArray, is_assigned: BoolArray, row_count: int
) -> BoolArray:
    """Return a mask of the `pairs` within `PRUNING_MARGIN_LOG_ODDS` of either row's assigned pair."""
    assigned_log_odds = np.full(row_count, -np.inf)
    assigned_log_odds[pairs.first[is_assigned]] = log_odds[is_assigned]
    assigned_log_odds[pairs.second[is_assigned]] = log_odds[is_assigned]
    weaker_assignment = np.minimum(assigned_log_odds[pairs.first], assigned_log_odds[pairs.second])
    is_competitive: BoolArray = log_odds + PRUNING_MARGIN_LOG_ODDS > weaker_assignment
    return is_competitive


def _fit_match_model(
    table: CombinedTable, pairs: CandidatePairs, manual_matches: IndexArray
) -> tuple[MatchModel, CandidatePairs]:
    """Run the annealing iterations, and return the last model and the `pairs` that were not pruned."""
    no_pairs = pairs.take(np.empty(0, np.intp))
    model = MatchModel(no_pairs, np.empty(0), np.empty(0), table.neighborhoods)
    for iteration, bonus in enumerate(ANNEALING_LOG_ODDS):
        is_manual_match = _mark_labeled_pairs(table, pairs, manual_matches)
        log_odds = score_pairs(table, pairs, model)
        log_odds[is_manual_match] += MANUAL_MATCH_LOG_ODDS
        # The exact solver is slow on the unpruned pairs of the first iteration.
        solver = assign_greedily if iteration == 0 else assign_optimally
        is_assigned, is_duplicate = assign_with_duplicates(
            pairs.first, pairs.second, log_odds + bonus, len(table), solver
        )
        # Assigned pairs come last, because the model represents a row by its last pair.
        selected = np.concatenate([np.flatnonzero(is_duplicate), np.flatnonzero(is_assigned)])
        selected_log_odds = penalize_duplicates(table, pairs, log_odds, is_assigned, is_duplicate)[selected]
        model = MatchModel(
            assigned=pairs.take(selected),
            probabilities=convert_to_probability(selected_log_odds),
            annealed_probabilities=convert_to_probability(selected_log_odds + bonus),
            neighborhoods=table.neighborhoods,
        )
        is_plausible = log_odds > MIN_LOG_ODDS - bonus
        is_competitive = _find_competitive_pairs(pairs, log_odds, is_assigned, len(table))
        pairs = pairs.take(np.flatnonzero((is_plausible & is_competitive) | is_manual_match))
    return model, pairs


def _compute_probabilities(
    table: CombinedTable,
    pairs: CandidatePairs,
    log_odds: FloatArray,
    is_assigned: BoolArray,
    is_duplicate: BoolArray,
) -> FloatArray:
    """Return the match probability of each of `pairs`, given the pairs that compete for its rows."""
    first = pairs.first
    second = pairs.second
    row_count = len(table)
    duplicate_log_odds = penalize_duplicates(table, pairs, log_odds, is_assigned, is_duplicate)
    duplicate_probabilities = convert_to_probability(duplicate_log_odds)
    is_likely_duplicate = is_duplicate & (duplicate_probabilities >= MIN_DUPLICATE_PROBABILITY)
    is_competing_row = ~mark_paired_rows(first, second, is_likely_duplicate, row_count)
    is_competing_row |= mark_paired_rows(first, second, is_assigned, row_count)
    competing_log_odds = np.where(is_competing_row[first] & is_competing_row[second], log_odds, -np.inf)
    probabilities = compute_marginal_probabilities(first, second, competing_log_odds, row_count)
    probabilities = pool_duplicate_pairs(table, pairs, probabilities, is_assigned)
    bonus = estimate_duplicate_bonus(duplicate_log_odds[is_duplicate])
    duplicate_probabilities = convert_to_probability(duplicate_log_odds + bonus)
    return np.where(is_duplicate, np.maximum(duplicate_probabilities, probabilities), probabilities)


def _classify_pairs(
    table: CombinedTable, pairs: CandidatePairs, log_odds: FloatArray, is_manual_match: BoolArray
) -> pd.DataFrame:
    """Assign `pairs` by their final `log_odds`, and return the matches and the pairs to review."""
    is_assigned, is_duplicate = assign_with_duplicates(pairs.first, pairs.second, log_odds, len(table))
    probabilities = _compute_probabilities(table, pairs, log_odds, is_assigned, is_duplicate)
    sibling_bounds = compute_sibling_bounds(table, pairs, log_odds, is_assigned)
    probabilities = np.minimum(probabilities, sibling_bounds)
    probabilities[is_manual_match] = 1
    is_linked = is_assigned | is_duplicate | is_manual_match
    min_probabilities = np.where(is_assigned, MIN_MATCH_PROBABILITY, MIN_DUPLICATE_MATCH_PROBABILITY)
    is_match = is_linked & (probabilities >= min_probabilities)
    # The best pairs among the unassigned rows can be reviewed, but never match.
    is_paired = mark_paired_rows(pairs.first, pairs.second, is_assigned, len(table))
    is_available = ~is_paired[pairs.first] & ~is_paired[pairs.second]
    is_fallback = assign_optimally(pairs.first, pairs.second, probabilities * is_available)
    is_reported = (is_linked | is_fallback) & (probabilities >= MIN_REVIEW_PROBABILITY)
    a_rows, b_rows = table.get_source_rows(pairs)
    links = pd.DataFrame(
        {
            "a": a_rows,
            "b": b_rows,
            "probability": probabilities,
            "status": np.where(is_match, "match", "review"),
            "is_duplicate": is_linked & ~is_assigned,
            "is_ambiguous": (sibling_bounds < MIN_MATCH_PROBABILITY) & ~is_match,
            "is_decided": is_manual_match,
            "study_similarity": pairs.study_similarities,
            "label_similarity": pairs.label_similarities,
        }
    )
    return links[is_reported].sort_values(["a", "b"], ignore_index=True)


def _add_joined_pairs(table: CombinedTable, candidates: CandidatePairs, links: pd.DataFrame) -> pd.DataFrame:
    """Add to `links` the `candidates` that only their names support, in place of their rows' other pairs."""
    joined = join_unmatched_rows(table, candidates, links[links.status == "match"])
    joined = joined[joined.probability >= MIN_MATCH_PROBABILITY]
    if joined.empty:
        return links
    joined = joined.assign(status="match", is_duplicate=False, is_ambiguous=False, is_decided=False)
    is_replaced = links.a.isin(joined.a) | links.b.isin(joined.b)
    return pd.concat([links[~is_replaced], joined]).sort_values(["a", "b"], ignore_index=True)


def link_tables(
    a: pd.DataFrame,
    b: pd.DataFrame,
    columns: Sequence[str],
    rounding_errors: FloatArray | None = None,
    manual_labels: Mapping[tuple[int, int], bool] = frozendict(),
    excluded_blocks: Sequence[tuple[BoolArray, BoolArray]] = (),
) -> pd.DataFrame:
    """Return the pairs of rows of `a` and `b` that are, or may be, one test.

    Both frames hold `columns` in the same units, and optionally `study`, `specimen` and `variant`, a
    number that distinguishes the rows that differ in other columns. `rounding_errors` is as for
    `encode_table`, over the rows of `a` and then `b`. `manual_labels` maps pairs of row indices to
    whether they match. Each of `excluded_blocks` masks rows of `a` and of `b` that do not match.

    The returned columns are the row indices `a` and `b`, `probability`, `status` ("match" or
    "review"), `is_duplicate` for a further row of an already assigned specimen, `is_ambiguous` if a
    sibling fits as well, `is_decided` for a manual match, and the similarities of the names.
    """
    if not (len(a) and len(b)):
        return pd.DataFrame({name: np.empty(0, dtype=dtype) for name, dtype in OUTPUT_DTYPES.items()})
    if not columns:
        # The score needs a value column, and an empty one leaves the evidence to the names.
        a, b = (frame.assign(value=np.nan) for frame in (a, b))
        columns = ["value"]
        rounding_errors = None
    manual_matches = _select_labeled_pairs(manual_labels, is_match=True)
    manual_non_matches = _select_labeled_pairs(manual_labels, is_match=False)
    table, pairs = generate_candidate_pairs(a, b, columns, rounding_errors, manual_matches)
    is_excluded = _mark_labeled_pairs(table, pairs, manual_non_matches)
    a_rows, b_rows = table.get_source_rows(pairs)
    for is_in_a_block, is_in_b_block in excluded_blocks:
        is_excluded |= is_in_a_block[a_rows] & is_in_b_block[b_rows]
    pairs = pairs.take(np.flatnonzero(~is_excluded | _mark_labeled_pairs(table, pairs, manual_matches)))
    candidates = pairs
    model, pairs = _fit_match_model(table, candidates, manual_matches)

    certain_count = int(np.count_nonzero(model.probabilities > MIN_CERTAIN_PROBABILITY))
    prior_penalty = compute_prior_penalty(EXPECTED_OVERLAP_FRACTION * min(len(a), len(b)), certain_count)
    log_odds = break_ties_by_label(table, pairs, score_pairs(table, pairs, model) - prior_penalty)
    is_manual_match = _mark_labeled_pairs(table, pairs, manual_matches)
    log_odds[is_manual_match] += MANUAL_MATCH_LOG_ODDS
    links = _add_joined_pairs(table, candidates, _classify_pairs(table, pairs, log_odds, is_manual_match))
    was_reviewed = np.isin(links.a, manual_non_matches[:, 0]) | np.isin(links.b, manual_non_matches[:, 1])
    return links[~was_reviewed | (links.probability >= MIN_REPEATED_REVIEW_PROBABILITY)].reset_index(
        drop=True
    )
