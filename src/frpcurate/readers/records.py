"""Structural validation of CSV records: stray quotes, surplus or missing fields, and truncation."""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.errors import SourceError
from frpcurate.readers.cells import Cells
from frpcurate.readers.numbers import match_pattern, parse_numbers
lazy from frpcurate.readers.short_records import classify_fields, find_shifted_records

# The number of preceding records that the last record is compared with, to detect truncation.
TRUNCATION_SAMPLE_ROWS = 200
# A line with at least this fraction of the modal field count may be a record of its own.
MIN_RECORD_FIELD_FRACTION = 0.75
# A text row with less than this fraction of the modal field count is a title, not a header.
MIN_HEADER_FIELD_FRACTION = 0.5

_QUOTE_FIX = 'Replace a ditto mark with its value, and write a literal quote as "" inside a quoted field.'


@dataclass(frozen=True, eq=False)
class Records:
    """The records parsed from the `text` of the file `name`, followed by one sentinel record."""

    name: str
    text: str
    separator: str
    cells: Cells
    field_counts: IndexArray
    first_line_number: int

    def validate(self) -> None:
        """Raise an error that names the line if a record is malformed."""
        if '"' in self.text:
            self._check_multiline_records()
            self._check_paired_ditto_marks()
        if self.field_counts[-1]:
            self._raise_error(
                len(self.field_counts) - 1,
                f"a quote is never closed, or the file is truncated. {_QUOTE_FIX}",
            )
        if not self.text.endswith(("\n", "\r")):
            self._check_last_record()
        self._check_surplus_fields()
        self._check_missing_fields()

    @cached_property
    def _modal_field_count(self) -> int:
        return int(np.bincount(self.field_counts[self.field_counts > 1], minlength=1).argmax())

    @cached_property
    def _is_number(self) -> BoolArray:
        return _find_numbers(self.cells.strings)[self.cells.codes]

    @cached_property
    def _number_count_threshold(self) -> float:
        """Return half the median count of numbers in a record. A data row has more than this."""
        counts = self._is_number.sum(axis=1)
        return float(np.median(counts[counts > 0])) / 2 if counts.any() else 0.0

    @cached_property
    def _is_data(self) -> BoolArray:
        is_data: BoolArray = self._is_number.sum(axis=1) > self._number_count_threshold
        return is_data

    @cached_property
    def _header_counts(self) -> IndexArray:
        """Return for each record the largest field count of those up to it that are no data rows."""
        counts: IndexArray = np.maximum.accumulate(np.where(self._is_data, 0, self.field_counts))
        return counts

    @cached_property
    def _line_offsets(self) -> IndexArray:
        """Return the zero-based first line of each record, and the line after the last record."""
        break_counts = pc.count_substring_regex(self.cells.strings, r"\r\n|\r|\n").to_numpy()
        offsets: IndexArray = np.r_[0, np.cumsum(break_counts[self.cells.codes].sum(axis=1) + 1)]
        return offsets

    def _raise_error(self, row: int, message: str) -> NoReturn:
        line_number = self._line_offsets[row] + self.first_line_number
        raise SourceError(f"{self.name}, line {line_number}: {message}")

    def _check_multiline_records(self) -> None:
        """Raise if a quoted field spans two or more lines that are each a data row."""
        if not match_pattern(self.cells.strings, r"[\r\n]").any():
            return
        lines = io.StringIO(self.text, newline="").readlines()
        offsets = self._line_offsets
        for row in np.flatnonzero(np.diff(offsets[:-1]) > 1).tolist():
            record_lines = lines[offsets[row] : offsets[row + 1]]
            min_field_count = MIN_RECORD_FIELD_FRACTION * self._modal_field_count
            split_lines = [line.split(self.separator) for line in record_lines]
            candidates = [fields for fields in split_lines if len(fields) >= min_field_count]
            if len(candidates) > 1 and sum(map(self._is_data_row, candidates)) > 1:
                last_line = offsets[row + 1] - 1 + self.first_line_number
                self._raise_error(
                    row,
                    f"a stray quote merges the rows up to line {last_line} into one field. {_QUOTE_FIX}",
                )

    def _is_data_row(self, fields: list[str]) -> bool:
        return bool(_find_numbers(pa.array(fields)).sum() > self._number_count_threshold)

    def _check_paired_ditto_marks(self) -> None:
        """Raise if a bare quote opens a field that extends to the next bare quote."""
        separator = rf"\x{{{ord(self.separator):x}}}"
        is_suspect = match_pattern(self.cells.strings, rf"^ *{separator}")
        if not is_suspect.any():
            return
        is_multiline = (is_suspect & match_pattern(self.cells.strings, r"[\r\n]"))[self.cells.codes]
        is_enclosed = (is_suspect & match_pattern(self.cells.strings, rf"{separator} *$"))[self.cells.codes]
        is_short = self.field_counts < self.field_counts.max()
        is_short &= self.field_counts != self._modal_field_count
        # If most rows have ditto marks, the modal field count is that of the merged rows.
        is_short |= self.field_counts < self.field_counts[0]
        rows = np.flatnonzero(is_multiline.any(axis=1) | (is_enclosed.any(axis=1) & is_short))
        if len(rows):
            self._raise_error(int(rows[0]), f"a stray quote merges several fields into one. {_QUOTE_FIX}")

    def _check_last_record(self) -> None:
        """Raise if the unterminated last record has numbers, and fewer fields than the preceding ones."""
        last_row = len(self.field_counts) - 2
        preceding_counts = self.field_counts[:last_row][-TRUNCATION_SAMPLE_ROWS:]
        preceding_counts = preceding_counts[preceding_counts > 1]
        if not len(preceding_counts) or self.field_counts[last_row] >= preceding_counts.min():
            return
        if _find_numbers(self.cells.strings.take(self.cells.codes[last_row])).any():
            self._raise_error(
                last_row,
                f"the file is truncated: its last row has {self.field_counts[last_row]} "
                f"of {preceding_counts[-1]} fields. Copy or export the file again.",
            )

    def _check_surplus_fields(self) -> None:
        """Raise if a data row has more fields than the header above it, apart from trailing separators."""
        counts = self.field_counts
        first_count = counts[np.argmax(counts > 1)]
        if not (counts > first_count).any():
            return
        is_data = self._is_data
        header_counts = self._header_counts
        has_header = header_counts > max(1, MIN_HEADER_FIELD_FRACTION * self._modal_field_count)
        # A header may itself hold numbers, such as ages or years.
        expected_counts = np.where(has_header, header_counts, max(first_count, self._modal_field_count))
        is_filled = match_pattern(self.cells.strings, r"\S")[self.cells.codes]
        is_surplus = np.arange(is_filled.shape[1]) >= expected_counts[:, None]
        is_malformed = is_data & (is_filled & is_surplus).any(axis=1)
        is_long = is_data & (counts > np.maximum(expected_counts, self._modal_field_count))
        is_malformed[is_long] |= self._find_shifted_rows(is_long, is_data & ~is_long, is_filled)
        if is_malformed.any():
            row = int(is_malformed.argmax())
            self._raise_error(
                row,
                f"the row has {counts[row]} fields, but the table has {expected_counts[row]} columns. "
                f"Quote a value that contains {self.separator!r}, or give the extra column a header.",
            )

    def _check_missing_fields(self) -> None:
        """Raise if a data row has fewer fields than the table, and seems to lack one before its last."""
        counts = self.field_counts
        if not ((counts > 1) & (counts < counts.max())).any():
            return
        expected_counts = np.maximum(self._header_counts, self._modal_field_count)
        # A narrower table, above or below the main one, has a header of its own.
        is_header = ~self._is_data & (counts > 1)
        header_rows = np.maximum.accumulate(np.where(is_header, np.arange(len(counts)), 0))
        is_other_table = (counts == counts[header_rows]) & (counts < expected_counts)
        rows = np.flatnonzero(self._is_data & ~is_other_table)
        missing_counts = expected_counts[rows] - counts[rows]
        if not (missing_counts > 0).any():
            return
        strings = self.cells.strings
        classes = classify_fields(_parse_fields(strings), match_pattern(strings, r"\S"))
        shifted_rows = rows[find_shifted_records(classes[self.cells.codes[rows]], missing_counts)]
        if len(shifted_rows):
            row = int(shifted_rows[0])
            self._raise_error(
                row,
                f"the row has {counts[row]} fields, but the table has {expected_counts[row]} columns, so its "
                f"values may be in the wrong columns. Add a {self.separator!r} for each empty cell.",
            )

    def _find_shifted_rows(
        self, is_long: BoolArray, is_regular: BoolArray, is_filled: BoolArray
    ) -> BoolArray:
        """Return which `is_long` rows have a value of a type that its column has in no `is_regular` row.

        An unquoted separator in a row that ends in an empty field looks like a trailing separator.
        """
        is_number = self._is_number
        is_text = is_filled & ~is_number
        is_misplaced = is_number[is_long] & ~is_number[is_regular].any(axis=0)
        is_misplaced |= is_text[is_long] & ~is_text[is_regular].any(axis=0)
        # A number shifted into an optional last column has the right type, so that case is ambiguous.
        last_column = self._modal_field_count - 1
        if not is_filled[is_regular, last_column].all():
            is_misplaced[:, last_column] |= is_number[is_long, last_column]
        return np.asarray(is_misplaced.any(axis=1))


def _find_numbers(strings: pa.Array) -> BoolArray:
    """Return a mask of the `strings` that are numbers with either decimal mark."""
    return np.isfinite(_parse_fields(strings))


def _parse_fields(strings: pa.Array) -> FloatArray:
    """Return the number in each of `strings`, with a point or a comma as its decimal mark, or NaN."""
    strings = pc.utf8_trim(strings, ' \t\r\n"')
    numbers = parse_numbers(pc.replace_substring(strings, ",", "."))
    return np.where(np.isnan(numbers), parse_numbers(strings, ","), numbers)
