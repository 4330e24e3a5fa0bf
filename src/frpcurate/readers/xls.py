"""The formatting of the worksheets in an xls file."""

import io
import struct
from itertools import pairwise

import xlrd
from xlrd.compdoc import CompDocError

from frpcurate.readers.annotations import read_xls_annotations
from frpcurate.readers.formatting import SheetFormatting, is_percent_format
from frpcurate.readers.superscripts import Position, TextRun

POSITIONS_BY_ESCAPEMENT: frozendict[int, Position] = frozendict({1: "superscript", 2: "subscript"})

_PARSE_ERRORS = (xlrd.XLRDError, CompDocError, struct.error, AssertionError, LookupError, ValueError)


def scan_xls(content: bytes) -> dict[str, SheetFormatting]:
    """Return the formatting of each worksheet of the xls file whose bytes are `content`."""
    try:
        workbook = xlrd.open_workbook(
            file_contents=content,
            formatting_info=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
            logfile=io.StringIO(),
        )
        return {sheet.name: _scan_sheet(workbook, sheet) for sheet in workbook.sheets()}
    except _PARSE_ERRORS as error:
        raise OSError(f"its formatting cannot be parsed: {error}") from error


def _scan_sheet(workbook: xlrd.Book, sheet: xlrd.sheet.Sheet) -> SheetFormatting:
    formatting = SheetFormatting(annotations=read_xls_annotations(workbook, sheet))
    for row, row_info in sheet.rowinfo_map.items():
        if row_info.hidden or (row_info.height == 0 and row_info.height_mismatch):
            formatting.hidden_rows.append(range(row, row + 1))
    for column, column_info in sheet.colinfo_map.items():
        if column_info.hidden or column_info.width == 0:
            formatting.hidden_columns.append(range(column, column + 1))
    percent_format_keys = {
        key for key, item in workbook.format_map.items() if is_percent_format(item.format_str or "")
    }
    for row in range(sheet.nrows):
        for column in range(sheet.row_len(row)):
            style = workbook.xf_list[sheet.cell_xf_index(row, column)]
            if style.format_key in percent_format_keys:
                formatting.percent_cells.append((row, column))
            if font_changes := sheet.rich_text_runlist_map.get((row, column)):
                text = sheet.cell_value(row, column)
                runs = _split_runs(workbook, text, [(0, style.font_index), *font_changes])
                formatting.rich_text[row, column] = runs
            elif workbook.font_list[style.font_index].struck_out:
                formatting.struck_cells.append((row, column))
    return formatting


def _split_runs(workbook: xlrd.Book, text: str, font_changes: list[tuple[int, int]]) -> list[TextRun]:
    """Split `text` at `font_changes`, which are pairs of a character offset and a font index."""
    runs = []
    for (start, font_index), (end, _) in pairwise([*font_changes, (len(text), 0)]):
        if start < end:
            font = workbook.font_list[font_index]
            position = POSITIONS_BY_ESCAPEMENT.get(font.escapement, "baseline")
            runs.append(TextRun(text[start:end], position, bool(font.struck_out)))
    return runs
