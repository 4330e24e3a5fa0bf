"""Access to the XML parts of an xlsx package.

Worksheets are searched with regular expressions, which is several times faster than parsing every cell.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple
from xml.etree import ElementTree

from frpcurate.readers.addresses import format_address, parse_column_letters
from frpcurate.readers.formatting import CellIndex

_ROOT_PREFIX = re.compile(rb"<(\w+:)(?:worksheet|sst)\b")
_UNADDRESSED_TAG = re.compile(rb'<(?:c|row)(?=[\s/>])(?![^>]*\sr=")')
_ROW_OR_CELL_TAG = re.compile(rb"<(c|row)(?=[\s/>])([^>]*)>")
_REFERENCE = re.compile(rb"""\sr=["']([A-Z]*)(\d+)["']""")
CELL_TYPE = re.compile(rb'\st="(\w+)"')
FORMULA_CELL = re.compile(
    rb"<c(\s[^>]*)>\s*(<f\b[^>]*?(?:/>|>([^<]*)</f>))\s*(?:<v\b[^>]*?(?:/>|>([^<]*)</v>))?\s*(<is\b)?"
)


class FormulaCell(NamedTuple):
    """A formula and its saved value, both XML-escaped. `value` is None if no value was saved."""

    cell: CellIndex
    formula: bytes
    value_type: bytes
    value: bytes | None

    @classmethod
    def from_match(cls, match: re.Match[bytes]) -> FormulaCell:
        """Parse a `match` of `FORMULA_CELL`."""
        attributes, _, formula, value, inline_string = match.groups()
        type_match = CELL_TYPE.search(attributes)
        value_type = type_match[1] if type_match else b"n"
        if not value:
            # A formula may evaluate to the empty string.
            has_string = inline_string or (value_type == b"str" and b"<v" in match[0])
            value = b"" if has_string else None
        return cls(parse_cell_index(attributes), formula or b"", value_type, value)


class XlsxPackage:
    """The parts of the xlsx file whose bytes are `content`."""

    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._paths = {path.lower().replace("\\", "/"): path for path in self._archive.namelist()}

    def find_path(self, suffix: str) -> str | None:
        """Return the path of the first part that ends in `suffix`, ignoring case."""
        return next((path for key, path in self._paths.items() if key.endswith(suffix.lower())), None)

    def read_part(self, suffix: str) -> bytes:
        """Return the part whose path ends in `suffix` without a namespace prefix; empty if it is absent."""
        path = self.find_path(suffix)
        xml = self._archive.read(path) if path else b""
        root_match = _ROOT_PREFIX.search(xml, 0, xml.find(b">", xml.find(b">") + 1) + 1)
        if root_match:
            xml = xml.replace(b"<" + root_match[1], b"<").replace(b"</" + root_match[1], b"</")
        return xml

    def parse_part(self, suffix: str) -> ElementTree.Element:
        """Parse the part whose path ends in `suffix`; an absent part gives an empty element."""
        return ElementTree.fromstring(self.read_part(suffix) or b"<absent/>")

    def read_sheet(self, sheet: str) -> bytes:
        """Return the XML of the worksheet named `sheet`, with an `r` attribute on each row and cell."""
        xml = self.read_part(self.sheet_paths[sheet])
        return _add_addresses(xml) if _UNADDRESSED_TAG.search(xml) else xml

    @cached_property
    def sheet_paths(self) -> dict[str, str]:
        """Return the path of each sheet's part, by sheet name."""
        targets = {item.get("Id"): item.get("Target", "") for item in self.parse_part("/workbook.xml.rels")}
        paths = {}
        for sheet in self.parse_part("/workbook.xml").iterfind("{*}sheets/{*}sheet"):
            relationship_id = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            target = posixpath.normpath(targets.get(relationship_id, "")).lstrip("/")
            if path := self.find_path(target):
                paths[sheet.get("name", "")] = path
        return paths

    def replace_sheets(self, xml_by_sheet: Mapping[str, bytes]) -> bytes:
        """Return the bytes of this package with the worksheets in `xml_by_sheet` replaced."""
        xml_by_path = {self.sheet_paths[sheet]: xml for sheet, xml in xml_by_sheet.items()}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in self._archive.namelist():
                archive.writestr(path, xml_by_path.get(path) or self._archive.read(path))
        return buffer.getvalue()


def parse_cell_index(attributes: bytes) -> CellIndex:
    """Return the zero-based row and column in the `attributes` of a cell or row tag."""
    letters, row_number = _REFERENCE.findall(attributes)[0]
    return int(row_number) - 1, parse_column_letters(letters.decode())


def find_formula_cells(xml: bytes) -> Iterator[FormulaCell]:
    """Yield each formula cell in the worksheet `xml`."""
    if b"</f>" in xml:
        yield from map(FormulaCell.from_match, FORMULA_CELL.finditer(xml))


def _add_addresses(xml: bytes) -> bytes:
    """Add the optional `r` attribute to each row and cell; it defaults to the next position."""
    row = -1
    column = -1

    def add_address(match: re.Match[bytes]) -> bytes:
        nonlocal row, column
        tag, attributes = match.groups()
        if _REFERENCE.search(attributes):
            row, column = parse_cell_index(attributes)
        elif tag == b"row":
            row += 1
            column = -1
        else:
            column += 1
        reference = str(row + 1) if tag == b"row" else format_address(row, column)
        return b'<%s r="%s"%s>' % (tag, reference.encode(), _REFERENCE.sub(b"", attributes))

    return _ROW_OR_CELL_TAG.sub(add_address, xml)
