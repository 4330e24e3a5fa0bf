"""The section of drafted rules that says where the full reference of each study is."""

from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from frpcurate.curation.inference.layout import ColumnRoles, StudyAssignment, TableLayout, keywords
from frpcurate.curation.inference.layout.bibliography import (
    MIN_REFERENCE_LENGTH,
    find_cells_outside_tables,
    match_bibliography,
)
from frpcurate.readers.grid import Source

# A list is the bibliography if it has at least this fraction of the studies.
MIN_LISTED_FRACTION = 0.3
# A column gives references if at least this fraction of the studies with a value in it have just one.
MIN_SINGLE_VALUE_FRACTION = 0.75
# A column holds text, DOIs or citations if at least this fraction of its values do.
MIN_MATCH_FRACTION = 0.5
_REFERENCE_HEADERS = (keywords.AUTHOR, keywords.REFERENCE, keywords.TITLE, keywords.BIBLIOGRAPHIC)


def find_bibliography_sheet(
    source: Source, layouts: Sequence[TableLayout], studies: Sequence[str]
) -> str | None:
    """Return the sheet whose cells outside `layouts` list most of `studies`, or None if none lists enough.

    A text file counts as one sheet that is named after the file.
    """
    tables = [(layout.grid, layout.rows, layout.columns) for layout in layouts]
    match_counts = {
        grid.sheet: len(match_bibliography(grid, find_cells_outside_tables(grid, tables), studies))
        for grid in source.grids
        if grid.height and not grid.is_hidden and studies
    }
    sheet = max(match_counts, key=match_counts.__getitem__, default=None)
    if sheet is None or match_counts[sheet] < MIN_LISTED_FRACTION * len(studies):
        return None
    return sheet or PurePath(source.name).stem


def find_reference_columns(layout: TableLayout, roles: ColumnRoles, studies: StudyAssignment) -> list[int]:
    """Return the columns of `layout` that together give the full reference of its `studies`, if any do."""
    study_columns = roles.study.columns if roles.study else ()
    label_columns = roles.specimen.columns if roles.specimen else ()
    columns = []
    has_long_text = False
    for summary in layout.column_summaries:
        header = summary.header
        if header.column in label_columns or not layout.content.is_text[layout.rows, header.column].any():
            continue
        has_dois = summary.compute_match_fraction(keywords.DOI) >= MIN_MATCH_FRACTION
        has_citations = summary.compute_match_fraction(keywords.CITATION) >= MIN_MATCH_FRACTION
        has_header = any(map(summary.matches_header, _REFERENCE_HEADERS)) or (
            has_citations and summary.matches_header(keywords.SOURCE)
        )
        is_text = summary.text_fraction >= MIN_MATCH_FRACTION
        if (
            is_text
            and (has_dois or has_header)
            and _is_constant_within_studies(layout, header.column, studies)
        ):
            columns.append(header.column)
            is_long = has_dois or summary.median_length >= MIN_REFERENCE_LENGTH
            has_long_text |= is_long and header.column not in study_columns
    if not has_long_text:
        return []
    # A year column that is part of the study is part of its reference too.
    return sorted({*columns, *study_columns[1:]})


def _is_constant_within_studies(layout: TableLayout, column: int, studies: StudyAssignment) -> bool:
    codes = layout.grid.unmerged_codes[layout.rows, column]
    is_filled = codes > 0
    value_counts = pd.Series(codes[is_filled]).groupby(studies.citations[is_filled]).nunique()
    return bool((value_counts == 1).mean() >= MIN_SINGLE_VALUE_FRACTION)
