"""Edits of an xlsx file that leave all its other content byte for byte as it was.

openpyxl rewrites a whole workbook. That drops charts, shapes and the saved values of formulas, and takes
longer than an audit.
"""

import html
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

lazy from openpyxl.formula.translate import Translator

from frpcurate.readers.addresses import format_address
from frpcurate.readers.formatting import CellIndex
from frpcurate.readers.xlsx_package import parse_cell_index
from frpcurate.reports.workbooks.xlsx_parts import MAIN_NAMESPACE, XlsxParts
from frpcurate.reports.workbooks.xml_text import (
    compile_element_pattern,
    escape_text,
    get_attribute,
    set_attribute,
)

# A cell stores a control character as an escape such as `_x000D_`, so text of that form is escaped too.
_ESCAPED_CHARACTER = re.compile(r"[\x01-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)")
_STYLE_ID = re.compile(r"""\ss=["'](\d+)["']""")

type CellContent = str | float | None


class CellEdit(NamedTuple):
    """A cell's new `fill` color, if any, and its new `content` if `sets_content`."""

    fill: str | None = None
    sets_content: bool = False
    content: CellContent = None
    clears_number_format: bool = False


def format_cell_content(content: CellContent) -> str:
    """Return a cell element with `content`, from after its address and style. Text is never a formula."""
    if content is None:
        return "/>"
    if isinstance(content, str):
        text = escape_text(_ESCAPED_CHARACTER.sub(lambda match: f"_x{ord(match[0]):04X}_", content))
        return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
    return f"><v>{repr(float(content)).removesuffix('.0')}</v></c>"


_ROW = compile_element_pattern("row")
_CELL = compile_element_pattern("c")
_FORMULA = compile_element_pattern("f")


