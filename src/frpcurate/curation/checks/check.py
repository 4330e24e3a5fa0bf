"""The interface of a check."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import Prefix

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.findings.groups import FindingGroup, Severity
from frpcurate.curation.profiling.table_profile import TableProfile

# The most characters of a cell's text that a message quotes, and of a citation that a summary names.
MAX_QUOTED_LENGTH = 60
MAX_CITATION_LENGTH = 80


@dataclass(frozen=True, eq=False)
class SkippedRows:
    """Rows on which a limit stopped a check. They count as not assessable, and a note gives the reason."""

    rows: IndexArray
    reason: str
    """A clause that names the limit, with no full stop."""


class Check(ABC):
    """A test for one kind of error. It reads the table and changes nothing."""

    kind: ClassVar[str]
    title: ClassVar[str]
    method: ClassVar[str]
    """How the check decides, in sentences for the report."""

    @abstractmethod
    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup | SkippedRows]:
        """Yield a finding group for each suspected error in `profile`, and the rows that a limit skipped.

        A suggested number is in the unit of its column's `ColumnProfile.values`.
        """

    def find_assessable_rows(self, profile: TableProfile) -> BoolArray:
        """Return a mask of the rows of `profile` that hold what this check needs."""
        return profile.has_quantity

    @property
    def description(self) -> str:
        """The title and the method, as the report lists them."""
        return f"{self.title}. {self.method}"


def find_matching_rows(texts: pd.Series, pattern: str) -> IndexArray:
    """Return the rows of `texts` that contain the RE2 `pattern`, in which `\\d` is an ASCII digit."""
    is_match = pc.match_substring_regex(pa.array(texts, pa.large_string()), pattern)
    return np.flatnonzero(is_match.fill_null(False))


def quote_difference(text: str, other_text: str) -> str:
    """Quote `text`. A long one is shortened around its first difference from `other_text`."""
    if len(text) <= MAX_CITATION_LENGTH:
        return repr(text)
    difference_index = Prefix.similarity(text, other_text)
    start = 0 if difference_index < MAX_QUOTED_LENGTH else difference_index - MAX_CITATION_LENGTH // 2
    end = start + MAX_CITATION_LENGTH
    prefix = "..." if start else ""
    suffix = "..." if end < len(text) else ""
    return repr(f"{prefix}{text[start:end]}{suffix}")


def create_finding_group(
    kind: str,
    column_name: str | None,
    rows: IndexArray,
    summary: str,
    *,
    confidence: float,
    severity: Severity = "warning",
    messages: Sequence[str] | None = None,
    suggestions: Sequence[float | str | None] | FloatArray | None = None,
    earlier_rows: IndexArray | None = None,
    fix: Mapping[str, object] | None = None,
) -> FindingGroup:
    """Create the findings of one root cause in `rows` of `column_name`, or in whole rows if that is None.

    `summary` has no full stop. `messages`, `suggestions` and `earlier_rows` have one item for each row.
    """
    return FindingGroup(
        kind=kind,
        severity=severity,
        summary=f"{summary}.",
        column=column_name,
        rows=rows,
        messages=messages,
        suggestions=suggestions.tolist() if isinstance(suggestions, np.ndarray) else suggestions,
        confidence=confidence,
        original_rows=earlier_rows,
        fix=fix,
    )
