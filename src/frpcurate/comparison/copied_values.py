"""Find a value that one source has copied down a column, across the boundary of its study."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.arrays import FloatArray, IndexArray

# A copied value conflicts with the other source in at least this many rows and studies.
MIN_COPIED_ROW_COUNT = 4
MIN_COPIED_STUDY_COUNT = 2
# Fewer than this fraction of the linked rows in its run agree with the other source.
MAX_AGREEING_FRACTION = 0.5


def find_copied_values(
    source: ComparisonSource,
    column: str,
    source_rows: IndexArray,
    other_values: FloatArray,
    indices: IndexArray,
) -> Iterator[tuple[IndexArray, int]]:
    """Yield each group of the differing pairs at `indices` with a copied value, and its number of studies.

    A group lies in one run of equal values in `column` of `source`. `source_rows` holds each pair's row
    index in `source`, and `other_values` its value in the other source, which must vary within the group.
    """
    source_column = source.get_numbers(column)
    run_indices = np.cumsum(np.diff(source_column, prepend=np.nan) != 0)[source_rows]
    pair_counts = np.bincount(run_indices)
    differing_runs = run_indices[indices]
    is_in_long_run = np.bincount(differing_runs)[differing_runs] >= MIN_COPIED_ROW_COUNT
    is_non_zero = source_column[source_rows[indices]] != 0
    candidates = indices[is_in_long_run & is_non_zero]
    for run_index, positions in pd.Series(candidates).groupby(run_indices[candidates]).indices.items():
        group = candidates[positions]
        study_indices = source.study_indices[source_rows[group]]
        study_count = len(np.unique(study_indices))
        if (
            study_count >= MIN_COPIED_STUDY_COUNT
            and len(np.unique(other_values[group])) > 1
            and 1 - len(group) / pair_counts[run_index] < MAX_AGREEING_FRACTION
        ):
            yield group, study_count
