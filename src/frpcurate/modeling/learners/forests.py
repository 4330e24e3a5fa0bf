"""A single regression tree, and a random forest."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
lazy from sklearn.tree import DecisionTreeRegressor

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


class DecisionTreeSpec(EstimatorSpec):
    """scikit-learn's regression tree, regularized only by its minimum leaf size."""

    predictor_type = TreeEnsemble
    requires_standardization = False
    warm_start_param = "min_samples_leaf"
    initial_params: Params = frozendict(min_samples_leaf=4)

    def get_grid(self, y: FloatArray) -> ParamGrid:
        return {"min_samples_leaf": (1, 2, 3, 5, 8, 12, 20, 30)}

    def get_search_space(self, y: FloatArray) -> SearchSpace:
        return {"min_samples_leaf": ParamRange(1, 30, log=True)}

    def fit(self, training: TrainingData, params: Params) -> TreeEnsemble:
        tree = DecisionTreeRegressor(random_state=training.seed, **params)
        return TreeEnsemble.from_sklearn([tree.fit(training.x, training.y)])


class RandomForestSpec(EstimatorSpec):
    """The same trees as scikit-learn's `RandomForestRegressor`. All values of `n_estimators` share them."""

    predictor_type = TreeEnsemble
    requires_standardization = False
    warm_start_param = "n_estimators"
    checkpoint_interval = 50
    initial_params: Params = frozendict(max_features=0.33, min_samples_leaf=1)

    def get_grid(self, y: FloatArray) -> ParamGrid:
        return {"n_estimators": (100, 200, 300), "max_features": (0.33, 1.0), "min_samples_leaf": (1, 3)}

    def get_search_space(self, y: FloatArray) -> SearchSpace:
        return {
            "n_estimators": ParamRange(100, 300),
            "max_features": ParamRange(0.2, 1.0),
            "min_samples_leaf": ParamRange(1, 10, log=True),
        }

    def fit(self, training: TrainingData, params: Params) -> TreeEnsemble:
        trees = islice(_iter_bagged_trees(training, params), params["n_estimators"])
        return TreeEnsemble.from_sklearn(list(trees))

    def predict_staged(
        self, training: TrainingData, x_validation: FloatArray, params: Params, values: Sequence[Any]
    ) -> Iterator[FloatArray]:
        x_float32 = x_validation.astype(np.float32)
        prediction_sum = np.zeros(len(x_validation))
        trees = islice(_iter_bagged_trees(training, params), values[-1])
        for tree_count, tree in enumerate(trees, start=1):
            prediction_sum += tree.tree_.predict(x_float32)[:, 0]
            if tree_count in values:
                yield prediction_sum / tree_count


def _iter_bagged_trees(training: TrainingData, params: Params) -> Iterator[Any]:
    """Yield an endless sequence of trees, each fitted to a bootstrap sample of `training`.

    This avoids the per-tree overhead of `RandomForestRegressor`, which `benchmarks.estimators` measures.
    """
    x_float32 = training.x.astype(np.float32)
    row_count = len(training.y)
    tree_params = {name: value for name, value in params.items() if name != "n_estimators"}
    forest_rng = np.random.RandomState(training.seed)
    tree_rng = np.random.RandomState()
    while True:
        # As in scikit-learn, the bootstrap sample and the splits both start from the tree's seed.
        tree_seed = forest_rng.randint(np.iinfo(np.int32).max)
        tree_rng.seed(tree_seed)
        bootstrap_indices = tree_rng.randint(0, row_count, row_count)
        sample_weight = np.bincount(bootstrap_indices, minlength=row_count).astype(float)
        tree_rng.seed(tree_seed)
        tree = DecisionTreeRegressor(random_state=tree_rng, **tree_params)
        yield tree.fit(x_float32, training.y, sample_weight=sample_weight, check_input=False)
