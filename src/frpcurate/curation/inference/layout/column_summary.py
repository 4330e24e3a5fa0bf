"""The statistics of a column from which its role is inferred."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from frpcurate.core.arrays import IndexArray
from frpcurate.curation.inference.layout.content import CellContent
from frpcurate.curation.inference.layout.headers import ColumnHeader

# At most this many distinct values of a column are inspected to classify its text.
MAX_SAMPLED_VALUES = 300
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """A column's header, and statistics of its cells in the specimen rows."""

    header: ColumnHeader
    row_count: int
    filled_fraction: float
    text_fraction: float
    distinct_count: int
    repeat_fraction: float
    """The fraction of the rows that are empty or repeat the preceding value."""
    sampled_values: list[str]
    integer_fraction: float
    """The fraction of the non-empty cells that hold an integer of at least zero."""

    @classmethod
    def from_cells(cls, content: CellContent, rows: IndexArray, header: ColumnHeader) -> Self:
        """Summarize the `rows` of `content` under `header`."""
        codes = content.grid.unmerged_codes[rows, header.column]
        filled_codes = codes[codes > 0]
        distinct_codes = pd.unique(filled_codes)
        text_count = content.is_text[rows, header.column].sum()
        number_count = content.is_number[rows, header.column].sum()
        numbers = content.grid.string_numbers[filled_codes]
        is_integer = (numbers >= 0) & (numbers == np.floor(numbers))
        run_count = np.count_nonzero(np.diff(filled_codes)) + 1
        stride = len(distinct_codes) // MAX_SAMPLED_VALUES + 1
        return cls(
            header=header,
            row_count=len(codes),
            filled_fraction=len(filled_codes) / len(codes),
            text_fraction=text_count / max(text_count + number_count, 1),
            distinct_count=len(distinct_codes),
            repeat_fraction=1 - run_count / len(codes),
            sampled_values=content.grid.get_text(distinct_codes[::stride]).tolist(),
            integer_fraction=int(is_integer.sum()) / max(len(filled_codes), 1),
        )

    @cached_property
    def spaced_name(self) -> str:
        """The header's name with its words separated, so that `TestID` reads `Test ID`."""
        return _CAMEL_CASE_BOUNDARY.sub(" ", self.header.name)

    @property
    def distinct_fraction(self) -> float:
        """The number of distinct values per row."""
        return self.distinct_count / self.row_count

    @property
    def median_length(self) -> float:
        """The median number of characters in a sampled value."""
        return float(np.median([len(text) for text in self.sampled_values]))

    def matches_header(self, pattern: re.Pattern[str]) -> bool:
        """Return whether `pattern` occurs in the header's name."""
        return bool(pattern.search(self.spaced_name))

    def compute_match_fraction(self, pattern: re.Pattern[str]) -> float:
        """Return the fraction of the sampled values in which `pattern` occurs."""
        match_count = sum(bool(pattern.search(text)) for text in self.sampled_values)
        return match_count / max(len(self.sampled_values), 1)
