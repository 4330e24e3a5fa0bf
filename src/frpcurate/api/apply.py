"""Record the answers to findings and discrepancies as decisions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import pandas as pd
from pydantic import BaseModel

from frpcurate.config.documents import (
    Document,
    create_document,
    read_document,
)
from frpcurate.config.fields import CONFIG_FORMAT_VERSION
from frpcurate.config.files import read_schema
from frpcurate.config.rules import Rules
from frpcurate.core.errors import ConfigError, FrpcurateError
from frpcurate.curation.answers.documents import edit_document
from frpcurate.curation.answers.findings import extract_answers, iterate_filled_lines
from frpcurate.curation.answers.model import Answer, AnswerError, DecisionFactory
from frpcurate.curation.answers.rule_file import Change, DecisionRecorder, Outcome
from frpcurate.readers.answer_tables import KEY_HEADERS, format_answer, read_answer_tables
from frpcurate.storage.config_files import replace_config_files
lazy from frpcurate.api.compare import DECISIONS_FILE, find_decisions_file
lazy from frpcurate.comparison.answers import PairRecorder, parse_cell_answer
lazy from frpcurate.comparison.decisions import ComparisonDecisions

type AnswersInput = str | PathLike[str] | pd.DataFrame

MAX_LISTED_ERRORS = 30


@dataclass(frozen=True, eq=False, repr=False)
class ApplyResult:
    """The result of `apply`: what each answer did, and the `paths` of the files that changed."""

    _changes: tuple[Change, ...]
    paths: tuple[Path, ...]

    @property
    def changes(self) -> pd.DataFrame:
        """Return the `outcome`, `description`, `location` and `has_reason` of each decision."""
        return pd.DataFrame(self._changes, columns=list(Change._fields))

    def summary(self) -> dict[str, Any]:
        """Return the JSON-serializable summary that `--json` prints."""
        counts = Counter(change.outcome for change in self._changes)
        return {
            **{outcome: counts[outcome] for outcome in get_args(Outcome.__value__)},
            "without_reason": sum(not change.has_reason for change in self._changes),
            "written": list(map(str, self.paths)),
        }

    def __repr__(self) -> str:
        return "<Applied answers: {added:,} added, {unchanged:,} unchanged>".format_map(self.summary())


def apply(
    *answers: AnswersInput,
    rules: str | PathLike[str] | None = None,
    decisions: str | PathLike[str] | None = None,
    replace: bool = False,
    encoding: str | None = None,
) -> ApplyResult:
    """Write the answers to findings or discrepancies into a rule file, as decisions.

    The file keeps its comments and order, and is replaced atomically. An answer that it already has
    changes nothing. If any answer is invalid or contradicts another, nothing is written.

    Parameters
    ----------
    *answers : str, path or DataFrame
        Filled-in copies of `findings.csv`, `annotated.xlsx` or `discrepancies.xlsx`, or rows of
        `AuditResult.findings` or `AuditResult.select_cell`. The columns `decision`, `new_value` and
        `reason` hold the answer; `applies_to`, `author` and `date` are optional.
    rules : str or path, optional
        The rule file to edit. Only answers on pairs of rows need none.
    decisions : str or path, optional
        The comparison's decisions file, for answers on pairs of rows. The default is the one beside
        `discrepancies.xlsx`. It is created if it does not exist.
    replace : bool, default False
        Whether an answer replaces a recorded decision that contradicts it.
    encoding : str, optional
        The encoding of a CSV file, such as "cp1252".

    Returns
    -------
    ApplyResult
        The outcome of each answer.

    Raises
    ------
    ConfigError
        If an answer or the rule file is invalid, or answers conflict. It lists them all.
    SourceError
        If a file of answers cannot be read.
    StorageError
        If a file cannot be written.

    Examples
    --------
    >>> import frpcurate as fc
    >>> rules = fc.audit(fc.example("shear-b"), rules="shear-b").save("draft") / "rules.yaml"
    >>> errors = fc.audit(fc.example("shear-b"), rules=rules).findings.query("severity == 'error'")
    >>> result = fc.apply(errors.assign(decision="exclude", reason="not in the paper"), rules=rules)
    >>> fc.audit(fc.example("shear-b"), rules=rules).passed
    True
    """
    if not answers:
        raise FrpcurateError("Pass at least one file or DataFrame of answers.")
    session = _Session(_read_rule_file(Path(rules)) if rules is not None else None, replace)
    for source in answers:
        for location_prefix, table in _read_tables(source, encoding):
            if "evidence" in table and "probability" in table:
                session.add_pair_answers(table, location_prefix, _choose_decisions_file(source, decisions))
            else:
                session.add_cell_answers(table, location_prefix)
    return session.commit()


def _read_rule_file(path: Path) -> Document[Rules]:
    if not path.is_file():
        raise ConfigError(
            f"{path} is no file. Pass the rule file to edit, such as the rules.yaml in the audit's directory."
        )
    return read_document(path, Rules).raise_for_errors()


def _read_tables(source: AnswersInput, encoding: str | None) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the tables of `source` as text, each with the prefix of its rows' locations."""
    if not isinstance(source, pd.DataFrame):
        tables = read_answer_tables(Path(source), encoding)
        for sheet, table in tables.items():
            yield (f"{source}, sheet {sheet}, " if len(tables) > 1 else f"{source}, "), table
    elif set(source.columns) >= KEY_HEADERS:
        yield "", source.astype(object).map(format_answer)
    else:
        raise FrpcurateError("A DataFrame of answers needs the columns `decision` and `subject`.")


