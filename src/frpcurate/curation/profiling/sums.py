"""Discovery of columns that are the sum of two others, and of pairs that differ by a constant in a study."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from frpcurate.core.arrays import BoolArray
from frpcurate.curation.profiling.column_profile import MAX_COLUMN_DISTANCE, ColumnProfile
from frpcurate.curation.profiling.identity import MIN_DISTINCT_INPUTS, SumIdentity, is_confirmed
from frpcurate.curation.profiling.products import WIDE_WINDOW_SIZE, split_into_windows
from frpcurate.curation.profiling.row_indices import sample_rows

SUM_SAMPLE_SIZE = 32
# The relative difference within which a column equals a sum.
SUM_TOLERANCE = 0.004
# A smaller term is lost in the rounding of the sum, so the identity would hold without it.
MIN_TERM_FRACTION = 0.03
# The fraction of the sampled rows in which a sum is comparable, and the fraction of those that must match.
MIN_COMPARABLE_FRACTION = 1 / 3
MIN_MATCHING_FRACTION = 0.6

OFFSET_SAMPLE_SIZE = 10_240
# The largest factor between the medians of two columns that may differ by an offset.
MAX_MEDIAN_RATIO = 20.0
# The relative difference within which two increments are equal.
INCREMENT_TOLERANCE = 0.02
# The count and the fraction of the non-zero increments that must be equal in both columns.
MIN_EQUAL_INCREMENT_COUNT = 10
MIN_EQUAL_INCREMENT_FRACTION = 0.35


def find_sums(columns: Sequence[ColumnProfile]) -> list[SumIdentity]:
    """Return an identity for each of `columns` that is the sum of two others."""
    varied_columns = [column for column in columns if column.distinct_count >= MIN_DISTINCT_INPUTS]
    identities = {
        identity.output: identity
        for window in split_into_windows(varied_columns, WIDE_WINDOW_SIZE)
        for identity in _find_sums_in_window(window)
    }
    return list(identities.values())


def _find_sums_in_window(columns: Sequence[ColumnProfile]) -> list[SumIdentity]:
    if len(columns) < 3:
        return []
    rows = sample_rows(len(columns[0].values), SUM_SAMPLE_SIZE)
    values = np.array([column.values[rows] for column in columns], dtype=np.float32)
    left, right = np.triu_indices(len(columns), 1)
    sums = values[left] + values[right]
    is_comparable = np.minimum(values[left], values[right]) > MIN_TERM_FRACTION * sums
    pairs = np.flatnonzero(is_comparable.sum(axis=1) >= MIN_COMPARABLE_FRACTION * len(rows))
    sums = np.where(is_comparable, sums, np.nan)[pairs]
    comparable_counts = is_comparable[pairs].sum(axis=1)

    identities = []
    for output, output_values in zip(columns, values, strict=True):
        matching_counts = (np.abs(sums - output_values) <= SUM_TOLERANCE * output_values).sum(axis=1)
        for pair in pairs[matching_counts >= MIN_MATCHING_FRACTION * comparable_counts]:
            identity = SumIdentity(output, (columns[left[pair]], columns[right[pair]]))
            if is_confirmed(identity):
                identities.append(identity)
                break
    return identities


def find_offset_pairs(
    columns: Sequence[ColumnProfile], continues_study: BoolArray
) -> list[tuple[ColumnProfile, ColumnProfile]]:
    """Return the pairs (total, gain) of `columns` that differ by a constant within each study.

    A strength and its gain over a control specimen are such a pair. `continues_study` is a mask of the rows
    that have the same study as the row above.
    """
    measured_columns = [column for column in columns if column.is_measured and not column.is_signed]
    rows = np.flatnonzero(continues_study)
    rows = rows[sample_rows(len(rows), OFFSET_SAMPLE_SIZE)]
    increments = np.array([column.increments[rows] for column in measured_columns], dtype=np.float32)
    values = np.array([column.values[rows] for column in measured_columns])
    pairs = []
    for index, left in enumerate(measured_columns):
        window = slice(index + 1, index + 1 + MAX_COLUMN_DISTANCE)
        both_change = np.abs(increments[index] * increments[window]) > 0
        differences = np.abs(increments[index] - increments[window])
        is_equal = differences <= INCREMENT_TOLERANCE * np.abs(increments[index])
        equal_counts = (both_change & is_equal & (values[index] != values[window])).sum(axis=1)
        min_counts = np.maximum(
            MIN_EQUAL_INCREMENT_COUNT, MIN_EQUAL_INCREMENT_FRACTION * both_change.sum(axis=1)
        )
        pairs += [
            (left, right) if left.median > right.median else (right, left)
            for right in compress(measured_columns[window], equal_counts >= min_counts)
            if 1 / MAX_MEDIAN_RATIO < abs(left.median / right.median) < MAX_MEDIAN_RATIO
        ]
    return pairs
