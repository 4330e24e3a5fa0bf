"""The formatting and the extent of the worksheets in an xlsx file."""

import html
import re
from collections.abc import Collection, Iterator
from xml.etree import ElementTree

from frpcurate.readers import limits
from frpcurate.readers.addresses import parse_column_letters
from frpcurate.readers.annotations import read_xlsx_annotations
from frpcurate.readers.cells import WHITESPACE
from frpcurate.readers.formatting import DECIMAL_MARK_NAME, CellIndex, SheetFormatting, is_percent_format
from frpcurate.readers.superscripts import Position, TextRun
from frpcurate.readers.xlsx_package import XlsxPackage, find_formula_cells, parse_cell_index

CHUNK_BYTES = 1 << 23
# Whitespace-only cells are removed from a sheet whose bounding box has more empty cells than this.
MAX_EMPTY_CELLS = 1_000_000
BUILTIN_PERCENT_FORMAT_IDS = ("9", "10")

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_HIDDEN = rb'(?:hidden="(?:1|true)"|(?:ht|width)="0(?:\.0*)?")'
_HIDDEN_ROW = re.compile(rb"<row(?=[^>]*\s" + _HIDDEN + rb")(\s[^>]*)>")
_HIDDEN_COLUMNS = re.compile(rb"<col(?=[^>]*\s" + _HIDDEN + rb')(?=[^>]*\smin="(\d+)")[^>]*\smax="(\d+)"')
_SHARED_STRING = re.compile(rb"<si\b[^>]*?(?:/>|>(.*?)</si>)", re.DOTALL)
_SHARED_STRING_CELL = re.compile(rb'<c(\s[^>]*?\bt="s"[^>]*)>\s*<v>(\d+)</v>\s*</c>')
_INLINE_STRING_CELL = re.compile(rb"<c(\s[^>]*)>\s*<is>(.*?)</is>\s*</c>", re.DOTALL)
_RUN_FORMATTING = re.compile(rb'superscript|subscript|<strike(?! val="(?:0|false)")')
_POSITIONS: frozendict[str, Position] = frozendict(superscript="superscript", subscript="subscript")
_TAG = re.compile(rb"<[^>]*>")


def scan_xlsx(content: bytes, name: str) -> tuple[bytes, dict[str, SheetFormatting]]:
    """Return the bytes to pass to calamine, and the formatting of each sheet of the file `name`.

    Calamine allocates the bounding box of a sheet's cells. Whitespace far from the table is therefore
    removed from `content`, and a bounding box that still exceeds the limits raises an error.
    """
    package = XlsxPackage(content)
    scanner = _XlsxFormattingScanner(package)
    formatting = {}
    trimmed_sheets = {}
    for sheet in package.sheet_paths:
        xml = package.read_sheet(sheet)
        height, width, cell_count = _measure_extent(xml)
        if height * width - cell_count > MAX_EMPTY_CELLS:
            xml = _remove_blank_cells(xml, scanner.shared_strings)
            trimmed_sheets[sheet] = xml
            height, width, _ = _measure_extent(xml)
        limits.check_shape(height, width, f"Sheet {sheet!r} of {name}")
        formatting[sheet] = scanner.scan_sheet(xml)
        formatting[sheet].annotations = read_xlsx_annotations(package, sheet, xml)
    for sheet in _list_decimal_comma_sheets(package):
        formatting[sheet].decimal_mark = ","
    return package.replace_sheets(trimmed_sheets) if trimmed_sheets else content, formatting


def _list_decimal_comma_sheets(package: XlsxPackage) -> list[str]:
    """Return the sheets of `package` for which `DECIMAL_MARK_NAME` records a comma."""
    workbook = package.parse_part("/workbook.xml")
    names = workbook.iterfind(f"{{*}}definedNames/{{*}}definedName[@name='{DECIMAL_MARK_NAME}']")
    indices = {name.get("localSheetId") for name in names if name.text == '","'}
    sheets = [sheet.get("name", "") for sheet in workbook.iterfind("{*}sheets/{*}sheet")]
    return [
        sheet for index, sheet in enumerate(sheets) if str(index) in indices and sheet in package.sheet_paths
    ]


