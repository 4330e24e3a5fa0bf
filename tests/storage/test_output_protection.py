"""No output replaces an input, another kind of result, or a file that the user edited or has open."""

import errno
import json
import re
from pathlib import Path

import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams as generate_beams
from frpcurate.storage import directories
from frpcurate.storage.hashes import hash_files
from frpcurate.storage.manifest import MANIFEST_FILE, read_manifest

QUICK_EVALUATION = ("--learners", "ridge", "--regimes", "grouped", "--folds", 2, "--jobs", 1)
STUDY = "sources: [{file: beams.csv, schema: frp-shear}]\nevaluate: []\nfit: []\n"
COMMANDS = {
    "audit": ("audit", "beams.csv", "--schema", "frp-shear"),
    "comparison": ("compare", "beams.csv", "beams.csv"),
    "merge": ("merge", "audit", "audit"),
    "evaluation": ("evaluate", "audit", *QUICK_EVALUATION),
    "model": ("fit", "audit", "--learner", "ridge"),
    "explanation": ("explain", "model"),
    "package": ("publish", "audit"),
    "verification": ("verify", "audit"),
    "study": ("run", "study.yaml"),
}


@pytest.fixture(scope="module")
def results(cli, tmp_path_factory):
    """A directory that holds one result of each kind, named after the kind."""
    directory = tmp_path_factory.mktemp("results")
    generate_beams(64).to_csv(directory / "beams.csv", index=False)
    generate_beams(3).drop(columns="Vf").to_csv(directory / "new.csv", index=False)
    (directory / "study.yaml").write_text(STUDY)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        for kind, command in COMMANDS.items():
            assert cli(*command, "--out", kind).exit_code == 0
    return directory


@pytest.fixture
def unchanged_results(results, monkeypatch):
    """Run the test in the directory of results, and check that it changes no file there."""
    monkeypatch.chdir(results)
    original_hashes = hash_files(results)
    yield results
    assert hash_files(results) == original_hashes


@pytest.fixture
def audit(beams):
    return fc.audit(beams, schema="frp-shear")


@pytest.fixture(scope="module")
def predictions(results):
    return fc.predict(results / "model", results / "new.csv")


@pytest.mark.parametrize("command", [*COMMANDS.values(), ("demo",)], ids=lambda command: command[0])
def test_no_command_replaces_another_kind_of_result(cli, unchanged_results, command):
    for kind, own_command in COMMANDS.items():
        if command != own_command and (command, kind) != (("demo",), "study"):
            result = cli(*command, "--out", kind)
            assert result.exit_code == 2
            assert re.search(f"holds an? {kind},", result.stderr)


@pytest.mark.parametrize("kind", COMMANDS)
def test_the_kind_is_recognized_from_a_manifest_that_does_not_state_it(results, tmp_path, kind):
    record = json.loads((results / kind / MANIFEST_FILE).read_text())
    assert record.pop("kind") == kind
    (tmp_path / MANIFEST_FILE).write_text(json.dumps(record))
    assert read_manifest(tmp_path).kind == kind


@pytest.mark.parametrize(
    "command",
    [
        ("evaluate", "audit", *QUICK_EVALUATION, "--out", "audit/scores"),
        ("fit", "model/data", "--learner", "ridge", "--out", "model"),
        ("merge", "merge", "audit", "--out", "model/../merge/"),
        ("merge", "merge/sources/1", "audit", "--out", "merge"),
        ("publish", "package", "--out", "package"),
        ("publish", "audit", "--evaluation", "evaluation", "--out", "evaluation/package"),
        ("explain", "model", "--out", "model/explained"),
        ("verify", "package", "--out", "package/checked"),
        ("audit", "audit/data.csv", "--schema", "frp-shear", "--out", "audit"),
        ("compare", "comparison/matches.csv", "beams.csv", "--out", "comparison"),
        ("predict", "model", "new.csv", "--out", "model/predicted.csv"),
        ("predict", "model", "new.csv", "--own-tests", "beams.csv", "--out", "beams.csv"),
    ],
    ids=lambda command: f"{command[0]}-{command[-1]}",
)
def test_no_command_writes_over_or_into_its_input(cli, unchanged_results, command):
    result = cli(*command)
    assert result.exit_code == 2
    assert "an input of this run" in result.stderr


def test_an_input_is_recognized_through_a_symbolic_link(cli, unchanged_results, tmp_path):
    (tmp_path / "link").symlink_to(unchanged_results / "package")
    assert "an input of this run" in cli("publish", "package", "--out", tmp_path / "link").stderr
    assert "an input of this run" in cli("publish", tmp_path / "link", "--out", "package").stderr


