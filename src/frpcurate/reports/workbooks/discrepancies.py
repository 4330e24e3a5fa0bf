"""discrepancies.xlsx: the cells in which two sources differ and the pairs to review, with answer columns."""

from pathlib import Path

from frpcurate.comparison.answers import (
    CELL_ACTIONS,
    OWNERS_COLUMN,
    PAIR_ACTIONS,
    list_cell_questions,
    list_pair_questions,
)
from frpcurate.comparison.pair import PairComparison
from frpcurate.reports.workbooks.table_sheet import SheetColumn, build_table_sheet
from frpcurate.reports.workbooks.xlsx_editor import XlsxEditor

# The most discrepancies in the workbook, in descending priority. discrepancies.csv has them all.
MAX_CELLS = 10_000
_ATTRIBUTION_COLUMNS = (
    SheetColumn("reason", 24, True),
    SheetColumn("author", 9, True),
    SheetColumn("date", 10, True),
)
CELL_COLUMNS = (
    SheetColumn("a_study", 20),
    SheetColumn("a_specimen", 12),
    SheetColumn("column", 14),
    SheetColumn("a_cell", 8),
    SheetColumn("b_cell", 8),
    SheetColumn("ours", 10),
    SheetColumn("theirs", 10),
    SheetColumn("kind", 12),
    SheetColumn("note", 24),
    SheetColumn("looks_wrong", 13),
    SheetColumn("status", 8),
    SheetColumn(
        "decision", 10, True, CELL_ACTIONS, "Keep ours, take theirs, or correct to the paper's value."
    ),
    SheetColumn("new_value", 11, True, prompt="For correct: the paper's value, in the unit of our source."),
    *_ATTRIBUTION_COLUMNS,
    *(
        SheetColumn(name, 0)
        for name in ("a_sheet", "a_row", "b_sheet", "b_row", "id", OWNERS_COLUMN, "subject")
    ),
)
PAIR_COLUMNS = (
    SheetColumn("a_row", 8),
    SheetColumn("a_study", 20),
    SheetColumn("a_specimen", 12),
    SheetColumn("b_row", 8),
    SheetColumn("b_study", 20),
    SheetColumn("b_specimen", 12),
    SheetColumn("probability", 11),
    SheetColumn("evidence", 44),
    SheetColumn("decision", 10, True, PAIR_ACTIONS, "Are the two rows the same test, or different tests?"),
    *_ATTRIBUTION_COLUMNS,
    *(SheetColumn(name, 0) for name in ("a_sheet", "b_sheet", "subject")),
)


def write_discrepancies(pair: PairComparison, path: Path) -> None:
    """Write the questions of the comparison `pair` to `path`. Its first source is ours."""
    editor = XlsxEditor()
    cells = list_cell_questions(pair, MAX_CELLS)
    prefix = "Synthetic data. " if pair.a.is_synthetic or pair.b.is_synthetic else ""
    sources = f"Ours (a) is {pair.a.name}, and theirs (b) is {pair.b.name}."
    title = (
        f"{prefix}{len(cells):,} of {len(pair.cells):,} cells that differ, in the units of ours. {sources}"
    )
    editor.set_sheet("cells", build_table_sheet(editor, cells, CELL_COLUMNS, title=title, is_selected=True))
    title = f"{prefix}Pairs of rows that may be the same specimen. {sources}"
    editor.set_sheet("pairs", build_table_sheet(editor, list_pair_questions(pair), PAIR_COLUMNS, title=title))
    path.write_bytes(editor.dump())
