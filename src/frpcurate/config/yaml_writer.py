"""Serialization of config models to YAML with comments, and edits of existing YAML files."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from io import StringIO
from typing import Any

from pydantic import BaseModel
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.emitter import Emitter
from ruamel.yaml.error import CommentMark
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, SingleQuotedScalarString
from ruamel.yaml.tokens import CommentToken

from frpcurate.config.yaml_parsing import NULL_TAG, KeyPath

INDENT = 2
COMMENT_COLUMN = 56
MAX_COMMENT_LENGTH = 160
# No line is folded, so that each entry stays on one line.
MAX_LINE_WIDTH = 10**9
SCALAR_CACHE_SIZE = 65_536
# Under other keys of a model, a list of one string is written as that string.
LIST_KEYS = frozenset({"missing", "ignore", "skip", "same"})
# The collections below the top level that have one entry a line. `*` stands for any list index.
BLOCK_PATHS = frozenset(
    {
        ("table", "*"),
        ("table", "*", "skip_rows"),
        ("table", "*", "studies"),
        ("table", "*", "members"),
        ("table", "*", "members", "*"),
        ("reconcile", "*"),
        ("study", "aliases"),
    }
)
_PLAIN_SCALAR = re.compile(r"(?!(?i:null|true|false)$)-?[\w$][\w$ .()/*^'+-]*(?<! )")


@dataclass(eq=False)
class Comments:
    """The comments of a YAML file, by key path.

    `inline` comments follow the first line of their entry. `above` holds the lines before an entry, where
    an empty string is a blank line. `footer` holds the last lines of the file.
    """

    inline: dict[KeyPath, str] = field(default_factory=dict)
    above: dict[KeyPath, list[str]] = field(default_factory=dict)
    footer: list[str] = field(default_factory=list)

    def add_above(self, key_path: KeyPath, *lines: str) -> None:
        """Append `lines` to the comment before the entry at `key_path`."""
        self.above.setdefault(key_path, []).extend(lines)

    def update(self, other: Comments, prefix: KeyPath = ()) -> None:
        """Add the comments of `other`, whose key paths are relative to `prefix`."""
        for key_path, text in other.inline.items():
            self.inline[*prefix, *key_path] = text
        for key_path, lines in other.above.items():
            self.add_above((*prefix, *key_path), *lines)
        self.footer += other.footer


def serialize_config(value: object) -> Any:
    """Return `value` as dicts, lists and scalars. A model gives its set fields, by alias."""
    if isinstance(value, BaseModel):
        data = {}
        for name, definition in type(value).model_fields.items():
            if name in value.model_fields_set:
                key = definition.alias or name
                item = getattr(value, name)
                data[key] = serialize_config(item if key in LIST_KEYS else _unwrap_single_strings(item))
        return data
    if isinstance(value, Mapping):
        return {key: serialize_config(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [serialize_config(item) for item in value]
    return value


def dump_yaml(value: BaseModel | Mapping[str, object], comments: Comments | None = None) -> str:
    """Return the text of a YAML file for `value`, with `comments`. Those of absent entries are dropped."""
    comments = comments or Comments()
    root = _create_node(serialize_config(value), (), comments)
    return _dump_node(root) + _format_comment_lines(comments.footer, 0)


def dump_flow_yaml(value: object) -> str:
    """Return `value`, which may be or contain a model, as one line of YAML.

    Scalars are cached, so this is fast enough to call for each row of a table.
    """
    if isinstance(value, str):
        return _dump_string(value)
    if isinstance(value, Mapping):
        entries = [f"{dump_flow_yaml(key)}: {dump_flow_yaml(item)}" for key, item in value.items()]
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(dump_flow_yaml, value)) + "]"
    if isinstance(value, BaseModel):
        return dump_flow_yaml(serialize_config(value))
    return json.dumps(value)


class YamlEditor:
    """An editor of the valid YAML mapping in `text` that keeps its comments, key order and scalars.

    `data` holds the current content. Its scalars are strings as they were typed, or None.
    """

    def __init__(self, text: str) -> None:
        self.data: CommentedMap = _create_yaml().load(text) or CommentedMap()

    def set_value(self, key_path: KeyPath, value: object) -> None:
        """Set the entry at `key_path` to `value`, and create the mappings above it that are absent."""
        self._get_parent(key_path)[key_path[-1]] = _create_node(serialize_config(value), key_path, Comments())

    def append_items(self, key_path: KeyPath, items: Sequence[object]) -> None:
        """Append `items` to the list at `key_path`. An absent list or a lone value becomes one."""
        parent = self._get_parent(key_path)
        current = parent.get(key_path[-1])
        if current is None or current == []:
            self.set_value(key_path, items)
            return
        if not isinstance(current, list):
            current = parent[key_path[-1]] = CommentedSeq([current])
        for item in items:
            current.append(_create_node(serialize_config(item), (*key_path, len(current)), Comments()))

    def delete_entry(self, key_path: KeyPath) -> None:
        """Delete the mapping entry or list item at `key_path`."""
        del self._get_parent(key_path)[key_path[-1]]

    def update_entry(self, key_path: KeyPath, value: object) -> None:
        """Set the mapping entry at `key_path` to `value`. If that is None or empty, delete any such entry."""
        if value or value is False:
            self.set_value(key_path, value)
            return
        parent: Any = self.data
        for key in key_path[:-1]:
            parent = parent[key] if isinstance(key, int) else parent.get(key) or {}
        parent.pop(key_path[-1], None)

    def dump(self) -> str:
        """Return the text of the edited file."""
        return _dump_node(self.data)

    def _get_parent(self, key_path: KeyPath) -> Any:
        parent: Any = self.data
        for key in key_path[:-1]:
            if isinstance(parent, dict) and parent.get(key) is None:
                parent[key] = CommentedMap()
            parent = parent[key]
        return parent


class _VerbatimResolver(VersionedResolver):
    """A resolver that takes every scalar but null for a string, so that `1.10` and `007` stay as typed."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        if kind is ScalarNode and str(tag) != NULL_TAG:
            return self.DEFAULT_SCALAR_TAG
        return tag


