"""Find the rows, columns and header of each table in a sheet."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frpcurate.core.arrays import IndexArray
from frpcurate.curation.inference.layout.column_summary import ColumnSummary
from frpcurate.curation.inference.layout.content import CellContent
from frpcurate.curation.inference.layout.headers import (
    ColumnHeader,
    find_header_rows,
    normalize_header_name,
    read_headers,
)
from frpcurate.curation.inference.layout.row_spans import RowSpan, find_numeric_columns, find_row_spans
from frpcurate.curation.inference.layout.rows import (
    SkipReason,
    classify_rows,
    select_measurement_columns,
)
from frpcurate.readers.grid import Grid

# Two tables list the same kind of specimen if they share more than this fraction of their headers.
MIN_SHARED_HEADER_FRACTION = 0.5
# The fewest columns of a table that stands beside another.
MIN_SIDE_TABLE_COLUMNS = 3
# A column with no header that is filled in less than this fraction of the rows separates two tables.
MAX_SEPARATOR_FILL_FRACTION = 0.05
# Columns beyond a separator are another table if more than this fraction of their rows have no specimen.
MAX_UNALIGNED_FRACTION = 0.2
# They are also another table if they fill at least the first fraction of a range of rows, and that range
# is shorter than the second fraction of the table.
MIN_SIDE_TABLE_DENSITY = 0.7
MAX_SIDE_TABLE_HEIGHT_FRACTION = 0.7


@dataclass(frozen=True, eq=False)
class TableLayout:
    """The location of one table in a sheet. Rows and columns are zero-based."""

    content: CellContent
    header_rows: tuple[int, ...]
    headers: tuple[ColumnHeader, ...]
    rows: IndexArray
    """The rows of specimens."""
    skipped_rows: frozendict[int, SkipReason]
    """The non-empty rows under the header that are no specimens."""
    measurement_columns: tuple[int, ...]
    adjacent_columns: tuple[int, ...]
    """The non-empty columns that are no part of the table."""
    span: RowSpan
    is_side_by_side: bool = False
    """Whether another table with its headers stands beside it."""

    @property
    def grid(self) -> Grid:
        return self.content.grid

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(header.column for header in self.headers)

    @cached_property
    def header_names(self) -> frozenset[str]:
        """Return the normalized names of the columns that have one."""
        return frozenset(normalize_header_name(header.name) for header in self.headers) - {""}

    @cached_property
    def column_summaries(self) -> tuple[ColumnSummary, ...]:
        """Return the statistics of each column."""
        return tuple(ColumnSummary.from_cells(self.content, self.rows, header) for header in self.headers)

    @property
    def measurement_count(self) -> int:
        """Return the number of specimens times the number of measurement columns."""
        return len(self.rows) * len(self.measurement_columns)

    def list_skipped_rows(self, reason: SkipReason) -> list[int]:
        """Return, in order, the rows that are skipped for `reason`."""
        return sorted(row for row, row_reason in self.skipped_rows.items() if row_reason is reason)


def find_layouts(grid: Grid, header_rows: range | None = None) -> list[TableLayout]:
    """Return the tables of numbers in `grid`: those stacked from the top, each with those beside it.

    If `header_rows` is given, the first table has that header.
    """
    content = CellContent.from_grid(grid)
    if not content.is_number.any():
        return []
    filled_columns = np.flatnonzero(grid.is_filled.any(axis=0))
    main_run = max(split_into_runs(filled_columns), key=lambda run: content.is_number[:, run].sum())
    layouts = _find_stacked_layouts(content, main_run, filled_columns, header_rows)
    if len(layouts) != 1:
        return layouts
    main_layout = layouts[0]
    layouts = _split_repeated_columns(main_layout)
    for run in split_into_runs(np.array(main_layout.adjacent_columns, dtype=np.intp)):
        if len(run) >= MIN_SIDE_TABLE_COLUMNS and content.is_number[:, run].any():
            side_layouts = _find_stacked_layouts(content, run, run)
            layouts += [layout for layout in side_layouts if _continues_table(layout, main_layout)]
    if len(layouts) == 1:
        return layouts
    layouts.sort(key=lambda layout: layout.columns[0])
    return [replace(layout, is_side_by_side=True) for layout in layouts]


def share_headers(layout: TableLayout, other: TableLayout) -> bool:
    """Return whether `layout` and `other` have most of their header names in common."""
    shared_count = len(layout.header_names & other.header_names)
    return shared_count > MIN_SHARED_HEADER_FRACTION * max(len(layout.header_names), len(other.header_names))


def _continues_table(side_layout: TableLayout, main_layout: TableLayout) -> bool:
    """Return whether `side_layout` lists more specimens like those of `main_layout`, and no statistics."""
    label_names = {
        normalize_header_name(header.name)
        for header in main_layout.headers
        if header.name and header.column not in main_layout.measurement_columns
    }
    has_labels = len(label_names & side_layout.header_names) >= MIN_SHARED_HEADER_FRACTION * len(label_names)
    is_statistics = len(side_layout.list_skipped_rows(SkipReason.SUMMARY)) >= len(side_layout.rows)
    return share_headers(side_layout, main_layout) and has_labels and not is_statistics


def split_into_runs(indices: IndexArray) -> list[IndexArray]:
    """Split the ascending `indices` into runs of consecutive values."""
    return np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)


def _find_stacked_layouts(
    content: CellContent,
    main_run: IndexArray,
    available_columns: IndexArray,
    header_rows: range | None = None,
) -> list[TableLayout]:
    """Return the tables that are stacked in `main_run`, each with the `available_columns` that it spans."""
    layouts = []
    spans = find_row_spans(content, main_run)
    if header_rows is not None:
        spans = [span for span in spans if span.stop > header_rows.stop]
        body_start = header_rows.stop
        spans[:1] = [
            RowSpan(header_rows.start, body_start, body_start, span.stop, is_header_fixed=True)
            for span in spans[:1]
        ]
    for span in spans:
        layout = _create_layout(content, span, main_run)
        if layout is None:
            continue
        columns = _select_table_columns(layout, available_columns)
        if not np.array_equal(columns, main_run):
            layout = _create_layout(content, _refine_span(content, span, columns), columns)
        if layout:
            layouts.append(layout)
    return layouts


def _refine_span(content: CellContent, span: RowSpan, columns: IndexArray) -> RowSpan:
    """Return the span in `columns` that overlaps `span` most. Other columns may show another first row."""

    if span.is_header_fixed:
        return span

    def count_shared_rows(other: RowSpan) -> int:
        return min(span.stop, other.stop) - max(span.first_specimen, other.first_specimen)

    refined = max(find_row_spans(content, columns), key=count_shared_rows, default=span)
    is_same_table = span.start <= refined.first_specimen < span.stop and refined.start >= span.start
    return refined._replace(stop=min(span.stop, refined.stop)) if is_same_table else span


def _create_layout(content: CellContent, span: RowSpan, columns: IndexArray) -> TableLayout | None:
    """Return the table in the rows of `span` and in `columns`, or None if they hold no specimen."""
    grid = content.grid
    rows = np.flatnonzero(grid.is_filled[:, columns].any(axis=1))
    numeric_columns = find_numeric_columns(content, columns, slice(span.first_specimen, span.stop))
    body_rows = rows[(rows >= span.first_specimen) & (rows < span.stop)]
    if not len(numeric_columns) or not len(body_rows):
        return None
    rows_above = rows[(rows >= span.start) & (rows < span.header_stop)]
    if span.is_header_fixed:
        header_rows = tuple(rows_above.tolist())
    else:
        header_rows = find_header_rows(content, rows_above, columns, numeric_columns)
    top = header_rows[-1] + 1 if header_rows else span.start
    skipped_rows = dict.fromkeys(rows[(rows >= top) & (rows < body_rows[0])].tolist(), SkipReason.NOTE)
    skipped_rows |= classify_rows(content, body_rows, header_rows, columns, numeric_columns)
    specimen_rows = np.setdiff1d(body_rows, list(skipped_rows), assume_unique=True)
    if not len(specimen_rows):
        return None
    skipped_rows |= dict.fromkeys(rows[rows >= span.stop].tolist(), SkipReason.OTHER_TABLE)
    has_cells = grid.is_filled[top : span.stop].any(axis=0)
    headers = read_headers(grid, header_rows, columns.tolist())
    measurement_columns = select_measurement_columns(content, specimen_rows, numeric_columns)
    return TableLayout(
        content=content,
        header_rows=header_rows,
        headers=tuple(header for header in headers if header.text or has_cells[header.column]),
        rows=specimen_rows,
        skipped_rows=frozendict(skipped_rows),
        measurement_columns=tuple(measurement_columns.tolist()),
        adjacent_columns=tuple(np.setdiff1d(np.flatnonzero(has_cells), columns).tolist()),
        span=span,
    )


def _split_repeated_columns(layout: TableLayout) -> list[TableLayout]:
    """Split `layout` where its headers start again, as in a table that is printed in two panels."""
    names = [normalize_header_name(header.name) for header in layout.headers]
    starts = [index for index, name in enumerate(names) if name and name == names[0]]
    runs = np.split(np.array(layout.columns), starts[1:])
    if len(runs) == 1 or min(map(len, runs)) < MIN_SIDE_TABLE_COLUMNS:
        return [layout]
    panels = [panel for run in runs if (panel := _create_layout(layout.content, layout.span, run))]
    if len(panels) < len(runs) or not all(share_headers(panel, panels[0]) for panel in panels):
        return [layout]
    # Panels that repeat the same labels hold more columns of the same specimens.
    label_indices = [
        index for index, column in enumerate(runs[0]) if column not in layout.measurement_columns
    ]
    labels = [layout.grid.codes[np.ix_(layout.rows, run[: len(runs[0])])] for run in runs[:2]]
    if not label_indices or labels[0].shape != labels[1].shape:
        return panels
    return [layout] if np.array_equal(labels[0][:, label_indices], labels[1][:, label_indices]) else panels


def _select_table_columns(layout: TableLayout, filled_columns: IndexArray) -> IndexArray:
    """Return the `filled_columns` that belong to `layout`: also past an empty column, but no side table."""
    grid = layout.grid
    has_header = grid.unmerged_codes[list(layout.header_rows[-2:])].any(axis=0)
    fill_fractions = grid.is_filled[layout.rows].mean(axis=0)
    is_used = has_header | (fill_fractions >= MAX_SEPARATOR_FILL_FRACTION)
    used_columns = filled_columns[is_used[filled_columns]]
    runs = split_into_runs(used_columns)
    main_run = max(runs, key=lambda run: layout.content.is_number[np.ix_(layout.rows, run)].sum())
    kept = np.concatenate([run for run in runs if run is main_run or _is_aligned(layout, run, main_run)])
    # A column with a stray remark is kept if it lies in or next to the table, and not next to a side table.
    dropped = np.setdiff1d(used_columns, kept)
    nearby = filled_columns[(filled_columns >= kept[0] - 1) & (filled_columns <= kept[-1] + 1)]
    touches_side_table = np.isin(nearby, np.r_[dropped - 1, dropped, dropped + 1])
    return np.union1d(kept, nearby[(fill_fractions[nearby] > 0) & ~touches_side_table])


def _is_aligned(layout: TableLayout, run: IndexArray, main_run: IndexArray) -> bool:
    """Return whether the columns in `run` describe the same specimens as those in `main_run`."""
    grid = layout.grid
    top = layout.header_rows[-1] + 1 if layout.header_rows else 0
    filled_rows = np.flatnonzero(grid.is_filled[top : layout.span.stop, run].any(axis=1)) + top
    specimen_indices = np.flatnonzero(np.isin(layout.rows, filled_rows))
    if not len(specimen_indices):
        return not len(filled_rows)
    is_unaligned = ~grid.is_filled[np.ix_(filled_rows, main_run)].any(axis=1)
    if is_unaligned.mean() > MAX_UNALIGNED_FRACTION:
        return False
    height = specimen_indices[-1] - specimen_indices[0] + 1
    is_dense = len(specimen_indices) >= MIN_SIDE_TABLE_DENSITY * height
    is_short = height < MAX_SIDE_TABLE_HEIGHT_FRACTION * len(layout.rows)
    is_single_named_column = len(run) == 1 and grid.is_filled[list(layout.header_rows), run[0]].any()
    return bool(is_single_named_column or not (is_dense and is_short))