def _choose_decisions_file(source: AnswersInput, decisions: str | PathLike[str] | None) -> Path | None:
    """Return `decisions`, or else the decisions file of the comparison that the file `source` lies in."""
    if decisions is not None or isinstance(source, pd.DataFrame):
        return find_decisions_file(decisions)
    # With three or more sources, each pair has a subdirectory.
    candidates = (directory / DECISIONS_FILE for directory in Path(source).absolute().parents[:2])
    return next(filter(Path.is_file, candidates), None)


@dataclass(eq=False)
class _Session:
    """The answers of one call of `apply`, for the rule file `rules`."""

    rules: Document[Rules] | None
    replace: bool
    answers: list[Answer] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    pair_files: dict[Path, tuple[Document[ComparisonDecisions], PairRecorder]] = field(default_factory=dict)

    def add_cell_answers(self, table: pd.DataFrame, location_prefix: str) -> None:
        """Collect the answers in `table`, which lists findings or discrepancies."""
        lines = list(iterate_filled_lines(table, location_prefix))
        if self.rules is None:
            if lines:
                raise ConfigError("Answers on cells go into a rule file. Name it with --rules.")
        elif "theirs" not in table:
            self.answers += extract_answers(table, location_prefix, self.errors)
        else:
            for location, line in lines:
                try:
                    self.answers.append(parse_cell_answer(location, line, self.rules.value))
                except AnswerError as error:
                    self.errors.append(f"{location}: {error}")

    def add_pair_answers(self, table: pd.DataFrame, location_prefix: str, path: Path | None) -> None:
        """Record the answers in `table`, which lists pairs of rows, for the decisions file at `path`."""
        for location, line in iterate_filled_lines(table, location_prefix):
            if path is None:
                raise ConfigError(
                    "Answers on pairs go into a comparison's decisions file. Name it with --decisions."
                )
            try:
                self.changes.append(self._get_pair_recorder(path.resolve()).record(location, line))
            except AnswerError as error:
                self.errors.append(f"{location}: {error}")

    def commit(self) -> ApplyResult:
        """Write all files, or raise a `ConfigError` that lists every invalid answer."""
        texts = {
            path: _validate_edit(document, recorder.dump())
            for path, (document, recorder) in self.pair_files.items()
        }
        if self.rules and self.rules.path:
            texts[self.rules.path] = _validate_edit(
                self.rules, self._record_answers(self.rules, self.rules.path)
            )
        _raise_for_errors(self.errors)
        replace_config_files(texts)
        return ApplyResult(
            tuple(self.changes), tuple(path for path, (old, new) in texts.items() if old != new)
        )

    def _record_answers(self, rules: Document[Rules], path: Path) -> str:
        """Return the text of `rules`, the file at `path`, with the collected answers."""
        factory = DecisionFactory(rules.value, read_schema(rules.value.schema_name, path.parent).value)
        recorder = DecisionRecorder(rules, replace=self.replace)
        # Removals come first, so that the result does not depend on the order of the lines.
        for answer in sorted(self.answers, key=lambda answer: answer.action != "undo"):
            try:
                if answer.action == "undo":
                    self.changes += recorder.remove(answer.finding_id, answer.location)
                else:
                    self.changes.append(recorder.record(factory.create_decision(answer), answer.location))
            except AnswerError as error:
                self.errors.append(f"{answer.location}: {error}")
        return recorder.dump()

    def _get_pair_recorder(self, path: Path) -> PairRecorder:
        if path not in self.pair_files:
            if path.exists():
                document = read_document(path, ComparisonDecisions).raise_for_errors()
            else:
                document = create_document(ComparisonDecisions(format=CONFIG_FORMAT_VERSION), path.name)
            self.pair_files[path] = (document, PairRecorder(document, replace=self.replace))
        return self.pair_files[path][1]


def _validate_edit[T: BaseModel](document: Document[T], new_text: str) -> tuple[str, str]:
    """Return the old and the new text of `document`, after checking that `new_text` can be read back."""
    return document.text, new_text if new_text == document.text else edit_document(document, new_text).text


def _raise_for_errors(errors: Sequence[str]) -> None:
    if errors:
        omitted_count = len(errors) - MAX_LISTED_ERRORS
        remainder = [f"... and {omitted_count:,} more."] if omitted_count > 0 else []
        heading = "Nothing was written. Correct these answers:"
        raise ConfigError("\n  ".join([heading, *errors[:MAX_LISTED_ERRORS], *remainder]))
