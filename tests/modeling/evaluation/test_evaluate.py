"""The outputs and errors of `evaluate`, its handling of degenerate data, and its checkpoints."""

import json
import re
import threading
from xml.etree import ElementTree

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge

import frpcurate as fc
from frpcurate.modeling.evaluation.fits import FitTask
from tests.rods import SCHEMA, certify_rods, create_rods
from tests.short_searches import shorten_grids
from tests.workers import use_ready_worker

PREDICTIONS_HEADER = "regime,learner,fold,source,sheet,row,study,measured,predicted,lower,upper"
INTERRUPTED_EXIT_CODE = 130


@pytest.fixture(scope="module")
def certified_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("rods")
    return certify_rods(create_rods(), directory).save(directory / "certified")


def evaluate_rods(frame, directory, learners="ridge", **options):
    return fc.evaluate(certify_rods(frame, directory), learners=learners, jobs=1, **options)


def read_svg_text(path):
    return "".join(ElementTree.parse(path).getroot().itertext())


def test_two_sources_write_every_table_and_figure(cli, shear_a, shear_b, tmp_path):
    sources = [shear_a.save(tmp_path / "a"), shear_b.save(tmp_path / "b")]
    output_directory = tmp_path / "out"
    options = ("--learners", "ridge,aci-440", "--folds", 2, "--jobs", 1, "--json")
    summary = json.loads(cli("evaluate", *sources, *options, "--out", output_directory).stdout)
    assert summary["synthetic"]
    assert summary["headline"]["regime"] == "pooled"

    predictions_path = output_directory / "predictions.csv"
    assert predictions_path.read_text().startswith(PREDICTIONS_HEADER)
    assert set(pd.read_csv(predictions_path)["regime"]) == {
        "random",
        "grouped",
        "transfer",
        "pooled",
        "control",
    }

    report = (output_directory / "report.html").read_text(encoding="utf-8")
    assert re.findall("<h2>(.*?)</h2>", report)[:2] == ["The audit of the data", "Summary"]
    assert "at least 5 kN" in report
    assert "&lt;small" not in report

    table_names = re.findall(r"File: tables/([\w-]+)\.csv", report)
    assert {"accuracy", "ratios", "equations", "naive-pooling", "transcription", "settings"} <= set(
        table_names
    )
    for name in table_names:
        assert (pd.read_csv(output_directory / "tables" / f"{name}.csv")["synthetic"] == "yes").all()
        assert "Synthetic data" in (output_directory / "tables" / f"{name}.tex").read_text(encoding="utf-8")

    figure_paths = list((output_directory / "figures").glob("*.svg"))
    assert len(figure_paths) == report.count("<figure>") == 9
    assert all("synthetic data" in read_svg_text(path) for path in figure_paths)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "out"]


def test_importance_ranks_the_true_inputs_first_in_both_sources(tmp_path, monkeypatch):
    monkeypatch.setattr("frpcurate.modeling.evaluation.importance.RANKING_RESAMPLE_COUNT", 3)
    shorten_grids(monkeypatch)
    sources = [certify_rods(create_rods(seed=seed, between_study_std=0.02), tmp_path) for seed in (0, 1)]
    importance = fc.evaluate(
        sources, learners="xgboost", regimes="holdout", repeats=1, jobs=1
    ).results.importance
    assert set(importance.held_out["input"][:2]) == {"diameter", "depth"}
    assert (importance.ranks.query("input in ['diameter', 'depth']")["rank_high"] <= 2).all()
    ranks = importance.ranks.pivot(index="input", columns="data", values="rank")
    for method in ("spearman", "kendall"):
        assert importance.stability[method][0] == pytest.approx(ranks.corr(method).iloc[0, 1])
    assert len(importance.stability) == 3


def test_results_do_not_depend_on_job_count(certified_directory):
    options = {"learners": "ridge,hierarchical", "regimes": "grouped", "folds": 2}
    serial = fc.evaluate(certified_directory, jobs=1, **options)
    with use_ready_worker():
        parallel = fc.evaluate(certified_directory, jobs=2, **options)
    pd.testing.assert_frame_equal(serial.predictions, parallel.predictions, check_exact=True)
    pd.testing.assert_frame_equal(serial.metrics, parallel.metrics, check_exact=True)


def test_fit_explain_and_calibrate_do_not_depend_on_job_count(certified_directory, monkeypatch):
    monkeypatch.setattr("frpcurate.modeling.explanation.shapley.HYBRID_SAMPLE_BUDGET", 4000)
    monkeypatch.setattr("frpcurate.modeling.explanation.shapley.COALITIONS_PER_TASK", 2000)
    monkeypatch.setattr("frpcurate.modeling.evaluation.bootstrap.RESAMPLE_COUNT", 100)

    def compute_tables(jobs):
        model = fc.fit(certified_directory, "power-law", jobs=jobs)
        explanation = fc.explain(model, jobs=jobs)
        calibration = fc.calibrate(certified_directory, "own=k * depth", coefficients={"k": 1}, jobs=jobs)
        return model.held_out, explanation.shap, explanation.partial_dependence, calibration.coefficients

    serial_tables = compute_tables(1)
    with use_ready_worker():
        parallel_tables = compute_tables(2)
    for serial, parallel in zip(serial_tables, parallel_tables, strict=True):
        pd.testing.assert_frame_equal(serial, parallel, check_exact=True)


