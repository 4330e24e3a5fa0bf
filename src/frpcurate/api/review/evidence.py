"""The evidence that is shown with an item: its study's rows, its column's values, and rows side by side."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from frpcurate.api.review.analysis import ComparisonAnalysis
from frpcurate.api.review.items import Item
from frpcurate.api.review.sheets import TableCell
from frpcurate.api.review.state import ReviewState
from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.precision import format_number
from frpcurate.curation.reconciliation.values import parse_number
from frpcurate.curation.source_checking.library import render_crops
from frpcurate.curation.table import Table

type CellMark = Literal["", "corrected", "flagged", "selected"]

# The most rows of a study that are shown with an item, and how many of them precede its row.
MAX_STUDY_ROW_COUNT = 12
PRECEDING_ROW_COUNT = 3
# Values of two sources that are closer than this fraction are not marked as different.
RELATIVE_TOLERANCE = 0.005
# A longer number in a cell is the result of a formula.
MAX_TYPED_NUMBER_LENGTH = 12


class DisplayCell(NamedTuple):
    """The `text` of a cell, and its `mark`."""

    text: str
    mark: CellMark = ""


class DisplayRow(NamedTuple):
    """A row of a study, with its `number` in the source."""

    number: int
    specimen: str
    cells: list[DisplayCell]
    is_selected: bool
    is_excluded: bool


class StudyRows(NamedTuple):
    """Some `rows` of a study that has `row_count` in all, under `headings` of a name and a unit."""

    headings: list[tuple[str, str]]
    rows: list[DisplayRow]
    row_count: int


class FieldPair(NamedTuple):
    """One quantity of two rows that are shown side by side."""

    name: str
    unit: str
    left: str
    right: str
    is_different: bool


@dataclass(frozen=True, eq=False)
class ColumnValues:
    """The `values` of a column in the source's `unit`, and the one at `row_index` with its `suggestion`."""

    values: FloatArray
    is_in_study: BoolArray
    row_index: int
    suggestion: float
    unit: str


def get_cell_texts(table: Table, rows: IndexArray) -> dict[str, list[str]]:
    """Return `rows` of `table` by column: as typed in the source, or else as derived or filled in."""
    values = table.frame.take(rows).to_numpy(object, na_value=None)
    raw_texts = table.raw_text.take(rows).to_numpy(object, na_value=None)
    cells = dict(zip(table.frame.columns, values.T.tolist(), strict=True))
    for name, texts in zip(table.raw_text.columns, raw_texts.T.tolist(), strict=True):
        cells[name] = [text or value for text, value in zip(texts, cells[name], strict=True)]
    return {name: list(map(format_cell, column)) for name, column in cells.items()}


def get_study_rows(state: ReviewState, item: Item) -> StudyRows | None:
    """Return the row of `item` among the nearest rows of its study, or None if it has no row."""
    if item.row_index is None:
        return None
    table = state.get_analysis().audit.table
    study_rows = np.flatnonzero(_find_study_rows(table, item.row_index))
    position = int(np.searchsorted(study_rows, item.row_index))
    start = max(0, min(position - PRECEDING_ROW_COUNT, len(study_rows) - MAX_STUDY_ROW_COUNT))
    rows = study_rows[start : start + MAX_STUDY_ROW_COUNT]
    columns = [name for name in table.columns if table.origins[name].letters or table.origins[name].formula]
    if item.column == "study":
        columns.insert(0, "study")
    texts = get_cell_texts(table, rows)
    display_rows = []
    for offset, row in enumerate(rows.tolist()):
        cells = [_mark_cell(state, item, TableCell(row, name), texts[name][offset]) for name in columns]
        display_rows.append(
            DisplayRow(
                number=int(texts["row"][offset]),
                specimen=_mark_cell(state, item, TableCell(row, "specimen"), texts["specimen"][offset]).text,
                cells=cells,
                is_selected=row == item.row_index,
                is_excluded=row in state.decisions.exclusions,
            )
        )
    return StudyRows(
        [(name, _get_source_unit(table, name)) for name in columns], display_rows, len(study_rows)
    )


