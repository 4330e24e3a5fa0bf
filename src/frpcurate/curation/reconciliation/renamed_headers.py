"""Suggestions for the references of a rule file whose header was renamed in the source."""

import re
from collections.abc import Iterable, Iterator, Sequence

from frpcurate.config.fields import ConfigErrorDetail
from frpcurate.curation.reconciliation.regions import TableRegion

MAX_LISTED_HEADERS = 8
_MISSING_NAME = "no header has its name"
_MISSING_COLUMN = re.compile(r"(.*?\bno column is (?:headed|named) (['\"]).*?\2\.)(.*)", re.DOTALL)


def suggest_renamed_headers(
    errors: Iterable[ConfigErrorDetail], regions: Sequence[TableRegion]
) -> Iterator[ConfigErrorDetail]:
    """Yield `errors`. One about a missing column suggests the headers of `regions` that no rule reads.

    A renamed header is always among those, however little it resembles the old one.
    """
    unread_headers = [
        header
        for region in regions
        for column in region.unlisted_columns
        if (header := region.headers.get_text(column))
    ]
    unread_headers = list(dict.fromkeys(unread_headers))
    for error in errors:
        match = _MISSING_COLUMN.fullmatch(error.message)
        is_column_reference = "from" in error.key_path or error.key_path[-1:] in (("column",), ("unit_from",))
        if unread_headers and match and is_column_reference:
            problem, _, suggestion = match.groups()
        elif unread_headers and _MISSING_NAME in error.message:
            problem = error.message
            suggestion = ""
        else:
            yield error
            continue
        # A close spelling is the best suggestion, unless another rule reads that column.
        if suggestion.startswith(" Did you mean") and any(
            repr(text) in suggestion for text in unread_headers
        ):
            yield error
        elif len(unread_headers) == 1:
            yield error._replace(message=f"{problem} Did you mean {unread_headers[0]!r}? No rule reads it.")
        else:
            listing = ", ".join(map(repr, unread_headers[:MAX_LISTED_HEADERS]))
            ellipsis = ", ..." if len(unread_headers) > MAX_LISTED_HEADERS else ""
            hint = f"If it was renamed, it is one of those that no rule reads: {listing}{ellipsis}."
            close_spelling = suggestion if suggestion.startswith(" Did you mean") else ""
            yield error._replace(message=f"{problem}{close_spelling} {hint}")
