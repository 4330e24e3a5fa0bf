"""Assign each row its study, wherever the citation is placed relative to its block of rows."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from frpcurate.core.arrays import BoolArray, IndexArray, ObjectArray
from frpcurate.core.years import YEAR_REGEX
from frpcurate.curation.inference.layout import keywords
from frpcurate.curation.inference.layout.block_boundaries import (
    compute_changes,
    do_citations_start_blocks,
    find_block_starts,
)
from frpcurate.curation.inference.layout.rows import SkipReason
from frpcurate.curation.inference.layout.table import TableLayout
from frpcurate.readers.grid import Grid

# Each row cites its study if more than this fraction of the citations repeat the one directly above.
MIN_REPEATED_FRACTION = 0.5
# The fraction of the labels that must begin with a citation for the labels to give the studies.
MIN_CITING_LABEL_FRACTION = 0.7
# The most cells in a row that cites a study as a heading.
MAX_HEADING_CELLS = 3
# In a table with fewer columns than this, a row with one cell may be a specimen.
MIN_COLUMNS_FOR_HEADINGS = 3

# A cell such as "(1998)" continues the citation above it.
_CONTINUATION = re.compile(rf"\([^()]*\)|{YEAR_REGEX.pattern}[a-z]?|(?:et al|and |& ).*")
_LABEL_PREFIX = re.compile(rf"^([^\d,]{{3,}},? ?\(?{YEAR_REGEX.pattern}[a-z]?\)?)[\s,;:_-]")


class CitationPlacement(StrEnum):
    """Where a table cites its studies. The values complete the sentence "It is cited ..."."""

    EACH_ROW = "on every row, or merged over its rows"
    FIRST_ROW = "on the first row of its block"
    WITHIN = "once, anywhere in its block"
    OWN_ROW = "on a row of its own, above its block"
    IN_LABEL = "at the start of each label"
    TITLE = "in the title of its table"
    SHEET_NAME = "in the name of its sheet"


@dataclass(frozen=True, eq=False)
class StudyAssignment:
    """The study of each specimen row of a table."""

    placement: CitationPlacement
    citations: ObjectArray
    """The citation of each specimen row, or "" for none."""
    irregular: BoolArray
    """The rows whose citation does not follow from `placement` alone."""
    headings: tuple[int, ...] = ()
    """The rows of the sheet that hold a citation and no specimen."""


def read_studies(layout: TableLayout, columns: tuple[int, ...]) -> StudyAssignment:
    """Return the study of each row of `layout`, from the citations in `columns`."""
    grid = layout.grid
    row_count = len(layout.rows)
    codes = grid.unmerged_codes[layout.rows, columns[0]]
    is_ditto = layout.content.match_codes(keywords.DITTO, codes)
    cited_indices = np.flatnonzero((codes > 0) & ~is_ditto)
    cited_rows = layout.rows[cited_indices]
    texts, has_inferred_year = _join_citation_parts(grid, grid.unmerged_codes[np.ix_(cited_rows, columns)])
    filled_down = _repeat_over_blocks(texts, cited_indices, row_count)
    is_irregular = is_ditto.copy()
    is_irregular[cited_indices[has_inferred_year]] = True
    if len(cited_indices) in (0, row_count):
        return StudyAssignment(CitationPlacement.EACH_ROW, filled_down, is_irregular)

    is_repeated = (np.diff(cited_indices) == 1) & (texts[1:] == texts[:-1])
    if len(is_repeated) and is_repeated.mean() > MIN_REPEATED_FRACTION:
        is_typed = grid.is_filled[cited_rows, columns[0]]
        assignment = _fill_gaps(filled_down, cited_indices, texts, is_ditto, is_typed)
        return replace(assignment, irregular=assignment.irregular | is_irregular)

    cited_indices, texts = _join_continuations(cited_indices, texts)
    changes = compute_changes(layout, columns)
    if is_ditto.any() or do_citations_start_blocks(changes, cited_indices):
        placement = CitationPlacement.FIRST_ROW
        starts = cited_indices
    else:
        placement = CitationPlacement.WITHIN
        starts = find_block_starts(changes, cited_indices)
    citations = _repeat_over_blocks(texts, starts, row_count)
    is_irregular |= citations != filled_down
    return StudyAssignment(placement, citations, _expand_to_blocks(is_irregular, citations))


def _join_citation_parts(grid: Grid, codes: NDArray[np.int32]) -> tuple[ObjectArray, BoolArray]:
    """Join the authors and the year in each row of `codes`.

    Also return a mask of the rows that took their year from another row with the same run of authors.
    """
    if codes.shape[1] == 1:
        return grid.get_text(codes[:, 0]), np.zeros(len(codes), dtype=bool)
    author_runs = np.cumsum(np.diff(codes[:, 0], prepend=-1) != 0)
    has_year = codes[:, 1] > 0
    years = pd.Series(codes[:, 1]).where(has_year).groupby(author_runs)
    has_inferred_year = ~has_year & (years.transform("nunique") == 1).to_numpy()
    codes = codes.copy()
    codes[has_inferred_year, 1] = years.transform("first")[has_inferred_year]
    distinct_codes, inverse = np.unique(codes, axis=0, return_inverse=True)
    texts = [" ".join(" ".join(parts).split()) for parts in grid.get_text(distinct_codes)]
    return np.array(texts, dtype=object)[inverse], has_inferred_year


def _repeat_over_blocks(texts: ObjectArray, starts: IndexArray, row_count: int) -> ObjectArray:
    """Repeat each of `texts` from its index in `starts` to the next. Rows before the first get ""."""
    block_sizes = np.diff(np.r_[0, starts, row_count])
    return np.repeat(np.array(["", *texts], dtype=object), block_sizes)


def _expand_to_blocks(mask: BoolArray, citations: ObjectArray) -> BoolArray:
    """Return a mask of all rows of each run of equal `citations` that has a row in `mask`."""
    block_ids = np.cumsum(np.r_[True, citations[1:] != citations[:-1]])
    return np.isin(block_ids, block_ids[mask])


def _fill_gaps(
    filled_down: ObjectArray,
    cited_indices: IndexArray,
    texts: ObjectArray,
    is_ditto: BoolArray,
    is_typed: BoolArray,
) -> StudyAssignment:
    """Return the studies of a table in which most rows have a citation.

    An uncited row takes the study above only if it has a ditto mark, if that study is cited just once, or
    if the same study resumes below. `is_typed` marks the `texts` that do not come from a merged cell.
    """
    indices = np.arange(len(is_ditto))
    above = np.searchsorted(cited_indices, indices, side="right") - 1
    is_first_mention = np.r_[True, texts[1:] != texts[:-1]] & is_typed
    is_resumed = np.r_[texts[1:] == texts[:-1], False]
    is_gap = ~np.isin(indices, cited_indices)
    is_filled = is_gap & (above >= 0) & (is_ditto | is_first_mention[above] | is_resumed[above])
    if np.array_equal(is_filled, is_gap) and not is_ditto.any():
        return StudyAssignment(CitationPlacement.FIRST_ROW, filled_down, is_ditto)
    citations = np.where(is_gap & ~is_filled, "", filled_down)
    return StudyAssignment(CitationPlacement.EACH_ROW, citations, is_filled)


def _join_continuations(cited_indices: IndexArray, texts: ObjectArray) -> tuple[IndexArray, ObjectArray]:
    """Append each of `texts` that continues the cell above to that cell. Return the remaining citations."""
    texts = texts.copy()
    is_kept = np.ones(len(cited_indices), dtype=bool)
    adjacent_indices = np.flatnonzero(np.diff(cited_indices) == 1) + 1
    for index in adjacent_indices[::-1]:
        if _CONTINUATION.fullmatch(texts[index]) and keywords.LETTER.match(texts[index - 1]):
            texts[index - 1] = f"{texts[index - 1]} {texts[index]}"
            is_kept[index] = False
    return cited_indices[is_kept], texts[is_kept]


def read_heading_studies(layout: TableLayout) -> StudyAssignment | None:
    """Return the studies that `layout` cites on rows of their own, or None if it has no such rows."""
    grid = layout.grid
    columns = np.array(layout.columns)
    rows = np.array(layout.list_skipped_rows(SkipReason.NOTE), dtype=np.intp)
    cell_counts = grid.is_filled[np.ix_(rows, columns)].sum(axis=1)
    rows = rows[(rows < layout.rows[-1]) & (cell_counts <= MAX_HEADING_CELLS)]
    cells = grid.get_text(grid.codes[np.ix_(rows, columns)])
    texts = np.array([" ".join(filter(None, row_cells)) for row_cells in cells], dtype=object)
    is_citation = np.array([bool(keywords.CITATION.search(text)) for text in texts], dtype=bool)
    is_remark = np.array([_is_remark(text) for text in texts], dtype=bool)
    starts = np.searchsorted(layout.rows, rows)

    # Of several rows between two blocks, the heading is the last that reads as a citation.
    order = np.lexsort((rows, is_citation, starts))
    order = order[~is_remark[order]]
    if not len(order):
        return None
    selected = order[np.r_[np.diff(starts[order]) > 0, True]]
    is_single_title = len(selected) == 1 and not is_citation[selected].any()
    # If the header is repeated under each heading, the first heading stands above the table.
    has_uncited_rows = starts[selected[0]] > 0
    title = _find_citing_title(layout) if has_uncited_rows and is_citation[selected].all() else ""
    if is_single_title or (has_uncited_rows and not title):
        return None
    citations = _repeat_over_blocks(texts[selected], starts[selected], len(layout.rows))
    citations[: starts[selected[0]]] = title
    has_several_cells = (cells[selected] != "").sum(axis=1).max() > 1
    is_irregular = np.full(
        len(citations), bool(title) or has_several_cells or len(columns) < MIN_COLUMNS_FOR_HEADINGS
    )
    return StudyAssignment(CitationPlacement.OWN_ROW, citations, is_irregular, tuple(rows[selected].tolist()))


def _is_remark(text: str) -> bool:
    return bool(keywords.REMARK.match(text)) or text.startswith("*")


def extract_citation(label: str) -> str:
    """Return the citation with which `label` begins, or ""."""
    match = _LABEL_PREFIX.match(label)
    return match[1] if match else ""


def read_label_studies(layout: TableLayout, column: int) -> StudyAssignment | None:
    """Return the studies that begin the labels in `column`, as in `Doe et al. 2004, B2`; None if few do."""
    labels = layout.grid.get_text(layout.grid.unmerged_codes[layout.rows, column])
    citations = np.array([extract_citation(label) for label in labels], dtype=object)
    has_surname = [bool(keywords.SURNAME.search(citation)) for citation in citations]
    if np.mean(has_surname) < MIN_CITING_LABEL_FRACTION:
        return None
    return StudyAssignment(CitationPlacement.IN_LABEL, citations, np.ones(len(citations), dtype=bool))


def read_title_studies(layout: TableLayout) -> StudyAssignment | None:
    """Return the title of `layout` as the study of every row, or None if it has no title that cites one."""
    title = _find_citing_title(layout)
    if not title:
        return None
    citations = np.full(len(layout.rows), title, dtype=object)
    return StudyAssignment(CitationPlacement.TITLE, citations, np.ones(len(citations), dtype=bool))


def _find_citing_title(layout: TableLayout) -> str:
    """Return the last non-empty row above the header of `layout` if it reads as a citation, or else ""."""
    columns = np.array(layout.columns)
    header_start = layout.header_rows[0] if layout.header_rows else layout.span.start
    cell_counts = layout.grid.is_filled[layout.span.start : header_start, columns].sum(axis=1)
    if not cell_counts.any():
        return ""
    row = layout.span.start + int(np.flatnonzero(cell_counts)[-1])
    cells = list(filter(None, layout.content.get_row_text(row, columns)))
    title = " ".join(cells)
    is_citation = (
        len(cells) <= MAX_HEADING_CELLS and keywords.CITATION.search(title) and not _is_remark(title)
    )
    return title if is_citation else ""


def read_sheet_name_studies(layout: TableLayout) -> StudyAssignment | None:
    """Return the sheet's name as the study of every row of `layout`, or None if it is no citation."""
    sheet = layout.grid.sheet
    if not keywords.CITATION.search(sheet):
        return None
    citations = np.full(len(layout.rows), sheet, dtype=object)
    return StudyAssignment(CitationPlacement.SHEET_NAME, citations, np.ones(len(citations), dtype=bool))
