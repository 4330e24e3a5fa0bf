"""The units that a layout's headers and unit columns declare."""

import re
from collections.abc import Sequence

from frpcurate.config import units
from frpcurate.curation.inference.layout import ColumnHeader

UNIT_HEADER = re.compile(
    r"(?<![a-z])(?:units?|uom|einheit|unités?|unidad(?:es)?)(?![a-z])|单位|單位|単位|단위", re.I
)


def parse_row_units(spellings: Sequence[str]) -> dict[str, str | None]:
    """Return the unit that each of `spellings` in a unit column stands for.

    A spelling with two meanings, such as `tonne`, has the dimension of the unambiguous spellings.
    """
    unambiguous_units = (units.parse_unit(text) for text in spellings if len(units.list_spellings(text)) == 1)
    expected_unit = next(filter(None, unambiguous_units), None)
    return {text: units.parse_unit(text, expected_unit) for text in spellings}


def split_header(header: ColumnHeader) -> tuple[str, str | None]:
    """Return the name of `header` without its unit, and the unit in it or in the row under it."""
    parts = units.split_header(header.name, unit_cell=header.subheader)
    return parts.name, parts.unit
