"""Columns that give the target away stay out of a draft's inputs, and `evaluate` and `fit` refuse them."""

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import frpcurate as fc

INPUT_NAMES = {"width", "depth", "fc", "ratio_l"}
SCHEMA = """
name: joists
columns:
  width: {{unit: mm}}
  depth: {{unit: mm}}
  fc: {{unit: MPa}}
  ratio_l: {{}}
  extra: {extra}
  load: {{unit: kN, role: target}}
model: {model}
"""


def create_joists(row_count=60, seed=0, scatter=0.15):
    """Return generated beams with a measured `load`, a `formula` value and a `control` load."""
    rng = np.random.default_rng(seed)
    study = np.arange(row_count) // 4
    joists = pd.DataFrame(
        {
            "study": [f"{chr(65 + index % 26)}ernholt {1960 + index % 60}" for index in study],
            "specimen": [f"J{index}" for index in range(row_count)],
            "width": rng.choice([100.0, 120, 150, 200, 250], row_count)[study],
            "depth": rng.integers(150, 600, row_count)[study].astype(float),
            "fc": rng.uniform(20, 60, row_count).round(1),
            "ratio_l": rng.uniform(0.5, 3, row_count).round(2),
        }
    )
    formula = joists.eval("0.0002 * width * depth * fc**0.5 * ratio_l**0.333")
    return joists.assign(
        formula=formula.round(1),
        control=(joists.eval("width * depth / 2000") * rng.lognormal(0, 0.1, row_count)[study]).round(1),
        load=(formula * rng.lognormal(0, scatter, row_count)).round(1),
    )


def draft_columns(joists, extra_columns, tmp_path, load_header="Pu (kN)", trailing_columns=frozendict()):
    """Draft a schema with `extra_columns` left of the inputs; return each column's role, and the text."""
    inputs = joists[["width", "depth", "fc", "ratio_l"]]
    inputs = inputs.set_axis(["width (mm)", "depth (mm)", "fc (MPa)", "ratio_l"], axis=1)
    results = pd.DataFrame({load_header: joists["load"], **trailing_columns})
    table = pd.concat([joists[["study", "specimen"]], pd.DataFrame(extra_columns), inputs, results], axis=1)
    table.to_csv(tmp_path / "joists.csv", index=False)
    text = (fc.audit(tmp_path / "joists.csv").save(tmp_path / "draft") / "schema.yaml").read_text("utf-8")
    columns = YAML(typ="safe").load(text)["columns"]
    return {name: entry.get("role", "input") for name, entry in columns.items()}, text


def get_names(roles, role):
    return {name for name in roles if roles[name] == role}


def certify_joists(joists, tmp_path, extra="{}", model="{}"):
    (tmp_path / "joists.yaml").write_text(SCHEMA.format(extra=extra, model=model), encoding="utf-8")
    return fc.audit(joists.drop(columns=["formula", "control"]), schema=tmp_path / "joists.yaml").certify()


def add_stress(joists):
    return joists.assign(extra=joists.eval("1000 * load / (width * depth)").round(2))


@pytest.mark.parametrize("has_errors", [False, True])
@pytest.mark.parametrize(
    ("expression", "decimals"),
    [
        ("log(load)", 2),
        ("load / 4.448", 1),
        ("1000 / (load + 20)", 2),
        ("1000 * load / (width * depth)", 2),
        ("1000 * load / (width * depth * fc**0.5)", 3),
        ("1000000 * load**2 / (width**2 * depth * fc)", 2),
        ("log(1000 * load / (width * depth))", 3),
        ("1000 * load / (4 * (width + depth) * depth)", 3),
        ("load + control", 1),
        ("100 * (load / control - 1)", 1),
    ],
)
def test_draft_excludes_derived_column(tmp_path, expression, decimals, has_errors):
    joists = create_joists(120)
    derived = joists.eval(expression).round(decimals)
    if has_errors:
        derived[[5, 50, 77]] *= 10
        derived[::11] = np.nan
        joists.loc[3::13, "depth"] = np.nan
    roles, text = draft_columns(joists, {"x": derived, "baseline": joists["control"]}, tmp_path)
    assert get_names(roles, "input") == {*INPUT_NAMES, "baseline"}
    assert get_names(roles, "target") == {"Pu"}
    assert "target leakage" in text


def test_draft_excludes_gain_whose_control_is_absent(tmp_path):
    joists = create_joists()
    roles, text = draft_columns(joists, {"x": joists.eval("load - control").round(1)}, tmp_path)
    assert get_names(roles, "input") == INPUT_NAMES
    assert "x changes by the same amount as Pu" in text


def test_draft_excludes_test_ratio_and_its_prediction(tmp_path):
    joists = create_joists()
    prediction = (joists["formula"] + joists["control"]) / 2
    extra_columns = {"x": (joists["load"] / prediction).round(2), "y": prediction.round(1)}
    assert get_names(draft_columns(joists, extra_columns, tmp_path)[0], "input") == INPUT_NAMES


