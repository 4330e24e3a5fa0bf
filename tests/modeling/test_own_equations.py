"""Own equations, `power-law`, and the options `where`, `by` and `target`. The data is synthetic."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import frpcurate as fc
from frpcurate.config.expressions import evaluate_expression
from tests.rods import SCHEMA, certify_rods, create_rods

EQUATION = "diameter * depth / 60"
RESULTS_SCHEMA = """
name: rods
columns:
  diameter: {unit: mm}
  depth: {unit: mm}
  strength: {unit: MPa}
  glue: {levels: [epoxy, grout]}
  load: {unit: kN, role: target}
  slip: {unit: mm, role: result}
  stiffness: {measured_with_result: true}
  mode: {levels: [cone, pullout], role: result}
  excel: {unit: N, role: other, required: false}
model: {scale: diameter * depth / 100, derived: {ductility: stiffness / depth, ratio: depth / diameter}}
"""
QUICK_OPTIONS = frozendict(regimes="grouped", jobs=1)


@pytest.fixture(scope="module")
def rods(tmp_path_factory):
    """Return rods with further results, a prediction in newtons, and two columns outside the schema."""
    frame = create_rods()
    rng = np.random.default_rng(1)
    frame["slip"] = (frame["depth"] / 100 * rng.lognormal(0, 0.2, len(frame))).round(3)
    frame["stiffness"] = rng.uniform(50, 90, len(frame)).round(1)
    frame["mode"] = rng.choice(["cone", "pullout"], len(frame))
    frame["excel"] = (frame["diameter"] * frame["depth"] * 20).round(1)
    frame["finite_element"] = (frame["load"] * rng.lognormal(0, 0.3, len(frame))).round(2)
    frame["rig"] = rng.choice(["old", "new"], len(frame))
    return certify_rods(frame, tmp_path_factory.mktemp("rods"), RESULTS_SCHEMA)


def get_scores(evaluation, learner):
    return evaluation.metrics.query("inputs == 'all'").set_index("learner").loc[learner]


def test_command_scores_an_expression_on_selected_rows_by_group(rods, cli, tmp_path):
    output_directory = tmp_path / "out"
    options = ["--equation", f"mine={EQUATION}", "--where", "diameter > 10", "--by", "mode"]
    options += ["--regimes", "grouped", "--jobs", 1]
    data_directory = rods.save(tmp_path / "data")
    result = cli("evaluate", data_directory, "--learners", "power-law", *options, "--out", output_directory)
    assert result.exit_code == 0, result.output

    predictions = pd.read_csv(output_directory / "predictions.csv").query(
        "learner == 'mine' and regime == 'grouped'"
    )
    inputs = pd.read_csv(output_directory / "inputs.csv")
    rows = predictions.merge(inputs, on=["source", "sheet", "row"], validate="one_to_one")
    assert len(rows) == (rods.table["diameter"] > 10).sum()
    np.testing.assert_allclose(rows["predicted"], rows.eval(EQUATION))

    scores = pd.read_csv(output_directory / "metrics-by.csv").query(
        "learner == 'mine' and regime == 'grouped'"
    )
    ratios = (rows["measured"] / rows["predicted"]).groupby(rows["mode"])
    np.testing.assert_allclose(scores["test_ratio_mean"], ratios.mean())
    np.testing.assert_allclose(scores["test_ratio_cov"], ratios.std() / ratios.mean())
    np.testing.assert_allclose(
        scores["test_ratio_fractile"], ratios.agg(np.quantile, 0.05, method="inverted_cdf")
    )

    for path in output_directory.rglob("*.csv"):
        assert (pd.read_csv(path)["selection"] == "diameter > 10").all(), path
    for path in [*output_directory.rglob("*.svg"), output_directory / "report.html"]:
        assert "diameter &gt; 10" in path.read_text(encoding="utf-8"), path
    assert json.loads((output_directory / "evaluation.json").read_text())["where"] == "diameter > 10"
    assert {"summary-statistics", "correlations", "histograms", "model-error-mine"} <= {
        path.stem for path in output_directory.rglob("*")
    }


def test_column_of_predictions_is_converted_and_may_be_outside_the_schema(rods):
    equations = {"sheet": "excel", "fe": "finite_element"}
    evaluation = fc.evaluate(rods, learners=[], equations=equations, by="rig", **QUICK_OPTIONS)
    predicted = evaluation.predictions.groupby("learner")["predicted"]
    np.testing.assert_allclose(predicted.get_group("sheet"), rods.table["excel"] / 1000)
    np.testing.assert_allclose(predicted.get_group("fe"), rods.table["finite_element"])
    assert set(evaluation.group_metrics["level"]) == {"old", "new"}


def test_two_sources_use_only_the_selected_rows(shear_a, shear_b):
    evaluation = fc.evaluate(
        shear_a,
        shear_b,
        learners="power-law",
        where="config <> 'U'",
        by="config",
        regimes="pooled,transfer",
        jobs=1,
    )
    assert set(evaluation.group_metrics["level"]) == {"FW", "SB"}


@pytest.mark.parametrize("expression", [EQUATION, "finite_element", "ratio * diameter^2 / 60"])
def test_saved_equation_predicts_new_specimens(rods, tmp_path, expression):
    fc.fit(rods, equations={"mine": expression}, where="glue = 'epoxy'").save(tmp_path / "model")
    model = fc.load_model(tmp_path / "model")
    specimens = rods.table.drop(columns=["load", "slip", "mode", "excel", "sheet", "row", "group"])
    predictions = model.predict(specimens)
    expected = evaluate_expression(expression, specimens.eval("ratio = depth / diameter"))
    np.testing.assert_allclose(predictions["predicted"], expected)
    assert not predictions.loc[specimens["glue"] != "epoxy", "in_domain"].any()
    assert model.summary()["where"] == "glue = 'epoxy'"


def test_schema_equation_is_scored_and_is_no_input_of_other_learners(tmp_path):
    schema = SCHEMA.replace("model: {", "  excel: {role: other}\nmodel: {equations: {Sheet: excel}, ")
    frame = create_rods().eval(f"excel = {EQUATION}")
    data = certify_rods(frame, tmp_path, schema)
    assert get_scores(fc.evaluate(data, learners="sheet", **QUICK_OPTIONS), "Sheet")["equation"]
    assert "excel" not in fc.fit(data, "power-law").required_columns


def test_no_result_is_an_input_of_another_target(rods, tmp_path):
    fc.fit(rods, "power-law", target="slip").save(tmp_path / "model")
    model = fc.load_model(tmp_path / "model")
    assert list(model.dataset.inputs) == ["diameter", "depth", "strength", "glue", "ratio"]
    predicted = model.predict({"diameter": 16, "depth": 200, "strength": 40, "glue": "epoxy"})["predicted"]
    assert predicted.item() == pytest.approx(2, rel=0.15)


def test_categorical_target_needs_a_numeric_one(tmp_path):
    schema = SCHEMA.replace("role: target", "role: result").replace("resin]}", "resin], role: target}")
    data = certify_rods(create_rods(), tmp_path, schema)
    with pytest.raises(fc.FrpcurateError, match="--target: load"):
        fc.fit(data)
    evaluation = fc.evaluate(data, learners="power-law", target="load", by="glue", **QUICK_OPTIONS)
    assert evaluation.group_metrics["level"].tolist() == ["epoxy", "grout"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"equations": {"mine": "load * 1.1"}}, "a result of the test"),
        ({"equations": {"mine": "slip * depth"}}, "a result of the test"),
        ({"equations": {"mine": "load / 9"}, "target": "slip"}, "a result of the test"),
        ({"equations": {"ridge": EQUATION}}, "built-in learner"),
        ({"equations": {"mine": "dept * 2"}}, "depth"),
        ({"equations": {"mine": "glue"}}, "must be a number"),
        ({"where": "glue = 'Epoxy'"}, "selects no row.*'epoxy'"),
        ({"where": "depth"}, "must be a condition"),
        ({"by": "depth"}, "not categories"),
        ({"target": "mode"}, "use --by"),
        ({"target": "slips"}, "no column 'slips'"),
    ],
)
def test_invalid_option_is_named(rods, options, message):
    with pytest.raises(fc.FrpcurateError, match=message):
        fc.evaluate(rods, learners="power-law", **options, **QUICK_OPTIONS)


@pytest.mark.parametrize(
    ("equations", "message"),
    [
        ("{aci-319: {}}", "aci-318"),
        ("{aci-318: {fck: strength}}", "no such argument"),
        ("{aci-318: depth}", "is built in"),
        ("{mine: load / 2}", "no column is named 'load'"),
    ],
)
def test_invalid_schema_equation_does_not_certify(tmp_path, equations, message):
    with pytest.raises(fc.ConfigError, match=message):
        certify_rods(
            create_rods(), tmp_path, SCHEMA.replace("model: {", f"model: {{equations: {equations}, ")
        )


def test_predicting_zero_cannot_improve_the_ranking(rods):
    equations = {
        "plain": EQUATION,
        "evasive": f"if(depth > 200, 0, {EQUATION})",
        "newtons": f"1000 * {EQUATION}",
    }
    evaluation = fc.evaluate(rods, learners=[], equations=equations, **QUICK_OPTIONS)
    assert get_scores(evaluation, "evasive")["n_log"] == len(rods)
    assert get_scores(evaluation, "evasive")["log_rmse"] > 5 * get_scores(evaluation, "plain")["log_rmse"]
    assert any("newtons typically gives" in note for note in evaluation.summary()["notes"])


def test_trend_shows_the_input_that_an_equation_omits(rods):
    evaluation = fc.evaluate(rods, learners=[], equations={"mine": "diameter * 3"}, **QUICK_OPTIONS)
    trend = evaluation.results.model_error.trends.set_index("input").loc["depth"]
    assert 1 < trend["factor_low"] < trend["to"] / trend["from"] < trend["factor_high"]


def test_estimator_that_returns_the_unlogged_target_is_refused(rods):
    with pytest.raises(fc.FrpcurateError, match=r"must return that logarithm"):
        fc.evaluate(rods, learners=[DummyRegressor(strategy="constant", constant=50)], **QUICK_OPTIONS)


@pytest.mark.parametrize("load_offset", [0, -40])
def test_power_law_formula_gives_its_predictions(tmp_path, load_offset):
    frame = create_rods()
    frame["load"] += load_offset
    frame.loc[::7, "strength"] = np.nan
    frame.loc[1::7, "strength"] = 0
    schema = SCHEMA.replace("model: {", "model: {transform: none, scale: diameter * depth, ")
    model = fc.fit(certify_rods(frame, tmp_path, schema), "power-law")
    expected = model.fitted.predict(model.dataset)
    np.testing.assert_allclose(evaluate_expression(model.formula.text, frame), expected, rtol=1e-3, atol=0.05)


def test_power_law_recovers_exponents_and_variances(tmp_path):
    model = fc.fit(certify_rods(create_rods(study_count=60), tmp_path), "power-law")
    np.testing.assert_allclose(model.fitted.slopes[:2], [1, 1], atol=0.05)
    assert model.fitted.settings["between_study_sd"] == pytest.approx(0.3, abs=0.06)
    assert model.fitted.settings["within_study_sd"] == pytest.approx(0.1, abs=0.02)


def test_checklist_claims_only_what_was_scored_on_all_rows(rods):
    def get_baseline_status(**options):
        evaluation = fc.evaluate(rods, learners="power-law", **options, **QUICK_OPTIONS)
        checklist = fc.publish(rods, evaluations=[evaluation]).checklist.set_index("item")
        return checklist.loc["Compare with a linear baseline and the design equations", "status"]

    assert get_baseline_status() == "partly"
    assert get_baseline_status(equations={"mine": EQUATION}) == "done"
    assert get_baseline_status(equations={"mine": EQUATION}, where="depth > 100") == "not done"


def test_later_version_of_a_schema_is_evaluated_beside_an_earlier_one(tmp_path):
    earlier = SCHEMA.replace("model: {", 'model: {scale: "fmax(diameter, 1) * depth", ')
    later = SCHEMA.replace(
        "model: {", 'model: {scale: "(fmax(diameter,1)*depth)", equations: {mine: depth / 4}, '
    )
    first = certify_rods(create_rods(), tmp_path, earlier)
    second = certify_rods(create_rods(seed=1), tmp_path, later)
    assert len(fc.evaluate(first, second, learners="mine", **QUICK_OPTIONS).metrics) == 2
    different = certify_rods(create_rods(seed=1), tmp_path, later.replace("diameter,1", "diameter,2"))
    with pytest.raises(fc.FrpcurateError, match="different schemas"):
        fc.evaluate(first, different, learners="mine", **QUICK_OPTIONS)
