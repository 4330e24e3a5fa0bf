"""Print expressions as text, LaTeX and Excel formulas."""

import numpy as np
import pandas as pd
import pytest

from frpcurate.config.expressions import evaluate_expression
from frpcurate.config.expressions.printing import print_excel, print_expression, print_latex
from frpcurate.config.expressions.terms import parse_term

FRAME = pd.DataFrame(
    {"a": [2.0, 5, np.nan], "b": [3.0, 0.5, 1], "As": [4.0, 7, 9], "kind": ["U", "it's", "S"]}
)
CELLS = {"a": "A2", "b": "B2", "As": "C2", "kind": "D2"}


@pytest.mark.parametrize(
    "expression",
    [
        "-a^2 + (-a)^2 - (b - a) / (b * 2) - -2^2",
        'a^-0.5 * (a^b)^2 * a^(b^2) * "As" / (1e3 / b)',
        "case when kind in ('U', 'it''s') then a when b not between 1 and 2 then 1 end",
        "coalesce(a, 7) + fmin(a, b) + log(2, b) + if(a is not null and not b > 1, 1, 2)",
        "(kind like 'U%')::int + a // 2 + a % (b + 1)",
    ],
)
def test_printed_expression_has_the_same_value(expression):
    printed = print_expression(parse_term(expression, FRAME))
    np.testing.assert_allclose(evaluate_expression(printed, FRAME), evaluate_expression(expression, FRAME))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("-a^2", "-(A2^2)"),
        ("a^(b^2) / (a * b)", "A2^(B2^2)/(A2*B2)"),
        ("if(kind = 'U' and a < 3, least(a, 1), log(b))", 'IF(AND(D2="U",A2<3),MIN(A2,1),LOG10(B2))'),
        ("coalesce(a, b, 0)", "IF(ISBLANK(A2),IF(ISBLANK(B2),0,B2),A2)"),
    ],
)
def test_excel_formula(expression, expected):
    assert print_excel(parse_term(expression, FRAME), CELLS) == expected


def test_latex_has_fractions_subscripts_and_escaped_text():
    term = parse_term('(rho_f + 1)^2 * sqrt(fc) / "50% load"', ["rho_f", "fc", "50% load"])
    assert print_latex(term) == (
        r"\frac{{\left(\rho_{\text{f}} + 1\right)}^{2} \cdot \sqrt{f_{\text{c}}}}{\text{50\% load}}"
    )
