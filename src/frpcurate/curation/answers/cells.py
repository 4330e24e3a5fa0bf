"""Subjects for corrections of any cells of an audited table, whether or not they have a finding."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from frpcurate.core.arrays import IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.certification.redaction.excluded_rows import locate_rows
from frpcurate.curation.certification.redaction.replay import drop_withheld_entries
from frpcurate.curation.certification.stored_audit import parse_stored_rules
from frpcurate.curation.findings.identifiers import compute_finding_id
from frpcurate.curation.findings.kinds import DISCREPANCY_KIND
from frpcurate.curation.findings.suggested_decisions import dump_subjects
from frpcurate.curation.findings.targets import describe_targets
from frpcurate.curation.pipeline import Audit
from frpcurate.curation.reconciliation.decisions import SpecimenIndex, UnresolvedDecisionError
from frpcurate.curation.table import Table

# The ledger's rules for the steps from the decisions on.
_LATE_RULES = ("decision", "reconcile", "replicates")


def describe_cells(
    table: Table, ledger: pd.DataFrame | None, rows: IndexArray, columns: Sequence[str]
) -> pd.DataFrame:
    """Return the result of `describe_targets` at `rows` and `columns` of `table`, which has `ledger`."""
    frame = table.frame if ledger is None else undo_late_changes(table.frame, ledger)
    return describe_targets(table, SpecimenIndex(frame), rows, pd.Series(columns, dtype="str"))


def compute_cell_ids(kind: str, targets: pd.DataFrame) -> list[str]:
    """Return the id of a question of `kind` on each of `targets`. It does not depend on the cell's value."""
    return [compute_finding_id(kind, None, subject) for subject in dump_subjects(targets.assign(was=None))]


def create_cell_line(audit: Audit, address: str, sheet: str | None) -> pd.DataFrame:
    """Return a line like a finding's for the cell of `audit` at `address`, on `sheet` if that is given."""
    table = audit.table
    rows = np.arange(len(table)) if sheet is None else np.flatnonzero(table.frame["sheet"] == sheet)
    cells = [
        (row, column)
        for column in table.raw_text
        for row in rows[(table.get_cell_addresses(column, rows) == address.upper()).to_numpy()]
    ]
    if len(cells) != 1:
        raise FrpcurateError(
            f"{len(cells)} cells of the table are at {address}. Check `address` and `sheet`."
        )
    row, column = cells[0]
    return describe_cell(audit, row, column)


def describe_cell(audit: Audit, row: int, column: str) -> pd.DataFrame:
    """Return a line like a finding's for the cell at the index `row` of `column` in the table of `audit`."""
    targets = describe_cells(audit.table, audit.ledger, np.array([row]), [column])
    return targets[["study", "specimen", "column"]].assign(
        value=targets["was"], id=compute_cell_ids("cell", targets), subject=dump_subjects(targets)
    )


def iterate_settled_cells(audit: Audit) -> Iterator[tuple[str, IndexArray]]:
    """Yield the column and the rows of each cell of `audit` that is corrected, or kept in a discrepancy."""
    corrections = audit.ledger[(audit.ledger["rule"] == "decision") & (audit.ledger["column"] != "")]
    for column, entries in corrections.groupby("column"):
        yield column, locate_rows(audit.table.frame, entries)
    if DISCREPANCY_KIND not in audit.rules_text:
        return
    rules = drop_withheld_entries(parse_stored_rules(audit)).value
    frame = undo_late_changes(audit.table.frame, audit.ledger)
    specimens = SpecimenIndex(frame, rules.study.aliases, check_occurrences=False)
    for decision in rules.decisions:
        if decision.accept == DISCREPANCY_KIND and decision.column:
            # The audit resolved every decision, but the values of an excluded row may since be withheld.
            with suppress(UnresolvedDecisionError):
                yield decision.column, specimens.resolve_rows(decision)


def undo_late_changes(frame: pd.DataFrame, ledger: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` as it was before the decisions in `ledger`, which is what a selector refers to."""
    entries = ledger[ledger["rule"].isin(_LATE_RULES) & ledger["column"].isin(frame.columns)]
    frame = frame.copy()
    for column, changes in entries.drop_duplicates(["sheet", "row", "column"]).groupby("column"):
        old_values = changes["before"].astype(frame[column].dtype)
        frame.loc[locate_rows(frame, changes), column] = old_values.to_numpy()
    return frame
