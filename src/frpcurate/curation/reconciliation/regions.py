"""Locate the tables of a rule file in a source: their sheets, headers, rows and columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from frpcurate.config.fields import ConfigErrorDetail, RowRange
from frpcurate.config.rules import Rules, TableRule
from frpcurate.config.schema import Schema
from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.cell_addresses import format_row_scope
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.inference.layout import find_summary_rows
from frpcurate.curation.inference.layout.citations import MIN_COLUMNS_FOR_HEADINGS
from frpcurate.curation.reconciliation.column_resolution import (
    ColumnReference,
    ColumnResolver,
    find_ignored_columns,
    get_references,
)
from frpcurate.curation.reconciliation.extent import (
    TableRuleError,
    find_column_range,
    find_sheet_and_header,
    parse_column_range,
)
from frpcurate.curation.reconciliation.row_patterns import NO_MATCH, match_rows
from frpcurate.curation.reconciliation.unit_statements import find_repeated_headers
from frpcurate.readers.addresses import add_panel_suffix, strip_panel_suffix
from frpcurate.readers.grid import Grid, Source
from frpcurate.readers.headers import Headers

MAX_LISTED_ROWS = 8


@dataclass(frozen=True, eq=False)
class TableRegion:
    """One `table` entry of a rule file, located on its sheet. Rows and columns are zero-based."""

    rule: TableRule
    index: int
    """The index of `rule` under `table`."""
    grid: Grid
    headers: Headers
    header_rows: range
    body_rows: range
    """The rows among which the specimens are."""
    rows: IndexArray
    """The rows of specimens."""
    remark_rows: IndexArray
    """The rows that hold one text cell and nothing else: a remark, or a heading that cites a study."""
    skipped_rows: IndexArray
    """The non-empty rows of `body_rows` that `skip` or `skip_rows` leaves out."""
    numbered_skips: IndexArray
    """The rows that `skip` lists."""
    pattern_matches: IndexArray
    """For each row of the sheet, the entry of `skip_rows` that it matches, or `NO_MATCH`."""
    columns: frozendict[str, tuple[int, ...]]
    """The sheet's columns that are read under each name."""
    units: frozendict[str, int]
    """The column that `unit_from` gives for each name."""
    key_columns: tuple[int, ...]
    """The columns that identify a specimen under `members`."""
    references: tuple[ColumnReference, ...]
    unlisted_columns: tuple[int, ...]
    """The non-empty columns that no rule mentions, and that are kept under their headers."""

    def find_skip_index(self, row: int) -> int:
        """Return the index of the entry of `skip` that lists `row`."""
        spans = map(RowRange.parse, self.rule.skip)
        return next(index for index, span in enumerate(spans) if span.first <= row + 1 <= span.last)


class _BodyRows(NamedTuple):
    specimens: IndexArray
    remarks: IndexArray
    skipped: IndexArray


def locate(
    source: Source, rules: Rules, schema: Schema, errors: list[ConfigErrorDetail]
) -> list[TableRegion]:
    """Return the region of each table of `rules`. Append to `errors` what they name and `source` lacks."""
    regions: list[TableRegion] = []
    for index, table_rule in enumerate(rules.table):
        names = {text for texts in get_references(rules, schema, table_rule).values() for text in texts}
        try:
            grid, header_rows = find_sheet_and_header(
                source, table_rule, names, _find_start_rows(table_rule, regions)
            )
            headers = Headers.from_grid(grid, header_rows, find_column_range(grid, header_rows, table_rule))
            region = _create_region(ColumnResolver(headers, rules, index, schema, errors), header_rows)
            regions.append(_resolve_overlap(region, regions))
        except FrpcurateError as error:
            key = error.key if isinstance(error, TableRuleError) else "sheet"
            errors.append(ConfigErrorDetail(("table", index, key), str(error)))
    return regions


def _find_start_rows(table_rule: TableRule, earlier_regions: list[TableRegion]) -> dict[str, int]:
    """Return, by sheet, the end of the last of `earlier_regions` below which `table_rule` may lie."""
    if table_rule.rows:
        return {}
    columns = parse_column_range(table_rule)
    return {
        strip_panel_suffix(region.grid.sheet): region.body_rows.stop
        for region in earlier_regions
        if columns is None or not region.headers.lines.keys().isdisjoint(columns)
    }


