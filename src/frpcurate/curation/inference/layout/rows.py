"""Classify the rows under a header as specimens, or as one kind of row to skip."""

from enum import StrEnum

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.serial_numbers import is_counter
from frpcurate.core.years import find_years, is_year_column
from frpcurate.curation.inference.layout.content import CellContent
from frpcurate.curation.inference.layout.totals import (
    find_block_statistics,
    find_labeled_summaries,
    find_trailing_statistics,
)

# A row with at least this fraction of a typical row's numbers is a specimen without further evidence.
MIN_FULL_ROW_FRACTION = 0.4
# In a table with fewer numbers than this in a typical row, the count of a row's numbers is weak evidence.
MIN_INFORMATIVE_NUMBER_COUNT = 3
# A row repeats the header if it has this fraction, and this number, of the cells of a header row.
MIN_REPEATED_HEADER_FRACTION = 0.6
MIN_REPEATED_HEADER_CELLS = 2
# The fewest non-empty cells of a specimen that has a label and no measurement.
MIN_UNMEASURED_SPECIMEN_CELLS = 3
# Specimens have labels if more than this fraction of the full rows have text.
MIN_LABELED_FRACTION = 0.9
# The number of leading columns that may number the rows.
MAX_IDENTIFIER_COLUMNS = 3
# A row numbers the columns if it has this many numbers, and more than this fraction of them rise by 1.
MIN_NUMBERED_COLUMNS = 4
MIN_NUMBERING_INCREMENT_FRACTION = 0.8


class SkipReason(StrEnum):
    """Why a non-empty row is no specimen."""

    HEADER = "a repeated header"
    NUMBERING = "the columns' numbers"
    SUMMARY = "a total or another statistic"
    NOTE = "text with no measurements"
    LEFTOVER = "stray cells"
    OTHER_TABLE = "another table"


def select_measurement_columns(
    content: CellContent, rows: IndexArray, numeric_columns: IndexArray
) -> IndexArray:
    """Return the `numeric_columns` with no serial numbers or years in `rows`; all if none is left."""
    is_measurement = []
    for column in numeric_columns:
        values = content.grid.numbers[rows, column]
        is_measurement.append(not is_counter(values) and not is_year_column(values))
    return numeric_columns[is_measurement] if any(is_measurement) else numeric_columns


def find_header_repeats(
    content: CellContent, rows: IndexArray, header_rows: tuple[int, ...], columns: IndexArray
) -> BoolArray:
    """Return a mask of the `rows` that repeat most cells of one of `header_rows`."""
    codes = content.grid.codes
    is_repeat = np.zeros(len(rows), dtype=bool)
    min_cell_count = min(MIN_REPEATED_HEADER_CELLS, len(columns))
    for header_row in header_rows:
        named_columns = columns[codes[header_row, columns] > 0]
        is_equal = codes[np.ix_(rows, named_columns)] == codes[header_row, named_columns]
        min_equal_count = max(MIN_REPEATED_HEADER_FRACTION * len(named_columns), min_cell_count)
        is_repeat |= is_equal.sum(axis=1) >= min_equal_count
    return is_repeat


def classify_rows(
    content: CellContent,
    rows: IndexArray,
    header_rows: tuple[int, ...],
    columns: IndexArray,
    numeric_columns: IndexArray,
) -> dict[int, SkipReason]:
    """Return the reason to skip each of `rows`, the non-empty rows under the header, that is no specimen."""
    grid = content.grid
    measurement_columns = select_measurement_columns(content, rows, numeric_columns)
    measurements = grid.numbers[:, measurement_columns][rows]
    number_counts = content.count_numbers(rows, measurement_columns)
    has_text = content.count_texts(rows, columns) > 0
    typical_count = compute_typical_count(number_counts)
    is_full = number_counts >= max(1, MIN_FULL_ROW_FRACTION * typical_count)
    is_specimen = is_full.copy()
    if not is_full.all():
        is_specimen |= _find_sparse_specimens(content, rows, columns, measurement_columns, is_full)
    if typical_count > MIN_INFORMATIVE_NUMBER_COUNT - 1:
        # Formulas that were copied down past the data give rows of zeros and errors.
        is_specimen &= has_text | (np.abs(measurements) > 0).any(axis=1)

    reasons = dict.fromkeys(rows[~is_specimen & has_text].tolist(), SkipReason.NOTE)
    reasons |= dict.fromkeys(rows[~is_specimen & ~has_text].tolist(), SkipReason.LEFTOVER)
    sparse_rows = rows[~is_full]
    repeated_headers = sparse_rows[find_header_repeats(content, sparse_rows, header_rows, columns)]
    reasons |= dict.fromkeys(repeated_headers.tolist(), SkipReason.HEADER)
    if len(rows) > 1 and is_column_numbering(grid.numbers[rows[0], columns]):
        reasons[int(rows[0])] = SkipReason.NUMBERING
    is_summary = find_labeled_summaries(content, rows, columns) | find_block_statistics(
        content, rows, columns
    )
    reasons |= dict.fromkeys(rows[is_summary & (number_counts > 0)].tolist(), SkipReason.SUMMARY)

    is_remaining = ~np.isin(rows, list(reasons))
    specimen_count = is_remaining.sum() - find_trailing_statistics(measurements[is_remaining])
    return reasons | dict.fromkeys(rows[is_remaining][specimen_count:].tolist(), SkipReason.SUMMARY)


