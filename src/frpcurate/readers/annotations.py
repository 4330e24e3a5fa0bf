"""The comments and the colors with which people mark single cells."""

import posixpath
import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

lazy import xlrd

from frpcurate.readers.addresses import parse_column_letters
from frpcurate.readers.number_formats import parse_format_literal
lazy from frpcurate.readers.xlsx_package import XlsxPackage, parse_cell_index

if TYPE_CHECKING:
    from frpcurate.readers.formatting import CellIndex

# The author of the comments in annotated.xlsx. They and their cells' fills repeat an earlier audit.
AUDIT_AUTHOR = "frpcurate"
# The fills with which cleaned.xlsx marks its corrected and its set-aside cells.
CORRECTED_FILL = "C9EBC7"
SET_ASIDE_FILL = "D8D9DB"
# A color in more than this fraction of a sheet's cells is decoration, so its cells are not listed.
MAX_COLORED_FRACTION = 0.25

# Black, white and automatic: their indices in a palette, and in a theme with its two background variants.
_NEUTRAL_PALETTE_INDICES = (0, 1, 8, 9, 64, 65, 0x7FFF)
_NEUTRAL_THEME_INDICES = ("0", "1", "2", "3")
# A color whose red, green and blue differ by at most this much, out of 255, is a gray.
MAX_GRAY_CHANNEL_RANGE = 16
_WHITE = "FFFFFF"
_STYLED_CELL = re.compile(rb'<c(\s[^>]*?\bs="(\d+)"[^>]*)(?<!/)>')
_ADDRESS = re.compile(r"([A-Z]+)(\d+)")
# A threaded comment is stored for older programs as a fixed notice, and then its text after `Comment:`.
_THREADED_NOTICE = re.compile(r"\A\[Threaded comment\].*?\nComment:", re.DOTALL)

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_FORMATTING = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}"


@dataclass
class CellAnnotations:
    """The comment and the color of each cell of a sheet that has one, by zero-based row and column."""

    comments: dict[CellIndex, str] = field(default_factory=dict)
    colors: dict[CellIndex, Hashable] = field(default_factory=dict)
    """A key that is equal for cells with the same fill and font color."""
    format_literals: dict[CellIndex, str] = field(default_factory=dict)
    """The text that a cell's number format displays beside its number."""

    def transpose(self) -> CellAnnotations:
        """Return these annotations with rows and columns exchanged."""
        return CellAnnotations(
            {(column, row): text for (row, column), text in self.comments.items()},
            {(column, row): color for (row, column), color in self.colors.items()},
            {(column, row): text for (row, column), text in self.format_literals.items()},
        )


def read_xlsx_annotations(package: XlsxPackage, sheet: str, xml: bytes) -> CellAnnotations:
    """Return the annotations of `sheet` in `package`. `xml` is the sheet's part."""
    stylesheet = package.parse_part("/styles.xml")
    annotations = CellAnnotations(
        colors=_read_xlsx_colors(stylesheet, xml), format_literals=_read_xlsx_format_literals(stylesheet, xml)
    )
    directory, file_name = posixpath.split(package.sheet_paths[sheet])
    for relationship in package.parse_part(f"{directory}/_rels/{file_name}.rels"):
        if not relationship.get("Type", "").endswith("/comments"):
            continue
        path = posixpath.normpath(posixpath.join(directory, relationship.get("Target", "")))
        part = package.parse_part(path.lstrip("/"))
        authors = {str(index): author.text for index, author in enumerate(part.iterfind(".//{*}author"))}
        for comment in part.iterfind(".//{*}comment"):
            if not (address := _ADDRESS.match(comment.get("ref", ""))):
                continue
            cell = (int(address[2]) - 1, parse_column_letters(address[1]))
            if authors.get(comment.get("authorId", "")) == AUDIT_AUTHOR:
                annotations.colors.pop(cell, None)
            else:
                text = "".join(run.text or "" for run in comment.iterfind(".//{*}t"))
                annotations.comments[cell] = _THREADED_NOTICE.sub("", text)
    return annotations


def _read_xlsx_format_literals(stylesheet: Element, xml: bytes) -> dict[CellIndex, str]:
    """Return the literal text in the number format of each cell of the worksheet `xml` that has one."""
    literal_by_id = {
        number_format.get("numFmtId"): parse_format_literal(number_format.get("formatCode", ""))
        for number_format in stylesheet.iterfind("{*}numFmts/{*}numFmt")
    }
    literal_by_style = {
        b"%d" % index: literal
        for index, style in enumerate(stylesheet.iterfind("{*}cellXfs/{*}xf"))
        if (literal := literal_by_id.get(style.get("numFmtId")))
    }
    if not literal_by_style:
        return {}
    return {
        parse_cell_index(attributes): literal_by_style[style]
        for attributes, style in _STYLED_CELL.findall(xml)
        if style in literal_by_style
    }


