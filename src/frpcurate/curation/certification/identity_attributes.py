"""The `DataFrame.attrs` with which `Schema.to_pandera` judges a certified table as its audit did."""

from collections.abc import Sequence

import pandas as pd

from frpcurate.config.identities import (
    CONVERSIONS_ATTRIBUTE,
    MEANS_ATTRIBUTE,
    find_identity_violations,
    infer_resolutions,
    list_identity_values,
)
from frpcurate.curation.pipeline import Audit
from frpcurate.curation.table import LOCATION_COLUMNS

type RecordsByColumn = dict[str, list[list[object]]]


def record_identity_attributes(
    table: pd.DataFrame, audit: Audit, source_tables: Sequence[pd.DataFrame]
) -> None:
    """Set the attributes of `table`, the certified rows of `audit`. A merge adds those of `source_tables`."""
    if not audit.schema.identities:
        return
    _set_attribute(table, CONVERSIONS_ATTRIBUTE, _list_conversions(audit), source_tables)
    _set_attribute(table, MEANS_ATTRIBUTE, _list_means(table, audit), source_tables)


def _set_attribute(
    table: pd.DataFrame, key: str, records: RecordsByColumn, source_tables: Sequence[pd.DataFrame]
) -> None:
    for source_table in source_tables:
        for name, source_records in source_table.attrs.get(key, {}).items():
            records.setdefault(name, []).extend(source_records)
    if records:
        table.attrs[key] = records


def _list_conversions(audit: Audit) -> RecordsByColumn:
    """Return the distinct [factor, offset] pairs that converted each column of `audit`."""
    conversions = {}
    for name, (factors, offsets) in audit.table.conversions.items():
        pairs = pd.DataFrame({"factor": factors, "offset": offsets}).dropna().drop_duplicates()
        conversions[name] = pairs.to_numpy().tolist()
    return conversions


def _list_means(table: pd.DataFrame, audit: Audit) -> RecordsByColumn:
    """Return the values of the rows of `table` that are means of replicates and miss an identity."""
    means: RecordsByColumn = {}
    is_mean_entry = (audit.ledger["rule"] == "replicates") & (audit.ledger["column"] == audit.schema.target)
    if not is_mean_entry.any():
        return means
    mean_locations = pd.MultiIndex.from_frame(audit.ledger.loc[is_mean_entry, list(LOCATION_COLUMNS)])
    rows = table[pd.MultiIndex.from_frame(table[list(LOCATION_COLUMNS)]).isin(mean_locations)]
    for identity in audit.schema.identities:
        is_violated = find_identity_violations(identity, rows, infer_resolutions(rows, audit.schema))
        if is_violated.any():
            means.setdefault(identity.column, []).extend(list_identity_values(identity, rows[is_violated]))
    return means
