"""A description of how a source is read, with the evidence for each guess and hints on what to check."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from frpcurate.config import units
from frpcurate.config.rules import ColumnRule
from frpcurate.config.schema import Column
from frpcurate.config.yaml_lines import CommentIndex
from frpcurate.curation.answers.layout import DRAFTED_SCHEMA, REFERENCE_SEPARATOR, list_sheets
from frpcurate.curation.answers.reading import MAX_LEVEL_COUNT, get_bundled_name, is_required_column_absent
from frpcurate.curation.loading import LoadedSource
from frpcurate.curation.pipeline import Audit
from frpcurate.curation.reconciliation.regions import TableRegion
from frpcurate.curation.reconciliation.studies import INFERRED_STUDY_PREFIX
from frpcurate.readers.addresses import format_column_letters

type ColumnGroup = Literal["uncertain", "inferred-unit", "no-unit", "other"]

# A numeric column with more distinct values than this is not offered codes.
MAX_NUMERIC_CODE_COUNT = 8
# The words by which a draft's comments mark a guess that rests on the values alone.
_UNSTATED_UNIT_EVIDENCE = "no unit is stated"
_UNCERTAIN_STUDIES_EVIDENCE = "Check these guesses"
_HINTS_BY_ROLE_EVIDENCE = frozendict(
    {
        "is almost as likely": "Another column may be the target. If so, choose it under Table.",
        "if these are codes": "These numbers may be codes. If so, say what each one means.",
    }
)
_SUGGESTED_SCHEMA = re.compile(r"Try --schema ([\w-]+)")
# The parts of those comments that tell the reader how to edit the YAML file.
_YAML_INSTRUCTION = re.compile(r"QUESTION: | Answer with `unit`|; if these are codes, add `[^`]*`")


class SourceColumn(NamedTuple):
    """A column of the source: the `reference` that names it in a rule, its `label` and its `header`."""

    reference: str
    label: str
    header: str


class KeyReading(NamedTuple):
    """The `references` to the columns that hold a key, the `evidence` for them, and any `hint`."""

    references: tuple[str, ...]
    evidence: str
    hint: str


@dataclass(frozen=True)
class ColumnReading:
    """How the column `name` is read. `reference` and `label` are empty if no sheet gives them."""

    name: str
    header: str
    reference: str
    label: str
    rule: ColumnRule
    definition: Column
    is_in_schema: bool
    is_number: bool
    unit: str
    """The unit in the source, as declared, guessed or stated."""
    evidence: str
    hint: str
    """What the user should check first, if anything."""
    is_unit_inferred: bool
    value_range: tuple[float, float] | None
    empty_count: int
    value_counts: dict[str, int]
    """The number of cells with each value, if there are few enough values for codes."""

    @property
    def group(self) -> ColumnGroup:
        """Return how much this column needs a look."""
        if self.hint:
            return "uncertain"
        if self.is_unit_inferred:
            return "inferred-unit"
        is_modelled_number = self.is_number and self.definition.role != "other"
        return "no-unit" if is_modelled_number and not self.unit else "other"


@dataclass(frozen=True)
class Reading:
    """How a source is read."""

    sheets: tuple[str, ...]
    schema_choice: str
    """The name of the bundled schema, or else `DRAFTED_SCHEMA`."""
    suggested_schema: str
    """A bundled schema that the source nearly fits, if any."""
    source_columns: tuple[SourceColumn, ...]
    schema_evidence: str
    study: KeyReading
    specimen: KeyReading
    columns: tuple[ColumnReading, ...]
    target_evidence: str


def describe_reading(loaded: LoadedSource, audit: Audit) -> Reading:
    """Describe the reading of `loaded`, whose audit is `audit`."""
    describer = _Describer(loaded, audit)
    columns = [describer.describe_column(name) for name in audit.table.columns]
    return Reading(
        sheets=list_sheets(loaded),
        schema_choice=get_bundled_name(audit.schema) or DRAFTED_SCHEMA,
        suggested_schema=describer.find_suggested_schema(),
        source_columns=describer.list_source_columns(),
        schema_evidence=describer.rule_comments.get_inline_comment(("schema",)),
        study=describer.describe_study(),
        specimen=describer.describe_label(),
        columns=tuple(columns),
        target_evidence=describer.get_role_evidence(audit.schema.target),
    )


class _Describer:
    def __init__(self, loaded: LoadedSource, audit: Audit) -> None:
        self.rules = loaded.rules.value
        self.table = audit.table
        self.is_confirmed = not loaded.inferred
        self.regions = loaded.reconciled.regions
        self.rule_comments = CommentIndex(loaded.rules.text)
        self.schema_comments = CommentIndex(loaded.schema.text)
        findings = audit.findings
        self.unknown_levels = (
            findings[findings["kind"] == "unknown-level"].groupby("column")["value"].unique()
        )

    def list_source_columns(self) -> tuple[SourceColumn, ...]:
        """Return the columns of all tables, once for each reference."""
        columns: dict[str, SourceColumn] = {}
        for region in self.regions:
            for index in region.headers.lines:
                column = _describe_source_column(region, index)
                columns.setdefault(column.reference, column)
        return tuple(columns.values())

    def find_suggested_schema(self) -> str:
        match = _SUGGESTED_SCHEMA.search(self.rule_comments.get_comment_above(("schema",)))
        return match[1] if match else ""

    def describe_study(self) -> KeyReading:
        evidence = ""
        if "study" in self.rules.model_fields_set:
            comments = self.rule_comments
            evidence = comments.get_inline_comment(("study",)) or comments.get_comment_above(("study",))
        hint = ""
        if self.table.frame["study"].str.startswith(INFERRED_STUDY_PREFIX).any():
            evidence = ""
            hint = "No column seems to name the study, so the groups are inferred from the values."
        elif any(
            self.rule_comments.get_inline_comment(("table", index, "members")).startswith(
                _UNCERTAIN_STUDIES_EVIDENCE
            )
            for index, table_rule in enumerate(self.rules.table)
            if table_rule.members
        ):
            hint = "Some rows cite no study. Check in the grid where each study starts and ends."
        return KeyReading(self._get_references("study"), evidence.removeprefix("The study: "), hint)

    def describe_label(self) -> KeyReading:
        references = self._get_references("specimen")
        has_rule = "specimen" in self.rules.model_fields_set
        evidence = self.rule_comments.get_inline_comment(("specimen",)) if has_rule else ""
        return KeyReading(references, evidence, "" if references else "No column seems to hold labels.")

    def get_role_evidence(self, name: str) -> str:
        is_defined = name in self.table.schema.columns
        return self.schema_comments.get_inline_comment(("columns", name)) if is_defined else ""

    def describe_column(self, name: str) -> ColumnReading:
        table = self.table
        rule = self.rules.columns.get(name, ColumnRule())
        origin = table.origins[name]
        is_number = table.is_number(name)
        evidence = (
            self.rule_comments.get_inline_comment(("columns", name)) if name in self.rules.columns else ""
        )
        comments = [evidence, self.get_role_evidence(name)]
        source_column = next(iter(self._find_source_columns(name)), None)
        return ColumnReading(
            name=name,
            header=origin.header,
            reference=source_column.reference if source_column else "",
            label=source_column.label if source_column else "",
            rule=rule,
            definition=table.schema.columns.get(name, Column(role="other", required=False)),
            is_in_schema=name in table.schema.columns,
            is_number=is_number,
            unit=rule.unit or rule.guessed_unit or origin.source_unit or "",
            evidence=_YAML_INSTRUCTION.sub("", "; ".join(dict.fromkeys(filter(None, comments)))),
            hint=self._describe_hint(name, rule),
            is_unit_inferred=_UNSTATED_UNIT_EVIDENCE in evidence and bool(rule.unit),
            value_range=self._compute_range(name),
            empty_count=int(table.frame[name].isna().sum()),
            value_counts=self._count_values(name, rule),
        )

    def _find_source_columns(self, name: str) -> list[SourceColumn]:
        """Return the columns that are read as `name`, in the first table that has any."""
        region = next((region for region in self.regions if name in region.columns), self.regions[0])
        return [_describe_source_column(region, index) for index in region.columns.get(name, ())]

    def _get_references(self, name: str) -> tuple[str, ...]:
        return tuple(column.reference for column in self._find_source_columns(name))

    def _describe_hint(self, name: str, rule: ColumnRule) -> str:
        if rule.guessed_unit and not rule.unit:
            return f"The unit {rule.guessed_unit} is a guess. Look it up, then confirm or change it."
        if is_required_column_absent(self.table, name):
            return "This type of test needs this column, and none was recognized. Choose the one to read."
        if name in self.unknown_levels:
            return "Some values are not among the levels of this category. Say what each one means."
        evidence = "" if self.is_confirmed else self.get_role_evidence(name)
        return next((hint for phrase, hint in _HINTS_BY_ROLE_EVIDENCE.items() if phrase in evidence), "")

    def _compute_range(self, name: str) -> tuple[float, float] | None:
        """Return the range of the numbers in the column `name`, in the source's unit, if it has any."""
        values = self.table.frame[name]
        if not self.table.is_number(name) or values.isna().all():
            return None
        numbers = self.table.convert_to_source_unit(name, values.to_numpy(float))
        return float(np.nanmin(numbers)), float(np.nanmax(numbers))

    def _count_values(self, name: str, rule: ColumnRule) -> dict[str, int]:
        if name not in self.table.raw_text:
            return {}
        counts = self.table.raw_text[name].value_counts()
        is_quantity = self.table.is_number(name) and not rule.codes
        if is_quantity and self.table.origins[name].unit:
            return {}
        if len(counts) > (MAX_NUMERIC_CODE_COUNT if is_quantity else MAX_LEVEL_COUNT):
            return {}
        return {str(value): int(count) for value, count in counts.items()}


def _describe_source_column(region: TableRegion, index: int) -> SourceColumn:
    """Describe the column at `index` of `region`. Its reference is its header, if that is unambiguous."""
    header = region.headers.get_text(index)
    is_usable = header and REFERENCE_SEPARATOR not in header and not header.startswith("$")
    is_unique = is_usable and region.headers.find_columns_by_name(header) == [index]
    reference = header if is_unique else f"${format_column_letters(index)}"
    return SourceColumn(reference, region.grid.format_column_label(index), header)


def list_customary_units(unit: str | None) -> list[str]:
    """Return the customary units of the dimension of `unit`, or of every dimension if it has none."""
    families = [family for family in units.FAMILIES.values() if unit in family] or units.FAMILIES.values()
    return [name for family in families for name in family]
