"""Calibrate equations on synthetic tests."""

import json

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from benchmarks import calibration as simulation
from frpcurate.config.expressions import evaluate_expression
from frpcurate.modeling.calibration.annex_d import ResistanceFactors
from frpcurate.modeling.calibration.parametric import compile_formula
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.evaluation import bootstrap
from frpcurate.modeling.formula import parse_formula
from tests.rods import SCHEMA, certify_rods, create_rods

EQUATION = "mine=diameter * depth / 60"


@pytest.fixture(autouse=True)
def reduce_resample_count(monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLE_COUNT", 100)


@pytest.fixture(scope="module")
def rods(tmp_path_factory):
    return certify_rods(create_rods(study_count=30), tmp_path_factory.mktemp("rods"))


def test_command_recovers_coefficients_and_writes_a_usable_formula(rods, cli, tmp_path):
    output_directory = tmp_path / "out"
    options = ["--equation", "mine=k * diameter * depth^n", "--coefficient", "k=5", "--coefficient", "n=0"]
    result = cli("calibrate", rods.save(tmp_path / "data"), *options, "--out", output_directory)
    assert result.exit_code == 0, result.output
    coefficients = pd.read_csv(output_directory / "coefficients.csv", index_col="name")
    assert list(coefficients) == ["value", "low", "high"]
    assert (coefficients["low"] < [1 / 60, 1]).all()
    assert (coefficients["high"] > [1 / 60, 1]).all()

    summary = json.loads((output_directory / "calibration.json").read_text())
    assert summary["n"] == len(rods)
    assert summary["grouped"]["between_study_share"] == pytest.approx(0.9, abs=0.07)
    assert summary["grouped"]["gamma_m"] > summary["gamma_m"]
    predictions = pd.read_csv(output_directory / "predictions.csv")
    assert predictions.groupby("study")["fold"].nunique().max() == 1
    formula_values = evaluate_expression(summary["formula"]["text"], rods.table)
    np.testing.assert_allclose(formula_values, predictions["calibrated"], rtol=1e-3)


def test_held_out_values_do_not_depend_on_their_own_study(tmp_path):
    def predict_first_study(frame):
        calibration = fc.calibrate(
            certify_rods(frame, tmp_path), "mine=k * diameter * depth", coefficients={"k": 1}
        )
        return calibration.predictions.head(5)[["predicted", "characteristic", "characteristic_grouped"]]

    frame = create_rods()
    expected = predict_first_study(frame)
    frame.loc[:4, "load"] *= 2
    np.testing.assert_allclose(predict_first_study(frame), expected, rtol=1e-5)


def test_annex_d_matches_the_worked_value():
    measured = np.array([112.0, 115, 140, 128, 161, 158, 185, 171, 204, 197])
    factors = ResistanceFactors.from_tests(measured, np.arange(100.0, 200, 10), v_rt=0.05)
    assert (factors.b, factors.v_delta) == pytest.approx((1.08169, 0.06247), abs=1e-5)
    assert factors.k_n == pytest.approx(1.92, abs=0.005)
    assert factors.characteristic_factor == pytest.approx(0.93293, abs=2e-4)


def test_grouped_characteristic_value_is_a_five_percent_fractile_for_new_studies(monkeypatch):
    monkeypatch.setattr(simulation, "FRACTILE_RUN_COUNT", 150)
    shares = simulation.measure_fractiles(study_count=10)
    assert float(shares["Characteristic, grouped"].removesuffix("%")) == pytest.approx(5, abs=1)
    assert float(shares["Characteristic, plain"].removesuffix("%")) > 7


def test_input_variation_combines_the_schema_and_the_option(tmp_path):
    schema = SCHEMA.replace("model: {", "model: {variation: {depth: 0.5, strength: 0.2}, ")
    data = certify_rods(create_rods(), tmp_path, schema)
    summary = fc.calibrate(data, "mine=depth^2 * sqrt(strength) / 4000", variation={"depth": 0.05}).summary()
    assert summary["v_rt"] == pytest.approx(np.hypot(2 * 0.05, 0.2 / 2))


def test_coefficients_that_the_data_cannot_determine_are_named(rods):
    equation = "mine=k * j * depth^n * diameter * if(glue = 'resin', r, 1) * if(depth = {}, s, 1)"
    start_values = {"k": 0.1, "j": 1, "n": 1, "r": 1, "s": 1}
    calibration = fc.calibrate(rods, equation.format(rods.table["depth"][0]), coefficients=start_values)
    assert calibration.coefficients.dropna()["name"].tolist() == ["n"]
    notes = " ".join(calibration.summary()["notes"])
    assert "cannot determine k, j and r" in notes
    assert "Too few studies bear on s" in notes


def test_one_study_has_no_grouped_factors(rods, tmp_path):
    calibration = fc.calibrate(rods, EQUATION, where=f"study = '{rods.table['study'][0]}'")
    assert calibration.summary()["n"] == 5
    assert calibration.summary()["grouped"] is None
    assert "too few studies" in (calibration.save(tmp_path / "out") / "report.html").read_text()


@pytest.mark.parametrize(
    "expression",
    [
        "-k^2 + depth / k - ln(k * depth) + sqrt(k * strength) * exp(-k) + log(k)",
        "least(k * strength, 60) + fmax(k * strength, 60) + coalesce(strength^k, k) + abs(k - depth)",
        "if(depth > 100 * k and not strength < 20 * k, k, 2) + if(glue = 'epoxy' or depth <= k, k, 0)",
    ],
)
def test_compiled_formula_agrees_with_the_expression(rods, expression):
    frame = rods.table.assign(strength=lambda table: table["strength"].mask(table.index % 4 == 0))
    function = compile_formula(
        parse_formula(expression, rods.schema, "k"), ["k"], Dataset.from_frame(frame, rods.schema)
    )
    np.testing.assert_allclose(
        function(np.array([1.7])), evaluate_expression(expression, frame.assign(k=1.7))
    )


@pytest.mark.parametrize(
    ("equation", "options", "message"),
    [
        ("mine=k * depth", {}, "--coefficient"),
        (EQUATION, {"coefficients": {"k": 1}}, "does not use the coefficient 'k'"),
        (EQUATION, {"coefficients": {"depth": 1}}, "name of a column"),
        ("mine=k * depth", {"coefficients": {"k": -1}}, "start values"),
        ("mine=floor(k) * depth", {"coefficients": {"k": 1}}, "cannot be fitted inside"),
        ("if(glue = 'epoxy', 2, 1) * depth", {}, "Write NAME=EXPRESSION"),
        ("aci-440", {}, "lists no equation"),
        (EQUATION, {"variation": {"depth": 15}}, "Give a fraction"),
        (EQUATION, {"variation": {"glue": 0.1}}, "no numeric input"),
    ],
)
def test_invalid_calibration_is_named(rods, equation, options, message):
    with pytest.raises(fc.FrpcurateError, match=message):
        fc.calibrate(rods, equation, **options)


def test_study_file_takes_equations_and_calibrations(write, tmp_path):
    write("rods.csv", create_rods())
    write("rods.yaml", SCHEMA.replace("model: {", "model: {equations: {listed: depth / 4}, "))
    study = """
sources: [{file: rods.csv, schema: rods.yaml}]
evaluate: {learners: listed, equations: {mine: depth / 3}, where: depth > 90, by: glue, regimes: grouped}
calibrate: {equation: mine=k * depth * diameter, coefficients: {k: 1}, variation: {depth: 0.05}}
fit: {equations: {mine: depth / 3}, where: depth > 90}
"""
    steps = fc.run(write("study.yaml", study), tmp_path / "out", jobs=1).summary()["steps"]
    assert [score["learner"] for score in steps["evaluation"]["scores"]] == ["listed", "mine"]
    assert steps["calibration-mine"]["v_rt"] == pytest.approx(0.05)
    assert steps["model-mine"]["where"] == "depth > 90"
    assert "explanation-mine" in steps
