"""Units in a sheet's own text: a header, a cell of a units row, or the text after a number.

Pint reads almost any short word as a unit, so such text is a unit only if all its words are in the
vocabulary.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from frpcurate.config.units.converter import is_convertible, is_known_unit, normalize_unit
from frpcurate.config.units.free_text import (
    find_unit_mentions,
    guess_unit_meanings,
    list_meanings,
    remove_equivalents,
    separate_camel_case,
)
from frpcurate.config.units.spelling import SCALE, join_scale, list_spellings, normalize_text, split_scale

# The name of a longer header is searched for a unit in brackets only.
MAX_SUFFIXED_HEADER_LENGTH = 200
# A name up to this length is a symbol, after which `_m` is a subscript: `d_m`, but `span_m`.
MAX_SYMBOL_LENGTH = 2

_BRACKETS = re.compile(r"[(\[]+((?:[^()\[\]]|(?<=/)\([^()]*\))*)[)\]]+")
_FILLER = re.compile(r"^(?:all |units? ?: ?|units? |dimensions )*(?:in (?=[^\W\d]|[%°]))?", re.IGNORECASE)
_SEPARATOR = re.compile(r"(?<=\S)(?:[_ ,/]+(?:in )?|(?<!\d)(?=[%°]))")
_SCALE_SUFFIX = re.compile(rf"[ ,]*[(\[]?(?<![\d.])((?:{SCALE}))[)\]]?$")
_BRACKETED_LETTER = re.compile(r"(?<=[(\[])[A-Za-z][)\]]")
_OPERAND = re.compile(r" ?(?:[/*\u00d7\u00b7] ?|x )[^\W\d]")
_FOOTNOTE = re.compile(r"(?:\^\d|[*†‡])+$")

# The hyphens of `Load-(kN)` and `Load - (kN)` are separators. Those of `V- (kN)` and `V,-(kN)` are signs.
_JOINING_HYPHEN = re.compile(r"(?<![,_])-$")
_TRAILING_SEPARATORS = re.compile(r"(?:[,:_/ ]|(?<= )-)+$")
# A logarithm has no unit. But `Log diameter` is that of a piece of timber, and `ln (mm)` is a clear span.
_LOGARITHM = re.compile(
    r"-?(?:log(?:_?10|\d| ?\(|[\W_]*[^\W\d]{1,2}\d?(?![^\W_]))|l[ng]\((?!(?:[mc]?m|in|ft)\)))", re.IGNORECASE
)
# A chemical formula or a label, such as `N2` or `J3`, is no power of a unit. `M2` and `M3` may be one.
_NUMBERED_SYMBOL = re.compile(r"(?!M[23])[A-Z]\d")

# These are as often a quantity's symbol, a footnote or a word, so they need the expected dimension.
_SYMBOL = re.compile(r"[^\WNmg_]|tf|min|\w[/*]\w")
_NOT_A_SYMBOL = re.compile(r"[^\x00-\x7f]|[1mNgJ]/[msgL]|N\*m|S/m")
# These are units unless the expected dimension contradicts them: `Number of plies (N)`.
_PROBABLE_UNIT = re.compile(r"[Nmg]|ft|[-\u2013\u2014]|ratio|fraction")
# After an underscore, a space or a slash, these are a subscript, a divisor or a word.
_SUBSCRIPT = re.compile(
    r"(?i:[a-mo-z1-]\.?|in\.?|min|ft|tf|m[slgp]|um|[dk]m|kp|cc|oc|sec|ratio|fraction|bar|years?|day|mil)|n|M\d"
)
_UNIT_ONLY_HEADERS = ("mm", "MPa", "GPa", "kN", "psi")
_EXPECTED_UNIT_BY_NAME = (
    (re.compile(r"(?i:temp|温度)|^T(?:[_ ]?(?:[gmc0]|max|min))?$"), "K"),
    (re.compile(r"(?i:load|force|capacity|last\b|荷载|荷重)|^[PVFN](?:[_ ,]?[a-z]{1,4})?$"), "kN"),
    (re.compile(r"(?i:\b(?:mass|weight)\b)"), "kg"),
    (re.compile(r"(?i:\b(?:time|duration|age|period)\b)"), "s"),
)


class HeaderParts(NamedTuple):
    """A header's name and the unit that it states."""

    name: str
    units: tuple[str, ...] = ()
    """Empty if no unit is stated. An ambiguous unit, such as `tons`, has one entry for each meaning."""

    @property
    def unit(self) -> str | None:
        """Return the stated unit, or the most probable meaning of an ambiguous one."""
        return self.units[0] if self.units else None


