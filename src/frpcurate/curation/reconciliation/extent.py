"""The sheet, header rows and column range of one table of a rule file."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from frpcurate.config.fields import RowRange
from frpcurate.config.rules import MOST_HEADER_ROWS, TableRule
from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.curation.reconciliation.row_patterns import index_cells
from frpcurate.readers.addresses import parse_column_letters
from frpcurate.readers.grid import Grid, Source
from frpcurate.readers.headers import Headers

# The number of rows that are tried as the header.
MAX_HEADER_CANDIDATES = 50
# A header text is searched for in this many rows before the whole sheet is scanned.
TOP_ROW_COUNT = 100


class TableRuleError(FrpcurateError):
    """The value of `key` in a `table` entry does not fit the source."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def get_visible_grids(source: Source) -> list[Grid]:
    """Return the non-empty sheets of `source` that may be read without being named."""
    grids = [grid for grid in source.grids if grid.height and not grid.is_hidden]
    hidden = [repr(grid.sheet) for grid in source.grids if grid.height and grid.is_hidden]
    if hidden and not grids:
        raise FrpcurateError(
            f"{source.name} has cells only on hidden sheets: {', '.join(hidden)}. Name one with --sheet."
        )
    return grids


def find_sheet_and_header(
    source: Source, table_rule: TableRule, names: Collection[str], start_rows: Mapping[str, int]
) -> tuple[Grid, range]:
    """Return the sheet of `table_rule` and its header rows. `names` are the headers that the rules read.

    `start_rows` gives, by sheet, the row from which the header is searched before the whole sheet is.
    """
    # The same rules serve a sheet that was saved as CSV, which has no name.
    if table_rule.sheet is not None and source.is_workbook:
        grids = find_named_grids(source, table_rule.sheet)
    else:
        grids = get_visible_grids(source)
    scored = []
    for grid in grids:
        view = grid.transposed if table_rule.transposed else grid
        for start_row in dict.fromkeys([start_rows.get(grid.sheet, 0), 0]):
            if header := _find_header(view, table_rule, names, start_row):
                scored.append((*header, view))
                break
    if not scored:
        texts = " above ".join(map(repr, table_rule.header_text))
        raise TableRuleError(
            "header_text",
            f"no header has the cells {texts}. If a header cell was renamed or a header row was deleted, "
            "list one cell of each header row as it is now.",
        )
    best_score = max(score for score, _, _ in scored)
    best = [(grid, rows) for score, rows, grid in scored if score == best_score]
    if len(best) > 1:
        sheets = ", ".join(repr(grid.sheet) for grid, _ in best)
        raise FrpcurateError(f"several sheets could hold the table: {sheets}. Name each one that does.")
    return best[0]


def find_named_grids(source: Source, sheet: str) -> list[Grid]:
    """Return the non-empty grids named `sheet`: exactly, or else ignoring letter case and outer spaces."""
    grids = [grid for grid in source.grids if grid.height]
    exact = [grid for grid in grids if grid.sheet == sheet]
    named = exact or [grid for grid in grids if grid.sheet.strip().casefold() == sheet.strip().casefold()]
    if not named:
        suggestion = suggest_choices(sheet, (grid.sheet for grid in grids))
        raise FrpcurateError(f"{source.name} has no filled sheet named {sheet!r}. {suggestion}")
    return named


def _find_header(
    grid: Grid, table_rule: TableRule, names: Collection[str], start_row: int
) -> tuple[int, range] | None:
    """Return how many of `names` the header holds, and its rows; None if `header_text` is not found."""
    if table_rule.header == "none":
        return 0, range(0)
    best = None
    for rows in _iterate_header_candidates(grid, table_rule, start_row):
        headers = Headers.from_grid(grid, rows, range(grid.width))
        score = sum(bool(headers.find_columns_by_name(name)) for name in names)
        if best is None or score > best[0]:
            best = score, rows
        if score > len(names) / 2:
            break
    return best


def _iterate_header_candidates(grid: Grid, table_rule: TableRule, start_row: int) -> Iterator[range]:
    if table_rule.header_text:
        yield from iterate_header_matches(
            grid, table_rule.header_text, start_row, parse_column_range(table_rule)
        )
    elif table_rule.header:
        first, last = RowRange.parse(table_rule.header)
        yield range(min(first - 1, grid.height), min(last, grid.height))
    else:
        rows = start_row + np.flatnonzero(grid.is_filled[start_row:].any(axis=1))[:MAX_HEADER_CANDIDATES]
        # A specimen's label may happen to equal a header or a letter.
        number_counts = np.isfinite(grid.string_numbers[grid.codes[rows]]).sum(axis=1)
        is_text = 2 * number_counts < grid.is_filled[rows].sum(axis=1)
        yield from (range(row, row + 1) for row in rows[is_text | (rows == rows[:1])].tolist())


def iterate_header_matches(
    grid: Grid, texts: Sequence[str], start_row: int, columns: range | None
) -> Iterator[range]:
    """Yield, from `start_row` down, each range of rows that holds `texts` in order, each in a row of its own.

    Only `columns` are searched, or all if that is None.
    """
    codes = grid.codes[:, columns.start : columns.stop] if columns else grid.codes
    for start, stop in pairwise(
        [start_row, start_row + TOP_ROW_COUNT, max(grid.height, start_row + TOP_ROW_COUNT)]
    ):
        if start >= grid.height:
            return
        cell_ids, text_ids = index_cells(grid, codes[start : stop + MOST_HEADER_ROWS], texts)
        rows_by_text = [np.flatnonzero((cell_ids == text_id).any(axis=1)) + start for text_id in text_ids]
        for first in rows_by_text[0][rows_by_text[0] < stop][:MAX_HEADER_CANDIDATES].tolist():
            last = first
            for rows in rows_by_text[1:]:
                last = int(rows[rows > last].min(initial=first + MOST_HEADER_ROWS))
            if last - first < MOST_HEADER_ROWS:
                yield range(first, last + 1)


def parse_column_range(table_rule: TableRule) -> range | None:
    """Return the zero-based columns that `table_rule.columns` gives, or None if it is not set."""
    if not table_rule.columns:
        return None
    left, right = sorted(map(parse_column_letters, table_rule.columns.replace("-", ":").split(":")))
    return range(left, right + 1)


def find_column_range(grid: Grid, header_rows: range, table_rule: TableRule) -> range:
    """Return the columns of `table_rule`. A named edge extends over the adjacent headed columns."""
    if columns := parse_column_range(table_rule):
        return range(columns.start, min(columns.stop, grid.width))
    edges = {"first_column": 0, "last_column": grid.width - 1}
    for key, step in (("first_column", -1), ("last_column", 1)):
        if reference := getattr(table_rule, key):
            try:
                column = Headers.from_grid(grid, header_rows, range(grid.width)).find_column(reference)
            except FrpcurateError as error:
                raise TableRuleError(key, str(error)) from None
            while has_header(grid, header_rows, column + step):
                column += step
            edges[key] = column
    return range(edges["first_column"], edges["last_column"] + 1)


def has_header(grid: Grid, header_rows: range, column: int) -> bool:
    """Return whether `column` exists and has a name or a unit in `header_rows`."""
    return 0 <= column < grid.width and bool(grid.unmerged_codes[list(header_rows[-2:]), column].any())
