"""Encode a table's rows as log-scale arrays, on which a difference is a relative difference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from frpcurate.core.arrays import FloatArray, IndexArray, ObjectArray
from frpcurate.core.precision import compute_resolution

# Zero, negative numbers and text are encoded far from each other and from any measurement's logarithm.
ZERO_CODE = -100.0
NEGATIVE_OFFSET = -200.0
TEXT_OFFSET = 100.0
# The stand-in for a missing value when a row is hashed.
MISSING_HASH_CODE = -400.0
# Log values in one bin of this width count as the same term.
TERM_BIN_WIDTH = 0.01
# Added to the denominator of a term frequency, so that no value is frequent in a very small table.
TERM_FREQUENCY_PSEUDO_COUNT = 10


@dataclass(frozen=True)
class EncodedTable:
    """A table whose row and column order depend only on its content.

    The 2-D arrays are float32, of shape (columns, rows). `rounding_errors` are relative.
    `source_indices` holds each row's index in the original frame.
    """

    columns: tuple[str, ...]
    log_values: FloatArray
    rounding_errors: FloatArray
    term_frequencies: FloatArray
    studies: ObjectArray
    labels: ObjectArray
    source_indices: IndexArray

    def __len__(self) -> int:
        return len(self.source_indices)


def compute_relative_rounding_errors(values: FloatArray, resolutions: FloatArray) -> FloatArray:
    """Return half of `resolutions` as a fraction of `values`, or 0 for a zero or missing value."""
    magnitudes = np.abs(values)
    errors: FloatArray = np.nan_to_num(resolutions) / 2 / np.where(magnitudes > 0, magnitudes, np.inf)
    return errors


def encode_keys(keys: Sequence[str]) -> FloatArray:
    """Return one code per distinct string of `keys`, in sorted order, and NaN for an empty string."""
    ranks, _ = pd.factorize(np.array([key or None for key in keys], dtype=object), sort=True)
    codes: FloatArray = np.where(ranks < 0, np.nan, TEXT_OFFSET + ranks)
    return codes


def encode_text(texts: pd.Series) -> FloatArray:
    """Return codes that are equal where `texts` are, ignoring case and surrounding whitespace."""
    text_indices, distinct_texts = pd.factorize(texts)
    codes = encode_keys([str(text).strip().casefold() for text in distinct_texts])
    # A missing value has index -1, which selects the appended NaN.
    row_codes: FloatArray = np.append(codes, np.nan)[text_indices]
    return row_codes


def encode_text_pair(left: pd.Series, right: pd.Series) -> tuple[FloatArray, FloatArray]:
    """Encode the text columns `left` and `right` with one set of codes."""
    codes = encode_text(pd.concat([left, right]).astype(object))
    return codes[: len(left)], codes[len(left) :]


def encode_numbers(values: FloatArray) -> FloatArray:
    """Return the logarithms of `values`, with separate ranges for zero and for negative numbers."""
    with np.errstate(divide="ignore"):
        log_values: FloatArray = np.log(np.abs(values))
    log_values[values == 0] = ZERO_CODE
    log_values[values < 0] += NEGATIVE_OFFSET
    log_values[np.isinf(log_values)] = np.nan
    return log_values


def compute_term_frequencies(log_values: FloatArray) -> FloatArray:
    """Return, for each cell of `log_values` (columns, rows), the fraction of its column with that value."""
    frequencies = np.empty_like(log_values)
    for index, column in enumerate(log_values):
        # Bin 0 holds the missing values.
        bins = pd.factorize(np.rint(column / TERM_BIN_WIDTH))[0] + 1
        counts = np.bincount(bins, minlength=1)
        counts[0] = 1
        frequencies[index] = counts[bins] / (int(np.count_nonzero(bins)) + TERM_FREQUENCY_PSEUDO_COUNT)
    return frequencies


def _get_texts(frame: pd.DataFrame, column: str) -> ObjectArray:
    """Return `column` as strings, which are empty where a value or the whole column is missing."""
    if column not in frame:
        return np.full(len(frame), "", dtype=object)
    texts: ObjectArray = frame[column].astype("str").fillna("").to_numpy(dtype=object)
    return texts


def _sort_by_content(
    log_values: FloatArray, studies: ObjectArray, labels: ObjectArray
) -> tuple[IndexArray, IndexArray]:
    """Return a column order and a row order by content hash. `studies` and `labels` break row ties."""
    filled_values = np.nan_to_num(log_values, nan=MISSING_HASH_CODE)
    cell_hashes = pd.util.hash_array(filled_values.ravel()).reshape(log_values.shape)
    column_order = np.argsort(cell_hashes.sum(axis=1), kind="stable")
    odd_multipliers = 2 * np.arange(len(log_values), dtype=np.uint64) + 1
    row_hashes = (cell_hashes[column_order] * odd_multipliers[:, None]).sum(axis=0)
    is_tied = pd.Series(row_hashes).duplicated(keep=False).to_numpy()
    name_hashes = np.zeros(len(row_hashes), dtype=np.uint64)
    name_hashes[is_tied] = pd.util.hash_array(studies[is_tied] + "\0" + labels[is_tied])
    return column_order, np.lexsort((name_hashes, row_hashes))


def encode_table(
    frame: pd.DataFrame, columns: Sequence[str], rounding_errors: FloatArray | None = None
) -> EncodedTable:
    """Encode `columns` of `frame`, and `study` and `specimen` if it has them.

    `rounding_errors` (columns, rows) are relative. By default they follow from each value's last
    digit, which is wrong for a value that has been converted to another unit.
    """
    log_values: FloatArray = np.empty((len(columns), len(frame)), dtype=np.float32)
    errors = np.zeros_like(log_values)
    for index, name in enumerate(columns):
        if not pd.api.types.is_numeric_dtype(frame[name]):
            log_values[index] = encode_text(frame[name])
            continue
        values = frame[name].to_numpy(dtype=float, na_value=np.nan)
        log_values[index] = encode_numbers(values)
        if rounding_errors is None:
            errors[index] = compute_relative_rounding_errors(values, compute_resolution(values))
        else:
            errors[index] = rounding_errors[index]
    studies = _get_texts(frame, "study")
    labels = _get_texts(frame, "specimen")
    column_order, row_order = _sort_by_content(log_values, studies, labels)
    log_values = log_values[column_order].take(row_order, axis=1)
    return EncodedTable(
        columns=tuple(columns[index] for index in column_order),
        log_values=log_values,
        rounding_errors=errors[column_order].take(row_order, axis=1),
        term_frequencies=compute_term_frequencies(log_values),
        studies=studies[row_order],
        labels=labels[row_order],
        source_indices=row_order,
    )
