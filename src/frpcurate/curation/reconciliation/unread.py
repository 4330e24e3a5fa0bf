"""The account of a source's non-empty cells that are not read: where they are, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from frpcurate.config.rules import Rules
from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.reconciliation.regions import TableRegion, describe_rows
from frpcurate.readers.addresses import strip_panel_suffix
from frpcurate.readers.grid import Grid, Source
from frpcurate.readers.headers import Headers
lazy from frpcurate.curation.inference.layout import find_oriented_layouts, read_headers
lazy from frpcurate.curation.inference.layout.copies import OriginalTable, find_edited_rows
lazy from frpcurate.curation.inference.layout.headers import normalize_header_name

MAX_LISTED_RANGES = 8
MAX_TEXT_LENGTH = 40
# The number of rows of another sheet that are searched for the table's header.
TOP_ROW_COUNT = 20
# The number of rows with several numbers from which cells above the table count as another table.
MIN_TABLE_ROWS = 2
# The fraction of specimens with a value, from which a column beside the table counts as one of its own.
MIN_FILL_FRACTION = 0.9
# A sheet is tested for being a copy if at least this fraction of its distinct numbers are in the table.
MIN_SHARED_NUMBER_FRACTION = 0.5

ABOVE = "above the table, such as a title"
BELOW = "below the end of the table"
BESIDE = "beside the table"


@dataclass(frozen=True)
class UnreadRegion:
    """The cells of one sheet that were left out for one `reason`."""

    sheet: str
    ranges: str
    cell_count: int
    reason: str
    first_text: str


def find_unread_regions(
    source: Source, regions: list[TableRegion], rules: Rules
) -> tuple[tuple[UnreadRegion, ...], list[FindingGroup]]:
    """Return the parts of `source` outside `regions`, and findings for those that may hold data."""
    unread_regions = []
    finding_groups: list[FindingGroup] = []
    for grid in source.grids:
        own_regions = [region for region in regions if strip_panel_suffix(region.grid.sheet) == grid.sheet]
        if own_regions:
            view = own_regions[0].grid
            for reason, mask in _split_unread_cells(view, own_regions, rules):
                unread_regions.append(_create_region(view, mask, reason))
                finding_groups += _report_region(own_regions[0], mask, unread_regions[-1])
        elif grid.is_filled.any():
            reason, sheet_groups = _classify_sheet(grid, regions, rules)
            unread_regions.append(_create_region(grid, grid.is_filled, reason))
            finding_groups += sheet_groups
    return tuple(unread_regions), finding_groups


def _split_unread_cells(
    grid: Grid, regions: list[TableRegion], rules: Rules
) -> Iterator[tuple[str, BoolArray]]:
    """Yield each reason with a mask of its cells. Every unread cell of `grid` is in exactly one mask."""
    remaining = grid.is_filled.copy()
    for region in regions:
        read_columns = [*chain.from_iterable(region.columns.values()), *region.units.values()]
        is_read_row = np.zeros((grid.height, 1), dtype=bool)
        is_read_row[region.rows] = True
        remaining &= ~(is_read_row & np.isin(np.arange(grid.width), read_columns))
        headings = region.remark_rows.tolist() if rules.study.fill == "heading" else []
        remaining[np.ix_(np.array([*region.header_rows, *headings], np.intp), list(region.headers.lines))] = (
            False
        )
    if not remaining.any():
        return
    parts: list[tuple[str, IndexArray | range, Sequence[int]]] = []
    for region in regions:
        columns = list(region.headers.lines)
        parts += [
            ("ignored column", region.rows, columns),
            ("skipped by the rule file", region.skipped_rows, columns),
            ("remark", region.remark_rows, columns),
            ("repeated header", region.body_rows, columns),
        ]
    for region in regions:
        columns = list(region.headers.lines)
        parts += [
            (ABOVE, range(min(region.body_rows.start, grid.height)), columns),
            (BELOW, range(region.body_rows.stop, grid.height), columns),
        ]
    parts.append((BESIDE, range(grid.height), range(grid.width)))
    for reason, rows, part_columns in parts:
        block = np.ix_(np.asarray(rows, dtype=np.intp), np.asarray(part_columns, dtype=np.intp))
        if remaining[block].any():
            mask = np.zeros_like(remaining)
            mask[block] = remaining[block]
            remaining &= ~mask
            yield reason, mask


def _create_region(grid: Grid, mask: BoolArray, reason: str) -> UnreadRegion:
    rows = np.flatnonzero(mask.any(axis=1))
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1)[: MAX_LISTED_RANGES - 1] + 1)
    ranges = []
    for run in runs:
        columns = np.flatnonzero(mask[run].any(axis=0))
        corners = [
            grid.format_address(int(run[0]), int(columns[0])),
            grid.format_address(int(run[-1]), int(columns[-1])),
        ]
        ranges.append(":".join(dict.fromkeys(corners)))
    first_text = grid.get_text(grid.codes[rows[0], mask[rows[0]]][:1])[0]
    return UnreadRegion(grid.sheet, ", ".join(ranges), int(mask.sum()), reason, first_text[:MAX_TEXT_LENGTH])


def _report_region(region: TableRegion, mask: BoolArray, unread: UnreadRegion) -> Iterator[FindingGroup]:
    if unread.reason not in (ABOVE, BELOW, BESIDE):
        return
    grid = region.grid
    on_sheet = f" of sheet {grid.sheet!r}" if grid.sheet else ""
    summary = f"Cells {unread.ranges}{on_sheet} are not read: they are {unread.reason}."
    if unread.reason == BESIDE:
        headers = Headers.from_grid(grid, region.header_rows, np.flatnonzero(mask.any(axis=0)).tolist())
        named = [column for column, lines in headers.lines.items() if lines]
        if named:
            summary += f" Their headers are {', '.join(repr(headers.get_text(column)) for column in named)}."
        yield FindingGroup("unread-cells", "note", summary)
        for column in named:
            value_count = mask[region.rows, column].sum()
            is_aligned = value_count == mask[region.header_rows.stop :, column].sum()
            if is_aligned and value_count >= MIN_FILL_FRACTION * len(region.rows):
                yield FindingGroup(
                    "new-column",
                    "warning",
                    f"{headers.get_text(column)!r}, in {grid.describe_column(column)}{on_sheet}, has values "
                    "for the specimens, but is not read. Move it next to the table's last column.",
                )
        return
    rows = np.flatnonzero(mask.any(axis=1))
    number_counts = (np.isfinite(grid.string_numbers[grid.codes[rows]]) & mask[rows]).sum(axis=1)
    if np.count_nonzero(number_counts > 1) >= (MIN_TABLE_ROWS if unread.reason == ABOVE else 1):
        fix = "They hold another table. If it lists specimens, add a `table` entry for it."
        yield FindingGroup("unread-cells", "warning", f"{summary} {fix}")


def _classify_sheet(grid: Grid, regions: list[TableRegion], rules: Rules) -> tuple[str, list[FindingGroup]]:
    """Return why `grid`, which holds none of `regions`, is not read, and the findings on it."""
    fix = "To read it, name it with --sheet or under `table`."
    if rules.references and rules.references.sheet == grid.sheet:
        return "bibliography", []
    if grid.is_hidden:
        summary = f"Sheet {grid.sheet!r} is hidden, and is not read. {fix}"
        return "hidden sheet", [FindingGroup("unread-cells", "note", summary)]
    if summary := _describe_copy(grid, regions):
        return "copy of another sheet", [FindingGroup("copied-sheet", "warning", f"{summary} {fix}")]
    if _has_headers_of(grid, regions[0]):
        summary = f"Sheet {grid.sheet!r} has the table's headers, but is not read. {fix}"
        return "another sheet", [FindingGroup("unread-cells", "warning", summary)]
    return "another sheet", []


def _has_headers_of(grid: Grid, region: TableRegion) -> bool:
    """Return whether `grid` has numbers, and all headers of `region` in its top rows."""
    view = grid.transposed if region.grid.is_transposed else grid
    names = {lines[0] for lines in region.headers.lines.values() if lines}
    top_texts = {" ".join(text.split()) for text in view.get_text(view.codes[:TOP_ROW_COUNT]).ravel()}
    return bool(names and names <= top_texts and np.isfinite(grid.string_numbers).any())


def _describe_copy(grid: Grid, regions: list[TableRegion]) -> str:
    """Return the sentences that say which of `regions` the table in `grid` repeats, or "" if none."""
    candidates = [region for region in regions if _shares_numbers(grid, region.grid)]
    layouts = find_oriented_layouts(grid) if candidates else []
    if len(layouts) != 1:
        return ""
    layout = layouts[0]
    for region in candidates:
        headers = read_headers(region.grid, region.header_rows, list(region.headers.lines))
        names = {header.column: normalize_header_name(header.name) for header in headers}
        edited_rows = find_edited_rows(layout, OriginalTable(region.grid, region.rows, names))
        if edited_rows is None:
            continue
        share = "all" if len(layout.rows) == len(region.rows) else f"{len(layout.rows):,} of the"
        summary = (
            f"Sheet {grid.sheet!r} repeats {share} {len(region.rows):,} specimens of sheet "
            f"{region.grid.sheet!r}, and is not read."
        )
        if len(edited_rows):
            summary += f" Numbers differ in {describe_rows(edited_rows, layout.grid)}: check which are right."
        return summary
    return ""


def _shares_numbers(grid: Grid, other: Grid) -> bool:
    """Return whether many of the distinct numbers of `grid` occur in `other`."""
    numbers = grid.string_numbers[np.isfinite(grid.string_numbers)].astype(np.float32)
    is_shared = np.isin(numbers, other.string_numbers.astype(np.float32))
    return len(numbers) > 0 and bool(is_shared.mean() >= MIN_SHARED_NUMBER_FRACTION)
