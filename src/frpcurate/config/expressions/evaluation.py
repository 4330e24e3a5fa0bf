"""Evaluation and type checking of expressions over the rows of a DataFrame."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from frpcurate.config.expressions.compiler import compile_sql
from frpcurate.config.expressions.syntax import (
    ExpressionError,
    Node,
    format_database_error,
    parse_expression,
    transform_tree,
    walk_nodes,
)
from frpcurate.core.database import open_connection
from frpcurate.core.errors import suggest_choices

# For each result type, the `dtype.kind` of its values and its description in an error message.
_RESULT_TYPES: frozendict[type, tuple[str, str]] = frozendict(
    {bool: ("b", "a condition, such as `a > 0`"), float: ("f", "a number"), str: ("O", "text")}
)


def evaluate_expression(expression: str, frame: pd.DataFrame) -> pd.Series:
    """Return `expression` for each row of `frame`, as floats, text or nullable booleans.

    A value that cannot be computed is missing.
    """
    column_names = find_used_columns(expression, frame.columns)
    columns = {f"c{index}": pa.array(frame[name]) for index, name in enumerate(column_names)}
    rows = pa.table(columns | {"row_index": np.arange(len(frame))})
    with open_connection() as connection:
        try:
            value = duckdb.SQLExpression(_compile_by_position(expression, column_names)).alias("value")
            relation = connection.from_arrow(rows).select(value, "row_index").order("row_index")
            values = relation.to_arrow_table()["value"]
        except duckdb.Error as error:
            reason = format_database_error(error)
            raise ExpressionError(f"`{expression}` cannot be computed: {reason}") from None
    if pa.types.is_boolean(values.type):
        return pd.Series(pd.BooleanDtype().__from_arrow__(values), index=frame.index)
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        return pd.Series(values, dtype="str").set_axis(frame.index)
    try:
        numbers = values.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowException:
        raise ExpressionError(f"`{expression}` gives neither a number, text, nor true or false.") from None
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan), index=frame.index)


def validate_expression(
    expression: str, is_numeric: Mapping[str, bool], result_type: type | None = None
) -> str | None:
    """Return an error message if `expression` is invalid or not of `result_type`, or else None.

    `is_numeric` has a key for each column that the expression may read.
    """
    try:
        names = find_used_columns(expression, is_numeric)
        columns = {name: pd.Series(dtype=float if is_numeric[name] else "str") for name in names}
        actual_kind = evaluate_expression(expression, pd.DataFrame(columns)).dtype.kind
    except ExpressionError as error:
        return str(error)
    if result_type is None:
        return None
    expected_kind, description = _RESULT_TYPES[result_type]
    return None if actual_kind == expected_kind else f"`{expression}` must be {description}."


def find_used_columns(expression: str, column_names: Iterable[str]) -> tuple[str, ...]:
    """Return those of `column_names` that `expression` reads, in order of first use."""
    available = tuple(column_names)
    references = (node for node in walk_nodes(parse_expression(expression)) if node["class"] == "COLUMN_REF")
    return tuple(dict.fromkeys(resolve_column(node["column_names"][0], available) for node in references))


def resolve_column(reference: str, column_names: tuple[str, ...]) -> str:
    """Return the column named `reference`, or else the only one whose name differs just in letter case."""
    if reference in column_names:
        return reference
    matches = [name for name in column_names if name.casefold() == reference.casefold()]
    if len(matches) != 1:
        raise ExpressionError(
            f"no column is named {reference!r}. {suggest_choices(reference, column_names)} "
            "Text goes in 'single quotes', and a name with spaces or signs in \"double quotes\"."
        )
    return matches[0]


@lru_cache(maxsize=1024)
def _compile_by_position(expression: str, column_names: tuple[str, ...]) -> str:
    """Return SQL that names columns by index: DuckDB ignores case, and a table may have both `D` and `d`."""

    def rename_column(node: Node) -> Node:
        if node["class"] != "COLUMN_REF":
            return node
        index = column_names.index(resolve_column(node["column_names"][0], column_names))
        return node | {"column_names": [f"c{index}"]}

    return compile_sql(transform_tree(parse_expression(expression), rename_column))