def parse_unit(text: str, expected_unit: str | None = None) -> str | None:
    """Return the normalized unit that the whole of `text` spells, or None.

    `expected_unit` is any unit of the expected dimension; see `normalize_unit`.
    """
    text = _FILLER.sub("", text.strip())
    if not any(map(is_known_unit, list_spellings(text))):
        return None
    unit = normalize_unit(text, expected_unit)
    return unit if is_known_unit(unit) else None


def parse_value_suffix(text: str, expected_unit: str | None = None) -> str | None:
    """Return the unit that `text` spells after a number in a cell, or None.

    A bar size such as `10M`, a product such as `2x100` and the ambiguous `tons` have no unit.
    """
    unit = parse_unit(text, expected_unit)
    if not unit or split_scale(unit)[0] or len(list_meanings(text, unit)) > 1:
        return None
    is_capital_letter = len(text) == 1 and text.isupper()
    return None if is_capital_letter and text != unit else unit


def parse_unit_cell(text: str, name: str, expected_unit: str | None = None) -> tuple[str, ...]:
    """Return the meanings of `text`, a cell in a row of units under the header `name`."""
    unit_text = normalize_text(text)
    if unit_text.startswith(("(", "[")):
        unit_text = unit_text.strip("()[] ")
    return _parse_stated_unit(unit_text, name, expected_unit, is_in_unit_row=True)


@lru_cache(maxsize=4096)
def split_header(header: str, expected_unit: str | None = None, unit_cell: str = "") -> HeaderParts:
    """Split `header` into its name and its unit.

    `expected_unit` is any unit of the column's dimension, if that is known. `unit_cell` is the text under
    the header in a row of units; it is read if the header itself states no unit.
    """
    text = normalize_text(header)
    if _LOGARITHM.match(text):
        return HeaderParts(text)
    parts = None if _is_formula(text) else _split_brackets(text, expected_unit)
    if not parts and (units := parse_unit_cell(unit_cell, text, expected_unit)):
        parts = HeaderParts(text, units)
    if not parts and list_spellings(text)[0] in _UNIT_ONLY_HEADERS:
        parts = HeaderParts("", list_spellings(text))
    parts = parts or _split_suffix(text, expected_unit)
    if not parts and expected_unit and not _is_formula(text):
        parts = _split_embedded_unit(text, expected_unit)
    return _apply_scale_suffix(parts or HeaderParts(text), expected_unit)


def _is_formula(text: str) -> bool:
    """Return whether `text` combines quantities that each have a unit, as `Ef (GPa) x tf (mm)` does."""
    bracketed_units = [match for match in _BRACKETS.finditer(text) if parse_unit(match[1])]
    return any(_OPERAND.match(text, match.end()) for match in bracketed_units[:-1])


def _split_brackets(text: str, expected_unit: str | None) -> HeaderParts | None:
    """Split off the last bracketed unit of `text`. A power of ten alone is left in the name."""
    for match in reversed(list(_BRACKETS.finditer(text))):
        before = _JOINING_HYPHEN.sub("", text[: match.start()])
        after = _FOOTNOTE.sub("", text[match.end() :])
        name = _TRAILING_SEPARATORS.sub("", " ".join(f"{before} {after}".split()))
        if re.fullmatch(SCALE, match[1].strip()):
            continue
        if units := _parse_stated_unit(match[1].strip(), name, expected_unit):
            return HeaderParts(name, units)
        # The unit may stand beside qualifiers, as in `(cylinder, MPa)` and `(kips; test)`.
        segments = re.split(r" ?(?:[,;] |;|,(?=\w\w))", match[1].strip())
        for segment in reversed(segments if len(segments) > 1 else []):
            if units := _parse_stated_unit(segment, name, expected_unit):
                qualifier = ", ".join(other for other in segments if other != segment)
                return HeaderParts(f"{name} ({qualifier})", units)
    return None


def _split_suffix(text: str, expected_unit: str | None) -> HeaderParts | None:
    """Split off the longest unit at the end of `text`, as in `load_kN`, `d, in.` or `ratio%`."""
    if len(text) > MAX_SUFFIXED_HEADER_LENGTH:
        return None
    for match in _SEPARATOR.finditer(text):
        name = text[: match.start()]
        suffix = text[match.end() :]
        follows_number = name.split()[-1].replace(".", "").isdigit()
        if (
            follows_number
            or re.fullmatch(SCALE, suffix)
            or _is_subscript(name, match[0], suffix, expected_unit)
        ):
            continue
        # Only a comma shows where a unit of several words starts: `Moment, kN m`, but not `Bar m mm`.
        first_word = re.split(r"[ _]", suffix)[0]
        if first_word != suffix and match[0] not in (", ", " / ") and _SUBSCRIPT.fullmatch(first_word):
            continue
        if units := _parse_stated_unit(suffix.replace("_", " "), name, expected_unit):
            return HeaderParts(name, units)
    return None