def _resolve_overlap(region: TableRegion, earlier_regions: list[TableRegion]) -> TableRegion:
    """Return `region`, under a sheet name of its own if it stands beside one of `earlier_regions`.

    A sheet and a row then still identify one specimen. Raise if a cell would be read twice.
    """
    grid = region.grid
    panel_sheets = set()
    for other in earlier_regions:
        if strip_panel_suffix(other.grid.sheet) != grid.sheet:
            continue
        if other.grid.is_transposed != grid.is_transposed:
            raise TableRuleError("transposed", "the tables of one sheet must all be transposed, or none.")
        shared_rows = np.intersect1d(region.rows, other.rows)
        if len(shared_rows) and not region.headers.lines.keys().isdisjoint(other.headers.lines):
            rows = describe_rows(shared_rows, grid)
            raise FrpcurateError(f"{rows} would be read twice. Give each table rows of its own.")
        if region.rows.min(initial=grid.height) <= other.rows.max(initial=-1) and (
            region.headers.lines.keys().isdisjoint(other.headers.lines)
        ):
            panel_sheets.add(other.grid.sheet)
    if not panel_sheets:
        return region
    return replace(region, grid=replace(grid, sheet=add_panel_suffix(grid.sheet, len(panel_sheets) + 1)))


def _create_region(resolver: ColumnResolver, header_rows: range) -> TableRegion:
    """Return the region of the table whose columns `resolver` finds under `header_rows`."""
    headers = resolver.headers
    grid = headers.grid
    table_rule = resolver.table_rule
    resolver.resolve_listed_columns()
    key_columns = resolver.resolve_key_columns()

    all_columns = list(headers.lines)
    body_rows = _find_body_rows(grid, header_rows, table_rule, all_columns)
    pattern_matches = match_rows(grid, all_columns, table_rule.skip_rows)
    is_numbered = np.zeros(grid.height, dtype=bool)
    for span in map(RowRange.parse, table_rule.skip):
        is_numbered[span.first - 1 : span.last] = True
    listed_columns = [column for columns in resolver.columns.values() for column in columns]
    is_skipped = is_numbered | (pattern_matches != NO_MATCH)
    rows = _split_body_rows(headers, header_rows, body_rows, is_skipped, listed_columns or all_columns)
    unlisted_columns = resolver.add_unlisted_columns(rows.specimens)
    return TableRegion(
        rule=table_rule,
        index=resolver.table_index,
        grid=grid,
        headers=headers,
        header_rows=header_rows,
        body_rows=body_rows,
        rows=rows.specimens,
        remark_rows=rows.remarks,
        skipped_rows=rows.skipped,
        numbered_skips=np.flatnonzero(is_numbered),
        pattern_matches=pattern_matches,
        columns=frozendict({name: columns for name, columns in resolver.columns.items() if columns}),
        units=frozendict(resolver.unit_columns),
        key_columns=key_columns,
        references=tuple(resolver.references),
        unlisted_columns=unlisted_columns,
    )


def _find_body_rows(grid: Grid, header_rows: range, table_rule: TableRule, columns: list[int]) -> range:
    """Return the rows under `header_rows` that `rows` and `end_before` of `table_rule` leave in the table."""
    start = header_rows.stop
    stop = grid.height
    if table_rule.rows:
        span = RowRange.parse(table_rule.rows)
        start = span.first - 1
        stop = min(span.last, stop)
    if table_rule.end_before:
        end_rows = np.flatnonzero(match_rows(grid, columns, [table_rule.end_before]) != NO_MATCH)
        end_rows = end_rows[end_rows >= start]
        if not len(end_rows):
            raise TableRuleError(
                "end_before",
                "no row below the header has these cells. Give a cell of the first row below the table, "
                "or delete this line if nothing follows the table.",
            )
        stop = min(stop, int(end_rows[0]))
    return range(start, stop)


