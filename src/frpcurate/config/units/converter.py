"""Normalization, validation and conversion of units. Pint is loaded only for units outside `FAMILIES`."""

import math
import re
from functools import cache
from typing import Any, NamedTuple

lazy import pint

from frpcurate.config.units.families import get_family, get_synonym
from frpcurate.config.units.spelling import list_spellings, list_words, split_scale
from frpcurate.config.units.vocabulary import COMMON, KNOWN_WORDS
from frpcurate.core.errors import FrpcurateError, suggest_choices

# Pint evaluates arithmetic, so only names with small exponents are passed to it.
_FACTOR = r"(?:[^\W\d]|°){1,24}(?:\^-?\d)?"
_PRODUCT = re.compile(rf"(?:1/)?{_FACTOR}(?:[*/]{_FACTOR}){{0,5}}")
# No family measures time. `d` and `h` are also common symbols, and must not make each audit load Pint.
_TIME_UNITS = frozenset({"d", "day", "h", "hour"})
_SIGNIFICANT_DIGITS = 13


class Conversion(NamedTuple):
    """`new = old * factor + offset`."""

    factor: float = 1.0
    offset: float = 0.0


def normalize_unit(text: str, expected_unit: str | None = None) -> str:
    """Return the standard spelling of `text`: `kN` for `KN`, and `N/mm^2` for `N mm-2`.

    `expected_unit` is any unit of the expected dimension. It decides whether `t`, `kg` and `lb` are
    masses or forces.
    """
    spellings = list_spellings(text)
    if expected_unit and len(spellings) > 1:
        for spelling in spellings:
            if _find_conversion(spelling, list_spellings(expected_unit)[0]):
                return spelling
    return spellings[0]


def is_known_unit(unit: str) -> bool:
    """Return whether the normalized `unit` consists of words of the vocabulary alone."""
    return bool(_PRODUCT.fullmatch(split_scale(unit)[1])) and KNOWN_WORDS.issuperset(list_words(unit))


def validate_unit(unit: str) -> str | None:
    """Return an error message if `unit` is not a unit, and None otherwise."""
    if any(map(is_known_unit, list_spellings(unit))) or _parse_with_pint(normalize_unit(unit)) is not None:
        return None
    return f"{unit!r} is not a unit. {suggest_choices(unit, COMMON, max_listed=len(COMMON))}"


@cache
def get_conversion(unit: str, to: str) -> Conversion:
    """Return the conversion of a number in `unit` to the unit `to`, or raise FrpcurateError."""
    for target in list_spellings(to):
        for source in list_spellings(unit):
            if result := _find_conversion(source, target):
                return result
    mismatch = f"{unit} cannot be converted to {to}: they measure different things."
    raise FrpcurateError(validate_unit(unit) or validate_unit(to) or mismatch)


def is_convertible(unit: str, other_unit: str) -> bool:
    """Return whether `unit` and `other_unit` have the same dimension."""
    try:
        get_conversion(unit, other_unit)
    except FrpcurateError:
        return False
    return True


def is_equivalent(unit: str, other_unit: str) -> bool:
    """Return whether `unit` and `other_unit` are one unit, as `MPa` and `N/mm2` are."""
    return is_convertible(unit, other_unit) and get_conversion(unit, other_unit) == Conversion()


@cache
def _find_conversion(source: str, target: str) -> Conversion | None:
    """Return the conversion between two normalized units, or None if there is none."""
    source_exponent, source_unit = split_scale(source)
    target_exponent, target_unit = split_scale(target)
    source_family = get_family(source_unit)
    target_family = get_family(target_unit)
    if source_unit == target_unit:
        unscaled: Conversion | None = Conversion()
    elif source_family and target_family:
        if source_family is not target_family:
            return None
        sizes = source_family
        unscaled = Conversion(sizes[get_synonym(source_unit)] / sizes[get_synonym(target_unit)])
    elif (source_family or target_family) and _TIME_UNITS & {source_unit, target_unit}:
        return None
    else:
        unscaled = _convert_with_pint(source_unit, target_unit)
    if unscaled is None:
        return None
    factor = unscaled.factor * math.pow(10, source_exponent - target_exponent)
    offset = unscaled.offset * math.pow(10, -target_exponent)
    return Conversion(float(f"{factor:.{_SIGNIFICANT_DIGITS}g}"), float(f"{offset:.{_SIGNIFICANT_DIGITS}g}"))


def _convert_with_pint(source: str, target: str) -> Conversion | None:
    source_unit = _parse_with_pint(source)
    target_unit = _parse_with_pint(target)
    if source_unit is None or target_unit is None:
        return None
    registry = _load_registry()
    # Pint treats an angle as dimensionless, and so would convert percent to degrees.
    source_root = registry.get_root_units(source_unit)[1]
    target_root = registry.get_root_units(target_unit)[1]
    if source_unit.dimensionless and source_root != target_root:
        return None
    try:
        zero = registry.Quantity(0.0, source_unit).to(target_unit).magnitude
        one = registry.Quantity(1.0, source_unit).to(target_unit).magnitude
    except pint.PintError:
        return None
    return Conversion(one - zero, zero)


def _parse_with_pint(unit: str) -> Any:
    """Return Pint's unit for the normalized `unit`, without its power of ten, or None if it has none."""
    unscaled_unit = split_scale(unit)[1]
    if not _PRODUCT.fullmatch(unscaled_unit):
        return None
    try:
        return _load_registry().parse_units(unscaled_unit)
    except pint.PintError, ValueError, KeyError:
        # Pint raises KeyError for some units that cancel, such as `L/L`.
        return None


@cache
def _load_registry() -> Any:
    try:
        registry: Any = pint.UnitRegistry(cache_folder=":auto:", on_redefinition="ignore")
    except OSError, EOFError:
        # The cache only saves time, and a read-only home directory has none.
        registry = pint.UnitRegistry(on_redefinition="ignore")
    for definition in ("ratio = 1", "microstrain = 1e-6", "ppb = 1e-9", "tonf = 1000 * kgf"):
        registry.define(definition)
    return registry
