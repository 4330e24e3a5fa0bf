"""The study of each row, and the rows of each study."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, IndexArray

# The most rows on each side of a row that are compared with it, in a very large study.
MAX_NEIGHBOR_ROWS = 500
INFERRED_PREFIX = "inferred"


@dataclass(frozen=True, eq=False)
class StudyIndex:
    """The studies of a table, numbered in order of first appearance."""

    names: list[str]
    name_indices: IndexArray
    """For each row, the index of its study in `names`, or -1 if it has none."""

    @classmethod
    def from_column(cls, studies: pd.Series) -> Self:
        """Index the `studies` column of a table."""
        name_indices, names = pd.factorize(studies)
        return cls(names.tolist(), name_indices)

    @cached_property
    def indices(self) -> IndexArray:
        """For each row, the index of its study. A row with none gets an index of its own, after `names`."""
        is_missing = self.name_indices < 0
        return np.where(is_missing, len(self.names) + np.cumsum(is_missing) - 1, self.name_indices)

    @cached_property
    def sizes(self) -> IndexArray:
        """The number of rows of each study."""
        return np.bincount(self.indices)

    @cached_property
    def is_from_source(self) -> bool:
        """Whether the source names its studies, so that they are not all inferred."""
        return any(not name.startswith(INFERRED_PREFIX) for name in self.names)

    def is_inferred(self, row: int | np.intp) -> bool:
        """Return whether the study of `row` is only a group of similar rows, which is weak evidence."""
        return self.get_name(row).startswith(INFERRED_PREFIX)

    @cached_property
    def continues_study(self) -> BoolArray:
        """A mask of the rows with the same study as the row above. Two rows with no study count as such."""
        return np.append(False, np.diff(self.name_indices) == 0)

    @cached_property
    def previous_rows(self) -> IndexArray:
        """For each row, the nearest earlier row of the same study, or -1."""
        previous_rows = np.where(self.continues_study, np.arange(len(self.indices)) - 1, -1)
        is_same_study = np.diff(self.indices[self._sorted_rows]) == 0
        previous_rows[self._sorted_rows[1:][is_same_study]] = self._sorted_rows[:-1][is_same_study]
        return previous_rows

    @cached_property
    def _sorted_rows(self) -> IndexArray:
        return np.argsort(self.indices, kind="stable")

    @cached_property
    def _end_offsets(self) -> IndexArray:
        return np.cumsum(self.sizes)

    def find_cited_rows(self) -> BoolArray:
        """Return a mask of the rows whose study the source names."""
        return (self.name_indices >= 0) & self.is_from_source

    def get_name(self, row: int | np.intp) -> str:
        """Return the name of the study of `row`, or an empty string if it has none."""
        index = self.name_indices[row]
        return self.names[index] if index >= 0 else ""

    def get_rows(self, study: int | np.intp) -> IndexArray:
        """Return the rows of the study with index `study`, in order."""
        end = self._end_offsets[study]
        return self._sorted_rows[end - self.sizes[study] : end]

    def get_same_study_rows(self, row: int | np.intp) -> IndexArray:
        """Return the other rows of the study of `row`, up to `MAX_NEIGHBOR_ROWS` on each side."""
        rows = self.get_rows(self.indices[row])
        index = int(np.searchsorted(rows, row))
        rows_above = rows[max(index - MAX_NEIGHBOR_ROWS, 0) : index]
        rows_below = rows[index + 1 : index + MAX_NEIGHBOR_ROWS]
        return np.concatenate([rows_above, rows_below])
