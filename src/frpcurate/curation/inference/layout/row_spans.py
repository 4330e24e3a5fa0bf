"""Split the rows of a sheet into the tables that are stacked in it."""

from typing import NamedTuple

import numpy as np
lazy from rapidfuzz import fuzz

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.curation.inference.layout.content import CellContent
from frpcurate.curation.inference.layout.headers import is_name_row, normalize_header_name
from frpcurate.curation.inference.layout.rows import (
    MIN_FULL_ROW_FRACTION,
    MIN_INFORMATIVE_NUMBER_COUNT,
    compute_typical_count,
    find_header_repeats,
)

# A numeric column has at least this fraction of the numbers of the fullest column.
MIN_RELATIVE_NUMBER_COUNT = 0.1
# The rows above and below a row of text belong to one table if the Jaccard similarity of their numeric
# columns reaches this, in so many rows on each side.
MIN_SHAPE_SIMILARITY = 0.75
SHAPE_SAMPLE_ROWS = 20
# A row is a header of its own if it names at least this fraction of the numeric columns under it.
MIN_NAMED_FRACTION = 0.75
# Two names are spellings of one header from this similarity, out of 100, if both have this many letters.
MIN_NAME_SIMILARITY = 85
MIN_FUZZY_NAME_LENGTH = 6
# A header has at most this many rows, such as units, below its last full row of text.
MAX_SUBHEADER_ROWS = 4


class RowSpan(NamedTuple):
    """The zero-based rows of one table.

    Its header lies from `start` up to `header_stop`, and its body from `first_specimen` up to `stop`.
    """

    start: int
    header_stop: int
    first_specimen: int
    stop: int
    is_header_fixed: bool = False
    """Whether the user chose the header, which then has all rows from `start` up to `header_stop`."""


def find_numeric_columns(content: CellContent, columns: IndexArray, rows: slice = slice(None)) -> IndexArray:
    """Return the `columns` that mostly hold numbers in `rows`. Rows with no number do not count."""
    is_number = content.is_number[rows, columns]
    number_counts = is_number.sum(axis=0)
    text_counts = content.is_text[rows, columns][is_number.any(axis=1)].sum(axis=0)
    is_filled = number_counts >= MIN_RELATIVE_NUMBER_COUNT * number_counts.max()
    return np.asarray(columns[(number_counts > text_counts) & is_filled])


def find_row_spans(content: CellContent, columns: IndexArray) -> list[RowSpan]:
    """Return, from the top, the tables in `columns`. A header that differs from the one above starts one."""
    grid = content.grid
    rows = np.flatnonzero(grid.is_filled[:, columns].any(axis=1))
    numeric_columns = find_numeric_columns(content, columns)
    number_counts = content.count_numbers(rows, numeric_columns)
    text_counts = content.count_texts(rows, numeric_columns)
    typical_count = compute_typical_count(number_counts)
    min_count = max(1, MIN_FULL_ROW_FRACTION * typical_count)
    is_heading = (text_counts >= min_count) & (text_counts > number_counts)
    if typical_count < MIN_INFORMATIVE_NUMBER_COUNT:
        # One word typed for a number would make a heading here, so only the top rows can be one.
        is_heading &= np.cumsum(number_counts >= typical_count) <= 1
    is_full = (number_counts >= min_count) & ~is_heading
    if not is_full.any():
        return []
    marker_counts = grid.is_filled[:, numeric_columns].sum(axis=1)[rows] - number_counts - text_counts
    has_values = ((number_counts > 0) | (marker_counts >= min_count)) & (text_counts <= number_counts)

    full_indices = np.flatnonzero(is_full)
    openings = _find_table_openings(content, rows, columns, is_heading, is_full)
    if not openings or openings[0] > full_indices[0]:
        openings.insert(0, 0)
    boundaries = [*rows.tolist(), grid.height]
    spans = []
    for opening, stop in zip(openings, [*openings[1:], len(rows)], strict=True):
        first_full = int(full_indices[full_indices >= opening][0])
        start = int(full_indices[full_indices < opening].max(initial=-1)) + 1
        first_specimen = header_stop = first_full
        if is_heading[opening:first_full].any():
            # The first specimens may be sparse, and more than the rows that are searched for a header.
            after_heading = int(np.flatnonzero(is_heading[:first_full])[-1]) + 1
            first_specimen = after_heading + int((has_values | is_full)[after_heading:].argmax())
            header_stop = min(first_specimen, after_heading + MAX_SUBHEADER_ROWS)
        spans.append(
            RowSpan(boundaries[start], boundaries[header_stop], boundaries[first_specimen], boundaries[stop])
        )
    return spans


