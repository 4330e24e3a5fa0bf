"""Find the references from the rows of one table to those of another."""

import numpy as np

from frpcurate.curation.inference.layout.column_summary import ColumnSummary
from frpcurate.curation.inference.layout.roles import MAJORITY
from frpcurate.curation.inference.layout.table import TableLayout, share_headers

# A foreign key has at least this many distinct values, and this fraction of them are in the key column.
MIN_FOREIGN_KEY_VALUES = 3
MIN_RESOLVED_FRACTION = 0.8


def compute_referenced_fraction(lookup: TableLayout, layout: TableLayout) -> float:
    """Return the fraction of the rows of `lookup` that a repeating text column of `layout` names."""
    if len(layout.rows) <= len(lookup.rows) or share_headers(lookup, layout):
        return 0.0
    foreign_keys = [
        {text.strip() for text in column.sampled_values}
        for column in _list_text_columns(layout)
        if column.distinct_count >= MIN_FOREIGN_KEY_VALUES and column.distinct_fraction < MAJORITY
    ]
    fractions = [0.0]
    for column in _list_text_columns(lookup):
        if column.distinct_fraction > MAJORITY:
            codes = np.unique(lookup.grid.codes[lookup.rows, column.header.column])
            keys = {text.strip() for text in lookup.grid.get_text(codes)}
            fractions += [
                len(values & keys) / len(keys)
                for values in foreign_keys
                if len(values & keys) >= MIN_RESOLVED_FRACTION * len(values)
            ]
    return max(fractions)


def _list_text_columns(layout: TableLayout) -> list[ColumnSummary]:
    """List the columns of `layout` that have text in most rows."""
    return [
        column
        for column in layout.column_summaries
        if column.filled_fraction * column.text_fraction > MAJORITY
    ]