def compute_typical_count(counts: IndexArray) -> float:
    """Return the median of the non-zero `counts`, or 0 if there is none."""
    return float(np.median(counts[counts > 0])) if counts.any() else 0.0


def _find_sparse_specimens(
    content: CellContent,
    rows: IndexArray,
    columns: IndexArray,
    measurement_columns: IndexArray,
    is_full: BoolArray,
) -> BoolArray:
    """Return a mask of the `rows` that are specimens even if most of their measurements are missing."""
    grid = content.grid
    number_counts = content.count_numbers(rows, measurement_columns)
    misplaced_text_counts = content.count_texts(rows, measurement_columns)
    text_counts = content.count_texts(rows, columns)
    cell_counts = grid.is_filled[:, columns].sum(axis=1)[rows]

    # A specimen without measurements still has its label, and missing markers or a serial number.
    min_cell_count = max(MIN_UNMEASURED_SPECIMEN_CELLS, MIN_FULL_ROW_FRACTION * np.median(cell_counts))
    is_header_like = misplaced_text_counts >= len(measurement_columns) / 2
    is_labeled = (text_counts > 0) & (cell_counts >= min_cell_count) & ~is_header_like

    # If specimens have labels, a few numbers without a label continue the row above, or are a sum.
    are_labels_expected = is_full.any() and np.mean(text_counts[is_full] > 0) > MIN_LABELED_FRACTION
    has_year = find_years(grid.numbers[np.ix_(rows, measurement_columns)]).any(axis=1)
    has_measurement = (number_counts > 1) | ((number_counts == 1) & ~has_year)
    has_identifier = (text_counts > misplaced_text_counts) | _find_numbered_rows(content, rows, columns)
    is_measured = has_measurement & (has_identifier | ((number_counts > 1) & (not are_labels_expected)))

    # Below the last full row, the table ends at the first gap that is wider than usual.
    is_in_table = np.ones(len(rows), dtype=bool)
    tail_start = np.flatnonzero(is_full).max(initial=0) + 1
    if tail_start < len(rows):
        gaps = np.diff(rows)
        is_contiguous = np.logical_and.accumulate(gaps[tail_start - 1 :] <= np.median(gaps))
        is_in_table[tail_start:] = is_contiguous & ((number_counts > 1) | is_labeled)[tail_start:]
    return np.asarray((is_labeled | is_measured) & is_in_table)


def _find_numbered_rows(content: CellContent, rows: IndexArray, columns: IndexArray) -> BoolArray:
    """Return a mask of the `rows` with a serial, reference or site number, and another number beside it."""
    is_numbered = np.zeros(len(rows), dtype=bool)
    for column in columns[:MAX_IDENTIFIER_COLUMNS]:
        numbers = content.grid.numbers[rows, column]
        is_integer = numbers == np.floor(numbers)
        if is_integer.mean() > MIN_LABELED_FRACTION and is_counter(numbers[is_integer], allow_repeats=True):
            is_numbered |= is_integer
    return is_numbered & (content.count_numbers(rows, columns) > 1)


def is_column_numbering(numbers: FloatArray) -> bool:
    """Return whether the row of `numbers` counts the columns."""
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < MIN_NUMBERED_COLUMNS:
        return False
    increment_fraction = np.mean(np.diff(numbers) == 1)
    return bool(increment_fraction > MIN_NUMBERING_INCREMENT_FRACTION) and is_counter(numbers)