def test_fits_run_on_the_backend_that_the_user_chose(certified_directory, monkeypatch):
    original_run = FitTask.run
    threads = []

    def record_thread(task):
        threads.append(threading.current_thread())
        return original_run(task)

    monkeypatch.setattr(FitTask, "run", record_thread)
    with joblib.parallel_config(backend="threading"):
        fc.evaluate(certified_directory, learners="ridge", regimes="grouped", folds=2, jobs=2)
    assert len(threads) == 2
    assert threading.main_thread() not in threads


def test_interrupted_run_resumes_with_identical_results(cli, certified_directory, tmp_path, monkeypatch):
    original_run = FitTask.run
    started_tasks = []

    def interrupt_fourth_task(task):
        started_tasks.append(task)
        if len(started_tasks) == 4:
            raise KeyboardInterrupt
        return original_run(task)

    monkeypatch.setattr(FitTask, "run", interrupt_fourth_task)
    options = ("--learners", "ridge", "--regimes", "grouped", "--jobs", 1)
    command = ("evaluate", certified_directory, *options, "--out", tmp_path / "out")
    interrupted = cli(*command)
    assert interrupted.exit_code == INTERRUPTED_EXIT_CODE
    assert "again to resume" in interrupted.stderr
    assert not (tmp_path / "out").exists()

    # Of the five folds, two have a valid checkpoint file once this one is truncated.
    next(tmp_path.glob(".out.fits/*.json")).write_text('{"predicted": [1')
    assert cli(*command).exit_code == 0
    assert len(started_tasks) == 4 + 3
    resumed = pd.read_csv(tmp_path / "out" / "predictions.csv")
    expected = fc.evaluate(certified_directory, learners="ridge", regimes="grouped", jobs=1).predictions
    assert resumed["predicted"].tolist() == pytest.approx(expected["predicted"].tolist(), rel=1e-14)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_checkpoint_is_not_reused_for_other_data_or_another_estimator(tmp_path):
    def compute_predictions(frame, estimator, **options):
        learners = {"ridge": "ridge", "custom": estimator}
        result = evaluate_rods(frame, tmp_path, learners, regimes="grouped", folds=2, **options)
        return result.predictions["predicted"]

    checkpoint = tmp_path / "checkpoint"
    compute_predictions(create_rods(), Ridge(1), checkpoint=checkpoint)
    changed = create_rods().assign(load=lambda frame: frame["load"] + 5)
    expected = compute_predictions(changed, Ridge(9))
    assert compute_predictions(changed, Ridge(9), checkpoint=checkpoint).equals(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--learners", "xgbost"], "Did you mean 'xgboost'"),
        (["--learners", ","], "No learner is named"),
        (["--learners", "aci-440"], "does not list the equation aci-440"),
        (["--regimes", "group"], "Did you mean 'grouped'"),
        (["--regimes", "pooled"], "needs two sources"),
        (["--folds", "1"], "--folds is 1"),
        (["--seed", "-1"], "--seed is -1"),
        (["--seed", "4294967296"], "from 0 to 4294967295"),
        (["--jobs", "0"], "--jobs is 0"),
    ],
)
def test_invalid_option_is_an_error(cli, certified_directory, tmp_path, options, message):
    result = cli("evaluate", certified_directory, *options, "--out", tmp_path / "out")
    assert result.exit_code == 2
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_largest_seed_works_in_evaluate_and_fit(certified_directory):
    seed = 2**32 - 1
    result = fc.evaluate(
        certified_directory, learners="ridge,tree", regimes="grouped", folds=2, seed=seed, jobs=1
    )
    assert result.predictions["predicted"].notna().all()
    assert fc.fit(certified_directory, "tree", seed=seed).seed == seed


def test_raw_or_altered_data_is_an_error(cli, certified_directory, tmp_path):
    altered = certified_directory.copy(tmp_path / "altered")
    (altered / "data.parquet").write_bytes((certified_directory / "data.parquet").read_bytes() + b" ")
    for source in (fc.example("bond"), altered):
        result = cli("evaluate", source, "--out", tmp_path / "out")
        assert result.exit_code == 2
        assert "frpcurate audit" in result.stderr
    with pytest.raises(fc.FrpcurateError, match="takes certified data"):
        fc.evaluate(create_rods())


def test_sources_must_be_one_or_two_of_one_schema(certified_directory, shear_a):
    with pytest.raises(fc.FrpcurateError, match="different schemas"):
        fc.evaluate(certified_directory, shear_a)
    with pytest.raises(fc.FrpcurateError, match="frpcurate merge"):
        fc.evaluate([certified_directory] * 3)


