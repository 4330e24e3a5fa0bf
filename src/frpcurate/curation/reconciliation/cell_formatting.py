"""Findings from what a sheet displays: hidden and struck-through cells, formulas and footnote marks."""

from collections.abc import Iterator, Sequence

import numpy as np

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.reconciliation.cell_annotations import check_cell_annotations
from frpcurate.curation.reconciliation.ledger import Ledger
from frpcurate.curation.reconciliation.regions import TableRegion
from frpcurate.readers.numbers import find_footnote_marks

# A row counts as struck through if more than this fraction of its non-empty cells are.
STRUCK_ROW_FRACTION = 0.5


def check_cell_formatting(regions: Sequence[TableRegion], ledger: Ledger) -> list[FindingGroup]:
    """Return the findings on the cells that were read from `regions` into `ledger`.

    Call this after the decisions are applied: a cell that a decision corrects has no finding.
    """
    groups: list[FindingGroup] = []
    row_offset = 0
    for region in regions:
        table_rows = np.arange(row_offset, row_offset + len(region.rows))
        row_offset += len(region.rows)
        groups += _check_visibility(region, table_rows)
        groups += _check_strikethrough(region, table_rows, ledger)
        groups += _check_formulas(region, table_rows, ledger)
        groups += _check_footnote_marks(region, table_rows, ledger)
        groups += check_cell_annotations(region.grid, region.rows, region.columns, table_rows)
    return groups


def _check_visibility(region: TableRegion, table_rows: IndexArray) -> Iterator[FindingGroup]:
    grid = region.grid
    is_hidden = np.zeros(grid.height, dtype=bool)
    for rows in grid.hidden_rows:
        is_hidden[rows.start : rows.stop] = True
    yield from _report_rows(region, table_rows, is_hidden[region.rows], "hidden or filtered out")
    for name, columns in region.columns.items():
        for column in columns:
            if any(column in hidden_columns for hidden_columns in grid.hidden_columns):
                summary = (
                    f"On sheet {grid.sheet!r}, {grid.describe_column(column)} is hidden, but was read as "
                    f"{name}. Unhide it, read another column, or accept this warning."
                )
                yield FindingGroup("hidden-row", "warning", summary, name)


def _check_strikethrough(
    region: TableRegion, table_rows: IndexArray, ledger: Ledger
) -> Iterator[FindingGroup]:
    grid = region.grid
    if grid.is_struck is None or not grid.is_struck.any():
        return
    block = np.ix_(region.rows, [column for columns in region.columns.values() for column in columns])
    is_row_struck = grid.is_struck[block].sum(axis=1) > STRUCK_ROW_FRACTION * grid.is_filled[block].sum(
        axis=1
    )
    yield from _report_rows(region, table_rows, is_row_struck, "struck through")
    is_cell_struck = grid.is_struck.copy()
    is_cell_struck[region.rows[is_row_struck]] = False
    for name, rows in _select_cells(region, table_rows, is_cell_struck, ledger):
        summary = f"{name} is struck through, but was read. Correct it, exclude the row, or accept it."
        yield FindingGroup("hidden-row", "warning", summary, name, rows)


def _report_rows(
    region: TableRegion, table_rows: IndexArray, mask: BoolArray, state: str
) -> Iterator[FindingGroup]:
    if mask.any():
        sheet = region.grid.sheet
        summary = f"Rows of sheet {sheet!r} are {state}, but were read as specimens. Exclude or accept each."
        messages = [
            f"On sheet {sheet!r}, {region.grid.describe_row(row)} is {state}, but was read as a specimen. "
            "Exclude or accept it."
            for row in region.rows[mask].tolist()
        ]
        yield FindingGroup("hidden-row", "warning", summary, rows=table_rows[mask], messages=messages)


def _check_formulas(region: TableRegion, table_rows: IndexArray, ledger: Ledger) -> Iterator[FindingGroup]:
    is_uncached = region.grid.is_uncached_formula
    if is_uncached is None or not is_uncached.any():
        return
    for name, rows in _select_cells(region, table_rows, is_uncached, ledger):
        # This finding explains the cell, so it must not be reported as text in a number column too.
        ledger.mark_ruled(name, rows)
        summary = (
            f"{name} is a formula with no saved value. "
            "Open the workbook in Excel or LibreOffice, recalculate it, and save it."
        )
        yield FindingGroup("formula-without-value", "error", summary, name, rows)


def _check_footnote_marks(
    region: TableRegion, table_rows: IndexArray, ledger: Ledger
) -> Iterator[FindingGroup]:
    grid = region.grid
    has_mark = find_footnote_marks(grid.strings) & np.isfinite(grid.string_numbers)
    if not has_mark.any():
        return
    for name, rows in _select_cells(region, table_rows, has_mark[grid.unmerged_codes], ledger):
        if ledger.frame[name].dtype.kind == "f":
            summary = f"{name} has a footnote mark. The number was read without it."
            yield FindingGroup("footnote-mark", "note", summary, name, rows)


def _select_cells(
    region: TableRegion, table_rows: IndexArray, mask: BoolArray, ledger: Ledger
) -> Iterator[tuple[str, IndexArray]]:
    """Yield each column's name and its `table_rows` that the grid `mask` selects and no rule has set."""
    for name, columns in region.columns.items():
        rows = table_rows[mask[np.ix_(region.rows, columns)].any(axis=1)]
        if name in ledger.is_set_by_rule:
            rows = rows[~ledger.is_set_by_rule[name][rows]]
        if len(rows):
            yield name, rows
