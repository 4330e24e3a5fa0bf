"""The tuned learners, custom estimators and design equations as learners."""

import io
import json
import pickle
import zipfile
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

import frpcurate as fc
from benchmarks.grid_search import predict_with_grid_search_cv
from frpcurate.config.schema import Schema
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.encoding import FeatureEncoder
from frpcurate.modeling.learners import create_learner
from frpcurate.modeling.learners.tree_ensemble import TreeEnsemble
from frpcurate.modeling.splits import GroupedFolds
from frpcurate.modeling.tuning import bayes
from tests.short_searches import shorten_grids

TUNED_LEARNER_NAMES = ["ridge", "svr", "mlp", "forest", "xgboost", "xgboost-monotone", "gp", "tree"]
COLUMNS = {
    "a": {"monotone": "increasing"},
    "b": {"monotone": "decreasing"},
    "c": {},
    "kind": {"levels": ["x", "y", "z"]},
    "load": {"role": "target"},
}
SCHEMA = Schema(name="synthetic", columns=COLUMNS, model={"derived": {"ratio": "a / b", "product": "a * b"}})


def generate_frame(row_count=90, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(1, 3, (row_count, 3)), columns=list("abc"))
    frame["kind"] = rng.choice(list("xyz"), row_count)
    frame["study"] = np.arange(row_count) // 6
    noise_factor = np.exp(noise * rng.normal(size=row_count))
    return frame.assign(load=frame.a**2 / frame.b * np.where(frame.kind == "x", 15, 10) * noise_factor)


def create_dataset(frame, schema=SCHEMA):
    return Dataset.from_frame(frame, schema)


TRAIN = create_dataset(generate_frame())
TEST = create_dataset(generate_frame(40, seed=1))


@pytest.fixture(autouse=True)
def shorten_searches(monkeypatch):
    """Divide the round counts of the grids by ten, and run two Bayesian trials."""
    shorten_grids(monkeypatch)
    monkeypatch.setattr(bayes, "TRIAL_COUNT", 2)


@cache
def fit_cached(name):
    return create_learner(name).fit(TRAIN)


def compute_log_rmse(model, dataset=TEST):
    return np.sqrt(np.mean((np.log(model.predict(dataset.mask_target())) - dataset.response) ** 2))


@pytest.mark.parametrize("name", TUNED_LEARNER_NAMES)
def test_learner_refits_with_the_best_params(name):
    model = fit_cached(name)
    assert compute_log_rmse(model) < 0.6 * TEST.response.std()
    assert {**model.settings, "score": min(trial["score"] for trial in model.history)} in model.history


@pytest.mark.parametrize("name", ["ridge", "svr", "mlp", "forest", "xgboost", "xgboost-monotone"])
def test_warm_started_search_matches_grid_search_cv(name):
    assert np.log(fit_cached(name).predict(TEST)) == pytest.approx(
        predict_with_grid_search_cv(name, TRAIN, TEST), abs=1e-4
    )


def test_grid_search_stops_at_the_first_rise_of_the_score():
    noisy_dataset = create_dataset(generate_frame(noise=2))
    trials = pd.DataFrame(create_learner("svr").fit(noisy_dataset).history)
    curves = [curve.to_numpy() for _, curve in trials.groupby(["kernel_scale", "epsilon"])["score"]]
    shortened_curves = [curve for curve in curves if len(curve) < 4]
    assert len(curves) == 12
    assert shortened_curves
    assert all(curve[-1] > curve[-2] for curve in shortened_curves)
    assert all((np.diff(curve[:-1]) <= 0).all() for curve in curves)


