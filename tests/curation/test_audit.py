"""Test the exit status of an audit, its output directory and its certificate."""

import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pandera.errors
import pytest

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams

REQUIRED_FILES = {"report.html", "data.csv", "findings.csv", "ledger.csv", "data.parquet", "certificate.json"}


def select_errors(audit):
    return audit.findings.query("severity == 'error'")


def test_a_file_in_the_schemas_columns_is_certified_without_rules(cli, beams, write, tmp_path):
    result = cli("audit", write("b.csv", beams), "--schema", "frp-shear", "--out", tmp_path / "out", "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout)["rows_certified"] == 12
    assert {path.name for path in (tmp_path / "out").iterdir()} >= REQUIRED_FILES
    assert (tmp_path / "out/data.csv").read_text().startswith("sheet,row,study,specimen,bw,")
    header = "severity,kind,sheet,cell,row,column,value,suggestion,message"
    assert (tmp_path / "out/findings.csv").read_text().startswith(header)
    loaded = fc.load(tmp_path / "out").table
    pd.testing.assert_frame_equal(loaded[beams.columns], beams, check_dtype=False)
    assert loaded.row.tolist() == list(range(2, 14))


def test_an_impossible_value_names_its_cell_and_removes_an_earlier_certificate(cli, beams, write, tmp_path):
    audit = ("audit", write("b.csv", beams), "--schema", "frp-shear", "--out", tmp_path / "out")
    assert cli(*audit).exit_code == 0
    beams.loc[3, "fc"] = -30
    write("b.csv", beams)
    result = cli(*audit)
    assert result.exit_code == 1
    assert "F5" in result.stdout
    file_names = {path.name for path in (tmp_path / "out").iterdir()}
    assert "report.html" in file_names
    assert not file_names & {"certificate.json", "data.parquet"}
    assert cli(*audit, "--quarantine").exit_code == 0
    assert fc.load(tmp_path / "out").set_aside.row.tolist() == [5]


def test_certify_raises_with_the_blocking_findings(beams):
    beams.loc[0, "config"] = "Z"
    beams.loc[1, "Vf"] = np.nan
    beams = beams.astype({"d": object})
    beams.loc[2, "d"] = "about 300"
    with pytest.raises(fc.NotCertifiedError, match="3 errors") as error_info:
        fc.audit(beams, schema="frp-shear").certify()
    selected = error_info.value.findings
    assert dict(zip(selected.cell, selected.kind, strict=True)) == {
        "O2": "unknown-level",
        "P3": "missing",
        "D4": "text-in-number",
    }


def test_an_error_offers_the_value_that_a_check_suggests():
    table = generate_synthetic_beams(200)
    correct_value = table.Ef[9]
    table.loc[9, "Ef"] /= 1000
    selected = select_errors(fc.audit(table, schema="frp-shear")).iloc[0]
    assert (selected.cell, float(selected.suggestion)) == ("I11", correct_value)


def test_an_unusual_value_warns_and_the_certificate_lists_it(beams):
    beams.loc[5, "fc"] = 180
    data = fc.audit(beams, schema="frp-shear").certify()
    assert len(data) == 12
    assert any("F7" in warning["cells"] for warning in data.certificate["warnings"])


@pytest.mark.parametrize(
    ("rho_f", "tf", "broken"),
    [
        (0.0022, 0.165, False),
        (0.002, 0.165, False),
        (0.0026, 0.165, True),
        (0.0022, 0.2, False),
        (0.0022, 0.175, True),
    ],
)
def test_an_identity_allows_for_the_digits_that_were_typed(beams, rho_f, tf, broken):
    beams.loc[0, ["bw", "wf_sf", "tf", "rho_f"]] = [150, 0.999, tf, rho_f]
    assert select_errors(fc.audit(beams, schema="frp-shear")).kind.tolist() == (
        ["identity-broken"] if broken else []
    )


def test_a_check_over_a_missing_value_is_not_assessable(beams):
    beams.loc[0, "tf"] = np.nan
    beams.loc[1, "rho_f"] *= 3
    checks = fc.audit(beams, schema="frp-shear").certify(quarantine=True).certificate["checks"]
    identity = next(check for check in checks if check["description"].startswith("rho_f = "))
    assert (identity["passed"], identity["failed"], identity["not_assessable"]) == (10, 1, 1)


def test_the_environment_cannot_switch_validation_off(beams, write, tmp_path):
    beams.loc[0, "fc"] = -1
    command = [sys.executable, "-X", "importtime", "-m", "frpcurate", "audit", write("b.csv", beams)]
    environment = os.environ | {
        "PANDERA_VALIDATION_ENABLED": "False",
        "PANDERA_VALIDATION_DEPTH": "SCHEMA_ONLY",
    }
    result = subprocess.run(
        [*command, "--schema", "frp-shear", "--out", tmp_path / "o"],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert "F2: -1 is impossible: fc is above 0" in result.stdout
    assert not any(
        module_name in result.stderr for module_name in ("matplotlib", "sklearn", "xgboost", "pint.")
    )


def test_users_get_the_pandera_schema(beams):
    schema = fc.load_schema("frp-shear").to_pandera()
    assert len(schema.validate(beams.drop(columns="fyv"))) == 12
    with pytest.warns(pandera.errors.SchemaWarning, match="usually"):
        schema.validate(beams.assign(fc=150.0))
    with pytest.raises(pandera.errors.SchemaError, match="rho_f = 2"):
        schema.validate(beams.assign(rho_f=0.1234))


def test_a_draft_is_never_certified(cli, tmp_path):
    source = fc.example("shear-b")
    assert (
        cli("audit", source, "--schema", "frp-shear", "--quarantine", "--out", tmp_path / "o").exit_code == 1
    )
    assert not (tmp_path / "o/certificate.json").exists()
    with pytest.raises(fc.NotCertifiedError, match="inferred rules"):
        fc.audit(source).certify(quarantine=True)


def test_certified_data_cannot_be_made_or_changed(shear_a):
    with pytest.raises(TypeError):
        fc.Certified()
    with pytest.raises(AttributeError):
        shear_a.certificate = {}
    with pytest.raises(TypeError):
        shear_a.certificate["rows"]["certified"] = 0
    table = shear_a.table
    table.loc[0, "Vf"] = -1
    assert shear_a.table.Vf[0] > 0
    assert pickle.loads(pickle.dumps(shear_a)).table.equals(shear_a.table)


def test_a_saved_directory_opens_whole(shear_b, tmp_path):
    loaded = fc.load(shear_b.save(tmp_path / "b"))
    assert loaded.certificate == shear_b.certificate
    assert loaded.synthetic
    for part in ("table", "ledger", "findings", "set_aside"):
        pd.testing.assert_frame_equal(getattr(loaded, part), getattr(shear_b, part))


@pytest.mark.parametrize("file", ["data.csv", "data.parquet", "rules.yaml", "ledger.csv", "certificate.json"])
def test_an_altered_directory_does_not_open(beams, tmp_path, file):
    path = fc.audit(beams, schema="frp-shear").save(tmp_path / "o") / file
    path.write_bytes(path.read_bytes().replace(b'"in": 12', b'"in": 13') + b"\n")
    with pytest.raises(fc.FrpcurateError, match=f"{file} was changed"):
        fc.load(tmp_path / "o")


def test_the_report_leads_with_the_status_and_stays_small(beams, tmp_path):
    table = pd.concat([beams.assign(study=f"Study {n}", Vf=beams.Vf + n / 7) for n in range(250)]).assign(
        fc=-1, d=-1
    )
    audit = fc.audit(table, schema="frp-shear")
    page = (audit.save(tmp_path / "o") / "report.html").read_text()
    assert len(select_errors(audit)) == 6000
    assert page.index("Not certified") < page.index("<h2>Changes to the data") < page.index("<h2>Findings")
    assert len(page) < 1_000_000
    assert "://" not in page
    assert "Not certified" in audit._repr_html_()


def test_the_real_workbook_agrees_with_its_key(cli, shared, tmp_path):
    result = cli(
        "audit",
        shared / "real/frp-shear/yang.xlsx",
        "--rules",
        "yang-shear",
        "--quarantine",
        "--out",
        tmp_path / "o",
    )
    assert result.exit_code == 0
    data = fc.load(tmp_path / "o")
    assert (len(data), len(data.set_aside)) == (332, 49)
    key = pd.read_csv(shared / "benchmarks/frp-shear.csv", dtype={"specimen": str})
    key["study"] = key.study.str.split().str.join(" ")
    pd.testing.assert_frame_equal(data.table[key.columns], key, check_dtype=False, rtol=1e-5)
    assert len(fc.audit(shared / "benchmarks/frp-shear.csv", schema="frp-shear").certify()) == 332
