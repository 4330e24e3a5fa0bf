"""Grid search, with early stopping along a hyperparameter that controls overfitting."""

import math
from collections.abc import Sequence
from itertools import product

from frpcurate.core.arrays import FloatArray
from frpcurate.core.progress import track_progress
from frpcurate.modeling.learner import Params
from frpcurate.modeling.learners.estimator_spec import EstimatorSpec
from frpcurate.modeling.tuning.cross_validation import InnerFold, iter_validation_scores


def run_grid_search(
    spec: EstimatorSpec, folds: Sequence[InnerFold], learner_name: str, y: FloatArray
) -> list[Params]:
    """Return each tried point of the grid of `spec` for `y`, with its RMSE on `folds` as `score`."""
    grid = dict(spec.get_grid(y))
    warm_start_values = grid.pop(spec.warm_start_param)
    history: list[Params] = []
    for grid_point in track_progress(list(product(*grid.values())), f"Tuning {learner_name}"):
        params = dict(zip(grid, grid_point, strict=True))
        scores = iter_validation_scores(spec, folds, params, warm_start_values)
        previous_score = math.inf
        for value, score in zip(warm_start_values, scores, strict=False):
            history.append({**params, spec.warm_start_param: value, "score": score})
            if spec.has_unimodal_score and score > previous_score:
                break
            previous_score = score
    return history
