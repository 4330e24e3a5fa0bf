"""The ledger: a table under reconciliation, in which no value changes without an entry."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.cell_addresses import format_cell_addresses
from frpcurate.curation.table import LOCATION_COLUMNS, ColumnOrigin, format_values

LEDGER_COLUMNS = ("sheet", "cell", "row", "column", "before", "after", "rule", "why")
# The set-aside reason of a row whose decision records none.
DEFAULT_EXCLUSION_REASON = "excluded by a decision"


class _Change(NamedTuple):
    """The texts of `rows` of `column` before and after `rule`. `labels` locates the column on each sheet."""

    column: str
    labels: frozendict[str, str]
    rows: IndexArray
    before: pd.Series
    after: pd.Series
    rule: str
    why: str


@dataclass
class Ledger:
    """The current state of a table, and an entry for each change that led to it."""

    frame: pd.DataFrame
    origins: dict[str, ColumnOrigin] = field(default_factory=dict)
    derived_columns: tuple[str, ...] = ()
    """The columns that have a formula, in the order in which they are computed."""
    is_set_by_rule: dict[str, BoolArray] = field(default_factory=dict)
    exclusion_reasons: dict[int, str] = field(default_factory=dict)
    _changes: list[_Change] = field(default_factory=list)

    def record_change(
        self,
        column: str,
        rows: IndexArray,
        before: pd.Series | FloatArray,
        after: pd.Series | FloatArray,
        rule: str,
        why: str,
    ) -> None:
        """Record that `rule` changed `rows` of `column` from `before` to `after`. `frame` is not changed."""
        if len(rows):
            labels = self.origins.get(column, ColumnOrigin()).letters
            change = _Change(column, labels, rows, format_values(before), format_values(after), rule, why)
            self._changes.append(change)

    def set_values(self, column: str, rows: IndexArray, values: object, rule: str, why: str) -> IndexArray:
        """Set `rows` of `column` to `values`, a scalar or one for each row. Return the rows that changed."""
        before = self.frame[column].iloc[rows].reset_index(drop=True)
        after = pd.Series(values, index=before.index, dtype=before.dtype)
        is_changed: BoolArray = ~((before == after) | (before.isna() & after.isna())).to_numpy()
        self.record_change(column, rows[is_changed], before[is_changed], after[is_changed], rule, why)
        self.frame.loc[rows[is_changed], column] = after[is_changed].to_numpy()
        return rows[is_changed]

    def mark_ruled(self, column: str, rows: IndexArray | BoolArray) -> None:
        """Mark `rows` of `column` as set by a rule, which exempts them from formulas and some checks."""
        self.is_set_by_rule.setdefault(column, np.zeros(len(self.frame), dtype=bool))[rows] = True

    def exclude_rows(self, rows: IndexArray, rule: str, why: str) -> None:
        """Set aside those of `rows` that are not excluded yet."""
        rows = np.array([row for row in rows.tolist() if row not in self.exclusion_reasons], dtype=np.intp)
        self.exclusion_reasons |= dict.fromkeys(rows.tolist(), why or DEFAULT_EXCLUSION_REASON)
        before = pd.Series("kept", index=rows)
        after = pd.Series("set aside", index=rows)
        self.record_change("", rows, before, after, rule, why)

    def to_frame(self) -> pd.DataFrame:
        """Return the entries, in the order of the changes."""
        empty = pd.DataFrame(
            {name: pd.Series(dtype="int64" if name == "row" else "str") for name in LEDGER_COLUMNS}
        )
        changes = self._changes
        if not changes:
            return empty
        locations = self.frame[list(LOCATION_COLUMNS)]
        cells = [format_cell_addresses(locations.take(change.rows), change.labels) for change in changes]
        descriptions = pd.DataFrame(
            [(change.column, change.rule, change.why) for change in changes],
            columns=["column", "rule", "why"],
            dtype="str",
        )
        change_indices = np.repeat(np.arange(len(changes)), [len(change.rows) for change in changes])
        parts = [
            locations.take(np.concatenate([change.rows for change in changes])),
            descriptions.take(change_indices),
            pd.concat(cells).rename("cell"),
            pd.concat([change.before for change in changes]).rename("before"),
            pd.concat([change.after for change in changes]).rename("after"),
        ]
        entries = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
        return entries[list(LEDGER_COLUMNS)]
