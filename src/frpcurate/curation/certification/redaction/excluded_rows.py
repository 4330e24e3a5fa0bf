"""The rows of an audit that a decision or rule excludes, and the values that only they have."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.curation.certification.certified import IDENTIFIER_COLUMNS
from frpcurate.curation.certification.redaction.masking import PrivateValues, ValueSet
from frpcurate.curation.pipeline import Audit


def locate_rows(table_frame: pd.DataFrame, entries: pd.DataFrame) -> IndexArray:
    """Return the index in `table_frame` of the `sheet` and `row` of each of `entries`, or else -1."""
    keys = ["sheet", "row"]
    addresses = table_frame[keys].assign(index=np.arange(len(table_frame))).drop_duplicates(keys)
    located = entries[keys].merge(addresses, how="left", on=keys)
    indices: IndexArray = located["index"].fillna(-1).to_numpy(np.intp)
    return indices


def select_discarded_rows(audit: Audit) -> pd.DataFrame:
    """Return the ledger entries of `audit` that exclude a row, apart from those that reduce replicates.

    A replicate is excluded too, but its result may be part of a certified mean.
    """
    ledger = audit.ledger
    return ledger[(ledger["column"] == "") & (ledger["rule"] != "replicates")]


@dataclass(frozen=True, eq=False)
class ExcludedRows:
    """Masks and value sets of the excluded rows of `audit`."""

    audit: Audit
    _private_values: dict[str | None, PrivateValues] = field(default_factory=dict)

    @cached_property
    def is_excluded(self) -> BoolArray:
        """A mask of the excluded rows of the table."""
        return np.asarray(self.audit.rows["excluded"].notna())

    @cached_property
    def is_discarded(self) -> BoolArray:
        """A mask of the excluded rows on which no certified value depends."""
        indices = locate_rows(self.audit.table.frame, select_discarded_rows(self.audit))
        return np.isin(np.arange(len(self.audit.table)), indices)

    @cached_property
    def ledger_row_indices(self) -> IndexArray:
        """The index in the table of the row of each ledger entry."""
        return locate_rows(self.audit.table.frame, self.audit.ledger)

    @cached_property
    def value_columns(self) -> list[str]:
        """The columns to redact: all but those that identify a row."""
        return [name for name in self.audit.table.frame if name not in IDENTIFIER_COLUMNS]

    def find_entries(self, entries: pd.DataFrame) -> BoolArray:
        """Return a mask of the findings or ledger `entries` that are about an excluded row."""
        return np.isin(locate_rows(self.audit.table.frame, entries), np.flatnonzero(self.is_excluded))

    def get_private_values(self, column: str | None = None) -> PrivateValues:
        """Return the values of `column`, or of all value columns, in any state from raw to corrected."""
        if column not in self._private_values:
            names = self.value_columns if column is None else [column]
            excluded = self._collect_values(names, self.is_excluded)
            retained = self._collect_values(names, ~self.is_excluded)
            self._private_values[column] = PrivateValues(excluded, retained)
        return self._private_values[column]

    def mask_text(self, text: str, column: str | None = None) -> str:
        """Mask the values in `text` that are private in the whole table, or in its `column`."""
        if column in self.value_columns:
            text = self.get_private_values(column).mask_text(text)
        return self.get_private_values().mask_text(text)

    def _collect_values(self, names: list[str], is_selected: BoolArray) -> ValueSet:
        table = self.audit.table
        ledger = self.audit.ledger
        entries = ledger[is_selected[self.ledger_row_indices] & ledger["column"].isin(names)]
        columns = [
            frame[name][is_selected]
            for frame in (table.frame, table.raw_text)
            for name in names
            if name in frame
        ]
        return ValueSet.from_columns([*columns, entries["before"], entries["after"]])
