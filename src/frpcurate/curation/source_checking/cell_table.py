"""The status of each numeric cell as a table, and its counts by study and by column."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray
from frpcurate.core.precision import remove_float_noise
from frpcurate.curation.source_checking.evidence import Status
from frpcurate.curation.source_checking.result import STATUSES
from frpcurate.curation.source_checking.study import list_numeric_columns
from frpcurate.curation.source_checking.study_check import StudyCheck
from frpcurate.curation.table import Table

CELL_COLUMNS = ["sheet", "row", "column", "cell", "status", "pdf", "page", "paper_value"]


def build_cell_table(table: Table, checks: Sequence[StudyCheck], is_excluded: BoolArray) -> pd.DataFrame:
    """Return `CELL_COLUMNS` and `study` for each numeric cell of `table`, in row order."""
    parts = [_build_column_part(table, name, checks, is_excluded) for name in list_numeric_columns(table)]
    if not parts:
        return pd.DataFrame(columns=[*CELL_COLUMNS, "study"])
    cells = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
    return cells[[*CELL_COLUMNS, "study"]]


def count_statuses(cells: pd.DataFrame, key: str) -> pd.DataFrame:
    """Return, indexed by the column `key` of `cells`, the count of each status and the confirmed fraction."""
    indicators = pd.DataFrame({status: cells["status"] == status for status in STATUSES})
    counts = indicators.groupby(cells[key].fillna(""), sort=False).sum()
    cell_counts = counts.sum(axis=1)
    return counts.assign(cells=cell_counts, fraction=counts["confirmed"] / cell_counts)


def _build_column_part(
    table: Table, name: str, checks: Sequence[StudyCheck], is_excluded: BoolArray
) -> pd.DataFrame:
    values = table.frame[name].to_numpy(float)
    source_values = remove_float_noise(table.convert_to_source_unit(name, values))
    statuses = np.full(len(table), Status.NOT_FOUND.value, dtype=object)
    pdf_names = np.full(len(table), None, dtype=object)
    pages = np.full(len(table), np.nan)
    paper_values = np.full(len(table), np.nan)
    for check in checks:
        pdf_names[check.study.row_indices] = check.paper.name
        first_pages = check.paper.text.first_pages
        for row, index in enumerate(check.study.row_indices.tolist()):
            if evidence := check.evidence.get((name, row)):
                statuses[index] = evidence.status.value
                pages[index] = evidence.location.page
                paper_values[index] = evidence.value
            elif values[index] and (page := first_pages.get(abs(source_values[index]))):
                statuses[index] = Status.IN_TEXT.value
                pages[index] = page
    part = table.frame[["sheet", "row", "study"]].assign(
        column=name,
        cell=table.get_cell_addresses(name, np.arange(len(table))),
        status=pd.array(statuses, "str"),
        pdf=pd.array(pdf_names, "str"),
        page=pd.array(pages, "Int64"),
        paper_value=remove_float_noise(table.convert_to_source_unit(name, paper_values)),
    )
    return part[~np.isnan(values) & ~is_excluded & (part["cell"] != "")]
