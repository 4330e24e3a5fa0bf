"""Nested grid search against scikit-learn's GridSearchCV, with the same grids, folds, seeds and cores.

Both tune on three folds by study inside each of five outer folds by study, refit, and predict the outer fold.
Both run the outer folds in parallel, which is the faster way to run GridSearchCV on data this small.

    python -m benchmarks.grid_search [LEARNER ...]
"""

import importlib
import sys
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from xgboost import XGBRegressor

import frpcurate
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.encoding import FeatureEncoder
from frpcurate.modeling.learners import create_learner
from frpcurate.modeling.learners.mlp import LEARNING_RATE
from frpcurate.modeling.learners.monotone import infer_monotone_constraints
from frpcurate.modeling.learners.svr import MAX_ITERATIONS_PER_ROW
from frpcurate.modeling.splits import GroupedFolds, create_inner_splits

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "benchmarks"
LEARNER_NAMES = ["ridge", "svr", "mlp", "forest", "xgboost", "xgboost-monotone"]


class NestedCvResult(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    rmse: float


def load_beams():
    """Load the public shear database as a dataset."""
    return Dataset.from_certified(
        frpcurate.audit(DATA_DIRECTORY / "frp-shear.csv", schema="frp-shear").certify()
    )


def create_peer_estimator(name, train, monotone_constraints):
    """Return the scikit-learn estimator and grid that are equivalent to the learner `name`."""
    grid = dict(create_learner(name).spec.get_grid(train.response))
    if name == "forest":
        return RandomForestRegressor(random_state=0), grid
    if name.startswith("xgboost"):
        return XGBRegressor(random_state=0, n_jobs=1, monotone_constraints=monotone_constraints), grid
    if name == "ridge":
        model = Ridge()
    elif name == "svr":
        model = SVR(max_iter=MAX_ITERATIONS_PER_ROW * len(train))
        gammas = [scale**-2 for scale in grid["kernel_scale"]]
        grid = {"C": grid["C"], "epsilon": grid["epsilon"], "gamma": gammas}
    else:
        full_batch_options = {"batch_size": len(train), "shuffle": False, "n_iter_no_change": np.inf}
        model = MLPRegressor(learning_rate_init=LEARNING_RATE, random_state=0, **full_batch_options)
        layer_sizes = [(width, width // 2) for width in grid["width"]]
        grid = {"alpha": grid["alpha"], "max_iter": grid["epochs"], "hidden_layer_sizes": layer_sizes}
    prefix = "model__"
    if name != "ridge":
        model = TransformedTargetRegressor(model, transformer=StandardScaler(), check_inverse=False)
        prefix += "regressor__"
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    return pipeline, {prefix + key: values for key, values in grid.items()}


def predict_with_grid_search_cv(name, train, test):
    """Tune and fit the equivalent of the learner `name` on `train`, and predict the response of `test`."""
    constraints = infer_monotone_constraints(train) if name == "xgboost-monotone" else {}
    encoder = FeatureEncoder.fit(train.inputs[list(constraints or train.inputs)])
    feature_constraints = (
        tuple(constraints[feature.column] for feature in encoder.features) if constraints else None
    )
    estimator, grid = create_peer_estimator(name, train, feature_constraints)
    search = GridSearchCV(estimator, grid, scoring="neg_mean_squared_error", cv=create_inner_splits(train))
    with warnings.catch_warnings(action="ignore"):
        search.fit(encoder.transform(train.inputs), train.response)
        return search.predict(encoder.transform(test.inputs))


def predict_with_frpcurate(name, train, test, seed=0, tuning="grid"):
    """Tune and fit the learner `name` on `train`, and predict the log target of `test`."""
    return np.log(create_learner(name).fit(train, seed, tuning).predict(test))


def measure_fold(predict, name, train, test):
    """Return the errors of `predict` on `test`, and its CPU seconds."""
    start = time.process_time()
    errors = predict(name, train, test) - test.response
    return errors, time.process_time() - start


def run_nested_cv(parallel, predict, name, dataset, seed=0):
    """Run `predict` on the outer folds of `dataset` with the joblib pool `parallel`."""
    splits = GroupedFolds(dataset.group, seed=seed).split()
    folds = [(dataset.take(train), dataset.take(test)) for train, test in splits]
    start = time.perf_counter()
    results = parallel(joblib.delayed(measure_fold)(predict, name, *fold) for fold in folds)
    wall_seconds = time.perf_counter() - start
    errors, cpu_seconds = zip(*results, strict=True)
    return NestedCvResult(wall_seconds, sum(cpu_seconds), np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def warm_up_worker():
    """Import the libraries in a worker, so that no measurement includes that."""
    for module in ("optuna", "sklearn.ensemble", "sklearn.neural_network", "sklearn.svm", "xgboost"):
        importlib.import_module(module)
    time.sleep(1)  # keeps this worker busy, so that the next task goes to another


def format_timings(wall_seconds, cpu_seconds, peer_wall_seconds, peer_cpu_seconds):
    """Format the table cells with both wall times, their ratio and the ratio of the CPU times."""
    ratios = f"{peer_wall_seconds / wall_seconds:.1f} | {peer_cpu_seconds / cpu_seconds:.1f}"
    return f"{wall_seconds:.1f} | {peer_wall_seconds:.1f} | {ratios}"


def main():
    dataset = load_beams()
    total_timings = np.zeros(4)
    print(f"{len(dataset)} beams, {joblib.cpu_count()} cores\n")
    print("| Learner | Ours (s) | GridSearchCV (s) | Ratio | CPU ratio | Our log RMSE | Its log RMSE |")
    print("|---|---|---|---|---|---|---|")
    with joblib.Parallel(n_jobs=-1) as parallel:
        parallel(joblib.delayed(warm_up_worker)() for _ in range(joblib.cpu_count()))
        for name in sys.argv[1:] or LEARNER_NAMES:
            result = run_nested_cv(parallel, predict_with_frpcurate, name, dataset)
            peer = run_nested_cv(parallel, predict_with_grid_search_cv, name, dataset)
            timings = [result.wall_seconds, result.cpu_seconds, peer.wall_seconds, peer.cpu_seconds]
            total_timings += timings
            print(
                f"| {name} | {format_timings(*timings)} | {result.rmse:.4f} | {peer.rmse:.4f} |", flush=True
            )
    print(f"| all | {format_timings(*total_timings)} | | |")


if __name__ == "__main__":
    main()
