"""Extraction of the answers from a filled-in table of findings."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from frpcurate.core.errors import suggest_choices
from frpcurate.curation.answers.model import ACTIONS, Answer, AnswerError, Subject

SCOPE_COLUMN = "applies_to"
SINGLE_SCOPE = "this finding"
CAUSE_SCOPE = "whole cause"
# A table that omits findings has this column, with the number of findings of each line's cause.
CAUSE_SIZE_COLUMN = "cause_size"

type Line = Mapping[str, str]


def iterate_filled_lines(table: pd.DataFrame, location_prefix: str) -> Iterator[tuple[str, Line]]:
    """Yield the location and the cells of each line of `table` that has a decision or a new value."""
    is_filled = (table[table.columns.intersection(["decision", "new_value"])] != "").any(axis=1)
    filled = table[is_filled]
    for row_number, line in zip(filled.index, filled.to_dict("records"), strict=True):
        yield f"{location_prefix}row {row_number}", line


def parse_action(line: Line, actions: Sequence[str]) -> str:
    """Return the `decision` of `line`, or raise an `AnswerError` if it is not one of `actions`."""
    action = line["decision"].casefold()
    if not action:
        raise AnswerError("it has a `new_value` but no `decision`. Choose correct.")
    if action not in actions:
        raise AnswerError(f"{line['decision']!r} is no decision. {suggest_choices(action, actions)}")
    return action


def create_answer(location: str, action: str, line: Line) -> Answer:
    """Return the answer `action` with the other cells of `line`."""
    return Answer(
        location=location,
        action=action,
        subject=line["subject"],
        finding_id=line.get("id", ""),
        new_value=line.get("new_value", ""),
        reason=line.get("reason", ""),
        author=line.get("author", ""),
        date=line.get("date", ""),
    )


def extract_answers(table: pd.DataFrame, location_prefix: str, errors: list[str]) -> list[Answer]:
    """Return the answers in the findings `table`, and append a message to `errors` for each invalid one.

    An answer for a whole cause is repeated for each finding of it that has no answer of its own.
    """
    answers = []
    for location, line in iterate_filled_lines(table, location_prefix):
        try:
            answer = create_answer(location, parse_action(line, ACTIONS), line)
            is_gap = _is_column_gap(line)
            if not is_gap:
                answers.append(answer)
            if is_gap or _covers_cause(line):
                answers += _repeat_for_cause(answer, line, table)
        except AnswerError as error:
            errors.append(f"{location}: {error}")
    return answers


def _is_column_gap(line: Line) -> bool:
    """Return whether `line` is the one error that stands for the empty cells of a column."""
    return line.get("kind") == "missing" and not Subject.parse(line["subject"]).get_selector()


def _covers_cause(line: Line) -> bool:
    scope = line.get(SCOPE_COLUMN, "").casefold() or SINGLE_SCOPE
    if scope not in (SINGLE_SCOPE, CAUSE_SCOPE, "cause"):
        raise AnswerError(f"`{SCOPE_COLUMN}` is {scope!r}. Write {CAUSE_SCOPE!r}, or leave it empty.")
    return scope != SINGLE_SCOPE


def _repeat_for_cause(answer: Answer, line: Line, table: pd.DataFrame) -> list[Answer]:
    """Return `answer` for each unanswered line of `table` that has the cause of `line`."""
    if not line.get("cause"):
        raise AnswerError("it has no `cause`, so its other findings are unknown. Restore that column.")
    cause_lines = table[table["cause"] == line["cause"]]
    cause_size = line.get(CAUSE_SIZE_COLUMN, "")
    if cause_size.isdecimal() and int(cause_size) > len(cause_lines):
        raise AnswerError(
            f"the sheet has {len(cause_lines):,} of the {int(cause_size):,} findings of this cause. "
            "Answer it in findings.csv, which has them all."
        )
    unanswered = cause_lines[cause_lines["decision"] == ""]
    return [
        answer._replace(
            location=f"{answer.location} (for row {row_number})",
            subject=other["subject"],
            finding_id=other.get("id", ""),
        )
        for row_number, other in zip(unanswered.index, unanswered.to_dict("records"), strict=True)
        if not _is_column_gap(other)
    ]
