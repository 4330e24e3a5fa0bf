"""A worksheet that lists a table, is set up for printing, and may have columns for the user's answers."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import pandas as pd

from frpcurate.readers.addresses import format_address, format_column_letters
from frpcurate.reports.workbooks.xlsx_editor import XlsxEditor, format_cell_content
from frpcurate.reports.workbooks.xlsx_parts import MAIN_NAMESPACE
from frpcurate.reports.workbooks.xml_text import escape_text

HEADER_FILL = "E8ECF1"
ANSWER_FILL = "FFFDF0"
LINE_HEIGHT_POINTS = 15
ROW_PADDING_POINTS = 4
# The height of a row is that of its longest text, up to this many lines.
MAX_LINES_PER_ROW = 12
# A cell of a spreadsheet holds at most 32,767 characters.
MAX_CELL_LENGTH = 32_000

_TEXT_NUMBER_FORMAT = 49
_FONTS = frozendict(
    plain='<font><sz val="11"/><name val="Calibri"/></font>',
    bold='<font><b/><sz val="11"/><name val="Calibri"/></font>',
    link='<font><u/><sz val="11"/><color rgb="FF1F5F99"/><name val="Calibri"/></font>',
)
_BORDER = '<border><left/><right/><top/><bottom style="thin"><color rgb="FFD0D0D0"/></bottom></border>'
_PRINT_SETUP = (
    '<pageMargins left="0.3" right="0.3" top="0.5" bottom="0.6" header="0.3" footer="0.3"/>'
    '<pageSetup paperSize="9" orientation="landscape" fitToHeight="0"/>'
    "<headerFooter><oddFooter>&amp;C&amp;P / &amp;N</oddFooter></headerFooter>"
)


class SheetColumn(NamedTuple):
    """A column of a sheet. One with a `width` of 0 is hidden.

    An answer column has the text format, so that `1-2` and `0.3%` stay as they are typed. `choices` are its
    drop-down list, and `prompt` shows while one of its cells is selected. `fills` has a color by value.
    """

    name: str
    width: int
    is_answer: bool = False
    choices: Sequence[str] = ()
    prompt: str = ""
    fills: Mapping[str, str] = frozendict()


def build_table_sheet(
    editor: XlsxEditor,
    table: pd.DataFrame,
    columns: Sequence[SheetColumn],
    *,
    title: str = "",
    links: Sequence[str | None] | None = None,
    is_selected: bool = False,
) -> str:
    """Return the XML of a sheet with `columns` of `table`, and add its styles to `editor`.

    A `title` takes the first row. `links` has the location that each row's first cell links to, if any.
    """

    @cache
    def get_style(
        font: str = "plain", fill: str | None = None, is_text: bool = False, wraps: bool = True
    ) -> int:
        return editor.add_style_item(
            "cellXfs",
            f'<xf numFmtId="{_TEXT_NUMBER_FORMAT if is_text else 0}" '
            f'fontId="{editor.add_style_item("fonts", _FONTS[font])}" '
            f'fillId="{editor.add_fill(fill) if fill else 0}" '
            f'borderId="{editor.add_style_item("borders", _BORDER)}" xfId="0" applyNumberFormat="1" '
            'applyFont="1" applyFill="1" applyBorder="1" applyAlignment="1">'
            f'<alignment horizontal="left" vertical="top" wrapText="{int(wraps)}"/></xf>',
        )

    letters = [format_column_letters(index) for index in range(len(columns))]

    def format_row(
        row_number: int, values: Sequence[object], styles: Sequence[int], line_count: int = 1
    ) -> str:
        cells = (
            f'<c r="{letter}{row_number}" s="{style}"{_format_value(value)}'
            for letter, value, style in zip(letters, values, styles, strict=False)
        )
        height = line_count * LINE_HEIGHT_POINTS + ROW_PADDING_POINTS
        return f'<row r="{row_number}" ht="{height}" customHeight="1">{"".join(cells)}</row>'

    names = [column.name for column in columns]
    rows = [format_row(1, [title], [get_style("bold", wraps=False)])] if title else []
    header_number = len(rows) + 1
    rows.append(format_row(header_number, names, [get_style("bold", HEADER_FILL)] * len(names)))
    hyperlinks = []
    records = table.reindex(columns=names).to_numpy(object, na_value=None).tolist()
    for index, values in enumerate(records):
        styles = [
            get_style("plain", ANSWER_FILL, True)
            if column.is_answer
            else get_style("plain", column.fills.get(value), False, bool(column.width))
            for column, value in zip(columns, values, strict=True)
        ]
        if links and (link := links[index]):
            styles[0] = get_style("link")
            hyperlinks.append(f'<hyperlink ref="A{len(rows) + 1}" location="{escape_text(link)}"/>')
        rows.append(format_row(len(rows) + 1, values, styles, _count_lines(values, columns)))
    return (
        f'<worksheet xmlns="{MAIN_NAMESPACE}"><sheetPr><pageSetUpPr fitToPage="1"/></sheetPr>'
        f'<sheetViews><sheetView workbookViewId="0" tabSelected="{int(is_selected)}">'
        f'<pane ySplit="{header_number}" topLeftCell="A{header_number + 1}" activePane="bottomLeft" '
        'state="frozen"/></sheetView></sheetViews>'
        f"<cols>{''.join(map(_format_column, range(1, len(columns) + 1), columns, strict=True))}</cols>"
        f"<sheetData>{''.join(rows)}</sheetData>"
        f'<autoFilter ref="A{header_number}:{format_address(len(rows) - 1, len(columns) - 1)}"/>'
        f"{_wrap_elements('dataValidations', _list_validations(columns, range(header_number, len(rows))))}"
        f"{_wrap_elements('hyperlinks', hyperlinks)}{_PRINT_SETUP}</worksheet>"
    )


def _format_value(value: object) -> str:
    if isinstance(value, int | float) and math.isfinite(value):
        return format_cell_content(value)
    return format_cell_content(None if value in (None, "") else str(value)[:MAX_CELL_LENGTH])


def _count_lines(values: Sequence[object], columns: Sequence[SheetColumn]) -> int:
    """Estimate the number of lines that the longest of `values` takes in its visible column."""
    line_counts = (
        math.ceil(len(value) / column.width)
        for value, column in zip(values, columns, strict=True)
        if column.width and value and isinstance(value, str)
    )
    return min(max(line_counts, default=1), MAX_LINES_PER_ROW)


def _format_column(number: int, column: SheetColumn) -> str:
    visibility = f'width="{column.width}"' if column.width else 'width="20" hidden="1"'
    return f'<col min="{number}" max="{number}" customWidth="1" {visibility}/>'


def _list_validations(columns: Sequence[SheetColumn], rows: range) -> list[str]:
    """Return the drop-down lists and the prompts of `columns`, for the zero-based `rows`."""
    validations = []
    for index, column in enumerate(columns):
        if rows and (column.choices or column.prompt):
            cells = f"{format_address(rows[0], index)}:{format_address(rows[-1], index)}"
            list_type = 'type="list" showErrorMessage="1" ' if column.choices else ""
            formula = f'<formula1>"{",".join(column.choices)}"</formula1>' if column.choices else ""
            validations.append(
                f'<dataValidation {list_type}allowBlank="1" showInputMessage="1" '
                f'prompt="{escape_text(column.prompt)}" sqref="{cells}">{formula}</dataValidation>'
            )
    return validations


def _wrap_elements(tag: str, elements: Sequence[str]) -> str:
    """Return `elements` inside an element `tag`, or nothing, since the format forbids an empty list."""
    return f"<{tag}>{''.join(elements)}</{tag}>" if elements else ""
