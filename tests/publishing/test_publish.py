"""Data packages, and their verification."""

import json
import re
import shutil

import pandas as pd
import pytest

import frpcurate as fc


@pytest.fixture(scope="module")
def evaluation(shear_a):
    return fc.evaluate(shear_a, learners=["ridge", "aci-440"], regimes=["grouped"], jobs=1)


@pytest.fixture(scope="module")
def original_package(shear_a, evaluation, tmp_path_factory):
    package = fc.publish(shear_a, evaluations=evaluation, licence="CC0-1.0", authors="A. Doe")
    return package.save(tmp_path_factory.mktemp("published") / "package")


@pytest.fixture
def package(original_package, tmp_path):
    return shutil.copytree(original_package, tmp_path / "package")


def test_a_package_describes_its_data(package, shear_a):
    descriptor = json.loads((package / "datapackage.json").read_text())
    assert "synthetic" in descriptor["title"]
    assert {"audit/rules.yaml", "audit/ledger.csv", "audit/certificate.json"} <= {
        resource["path"] for resource in descriptor["resources"]
    }
    assert {
        "name": "Ef",
        "type": "number",
        "description": "elastic modulus of the FRP",
        "unit": "MPa",
    } in descriptor["resources"][0]["schema"]["fields"]
    assert pd.read_csv(package / "dictionary.csv").set_index("column").source_unit["Ef"] == "GPa"
    assert len(pd.read_csv(package / "studies.csv")) == len(pd.read_csv(package / "data.csv")) == 432
    assert fc.load(package).table.equals(shear_a.table)


def test_the_checklist_and_methods_claim_only_what_was_run(shear_a, evaluation):
    unevaluated = fc.publish(shear_a)
    evaluated = fc.publish(shear_a, evaluations=evaluation)
    assert unevaluated.checklist.status.tolist() == [
        "done",
        "done",
        "author to confirm",
        "not done",
        "not done",
        "does not apply",
        *["not done"] * 5,
    ]
    assert evaluated.checklist.status.tolist()[3:] == [
        "done",
        "done",
        "does not apply",
        "done",
        "partly",
        "done",
        "not done",
        "not done",
    ]
    assert "Of the 442 rows" in unevaluated.methods
    assert "cross-validation" not in unevaluated.methods
    assert f"log RMSE of {evaluation.metrics.set_index('learner').log_rmse['ridge']:.2f}" in evaluated.methods


def test_an_evaluation_of_other_data_is_refused(shear_b, evaluation):
    with pytest.raises(fc.FrpcurateError, match="not run on this version of shear-b"):
        fc.publish(shear_b, evaluations=evaluation)


def test_the_methods_quote_the_published_sources_own_score(shear_a, shear_b):
    two_source_evaluation = fc.evaluate(shear_a, shear_b, learners="ridge", regimes="grouped", jobs=1)
    expected_rmse = two_source_evaluation.metrics.set_index("data").rmse["shear-b"]
    assert (
        f"In cross-validation grouped by study on shear-b, ridge had an RMSE of {expected_rmse:.3g} kN"
        in fc.publish(shear_b, evaluations=two_source_evaluation).methods
    )


def test_raw_data_is_not_published(cli, tmp_path):
    result = cli("publish", fc.example("shear-b"), "--out", tmp_path / "package")
    assert result.exit_code == 2
    assert "frpcurate audit" in result.stderr


@pytest.mark.parametrize(
    "file",
    [
        "data.csv",
        "studies.csv",
        "methods.txt",
        "datapackage.json",
        "audit/ledger.csv",
        "audit/certificate.json",
    ],
)
def test_one_changed_digit_fails_verification(cli, package, file):
    assert cli("verify", package).exit_code == 0
    (package / file).write_bytes(re.sub(rb"4(?=\d)", b"5", (package / file).read_bytes(), count=1))
    result = cli("verify", package)
    assert result.exit_code == 1
    assert file in result.stdout


def test_the_rules_are_replayed_on_the_source(cli, shear_b, write, tmp_path):
    directory = shear_b.save(tmp_path / "b")
    assert cli("verify", directory, "--source", fc.example("shear-b"), "--out", tmp_path / "v").exit_code == 0
    assert "Intact." in (tmp_path / "v/report.html").read_text()
    text = fc.example("shear-b").read_text()
    resaved = fc.verify(directory, source=write("crlf.csv", text.replace("\n", "\r\n")))
    assert resaved.checks.passed.tolist() == [True, True, False, True]
    edited = fc.verify(directory, source=write("edited.csv", text.replace(",90,", ",45,")))
    assert edited.checks.passed.tolist() == [True, True, False, False]


def test_only_a_certificate_verifies(cli, beams, tmp_path):
    assert cli("verify", tmp_path).exit_code == 2
    failed_audit = fc.audit(beams.assign(fc=-1), schema="frp-shear").save(tmp_path / "audit")
    assert cli("verify", failed_audit).exit_code == 1
