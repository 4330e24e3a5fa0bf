"""Infer the boundaries between the row blocks of studies from the values that change there.

Many columns are constant within a study, and most change between two studies. The weight of each column
is estimated from the sheet itself, so no knowledge of the columns is needed.
"""

from collections.abc import Collection

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.serial_numbers import is_counter
from frpcurate.curation.inference.layout.table import TableLayout

# A column holds labels if it changes in more than the first fraction of the rows, and has text in more
# than the second.
MIN_LABEL_CHANGE_FRACTION = 0.8
MIN_LABEL_TEXT_FRACTION = 0.5
# The number of leading characters that the labels of one study are expected to share.
LABEL_PREFIX_LENGTH = 2
# The fewest gaps between citations from which their placement is estimated.
MIN_GAP_COUNT = 3
# A citation is at a boundary if its row has this fraction of the best change score in the gap above it.
MIN_BOUNDARY_SCORE_RATIO = 0.8
# Citations start their blocks if this fraction of them are at a boundary. The second bound applies if
# the table's first row has a citation.
MIN_BOUNDARY_FRACTION = 0.75
MIN_BOUNDARY_FRACTION_IF_FIRST_CITED = 0.45
# Columns are correlated, so their summed log odds are scaled by this before the position prior is added.
CHANGE_EVIDENCE_WEIGHT = 0.5
ITERATION_COUNT = 3


def compute_changes(layout: TableLayout, excluded_columns: Collection[int]) -> BoolArray:
    """Return a mask, of shape (rows, features), of the features that differ from the specimen above.

    The features are a gap in the row numbers, and each column of `layout` but `excluded_columns`.
    """
    features = [np.diff(layout.rows) > 1]
    features += [
        _compute_column_changes(layout, column) for column in layout.columns if column not in excluded_columns
    ]
    first_row = np.ones(len(features), dtype=bool)
    return np.vstack([first_row, np.column_stack(features)])


def _compute_column_changes(layout: TableLayout, column: int) -> BoolArray:
    """Return, for each specimen but the first, whether `column` breaks with the specimen above."""
    grid = layout.grid
    numbers = grid.numbers[layout.rows, column]
    if is_counter(numbers):
        return np.asarray(np.diff(numbers) != 1)
    codes = grid.unmerged_codes[layout.rows, column]
    is_changed: BoolArray = np.diff(codes) != 0
    text_fraction = layout.content.is_text[layout.rows, column].mean()
    if is_changed.mean() <= MIN_LABEL_CHANGE_FRACTION or text_fraction <= MIN_LABEL_TEXT_FRACTION:
        return is_changed
    # Labels always differ, but those of one study share a prefix.
    labels = grid.get_text_series(codes).fillna("").str.replace(r"\d", "0", regex=True)
    prefixes = labels.str[:LABEL_PREFIX_LENGTH].to_numpy(object)
    return np.asarray(prefixes[1:] != prefixes[:-1])


def do_citations_start_blocks(changes: BoolArray, cited_indices: IndexArray) -> bool:
    """Return whether the rows at `cited_indices` are the first of their blocks, given their `changes`."""
    is_first_row_cited = bool(cited_indices[0] == 0)
    follows_gap = np.diff(cited_indices) > 1
    if follows_gap.sum() < MIN_GAP_COUNT:
        return is_first_row_cited
    scores = _compute_change_scores(changes)
    best_scores = scores[_find_best_rows(scores, cited_indices)]
    is_at_boundary = scores[cited_indices[1:]] >= MIN_BOUNDARY_SCORE_RATIO * best_scores
    min_fraction = MIN_BOUNDARY_FRACTION_IF_FIRST_CITED if is_first_row_cited else MIN_BOUNDARY_FRACTION
    return bool(is_at_boundary[follows_gap].mean() >= min_fraction)


def find_block_starts(changes: BoolArray, cited_indices: IndexArray) -> IndexArray:
    """Return the first row of the block of each of `cited_indices`, which may be anywhere in its block."""
    if len(cited_indices) == 1:
        return np.zeros(1, dtype=np.intp)
    starts = _find_best_rows(_compute_change_scores(changes), cited_indices)
    for _ in range(ITERATION_COUNT):
        is_interior = np.ones(len(changes), dtype=bool)
        is_interior[[0, *starts]] = False
        boundary_rate = _estimate_change_rates(changes[starts])
        interior_rate = _estimate_change_rates(changes[is_interior])
        log_odds = np.log(boundary_rate / interior_rate) - np.log((1 - boundary_rate) / (1 - interior_rate))
        evidence = changes @ np.maximum(log_odds, 0)
        prior = _compute_centering_prior(cited_indices, starts, len(changes))
        starts = _find_best_rows(CHANGE_EVIDENCE_WEIGHT * evidence + prior, cited_indices)
    return np.r_[0, starts]


def _estimate_change_rates(changes: BoolArray) -> FloatArray:
    """Return the Laplace-smoothed fraction of the rows of `changes` in which each feature changes."""
    return np.asarray((changes.sum(axis=0) + 1) / (len(changes) + 2))


def _compute_change_scores(changes: BoolArray) -> FloatArray:
    """Return the information content of each row of `changes`. A rare change weighs more."""
    return np.asarray(changes @ -np.log(_estimate_change_rates(changes)))


def _find_best_rows(scores: FloatArray, cited_indices: IndexArray) -> IndexArray:
    """Return the row with the highest of `scores` after each citation, up to and including the next."""
    rows = np.arange(cited_indices[0] + 1, cited_indices[-1] + 1)
    gap_indices = np.searchsorted(cited_indices, rows)
    order = np.lexsort((rows, scores[rows], gap_indices))
    gap_ends = cited_indices[1:] - cited_indices[0] - 1
    return np.asarray(rows[order][gap_ends])


def _compute_centering_prior(cited_indices: IndexArray, starts: IndexArray, row_count: int) -> FloatArray:
    """Return the log prior of each row as a block start. It favors citations in the center of a block."""
    rows = np.arange(row_count)
    next_blocks = np.clip(np.searchsorted(cited_indices, rows), 1, len(cited_indices) - 1)
    boundaries = np.r_[0, starts, row_count]
    above = cited_indices[next_blocks - 1]
    below = cited_indices[next_blocks]
    upper_offset = np.abs((above - boundaries[next_blocks - 1]) - (rows - 1 - above))
    lower_offset = np.abs((below - rows) - (boundaries[next_blocks + 1] - 1 - below))
    upper_penalty = np.log1p(np.maximum(upper_offset - 1, 0))
    lower_penalty = np.log1p(np.maximum(lower_offset - 1, 0))
    return np.asarray(-upper_penalty - lower_penalty)
