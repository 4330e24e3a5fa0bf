"""Units among other words: in a qualified header, a title, a note or a comment."""

import re
from collections.abc import Iterator
from typing import NamedTuple

lazy from rapidfuzz.distance import OSA

from frpcurate.config.units.converter import is_convertible, is_equivalent, is_known_unit, normalize_unit
from frpcurate.config.units.spelling import join_scale, list_spellings, normalize_text
from frpcurate.config.units.vocabulary import CASE_INSENSITIVE

# The number of consecutive tokens that may spell one unit, as in `kg per cm2`.
MAX_UNIT_TOKENS = 3
# Only this many characters of a text are searched.
MAX_TEXT_LENGTH = 500
# A spelling of this length is recognized inside a word, and with one wrong letter.
MIN_DISTINCTIVE_LENGTH = 5
# A shorter spelling is recognized with up to this many letters after it.
MAX_EXTRA_LETTERS = 1

_TONS = ("tonf", "short_ton_force", "long_ton_force")
_TOKEN = re.compile(r"[^\s,;:_=()\[\]{}]+")
_CAMEL_CASE_UNIT = re.compile(
    r"(?<=[^\W_])(?=(?:Kips?|KN|kN|[MG]Pa|[KP]si|Lb[sf]?|Inch(?:es)?|Mm|Cm)(?![a-z]))"
)
# These are also words or symbols, so they are units only between delimiters or after `in`.
_WORD_OR_SYMBOL = re.compile(
    r"(?i:[^\W_]|\w[/*]\w|in|ft|tf|mn|mp|pa|kp|um|nm|[dk]m|ms|cc|oc|gf|min|bar|mil|sec|rad|foot|ratio|fraction"
    r"|second|grad|degree|year|day)"
)
_OPENING_CONTEXT = re.compile(r"(?i:[,;:(\[{]|\bin|\band) ?$|^$")
_CLOSING_CONTEXT = re.compile(r" ?(?:[,;.)\]}]|and\b|unless\b|$)")
# The unit of `at 25 mm`, `per mm` or `from kips` is that of another quantity.
_OTHER_QUANTITY = re.compile(r"(?i:(?<![\w.])\d[\d.]*|\bper|\bfrom|\bnot(?: in)?)[ _]*$")
_GENERAL_STATEMENT = re.compile(
    r"\b(?:dimensions|lengths|forces|loads|stresses|angles|all values|maße|kräfte)"
    r"(?: are)?(?: given| expressed)?(?::| in| ?\() ?$"
    r"|(?:\bunits?|\beinheit(?:en)?|单位)\b.{0,30}$|^(?:in )?$",
    re.IGNORECASE,
)
_MULTIPLE = re.compile(r"1(0{1,6}) ?(\D.*)")


class UnitMention(NamedTuple):
    """The meanings of the unit that lies at `start` to `end` of a text."""

    units: tuple[str, ...]
    start: int
    end: int


def list_meanings(text: str, unit: str) -> tuple[str, ...]:
    """Return `unit`, or each kind of ton if `text` does not say which it is."""
    if re.search(r"\b(?:tons?|tn)\b", text, re.IGNORECASE) and "tonf" in unit:
        return tuple(unit.replace("tonf", ton) for ton in _TONS)
    return (unit,)


def separate_camel_case(text: str) -> str:
    """Return `text` with a space before a unit that is joined to a name, as in `VfKips`."""
    return _CAMEL_CASE_UNIT.sub(" ", text)


