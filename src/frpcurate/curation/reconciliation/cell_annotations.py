"""Notes on the cells that the compiler marked with a comment or a color."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.readers.formatting import CellIndex
from frpcurate.readers.grid import Grid

MAX_COMMENT_LENGTH = 300
# A color highlights a cell if at most this fraction of its column's cells have it. More is decoration.
MAX_HIGHLIGHTED_FRACTION = 0.2
# Where more than this fraction of a column's cells have such colors, they distinguish groups of rows.
MAX_COLORED_FRACTION = 0.5
# A row is highlighted as a whole if more than this fraction of its non-empty cells are.
HIGHLIGHTED_ROW_FRACTION = 0.5


def check_cell_annotations(
    grid: Grid, grid_rows: IndexArray, columns: Mapping[str, Sequence[int]], table_rows: IndexArray
) -> Iterator[FindingGroup]:
    """Yield notes on the comments and the highlighting in `grid_rows` of `grid`.

    `columns` gives the grid columns of each column that was read. `table_rows` are the indices of
    `grid_rows` in the table.
    """
    annotations = grid.annotations
    if not annotations.comments and not annotations.colors:
        return
    index_by_row = {row: index for index, row in enumerate(grid_rows.tolist())}
    comments = _group_by_column(annotations.comments, index_by_row)
    for name, grid_columns in columns.items():
        texts = {index: text for column in grid_columns for index, text in comments[column].items()}
        indices = sorted(index for index, text in texts.items() if text.strip())
        if indices:
            messages = [
                f"{name} has a comment: {' '.join(texts[index].split())[:MAX_COMMENT_LENGTH]}"
                for index in indices
            ]
            summary = f"{name} has comments in the workbook."
            yield FindingGroup("cell-comment", "note", summary, name, table_rows[indices], messages)

    colors = _group_by_column(annotations.colors, index_by_row)
    is_highlighted = {name: np.zeros(len(grid_rows), dtype=bool) for name in columns}
    filled_counts = np.zeros(len(grid_rows), dtype=np.intp)
    for name, grid_columns in columns.items():
        for column in grid_columns:
            is_filled = grid.is_filled[grid_rows, column]
            filled_counts += is_filled
            is_highlighted[name] |= _find_highlights(colors[column], is_filled)
    is_row_highlighted = sum(is_highlighted.values()) > HIGHLIGHTED_ROW_FRACTION * filled_counts
    if is_row_highlighted.any():
        summary = "The row is highlighted in the workbook."
        yield FindingGroup("highlighted-cell", "note", summary, rows=table_rows[is_row_highlighted])
    for name, mask in is_highlighted.items():
        if len(rows := table_rows[mask & ~is_row_highlighted]):
            summary = f"{name} is highlighted in the workbook."
            yield FindingGroup("highlighted-cell", "note", summary, name, rows)


def _group_by_column[T](
    values: Mapping[CellIndex, T], index_by_row: Mapping[int, int]
) -> defaultdict[int, dict[int, T]]:
    """Return the `values` in the rows of `index_by_row`, by grid column and then by that index."""
    values_by_column: defaultdict[int, dict[int, T]] = defaultdict(dict)
    for (row, column), value in values.items():
        if row in index_by_row:
            values_by_column[column][index_by_row[row]] = value
    return values_by_column


def _find_highlights(colors: Mapping[int, Hashable], is_filled: BoolArray) -> BoolArray:
    """Return a mask of the non-empty cells of one column whose color in `colors` is rare there."""
    filled_colors = {index: color for index, color in colors.items() if is_filled[index]}
    counts = Counter(filled_colors.values())
    filled_count = int(is_filled.sum())
    max_count = MAX_HIGHLIGHTED_FRACTION * filled_count
    indices = [index for index, color in filled_colors.items() if counts[color] <= max_count]
    mask = np.zeros(len(is_filled), dtype=bool)
    mask[indices] = len(indices) <= MAX_COLORED_FRACTION * filled_count
    return mask
