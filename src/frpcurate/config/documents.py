"""YAML files parsed into Pydantic models, with every error reported at its line."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml.nodes import Node

from frpcurate.config.fields import CONFIG_FORMAT_VERSION, ConfigErrorDetail
from frpcurate.config.validation_messages import translate_errors
from frpcurate.config.yaml_parsing import KeyPath, compose_yaml, construct_data, find_line_number
from frpcurate.config.yaml_writer import Comments, dump_yaml
from frpcurate.core.errors import ConfigError
from frpcurate.core.text import decode_config_text

MAX_FILE_BYTES = 2_000_000


@dataclass(frozen=True, eq=False)
class Document[T: BaseModel]:
    """A YAML file's text and its parsed `value`. The parts that have errors are absent from `value`."""

    value: T
    text: str
    name: str
    path: Path | None
    parsed_root: Node | None = None
    error_messages: tuple[str, ...] = ()

    @cached_property
    def root(self) -> Node:
        """The root node of `text`. Generated text is parsed only when a line number is needed."""
        return self.parsed_root or compose_yaml(self.text, self.name)

    def get_line_number(self, key_path: KeyPath) -> int:
        """Return the one-based line number of a key path."""
        return find_line_number(self.root, key_path)

    def format_errors(self, errors: Iterable[ConfigErrorDetail]) -> list[str]:
        """Return a message for each of `errors`, with the file name and line, in line order."""
        errors = list(errors)
        return _format_errors(self.name, self.root, errors) if errors else []

    def raise_for_errors(self, errors: Iterable[ConfigErrorDetail] = ()) -> Document[T]:
        """Return this document, or raise one `ConfigError` for its own errors and the given `errors`."""
        raise_config_errors([*self.error_messages, *self.format_errors(errors)])
        return self


def raise_config_errors(messages: list[str]) -> None:
    """Raise one `ConfigError` that lists all of `messages`, if there are any."""
    if len(messages) == 1:
        raise ConfigError(messages[0])
    if messages:
        raise ConfigError("\n  ".join([f"{len(messages)} mistakes to fix:", *messages]))


def create_document[T: BaseModel](
    value: T, name: str, comments: Comments | None = None, content: Mapping[str, object] | None = None
) -> Document[T]:
    """Return the document of `value` with `comments`. Its text is that of `content`, if that is given.

    `content` is the data that `value` was validated from, without the defaults that validators add.
    """
    return Document(value, dump_yaml(content or value, comments), name, None)


def read_document[T: BaseModel](path: Path, model: type[T]) -> Document[T]:
    """Read the YAML file at `path` as an instance of `model`."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    if len(content) > MAX_FILE_BYTES:
        raise ConfigError(f"{path} is past the limit of {MAX_FILE_BYTES / 1e6:.0f} MB for a YAML file.")
    return parse_document(decode_config_text(content) or "", model, path.name, path)


def parse_document[T: BaseModel](
    text: str, model: type[T], name: str, path: Path | None = None
) -> Document[T]:
    """Parse the YAML `text` as an instance of `model`. Messages refer to the file as `name`.

    Invalid parts are removed and recorded, so that the rest can still be checked against the source.
    """
    root = compose_yaml(text, name)
    data, errors = construct_data(root, name)
    version = data.get("format", CONFIG_FORMAT_VERSION)
    if str(version).isdecimal() and float(version) > CONFIG_FORMAT_VERSION:
        raise ConfigError(f"{name} has format {version}, from a later frpcurate. Upgrade frpcurate.")
    is_first_attempt = True
    while True:
        try:
            value = model.model_validate(data)
        except ValidationError as failure:
            details = failure.errors(include_url=False)
            if is_first_attempt:
                errors += translate_errors(details, model)
            is_first_attempt = False
            removed_count = sum(_remove_invalid_part(data, detail) for detail in reversed(details))
            if not removed_count:
                raise_config_errors(_format_errors(name, root, errors))
        else:
            return Document(value, text, name, path, root, tuple(_format_errors(name, root, errors)))


def _remove_invalid_part(data: Any, error: ErrorDetails) -> bool:
    """Delete the innermost mapping entry of `data` that contains `error`, and return whether there was one.

    A list item is never deleted, because the items after it would change index.
    """
    entry = None
    for key in error["loc"][:-1] if error["type"] == "missing" else error["loc"]:
        if isinstance(data, dict) and key in data:
            entry = data, key
            data = data[key]
        elif isinstance(data, list) and isinstance(key, int):
            data = data[key]
        elif key != 0:
            break
    if entry is None:
        return False
    mapping, key = entry
    del mapping[key]
    return True


def _format_errors(file_name: str, root: Node, errors: Iterable[ConfigErrorDetail]) -> list[str]:
    located_errors = []
    for key_path, message in set(errors):
        dotted_keys = ".".join(key for key in key_path if isinstance(key, str) and key)
        located_errors.append((find_line_number(root, key_path), dotted_keys, message))
    return [
        ": ".join(filter(None, [f"{file_name}, line {line_number}", dotted_keys, message])).strip()
        for line_number, dotted_keys, message in sorted(located_errors)
    ]
