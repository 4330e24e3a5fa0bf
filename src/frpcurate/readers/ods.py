"""The formatting and the merged ranges of the sheets in an ods file."""

import io
import zipfile
from collections.abc import Hashable, Iterator
from itertools import product
from typing import IO
from xml.etree.ElementTree import Element, iterparse

from frpcurate.readers import limits
from frpcurate.readers.annotations import get_ods_color, get_ods_comment
from frpcurate.readers.formatting import SheetFormatting
from frpcurate.readers.grid import MergedRange
from frpcurate.readers.number_formats import parse_displayed_literal
from frpcurate.readers.superscripts import Position, TextRun

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


def scan_ods(content: bytes, name: str) -> dict[str, SheetFormatting]:
    """Return the formatting of each sheet of the file `name`, whose bytes are `content`."""
    scanner = _OdsFormattingScanner(name)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for path in ("styles.xml", "content.xml"):
            if path in archive.namelist():
                with archive.open(path) as stream:
                    scanner.scan_part(stream)
    return scanner.sheets


class _OdsFormattingScanner:
    """A streaming parser of styles, columns and rows, in document order."""

    def __init__(self, name: str) -> None:
        self.sheets: dict[str, SheetFormatting] = {}
        self._name = name
        self._struck_styles: set[str | None] = set()
        self._style_positions: dict[str | None, Position] = {}
        self._style_colors: dict[str | None, Hashable | None] = {}
        self._start_sheet()

    def _start_sheet(self) -> None:
        self._formatting = SheetFormatting()
        self._row_count = 0
        self._column_styles: list[str | None] = []

    def scan_part(self, stream: IO[bytes]) -> None:
        """Add the styles and the sheets of the XML part in `stream`."""
        for _, element in iterparse(stream):
            if element.tag == f"{_STYLE}style":
                self._add_style(element)
            elif element.tag == f"{_TABLE}table-column":
                self._add_columns(element)
            elif element.tag == f"{_TABLE}table-row":
                self._add_rows(element)
                element.clear()
            elif element.tag == f"{_TABLE}table":
                self.sheets[element.get(f"{_TABLE}name", "")] = self._formatting
                self._start_sheet()

    def _add_style(self, style: Element) -> None:
        name = style.get(f"{_STYLE}name", "")
        properties = next((child.attrib for child in style.iterfind(f"{_STYLE}text-properties")), {})
        inherited = "solid" if style.get(f"{_STYLE}parent-style-name") in self._struck_styles else "none"
        if properties.get(f"{_STYLE}text-line-through-style", inherited) != "none":
            self._struck_styles.add(name)
        self._style_colors[name] = get_ods_color(style)
        # The position is `super`, `sub`, or a signed percentage of the font height.
        position = properties.get(f"{_STYLE}text-position", "0%")
        if not position.startswith("0%"):
            self._style_positions[name] = "subscript" if position.startswith(("-", "sub")) else "superscript"

    def _add_columns(self, element: Element) -> None:
        columns = _get_repeated_range(element, "columns", len(self._column_styles))
        if _is_hidden(element):
            self._formatting.hidden_columns.append(columns)
        style = element.get(f"{_TABLE}default-cell-style-name")
        self._column_styles += [style] * min(len(columns), limits.MAX_COLUMNS)

    def _add_rows(self, element: Element) -> None:
        rows = _get_repeated_range(element, "rows", self._row_count)
        self._row_count = rows.stop
        if _is_hidden(element):
            self._formatting.hidden_rows.append(rows)
        columns = range(0)
        for cell in element:
            columns = _get_repeated_range(cell, "columns", columns.stop)
            row_span = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
            column_span = int(cell.get(f"{_TABLE}number-columns-spanned", 1))
            if row_span * column_span > 1:
                bottom = rows.start + row_span - 1
                right = columns.start + column_span - 1
                self._formatting.merged.append(MergedRange(rows.start, columns.start, bottom, right))
            if comment := get_ods_comment(cell):
                self._formatting.annotations.comments[rows.start, columns.start] = comment
            if cell.get(f"{_OFFICE}value-type") or cell.get(f"{_TABLE}formula"):
                limits.check_shape(rows.stop, columns.stop, f"A sheet of {self._name}")
                self._add_cells(cell, rows, columns, element.get(f"{_TABLE}default-cell-style-name"))

    def _add_cells(self, element: Element, rows: range, columns: range, row_style: str | None) -> None:
        value_type = element.get(f"{_OFFICE}value-type")
        style = element.get(f"{_TABLE}style-name", row_style)
        paragraphs = element.findall(f"{_TEXT}p")
        runs: list[TextRun] = []
        if any(len(paragraph) for paragraph in paragraphs) and value_type == "string":
            for paragraph in paragraphs:
                runs += [*self._parse_runs(paragraph), TextRun("\n", "baseline", False)]
        is_displayed_number = value_type == "float" and paragraphs
        literal = parse_displayed_literal("".join(paragraphs[0].itertext())) if is_displayed_number else ""
        for cell in product(rows, columns):
            if literal:
                self._formatting.annotations.format_literals[cell] = literal
            column_style = self._column_styles[cell[1]] if cell[1] < len(self._column_styles) else None
            if (style or column_style) in self._struck_styles:
                self._formatting.struck_cells.append(cell)
            if color := self._style_colors.get(style or column_style):
                self._formatting.annotations.colors[cell] = color
            if value_type == "percentage":
                self._formatting.percent_cells.append(cell)
            if runs:
                self._formatting.rich_text[cell] = runs
            if not value_type and not paragraphs:
                formula = element.get(f"{_TABLE}formula", "")
                self._formatting.uncached_formulas[cell] = "=" + formula.partition("=")[2]

    def _parse_runs(self, element: Element, parent_style: str | None = None) -> Iterator[TextRun]:
        style = element.get(f"{_TEXT}style-name", parent_style)
        position = self._style_positions.get(style, "baseline")
        is_struck = style in self._struck_styles
        text = " " if element.tag == f"{_TEXT}s" else element.text
        yield TextRun(text or "", position, is_struck)
        for child in element:
            yield from self._parse_runs(child, style)
            yield TextRun(child.tail or "", position, is_struck)


def _get_repeated_range(element: Element, axis: str, start: int) -> range:
    return range(start, start + int(element.get(f"{_TABLE}number-{axis}-repeated", 1)))


def _is_hidden(element: Element) -> bool:
    return element.get(f"{_TABLE}visibility") in ("collapse", "filter")
