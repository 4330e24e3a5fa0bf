"""Compare the stated dimensions of two columns, and recognize conversions that have an offset."""

import re

import numpy as np

from frpcurate.comparison.source import ComparisonSource
from frpcurate.config.units import FAMILIES, Conversion, get_family, is_convertible, split_header
from frpcurate.core.arrays import FloatArray

# The conversions between degrees Celsius, degrees Fahrenheit and kelvins. `get_conversion` would load
# Pint for them, in every comparison.
_TO_CELSIUS = (Conversion(5 / 9, -160 / 9), Conversion(1.0, -273.15))
OFFSET_CONVERSIONS = (
    *_TO_CELSIUS,
    *(Conversion(1 / factor, -offset / factor) for factor, offset in _TO_CELSIUS),
    Conversion(5 / 9, 273.15 - 160 / 9),
    Conversion(9 / 5, -459.67),
)
# A converted temperature agrees to within this many degrees, which allows for rounding to integers.
OFFSET_TOLERANCE = 1.0
# A conversion holds for at least this fraction of the matches, and for at least this many.
MIN_OFFSET_AGREEMENT = 0.7
MIN_OFFSET_MATCH_COUNT = 4
# The agreeing values span at least this many degrees, since near-constant columns agree by chance.
MIN_OFFSET_RANGE = 10.0

# A header that divides one symbol by another is no quantity of these dimensions.
_MEASURE_FAMILIES = tuple(FAMILIES[name] for name in ("length", "area", "force"))
_QUOTIENT = re.compile(r"\S/\S")


def _is_ratio(source: ComparisonSource, column: str) -> bool:
    """Return whether `column` of `source` has a dimensionless unit, or no unit and a quotient as header."""
    if unit := source.units.get(column):
        return get_family(unit) is FAMILIES["share"]
    return bool(_QUOTIENT.search(split_header(source.headers[column]).name))


def _is_measure(source: ComparisonSource, column: str) -> bool:
    """Return whether `column` of `source` has the unit of a length, an area or a force."""
    return get_family(source.units.get(column) or "") in _MEASURE_FAMILIES


def is_ratio_against_measure(a: ComparisonSource, b: ComparisonSource, columns: tuple[str, str]) -> bool:
    """Return whether one of `columns` of `a` and `b` is a ratio, and the other a length, area or force."""
    a_column, b_column = columns
    if _is_ratio(a, a_column):
        return _is_measure(b, b_column)
    return _is_measure(a, a_column) and _is_ratio(b, b_column)


def has_incompatible_units(a: ComparisonSource, b: ComparisonSource, columns: tuple[str, str]) -> bool:
    """Return whether `columns` of `a` and `b` both have a unit, and those differ in dimension."""
    a_unit = a.units.get(columns[0])
    b_unit = b.units.get(columns[1])
    return bool(a_unit and b_unit and not is_convertible(b_unit, a_unit))


def find_offset_conversion(a_values: FloatArray, b_values: FloatArray) -> Conversion | None:
    """Return the one of `OFFSET_CONVERSIONS` that turns `b_values` into the paired `a_values`, or None."""
    is_compared = np.isfinite(a_values) & np.isfinite(b_values)
    a_values = a_values[is_compared]
    factors, offsets = np.array(OFFSET_CONVERSIONS).T[..., None]
    is_agreeing = np.abs(b_values[is_compared] * factors + offsets - a_values) <= OFFSET_TOLERANCE
    best = int(is_agreeing.sum(axis=1).argmax())
    agreeing_values = a_values[is_agreeing[best]]
    if len(agreeing_values) < max(MIN_OFFSET_AGREEMENT * len(a_values), MIN_OFFSET_MATCH_COUNT):
        return None
    return OFFSET_CONVERSIONS[best] if np.ptp(agreeing_values) >= MIN_OFFSET_RANGE else None
