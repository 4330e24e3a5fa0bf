"""Parsing, traversal and rendering of expressions, as DuckDB's JSON syntax trees."""

import json
import math
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import duckdb

from frpcurate.core.database import open_connection
from frpcurate.core.errors import ConfigError, suggest_choices

type Node = dict[str, Any]

MAX_EXPRESSION_LENGTH = 2_000
MAX_EXPRESSION_DEPTH = 100
FUNCTIONS = frozenset(
    """abs acos asin atan atan2 cbrt ceil concat contains cos cot degrees ends_with exp floor fmax fmin
    greatest if least left length ln log log10 lower ltrim nullif pi pow power radians regexp_extract
    regexp_full_match regexp_matches right round rtrim sign sin split_part sqrt starts_with substr substring
    tan tanh trim trunc upper""".split()  # noqa: SIM905
)
POWER_OPERATORS = frozenset({"^", "**"})
ARITHMETIC_OPERATORS = frozenset({"+", "-", "*"})
_OPERATORS = POWER_OPERATORS | ARITHMETIC_OPERATORS | {"/", "//", "%", "||", "~~", "!~~", "~~*", "!~~*"}
_ALLOWED_NODE_CLASSES = frozenset(
    "BETWEEN CASE CAST COLUMN_REF COMPARISON CONJUNCTION CONSTANT FUNCTION OPERATOR TYPE".split()  # noqa: SIM905
)
# DuckDB reads `^-` in `d^-0.5` as one operator. The first two alternatives skip quoted text.
_SIGN_AFTER_OPERATOR = re.compile(r"""'[^']*'|"[^"]*"|(?P<operator>[\^%]|\*\*|//)(?=[-+])""")


class ExpressionError(ConfigError):
    """An expression cannot be parsed or evaluated."""


def format_database_error(error: duckdb.Error) -> str:
    """Return the first line of `error`, without its class prefix."""
    return str(error).splitlines()[0].partition("Error: ")[2]


@lru_cache(maxsize=1024)
def parse_expression(expression: str) -> Node:
    """Return the syntax tree of a user's `expression`. The tree is cached, so callers must not modify it.

    Raises `ExpressionError` unless it is one expression of the row's columns, operators and `FUNCTIONS`.
    """
    if len(expression) > MAX_EXPRESSION_LENGTH:
        raise ExpressionError(
            f"the expression is past the limit of {MAX_EXPRESSION_LENGTH:,} characters. Split it."
        )
    sql = _SIGN_AFTER_OPERATOR.sub(
        lambda match: f"{match[0]} " if match["operator"] else match[0], expression
    )
    try:
        duckdb.SQLExpression(sql)
    except duckdb.Error as error:
        reason = format_database_error(error)
        raise ExpressionError(f"`{expression}` is not one SQL expression: {reason}.") from None
    tree = _parse_sql(sql)
    for node in walk_nodes(tree, MAX_EXPRESSION_DEPTH):
        is_qualified_column = len(node.get("column_names", ())) > 1
        if node["class"] not in _ALLOWED_NODE_CLASSES or is_qualified_column:
            raise ExpressionError(f"`{expression}` reaches beyond its row. Use only the row's own columns.")
        name = get_function_name(node)
        if name and name not in FUNCTIONS | _OPERATORS:
            raise ExpressionError(
                f"there is no function {name!r}. {suggest_choices(name, sorted(FUNCTIONS))}"
            )
    return tree


def is_same_expression(left: str, right: str) -> bool:
    """Return whether `left` and `right` differ only in spacing and redundant parentheses."""
    return left == right or render_sql(parse_expression(left)) == render_sql(parse_expression(right))


def render_sql(tree: Node) -> str:
    """Return the SQL text of `tree`."""
    statement = _serialize_statement("SELECT 1")
    statement["statements"][0]["node"]["select_list"] = [tree]
    return _call_sql_function("json_deserialize_sql", json.dumps(statement)).removeprefix("SELECT ")


def build_node(template: str, **operands: Node) -> Node:
    """Return the tree of the trusted SQL `template`, with `operands` in place of the columns so named."""

    def substitute(node: Node) -> Node:
        return operands.get(node["column_names"][0], node) if node["class"] == "COLUMN_REF" else node

    return transform_tree(_parse_sql(template), substitute)


def build_call(function_name: str, arguments: list[Node]) -> Node:
    """Return the tree of a call of `function_name` with `arguments`."""
    operands = {f"argument_{index}": argument for index, argument in enumerate(arguments)}
    return build_node(f"{function_name}({', '.join(operands)})", **operands)


def get_function_name(node: Node) -> str:
    """Return the lower-case name of the function or operator that `node` calls, or an empty string."""
    return str(node.get("function_name", "")).lower()


def get_arguments(node: Node) -> list[Node]:
    """Return the arguments of the function or operator that `node` calls."""
    return [argument["expression"] for argument in node.get("arguments", ())]


def walk_nodes(tree: object, max_depth: float = math.inf) -> Iterator[Node]:
    """Yield every expression node in `tree`, parents first. Raise `ExpressionError` below `max_depth`."""
    pending = [(tree, 0)]
    while pending:
        value, depth = pending.pop()
        if depth > max_depth:
            raise ExpressionError(f"the expression nests past the limit of {max_depth} levels. Split it.")
        if isinstance(value, dict):
            if "class" in value:
                depth += 1
                yield value
            value = list(value.values())
        if isinstance(value, list):
            pending += [(branch, depth) for branch in reversed(value)]


def transform_tree(tree: Node, transform: Callable[[Node], Node]) -> Node:
    """Return a copy of `tree` with `transform` applied to every node, children first."""

    def visit(value: Any) -> Any:
        if isinstance(value, list):
            return [visit(item) for item in value]
        if not isinstance(value, dict):
            return value
        copy = {key: visit(item) for key, item in value.items()}
        return transform(copy) if "class" in copy else copy

    transformed: Node = visit(tree)
    return transformed


@lru_cache(maxsize=1024)
def _parse_sql(sql: str) -> Node:
    """Return the tree of the single expression `sql`, without validating it."""
    statement = _serialize_statement(f"SELECT ({sql}\n)")
    if statement["error"]:
        raise ExpressionError(f"`{sql}` is not one SQL expression: {statement['error_message']}.")
    tree: Node = statement["statements"][0]["node"]["select_list"][0]
    return tree


def _serialize_statement(sql: str) -> dict[str, Any]:
    statement: dict[str, Any] = json.loads(_call_sql_function("json_serialize_sql", sql))
    return statement


def _call_sql_function(function_name: str, argument: str) -> str:
    with open_connection() as connection:
        rows = connection.execute(f"SELECT {function_name}(?::VARCHAR)", [argument]).fetchall()
    return str(rows[0][0])
