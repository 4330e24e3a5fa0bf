"""Where a paper states a value, and what that says of a database cell."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from frpcurate.readers.pdf.pages import Box


class Status(StrEnum):
    """The result of checking one cell."""

    CONFIRMED = "confirmed"
    CONTRADICTED = "contradicted"
    IN_TEXT = "in-text"
    NOT_FOUND = "not-found"


class Location(NamedTuple):
    """A value on a page: the box `mark` within `region`, or else the offsets `span` in the page's text."""

    page: int
    mark: Box | None = None
    region: Box | None = None
    quarter_turns: int = 0
    span: tuple[int, int] | None = None


@dataclass(frozen=True)
class CellEvidence:
    """What a paper says of one cell. `value` is in the unit of the database's column."""

    status: Status
    value: float
    location: Location
    printed_text: str = ""
    explanation: str = ""
    """For a contradiction, a sentence on where the database's value may come from."""
