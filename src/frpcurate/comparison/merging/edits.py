"""Complete the rows that a merge keeps from their duplicates, and write ledger lines for those edits."""

from collections.abc import Mapping
from itertools import chain

import numpy as np
import pandas as pd

from frpcurate.config.expressions import find_used_columns
from frpcurate.config.schema import Schema
from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.curation.reconciliation.ledger import LEDGER_COLUMNS
from frpcurate.curation.table import format_values
lazy from frpcurate.config.pandera_schema import create_requirements

# The columns that describe a row's origin, which no other source can supply.
ORIGIN_COLUMNS = ("sheet", "row", "study", "group", "source")


def build_ledger_lines(
    rows: pd.DataFrame, column: str, previous_values: pd.Series | None, reasons: np.ndarray
) -> pd.DataFrame:
    """Build a ledger line for each of `rows`, whose `column` held `previous_values` or was empty."""
    locations = rows[["sheet", "row"]].reset_index(drop=True)
    lines = locations.assign(
        cell="",
        column=column,
        before=None if previous_values is None else format_values(previous_values),
        after=format_values(rows[column]),
        rule="merge",
        why=reasons,
    )
    return lines[list(LEDGER_COLUMNS)]


def _list_linked_columns(schema: Schema) -> list[set[str]]:
    """Return the disjoint sets of columns that the identities and blocking constraints of `schema` link."""
    relations = [(identity.column, identity.equals) for identity in schema.identities]
    relations += [
        (constraint.column, constraint.holds)
        for constraint in schema.constraints
        if constraint.severity == "error"
    ]
    linked_sets: list[set[str]] = []
    for column, expression in relations:
        names = {column, *find_used_columns(expression, schema.columns)}
        names = names.union(*(linked for linked in linked_sets if linked & names))
        linked_sets = [*(linked for linked in linked_sets if linked.isdisjoint(names)), names]
    return linked_sets


def copy_settled_cells(
    stacked: pd.DataFrame, kept_indices: IndexArray, schema: Schema, is_settled: dict[str, BoolArray]
) -> list[pd.DataFrame]:
    """Copy the cells that `is_settled` marks to the kept rows of `stacked`, and return the ledger lines.

    `kept_indices` maps each row to the kept row of its specimen, and the first settled cell wins. Both
    `stacked` and `is_settled` are updated in place.
    """
    source_names = stacked.source.to_numpy()
    rows = np.arange(len(stacked))
    ledgers = []
    for column, donors in _choose_donors(stacked, kept_indices, schema, is_settled).items():
        changed = np.flatnonzero(_find_different_cells(stacked[column], rows, donors))
        if len(changed):
            previous_values = stacked.loc[changed, column]
            stacked.loc[changed, column] = stacked[column].to_numpy()[donors[changed]]
            reasons = "taken from " + source_names[donors[changed]] + ", where a decision settles it"
            ledgers.append(build_ledger_lines(stacked.loc[changed], column, previous_values, reasons))
        if column in is_settled:
            is_settled[column] = is_settled[column][donors]
    return ledgers


def _choose_donors(
    stacked: pd.DataFrame, kept_indices: IndexArray, schema: Schema, is_settled: Mapping[str, BoolArray]
) -> dict[str, IndexArray]:
    """Return, by column, the index of the row that supplies each row's cell.

    Where the settled cells together violate an identity or a blocking constraint of `schema`, the first
    row with a settled cell in the linked columns supplies all of them.
    """
    columns = [column for column in schema.columns if column in stacked and column not in ORIGIN_COLUMNS]
    no_rows = np.zeros(len(stacked), dtype=bool)
    donors = {column: _find_first_rows(is_settled.get(column, no_rows), kept_indices) for column in columns}
    rows = np.arange(len(stacked))
    for linked_set in _list_linked_columns(schema):
        linked_columns = [column for column in columns if column in linked_set]
        is_mixed = np.any([donors[column] != rows for column in linked_columns], axis=0)
        if not is_mixed.any():
            continue
        mixed = pd.DataFrame({column: stacked[column].array[donors[column]] for column in linked_columns})
        is_rejected = is_mixed & _find_violating_rows(mixed, schema)
        has_settled_cell = np.any([is_settled.get(column, no_rows) for column in linked_columns], axis=0)
        common_donors = _find_first_rows(has_settled_cell, kept_indices)
        for column in linked_columns:
            donors[column] = np.where(is_rejected, common_donors, donors[column])
    return donors


def _find_first_rows(is_candidate: BoolArray, kept_indices: IndexArray) -> IndexArray:
    """Return, for each kept row, the first candidate row of its specimen. Other rows map to themselves."""
    candidates = np.flatnonzero(is_candidate)
    recipients, first_occurrences = np.unique(kept_indices[candidates], return_index=True)
    first_rows = np.arange(len(kept_indices))
    first_rows[recipients] = candidates[first_occurrences]
    return first_rows


def _find_violating_rows(frame: pd.DataFrame, schema: Schema) -> BoolArray:
    """Return a mask of the rows of `frame` that violate an identity or a blocking constraint of `schema`."""
    is_violating = np.zeros(len(frame), dtype=bool)
    for requirement in create_requirements(schema):
        is_linking = requirement.severity == "error" or requirement.kind == "identity-broken"
        if requirement.row_check and is_linking and set(requirement.used_columns) <= set(frame):
            is_violating |= ~requirement.row_check(frame).check_output.to_numpy(dtype=bool)
    return is_violating


def _find_different_cells(values: pd.Series, left_rows: IndexArray, right_rows: IndexArray) -> BoolArray:
    """Return a mask of the `left_rows` whose `values` differ from those of `right_rows`. NaN equals NaN."""
    codes = pd.factorize(values)[0]
    return np.asarray(codes[left_rows] != codes[right_rows])


def fill_empty_cells(
    stacked: pd.DataFrame, kept_indices: IndexArray, schema: Schema, is_settled: Mapping[str, BoolArray]
) -> list[pd.DataFrame]:
    """Fill each kept row's empty cells in `stacked`, in place, and return the ledger lines by column.

    `kept_indices` maps each row to the kept row of its specimen, and the first row with a value supplies
    it. Columns in an identity or a constraint of `schema` are skipped, since a mix could violate it.
    So are the cells that `is_settled` marks, by column.
    """
    skipped_columns = [*ORIGIN_COLUMNS, *chain.from_iterable(_list_linked_columns(schema))]
    source_names = stacked.source.to_numpy()
    ledgers = []
    for column in stacked.columns.difference(skipped_columns, sort=False):
        has_value = stacked[column].notna().to_numpy()
        is_final = has_value | is_settled.get(column, False)
        first_rows = _find_first_rows(has_value & ~is_final[kept_indices], kept_indices)
        recipients = np.flatnonzero(first_rows != np.arange(len(stacked)))
        if not len(recipients):
            continue
        donors = first_rows[recipients]
        stacked.loc[recipients, column] = stacked[column].to_numpy()[donors]
        reasons = "empty in " + source_names[recipients] + "; taken from " + source_names[donors]
        ledgers.append(build_ledger_lines(stacked.loc[recipients], column, None, reasons))
    return ledgers
