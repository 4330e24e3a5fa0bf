"""Changes to the cells of one column while it is read, each with its ledger lines."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.reconciliation.ledger import Ledger


@dataclass(eq=False)
class CellEditor:
    """The current `text` and `numbers` of the column `name`. Each change of `text` goes into `ledger`."""

    name: str
    ledger: Ledger
    text: pd.Series
    numbers: FloatArray

    @property
    def is_unparsed(self) -> BoolArray:
        """The mask of the cells that hold text but no number."""
        is_unparsed: BoolArray = self.text.notna().to_numpy() & np.isnan(self.numbers)
        return is_unparsed

    def replace_text(self, new_text: pd.Series, rule: str, why: str, mask: BoolArray) -> None:
        """Set the cells in `mask` to `new_text`, where that has a value."""
        if mask.any():
            self._set_text(new_text, rule, why, mask & new_text.notna().to_numpy())

    def clear_cells(self, rule: str, why: str, mask: BoolArray) -> None:
        """Empty the cells in `mask`."""
        self._set_text(self.text.mask(mask), rule, why, mask)
        self.numbers[mask] = np.nan

    def fill_down(self) -> IndexArray:
        """Fill each empty cell from above in its study, and return the source row of each value."""
        frame = self.ledger.frame
        indices = pd.Series(np.arange(len(self.text)))
        filled_indices = indices.where(self.text.notna()).groupby([frame["sheet"], frame["study"].fillna("")])
        source_rows: IndexArray = filled_indices.ffill().fillna(indices).to_numpy(np.intp)
        self.numbers = self.numbers[source_rows]
        filled_text = self.text.take(source_rows).set_axis(self.text.index)
        is_empty = self.text.isna().to_numpy()
        self.replace_text(filled_text, "fill", "an empty cell repeats the value above it", is_empty)
        return source_rows

    def _set_text(self, new_text: pd.Series, rule: str, why: str, mask: BoolArray) -> None:
        if (rows := np.flatnonzero(mask)).size:
            self.ledger.record_change(self.name, rows, self.text.iloc[rows], new_text.iloc[rows], rule, why)
            self.text = self.text.mask(mask, new_text)
