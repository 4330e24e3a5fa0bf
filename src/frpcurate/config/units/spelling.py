"""Parsing of a unit's text into its standard spelling, without Pint."""
# ruff: noqa: RUF001

import re
import unicodedata
from functools import lru_cache

from frpcurate.config.units.vocabulary import FORCES, LENGTHS, SECOND_MEANINGS, normalize_word

type Factor = tuple[str, int]
"""A word and its exponent."""

_LATEX_COMMANDS = {"mu": "μ", "circ": "°", "degree": "°", "cdot": "·", "times": "×", "Omega": "Ω", "%": "%"}
_LATEX_COMMAND = re.compile(r"\\(mu|circ|degree|cdot|times|Omega|%) ?")
_LATEX_MARKUP = re.compile(r"\\(?:mathrm|text|rm)|\\[,; ]|[${}]")
_SUPERSCRIPT = re.compile(r"[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_LOOK_ALIKES = str.maketrans({"º": "°", "˚": "°", "−": "-", "⁻": "-", "∕": "/", "【": "[", "】": "]"})

# A power of ten, such as `x10^-6`, `10-6`, `1e3` or `x1000`.
SCALE = r"(?:[x×*] ?)?(?:10(?:\^|(?=-))|1[eE])([-+]?\d{1,2})(?!\d)|[x×*] ?1(0{2,9})(?!\d)"
_LEADING_SCALE = re.compile(rf"^(?:{SCALE})[ *·x×]*")
_TRAILING_SCALE = re.compile(rf" ?(?:{SCALE})$")
_FACTOR = re.compile(r"([ */·⋅•∙×.-]*)(°?[^\W\d]+|[°%‰])\.?(?:\^?(-?\d))?")
_AREA_OR_VOLUME = re.compile(r"(?<![a-z])(sq|square|cu|cubic)[. ]*(mm|cm|m|in|ft)\b\.?", re.IGNORECASE)
_FORCE_PER_AREA = re.compile(r"^(kgf?|t|lb|kip|N)(?:/|per)?sq?(mm|cm|in)$", re.IGNORECASE)
_MOMENT = re.compile(r"(?<![a-z])([km]?n|kgf|tf)(mm|cm|m)(?![a-z])", re.IGNORECASE)
_FORCE_SUFFIX = re.compile(r"^([a-z]+)[- ]force\b", re.IGNORECASE)
_UNSPACED_KELVIN = re.compile(r"/(m|m\^?2|kg|g|mol)K$")
_SMALL_AREAS = {("mm", -2), ("cm", -2), ("in", -2)}


def normalize_text(text: str) -> str:
    """Return `text` with superscripts as `^2`, and with no full-width or look-alike characters."""
    text = _SUPERSCRIPT.sub(r"^\g<0>", text).translate(_LOOK_ALIKES)
    return " ".join(unicodedata.normalize("NFKC", text).split())


def split_scale(unit: str) -> tuple[int, str]:
    """Return the exponent of the power of ten in `unit`, and the rest: `(3, "kN")` for `10^3 kN`."""
    match = _LEADING_SCALE.search(unit) or _TRAILING_SCALE.search(unit)
    if not match:
        return 0, unit
    exponent = int(match[1]) if match[1] else len(match[2])
    return exponent, unit.replace(match[0], "", 1).strip() or "ratio"


def join_scale(exponent: int, unit: str) -> str:
    """Return the standard spelling of `unit` times ten to the power of `exponent`."""
    if not exponent:
        return unit
    return f"1e{exponent}" if unit == "ratio" else f"1e{exponent}*{unit}"


@lru_cache(maxsize=4096)
def list_spellings(text: str) -> tuple[str, ...]:
    """Return the standard spelling of each meaning of `text`, the default first.

    There are two if `text` has a word such as `kg`, which is a mass or a force. Text that does not have
    the form of a unit is returned as it is.
    """
    plain_text = _LATEX_MARKUP.sub("", _LATEX_COMMAND.sub(lambda match: _LATEX_COMMANDS[match[1]], text))
    plain_text = normalize_text(plain_text).replace("**", "^").replace("^°", "°").replace("^o", "°")
    exponent, unit = split_scale(plain_text)
    factors = _parse_factors(_expand_abbreviations(unit))
    if not factors:
        return (text.strip(),)
    meanings = [factors, [(SECOND_MEANINGS.get(word, word), power) for word, power in factors]]
    if _is_force_by_default(factors):
        meanings.reverse()
    return tuple(dict.fromkeys(join_scale(exponent, _format_factors(meaning)) for meaning in meanings))


def _expand_abbreviations(unit: str) -> str:
    """Rewrite `kNmm`, `sq in`, `per`, `deg C` and a bracketed denominator in `unit` as plain factors."""
    unit = _FORCE_SUFFIX.sub(lambda match: _get_force_word(match[1]), unit)
    unit = normalize_word(unit.removesuffix("."))
    unit = re.sub(r"^(?:deg(?:rees?)?\.?|°) ([CF])$", r"deg\1", unit)
    unit = re.sub(r"/ ?\((.*)\)$", lambda match: "/" + match[1].replace("*", " "), unit)
    unit = re.sub(r"^1/", "/", unit.replace(" per ", "/"))
    unit = _UNSPACED_KELVIN.sub(r"/\1 K", unit)
    unit = _FORCE_PER_AREA.sub(r"\1/\2^2", unit)
    unit = _AREA_OR_VOLUME.sub(lambda match: f"{match[2]}^{3 if match[1][0] in 'cC' else 2}", unit)
    return _MOMENT.sub(lambda match: match[0] if match[0] == "nm" else f"{match[1]}·{match[2]}", unit)


def _get_force_word(word: str) -> str:
    """Return the force that `word` means before `-force`."""
    standard_word = normalize_word(word)
    return SECOND_MEANINGS.get(standard_word, standard_word)


def _parse_factors(unit: str) -> list[Factor]:
    """Return the factors of `unit`, or an empty list if it is not a product of words with exponents."""
    factors: list[Factor] = []
    sign = 1
    position = 0
    while position < len(unit):
        match = _FACTOR.match(unit, position)
        if not match or (position == 0 and match[1] not in ("", "/")):
            return []
        # A denominator continues over spaces and dots, as in `W/m K`, and ends at an explicit `*`.
        if "/" in match[1]:
            sign = -1
        elif "*" in match[1]:
            sign = 1
        power = sign * int(match[3] or 1)
        word = normalize_word(match[2])
        parts = _parse_factors(word) if "/" in word or "^" in word else [(word, 1)]
        factors += [(part, part_power * power) for part, part_power in parts]
        position = match.end()
    return factors


def _is_force_by_default(factors: list[Factor]) -> bool:
    """Return whether the masses in `factors` are forces where nothing says which: `lb`, `kg/cm^2`, `t*m`."""
    if len(factors) == 1:
        return factors[0] in (("lb", 1), ("ton", 1))
    has_lever_arm = any(word in LENGTHS and power == 1 for word, power in factors)
    is_pound_per_length = ("lb", 1) in factors and all(power > -3 for _, power in factors)
    has_force_word = any(word in ("kg", "lb", "t", "ton", "k") and power == 1 for word, power in factors)
    return has_force_word and (has_lever_arm or is_pound_per_length or not _SMALL_AREAS.isdisjoint(factors))


def _format_factors(factors: list[Factor]) -> str:
    def format_power(word: str, power: int) -> str:
        return word if power == 1 else f"{word}^{power}"

    forces_first = sorted(factors, key=lambda factor: factor[0] not in FORCES)
    numerator = "*".join(format_power(word, power) for word, power in forces_first if power >= 0)
    denominators = [format_power(word, -power) for word, power in factors if power < 0]
    return "/".join([numerator or "1", *denominators])


def list_words(unit: str) -> list[str]:
    """Return the words of the normalized `unit`, without its power of ten."""
    return re.findall(r"[^\W\d]+", split_scale(unit)[1])