@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("squared-exponential", kernels.RBF(3)),
        ("exponential", kernels.Matern(3, nu=0.5)),
        ("matern-3/2", kernels.Matern(3, nu=1.5)),
        ("matern-5/2", kernels.Matern(3, nu=2.5)),
        ("rational-quadratic", kernels.RationalQuadratic(3)),
    ],
)
@pytest.mark.parametrize("basis", ["zero", "constant", "linear"])
def test_gaussian_process_matches_scikit_learn(name, kernel, basis):
    params = {"basis": basis, "kernel": name, "lengths": "isotropic", "kernel_scale": 3.0, "sigma": 0.2}
    model = create_learner("gp").refit(TRAIN, params)
    y = TRAIN.response
    # A basis is the limit of a kernel as its variance tends to infinity.
    kernel_by_basis = {"zero": np.mean(y**2) / y.var() * kernel, "constant": kernel + 1e6}
    kernel = kernel_by_basis.get(basis, kernel + 1e6 * kernels.DotProduct())
    reference = GaussianProcessRegressor(kernel, alpha=0.2**2, optimizer=None)
    x = model.encoder.transform(TRAIN.inputs, standardize=True)
    x_test = model.encoder.transform(TEST.inputs, standardize=True)
    assert np.log(model.predict(TEST)) == pytest.approx(reference.fit(x, y).predict(x_test), abs=1e-4)


def test_irrelevant_input_gets_a_longer_length_scale():
    model = create_learner("gp").refit(TRAIN, create_learner("gp").spec.initial_params)
    scales = dict(zip(model.encoder.feature_names, model.predictor.length_scales, strict=True))
    assert scales["c"] > 2 * scales["a"]


@pytest.mark.parametrize("library", [ExtraTreesRegressor(7), XGBRegressor(n_estimators=20, n_jobs=1)])
def test_tree_ensemble_matches_its_library_even_on_a_threshold(library):
    x = FeatureEncoder.fit(TRAIN.inputs).transform(TRAIN.inputs)
    library.set_params(random_state=0).fit(x, TRAIN.response)
    is_xgboost = isinstance(library, XGBRegressor)
    trees = (
        TreeEnsemble.from_xgboost(library.get_booster())
        if is_xgboost
        else TreeEnsemble.from_sklearn(library.estimators_)
    )
    on_threshold = trees.threshold[~trees.is_leaf][:200, None].repeat(x.shape[1], axis=1)
    rows = np.concatenate([x, on_threshold, np.nextafter(on_threshold, np.inf)]).astype(float)
    assert trees.predict(rows) == pytest.approx(library.predict(rows), abs=1e-5)


@pytest.mark.parametrize("feature_count", [1, 2, 70])
@pytest.mark.parametrize("distinct_count", [1, 2, 8, 9])
def test_tree_ensemble_predicts_with_any_number_of_features_and_thresholds(feature_count, distinct_count):
    x = np.zeros((distinct_count, feature_count))
    x[:, feature_count // 2] = np.arange(distinct_count)
    forest = RandomForestRegressor(2, bootstrap=False).fit(x, np.arange(distinct_count) ** 2)
    rows = np.concatenate([x - 100, x, x + 0.5, x + 100])
    assert TreeEnsemble.from_sklearn(forest.estimators_).predict(rows) == pytest.approx(forest.predict(rows))


@pytest.mark.parametrize("name", TUNED_LEARNER_NAMES)
def test_a_saved_model_predicts_the_same(name, tmp_path):
    fit_cached(name).save(tmp_path)
    loaded = create_learner(name).load(tmp_path)
    assert np.array_equal(loaded.predict(TEST), fit_cached(name).predict(TEST))
    assert (loaded.settings, list(loaded.history)) == (
        fit_cached(name).settings,
        list(fit_cached(name).history),
    )
    assert loaded.predict(TEST.take(np.array([], int))).shape == (0,)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda arrays: {"children": np.zeros_like(arrays["children"])},
        lambda arrays: {"children": arrays["children"] + 10**9},
        lambda arrays: {"children": -arrays["children"]},
        lambda arrays: {"feature": np.where(arrays["feature"] == 1, 99, arrays["feature"])},
        lambda arrays: {"feature": -arrays["feature"]},
        lambda arrays: {"value": arrays["value"][:-1]},
        lambda arrays: {"value": arrays["value"].astype(object)},
        lambda arrays: {"value": arrays["value"] * np.nan},
        lambda arrays: {"roots": arrays["roots"].astype(str)},
        lambda arrays: {"cover": 0 * arrays["cover"]},
        lambda arrays: {"extra": np.ones(1)},
    ],
)
def test_corrupt_arrays_raise(corrupt, tmp_path):
    fit_cached("forest").save(tmp_path)
    arrays = dict(np.load(tmp_path / "learner.npz"))
    np.savez(tmp_path / "learner.npz", **arrays | corrupt(arrays))
    with pytest.raises(fc.FrpcurateError, match="intact forest model"):
        create_learner("forest").load(tmp_path)


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short", pickle.dumps([1])])
def test_invalid_npz_file_raises(content, tmp_path):
    fit_cached("ridge").save(tmp_path)
    (tmp_path / "learner.npz").write_bytes(content)
    with pytest.raises(fc.FrpcurateError, match="intact ridge model"):
        create_learner("ridge").load(tmp_path)


