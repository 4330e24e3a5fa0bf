"""The conversion of answers to items and cells into new configurations. Nothing here parses a rule file."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from frpcurate.api.review.configuration import Configuration
from frpcurate.api.review.items import PAIR_KIND, Item
from frpcurate.api.review.sheets import TableCell
from frpcurate.comparison.answers import PAIR_ACTIONS, PairRecorder, parse_cell_answer
from frpcurate.comparison.decisions import RowPairDecision
from frpcurate.comparison.row_selectors import SourceRowSelector
from frpcurate.config.documents import create_document
from frpcurate.config.rules import Decision
from frpcurate.config.yaml_lines import edit_list
from frpcurate.curation.answers.cells import describe_cell
from frpcurate.curation.answers.documents import edit_document
from frpcurate.curation.answers.findings import create_answer, parse_action
from frpcurate.curation.answers.model import EMPTY_VALUE, AnswerError, DecisionFactory
from frpcurate.curation.answers.rule_file import (
    ConflictError,
    DecisionRecorder,
    describe_decision,
    get_selector_key,
)
from frpcurate.curation.pipeline import Audit

_FINDING_ACTIONS = ("correct", "accept", "exclude")


@dataclass(frozen=True)
class Response:
    """What the user answered: a `decision` as in `apply`, with its `new_value` and `reason`."""

    decision: str
    new_value: str = ""
    reason: str = ""

    def create_line(self, item: Item) -> dict[str, str]:
        """Return the line of a table of answers that gives this response to `item`."""
        return {
            "decision": self.decision,
            "new_value": self.new_value.strip() if self.decision == "correct" else "",
            "reason": self.reason.strip(),
            "id": item.answer_id,
            "subject": item.subject,
        }


class Outcome(NamedTuple):
    """A new `configuration`, a `description` of its change, and the rows that its new decisions select."""

    configuration: Configuration
    description: str
    rows_by_selector: dict[Hashable, list[int]]


def create_cell_item(audit: Audit, cell: TableCell, decision: str) -> Item:
    """Return an item for `decision` on `cell` of the table of `audit`, which need have no finding."""
    if cell.column not in audit.table.origins or not 0 <= cell.row_index < len(audit.table):
        raise AnswerError(f"The table has no cell in column {cell.column!r} at the index {cell.row_index}.")
    line = describe_cell(audit, cell.row_index, cell.column).fillna({"value": EMPTY_VALUE}).iloc[0]
    # Excluding the row must not replace a correction of the cell.
    answer_id = line["id"] if decision == "correct" else f"{line['id']}-row"
    return Item(
        id=answer_id,
        answer_id=answer_id,
        cause="",
        severity="note",
        kind="cell",
        summary="",
        message="",
        subject=line["subject"],
        row_index=cell.row_index,
        column=cell.column,
        value=line["value"],
    )


def record_responses(
    configuration: Configuration, items: Sequence[Item], response: Response, *, replace_decisions: bool
) -> Outcome:
    """Record `response` for each of `items`, which are all pairs or all not, or raise an `AnswerError`."""
    if items[0].kind == PAIR_KIND:
        return _record_pairs(configuration, items, response, replace_decisions=replace_decisions)
    rules = configuration.rules
    factory = DecisionFactory(rules.value, configuration.schema.value)
    recorder = DecisionRecorder(rules, replace=replace_decisions)
    rows_by_selector: dict[Hashable, list[int]] = {}
    descriptions = []
    for item in items:
        line = response.create_line(item)
        if response.decision in ("ours", "theirs"):
            answer = parse_cell_answer(item.location, line, rules.value)
        else:
            answer = create_answer(item.location, parse_action(line, _FINDING_ACTIONS), line)
        try:
            decision = factory.create_decision(answer)
        except AnswerError as error:
            raise AnswerError(f"{item.location}: {error}") if len(items) > 1 else error from None
        descriptions.append(recorder.record(decision, item.location).description)
        if item.row_index is not None and not decision.accept:
            rows_by_selector.setdefault((get_selector_key(decision), decision.column), []).append(
                item.row_index
            )
    return Outcome(_dump_rules(configuration, recorder), _summarize(descriptions), rows_by_selector)


def remove_decision(configuration: Configuration, index: int) -> Configuration:
    """Return `configuration` without the decision at `index` of its rules."""
    recorder = DecisionRecorder(configuration.rules)
    recorder.remove_at(index)
    return _dump_rules(configuration, recorder)


def remove_pair_decision(configuration: Configuration, index: int) -> Configuration:
    """Return `configuration` without the decision at `index` among those on pairs."""
    pairs = configuration.pairs
    text = edit_list(pairs.text, "pairs", len(pairs.value.pairs), [index], [])
    return replace(configuration, pairs=edit_document(pairs, text))


def describe_any_decision(decision: Decision | RowPairDecision) -> str:
    """Describe `decision`, of a rule file or on a pair of rows, in a phrase that starts with a verb."""
    if isinstance(decision, Decision):
        return describe_decision(decision)
    relation = "one test" if decision.same else "different tests"
    return f"treat {_describe_row(decision.a)} and {_describe_row(decision.b)} as {relation}"


def _describe_row(selector: SourceRowSelector) -> str:
    return f"the row of {selector.source} ({selector.describe()})" if selector.source else selector.describe()


def _dump_rules(configuration: Configuration, recorder: DecisionRecorder) -> Configuration:
    rules = configuration.rules
    value = rules.value.model_copy(update={"decisions": recorder.decisions})
    return replace(configuration, rules=edit_document(rules, recorder.dump(), value))


def _record_pairs(
    configuration: Configuration, items: Sequence[Item], response: Response, *, replace_decisions: bool
) -> Outcome:
    pairs = configuration.pairs
    document = pairs if pairs.text else create_document(pairs.value, pairs.name)
    recorder = PairRecorder(document, replace=replace_decisions)
    descriptions = []
    for item in items:
        try:
            recorder.record(item.location, response.create_line(item))
        except AnswerError as error:
            raise ConflictError(str(error)) if response.decision in PAIR_ACTIONS else error from None
        pair = RowPairDecision.model_validate_json(item.subject)
        descriptions.append(
            describe_any_decision(pair.model_copy(update={"same": response.decision == "same"}))
        )
    return Outcome(
        replace(configuration, pairs=edit_document(pairs, recorder.dump())), _summarize(descriptions), {}
    )


def _summarize(descriptions: Sequence[str]) -> str:
    other_count = len(descriptions) - 1
    return descriptions[0] + (f", and {other_count:,} more" if other_count else "")
