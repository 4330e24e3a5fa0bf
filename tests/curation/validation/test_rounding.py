"""Rounding at the limits and in the identities of a schema."""

import pandas as pd
import pytest
from pandera.errors import SchemaError

import frpcurate as fc

ANCHOR_SCHEMA = """
name: anchors
columns:
  area: {unit: mm^2}
  P: {unit: N, role: target}
  stress: {unit: MPa, role: result}
identities:
  - {column: stress, equals: P / area}
"""


@pytest.mark.parametrize(
    ("header", "text", "is_valid"),
    [
        *(("alpha (rad)", text, True) for text in ("1.5708", "1.571", "1.6")),
        *(("alpha (rad)", text, False) for text in ("1.5709", "1.58", "2")),
        ("alpha", "1.5708 rad", True),
        ("alpha", "90.0002", False),
    ],
)
def test_converted_value_within_rounding_of_a_limit_becomes_the_limit(write, beams, header, text, is_valid):
    table = beams.rename(columns={"alpha": header}).assign(**{header: text})
    rules = write("rules.yaml", f"schema: frp-shear\ncolumns: {{alpha: {{from: '{header}'}}}}")
    audit = fc.audit(write("beams.csv", table), rules=rules)
    assert audit.passed == is_valid
    if is_valid:
        assert set(audit.certify().table.alpha) == {90}
        assert audit.ledger["after"].iloc[-1] == "90"


def test_pandera_schema_accepts_certified_means_but_not_edited_ones(write, tmp_path):
    write("anchors.yaml", ANCHOR_SCHEMA)
    rules = write("rules.yaml", "schema: anchors.yaml\nreplicates: {keep: mean, why: one row for a design}")
    table = pd.DataFrame(
        {"study": "Doe 2004", "specimen": list("ABCD"), "area": [100.5, 100.5, 201.5, 201.5]}
    )
    table["P"] = [4100, 4900, 8300, 9100]
    table["stress"] = (table.P / table.area).round(2)
    data = fc.load(fc.audit(write("anchors.csv", table), rules=rules).save(tmp_path / "audit"))
    validator = data.schema.to_pandera()
    assert validator.validate(data.table).P.tolist() == [4500, 8700]
    with pytest.raises(SchemaError):
        validator.validate(data.table.assign(area=[150.5, 201.5]))
