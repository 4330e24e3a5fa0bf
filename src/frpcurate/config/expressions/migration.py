"""Migration of the expressions in format-1 certified directories, which had DuckDB's own meaning."""

import duckdb

from frpcurate.config.expressions.compiler import NULL_SKIPPING_FUNCTIONS, is_power_chain, is_signed_power
from frpcurate.config.expressions.syntax import (
    ARITHMETIC_OPERATORS,
    ExpressionError,
    Node,
    build_call,
    build_node,
    get_arguments,
    get_function_name,
    parse_expression,
    render_sql,
    transform_tree,
    walk_nodes,
)
from frpcurate.core.database import open_connection

_RENAMED_FUNCTIONS = frozendict({old: new for new, old in NULL_SKIPPING_FUNCTIONS.items()})
# These give an integer if all of their arguments are integers.
_INTEGER_PRESERVING_FUNCTIONS = ARITHMETIC_OPERATORS | {"%", "abs", "fmin", "fmax"}
# Like an overflow, a failed cast makes the whole expression missing.
_FAILING_EXPRESSION = "'overflow'::DOUBLE"


def migrate_format_1_expression(expression: str) -> str:
    """Return an expression with the value that `expression` had in format 1; the same text if possible."""
    try:
        tree = parse_expression(expression)
    except ExpressionError:
        # A redacted rule file has a placeholder here. Any other error is reported where the text is used.
        return expression
    migrated_tree = transform_tree(tree, _migrate_node)
    return expression if migrated_tree == tree else render_sql(migrated_tree)


def _migrate_node(node: Node) -> Node:
    name = get_function_name(node)
    arguments = get_arguments(node)
    if name in _RENAMED_FUNCTIONS:
        return build_call(_RENAMED_FUNCTIONS[name], arguments)
    if is_signed_power(node) or is_power_chain(node):
        return build_call("pow", arguments)
    if name == "//":
        template = "trunc(a / b)::BIGINT" if all(map(_is_integer, arguments)) else "a / b"
        return build_node(template, a=arguments[0], b=arguments[1])
    if name in ARITHMETIC_OPERATORS and _is_overflowing_constant(node):
        return build_node(_FAILING_EXPRESSION)
    return node


def _is_integer(node: Node) -> bool:
    """Return whether DuckDB gives `node` an integer type. Numeric columns are doubles."""
    name = get_function_name(node)
    if name in _INTEGER_PRESERVING_FUNCTIONS:
        return all(map(_is_integer, get_arguments(node)))
    if node["class"] == "CAST":
        return "INT" in node["type_expr"]["type_name"].upper()
    return name in ("length", "sign") or node.get("literal", {}).get("kind") == "INTEGER"


def _is_overflowing_constant(node: Node) -> bool:
    if any(descendant["class"] == "COLUMN_REF" for descendant in walk_nodes(node)):
        return False
    with open_connection() as connection:
        try:
            connection.execute(f"SELECT {render_sql(node)}").fetchall()
        except duckdb.Error as error:
            return isinstance(error, duckdb.OutOfRangeException)
    return False
