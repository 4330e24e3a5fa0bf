"""The unit of each cell of a column, from its rule and from what the sheet states."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from frpcurate.config import units
from frpcurate.config.rules import ColumnRule
from frpcurate.core.arrays import BoolArray
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.reconciliation.regions import TableRegion
from frpcurate.curation.reconciliation.unit_columns import find_unit_column, is_imperial_system
from frpcurate.curation.reconciliation.unit_statements import UnitStatement, find_unit_statements

UNIT_CONFLICT = "unit-conflict"
UNSTATED = ""


class SourceUnits:
    """Assigns a source unit to each row of the column `name`, and collects the conflicts in `errors`.

    `schema_unit` is None for a column that the schema lacks or gives no unit. `get_rule_line` returns the
    line of the rule file that errors name.
    """

    def __init__(
        self,
        name: str,
        rule: ColumnRule,
        schema_unit: str | None,
        regions: list[TableRegion],
        get_rule_line: Callable[[], int] | None,
    ) -> None:
        self.name = name
        self.rule = rule
        self._get_rule_line = get_rule_line
        self.table_unit = schema_unit or rule.unit or rule.guessed_unit
        self.errors: list[FindingGroup] = []
        row_count = sum(len(region.rows) for region in regions)
        self.masks: dict[str, BoolArray] = {UNSTATED: np.ones(row_count, dtype=bool)}
        """For each source unit, the rows that are in it. Each row is in exactly one mask."""
        self._has_schema_unit = schema_unit is not None
        self._row_count = row_count
        offset = 0
        for region in regions:
            self._assign_stated_units(region, offset)
            self._assign_row_units(region, offset)
            offset += len(region.rows)
        self._assign_default_unit()

    @property
    def rule_location(self) -> str:
        """The location of the column's rule, for a message."""
        return f"line {self._get_rule_line()} of the rule file" if self._get_rule_line else "the rule file"

    def assign(self, unit: str, is_in_unit: BoolArray) -> None:
        """Set the unit of the rows in the mask `is_in_unit`."""
        if is_in_unit.any():
            masks = {other: mask & ~is_in_unit for other, mask in self.masks.items()}
            masks[unit] = masks[unit] | is_in_unit if unit in masks else is_in_unit
            self.masks = {other: mask for other, mask in masks.items() if mask.any()}

    def _assign_stated_units(self, region: TableRegion, offset: int) -> None:
        """Assign the units that `region` states. Its first row has the index `offset` in the table."""
        columns = region.columns.get(self.name, ())
        if len(columns) != 1:
            return
        statements = find_unit_statements(
            region.grid, region.headers, region.rows, columns[0], self.table_unit
        )
        if wrong_unit := self.rule.wrong_header_unit:
            statements = [statement for statement in statements if not statement.matches(wrong_unit)]
        for start_index, block in groupby(statements, key=lambda statement: statement.start_index):
            if unit := self._resolve_unit(list(block)):
                is_in_unit = np.zeros(self._row_count, dtype=bool)
                is_in_unit[offset + start_index : offset + len(region.rows)] = True
                self.assign(unit, is_in_unit)

    def _assign_row_units(self, region: TableRegion, offset: int) -> None:
        """Assign the units in a column such as `Vf_unit`, which the rule does not name with `unit_from`."""
        if self.rule.unit_from or not self.table_unit or len(region.columns.get(self.name, ())) != 1:
            return
        if not (unit_column := find_unit_column(region, self.name, self.table_unit)):
            return
        grid = region.grid
        rows = slice(offset, offset + len(region.rows))
        stated_units = [unit for unit, mask in self.masks.items() if unit and mask[rows].any()]
        declared_unit = self.rule.unit or next(iter(stated_units), None)
        if declared_unit and not unit_column.is_specific:
            return
        has_value = np.isfinite(grid.numbers[region.rows, region.columns[self.name][0]])
        codes = grid.unmerged_codes[region.rows, unit_column.column]
        distinct_codes = np.unique(codes[has_value])
        for code, text in zip(distinct_codes, grid.get_text(distinct_codes), strict=True):
            meanings = units.parse_unit_cell(text, "", self.table_unit)
            is_readable = len(meanings) == 1 and units.is_convertible(meanings[0], self.table_unit)
            is_in_unit = np.zeros(self._row_count, dtype=bool)
            is_in_unit[rows] = codes == code
            is_only_source = unit_column.is_specific and not declared_unit
            if is_readable and (
                is_only_source or units.is_equivalent(meanings[0], declared_unit or self.table_unit)
            ):
                self.assign(meanings[0], is_in_unit)
            elif is_only_source or is_readable or is_imperial_system(text):
                row = int(region.rows[(codes == code) & has_value][0])
                self._report_unit_column(region, row, unit_column.column, text)
                return

    def _report_unit_column(self, region: TableRegion, row: int, column: int, text: str) -> None:
        reference = region.headers.get_text(column) or f"${region.grid.format_column_label(column)}"
        summary = (
            f"Cell {region.grid.format_address(row, column)} ({repr(text) if text else 'empty'}) is in a "
            f"column of units, so the unit of {self.name} is ambiguous. If that column applies to "
            f"{self.name}, add `unit_from: {reference}` at {self.rule_location}. Otherwise give "
            f"{self.name} its `unit`, and list the column under `ignore` unless another rule reads it."
        )
        self._add_error(summary)

    def _resolve_unit(self, statements: list[UnitStatement]) -> str | None:
        """Return the unit of the rows that `statements` describe, or None after recording a conflict."""
        if rule_unit := self.rule.unit:
            conflicts = [statement for statement in statements if not statement.matches(rule_unit)]
            for statement in conflicts:
                self._report_conflict(
                    statement,
                    f"{self.rule_location} reads {self.name} in {rule_unit}",
                    f"write `unit: {statement.unit}`, or delete `unit` to follow each header",
                )
            return None if conflicts else rule_unit
        statement = statements[0]
        if other := next((other for other in statements if not other.matches(statement.unit)), None):
            self._report_conflict(
                statement,
                f"cell {other.location} states {other.unit} for the same rows of {self.name}",
                f"add `wrong_header_unit: {other.unit}` at {self.rule_location}",
            )
            return None
        self.table_unit = self.table_unit or statement.unit
        if not units.is_convertible(statement.unit, self.table_unit):
            self._report_conflict(
                statement,
                f"{self.name} is in {self.table_unit}, which has another dimension",
                f"it is another quantity: name the column of {self.name} with `from` at {self.rule_location}",
            )
            return None
        if len(statement.units) > 1 and (self._has_schema_unit or self.rule.guessed_unit):
            unit = self.rule.guessed_unit or statement.unit
            self._report_question(
                f"Cell {statement.location} ({statement.text!r}) may mean {' or '.join(statement.units)}",
                unit,
            )
            return unit
        return statement.unit

    def _assign_default_unit(self) -> None:
        """Assign the rule's unit, or else the table's, to the rows for which the sheet states none."""
        if UNSTATED not in self.masks:
            return
        rule = self.rule
        if rule.guessed_unit and not rule.unit:
            self._report_question(f"The sheet states no unit for {self.name}", rule.guessed_unit)
        # A row with an empty cell in the `unit_from` column is not assumed to be in the table's unit.
        table_unit = None if rule.unit_from else self.table_unit
        if unit := rule.unit or rule.guessed_unit or table_unit:
            self.assign(unit, self.masks[UNSTATED])

    def _report_conflict(self, statement: UnitStatement, contradiction: str, remedy: str) -> None:
        summary = (
            f"Cell {statement.location} ({statement.text!r}) states {statement.unit}, but {contradiction}. "
            f"If that cell is right, {remedy}. "
            f"If it is wrong, add `wrong_header_unit: {statement.unit}` to the rule for {self.name}."
        )
        self._add_error(summary)

    def _report_question(self, ambiguity: str, guessed_unit: str) -> None:
        action = "replace `guessed_unit` with" if self.rule.guessed_unit else f"give {self.name}"
        summary = (
            f"{ambiguity}, so {guessed_unit} is assumed. Verify the unit, and at {self.rule_location} "
            f"{action} `unit: {guessed_unit}` or the true unit."
        )
        self._add_error(summary)

    def _add_error(self, summary: str) -> None:
        if all(error.summary != summary for error in self.errors):
            self.errors.append(FindingGroup(UNIT_CONFLICT, "error", summary))
