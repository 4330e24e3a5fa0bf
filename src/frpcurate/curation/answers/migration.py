"""Migration of decisions to another reading of their source, which names its rows and columns otherwise."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from frpcurate.config.rules import Decision
from frpcurate.config.schema import KEY_COLUMNS
from frpcurate.core.arrays import IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.certification.redaction.excluded_rows import locate_rows
from frpcurate.curation.findings.targets import NO_ROW, describe_targets
from frpcurate.curation.loading import LoadedSource
from frpcurate.curation.reconciliation.decisions import SELECTOR_KEYS, UnresolvedDecisionError
from frpcurate.curation.reconciliation.reconciler import ReconciliationResult


@dataclass(frozen=True, eq=False)
class DecisionMigrator:
    """Translates decisions from the reading `old` to the reading `new`, by the positions of their cells."""

    old: LoadedSource
    new: LoadedSource

    @cached_property
    def new_row_indices(self) -> IndexArray:
        """Return the index in the new table of each row of the old one, or `NO_ROW`."""
        return locate_rows(self.new.reconciled.table.frame, self.old.reconciled.table.frame)

    def get_new_column(self, name: str) -> str:
        """Return the name under which the new reading has the cells of the column `name`, or else `name`."""
        return find_same_column(self.old.reconciled, self.new.reconciled, name) or name

    def migrate_decision(self, decision: Decision) -> list[Decision]:
        """Return the decisions that do under the new reading what `decision` does under the old one.

        A decision whose rows either reading lacks keeps its selector, so that the audit reports it.
        """
        column = decision.column and self.get_new_column(decision.column)
        renamed = decision if column == decision.column else decision.model_copy(update={"column": column})
        if not decision.has_selector:
            return [renamed]
        rows = self._translate_rows(_resolve_rows(self.old, decision))
        if not len(rows):
            return [renamed]
        # `was` is the value in the table for a key column, and the text of the cell for any other.
        changes_old_value = renamed is not decision and not {column, decision.column}.isdisjoint(KEY_COLUMNS)
        if not changes_old_value:
            for candidate in self._iterate_candidates(renamed, rows):
                if np.array_equal(_resolve_rows(self.new, candidate), rows):
                    return [candidate]
        if decision.is_correction:
            rows = self._translate_rows(self._find_corrected_rows(decision))
        return self._create_row_decisions(renamed, rows, changes_old_value=changes_old_value) or [renamed]

    def _translate_rows(self, old_rows: IndexArray) -> IndexArray:
        """Return, in order, the indices in the new table of those of `old_rows` that it has."""
        rows = self.new_row_indices[old_rows]
        return np.sort(rows[rows != NO_ROW])

    def _iterate_candidates(self, decision: Decision, rows: IndexArray) -> Iterator[Decision]:
        """Yield `decision`, and for one on a whole study, the same on the new study of `rows`."""
        yield decision
        study = self.new.reconciled.specimens.frame["study"].iloc[rows[0]]
        if len(rows) > 1 and decision.study and decision.column != "study" and pd.notna(study):
            yield decision.model_copy(update={"study": study})

    def _find_corrected_rows(self, decision: Decision) -> IndexArray:
        """Return the rows of the old table that the correction `decision` changed."""
        applied = self.old.reconciled.applied_decisions
        return next((rows for other, rows in applied if other is decision), np.zeros(0, dtype=np.intp))

    def _create_row_decisions(
        self, decision: Decision, rows: IndexArray, *, changes_old_value: bool
    ) -> list[Decision]:
        """Return a copy of `decision` with a new selector for each of `rows` of the new table."""
        if not len(rows):
            return []
        reconciled = self.new.reconciled
        has_new_old_value = changes_old_value and decision.is_correction
        columns = pd.Series([decision.column if has_new_old_value else None] * len(rows), dtype="str")
        targets = describe_targets(reconciled.table, reconciled.specimens, rows, columns)
        fields = decision.model_dump(exclude_unset=True, exclude={*SELECTOR_KEYS, "all"})
        decisions = []
        for target in targets.to_dict("records"):
            changes = {key: target[key] for key in SELECTOR_KEYS if pd.notna(target[key])}
            if has_new_old_value:
                changes["was"] = target["was"] if pd.notna(target["was"]) else None
            decisions.append(Decision.model_validate(fields | changes))
        return decisions


def _resolve_rows(loaded: LoadedSource, decision: Decision) -> IndexArray:
    """Return the rows of `loaded` that `decision` selects, or no rows if its selector is invalid there."""
    try:
        return loaded.reconciled.specimens.resolve_rows(decision)
    except UnresolvedDecisionError, FrpcurateError:
        return np.zeros(0, dtype=np.intp)


def find_same_column(old: ReconciliationResult, new: ReconciliationResult, name: str) -> str | None:
    """Return the name in `new` of the cells that `old` reads as the column `name`, or None if it has none."""
    old_positions = _list_column_positions(old, name)
    candidates = (name, *new.table.columns, *KEY_COLUMNS)
    return next((other for other in candidates if old_positions & _list_column_positions(new, other)), None)


def _list_column_positions(reconciled: ReconciliationResult, name: str) -> set[tuple[str, tuple[int, ...]]]:
    """Return the sheet and the column indices from which each table of `reconciled` reads `name`."""
    regions = reconciled.regions
    return {(region.grid.sheet, region.columns[name]) for region in regions if region.columns.get(name)}
