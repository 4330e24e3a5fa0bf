"""Numbers as papers print them."""

import re
import unicodedata
from typing import NamedTuple

_FULL_WIDTH_OFFSET = 0xFEE0
_CHARACTER_MAP = str.maketrans(
    {chr(code + _FULL_WIDTH_OFFSET): chr(code) for code in range(ord("!"), ord("~") + 1)}
    | dict.fromkeys("\u00a0\u2009\u202f\u3000", " ")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212\ufffe\x02", "-")
    | dict.fromkeys("\u00b7\u2219\u22c5\u2022\u30fb", ".")
    | dict.fromkeys("\u2032\u2019\u2018\u00b4", "'")
    | {"\u00d7": "x", "\u2217": "*", "\u2044": "/"}
)
_NUMBER = r"(?:\d+(?:[.,]\d+)*|[.]\d+)"
_UNIT_SUFFIX = r"(?: ?(?:%|mm|cm|m|in\.?|[MGk]Pa|[kM]N|[kp]si|kips?|°C?|◦C|K|HV|[μµ]m))?"
_FOOTNOTE_SUFFIX = r"(?: ?(?:[*†‡§#]+|[a-e]\)?|\[\d+\]))?"
_ONE_VALUE = rf"[~≈Φφ∅Ø]?-?{_NUMBER}(?: ?(?:±|\+/?-) ?{_NUMBER})?{_UNIT_SUFFIX}{_FOOTNOTE_SUFFIX}"
_NUMERIC_CELL = re.compile(rf"\(?{_ONE_VALUE}\)?(?: ?[x/*@(;] ?{_ONE_VALUE}\)?){{0,3}}{_FOOTNOTE_SUFFIX}")
_VALUE = re.compile(rf"(-?{_NUMBER})(?: ?(?:±|\+/?-) ?{_NUMBER})?(?: ?\[\d+\])?")
_GROUPED_BY_COMMAS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_GROUPED_BY_POINTS = re.compile(r"-?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(?:\d+,(?:\d{1,2}|\d{4,})|0,\d+)(?![\d,]|\.\d)")
_DECIMAL_POINT = re.compile(r"\d\.\d")


class PrintedNumber(NamedTuple):
    """A number, and the size of its last printed digit."""

    value: float
    resolution: float


def normalize_text(text: str) -> str:
    """Return `text` with full-width forms, dashes and raised decimal points as ASCII characters."""
    if text.isascii() and "\x02" not in text:
        return text
    return unicodedata.normalize("NFKC", text).translate(_CHARACTER_MAP)


def normalize_characters(text: str) -> str:
    """Return `text` normalized one character at a time, so that offsets into it stay valid."""
    return text.translate(_CHARACTER_MAP)


def has_decimal_commas(text: str) -> bool:
    """Return whether more numbers of `text` have a decimal comma than a decimal point."""
    return len(_DECIMAL_COMMA.findall(text)) > len(_DECIMAL_POINT.findall(text))


def has_decimal_comma(text: str) -> bool:
    """Return whether `text` has a comma that cannot be a thousands separator."""
    return _DECIMAL_COMMA.search(text) is not None


def is_numeric_cell(text: str) -> bool:
    """Return whether `text` is a number, or several such as `150x300` and `31.4 (4550)`."""
    return _NUMERIC_CELL.fullmatch(text) is not None


def parse_number(text: str, uses_decimal_commas: bool = False) -> PrintedNumber | None:
    """Parse `text`. `uses_decimal_commas` decides whether `1,250` is above a thousand."""
    if uses_decimal_commas and _GROUPED_BY_POINTS.fullmatch(text):
        text = text.replace(".", "")
    elif not uses_decimal_commas and _GROUPED_BY_COMMAS.fullmatch(text):
        text = text.replace(",", "")
    text = text.replace(",", ".")
    if text.count(".") > 1:
        return None
    return PrintedNumber(float(text), 10.0 ** -len(text.partition(".")[2]))


def parse_cell(text: str, uses_decimal_commas: bool) -> list[PrintedNumber | None]:
    """Return the numbers of the table cell `text`, without tolerances; none if it holds other text."""
    if not is_numeric_cell(text):
        return []
    return [parse_number(match[1], uses_decimal_commas) for match in _VALUE.finditer(text)]
