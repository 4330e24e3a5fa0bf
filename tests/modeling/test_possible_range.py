"""No learner returns a value outside the target's possible range."""

import pandas as pd
import pytest

import frpcurate as fc
from tests.rods import SCHEMA, certify_rods, create_rods

MAX_LOAD = 250
LIMITED_SCHEMA = SCHEMA.replace("role: target", f"role: target, possible: {{above: 0, max: {MAX_LOAD}}}")
SPECIMEN = {"diameter": 16, "strength": 40, "glue": "epoxy"}


@pytest.fixture
def rods_with_outlier():
    frame = create_rods(between_study_std=0.05)
    frame.loc[3, "depth"] = 1e5
    return frame


def test_impossible_prediction_is_withheld_and_bounds_are_clipped(tmp_path):
    model = fc.fit(certify_rods(create_rods(), tmp_path, LIMITED_SCHEMA), "ridge")
    rows = model.predict(pd.DataFrame([SPECIMEN | {"depth": depth} for depth in range(200, 4000, 50)]))
    is_withheld = rows["predicted"].isna()
    assert 0 < is_withheld.sum() < len(rows)
    assert rows["predicted"].max() <= rows["upper"].max() == MAX_LOAD
    assert rows.loc[is_withheld, ["lower", "upper", "characteristic"]].isna().all(axis=None)
    assert rows.loc[is_withheld, "reason"].str.contains("a possible load is above 0 and at most 250 kN").all()
    assert not rows.loc[is_withheld, "in_domain"].any()


def test_untransformed_model_gives_no_negative_value(tmp_path):
    schema = LIMITED_SCHEMA.replace("model: {", "model: {transform: none, ")
    model = fc.fit(certify_rods(create_rods(), tmp_path, schema), "ridge")
    rows = model.predict(pd.DataFrame([SPECIMEN | {"depth": depth} for depth in range(5, 200, 5)]))
    assert rows["predicted"].isna().any()
    assert 0 < rows["lower"].min() < 0.001


def test_withheld_rows_are_counted_and_do_not_improve_scores(tmp_path, rods_with_outlier):
    limited, unlimited = (
        fc.evaluate(
            certify_rods(rods_with_outlier, tmp_path, schema), learners="ridge", regimes="grouped", jobs=1
        )
        for schema in (LIMITED_SCHEMA, SCHEMA)
    )
    withheld = limited.predictions.dropna(subset="reason")
    assert withheld["specimen"].tolist() == ["R3"]
    assert withheld["predicted"].isna().all()
    assert limited.metrics["n_impossible"].tolist() == [1]
    assert limited.metrics[["rmse", "log_rmse", "r2"]].equals(unlimited.metrics[["rmse", "log_rmse", "r2"]])
    report = (limited.save(tmp_path / "evaluation") / "report.html").read_text(encoding="utf-8")
    assert "impossible value for 1 of 60 rows" in report


def test_held_out_record_withholds_impossible_predictions(tmp_path, rods_with_outlier):
    model = fc.fit(certify_rods(rods_with_outlier, tmp_path, LIMITED_SCHEMA), "ridge")
    loaded = fc.load_model(model.save(tmp_path / "model"))
    assert loaded.held_out[["predicted", "upper_95"]].max(axis=None) <= MAX_LOAD
    assert loaded.metrics.loc["all", "n_impossible"] == 1
    assert loaded.metrics.loc["all", "rmse"] > MAX_LOAD


def test_zero_from_design_equation_is_kept(shear_a):
    predictions = fc.fit(shear_a, "aci-440").predict(shear_a.table)
    assert (predictions["predicted"] == 0).any()
    assert predictions["predicted"].notna().all()