def test_excessive_compression_ratio_raises(tmp_path):
    fit_cached("ridge").save(tmp_path)
    zeros = io.BytesIO()
    np.save(zeros, np.zeros(3_000_000))
    with zipfile.ZipFile(tmp_path / "learner.npz", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("slopes.npy", zeros.getvalue())
    with pytest.raises(fc.FrpcurateError, match="would unpack to"):
        create_learner("ridge").load(tmp_path)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    fit_cached("ridge").save(tmp_path)
    path = tmp_path / "learner.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(fc.FrpcurateError, match="Upgrade"):
        create_learner("ridge").load(tmp_path)


def test_monotone_boosting_holds_through_derived_inputs():
    noisy = create_dataset(generate_frame(noise=1))

    def count_violations(name, column, sign):
        model = create_learner(name).refit(noisy, {"n_estimators": 60})
        sweep_frame = generate_frame(10, seed=2).merge(
            pd.DataFrame({"step": np.linspace(1, 3, 30)}), how="cross"
        )
        predicted = model.predict(create_dataset(sweep_frame.assign(**{column: sweep_frame.step})))
        return (sign * np.diff(predicted.reshape(10, 30)) < -1e-9).sum()

    for column, sign in (("a", 1), ("b", -1)):
        assert (
            count_violations("xgboost-monotone", column, sign)
            == 0
            < count_violations("xgboost", column, sign)
        )


@pytest.mark.parametrize("name", ["ridge", "svr", "gp", "tree", "xgboost"])
def test_bayesian_search_stays_in_its_space_and_is_reproducible(name):
    learner = create_learner(name)
    model = learner.fit(TRAIN, 3, "bayes")
    space = learner.spec.get_search_space(TRAIN.response)
    assert len(model.history) > 1
    assert model.history == learner.fit(TRAIN, 3, "bayes").history
    assert compute_log_rmse(model) < 0.6 * TEST.response.std()
    for trial in model.history:
        assert trial.keys() == {*space, "score"}
        for param_name, domain in space.items():
            value = trial[param_name]
            assert value in domain if isinstance(domain, tuple) else domain.low <= value <= domain.high


def test_bayesian_trial_score_matches_an_independent_refit():
    learner = create_learner("xgboost")
    trial = learner.fit(TRAIN, 0, "bayes").history[-1]
    params = {name: value for name, value in trial.items() if name != "score"}
    folds = GroupedFolds(TRAIN.group).split()
    errors = [
        compute_log_rmse(learner.refit(TRAIN.take(train), params), TRAIN.take(test)) ** 2
        for train, test in folds
    ]
    assert np.sqrt(np.mean(errors)) == pytest.approx(trial["score"], abs=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["svr", "gp"])
def test_search_tolerates_extreme_params(name, monkeypatch):
    extreme_params = {
        "svr": {"kernel": "cubic", "kernel_scale": 1e-3, "C": 1e3},
        "gp": {"kernel_scale": 65.3, "sigma": 1e-4},
    }
    spec = create_learner(name).spec
    monkeypatch.setattr(type(spec), "initial_params", spec.initial_params | extreme_params[name])
    assert np.isfinite(create_learner(name).fit(TRAIN, 0, "bayes").predict(TEST)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TUNED_LEARNER_NAMES)
def test_degenerate_training_rows_give_finite_predictions(name):
    degenerate = generate_frame(5).assign(c=1.0, study="one", a=[1, 2, np.nan, 2, 3], kind="x", load=7.0)
    assert create_learner(name).fit(create_dataset(degenerate)).predict(TEST) == pytest.approx(7, rel=0.5)


def test_too_few_distinct_rows_raise():
    with pytest.raises(fc.FrpcurateError, match="Add specimens that differ"):
        create_learner("ridge").fit(create_dataset(generate_frame(2)))


@pytest.mark.parametrize(
    ("requested", "expected_message"),
    [("xgbost", "mean 'xgboost'"), (Ridge, r"Ridge\(\)"), (3, "scikit-learn regressor")],
)
def test_invalid_learner_raises(requested, expected_message):
    with pytest.raises(fc.FrpcurateError, match=expected_message):
        create_learner(requested)


def test_custom_search_is_grouped_by_study_and_not_mutated(tmp_path):
    pipeline = make_pipeline(StandardScaler(), GridSearchCV(Ridge(), {"alpha": np.array([0.1, 1e4])}, cv=4))
    model = create_learner(pipeline).fit(TRAIN)
    folds = model.estimator[-1].cv
    assert [set(TRAIN.group[train]) & set(TRAIN.group[test]) for train, test in folds] == [set()] * 4
    assert json.dumps(model.settings) == '{"alpha": 0.1}'
    assert compute_log_rmse(model) < 0.2
    assert pipeline[-1].cv == 4
    with pytest.raises(fc.FrpcurateError, match="only as a pickle"):
        model.save(tmp_path)


def test_custom_estimator_is_seeded_and_gets_imputed_inputs():
    learner = create_learner(ExtraTreesRegressor(3))
    incomplete = create_dataset(generate_frame(3).assign(a=np.nan, kind="new"))
    assert np.array_equal(learner.fit(TRAIN, 1).predict(TEST), learner.fit(TRAIN, 1).predict(TEST))
    assert np.isfinite(create_learner(LinearRegression()).fit(TRAIN).predict(incomplete)).all()


def create_slab_dataset(columns=(), **equations):
    units = {"fc": "psi", "d": "in", "c1": "m", "rho": "%"}
    column_specs = {name: {"unit": unit} for name, unit in units.items()} | {"shape": {"type": "text"}}
    column_specs |= {"V": {"role": "target", "unit": "MN"}} | dict(columns)
    schema = Schema(name="slabs", columns=column_specs, model={"equations": equations})
    frame = pd.DataFrame({"fc": 30 * 145.037738, "d": 200 / 25.4, "c1": 0.3, "rho": 1, "shape": ["s", "c"]})
    return create_dataset(frame, schema)


def test_an_equation_converts_units_and_takes_expressions():
    dataset = create_slab_dataset(**{"en-1992": {"circular": "shape = 'c'"}})
    assert create_learner("en-1992").fit(dataset).predict(dataset) == pytest.approx([0.830736, 0.773123])


@pytest.mark.parametrize(
    ("dataset", "expected_message"),
    [
        (lambda: create_slab_dataset(), "does not list"),
        (lambda: create_slab_dataset(**{"en-1992": {"circulr": "1"}}), "mean 'circular'"),
        (lambda: create_slab_dataset(**{"en-1992": {"circular": "shape"}}), "is text"),
        (lambda: create_slab_dataset({"d": {}}, **{"en-1992": {}}), "needs 'd' in mm"),
        (lambda: create_slab_dataset({"d": {"unit": "kN"}}, **{"en-1992": {}}), "cannot use the column 'd'"),
        (
            lambda: replace(s := create_slab_dataset(**{"en-1992": {}}), columns=s.columns[["fc", "d"]]),
            "named 'rho'",
        ),
    ],
)
def test_equation_that_mismatches_its_schema_raises(dataset, expected_message):
    with pytest.raises(fc.FrpcurateError, match=expected_message):
        create_learner("en-1992").fit(dataset())


def test_design_equations_on_the_real_beams(shared):
    beams = create_dataset(pd.read_csv(shared / "benchmarks/frp-shear.csv"), fc.load_schema("frp-shear"))
    aci, fib = (create_learner(name).predict(beams) / beams.target for name in ("aci-440", "fib-14"))
    assert [np.median(ratio[beams.target >= 5]).round(2) for ratio in (aci, fib)] == [0.94, 1.44]
    flagged = next(
        mask for message, mask in create_learner("aci-440").flags(beams).items() if "zero" in message
    )
    assert (aci == 0).sum() == 29
    assert np.array_equal(flagged, aci == 0)
