"""Decide which systematic differences within one study are a compiler's convention, and not an error."""

import math
from collections.abc import Sequence
from dataclasses import replace

from frpcurate.comparison.systematic_differences import MIN_COLUMN_STUDY_COUNT, SystematicDifference
from frpcurate.comparison.unit_factors import find_customary_conversion
from frpcurate.config.glossary import find_quantities_by_header

# Two factors are the same if their logarithms are within this.
FACTOR_TOLERANCE = 0.01
UNIT_FACTOR_TOLERANCE = 0.002
# The bounds on a customary factor, or on its inverse, and its name, by quantity of the glossary.
_HALF_OR_TWICE = (1.98, 2.02, "half or twice the load")
CONVERSIONS_BY_QUANTITY = frozendict(
    {
        "concrete strength": (1.1, 1.35, "cube against cylinder strength"),
        "failure load": _HALF_OR_TWICE,
        "failure moment": _HALF_OR_TWICE,
    }
)
# The target column counts as this quantity, whatever its header.
TARGET_QUANTITY = "failure load"


def _name_conversion(factor: float, quantities: Sequence[str]) -> str:
    """Return the name of the recognized conversion that `factor` is for one of `quantities`, or ''."""
    for quantity, (min_factor, max_factor, name) in CONVERSIONS_BY_QUANTITY.items():
        if quantity in quantities and min_factor <= max(factor, 1 / factor) <= max_factor:
            return name
    if conversion := find_customary_conversion(math.log(factor), UNIT_FACTOR_TOLERANCE):
        return f"the ratio between {conversion.unit_pair}"
    return ""


def _spans_studies(difference: SystematicDifference, differences: Sequence[SystematicDifference]) -> bool:
    """Return whether the factor of `difference` is column-wide, or recurs in several of `differences`."""
    studies = {
        other.study
        for other in differences
        if not other.offset and abs(math.log(other.factor / difference.factor)) <= FACTOR_TOLERANCE
    }
    return None in studies or len(studies) >= MIN_COLUMN_STUDY_COUNT


def mark_conventions(
    differences: Sequence[SystematicDifference], headers: Sequence[str], is_target: bool
) -> list[SystematicDifference]:
    """Return the `differences` of one column, which the sources call `headers`, with `convention` set."""
    quantities = [quantity for header in headers for quantity in find_quantities_by_header(header)]
    if is_target:
        quantities.append(TARGET_QUANTITY)
    marked = []
    for difference in differences:
        convention = "" if difference.offset else _name_conversion(difference.factor, quantities)
        if difference.study is None or (not difference.offset and _spans_studies(difference, differences)):
            convention = convention or "the same in several studies"
        marked.append(replace(difference, convention=convention))
    return marked
