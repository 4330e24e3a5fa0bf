"""Rows that repeat an earlier row's study, label and values, exactly or rounded.

These need no probability model, and one sort finds them in a table of any size.
"""

from typing import NamedTuple

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.precision import compute_resolution
from frpcurate.curation.profiling.duplicate_columns import DuplicateColumns
from frpcurate.linkage.score import FLOAT_MARGIN

# The fewest values that both rows of a pair must have.
MIN_COMPARED_COUNT = 3
# A rounded value keeps at least two significant digits, and so changes by at most this fraction.
MAX_RELATIVE_ROUNDING_ERROR = 0.05
MAX_TRAILING_ZEROS = 6


class LabeledPairs(NamedTuple):
    """Each duplicate row, and the earliest row that it repeats."""

    earlier: IndexArray
    later: IndexArray


def find_labeled_duplicates(columns: DuplicateColumns, study_indices: IndexArray) -> LabeledPairs:
    """Find the rows with equal `study_indices` and labels that agree in all of `columns`.

    Numbers may differ by rounding. A study that gives one label to replicates with different results is
    left out: its labels name series.
    """
    result = columns.results[0]
    labels = columns.labels
    rows = np.flatnonzero((labels >= 0) & result.is_observed)
    rows = rows[np.lexsort((result.values[rows], labels[rows], study_indices[rows]))]
    # Pair `index` is of rows[index] and rows[index + 1].
    pairs = np.flatnonzero((np.diff(labels[rows]) == 0) & (np.diff(study_indices[rows]) == 0))
    compared_counts = np.ones(len(rows), dtype=np.intp)

    for column in columns.numbers:
        if column is not result and len(pairs):
            left = column.raw_values[rows[pairs]]
            right = column.raw_values[rows[pairs + 1]]
            compared_counts[pairs] += np.isfinite(left)
            pairs = pairs[_agree_to_rounding(left, right)]
    for values in columns.texts:
        left = values[rows[pairs]]
        right = values[rows[pairs + 1]]
        compared_counts[pairs] += np.isfinite(left)
        pairs = pairs[(left == right) | (np.isnan(left) & np.isnan(right))]

    has_same_result = _agree_to_rounding(result.raw_values[rows[pairs]], result.raw_values[rows[pairs + 1]])
    pair_studies = study_indices[rows[pairs]]
    labels_name_series = np.isin(pair_studies, pair_studies[~has_same_result])
    pairs = pairs[~labels_name_series & (compared_counts[pairs] >= MIN_COMPARED_COUNT)]

    starts_chain = np.ones(len(rows), dtype=bool)
    starts_chain[pairs + 1] = False
    chain_starts = np.flatnonzero(starts_chain)
    chains = np.cumsum(starts_chain) - 1
    earliest_rows = np.minimum.reduceat(rows, chain_starts)[chains]
    is_later = rows != earliest_rows
    return LabeledPairs(earliest_rows[is_later], rows[is_later])


def _agree_to_rounding(left: FloatArray, right: FloatArray) -> BoolArray:
    """Return a mask of the pairs in which both values are missing, or one is the other rounded."""
    resolution = np.maximum(compute_coarsest_resolution(left), compute_coarsest_resolution(right))
    tolerance = np.minimum(FLOAT_MARGIN * resolution / 2, MAX_RELATIVE_ROUNDING_ERROR * np.abs(left))
    return np.asarray((np.abs(left - right) <= tolerance) | (np.isnan(left) & np.isnan(right)))


def compute_coarsest_resolution(values: FloatArray) -> FloatArray:
    """Return the resolution of `values` if no trailing zero is significant: 100 for 3200."""
    resolution = compute_resolution(values)
    for zero_count in range(1, MAX_TRAILING_ZEROS + 1):
        resolution[values % 10**zero_count == 0] = 10**zero_count
    return resolution
