"""Recognize the ratio between two columns, or two values, as a unit conversion factor."""

import math
from typing import NamedTuple

from frpcurate.config.units import FAMILIES, Conversion, get_conversion, get_family, is_convertible

# The ratio of each pair also stands for its inverse, and for its multiples by SI prefixes.
CUSTOMARY_UNIT_PAIRS = (
    ("in", "mm"),
    ("in^2", "mm^2"),
    ("psi", "kPa"),
    ("psi", "kgf/cm^2"),
    ("lbf", "N"),
    ("tonf", "kN"),
    ("kip*ft", "kN*m"),
    ("kip*in", "kN*m"),
)
CUSTOMARY_FACTORS = frozendict(
    {f"{unit} and {si_unit}": get_conversion(unit, si_unit).factor for unit, si_unit in CUSTOMARY_UNIT_PAIRS}
    | {"ft and m": FAMILIES["moment"]["kip*ft"] / FAMILIES["force"]["kip"]}
)
# SI prefixes are this many powers of ten apart, except that these units also occur with centimeters.
SI_PREFIX_EXPONENT = 3
CENTIMETER_UNIT_PAIRS = frozenset({"in and mm", "in^2 and mm^2", "tonf and kN"})
# The largest distance between a log ratio and the logarithm of its customary factor.
CUSTOMARY_FACTOR_TOLERANCE = 0.004
# The largest log ratio that a systematic difference, such as cube against cylinder strength, explains.
MAX_SYSTEMATIC_LOG_RATIO = 0.3


class CustomaryConversion(NamedTuple):
    """A key of `CUSTOMARY_FACTORS`, and the exact factor including its power of ten."""

    unit_pair: str
    factor: float


def _round_to_power_of_ten(log_ratio: float) -> tuple[int, float]:
    """Return the exponent of the power of ten nearest to `log_ratio`, and the log distance to it."""
    exponent = round(log_ratio / math.log(10))
    return exponent, abs(log_ratio - exponent * math.log(10))


def find_power_of_ten(log_ratio: float, tolerance: float) -> int | None:
    """Return the exponent of the power of ten within `tolerance` of `log_ratio`, or None."""
    exponent, distance = _round_to_power_of_ten(log_ratio)
    return exponent if distance <= tolerance else None


def find_customary_conversion(
    log_ratio: float, tolerance: float = CUSTOMARY_FACTOR_TOLERANCE
) -> CustomaryConversion | None:
    """Return the customary conversion nearest to `log_ratio` within `tolerance`, or None."""
    candidates = []
    for unit_pair, base_factor in CUSTOMARY_FACTORS.items():
        for factor in (base_factor, 1 / base_factor):
            exponent, distance = _round_to_power_of_ten(log_ratio - math.log(factor))
            is_si_prefix = exponent % SI_PREFIX_EXPONENT == 0
            is_centimeter = abs(exponent) < SI_PREFIX_EXPONENT and unit_pair in CENTIMETER_UNIT_PAIRS
            if distance <= tolerance and (is_si_prefix or is_centimeter):
                candidates.append((distance, CustomaryConversion(unit_pair, factor * 10.0**exponent)))
    return min(candidates)[1] if candidates else None


def get_declared_conversion(from_unit: str | None, to_unit: str | None) -> Conversion | None:
    """Return the conversion from `from_unit` to `to_unit`, or None if one is unknown or there is none."""
    if from_unit and to_unit and is_convertible(from_unit, to_unit):
        return get_conversion(from_unit, to_unit)
    return None


def get_base_unit_factor(unit: str | None) -> float:
    """Return the factor from `unit` to the first unit of its family, or 1 if it has no family."""
    family = get_family(unit) if unit else None
    return get_conversion(unit, next(iter(family))).factor if unit and family else 1.0


def infer_unit_factor(log_ratio: float, declared_factor: float | None) -> float | None:
    """Return the unit factor behind two columns' modal `log_ratio`, preferring `declared_factor`.

    The remainder of `log_ratio` is a systematic difference.
    """
    if declared_factor and abs(log_ratio - math.log(declared_factor)) <= MAX_SYSTEMATIC_LOG_RATIO:
        return declared_factor
    exponent = find_power_of_ten(log_ratio, MAX_SYSTEMATIC_LOG_RATIO)
    if exponent != 0 and (conversion := find_customary_conversion(log_ratio)):
        return conversion.factor
    return None if exponent is None else 10.0**exponent
