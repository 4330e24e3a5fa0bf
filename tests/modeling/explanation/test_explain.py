"""SHAP values, importance and partial dependence against known results, and the `explain` command."""

import json
from dataclasses import dataclass
from itertools import permutations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import frpcurate as fc
from frpcurate.config.schema import Schema
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.explanation import attribution, compute_shap_values, explain_model, shapley
from frpcurate.modeling.explanation.tree_shap import compute_tree_shap
from frpcurate.modeling.learners import LEARNERS, create_learner
from frpcurate.modeling.learners.tree_ensemble import TreeEnsemble

MARKUP_NAME = "$\\frac<b>x$"
SCHEMA = f"""
name: joints
columns:
  '{MARKUP_NAME}': {{unit: mm}}
  post_test: {{measured_with_result: true}}
  incomplete: {{required: false}}
  kind: {{levels: [_x, $y$, <z>]}}
  load: {{role: target, unit: kN}}
"""


@dataclass
class FormulaModel:
    """A fitted model that evaluates a known expression."""

    expression: str

    def predict(self, dataset):
        return dataset.columns.eval(self.expression).to_numpy(float)


def generate_dataset(row_count, names="abcd", transform="none"):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (row_count, len(names))), columns=list(names))
    columns = {name: {} for name in names} | {"y": {"role": "target"}}
    schema = Schema(name="synthetic", columns=columns, model={"transform": transform})
    return Dataset.from_frame(frame.assign(y=frame.sum(axis=1), row=frame.index + 2), schema)


@pytest.fixture(autouse=True)
def reduce_sample_budget(monkeypatch):
    monkeypatch.setattr(shapley, "HYBRID_SAMPLE_BUDGET", 6000)


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    """Save a model whose column names and levels contain HTML and mathtext."""
    directory = tmp_path_factory.mktemp("explain")
    rng = np.random.default_rng(0)
    rows = np.arange(48)
    frame = pd.DataFrame(
        rng.uniform(1, 3, (48, 3)).round(2), columns=[MARKUP_NAME, "post_test", "incomplete"]
    )
    frame = frame.assign(
        kind=rng.choice(["_x", "$y$", "<z>"], 48), incomplete=frame.incomplete.mask(rows < 5)
    )
    frame["load"] = (frame[MARKUP_NAME] ** np.where(frame.kind == "_x", 4, 2) * frame.post_test).round(2)
    frame = frame.assign(study=[f"Lab <{n // 6}> 2001" for n in rows], specimen=[f"B{n % 6}" for n in rows])
    (directory / "schema.yaml").write_text(SCHEMA)
    fc.fit(fc.audit(frame, schema=directory / "schema.yaml").certify(), "tree").save(directory / "model")
    return directory / "model"


@settings(max_examples=8)
@given(st.integers(1, 9), st.integers(1, 6), st.integers(0, 99))
def test_tree_values_are_those_of_xgboost(depth, features, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(80, features)).round(1)
    matrix = xgboost.DMatrix(x, x.prod(axis=1) + rng.normal(size=80), nthread=1)
    booster = xgboost.train({"max_depth": depth, "subsample": 0.8, "nthread": 1}, matrix, 8)
    baseline, values = compute_tree_shap(TreeEnsemble.from_xgboost(booster), x)
    assert np.c_[values, np.full(80, baseline)] == pytest.approx(
        booster.predict(matrix, pred_contribs=True), abs=1e-5
    )


def test_exact_values_match_the_shapley_definition():
    dataset = generate_dataset(7, "abc")
    x = dataset.inputs.to_numpy()
    orders = list(permutations(range(3)))
    expected = np.zeros(x.shape)
    for row in range(7):
        for order in orders:
            hybrid_samples = x.copy()
            for column_index in order:
                before = hybrid_samples.prod(axis=1).mean()
                hybrid_samples[:, column_index] = x[row, column_index]
                expected[row, column_index] += (hybrid_samples.prod(axis=1).mean() - before) / len(orders)
    explanation = explain_model(FormulaModel("a * b * c"), dataset)
    assert explanation.shap_method == "exact"
    assert explanation.shap[list("abc")].to_numpy() == pytest.approx(expected)


def test_sampled_values_are_exact_for_additive_effects_and_close_for_interactions():
    dataset = generate_dataset(80)
    a, b, c, _ = (dataset.inputs[name] for name in "abcd")
    explanation = explain_model(FormulaModel("a * b + c ** 3"), dataset)
    assert explanation.shap_method == "sampled"
    assert explanation.shap["c"].to_numpy() == pytest.approx(c**3 - (c**3).mean())
    assert (explanation.shap["d"] == 0).all()
    exact = (a * b.mean() - (a * b).mean() + (a - a.mean()) * b) / 2
    assert (explanation.shap["a"] - exact).std() < 0.1 * exact.std()


def test_importance_names_true_interactions_and_directions_only():
    dataset = generate_dataset(60)
    dataset.columns["d"] = dataset.inputs["d"] = dataset.columns["c"] + 0.01 * dataset.columns["d"]
    importance = explain_model(FormulaModel("a * b - c ** 3"), dataset).importance.set_index("input")
    assert importance["interacts_with"].to_dict() == {"c": "", "a": "b", "b": "a", "d": ""}
    assert importance.loc["c", ["rank", "trend", "caution"]].tolist() == [
        1,
        pytest.approx(-1),
        "moves with d",
    ]