def test_single_study_skips_grouped_regime_unless_requested(tmp_path):
    frame = create_rods(study_count=1, rows_per_study=20)
    result = evaluate_rods(frame, tmp_path)
    assert result.metrics[["regime", "resampled"]].to_numpy().tolist() == [["random", "specimens"]]
    assert "needs at least two independent studies" in result.results.notes[0]
    with pytest.raises(fc.FrpcurateError, match=r"independent studies.*--regimes random"):
        evaluate_rods(frame, tmp_path, regimes="random,grouped")


def test_fewer_studies_than_folds_gives_one_fold_per_study(tmp_path):
    result = evaluate_rods(create_rods(study_count=3), tmp_path, regimes="grouped")
    assert result.predictions.groupby("fold")["study"].nunique().tolist() == [1, 1, 1]


def test_two_test_rows_get_no_confidence_interval(tmp_path):
    result = evaluate_rods(
        create_rods(study_count=1, rows_per_study=10), tmp_path, regimes="holdout", repeats=1
    )
    assert np.isnan(result.metrics.set_index("regime").loc["holdout", "rmse_low"])


def test_too_few_training_specimens_is_an_error(tmp_path):
    with pytest.raises(fc.FrpcurateError, match="needs at least 4"):
        evaluate_rods(create_rods(study_count=3, rows_per_study=1), tmp_path)


def test_repeated_source_is_pooled_once_and_skips_transfer(certified_directory):
    result = fc.evaluate(certified_directory, certified_directory, learners="ridge", folds=2, jobs=1)
    assert set(result.predictions["regime"]) == {"random", "grouped", "pooled"}
    assert (result.predictions["regime"] == "pooled").sum() == 60
    assert "every specimen is in both" in result.results.notes[0]


def test_constant_input_rare_level_and_zero_or_missing_target(tmp_path):
    frame = create_rods().assign(strength=30.0)
    frame.loc[0, "glue"] = "resin"
    frame.loc[7, "load"] = 0
    frame.loc[9, "load"] = np.nan
    result = evaluate_rods(frame, tmp_path, regimes="grouped")
    rows = result.predictions.set_index("specimen")
    assert (rows["predicted"] > 0).all()
    assert "R7" in rows.index
    assert "R9" not in rows.index
    assert rows["outside"]["R0"]
    assert result.metrics.loc[0, ["n", "n_log"]].tolist() == [59, 58]
    notes = " ".join(result.results.notes)
    for expected in ("constant inputs: strength", "zero or less in 1", "no load in 1"):
        assert expected in notes


def test_extreme_extrapolation_counts_in_the_score_and_gets_a_note(tmp_path):
    frame = create_rods(between_study_std=0.05)
    frame.loc[3, "depth"] = 1e9
    result = evaluate_rods(frame, tmp_path, regimes="grouped")
    assert result.metrics["r2"][0] < -1000
    assert result.metrics["n_unpredicted"][0] == 0
    (note,) = result.results.notes
    assert "negative because of 1 of its 60" in note
    assert f"row {result.predictions['row'][3]})" in note


def test_input_missing_from_one_source_is_used_by_no_model(tmp_path):
    frames = [create_rods(), create_rods(seed=1).assign(strength=np.nan)]
    sources = [certify_rods(frame, tmp_path) for frame in frames]
    feature_names = set()

    class FeatureNameSpy(LinearRegression):
        def fit(self, X, y):
            feature_names.update(X)
            return super().fit(X, y)

    result = fc.evaluate(sources, learners=FeatureNameSpy(), regimes="grouped,transfer", folds=2, jobs=1)
    assert feature_names == {"diameter", "depth", "glue=epoxy", "glue=grout"}
    assert "No model uses strength" in result.results.notes[0]


def test_user_text_is_escaped_in_every_output(tmp_path):
    learner_name = r"=<b>$x_1$ \input{a} 5% & #"
    frame = create_rods().rename(columns={"load": "$P_u$"})
    frame["study"] = "=1+" + frame["study"]
    data = certify_rods(frame, tmp_path, SCHEMA.replace("load:", "$P_u$:"))
    result = fc.evaluate(data, learners={learner_name: Ridge()}, regimes="grouped", folds=2, jobs=1)
    output_directory = result.save(tmp_path / "out")
    assert "<b>$x" not in (output_directory / "report.html").read_text(encoding="utf-8")
    latex = (output_directory / "tables" / "accuracy.tex").read_text(encoding="utf-8")
    assert r"\$x\_1\$ \textbackslash{}input\{a\} 5\% \& \#" in latex
    figure_text = read_svg_text(output_directory / "figures" / "predicted-measured.svg")
    assert learner_name in figure_text
    assert "Measured $P_u$" in figure_text
    assert pd.read_csv(output_directory / "predictions.csv")["study"].str.startswith("'=").all()
