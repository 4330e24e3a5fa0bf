"""Attribute transcription errors with the cells that an audit checked against the original papers."""

import pandas as pd

from frpcurate.comparison.discrepancies import TRANSCRIPTION_ERROR_KINDS
from frpcurate.comparison.linking import Linkage
from frpcurate.comparison.source import ComparisonSource

# The status of a checked cell, and a clause that cites the paper.
type CheckedCells = dict[tuple[int, str], tuple[str, str]]

_OTHER_SIDE = {"A": "B", "B": "A"}


def attribute_by_papers(
    a: ComparisonSource, b: ComparisonSource, linkage: Linkage, cells: pd.DataFrame
) -> pd.DataFrame:
    """Return the discrepancy `cells`, with `suspected_source` and `reason` replaced where a paper decides.

    A source is suspected if its cell is contradicted, or if the other source's cell is confirmed.
    """
    a_cells = _index_checked_cells(a)
    b_cells = _index_checked_cells(b)
    if not a_cells and not b_cells:
        return cells
    cells = cells.copy()
    b_columns = {alignment.a: alignment.b for alignment in linkage.number_columns}
    errors = cells[cells["kind"].isin(TRANSCRIPTION_ERROR_KINDS) & cells["column"].isin(b_columns)]
    for index, column, pair_index in zip(errors.index, errors["column"], errors["pair_index"], strict=True):
        checks = {
            "A": a_cells.get((linkage.pairs["a"].iloc[pair_index], column)),
            "B": b_cells.get((linkage.pairs["b"].iloc[pair_index], b_columns[column])),
        }
        reasons = {}
        for side, check in checks.items():
            if check:
                status, reason = check
                reasons[side if status == "contradicted" else _OTHER_SIDE[side]] = reason
        if len(reasons) == 1:
            cells.loc[index, ["suspected_source", "reason"]] = reasons.popitem()
    return cells


def _index_checked_cells(source: ComparisonSource) -> CheckedCells:
    """Return the confirmed and the contradicted cells of `source`, by row index and column."""
    if source.audit is None or source.audit.source_check is None:
        return {}
    cells = source.audit.source_check.cells
    cells = cells[cells["status"].isin(["confirmed", "contradicted"])]
    locations = source.frame[["sheet", "row"]].reset_index(names="row_index")
    cells = cells.astype({"sheet": object}).merge(locations)
    return {
        (cell.row_index, cell.column): (
            cell.status,
            f"the paper gives {cell.paper_value:.12g} ({cell.pdf}, page {cell.page})",
        )
        for cell in cells.itertuples()
    }
