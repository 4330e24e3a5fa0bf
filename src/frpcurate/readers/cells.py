"""Conversion of raw cell values to a grid."""

import datetime
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from frpcurate.core.arrays import FloatArray, ObjectArray
from frpcurate.core.errors import SourceError
from frpcurate.readers.addresses import format_address
from frpcurate.readers.grid import Grid, MergedRange
from frpcurate.readers.numbers import DecimalMark, classify_decimal_mark, parse_numbers

WHITESPACE = " \t\r\n\f\v\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True, eq=False)
class Cells:
    """Dictionary-encoded raw cells. `stored_numbers` is NaN for a value that the file stores as text."""

    codes: NDArray[np.int32]
    strings: pa.Array
    stored_numbers: FloatArray

    @classmethod
    def from_objects(cls, values: ObjectArray) -> Cells:
        """Encode a two-dimensional array of Python `values`, in which None is an empty cell."""
        codes, unique_values = pd.factorize(values.ravel())
        stored_numbers = np.array([_get_stored_number(value) for value in unique_values] + [np.nan])
        strings = pa.array([_format_value(value) for value in unique_values] + [""], pa.large_string())
        codes[codes < 0] = len(unique_values)
        return cls(codes.astype(np.int32).reshape(values.shape), strings, stored_numbers)

    def to_grid(
        self,
        sheet: str,
        decimal: DecimalMark | None,
        merged: tuple[MergedRange, ...] = (),
        *,
        defaults_to_point: bool = True,
    ) -> Grid:
        """Trim the strings, parse the numbers, and crop trailing empty rows and columns.

        If `decimal` is None it is inferred; with `defaults_to_point`, 1.234 alone is then a decimal.
        """
        strings = pc.utf8_normalize(pc.utf8_trim(self.strings, WHITESPACE), "NFC")
        is_filled = np.asarray(pc.not_equal(strings, ""), dtype=bool)
        codes = np.where(is_filled, np.cumsum(is_filled), 0).astype(np.int32)[self.codes]
        strings = pa.concat_arrays([pa.nulls(1, strings.type), strings.filter(is_filled)])
        trimmed = Cells(_crop_codes(codes), strings, np.r_[np.nan, self.stored_numbers[is_filled]])
        decimal = decimal or trimmed._infer_decimal_mark(sheet, defaults_to_point)
        is_text = np.isnan(trimmed.stored_numbers)
        numbers = np.where(is_text, parse_numbers(strings, decimal), trimmed.stored_numbers)
        return Grid(sheet, trimmed.codes, strings, numbers, merged, decimal)

    def _infer_decimal_mark(self, sheet: str, defaults_to_point: bool) -> DecimalMark:
        has_comma, is_ambiguous = classify_decimal_mark(self.strings, ",")
        if defaults_to_point and not has_comma.any() and not is_ambiguous.any():
            return "."
        has_point, has_ambiguous_point = classify_decimal_mark(self.strings, ".")
        has_point |= has_ambiguous_point & ~np.isnan(self.stored_numbers)
        if has_comma.any() or has_point.any():
            cell_counts = np.bincount(self.codes.ravel(), minlength=len(has_comma))
            return "," if cell_counts[has_comma].sum() > cell_counts[has_point].sum() else "."
        if not defaults_to_point:
            is_ambiguous |= has_ambiguous_point
        if not is_ambiguous.any():
            return "."
        row, column = np.argwhere(is_ambiguous[self.codes])[0].tolist()
        raise SourceError(
            f"Cell {format_address(row, column)}{f' of sheet {sheet!r}' if sheet else ''} holds "
            f"{self.strings[self.codes[row, column]]}, which is ambiguous: no other number shows whether "
            "that is a decimal mark or a thousands separator. Give the decimal mark with --decimal, or with "
            "`decimal:` in the rule file."
        )


def _crop_codes(codes: NDArray[np.int32]) -> NDArray[np.int32]:
    height = np.flatnonzero(codes.any(axis=1)).max(initial=-1) + 1
    width = np.flatnonzero(codes.any(axis=0)).max(initial=-1) + 1
    return np.asfortranarray(codes[:height, :width])


def _get_stored_number(value: object) -> float:
    if isinstance(value, int | float | np.number) and np.isfinite(float(value)):
        return float(value)
    return np.nan


def _format_value(value: object) -> str:
    match value:
        case float():
            return f"{value:.15g}"
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case _:
            return str(value)
