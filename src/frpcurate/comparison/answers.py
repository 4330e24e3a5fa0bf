"""The questions that a comparison asks about cells and pairs of rows, and the decisions that answer them."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd
from pydantic import ValidationError

from frpcurate.comparison.decisions import ComparisonDecisions, RowPairDecision
from frpcurate.comparison.pair import PairComparison
from frpcurate.comparison.row_selectors import build_selectors
from frpcurate.comparison.source import ComparisonSource
from frpcurate.config.documents import Document, parse_document
from frpcurate.config.rules import Rules
from frpcurate.config.yaml_writer import YamlEditor
from frpcurate.core.arrays import IndexArray
from frpcurate.core.precision import RELIABLE_DIGITS
from frpcurate.curation.answers.cells import compute_cell_ids, describe_cells
from frpcurate.curation.answers.findings import Line, create_answer, parse_action
from frpcurate.curation.answers.model import Answer, AnswerError
from frpcurate.curation.answers.rule_file import Change, Outcome
from frpcurate.curation.certification.redaction.excluded_rows import locate_rows
from frpcurate.curation.findings.identifiers import compute_finding_id
from frpcurate.curation.findings.kinds import DISCREPANCY_KIND
from frpcurate.curation.findings.suggested_decisions import dump_subjects

CELL_ACTIONS = ("ours", "theirs", "correct", "undo")
PAIR_ACTIONS = ("same", "different")
# The column that identifies the rule files of both sources, so that answers cannot go to the wrong one.
OWNERS_COLUMN = "rule_files"


def list_cell_questions(pair: PairComparison, max_count: int) -> pd.DataFrame:
    """Return the first `max_count` discrepancies of `pair`, with their `id` and their `subject` in source A.

    `ours` and `theirs` are the two values, both in the unit that source A is typed in.
    """
    source = pair.a
    cells = pair.cells.head(max_count)
    questions = pair.cell_table.head(max_count).reset_index(drop=True)
    if questions.empty:
        return questions
    rows = locate_rows(source.table.frame, _get_locations(questions, "a"))
    targets = describe_cells(
        source.table, source.audit and source.audit.ledger, rows, cells["column"].tolist()
    )

    ids = compute_cell_ids(DISCREPANCY_KIND, targets)
    targets = targets.assign(
        now=_format_values(questions["b_value"], source, targets["column"], rows),
        has_suggestion=True,
        accept=DISCREPANCY_KIND,
    )
    return questions.assign(
        ours=_format_values(questions["a_value"], source, targets["column"], rows),
        theirs=targets["now"],
        id=ids,
        subject=dump_subjects(targets),
        **{OWNERS_COLUMN: json.dumps([_identify_source(pair.a), _identify_source(pair.b)])},
    )


def list_pair_questions(pair: PairComparison) -> pd.DataFrame:
    """Return the pairs of rows of `pair` that are under review, with a `subject` that selects both rows."""
    questions = pair.matches[pair.matches["status"] == "review"].reset_index(drop=True)
    if questions.empty:
        return questions
    a_selectors = build_selectors(pair.a, locate_rows(pair.a.frame, _get_locations(questions, "a")).tolist())
    b_selectors = build_selectors(pair.b, locate_rows(pair.b.frame, _get_locations(questions, "b")).tolist())
    subjects = [
        json.dumps(RowPairDecision(a=a_selector, b=b_selector).model_dump(exclude_defaults=True))
        for a_selector, b_selector in zip(a_selectors, b_selectors, strict=True)
    ]
    return questions.assign(subject=subjects)


def _get_locations(table: pd.DataFrame, side: str) -> pd.DataFrame:
    return pd.DataFrame({"sheet": table[f"{side}_sheet"], "row": table[f"{side}_row"].astype("int64")})


def _format_values(
    values: pd.Series, source: ComparisonSource, columns: pd.Series, rows: IndexArray
) -> pd.Series:
    """Format `values`, which are in the units of the table of `source`, for its `rows` of `columns`."""
    cells = values.to_numpy(dtype=object)
    texts = np.full(len(cells), None, dtype=object)
    has_value = (values.notna() & (values != "")).to_numpy()
    for column in columns.unique():
        indices = np.flatnonzero(has_value & (columns == column).to_numpy())
        if source.is_number(column):
            numbers = source.table.convert_to_source_unit(column, cells[indices].astype(float), rows[indices])
            texts[indices] = [f"{number:.{RELIABLE_DIGITS}g}" for number in numbers.tolist()]
        else:
            texts[indices] = [str(cell) for cell in cells[indices]]
    return pd.Series(texts, dtype="str")


def _identify_source(source: ComparisonSource) -> str:
    if source.audit and source.audit.rules_text:
        return _identify_rules(parse_document(source.audit.rules_text, Rules, "rules.yaml").value)
    return ""


def _identify_rules(rules: Rules) -> str:
    """Return a hash of how `rules` read their source, which decisions do not change."""
    reading = rules.model_dump(include={"source", "table", "study", "specimen", "columns"})
    return compute_finding_id("rules", None, json.dumps(reading))


def parse_cell_answer(location: str, line: Line, rules: Rules) -> Answer:
    """Return the answer in the discrepancy `line` as an answer to a finding on the source of `rules`."""
    action = parse_action(line, CELL_ACTIONS)
    owners = json.loads(line.get(OWNERS_COLUMN) or "[]")
    if _identify_rules(rules) in set(owners[1:]) - set(owners[:1]):
        raise AnswerError(
            "these rules read the second source, but the answers are about the first. Pass the rule file of "
            "the first source, or compare again with the sources exchanged."
        )
    new_value = line.get("new_value", "")
    if action == "correct" and not new_value:
        raise AnswerError("correct needs a `new_value`. To take the other source's value, choose theirs.")
    if action != "correct" and new_value:
        raise AnswerError(f"it has a `new_value`, but the decision is {action}. Keep one of them.")
    finding_action = {"ours": "accept", "theirs": "correct"}.get(action, action)
    return create_answer(location, finding_action, line)


class PairRecorder:
    """Collects answers on pairs of rows for the decisions file `document`.

    With `replace`, an answer overrides a contrary entry of the file.
    """

    def __init__(self, document: Document[ComparisonDecisions], *, replace: bool = False) -> None:
        self._document = document
        self._replace = replace
        self._decisions = list(document.value.pairs)
        self._answer_locations: dict[int, str] = {}

    def record(self, location: str, line: Line) -> Change:
        """Record the answer in `line`, or raise an `AnswerError` if it is invalid or is in conflict."""
        action = parse_action(line, PAIR_ACTIONS)
        try:
            decision = RowPairDecision.model_validate(json.loads(line["subject"]))
        except ValidationError, json.JSONDecodeError:
            raise AnswerError(
                "its `subject` is empty or was edited. Take it from a new comparison."
            ) from None
        description = f"{decision.a.describe()} and {decision.b.describe()} are {action}"
        index = self._find_entry(decision)
        recorded = self._decisions[index]
        is_same = action == "same"
        outcome: Outcome = "added" if recorded.same is None else "unchanged"
        if recorded.same not in (None, is_same):
            other_location = self._answer_locations.get(index)
            if other_location or not self._replace:
                line_number = self._document.get_line_number(("pairs", index))
                conflict = other_location or f"{self._document.name}, line {line_number} (see --replace)"
                raise AnswerError(f"the answer that {description} conflicts with {conflict}.")
            outcome = "replaced"
        reason = _format_reason(line)
        if outcome == "unchanged" and recorded.why:
            reason = recorded.why
        elif outcome == "unchanged" and reason:
            outcome = "updated"
        updates = {"same": is_same, "why": reason} if reason or recorded.why else {"same": is_same}
        self._decisions[index] = recorded.model_copy(update=updates)
        self._answer_locations[index] = location
        return Change(outcome, description, location, bool(line.get("reason")))

    def dump(self) -> str:
        """Return the text of the decisions file with the answers, or its own text if they change nothing."""
        old_decisions = self._document.value.pairs
        if tuple(self._decisions) == old_decisions:
            return self._document.text
        editor = YamlEditor(self._document.text)
        for index, (old, new) in enumerate(zip(old_decisions, self._decisions, strict=False)):
            for key in ("same", "why"):
                if getattr(old, key) != getattr(new, key):
                    editor.set_value(("pairs", index, key), getattr(new, key))
        if new_decisions := self._decisions[len(old_decisions) :]:
            editor.append_items(("pairs",), new_decisions)
        return editor.dump()

    def _find_entry(self, decision: RowPairDecision) -> int:
        """Return the index of the entry for the rows of `decision`, after appending it if there is none."""
        for index, other in enumerate(self._decisions):
            if (other.a, other.b) in ((decision.a, decision.b), (decision.b, decision.a)):
                return index
        self._decisions.append(decision)
        return len(self._decisions) - 1


def _format_reason(line: Mapping[str, str]) -> str:
    """Return the reason in `line`, with its author and date, for which a pair's entry has no keys."""
    attribution = ", ".join(filter(None, [line.get("author"), line.get("date")]))
    return " ".join(filter(None, [line.get("reason"), attribution and f"({attribution})"]))
