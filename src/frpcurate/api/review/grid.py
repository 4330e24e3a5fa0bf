"""Blocks of a sheet's cells for display, marked with the reading, the findings and the decisions."""

from typing import NamedTuple

import numpy as np

from frpcurate.api.review.evidence import format_cell
from frpcurate.api.review.sheets import NO_ROW, SheetMap, TableCell
from frpcurate.api.review.state import ReviewState
from frpcurate.config.schema import KEY_COLUMNS
from frpcurate.core.errors import FrpcurateError
from frpcurate.readers.addresses import format_column_letters

# The most characters of a cell that a block holds.
MAX_TEXT_LENGTH = 200
# A column is as wide as this quantile of the text lengths in its first rows.
LENGTH_QUANTILE = 0.9
SAMPLE_ROW_COUNT = 200
# A header widens its column to at most this many characters.
MAX_HEADER_LENGTH = 16


class CellDetails(NamedTuple):
    """All that is known of one cell of a sheet. `cell` is None outside the table."""

    address: str
    text: str
    cell: TableCell | None
    header_of: str | None
    study: str = ""
    specimen: str = ""
    unit: str = ""
    corrected_text: str | None = None
    reason: str = ""
    is_excluded: bool = False
    finding_id: str = ""
    finding_message: str = ""


def get_sheet(state: ReviewState, name: str) -> SheetMap:
    """Return the sheet `name`, or raise a `FrpcurateError`."""
    sheets = state.get_analysis().sheets
    if name not in sheets:
        raise FrpcurateError(f"The source has no sheet {name!r}.")
    return sheets[name]


def describe_sheet_columns(sheet: SheetMap) -> list[tuple[str, str, int]]:
    """Return the letters of each column of `sheet`, its name in the table, and its typical text length."""
    grid = sheet.grid
    region = next((region for region in sheet.regions if not region.is_transposed), None)
    header_stop = region.header_rows.stop if region else 0
    rows = np.flatnonzero(region.row_indices != NO_ROW) if region else np.arange(grid.height)
    columns = []
    for index, codes in enumerate(grid.codes[rows[:SAMPLE_ROW_COUNT]].T):
        distinct_codes = np.unique(codes)
        is_number = np.isfinite(grid.string_numbers[distinct_codes])
        # A number that is cut off would be misread, and so would a header without its unit.
        lengths = [len(format_cell(text)) for text in grid.get_text(distinct_codes[is_number])]
        header_texts = grid.get_text(grid.codes[max(header_stop - 1, 0) : header_stop, index])
        lengths += [min(len(text) + 1, MAX_HEADER_LENGTH) for text in header_texts]
        if text_lengths := [len(text) for text in grid.get_text(distinct_codes[~is_number]) if text]:
            lengths.append(int(np.quantile(text_lengths, LENGTH_QUANTILE)))
        name = region.column_names.get(index, "") if region else ""
        columns.append((format_column_letters(index), name, max(lengths, default=0)))
    return columns


def get_block(
    state: ReviewState, sheet_name: str, rows: range, columns: range
) -> list[list[tuple[str, str]]]:
    """Return the text and the space-separated marks of the zero-based `rows` and `columns` of a sheet."""
    sheet = get_sheet(state, sheet_name)
    codes = sheet.grid.codes[rows.start : rows.stop, columns.start : columns.stop]
    is_number = np.isfinite(sheet.grid.string_numbers[codes]).tolist()
    marker = _CellMarker(state, sheet)
    block = []
    for row_offset, texts in enumerate(sheet.grid.get_text(codes).tolist()):
        cells = []
        for column_offset, text in enumerate(texts):
            text, marks = marker.mark_cell(rows[row_offset], columns[column_offset], text)
            if is_number[row_offset][column_offset]:
                text = format_cell(text)
                marks.append("number")
            cells.append((text[:MAX_TEXT_LENGTH], " ".join(marks)))
        block.append(cells)
    return block


def get_cell_details(state: ReviewState, sheet_name: str, row: int, column: int) -> CellDetails:
    """Describe the cell at the zero-based `row` and `column` of a sheet."""
    sheet = get_sheet(state, sheet_name)
    grid = sheet.grid
    text = "".join(grid.get_text(grid.codes[row : row + 1, column : column + 1]).ravel())
    cell = sheet.find_table_cell(row, column)
    details = CellDetails(grid.format_address(row, column), text, cell, sheet.find_header(row, column))
    if cell is None:
        return details
    table = state.get_analysis().audit.table
    finding = state.open_findings.get(cell)
    correction = state.decisions.corrections.get(cell)
    return details._replace(
        study=format_cell(table.frame["study"].iat[cell.row_index]),
        specimen=format_cell(table.frame["specimen"].iat[cell.row_index]),
        unit=table.origins[cell.column].source_unit or "",
        corrected_text=(correction.now or "") if correction else None,
        reason=correction.reason if correction else "",
        is_excluded=cell.row_index in state.decisions.exclusions,
        finding_id=finding.id if finding else "",
        finding_message=finding.message if finding else "",
    )


class _CellMarker:
    def __init__(self, state: ReviewState, sheet: SheetMap) -> None:
        analysis = state.get_analysis()
        self._state = state
        self._sheet = sheet
        self._study_numbers = analysis.study_numbers
        self._target = analysis.audit.schema.target
        self._is_excluded_by_rule = analysis.is_excluded_by_rule

    def mark_cell(self, row: int, column: int, text: str) -> tuple[str, list[str]]:
        """Return the text, after any correction, and the marks of the cell at `row` and `column`."""
        cell = self._sheet.find_table_cell(row, column)
        if cell is None:
            name = self._sheet.find_header(row, column)
            if name is None:
                return text, ["unread"]
            return text, ["header", *self._mark_role(name)]
        marks = self._mark_role(cell.column)
        if self._study_numbers[cell.row_index] % 2:
            marks.append("banded")
        decisions = self._state.decisions
        if cell.row_index in decisions.exclusions or self._is_excluded_by_rule[cell.row_index]:
            marks.append("excluded")
        if correction := decisions.corrections.get(cell):
            return correction.now or "", [*marks, "corrected"]
        if finding := self._state.open_findings.get(cell):
            marks.append(finding.severity)
        return text, marks

    def _mark_role(self, name: str) -> list[str]:
        if name in KEY_COLUMNS:
            return [name]
        return ["target"] if name == self._target else []