def _find_table_openings(
    content: CellContent, rows: IndexArray, columns: IndexArray, is_heading: BoolArray, is_full: BoolArray
) -> list[int]:
    """Return the index in `rows` of each table's first heading. The masks are over `rows` too."""
    full_indices = np.flatnonzero(is_full)
    marked = np.flatnonzero(is_heading | is_full)
    candidates = marked[is_heading[marked] & np.r_[True, is_full[marked[:-1]]]]
    openings: list[int] = []
    current_header = rows[:0]
    for index in candidates[candidates < full_indices[-1]].tolist():
        next_full = int(np.searchsorted(full_indices, index))
        header = rows[index : full_indices[next_full]]
        rows_above = rows[full_indices[max(next_full - SHAPE_SAMPLE_ROWS, 0) : next_full]]
        rows_below = rows[full_indices[next_full : next_full + SHAPE_SAMPLE_ROWS]]
        if openings and not _names_other_columns(content, header, current_header, rows_below[:1], columns):
            is_repeat = find_header_repeats(content, header[:1], tuple(current_header), columns)[0]
            # A row of text under which the same cells are filled as before is a remark.
            if is_repeat or not _does_shape_change(content, rows_above, rows_below, columns):
                continue
        openings.append(index)
        current_header = header
    return openings


def _does_shape_change(
    content: CellContent, rows_above: IndexArray, rows_below: IndexArray, columns: IndexArray
) -> bool:
    """Return whether `rows_above` and `rows_below` have their numbers in different `columns`."""
    shape_above = content.is_number[np.ix_(rows_above, columns)].any(axis=0)
    shape_below = content.is_number[np.ix_(rows_below, columns)].any(axis=0)
    return bool((shape_above & shape_below).sum() < MIN_SHAPE_SIMILARITY * (shape_above | shape_below).sum())


def _names_other_columns(
    content: CellContent,
    header: IndexArray,
    previous_header: IndexArray,
    rows_below: IndexArray,
    columns: IndexArray,
) -> bool:
    """Return whether the rows in `header` give a column of numbers another name than `previous_header` does.

    A change of unit, letter case or spacing is no other name, and neither is a typo in a long one.
    """
    numeric_columns = columns[content.is_number[np.ix_(rows_below, columns)].any(axis=0)]
    previous_names = [_read_names(content, row, numeric_columns) for row in previous_header]
    known_names = {name for row in previous_header for name in _read_names(content, row, columns)}
    for row in header:
        text_fraction = content.is_text[row, numeric_columns].mean()
        texts = list(filter(None, content.get_row_text(row, numeric_columns)))
        if text_fraction < MIN_NAMED_FRACTION or not is_name_row(texts):
            continue
        if content.is_number[row, columns].any():
            continue
        for name, *names_above in zip(
            _read_names(content, row, numeric_columns), *previous_names, strict=True
        ):
            if not name or name in names_above:
                continue
            if name in known_names or not any(_is_respelling(name, other) for other in names_above):
                return True
    return False


def _read_names(content: CellContent, row: int, columns: IndexArray) -> list[str]:
    return [normalize_header_name(text) for text in content.get_row_text(row, columns)]


def _is_respelling(name: str, other: str) -> bool:
    is_long = min(len(name), len(other)) >= MIN_FUZZY_NAME_LENGTH
    return is_long and fuzz.ratio(name, other) >= MIN_NAME_SIMILARITY
