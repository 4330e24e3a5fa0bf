"""The content of the two screens that show a queue: Findings and Compare."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams

from frpcurate.api.review import evidence
from frpcurate.api.review.items import PAIR_KIND, Item
from frpcurate.api.review.queues import Entry, QueueFilter
from frpcurate.api.review.state import QueueName, ReviewState
from frpcurate.config.schema import KEY_COLUMNS
from frpcurate.curation.answers.model import Subject
from frpcurate.review_app.parameters import format_url, parse_filter
from frpcurate.review_app.plots import create_column_plot

# The most causes, and the most items of the selected cause, that the list shows around the selection.
MAX_LISTED_CAUSES = 60
MAX_LISTED_ITEMS = 12


class Window[T](NamedTuple):
    """A part of a list: its `visible` elements, and those `before` and `after` them."""

    before: Sequence[T]
    visible: Sequence[T]
    after: Sequence[T]


class Cause(NamedTuple):
    """The `entries` of one cause that meet the filter."""

    entries: list[Entry]

    @property
    def open_count(self) -> int:
        return sum(entry.is_open for entry in self.entries)

    @property
    def first_entry(self) -> Entry:
        """Return the first open entry, or else the first."""
        return next((entry for entry in self.entries if entry.is_open), self.entries[0])


def build_queue_context(state: ReviewState, name: QueueName, query: QueryParams) -> dict[str, Any]:
    """Return the template variables of the queue `name`, with the filter and the item in `query`."""
    queue = state.queues[name]
    criteria = parse_filter(query)
    selected = queue.get_entry(query.get("item", "")) or queue.find_next_open(criteria)
    entries = [entry for entry in queue.entries if entry is selected or criteria.matches(entry)]
    causes = [Cause(list(group)) for _, group in groupby(entries, lambda entry: entry.item.cause)]
    index = entries.index(selected) if selected else -1
    cause_index = next((index for index, cause in enumerate(causes) if selected in cause.entries), 0)

    def format_item_url(entry: Entry | None) -> str:
        return format_url(name, **criteria._asdict(), item=entry and entry.item.id)

    context = {
        "queue": queue,
        "criteria": criteria,
        "is_filtered": criteria != QueueFilter(),
        "kind_counts": Counter(entry.item.kind for entry in queue.entries),
        "note_count": queue.count_open(["note"]),
        "causes": _cut_window(causes, cause_index, MAX_LISTED_CAUSES),
        "selected": selected,
        "previous_entry": entries[index - 1] if index > 0 else None,
        "next_entry": entries[index + 1] if index + 1 < len(entries) else None,
        "next_cause": causes[cause_index + 1] if selected and cause_index + 1 < len(causes) else None,
        "format_item_url": format_item_url,
        "location": format_item_url(selected),
    }
    if selected:
        cause_entries = causes[cause_index].entries
        context["cause_entries"] = _cut_window(cause_entries, cause_entries.index(selected), MAX_LISTED_ITEMS)
        context["cause_size"] = len(queue.list_open_items(selected.item.cause)) + (not selected.is_open)
        context |= _build_item_context(state, name, selected.item)
    return context


def _cut_window[T](elements: Sequence[T], index: int, size: int) -> Window[T]:
    """Return the window of `size` of `elements` that has `index` near its middle."""
    start = max(0, min(index - size // 2, len(elements) - size))
    return Window(elements[:start], elements[start : start + size], elements[start + size :])


def _build_item_context(state: ReviewState, name: QueueName, item: Item) -> dict[str, Any]:
    analysis = state.get_analysis()
    values = evidence.get_column_values(state, item)
    paper_cell = evidence.find_paper_cell(state, item)
    field_pairs = []
    if name == "compare" and state.comparison:
        field_pairs = evidence.pair_compared_rows(state, state.comparison, item)
    elif item.other_row_index is not None:
        field_pairs = evidence.pair_duplicate_rows(state, item)
    # The names come first, then the cell in question, then the other differences.
    field_pairs.sort(
        key=lambda pair: (
            pair.name not in ("row", *KEY_COLUMNS),
            pair.name != item.column,
            not pair.is_different,
        )
    )
    return {
        "item": item,
        "is_pair": item.kind == PAIR_KIND,
        "subject": None if item.kind == PAIR_KIND else Subject.parse(item.subject),
        "decision": state.decisions.by_answer_id.get(item.answer_id),
        "reported_decision_index": state.find_decision_index(item),
        "reading": next((column for column in analysis.reading.columns if column.name == item.column), None),
        "study_rows": evidence.get_study_rows(state, item),
        "column_values": values,
        "plot": values and create_column_plot(values),
        "field_pairs": field_pairs,
        "row_numbers": analysis.audit.table.frame["row"].array,
        "paper_cell": paper_cell,
        "paper_location": paper_cell and analysis.paper_locations[paper_cell],
    }
