"""Rendering of the screens. Every value is escaped."""

import shlex
from collections import Counter
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import QueryParams

from frpcurate.api.review.answers import describe_any_decision
from frpcurate.api.review.grid import describe_sheet_columns
from frpcurate.api.review.queues import QueueFilter
from frpcurate.api.review.reading import list_customary_units
from frpcurate.api.review.session import ReviewSession
from frpcurate.api.review.sheets import TableCell
from frpcurate.api.review.state import ReviewState
from frpcurate.config.files import list_bundled_files, load_schema
from frpcurate.core.precision import format_number, round_significant
from frpcurate.core.text import pluralize
from frpcurate.curation.answers.layout import DRAFTED_SCHEMA
from frpcurate.curation.answers.model import EMPTY_VALUE
from frpcurate.readers.decoding import EXAMPLE_ENCODINGS
from frpcurate.review_app.parameters import (
    MARKER_SEPARATOR,
    format_header_rows,
    format_url,
    parse_filter,
    parse_index,
)
from frpcurate.review_app.queue_page import build_queue_context

SCREENS = frozendict(reading="Reading", findings="Findings", compare="Compare", certify="Certify")
HISTORY_PAGE_SIZE = 100
MAX_LISTED_BLOCKERS = 12
MAX_OFFERED_REASONS = 8
FIELDS_PER_TABLE = 10


def render_screen(session: ReviewSession, screen: str, query: QueryParams) -> str:
    """Return the page of `screen` for `query`, or else the page that says why the source cannot be shown."""
    state = session.refresh()
    is_ready = bool(state.inputs and state.analysis) and not state.error
    context: dict[str, Any] = {
        "session": session,
        "state": state,
        "screen": screen,
        "is_ready": is_ready,
        "criteria": parse_filter(query),
        "location": "",
    }
    template = screen
    if not is_ready:
        template = "error" if state.error else "loading"
    elif screen == "reading":
        context |= _build_reading_context(state, query)
    elif screen == "certify":
        context |= _build_certify_context(state, query)
    else:
        template = "queue"
        context |= build_queue_context(state, "compare" if screen == "compare" else "findings", query)
    if is_ready:
        context["recent_reasons"] = _list_recent_reasons(state)
    return _create_environment().get_template(f"{template}.html").render(context)


def _build_reading_context(state: ReviewState, query: QueryParams) -> dict[str, Any]:
    """Return the variables of the Reading screen. `query` may select a `sheet`, a `column` and a `row`."""
    analysis = state.get_analysis()
    name = query.get("column", "")
    sheets = [analysis.sheets[sheet] for sheet in dict.fromkeys([*analysis.reading.sheets, *analysis.sheets])]
    sheets = [sheet for sheet in sheets if sheet.grid.sheet == query.get("sheet")] or sheets
    if "row" in query:
        positions = [sheet.locate_cell(TableCell(parse_index(query, "row"), name)) for sheet in sheets]
    else:
        positions = [sheet.locate_column(name) for sheet in sheets]
    index = next((index for index, position in enumerate(positions) if position), 0)
    return {
        "analysis": analysis,
        "reading": analysis.reading,
        "sheet": sheets[index],
        "sheet_columns": describe_sheet_columns(sheets[index]),
        "position": positions[index],
        "schema_titles": {name: load_schema(name).title for name in list_bundled_files("schemas")},
        "selected_name": "" if "row" in query else name,
    }


def _build_certify_context(state: ReviewState, query: QueryParams) -> dict[str, Any]:
    """Return the variables of the Certify screen. `query` may give the `start` of the history's page."""
    configuration = state.configuration
    errors = state.queues["findings"].select(QueueFilter("open", "error"))
    error_counts = Counter(entry.item.cause for entry in errors)
    first_errors = {entry.item.cause: entry.item for entry in reversed(errors)}
    history = [(index, decision, False) for index, decision in enumerate(configuration.rules.value.decisions)]
    pair_history = [
        (index, pair, True)
        for index, pair in enumerate(configuration.pairs.value.pairs)
        if pair.same is not None
    ]
    return {
        "audit": state.get_analysis().audit,
        "blockers": [(first_errors[cause], count) for cause, count in error_counts.items()],
        "error_row_count": len(state.list_row_errors()),
        "history": [*reversed(history), *reversed(pair_history)],
        "history_start": parse_index(query, "start") if "start" in query else 0,
    }


def _list_recent_reasons(state: ReviewState) -> list[str]:
    reasons = dict.fromkeys(
        decision.reason for decision in reversed(state.configuration.rules.value.decisions)
    )
    return list(filter(None, reasons))[:MAX_OFFERED_REASONS]


@cache
def _create_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("frpcurate.review_app"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        count="{:,}".format,
        pluralize=pluralize,
        number=format_number,
        round_significant=round_significant,
        describe=describe_any_decision,
        quote=shlex.quote,
    )
    environment.globals.update(
        SCREENS=SCREENS,
        DRAFTED_SCHEMA=DRAFTED_SCHEMA,
        EMPTY_VALUE=EMPTY_VALUE,
        EXAMPLE_ENCODINGS=EXAMPLE_ENCODINGS,
        FIELDS_PER_TABLE=FIELDS_PER_TABLE,
        HISTORY_PAGE_SIZE=HISTORY_PAGE_SIZE,
        MARKER_SEPARATOR=MARKER_SEPARATOR,
        MAX_LISTED_BLOCKERS=MAX_LISTED_BLOCKERS,
        format_header_rows=format_header_rows,
        format_url=format_url,
        list_customary_units=list_customary_units,
    )
    return environment
