"""The rows at which the content of a table shows that one study ends and another starts."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from frpcurate.config.schema import KEY_COLUMNS
from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.curation.reconciliation.regions import TableRegion

# The number of columns that must change at once to show a new study.
MIN_CHANGED_COLUMNS = 3
# The fraction of the study-level columns that must change at once.
MIN_CHANGED_FRACTION = 0.6
# A study-level column is constant in this fraction of the other studies, of which there are at least so many.
MIN_CONSTANT_FRACTION = 0.9
MIN_REFERENCE_STUDIES = 2
# Label prefixes identify studies if they change at more than this fraction of the boundaries.
MIN_PREFIX_CHANGE_FRACTION = 0.5
# The fraction of the rows whose series must be split between studies to show a sort.
MIN_SCATTERED_FRACTION = 0.5
# The average number of rows that a label prefix needs to count as a series.
MIN_SERIES_SIZE = 3


class RowChanges:
    """Records, for each specimen of `region`, which of its cells differ from those of the specimen above."""

    def __init__(self, region: TableRegion) -> None:
        grid = region.grid
        indices = [columns[0] for name, columns in region.columns.items() if name not in KEY_COLUMNS]
        codes: NDArray[np.int32] = grid.unmerged_codes[np.ix_(region.rows, np.array(indices, dtype=np.intp))]
        self.codes = codes
        self.prefixes = np.full(len(codes), "", dtype=object)
        self.is_changed = np.zeros(codes.shape, dtype=bool)
        self.is_changed[1:] = (codes[1:] != codes[:-1]) & (codes[1:] > 0) & (codes[:-1] > 0)
        if label_columns := region.columns.get("specimen"):
            labels = grid.get_text_series(grid.unmerged_codes[region.rows, label_columns[0]])
            self.prefixes = labels.fillna("").str.replace(r"[^A-Za-z].*", "", regex=True).to_numpy(object)
        self.is_prefix_changed = np.r_[False, self.prefixes[1:] != self.prefixes[:-1]]

    def has_scattered_series(self, starts: IndexArray) -> bool:
        """Return whether label prefixes fix several columns, yet recur in the studies at `starts`."""
        series = pd.DataFrame(self.codes).groupby(self.prefixes)
        if series.ngroups * MIN_SERIES_SIZE > len(self.codes):
            return False
        is_series_level = (series.nunique() == 1).all() & self.is_changed.any(axis=0)
        run_counts = pd.Series(self.is_prefix_changed).groupby(self.prefixes).transform("sum")
        studies = pd.Series(np.searchsorted(starts, np.arange(len(self.codes)), side="right"))
        is_scattered = (run_counts > 1) & (studies.groupby(self.prefixes).transform("nunique") > 1)
        return bool(
            is_series_level.sum() >= MIN_CHANGED_COLUMNS and is_scattered.mean() > MIN_SCATTERED_FRACTION
        )

    def find_unmarked_starts(self, starts: IndexArray) -> IndexArray:
        """Return the rows, other than `starts`, at which columns that are constant in a study change."""
        is_inner = np.ones(len(self.is_changed), dtype=bool)
        is_inner[: starts[0]] = False
        is_inner[starts] = False
        inner_changes = self.is_changed & is_inner[:, None]
        is_varying = np.logical_or.reduceat(inner_changes, starts, axis=0)
        sizes = np.diff(starts, append=len(is_inner))
        reference_count = np.count_nonzero(sizes > 1) - 1
        if reference_count < MIN_REFERENCE_STUDIES:
            return starts[:0]
        # Each study is compared with the others, so its own variation is not counted.
        other_varying_counts = is_varying.sum(axis=0) - is_varying
        is_study_level = other_varying_counts <= (1 - MIN_CONSTANT_FRACTION) * reference_count
        is_study_level &= self.is_changed[starts].any(axis=0)
        study_indices = np.searchsorted(starts, np.arange(len(is_inner)), side="right") - 1
        is_study_level = is_study_level[study_indices]
        change_counts = (inner_changes & is_study_level).sum(axis=1)
        min_counts = np.maximum(MIN_CHANGED_COLUMNS, MIN_CHANGED_FRACTION * is_study_level.sum(axis=1))
        is_start: BoolArray = change_counts >= min_counts
        if self.is_prefix_changed[starts[1:]].mean() > MIN_PREFIX_CHANGE_FRACTION:
            is_start &= self.is_prefix_changed
        return np.flatnonzero(is_start)

    def find_shifted_starts(self, starts: IndexArray) -> Iterator[tuple[int, int]]:
        """Yield each of `starts` at which the series above continues, with the nearby row where it ends."""
        # A step is a change between two rows that each have the same value as their other neighbor.
        is_step = self.is_changed.copy()
        is_step[1:] &= ~self.is_changed[:-1]
        is_step[:-1] &= ~self.is_changed[1:]
        step_counts: IndexArray = np.count_nonzero(is_step, axis=1)
        for (previous, start), (_, following) in pairwise(pairwise([*starts.tolist(), len(is_step)])):
            if self.is_prefix_changed[start]:
                continue
            rows = np.arange(previous + 1, following)
            row = int(rows[step_counts[rows].argmax()])
            continued_count = np.count_nonzero(is_step[row] & ~self.is_changed[start])
            has_other_prefix = self.is_prefix_changed[row] or not self.is_prefix_changed.any()
            min_count = max(MIN_CHANGED_COLUMNS, MIN_CHANGED_COLUMNS * int(step_counts[start]))
            if has_other_prefix and continued_count >= min_count:
                yield start, row
