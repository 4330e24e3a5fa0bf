"""What a header names: its symbols, its quantities and its units."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from frpcurate.config.documents import read_document
from frpcurate.config.fields import CONFIG_FORMAT_VERSION, ConfigModel
from frpcurate.config.files import BUNDLED_DIRECTORY
from frpcurate.config.units import FAMILIES, get_family, parse_unit
from frpcurate.config.units.families import get_synonym
from frpcurate.curation.source_checking.numbers import normalize_text

HEADER_CACHE_SIZE = 8192
MAX_SYMBOL_LENGTH = 10
# Words are compared by this many leading letters, so that a plural equals its singular.
STEM_LENGTH = 6

# A single letter is a unit only in brackets or after a slash.
_UNIT = re.compile(
    r"(?:[kM]?N ?/ ?m?m ?\^?[2']?|kgf? ?/ ?c?m ?\^?[23]|g ?/ ?cm ?\^?3|g\.? ?cm-3|k[Nn][ .*-]?m\b|%"
    r"|(?<![A-Za-z])(?:[MGkK][Pp][Aa]|[kK][Nn]|MN|[cm]m(?: ?\^?2)?"
    r"|in\.|in(?=\s*[(),]|$)|[kp]si|kips?|lbf?s?)(?![A-Za-z])"
    r"|(?<=[(\[/])(?:m|N|tf?|tonf?)(?=[)\]]|$))"
)
_BRACKETED = re.compile(r"[(\[][^()\[\]]*[)\]]")
_EMPTY_BRACKETS = re.compile(r"[(\[]\s*[)\]]")
_RATIO = re.compile(r"\w ?/ ?\w|\w/$")
_LONG_WORD = re.compile(r"[a-zäöüß]{4,}|[\u4e00-\u9fff]{2,}")
_GENERIC_STEMS = frozenset(
    {"test", "tests", "tested", "averag", "mean", "value", "values", "specim", "measur", "experi", "streng"}
    | {"stress", "ratio", "load", "steel", "concre", "result", "proper", "with", "from", "ultima", "modulu"}
)


class QuantityTerm(ConfigModel):
    """One entry of `schemas/papers/terms.yaml`, which explains these fields."""

    symbols: re.Pattern[str] | None = None
    words: re.Pattern[str]
    dimension: str | None = None


class Terms(ConfigModel):
    format: int = CONFIG_FORMAT_VERSION
    calculated: QuantityTerm
    measured: QuantityTerm
    quantities: frozendict[str, QuantityTerm]


@dataclass(frozen=True)
class HeaderMeaning:
    """The possible meanings of one header."""

    symbols: frozenset[str]
    """As printed, without punctuation."""
    stems: frozenset[str]
    quantities: frozenset[str]
    units: tuple[str, ...]
    is_calculated: bool


@cache
def load_terms() -> Terms:
    """Return the bundled names of quantities."""
    return (
        read_document(BUNDLED_DIRECTORY / "schemas" / "papers" / "terms.yaml", Terms).raise_for_errors().value
    )


def get_dimension(unit: str | None) -> str | None:
    """Return the name of the family of the normalized `unit`, or None if it has none."""
    family = get_family(unit) if unit else None
    return next((name for name, sizes in FAMILIES.items() if sizes is family), None)


@lru_cache(maxsize=HEADER_CACHE_SIZE)
def parse_customary_unit(text: str) -> str | None:
    """Return the unit of `FAMILIES` that `text` spells, or None."""
    unit = parse_unit(text.replace(" ", "").replace("'", "2"), "kN")
    return get_synonym(unit) if unit and get_family(unit) else None


def normalize_symbol(text: str) -> str:
    """Return `text` without punctuation or spaces, with Greek letters spelled out."""
    return "".join(
        unicodedata.name(character).rpartition(" ")[2].lower()
        if "\u0391" <= character <= "\u03f5"
        else character
        for character in text
        if character.isalnum()
    )


def has_symbol(term: QuantityTerm, symbols: frozenset[str]) -> bool:
    """Return whether one of `symbols` can stand for `term`."""
    return any(term.symbols and term.symbols.fullmatch(symbol.lower()) for symbol in symbols)


@lru_cache(maxsize=HEADER_CACHE_SIZE)
def parse_header(lines: tuple[str, ...], unit: str | None = None) -> HeaderMeaning:
    """Parse the header `lines`, from top to bottom. `unit` is the column's unit, if that is known."""
    lines = tuple(map(normalize_text, lines))
    stated_units = [parse_customary_unit(text) for line in lines for text in _UNIT.findall(line)]
    units = (unit,) if unit else tuple(dict.fromkeys(filter(None, stated_units)))
    names = [name for line in lines if (name := _EMPTY_BRACKETS.sub("", _UNIT.sub(" ", line)).strip(" ,/"))]
    names = list(dict.fromkeys(names))
    text = " ".join(names).lower()
    symbols = _list_symbols(names)
    terms = load_terms()
    dimensions = {get_dimension(unit) for unit in units} - {None}
    by_symbol = {name for name, term in terms.quantities.items() if has_symbol(term, symbols)}
    by_words = {name for name, term in terms.quantities.items() if term.words.search(text)}
    consistent = {
        name for name, term in terms.quantities.items() if not dimensions or term.dimension in dimensions
    }
    # A long symbol is believed even under a misprinted unit.
    long_symbols = frozenset(symbol for symbol in symbols if len(symbol) > 2)
    by_long_symbol = {name for name in by_symbol if has_symbol(terms.quantities[name], long_symbols)}
    quantities = (
        (by_symbol & by_words & consistent) or ((by_symbol | by_words) & consistent) or by_long_symbol
    )
    stems = frozenset(word[:STEM_LENGTH] for word in _LONG_WORD.findall(text)) - _GENERIC_STEMS
    has_calculated_symbol = has_symbol(terms.calculated, symbols) and not terms.measured.words.search(text)
    is_calculated = has_calculated_symbol or bool(terms.calculated.words.search(text))
    return HeaderMeaning(symbols, stems, frozenset(quantities), units, is_calculated)


def _list_symbols(names: Sequence[str]) -> frozenset[str]:
    """Return the symbols that the header lines `names` may hold. A subscript may be on its own line."""
    names = [_BRACKETED.sub(" ", name).strip() or name for name in names]
    if any(_RATIO.search(name) for name in names[-2:]):
        return frozenset({"/".join(map(normalize_symbol, "".join(names[-2:]).split("/")))})
    short_names = [name for name in names if not _LONG_WORD.search(name.lower())]
    candidates = ["".join(short_names), *names[-1:]]
    if len("".join(short_names)) > MAX_SYMBOL_LENGTH // 2:
        candidates += short_names
    for name in names:
        words = name.replace(",", " ").split()
        if len(words) > 1 and _LONG_WORD.search(name.lower()):
            candidates += [name, "".join(word for word in words if not _LONG_WORD.search(word.lower()))]
    symbols = map(normalize_symbol, candidates)
    return frozenset(symbol for symbol in symbols if 0 < len(symbol) <= MAX_SYMBOL_LENGTH)