def _is_subscript(name: str, separator: str, suffix: str, expected_unit: str | None) -> bool:
    """Return whether `suffix` is part of the name, as in `f_cm`, `D_in` and `M/m`."""
    if separator == ", ":
        return suffix in ("ft", "tf", "min", "ratio", "-", "1")
    dimension = expected_unit or _guess_dimension(name)
    if suffix == "K" and "/" in separator:
        return False
    # `T_C` is a critical temperature.
    if suffix in ("K", "C") and separator == "_" and (name, suffix) != ("T", "C"):
        return not (dimension and is_convertible("K", dimension))
    if suffix == "N":
        # As in `C/N` and `Total N`, this is nitrogen or a count unless the name is that of a force.
        return not dimension
    if suffix == "cm":
        return name in ("f", "E")
    if suffix in ("m", "ft") and separator in ("_", "/") and expected_unit:
        return len(name) <= MAX_SYMBOL_LENGTH
    if suffix == "in" and separator == "_":
        return len(name) == 1
    return suffix != "in." and bool(_SUBSCRIPT.fullmatch(suffix))


def _guess_dimension(name: str) -> str | None:
    """Return a unit of the dimension that `name` implies, or None."""
    return next((unit for pattern, unit in _EXPECTED_UNIT_BY_NAME if pattern.search(name)), None)


def _parse_stated_unit(
    text: str, name: str, expected_unit: str | None, *, is_in_unit_row: bool = False
) -> tuple[str, ...]:
    """Return the meanings of `text` as the unit of the quantity `name`; none if it is no unit there."""
    dimension = expected_unit or _guess_dimension(name)
    unit = parse_unit(text, dimension)
    if not unit or text == "1" or _NUMBERED_SYMBOL.fullmatch(text):
        return ()
    if _SYMBOL.fullmatch(text) and not _NOT_A_SYMBOL.fullmatch(text):
        # In `Tension (T)` and `Spacing (S)`, the letter is the initial of the name.
        is_initial = text.isupper() and len(name) > 1 and name[0].upper() == text
        if is_initial or text in ("M", "n"):
            return ()
        is_accepted = is_convertible(unit, dimension) if dimension else is_in_unit_row
        if not is_accepted:
            return ()
    elif expected_unit and _PROBABLE_UNIT.fullmatch(text) and not is_convertible(unit, expected_unit):
        return ()
    return list_meanings(text, unit)


def _split_embedded_unit(text: str, expected_unit: str) -> HeaderParts | None:
    """Split off a unit like `expected_unit` from anywhere in `text`, as in `Vf_kips_exp`."""
    text = separate_camel_case(text)
    if text.isalpha():
        return None
    # The first word is the quantity's name, such as `psi` in `psi_f`. A bracketed letter was read already.
    mentions = [
        mention
        for mention in find_unit_mentions(text, expected_unit)
        if (mention.start or text[0] == "%") and not _BRACKETED_LETTER.match(text, mention.start)
    ]
    if mentions:
        name = " ".join(f"{text[: mentions[0].start]} {text[mentions[0].end :]}".split())
        meanings = remove_equivalents([unit for mention in mentions for unit in mention.units])
        return HeaderParts(re.sub(r"[(\[{] ?[)\]}]", "", name).strip(" _,-"), meanings)
    for match in _BRACKETS.finditer(text):
        if meanings := guess_unit_meanings(match[1].strip(), expected_unit):
            return HeaderParts(text.replace(match[0], "").strip(), meanings)
    return None


def _apply_scale_suffix(parts: HeaderParts, expected_unit: str | None) -> HeaderParts:
    """Move a power of ten from the end of `parts.name` into its unit.

    In `strain x10^-6` it can only multiply the numbers. In `E x10^3 (MPa)` and `rho x100` it may multiply
    the numbers or the quantity, so both meanings are returned.
    """
    match = _SCALE_SUFFIX.search(parts.name)
    if not match or not re.search(r"[x\u00d7*^]|[(\[]1[eE]", match[0]):
        return parts
    exponent = split_scale(match[1])[0]
    unit_exponent, unit = split_scale(parts.unit or "ratio")
    is_dimensionless = unit == "ratio"
    if is_dimensionless and expected_unit and not is_convertible(unit, expected_unit):
        # `E (x10^3)` states a multiple of an unstated unit, which the rule file must confirm.
        unit_exponent, unit = split_scale(normalize_unit(expected_unit))
        is_dimensionless = False
    signs = (1,) if is_dimensionless and exponent < 0 else (1, -1)
    units = tuple(join_scale(unit_exponent + sign * exponent, unit) for sign in signs)
    return HeaderParts(parts.name[: match.start()], units)
