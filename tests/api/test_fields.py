"""Test the bundled schemas and rule files of the fields other than FRP shear."""

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.layouts import RULE_FILES
from frpcurate.config.expressions import evaluate_expression
from frpcurate.config.files import load_schema, read_rules

# For each field: a specimen, its hand-computed scale, and a value that violates a constraint.
SPECIMENS = {
    "frp-bond": (
        {"bc": 150, "fc": 36, "Ef": 240000, "tf": 0.25, "bf": 50, "L": 200, "Pu": 15},
        30.0,
        {"bf": 160},
    ),
    "punching": (
        {"d": 200, "h": 240, "shape": "square", "c1": 300, "rho": 0.01, "fc": 25, "Vu": 900},
        1828.32,
        {"d": 250},
    ),
    "frp-flexure": (
        {
            "b": 200,
            "h": 300,
            "d": 250,
            "Ast": 400,
            "fy": 500,
            "fc": 40,
            "tf": 1,
            "bf": 100,
            "Ef": 100000,
            "Mu": 70,
        },
        67.14,
        {"d": 310},
    ),
    "cfst": ({"D": 110, "t": 5, "L": 330, "fy": 300, "fc": 40, "Pu": 900}, 808.96, {"t": 60}),
}


@pytest.mark.parametrize("field", SPECIMENS)
def test_schema_computes_the_scale_and_rejects_an_invalid_specimen(field):
    values, expected_scale, invalid_values = SPECIMENS[field]
    frame = pd.DataFrame([values, values | invalid_values]).assign(study="Doe 2001", specimen=["A", "B"])
    audit = fc.audit(frame, schema=field, quarantine=True)
    assert audit.certify().table.specimen.tolist() == ["A"]
    schema = load_schema(field)
    assert not list(schema.find_errors())
    assert evaluate_expression(schema.model.scale, audit.table)[0] == pytest.approx(expected_scale, rel=1e-4)


@pytest.mark.parametrize("rules", RULE_FILES)
def test_rule_file_is_valid(rules):
    document = read_rules(rules)
    assert document.raise_for_errors(document.value.find_errors()).value.schema_name in SPECIMENS


@pytest.mark.parametrize("rules", RULE_FILES)
def test_rule_file_certifies_its_database(rules, shared):
    audit = fc.audit(shared / "real" / RULE_FILES[rules], rules=rules, quarantine=True)
    table, schema = audit.certify().table, audit.audit.schema
    assert len(table) >= 0.85 * len(audit.table)
    assert "unused-rule" not in set(audit.findings.kind)
    # A wrong unit or column would move the results far from what mechanics expects.
    ratio = table[schema.target] / evaluate_expression(schema.model.scale, table)
    assert 0.4 < ratio.median() < 1.3
    assert np.log(ratio).std() < 0.6
