"""Common quantities, recognized from a header and its values, for files that come with no schema."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from frpcurate.config.documents import read_document
from frpcurate.config.fields import CONFIG_FORMAT_VERSION, ConfigModel
from frpcurate.config.files import BUNDLED_DIRECTORY
from frpcurate.config.header_symbols import Derivation, list_header_symbols
from frpcurate.config.units import FAMILIES, normalize_unit, split_header
from frpcurate.config.units.families import get_synonym
from frpcurate.core.arrays import FloatArray

# The fraction of a column's values that must be usual for a quantity, since a header may mean another.
MIN_USUAL_FRACTION = 0.75
# Of the units whose usual fractions are within this much of the best, the most common one is inferred.
USUAL_FRACTION_TOLERANCE = 0.1
# A declared unit is suspect only if, in that unit, the median is impossible or this factor outside the
# usual range. Nearer values belong to another material: mortar at 3 MPa is no concrete at 3 ksi.
MIN_CONTRADICTION_FACTOR = 5.0
PLAIN_NUMBER = "number"
HEADER_CACHE_SIZE = 4096

# Values alone are no evidence of these: any factor near 1 would pass for an angle in radians.
_NEVER_INFERRED_UNITS = ("rad", "lbf", "kip*ft")
_UNIT_SIZES_BY_DIMENSION = frozendict(
    {
        dimension: frozendict({unit: sizes[unit] for unit in sizes if unit not in _NEVER_INFERRED_UNITS})
        for dimension, sizes in FAMILIES.items()
    },
    number=frozendict(ratio=1.0),
)
_BRACKETED_TEXT = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
# A header with one of these names something that is derived from a quantity, and has another range.
_DERIVED_QUANTITY = re.compile(
    r"\b(?:change|difference|loss|gain|increase|reduction|error|deviation|std|sd|cov|rate|relative|"
    r"normali[sz]ed|log|ln|delta|factor|coefficient|index)\b|δ"
)
_RATIO = re.compile(r"\bratio\b|/|比")


class Quantity(ConfigModel):
    """One entry of `schemas/glossary.yaml`, which explains these fields."""

    symbols: str | None = None
    words: str | None = None
    dimension: str
    usual: tuple[float, float]
    possible: tuple[float, float] | None = None
    generic: bool = False
    zero: bool = False
    signed: bool = False
    below: str | None = None


class Glossary(ConfigModel):
    """The contents of `schemas/glossary.yaml`."""

    format: int = CONFIG_FORMAT_VERSION
    quantities: frozendict[str, Quantity]


@dataclass(frozen=True)
class QuantityMatch:
    """The quantity that a column holds, and the unit in which its values are usual."""

    name: str
    quantity: Quantity
    unit: str
    unit_size: float
    """The size of `unit` in the glossary's unit."""
    declared_unit: str | None
    """The unit that the header or a rule declares."""
    is_named: bool
    """Whether the header names the quantity in words, and not only by a symbol."""

    @property
    def usual(self) -> tuple[float, float]:
        """The bounds of the usual values, in `unit`."""
        low, high = self.quantity.usual
        return low / self.unit_size, high / self.unit_size

    @property
    def possible(self) -> tuple[float, float]:
        """The bounds of the possible values, in `unit`."""
        low, high = self.quantity.possible or (-np.inf if self.quantity.signed else 0, np.inf)
        return low / self.unit_size, high / self.unit_size

    @property
    def is_certain(self) -> bool:
        """Whether the header, the declared unit and the values all agree on the quantity."""
        is_named_number = self.is_named and self.quantity.dimension == PLAIN_NUMBER
        return self.unit == self.declared_unit or is_named_number


@cache
def load_glossary() -> Glossary:
    """Read the bundled glossary."""
    return read_document(BUNDLED_DIRECTORY / "schemas" / "glossary.yaml", Glossary).raise_for_errors().value


def list_other_units(unit: str) -> dict[str, float]:
    """Return the other customary units of the dimension of `unit`, each with its factor on a number."""
    unit = get_synonym(normalize_unit(unit))
    return {
        other_unit: sizes[unit] / size
        for sizes in _UNIT_SIZES_BY_DIMENSION.values()
        for other_unit, size in sizes.items()
        if unit in sizes and other_unit != unit
    }


