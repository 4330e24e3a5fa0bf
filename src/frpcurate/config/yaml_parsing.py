"""Parsing of YAML 1.2 text into nodes and plain data, within size limits."""

from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from frpcurate.config.fields import ConfigErrorDetail
from frpcurate.core.errors import ConfigError

type KeyPath = tuple[str | int, ...]

MAX_NESTING_DEPTH = 20
# Aliases can multiply a short file, so values are counted after expansion.
MAX_VALUE_COUNT = 200_000
NULL_TAG = "tag:yaml.org,2002:null"


def compose_yaml(text: str, file_name: str) -> MappingNode:
    """Return the root mapping of `text`, or raise a `ConfigError` that names `file_name`."""
    parser = YAML(typ="safe", pure=True)
    parser.max_depth = MAX_NESTING_DEPTH
    try:
        root: Node | None = parser.compose(text)
    except MaxDepthExceededError:
        raise ConfigError(
            f"{file_name} nests past the limit of {MAX_NESTING_DEPTH} levels. Check its brackets."
        ) from None
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        reason = str(error.problem).split(", ")[0]
        raise ConfigError(
            f"{file_name}, line {mark.line + 1}: this is not valid YAML ({reason}). "
            "Check the indents and brackets, and put text that holds a colon, comma or % in quotes."
        ) from None
    except YAMLError:
        root = None
    if not isinstance(root, MappingNode):
        raise ConfigError(
            f"{file_name} is not a YAML file of keys and values. Check that it is the right file."
        )
    return root


def construct_data(root: MappingNode, file_name: str) -> tuple[dict[str, Any], list[ConfigErrorDetail]]:
    """Return the lists, mappings and unconverted strings under `root`, and an error for each duplicate key.

    Tags are ignored, so no constructor runs.
    """
    errors: list[ConfigErrorDetail] = []
    value_budget: Iterator[int] = iter(range(MAX_VALUE_COUNT))

    def construct(node: Node, key_path: KeyPath) -> Any:
        if next(value_budget, None) is None or len(key_path) > MAX_NESTING_DEPTH:
            raise ConfigError(
                f"{file_name} is past the limit of {MAX_VALUE_COUNT:,} values, "
                f"{MAX_NESTING_DEPTH} levels deep."
            )
        if isinstance(node, ScalarNode):
            return None if node.tag == NULL_TAG else node.value
        if not isinstance(node, MappingNode):
            return [construct(item, (*key_path, index)) for index, item in enumerate(node.value)]
        mapping = {}
        for key_node, value_node in node.value:
            key = key_node.value if isinstance(key_node, ScalarNode) else "?"
            if key in mapping:
                errors.append(ConfigErrorDetail((*key_path, key), "this key is given twice. Join the two."))
            mapping[key] = construct(value_node, (*key_path, key))
        return mapping

    # A section whose lines are all commented out is null, and counts as absent.
    data = {key: value for key, value in construct(root, ()).items() if value is not None}
    return data, errors


def find_line_number(root: Node, key_path: KeyPath) -> int:
    """Return the one-based line of `key_path`, or of its nearest ancestor that the file has."""
    node = root
    line_index = node.start_mark.line
    for key in key_path:
        if isinstance(node, MappingNode):
            for key_node, value_node in reversed(node.value):
                if key_node.value == key:
                    line_index = key_node.start_mark.line
                    node = value_node
                    break
        elif isinstance(key, int) and not isinstance(node, ScalarNode):
            node = node.value[key]
            line_index = node.start_mark.line
    return int(line_index) + 1
