"""Recognize two versions of one database, and list the rows and columns that changed."""

import numpy as np
import pandas as pd

from frpcurate.comparison.classification import format_cell_value
from frpcurate.comparison.linking import Linkage
from frpcurate.comparison.source import ComparisonSource

# Two versions share at least these fractions of the smaller one's headers and rows. Independent
# compilers seldom choose the same headers, and never type most rows to the same last digit.
MIN_SAME_HEADER_FRACTION = 0.75
MIN_UNCHANGED_ROW_FRACTION = 0.5
# The columns of changes.csv.
CHANGE_COLUMNS = (
    "change",
    "a_sheet",
    "a_row",
    "b_sheet",
    "b_row",
    "study",
    "specimen",
    "column",
    "before",
    "after",
)


def are_versions(a: ComparisonSource, b: ComparisonSource, linkage: Linkage, cells: pd.DataFrame) -> bool:
    """Return whether `a` and `b` are versions of one database, given their matches' discrepancy `cells`."""
    a_headers = {a.headers[name] for name in a.columns}
    b_headers = {b.headers[name] for name in b.columns}
    if len(a_headers & b_headers) < MIN_SAME_HEADER_FRACTION * min(len(a_headers), len(b_headers)):
        return False
    matches = linkage.matches
    # One column may have been recomputed throughout.
    most_changed_column = cells.column.value_counts().index[:1]
    changed_pairs = cells.pair_index[~cells.column.isin(most_changed_column)]
    is_unchanged = ~np.isin(np.arange(len(matches)), changed_pairs)
    if a.has_citations and b.has_citations:
        is_unchanged &= a.get_values("study", matches.a) == b.get_values("study", matches.b)
    return bool(is_unchanged.sum() >= MIN_UNCHANGED_ROW_FRACTION * min(len(a.frame), len(b.frame)))


def _describe_rows(source: ComparisonSource, side: str, rows: pd.Series | np.ndarray) -> pd.DataFrame:
    """Return the identities of `rows` of `source`, with `side` as the prefix of `sheet` and `row`."""
    return source.get_identities(rows).rename(columns={"sheet": f"{side}_sheet", "row": f"{side}_row"})


def _list_unaligned_headers(source: ComparisonSource, aligned_columns: set[str]) -> pd.DataFrame:
    """Return the headers of the columns of `source` outside `aligned_columns`, as `column`."""
    headers = [source.headers[name] for name in source.columns if name not in aligned_columns]
    return pd.DataFrame({"column": headers})


def _format_cell(value: float | str | None) -> str:
    """Format `value` for display. A missing value gives ''."""
    return "" if value is None or pd.isna(value) else format_cell_value(value)


def _list_changed_cells(
    a: ComparisonSource, b: ComparisonSource, matches: pd.DataFrame, cells: pd.DataFrame
) -> pd.DataFrame:
    """List the discrepancy `cells` and the changed labels and studies of `matches`, pair by pair."""
    value_edits = pd.DataFrame(
        {
            "pair_index": cells.pair_index,
            "column": cells.column.map(a.headers),
            "before": cells.a_value,
            "after": cells.b_value,
        }
    )
    edit_tables = [value_edits]
    for column in a.name_columns:
        if column not in b.name_columns:
            continue
        before = a.get_values(column, matches.a)
        after = b.get_values(column, matches.b)
        names = pd.DataFrame(
            {"pair_index": matches.index, "column": column, "before": before, "after": after}
        )
        edit_tables.append(names[before != after])
    edits = pd.concat(edit_tables).sort_values("pair_index", kind="stable")
    edits = edits[~matches.is_duplicate.to_numpy()[edits.pair_index]].reset_index(drop=True)
    edits[["before", "after"]] = edits[["before", "after"]].astype(object).map(_format_cell)
    pairs = matches.iloc[edits.pair_index]
    a_locations = _describe_rows(a, "a", pairs.a)[["a_sheet", "a_row"]]
    return pd.concat([a_locations, _describe_rows(b, "b", pairs.b), edits], axis=1)


def list_changes(
    a: ComparisonSource, b: ComparisonSource, linkage: Linkage, cells: pd.DataFrame
) -> pd.DataFrame:
    """List the columns and rows added or removed from `a` to `b`, and the changed `cells`."""
    matches = linkage.matches.reset_index(drop=True)
    # A duplicate that only one version has is an added or a removed row.
    retained = matches[~matches.is_duplicate]
    tables_by_change = {
        "column removed": _list_unaligned_headers(a, {alignment.a for alignment in linkage.columns}),
        "column added": _list_unaligned_headers(b, {alignment.b for alignment in linkage.columns}),
        "removed": _describe_rows(a, "a", np.setdiff1d(a.frame.index, retained.a)),
        "added": _describe_rows(b, "b", np.setdiff1d(b.frame.index, retained.b)),
        "changed": _list_changed_cells(a, b, matches, cells),
    }
    tables = [table.assign(change=change) for change, table in tables_by_change.items()]
    changes = pd.concat(tables, ignore_index=True).reindex(columns=list(CHANGE_COLUMNS))
    return changes.astype({"a_row": "Int64", "b_row": "Int64"})
