"""Line-based access to YAML text: the comments of an entry, and edits of a top-level list."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from frpcurate.config.yaml_parsing import KeyPath, compose_yaml, find_line_number
from frpcurate.config.yaml_writer import INDENT, YamlEditor, dump_flow_yaml

_LINE = re.compile(r".*\n|.+")
_TOP_LEVEL_KEY = re.compile(r"[^\s#-]")
_LIST_ITEM = re.compile(r"( *)-(?:\s|$)")
_DOCUMENT_END = re.compile(r"^\.\.\.", re.MULTILINE)


class CommentIndex:
    """The comments of the valid YAML `text`, by key path."""

    def __init__(self, text: str) -> None:
        self._lines = _LINE.findall(text)
        self._root = compose_yaml(text, "The YAML text")
        self._content_ends: dict[int, int] = defaultdict(int)
        for scalar in _iterate_scalars(self._root):
            end = scalar.end_mark
            self._content_ends[end.line] = max(self._content_ends[end.line], end.column)

    def get_inline_comment(self, key_path: KeyPath) -> str:
        """Return the comment that follows the first line of the entry at `key_path`, which must exist."""
        return self._split_line(self._find_line_index(key_path))[1]

    def get_comment_above(self, key_path: KeyPath) -> str:
        """Return the comment lines directly above the entry at `key_path`, joined with spaces."""
        earlier_lines = map(str.strip, reversed(self._lines[: self._find_line_index(key_path)]))
        comment_lines = list(takewhile(lambda line: line.startswith("#"), earlier_lines))
        return " ".join(line.lstrip("# ") for line in reversed(comment_lines))

    def replace_inline_comment(self, key_path: KeyPath, comment: str) -> None:
        """Replace the comment that follows the first line of the entry at `key_path` with `comment`."""
        index = self._find_line_index(key_path)
        content, old_comment = self._split_line(index)
        separator = "" if old_comment else "  "
        self._lines[index] = f"{content}{separator}# {comment}\n"

    def dump(self) -> str:
        """Return the text with the replaced comments."""
        return "".join(self._lines)

    def _find_line_index(self, key_path: KeyPath) -> int:
        return min(find_line_number(self._root, key_path), len(self._lines)) - 1

    def _split_line(self, index: int) -> tuple[str, str]:
        """Return the content and the comment of the line at `index`. A `#` in a scalar is content."""
        line = self._lines[index].rstrip("\r\n")
        start = line.find("#", self._content_ends[index])
        return (line, "") if start < 0 else (line[:start], line[start + 1 :].strip())


def _iterate_scalars(node: Node) -> Iterator[Node]:
    if isinstance(node, ScalarNode):
        if node.value or node.style:
            yield node
        return
    children = (
        [child for pair in node.value for child in pair] if isinstance(node, MappingNode) else node.value
    )
    for child in children:
        yield from _iterate_scalars(child)


@dataclass(frozen=True)
class _BlockList:
    """The lines of a top-level list in block style: that of its key, and those of each item."""

    key_index: int
    item_ranges: list[range]
    indent: int

    @property
    def stop(self) -> int:
        return self.item_ranges[-1].stop if self.item_ranges else self.key_index + 1


def edit_list(
    text: str, key: str, item_count: int, removed_indices: Collection[int], new_items: Sequence[object]
) -> str:
    """Return the YAML `text` with the top-level list `key`, which has `item_count` items, edited.

    The items at `removed_indices` are deleted, and `new_items` are appended. An empty list is deleted.
    A list in block style is edited without parsing `text`, which takes a millisecond for each line.
    """
    is_emptied = len(removed_indices) == item_count and not new_items
    lines = _LINE.findall(text if text.endswith("\n") else f"{text}\n")
    if not item_count and not re.search(rf"^\W*{key}\W*:", text, re.MULTILINE):
        lines.append(f"{key}:\n")
    block = _find_block_list(lines, key)
    if block is None or len(block.item_ranges) != item_count or not _is_block_mapping(text):
        return _edit_parsed_list(text, key, removed_indices, new_items, is_emptied=is_emptied)
    lines[block.stop : block.stop] = [f"{' ' * block.indent}- {dump_flow_yaml(item)}\n" for item in new_items]
    removed_lines = {index for item_index in removed_indices for index in block.item_ranges[item_index]}
    if is_emptied:
        removed_lines.add(block.key_index)
    return "".join(line for index, line in enumerate(lines) if index not in removed_lines)


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _is_block_mapping(text: str) -> bool:
    """Return whether `text` is an unindented mapping in block style, with no end marker."""
    first_line = next(filter(_has_content, text.splitlines()), "")
    return first_line[:1].isalpha() and not _DOCUMENT_END.search(text)


def _find_block_list(lines: Sequence[str], key: str) -> _BlockList | None:
    """Return the list under `key` among `lines`, or None unless it is in block style or null."""
    key_line = re.compile(rf"{key}:(\s+#.*|\s*)$")
    key_index = next((index for index, line in enumerate(lines) if key_line.match(line)), None)
    if key_index is None:
        return None
    item_ranges: list[range] = []
    indent = INDENT
    for index in range(key_index + 1, len(lines)):
        line = lines[index]
        if _TOP_LEVEL_KEY.match(line):
            break
        item = _LIST_ITEM.match(line)
        if item and (not item_ranges or len(item[1]) == indent):
            indent = len(item[1])
            item_ranges.append(range(index, index + 1))
        elif not item_ranges:
            if _has_content(line):
                return None
        # An indented line that starts with `#` may be part of a block scalar.
        elif _has_content(line) or (line.strip() and line.startswith(" " * (indent + 1))):
            item_ranges[-1] = range(item_ranges[-1].start, index + 1)
    return _BlockList(key_index, item_ranges, indent)


def _edit_parsed_list(
    text: str, key: str, removed_indices: Collection[int], new_items: Sequence[object], *, is_emptied: bool
) -> str:
    editor = YamlEditor(text)
    if new_items:
        editor.append_items((key,), new_items)
    for index in sorted(removed_indices, reverse=True):
        editor.delete_entry((key, index))
    if is_emptied:
        editor.delete_entry((key,))
    return editor.dump()
