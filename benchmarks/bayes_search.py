"""Bayesian tuning of XGBoost against Optuna's defaults, with the same space, trials, folds and cores.

Each tuner uses five folds by study inside each of five outer folds by study, refits, and predicts the outer
fold. Optuna runs twice: without pruning, and with its default pruner, to which it reports after each fold.

    python -m benchmarks.bayes_search [SEED]
"""

import sys
from functools import partial

import joblib
import numpy as np
import optuna
import pandas as pd
from xgboost import XGBRegressor

from benchmarks.grid_search import (
    DATA_DIRECTORY,
    load_beams,
    predict_with_frpcurate,
    run_nested_cv,
    warm_up_worker,
)
from frpcurate.config.schema import Schema
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.encoding import FeatureEncoder
from frpcurate.modeling.learners import create_learner
from frpcurate.modeling.splits import create_inner_splits
from frpcurate.modeling.tuning.bayes import BAYES_FOLD_COUNT, TRIAL_COUNT

IDENTIFIER_COLUMN_COUNT = 4


def load_field_dataset(field):
    """Load a database of `field` unaudited. Its columns are identifiers, then inputs, then the target."""
    frame = pd.read_csv(DATA_DIRECTORY / "pairs" / field / "a.csv")
    *inputs, target = frame.columns[IDENTIFIER_COLUMN_COUNT:]
    columns = {name: {} for name in inputs} | {target: {"role": "target"}}
    return Dataset.from_frame(frame, Schema(name=field, columns=columns), field).select_fittable_rows()


def predict_with_optuna(name, train, test, seed, prune):
    """Tune XGBoost on `train` over the space of the learner `name`, and predict the response of `test`."""
    encoder = FeatureEncoder.fit(train.inputs)
    x = encoder.transform(train.inputs)
    y = train.response
    folds = create_inner_splits(train, seed, BAYES_FOLD_COUNT)
    space = create_learner(name).spec.get_search_space(y)
    create_model = partial(XGBRegressor, random_state=seed, n_jobs=1)

    def score_trial(trial):
        suggest = {int: trial.suggest_int, float: trial.suggest_float}
        params = {
            key: suggest[type(domain.low)](key, domain.low, domain.high) for key, domain in space.items()
        }
        mean_squared_errors = []
        for step, (training_rows, validation_rows) in enumerate(folds):
            model = create_model(**params).fit(x[training_rows], y[training_rows])
            mean_squared_errors.append(np.mean((model.predict(x[validation_rows]) - y[validation_rows]) ** 2))
            trial.report(np.mean(mean_squared_errors), step)
            if prune and trial.should_prune():
                raise optuna.TrialPruned
        return np.mean(mean_squared_errors)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(score_trial, TRIAL_COUNT)
    return create_model(**study.best_params).fit(x, y).predict(encoder.transform(test.inputs))


TUNERS = {
    "frpcurate": partial(predict_with_frpcurate, tuning="bayes"),
    "Optuna": partial(predict_with_optuna, prune=False),
    "Optuna, pruning": partial(predict_with_optuna, prune=True),
}


def main():
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    print(f"{TRIAL_COUNT} trials, {joblib.cpu_count()} cores, seed {seed}\n")
    print("| Data | Tuner | Seconds | Times ours | CPU, times ours | Held-out log RMSE |")
    print("|---|---|---|---|---|---|")
    with joblib.Parallel(n_jobs=-1) as parallel:
        parallel(joblib.delayed(warm_up_worker)() for _ in range(joblib.cpu_count()))
        for dataset in (load_beams(), load_field_dataset("frp-flexure")):
            results = {
                tuner: run_nested_cv(parallel, partial(predict, seed=seed), "xgboost", dataset, seed)
                for tuner, predict in TUNERS.items()
            }
            reference = results["frpcurate"]
            for tuner, result in results.items():
                wall_ratio = result.wall_seconds / reference.wall_seconds
                cpu_ratio = result.cpu_seconds / reference.cpu_seconds
                timings = f"{result.wall_seconds:.1f} | {wall_ratio:.1f} | {cpu_ratio:.1f}"
                print(f"| {dataset.name} ({len(dataset)}) | {tuner} | {timings} | {result.rmse:.3f} |")


if __name__ == "__main__":
    main()
