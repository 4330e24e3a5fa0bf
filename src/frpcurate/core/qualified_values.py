"""Cells that qualify a number: a bound, a range, or a value with its uncertainty or its unit."""

import re
import unicodedata
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

CACHE_SIZE = 65_536
NUMBER_WITH_UNIT_PATTERN = re.compile(r"([-+\d.,]+)\s*([^\d\s.,].*)")

_NUMBER = r"[-+]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+| ?[x\u00d7*] ?10\^?[-+]?\d+)?"
_UNIT = r"(?: ?(?P<unit>(?:[^\W\d]|[%\u00b0\u2030]).*))?"
_FIRST = f"(?P<first>{_NUMBER})"
_SECOND = f"(?P<second>{_NUMBER})"
_QUALIFIED_START = re.compile(r"[\W\d]")
_POWER_OF_TEN = re.compile(r" ?[x\u00d7*] ?10\^?")
_SUPERSCRIPT = re.compile(r"[\u207a\u207b]?[\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+")
# A number with a leading zero is part of a date or a label, as in `01-05`.
_ZERO_PADDED = re.compile(r"0\d")


class Qualifier(StrEnum):
    """The way in which a cell qualifies its number."""

    UPPER_BOUND = "upper bound"
    LOWER_BOUND = "lower bound"
    RANGE = "range"
    UNCERTAINTY = "uncertainty"


_PATTERNS = {
    Qualifier.UPPER_BOUND: re.compile(rf"(?:<[<=]?|[\u2264\u2266\u2a7d]) ?{_FIRST}{_UNIT}"),
    Qualifier.LOWER_BOUND: re.compile(rf"(?:>[>=]?|[\u2265\u2267\u2a7e]) ?{_FIRST}{_UNIT}"),
    Qualifier.UNCERTAINTY: re.compile(rf"{_FIRST} ?\(?(?:\u00b1|\+/?-) ?{_SECOND}\)?{_UNIT}"),
    Qualifier.RANGE: re.compile(rf"{_FIRST}(?: ?%)? ?(?:[-~\u2013\u2014\u301c]|to|\.\.\.) ?{_SECOND}{_UNIT}"),
}


class QualifiedValue(NamedTuple):
    """The parts of a qualified cell, as the texts of numbers.

    `first` is the limit, the lower end or the value. `second` is the upper end or the uncertainty.
    `unit` is any text after the numbers.
    """

    qualifier: Qualifier
    first: str
    second: str | None
    unit: str | None


@lru_cache(maxsize=CACHE_SIZE)
def split_qualified_value(text: str) -> QualifiedValue | None:
    """Return the parts of `text` if it has a form such as `<1E-10`, `110-140` or `45 ± 2`, else None."""
    if not _QUALIFIED_START.match(text):
        return None
    text = unicodedata.normalize("NFKC", _SUPERSCRIPT.sub(r"^\g<0>", text)).replace("\u2212", "-")
    text = " ".join(text.split())
    for qualifier, pattern in _PATTERNS.items():
        if not (match := pattern.fullmatch(text)):
            continue
        parts = match.groupdict()
        first = _POWER_OF_TEN.sub("e", parts["first"])
        second = _POWER_OF_TEN.sub("e", parts["second"]) if "second" in parts else None
        if qualifier is Qualifier.RANGE and any(map(_ZERO_PADDED.match, (first, second or ""))):
            return None
        return QualifiedValue(qualifier, first, second, parts["unit"])
    return None