def _split_body_rows(
    headers: Headers, header_rows: range, body_rows: range, is_skipped: BoolArray, listed_columns: list[int]
) -> _BodyRows:
    """Classify the non-empty `body_rows`. One that repeats the headers of `listed_columns` is omitted."""
    grid = headers.grid
    columns = list(headers.lines)
    cell_counts = grid.is_filled[:, columns].sum(axis=1)
    number_counts = np.isfinite(grid.string_numbers)[grid.codes[:, columns]].sum(axis=1)
    is_body = np.zeros(grid.height, dtype=bool)
    is_body[body_rows.start : body_rows.stop] = True
    is_body &= cell_counts > 0
    text_rows = np.flatnonzero(number_counts == 0)
    for row in header_rows:
        is_body[row] = False
        is_body[find_repeated_headers(grid, row, text_rows, listed_columns)] = False
    is_remark = (cell_counts == 1) & (number_counts == 0) & (len(columns) >= MIN_COLUMNS_FOR_HEADINGS)
    is_kept = is_body & ~is_skipped
    return _BodyRows(
        specimens=np.flatnonzero(is_kept & ~is_remark),
        remarks=np.flatnonzero(is_kept & is_remark),
        skipped=np.flatnonzero(is_body & is_skipped),
    )


def get_column_labels(name: str, regions: Sequence[TableRegion]) -> frozendict[str, str]:
    """Return the label of the column `name` in `regions`, as `format_cell_addresses` takes it."""
    labels = {}
    for region in regions:
        columns = region.columns.get(name)
        if not columns:
            continue
        scope = region.grid.sheet
        same_sheet = (other for other in regions if other.grid.sheet == scope)
        if any(other.columns.get(name) != columns for other in same_sheet):
            scope = format_row_scope(scope, region.body_rows.start + 1, region.body_rows.stop)
        labels[scope] = region.grid.format_column_label(columns[0])
    return frozendict(labels)


def list_citing_rows(region: TableRegion) -> IndexArray:
    """Return the rows of `region` whose citation holds for the rows below.

    They are the specimens, the remarks, and the skipped rows with numbers that are no statistics.
    """
    grid = region.grid
    columns = np.array(list(region.headers.lines))
    row_range = np.arange(min(region.rows, default=0), max(region.rows, default=0))
    other_rows = np.setdiff1d(row_range, region.rows)
    has_number = np.isfinite(grid.string_numbers[grid.codes[other_rows][:, columns]]).any(axis=1)
    skipped_rows = other_rows[has_number]
    if len(skipped_rows):
        summary_rows = find_summary_rows(grid, np.union1d(region.rows, skipped_rows), columns)
        skipped_rows = np.setdiff1d(skipped_rows, summary_rows)
    return np.unique(np.concatenate([region.rows, region.remark_rows, skipped_rows]))


def unused_ignores(regions: list[TableRegion], rules: Rules) -> Iterator[FindingGroup]:
    """Yield a warning for each entry of `rules.ignore` that names no column of any of `regions`."""
    for reference in rules.ignore:
        if not any(find_ignored_columns(region.headers, reference) for region in regions):
            summary = f"`ignore` names {reference!r}, but there is no such column."
            yield FindingGroup("unused-rule", "warning", summary)


def unread_notes(region: TableRegion) -> Iterator[FindingGroup]:
    """Yield a note if `region` has rows that hold only a remark."""
    if len(region.remark_rows):
        summary = f"A remark and no specimen stands in {describe_rows(region.remark_rows, region.grid)}."
        yield FindingGroup("remark-row", "note", summary)


def describe_rows(rows: IndexArray, grid: Grid) -> str:
    """Return the zero-based `rows` of `grid` as text, such as `rows 4, 9 of sheet 'Data'`."""
    noun = "column" if grid.is_transposed else "row"
    plural = "" if len(rows) == 1 else "s"
    labels = ", ".join(map(grid.format_row_label, rows[:MAX_LISTED_ROWS].tolist()))
    remainder = f" and {len(rows) - MAX_LISTED_ROWS:,} more" if len(rows) > MAX_LISTED_ROWS else ""
    sheet = f" of sheet {grid.sheet!r}" if grid.sheet else ""
    return f"{noun}{plural} {labels}{remainder}{sheet}"