def test_partial_dependence_of_a_logged_target_is_a_geometric_mean():
    dataset = generate_dataset(40, transform="log")
    curve = explain_model(FormulaModel("a ** 2 * b"), dataset).partial_dependence.query("input == 'a'")
    expected = curve["value"].to_numpy(float) ** 2 * np.exp(np.log(dataset.inputs["b"]).mean())
    assert curve["predicted"].to_numpy() == pytest.approx(expected)
    assert curve["value"].iloc[[0, -1]].tolist() == dataset.inputs["a"].agg(["min", "max"]).tolist()


@pytest.mark.parametrize("name", [*list(LEARNERS)[:10], "aci-440", "fib-14", LinearRegression()], ids=str)
def test_each_specimens_values_sum_to_its_prediction(name, shear_a):
    dataset = Dataset.from_certified(shear_a).select_fittable_rows().take(np.arange(0, 400, 12))
    learner = create_learner(name)
    if hasattr(learner, "refit"):
        params = {
            param_name: values[0] for param_name, values in learner.spec.get_grid(dataset.response).items()
        }
        fitted = learner.refit(dataset, params)
    else:
        fitted = learner.fit(dataset)
    explanation = explain_model(fitted, dataset)
    predicted = fitted.predict(dataset)[explanation.specimens.index]
    assert explanation.baseline + explanation.contributions.sum(axis=1).to_numpy() == pytest.approx(predicted)
    if explanation.is_log_scale:
        assert explanation.baseline * np.exp(explanation.shap.sum(axis=1).to_numpy()) == pytest.approx(
            predicted
        )


@pytest.mark.filterwarnings("ignore:invalid value")
def test_values_sum_to_predictions_despite_missing_predictions():
    dataset = generate_dataset(50)
    formula = FormulaModel("sqrt(a - b + 0.5) * c")
    explanation = explain_model(formula, dataset)
    predicted = formula.predict(dataset)
    assert explanation.unexplained_count == np.isnan(predicted).sum() > 0
    sums = explanation.baseline + compute_shap_values(formula, dataset).sum(axis=1, skipna=False)
    assert sums.to_numpy() == pytest.approx(predicted, nan_ok=True)


def test_ensemble_above_the_cost_limit_is_sampled(monkeypatch):
    monkeypatch.setattr(attribution, "MAX_TREE_SHAP_COST", 10)
    dataset = generate_dataset(60)
    assert explain_model(create_learner("tree").fit(dataset), dataset).shap_method == "sampled"


def test_constant_model_raises():
    with pytest.raises(fc.FrpcurateError, match="nothing to explain"):
        explain_model(FormulaModel("0 * a + 1"), generate_dataset(9))


def test_command_writes_tables_figures_and_an_escaped_page(cli, model_directory, tmp_path):
    result = cli(
        "explain", model_directory, "--specimen", "Lab <1> 2001: B2", "--out", tmp_path / "out", "--json"
    )
    assert result.exit_code == 0
    importance = pd.read_csv(tmp_path / "out/importance.csv", index_col="input")
    assert json.loads(result.stdout)["share"] == pytest.approx(importance["share"].to_dict())
    assert importance.index[0] == MARKUP_NAME
    assert "missing for 5 of 48" in importance.loc["incomplete", "caution"]
    shap = pd.read_csv(tmp_path / "out/shap.csv").groupby("row")
    total = shap["contribution"].sum() + shap["baseline"].first()
    assert total.to_numpy() == pytest.approx(shap["predicted"].first())
    page = (tmp_path / "out/report.html").read_text()
    assert "<b>x" not in page
    assert "Lab &lt;1&gt; 2001: B2 (row 10)" in page
    assert "Not known before a test: post_test" in page
    for name in ("summary", "dependence-1", "partial-dependence-1", "force-1"):
        assert MARKUP_NAME in "".join(
            ElementTree.parse(tmp_path / f"out/figures/{name}.svg").getroot().itertext()
        )


@pytest.mark.parametrize("name", ["row 10", "ROW10", "lab <1> 2001:b2"])
def test_a_specimen_may_be_named_several_ways(model_directory, name):
    assert list(fc.explain(model_directory, specimen=name).tables.selected_specimens) == [8]


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("B2", "8 specimens fit 'B2'. Name one of: 'Lab <0> 2001: B2'"),
        ("B22", "mean 'B2'"),
        ("", "no specimen"),
    ],
)
def test_ambiguous_or_unknown_specimen_is_an_error(cli, model_directory, tmp_path, name, expected_message):
    result = cli("explain", model_directory, "--specimen", name, "--out", tmp_path / "out")
    assert (result.exit_code, expected_message in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "out").exists()


def test_model_directory_is_never_overwritten(cli, model_directory):
    assert cli("explain", model_directory, "--out", model_directory).exit_code == 2
    with pytest.raises(fc.FrpcurateError, match="holds a model"):
        fc.explain(fc.load_model(model_directory)).save(model_directory)
    assert fc.load_model(model_directory).learner == "tree"


def test_argument_that_is_not_a_model_is_an_error(cli, shear_a, tmp_path):
    assert cli("explain", tmp_path / "absent", "--out", tmp_path / "out").exit_code == 2
    with pytest.raises(fc.FrpcurateError, match="Use `fit` first"):
        fc.explain(shear_a)
