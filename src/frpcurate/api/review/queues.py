"""A queue of items by cause, with the status of each under the current decisions."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from frpcurate.api.review.items import Item, compute_pair_id
from frpcurate.comparison.decisions import RowPairDecision
from frpcurate.config.rules import Decision
from frpcurate.curation.answers.rule_file import get_selector_key
from frpcurate.curation.findings.frame import SEVERITIES

type Status = Literal["open", "corrected", "accepted", "excluded", "same", "different", "resolved"]


@dataclass(frozen=True, eq=False)
class ItemHistory:
    """The `items` that the checks reported under one reading, including those that decisions removed."""

    items: Mapping[str, Item] = frozendict()
    initial_ids: frozenset[str] = frozenset()
    """The items of the first check, which stay listed once they are gone."""
    current_ids: frozenset[str] = frozenset()
    """The items of the latest check."""
    answered_ids: frozenset[str] = frozenset()
    """The answer ids of the decisions that the latest check ran with."""

    def update(self, new_items: Sequence[Item], answered_ids: Iterable[str] = ()) -> ItemHistory:
        """Return this history after a check that gave `new_items`. A known item keeps its cause and rank."""
        causes = {item.cause: self.items[item.id].cause for item in new_items if item.id in self.items}
        items = dict(self.items)
        for item in new_items:
            cause = (
                self.items[item.id].cause if item.id in self.items else causes.setdefault(item.cause, item.id)
            )
            items[item.id] = item._replace(cause=cause)
        current_ids = frozenset(item.id for item in new_items)
        return ItemHistory(items, self.initial_ids or current_ids, current_ids, frozenset(answered_ids))


@dataclass(eq=False)
class DecisionIndex:
    """The current decisions by answer id, by corrected cell and by excluded row."""

    by_answer_id: dict[str, Decision | RowPairDecision] = field(default_factory=dict)
    corrections: dict[tuple[int, str], Decision] = field(default_factory=dict)
    exclusions: dict[int, Decision] = field(default_factory=dict)
    unchecked_cells: set[tuple[int, str]] = field(default_factory=set)
    """The corrected cells that the checks have yet to see."""

    @classmethod
    def from_decisions(
        cls,
        decisions: Sequence[Decision],
        pair_decisions: Sequence[RowPairDecision],
        checked_decisions: Sequence[Decision],
        rows_by_selector: Mapping[Hashable, list[int]],
    ) -> DecisionIndex:
        """Index `decisions` and `pair_decisions`. The latest checks ran with `checked_decisions`."""
        index = cls({compute_pair_id(pair): pair for pair in pair_decisions if pair.same is not None})
        checked_values = {(decision.finding, decision.now) for decision in checked_decisions}
        for decision in decisions:
            if decision.finding:
                index.by_answer_id[decision.finding] = decision
            if decision.accept:
                continue
            for row in rows_by_selector.get((get_selector_key(decision), decision.column), ()):
                if decision.exclude:
                    index.exclusions[row] = decision
                elif decision.column:
                    index.corrections[row, decision.column] = decision
                    if (decision.finding, decision.now) not in checked_values:
                        index.unchecked_cells.add((row, decision.column))
        return index

    def get_status(self, item: Item) -> Status | None:
        """Return the status that a decision gives `item`, or None if none bears on it."""
        decision = self.by_answer_id.get(item.answer_id)
        if isinstance(decision, RowPairDecision):
            return "same" if decision.same else "different"
        if decision:
            return "accepted" if decision.accept else "excluded" if decision.exclude else "corrected"
        repeats_excluded_row = item.kind == "duplicate-row" and item.other_row_index in self.exclusions
        is_excluded = item.row_index in self.exclusions or repeats_excluded_row
        return "resolved" if is_excluded or (item.row_index, item.column) in self.unchecked_cells else None


class Entry(NamedTuple):
    """An `item` of a queue, and its `status`."""

    item: Item
    status: Status

    @property
    def is_open(self) -> bool:
        return self.status == "open"


class QueueFilter(NamedTuple):
    """A selection of entries. An empty criterion selects all, except that `severity` then omits notes."""

    status: Literal["", "open", "settled"] = ""
    severity: str = ""
    kind: str = ""
    text: str = ""

    def matches(self, entry: Entry) -> bool:
        """Return whether `entry` meets all criteria."""
        item = entry.item
        if self.status and entry.is_open != (self.status == "open"):
            return False
        if self.severity != item.severity and (self.severity or (item.severity == "note" and not self.kind)):
            return False
        if self.kind and item.kind != self.kind:
            return False
        fields = (item.location, item.study, item.specimen, item.column, item.message)
        return not self.text or self.text.casefold() in "\n".join(fields).casefold()


@dataclass(frozen=True, eq=False)
class Queue:
    """The `entries` of a review by severity, with those of one cause together."""

    entries: Sequence[Entry]

    @classmethod
    def from_history(cls, history: ItemHistory, decisions: DecisionIndex) -> Queue:
        """List the items of `history` that are open, or that `decisions` settle."""
        entries_by_cause: dict[str, list[Entry]] = {}
        for item in history.items.values():
            status = decisions.get_status(item)
            # An item whose decision was just undone is open before the checks report it again.
            if not status and (item.id in history.current_ids or item.answer_id in history.answered_ids):
                status = "open"
            elif not status and item.id in history.initial_ids:
                status = "resolved"
            if status:
                entries_by_cause.setdefault(item.cause, []).append(Entry(item, status))
        causes = sorted(entries_by_cause.values(), key=lambda cause: SEVERITIES.index(cause[0].item.severity))
        return cls([entry for cause in causes for entry in cause])

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {entry.item.id: index for index, entry in enumerate(self.entries)}

    @cached_property
    def progress(self) -> tuple[int, int]:
        """Return the number of settled errors and warnings, and their total."""
        entries = self.select(QueueFilter())
        return sum(not entry.is_open for entry in entries), len(entries)

    def get_entry(self, item_id: str) -> Entry | None:
        """Return the entry of the item `item_id`, if it is listed."""
        return self.entries[self._indices[item_id]] if item_id in self._indices else None

    def select(self, criteria: QueueFilter) -> list[Entry]:
        """Return the entries that meet `criteria`."""
        return list(filter(criteria.matches, self.entries))

    def list_open_items(self, cause: str) -> list[Item]:
        """Return the open items of `cause`."""
        return [entry.item for entry in self.entries if entry.item.cause == cause and entry.is_open]

    def find_next_open(self, criteria: QueueFilter, previous_id: str = "") -> Entry | None:
        """Return the first open entry that meets `criteria` after `previous_id`, wrapping around."""
        start = self._indices.get(previous_id, -1) + 1
        entries = [*self.entries[start:], *self.entries[:start]]
        return next((entry for entry in entries if entry.is_open and criteria.matches(entry)), None)

    def count_open(self, severities: Collection[str]) -> int:
        """Return the number of open entries with one of `severities`."""
        return sum(entry.is_open and entry.item.severity in severities for entry in self.entries)