def _read_xlsx_colors(stylesheet: Element, xml: bytes) -> dict[CellIndex, Hashable]:
    """Return the color key of each colored cell in the worksheet `xml`, apart from decoration."""
    fills = [
        _get_fill_key(fill.find("{*}patternFill[@patternType='solid']/{*}fgColor"))
        for fill in stylesheet.iterfind("{*}fills/{*}fill")
    ]
    fonts = [_get_font_key(font.find("{*}color")) for font in stylesheet.iterfind("{*}fonts//{*}font")]
    fill_by_id = {str(index): key for index, key in enumerate(fills)}
    font_by_id = {str(index): key for index, key in enumerate(fonts)}
    color_by_style = {}
    for index, style in enumerate(stylesheet.iterfind("{*}cellXfs/{*}xf")):
        color = (fill_by_id.get(style.get("fillId", "0")), font_by_id.get(style.get("fontId", "0")))
        if any(color):
            color_by_style[b"%d" % index] = color
    if not color_by_style:
        return {}
    cells = [
        (match[1], color_by_style[match[2]])
        for match in _STYLED_CELL.finditer(xml)
        if match[2] in color_by_style
    ]
    counts = Counter(color for _, color in cells)
    max_count = MAX_COLORED_FRACTION * xml.count(b"</c>")
    return {parse_cell_index(attributes): color for attributes, color in cells if counts[color] <= max_count}


def _get_fill_key(color: Element | None) -> str | None:
    """Return a key for the xlsx fill `color`, or None if it is absent, white or one of cleaned.xlsx."""
    if color is None or color.get("rgb", "").upper().endswith((_WHITE, CORRECTED_FILL, SET_ASIDE_FILL)):
        return None
    is_background = color.get("theme") == "0" and not float(color.get("tint", 0))
    is_neutral = int(color.get("indexed", -1)) in _NEUTRAL_PALETTE_INDICES
    return None if is_background or is_neutral else str(sorted(color.items()))


def _get_font_key(color: Element | None) -> str | None:
    """Return a key for the xlsx font `color`, or None if it is absent, automatic or a gray."""
    if color is None or color.get("auto") or color.get("theme") in _NEUTRAL_THEME_INDICES:
        return None
    is_neutral = int(color.get("indexed", -1)) in _NEUTRAL_PALETTE_INDICES
    return None if is_neutral or _is_gray(color.get("rgb", "")) else str(sorted(color.items()))


def _is_gray(hex_color: str) -> bool:
    """Return whether `hex_color` ends in six hexadecimal digits that give black, white or a gray."""
    if not (digits := re.search(r"[0-9A-Fa-f]{6}$", hex_color)):
        return False
    channels = bytes.fromhex(digits[0])
    return max(channels) - min(channels) <= MAX_GRAY_CHANNEL_RANGE


def read_xls_annotations(workbook: xlrd.Book, sheet: xlrd.sheet.Sheet) -> CellAnnotations:
    """Return the annotations of `sheet` in `workbook`, which was opened with its formatting."""
    color_by_style = {}
    for index, style in enumerate(workbook.xf_list):
        fill = style.background.pattern_colour_index if style.background.fill_pattern else None
        font = workbook.font_list[style.font_index].colour_index
        is_font_gray = _is_gray(bytes(workbook.colour_map.get(font) or (0, 0, 0)).hex())
        color = (None if fill in _NEUTRAL_PALETTE_INDICES else fill, None if is_font_gray else font)
        if any(color):
            color_by_style[index] = color
    annotations = CellAnnotations({cell: note.text for cell, note in sheet.cell_note_map.items()})
    literal_by_key = {
        key: parse_format_literal(item.format_str or "") for key, item in workbook.format_map.items()
    }
    literals = [literal_by_key.get(style.format_key) for style in workbook.xf_list]
    for row in range(sheet.nrows if color_by_style or any(literals) else 0):
        for column in range(sheet.row_len(row)):
            style_index = sheet.cell_xf_index(row, column)
            if cell_color := color_by_style.get(style_index):
                annotations.colors[row, column] = cell_color
            if literal := literals[style_index]:
                annotations.format_literals[row, column] = literal
    return annotations


def get_ods_color(style: Element) -> Hashable | None:
    """Return the color key of the ods `style`, or None if it has neither a fill nor a colored font."""
    properties = {key: value for child in style for key, value in child.items()}
    fill = properties.get(f"{_FORMATTING}background-color", "transparent")
    font = properties.get(f"{_FORMATTING}color", "#000000")
    has_fill = fill != "transparent" and not fill.upper().endswith(_WHITE)
    return (fill, font) if has_fill or not _is_gray(font) else None


def get_ods_comment(cell: Element) -> str:
    """Return the comment of the ods `cell`, or an empty string."""
    paragraphs = cell.iterfind(f"{_OFFICE}annotation/{_TEXT}p")
    return "\n".join("".join(paragraph.itertext()) for paragraph in paragraphs)
