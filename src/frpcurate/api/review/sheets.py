"""The sheets of a source, with the position of each cell in the table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from frpcurate.core.arrays import IndexArray
from frpcurate.curation.loading import LoadedSource
from frpcurate.readers.addresses import strip_panel_suffix
from frpcurate.readers.grid import Grid

NO_ROW = -1


class TableCell(NamedTuple):
    """A cell of the table: the index of its row, and the name of its column."""

    row_index: int
    column: str


@dataclass(frozen=True, eq=False)
class RegionMap:
    """One table on a sheet. If it `is_transposed`, its rows are the sheet's columns."""

    is_transposed: bool
    header_rows: range
    row_indices: IndexArray
    """For each row of the sheet, its index in the table, or `NO_ROW`."""
    column_names: dict[int, str]


@dataclass(frozen=True, eq=False)
class SheetMap:
    """The `grid` of one sheet, and the `regions` of it that are read."""

    grid: Grid
    regions: tuple[RegionMap, ...]

    def find_table_cell(self, row: int, column: int) -> TableCell | None:
        """Return the cell of the table at the zero-based `row` and `column` of the sheet, if there is one."""
        for region, region_row, name in self._iterate_columns(row, column):
            if 0 <= region_row < len(region.row_indices) and region.row_indices[region_row] != NO_ROW:
                return TableCell(int(region.row_indices[region_row]), name)
        return None

    def find_header(self, row: int, column: int) -> str | None:
        """Return the name of the column whose header is at the zero-based `row` and `column`, if any."""
        columns = self._iterate_columns(row, column)
        return next((name for region, region_row, name in columns if region_row in region.header_rows), None)

    def locate_cell(self, cell: TableCell) -> tuple[int, int] | None:
        """Return the zero-based row and column of `cell` on this sheet, or of its row's first cell."""
        for region in self.regions:
            if len(rows := np.flatnonzero(region.row_indices == cell.row_index)):
                columns = [index for index, name in region.column_names.items() if name == cell.column]
                row = int(rows[0])
                column = min(columns or region.column_names)
                return (column, row) if region.is_transposed else (row, column)
        return None

    def locate_column(self, name: str) -> tuple[int, int] | None:
        """Return the zero-based row and column of the header of the column `name`, if this sheet has it."""
        for region in self.regions:
            for column in (index for index, other in region.column_names.items() if other == name):
                row = max(region.header_rows, default=0)
                return (column, row) if region.is_transposed else (row, column)
        return None

    def _iterate_columns(self, row: int, column: int) -> Iterator[tuple[RegionMap, int, str]]:
        """Yield each region that reads the cell's column, with the cell's row in it and the column's name."""
        for region in self.regions:
            region_row, region_column = (column, row) if region.is_transposed else (row, column)
            if region_column in region.column_names:
                yield region, region_row, region.column_names[region_column]


def map_sheets(loaded: LoadedSource) -> dict[str, SheetMap]:
    """Return the map of each non-empty sheet of `loaded`, by name."""
    regions: dict[str, list[RegionMap]] = {grid.sheet: [] for grid in loaded.source.grids}
    row_offset = 0
    for region in loaded.reconciled.regions:
        row_indices = np.full(region.grid.height, NO_ROW, dtype=np.intp)
        row_indices[region.rows] = row_offset + np.arange(len(region.rows))
        row_offset += len(region.rows)
        names = {index: name for name, indices in region.columns.items() for index in indices}
        region_map = RegionMap(region.grid.is_transposed, region.header_rows, row_indices, names)
        regions[strip_panel_suffix(region.grid.sheet)].append(region_map)
    # A new grid has none of the cached arrays, which need not be sent to another process.
    return {
        grid.sheet: SheetMap(
            Grid(grid.sheet, grid.codes, grid.strings, grid.string_numbers, is_hidden=grid.is_hidden),
            tuple(regions[grid.sheet]),
        )
        for grid in loaded.source.grids
        if grid.height
    }
