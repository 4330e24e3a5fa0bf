"""Print a term as an expression, as LaTeX, or as an Excel formula."""

import re
from collections.abc import Callable, Mapping
from functools import cache

from frpcurate.config.expressions.syntax import ExpressionError, parse_expression
from frpcurate.config.expressions.terms import Term
from frpcurate.core.latex import escape_latex

# How tightly each operator binds. Leaves and function calls bind tightest.
_PRECEDENCE = frozendict(
    {"or": 1, "and": 2, "not": 3}
    | dict.fromkeys(["is_null", "=", "<>", "<", ">", "<=", ">="], 4)
    | dict.fromkeys(["+", "-", "||"], 5)
    | dict.fromkeys(["*", "/", "//", "%"], 6)
    | {"negate": 7, "^": 8}
)
_ATOM_PRECEDENCE = 9
_LATEX_OPERATORS = frozendict(
    {"*": r"\cdot", "<>": r"\neq", "<=": r"\leq", ">=": r"\geq", "%": r"\bmod"}
    | {"and": r"\land", "or": r"\lor"}
)
_LATEX_FUNCTIONS = frozendict(
    {"least": r"\min", "fmin": r"\min", "greatest": r"\max", "fmax": r"\max", "log10": r"\log_{10}"}
    | {name: f"\\{name}" for name in ("exp", "ln", "sin", "cos", "tan", "cot", "tanh")}
)
_LATEX_TEMPLATES = frozendict(
    {
        "/": r"\frac{{{}}}{{{}}}",
        "//": r"\left\lfloor\frac{{{}}}{{{}}}\right\rfloor",
        "sqrt": r"\sqrt{{{}}}",
        "cbrt": r"\sqrt[3]{{{}}}",
        "abs": r"\left|{}\right|",
        "pi": r"\pi",
        "is_null": r"{}\text{{ is missing}}",
    }
)
_GREEK_LETTERS = frozenset(
    "alpha beta gamma delta epsilon eta theta kappa lambda mu nu xi rho sigma tau phi chi psi omega".split()  # noqa: SIM905
)
_EXCEL_FUNCTIONS = frozendict(
    {"least": "MIN", "fmin": "MIN", "greatest": "MAX", "fmax": "MAX", "floor": "INT"}
    | {
        name: name.upper()
        for name in """abs acos and asin atan cos cot degrees exp if ln log10 lower not or pi radians sign sin
        sqrt tan tanh trunc upper""".split()  # noqa: SIM905
    }
)
_EXCEL_TEMPLATES = frozendict(
    {
        "//": "INT(({0})/({1}))",
        "%": "(({0})-({1})*TRUNC(({0})/({1})))",
        "cbrt": "(SIGN({0})*ABS({0})^(1/3))",
        "ceil": "(-INT(-({0})))",
        "atan2": "ATAN2({1},{0})",
    }
)
# These are missing only if all of their operands are.
_NULL_SKIPPING_OPERATORS = frozenset({"coalesce", "fmin", "fmax"})

type _Printer = Callable[[Term], str]


class UnprintableTermError(ValueError):
    """A term has no equivalent in the requested notation."""


def print_expression(term: Term) -> str:
    """Return `term` as an expression that parses to the same value."""
    operands = _print_operands(term, print_expression, "({})")
    match term.operator:
        case "name":
            return _quote_name(term.text)
        case "number" | "sql":
            return term.text
        case "string":
            return _quote(term.text, "'")
        case "negate":
            return f"-{operands[0]}"
        case "not":
            return f"not {operands[0]}"
        case "is_null":
            return f"{operands[0]} is null"
        case "^":
            return "^".join(operands)
        case operator if operator in _PRECEDENCE:
            return f" {operator} ".join(operands)
    return f"{term.operator}({', '.join(operands)})"


def print_latex(term: Term) -> str:
    """Return `term` for LaTeX's math mode. A condition needs the package `amsmath`."""
    if term.operator in _LATEX_TEMPLATES:
        return _LATEX_TEMPLATES[term.operator].format(*map(print_latex, term.operands))
    if term.operator == "if":
        return _print_latex_cases(term)
    operands = _print_operands(term, print_latex, r"\left({}\right)")
    match term.operator:
        case "name":
            return _print_latex_name(term.text)
        case "number":
            mantissa, _, exponent = term.text.lower().partition("e")
            return rf"{{{mantissa} \times 10^{{{int(exponent)}}}}}" if exponent else mantissa
        case "string" | "sql":
            return _print_latex_text(term.text)
        case "negate":
            return f"-{operands[0]}"
        case "not":
            return rf"\lnot\left({print_latex(term.operands[0])}\right)"
        case "^":
            return f"{{{operands[0]}}}^{{{print_latex(term.operands[1])}}}"
        case operator if operator in _PRECEDENCE:
            return f" {_LATEX_OPERATORS.get(operator, operator)} ".join(operands)
    function = _LATEX_FUNCTIONS.get(term.operator, rf"\operatorname{{{_print_latex_text(term.operator)}}}")
    return rf"{function}\left({', '.join(operands)}\right)"


