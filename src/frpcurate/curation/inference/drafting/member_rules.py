"""The keys of a drafted table rule that list the specimens of each study."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, IndexArray, ObjectArray
from frpcurate.curation.inference.drafting.extent_rules import Fields, format_row_range
from frpcurate.curation.inference.drafting.tables import SheetTable
from frpcurate.curation.inference.layout import CitationPlacement
from frpcurate.curation.inference.layout.inferred_studies import split_groups
from frpcurate.curation.reconciliation.members import (
    NO_STUDY,
    SPECIMEN_SEPARATOR,
    join_key,
    normalize_keys,
    read_key_values,
)

# In a longer table the list of specimens would approach the size limit of a rule file.
MAX_MEMBER_ROWS = 20_000
MAX_KEY_COLUMNS = 4
# The fraction of numbers from which a label column may be a running number, which changes with the rows.
MAX_NUMERIC_LABEL_FRACTION = 0.8


@dataclass(frozen=True, eq=False)
class StudyBlocks:
    """The study of each specimen row, or "". `is_irregular` marks those that `study.fill` does not give."""

    citations: ObjectArray
    is_irregular: BoolArray


class _Keys(NamedTuple):
    """The `columns` that identify rows, each row's entry, and whether two studies share an entry."""

    columns: list[int]
    entries: list[str]
    is_ambiguous: bool


def draft_members(table: SheetTable, blocks: StudyBlocks) -> Fields:
    """Return the fields of a table rule that tie the rows of `table` to their `blocks`."""
    if len(blocks.citations) > MAX_MEMBER_ROWS:
        return _draft_row_ranges(table, blocks)
    citations = blocks.citations
    runs = _find_runs(citations)
    if table.studies and table.studies.placement is CitationPlacement.EACH_ROW:
        irregular_runs = [run for run in runs if blocks.is_irregular[run].any() or not citations[run.start]]
        # The other rows cite their study, and need no entry unless one could be taken for a listed row.
        if not _create_keys(table, irregular_runs).is_ambiguous:
            runs = irregular_runs
    columns, keys, _ = _create_keys(table, runs)
    if not columns:
        return _draft_row_ranges(table, blocks)
    members = [{citations[run.start] or NO_STUDY: f"{SPECIMEN_SEPARATOR} ".join(keys[run])} for run in runs]
    return {"identify_by": list(map(table.get_reference, columns)), "members": members}


def _find_runs(citations: ObjectArray) -> list[slice]:
    starts = np.flatnonzero(np.r_[True, citations[1:] != citations[:-1]]).tolist()
    return [slice(start, stop) for start, stop in pairwise([*starts, len(citations)])]


def _draft_row_ranges(table: SheetTable, blocks: StudyBlocks) -> Fields:
    citations = np.where(blocks.is_irregular, blocks.citations, "")
    rows = table.layout.rows
    runs = [run for run in _find_runs(citations) if citations[run.start]]
    studies = {format_row_range(rows[run.start], rows[run.stop - 1]): citations[run.start] for run in runs}
    return {"studies": studies} if studies else {}


def _create_keys(table: SheetTable, runs: list[slice]) -> _Keys:
    """Return, for each row in `runs`, the fewest of its values that no row outside its run shares."""
    layout = table.layout
    block_ids = np.full(len(layout.rows), -1, dtype=np.intp)
    for index, run in enumerate(runs):
        block_ids[run] = index
    label = _get_label_column(table)
    candidates = list(layout.measurement_columns)
    if label is not None:
        # Results stay out of the rule file wherever labels and inputs can identify the rows.
        results = table.roles.target.columns if table.roles.target else ()
        candidates = [label, *(column for column in candidates if column not in (label, *results))]
    groups = np.zeros(len(block_ids), dtype=np.intp)
    is_ambiguous = block_ids >= 0
    keys: list[list[str]] = [[] for _ in block_ids]
    columns: list[int] = []
    while candidates and is_ambiguous.any() and len(columns) < MAX_KEY_COLUMNS:
        column = label if label in candidates else _choose_key_column(table, candidates, groups, block_ids)
        values = read_key_values(layout.grid, layout.rows, column).tolist()
        groups = split_groups(groups, pd.factorize(np.array(normalize_keys(values), dtype=object))[0])
        is_still_ambiguous = _find_ambiguous_rows(groups, block_ids)
        if columns and np.array_equal(is_still_ambiguous, is_ambiguous):
            break
        for row in np.flatnonzero(is_ambiguous).tolist():
            keys[row].append(values[row])
        is_ambiguous = is_still_ambiguous
        columns.append(column)
        candidates.remove(column)
    return _Keys(columns, [join_key(values) for values in keys], bool(is_ambiguous.any()))


def _get_label_column(table: SheetTable) -> int | None:
    if not table.roles.specimen:
        return None
    column = table.roles.specimen.columns[0]
    numeric_fraction = table.layout.content.is_number[table.layout.rows, column].mean()
    return column if numeric_fraction < MAX_NUMERIC_LABEL_FRACTION else None


def _choose_key_column(
    table: SheetTable, candidates: list[int], groups: IndexArray, block_ids: IndexArray
) -> int:
    """Return the one of `candidates` that leaves the fewest ambiguous rows, and then the most groups."""

    def compute_cost(column: int) -> tuple[int, int]:
        split = split_groups(
            groups, table.layout.grid.unmerged_codes[table.layout.rows, column].astype(np.intp)
        )
        ambiguous_count = int(_find_ambiguous_rows(split, block_ids).sum())
        # A first key that is constant within a block would not tell a new row from a listed one.
        return ambiguous_count if groups.any() else 0, -int(split.max())

    return min(candidates, key=compute_cost)


def _find_ambiguous_rows(groups: IndexArray, block_ids: IndexArray) -> BoolArray:
    """Return a mask of the listed rows whose group has a row of another block."""
    any_block = np.zeros(int(groups.max()) + 1, dtype=np.intp)
    any_block[groups] = block_ids
    is_mixed = np.bincount(groups, weights=block_ids != any_block[groups]) > 0
    is_ambiguous: BoolArray = is_mixed[groups] & (block_ids >= 0)
    return is_ambiguous
