"""The numeric columns of a printed table, with paired cells split and blank cells filled."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray
from frpcurate.curation.source_checking.evidence import Location
from frpcurate.curation.source_checking.lines import Cell
from frpcurate.curation.source_checking.numbers import has_decimal_comma, parse_cell
from frpcurate.curation.source_checking.tables import PrintedTable
from frpcurate.curation.source_checking.terms import HeaderMeaning, parse_header
from frpcurate.readers.pdf.pages import Box

# A crop starts at the header, unless that is further than this above the value, in points.
MAX_CROP_HEIGHT = 330.0
CROP_CONTEXT_HEIGHT = 24.0

_DITTO = re.compile(r"""["'\u201c\u201d\u3003,]{1,2}|do\.?|ditto|同上""")
_MISREAD_NUMBER = re.compile(r"(?=.*\d.*\d)[\d.,]*[SOIl][\d.,]*")
_LETTER_TO_DIGIT = str.maketrans("SOIl", "5011")
_PART_SEPARATOR = re.compile(r"(?<=\S) ?[x*/] ?(?=[^\W\d])")


@dataclass(frozen=True, eq=False)
class PrintedColumn:
    """One number for each row of `table`, or NaN. `cells` holds the cell that each was read from."""

    table: PrintedTable
    header: str
    meaning: HeaderMeaning
    values: FloatArray
    resolutions: FloatArray
    cells: Sequence[Cell | None]
    is_inherited: BoolArray

    @cached_property
    def value_range(self) -> tuple[float, float]:
        return float(np.fmin.reduce(self.values)), float(np.fmax.reduce(self.values))

    def get_text(self, row_index: int) -> str:
        cell = self.cells[row_index]
        return cell.text if cell else ""

    def locate_cell(self, row_index: int) -> Location:
        """Return the location of the number of `row_index`."""
        cell = self.cells[row_index]
        return locate_box(self.table, cell.box if cell else self.table.box)


def locate_box(table: PrintedTable, mark: Box) -> Location:
    """Return the location of `mark`, within `table` from its header down to that row."""
    top = max(table.box.top, mark.top - MAX_CROP_HEIGHT)
    region = table.box._replace(top=top, bottom=min(table.box.bottom, mark.bottom + CROP_CONTEXT_HEIGHT))
    return Location(table.page.number, mark, region, table.quarter_turns)


def list_printed_columns(table: PrintedTable, uses_decimal_commas: bool) -> list[PrintedColumn]:
    """Return a column for each position of a number in the cells of `table`."""
    return [
        column
        for header, cells in zip(table.headers, zip(*table.rows, strict=True), strict=True)
        for column in _split_column(table, header, cells, uses_decimal_commas)
    ]


def _split_column(
    table: PrintedTable, header: list[str], own_cells: Sequence[Cell | None], uses_decimal_commas: bool
) -> Iterator[PrintedColumn]:
    cells = _fill_blank_cells(own_cells)
    texts = [_get_numeric_text(cell, table.page.origin != "text") for cell in cells]
    if not uses_decimal_commas and any(map(has_decimal_comma, texts)):
        texts = [text.replace(",", ".") for text in texts]
    elif uses_decimal_commas and not any("," in text for text in texts):
        uses_decimal_commas = False
    numbers = [parse_cell(text, uses_decimal_commas) if text else [] for text in texts]
    part_counts = Counter(len(parts) for parts in numbers if parts)
    if not part_counts:
        return
    repeated_counts = [count for count, cell_count in part_counts.items() if cell_count > 1]
    part_count = max(repeated_counts, default=min(part_counts))
    is_inherited = np.array([cell is not own for cell, own in zip(cells, own_cells, strict=True)])
    for part_index, part_header in enumerate(_split_header(header, part_count)):
        # One number among pairs stands for both, as the diameter does among widths and depths.
        parts = [
            row[min(part_index, len(row) - 1)] if len(row) in (1, part_count) else None for row in numbers
        ]
        values, resolutions = np.array([part or (np.nan, np.nan) for part in parts]).T
        meaning = parse_header(tuple(part_header))
        yield PrintedColumn(table, " ".join(part_header), meaning, values, resolutions, cells, is_inherited)


def _get_numeric_text(cell: Cell | None, is_scan: bool) -> str:
    """Return the text of a numeric `cell`, or ''. In a scan, one letter may stand for a digit."""
    if cell is None:
        return ""
    if cell.is_numeric:
        return cell.text
    return cell.text.translate(_LETTER_TO_DIGIT) if is_scan and _MISREAD_NUMBER.fullmatch(cell.text) else ""


def _split_header(header: list[str], part_count: int) -> list[list[str]]:
    """Return the header of each number of a paired cell: `D`, `t` and `L` for `D x t x L`."""
    for index, line in enumerate(header if part_count > 1 else ()):
        names = _PART_SEPARATOR.split(line)
        if len(names) >= part_count:
            units = re.findall(r"[(\[].*|/.*", "x".join(names[part_count - 1 :]))
            units += names[part_count:]
            return [[name, *units, *header[index + 1 :]] for name in names[:part_count]]
    return [header] * part_count


def _fill_blank_cells(cells: Sequence[Cell | None]) -> list[Cell | None]:
    """Fill blanks and ditto marks from above, or from the middle of a merged cell if the first is blank."""
    filled = [None if cell and _DITTO.fullmatch(cell.text) else cell for cell in cells]
    indices = [index for index, cell in enumerate(filled) if cell]
    start = 0
    is_centered = bool(indices) and indices[0] > 0
    for index, next_index in zip(indices, [*indices[1:], len(filled)], strict=False):
        end = min(2 * index - start + 1, next_index) if is_centered else next_index
        filled[start:end] = [filled[index]] * (end - start)
        start = end
    return filled
