"""Test what the check adds to the output directory, a package and a comparison, on the bundled papers."""

import hashlib
import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import frpcurate as fc
from data.generate_papers import generate_papers
from frpcurate.config.files import BUNDLED_DIRECTORY

PAPERS_DIRECTORY = BUNDLED_DIRECTORY / "data/papers"


def audit_example(rules="shear-b"):
    return fc.audit(fc.example("shear-b"), rules=rules, quarantine=True, papers=PAPERS_DIRECTORY)


def test_generator_reproduces_the_bundled_papers(tmp_path):
    generate_papers(tmp_path / "papers")
    generated = {path.name: path.read_bytes() for path in (tmp_path / "papers").iterdir()}
    assert generated == {path.name: path.read_bytes() for path in PAPERS_DIRECTORY.iterdir()}


def test_command_writes_the_tables_and_the_package_has_no_crop(cli, tmp_path):
    output = tmp_path / "audit"
    options = ["--rules", "shear-b", "--quarantine", "--papers", PAPERS_DIRECTORY, "--out", output]
    assert "Papers: 4 of 59 studies paired" in cli("audit", fc.example("shear-b"), *options).stdout
    cells = pd.read_csv(output / "source-check.csv")
    assert list(cells) == ["sheet", "row", "column", "cell", "status", "pdf", "page", "paper_value"]
    assert list(pd.read_csv(output / "papers.csv")) == ["study", "pdf"]
    assert "data:image/png" in (output / "report.html").read_text()
    papers = json.loads((output / "certificate.json").read_text())["papers"]
    assert papers["confirmed"] == (cells["status"] == "confirmed").sum()
    first_hash = hashlib.sha256((PAPERS_DIRECTORY / "paper-1.pdf").read_bytes()).hexdigest()
    assert papers["files"][0] == {"pdf": "paper-1.pdf", "sha256": first_hash}

    package = fc.publish(audit_example().certify()).save(tmp_path / "package")
    methods = (package / "methods.txt").read_text()
    assert f"{papers['confirmed']} were confirmed" in methods
    assert first_hash[:12] in methods
    for path in filter(lambda path: path.is_file(), package.rglob("*")):
        assert b"data:image/png" not in path.read_bytes()
        assert not path.read_bytes().startswith((b"%PDF", b"\x89PNG"))
    assert fc.load(package).certificate["papers"]["confirmed"] == papers["confirmed"]

    (output / "source-check.csv").write_text("sheet")
    with pytest.raises(fc.FrpcurateError, match=r"source-check\.csv was changed"):
        fc.load(output)


def test_suggested_correction_is_confirmed_and_an_excluded_row_is_not_listed(write):
    findings = audit_example().findings.query("kind == 'source-mismatch' and column == 'Vf'")
    corrected = findings.iloc[0]
    excluded = findings.iloc[-1]
    exclusion = (
        f"  - {{study: '{excluded.study}', specimen: {excluded.specimen}, exclude: true, why: private}}"
    )
    rules = (
        BUNDLED_DIRECTORY / "rules/shear-b.yaml"
    ).read_text() + f"decisions:\n{corrected.fix}\n{exclusion}\n"
    cells = audit_example(write("rules.yaml", rules)).audit.source_check.cells
    assert cells.set_index("cell").loc[corrected.cell, "status"] == "confirmed"
    assert excluded.row not in set(cells["row"])


def test_comparison_suspects_the_side_that_the_paper_contradicts(shear_a, tmp_path):
    discrepancies = fc.compare(shear_a, audit_example().save(tmp_path / "audit")).discrepancies
    decided = discrepancies[discrepancies["why"].str.startswith("the paper gives", na=False)]
    assert set(decided.loc[decided["column"] == "Test Vf (kN)", "looks_wrong"]) == {"B"}
    assert set(decided.loc[decided["column"] == "Beam d (mm)", "looks_wrong"]) == {"A"}


def test_audit_without_papers_imports_none_of_the_check():
    script = (
        "import sys, frpcurate as fc; fc.audit(fc.example('bond'), rules='bond')._repr_html_(); "
        "print([name for name in sys.modules if 'source_check' in name or 'pdf' in name])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_study_repeats_the_audit_only_when_its_papers_change(write, tmp_path):
    shutil.copytree(PAPERS_DIRECTORY, tmp_path / "papers")
    source = {"file": str(fc.example("shear-b")), "rules": "shear-b", "quarantine": True, "papers": "papers"}
    study = write("study.yaml", json.dumps({"sources": [source], "evaluate": [], "fit": []}))
    fc.run(study, tmp_path / "results")
    assert fc.run(study, tmp_path / "results").steps[0].reused
    (tmp_path / "papers/paper-1.pdf").unlink()
    assert fc.run(study, tmp_path / "results").steps[0].summary["papers"]["studies_paired"] == 3
