"""The cell or row that a decision on a finding applies to."""

import numpy as np
import pandas as pd

from frpcurate.config.schema import KEY_COLUMNS
from frpcurate.core.arrays import IndexArray
from frpcurate.curation.reconciliation.decisions import SpecimenIndex
from frpcurate.curation.table import Table, format_values

NO_ROW = -1


def describe_targets(
    table: Table, specimens: SpecimenIndex, rows: IndexArray, columns: pd.Series
) -> pd.DataFrame:
    """Return the selector, `column`, `was` and `is_numeric` of the cells of `table` at `rows` and `columns`.

    A row may be `NO_ROW`, and a column missing. The other columns that `dump_subjects` needs are blank.
    """
    columns = columns.reset_index(drop=True)
    has_row = rows != NO_ROW
    targets = specimens.build_selectors(rows[has_row], table).set_axis(np.flatnonzero(has_row))
    old_values = np.full(len(rows), None, dtype=object)
    for name, indices in columns[has_row].groupby(columns[has_row]).groups.items():
        # A study may come from another cell, so a decision on a name gives its value in the table.
        is_read = name in table.raw_text and name not in KEY_COLUMNS
        cells = (table.raw_text if is_read else specimens.frame)[name]
        old_values[indices] = format_values(cells.iloc[rows[indices]]).to_numpy(object)
    numeric_columns = [name for name in table.columns if table.is_number(name)]
    return targets.reindex(columns.index).assign(
        all=None,
        column=columns,
        was=pd.Series(old_values, dtype="str"),
        now=None,
        has_suggestion=False,
        is_numeric=columns.isin(numeric_columns),
        accept=None,
    )
