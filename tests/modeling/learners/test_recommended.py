"""The recommended learner and the calibration of bounds, on synthetic studies of known variance."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

import frpcurate as fc
from frpcurate.modeling.intervals.box_cox import BoxCoxTransform
from frpcurate.modeling.learners.recommended import process
from frpcurate.modeling.learners.recommended.kernel import CompositeKernel, StudyBatch

SCHEMA = """
name: rods
columns:
  size: {unit: mm, possible: {above: 0}}
  second_size: {unit: mm, possible: {above: 0}, required: false}
  strength: {unit: MPa, possible: {above: 0}}
  load: {unit: kN, role: target}
"""
INTERCEPT_STD = 0.3
NOISE_STD = 0.1
# The width of a 90% normal interval, in standard deviations.
INTERVAL_WIDTH_IN_STDS = 3.29


def generate_rods(study_count, seed, rows_per_study=6):
    rng = np.random.default_rng(seed)
    study = np.repeat(np.arange(study_count), rows_per_study)
    size, strength = np.exp(rng.uniform([2, 3], [5, 4], (len(study), 2))).T
    error = INTERCEPT_STD * rng.standard_normal(study_count)[study] + NOISE_STD * rng.standard_normal(
        len(study)
    )
    columns = {"size": size, "second_size": size * rng.uniform(0.9, 1.1, len(study)), "strength": strength}
    load = size**2 * strength**0.5 * np.exp(error) / 1000
    return pd.DataFrame({"study": [f"Lab {seed}-{number}" for number in study], **columns, "load": load})


@pytest.fixture(scope="module")
def certify_frame(tmp_path_factory):
    def certify(frame, schema=SCHEMA):
        path = tmp_path_factory.mktemp("schema") / "rods.yaml"
        path.write_text(schema)
        return fc.audit(frame, schema=path).certify()

    return certify


@pytest.fixture(scope="module")
def model(certify_frame):
    return fc.fit(certify_frame(generate_rods(45, 0, rows_per_study=4)))


def compute_coverage_and_std(predictions):
    coverage = predictions["load"].between(predictions["lower"], predictions["upper"]).mean()
    return coverage, np.log(predictions["upper"] / predictions["lower"]).median() / INTERVAL_WIDTH_IN_STDS


def test_intervals_cover_new_studies_and_match_the_true_variance(model):
    predictions = model.predict(generate_rods(300, 1))
    coverage, implied_std = compute_coverage_and_std(predictions)
    assert 0.84 < coverage < 0.96
    assert implied_std == pytest.approx(np.hypot(INTERCEPT_STD, NOISE_STD), rel=0.25)
    assert np.log(predictions["load"] / predictions["predicted"]).std() < 1.1 * np.hypot(
        INTERCEPT_STD, NOISE_STD
    )


def test_two_own_tests_more_than_halve_the_bounds_and_keep_their_coverage(model):
    new = generate_rods(100, 2)
    is_own_test = new.groupby("study").cumcount() < 2
    coverage, implied_std = compute_coverage_and_std(
        model.predict(new[~is_own_test], own_tests=new[is_own_test])
    )
    assert 0.85 < coverage < 0.96
    assert implied_std < compute_coverage_and_std(model.predict(new[~is_own_test]))[1] / 2


def test_power_law_extrapolates_with_wider_intervals(model):
    predictions = model.predict(pd.DataFrame({"size": [50, 1000], "second_size": [50, 1000], "strength": 36}))
    assert predictions["predicted"].tolist() == pytest.approx([15, 6000], rel=0.3)
    assert (predictions["upper"] / predictions["lower"]).is_monotonic_increasing
    assert predictions["in_domain"].tolist() == [True, False]


def test_untested_combination_is_out_of_domain_and_missing_value_is_imputed(model):
    predictions = model.predict(pd.DataFrame({"size": 120, "second_size": [120, 10, None], "strength": 36}))
    assert predictions["in_domain"].tolist() == [True, False, False]
    assert "combines these inputs" in predictions["reason"][1]
    assert "second_size is missing" in predictions["reason"][2]
    assert predictions["predicted"][2] == pytest.approx(predictions["predicted"][0], rel=0.05)


def test_loaded_model_predicts_the_same(model, tmp_path):
    new = generate_rods(3, 3)
    loaded = fc.load_model(model.save(tmp_path / "model"))
    for own_tests in (None, new[::3]):
        pd.testing.assert_frame_equal(
            loaded.predict(new, own_tests=own_tests), model.predict(new, own_tests=own_tests)
        )


def test_one_study_with_a_plain_target_gets_bounds_and_a_caution(certify_frame):
    frame = generate_rods(1, 4, rows_per_study=40).assign(load=lambda rows: np.log(rows["load"]))
    model = fc.fit(certify_frame(frame, SCHEMA + "model: {transform: none}"))
    assert model.metrics.at["all", "rmse"] < 2 * NOISE_STD
    with pytest.warns(UserWarning, match="its own laboratories"):
        assert model.predict(frame)["lower"].min() < 0
    with pytest.raises(fc.FrpcurateError, match="cannot use own tests"):
        model.predict(frame, own_tests=frame[:2])


def test_too_few_specimens_raise(certify_frame):
    with pytest.raises(fc.FrpcurateError, match="8 distinct specimens"):
        fc.fit(certify_frame(generate_rods(4, 5, rows_per_study=2)))


def test_likelihood_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    batch = StudyBatch.from_rows(rng.normal(size=(30, 2)), rng.normal(size=30), np.arange(30) // 5)
    log_params = rng.normal(size=11)

    def compute_loss(point):
        return CompositeKernel.from_log_params(point).compute_loss(batch)

    expected = approx_fprime(log_params, lambda point: compute_loss(point)[0], 1e-7)
    assert compute_loss(log_params)[1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("inducing_point_count", "tolerance"), [(500, 1e-5), (40, 0.05)])
def test_sparse_process_matches_the_exact_process(monkeypatch, inducing_point_count, tolerance):
    monkeypatch.setattr(process, "MAX_BATCH_ROWS", 12)
    monkeypatch.setattr(process, "MAX_INDUCING_POINTS", inducing_point_count)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 2))
    y = rng.normal(size=80)
    group = np.arange(80) // 5
    kernel = replace(CompositeKernel.from_log_params(np.zeros(11)), slope_stds=np.ones(2))
    _, out_of_fold, _ = process.SparseGaussianProcess.fit(
        kernel, x, y, group, np.split(np.arange(80), [20]), 0
    )
    shared_covariance = 1 + x @ x.T + kernel.compute_matern_covariance(x, x)
    covariance = shared_covariance + kernel.study_covariance.compute_matrix(x, group)
    expected = covariance[:20, 20:] @ np.linalg.solve(covariance[20:, 20:], y[20:])
    assert out_of_fold[:20, 0] == pytest.approx(expected, abs=tolerance)


@given(st.sampled_from([0.0, 0.25]), st.floats(1e-6, 1e6), st.floats(-50, 50))
def test_box_cox_inverse_is_positive_and_round_trips(power, training_minimum, transformed):
    box_cox = BoxCoxTransform(power, training_minimum)
    value = box_cox.inverse_transform(np.array([transformed]))
    assert value > 0
    assert box_cox.transform(value) == pytest.approx(transformed, abs=1e-9)


def test_bounds_widen_beyond_the_training_range_also_after_saving(model, tmp_path):
    specimens = pd.DataFrame({"size": [30, 30], "second_size": 30, "strength": [35, 100]})
    unwidened_model = replace(model, fitted=replace(model.fitted, feature_range=None))
    widths = []
    for candidate in (fc.load_model(model.save(tmp_path / "model")), unwidened_model):
        predictions = candidate.predict(specimens)
        widths.append(np.log(predictions["upper"] / predictions["lower"]))
    inside_factor, outside_factor = widths[0] / widths[1]
    assert inside_factor == pytest.approx(1)
    assert outside_factor > 2
