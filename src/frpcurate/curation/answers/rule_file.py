"""Recording of decisions in the text of a rule file, with duplicates merged and conflicts detected."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from frpcurate.config.documents import Document
from frpcurate.config.rules import Decision, Rules
from frpcurate.config.yaml_lines import edit_list
from frpcurate.config.yaml_writer import YamlEditor
from frpcurate.curation.answers.model import AnswerError
from frpcurate.curation.reconciliation.decisions import SelectorKey
from frpcurate.curation.reconciliation.values import parse_number

METADATA_SEPARATOR = "; "

type Outcome = Literal["added", "updated", "replaced", "removed", "unchanged"]


class ConflictError(AnswerError):
    """An answer contradicts another answer, or a recorded decision."""


class Change(NamedTuple):
    """The `outcome` of the answer at `location`, and a `description` of its decision."""

    outcome: Outcome
    description: str
    location: str
    has_reason: bool = True


@dataclass(eq=False)
class _LocatedDecision:
    """A `decision` at `index` in the file, or else a new one from the answer at `location`."""

    decision: Decision
    location: str = ""
    index: int | None = None
    is_removed: bool = False


class DecisionRecorder:
    """Collects changes to the decisions of `document`. With `replace`, they override conflicting entries."""

    def __init__(self, document: Document[Rules], *, replace: bool = False) -> None:
        self._document = document
        self._replace = replace
        self._entries: list[_LocatedDecision] = []
        self._entries_by_key: dict[Hashable, list[_LocatedDecision]] = defaultdict(list)
        for index, decision in enumerate(document.value.decisions):
            self._add_entry(_LocatedDecision(decision, index=index))

    @property
    def decisions(self) -> tuple[Decision, ...]:
        """Return the decisions of the rule file with the changes."""
        return tuple(entry.decision for entry in self._entries if not entry.is_removed)

    def record(self, decision: Decision, location: str) -> Change:
        """Record `decision`, which was made at `location`, or raise a `ConflictError`."""
        related_entries = self._find_related_entries(decision)
        conflicts = [entry for entry in related_entries if _are_conflicting(entry.decision, decision)]
        for entry in conflicts:
            if entry.index is None or not self._replace:
                fix = "Remove one of them." if entry.index is None else "Remove it, or pass --replace."
                raise ConflictError(
                    f"the answer to {describe_decision(decision)} conflicts with {self._locate(entry)}, "
                    f"which says to {describe_decision(entry.decision)}. {fix}"
                )
            entry.is_removed = True
        outcome: Outcome = "replaced" if conflicts else "added"
        duplicate = next(
            (entry for entry in related_entries if _are_equivalent(entry.decision, decision)), None
        )
        if duplicate:
            merged = _merge_metadata(duplicate.decision, decision)
            if not conflicts:
                outcome = "unchanged" if merged == duplicate.decision else "updated"
            decision = duplicate.decision = merged
        else:
            self._add_entry(_LocatedDecision(decision, location))
        return Change(outcome, describe_decision(decision), location, bool(decision.reason))

    def remove(self, finding_id: str, location: str) -> Iterator[Change]:
        """Remove the decisions that answer the finding `finding_id`, as `location` requests."""
        entries = [entry for entry in self._entries_by_key[finding_id] if not entry.is_removed]
        for entry in entries:
            entry.is_removed = True
            yield Change("removed", describe_decision(entry.decision), location)
        if not entries:
            yield Change("unchanged", f"undo {finding_id}, which has no decision", location)

    def remove_at(self, index: int) -> None:
        """Remove the decision at `index` in the file."""
        self._entries[index].is_removed = True

    def dump(self) -> str:
        """Return the text of the rule file with the changes, or its own text if there are none."""
        old_decisions = self._document.value.decisions
        if self.decisions == old_decisions:
            return self._document.text
        removed_indices = [index for index in range(len(old_decisions)) if self._entries[index].is_removed]
        new_entries = self._entries[len(old_decisions) :]
        new_decisions = [entry.decision for entry in new_entries if not entry.is_removed]
        return edit_list(
            self._dump_metadata(), "decisions", len(old_decisions), removed_indices, new_decisions
        )

    def _dump_metadata(self) -> str:
        """Return the text of the rule file with the reasons, authors and dates that were added."""
        updates = {
            ("decisions", index, key): value
            for index, old_decision in enumerate(self._document.value.decisions)
            if self._entries[index].decision is not old_decision
            for key, value in self._entries[index].decision
            if value != getattr(old_decision, key)
        }
        if not updates:
            return self._document.text
        editor = YamlEditor(self._document.text)
        for key_path, value in updates.items():
            editor.set_value(key_path, value)
        return editor.dump()

    def _locate(self, entry: _LocatedDecision) -> str:
        """Return the location of `entry`, for a message."""
        if entry.index is None:
            return entry.location
        return f"{self._document.name}, line {self._document.get_line_number(('decisions', entry.index))}"

    def _add_entry(self, entry: _LocatedDecision) -> None:
        self._entries.append(entry)
        for key in _list_keys(entry.decision):
            self._entries_by_key[key].append(entry)

    def _find_related_entries(self, decision: Decision) -> list[_LocatedDecision]:
        """Return the entries that have the selector of `decision`, or answer its finding."""
        entries = dict.fromkeys(entry for key in _list_keys(decision) for entry in self._entries_by_key[key])
        return [entry for entry in entries if not entry.is_removed]


def describe_decision(decision: Decision) -> str:
    """Describe `decision` in a phrase, such as `correct fc of Doe 2004, B2 from 3.5 to 35`."""
    condition = decision.where and f"where {decision.where}"
    occurrence = decision.occurrence and f"occurrence {decision.occurrence}"
    row = ", ".join(part for part in (decision.study, decision.specimen, condition, occurrence) if part)
    if decision.where and not (decision.study or decision.specimen):
        row = f"the row {row}"
    if decision.exclude:
        return f"exclude {row}"
    subject = " of ".join(filter(None, [decision.column, row])) or "the source"
    if decision.accept:
        return f"accept {decision.accept} in {subject}"
    return f"correct {subject} from {decision.was or 'empty'} to {decision.now or 'empty'}"


def get_selector_key(decision: Decision) -> Hashable:
    """Return a key that is equal for decisions with the same selector as `decision`."""
    return SelectorKey.from_decision(decision), decision.occurrence


def _list_keys(decision: Decision) -> list[Hashable]:
    """Return the keys under which decisions that may repeat or contradict `decision` are found."""
    keys: list[Hashable] = [decision.finding] if decision.finding else []
    if decision.has_selector or not decision.finding:
        keys.append(get_selector_key(decision))
    return keys


def _is_same_value(left: str | None, right: str | None) -> bool:
    return left == right or parse_number(left) == parse_number(right)


def _are_equivalent(left: Decision, right: Decision) -> bool:
    """Return whether the related decisions `left` and `right` have the same effect."""
    if left.accept or right.accept:
        # The selectors may be the two rows of one duplicate.
        return (left.accept, left.column) == (right.accept, right.column)
    if get_selector_key(left) != get_selector_key(right) or left.exclude != right.exclude:
        return False
    has_same_values = _is_same_value(left.was, right.was) and _is_same_value(left.now, right.now)
    return left.exclude or (left.column == right.column and has_same_values)


def _are_conflicting(left: Decision, right: Decision) -> bool:
    """Return whether the related decisions `left` and `right` settle one finding or cell differently."""
    if _are_equivalent(left, right):
        return False
    is_same_finding = bool(left.finding) and left.finding == right.finding
    is_same_cell = left.is_correction and right.is_correction and left.column == right.column
    return is_same_finding or is_same_cell


def _merge_metadata(recorded: Decision, new: Decision) -> Decision:
    """Return `recorded` with the reason, author and date of the equivalent decision `new` added."""
    updates = {}
    for key, recorded_text, new_text in (
        ("why", recorded.reason, new.reason),
        ("author", recorded.author, new.author),
        ("date", recorded.date, new.date),
    ):
        padded_text = f"{METADATA_SEPARATOR}{recorded_text}{METADATA_SEPARATOR}"
        if new_text and f"{METADATA_SEPARATOR}{new_text}{METADATA_SEPARATOR}" not in padded_text:
            updates[key] = METADATA_SEPARATOR.join(filter(None, [recorded_text, new_text]))
    return recorded.model_copy(update=updates)