@lru_cache(maxsize=HEADER_CACHE_SIZE)
def find_quantities_by_header(header: str) -> tuple[str, ...]:
    """Return the names of the quantities whose symbols or words fit `header`."""
    # The glossary's symbols have no primes or slashes.
    symbols = {
        re.sub(r"\W", "", symbol.casefold())
        for symbol, derivation in list_header_symbols(split_header(header).name)
        if derivation is not Derivation.SYMBOL_FONT
    }
    return tuple(
        quantity_name
        for quantity_name, quantity in load_glossary().quantities.items()
        if (quantity.symbols and any(re.fullmatch(quantity.symbols, symbol) for symbol in symbols))
        or _is_named_in_words(quantity, header)
    )


def find_declared_unit(header: str, unit: str | None) -> str | None:
    """Return the normalized form of `unit`, or else of the unit that `header` states."""
    declared_unit = unit or split_header(header).unit
    return get_synonym(normalize_unit(declared_unit)) if declared_unit else None


def recognize_quantity(header: str, unit: str | None, values: FloatArray) -> QuantityMatch | None:
    """Return the quantity on which `header`, `unit` and most of the finite `values` agree, if any."""
    magnitudes = np.abs(values[values != 0])
    names = find_quantities_by_header(header)
    if not names or not len(magnitudes) or _DERIVED_QUANTITY.search(_extract_name(header).replace("_", " ")):
        return None
    declared_unit = find_declared_unit(header, unit)
    is_ratio = bool(_RATIO.search(_extract_name(header)))
    for name in names:
        quantity = load_glossary().quantities[name]
        unit_sizes = _UNIT_SIZES_BY_DIMENSION[quantity.dimension]
        is_dimensionless = "ratio" in unit_sizes
        if declared_unit not in (None, *unit_sizes) or (is_ratio and not is_dimensionless):
            continue
        is_named = _is_named_in_words(quantity, header)
        candidates = [
            QuantityMatch(name, quantity, candidate_unit, size, declared_unit, is_named)
            for candidate_unit, size in unit_sizes.items()
        ]
        if match := _choose_unit(candidates, magnitudes):
            return match
    return None


def _extract_name(header: str) -> str:
    """Return `header` in lower case, without its unit and anything in brackets."""
    return _BRACKETED_TEXT.sub(" ", split_header(header).name.casefold())


def _is_named_in_words(quantity: Quantity, header: str) -> bool:
    text = unicodedata.normalize("NFKC", header).casefold()
    return bool(quantity.words and re.search(quantity.words, text))


def _choose_unit(candidates: list[QuantityMatch], magnitudes: FloatArray) -> QuantityMatch | None:
    """Return the one of `candidates`, which differ in their unit, for which `magnitudes` are usual."""
    usual_fractions = {
        candidate.unit: np.mean((magnitudes >= candidate.usual[0]) & (magnitudes <= candidate.usual[1]))
        for candidate in candidates
    }
    declared = next((match for match in candidates if match.unit == match.declared_unit), None)
    if declared and usual_fractions[declared.unit] >= MIN_USUAL_FRACTION:
        return declared
    if declared and not _contradicts_unit(declared, float(np.median(magnitudes))):
        return None
    best_fraction = max(usual_fractions.values())
    min_fraction = max(MIN_USUAL_FRACTION, best_fraction - USUAL_FRACTION_TOLERANCE)
    return next((match for match in candidates if usual_fractions[match.unit] >= min_fraction), None)


def _contradicts_unit(declared: QuantityMatch, median: float) -> bool:
    """Return whether a column with this `median` cannot hold the quantity of `declared` in its unit."""
    low, high = declared.possible
    if not low <= median <= high:
        return True
    low, high = declared.usual
    is_near_usual = low / MIN_CONTRADICTION_FACTOR <= median <= high * MIN_CONTRADICTION_FACTOR
    return not declared.quantity.generic and not is_near_usual
