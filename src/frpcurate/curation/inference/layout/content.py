"""Classify the cells of a sheet as numbers, text or missing values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.missing_values import NO_VALUE_PATTERN
from frpcurate.readers.grid import Grid
from frpcurate.readers.numbers import match_pattern


@dataclass(frozen=True, eq=False)
class CellContent:
    """Masks of the cells of `grid`. A non-empty cell that is neither number nor text is a missing value."""

    grid: Grid
    is_number: BoolArray
    is_text: BoolArray

    @classmethod
    def from_grid(cls, grid: Grid) -> Self:
        """Classify the cells of `grid`."""
        is_number = ~np.isnan(grid.string_numbers)
        is_text = ~is_number
        is_text[0] = False
        is_text[is_text] = ~match_pattern(grid.strings.filter(is_text), NO_VALUE_PATTERN)
        return cls(grid, is_number[grid.codes], is_text[grid.codes])

    def count_numbers(self, rows: IndexArray, columns: IndexArray) -> IndexArray:
        """Return how many of `columns` hold a number in each of `rows`."""
        return np.asarray(self.is_number[:, columns].sum(axis=1)[rows])

    def count_texts(self, rows: IndexArray, columns: IndexArray) -> IndexArray:
        """Return how many of `columns` hold text in each of `rows`."""
        return np.asarray(self.is_text[:, columns].sum(axis=1)[rows])

    def get_row_text(self, row: int, columns: IndexArray) -> list[str]:
        """Return the text of `columns` in `row`, with each run of white space as one space."""
        return [" ".join(text.split()) for text in self.grid.get_text(self.grid.codes[row, columns])]

    def match_codes(self, pattern: str, codes: NDArray[np.int32]) -> BoolArray:
        """Return a mask of the `codes` whose text contains a match of the RE2 `pattern`."""
        return match_pattern(self.grid.strings.take(codes), pattern)
