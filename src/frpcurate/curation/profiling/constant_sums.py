"""Discovery of adjacent columns that sum to 100 or to 1 in each row, as the parts of a composition do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.identity import MIN_DISTINCT_OUTPUTS
from frpcurate.curation.profiling.row_indices import sample_rows

TOTALS = (100.0, 1.0)
SEARCH_SAMPLE_SIZE = 64
# The most columns in one sum, which is enough for one column for each chemical element.
MAX_PART_COUNT = 128
# The relative error within which a row satisfies a sum, and the smaller one that the search uses.
SUM_TOLERANCE = 0.01
SEARCH_TOLERANCE = 0.002
# A sum must hold in this count of the sampled rows, and in this fraction of all the rows that can test it.
MIN_MATCH_COUNT = 8
MIN_SATISFIED_FRACTION = 0.5


@dataclass(frozen=True, eq=False)
class ConstantSum:
    """The `parts` of a row sum to `total`. An empty cell counts as zero."""

    parts: Sequence[ColumnProfile]
    total: float

    @cached_property
    def sums(self) -> FloatArray:
        """The sum of the parts of each row."""
        return np.asarray(sum(np.nan_to_num(part.values) for part in self.parts))

    @cached_property
    def is_satisfied(self) -> BoolArray:
        """A mask of the rows whose parts sum to `total`."""
        return self.matches_total(self.sums)

    @cached_property
    def is_tested(self) -> BoolArray:
        """A mask of the rows that are not all zero, and have no deficit that an empty cell may explain."""
        is_complete = np.all([part.is_present for part in self.parts], axis=0)
        return np.asarray(self.is_satisfied | (self.sums > self.total) | (is_complete & (self.sums > 0)))

    def matches_total(self, sums: FloatArray) -> BoolArray:
        """Return a mask of the `sums` that are within `SUM_TOLERANCE` of `total`."""
        return np.abs(sums - self.total) <= SUM_TOLERANCE * self.total

    def is_violated_by(self, rows: IndexArray, changes: FloatArray) -> BoolArray:
        """Return a mask of the `rows` that satisfy the sum, and would not with `changes` added to it."""
        return self.is_satisfied[rows] & ~self.matches_total(self.sums[rows] + changes)


def find_constant_sums(columns: Sequence[ColumnProfile]) -> list[ConstantSum]:
    """Return the disjoint runs of `columns` that sum to one of `TOTALS`."""
    columns = [column for column in columns if not _is_ratio(column)]
    if len(columns) < 2:
        return []
    rows = sample_rows(len(columns[0].values), SEARCH_SAMPLE_SIZE)
    sample = np.nan_to_num([column.values[rows] for column in columns])
    is_used = np.zeros(len(columns), dtype=bool)
    constant_sums = []
    for total in TOTALS:
        for start, end in _list_candidate_runs(sample, total):
            if is_used[start:end].any():
                continue
            is_used[start:end] = True
            constant_sum = _extend_sum(ConstantSum(columns[start:end], total), columns[:start], columns[end:])
            if _is_confirmed(constant_sum):
                constant_sums.append(constant_sum)
    return constant_sums


def _is_ratio(column: ColumnProfile) -> bool:
    """Return whether `column` is headed as a ratio, such as `O/C`, which often stands among the parts."""
    return "/" in column.header and not column.unit and "%" not in column.header


def _list_candidate_runs(sample: FloatArray, total: float) -> list[tuple[int, int]]:
    """List the (start, end) of the runs that sum to `total`, by most matches and then by fewest columns.

    `sample` has the shape (columns, rows).
    """
    # A negative value, or one that is the total on its own, gives no match. Clipping keeps the sums precise.
    parts = np.where((sample < 0) | (sample >= (1 - SUM_TOLERANCE) * total), 2 * total, sample)
    candidates: list[tuple[int, int, int]] = []
    starts = np.arange(len(parts))
    sums = parts
    for size in range(2, MAX_PART_COUNT + 1):
        is_open = (sums < total).sum(axis=1) >= MIN_MATCH_COUNT
        is_open &= starts + size <= len(parts)
        starts = starts[is_open]
        if not len(starts):
            break
        sums = sums[is_open] + parts[starts + size - 1]
        is_match = np.abs(sums - total) <= SEARCH_TOLERANCE * total
        match_counts = is_match.sum(axis=1)
        indices = np.flatnonzero(match_counts >= MIN_MATCH_COUNT)
        candidates += [(-int(match_counts[index]), size, int(starts[index])) for index in indices]
    return [(start, start + size) for _, size, start in sorted(candidates)]


def _extend_sum(
    constant_sum: ConstantSum, preceding: Sequence[ColumnProfile], following: Sequence[ColumnProfile]
) -> ConstantSum:
    """Return `constant_sum` with the sparse `preceding` and `following` parts that the sample missed."""
    before = _select_further_parts(constant_sum, preceding[::-1])
    after = _select_further_parts(constant_sum, following)
    if not before and not after:
        return constant_sum
    return ConstantSum([*reversed(before), *constant_sum.parts, *after], constant_sum.total)


def _select_further_parts(
    constant_sum: ConstantSum, columns: Sequence[ColumnProfile]
) -> Sequence[ColumnProfile]:
    """Return the shortest prefix of `columns` with which the most rows satisfy `constant_sum`."""
    sums = constant_sum.sums
    match_counts = [np.count_nonzero(constant_sum.is_satisfied)]
    for column in columns[:MAX_PART_COUNT]:
        sums = sums + np.nan_to_num(column.values)
        match_counts.append(np.count_nonzero(constant_sum.matches_total(sums)))
        if match_counts[-1] < MIN_SATISFIED_FRACTION * match_counts[0]:
            break
    return columns[: int(np.argmax(match_counts))]


def _is_confirmed(constant_sum: ConstantSum) -> bool:
    """Return whether enough rows satisfy `constant_sum`, with parts that vary too much for a coincidence."""
    rows = np.flatnonzero(constant_sum.is_satisfied)
    if len(rows) < MIN_SATISFIED_FRACTION * np.count_nonzero(constant_sum.is_tested):
        return False
    rows = rows[sample_rows(len(rows))]
    values = np.nan_to_num([part.values[rows] for part in constant_sum.parts])
    # A part of 99.9 beside any small numbers is always near 100, so the largest part must vary.
    largest_parts = np.rint(values.max(axis=0) / (SUM_TOLERANCE * constant_sum.total))
    return len(np.unique(largest_parts)) >= MIN_DISTINCT_OUTPUTS
