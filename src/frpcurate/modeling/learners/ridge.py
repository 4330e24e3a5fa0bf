"""Ridge regression, the linear baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
lazy from sklearn.linear_model import ridge_regression

from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.learner import Params
from frpcurate.modeling.learners.arrays import StoredArrays
from frpcurate.modeling.learners.estimator_spec import (
    EstimatorSpec,
    ParamGrid,
    ParamRange,
    SearchSpace,
    TrainingData,
)


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """A linear function of the features."""

    coefficients: FloatArray
    intercept: float

    def predict(self, x: FloatArray) -> FloatArray:
        """Predict the response for each row of `x`."""
        return np.asarray((x * self.coefficients).sum(axis=1) + self.intercept)

    def to_arrays(self) -> StoredArrays:
        """Return the arrays to store, by their names in the file."""
        return {"slopes": self.coefficients, "intercept": self.intercept}

    @classmethod
    def from_arrays(cls, arrays: StoredArrays) -> Self:
        """Create a predictor from its stored `arrays`."""
        return cls(coefficients=arrays["slopes"], intercept=arrays["intercept"])


class RidgeSpec(EstimatorSpec):
    """scikit-learn's ridge regression. A grid's values of `alpha` share one singular value decomposition."""

    predictor_type = LinearPredictor
    requires_standardization = True
    warm_start_param = "alpha"
    initial_params: Params = frozendict(alpha=1.0)

    def get_grid(self, y: FloatArray) -> ParamGrid:
        return {"alpha": (0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)}

    def get_search_space(self, y: FloatArray) -> SearchSpace:
        return {"alpha": ParamRange(0.001, 1000.0, log=True)}

    def fit(self, training: TrainingData, params: Params) -> LinearPredictor:
        return _fit_ridge_path(training, [params["alpha"]])[0]

    def predict_staged(
        self, training: TrainingData, x_validation: FloatArray, params: Params, values: Sequence[Any]
    ) -> Iterator[FloatArray]:
        for predictor in _fit_ridge_path(training, values):
            yield predictor.predict(x_validation)


def _fit_ridge_path(training: TrainingData, alphas: Sequence[float]) -> list[LinearPredictor]:
    """Fit one predictor for each of `alphas`, by solving for as many copies of the response at once."""
    x_mean = training.x.mean(axis=0)
    y_mean = training.y.mean()
    responses = np.tile((training.y - y_mean)[:, None], len(alphas))
    path = ridge_regression(training.x - x_mean, responses, np.array(alphas), solver="svd", check_input=False)
    return [
        LinearPredictor(coefficients, y_mean - x_mean @ coefficients)
        for coefficients in path.reshape(len(alphas), -1)
    ]
