"""A unit among other words, in a number format, in a title or in a column of units is not ignored."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.comments import Comment

import frpcurate as fc
from frpcurate.config import units

KIP_IN_KN = 4.4482216
SCHEMA = """
name: ties
columns:
  d: {unit: mm}
  fy: {unit: MPa, required: false}
  V: {unit: kN, role: target}
"""
TIES = pd.DataFrame(
    {
        "study": np.repeat(["Doe 2001", "Roe 2005"], 3),
        "specimen": [f"T{number}" for number in range(6)],
        "d": [196.0, 210, 250, 305, 180, 410],
        "V": [124.3, 161.2, 148.9, 277.5, 118.6, 302.4],
    }
)
IN_KIPS = TIES.assign(V=TIES["V"] / KIP_IN_KN)
HALF_IN_KIPS = pd.concat([TIES[:3], IN_KIPS[3:]])


@pytest.fixture
def run_audit(tmp_path):
    """Return a function that audits `frame` under the `title` rows, with `formats` on the cells of V."""
    (tmp_path / "schema.yaml").write_text(SCHEMA)

    def run(frame, rules="", title=(), formats=(), comment=None):
        workbook = openpyxl.Workbook()
        sheet = workbook.active
        for row in [*([line] for line in title), list(frame), *frame.to_numpy().tolist()]:
            sheet.append(row)
        for cell, number_format in zip(sheet["D"][1:], formats, strict=False):
            cell.number_format = number_format
        if comment:
            sheet["D1"].comment = Comment(comment, "compiler")
        workbook.save(tmp_path / "ties.xlsx")
        (tmp_path / "rules.yaml").write_text(f"schema: schema.yaml\n{rules}")
        return fc.audit(tmp_path / "ties.xlsx", rules=tmp_path / "rules.yaml")

    return run


def list_conflicts(audit):
    return audit.findings.query("kind == 'unit-conflict'")["message"].tolist()


def assert_true_loads(audit):
    assert list_conflicts(audit) == []
    assert audit.table["V"].tolist() == pytest.approx(TIES["V"].tolist())


@pytest.mark.parametrize(
    "header",
    [
        "V (kips, exp)",
        "V (kips; test)",
        "V (in kips approx.)",
        "V_kips_exp",
        "VKips",
        "V (klbs)",
        "V (kip-force)",
    ],
)
def test_a_unit_among_other_words_is_converted(run_audit, header):
    assert_true_loads(
        run_audit(IN_KIPS.rename(columns={"V": header}), f'columns: {{V: {{from: "{header}"}}}}')
    )


@pytest.mark.parametrize("header", ["V (Tn)", "V (Tons-force)", "V (10kN)", "V (kisp)", "V (kips/tie)"])
def test_a_doubtful_unit_is_an_error(run_audit, header):
    audit = run_audit(TIES.rename(columns={"V": header}), f'columns: {{V: {{from: "{header}"}}}}')
    assert "Cell D1" in list_conflicts(audit)[0]


@pytest.mark.parametrize(
    ("header", "expected_unit"),
    [
        ("Load (tip)", "kN"),
        ("V (exp)", "kN"),
        ("Slip at 10 inches depth", "mm"),
        ("Depth in web", "mm"),
        ("d (mid)", "mm"),
        ("psi_f", "MPa"),
        ("Strain at 50% load", "ratio"),
        ("L/L_e", "ratio"),
    ],
)
def test_other_words_are_no_unit(header, expected_unit):
    assert units.split_header(header, expected_unit).units == ()


def test_a_unit_column_applies_with_no_rule(run_audit):
    assert_true_loads(run_audit(HALF_IN_KIPS.assign(V_unit=["kN"] * 3 + ["kips"] * 3)))


@pytest.mark.parametrize(
    "columns", [{"V unit": ["kN"] * 5 + [None]}, {"note": "cast", "Units": "kips"}, {"Units": "US"}]
)
def test_a_doubtful_unit_column_is_an_error(run_audit, columns):
    assert any("`unit_from" in message for message in list_conflicts(run_audit(TIES.assign(**columns))))


def test_number_formats_are_converted(run_audit):
    assert_true_loads(run_audit(HALF_IN_KIPS, formats=['0.0" kN"'] * 3 + ['0.0" kips"'] * 3))
    assert_true_loads(run_audit(TIES.assign(V=TIES["V"] * 1000), formats=['0.0," kN"'] * 6))


def test_a_number_format_that_contradicts_the_rule_is_an_error(run_audit):
    audit = run_audit(IN_KIPS, "columns: {V: {unit: kN}}", formats=['0.0" kips"'] * 6)
    assert "number format" in list_conflicts(audit)[0]


def test_a_title_or_a_comment_states_the_unit(run_audit):
    assert_true_loads(run_audit(IN_KIPS, title=["Table 1. Results (forces in kips)"]))
    assert_true_loads(run_audit(IN_KIPS, comment="Compiler:\nkips"))
    assert_true_loads(run_audit(TIES, title=["Converted from kips; 1 kip = 4.448 kN"]))
    audit = run_audit(TIES.assign(d=TIES["d"] / 25.4), title=["All dimensions in inches"])
    assert audit.table["d"].tolist() == pytest.approx(TIES["d"].tolist())


def test_a_title_that_may_concern_other_columns_is_an_error(run_audit):
    title = ["Deflection in inches"]
    assert "Cell A1" in list_conflicts(run_audit(TIES, title=title))[0]
    assert_true_loads(run_audit(TIES, "columns: {d: {unit: mm}}", title=title))


def test_a_qualified_header_does_not_leave_an_optional_column_empty(run_audit):
    with pytest.raises(fc.FrpcurateError, match="fy stirrups"):
        run_audit(TIES.assign(**{"fy stirrups (MPa)": 420}))
