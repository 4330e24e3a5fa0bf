"""Translation of Pydantic's validation errors into messages that name the fix."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from frpcurate.config.fields import ConfigErrorDetail
from frpcurate.config.yaml_parsing import KeyPath
from frpcurate.core.errors import suggest_choices

# The most characters of an invalid value that a message quotes.
MAX_QUOTED_LENGTH = 40
_EXPECTED_BY_ERROR_TYPE = frozendict(
    model_type="keys and values, such as {key: value}",
    dict_type="keys and values, such as {key: value}",
    frozen_dict_type="keys and values, such as {key: value}",
    tuple_type="a list",
    string_type="one value",
    float_parsing="a number",
    int_parsing="a whole number",
    bool_parsing="true or false",
)


def translate_errors(errors: list[ErrorDetails], model: type[BaseModel]) -> Iterator[ConfigErrorDetail]:
    """Yield one error for each key path at which validation against `model` failed."""
    seen_paths = set()
    for error in errors:
        # Pydantic inserts the member of a union into the path, as in `literal['none']`.
        key_path = tuple(
            key for key in error["loc"] if "[" not in str(key) or error["type"] == "extra_forbidden"
        )
        # A list is too short when its invalid items were dropped, and those have errors of their own.
        is_consequence = error["type"] == "too_short" and len(errors) > 1
        if key_path not in seen_paths and not is_consequence:
            seen_paths.add(key_path)
            yield ConfigErrorDetail(key_path, _format_message(error, key_path, model))


def _format_message(error: ErrorDetails, key_path: KeyPath, model: type[BaseModel]) -> str:
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key. {suggest_choices(key_path[-1], _list_valid_keys(model, key_path[:-1]))}"
        case "missing":
            return "this key is needed. Add it."
        case "literal_error":
            choices = error["ctx"]["expected"].split("'")[1::2]
            return f"{error['input']!r} is not known. {suggest_choices(error['input'], choices)}"
        case error_type if error_type in _EXPECTED_BY_ERROR_TYPE:
            actual = str(error["input"] or "nothing")[:MAX_QUOTED_LENGTH]
            return f"expected {_EXPECTED_BY_ERROR_TYPE[error_type]}, not {actual}."
        case _:
            return error["msg"].removeprefix("Value error, ") + "."


def _list_valid_keys(model: type[BaseModel], key_path: KeyPath) -> list[str]:
    """Return the keys of the model that is nested in `model` at `key_path`."""
    annotation: Any = model
    for key in key_path:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            fields = annotation.model_fields.items()
            annotation = next(field.annotation for name, field in fields if key in (name, field.alias))
            is_optional = type(None) in get_args(annotation)
            annotation = get_args(annotation)[0] if is_optional else annotation
        else:
            # The item type of a tuple, or the value type of a mapping.
            annotation = get_args(annotation)[0 if isinstance(key, int) else 1]
    return [field.alias or name for name, field in annotation.model_fields.items()]
