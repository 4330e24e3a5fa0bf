"""Sampling and splitting of arrays of row indices."""

import numpy as np
from numpy.typing import NDArray

from frpcurate.core.arrays import BoolArray, IndexArray

# The most rows from which a column's statistics are estimated.
SAMPLE_SIZE = 2000
# The fewest valid rows that a sample of the whole table must hold to represent a sparse column.
MIN_VALID_SAMPLE_SIZE = 20


def sample_rows(row_count: int, max_count: int = SAMPLE_SIZE) -> IndexArray:
    """Return up to `max_count` evenly spaced indices below `row_count`."""
    if row_count <= max_count:
        return np.arange(row_count)
    return np.linspace(0, row_count - 1, max_count).astype(np.intp)


def sample_valid_rows(is_valid: BoolArray, max_count: int = SAMPLE_SIZE) -> IndexArray:
    """Return up to `max_count` evenly spaced rows for which `is_valid` is true.

    If a sample of the whole table holds too few of them, the valid rows themselves are sampled.
    """
    rows = sample_rows(len(is_valid), max_count)
    rows = rows[is_valid[rows]]
    if len(rows) >= MIN_VALID_SAMPLE_SIZE:
        return rows
    valid_rows = np.flatnonzero(is_valid)
    return valid_rows[sample_rows(len(valid_rows), max_count)]


def split_into_runs(rows: IndexArray) -> list[IndexArray]:
    """Split the sorted `rows` into runs of consecutive indices."""
    if not len(rows):
        return []
    return np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)


def split_by_key(rows: IndexArray, keys: NDArray[np.generic]) -> list[IndexArray]:
    """Split `rows` into the groups that have equal `keys`, each in its original order."""
    if not len(rows):
        return []
    order = np.argsort(keys, kind="stable")
    sorted_keys = keys[order]
    return np.split(rows[order], np.flatnonzero(sorted_keys[1:] != sorted_keys[:-1]) + 1)
