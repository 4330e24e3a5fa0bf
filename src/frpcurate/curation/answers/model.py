"""An answer to a finding, and its conversion to a decision of a rule file."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from frpcurate.config.fields import ConfigModel
from frpcurate.config.rules import ColumnRule, Decision, Rules
from frpcurate.config.schema import Schema
from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.curation.reconciliation.values import parse_number, parse_quantity
from frpcurate.storage.tables import unescape_formula

ACTIONS = ("correct", "accept", "exclude", "undo")
# The `new_value` that clears a cell. A blank one takes the suggestion.
EMPTY_VALUE = "(empty)"
_EMPTY_VALUE_SPELLINGS = frozenset({EMPTY_VALUE, "empty", "null"})
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_AMBIGUOUS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class AnswerError(FrpcurateError):
    """An answer cannot be turned into a decision."""


class Subject(ConfigModel):
    """The `subject` of a finding: the selector of its row, its cell, and what an answer may do."""

    study: str | None = None
    specimen: str | None = None
    where: str | None = None
    occurrence: int | None = None
    all: bool = False
    column: str | None = None
    was: str | None = None
    now: str | None = None
    """The suggestion. If it is set and None, the suggestion is an empty cell."""
    numeric: bool = False
    accept: str | None = None
    """The kind of the finding, if it can be accepted."""

    @classmethod
    def parse(cls, text: str) -> Subject:
        """Parse the JSON `text`, or raise an `AnswerError`."""
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            raise AnswerError("its `subject` is empty or was edited. Take it from a new audit.") from None

    def get_selector(self) -> dict[str, object]:
        """Return the keys of a decision that select the row. It is empty if the finding has no row."""
        return self.model_dump(
            include={"study", "specimen", "where", "occurrence", "all"}, exclude_defaults=True
        )


class Answer(NamedTuple):
    """What a user entered for one finding. `location` names the file and the row, for messages."""

    location: str
    action: str
    subject: str
    finding_id: str = ""
    new_value: str = ""
    reason: str = ""
    author: str = ""
    date: str = ""

    def get_metadata(self) -> dict[str, str]:
        """Return the keys of a decision that say why, by whom, when and for which finding, if given."""
        metadata = {"why": self.reason, "author": self.author, "date": self.date, "finding": self.finding_id}
        return {key: value for key, value in metadata.items() if value}


@dataclass(frozen=True)
class DecisionFactory:
    """Creates the decisions for a source that is read with `rules` into `schema`."""

    rules: Rules
    schema: Schema

    def create_decision(self, answer: Answer) -> Decision:
        """Return the decision that `answer` makes, or raise an `AnswerError`."""
        subject = Subject.parse(answer.subject)
        selector = subject.get_selector()
        action: dict[str, object]
        if answer.action != "correct" and answer.new_value:
            raise AnswerError(f"it has a `new_value`, but the decision is {answer.action}. Keep one of them.")
        if answer.action == "accept":
            if not subject.accept:
                raise AnswerError("an error cannot be accepted. Correct the cell, or exclude the row.")
            action = {"accept": subject.accept} | subject.model_dump(include={"column"}, exclude_none=True)
        elif not selector:
            raise AnswerError("the finding is about no single row. Its message says how to settle it.")
        elif answer.action == "exclude":
            action = {"exclude": True}
        else:
            new_value = self._parse_new_value(answer.new_value, subject)
            action = {"column": subject.column, "was": subject.was, "now": new_value}
        return Decision.model_validate(selector | action | answer.get_metadata())

    def _parse_new_value(self, text: str, subject: Subject) -> str | None:
        """Return the `now` of a correction of `subject` to `text`. Blank `text` takes the suggestion."""
        if not subject.column:
            raise AnswerError("the finding is about a whole row, not a cell. Accept it, or exclude the row.")
        if not text:
            if "now" not in subject.model_fields_set:
                raise AnswerError(
                    f"there is no suggestion. Give a `new_value`, or {EMPTY_VALUE} for no value."
                )
            return subject.now
        if text.casefold() in _EMPTY_VALUE_SPELLINGS:
            return None
        text = unescape_formula(text)
        column_rule = self.rules.columns.get(subject.column, ColumnRule())
        if text in column_rule.codes:
            return text
        if subject.numeric:
            return self._parse_number(text, subject.column, column_rule)
        return self._parse_level(text, subject.column, column_rule)

    def _parse_number(self, text: str, column: str, column_rule: ColumnRule) -> str:
        if _AMBIGUOUS_COMMA.fullmatch(text):
            readings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
            raise AnswerError(f"{text} may be {readings}. Write one of those.")
        if _DECIMAL_COMMA.fullmatch(text):
            text = text.replace(",", ".")
        schema_column = self.schema.columns.get(column)
        unit = (schema_column and schema_column.unit) or column_rule.unit
        if np.isnan(parse_number(text)) and np.isnan(parse_quantity(text, unit)):
            raise AnswerError(f"{column} holds numbers, and {text!r} is not one.")
        return text

    def _parse_level(self, text: str, column: str, column_rule: ColumnRule) -> str:
        levels = self.schema.columns[column].levels if column in self.schema.columns else frozendict()
        spellings = [*column_rule.codes, *levels, *(word for words in levels.values() for word in words)]
        if levels and text.lower() not in map(str.lower, spellings):
            suggestion = suggest_choices(text, [*column_rule.codes, *levels])
            raise AnswerError(f"{text!r} is not a level of {column}. {suggestion}")
        return text
