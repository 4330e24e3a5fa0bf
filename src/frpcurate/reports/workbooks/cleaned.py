"""cleaned.xlsx: the source with its corrections, its set-aside rows marked, and a sheet of changes."""

import itertools
from pathlib import Path

import numpy as np

from frpcurate.curation.cleaning import CleaningPlan, list_verbatim_texts, plan_cleaning
from frpcurate.curation.loading import LoadedSource
from frpcurate.curation.pipeline import Audit
from frpcurate.readers.addresses import parse_address, strip_panel_suffix
from frpcurate.readers.annotations import CORRECTED_FILL, SET_ASIDE_FILL
from frpcurate.readers.formatting import CellIndex
from frpcurate.readers.grid import Grid
from frpcurate.readers.workbooks import CHANGES_SHEET
from frpcurate.reports.workbooks.source_copy import format_range, list_cell_contents, open_source_copy
from frpcurate.reports.workbooks.table_sheet import SheetColumn, build_table_sheet
from frpcurate.reports.workbooks.xlsx_editor import CellContent, CellEdit, XlsxEditor
from frpcurate.reports.workbooks.xml_text import format_link

CHANGE_FILLS = frozendict(
    {"corrected": CORRECTED_FILL, "row excluded": SET_ASIDE_FILL, "row quarantined": SET_ASIDE_FILL}
)
CHANGE_COLUMNS = (
    SheetColumn("cell", 14),
    SheetColumn("study", 26),
    SheetColumn("specimen", 14),
    SheetColumn("column", 12),
    SheetColumn("change", 20, fills=CHANGE_FILLS),
    SheetColumn("was", 11),
    SheetColumn("now", 11),
    SheetColumn("reason", 44),
    SheetColumn("author", 12),
    SheetColumn("date", 11),
)


def write_cleaned(audit: Audit, loaded: LoadedSource, path: Path) -> None:
    """Write the cleaned copy of the source `loaded`, which `audit` certifies, to `path`."""
    source = loaded.source
    editor, titles = open_source_copy(source, audit.table)
    plan = plan_cleaning(audit, loaded)
    for grid in source.grids:
        edits = _collect_edits(plan, grid)
        if edits:
            unmerged_ranges = _split_merged_ranges(edits, grid, audit)
            editor.edit_cells(titles[grid.sheet], edits, unmerged_ranges)
    editor.set_sheet(CHANGES_SHEET, _build_changes_sheet(editor, plan, titles, audit))
    path.write_bytes(editor.dump())


def _collect_edits(plan: CleaningPlan, grid: Grid) -> dict[CellIndex, CellEdit]:
    """Return the edits of `plan` on the sheet of `grid`."""
    edits = {
        parse_address(address): CellEdit(SET_ASIDE_FILL)
        for sheet, address in plan.set_aside_cells
        if sheet == grid.sheet
    }
    for (sheet, address), content in (plan.pinned_cells | plan.corrections).items():
        if sheet == grid.sheet:
            cell = parse_address(address)
            fill = (
                CORRECTED_FILL if (sheet, address) in plan.corrections else edits.get(cell, CellEdit()).fill
            )
            # A date or percent format on a cell with no number would change how the new number is read.
            has_no_number = not np.isfinite(grid.string_numbers[grid.unmerged_codes[cell]])
            edits[cell] = CellEdit(fill, True, content, has_no_number and isinstance(content, float))
    return edits


def _split_merged_ranges(edits: dict[CellIndex, CellEdit], grid: Grid, audit: Audit) -> set[str]:
    """Return the merged ranges of `grid` in which `edits` set a cell, and add edits that fill the others."""
    changed_cells = {cell for cell, edit in edits.items() if edit.sets_content}
    references = set()
    contents: list[CellContent] = []
    for merged_range in grid.merged_ranges if changed_cells else ():
        top, left, bottom, right = merged_range
        cells = set(itertools.product(range(top, min(bottom + 1, grid.height)), range(left, right + 1)))
        if cells & changed_cells:
            references.add(format_range(merged_range))
            contents = contents or list_cell_contents(grid, list_verbatim_texts(audit.table))
            for cell in cells - changed_cells - {(top, left)}:
                edits[cell] = CellEdit(
                    edits.get(cell, CellEdit()).fill, True, contents[grid.codes[top, left]]
                )
    return references


def _build_changes_sheet(editor: XlsxEditor, plan: CleaningPlan, titles: dict[str, str], audit: Audit) -> str:
    changes = plan.changes
    sheets = changes["sheet"].map(strip_panel_suffix).map(titles)
    links = [
        format_link(sheet, address) if address else None
        for sheet, address in zip(sheets, changes["cell"], strict=True)
    ]
    locations = (sheets + "!" + changes["cell"]).where(changes["cell"] != "") if links else []
    prefix = "Synthetic data. " if audit.source.synthetic else ""
    title = (
        f"{prefix}Changes to {audit.source.file}. Corrected cells are green, and rows that the certificate "
        "omits are gray. Formulas keep their saved values."
    )
    return build_table_sheet(editor, changes.assign(cell=locations), CHANGE_COLUMNS, title=title, links=links)
