"""The scores and their confidence intervals, checked against independent calculations."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

import frpcurate as fc
from frpcurate.modeling.evaluation.bootstrap import ClusterBootstrap
from tests.rods import certify_rods, create_rods

BETWEEN_STUDY_STD = 0.5
WITHIN_STUDY_STD = 0.3
ROWS_PER_STUDY = 8


@pytest.fixture(scope="module")
def rods(tmp_path_factory):
    return certify_rods(create_rods(study_count=20, between_study_std=0.1), tmp_path_factory.mktemp("rods"))


@pytest.fixture(scope="module")
def evaluation(rods):
    learners = {"hierarchical": "hierarchical", "linear": LinearRegression()}
    return fc.evaluate(rods, learners=learners, regimes="grouped", jobs=1)


def test_scores_match_their_definitions(evaluation):
    rows = evaluation.predictions.query("learner == 'hierarchical'")
    scores = evaluation.metrics.iloc[0]
    measured = rows["measured"]
    predicted = rows["predicted"]
    ratio = (predicted / measured)[measured >= 20]
    log_measured = np.log(measured)
    log_lower = np.log(rows["lower"])
    log_upper = np.log(rows["upper"])
    miss_distance = np.abs(log_measured - log_measured.clip(log_lower, log_upper))
    expected = {
        "r2": r2_score(measured, predicted),
        "log_r2": r2_score(log_measured, np.log(predicted)),
        "rmse": root_mean_squared_error(measured, predicted),
        "log_rmse": root_mean_squared_error(log_measured, np.log(predicted)),
        "mae": mean_absolute_error(measured, predicted),
        "squared_correlation": measured.corr(predicted) ** 2,
        "wape": (predicted - measured).abs().sum() / measured.sum(),
        "scatter_index": root_mean_squared_error(measured, predicted) / measured.mean(),
        "ratio_mean": ratio.mean(),
        "ratio_median": ratio.median(),
        "ratio_cov": ratio.std() / ratio.mean(),
        "unconservative": (ratio > 1).mean(),
        "beyond_tolerance": ((predicted - measured).abs() > 10).mean(),
        "coverage_90": measured.between(rows["lower"], rows["upper"]).mean(),
        "coverage_95": measured.between(rows["lower_95"], rows["upper_95"]).mean(),
        "below_characteristic": (measured < rows["lower"]).mean(),
        "width": np.exp(np.median(log_upper - log_lower)),
        "interval_score": np.mean(log_upper - log_lower + 20 * miss_distance),
    }
    assert scores[list(expected)].to_dict() == pytest.approx(expected)
    assert all(scores[f"{name}_low"] <= scores[name] <= scores[f"{name}_high"] for name in expected)
    assert scores["n_ratio"] == len(ratio) < scores["n"]
    assert evaluation.predictions.query("learner == 'linear'")["lower"].isna().all()


def test_only_different_learners_are_told_apart(rods):
    learners = {"linear": LinearRegression(), "duplicate": LinearRegression(), "mean": DummyRegressor()}
    result = fc.evaluate(rods, learners=learners, regimes="grouped", jobs=1)
    comparisons = result.results.rivals.query("metric == 'log_rmse'").set_index("learner")
    assert comparisons["told_apart"].to_dict() == {"duplicate": False, "mean": True}
    assert "linear, but its difference from duplicate is not significant" in result._repr_html_()


def test_row_is_outside_if_any_input_exceeds_the_training_range(rods, evaluation):
    rows = evaluation.predictions.query("learner == 'linear'").reset_index()
    inputs = rods.table[["diameter", "depth", "strength"]]
    for fold, test_rows in rows.groupby("fold"):
        train = inputs[rows["fold"] != fold]
        test = inputs[rows["fold"] == fold]
        expected = ((test < train.min()) | (test > train.max())).any(axis=1)
        assert test_rows["outside"].tolist() == expected.tolist()
    outside = rows[rows["outside"]]
    scores = evaluation.results.extrapolation.query("learner == 'linear' and where == 'outside'").iloc[0]
    assert scores["rmse"] == pytest.approx(root_mean_squared_error(outside["measured"], outside["predicted"]))


def measure_interval_coverage(study_count, trial_count, *, resamples_studies=True):
    """Return how often the RMSE interval contains the true RMSE, for errors that correlate within a study."""
    rng = np.random.default_rng(0)
    study_indices = np.repeat(np.arange(study_count), ROWS_PER_STUDY)
    clusters = study_indices if resamples_studies else np.arange(len(study_indices))
    true_rmse = np.hypot(BETWEEN_STUDY_STD, WITHIN_STUDY_STD)
    is_covered = []
    for seed in range(trial_count):
        study_errors = rng.normal(0, BETWEEN_STUDY_STD, study_count)[study_indices]
        errors = study_errors + rng.normal(0, WITHIN_STUDY_STD, len(study_indices))
        bootstrap = ClusterBootstrap.from_clusters(clusters, seed)
        mse = bootstrap.compute_means({"mse": errors**2}, clusters)["mse"]
        estimate = bootstrap.estimate_interval(np.sqrt(mse))
        is_covered.append(estimate.low <= true_rmse <= estimate.high)
    return np.mean(is_covered)


def test_intervals_cover_the_true_score_despite_correlated_errors():
    assert measure_interval_coverage(study_count=60, trial_count=100) >= 0.88
    assert measure_interval_coverage(study_count=60, trial_count=40, resamples_studies=False) < 0.8


def test_intervals_are_widened_for_few_studies(monkeypatch):
    adjusted = measure_interval_coverage(study_count=10, trial_count=200)
    monkeypatch.setattr("frpcurate.modeling.evaluation.bootstrap.MIN_UNADJUSTED_CLUSTERS", 0)
    assert adjusted > measure_interval_coverage(study_count=10, trial_count=200) + 0.03


@given(st.lists(st.floats(-1e3, 1e3) | st.just(np.nan), min_size=1, max_size=12))
def test_median_ignores_missing_values(values):
    median = ClusterBootstrap(3, seed=0).compute_medians(np.array(values), np.arange(len(values)) % 3)[0]
    assert median == pytest.approx(pd.Series(values).dropna().median(), nan_ok=True)


@pytest.fixture(scope="module")
def bond():
    return fc.audit(fc.example("bond"), rules="bond").certify()


@pytest.fixture(scope="module")
def bond_evaluation(bond):
    return fc.evaluate(bond, learners="tree,moghaddas", regimes="holdout", repeats=4, jobs=1)


def test_bond_example_has_its_stated_counts_statistics_and_noise_floor(bond, bond_evaluation):
    raw = pd.read_csv(fc.example("bond"))
    joint_means = raw["P (kN)"].groupby(raw["Specimen"].str.split("-").str[0]).transform("mean")
    pooled_std = np.sqrt(((raw["P (kN)"] - joint_means) ** 2).sum() / (94 - 60))
    noise = bond_evaluation.results.noise.iloc[0]
    assert bond.synthetic
    assert noise[["tests", "distinct", "rmse"]].tolist() == pytest.approx([94, 60, pooled_std])
    inputs = bond.table[["bf", "bg", "Eftf"]]
    assert inputs.mean().tolist() == pytest.approx([45.5, 7.9, 40.4], abs=0.05)
    assert inputs.std().tolist() == pytest.approx([11.85, 2.486, 25.66], rel=0.005)


def test_holdout_separates_training_and_test_scores(bond_evaluation):
    scores = bond_evaluation.metrics.query("learner == 'tree' and inputs == 'all'").set_index("regime")
    assert scores["n"].to_dict() == {"holdout-training": 48, "holdout": 12, "holdout-repeated": 48}
    assert scores["rmse"]["holdout-training"] < scores["rmse"]["holdout"]
    training_rows = bond_evaluation.variant_predictions.query("regime == 'holdout-training'")
    assert set(training_rows["row"]).isdisjoint(bond_evaluation.predictions["row"])
    split_range = bond_evaluation.results.split_ranges.iloc[0]
    assert split_range["rmse_first"] == pytest.approx(scores["rmse"]["holdout"])
    assert split_range["rmse_min"] < split_range["rmse_median"] < split_range["rmse_max"]


def test_zero_proportion_gets_an_exact_binomial_limit(bond_evaluation):
    scores = bond_evaluation.metrics.query("regime == 'holdout' and learner == 'moghaddas'").iloc[0]
    assert scores["beyond_tolerance"] == 0
    assert scores["beyond_tolerance_high"] == pytest.approx(binomtest(0, 12).proportion_ci().high)


def test_scores_are_repeated_without_post_test_inputs(bond):
    feature_sets = set()

    class FeatureSetSpy(LinearRegression):
        def fit(self, X, y):
            feature_sets.add(tuple(X))
            return super().fit(X, y)

    result = fc.evaluate(bond, learners=[FeatureSetSpy(), "moghaddas"], regimes="random", jobs=1)
    assert feature_sets == {("bf", "bg", "Eftf", "Gf_on", "Gf_out"), ("bf", "bg", "Eftf")}
    assert result.metrics.query("inputs == 'before-test'")["learner"].tolist() == ["FeatureSetSpy"]


def test_design_equation_scores_on_real_beams(shared):
    data = fc.audit(shared / "benchmarks" / "frp-shear.csv", schema="frp-shear").certify()
    result = fc.evaluate(data, learners="aci-440,fib-14", regimes="grouped")
    scores = result.metrics.set_index("learner")
    assert scores["ratio_median"].round(2).to_dict() == {"aci-440": 0.94, "fib-14": 1.44}
    assert scores.loc["aci-440", ["n", "n_zero", "n_log"]].tolist() == [332, 29, 332]
    assert result.results.rivals.set_index("metric")["left_out"].to_dict() == {"log_rmse": 0, "rmse": 0}
