"""Bounds, ranges and uncertain values, and rules that convert a declared unit by hand."""

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc

SCHEMA = """name: rods
columns:
  d: {unit: mm, required: false}
  F: {unit: kN, role: target}
"""


def audit_cells(tmp_path, cells, rules="", header="d (mm)", **extra_columns):
    """Audit a table whose column `header` holds `cells`, with `rules` appended to a minimal rule file."""
    table = pd.DataFrame({"study": "Doe 2001", "specimen": [f"S{index}" for index in range(len(cells))]})
    table[header] = cells
    table["F (kN)"] = 20.0 + 1.7 * np.arange(len(cells)) ** 1.1
    (tmp_path / "schema.yaml").write_text(SCHEMA)
    (tmp_path / "rules.yaml").write_text(f"schema: schema.yaml\n{rules}\n", encoding="utf-8")
    return fc.audit(table.assign(**extra_columns), rules=tmp_path / "rules.yaml")


def test_qualified_cells_are_empty_with_a_ledger_line_and_no_warning(tmp_path):
    rules_by_cell = {
        "<1E-10": "bound",
        "≥ 12.5": "bound",
        "< 1\u00d710⁻³": "bound",
        "110-140": "range",
        "1.5 \u2013 2.5 mm": "range",
        "-5 to -2": "range",
        "45 ± 2": "uncertainty",
        "45+/-2": "uncertainty",
    }
    audit = audit_cells(tmp_path, ["12", "16", *rules_by_cell])
    assert audit.table.d.count() == 2
    assert dict(zip(audit.ledger.before, audit.ledger.rule, strict=True)) == rules_by_cell
    assert audit.findings.query("severity != 'note'").empty


@pytest.mark.parametrize("cell", ["140-110", "01-05", "2020-01-05", "<abc", "12-16 bars", "12 ± x"])
def test_other_text_is_still_reported(cell, tmp_path):
    findings = audit_cells(tmp_path, ["12", "16", "20", cell]).findings
    assert findings.query("kind == 'text-in-number'").value.tolist() == [cell]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("bounds: limit", [4, 30, np.nan, np.nan, np.nan]),
        ("bounds: half", [2, np.nan, np.nan, np.nan, np.nan]),
        ("ranges: midpoint", [np.nan, np.nan, 12.5, 0.2, np.nan]),
        ("ranges: low", [np.nan, np.nan, 11, 0.1, np.nan]),
        ("ranges: high, uncertainties: value", [np.nan, np.nan, 14, 0.3, 4.5]),
    ],
)
def test_rule_selects_a_number_that_is_then_converted(rule, expected, tmp_path):
    cells = ["<4", ">30", "11-14", "1-3 mm", "4.5 ± 0.2"]
    audit = audit_cells(tmp_path, cells, f"columns: {{d: {{{rule}}}}}", header="d (cm)")
    np.testing.assert_allclose(audit.table.d, 10 * np.array(expected))


def test_labels_in_the_form_of_ranges_stay_text(tmp_path):
    labels = ["1-2", "1-3", "1-4", "2-3", "2-4", "7"]
    assert audit_cells(tmp_path, [10, 12, 14, 16, 18, 20], mix=labels).table.mix.tolist() == labels


@pytest.mark.parametrize(
    ("rules", "line_number"),
    [
        ("reconcile:\n  - when: d > 0\n    set: {d: d * 25.4}\n    why: inches", 4),
        ("reconcile:\n  - {when: d > 0, set: {d: d / 0.03937}, why: inches}", 3),
        ("columns:\n  d_mm: {formula: 2.54 * d * 10}", 3),
        ("columns:\n  area: {formula: 645.16 * d * d}", 3),
    ],
)
def test_manual_conversion_of_a_declared_unit_is_an_error(rules, line_number, tmp_path):
    with pytest.raises(fc.FrpcurateError, match=rf"line {line_number}: .* d from in to mm.*Delete the conv"):
        audit_cells(tmp_path, [0.5, 1, 2], rules, header="d (in)")


@pytest.mark.parametrize(
    ("header", "rules", "expected"),
    [
        ("d (in)", "columns: {x: {formula: d / 2}}", [12.7, 25.4]),
        ("d (in)", "columns: {d: {unit: in}, x: {formula: d / 25.4}}", [1, 2]),
        ("d", "columns: {x: {formula: d * 25.4}}", [25.4, 50.8]),
    ],
)
def test_other_formulas_are_accepted(header, rules, expected, tmp_path):
    np.testing.assert_allclose(audit_cells(tmp_path, [1, 2], rules, header=header).table.x, expected)