def find_unit_mentions(text: str, expected_unit: str) -> Iterator[UnitMention]:
    """Yield each unit in the normalized `text` that has the dimension of `expected_unit`."""
    tokens = list(_TOKEN.finditer(text[:MAX_TEXT_LENGTH]))
    consumed_end = 0
    for index, first in enumerate(tokens):
        start = first.start()
        if start < consumed_end:
            continue
        for last in reversed(tokens[index : index + MAX_UNIT_TOKENS]):
            spelling = text[start : last.end()].replace("_", " ").rstrip("*")
            if last is not first and "in" in (first[0].lower(), last[0].lower()):
                continue
            if not (unit := _parse_token(spelling, expected_unit)):
                continue
            # In `V_kips_exp`, the first token is the quantity's symbol, and not the volt.
            if index == 0 and len(first[0]) == 1 and not _has_dimension(unit, expected_unit):
                continue
            consumed_end = last.end()
            is_delimited = _OPENING_CONTEXT.search(text[:start]) and _CLOSING_CONTEXT.match(text, last.end())
            is_clear = is_delimited or not _WORD_OR_SYMBOL.fullmatch(spelling.removesuffix("."))
            if is_clear and not _OTHER_QUANTITY.search(text[:start]) and _has_dimension(unit, expected_unit):
                yield UnitMention(list_meanings(spelling, unit), start, last.end())
            break


def parse_prose_units(prose: str, expected_unit: str) -> tuple[str, ...]:
    """Return the meanings of the unit that `prose` gives to quantities like `expected_unit`.

    `Forces in kips` has one. `Deflection in inches` may be about other columns, so `expected_unit` is a
    second meaning.
    """
    text = normalize_text(prose)
    meanings: list[str] = []
    for mention in find_unit_mentions(text, expected_unit):
        meanings += mention.units
        if not _GENERAL_STATEMENT.search(text[: mention.start]):
            meanings.append(normalize_unit(expected_unit))
    return remove_equivalents(meanings)


def guess_unit_meanings(text: str, expected_unit: str) -> tuple[str, ...]:
    """Return the possible meanings of the bracketed `text`, if it resembles a unit like `expected_unit`.

    `10kN` may be a multiple or a test condition. A misspelled unit may also be a word that states none.
    """
    if multiple := _MULTIPLE.fullmatch(text):
        unit = _parse_token(multiple[2], expected_unit)
        if not unit or not _has_dimension(unit, expected_unit):
            return ()
        return remove_equivalents([join_scale(len(multiple[1]), unit), unit, normalize_unit(expected_unit)])
    if not (word := re.fullmatch(r"([^\W\d_]+)(?:[/.-]\S*)?", text.casefold())):
        return ()
    similar_units = [
        normalize_unit(unit, expected_unit)
        for spelling, unit in CASE_INSENSITIVE.items()
        if _is_similar(word[1], spelling)
    ]
    meanings = [unit for unit in similar_units if _has_dimension(unit, expected_unit)]
    return remove_equivalents([*meanings, normalize_unit(expected_unit)]) if meanings else ()


def remove_equivalents(meanings: list[str]) -> tuple[str, ...]:
    """Return `meanings` without those that equal an earlier one."""
    distinct: list[str] = []
    for meaning in meanings:
        if not any(is_equivalent(meaning, other) for other in distinct):
            distinct.append(meaning)
    return tuple(distinct)


def _is_similar(word: str, spelling: str) -> bool:
    if len(spelling) >= MIN_DISTINCTIVE_LENGTH:
        return spelling in word or (word[0] == spelling[0] and OSA.distance(word, spelling) <= 1)
    if _WORD_OR_SYMBOL.fullmatch(spelling):
        return False
    has_prefix = word.startswith(spelling) and len(word) - len(spelling) <= MAX_EXTRA_LETTERS
    return has_prefix or (word[0] == spelling[0] and sorted(word) == sorted(spelling))


def _parse_token(text: str, expected_unit: str) -> str | None:
    if text in ('"', "''", "”"):
        return "in"
    if not re.search(r"[^\W\d]|[%°‰]", text) or not any(map(is_known_unit, list_spellings(text))):
        return None
    return normalize_unit(text, expected_unit)


def _has_dimension(unit: str, expected_unit: str) -> bool:
    return is_known_unit(unit) and is_convertible(unit, expected_unit)
