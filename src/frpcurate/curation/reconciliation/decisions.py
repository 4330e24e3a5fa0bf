"""Resolution of a decision's selector to rows, and the selector of each row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.config.rules import Decision
from frpcurate.config.schema import KEY_COLUMNS
from frpcurate.config.selectors import RowIndex, format_condition, normalize_name
from frpcurate.core.arrays import IndexArray
from frpcurate.core.errors import suggest_choices
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.reconciliation.studies import INFERRED_STUDY_PREFIX
from frpcurate.curation.table import LOCATION_COLUMNS, Table
lazy from frpcurate.config.expressions import evaluate_expression

SELECTOR_KEYS = ("study", "specimen", "where", "occurrence")
MAX_LISTED_ROWS = 6
# The most names that are searched for one similar to a name that selects no row.
MAX_SEARCHED_NAMES = 5_000
# A decision that names only a study would select all of its rows, including any that are added later.
_TRUE_CONDITION = "1 = 1"


class UnresolvedDecisionError(Exception):
    """A decision does not fit the source. `reason` completes a sentence that starts with the decision."""

    def __init__(self, kind: str, reason: str) -> None:
        self.kind = kind
        self.reason = reason

    def to_finding_group(self, line_number: int) -> FindingGroup:
        """Return this error as a finding on the decision at `line_number` of the rule file."""
        summary = f"The decision on line {line_number} of the rule file {self.reason}"
        return FindingGroup(self.kind, "error", summary)


class SelectorKey(NamedTuple):
    """The selector of a decision without its `occurrence`, normalized so that equal selectors are equal."""

    study: str
    specimen: str
    where: str

    @classmethod
    def from_decision(cls, decision: Decision) -> SelectorKey:
        """Return the key of the selector of `decision`."""
        study = normalize_name(decision.study or "")
        specimen = normalize_name(decision.specimen or "")
        return cls(study, specimen, decision.where or "")


@dataclass(frozen=True, eq=False)
class SpecimenIndex:
    """The table as it was read, before any decision, which is the state that every decision refers to."""

    frame: pd.DataFrame
    aliases: Mapping[str, str] = frozendict()
    check_occurrences: bool = True
    """Whether `occurrence` is an error among rows that differ."""
    relocated_rows: dict[SelectorKey, dict[int | None, IndexArray]] = field(default_factory=dict)
    """By selector and occurrence, the rows that stopped matching when they were corrected in the source."""
    renamed_studies: dict[str, str] = field(default_factory=dict)
    """The new name of each study that was corrected in the source, by its normalized old name."""

    @cached_property
    def _index(self) -> RowIndex:
        return RowIndex(self.frame)

    def resolve_rows(self, decision: Decision) -> IndexArray:
        """Return the rows that `decision` selects, or raise an `UnresolvedDecisionError`."""
        relocated = self.relocated_rows.get(SelectorKey.from_decision(decision), {})
        if decision.occurrence in relocated:
            return relocated[decision.occurrence]
        rows = self.find_matching_rows(decision)
        occurrence = decision.occurrence
        if occurrence:
            rows = np.setdiff1d(rows, [row for moved_rows in relocated.values() for row in moved_rows])
            occurrence -= sum(other < occurrence for other in relocated if other)
        if not decision.allows_several_rows:
            rows = self._index.prefer_exact_rows(rows, self._get_names(decision), occurrence)
            rows = self._prefer_uncorrected_rows(rows, occurrence)
        if occurrence:
            if self.check_occurrences and occurrence <= len(rows):
                self._validate_identical(rows)
            rows = rows[occurrence - 1 : occurrence]
        if not len(rows):
            raise UnresolvedDecisionError("stale-decision", self._explain_no_match(decision))
        if len(rows) > 1 and not decision.allows_several_rows:
            row_numbers = ", ".join(map(str, self.frame["row"].iloc[rows[:MAX_LISTED_ROWS]]))
            raise UnresolvedDecisionError(
                "ambiguous-decision",
                f"fits {len(rows)} rows ({row_numbers}). Pick one with `where`, or with "
                "`occurrence` if they are identical, or add `all: true`.",
            )
        return rows

    def find_matching_rows(self, decision: Decision) -> IndexArray:
        """Return the rows that match the `study`, `specimen` and `where` of `decision`."""
        rows = self._index.find_rows(self._get_names(decision))
        if decision.where and len(rows):
            is_match = evaluate_expression(decision.where, self.frame.iloc[rows]).fillna(False)
            rows = rows[is_match.to_numpy(bool)]
        return rows

    def build_selectors(self, rows: IndexArray, table: Table) -> pd.DataFrame:
        """Return the `SELECTOR_KEYS` that select only that row, for each of `rows` of `table`."""
        distinct_rows, inverse = np.unique(rows, return_inverse=True)
        # The number of an inferred group changes when other rows are edited, so it is the last resort.
        has_inferred_studies = self.frame["study"].str.startswith(INFERRED_STUDY_PREFIX).any()
        name_columns = ["specimen"] if has_inferred_studies else list(KEY_COLUMNS)
        value_columns = _list_value_columns(table)
        if has_inferred_studies:
            value_columns.append("study")
        selectors = self._index.build_selectors(distinct_rows.tolist(), name_columns, value_columns)
        records = []
        for names, values, occurrence in selectors:
            default_condition = None if "specimen" in names else _TRUE_CONDITION
            condition = format_condition(values) if values else default_condition
            records.append((names.get("study"), names.get("specimen"), condition, occurrence))
        frame = pd.DataFrame(records, columns=list(SELECTOR_KEYS), dtype=object)
        frame = frame.astype({"study": "str", "specimen": "str", "where": "str", "occurrence": "Int64"})
        return frame.take(inverse).reset_index(drop=True)

    def _get_names(self, decision: Decision) -> dict[str, str]:
        """Return the study, after its alias, and the label that `decision` gives, by column."""
        study = decision.study and self._normalized_aliases.get(
            normalize_name(decision.study), decision.study
        )
        # The new name may cover more rows than the old one, so it serves only to select a specimen.
        if study and (decision.specimen or decision.where):
            study = self.renamed_studies.get(normalize_name(study), study)
        names = {"study": study, "specimen": decision.specimen}
        return {column: name for column, name in names.items() if name is not None}

    @cached_property
    def _normalized_aliases(self) -> dict[str, str]:
        return {normalize_name(alias): study for alias, study in self.aliases.items()}

    def _prefer_uncorrected_rows(self, rows: IndexArray, occurrence: int | None) -> IndexArray:
        """Drop from ambiguous `rows` those that other selectors claim: they match only since a correction."""
        if len(rows) <= 1 or occurrence:
            return rows
        claimed_rows = [
            row for relocated in self.relocated_rows.values() for moved in relocated.values() for row in moved
        ]
        other_rows = np.setdiff1d(rows, claimed_rows)
        return other_rows if len(other_rows) else rows

    def _explain_no_match(self, decision: Decision) -> str:
        criteria: dict[str, str] = {}
        for column, name in self._get_names(decision).items():
            known_names = self.frame[column].iloc[self._index.find_rows(criteria)].dropna().unique()
            criteria[column] = name
            if not len(self._index.find_rows(criteria)):
                suggestion = suggest_choices(name, known_names[:MAX_SEARCHED_NAMES], MAX_LISTED_ROWS)
                return f"fits no row: there is no such {column} as {name!r}. {suggestion}"
        return "fits no row. Check its `where` and `occurrence`, or delete it."

    def _validate_identical(self, rows: IndexArray) -> None:
        """Raise an error if `rows` differ, since sorting them would change which one is selected."""
        for name in self.frame.columns.drop(list(LOCATION_COLUMNS)):
            values = self._index.normalize_column(name) if name in KEY_COLUMNS else self.frame[name]
            if values.iloc[rows].nunique(dropna=False) > 1:
                listing = ", ".join(
                    f"row {self.frame['row'].iloc[row]} has {self.frame[name].iloc[row]}"
                    for row in rows[:MAX_LISTED_ROWS]
                )
                raise UnresolvedDecisionError(
                    "stale-rule",
                    f"counts rows with `occurrence`, but they differ in {name} ({listing}), so their order "
                    f"may have changed. Replace `occurrence` with a `where` on {name}.",
                )


def _list_value_columns(table: Table) -> list[str]:
    """Return the columns of `table` that may tell rows apart: the target, other numbers, then text.

    Derived columns are omitted, since they follow the others.
    """
    names = [name for name in table.columns if not table.origins[name].formula]
    return sorted(names, key=lambda name: (name != table.schema.target, not table.is_number(name)))
