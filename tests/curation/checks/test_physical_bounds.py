"""The physical bounds of the bundled schemas, on SYNTHETIC specimens."""

import pandas as pd
import pytest

import frpcurate as fc

# For each schema: an ordinary specimen, and a result that is in the usual range but beyond its bound.
SPECIMENS = {
    "frp-flexure": (
        {"b": 150, "h": 250, "d": 220, "Ast": 226, "fy": 400, "fc": 30, "tf": 0.167, "bf": 100}
        | {"Ef": 230_000, "ffu": 3500, "Mu": 28},
        {"Mu": 60},
    ),
    "frp-shear": (
        {"bw": 200, "d": 300, "a_d": 3, "fc": 30, "rho_sv": 0, "Ef": 230_000, "ffu": 3500, "tf": 0.1}
        | {"wf_sf": 0.5, "rho_f": 0.0005, "alpha": 90, "config": "U", "Vf": 30},
        {"Vf": 300},
    ),
    "punching": ({"d": 100, "shape": "square", "c1": 200, "rho": 0.01, "fc": 30, "Vu": 300}, {"Vu": 3000}),
    "cfst": ({"D": 150, "t": 4, "L": 450, "fy": 350, "fc": 40, "Pu": 1400}, {"Pu": 4000}),
    "frp-bond": (
        {"bc": 150, "fc": 30, "Ef": 230_000, "tf": 0.167, "bf": 50, "L": 150, "Pu": 12},
        {"Pu": 120},
    ),
    "ebrog-bond": ({"bf": 30, "bg": 5, "Eftf": 20, "Gf_on": 1.2, "Gf_out": 1.0, "P": 6}, {"P": 20}),
}


@pytest.mark.parametrize("schema", SPECIMENS)
def test_result_beyond_the_physical_bound_is_a_warning(schema):
    specimen, excessive_result = SPECIMENS[schema]
    frame = pd.DataFrame([specimen, specimen | excessive_result]).assign(
        study="Doe 2026", specimen=["A", "B"]
    )
    findings = fc.audit(frame, schema=schema).findings
    assert "error" not in set(findings.severity)
    impossible = findings.query("kind == 'impossible'")
    assert list(zip(impossible.specimen, impossible.column, strict=True)) == [("B", *excessive_result)]
