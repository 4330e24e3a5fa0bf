"""The results of a check: groups of findings, and counts of its outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Literal

import numpy as np

from frpcurate.core.arrays import BoolArray, IndexArray

type Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True, eq=False)
class FindingGroup:
    """The findings that share a root cause. A group with no rows is about the source or the rule file."""

    kind: str
    severity: Severity
    summary: str
    """One sentence for the whole group."""
    column: str | None = None
    """None if the findings are about whole rows."""
    rows: IndexArray = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    messages: Sequence[str] | None = None
    """A sentence for each row, if the summary is not specific enough."""
    suggestions: Sequence[float | str | None] | None = None
    """For each row, the value that it should probably have, in the table's unit."""
    confidence: float = 1.0
    """The probability that this is a real error, from 0 to 1."""
    original_rows: IndexArray | None = None
    """For duplicates, the row that each one repeats. Their studies join into one group."""
    fix: Mapping[str, object] | None = None
    """The part of a rule file that corrects the whole group, if that is better than a decision per cell."""
    input_columns: tuple[str, ...] = ()
    """The columns that the findings are computed from. An earlier finding in one of them explains its row."""
    shared_cause: str | None = None
    """A key that joins the groups of one root cause in several columns."""

    accepted_prefix: str = ""
    """If a decision accepts the group, the text that says so before its summary."""

    def select_rows(self, is_selected: BoolArray) -> FindingGroup:
        """Return this group with only the rows that the mask `is_selected` selects."""
        if is_selected.all():
            return self
        return replace(
            self,
            rows=self.rows[is_selected],
            messages=self.messages and list(compress(self.messages, is_selected)),
            suggestions=self.suggestions and list(compress(self.suggestions, is_selected)),
            original_rows=None if self.original_rows is None else self.original_rows[is_selected],
        )


@dataclass(frozen=True)
class CheckSummary:
    """How many rows or cells passed a check, failed it, or lacked what it needs."""

    check: str
    description: str
    passed: int
    failed: int
    not_assessable: int = 0
