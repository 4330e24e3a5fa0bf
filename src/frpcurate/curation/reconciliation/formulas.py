"""Derived columns. As in a spreadsheet, a formula follows its inputs, except in a cell that a rule set."""

from collections.abc import Collection

from frpcurate.core.arrays import IndexArray
from frpcurate.curation.reconciliation.ledger import Ledger
lazy from frpcurate.config import expressions


def compute_formulas(
    ledger: Ledger, rows: IndexArray, changed_columns: Collection[str] | None = None
) -> None:
    """Compute the derived columns of `ledger` in `rows`: all, or those that depend on `changed_columns`."""
    stale_columns = None if changed_columns is None else set(changed_columns)
    for name in ledger.derived_columns:
        formula = ledger.origins[name].formula
        if stale_columns is not None:
            if stale_columns.isdisjoint(expressions.find_used_columns(formula, ledger.frame.columns)):
                continue
            stale_columns.add(name)
        derived_rows = rows
        if name in ledger.is_set_by_rule:
            derived_rows = rows[~ledger.is_set_by_rule[name][rows]]
        values = expressions.evaluate_expression(formula, ledger.frame.iloc[derived_rows]).to_numpy()
        ledger.set_values(name, derived_rows, values, "formula", f"{name} = {formula}")
