"""The parameters of URLs and forms."""

import re
from typing import Literal, cast
from urllib.parse import urlencode

from starlette.datastructures import QueryParams

from frpcurate.api.review.queues import QueueFilter
from frpcurate.core.errors import FrpcurateError

MARKER_SEPARATOR = "; "
# A comma between digits is a decimal mark.
_MARKER_BOUNDARY = re.compile(r";|(?<!\d),|,(?!\d)")
_INDEX = re.compile(r"[0-9]{1,9}")
_ROW_RANGE = re.compile(r"([0-9]{1,9})(?:\s*(?:\W|to)\s*([0-9]{1,9}))?")
NO_HEADER = "none"


def parse_index(parameters: QueryParams, name: str) -> int:
    """Return the non-negative integer `name` among `parameters`, or raise a `FrpcurateError`."""
    if not _INDEX.fullmatch(text := parameters.get(name, "")):
        raise FrpcurateError(f"The parameter `{name}` must be a non-negative integer, not {text!r}.")
    return int(text)


def parse_filter(parameters: QueryParams) -> QueueFilter:
    """Return the filter of a queue that `parameters` give."""
    status = parameters.get("status")
    return QueueFilter(
        cast("Literal['open', 'settled']", status) if status in ("open", "settled") else "",
        parameters.get("severity", ""),
        parameters.get("kind", ""),
        parameters.get("text", "").strip(),
    )


def parse_markers(text: str) -> tuple[str, ...]:
    """Return the missing-value markers in `text`, which are separated by semicolons or commas."""
    return tuple(dict.fromkeys(filter(None, map(str.strip, _MARKER_BOUNDARY.split(text)))))


def parse_header_rows(text: str, row_count: int) -> range:
    """Return the zero-based rows that `text`, such as `3` or `2-3`, names on a sheet of `row_count` rows."""
    if text.strip().casefold() == NO_HEADER:
        return range(0)
    match = _ROW_RANGE.fullmatch(text.strip())
    if not (match and 1 <= int(match[1]) <= int(match[2] or match[1]) < row_count):
        raise FrpcurateError(
            f"{text!r} names no rows above the specimens. Type a row number such as 3, a range such as 2-3, "
            f"or {NO_HEADER}."
        )
    return range(int(match[1]) - 1, int(match[2] or match[1]))


def format_header_rows(rows: range) -> str:
    """Return the text that `parse_header_rows` reads as the zero-based `rows`."""
    if not rows:
        return NO_HEADER
    return f"{rows.start + 1}-{rows.stop}" if len(rows) > 1 else str(rows.stop)


def format_url(screen: str, **parameters: object) -> str:
    """Return the relative URL of `screen` with those of `parameters` that have a value."""
    query = urlencode({name: value for name, value in parameters.items() if value not in ("", None)})
    return f"{screen}?{query}" if query else screen
