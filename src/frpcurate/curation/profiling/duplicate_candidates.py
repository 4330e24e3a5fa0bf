"""Pairs of similar rows with close results, by the sorted-neighborhood method.

Rows are sorted by a result, and each is compared with those that follow it. The pairs whose results just
miss each other are kept too, because their number shows how often results agree by chance.
"""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.curation.profiling.duplicate_columns import CODE_TOLERANCE, CodeArray

# The relative differences of results up to which near misses are counted.
NEAR_MISS_WINDOWS = (0.01, 0.03, 0.1)
# A search compares about this many values, but at least this many rows with each row.
TARGET_COMPARISON_COUNT = 80_000_000
MIN_WINDOW_SIZE = 32
# A pair of rows with fewer values still takes the time and memory of this many.
MIN_VALUES_PER_PAIR = 10
# The largest distance of a pair: this fraction of the values in a typical row, or else this count.
MAX_DISTANCE_FRACTION = 0.75
MIN_DISTANCE_LIMIT = 2
# The distance limit falls until at most this many pairs are kept for each row, and in all.
MAX_PAIRS_PER_ROW = 30
MAX_PAIR_COUNT = 100_000
# Rows are compared in chunks of about this many values, which stay in the processor's cache.
CHUNK_VALUE_COUNT = 100_000


@dataclass(frozen=True, eq=False)
class CandidatePairs:
    """Pairs of rows, with `first` < `second`."""

    first: IndexArray
    second: IndexArray
    distances: IndexArray
    """The number of columns, other than the result, in which the rows differ."""
    coverages: FloatArray
    """For each of `NEAR_MISS_WINDOWS`, the fraction of its pairs of unequal results that was compared."""


def find_candidate_pairs(
    rows: IndexArray, log_results: FloatArray, codes: CodeArray, typical_value_count: float
) -> CandidatePairs:
    """Pair the `rows` that have close `log_results` and few different `codes` (columns, rows).

    `typical_value_count` is the number of columns in which a typical row has a value.
    """
    # Rows with equal results are shuffled, so that the window favors none of their pairs over near misses.
    rows = np.random.default_rng(0).permutation(rows)
    rows = rows[np.argsort(log_results[rows])]
    sorted_results = log_results[rows]
    window_size = max(
        TARGET_COMPARISON_COUNT // (len(rows) * max(len(codes), MIN_VALUES_PER_PAIR)), MIN_WINDOW_SIZE
    )
    tie_counts = _count_followers(sorted_results, 0)
    coverages = []
    for window in NEAR_MISS_WINDOWS:
        follower_counts = _count_followers(sorted_results, window)
        compared_counts = np.minimum(follower_counts, window_size) - np.minimum(tie_counts, window_size)
        coverages.append((compared_counts.sum() + 1) / (follower_counts.sum() - tie_counts.sum() + 1))

    follower_counts = np.minimum(follower_counts, window_size)
    distances = _compute_distances(codes.take(rows, axis=1), follower_counts)
    max_distance = max(int(MAX_DISTANCE_FRACTION * typical_value_count), MIN_DISTANCE_LIMIT)
    offset_indices = np.arange(len(distances))
    is_kept = (offset_indices[:, None] < follower_counts) & (distances <= max_distance)
    max_pair_count = max(min(MAX_PAIRS_PER_ROW * len(rows), MAX_PAIR_COUNT), len(rows))
    distance_limit = bisect_left(
        range(max_distance + 1),
        max_pair_count,
        key=lambda distance: int(np.count_nonzero(is_kept & (distances <= distance))),
    )
    is_kept &= distances < max(distance_limit, 1)
    offset_indices, positions = np.divmod(np.flatnonzero(is_kept), len(rows))
    left = rows[positions]
    right = rows[positions + offset_indices + 1]
    return CandidatePairs(
        first=np.minimum(left, right),
        second=np.maximum(left, right),
        distances=distances[offset_indices, positions].astype(np.intp),
        coverages=np.array(coverages),
    )


def _count_followers(sorted_values: FloatArray, window: float) -> IndexArray:
    """Count, for each of `sorted_values`, the later ones that exceed it by at most `window`."""
    ends = np.searchsorted(sorted_values, sorted_values + window, side="right")
    return ends - np.arange(len(sorted_values)) - 1


def _compute_distances(codes: CodeArray, follower_counts: IndexArray) -> CodeArray:
    """Count the `codes` in which each row differs from each of its followers, by (offset - 1, row).

    A count beyond a row's `follower_counts` has no meaning.
    """
    column_count, row_count = codes.shape
    distances = np.zeros((follower_counts.max(), row_count), dtype=np.uint16)
    # In unsigned arithmetic, one comparison then tests both sides of the tolerance.
    raised_codes = codes + np.uint16(CODE_TOLERANCE)
    chunk_size = CHUNK_VALUE_COUNT // max(column_count, 1)
    for start in range(0, row_count, chunk_size):
        for offset in range(1, follower_counts[start : start + chunk_size].max() + 1):
            stop = min(start + chunk_size, row_count - offset)
            differences = raised_codes[:, start:stop] - codes[:, start + offset : stop + offset]
            is_different = differences > 2 * CODE_TOLERANCE
            is_different.sum(axis=0, dtype=np.uint16, out=distances[offset - 1, start:stop])
    return distances
