"""Compile a formula with free coefficients to a NumPy function, which an optimizer can call many times."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from frpcurate.config.expressions.printing import print_expression
from frpcurate.config.expressions.terms import Term
from frpcurate.core.arrays import FloatArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.learners.own_equation import evaluate_formula

type FormulaFunction = Callable[[FloatArray], FloatArray]
"""Maps the coefficients to the formula's value for each row."""


def _create_comparison(compare: np.ufunc) -> Callable[[FloatArray, FloatArray], FloatArray]:
    """Return `compare` as a function that gives 1, 0, or NaN where an operand is NaN."""
    return lambda left, right: np.where(np.isnan(left + right), np.nan, compare(left, right))


def _replace_missing(values: FloatArray, fallback: FloatArray) -> FloatArray:
    """Return `values`, with `fallback` where they are NaN."""
    return np.where(np.isnan(values), fallback, values)


# The functions that have the same name in an expression and in NumPy.
_NUMPY_FUNCTION_NAMES = """abs acos asin atan atan2 cbrt cos degrees exp log10 radians sin sqrt tan
    tanh""".split()  # noqa: SIM905
# The operators that may have a coefficient among their operands. A condition is 1, 0 or NaN.
_OPERATIONS = frozendict[str, Callable[..., Any]](
    {
        "+": np.add,
        "-": np.subtract,
        "*": np.multiply,
        "/": np.divide,
        "negate": np.negative,
        # NumPy's NaN^0 and 1^NaN are 1, where an expression's are missing.
        "^": lambda base, exponent: np.where(np.isnan(base + exponent), np.nan, base**exponent),
        "ln": np.log,
        "cot": lambda angle: 1 / np.tan(angle),
        "least": lambda *operands: reduce(np.minimum, operands),
        "greatest": lambda *operands: reduce(np.maximum, operands),
        "fmin": lambda *operands: reduce(np.fmin, operands),
        "fmax": lambda *operands: reduce(np.fmax, operands),
        "coalesce": lambda *operands: reduce(_replace_missing, operands),
        "if": lambda condition, if_true, if_false: np.where(condition == 1, if_true, if_false),
        "<": _create_comparison(np.less),
        "<=": _create_comparison(np.less_equal),
        ">": _create_comparison(np.greater),
        ">=": _create_comparison(np.greater_equal),
        "not": lambda condition: 1 - condition,
        "and": lambda left, right: np.where((left == 0) | (right == 0), 0.0, left * right),
        "or": lambda left, right: np.where((left == 1) | (right == 1), 1.0, left * right),
        **{name: getattr(np, name) for name in _NUMPY_FUNCTION_NAMES},
    }
)


def compile_formula(term: Term, coefficient_names: Sequence[str], dataset: Dataset) -> FormulaFunction:
    """Return `term` on the rows of `dataset`, as a function of the coefficients in `coefficient_names`.

    Each part of `term` that has no coefficient is evaluated once, as an ordinary expression.
    """
    evaluate = _compile_term(term, coefficient_names, dataset)

    def compute_values(coefficients: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):
            values = evaluate(coefficients) + np.zeros(len(dataset))
        return np.where(np.isfinite(values), values, np.nan)

    return compute_values


def _compile_term(term: Term, coefficient_names: Sequence[str], dataset: Dataset) -> FormulaFunction:
    """Return the function of `term`, whose result broadcasts to the rows of `dataset`."""
    if term.operator == "name" and term.text in coefficient_names:
        index = coefficient_names.index(term.text)
        return lambda coefficients: coefficients[index : index + 1]
    if set(term.list_names()).isdisjoint(coefficient_names):
        column = evaluate_formula(print_expression(term), dataset)
        values: FloatArray = column.to_numpy(float, na_value=np.nan)
        return lambda _: values
    if term.operator not in _OPERATIONS:
        raise FrpcurateError(
            f"A coefficient cannot be fitted inside `{print_expression(term)}`, which does not vary smoothly "
            "with it. Write a number there."
        )
    operation = _OPERATIONS[term.operator]
    operands = [_compile_term(operand, coefficient_names, dataset) for operand in term.operands]
    return lambda coefficients: operation(*[operand(coefficients) for operand in operands])
