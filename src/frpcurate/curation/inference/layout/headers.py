"""Find the header rows of a table, and split each column's header into its groups, name and unit."""
# ruff: noqa: RUF001

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frpcurate.config import units
from frpcurate.core.arrays import IndexArray
from frpcurate.curation.inference.layout.content import CellContent
from frpcurate.curation.inference.layout.keywords import LETTER
from frpcurate.readers.grid import Grid
from frpcurate.readers.headers import Headers

# The number of non-empty rows above the first specimen that are searched for the header.
MAX_HEADER_ROWS = 12
# A row whose median cell is longer than this holds descriptions, and no names.
MAX_NAME_LENGTH = 45
# A candidate for the main header row names at least this fraction of the columns that the best row names.
MIN_NAMED_FRACTION = 0.4
# A header row under the main one has at least this many cells, unless they are units.
MIN_SUBHEADER_CELLS = 2
# A row of groups reaches beyond this fraction of the table's width; a title does not.
MIN_GROUP_EXTENT = 1 / 3
NO_UNIT_MARKS = ("-", "–", "—", "/")
_BRACKETED_TEXT = re.compile(r"[(\[（【][^()（）]*[)\]）】]")


@dataclass(frozen=True)
class ColumnHeader:
    """The header of one column: its `name`, its cell in a row of units, and the `groups` above it."""

    column: int
    name: str
    subheader: str = ""
    groups: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """Return the name, followed by the subheader."""
        return f"{self.name} {self.subheader}".strip()


def find_header_rows(
    content: CellContent, rows_above: IndexArray, columns: IndexArray, numeric_columns: IndexArray
) -> tuple[int, ...]:
    """Return the header rows among `rows_above`, the non-empty rows above the first specimen.

    They are the main row, which names most `numeric_columns`, its groups above it and its units below it.
    """
    texts = {
        row: list(filter(None, content.get_row_text(row, columns)))
        for row in rows_above[-MAX_HEADER_ROWS:].tolist()
    }
    name_counts = {row: int(content.is_text[row, numeric_columns].sum()) for row in texts}
    min_name_count = max(1, MIN_NAMED_FRACTION * max(name_counts.values(), default=0))
    candidates = [row for row in texts if name_counts[row] >= min_name_count]
    if not candidates:
        return ()
    name_rows = [
        row for row in candidates if not (_is_description_row(texts[row]) or _is_unit_row(texts[row]))
    ]
    main_row = max(name_rows or candidates, key=lambda row: (name_counts[row], len(texts[row]), row))

    header_rows = [main_row]
    for row in texts:
        if row <= main_row:
            continue
        is_sparse = len(texts[row]) < MIN_SUBHEADER_CELLS and not _is_unit_row(texts[row])
        if not name_counts[row] or is_sparse or _is_description_row(texts[row]):
            break
        header_rows.append(row)
    step = _get_row_spacing(rows_above)
    while (row := header_rows[0] - step) in texts and _is_group_row(content, row, header_rows[0], columns):
        header_rows.insert(0, row)
    return tuple(header_rows)


def read_headers(grid: Grid, rows: Sequence[int], columns: Sequence[int]) -> tuple[ColumnHeader, ...]:
    """Return the header of each of `columns`, from the header `rows` of `grid`."""
    columns_with_unit: set[int] = set()
    if len(rows) > 1:
        last_row_texts = grid.get_text(grid.codes[rows[-1], list(columns)]).tolist()
        if _is_unit_row(list(filter(None, last_row_texts))):
            columns_with_unit = {column for column, text in zip(columns, last_row_texts, strict=True) if text}
    headers = []
    for column, lines in Headers.from_grid(grid, rows, columns).lines.items():
        own_line_count = 2 if column in columns_with_unit else 1
        name, *subheader = lines[-own_line_count:] or ("",)
        headers.append(ColumnHeader(column, name, "".join(subheader), lines[:-own_line_count]))
    return tuple(headers)


def normalize_header_name(text: str) -> str:
    """Return the header `text` without unit, spaces and underscores. A single letter keeps its case."""
    name = re.sub(r"[\s_]+", "", units.split_header(text).name or text)
    return name if len(name) == 1 else name.casefold()


def is_name_row(texts: Sequence[str]) -> bool:
    """Return whether `texts`, the non-empty cells of a row, are distinct names, and no units."""
    names = {text for text in texts if not text[0].isdigit() and LETTER.search(text)}
    return len(names) > len(texts) / 2 and not _is_unit_row(texts) and not _is_description_row(texts)


def _is_unit(text: str) -> bool:
    return bool(text in NO_UNIT_MARKS or _BRACKETED_TEXT.fullmatch(text) or units.parse_unit_cell(text, ""))


def _is_unit_row(texts: Sequence[str]) -> bool:
    """Return whether most of `texts`, the non-empty cells of a row, are units."""
    return sum(map(_is_unit, texts)) > len(texts) / 2


def _is_description_row(texts: Sequence[str]) -> bool:
    """Return whether most of `texts`, the non-empty cells of a row, are sentences or JSON metadata."""
    json_count = sum('":' in text for text in texts)
    median_length = np.median([len(text) for text in texts])
    return json_count > len(texts) / 2 or bool(median_length > MAX_NAME_LENGTH)


def _get_row_spacing(rows: IndexArray) -> int:
    """Return 2 if an empty row follows each of `rows`, as in a CSV file with doubled line ends; else 1."""
    steps = np.diff(rows)
    return 2 if len(steps) > 1 and np.all(steps == 2) else 1


def _is_group_row(content: CellContent, row: int, row_below: int, columns: IndexArray) -> bool:
    """Return whether `row` names groups of the `columns` in `row_below`, and is no title or numbering."""
    text_indices = np.flatnonzero(content.is_text[row, columns])
    if content.is_number[row, columns].any() or not len(text_indices):
        return False
    texts = list(filter(None, content.get_row_text(row, columns)))
    if _is_description_row(texts) or any(text.endswith((":", "=")) for text in texts):
        return False
    grid = content.grid
    text_columns = columns[text_indices]
    if len(text_indices) == 1:
        is_merged = any((merged.top, merged.left) == (row, text_columns[0]) for merged in grid.merged_ranges)
        return is_merged and bool(text_indices[0] > 0)
    is_wide = text_indices[-1] >= MIN_GROUP_EXTENT * len(columns)
    return bool(is_wide or not grid.is_filled[row_below, text_columns].all())
