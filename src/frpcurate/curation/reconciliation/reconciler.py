"""Application of a rule file to a source, which gives a table and its ledger."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from frpcurate.config.documents import Document
from frpcurate.config.rules import ColumnRule, Decision, ReconcileRule, Rules
from frpcurate.config.schema import KEY_COLUMNS, Schema
from frpcurate.core.arrays import IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.findings.kinds import KIND_WEIGHTS
from frpcurate.curation.reconciliation.cell_formatting import check_cell_formatting
from frpcurate.curation.reconciliation.citation_checks import check_study_positions
from frpcurate.curation.reconciliation.column_checks import check_columns
from frpcurate.curation.reconciliation.corrections import AppliedDecision, DecisionApplier
from frpcurate.curation.reconciliation.decisions import SpecimenIndex
from frpcurate.curation.reconciliation.formulas import compute_formulas
from frpcurate.curation.reconciliation.ledger import Ledger
from frpcurate.curation.reconciliation.regions import TableRegion, locate, unread_notes, unused_ignores
from frpcurate.curation.reconciliation.renamed_headers import suggest_renamed_headers
from frpcurate.curation.reconciliation.rounded_limits import round_to_limits
from frpcurate.curation.reconciliation.row_checks import check_header_rows, check_rows
from frpcurate.curation.reconciliation.rule_validation import find_change_rule_errors, find_column_rule_errors
from frpcurate.curation.reconciliation.studies import (
    INFERRED_STUDY_PREFIX,
    assign_studies,
    infer_studies,
    inferred_studies,
    read_key,
)
from frpcurate.curation.reconciliation.unread import UnreadRegion, find_unread_regions
from frpcurate.curation.reconciliation.values import ColumnReader, get_column_origin, parse_number
from frpcurate.curation.table import LOCATION_COLUMNS, Table
from frpcurate.readers.grid import Source
lazy from frpcurate.config import expressions


@dataclass(frozen=True, eq=False)
class ReconciliationResult:
    """A table, with the ledger, decisions and findings from reading it."""

    table: Table
    ledger: Ledger
    specimens: SpecimenIndex
    finding_groups: tuple[FindingGroup, ...]
    applied_decisions: tuple[AppliedDecision, ...]
    regions: tuple[TableRegion, ...]
    unread_regions: tuple[UnreadRegion, ...] = ()


def reconcile(
    source: Source,
    rules: Document[Rules],
    schema: Schema,
    optional: Collection[str] = (),
    *,
    option_columns: Collection[str] = (),
    check_positions: bool = True,
) -> ReconciliationResult:
    """Read `source` into `schema` by `rules`, or raise one `ConfigError` with all errors in `rules`.

    Columns in `optional` may be absent. Row numbers and column letters are checked against the sheet
    if `check_positions` is set, except the letters of `option_columns`, which were given for this run.
    """
    errors = list(rules.value.find_errors())
    regions = locate(source, rules.value, schema, errors)
    if len(regions) < len(rules.value.table):
        rules.raise_for_errors(errors)
    if check_positions:
        for region in regions:
            errors += check_header_rows(region, [reference.text for reference in region.references])
            errors += check_columns(region, schema, option_columns)
    reconciler = _Reconciler(regions, rules, schema)
    if any(table_rule.gives_studies for table_rule in rules.value.table):
        optional = [*optional, "study"]
    errors += find_column_rule_errors(rules.value, schema, regions, optional)
    errors += find_change_rule_errors(rules.value, schema, reconciler.is_numeric, KIND_WEIGHTS)
    rules.raise_for_errors(suggest_renamed_headers(errors, regions))
    if not len(reconciler.ledger.frame):
        raise FrpcurateError(
            f"{source.name} has no row of specimens under its header. Check that it was saved whole."
        )
    unread_regions, unread_groups = find_unread_regions(source, regions, rules.value)
    reconciler.finding_groups += unread_groups
    if source.encoding_note:
        reconciler.finding_groups.append(FindingGroup("assumed-encoding", "note", source.encoding_note))
    if check_positions:
        reconciler.check_row_positions()
    return replace(reconciler.run(check_occurrences=check_positions), unread_regions=unread_regions)


class _Reconciler:
    """Runs the steps in their order: cells, studies, formulas, decisions, then the `reconcile` rules."""

    def __init__(self, regions: list[TableRegion], document: Document[Rules], schema: Schema) -> None:
        self.regions = regions
        self.document = document
        self.rules = document.value
        self.schema = schema
        self.ledger = Ledger(_list_locations(regions))
        self.readers = {name: self._create_reader(name) for name in self._list_value_columns()}
        self.is_numeric = dict.fromkeys(KEY_COLUMNS, False)
        self.is_numeric |= {name: reader.is_number for name, reader in self.readers.items()}
        self.formulas = {name: rule.formula for name, rule in self.rules.columns.items() if rule.formula}
        self.ledger.derived_columns = tuple(self.formulas)
        self.raw_text: dict[str, pd.Series] = {}
        self.finding_groups = list(unused_ignores(regions, self.rules))

    def check_row_positions(self) -> None:
        """Check the row numbers in the rule file against the sheets, and record the findings."""
        row_offset = 0
        for region in self.regions:
            self.finding_groups += check_rows(region, self.regions, self.document, row_offset)
            self.finding_groups += check_study_positions(region, self.document)
            row_offset += len(region.rows)

    def run(self, *, check_occurrences: bool) -> ReconciliationResult:
        """Run all steps. With `check_occurrences`, a decision may count only among identical rows."""
        ledger = self.ledger
        self._read_cells()
        self._set_sheet_constants()
        compute_formulas(ledger, np.arange(len(ledger.frame)))
        # Studies are inferred from corrected values, unless a decision needs them to select its rows.
        selects_inferred_study = any(map(_may_select_inferred_study, self.rules.decisions))
        if selects_inferred_study:
            self._infer_studies()
        specimens = SpecimenIndex(ledger.frame.copy(), self.rules.study.aliases, check_occurrences)
        applier = DecisionApplier(ledger, specimens, self.readers)
        applied_decisions, decision_groups = applier.apply_decisions(self.document)
        if not selects_inferred_study:
            self._infer_studies()
        self.finding_groups += decision_groups
        for name, column in self.schema.columns.items():
            if column.possible and column.is_number and name not in self.formulas:
                round_to_limits(self.readers[name], column.possible, ledger)
        for index, rule in enumerate(self.rules.reconcile):
            self._apply_rule(rule, index)
        self.finding_groups += check_cell_formatting(self.regions, ledger)
        return ReconciliationResult(
            table=self._build_table(),
            ledger=ledger,
            specimens=specimens,
            finding_groups=tuple(self.finding_groups),
            applied_decisions=tuple(applied_decisions),
            regions=tuple(self.regions),
        )

    def _list_value_columns(self) -> list[str]:
        """Return the schema's columns, then the source's in sheet order, then those that rules add."""
        names = list(self.schema.columns)
        for region in self.regions:
            names += sorted(region.columns, key=region.columns.__getitem__)
        names += self.rules.columns
        for table_rule in self.rules.table:
            names += table_rule.set
        return [name for name in dict.fromkeys(names) if name not in KEY_COLUMNS]

    def _create_reader(self, name: str) -> ColumnReader:
        column_rule = self.rules.columns.get(name, ColumnRule())
        constants = [table_rule.set[name] for table_rule in self.rules.table if name in table_rule.set]
        if not column_rule.type and any(np.isnan(parse_number(constant)) for constant in constants):
            column_rule = column_rule.model_copy(update={"type": "text"})
        schema_column = self.schema.columns.get(name)
        return ColumnReader(name, column_rule, schema_column, self.rules.missing, self.regions, self.document)

    def _read_cells(self) -> None:
        """Read the studies, the labels and the value columns into the ledger."""
        ledger = self.ledger
        ledger.origins = {name: get_column_origin(name, self.regions) for name in self.is_numeric}
        self.raw_text = {key: read_key(key, self.regions, self.rules, ledger) for key in KEY_COLUMNS}
        self.finding_groups += assign_studies(self.regions, self.document, ledger)
        if self.rules.study.fill != "heading":
            for region in self.regions:
                self.finding_groups += unread_notes(region)
        values = {}
        for name, reader in self.readers.items():
            values[name] = reader.read(ledger)
            self.finding_groups += reader.finding_groups
            ledger.origins[name] = replace(
                ledger.origins[name],
                unit=reader.unit,
                source_unit=reader.source_unit,
                formula=self.formulas.get(name, ""),
            )
            if ledger.origins[name].letters:
                self.raw_text[name] = reader.cells.raw_text
        identifiers = ledger.frame[[*LOCATION_COLUMNS, *KEY_COLUMNS]]
        ledger.frame = pd.concat([identifiers, pd.DataFrame(values)], axis=1)

    def _set_sheet_constants(self) -> None:
        """Set the values that each `table` entry gives under `set`."""
        for region, rows in _enumerate_table_rows(self.regions):
            for name, text in region.rule.set.items():
                value = parse_number(text) if self.is_numeric[name] else text
                self.ledger.set_values(name, rows, value, "sheet", "it holds for the whole sheet")
                self.ledger.mark_ruled(name, rows)

    def _infer_studies(self) -> None:
        if self.rules.study.same:
            infer_studies(self.rules.study.same, self.ledger)
        self.finding_groups += inferred_studies(self.ledger.frame["study"])

    def _apply_rule(self, rule: ReconcileRule, index: int) -> None:
        """Apply `rule`, the entry at `index` under `reconcile`."""
        rows = np.flatnonzero(expressions.evaluate_expression(rule.when, self.ledger.frame).fillna(False))
        if not len(rows):
            line_number = self.document.get_line_number(("reconcile", index))
            summary = f"The rule on line {line_number} of the rule file matches no row: {rule.when}."
            self.finding_groups.append(FindingGroup("unused-rule", "warning", summary))
            return
        if rule.exclude:
            self.ledger.exclude_rows(rows, "reconcile", rule.why)
            return
        old_values = self.ledger.frame.iloc[rows]
        for name, expression in rule.set.items():
            values: object = expression or None
            if expression and self.is_numeric[name]:
                values = expressions.evaluate_expression(expression, old_values).to_numpy()
            self.ledger.set_values(name, rows, values, "reconcile", rule.why)
            self.ledger.mark_ruled(name, rows)
        compute_formulas(self.ledger, rows, rule.set)

    def _build_table(self) -> Table:
        conversions = {name: reader.conversion for name, reader in self.readers.items() if reader.conversion}
        return Table(
            frame=self.ledger.frame.copy(deep=False),
            raw_text=pd.DataFrame(self.raw_text, index=self.ledger.frame.index),
            origins=frozendict(self.ledger.origins),
            schema=self.schema,
            conversions=frozendict(conversions),
            is_set_by_rule=frozendict(self.ledger.is_set_by_rule),
        )


def _list_locations(regions: list[TableRegion]) -> pd.DataFrame:
    """Return the `sheet` and the one-based `row` of each specimen of `regions`."""
    sheets = pd.Series([region.grid.sheet for region in regions], dtype="str")
    row_counts = [len(region.rows) for region in regions]
    row_numbers = np.concatenate([region.rows for region in regions]).astype(np.int64) + 1
    return pd.DataFrame({"sheet": sheets.repeat(row_counts).array, "row": row_numbers})


def _enumerate_table_rows(regions: list[TableRegion]) -> Iterator[tuple[TableRegion, IndexArray]]:
    """Yield each of `regions` with the indices of its specimens in the table."""
    row_offset = 0
    for region in regions:
        yield region, row_offset + np.arange(len(region.rows))
        row_offset += len(region.rows)


def _may_select_inferred_study(decision: Decision) -> bool:
    texts = (decision.study, decision.where, decision.was)
    return any(INFERRED_STUDY_PREFIX in text.casefold() for text in texts if text)
