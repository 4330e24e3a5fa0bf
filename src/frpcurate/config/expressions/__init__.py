"""SQL expressions over one row of a table, evaluated by DuckDB with no access to anything else."""

from frpcurate.config.expressions.evaluation import (
    evaluate_expression,
    find_used_columns,
    validate_expression,
)
from frpcurate.config.expressions.syntax import FUNCTIONS, ExpressionError, is_same_expression

__all__ = [
    "FUNCTIONS",
    "ExpressionError",
    "evaluate_expression",
    "find_used_columns",
    "is_same_expression",
    "validate_expression",
]
