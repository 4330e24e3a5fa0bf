"""Bayesian search with Optuna's tree-structured Parzen estimator (TPE), and early stopping of trials."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy import optuna

from frpcurate.core.arrays import FloatArray
from frpcurate.core.progress import track_progress
from frpcurate.modeling.learner import Params
from frpcurate.modeling.learners.estimator_spec import EstimatorSpec, ParamRange
from frpcurate.modeling.tuning.cross_validation import InnerFold, iter_validation_scores

# The number of folds in reference 2 of docs/references.md, and MATLAB's default number of trials.
BAYES_FOLD_COUNT = 5
TRIAL_COUNT = 30
# Trials before the TPE takes over. Few are needed, since the first uses conventional hyperparameters.
STARTUP_TRIAL_COUNT = 5
# Checkpoints over which a trial's rate of improvement is averaged, so that one noisy score cannot stop it.
IMPROVEMENT_WINDOW = 2
# The fraction of its recent rate of improvement that a trial is assumed to sustain until its last round.
IMPROVEMENT_DECAY = 0.5
# The largest ratio of a trial's projected score to its own best score at which training continues.
LOSS_TOLERANCE = 1.01


def run_bayes_search(
    spec: EstimatorSpec, folds: Sequence[InnerFold], learner_name: str, y: FloatArray, seed: int
) -> list[Params]:
    """Return the hyperparameters of each distinct successful trial, with its RMSE on `folds` as `score`.

    The number of trees or epochs is not sampled: each trial takes the best one on its learning curve.
    """
    space: dict[str, Any] = dict(spec.get_search_space(y))
    checkpoints = None
    if spec.checkpoint_interval:
        round_range = space.pop(spec.warm_start_param)
        checkpoints = range(round_range.low, round_range.high + 1, spec.checkpoint_interval)
    distributions = {name: _create_distribution(domain) for name, domain in space.items()}

    history: list[Params] = []
    scores: dict[Params, float] = {}
    with _suppress_optuna_info():
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=STARTUP_TRIAL_COUNT)
        study = optuna.create_study(sampler=sampler)
        study.enqueue_trial(dict(spec.initial_params))
        for _ in track_progress(range(TRIAL_COUNT), f"Tuning {learner_name}"):
            trial = study.ask(distributions)
            params = frozendict(trial.params)
            if params not in scores:
                best_score = min(scores.values(), default=np.inf)
                if checkpoints:
                    score, round_count = _score_with_early_stopping(
                        spec, folds, params, checkpoints, best_score
                    )
                    result = {**params, spec.warm_start_param: round_count, "score": score}
                else:
                    score = _score_with_fold_pruning(spec, folds, params, best_score)
                    result = {**params, "score": score}
                scores[params] = score
                if np.isfinite(score):
                    history.append(result)
            study.tell(trial, scores[params])
    return history


def _score_with_early_stopping(
    spec: EstimatorSpec, folds: Sequence[InnerFold], params: Params, checkpoints: range, best_score: float
) -> tuple[float, int]:
    """Return the lowest RMSE of `params` over `checkpoints`, and the number of rounds that gives it.

    Training stops once the score projected to the last checkpoint is worse than `best_score`, or than the
    trial's own best by more than `LOSS_TOLERANCE`.
    """
    learning_curve: list[float] = []
    for score in iter_validation_scores(spec, folds, params, checkpoints):
        learning_curve.append(score)
        if len(learning_curve) == 1:
            continue
        window = learning_curve[-1 - IMPROVEMENT_WINDOW :]
        improvement_rate = (window[0] - score) / (len(window) - 1)
        remaining_count = len(checkpoints) - len(learning_curve)
        projected_score = score - IMPROVEMENT_DECAY * improvement_rate * remaining_count
        if projected_score > min(best_score, LOSS_TOLERANCE * min(learning_curve)):
            break
    return min(zip(learning_curve, checkpoints, strict=False), default=(np.inf, 0))


def _score_with_fold_pruning(
    spec: EstimatorSpec, folds: Sequence[InnerFold], params: Params, best_score: float
) -> float:
    """Return the RMSE of `params` over the folds evaluated.

    Evaluation stops once zero error on the remaining `folds` could not improve on `best_score`.
    """
    mean_squared_errors: list[float] = []
    for fold in folds:
        fold_scores = iter_validation_scores(spec, [fold], params, [params[spec.warm_start_param]])
        mean_squared_errors.append(next(fold_scores, np.inf) ** 2)
        if sum(mean_squared_errors) >= len(folds) * best_score**2:
            break
    return float(np.sqrt(np.mean(mean_squared_errors)))


def _create_distribution(domain: ParamRange | Sequence[str]) -> optuna.distributions.BaseDistribution:
    """Convert the `domain` of one hyperparameter to an Optuna distribution."""
    if not isinstance(domain, ParamRange):
        return optuna.distributions.CategoricalDistribution(domain)
    if isinstance(domain.low, int) and isinstance(domain.high, int):
        return optuna.distributions.IntDistribution(domain.low, domain.high, log=domain.log)
    return optuna.distributions.FloatDistribution(domain.low, domain.high, log=domain.log)


@contextmanager
def _suppress_optuna_info() -> Iterator[None]:
    """Set Optuna's log level to WARNING inside the context."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
