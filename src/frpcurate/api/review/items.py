"""The items that a reviewer settles: findings, discrepancies and uncertain pairs, in one form."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from frpcurate.comparison.answers import list_cell_questions, list_pair_questions
from frpcurate.comparison.decisions import RowPairDecision
from frpcurate.comparison.discrepancies import TRANSCRIPTION_ERROR_KINDS
from frpcurate.comparison.pair import PairComparison
from frpcurate.config.documents import Document
from frpcurate.config.rules import Rules
from frpcurate.curation.certification.redaction.excluded_rows import locate_rows
from frpcurate.curation.findings.identifiers import compute_finding_id
from frpcurate.curation.findings.suggested_decisions import LIST_ITEM_PREFIX
from frpcurate.curation.pipeline import Audit

PAIR_KIND = "uncertain-pair"
# The most discrepancies that are listed, in descending priority.
MAX_DISCREPANCY_COUNT = 10_000
# Ends the id of a finding that its own correction did not remove, so that it can be answered again.
_CORRECTED_SUFFIX = "-corrected"
_ACCEPTED_SUMMARY = re.compile(r"Accepted( \(.*\))?: ", re.DOTALL)
# The note on a factor names the sources A and B.
_FACTOR_NOTE = re.compile(r"^A is (\S+ \w+) B\b")
_DECISION_LINE = re.compile(r"The decision on line (\d+) ")


class Item(NamedTuple):
    """One question to the reviewer. Text that is absent is an empty string."""

    id: str
    """Unique among the items of a queue."""
    answer_id: str
    """The id under which a decision on this item is recorded."""
    cause: str
    severity: str
    kind: str
    summary: str
    message: str
    subject: str
    row_index: int | None = None
    column: str = ""
    location: str = ""
    study: str = ""
    specimen: str = ""
    value: str = ""
    suggestion: str = ""
    other_row_index: int | None = None
    """The row that a duplicate repeats, or the row of the other source."""
    rule_fix: str = ""
    """The part of a rule file that settles the whole cause, if there is one."""
    decision_index: int | None = None
    """The index in the rule file of the decision that this finding is about."""


def list_finding_items(audit: Audit, rules: Document[Rules]) -> list[Item]:
    """Return an item for each finding of `audit` that no decision of `rules` accepts."""
    findings = audit.findings[~audit.findings["summary"].str.match(_ACCEPTED_SUMMARY.pattern)]
    has_row = findings["row"].notna()
    # A largely empty column has one error without a row, and a note for each cell. Here each is an error.
    is_gap = (findings["kind"] == "missing") & (findings["severity"] == "error") & ~has_row
    is_in_gap = findings["cause"].isin(findings.loc[is_gap, "cause"])
    row_indices = pd.Series(
        locate_rows(audit.table.frame, findings[has_row]), findings.index[has_row], object
    )
    findings = findings.assign(severity=findings["severity"].mask(is_in_gap, "error"), row_index=row_indices)
    original_rows = {
        row: original
        for rows, originals in reversed(audit.duplicate_rows)
        for row, original in zip(rows.tolist(), originals.tolist(), strict=True)
    }
    corrected_ids = {decision.finding for decision in rules.value.decisions if decision.is_correction}
    has_several_sheets = audit.table.frame["sheet"].nunique() > 1
    id_counts = Counter[str]()
    items = []
    for line in _iterate_lines(findings[~is_gap]):
        answer_id = line["id"] + (_CORRECTED_SUFFIX if line["id"] in corrected_ids else "")
        id_counts[answer_id] += 1
        row_index = None if line["row_index"] == "" else line["row_index"]
        item = Item(
            id=answer_id if id_counts[answer_id] == 1 else f"{answer_id}-{id_counts[answer_id]}",
            answer_id=answer_id,
            cause=str(line["cause"]),
            row_index=row_index,
            location=_format_location(line["sheet"] if has_several_sheets else "", line["cell"], line["row"]),
            other_row_index=original_rows.get(row_index) if line["kind"] == "duplicate-row" else None,
            rule_fix="" if line["fix"].startswith(LIST_ITEM_PREFIX) else line["fix"],
            decision_index=_find_decision_index(rules, line["summary"]),
            **{key: line[key] for key in ("severity", "kind", "summary", "message", "subject", "column")},
            **{key: line[key] for key in ("study", "specimen", "value", "suggestion")},
        )
        items.append(item)
    return items


def list_comparison_items(pair: PairComparison) -> list[Item]:
    """Return an item for each uncertain pair of rows of `pair`, and then for each discrepancy."""
    pair_questions = list_pair_questions(pair).sort_values("probability", ascending=False, ignore_index=True)
    items = [
        Item(
            id=(pair_id := compute_pair_id(RowPairDecision.model_validate(json.loads(line["subject"])))),
            answer_id=pair_id,
            cause=f"{line['a_study']}\n{line['b_study']}",
            severity="warning",
            kind=PAIR_KIND,
            summary=f"Rows that may be one test: {line['a_study']} and {line['b_study'] or pair.b.name}.",
            message=f"These rows are one test with a probability of {line['probability']:.0%}. "
            f"Evidence: {line['evidence']}.",
            location=f"row {line['a_row']}",
            **_describe_rows(line),
        )
        for line in _iterate_located_lines(pair, pair_questions)
    ]
    questions = list_cell_questions(pair, MAX_DISCREPANCY_COUNT)
    id_counts = Counter[str]()
    for line, column in zip(_iterate_located_lines(pair, questions), pair.cells["column"], strict=False):
        # The cells of an uncertain pair are asked about once the pair is settled.
        if line["status"] != "match":
            continue
        id_counts[line["id"]] += 1
        line["note"] = _FACTOR_NOTE.sub(r"ours is \1 theirs", line["note"])
        is_systematic = line["kind"] == "systematic"
        item = Item(
            id=line["id"] if id_counts[line["id"]] == 1 else f"{line['id']}-{id_counts[line['id']]}",
            answer_id=line["id"],
            cause="\n".join([line["kind"], column, line["note"] if is_systematic else ""]),
            severity="warning" if line["kind"] in TRANSCRIPTION_ERROR_KINDS else "note",
            kind=line["kind"],
            summary=f"{column} differs from {pair.b.name}" + (f": {line['note']}." if is_systematic else "."),
            message=_describe_discrepancy(line, pair),
            column=column,
            location=_format_location("", line["a_cell"], line["a_row"]),
            value=line["ours"],
            suggestion=line["theirs"],
            **_describe_rows(line),
        )
        items.append(item)
    return items


def compute_pair_id(decision: RowPairDecision) -> str:
    """Return the id of the pair of rows that `decision` is about."""
    return compute_finding_id(PAIR_KIND, None, json.dumps([decision.a.model_dump(), decision.b.model_dump()]))


def _iterate_lines(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yield each row of `table` by column name, with an empty string for a missing value."""
    names = list(table.columns)
    for values in table.astype(object).to_numpy(object, na_value="").tolist():
        yield dict(zip(names, values, strict=True))


