"""Application of the decisions that correct cells or exclude rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.config.documents import Document
from frpcurate.config.rules import Decision, Rules
from frpcurate.config.selectors import normalize_name
from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.reconciliation.decisions import SelectorKey, SpecimenIndex, UnresolvedDecisionError
from frpcurate.curation.reconciliation.formulas import compute_formulas
from frpcurate.curation.reconciliation.ledger import Ledger
from frpcurate.curation.reconciliation.values import ColumnReader, match_markers, parse_number
from frpcurate.curation.table import format_values

# The largest relative difference between equal numbers, after a unit conversion or a save with 15 digits.
FLOAT_TOLERANCE = 1e-12


class AppliedDecision(NamedTuple):
    """A correction or an exclusion, and the `rows` of the table that it changed."""

    decision: Decision
    rows: IndexArray


@dataclass(eq=False)
class DecisionApplier:
    """Applies decisions to `ledger`. `specimens` is its table before them, and `readers` read its columns."""

    ledger: Ledger
    specimens: SpecimenIndex
    readers: Mapping[str, ColumnReader]

    def apply_decisions(self, rules: Document[Rules]) -> tuple[list[AppliedDecision], list[FindingGroup]]:
        """Apply the corrections and exclusions of `rules`. Return them, and the findings about them."""
        self._record_renamed_studies(rules.value.decisions)
        self._relocate_corrected_rows(rules.value.decisions)
        applied = []
        groups = []
        done_rows: dict[str, list[int]] = defaultdict(list)
        for index, decision in enumerate(rules.value.decisions):
            if decision.accept:
                continue
            try:
                rows = self.specimens.resolve_rows(decision)
                if decision.exclude:
                    self.ledger.exclude_rows(rows, "decision", decision.reason)
                else:
                    rows, already_corrected = self._correct_cells(decision, rows)
                    done_rows[_get_column(decision)] += already_corrected.tolist()
                applied.append(AppliedDecision(decision, rows))
            except UnresolvedDecisionError as error:
                groups.append(error.to_finding_group(rules.get_line_number(("decisions", index))))
        return applied, [*groups, *_report_done_corrections(done_rows)]

    def _correct_cells(self, decision: Decision, rows: IndexArray) -> tuple[IndexArray, IndexArray]:
        """Correct those of `rows` that hold the old value. Return them, and those that hold the new one."""
        column = _get_column(decision)
        has_old_value = self._match_old_value(decision, rows)
        has_new_value = ~has_old_value & self._match_value(column, decision.now, rows)
        if not (has_old_value | has_new_value).any():
            row_number = self.specimens.frame["row"].iloc[rows[0]]
            actual = self._get_text(column, rows).fillna("nothing").iloc[0]
            raise UnresolvedDecisionError(
                "stale-decision",
                f"says that {column} was {decision.was or 'empty'} and is now {decision.now or 'empty'}, but "
                f"row {row_number} holds {actual}. If the source is right, delete the decision.",
            )
        # A cell that holds the new value is set too, since it may have been read as a missing marker.
        matching_rows = rows[has_old_value | has_new_value]
        values = self._read_value(column, decision.now, matching_rows)
        changed_rows = self.ledger.set_values(column, matching_rows, values, "decision", decision.reason)
        self.ledger.mark_ruled(column, matching_rows)
        if len(changed_rows):
            compute_formulas(self.ledger, changed_rows, [column])
        return rows[has_old_value], rows[has_new_value]

    def _record_renamed_studies(self, decisions: Sequence[Decision]) -> None:
        """Record the corrections among `decisions` that rename a study which the source no longer has."""
        for decision in decisions:
            renames_study = decision.column == "study" and not (decision.specimen or decision.where)
            if renames_study and decision.study and decision.now and not self._selects_rows(decision):
                self.specimens.renamed_studies[normalize_name(decision.study)] = decision.now

    def _relocate_corrected_rows(self, decisions: Sequence[Decision]) -> None:
        """Find the rows whose selectors fail because the source now holds their corrections."""
        corrections_by_selector: dict[tuple[SelectorKey, int | None], list[Decision]] = defaultdict(list)
        for decision in decisions:
            if decision.is_correction:
                selector = (SelectorKey.from_decision(decision), decision.occurrence)
                corrections_by_selector[selector].append(decision)
        failing_selectors = [
            selector
            for selector, corrections in corrections_by_selector.items()
            if not self._selects_rows(corrections[0])
        ]
        for key, occurrence in failing_selectors:
            rows = self._find_corrected_rows(corrections_by_selector[key, occurrence])
            relocated = self.specimens.relocated_rows.setdefault(key, {})
            if occurrence:
                rows = np.setdiff1d(rows, [row for claimed in relocated.values() for row in claimed])[:1]
            if len(rows):
                relocated[occurrence] = rows

    def _selects_rows(self, decision: Decision) -> bool:
        """Return whether the selector of `decision` still selects rows, or is ambiguous."""
        try:
            self.specimens.resolve_rows(decision)
        except UnresolvedDecisionError as error:
            return error.kind == "ambiguous-decision"
        return True

    def _find_corrected_rows(self, corrections: Sequence[Decision]) -> IndexArray:
        """Return the rows that the shared selector of `corrections` matches once those are undone.

        Such a row holds the new value of at least one correction, and the old value of the others.
        """
        all_rows = np.arange(len(self.specimens.frame))
        has_any_new_value = np.zeros(len(all_rows), dtype=bool)
        is_consistent = np.ones(len(all_rows), dtype=bool)
        for decision in corrections:
            has_new_value = self._match_value(_get_column(decision), decision.now, all_rows)
            has_any_new_value |= has_new_value
            is_consistent &= has_new_value | self._match_old_value(decision, all_rows)
        rows = all_rows[has_any_new_value & is_consistent]
        restored = self.specimens.frame.iloc[rows].reset_index(drop=True)
        for decision in corrections:
            column = _get_column(decision)
            old_values = self._read_value(column, decision.was, rows)
            restored[column] = pd.Series(old_values, index=restored.index, dtype=restored[column].dtype)
        restored_index = SpecimenIndex(
            restored, self.specimens.aliases, renamed_studies=self.specimens.renamed_studies
        )
        matches = rows[restored_index.find_matching_rows(corrections[0])]
        # If several rows match, a correction that is still pending could go to the wrong one.
        is_done = all(
            self._match_value(_get_column(decision), decision.now, matches).all() for decision in corrections
        )
        is_unambiguous = len(matches) == 1 or corrections[0].all or corrections[0].occurrence
        return matches if is_done or is_unambiguous else matches[:0]

    def _get_source_reader(self, column: str) -> ColumnReader | None:
        """Return the reader of `column`, unless it is a key column or has no cells in the source."""
        return self.readers.get(column) if self.ledger.origins[column].letters else None

    def _get_text(self, column: str, rows: IndexArray) -> pd.Series:
        if reader := self._get_source_reader(column):
            return reader.cells.unmerged_text.iloc[rows]
        return format_values(self.specimens.frame[column].iloc[rows])

    def _read_value(self, column: str, text: str | None, rows: IndexArray) -> object:
        """Return the values that `rows` of `column` would have if their cells held `text`."""
        reader = self.readers.get(column)
        return reader.parse_correction(text or None, rows) if reader else text or None

    def _match_old_value(self, decision: Decision, rows: IndexArray) -> BoolArray:
        """Return a mask of the `rows` whose cell holds the `was` of `decision`, as text or as a number."""
        column = _get_column(decision)
        reader = self._get_source_reader(column)
        texts = self._get_text(column, rows)
        if decision.was is None:
            return np.asarray((reader.cells.raw_text.iloc[rows] if reader else texts).isna())
        texts_or_empty = texts.fillna("")
        numbers = reader.cells.numbers[rows] if reader else texts_or_empty.map(parse_number).to_numpy(float)
        expected = normalize_name(decision.was)
        is_match = match_markers(texts, numbers, [expected]) | np.asarray(
            texts_or_empty.map(normalize_name) == expected
        )
        is_match |= np.isclose(numbers, parse_number(expected), rtol=FLOAT_TOLERANCE, atol=0)
        if decision.now and normalize_name(decision.now) == expected:
            # The correction changes only letter case or spacing, so a cell that has it is done.
            is_match &= np.asarray(texts_or_empty != decision.now)
        return is_match

    def _match_value(self, column: str, text: str | None, rows: IndexArray) -> BoolArray:
        """Return a mask of the `rows` of `column` that were read as the value that `text` gives."""
        actual = self.specimens.frame[column].iloc[rows].reset_index(drop=True)
        expected = pd.Series(self._read_value(column, text, rows), index=actual.index, dtype=actual.dtype)
        if actual.dtype.kind == "f":
            is_equal = np.isclose(actual, expected, rtol=FLOAT_TOLERANCE, atol=0)
        else:
            is_equal = np.asarray(actual == expected)
        if (reader := self._get_source_reader(column)) and reader.is_number:
            is_equal = is_equal | (reader.cells.numbers[rows] == parse_number(text))
        # Text that is no number is read as missing too, but it is no empty cell.
        is_empty = np.asarray(self._get_text(column, rows).isna())
        if column in self.ledger.is_set_by_rule:
            is_empty = is_empty | self.ledger.is_set_by_rule[column][rows]
        return np.asarray(is_equal | (is_empty & actual.isna() & expected.isna()))


def _get_column(correction: Decision) -> str:
    assert correction.column is not None
    return correction.column


def _report_done_corrections(rows_by_column: Mapping[str, list[int]]) -> Iterator[FindingGroup]:
    """Yield a note for each column in which the source already holds corrections, at `rows_by_column`."""
    for column, rows in rows_by_column.items():
        if rows:
            summary = f"The source now has the corrected {column}, so the decision is done."
            yield FindingGroup("decision-done", "note", summary, column, np.unique(rows))
