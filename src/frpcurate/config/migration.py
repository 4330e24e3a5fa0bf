"""Migration of the rule and schema files that are stored in format-1 certified directories."""

import json
from collections.abc import Collection, Iterator

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from frpcurate.config.yaml_parsing import NULL_TAG, compose_yaml
lazy from frpcurate.config.expressions.migration import migrate_format_1_expression

# The key paths of expressions in a rule file or a schema. `*` stands for every key or list item.
_EXPRESSION_PATHS = (
    ("columns", "*", "formula"),
    ("reconcile", "*", "when"),
    ("reconcile", "*", "set", "*"),
    ("decisions", "*", "where"),
    ("identities", "*", "equals"),
    ("constraints", "*", "holds"),
    ("model", "scale"),
    ("model", "derived", "*"),
    ("model", "equations", "*", "*"),
)


def migrate_format_1_document(text: str, text_columns: Collection[str] = ()) -> str:
    """Return the rule or schema file `text` with its expressions migrated, and all else unchanged.

    The values that a rule sets in `text_columns` are text, not expressions.
    """
    root = compose_yaml(text, "A stored YAML file")
    scalars = {
        scalar.start_mark.index: scalar
        for path in _EXPRESSION_PATHS
        for key, scalar in _find_scalars(root, path)
        if not ("set" in path and key in text_columns)
    }
    for start, scalar in sorted(scalars.items(), reverse=True):
        expression = migrate_format_1_expression(scalar.value)
        if expression != scalar.value:
            # A block scalar's span includes its final line break, which must stay.
            end = start + len(text[start : scalar.end_mark.index].rstrip())
            text = text[:start] + json.dumps(expression, ensure_ascii=False) + text[end:]
    return text


def _find_scalars(node: Node, path: tuple[str, ...], key: str = "") -> Iterator[tuple[str, ScalarNode]]:
    """Yield the non-empty scalars at `path` under `node`, each with its own key."""
    if isinstance(node, ScalarNode):
        if not path and node.value and node.tag != NULL_TAG:
            yield key, node
    elif path and isinstance(node, MappingNode):
        for key_node, child in node.value:
            if path[0] in ("*", key_node.value):
                yield from _find_scalars(child, path[1:], key_node.value)
    elif path:
        for child in node.value:
            yield from _find_scalars(child, path[1:])
