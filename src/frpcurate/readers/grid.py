"""The `Grid` of one sheet, and the `Source` that holds the grids of a file."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from frpcurate.core.arrays import BoolArray, FloatArray, ObjectArray
from frpcurate.readers.addresses import format_address, format_column_letters
from frpcurate.readers.annotations import CellAnnotations
from frpcurate.readers.numbers import DecimalMark, classify_decimal_mark

# Upper bound on the ratio of an ambiguously grouped number to the largest other value in its column:
# among values under 200, 98.125 is more likely a decimal than 98125.
MAX_GROUPED_VALUE_RATIO = 100
MIN_GROUPED_VALUE = 1000


class MergedRange(NamedTuple):
    """A merged range: zero-based, with both ends included."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells of a sheet, with `[0, 0]` at A1.

    Cells are dictionary-encoded: `codes` indexes the distinct strings in `strings` and their numeric values
    in `string_numbers`. Code 0 is the empty cell. Strings are trimmed, a date is in ISO format, and an error
    cell is its text, such as `#DIV/0!`.
    """

    sheet: str
    codes: NDArray[np.int32]
    strings: pa.Array
    string_numbers: FloatArray
    merged_ranges: tuple[MergedRange, ...] = ()
    decimal_mark: DecimalMark = "."
    is_hidden: bool = False
    """Whether the workbook hides this sheet."""
    is_percent: BoolArray | None = None
    """Which cells have a percent number format, or None if the file format has no number formats.

    The stored number is the fraction: a cell that displays 0.26% holds 0.0026.
    """
    is_struck: BoolArray | None = None
    """Which cells have strikethrough text, or None if the file format has no fonts."""
    is_uncached_formula: BoolArray | None = None
    """Which cells hold a formula with no saved value. The text of such a cell is the formula."""
    hidden_rows: tuple[range, ...] = ()
    """The zero-based rows that are hidden, filtered out, collapsed or of zero height."""
    hidden_columns: tuple[range, ...] = ()
    """The zero-based columns that are hidden, collapsed or of zero width."""
    annotations: CellAnnotations = field(default_factory=CellAnnotations)
    """The comments and the colors of the cells."""
    is_transposed: bool = False
    """Whether this is a view whose rows are the columns of the sheet. See `transposed`."""

    @property
    def height(self) -> int:
        return int(self.codes.shape[0])

    @property
    def width(self) -> int:
        return int(self.codes.shape[1])

    @cached_property
    def is_filled(self) -> BoolArray:
        """Return a mask of the non-empty cells."""
        return self.codes > 0

    @cached_property
    def numbers(self) -> FloatArray:
        """Return each cell's number, or NaN."""
        return self.string_numbers[self.codes]

    @cached_property
    def unmerged_codes(self) -> NDArray[np.int32]:
        """Return `codes` with the value of each merged range copied to all of its cells."""
        codes = self.codes.copy() if self.merged_ranges else self.codes
        for top, left, bottom, right in self.merged_ranges:
            if top < self.height and left < self.width:
                codes[top : bottom + 1, left : right + 1] = self.codes[top, left]
        return codes

    @cached_property
    def transposed(self) -> Grid:
        """Return a view with rows and columns swapped. Its `format_` methods give the sheet's addresses."""
        return replace(
            self,
            codes=self.codes.T,
            merged_ranges=tuple(
                MergedRange(left, top, right, bottom) for top, left, bottom, right in self.merged_ranges
            ),
            is_percent=_transpose_mask(self.is_percent),
            is_struck=_transpose_mask(self.is_struck),
            is_uncached_formula=_transpose_mask(self.is_uncached_formula),
            hidden_rows=self.hidden_columns,
            hidden_columns=self.hidden_rows,
            annotations=self.annotations.transpose(),
            is_transposed=not self.is_transposed,
        )

    def format_address(self, row: int, column: int) -> str:
        """Return the address on the sheet of the cell at the zero-based `row` and `column` of this grid."""
        return format_address(column, row) if self.is_transposed else format_address(row, column)

    def format_column_label(self, column: int) -> str:
        """Return the letters of the zero-based `column`, or in a transposed view its row number."""
        return str(column + 1) if self.is_transposed else format_column_letters(column)

    def format_row_label(self, row: int) -> str:
        """Return the number of the zero-based `row`, or in a transposed view its column letters."""
        return format_column_letters(row) if self.is_transposed else str(row + 1)

    def describe_row(self, row: int) -> str:
        """Return the zero-based `row` as a message names it: `row 3`, or `column C` if transposed."""
        return f"{'column' if self.is_transposed else 'row'} {self.format_row_label(row)}"

    def describe_column(self, column: int) -> str:
        """Return the zero-based `column` as a message names it: `column C`, or `row 3` if transposed."""
        return f"{'row' if self.is_transposed else 'column'} {self.format_column_label(column)}"

    def get_column_numbers(self, codes: NDArray[np.int32]) -> FloatArray:
        """Return the numbers of one column's `codes`.

        An ambiguous value such as 1,234 is NaN if the other values contradict a thousands separator.
        """
        numbers = self.string_numbers[codes]
        uses_other_mark, is_ambiguous = (mask[codes] for mask in self._other_mark_masks)
        magnitudes = np.abs(numbers[~is_ambiguous & np.isfinite(numbers)])
        if uses_other_mark.any():
            numbers[is_ambiguous] = np.nan
        elif np.count_nonzero(magnitudes) > is_ambiguous.sum():
            numbers[is_ambiguous & (np.abs(numbers) > MAX_GROUPED_VALUE_RATIO * magnitudes.max())] = np.nan
        return numbers

    @cached_property
    def _other_mark_masks(self) -> tuple[BoolArray, BoolArray]:
        """Return masks of the strings that do, and that may, use the other decimal mark."""
        is_decimal, is_ambiguous = classify_decimal_mark(
            self.strings, "," if self.decimal_mark == "." else "."
        )
        return is_decimal, is_ambiguous & (np.abs(self.string_numbers) >= MIN_GROUPED_VALUE)

    def get_text(self, codes: NDArray[np.int32]) -> ObjectArray:
        """Return the text of `codes`, such as `grid.text(grid.codes[:5])`. An empty cell is `""`."""
        strings = self.strings.take(codes.ravel()).fill_null("")
        return np.asarray(strings.to_numpy(zero_copy_only=False), dtype=object).reshape(codes.shape)

    def get_text_series(self, codes: NDArray[np.int32]) -> pd.Series:
        """Return the text of one-dimensional `codes` as a string Series. An empty cell is missing."""
        return pd.Series(self.strings.take(codes), dtype="str")


def _transpose_mask(mask: BoolArray | None) -> BoolArray | None:
    return None if mask is None else mask.T


@dataclass(frozen=True, eq=False)
class Source:
    """The grids of a file or a DataFrame. `content` is the file's bytes, and empty for a DataFrame."""

    name: str
    sha256: str
    grids: tuple[Grid, ...]
    file_format: str
    content: bytes = b""
    encoding_note: str = ""
    """For a text file whose legacy encoding was detected, a message that shows how it was read."""

    @property
    def is_workbook(self) -> bool:
        return self.file_format in ("xlsx", "xlsm", "xlsb", "xls", "ods")
