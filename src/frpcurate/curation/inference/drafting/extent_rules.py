"""The keys of a drafted table rule that anchor its header, edges and skipped rows in the sheet's content.

Each anchor is resolved as the reconciler will resolve it. A position is written only where none fits.
"""

import re
from collections.abc import Collection

import numpy as np

from frpcurate.config.rules import RowPattern, TableRule
from frpcurate.config.yaml_writer import Comments
from frpcurate.curation.inference.drafting.anchors import create_reference
from frpcurate.curation.inference.layout import SkipReason, TableLayout
from frpcurate.curation.inference.layout.keywords import SUMMARY
from frpcurate.curation.reconciliation.extent import find_column_range, iterate_header_matches
from frpcurate.curation.reconciliation.row_patterns import NO_MATCH, match_rows
from frpcurate.readers.addresses import format_column_letters
from frpcurate.readers.headers import Headers

# The number of cells of each header row that are tried as its anchor.
MAX_HEADER_ATTEMPTS = 5
# A row of text with more cells than this is identified by one of them.
MAX_LISTED_CELLS = 4
MAX_TEXT_LENGTH = 60


type Fields = dict[str, object]


def draft_extent(
    layout: TableLayout, headings: Collection[int], previous_end: int, comments: Comments
) -> Fields:
    """Return the fields of a table rule that locate `layout`, and add their evidence to `comments`.

    The rows in `headings` cite a study, and are not skipped. `previous_end` is the row at which the table
    that is read above `layout` ends, or 0.
    """
    header_rows = range(layout.header_rows[0], layout.header_rows[-1] + 1) if layout.header_rows else range(0)
    fields: Fields = {}

    def add_fields(new_fields: Fields, evidence: str) -> None:
        fields.update(new_fields)
        comments.inline.update({(key,): evidence for key in new_fields})

    grid = layout.grid
    noun = "columns" if grid.is_transposed else "rows"
    row_range = " to ".join(grid.format_row_label(row) for row in layout.rows[[0, -1]])
    add_fields(
        _draft_header(layout, header_rows, previous_end),
        f"{len(layout.rows):,} specimens, in {noun} {row_range}",
    )
    columns = range(grid.width)
    if layout.is_side_by_side:
        columns = range(layout.columns[0], layout.columns[-1] + 1)
        add_fields({"columns": _format_column_range(columns)}, "a table with the same headers is beside it")
    elif layout.adjacent_columns:
        columns = range(layout.columns[0], layout.columns[-1] + 1)
        letters = ", ".join(map(grid.format_column_label, layout.adjacent_columns))
        evidence = f"the cells in {letters} do not line up with its rows"
        add_fields(_draft_column_range(layout, header_rows, columns), evidence)
    add_fields(_draft_end(layout, header_rows, columns), "a table with other headers follows")
    return fields | _draft_skipped_rows(layout, columns, headings, comments)


def format_row_range(first: int, last: int) -> str:
    """Return the zero-based rows `first` to `last` as a rule file gives them."""
    return str(first + 1) if first == last else f"{first + 1}-{last + 1}"


def _format_column_range(columns: range) -> str:
    return f"{format_column_letters(columns[0])}-{format_column_letters(columns[-1])}"


def _draft_header(layout: TableLayout, header_rows: range, previous_end: int) -> Fields:
    if not header_rows:
        return {"header": "none"}
    # Columns of measurements come first, since a file to predict may lack the labels.
    columns = np.array(list(dict.fromkeys([*layout.measurement_columns, *layout.columns])))
    cells = [
        list(dict.fromkeys(filter(None, layout.content.get_row_text(row, columns))))
        for row in layout.header_rows
    ]
    search_columns = range(layout.columns[0], layout.columns[-1] + 1) if layout.is_side_by_side else None
    for attempt in range(MAX_HEADER_ATTEMPTS if all(cells) else 0):
        texts = [row_cells[attempt % len(row_cells)] for row_cells in cells]
        if (
            next(iterate_header_matches(layout.grid, texts, previous_end, search_columns), None)
            == header_rows
        ):
            return {"header_text": texts}
    return {"header": format_row_range(header_rows[0], header_rows[-1])}


