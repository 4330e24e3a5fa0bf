"""The words from which units are composed, and their alternative spellings."""
# ruff: noqa: RUF001

FORCES = ("N", "kN", "MN", "kip", "lbf", "kgf", "tonf")
LENGTHS = ("mm", "cm", "m", "in", "ft")
# These are read in any letter case. Pint would read `kn` as knots, and would reject `Mpa`.
COMMON = (
    *LENGTHS,
    *FORCES,
    *("Pa", "kPa", "MPa", "GPa", "psi", "ksi"),
    *("deg", "rad", "ratio", "percent", "permille", "microstrain", "kg", "s"),
)
# These are read only in the letter case that is given here.
_CASE_SENSITIVE_BY_DIMENSION = {
    "length": "nm um dm km thou angstrom yd",
    "volume": "L ml mL uL",
    "mass": "g mg ug ng Mg t lb oz Da kDa",
    "force": "uN mN daN GN dyn gf ton long_ton_force short_ton_force",
    "pressure": "mPa hPa TPa bar mbar atm torr mmHg Mpsi",
    "energy": "J mJ kJ MJ eV meV keV cal kcal Wh kWh",
    "power": "W mW uW kW",
    "time": "ms min h hour day week month year",
    "frequency": "Hz kHz MHz rpm",
    "temperature": "K degC degF",
    "amount": "mol mmol umol mM uM nM",
    "electricity": "V mV uV kV mA uA Ah mAh ohm kiloohm S mS uS",
    "viscosity": "cP",
    "dimensionless": "mrad ppm ppb",
}
CASE_SENSITIVE = frozenset(word for words in _CASE_SENSITIVE_BY_DIMENSION.values() for word in words.split())
KNOWN_WORDS = frozenset(COMMON) | CASE_SENSITIVE

_OTHER_SPELLINGS = {
    "mm": "millimeter millimeters millimetre millimetres mms мм 毫米",
    "cm": "centimeter centimeters centimetre centimetres cms см 厘米",
    "m": "meter meters metre metres м 米",
    "um": "μm micron microns micrometer micrometre 微米",
    "angstrom": "å",
    "in": "inch inches ins zoll pulg pulgadas pouce pouces 英寸",
    "ft": "foot feet",
    "thou": "mil mils",
    "N": "newton newtons н 牛",
    "kN": "kilonewton kilonewtons кн 千牛",
    "kip": "kips klb klbs klbf kilopound kilopounds",
    "kgf": "kp kilopond кгс",
    "tonf": "tf тс",
    "long_ton_force": "longton",
    "short_ton_force": "shortton",
    "lb": "lb lbs pound pounds",
    "t": "tonne tonnes tonelada toneladas tonnen 吨",
    "ton": "ton tons tn",
    "kg": "kgs kilogram kilograms кг",
    "ug": "μg",
    "uN": "μn",
    "MPa": "megapascal megapascals мпа 兆帕",
    "GPa": "gigapascal gigapascals гпа",
    "Mpsi": "msi",
    "kgf/cm^2": "ksc",
    "lbf/ft^2": "psf",
    "kip/ft^2": "ksf",
    "lbf/ft": "plf",
    "kip/ft": "klf",
    "lb/ft^3": "pcf",
    "lb/yd^3": "pcy",
    "cm^3": "cc",
    "deg": "° degree degrees degs grad grados graus gradi degré degrés град 度",
    "rad": "radian radians",
    "ratio": "- – — 1 fraction",
    "percent": "% pct wt% wt.% vol% vol.% mol% mol.% at% at.% mass%",
    "permille": "‰",
    "microstrain": "με μstrain ustrain microstrains",
    "degC": "°c oc degc celsius",
    "degF": "°f degf fahrenheit",
    "s": "sec second seconds",
    "min": "mins minute minutes",
    "hour": "hr hrs hours",
    "day": "day days 天",
    "week": "weeks",
    "month": "months",
    "year": "years yr yrs",
    "ohm": "ω ohm ohms",
    "kiloohm": "kω kohm",
    "torr": "torr",
}
CASE_INSENSITIVE = {unit.casefold(): unit for unit in COMMON} | {
    spelling: unit for unit, spellings in _OTHER_SPELLINGS.items() for spelling in spellings.split()
}
_EXACT = {
    "Mp": "tonf",
    "oF": "degF",
} | {f"μ{word}": f"u{word}" for word in ("S", "V", "A", "W", "L", "M", "mol")}

# A word's second meaning. Laboratories long gave a force as the mass that exerts it.
SECOND_MEANINGS = {
    "g": "gf",
    "kg": "kgf",
    "lb": "lbf",
    "t": "tonf",
    "T": "tonf",
    "ton": "tonf",
    "k": "kip",
    "K": "kip",
    "C": "degC",
    "F": "degF",
    "d": "day",
}


def normalize_word(word: str) -> str:
    """Return the standard spelling of `word`, or `word` itself if it is not in the vocabulary."""
    if word in CASE_SENSITIVE:
        return word
    return _EXACT.get(word) or CASE_INSENSITIVE.get(word.casefold(), word)