def get_column_values(state: ReviewState, item: Item) -> ColumnValues | None:
    """Return the values of the column of `item`, or None unless it has numbers."""
    table = state.get_analysis().audit.table
    if item.row_index is None or item.column not in table.columns or not table.is_number(item.column):
        return None
    values = table.convert_to_source_unit(item.column, table.frame[item.column].to_numpy(float)).copy()
    # The table holds the corrected value of a settled item.
    if not np.isnan(typed_value := parse_number(item.value)):
        values[item.row_index] = typed_value
    if not np.isfinite(values).any():
        return None
    is_in_study = _find_study_rows(table, item.row_index)
    suggestion = parse_number(item.suggestion)
    return ColumnValues(values, is_in_study, item.row_index, suggestion, _get_source_unit(table, item.column))


def pair_duplicate_rows(state: ReviewState, item: Item) -> list[FieldPair]:
    """Return the row of the duplicate `item` beside the row that it repeats."""
    table = state.get_analysis().audit.table
    rows = np.array([item.row_index, item.other_row_index])
    texts = get_cell_texts(table, rows)
    values = table.frame.take(rows)
    pairs = []
    for name in table.raw_text.columns.union(["study"], sort=False):
        left, right = texts[name]
        is_different = left != right and values[name].nunique(dropna=False) > 1
        if left or right:
            pairs.append(FieldPair(name, _get_source_unit(table, name), left, right, is_different))
    return pairs


def pair_compared_rows(state: ReviewState, comparison: ComparisonAnalysis, item: Item) -> list[FieldPair]:
    """Return our row of `item` beside that of the other source, both in the units of ours."""
    table = state.get_analysis().audit.table
    rows = np.array([item.row_index])
    other_row = comparison.table.frame.iloc[item.other_row_index]
    pairs = [
        FieldPair(
            name, "", format_cell(table.frame[name].iat[item.row_index]), format_cell(other_row[name]), False
        )
        for name in ("row", "study", "specimen")
    ]
    for alignment in comparison.alignments:
        name = alignment.a
        left = table.frame[name].iat[item.row_index]
        right = other_row[alignment.b]
        if alignment.is_number:
            numbers = np.append(left, alignment.convert_values(np.array([right], dtype=float)))
            left, right = table.convert_to_source_unit(name, numbers, rows.repeat(2)).tolist()
            is_different = not np.isclose(left, right, rtol=RELATIVE_TOLERANCE, atol=0, equal_nan=True)
        else:
            is_different = format_cell(left).casefold() != format_cell(right).casefold()
        unit = _get_source_unit(table, name)
        if format_cell(left) or format_cell(right):
            pairs.append(FieldPair(name, unit, format_cell(left), format_cell(right), is_different))
    return pairs


def find_paper_cell(state: ReviewState, item: Item) -> TableCell | None:
    """Return the cell of `item` if its paper prints it, or else such a cell of its row, or else None."""
    analysis = state.get_analysis()
    if item.row_index is None:
        return None
    table = analysis.audit.table
    columns = [item.column, table.schema.target, *table.columns]
    cells = (TableCell(item.row_index, column) for column in columns)
    return next((cell for cell in cells if cell in analysis.paper_locations), None)


def render_paper_crop(state: ReviewState, cell: TableCell) -> bytes | None:
    """Return a PNG image of the part of the paper that prints `cell`, or None if there is none."""
    location = state.get_analysis().paper_locations.get(cell)
    return render_crops([location])[0] if location else None


def _mark_cell(state: ReviewState, item: Item, cell: TableCell, text: str) -> DisplayCell:
    if correction := state.decisions.corrections.get(cell):
        return DisplayCell(correction.now or "", "corrected")
    if cell == (item.row_index, item.column):
        return DisplayCell(text, "selected")
    return DisplayCell(text, "flagged" if cell in state.open_findings else "")


def _find_study_rows(table: Table, row_index: int) -> BoolArray:
    """Return a mask of the rows that have the study of `row_index`, or that have none like it."""
    studies = table.frame["study"].fillna("")
    return np.asarray(studies == studies.iat[row_index])


def _get_source_unit(table: Table, column: str) -> str:
    origin = table.origins[column]
    return origin.source_unit or origin.unit or ""


def format_cell(value: object) -> str:
    """Format `value` for display. A computed number loses the digits that no one typed."""
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return format_number(value)
    text = str(value)
    is_long_number = len(text) > MAX_TYPED_NUMBER_LENGTH and "." in text
    return format_number(number) if is_long_number and not np.isnan(number := parse_number(text)) else text
