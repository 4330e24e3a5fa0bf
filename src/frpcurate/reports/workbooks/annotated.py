"""annotated.xlsx: the source with a fill and a comment for each finding, and a sheet for the answers."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from frpcurate.core.arrays import IndexArray
from frpcurate.curation.answers.findings import CAUSE_SCOPE, CAUSE_SIZE_COLUMN, SCOPE_COLUMN, SINGLE_SCOPE
from frpcurate.curation.answers.model import ACTIONS, EMPTY_VALUE
from frpcurate.curation.pipeline import Audit
from frpcurate.readers.addresses import format_column_letters, parse_address, strip_panel_suffix
from frpcurate.readers.formatting import CellIndex
from frpcurate.readers.grid import Grid, MergedRange, Source
from frpcurate.readers.workbooks import FINDINGS_SHEET
from frpcurate.reports.workbooks.source_copy import open_source_copy
from frpcurate.reports.workbooks.table_sheet import SheetColumn, build_table_sheet
from frpcurate.reports.workbooks.xlsx_comments import add_comments
from frpcurate.reports.workbooks.xlsx_editor import CellEdit, XlsxEditor
from frpcurate.reports.workbooks.xml_text import format_link

# Spreadsheet programs are slow with more comments than this; findings.csv has every finding.
MAX_FINDINGS = 5_000
HEADER_ROW_COUNT = 2
# With the columns after this one, the page would be scaled down too far to read.
LAST_PRINTED_COLUMN = "reason"
SEVERITY_FILLS = frozendict(error="F8C9C4", warning="FDE9B0", note="DCE9F7")
FINDINGS_SHEET_COLUMNS = (
    SheetColumn("cell", 13),
    SheetColumn("severity", 9, fills=SEVERITY_FILLS),
    SheetColumn("kind", 11),
    SheetColumn("study", 18),
    SheetColumn("specimen", 11),
    SheetColumn("column", 9),
    SheetColumn("value", 9),
    SheetColumn("suggestion", 12),
    SheetColumn("message", 44),
    SheetColumn("decision", 10, True, ACTIONS, "correct the cell, accept it as it is, or exclude the row."),
    SheetColumn(
        "new_value",
        11,
        True,
        prompt=f"In the unit of the source. Blank takes the suggestion, and {EMPTY_VALUE} clears the cell.",
    ),
    SheetColumn("reason", 20, True, prompt="The evidence, such as Table 2 of the paper."),
    SheetColumn(
        SCOPE_COLUMN, 11, True, (SINGLE_SCOPE, CAUSE_SCOPE), "Findings with one cause have one number."
    ),
    SheetColumn("cause", 7),
    SheetColumn("author", 8, True),
    SheetColumn("date", 10, True),
    *(SheetColumn(name, 0) for name in ("id", "fix", "accept", CAUSE_SIZE_COLUMN, "subject")),
)


def write_annotated(audit: Audit, source: Source, path: Path) -> None:
    """Write a copy of `source` that is annotated with the findings of `audit` to `path`."""
    editor, titles = open_source_copy(source, audit.table)
    findings = audit.findings.head(MAX_FINDINGS)
    cell_findings = findings[findings["cell"] != ""]
    sheets = cell_findings["sheet"].map(strip_panel_suffix)
    for grid in source.grids:
        if (is_on_sheet := sheets == grid.sheet).any():
            _annotate_cells(editor, titles[grid.sheet], grid, cell_findings[is_on_sheet])
    editor.set_sheet(FINDINGS_SHEET, _build_findings_sheet(editor, audit, titles))
    editor.activate_sheet(FINDINGS_SHEET)
    editor.set_sheet_names(FINDINGS_SHEET, _build_print_ranges(len(findings)))
    path.write_bytes(editor.dump())


def _annotate_cells(editor: XlsxEditor, title: str, grid: Grid, findings: pd.DataFrame) -> None:
    """Fill and comment the cells of `findings`, most severe first, on the sheet `title` of `grid`."""
    edits: dict[CellIndex, CellEdit] = {}
    lines: dict[CellIndex, list[str]] = {}
    merged_ranges = np.array(grid.merged_ranges, dtype=np.intp).reshape(-1, len(MergedRange._fields))
    records = findings[["cell", "severity", "message", "suggestion"]].to_numpy(object, na_value=None)
    for address, severity, message, suggestion in records.tolist():
        cell = _find_top_left_cell(parse_address(address), merged_ranges)
        edits.setdefault(cell, CellEdit(SEVERITY_FILLS[severity]))
        suffix = "" if suggestion is None else f" Suggested: {suggestion}."
        lines.setdefault(cell, []).append(f"{severity}: {message}{suffix}")
    editor.edit_cells(title, edits, set())
    add_comments(editor, title, {cell: "\n".join(cell_lines) for cell, cell_lines in lines.items()})


def _find_top_left_cell(cell: CellIndex, merged_ranges: IndexArray) -> CellIndex:
    """Return `cell`, or the first cell of its range in `merged_ranges`, which alone takes a comment."""
    row, column = cell
    tops, lefts, bottoms, rights = merged_ranges.T
    indices = np.flatnonzero((tops <= row) & (row <= bottoms) & (lefts <= column) & (column <= rights))
    return (int(tops[indices[0]]), int(lefts[indices[0]])) if len(indices) else cell


def _build_print_ranges(finding_count: int) -> dict[str, str]:
    """Return the print area and the repeated rows of a sheet of `finding_count` findings, by defined name."""
    column_names = [column.name for column in FINDINGS_SHEET_COLUMNS]
    last_column = format_column_letters(column_names.index(LAST_PRINTED_COLUMN))
    last_row_number = HEADER_ROW_COUNT + finding_count
    return {
        "_xlnm.Print_Area": format_link(FINDINGS_SHEET, f"$A$1:${last_column}${last_row_number}"),
        "_xlnm.Print_Titles": format_link(FINDINGS_SHEET, f"$1:${HEADER_ROW_COUNT}"),
    }


def _build_findings_sheet(editor: XlsxEditor, audit: Audit, titles: Mapping[str, str]) -> str:
    cause_sizes = audit.findings.groupby("cause")["cause"].transform("size")
    findings = audit.findings.assign(**{CAUSE_SIZE_COLUMN: cause_sizes}).head(MAX_FINDINGS)
    links: list[str | None] = []
    locations = []
    for sheet, address, row in findings[["sheet", "cell", "row"]].itertuples(index=False):
        title = titles.get(strip_panel_suffix(sheet), "")
        links.append(format_link(title, address) if address else None)
        row_location = "" if pd.isna(row) else f"row {row}"
        locations.append(f"{title}!{address}" if address else row_location)
    prefix = "Synthetic data. " if audit.source.synthetic else ""
    title = (
        f"{prefix}{len(findings):,} of {len(audit.findings):,} findings in {audit.source.file}. Choose a "
        "decision, save, and run: frpcurate apply annotated.xlsx --rules rules.yaml"
    )
    table = findings.assign(cell=locations)
    return build_table_sheet(
        editor, table, FINDINGS_SHEET_COLUMNS, title=title, links=links, is_selected=True
    )
