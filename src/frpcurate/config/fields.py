"""The base model and the field types that all configuration files share."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema

CONFIG_FORMAT_VERSION = 1
# The end of an open range such as `4-`.
LAST_ROW = 10**9
_ROW_RANGE = re.compile(r"(?P<first>\d{1,9})\s*(?:(?P<dash>[-\u2013])\s*(?P<last>\d{1,9})?)?")


class ConfigModel(BaseModel):
    """A part of a schema or rule file: it is immutable, and rejects unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        validate_by_name=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        defer_build=True,
    )


class ConfigErrorDetail(NamedTuple):
    """An error `message` for the entry at `key_path`, such as `("columns", "Ef", "unit")`."""

    key_path: tuple[str | int, ...]
    message: str


class RowRange(NamedTuple):
    """A range of one-based row numbers, with both ends included."""

    first: int
    last: int

    @classmethod
    def parse(cls, text: object) -> RowRange:
        """Parse `text` such as `3`, `4-20` or `4-`, or raise a `ValueError`."""
        if match := _ROW_RANGE.fullmatch(str(text).strip()):
            first = int(match["first"])
            default_last = LAST_ROW if match["dash"] else first
            last = int(match["last"] or default_last)
            if 1 <= first <= last:
                return cls(first, last)
        raise ValueError(
            f"{text!r} is not a row or a range of rows. Write 3, or 4-20, or 4- for 4 to the end"
        )


def ensure_list(value: Any) -> Any:
    """Return `value` if it is a list or tuple, and otherwise a list of it."""
    return value if isinstance(value, list | tuple) else [value]


def _validate_row_range(value: Any) -> str:
    RowRange.parse(value)
    return str(value)


_SCALAR = {"type": ["string", "number", "boolean"]}
_SCALARS = {"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]}

# Files are read with every scalar as it was typed, so that the label 1.10 does not become 1.1.
Text = Annotated[str, WithJsonSchema(_SCALAR)]
Texts = Annotated[tuple[str, ...], BeforeValidator(ensure_list), WithJsonSchema(_SCALARS)]
RowRangeText = Annotated[str, BeforeValidator(_validate_row_range), WithJsonSchema(_SCALAR)]
RowRangeTexts = Annotated[tuple[RowRangeText, ...], BeforeValidator(ensure_list), WithJsonSchema(_SCALARS)]