def _create_yaml() -> YAML:
    yaml = YAML()
    yaml.Resolver = _VerbatimResolver
    yaml.preserve_quotes = True
    yaml.width = MAX_LINE_WIDTH
    yaml.indent(mapping=INDENT, sequence=2 * INDENT, offset=INDENT)
    yaml.representer.add_representer(
        type(None), lambda representer, _: representer.represent_scalar(NULL_TAG, "null")
    )
    return yaml


def _dump_node(root: CommentedMap) -> str:
    stream = StringIO()
    _create_yaml().dump(root, stream)
    return stream.getvalue()


def _unwrap_single_strings(value: object) -> object:
    if isinstance(value, tuple) and len(value) == 1 and isinstance(value[0], str):
        return value[0]
    if isinstance(value, Mapping):
        return {key: _unwrap_single_strings(item) for key, item in value.items()}
    return value


def _apply_quote_style(text: str) -> str:
    """Return `text` as the string type that ruamel writes plain, or in the quotes that need fewer escapes."""
    if _PLAIN_SCALAR.fullmatch(text):
        return str(text)
    prefers_single_quotes = '"' in text and "'" not in text and text.isprintable()
    quoted: str = SingleQuotedScalarString(text) if prefers_single_quotes else DoubleQuotedScalarString(text)
    return quoted


@lru_cache(maxsize=SCALAR_CACHE_SIZE)
def _dump_string(text: str) -> str:
    styled = _apply_quote_style(text)
    if type(styled) is str:
        return styled
    stream = StringIO()
    emitter = Emitter(stream, allow_unicode=True)
    emitter.encoding = None
    if isinstance(styled, SingleQuotedScalarString):
        emitter.write_single_quoted(text, split=False)
    else:
        emitter.write_double_quoted(text, split=False)
    return stream.getvalue()


def _create_node(data: Any, key_path: KeyPath, comments: Comments, *, in_flow: bool = False) -> Any:
    """Return `data` as ruamel's round-trip types, with its style and the `comments` under `key_path`."""
    if isinstance(data, str):
        return _apply_quote_style(data)
    if not isinstance(data, dict | list):
        return None if data is None else json.dumps(data)
    in_flow = in_flow or not _is_block(data, key_path)
    node: Any = CommentedMap() if isinstance(data, dict) else CommentedSeq([None] * len(data))
    for key, item in data.items() if isinstance(data, dict) else enumerate(data):
        styled_key = _apply_quote_style(key) if isinstance(key, str) else key
        node[styled_key] = _create_node(item, (*key_path, key), comments, in_flow=in_flow)
        if not in_flow:
            _attach_comments(node, (*key_path, key), comments)
    if in_flow:
        node.fa.set_flow_style()
    return node


def _is_block(data: dict[str, Any] | list[Any], key_path: KeyPath) -> bool:
    """Return whether the collection `data` at `key_path` is written with one entry a line."""
    if len(key_path) == 1:
        items = data.values() if isinstance(data, dict) else data
        return any(isinstance(item, dict) for item in items)
    pattern = tuple("*" if isinstance(key, int) else key for key in key_path)
    return bool(data) and (not key_path or pattern in BLOCK_PATHS)


def _attach_comments(parent: Any, key_path: KeyPath, comments: Comments) -> None:
    key = key_path[-1]
    if text := comments.inline.get(key_path):
        parent.yaml_add_eol_comment(_format_comment(text), key, column=COMMENT_COLUMN)
    if lines := comments.above.get(key_path):
        text = _format_comment_lines(lines, INDENT * (len(key_path) - 1))
        parent.ca.items.setdefault(key, [None] * 4)[1] = [CommentToken(text, CommentMark(0))]


def _format_comment(text: str) -> str:
    """Return `text` as a comment of one line, whatever characters it has."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    text = " ".join(printable.split())
    if len(text) > MAX_COMMENT_LENGTH:
        text = text[: MAX_COMMENT_LENGTH - len("...")] + "..."
    return f"# {text}"


def _format_comment_lines(lines: Sequence[str], indent: int) -> str:
    return "".join(f"{' ' * indent}{_format_comment(line)}\n" if line else "\n" for line in lines)
