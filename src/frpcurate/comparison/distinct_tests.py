"""Find the matches that may be two distinct tests, of which a merge must keep both rows."""

import numpy as np
import pandas as pd

from frpcurate.comparison.header_pairs import find_same_headers
from frpcurate.comparison.linking import Linkage
from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.arrays import BoolArray, ObjectArray
from frpcurate.linkage.citations import MIN_SAME_STUDY_SIMILARITY
from frpcurate.linkage.labels import SAME_LABEL_SIMILARITY
from frpcurate.linkage.specimens import encode_text_pair

# The kinds of discrepancy that leave two values the same measurement.
EQUIVALENT_KINDS = ("rounding", "missing", "unit", "decimal-slip")
# A column is transcribed reliably if it differs in at most this fraction of the matches with one result.
MAX_RELIABLE_DIFFERENCE_RATE = 0.02
# Two series are distinct if more than this fraction of their paired results differ.
MAX_DIFFERING_RESULT_FRACTION = 0.5
# The fewest pairs of rows from which a series under one citation is judged by that fraction.
MIN_SERIES_PAIR_COUNT = 3


def _mark_pairs(cells: pd.DataFrame, pair_count: int) -> BoolArray:
    """Return a mask of the `pair_count` pairs that have one of the discrepancy `cells`."""
    return np.isin(np.arange(pair_count), cells.pair_index)


def _compare_unaligned_columns(a: ComparisonSource, b: ComparisonSource, linkage: Linkage) -> list[BoolArray]:
    """Return a mask of the differing pairs for each header that `a` and `b` share but `linkage` omits.

    A test condition in which the sources differ throughout, such as a temperature, does not align.
    """
    aligned_in_a = {alignment.a for alignment in linkage.columns}
    aligned_in_b = {alignment.b for alignment in linkage.columns}
    masks = []
    for a_column, b_column in find_same_headers(a, b, use_inferred_names=False):
        if a_column not in aligned_in_a and b_column not in aligned_in_b:
            a_codes, b_codes = encode_text_pair(a.frame[a_column], b.frame[b_column])
            masks.append(np.abs(a_codes[linkage.pairs.a] - b_codes[linkage.pairs.b]) > 0)
    return masks


def _mark_different_conditions(column_masks: list[BoolArray], has_different_result: BoolArray) -> BoolArray:
    """Return a mask of the pairs that differ in a column on which the pairs with one result agree."""
    is_different = np.zeros(len(has_different_result), dtype=bool)
    same_result_count = np.count_nonzero(~has_different_result)
    for mask in column_masks:
        if np.count_nonzero(mask & ~has_different_result) <= MAX_RELIABLE_DIFFERENCE_RATE * same_result_count:
            is_different |= mask
    return is_different


def _mark_different_series(
    a: ComparisonSource, b: ComparisonSource, pairs: pd.DataFrame, has_different_result: BoolArray
) -> BoolArray:
    """Return a mask of the `pairs` between two studies of `a` and `b` whose results mostly differ."""
    is_same_study = pairs.study_similarity.to_numpy() >= MIN_SAME_STUDY_SIMILARITY
    series_indices, _ = pd.factorize(a.study_indices[pairs.a] * len(b.frame) + b.study_indices[pairs.b])
    pair_counts = np.bincount(series_indices)[series_indices]
    differing_counts = np.bincount(series_indices, has_different_result)[series_indices]
    is_mostly_different = differing_counts > MAX_DIFFERING_RESULT_FRACTION * pair_counts
    is_judged = ~is_same_study | (has_different_result & (pair_counts >= MIN_SERIES_PAIR_COUNT))
    is_different: BoolArray = is_mostly_different & is_judged
    return is_different


def mark_separate_series(
    a: ComparisonSource, b: ComparisonSource, pairs: pd.DataFrame, cells: pd.DataFrame, target: str
) -> BoolArray:
    """Return a mask of the undecided matches among `pairs` that may be from two series of one design.

    Their citations differ, and so do most of their results, in the column `target` of the discrepancy
    `cells`, by more than a convention.
    """
    results = cells[(cells.column == target) & ~cells.kind.isin([*EQUIVALENT_KINDS, "convention"])]
    is_different_series = _mark_different_series(a, b, pairs, _mark_pairs(results, len(pairs)))
    is_cited_differently = pairs.study_similarity < MIN_SAME_STUDY_SIMILARITY
    is_undecided_match = (pairs.status == "match") & ~pairs.is_decided
    is_separate: BoolArray = is_different_series & (is_cited_differently & is_undecided_match).to_numpy(
        dtype=bool
    )
    return is_separate


def explain_distinct_tests(
    a: ComparisonSource, b: ComparisonSource, linkage: Linkage, cells: pd.DataFrame, target: str
) -> ObjectArray:
    """Return, for each pair of `linkage`, the reason why a match may be two tests, or ''.

    `cells` are the discrepancies, and `target` is A's name for the test result. A match that the user
    decided has no reason.
    """
    pairs = linkage.pairs
    is_same_study = pairs.study_similarity.to_numpy() >= MIN_SAME_STUDY_SIMILARITY
    label_similarities = pairs.label_similarity.to_numpy()
    differences = cells[~cells.kind.isin(EQUIVALENT_KINDS)]
    is_result = differences.column == target
    is_convention = differences.kind == "convention"
    # A convention explains a result only under one citation. Elsewhere it may be a later series.
    has_different_result = _mark_pairs(differences[is_result & ~is_convention], len(pairs))
    has_different_result |= _mark_pairs(differences[is_result], len(pairs)) & ~is_same_study

    condition_cells = differences[~is_result & ~is_convention]
    column_masks = [_mark_pairs(group, len(pairs)) for _, group in condition_cells.groupby("column")]
    column_masks += _compare_unaligned_columns(a, b, linkage)
    has_different_condition = _mark_different_conditions(column_masks, has_different_result)
    has_same_names = is_same_study & (label_similarities == SAME_LABEL_SIMILARITY)
    has_different_condition |= _mark_pairs(condition_cells, len(pairs)) & ~has_same_names

    is_different_series = _mark_different_series(a, b, pairs, has_different_result)
    is_duplicate = pairs.is_duplicate.to_numpy()
    has_other_label = label_similarities < SAME_LABEL_SIMILARITY
    masks_by_reason = {
        "most results of the two studies differ": is_different_series,
        "a condition and the result differ": has_different_result & has_different_condition,
        "the citations and the results differ": has_different_result
        & (pairs.study_similarity.to_numpy() < MIN_SAME_STUDY_SIMILARITY),
        "the labels and the results differ": has_different_result & has_other_label,
        "another row matches better": is_duplicate & (has_different_result | is_same_study & has_other_label),
    }
    reasons = np.select(list(masks_by_reason.values()), list(masks_by_reason), "")
    return np.where((pairs.status == "match") & ~pairs.is_decided, reasons, "").astype(object)