def _iterate_located_lines(pair: PairComparison, questions: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yield each of `questions`, with the `a_index` and `b_index` of its rows in the tables of `pair`."""
    for side, source in (("a", pair.a), ("b", pair.b)) if len(questions) else ():
        rows = questions[f"{side}_row"].astype("int64")
        locations = pd.DataFrame({"sheet": questions[f"{side}_sheet"], "row": rows})
        questions = questions.assign(**{f"{side}_index": locate_rows(source.table.frame, locations)})
    return _iterate_lines(questions)


def _describe_rows(line: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of an item that identify the two rows of `line`."""
    return {
        "subject": line["subject"],
        "row_index": line["a_index"],
        "other_row_index": line["b_index"],
        "study": line["a_study"],
        "specimen": line["a_specimen"],
    }


def _describe_discrepancy(line: dict[str, Any], pair: PairComparison) -> str:
    values = f"We have {line['ours'] or 'no value'}, and {pair.b.name} has {line['theirs'] or 'no value'}"
    sentences = [f"{values}: {line['note']}." if line["note"] else f"{values}."]
    if suspect := line["looks_wrong"]:
        owner = "Ours" if suspect == "A" else "Theirs"
        sentences.append(f"{owner} looks wrong: {line['why']}".rstrip(".: ") + ".")
    return " ".join(sentences)


def _format_location(sheet: str, cell: str, row: object) -> str:
    location = cell or (f"row {row}" if row != "" else "")
    return f"{sheet}!{location}" if sheet and location else location


def _find_decision_index(rules: Document[Rules], summary: str) -> int | None:
    """Return the index of the decision of `rules` whose line `summary` names, if it names one."""
    if not (match := _DECISION_LINE.match(summary)):
        return None
    indices = range(len(rules.value.decisions))
    matches = [index for index in indices if rules.get_line_number(("decisions", index)) == int(match[1])]
    return matches[0] if len(matches) == 1 else None
