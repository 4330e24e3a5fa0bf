"""The customary units of each dimension, with their sizes. Conversions between them do not load Pint."""

import re
from typing import Literal

type UnitSystem = Literal["metric", "imperial"]

_INCH_IN_MM = 25.4
_POUND_IN_KG = 0.45359237
_KGF_IN_N = 9.80665
# Exactly 4.4482216152605, a tie at the 13 digits of a conversion factor. Pint rounds it up.
_LBF_IN_N = 4.448221615260501
_PSI_IN_MPA = _LBF_IN_N / _INCH_IN_MM**2
_FOOT_IN_M = 0.3048
_RADIAN_IN_DEG = 57.29577951308232

# Each size is a multiple of the family's first unit. Within a unit system, the more common unit is first.
FAMILIES: frozendict[str, frozendict[str, float]] = frozendict(
    stress=frozendict(
        {
            "MPa": 1.0,
            "GPa": 1e3,
            "psi": _PSI_IN_MPA,
            "ksi": _PSI_IN_MPA * 1e3,
            "kgf/cm^2": _KGF_IN_N / 100,
            "kPa": 1e-3,
            "Pa": 1e-6,
        }
    ),
    length=frozendict({"mm": 1.0, "cm": 10.0, "m": 1e3, "in": _INCH_IN_MM}),
    area=frozendict({"mm^2": 1.0, "cm^2": 100.0, "in^2": _INCH_IN_MM**2, "m^2": 1e6}),
    force=frozendict(
        {"kN": 1.0, "N": 1e-3, "MN": 1e3, "kip": _LBF_IN_N, "tonf": _KGF_IN_N, "lbf": _LBF_IN_N / 1e3}
    ),
    moment=frozendict(
        {
            "kN*m": 1.0,
            "N*m": 1e-3,
            "N*mm": 1e-6,
            "kip*in": _LBF_IN_N * _INCH_IN_MM / 1e3,
            "kip*ft": _LBF_IN_N * _FOOT_IN_M,
        }
    ),
    stiffness=frozendict({"N/mm": 1.0, "kN/mm": 1e3}),
    share=frozendict({"percent": 1.0, "ratio": 100.0}),
    angle=frozendict({"deg": 1.0, "rad": _RADIAN_IN_DEG}),
    density=frozendict({"kg/m^3": 1.0, "g/cm^3": 1e3, "lb/ft^3": _POUND_IN_KG / _FOOT_IN_M**3}),
)
_SYNONYMS = {
    "N/mm^2": "MPa",
    "MN/m^2": "MPa",
    "kN/mm^2": "GPa",
    "kN/m^2": "kPa",
    "N/m^2": "Pa",
    "lbf/in^2": "psi",
    "kip/in^2": "ksi",
}
_IMPERIAL = re.compile(r"\b(?:in|ft|thou|[pk]si|kip|lbf?|(?:long|short)_ton_force)\b")
_METRIC = re.compile(r"\b(?:[mc]?m|[kMG]?Pa|[kM]?N|kgf?|tonf)\b")


def get_synonym(unit: str) -> str:
    """Return the name under which `FAMILIES` lists the normalized `unit`: `MPa` for `N/mm^2`."""
    return _SYNONYMS.get(unit, unit)


def get_family(unit: str) -> frozendict[str, float]:
    """Return the family that contains the normalized `unit`, or an empty mapping."""
    return next((sizes for sizes in FAMILIES.values() if get_synonym(unit) in sizes), frozendict())


def get_unit_system(unit: str) -> UnitSystem | None:
    """Return the system of the normalized `unit`, or None if it has none, as for an angle."""
    if _IMPERIAL.search(unit):
        return "imperial"
    return "metric" if _METRIC.search(unit) else None
