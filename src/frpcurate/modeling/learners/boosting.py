"""Gradient boosting with XGBoost."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
lazy import xgboost

from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.learner import Params
from frpcurate.modeling.learners.estimator_spec import (
    EstimatorSpec,
    ParamGrid,
    ParamRange,
    SearchSpace,
    TrainingData,
)
from frpcurate.modeling.learners.tree_ensemble import TreeEnsemble

# A leaf of one or two rows overfits a single study, and the inner folds are too noisy to tune the leaf size.
# The grid's `min_child_weight` is therefore the row count divided by the divisor, up to the maximum.
CHILD_WEIGHT_DIVISOR = 30
MAX_GRID_CHILD_WEIGHT = 5


class XGBoostSpec(EstimatorSpec):
    """Boosted trees. All values of `n_estimators` share one boosting run."""

    predictor_type = TreeEnsemble
    requires_standardization = False
    warm_start_param = "n_estimators"
    checkpoint_interval = 25
    has_unimodal_score = True
    initial_params: Params = frozendict(max_depth=3, learning_rate=0.1, subsample=0.8, colsample_bytree=0.7)

    def get_grid(self, y: FloatArray) -> ParamGrid:
        min_child_weight = min(MAX_GRID_CHILD_WEIGHT, max(1, len(y) // CHILD_WEIGHT_DIVISOR))
        return {
            "n_estimators": (200, 300, 400, 600, 800),
            "max_depth": (3, 4, 6),
            "min_child_weight": (min_child_weight,),
            "learning_rate": (0.05,),
            "subsample": (0.8,),
            "colsample_bytree": (0.5,),
        }

    def get_search_space(self, y: FloatArray) -> SearchSpace:
        return {
            "n_estimators": ParamRange(50, 500),
            # Deep trees are the slowest and seldom the best on a few hundred rows, hence the log scale.
            "max_depth": ParamRange(3, 12, log=True),
            "learning_rate": ParamRange(0.01, 0.3),
            "subsample": ParamRange(0.6, 1.0),
            "colsample_bytree": ParamRange(0.6, 1.0),
        }

    def fit(self, training: TrainingData, params: Params) -> TreeEnsemble:
        booster = next(_iter_booster_stages(training, params, [params["n_estimators"]]))
        return TreeEnsemble.from_xgboost(booster)

    def predict_staged(
        self, training: TrainingData, x_validation: FloatArray, params: Params, values: Sequence[Any]
    ) -> Iterator[FloatArray]:
        # A booster caches its predictions for a DMatrix, so each stage evaluates only the new trees.
        validation_matrix = xgboost.DMatrix(x_validation, nthread=1)
        for booster in _iter_booster_stages(training, params, values):
            yield np.asarray(booster.predict(validation_matrix, validate_features=False), float)


def _iter_booster_stages(
    training: TrainingData, params: Params, round_counts: Sequence[int]
) -> Iterator[xgboost.Booster]:
    """Train one booster in place, and yield it at each of the ascending `round_counts`."""
    if "matrix" not in training.cache:
        training.cache["matrix"] = xgboost.QuantileDMatrix(training.x, training.y, nthread=1)
    training_matrix = training.cache["matrix"]
    booster_params = {name: value for name, value in params.items() if name != "n_estimators"}
    if any(training.monotone_constraints):
        booster_params["monotone_constraints"] = training.monotone_constraints
    booster = xgboost.Booster(booster_params | {"seed": training.seed, "nthread": 1}, [training_matrix])
    # `update` compares feature names in every round, in a fifth of its time. These matrices have no names.
    vars(booster)["_assign_dmatrix_features"] = lambda matrix: None
    for round_count in round_counts:
        for round_index in range(booster.num_boosted_rounds(), round_count):
            booster.update(training_matrix, round_index)
        yield booster
