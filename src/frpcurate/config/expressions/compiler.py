"""Translation of an expression to DuckDB SQL that gives its mathematical value.

DuckDB's own reading differs in five ways: `-x^2` is `(-x)^2`; `least` and `greatest` skip NULL; `//` on
doubles is `/`; a fractional power of a negative number is NaN, which compares above every number; and integer
and decimal arithmetic overflows.
"""

from frpcurate.config.expressions.syntax import (
    ARITHMETIC_OPERATORS,
    POWER_OPERATORS,
    ExpressionError,
    Node,
    build_call,
    build_node,
    get_arguments,
    get_function_name,
    render_sql,
    transform_tree,
    walk_nodes,
)

# The value of `query_location` in a node that spans no text of its own, such as `a^b` in `a^b^c`.
_NO_LOCATION = 2**64 - 1
_SORT_ORDERS = frozendict(least="ASC", greatest="DESC")
# The DuckDB functions that skip NULL, by the names that they have in an expression.
NULL_SKIPPING_FUNCTIONS = frozendict(fmin="least", fmax="greatest")
# For each function that takes integers, the index of its first integer argument.
_FIRST_INTEGER_ARGUMENT = frozendict(
    left=1, right=1, round=1, trunc=1, substr=1, substring=1, split_part=2, regexp_extract=2
)


def compile_sql(tree: Node) -> str:
    """Return SQL for `tree` that is NULL wherever the value cannot be computed."""
    tree = transform_tree(transform_tree(tree, correct_power_precedence), _translate_function)
    sql = f"TRY({render_sql(tree)})"
    if not any(map(_can_overflow, walk_nodes(tree))):
        return sql
    # Exact arithmetic comes first, so that 0.9 * 0.1 is 0.09 and a count stays an integer in text.
    return f"COALESCE({sql}, TRY({render_sql(transform_tree(tree, _widen_arithmetic))}))"


def is_power_chain(node: Node) -> bool:
    """Return whether `node` is the `a^b` of an unparenthesized `a^b^c`."""
    return get_function_name(node) in POWER_OPERATORS and node["query_location"] == _NO_LOCATION


def is_signed_power(node: Node) -> bool:
    """Return whether `node` was typed as `-x^n`, with no parentheses around `-x`."""
    if get_function_name(node) not in POWER_OPERATORS:
        return False
    base = get_arguments(node)[0]
    is_unary_minus = get_function_name(base) == "-" and len(get_arguments(base)) == 1
    literal = base.get("literal", {})
    is_negative_literal = literal.get("kind") in ("INTEGER", "NUMERIC") and literal["text"].startswith("-")
    return (is_unary_minus or is_negative_literal) and base["query_location"] == node["query_location"]


def correct_power_precedence(node: Node) -> Node:
    """Return `-(x^n)` for a `node` that was typed as `-x^n`, and reject the ambiguous `a^b^c`."""
    if is_power_chain(node):
        raise ExpressionError("a chain of powers such as a^b^c is ambiguous. Write (a^b)^c or a^(b^c).")
    if not is_signed_power(node):
        return node
    negated_base, exponent = get_arguments(node)
    return build_node("-pow(-base, exponent)", base=negated_base, exponent=exponent)


def _translate_function(node: Node) -> Node:
    """Return the DuckDB equivalent of `node`.

    Each template uses an operand once, so that nested calls do not grow exponentially.
    """
    name = get_function_name(node)
    arguments = get_arguments(node)
    if name in NULL_SKIPPING_FUNCTIONS:
        return build_call(NULL_SKIPPING_FUNCTIONS[name], arguments)
    if name in _SORT_ORDERS and arguments:
        template = f"list_sort(operands, '{_SORT_ORDERS[name]}', 'NULLS FIRST')[1]"
        return build_node(template, operands=build_call("list_value", arguments))
    if name == "//":
        return build_node("floor(dividend / divisor)", dividend=arguments[0], divisor=arguments[1])
    if name in POWER_OPERATORS | {"pow", "power"}:
        power = build_call("pow", arguments)
        return build_node("list_filter([result], lambda value: isfinite(value))[1]", result=power)
    return node


def _can_overflow(node: Node) -> bool:
    """Return whether `node` is arithmetic that may be on integers or decimals. A column is a double."""
    arguments = get_arguments(node)
    is_arithmetic = get_function_name(node) in ARITHMETIC_OPERATORS and len(arguments) == 2
    return is_arithmetic and not any(map(_is_double, arguments))


def _is_double(node: Node) -> bool:
    """Return whether the numeric `node` is known to be a double."""
    name = get_function_name(node)
    if name in ARITHMETIC_OPERATORS:
        return any(map(_is_double, get_arguments(node)))
    return name == "/" or node["class"] == "COLUMN_REF"


def _widen_arithmetic(node: Node) -> Node:
    """Return `node` with its arithmetic in doubles, and its integer arguments cast back to integers."""
    name = get_function_name(node)
    arguments = get_arguments(node)
    if _can_overflow(node):
        return build_node(f"first::DOUBLE {name} second", first=arguments[0], second=arguments[1])
    if name in _FIRST_INTEGER_ARGUMENT:
        start = _FIRST_INTEGER_ARGUMENT[name]
        integers = [build_node("operand::INTEGER", operand=argument) for argument in arguments[start:]]
        return build_call(name, arguments[:start] + integers)
    return node
