"""The properties of a worksheet that calamine does not report."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from frpcurate.core.arrays import BoolArray, ObjectArray
from frpcurate.readers.annotations import CellAnnotations
from frpcurate.readers.cells import Cells
from frpcurate.readers.grid import Grid, MergedRange
from frpcurate.readers.numbers import DecimalMark
from frpcurate.readers.superscripts import TextRun, join_runs

type CellIndex = tuple[int, int]

# The defined name, local to a sheet, under which a copy of a source records a decimal comma. Its numbers
# no longer show the mark, on which the reading of text such as 6.910 or `1,5 MPa` depends.
DECIMAL_MARK_NAME = "frpcurate_decimal_mark"

# Quoted text, an escaped, padding or fill character, and a bracketed color, condition or locale.
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


@dataclass
class SheetFormatting:
    """The formatting of one worksheet. Cells are zero-based (row, column) pairs."""

    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    percent_cells: list[CellIndex] = field(default_factory=list)
    struck_cells: list[CellIndex] = field(default_factory=list)
    rich_text: dict[CellIndex, Sequence[TextRun]] = field(default_factory=dict)
    uncached_formulas: dict[CellIndex, str] = field(default_factory=dict)
    merged: list[MergedRange] = field(default_factory=list)
    annotations: CellAnnotations = field(default_factory=CellAnnotations)
    decimal_mark: DecimalMark | None = None
    """The decimal mark of the sheet's text, if the workbook records it under `DECIMAL_MARK_NAME`."""

    def build_grid(self, sheet: str, values: ObjectArray, decimal: DecimalMark | None) -> Grid:
        """Combine this formatting with the cell `values` of `sheet`, which may be modified in place."""
        values = self._restore_text(values)
        grid = Cells.from_objects(values).to_grid(sheet, decimal or self.decimal_mark, tuple(self.merged))
        is_percent = _build_mask(grid, self.percent_cells)
        # A number format does not apply to text.
        percent_values = values[: grid.height, : grid.width][is_percent]
        is_percent[is_percent.nonzero()] = [isinstance(value, int | float) for value in percent_values]
        partly_struck_cells = [
            cell
            for cell, runs in self.rich_text.items()
            if any(run.is_struck and run.text.strip() for run in runs)
        ]
        return replace(
            grid,
            is_percent=is_percent,
            is_struck=_build_mask(grid, self.struck_cells + partly_struck_cells),
            is_uncached_formula=_build_mask(grid, list(self.uncached_formulas)),
            hidden_rows=tuple(self.hidden_rows),
            hidden_columns=tuple(self.hidden_columns),
            annotations=self.annotations,
        )

    def _restore_text(self, values: ObjectArray) -> ObjectArray:
        """Write the superscripts and the uncached formulas into `values`, padding it if necessary."""
        texts = {cell: text for cell, runs in self.rich_text.items() if (text := join_runs(runs))}
        texts |= self.uncached_formulas
        if texts:
            row_padding, column_padding = np.maximum(np.max(list(texts), axis=0) + 1 - values.shape, 0)
            values = np.pad(values, ((0, row_padding), (0, column_padding)), constant_values="")
            for cell, text in texts.items():
                values[cell] = text
        return values


def _build_mask(grid: Grid, cells: Sequence[CellIndex]) -> BoolArray:
    """Return a mask of those `cells` that are non-empty in `grid`."""
    mask = np.zeros(grid.codes.shape, dtype=bool)
    rows, columns = np.array(cells, dtype=np.intp).reshape(-1, 2).T
    is_inside = (rows < grid.height) & (columns < grid.width)
    rows = rows[is_inside]
    columns = columns[is_inside]
    mask[rows, columns] = grid.codes[rows, columns] > 0
    return mask


def is_percent_format(format_code: str) -> bool:
    """Return whether the Excel number format `format_code` displays a value multiplied by 100."""
    return "%" in _FORMAT_LITERAL.sub("", format_code)