def print_excel(term: Term, cell_by_name: Mapping[str, str]) -> str:
    """Return `term` in Excel's syntax, with the addresses in `cell_by_name` and no leading equals sign.

    Raises `UnprintableTermError` for syntax that Excel lacks, such as a regular expression.
    """

    def print_operand(operand: Term) -> str:
        return print_excel(operand, cell_by_name)

    arguments = [print_operand(operand) for operand in term.operands]
    if term.operator in _EXCEL_FUNCTIONS:
        return f"{_EXCEL_FUNCTIONS[term.operator]}({','.join(arguments)})"
    if term.operator in _EXCEL_TEMPLATES:
        return _EXCEL_TEMPLATES[term.operator].format(*arguments)
    match term.operator:
        case "name":
            return cell_by_name[term.text]
        case "number":
            return term.text.upper()
        case "string":
            return _quote(term.text, '"')
        case "sql" if term.text == "NULL":
            return "NA()"
        case "round":
            return f"ROUND({arguments[0]},{arguments[1] if len(arguments) > 1 else 0})"
        case "negate":
            # Excel reads -x^2 as (-x)^2.
            return f"-({arguments[0]})" if term.operands[0].operands else f"-{arguments[0]}"
        case "is_null":
            return _print_excel_blank_test(term.operands[0], cell_by_name)
        case "coalesce":
            formula = arguments[-1]
            for operand, argument in zip(term.operands[-2::-1], arguments[-2::-1], strict=True):
                formula = f"IF({_print_excel_blank_test(operand, cell_by_name)},{formula},{argument})"
            return formula
        case operator if operator in _PRECEDENCE:
            symbol = "&" if operator == "||" else operator
            return symbol.join(_add_parentheses(term, arguments, "({})"))
    raise UnprintableTermError(f"Excel has no equivalent of {print_expression(term)}.")


def _print_operands(term: Term, print_operand: _Printer, parentheses: str) -> list[str]:
    """Return the operands of `term` from `print_operand`, in the template `parentheses` where needed."""
    return _add_parentheses(term, [print_operand(operand) for operand in term.operands], parentheses)


def _add_parentheses(term: Term, operands: list[str], parentheses: str) -> list[str]:
    """Put each of the printed `operands` of `term` that binds too weakly into the template `parentheses`."""
    if term.operator not in _PRECEDENCE:
        return operands
    precedence = _PRECEDENCE[term.operator]
    results = []
    for index, (operand, text) in enumerate(zip(term.operands, operands, strict=True)):
        operand_precedence = _PRECEDENCE.get(operand.operator, _ATOM_PRECEDENCE)
        is_left_associative = index == 0 and term.operator not in ("^", "negate")
        is_weaker = (
            operand_precedence < precedence if is_left_associative else operand_precedence <= precedence
        )
        follows_operator = index > 0 and operand.operator == "negate"
        results.append(parentheses.format(text) if is_weaker or follows_operator else text)
    return results


def _quote(text: str, quote: str) -> str:
    """Return `text` between `quote` characters, with any inside it doubled."""
    return quote + text.replace(quote, 2 * quote) + quote


@cache
def _quote_name(name: str) -> str:
    """Return `name`, in double quotes if it would not parse as a column without them."""
    try:
        is_plain = parse_expression(name).get("column_names") == [name]
    except ExpressionError:
        is_plain = False
    return name if is_plain else _quote(name, '"')


def _print_latex_text(text: str) -> str:
    """Return `text` as upright LaTeX text, with its special characters escaped."""
    return rf"\text{{{escape_latex(text)}}}"


def _print_latex_name(name: str) -> str:
    """Return `name` as a symbol, with the part after a Greek letter or a first letter as its subscript."""
    base, _, subscript = name.partition("_")
    if base in _GREEK_LETTERS:
        base = f"\\{base}"
    elif re.fullmatch(r"[A-Za-z][A-Za-z0-9]{0,2}", name):
        base = name[0]
        subscript = name[1:]
    elif not re.fullmatch(r"[A-Za-z]", base):
        return _print_latex_text(name)
    return f"{base}_{{{_print_latex_text(subscript)}}}" if subscript else base


def _print_latex_cases(term: Term) -> str:
    """Return the nested `if` calls of `term` as one `cases` environment."""
    rows = []
    while term.operator == "if":
        condition, value, term = term.operands
        rows.append(rf"{print_latex(value)} & \text{{if }} {print_latex(condition)}")
    rows.append(rf"{print_latex(term)} & \text{{otherwise}}")
    return r"\left(\begin{cases}" + r" \\ ".join(rows) + r"\end{cases}\right)"


def _print_excel_blank_test(term: Term, cell_by_name: Mapping[str, str]) -> str:
    """Return the Excel condition that `term` is missing because cells are blank."""
    if term.operator == "name":
        return f"ISBLANK({cell_by_name[term.text]})"
    if not term.operands:
        return "FALSE"
    tests = ",".join(_print_excel_blank_test(operand, cell_by_name) for operand in term.operands)
    return f"AND({tests})" if term.operator in _NULL_SKIPPING_OPERATORS else f"OR({tests})"
