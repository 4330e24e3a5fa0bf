"""Lookup of sheet rows by the text of their cells, regardless of letter case and spacing."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from frpcurate.config.rules import RowPattern
from frpcurate.core.arrays import IndexArray
from frpcurate.readers.grid import Grid

NO_MATCH = -1


def normalize_cells(texts: pa.Array) -> pa.Array:
    """Return `texts` in lower case and without white space. A null becomes the empty string."""
    return pc.utf8_lower(pc.replace_substring_regex(texts.fill_null(""), r"[\s\pZ\pC]+", ""))


def index_cells(grid: Grid, codes: np.ndarray, texts: Sequence[str]) -> tuple[IndexArray, list[int]]:
    """Return an identifier for each cell in `codes` and for each of `texts`.

    Equal text gets an equal identifier. A cell that equals none of `texts` gets `NO_MATCH`.
    """
    normalized = normalize_cells(pa.array(texts, pa.string()))
    is_used = np.zeros(len(grid.strings), dtype=bool)
    is_used[codes] = True
    is_used[0] = False
    word_ids = np.full(len(grid.strings), NO_MATCH, dtype=np.intp)
    used_words = normalize_cells(grid.strings.filter(is_used)).cast(pa.string())
    word_ids[is_used] = np.asarray(pc.index_in(used_words, normalized).fill_null(NO_MATCH))
    return word_ids[codes], pc.index_in(normalized, normalized).to_pylist()


def match_rows(grid: Grid, columns: Sequence[int], patterns: Sequence[RowPattern]) -> IndexArray:
    """Return, for each row of `grid`, the index of a pattern that its cells in `columns` match.

    A row that matches none of `patterns` gets `NO_MATCH`. An `only` pattern takes precedence.
    """
    matches = np.full(grid.height, NO_MATCH, dtype=np.intp)
    if not patterns:
        return matches
    codes = grid.codes[:, list(columns)]
    texts = [text for pattern in patterns for text in pattern.texts]
    cell_ids, text_ids = index_cells(grid, codes, texts)
    id_by_text = dict(zip(texts, text_ids, strict=True))
    is_known = cell_ids != NO_MATCH
    candidates = np.flatnonzero(is_known.any(axis=1))
    candidate_ids = cell_ids[candidates]
    exact_patterns = {}
    for index, pattern in enumerate(patterns):
        ids = frozenset(id_by_text[text] for text in pattern.texts)
        if pattern.only:
            exact_patterns[ids] = index
        else:
            has_all = np.all([(candidate_ids == text_id).any(axis=1) for text_id in ids], axis=0)
            matches[candidates[has_all]] = index
    has_other_cells = ((codes[candidates] > 0) & ~is_known[candidates]).any(axis=1)
    for row in candidates[~has_other_cells].tolist():
        matches[row] = exact_patterns.get(frozenset(cell_ids[row, is_known[row]].tolist()), matches[row])
    return matches