def test_a_python_result_remembers_its_inputs(unchanged_results, monkeypatch, tmp_path):
    results_by_input = {
        "audit": fc.audit("audit/data.csv", schema="frp-shear").certify(),
        "merge": fc.merge(fc.load("merge"), fc.load("audit")),
        "package": fc.publish(fc.load("package")),
        "model": fc.fit(fc.load("model/data"), "ridge"),
        "audit/compared": fc.compare(fc.load("audit"), "beams.csv"),
    }
    monkeypatch.chdir(tmp_path)
    for name, result in results_by_input.items():
        with pytest.raises(fc.FrpcurateError, match="an input of this run"):
            result.save(unchanged_results / name)


def test_an_output_is_refused_before_the_inputs_are_read(cli, unchanged_results):
    assert "holds a model" in cli("evaluate", "absent", "--out", "model").stderr
    assert "holds a model" in cli("verify", "absent", "--out", "model").stderr
    assert (
        "part of the evaluation"
        in cli("predict", "absent", "new.csv", "--out", "evaluation/metrics.csv").stderr
    )


def test_a_study_takes_a_rule_file_from_its_own_output(beams, write, tmp_path):
    write("beams.csv", beams)
    output = fc.run(write("study.yaml", STUDY), tmp_path / "output").folder
    rules = output / "audit-beams/rules.yaml"
    original_text = rules.read_text()
    write("renamed.csv", beams)
    study = STUDY.replace("beams.csv, schema: frp-shear", "renamed.csv, rules: output/audit-beams/rules.yaml")
    assert fc.run(write("study.yaml", study), output).passed
    assert rules.read_text() == original_text


def test_edited_predictions_are_kept_and_unedited_ones_are_replaced(results, predictions, tmp_path, caplog):
    path = fc.predict(results / "model", results / "beams.csv").save(tmp_path / "p.csv")
    predictions.save(path)
    assert [file.name for file in tmp_path.glob("*.csv")] == ["p.csv"]
    for measurement, backup_name in ((41.5, "p.edited.csv"), (42.5, "p.edited1.csv")):
        pd.read_csv(path).assign(measured=measurement).to_csv(path, index=False)
        predictions.save(path)
        assert pd.read_csv(tmp_path / backup_name)["measured"][0] == measurement
        assert backup_name in caplog.text
    assert "measured" not in pd.read_csv(path)


def test_predictions_with_no_recorded_hash_are_kept(predictions, tmp_path):
    predictions.table.head(1).to_csv(tmp_path / "p.csv", index=False)
    predictions.save(tmp_path / "p.csv")
    assert len(pd.read_csv(tmp_path / "p.edited.csv")) == 1


@pytest.mark.parametrize("name", [".DS_Store", "Thumbs.db", "desktop.ini"])
def test_a_directory_with_only_file_manager_metadata_is_empty(audit, write, tmp_path, name):
    write(name, "metadata")
    assert fc.verify(audit.save(tmp_path))


@pytest.mark.parametrize("lock_name", ["~$findings.csv", ".~lock.findings.csv#"])
def test_a_locked_directory_is_unchanged_and_the_result_is_kept(audit, beams, tmp_path, lock_name):
    output = audit.save(tmp_path / "output")
    (output / lock_name).touch()
    original_hashes = hash_files(output)
    smaller_audit = fc.audit(beams.head(9), schema="frp-shear")
    with pytest.raises(fc.FrpcurateError, match=r"findings\.csv is open.*result is in .*output\.new\."):
        smaller_audit.save(output)
    assert hash_files(output) == original_hashes
    assert fc.verify(tmp_path / "output.new")
    assert len(fc.load(tmp_path / "output.new")) == 9
    (output / lock_name).unlink()
    assert len(fc.load(smaller_audit.save(output))) == 9


def test_locked_predictions_are_unchanged_and_the_result_is_kept(predictions, write, tmp_path):
    path = predictions.save(tmp_path / "p.csv")
    write(".~lock.p.csv#", "")
    with pytest.raises(fc.FrpcurateError, match=r"p\.csv is open.*p\.new\.csv"):
        predictions.save(path)
    assert (tmp_path / "p.new.csv").read_bytes() == path.read_bytes()


def test_a_permission_error_on_replacement_keeps_the_result(audit, predictions, tmp_path, monkeypatch):
    def deny_access(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    outputs = {audit: audit.save(tmp_path / "output"), predictions: predictions.save(tmp_path / "p.csv")}
    monkeypatch.setattr(directories, "_exchange_directories", lambda *_: False)
    monkeypatch.setattr(Path, "rename", deny_access)
    monkeypatch.setattr(Path, "replace", deny_access)
    for result, path in outputs.items():
        with pytest.raises(fc.FrpcurateError, match=r"open in another program.*result is in .*\.new"):
            result.save(path)
    assert fc.verify(tmp_path / "output")
    assert fc.verify(tmp_path / "output.new")
    assert sorted(path.name for path in tmp_path.glob("*.csv")) == ["p.csv", "p.new.csv"]
