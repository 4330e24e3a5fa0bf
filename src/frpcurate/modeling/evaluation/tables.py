"""The summary tables of an evaluation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from frpcurate.config.model_options import ModelOptions
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.evaluation.cases import CASE_COLUMNS, EvaluationCase, PredictionsByCase
from frpcurate.modeling.evaluation.fits import FitTask
from frpcurate.modeling.evaluation.metrics import compute_scores, get_ranking_metric
from frpcurate.modeling.evaluation.runner import TaskResult
from frpcurate.modeling.possible_range import get_scored_predictions

# The quantile level of the absolute error, by output column.
ERROR_QUANTILE_LEVELS = frozendict(half=0.5, nine_in_ten=0.9)
MISSING_LEVEL = "(missing)"
EXTRAPOLATION_SCORES = ("r2", "rmse", "log_rmse", "ratio_mean")


def tabulate_metrics(predictions: PredictionsByCase, options: ModelOptions, seed: int) -> pd.DataFrame:
    """Return all scores of each case and learner.

    `best` marks the fitted learner with the least error in each case, or the best equation if none is fitted.
    """
    table = pd.DataFrame(
        {**case.to_record(), "learner": learner, "equation": learner in options.equations}
        | compute_scores(rows, options, seed)
        for case, rows_by_learner in predictions.items()
        for learner, rows in rows_by_learner.items()
    )
    ranked = table.sort_values(["equation", "n_unpredicted", get_ranking_metric(options)], kind="stable")
    table.insert(table.columns.get_loc("equation") + 1, "best", ~ranked.duplicated(CASE_COLUMNS))
    return table


def tabulate_error_quantiles(
    rows_by_learner: Mapping[str, pd.DataFrame], options: ModelOptions
) -> pd.DataFrame:
    """Return quantiles of each learner's absolute error, which is a factor if the target is logged."""
    quantiles = {}
    for learner, rows in rows_by_learner.items():
        predicted = get_scored_predictions(rows)
        measured = rows["measured"]
        if options.transform == "log":
            ratio = predicted.clip(min=0) / measured.where(measured > 0)
            error = np.maximum(ratio, 1 / ratio)
        else:
            error = (predicted - measured).abs()
        quantiles[learner] = error.quantile(
            list(ERROR_QUANTILE_LEVELS.values()), interpolation="higher"
        ).tolist()
    return pd.DataFrame.from_dict(quantiles, orient="index", columns=list(ERROR_QUANTILE_LEVELS))


def tabulate_extrapolation(predictions: PredictionsByCase, options: ModelOptions, seed: int) -> pd.DataFrame:
    """Return the scores of the test rows inside the training range, and of those outside it."""
    table = pd.DataFrame(
        {**case.to_record(), "learner": learner, "where": "outside" if is_outside else "inside"}
        | compute_scores(subset, options, seed, with_medians=False)
        for case, rows_by_learner in predictions.items()
        if case.is_scored
        for learner, rows in rows_by_learner.items()
        for is_outside, subset in rows.groupby("outside")
    )
    score_columns = [name + suffix for name in EXTRAPOLATION_SCORES for suffix in ("", "_low", "_high")]
    return table.reindex(columns=[*CASE_COLUMNS, "learner", "where", "n", *score_columns])


def tabulate_group_scores(
    predictions: PredictionsByCase,
    datasets_by_case: Mapping[EvaluationCase, Dataset],
    column: str,
    options: ModelOptions,
    seed: int,
) -> pd.DataFrame:
    """Return all scores of each case and learner for each `level` of `column` in the case's dataset."""
    records = []
    for case, rows_by_learner in predictions.items():
        if not case.is_scored:
            continue
        values = datasets_by_case[case].get_column(column)
        for learner, rows in rows_by_learner.items():
            for value, subset in rows.groupby(values.take(rows.index).to_numpy(), dropna=False):
                keys = {**case.to_record(), "learner": learner, "by": column, "level": _format_level(value)}
                records.append(keys | compute_scores(subset, options, seed))
    return pd.DataFrame(records)


def _format_level(value: object) -> str:
    """Return the label of the group of rows that have `value`."""
    if pd.isna(value):
        return MISSING_LEVEL
    return f"{value:g}" if isinstance(value, float) else str(value)


def tabulate_inputs(datasets: Sequence[Dataset]) -> pd.DataFrame:
    """Return the keys, columns and derived inputs of each row of `datasets`."""
    tables = [
        dataset.keys.join(dataset.columns).join(
            dataset.inputs.drop(columns=list(dataset.columns), errors="ignore")
        )
        for dataset in datasets
    ]
    return pd.concat(tables, ignore_index=True)


def tabulate_holdout_splits(predictions: PredictionsByCase, options: ModelOptions) -> pd.DataFrame:
    """Return the scores of each split of the repeated holdout, without intervals."""
    records = (
        {"data": case.data, "learner": learner, "split": split_number}
        | compute_scores(subset, options, seed=0, with_medians=False)
        for case, rows_by_learner in predictions.items()
        if case.matches_regime("holdout-repeated")
        for learner, rows in rows_by_learner.items()
        for split_number, subset in rows.groupby("fold")
    )
    return pd.DataFrame(records, columns=["data", "learner", "split", "n", "r2", "rmse", "log_rmse"])


def summarize_holdout_splits(split_scores: pd.DataFrame) -> pd.DataFrame:
    """Return the first, minimum, median and maximum of each learner's `split_scores`."""
    scores_by_learner = split_scores.groupby(["data", "learner"], sort=False)[["r2", "rmse"]]
    summary = scores_by_learner.agg(["first", "min", "median", "max"])
    return summary.set_axis([f"{score}_{statistic}" for score, statistic in summary], axis=1).reset_index()


def tabulate_equation_warnings(equations: Sequence[Any], datasets: Sequence[Dataset]) -> pd.DataFrame:
    """Return how many specimens each of `equations` gives zero for, cannot compute, or flags."""
    records = []
    for equation in equations:
        for dataset in datasets:
            predicted = equation.predict(dataset)
            mask_by_warning = {
                "gives zero": predicted <= 0,
                "cannot be computed": np.isnan(predicted),
                **equation.flags(dataset),
            }
            records += [
                (equation.name, dataset.name, warning, int(mask.sum()), len(dataset))
                for warning, mask in mask_by_warning.items()
            ]
    return pd.DataFrame(records, columns=["learner", "data", "caution", "count", "n"]).query("count > 0")


def tabulate_tuned_params(results: Mapping[FitTask, TaskResult]) -> pd.DataFrame:
    """Return the hyperparameters that tuning selected in each fold."""
    records = (
        {
            **case.to_record(),
            "learner": task.learner.name,
            "fold": task.fold.number,
            "setting": name,
            "value": value,
        }
        for task, result in results.items()
        for case in task.fold.test_rows
        if case.is_scored
        for name, value in result["settings"].items()
    )
    return pd.DataFrame(records, columns=[*CASE_COLUMNS, "learner", "fold", "setting", "value"], dtype=object)


def tabulate_search_trials(results: Mapping[FitTask, TaskResult], case: EvaluationCase) -> pd.DataFrame:
    """Return the inner-fold error of each tuning trial in the folds of `case`, and the running minimum."""
    records = (
        (task.learner.name, task.fold.number, trial_number, score)
        for task, result in results.items()
        if case in task.fold.test_rows
        for trial_number, score in enumerate(result["scores"], start=1)
    )
    table = pd.DataFrame(records, columns=["learner", "fold", "trial", "score"]).astype({"score": float})
    return table.assign(best=table.groupby(["learner", "fold"])["score"].cummin())
