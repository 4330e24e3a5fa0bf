"""Expressions as small trees of operators, which can be printed in other notations or evaluated by NumPy."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

from frpcurate.config.expressions.compiler import correct_power_precedence
from frpcurate.config.expressions.evaluation import resolve_column
from frpcurate.config.expressions.syntax import (
    Node,
    get_arguments,
    get_function_name,
    parse_expression,
    render_sql,
    transform_tree,
    walk_nodes,
)

# The operator of a term, by DuckDB's function name or node type where those differ.
_OPERATOR_BY_SQL_NAME = frozendict(
    {
        "**": "^",
        "pow": "^",
        "power": "^",
        "log": "log10",
        "COMPARE_EQUAL": "=",
        "COMPARE_NOTEQUAL": "<>",
        "COMPARE_LESSTHAN": "<",
        "COMPARE_GREATERTHAN": ">",
        "COMPARE_LESSTHANOREQUALTO": "<=",
        "COMPARE_GREATERTHANOREQUALTO": ">=",
        "CONJUNCTION_AND": "and",
        "CONJUNCTION_OR": "or",
        "OPERATOR_NOT": "not",
        "OPERATOR_COALESCE": "coalesce",
        "OPERATOR_IS_NULL": "is_null",
    }
)


@dataclass(frozen=True)
class Term:
    """An operator or function with its operands, or a leaf with its `text`.

    The operator of a leaf is `name`, `number`, `string`, or `sql` for any other syntax. Unary minus is
    `negate`. The operands of a `sql` term are the names that it reads.
    """

    operator: str
    operands: tuple[Term, ...] = ()
    text: str = ""

    @classmethod
    def from_name(cls, name: str) -> Self:
        """Create a reference to the column or coefficient `name`."""
        return cls("name", text=name)

    @classmethod
    def from_number(cls, value: float, digits: int) -> Term:
        """Create a constant of `value`, rounded to `digits` significant digits."""
        magnitude = cls("number", text=f"{abs(value):.{digits}g}")
        return apply_operator("negate", magnitude) if value < 0 else magnitude

    def walk(self) -> Iterator[Term]:
        """Yield this term and all terms within it, parents first."""
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def list_names(self) -> list[str]:
        """Return the names that this term reads, in order of first use."""
        return list(dict.fromkeys(term.text for term in self.walk() if term.operator == "name"))

    def substitute(self, terms_by_name: Mapping[str, Term]) -> Term:
        """Return this term with each name in `terms_by_name` replaced by its term."""
        if self.operator == "name":
            return terms_by_name.get(self.text, self)
        return replace(self, operands=tuple(operand.substitute(terms_by_name) for operand in self.operands))


def apply_operator(operator: str, *operands: Term) -> Term:
    """Return the term of `operator` on `operands`. A double negation cancels."""
    if operator == "negate" and operands[0].operator == "negate":
        return operands[0].operands[0]
    return Term(operator, operands)


def chain_operator(operator: str, operands: Iterable[Term]) -> Term:
    """Return the binary `operator` applied to `operands` from left to right."""
    return reduce(lambda left, right: apply_operator(operator, left, right), operands)


def parse_term(expression: str, names: Iterable[str]) -> Term:
    """Return the term of `expression`, or raise `ExpressionError` if it reads a name that `names` lacks."""
    return _convert_node(transform_tree(parse_expression(expression), correct_power_precedence), tuple(names))


def _convert_node(node: Node, names: tuple[str, ...]) -> Term:
    """Return the term of DuckDB's syntax tree `node`, whose columns are among `names`."""

    def convert(child: Node) -> Term:
        return _convert_node(child, names)

    node_type = node["type"]
    children = [convert(child) for child in node.get("children", ())]
    match node["class"]:
        case "COLUMN_REF":
            return Term.from_name(resolve_column(node["column_names"][0], names))
        case "CONSTANT" if node["literal"]["kind"] in ("INTEGER", "NUMERIC"):
            text = node["literal"]["text"]
            magnitude = Term("number", text=text.removeprefix("-"))
            return apply_operator("negate", magnitude) if text.startswith("-") else magnitude
        case "CONSTANT" if node["literal"]["kind"] == "STRING":
            return Term("string", text=node["literal"]["text"])
        case "FUNCTION" if "~" not in (name := get_function_name(node)):
            operands = [convert(argument) for argument in get_arguments(node)]
            if name in ("+", "-") and len(operands) == 1:
                return operands[0] if name == "+" else apply_operator("negate", *operands)
            if name == "log" and len(operands) > 1:
                return chain_operator("/", (apply_operator("ln", operand) for operand in reversed(operands)))
            return apply_operator(_OPERATOR_BY_SQL_NAME.get(name, name), *operands)
        case "COMPARISON" if node_type in _OPERATOR_BY_SQL_NAME:
            return apply_operator(
                _OPERATOR_BY_SQL_NAME[node_type], convert(node["left"]), convert(node["right"])
            )
        case "CONJUNCTION":
            return chain_operator(_OPERATOR_BY_SQL_NAME[node_type], children)
        case "OPERATOR" if node_type in _OPERATOR_BY_SQL_NAME:
            return apply_operator(_OPERATOR_BY_SQL_NAME[node_type], *children)
        case "OPERATOR" if node_type == "OPERATOR_IS_NOT_NULL":
            return apply_operator("not", apply_operator("is_null", *children))
        case "OPERATOR" if node_type in ("COMPARE_IN", "COMPARE_NOT_IN"):
            value, *choices = children
            is_listed = chain_operator("or", (apply_operator("=", value, choice) for choice in choices))
            return is_listed if node_type == "COMPARE_IN" else apply_operator("not", is_listed)
        case "BETWEEN":
            value = convert(node["input"])
            is_above = apply_operator(">=", value, convert(node["lower"]))
            return apply_operator("and", is_above, apply_operator("<=", value, convert(node["upper"])))
        case "CASE":
            result = convert(node["else_expr"])
            for check in reversed(node["case_checks"]):
                result = apply_operator(
                    "if", convert(check["when_expr"]), convert(check["then_expr"]), result
                )
            return result
    references = (convert(child) for child in walk_nodes(node) if child["class"] == "COLUMN_REF")
    return Term("sql", tuple(references), render_sql(node))
