"""The normalization of headers for comparison with the symbols of a schema or the glossary."""
# ruff: noqa: RUF001

import re
import unicodedata
from enum import Enum
from functools import cache

# A longer header is a word, whose first letter is not Greek.
MAX_SYMBOL_LENGTH = 5
_GREEK_NAMES = {
    "α": "alpha",
    "β": "beta",
    "ρ": "rho",
    "θ": "theta",
    "ε": "eps",
    "σ": "sigma",
    "τ": "tau",
    "δ": "delta",
}
# A Greek letter typed in the Symbol font is stored as a Latin one.
_SYMBOL_FONT_LETTERS = {"a": "α", "b": "β", "r": "ρ", "q": "θ", "e": "ε", "s": "σ", "t": "τ", "d": "δ"}
_TRANSLATION = str.maketrans(_GREEK_NAMES | dict.fromkeys("′`’´", "'") | dict.fromkeys("_ ,.{}$\\-", ""))
_TOKEN = re.compile(r"[^\s,;:()\[\]]+")
_QUALIFIER_SUFFIX = re.compile(r"[_ ,]+(?:test|exp|meas|cyl|cylinder|mean|avg)\.?$", re.IGNORECASE)
_FROM_FIRST_BRACKET = re.compile(r"\s*[(\[].*")
_PARENTHESIZED = re.compile(r"\(([^()]+)\)")


class Derivation(Enum):
    """How a symbol is derived from a header."""

    WHOLE = "the whole header"
    PART = "the header without a qualifier, a description or a symbol"
    SYMBOL_FONT = "the header with its first letter read as Greek"


def normalize_symbol(text: str) -> str:
    """Return `text` with Greek letters spelled out, one kind of prime, and no separators or TeX markup."""
    return unicodedata.normalize("NFKC", text).translate(_TRANSLATION)


@cache
def list_header_symbols(stem: str) -> tuple[tuple[str, Derivation], ...]:
    """Return the normalized symbols that `stem`, a header without its unit, may stand for."""
    parts = [_QUALIFIER_SUFFIX.sub("", stem), _FROM_FIRST_BRACKET.sub("", stem)]
    *description, last_token = _TOKEN.findall(stem) or [""]
    if description:
        # The symbol follows its description, as in `Web width bw` or `Web width (bw)`.
        parts += [last_token, *_PARENTHESIZED.findall(stem)]
    if len(description) > 1:
        parts.append(stem[: stem.rindex(last_token)].rstrip("(["))
    candidates = [(stem, Derivation.WHOLE), *((part, Derivation.PART) for part in parts)]
    if stem[:1] in _SYMBOL_FONT_LETTERS and len(stem) <= MAX_SYMBOL_LENGTH:
        candidates.append((_SYMBOL_FONT_LETTERS[stem[0]] + stem[1:], Derivation.SYMBOL_FONT))
    return tuple(
        (symbol, derivation) for text, derivation in candidates if (symbol := normalize_symbol(text))
    )
