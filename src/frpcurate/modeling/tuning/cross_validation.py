"""Scoring of hyperparameters on the inner cross-validation folds of a training set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.learner import Params
from frpcurate.modeling.learners.estimator_spec import EstimatorSpec, TrainingData


@dataclass(frozen=True, eq=False)
class InnerFold:
    """An inner fold, encoded with the statistics of its own training rows."""

    training: TrainingData
    x_validation: FloatArray
    y_validation: FloatArray


def iter_validation_scores(
    spec: EstimatorSpec, folds: Sequence[InnerFold], params: Params, values: Sequence[Any]
) -> Iterator[float]:
    """Yield the cross-validated RMSE at each of the `values` of `spec.warm_start_param`.

    Iteration ends early if a score is not finite or a solver fails.
    """
    stages = [spec.predict_staged(fold.training, fold.x_validation, params, values) for fold in folds]
    try:
        for predictions in zip(*stages, strict=True):
            mean_squared_errors = [
                np.mean((predicted - fold.y_validation) ** 2)
                for predicted, fold in zip(predictions, folds, strict=True)
            ]
            score = float(np.sqrt(np.mean(mean_squared_errors)))
            if not np.isfinite(score):
                return
            yield score
    except ValueError:
        # A solver can fail at an extreme of the search space. The search continues without these `params`.
        return
