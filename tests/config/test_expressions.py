"""Expressions give their mathematical value, or are rejected with the fix."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import frpcurate as fc
from frpcurate.config.expressions import evaluate_expression
from frpcurate.config.expressions.migration import migrate_format_1_expression
from frpcurate.config.migration import migrate_format_1_document

SCHEMA = "name: blocks\ncolumns: {x: {}, gap: {required: false}, label: {type: text}, y: {role: target}}"
ROW = pd.DataFrame({"study": ["Doe 2004"], "x": [120.0], "gap": [np.nan], "label": ["B12"], "y": [3.0]})


@pytest.fixture
def compute_formula(write):
    def compute(expression):
        write("blocks.yaml", SCHEMA)
        rules = f"schema: blocks.yaml\ncolumns: {{result: {{formula: {json.dumps(expression)}}}}}"
        source = pd.concat([ROW, ROW.assign(gap=1.0)])
        return fc.audit(source, rules=write("rules.yaml", rules)).table.result[0]

    return compute


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("-x^2", -14400),
        ("-x**2", -14400),
        ("(-x)^2", 14400),
        ("(-x^2)", -14400),
        ("-(x + 1)^2", -14641),
        ("-2^2 + y", -1),
        ("1 - y^2", -8),
        ("2 * -y^2", -18),
        ("2 * y**2", 18),
        ("exp(-y^2)", math.exp(-9)),
        ("x^-0.5", 120**-0.5),
        ("(2^y)^2", 64),
        ("2^(y^2)", 512),
        ("200000 * 20000 * x", 4.8e11),
        ("2000000000 + 2000000000 + x", 4_000_000_120),
        ("200000.5 * 200000.5 * 200000.5 * 200000.5 * y", 200000.5**4 * 3),
        ("cast(x as integer) * 200000 * 20000", 4.8e11),
        ("round(x / 7, 1 + 1) * (100000 * 100000)", 17.14e10),
        ("if(200000 * 20000 > x, 1, 0)", 1),
        ("x // 100", 1),
        ("-x // 100", -2),
        ("7 // 2", 3),
        ("least(x, y, 7)", 3),
        ("greatest(x, 0.5)", 120),
        ("least(gap, 2)", np.nan),
        ("greatest(1, least(2, gap))", np.nan),
        ("fmin(gap, 2)", 2),
        ("fmax(gap, x, 2)", 120),
        ("if((-x)^0.5 > 5, 1, 0)", 0),
        ("if(0 / (x - x) > 5, 1, 0)", np.nan),
        ("length('a^-b')", 4),
    ],
)
def test_formula_gives_mathematical_value(compute_formula, expression, expected):
    assert compute_formula(expression) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("expression", ["2^y^2", "-x^2^y", "(2^y^2)", "2**y**2"])
def test_power_chain_is_rejected_at_its_line(compute_formula, expression):
    with pytest.raises(fc.FrpcurateError, match=r"line 2.*Write \(a\^b\)\^c"):
        compute_formula(expression)


def extend_expressions(operands):
    return st.one_of(
        st.builds("{} {} {}".format, operands, st.sampled_from(["+", "-", "*"]), operands),
        st.builds("(-({})**2)".format, operands),
        st.builds("least({}, {})".format, operands, operands),
    )


@given(st.recursive(st.sampled_from(["x", "y", "3", "200000", "0.5"]), extend_expressions, max_leaves=6))
def test_arithmetic_agrees_with_python(expression):
    expected = eval(expression, {"x": 120.0, "y": 3.0, "least": min})
    assert evaluate_expression(expression, ROW)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("expression", "format_1_value"),
    [
        ("-x^2", 14400),
        ("-2^2", 4),
        ("2^y^2", 64),
        ("x // 100", 1.2),
        ("-7 // 2 + length(label) // 2", -2),
        ("least(gap, 2) + greatest(x, gap)", 122),
        ("200000 * 20000 * x", np.nan),
    ],
)
def test_migrated_expression_keeps_format_1_value(expression, format_1_value):
    actual = evaluate_expression(migrate_format_1_expression(expression), ROW)[0]
    assert actual == pytest.approx(format_1_value, nan_ok=True)


def test_document_migration_changes_only_affected_expressions():
    text = (
        "columns:\n"
        "  a: {formula: 'least(x, 2)'}  # a comment\n"
        "  b: {formula: x^2/4}\n"
        "reconcile:\n"
        "  - when: >\n"
        "      -x^2 > 1\n"
        "    set: {label: a // b, x: null}\n"
    )
    expected = text.replace("'least(x, 2)'", '"fmin(x, 2)"').replace(
        ">\n      -x^2 > 1", '"(pow((-(x)), 2) > 1)"'
    )
    assert migrate_format_1_document(text, text_columns=["label"]) == expected
