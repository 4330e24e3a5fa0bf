"""The edits of a source's cells that turn it into its cleaned copy."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.config.rules import ColumnRule, Decision
from frpcurate.core.arrays import IndexArray
from frpcurate.core.precision import STORED_DIGITS, round_significant
from frpcurate.curation.loading import LoadedSource
from frpcurate.curation.pipeline import Audit
from frpcurate.curation.reconciliation.regions import TableRegion
from frpcurate.curation.reconciliation.values import parse_number, parse_quantity
from frpcurate.curation.table import Table
from frpcurate.readers.addresses import strip_panel_suffix

CHANGE_COLUMNS = (
    *("sheet", "cell", "study", "specimen", "column", "change"),
    *("was", "now", "reason", "author", "date"),
)

type CellContent = str | float | None
type SheetAddress = tuple[str, str]


class CleaningPlan(NamedTuple):
    """The edits of a source, by sheet and address, and their `changes`, which has `CHANGE_COLUMNS`."""

    corrections: dict[SheetAddress, CellContent]
    pinned_cells: dict[SheetAddress, CellContent]
    """The empty cells that repeated a corrected cell, with the value that they must now state."""
    set_aside_cells: list[SheetAddress]
    changes: pd.DataFrame


def plan_cleaning(audit: Audit, loaded: LoadedSource) -> CleaningPlan:
    """Return the edits that write the corrections of `audit` into `loaded.source`, and mark omitted rows."""
    planner = _Planner(audit, loaded)
    for decision, rows in loaded.reconciled.applied_decisions:
        if decision.is_correction:
            planner.add_correction(decision, rows)
    if not audit.is_valid.all():
        planner.add_set_aside_rows(np.flatnonzero(~audit.is_valid))
    pinned_cells = {
        key: value for key, value in planner.pinned_cells.items() if key not in planner.corrections
    }
    changes = pd.DataFrame(planner.changes, columns=list(CHANGE_COLUMNS), dtype=object)
    return CleaningPlan(planner.corrections, pinned_cells, planner.set_aside_cells, changes)


def list_verbatim_texts(table: Table) -> set[str]:
    """Return the texts in `table` that were not read as numbers, such as the label `1.10`."""
    texts: set[str] = set()
    for column, cells in table.raw_text.items():
        is_verbatim = table.find_unparsed_cells(column) if table.is_number(column) else cells.notna()
        texts.update(cells[is_verbatim].unique().tolist())
    return texts


def _list_addresses(table: Table, column: str, rows: IndexArray) -> Iterator[SheetAddress]:
    sheets = map(strip_panel_suffix, table.frame["sheet"].iloc[rows].tolist())
    return zip(sheets, table.get_cell_addresses(column, rows).tolist(), strict=True)


def _convert_text(text: str, *, is_numeric: bool) -> CellContent:
    """Return `text` as a number if its column `is_numeric`, or if that does not change how it reads."""
    number = parse_number(text)
    return number if np.isfinite(number) and (is_numeric or f"{number:.15g}" == text) else text


@dataclass(eq=False)
class _Planner:
    audit: Audit
    loaded: LoadedSource
    corrections: dict[SheetAddress, CellContent] = field(default_factory=dict)
    pinned_cells: dict[SheetAddress, CellContent] = field(default_factory=dict)
    set_aside_cells: list[SheetAddress] = field(default_factory=list)
    changes: list[dict[str, object]] = field(default_factory=list)

    def add_correction(self, decision: Decision, rows: IndexArray) -> None:
        """Plan the edits for the correction `decision` of `rows`."""
        table = self.audit.table
        column = decision.column or ""
        for row, address in zip(rows.tolist(), _list_addresses(table, column, rows), strict=True):
            obstacle = self._find_obstacle(decision, self._row_regions[row])
            if not obstacle:
                self.corrections[address] = self._get_content(decision.now, column, row)
                self._pin_next_cell(column, row)
            change = f"corrected by the rule file only: {obstacle}" if obstacle else "corrected"
            values = {"column": column, "was": decision.was, "now": decision.now}
            self._add_change(row, address[1], change, decision, **values)

    def add_set_aside_rows(self, rows: IndexArray) -> None:
        """List `rows`, which the certificate omits, with their reasons and their cells."""
        audit = self.audit
        exclusions = {
            row: decision
            for decision, selected_rows in reversed(self.loaded.reconciled.applied_decisions)
            if decision.exclude
            for row in selected_rows.tolist()
        }
        addresses_by_column = [
            list(_list_addresses(audit.table, column, rows)) for column in audit.table.raw_text
        ]
        is_excluded = audit.rows["excluded"].notna().to_numpy()
        reasons = audit.rows["excluded"].fillna(audit.rows["error"]).tolist()
        for row, *addresses in zip(rows.tolist(), *addresses_by_column, strict=True):
            cells = [(sheet, address) for sheet, address in addresses if address]
            self.set_aside_cells += cells
            # A row is linked by its first cell in the source.
            address = cells[0][1] if cells else ""
            change = "row excluded" if is_excluded[row] else "row quarantined"
            self._add_change(row, address, change, exclusions.get(row), reason=reasons[row])

    def _add_change(
        self, row: int, address: str, change: str, decision: Decision | None, **values: object
    ) -> None:
        record = self._row_names[row] | {"cell": address, "change": change} | values
        if decision:
            record |= {"reason": decision.reason, "author": decision.author, "date": decision.date}
        self.changes.append(record)

    def _find_obstacle(self, decision: Decision, region: TableRegion) -> str | None:
        """Return why editing the cell of `decision` in `region` would change other values, if it would."""
        column = decision.column or ""
        source_columns = region.columns.get(column, ())
        if len(source_columns) != 1:
            return "the value has no cell of its own"
        if sum(source_columns[0] in columns for columns in region.columns.values()) > 1:
            return "the cell is also read as another column"
        if column == "study" and (self._has_derived_studies or region.rule.gives_studies):
            return "other rows take their study from this column"
        if column == "study" and any(
            rule.fill == "down" for rule in self.loaded.rules.value.columns.values()
        ):
            return "empty cells repeat the value above them only within a study"
        is_member_key = region.rule.members and source_columns[0] in region.key_columns
        if is_member_key or (column == "specimen" and region.rule.study_in_label):
            return "the cell ties the row to its study"
        if not decision.now and self._get_column_rule(column).fill == "down":
            return "an empty cell would repeat the value above it"
        return None

    def _get_content(self, text: str | None, column: str, row: int) -> CellContent:
        """Return the cell content for `text` in `row` of `column`. A value with a unit is converted."""
        if not text:
            return None
        table = self.audit.table
        is_numeric = table.is_number(column)
        content = _convert_text(text, is_numeric=is_numeric)
        if is_numeric and isinstance(content, str) and text not in self._get_column_rule(column).codes:
            value = np.array([parse_quantity(text, table.origins[column].unit)])
            source_value = table.convert_to_source_unit(column, value, np.array([row]))
            return round_significant(source_value[0], STORED_DIGITS)
        return content

    def _pin_next_cell(self, column: str, row: int) -> None:
        """If the cell after `row` of `column` repeats the value above it, make it state that value."""
        table = self.audit.table
        if self._get_column_rule(column).fill != "down" or row + 1 == len(table):
            return
        next_address = next(_list_addresses(table, column, np.array([row + 1])))
        if text := self._filled_texts.get(next_address):
            self.pinned_cells[next_address] = _convert_text(text, is_numeric=table.is_number(column))

    def _get_column_rule(self, column: str) -> ColumnRule:
        return self.loaded.rules.value.columns.get(column, ColumnRule())

    @cached_property
    def _filled_texts(self) -> dict[SheetAddress, str]:
        entries = self.audit.ledger.query("rule == 'fill'")
        return {(strip_panel_suffix(entry.sheet), entry.cell): entry.after for entry in entries.itertuples()}

    @cached_property
    def _has_derived_studies(self) -> bool:
        return bool((self.audit.ledger["rule"] == "study").any())

    @cached_property
    def _row_regions(self) -> list[TableRegion]:
        return [region for region in self.loaded.reconciled.regions for _ in range(len(region.rows))]

    @cached_property
    def _row_names(self) -> list[dict[str, object]]:
        return list(self.audit.table.frame[["sheet", "study", "specimen"]].to_dict("records"))
