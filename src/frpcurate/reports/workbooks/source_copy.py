"""An editable xlsx copy of a source in any format."""

import re
from collections.abc import Collection

import numpy as np

from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.cleaning import list_verbatim_texts
from frpcurate.curation.table import Table
from frpcurate.readers.addresses import format_address, format_column_letters
from frpcurate.readers.formatting import DECIMAL_MARK_NAME
from frpcurate.readers.grid import Grid, MergedRange, Source
from frpcurate.readers.numbers import find_footnote_marks
from frpcurate.reports.workbooks.xlsx_editor import CellContent, XlsxEditor, format_cell_content
from frpcurate.reports.workbooks.xlsx_parts import MAIN_NAMESPACE
from frpcurate.reports.workbooks.xml_text import sanitize_text

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_NAME_LENGTH = 31

_ILLEGAL_SHEET_NAME_CHARACTER = re.compile(r"[\\*?:/\[\]]")
_LEADING_ZERO = re.compile(r"0\d")
_PERCENT_NUMBER_FORMAT = 10
_STRUCK_FONT = '<font><strike/><sz val="11"/><name val="Calibri"/></font>'


def open_source_copy(source: Source, table: Table) -> tuple[XlsxEditor, dict[str, str]]:
    """Return an editor of `source` as an xlsx file, and the title of each sheet by its name in `source`.

    Of another format it has the values, as `table` read them, and the formatting that affects an audit.
    """
    if source.file_format == "xlsx":
        editor = XlsxEditor(source.content)
        if editor.has_styles:
            return editor, {grid.sheet: grid.sheet for grid in source.grids}
    verbatim_texts = list_verbatim_texts(table)
    editor = XlsxEditor()
    titles: dict[str, str] = {}
    for grid in source.grids:
        if grid.height > MAX_SHEET_ROWS:
            raise FrpcurateError(f"A workbook holds at most {MAX_SHEET_ROWS:,} rows. Omit --annotate.")
        title = _ILLEGAL_SHEET_NAME_CHARACTER.sub("_", sanitize_text(grid.sheet))[:MAX_SHEET_NAME_LENGTH]
        if title.casefold() in map(str.casefold, titles.values()):
            suffix = f" {len(titles) + 1}"
            title = title[: MAX_SHEET_NAME_LENGTH - len(suffix)] + suffix
        titles[grid.sheet] = title or "data"
        editor.set_sheet(
            titles[grid.sheet], _build_sheet(editor, grid, verbatim_texts), is_hidden=grid.is_hidden
        )
        if grid.decimal_mark == ",":
            editor.set_sheet_names(titles[grid.sheet], {DECIMAL_MARK_NAME: '","'})
    return editor, titles


def list_cell_contents(grid: Grid, verbatim_texts: Collection[str]) -> list[CellContent]:
    """Return the cell content for each code of `grid`: a number, unless that would change its reading."""
    is_text = ~np.isfinite(grid.string_numbers) | find_footnote_marks(grid.strings)
    contents: list[CellContent] = []
    for text, number, stays_text in zip(
        grid.strings.to_pylist(), grid.string_numbers.tolist(), is_text, strict=True
    ):
        # A label such as 007 or 1.10 keeps its zeros.
        is_label = text in verbatim_texts and f"{number:.15g}" != text
        contents.append(text if stays_text or is_label or _LEADING_ZERO.match(text) else number)
    return contents


def format_range(merged_range: MergedRange) -> str:
    """Return the reference of `merged_range`, such as `B2:B5`."""
    top, left, bottom, right = merged_range
    return f"{format_address(top, left)}:{format_address(bottom, right)}"


def _build_sheet(editor: XlsxEditor, grid: Grid, verbatim_texts: Collection[str]) -> str:
    contents = [format_cell_content(content) for content in list_cell_contents(grid, verbatim_texts)]
    letters = [format_column_letters(column) for column in range(grid.width)]
    styles = _assign_styles(editor, grid)
    rows = []
    for row, codes in enumerate(grid.codes.tolist()):
        cells = [
            f'<c r="{letters[column]}{row + 1}"{styles.get((row, column), "")}{contents[code]}'
            for column, code in enumerate(codes)
            if code
        ]
        visibility = ' hidden="1"' if any(row in hidden for hidden in grid.hidden_rows) else ""
        rows.append(f'<row r="{row + 1}"{visibility}>{"".join(cells)}</row>')
    hidden_columns = "".join(
        f'<col min="{column + 1}" max="{column + 1}" width="10" hidden="1"/>'
        for column in range(grid.width)
        if any(column in hidden for hidden in grid.hidden_columns)
    )
    merged_ranges = "".join(f'<mergeCell ref="{format_range(merged)}"/>' for merged in grid.merged_ranges)
    return (
        f'<worksheet xmlns="{MAIN_NAMESPACE}">{hidden_columns and f"<cols>{hidden_columns}</cols>"}'
        f"<sheetData>{''.join(rows)}</sheetData>"
        f"{merged_ranges and f'<mergeCells>{merged_ranges}</mergeCells>'}</worksheet>"
    )


def _assign_styles(editor: XlsxEditor, grid: Grid) -> dict[tuple[int, int], str]:
    """Return the style attribute of each cell of `grid` that is a percentage or is struck through."""
    no_cells = np.zeros(grid.codes.shape, dtype=bool)
    is_percent = no_cells if grid.is_percent is None else grid.is_percent
    is_struck = no_cells if grid.is_struck is None else grid.is_struck
    styles = {}
    for row, column in np.argwhere(is_percent | is_struck).tolist():
        number_format = _PERCENT_NUMBER_FORMAT if is_percent[row, column] else 0
        font_id = editor.add_style_item("fonts", _STRUCK_FONT) if is_struck[row, column] else 0
        style = f'<xf numFmtId="{number_format}" fontId="{font_id}" fillId="0" borderId="0" xfId="0"/>'
        styles[row, column] = f' s="{editor.add_style_item("cellXfs", style)}"'
    return styles