def _draft_column_range(layout: TableLayout, header_rows: range, columns: range) -> Fields:
    grid = layout.grid
    headers = Headers.from_grid(grid, header_rows, range(grid.width))
    edges: Fields = {}
    if min(layout.adjacent_columns) < columns.start:
        edges["first_column"] = create_reference(layout, headers, layout.headers[0])
    if max(layout.adjacent_columns) >= columns.stop:
        edges["last_column"] = create_reference(layout, headers, layout.headers[-1])
    resolved = find_column_range(grid, header_rows, TableRule.model_validate(edges))
    outside = [column for column in layout.adjacent_columns if column not in columns]
    if any(column in resolved for column in outside):
        return {"columns": _format_column_range(columns)}
    return edges


def _draft_end(layout: TableLayout, header_rows: range, columns: range) -> Fields:
    end_row = min(layout.list_skipped_rows(SkipReason.OTHER_TABLE), default=None)
    if end_row is None:
        return {}
    for pattern in _list_patterns(layout, end_row, columns, by_one_cell=True):
        matches = match_rows(layout.grid, columns, [pattern])[header_rows.stop :]
        if np.argmax(matches != NO_MATCH) + header_rows.stop == end_row:
            return {"end_before": pattern}
    return {"rows": format_row_range(header_rows.stop, end_row - 1)}


def _draft_skipped_rows(
    layout: TableLayout, columns: range, headings: Collection[int], comments: Comments
) -> Fields:
    grid = layout.grid
    # The reconciler recognizes an exact copy of the header for itself.
    header_copies = {grid.codes[row, columns].tobytes() for row in layout.header_rows}
    reasons = dict(layout.skipped_rows)
    if not layout.header_rows:
        above = np.flatnonzero(grid.is_filled[: layout.rows[0], columns].any(axis=1))
        reasons = dict.fromkeys(above.tolist(), SkipReason.NOTE) | reasons
    heading_rows = set(headings)
    pending = {
        row: _list_patterns(layout, row, columns, by_one_cell=reason is SkipReason.SUMMARY)
        for row, reason in sorted(reasons.items())
        if reason is not SkipReason.OTHER_TABLE
        and row not in heading_rows
        and grid.codes[row, columns].tobytes() not in header_copies
    }
    kept_rows = np.array([*layout.rows, *heading_rows] if pending else [], dtype=np.intp)
    candidates = list(dict.fromkeys(pattern for patterns in pending.values() for pattern in patterns))
    # A row reports one pattern that it matches, so repeat until no pattern matches a specimen.
    while rejected := set(match_rows(grid, columns, candidates)[kept_rows].tolist()) - {NO_MATCH}:
        candidates = [pattern for index, pattern in enumerate(candidates) if index not in rejected]
    valid = set(candidates)
    first_rows: dict[RowPattern, int] = {}
    unanchored = []
    for row, patterns in pending.items():
        if pattern := next((pattern for pattern in patterns if pattern in valid), None):
            first_rows.setdefault(pattern, row)
        else:
            unanchored.append(row + 1)
    fields: Fields = {}
    if first_rows:
        fields["skip_rows"] = list(first_rows)
    for index, row in enumerate(first_rows.values()):
        comments.inline["skip_rows", index] = f"{grid.describe_row(row)}: {reasons[row]}"
    if unanchored:
        fields["skip"] = unanchored
        comments.inline["skip",] = "not specimens, although their cells match those of a specimen"
    return fields


def _list_patterns(layout: TableLayout, row: int, columns: range, *, by_one_cell: bool) -> list[RowPattern]:
    """Return the patterns that match `row`, best first. `by_one_cell` prefers to ignore its numbers."""
    cells = layout.content.get_row_text(row, np.array(columns))
    is_text = layout.content.is_text[row, columns]
    distinct = list(dict.fromkeys(filter(None, cells)))
    texts = [cell for cell, has_text in zip(cells, is_text, strict=True) if has_text and cell]
    patterns = [RowPattern(only=tuple(distinct))] if distinct else []
    if texts and (by_one_cell or len(distinct) > MAX_LISTED_CELLS):
        # A statistic's name is tried before the citation that may stand beside it.
        names = [text for text in texts if re.search(SUMMARY, text)]
        short_texts = [text for text in texts if len(text) <= MAX_TEXT_LENGTH]
        preferred = (names or short_texts or texts)[:MAX_LISTED_CELLS]
        return [*(RowPattern.model_validate({"with": text}) for text in preferred), *patterns]
    return patterns
