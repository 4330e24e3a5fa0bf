"""Paired differences: between learners in one case, and between cases for one learner."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.config.model_options import ModelOptions
from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.evaluation.bootstrap import ClusterBootstrap
from frpcurate.modeling.evaluation.cases import (
    ALL_INPUTS,
    BEFORE_TEST,
    CASE_COLUMNS,
    EvaluationCase,
    PredictionsByCase,
)
from frpcurate.modeling.evaluation.metrics import (
    compute_log_errors,
    get_ranking_metric,
    resample_mean_scores,
    select_row_clusters,
)
from frpcurate.modeling.possible_range import get_scored_predictions

LEARNER_COMPARISON_COLUMNS = [
    *CASE_COLUMNS,
    "metric",
    "best",
    "learner",
    "n",
    "left_out",
    "gap",
    "gap_low",
    "gap_high",
    "told_apart",
]
CASE_COMPARISON_COLUMNS = [
    "question",
    "regime",
    "data",
    "learner",
    "metric",
    "before",
    "after",
    "change",
    "change_low",
    "change_high",
    "told_apart",
]
# The regimes before and after each change of protocol, by the value of the `question` column.
REGIME_CHANGES = frozendict(
    {
        "grouping": ("random", "grouped"),
        "shared-studies": ("transfer", "transfer-new-studies"),
        "naive-pooling": ("pooled", "pooled-naive"),
    }
)


class _CasePair(NamedTuple):
    """Two cases that differ in the one respect that `question` names."""

    question: str
    data: str
    before: EvaluationCase
    after: EvaluationCase


def compare_learners(predictions: PredictionsByCase, options: ModelOptions, seed: int) -> pd.DataFrame:
    """Return each learner's excess error over the best learner, on the rows that both predict.

    A logged target is also compared in its own unit.
    """
    records = [
        case.to_record() | record
        for case, rows_by_learner in predictions.items()
        if case.is_scored
        for metric in dict.fromkeys([get_ranking_metric(options), "rmse"])
        for record in _compare_with_best(rows_by_learner, metric, seed)
    ]
    return pd.DataFrame(records, columns=LEARNER_COMPARISON_COLUMNS)


def _compare_with_best(
    rows_by_learner: Mapping[str, pd.DataFrame], metric: str, seed: int
) -> Iterator[dict[str, object]]:
    """Yield a record for each learner but the best, with its paired difference in `metric`."""
    losses = {name: _compute_squared_errors(rows, metric) for name, rows in rows_by_learner.items()}
    losses = {name: loss for name, loss in losses.items() if not np.isnan(loss).all()}
    if len(losses) <= 1:
        return
    # Fewer missing predictions rank first, so that a learner gains nothing by omitting difficult rows.
    best = min(losses, key=lambda name: (np.isnan(losses[name]).sum(), np.nanmean(losses[name])))
    best_loss = losses.pop(best)
    terms = {f"own {name}": np.where(np.isfinite(best_loss), loss, np.nan) for name, loss in losses.items()}
    terms |= {f"best {name}": np.where(np.isfinite(loss), best_loss, np.nan) for name, loss in losses.items()}
    clusters = select_row_clusters(rows_by_learner[best])[0]
    bootstrap = ClusterBootstrap.from_clusters(clusters, seed)
    means = bootstrap.compute_means(terms, clusters)
    for name in losses:
        gap = bootstrap.estimate_interval(np.sqrt(means[f"own {name}"]) - np.sqrt(means[f"best {name}"]))
        unpaired_count = int(np.isnan(terms[f"own {name}"]).sum())
        yield {
            "metric": metric,
            "best": best,
            "learner": name,
            "n": len(clusters) - unpaired_count,
            "left_out": unpaired_count,
            **gap.to_record("gap"),
            "told_apart": gap.excludes_zero,
        }


def compare_cases(predictions: PredictionsByCase, options: ModelOptions, seed: int) -> pd.DataFrame:
    """Return the effect of each change of protocol on each learner's scores."""
    records = [
        {"question": pair.question, "regime": pair.before.regime, "data": pair.data, "learner": learner}
        | record
        for pair in _list_case_pairs(predictions)
        for learner, rows in predictions[pair.before].items()
        if learner in predictions[pair.after]
        for record in _compare_scores(rows, predictions[pair.after][learner], options, seed)
    ]
    return pd.DataFrame(records, columns=CASE_COMPARISON_COLUMNS)


def _compare_scores(
    rows_before: pd.DataFrame, rows_after: pd.DataFrame, options: ModelOptions, seed: int
) -> Iterator[dict[str, object]]:
    """Yield the change in the ranking error and in R2, from resamples that both sets of rows share."""
    cluster_columns = ["group", "replicate"]
    clusters = select_row_clusters(pd.concat([rows_before[cluster_columns], rows_after[cluster_columns]]))[0]
    bootstrap = ClusterBootstrap.from_clusters(clusters, seed)
    before = resample_mean_scores(rows_before, clusters[: len(rows_before)], bootstrap, options)
    after = resample_mean_scores(rows_after, clusters[len(rows_before) :], bootstrap, options)
    for metric in (get_ranking_metric(options), "r2"):
        change = bootstrap.estimate_interval(after[metric] - before[metric])
        yield {
            "metric": metric,
            "before": before[metric][0],
            "after": after[metric][0],
            **change.to_record("change"),
            "told_apart": change.excludes_zero,
        }


def _list_case_pairs(predictions: PredictionsByCase) -> Iterator[_CasePair]:
    """Yield each pair of cases in `predictions` that isolates one change of protocol."""
    for case in predictions:
        for question, (regime_before, regime_after) in REGIME_CHANGES.items():
            changed_case = EvaluationCase(regime_after, case.data)
            if case.matches_regime(regime_before) and changed_case in predictions:
                yield _CasePair(question, case.data, case, changed_case)
        if case.inputs == BEFORE_TEST:
            yield _CasePair(BEFORE_TEST, case.data, case._replace(inputs=ALL_INPUTS), case)
    if control_cases := [case for case in predictions if case.matches_regime("control")]:
        yield _CasePair("transcription", "shared specimens", control_cases[0], control_cases[1])


def _compute_squared_errors(rows: pd.DataFrame, metric: str) -> FloatArray:
    """Return each row's squared error on the scale of `metric`, which is "rmse" or "log_rmse"."""
    measured: FloatArray = rows["measured"].to_numpy()
    predicted = get_scored_predictions(rows)
    if metric == "log_rmse":
        return compute_log_errors(predicted, measured) ** 2
    return (predicted - measured) ** 2
