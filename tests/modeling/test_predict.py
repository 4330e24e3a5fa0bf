"""Test `fit` and `predict` through the API and the command line."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import frpcurate as fc

PREDICTION_COLUMNS = ["predicted", "lower", "upper", "characteristic", "in_domain"]


@pytest.fixture(scope="module")
def model_directory(cli, shear_b, tmp_path_factory):
    root = tmp_path_factory.mktemp("fit")
    result = cli("fit", shear_b.save(root / "data"), "--learner", "ridge", "--out", root / "model", "--json")
    assert 0.85 < json.loads(result.stdout)["coverage_90"] < 0.95
    return root / "model"


@pytest.fixture(scope="module")
def model(model_directory):
    return fc.load_model(model_directory)


@pytest.fixture
def tests(shear_b):
    return shear_b.table.dropna(subset="fyv")[list(shear_b.schema.columns)].head(6).assign(study="Ours")


@pytest.fixture
def beams(tests):
    return tests.drop(columns=["study", "specimen", "Vf"])


@pytest.fixture
def run_predict(cli, model_directory, tmp_path):
    def run_command(frame, *options):
        frame.to_csv(tmp_path / "new.csv", index=False)
        result = cli(
            "predict", model_directory, tmp_path / "new.csv", *options, "--out", tmp_path / "out.csv"
        )
        return result, pd.read_csv(tmp_path / "out.csv") if result.exit_code < 2 else None

    return run_command


def test_the_model_card_shows_the_audit_study_scores_and_domain(model_directory, model):
    card = (model_directory / "report.html").read_text()
    assert all(
        text in card for text in ("audit", "Accuracy on held-out studies", "Applicability domain", "ynthetic")
    )
    assert model.held_out.groupby("group")["fold"].nunique().max() == 1
    assert pd.read_csv(model_directory / "studies.csv")["tests"].sum() == len(model.dataset)
    assert {path.suffix for path in model_directory.rglob("*.*")} <= {
        ".json",
        ".csv",
        ".parquet",
        ".npz",
        ".yaml",
        ".html",
        ".svg",
        ".pdf",
        ".tex",
    }


def test_a_new_process_gives_the_same_predictions(model_directory, model, beams, tmp_path):
    beams.to_csv(tmp_path / "new.csv", index=False)
    subprocess.run(
        [sys.executable, "-m", "frpcurate", "predict", model_directory, "new.csv"], cwd=tmp_path, check=True
    )
    table = pd.read_csv(tmp_path / "reports/new-predicted.csv")
    assert table[PREDICTION_COLUMNS].to_numpy(float) == pytest.approx(
        model.predict(beams)[PREDICTION_COLUMNS].to_numpy(float), rel=1e-12
    )
    assert table["in_domain"].all()
    assert table["characteristic"].equals(table["lower"])
    assert set(table["fitted_on"]) == {"synthetic data"}


def test_invalid_rows_are_reported_and_do_not_affect_valid_rows(run_predict, beams):
    expected = run_predict(beams)[1]
    invalid_beams = beams.astype(object).assign(Vf="not yet")
    for row, column, value in [(0, "fc", "thirty"), (1, "config", "X"), (3, "d", -1), (4, "d", 1500)]:
        invalid_beams.iloc[row, invalid_beams.columns.get_loc(column)] = value
    result, table = run_predict(invalid_beams)
    assert result.exit_code == 1
    assert "row 2: D2: fc holds 'thirty'" in result.stdout
    assert table["predicted"].notna().tolist() == [False, False, True, False, True, True]
    assert table["in_domain"].tolist() == [False, False, True, False, False, True]
    assert "d 1500 is outside the tested" in table["reason"][4]
    assert table["predicted"][[2, 5]].tolist() == pytest.approx(expected["predicted"][[2, 5]].tolist())


def test_a_file_of_only_invalid_rows_gets_a_reason_per_row(run_predict, beams):
    result, table = run_predict(beams.assign(d=-1))
    assert result.exit_code == 1
    assert table["reason"].str.contains("impossible").all()


def test_a_dataframe_keeps_its_index_and_empty_rows(model, beams):
    frame = beams.reset_index(drop=True).reindex([2, 9, 0]).set_axis(["a", "a", "b"]).assign(lower=1)
    frame.iloc[1] = np.nan
    table = model.predict(frame)
    assert list(table.index) == ["a", "a", "b"]
    assert table["predicted"].tolist() == pytest.approx(
        model.predict(beams)["predicted"].reset_index(drop=True).reindex([2, 9, 0]).tolist(), nan_ok=True
    )
    assert "lower (given)" in table


def test_one_specimen_as_options_needs_no_column_that_follows_from_others(cli, model_directory, model, beams):
    beam = beams.iloc[0].drop("rho_f")
    options = [token for name, value in beam.items() for token in (f"--{name.replace('_', '-')}", value)]
    summary = json.loads(cli("predict", model_directory, *options, "--json").stdout)
    assert summary["predicted"] == pytest.approx(model.predict(beams)["predicted"].iloc[0], rel=0.02)
    assert model.predict(beams.iloc[0])["predicted"][0] == pytest.approx(summary["predicted"], rel=0.02)
    assert "characteristic value" in cli("predict", model_directory, *options).stdout
    for arguments, message in [
        (options[2:], "bw: web width in mm"),
        ([*options, "--fcc", 3], "Did you mean 'fc'"),
        ([*options, "--bw", 3], "given twice"),
        (options[:-1], "has no value"),
        ([], "nothing to predict"),
    ]:
        result = cli("predict", model_directory, *arguments)
        assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_headers_with_other_units_are_converted_and_shown_as_a_guess(run_predict, beams):
    expected = run_predict(beams)[1]
    result, table = run_predict(beams.assign(Ef=beams["Ef"] / 1000).rename(columns={"Ef": "E_f (GPa)"}))
    assert "Ef from 'E_f (GPa)' in GPa" in result.stdout
    assert table["predicted"].tolist() == pytest.approx(expected["predicted"].tolist())


def test_rules_apply_to_a_file_without_the_result_or_the_study(run_predict, beams, tmp_path):
    rules = tmp_path / "rules.yaml"
    rules.write_text(
        "schema: frp-shear\nstudy: {from: Paper}\ncolumns: {d: {from: Depth, unit: cm}, Vf: {from: Result}}\n"
        "reconcile: [{when: Vf IS NULL, exclude: true, why: not measured}]"
    )
    expected = run_predict(beams)[1]
    table = run_predict(beams.drop(columns="d").assign(Depth=beams["d"] / 10), "--rules", rules)[1]
    assert table["predicted"].tolist() == pytest.approx(expected["predicted"].tolist())


def test_the_file_that_a_model_was_fitted_on_is_read_by_its_own_rules(model):
    result = fc.predict(model, fc.example("shear-b"))
    assert not result.notes
    assert result.summary()["rows_in_domain"] >= len(model.dataset)


def test_the_training_files_rows_and_decisions_do_not_apply_to_another_file(shear_b, tmp_path):
    frame = shear_b.table[list(shear_b.schema.columns)].head(60)
    rules = tmp_path / "rules.yaml"
    rules.write_text(
        "schema: frp-shear\ntable: {sheet: all, rows: 2-55, study: Old, members: [Old: removed]}\n"
        "decisions: [{accept: rows-outside-table, why: another series},"
        " {where: d > 400, all: true, exclude: true, why: out of scope}]"
    )
    frame.to_excel(tmp_path / "old.xlsx", sheet_name="all", index=False)
    frame.assign(study="New").to_excel(tmp_path / "new.xlsx", index=False)
    model = fc.fit(fc.audit(tmp_path / "old.xlsx", rules=rules).certify(quarantine=True), "fib-14")
    table = fc.predict(model, tmp_path / "new.xlsx", rules=rules).table
    assert table["predicted"].notna().sum() == 60
    assert set(table["study"]) == {"New"}


def test_a_missing_column_is_one_error(run_predict, beams):
    result, _ = run_predict(beams.drop(columns="ffu"))
    assert result.exit_code == 2
    assert "ffu: tensile strength" in result.stderr


def test_own_tests_inform_their_own_study_alone(model, tests):
    new = tests[2:].assign(study=["ours ", "Ours", "Theirs", "Theirs"])
    own = tests[:2]
    baseline = fc.predict(model, new).table
    updated = fc.predict(model, new, own_tests=own).table
    doubled = fc.predict(model, new, own_tests=own.assign(Vf=own["Vf"] * 2)).table
    assert updated["own_tests"].tolist() == [2, 2, 0, 0]
    assert (doubled["predicted"] > updated["predicted"] * 1.2).tolist() == [True, True, False, False]
    assert (updated["upper"] / updated["lower"] < baseline["upper"] / baseline["lower"]).tolist() == [
        True,
        True,
        False,
        False,
    ]
    unnamed = model.predict(new.drop(columns="study"), own_tests=own.drop(columns="study"))
    assert unnamed["own_tests"].eq(2).all()
    with pytest.raises(fc.FrpcurateError, match="which tests inform which rows"):
        model.predict(new, own_tests=own.drop(columns="study"))


def test_own_tests_that_are_invalid_or_outliers_are_reported(model, tests):
    result = fc.predict(model, tests, own_tests=tests[:2].assign(Vf=[np.nan, 15000]))
    assert not result.passed
    assert "Vf has no value" in result.refused_tests[0]
    assert "standard deviations" in result.notes[0]
    with pytest.raises(fc.FrpcurateError, match="No own test can be used"):
        fc.predict(model, tests, own_tests=tests.assign(Vf=-1))


def test_predict_does_not_overwrite_other_files(cli, model_directory, beams, tmp_path):
    for name in ("new.csv", "mine.csv"):
        beams.to_csv(tmp_path / name, index=False)
    for name in ("new.csv", "mine.csv", "out.xlsx"):
        assert cli("predict", model_directory, tmp_path / "new.csv", "--out", tmp_path / name).exit_code == 2
    assert "predicted" not in (tmp_path / "new.csv").read_text() + (tmp_path / "mine.csv").read_text()


@pytest.mark.parametrize("name", ["calibration.json", "learner/learner.npz", "data/schema.yaml"])
def test_an_altered_model_raises_an_error(model_directory, tmp_path, name):
    copy = shutil.copytree(model_directory, tmp_path / "model")
    (copy / name).write_bytes((copy / name).read_bytes() + b" ")
    with pytest.raises(fc.FrpcurateError, match="was changed"):
        fc.load_model(copy)


def test_a_newer_format_and_a_data_directory_raise_distinct_errors(model_directory, tmp_path):
    (tmp_path / "model.json").write_text('{"format": 99}')
    for path, text in [(tmp_path, "Upgrade"), (model_directory.parent / "data", "is data, not a model")]:
        with pytest.raises(fc.FrpcurateError, match=text):
            fc.load_model(path)


@pytest.mark.parametrize("learner", ["fib-14", LinearRegression()], ids=str)
def test_any_learner_gets_intervals_with_nominal_coverage(shear_b, learner):
    assert 0.85 < fc.fit(shear_b, learner).metrics.at["all", "coverage_90"] < 0.95


def test_a_header_without_a_unit_uses_the_schema_unit(model, beams):
    result = fc.predict(model, beams.assign(fc=8.0).rename(columns={"fc": "f'c"}))
    assert not result.table["in_domain"].any()
    assert result.table["predicted"].tolist() == model.predict(beams.assign(fc=8.0))["predicted"].tolist()


def test_an_optional_input_is_read_under_its_name_and_unit(model, beams):
    in_ksi = beams.assign(fyv=beams["fyv"] / 6.894757293168).rename(columns={"fyv": "fyv (ksi)"})
    expected = model.predict(beams)["predicted"].tolist()
    assert fc.predict(model, in_ksi).table["predicted"].tolist() == pytest.approx(expected)


def test_a_rule_that_contradicts_a_header_raises_an_error(model, beams, tmp_path):
    (tmp_path / "rules.yaml").write_text("schema: frp-shear\ncolumns: {d: {unit: mm}}\n")
    with pytest.raises(fc.FrpcurateError, match=r"'d \(in\)'.*line 2"):
        fc.predict(model, beams.rename(columns={"d": "d (in)"}), rules=tmp_path / "rules.yaml")


def test_stacked_headers_and_a_target_with_a_space_under_a_drafted_schema(tmp_path):
    rng = np.random.default_rng(0)
    bar_strength, tie_strength, depth = rng.uniform(300, 600, (3, 30)).round()
    load = (bar_strength * depth * rng.uniform(0.8, 1.2, 30) / 1000).round(1)
    labels = [[f"Doe {2000 + index // 5}", f"B{index}"] for index in range(30)]
    values = np.column_stack([depth, bar_strength, tie_strength, load]).tolist()
    rows = [
        ["", "", "Section", "Bars", "Ties", "Results"],
        ["Reference", "Specimen", "h (mm)", "fy (MPa)", "fy (MPa)", "Peak load (kN)"],
        *(label + row for label, row in zip(labels, values, strict=True)),
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "tests.csv", header=False, index=False)
    pd.DataFrame(rows).iloc[:8, :-1].to_csv(tmp_path / "new.csv", header=False, index=False)
    rules_path = fc.audit(tmp_path / "tests.csv").save(tmp_path / "draft") / "rules.yaml"
    exclusion = "reconcile:\n  - {when: '\"Peak load\" is null', exclude: true, why: no result}\n"
    rules_path.write_text(rules_path.read_text() + exclusion)
    model = fc.fit(fc.audit(tmp_path / "tests.csv", rules=rules_path).certify(), "ridge")

    for rules in (None, rules_path):
        table = fc.predict(model, tmp_path / "new.csv", rules=rules).table
        assert table["Ties fy"].tolist() == tie_strength[:6].tolist()
        assert table["predicted"].notna().all()
