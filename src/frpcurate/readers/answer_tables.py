"""Reading of the tables in which users answer findings or discrepancies."""

import datetime
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
lazy from python_calamine import CalamineWorkbook

from frpcurate.core.errors import SourceError
from frpcurate.readers.source import read_source

# The columns that make a row the header of a table of answers.
KEY_HEADERS = frozenset({"decision", "subject"})
# The most rows that are searched for the header, below a title.
MAX_HEADER_SEARCH_ROWS = 10


def read_answer_tables(path: Path, encoding: str | None = None) -> dict[str, pd.DataFrame]:
    """Return each table of answers in the file `path` by sheet name, as text, indexed by row number.

    An empty cell is an empty string. `encoding` applies to a text file.
    """
    # This also gives the usual errors for a file that is absent, locked, corrupt or too large.
    source = read_source(path, encoding, ".")
    if source.is_workbook:
        sheets = _read_all_sheets(source.content)
    else:
        sheets = ((grid.sheet, grid.get_text(grid.codes).tolist()) for grid in source.grids)
    tables = {name: table for name, rows in sheets if (table := _extract_table(rows)) is not None}
    if not tables:
        raise SourceError(
            f"{path} has no table with the columns `decision` and `subject`. Fill in the findings.csv, "
            "annotated.xlsx or discrepancies.xlsx of a new audit or comparison, and keep all its columns."
        )
    return tables


def _read_all_sheets(content: bytes) -> Iterator[tuple[str, list[list[str]]]]:
    """Yield the name and the text of each sheet in `content`, including those that are no data."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        first_rows = sheet.to_python(skip_empty_area=False, nrows=MAX_HEADER_SEARCH_ROWS)
        if any(map(_is_header, first_rows)):
            yield name, [list(map(format_answer, row)) for row in sheet.to_python(skip_empty_area=False)]


def format_answer(value: object) -> str:
    """Return the cell `value` as the text that a user would type."""
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value).strip()


def _normalize_header(header: object) -> str:
    return "_".join(str(header).casefold().split())


def _is_header(row: Sequence[object]) -> bool:
    return set(map(_normalize_header, row)) >= KEY_HEADERS


def _extract_table(rows: list[list[str]]) -> pd.DataFrame | None:
    for index, row in enumerate(rows[:MAX_HEADER_SEARCH_ROWS]):
        if _is_header(row):
            row_numbers = range(index + 2, len(rows) + 1)
            table = pd.DataFrame(
                rows[index + 1 :], row_numbers, list(map(_normalize_header, row)), dtype=object
            )
            return table.loc[:, ~table.columns.duplicated()]
    return None
