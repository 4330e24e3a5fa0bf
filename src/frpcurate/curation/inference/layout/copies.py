"""Detect a table that is a copy, a subset or a slightly edited version of another."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.precision import remove_float_noise
from frpcurate.curation.inference.layout.headers import normalize_header_name
from frpcurate.curation.inference.layout.table import TableLayout
from frpcurate.readers.grid import Grid

# At least this fraction of the rows of a copy have exactly the numbers of a row of the original.
MIN_IDENTICAL_FRACTION = 0.8
# A renamed column has at least this fraction of its numbers in the original's column.
MIN_CONTAINED_FRACTION = 0.9
# Fewer columns of measurements than this can agree by chance.
MIN_COMPARED_COLUMNS = 2
# A column of text identifies rows if it has at least this many distinct values per row.
MIN_LABEL_DISTINCT_FRACTION = 0.5
SIGNIFICANT_DIGITS = 9


class OriginalTable(NamedTuple):
    """The specimen `rows` of a table in `grid`, and the normalized header name of each of its columns."""

    grid: Grid
    rows: IndexArray
    names: Mapping[int, str]

    @classmethod
    def from_layout(cls, layout: TableLayout) -> OriginalTable:
        """Return the rows and names of `layout`."""
        names = {header.column: normalize_header_name(header.name) for header in layout.headers}
        return cls(layout.grid, layout.rows, names)

    def get_numbers(self, column: int) -> FloatArray:
        """Return the numbers of `column`, without floating-point noise."""
        return remove_float_noise(self.grid.numbers[self.rows, column], SIGNIFICANT_DIGITS)

    def get_texts(self, column: int) -> pd.Series:
        """Return the text of `column`."""
        return self.grid.get_text_series(self.grid.unmerged_codes[self.rows, column]).fillna("")


def find_edited_rows(layout: TableLayout, original: OriginalTable) -> IndexArray | None:
    """Return the rows of `layout` that differ from `original`, or None if `layout` is no copy of it.

    A copy has no measurement column and no specimen that `original` lacks. Its rows may be in any order.
    """
    if len(layout.rows) > len(original.rows) or len(layout.measurement_columns) < MIN_COMPARED_COLUMNS:
        return None
    copy = OriginalTable.from_layout(layout)
    column_pairs = []
    for column in layout.measurement_columns:
        original_column = _find_original_column(copy, column, original)
        if original_column is None:
            return None
        column_pairs.append((column, original_column))
    is_identical = _find_shared_rows(
        pd.DataFrame({column: copy.get_numbers(column) for column, _ in column_pairs}),
        pd.DataFrame({column: original.get_numbers(other) for column, other in column_pairs}),
    )
    if is_identical.mean() < MIN_IDENTICAL_FRACTION:
        return None
    if is_identical.all() or _find_known_labels(layout, original)[~is_identical].all():
        return np.asarray(layout.rows[~is_identical])
    return None


def _find_original_column(copy: OriginalTable, column: int, original: OriginalTable) -> int | None:
    """Return the column of `original` with the name of `column`, or else the best one with its numbers."""
    namesakes = [other for other, name in original.names.items() if name == copy.names[column]]
    if len(namesakes) == 1:
        return namesakes[0]
    numbers = copy.get_numbers(column)
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers):
        return None

    def score_column(other: int) -> tuple[float, int]:
        other_numbers = original.get_numbers(other)
        return float(np.isin(numbers, other_numbers).mean()), -len(np.unique(other_numbers))

    best = max(namesakes or original.names, key=score_column)
    return best if score_column(best)[0] >= MIN_CONTAINED_FRACTION else None


def _find_known_labels(layout: TableLayout, original: OriginalTable) -> BoolArray:
    """Return a mask of the rows of `layout` whose labels, and other shared text, `original` has too."""
    copy = OriginalTable.from_layout(layout)
    columns_by_name = {name: column for column, name in original.names.items()}
    column_pairs = [
        (column, columns_by_name[name])
        for column, name in copy.names.items()
        if name in columns_by_name and layout.content.is_text[layout.rows, column].all()
    ]
    labels = pd.DataFrame({column: copy.get_texts(column) for column, _ in column_pairs})
    if not column_pairs or len(labels.drop_duplicates()) < MIN_LABEL_DISTINCT_FRACTION * len(labels):
        return np.zeros(len(layout.rows), dtype=bool)
    original_labels = pd.DataFrame({column: original.get_texts(other) for column, other in column_pairs})
    return _find_shared_rows(labels, original_labels)


def _find_shared_rows(left: pd.DataFrame, right: pd.DataFrame) -> BoolArray:
    """Return a mask of the rows of `left` that occur in `right`. Missing values are equal."""
    merged = left.merge(right.drop_duplicates(), how="left", indicator=True)
    return np.asarray(merged["_merge"] == "both", dtype=bool)