class XlsxEditor(XlsxParts):
    """An editor of the cells and styles of the xlsx file whose bytes are `content`, or of a new workbook."""

    def __init__(self, content: bytes | None = None) -> None:
        super().__init__(content)
        self._style_lists: dict[str, list[str]] = {}
        self._derived_style_ids: dict[tuple[int, str | None, bool], int] = {}
        self._style_ids: dict[tuple[str, str], int] = {}

    @property
    def has_styles(self) -> bool:
        """Return whether the workbook has the optional style lists that edits need, and is not Strict XML."""
        if not self._package.find_path("/styles.xml"):
            return False
        styles = self._read_part("/styles.xml")
        has_lists = all(f"</{name}>" in styles for name in ("fonts", "fills", "borders", "cellXfs"))
        return has_lists and MAIN_NAMESPACE in styles

    def add_style_item(self, list_name: str, element: str) -> int:
        """Add `element` to the list `list_name` of the styles, such as `fonts`, once. Return its index."""
        if (list_name, element) not in self._style_ids:
            items = self._get_style_list(list_name)
            self._style_ids[list_name, element] = len(items)
            items.append(element)
        return self._style_ids[list_name, element]

    def add_fill(self, color: str) -> int:
        """Add a solid fill in the hexadecimal RGB `color`, and return its index."""
        pattern = f'<patternFill patternType="solid"><fgColor rgb="FF{color}"/></patternFill>'
        return self.add_style_item("fills", f"<fill>{pattern}</fill>")

    def edit_cells(self, sheet: str, edits: Mapping[CellIndex, CellEdit], unmerged_ranges: set[str]) -> None:
        """Apply `edits` to the cells of `sheet`, and split its merged ranges `unmerged_ranges`."""
        edits_by_row: dict[int, dict[int, CellEdit]] = defaultdict(dict)
        for (row, column), edit in edits.items():
            edits_by_row[row][column] = edit

        def edit_row(match: re.Match[str]) -> str:
            row = int(get_attribute(match[1], "r") or 0) - 1
            if row not in edits_by_row:
                return match[0]
            # `spans` is an optional hint, which new cells would make wrong.
            attributes = re.sub(r'\sspans="[^"]*"', "", match[1])
            return f"<row{attributes}>{self._edit_row_cells(match[2] or '', row, edits_by_row[row])}</row>"

        xml = self.read_sheet(sheet)
        xml = _expand_shared_formulas(xml, {cell for cell, edit in edits.items() if edit.sets_content})
        xml = _remove_merged_ranges(_ROW.sub(edit_row, xml), unmerged_ranges)
        self.write_sheet(sheet, xml)
        # Excel rebuilds this list of the formula cells, and rejects one that names a cell with no formula.
        self._remove_part("calcChain.xml")

    def dump(self) -> bytes:
        """Return the bytes of the edited workbook, with the styles that were added."""
        styles = self._read_part("/styles.xml")
        for name, items in self._style_lists.items():
            if match := compile_element_pattern(name).search(styles):
                element = set_attribute(f"<{name}{match[1]}>{''.join(items)}</{name}>", "count", len(items))
                styles = styles[: match.start()] + element + styles[match.end() :]
        self._write_part("/styles.xml", styles)
        return super().dump()

    def _edit_row_cells(self, xml: str, row: int, edits: Mapping[int, CellEdit]) -> str:
        """Return the cell elements `xml` of `row`, after `edits`, which are by column."""
        cells = {parse_cell_index(match[1].encode())[1]: match[0] for match in _CELL.finditer(xml)}
        for column, edit in edits.items():
            start = f'<c r="{format_address(row, column)}"'
            cell = cells.get(column, f"{start}/>")
            style_match = _STYLE_ID.search(cell, 0, cell.index(">"))
            key = (int(style_match[1]) if style_match else 0, edit.fill, edit.clears_number_format)
            if key not in self._derived_style_ids:
                self._derived_style_ids[key] = self._derive_style(key[0], edit)
            if edit.sets_content:
                cell = start + format_cell_content(edit.content)
            elif style_match:
                cell = cell[: style_match.start()] + cell[style_match.end() :]
            cells[column] = f'<c s="{self._derived_style_ids[key]}"{cell.removeprefix("<c")}'
        return "".join(cells[column] for column in sorted(cells))

    def _derive_style(self, style_id: int, edit: CellEdit) -> int:
        """Return the index of the style that is `style_id` with the fill and number format of `edit`."""
        styles = self._get_style_list("cellXfs")
        style = styles[style_id if style_id < len(styles) else 0]
        if edit.fill:
            style = set_attribute(style, "fillId", self.add_fill(edit.fill))
            style = set_attribute(style, "applyFill", 1)
        if edit.clears_number_format:
            style = set_attribute(style, "numFmtId", 0)
        return self.add_style_item("cellXfs", style)

    def _get_style_list(self, list_name: str) -> list[str]:
        if list_name not in self._style_lists:
            match = compile_element_pattern(list_name).search(self._read_part("/styles.xml"))
            item_tag = "xf" if list_name == "cellXfs" else list_name.removesuffix("s")
            items = compile_element_pattern(item_tag).finditer(match[2] if match else "")
            self._style_lists[list_name] = [item[0] for item in items]
        return self._style_lists[list_name]


def _remove_merged_ranges(xml: str, ranges: set[str]) -> str:
    """Return the worksheet `xml` without the merged `ranges`, such as `B2:B5`."""

    def filter_ranges(match: re.Match[str]) -> str:
        elements = compile_element_pattern("mergeCell").finditer(match[2] or "")
        kept = [element[0] for element in elements if get_attribute(element[1], "ref") not in ranges]
        return f'<mergeCells count="{len(kept)}">{"".join(kept)}</mergeCells>' if kept else ""

    return compile_element_pattern("mergeCells").sub(filter_ranges, xml) if ranges else xml


def _expand_shared_formulas(xml: str, replaced_cells: set[CellIndex]) -> str:
    """Write out, in the worksheet `xml`, each shared formula that is defined in one of `replaced_cells`."""
    translators: dict[str | None, Translator] = {}

    def expand_formula(cell: re.Match[str]) -> str:
        formula = _FORMULA.search(cell[0])
        if not formula or get_attribute(formula[1], "t") != "shared":
            return cell[0]
        index = parse_cell_index(cell[1].encode())
        shared_id = get_attribute(formula[1], "si")
        if formula[2] and index in replaced_cells:
            translators[shared_id] = Translator(f"={html.unescape(formula[2])}", format_address(*index))
        if shared_id not in translators:
            return cell[0]
        text = translators[shared_id].translate_formula(format_address(*index)).removeprefix("=")
        return cell[0].replace(formula[0], f"<f>{escape_text(text)}</f>")

    return _CELL.sub(expand_formula, xml) if replaced_cells and 't="shared"' in xml else xml
