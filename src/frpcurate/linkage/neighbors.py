"""Find each row's approximate nearest neighbors with the multi-pass sorted-neighborhood method."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from frpcurate.core.arrays import FloatArray, IndexArray

MAX_PASS_COUNT = 32
# A sort key has 64 bits: one byte for each of its columns.
MAX_KEY_COLUMN_COUNT = 8
BITS_PER_KEY_COLUMN = np.uint64(8)
# Successive passes cycle through these widths of a log-value bin, and shift the bin edges.
KEY_BIN_WIDTHS = (0.03, 0.01, 0.09)
KEY_BIN_SHIFT_PER_PASS = 0.381
# The log value under which a missing value is sorted.
MISSING_KEY_VALUE = -1000
# The key's columns rotate by about 1 / ROTATIONS_PER_CYCLE of all columns in each pass.
ROTATIONS_PER_CYCLE = 4
# The relative difference at which a column contributes half of its weight to the similarity.
HALF_SIMILARITY_DIFFERENCE = 0.02
# The weight of a value that every row has.
MIN_VALUE_WEIGHT = 0.1
# The lower bound on a row's total weight, which is 0 for an empty row.
MIN_TOTAL_WEIGHT = 1e-9


@dataclass(frozen=True)
class NearestNeighbors:
    """Arrays of shape (query rows, neighbors). `similarities` run from 0, for an unused slot, to 1."""

    indices: IndexArray
    similarities: FloatArray


def _find_rotation_stride(column_count: int) -> int:
    """Return a stride that is coprime to `column_count`, so that every column leads one pass per cycle."""
    min_stride = max(column_count // ROTATIONS_PER_CYCLE, 1)
    return next(stride for stride in range(min_stride, column_count + 2) if np.gcd(stride, column_count) == 1)


def _compute_sort_keys(log_values: FloatArray, pass_index: int) -> NDArray[np.uint64]:
    """Return each row's sort key. The key's columns and bin edges depend on `pass_index`."""
    column_count, row_count = log_values.shape
    cycle_index, rotation_count = divmod(pass_index, column_count)
    permutation = np.random.default_rng(cycle_index).permutation(column_count)
    column_order = np.roll(permutation, -rotation_count * _find_rotation_stride(column_count))
    bin_width = KEY_BIN_WIDTHS[pass_index % len(KEY_BIN_WIDTHS)]
    bin_shift = pass_index * KEY_BIN_SHIFT_PER_PASS
    keys = np.zeros(row_count, dtype=np.uint64)
    for column in column_order[:MAX_KEY_COLUMN_COUNT]:
        bins = np.floor(np.fmax(log_values[column], MISSING_KEY_VALUE) / bin_width + bin_shift)
        keys = keys << BITS_PER_KEY_COLUMN | bins.astype(np.int64).astype(np.uint8)
    return keys


def _collect_window_rows(
    log_values: FloatArray, query_rows: IndexArray, reference_rows: IndexArray, candidate_count: int
) -> IndexArray:
    """Return up to `candidate_count` of `reference_rows` that sort next to each of `query_rows`.

    Each row of the result is sorted, and may hold an index more than once.
    """
    if len(reference_rows) <= candidate_count:
        return np.tile(reference_rows, (len(query_rows), 1))
    pass_count = min(MAX_PASS_COUNT, candidate_count // 2)
    window_radius = candidate_count // pass_count // 2
    is_self_search = query_rows is reference_rows
    offsets = np.arange(-window_radius, window_radius)
    if is_self_search:
        # Offset 0 is the query row itself.
        offsets += offsets >= 0
    windows = []
    for pass_index in range(pass_count):
        keys = _compute_sort_keys(log_values, pass_index)
        sorted_rows = reference_rows[np.argsort(keys[reference_rows], kind="stable")]
        if is_self_search:
            ranks = np.empty(len(keys), dtype=np.intp)
            ranks[sorted_rows] = np.arange(len(sorted_rows))
            centers = ranks[query_rows]
        else:
            centers = np.searchsorted(keys[sorted_rows], keys[query_rows])
        windows.append(sorted_rows.take(centers[:, None] + offsets, mode="clip"))
    return np.sort(np.hstack(windows), axis=1)


def _compute_similarities(
    log_values: FloatArray, term_frequencies: FloatArray, query_rows: IndexArray, candidates: IndexArray
) -> FloatArray:
    """Return the similarity of each of `query_rows` to its `candidates`, with rare values weighted up."""
    is_missing = np.isnan(log_values[:, query_rows])
    weights = np.where(is_missing, 0, MIN_VALUE_WEIGHT - np.log(term_frequencies[:, query_rows]))
    similarities: FloatArray = np.zeros(candidates.shape, dtype=np.float32)
    for column, numerators in zip(log_values, weights * HALF_SIMILARITY_DIFFERENCE, strict=True):
        # This loop dominates the run time, so it evaluates weight * h / (|difference| + h) in place.
        terms = column.take(candidates)
        terms -= column[query_rows, None]
        np.abs(terms, out=terms)
        terms += HALF_SIMILARITY_DIFFERENCE
        np.divide(numerators[:, None], terms, out=terms)
        # fmax turns the NaN of a missing value into 0.
        similarities += np.fmax(terms, 0, out=terms)
    similarities /= np.maximum(weights.sum(axis=0), MIN_TOTAL_WEIGHT)[:, None]
    return similarities


def find_nearest_neighbors(
    log_values: FloatArray,
    term_frequencies: FloatArray,
    query_rows: IndexArray,
    reference_rows: IndexArray,
    neighbor_count: int,
    candidate_count: int,
) -> NearestNeighbors:
    """Return the `neighbor_count` of `reference_rows` that are most similar to each of `query_rows`.

    At most `candidate_count` rows are compared with each query row. To search within one set of rows,
    pass the same array object as `query_rows` and `reference_rows`.
    """
    candidates = _collect_window_rows(log_values, query_rows, reference_rows, candidate_count)
    similarities = _compute_similarities(log_values, term_frequencies, query_rows, candidates)
    similarities[candidates == query_rows[:, None]] = 0
    is_repeated = candidates[:, 1:] == candidates[:, :-1]
    similarities[:, 1:][is_repeated] = 0
    best_slots = np.argsort(-similarities, axis=1, kind="stable")[:, :neighbor_count]
    return NearestNeighbors(
        indices=np.take_along_axis(candidates, best_slots, axis=1),
        similarities=np.take_along_axis(similarities, best_slots, axis=1),
    )


def deduplicate_pairs(first: IndexArray, second: IndexArray) -> tuple[IndexArray, IndexArray]:
    """Return the distinct pairs of `first` and `second`, sorted."""
    stride = int(second.max(initial=0)) + 1
    keys = np.sort(first * stride + second)
    return np.divmod(keys[np.diff(keys, prepend=-1) > 0], stride)