class _XlsxFormattingScanner:
    """Searches worksheets for the styles and the rich text that the workbook-level parts declare."""

    def __init__(self, package: XlsxPackage) -> None:
        self.shared_strings: list[bytes] = _SHARED_STRING.findall(package.read_part("/sharedStrings.xml"))
        self._shared_runs = {
            index: _parse_runs(xml)
            for index, xml in enumerate(self.shared_strings)
            if _RUN_FORMATTING.search(xml)
        }
        self._percent_styles, self._struck_styles = _find_styles(package.parse_part("/styles.xml"))
        calculation = package.parse_part("/workbook.xml").find("{*}calcPr")
        self._is_recalculated_on_load = calculation is not None and (
            calculation.get("fullCalcOnLoad") in ("1", "true")
        )

    def scan_sheet(self, xml: bytes) -> SheetFormatting:
        """Return the formatting of the worksheet `xml`."""
        hidden_rows = [parse_cell_index(attributes)[0] for attributes in _HIDDEN_ROW.findall(xml)]
        return SheetFormatting(
            hidden_rows=[range(row, row + 1) for row in hidden_rows],
            hidden_columns=[range(int(first) - 1, int(last)) for first, last in _HIDDEN_COLUMNS.findall(xml)],
            percent_cells=_find_styled_cells(xml, self._percent_styles),
            struck_cells=_find_styled_cells(xml, self._struck_styles),
            rich_text=dict(self._find_rich_text(xml)),
            uncached_formulas=self._find_uncached_formulas(xml),
        )

    def _find_rich_text(self, xml: bytes) -> Iterator[tuple[CellIndex, list[TextRun]]]:
        if self._shared_runs:
            for match in _SHARED_STRING_CELL.finditer(xml):
                if runs := self._shared_runs.get(int(match[2])):
                    yield parse_cell_index(match[1]), runs
        if b"<rPr" in xml:
            for match in _INLINE_STRING_CELL.finditer(xml):
                if _RUN_FORMATTING.search(match[2]):
                    yield parse_cell_index(match[1]), _parse_runs(match[2])

    def _find_uncached_formulas(self, xml: bytes) -> dict[CellIndex, str]:
        formulas = list(find_formula_cells(xml))
        # XlsxWriter saves 0 for every formula, and asks the spreadsheet program to recalculate on load.
        has_placeholders = self._is_recalculated_on_load and all(item.value == b"0" for item in formulas)
        return {
            item.cell: "=" + html.unescape(item.formula.decode(errors="replace"))
            for item in formulas
            if item.value is None or has_placeholders
        }


def _find_styles(stylesheet: ElementTree.Element) -> tuple[list[int], list[int]]:
    """Return the indices of the percent cell styles and the strikethrough cell styles in `stylesheet`."""
    format_codes = dict.fromkeys(BUILTIN_PERCENT_FORMAT_IDS, "0%")
    for number_format in stylesheet.iterfind("{*}numFmts/{*}numFmt"):
        format_codes[number_format.get("numFmtId", "")] = number_format.get("formatCode", "")
    fonts = stylesheet.iterfind("{*}fonts//{*}font")
    struck_font_ids = {str(index) for index, font in enumerate(fonts) if _is_struck(font)}
    percent_styles = []
    struck_styles = []
    for index, style in enumerate(stylesheet.iterfind("{*}cellXfs/{*}xf")):
        if is_percent_format(format_codes.get(style.get("numFmtId", "0"), "")):
            percent_styles.append(index)
        if style.get("fontId", "0") in struck_font_ids:
            struck_styles.append(index)
    return percent_styles, struck_styles


def _is_struck(font: ElementTree.Element) -> bool:
    return any(strike.get("val") not in ("0", "false") for strike in font.iterfind(".//{*}strike"))


def _find_styled_cells(xml: bytes, styles: Collection[int]) -> list[CellIndex]:
    """Return the non-empty cells of the worksheet `xml` whose style index is in `styles`."""
    if not styles:
        return []
    condition = rb'(?=[^>]*\ss="(?:%s)")' % b"|".join(b"%d" % style for style in styles)
    if 0 in styles:
        condition += rb'|(?![^>]*\ss=")'
    tags = re.findall(rb"<c(?=\s)(?:%s)([^>]*)(?<!/)>" % condition, xml)
    return [parse_cell_index(attributes) for attributes in tags]


def _parse_runs(xml: bytes) -> list[TextRun]:
    """Parse the content `xml` of a string element, skipping phonetic annotations."""
    runs = []
    for element in ElementTree.fromstring(b"<si>%s</si>" % xml):
        if element.tag in ("t", "r"):
            text = "".join(part.text or "" for part in element.iter("t"))
            alignment = element.find("rPr/vertAlign")
            position = _POSITIONS.get("" if alignment is None else alignment.get("val", ""), "baseline")
            runs.append(TextRun(text, position, _is_struck(element)))
    return runs


def _measure_extent(xml: bytes) -> tuple[int, int, int]:
    """Return the height, the width and the number of the non-empty cells of the worksheet `xml`."""
    height = 0
    width = 0
    cell_count = 0
    start = 0
    while start < len(xml):
        end = xml.find(b">", start + CHUNK_BYTES) + 1 or len(xml)
        if cells := _FILLED_CELL.findall(xml, start, end):
            columns, rows = map(set, zip(*cells, strict=True))
            width = max(width, *(parse_column_letters(letters.decode()) + 1 for letters in columns))
            height = max(height, *map(int, rows))
            cell_count += len(cells)
        start = end
    return height, width, cell_count


def _remove_blank_cells(xml: bytes, shared_strings: list[bytes]) -> bytes:
    """Remove the cells that hold only whitespace from the worksheet `xml`."""
    blank_indices = {index for index, string in enumerate(shared_strings) if _is_blank(string)}
    xml = _SHARED_STRING_CELL.sub(lambda match: b"" if int(match[2]) in blank_indices else match[0], xml)
    return _INLINE_STRING_CELL.sub(lambda match: b"" if _is_blank(match[2]) else match[0], xml)


def _is_blank(string_xml: bytes) -> bool:
    return not html.unescape(_TAG.sub(b"", string_xml).decode(errors="replace")).strip(WHITESPACE)
