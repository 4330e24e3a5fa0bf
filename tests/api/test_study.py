"""Test `run` on study files."""

import json
import re

import pytest

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams
from frpcurate.api.study_plan import STUDIES_DIRECTORY, read_study_plan
from frpcurate.config.files import list_bundled_files
from tests.workers import use_ready_worker

STUDY = """
sources:
  - {file: a.csv, schema: frp-shear}
  - {file: b.csv, rules: b.yaml}
evaluate: {learners: ridge, regimes: [pooled]}
fit: {learner: ridge, explain: false}
publish: {}
"""


@pytest.fixture
def study(write):
    table = generate_synthetic_beams(160)
    write("a.csv", table[:104])
    write("b.csv", table[64:])
    write("b.yaml", "schema: frp-shear")
    return write("study.yaml", STUDY)


def list_recomputed_steps(result):
    return [step.name for step in result.steps if not step.reused]


def test_a_rerun_recomputes_only_the_changed_steps(study, write, tmp_path):
    output_directory = tmp_path / "out"
    with use_ready_worker():
        first = fc.run(study, output_directory, jobs=2)
    assert list_recomputed_steps(first) == [
        "audit-a",
        "audit-b",
        "comparison",
        "merge",
        "evaluation",
        "model-ridge",
        "package",
    ]
    assert len(fc.load(output_directory / "merge")) == 160
    index = (output_directory / "index.html").read_text()
    assert re.findall("<h2>(.*?)<", index)[0] == "The audit of the data"
    assert [(output_directory / link).is_file() for link in re.findall(r'href="(\./.*?)"', index)] == [
        True
    ] * 7
    assert list_recomputed_steps(fc.run(study, output_directory, jobs=1)) == []
    assert (output_directory / "index.html").read_text() == index
    write("b.yaml", "schema: frp-shear  # reworded")
    (output_directory / "comparison/matches.csv").unlink()
    assert list_recomputed_steps(fc.run(study, output_directory, jobs=1)) == [
        "audit-b",
        "comparison",
        "merge",
        "model-ridge",
        "package",
    ]
    assert fc.verify(output_directory / "package")
    assert fc.verify(output_directory / "package/audit/sources/2", source=tmp_path / "b.csv")


def test_an_interrupted_study_resumes(study, write, tmp_path, monkeypatch):
    def interrupt_save(*args, **kwargs):
        raise KeyboardInterrupt

    path = write("s.yaml", "sources: [{file: a.csv, schema: frp-shear}]\nevaluate: []\nfit: []\npublish: {}")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fc.DataPackage, "save", interrupt_save)
        fc.run(path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert list_recomputed_steps(fc.run(path, tmp_path / "out")) == ["package"]
    assert not list(tmp_path.glob(".out*"))


def test_a_source_that_fails_stops_the_study_before_any_model(cli, study, write, tmp_path):
    write("b.csv", generate_synthetic_beams(40).assign(fc=-1))
    result = cli("run", study, "--out", tmp_path / "out", "--json")
    assert result.exit_code == 1
    assert list(json.loads(result.stdout)["steps"]) == ["audit-a", "audit-b", "comparison"]
    assert "Not certified: b." in (tmp_path / "out/index.html").read_text()


def test_all_config_errors_are_reported_before_any_step_runs(cli, study, write, tmp_path):
    write(
        "study.yaml",
        STUDY.replace("a.csv", "c.csv").replace("learners: ridge", "learners: rigde") + "sead: 1",
    )
    result = cli("run", study, "--out", tmp_path / "out")
    assert result.exit_code == 2
    assert all(text in result.stderr for text in ("3 mistakes", "c.csv is not a file", "'ridge'?", "'seed'?"))


@pytest.mark.parametrize("name", list_bundled_files(STUDIES_DIRECTORY))
def test_the_bundled_studies_name_files_and_learners_that_exist(name):
    assert all(path.is_file() for path in read_study_plan(name).files)
