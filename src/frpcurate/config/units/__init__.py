"""Units as engineers spell them in headers, cells, rule files and schemas, and conversion between them."""

from frpcurate.config.units.converter import (
    Conversion,
    get_conversion,
    is_convertible,
    is_equivalent,
    normalize_unit,
    validate_unit,
)
from frpcurate.config.units.families import FAMILIES, get_family, get_unit_system
from frpcurate.config.units.free_text import parse_prose_units
from frpcurate.config.units.headers import (
    HeaderParts,
    parse_unit,
    parse_unit_cell,
    parse_value_suffix,
    split_header,
)
from frpcurate.config.units.spelling import list_spellings

__all__ = [
    "FAMILIES",
    "Conversion",
    "HeaderParts",
    "get_conversion",
    "get_family",
    "get_unit_system",
    "is_convertible",
    "is_equivalent",
    "list_spellings",
    "normalize_unit",
    "parse_prose_units",
    "parse_unit",
    "parse_unit_cell",
    "parse_value_suffix",
    "split_header",
    "validate_unit",
]