@pytest.mark.parametrize("header", ["V_ACI (kN)", "VRd,c (kN)", "Predicted capacity (kN)", "R (kN)"])
@pytest.mark.parametrize("is_last", [False, True])
def test_prediction_is_neither_target_nor_input(tmp_path, header, is_last):
    joists = create_joists()
    prediction = {header: joists["formula"]}
    leading, trailing = ({}, prediction) if is_last else (prediction, {})
    roles = draft_columns(joists, leading, tmp_path, "Q (kN)", trailing)[0]
    assert get_names(roles, "target") == {"Q"}
    assert get_names(roles, "input") == INPUT_NAMES


def test_prediction_without_simple_formula_is_recognized_by_replicates(tmp_path):
    joists = create_joists(30).loc[np.repeat(range(30), 2)].reset_index(drop=True)
    joists["load"] = (joists["load"] * np.random.default_rng(1).lognormal(0, 0.1, 60)).round(1)
    prediction = (joists["formula"] + 25 * np.sin(joists["fc"]) ** 2).round(1)
    roles = draft_columns(joists, {}, tmp_path, "Q (kN)", {"R (kN)": prediction})[0]
    assert get_names(roles, "target") == {"Q"}


def test_measured_load_stays_target_beside_its_stress_and_a_similar_load(tmp_path):
    joists = add_stress(create_joists())
    yield_load = (joists["load"] * np.random.default_rng(1).uniform(0.6, 0.9, len(joists))).round(1)
    roles = draft_columns(joists, {"x": joists["extra"], "R (kN)": yield_load}, tmp_path, "Q (kN)")[0]
    assert get_names(roles, "target") == {"Q"}
    assert roles["x"] == "other"


@pytest.mark.parametrize(("row_count", "seed"), [(16, 0), (24, 1), (60, 2), (400, 3)])
def test_draft_keeps_inputs_that_only_correlate(tmp_path, row_count, seed):
    joists = create_joists(row_count, seed, scatter=0.05)
    roles = draft_columns(joists, {"baseline": joists["control"]}, tmp_path)[0]
    assert get_names(roles, "input") == {*INPUT_NAMES, "baseline"}


@pytest.mark.parametrize("function", [fc.evaluate, fc.fit])
def test_leaked_input_is_an_error(tmp_path, function):
    data = certify_joists(add_stress(create_joists()), tmp_path)
    with pytest.raises(
        fc.FrpcurateError, match=r"extra gives .* proportional to .* give extra `role: other`"
    ):
        function(data)


@pytest.mark.parametrize("model", ["{derived: {doubled: 2 * extra}}", "{scale: extra * width}"])
def test_leak_through_model_section_is_an_error(tmp_path, model):
    data = certify_joists(add_stress(create_joists()), tmp_path, "{role: other}", model)
    with pytest.raises(fc.FrpcurateError, match="remove extra from the `model` section"):
        fc.fit(data)


@pytest.mark.parametrize(
    ("extra", "has_note"),
    [("{determines_target: true}", True), ("{measured_with_result: true}", True), ("{role: other}", False)],
)
def test_schema_can_allow_or_exclude_the_column(tmp_path, extra, has_note):
    data = certify_joists(add_stress(create_joists()), tmp_path, extra)
    notes = fc.evaluate(data, learners="ridge", regimes="grouped", folds=2, jobs=1).results.notes
    assert any("The schema allows extra" in note for note in notes) == has_note


@pytest.mark.parametrize("expression", ["load / 5000", "log(load)", "load / 50 - 2", "1e6 * load"])
def test_honest_inputs_are_accepted_at_any_scale_of_the_target(tmp_path, expression):
    joists = create_joists(40, scatter=0.05)
    joists = joists.assign(extra=joists["control"], load=joists.eval(expression).round(5))
    data = certify_joists(joists, tmp_path, model="{transform: none}")
    assert len(fc.evaluate(data, learners="ridge", regimes="grouped", folds=2, jobs=1).predictions) == 40


@pytest.mark.parametrize(("scale", "decimals"), [(100, 1), (-100, 1), (1, 3)])
def test_a_gain_over_each_studys_control_is_no_input(tmp_path, scale, decimals):
    joists = create_joists()
    gain = joists["load"] / joists.groupby("study")["load"].transform("first") - 1
    roles, _ = draft_columns(joists, {"change": (scale * gain).round(decimals)}, tmp_path)
    assert get_names(roles, "input") == INPUT_NAMES


def test_a_class_cut_from_the_target_is_no_input(tmp_path):
    joists = create_joists()
    extra_columns = {
        "class": pd.qcut(joists["load"], 3, labels=["low", "medium", "high"]),
        "size": pd.qcut(joists["depth"], 2, labels=["shallow", "deep"]),
    }
    roles, _ = draft_columns(joists, extra_columns, tmp_path)
    assert get_names(roles, "input") == {*INPUT_NAMES, "size"}
