"""The address on the sheet of each value of a table."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from frpcurate.core.arrays import IndexArray
from frpcurate.readers.addresses import format_column_letters

# A workbook allows no colon in the name of a sheet.
_ROW_RANGE = re.compile(r"(.*)!(\d+):(\d+)", re.DOTALL)


def format_row_scope(sheet: str, first_row: int, last_row: int) -> str:
    """Return the key, such as `Data!3:22`, of a column label that holds only for some rows of `sheet`."""
    return f"{sheet}!{first_row}:{last_row}"


def format_cell_addresses(locations: pd.DataFrame, labels: Mapping[str, str]) -> pd.Series:
    """Return the address of a column's cell in each `sheet` and `row` of `locations`, or "" if it has none.

    `labels` gives the column's letters by sheet, or by a key from `format_row_scope`. In a transposed table
    a label is the number of the quantity's row, and `row` is the number of the specimen's column.
    """
    rows = locations["row"].to_numpy(np.int64)
    sheets = locations["sheet"].array
    addresses = pa.repeat(pa.scalar("", pa.string()), len(rows))
    for scope, label in labels.items():
        if row_range := _ROW_RANGE.fullmatch(scope):
            is_selected = (sheets == row_range[1]) & (rows >= int(row_range[2])) & (rows <= int(row_range[3]))
        else:
            is_selected = sheets == scope
        scope_addresses = _format_addresses(label, rows[is_selected])
        addresses = pc.replace_with_mask(addresses, pa.array(is_selected), scope_addresses)
    return pd.Series(addresses, dtype="str")


def _format_addresses(label: str, rows: IndexArray) -> pa.Array:
    """Return the address of the column with `label` in each of the one-based `rows`."""
    if label.isdecimal():
        return pa.array([f"{format_column_letters(row - 1)}{label}" for row in rows.tolist()], pa.string())
    return pc.binary_join_element_wise(label, pa.array(rows).cast(pa.string()), "")
