"""Assemble the results of the fits into tables of held-out predictions."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from frpcurate.config.schema import Schema
from frpcurate.core.arrays import BoolArray, FloatArray
from frpcurate.modeling.evaluation.cases import (
    ALL_INPUTS,
    REGIME_DISPLAY_ORDER,
    EvaluationCase,
    EvaluationFold,
    PredictionsByCase,
)
from frpcurate.modeling.evaluation.fits import BOUND_LEVELS, FitTask
from frpcurate.modeling.evaluation.runner import TaskResult
from frpcurate.modeling.possible_range import withhold_impossible_predictions

PREDICTION_COLUMNS = [
    "regime",
    "learner",
    "fold",
    "source",
    "sheet",
    "row",
    "study",
    "measured",
    "predicted",
    "lower",
    "upper",
    "residual",
    "specimen",
    "data",
    "inputs",
    "group",
    "outside",
    "lower_95",
    "upper_95",
    "reason",
    "impossible_value",
]


def collect_predictions(
    folds: Sequence[EvaluationFold], results: Mapping[FitTask, TaskResult], schema: Schema
) -> PredictionsByCase:
    """Return each learner's predictions for each case of `folds`. `results` are in the order of `folds`."""
    cases = dict.fromkeys(case for fold in folds for case in fold.test_rows)
    predictions: PredictionsByCase = {}
    for case in sorted(cases, key=_get_display_key):
        test_rows = pd.concat([_describe_test_rows(fold, case) for fold in folds if case in fold.test_rows])
        source_order = np.argsort(test_rows.index, kind="stable")
        for learner, columns in _concatenate_folds(results, case).items():
            # An equation that needs a post-test input gives no before-test prediction at all.
            if case.inputs != ALL_INPUTS and np.isnan(columns["predicted"]).all():
                continue
            rows = test_rows.assign(**columns).take(source_order)
            rows = withhold_impossible_predictions(rows, list(BOUND_LEVELS), schema, learner)
            predictions.setdefault(case, {})[learner] = rows
    return predictions


def stack_predictions(predictions: PredictionsByCase) -> pd.DataFrame:
    """Return all `predictions` as one table with the `PREDICTION_COLUMNS`."""
    frames = [
        rows.assign(**case.to_record(), learner=learner)
        for case, rows_by_learner in predictions.items()
        for learner, rows in rows_by_learner.items()
    ]
    table = pd.concat(frames, ignore_index=True)
    return table.assign(residual=table["measured"] - table["predicted"])[PREDICTION_COLUMNS]


def _get_display_key(case: EvaluationCase) -> tuple[bool, int]:
    """Return the sort key of `case`: those with all inputs come first, each set in regime order."""
    return case.inputs != ALL_INPUTS, REGIME_DISPLAY_ORDER.index(case.regime)


def _concatenate_folds(
    results: Mapping[FitTask, TaskResult], case: EvaluationCase
) -> dict[str, dict[str, FloatArray]]:
    """Return each learner's prediction columns for `case`, over all of its folds."""
    folds_by_learner: dict[str, list[dict[str, FloatArray]]] = {}
    for task, result in results.items():
        if case in task.fold.test_rows:
            folds_by_learner.setdefault(task.learner.name, []).append(task.extract_predictions(result, case))
    return {
        learner: {name: np.concatenate([columns[name] for columns in folds]) for name in folds[0]}
        for learner, folds in folds_by_learner.items()
    }


def _describe_test_rows(fold: EvaluationFold, case: EvaluationCase) -> pd.DataFrame:
    """Return the columns of the test rows of `case` in `fold` that do not depend on the learner."""
    rows = fold.test_rows[case]
    dataset = fold.dataset
    return dataset.keys.take(rows).assign(
        fold=fold.number,
        measured=dataset.target[rows],
        group=fold.resampling_groups[rows],
        replicate=dataset.replicate[rows],
        outside=_find_extrapolated_rows(fold.select_training_dataset().inputs, dataset.inputs.take(rows)),
    )


def _find_extrapolated_rows(train: pd.DataFrame, test: pd.DataFrame) -> BoolArray:
    """Return a mask of the `test` rows with a number beyond the range of `train`, or a level it lacks."""
    is_outside = np.zeros(len(test), bool)
    for name, values in test.items():
        if pd.api.types.is_numeric_dtype(values):
            is_outside |= ((values < train[name].min()) | (values > train[name].max())).to_numpy()
        else:
            is_outside |= (values.notna() & ~values.isin(train[name].unique())).to_numpy()
    return is_outside
