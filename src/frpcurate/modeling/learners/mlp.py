"""A multilayer perceptron (MLP) with two hidden ReLU layers, trained by full-batch Adam.

It gives the weights of scikit-learn's `MLPRegressor` several times faster: see `benchmarks.estimators`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.encoding import compute_mean_and_std
from frpcurate.modeling.learner import Params
from frpcurate.modeling.learners.arrays import StoredArrays
from frpcurate.modeling.learners.estimator_spec import (
    EstimatorSpec,
    ParamGrid,
    ParamRange,
    SearchSpace,
    TrainingData,
)

# Adam's constants. Each step uses every row, so the learning rate is ten times the usual one for minibatches.
LEARNING_RATE = 0.01
BETA_1 = 0.9
BETA_2 = 0.999
EPSILON = 1e-8


@dataclass(frozen=True, eq=False)
class MlpPredictor:
    """Each layer is a weight matrix whose last row holds the biases."""

    first_hidden_layer: FloatArray
    second_hidden_layer: FloatArray
    output_layer: FloatArray

    def predict(self, x: FloatArray) -> FloatArray:
        """Predict the response for each row of `x`."""
        layers = [self.first_hidden_layer, self.second_hidden_layer, self.output_layer]
        return _compute_activations(x, layers)[-1][:, 0]

    def to_arrays(self) -> StoredArrays:
        """Return the arrays to store, by their names in the file."""
        return {
            "first": self.first_hidden_layer,
            "second": self.second_hidden_layer,
            "last": self.output_layer,
        }

    @classmethod
    def from_arrays(cls, arrays: StoredArrays) -> Self:
        """Create a predictor from its stored `arrays`."""
        return cls(
            first_hidden_layer=arrays["first"],
            second_hidden_layer=arrays["second"],
            output_layer=arrays["last"],
        )


class MlpSpec(EstimatorSpec):
    """The hidden layers have `width` and `width // 2` units. All values of `epochs` share one run."""

    predictor_type = MlpPredictor
    requires_standardization = True
    warm_start_param = "epochs"
    checkpoint_interval = 50
    initial_params: Params = frozendict(width=64, alpha=1.0)

    def get_grid(self, y: FloatArray) -> ParamGrid:
        return {"epochs": (50, 100, 200, 400), "width": (32, 64), "alpha": (0.01, 0.1, 1.0, 10.0)}

    def get_search_space(self, y: FloatArray) -> SearchSpace:
        return {
            "epochs": ParamRange(50, 500),
            "width": ParamRange(16, 128, log=True),
            "alpha": ParamRange(1e-3, 30.0, log=True),
        }

    def fit(self, training: TrainingData, params: Params) -> MlpPredictor:
        return next(_iter_training_stages(training, params, [params["epochs"]]))

    def predict_staged(
        self, training: TrainingData, x_validation: FloatArray, params: Params, values: Sequence[Any]
    ) -> Iterator[FloatArray]:
        for predictor in _iter_training_stages(training, params, values):
            yield predictor.predict(x_validation)


def _iter_training_stages(
    training: TrainingData, params: Params, epoch_counts: Sequence[int]
) -> Iterator[MlpPredictor]:
    """Train one network, and yield a copy of it at each of the ascending `epoch_counts`."""
    y_mean, y_std = compute_mean_and_std(training.y)
    y = ((training.y - y_mean) / y_std)[:, None]
    unit_counts = [training.x.shape[1], params["width"], params["width"] // 2, 1]
    shapes = [(fan_in + 1, fan_out) for fan_in, fan_out in pairwise(unit_counts)]

    # The layers are views of one vector, so that an Adam step is a few vector operations.
    weights = _initialize_weights(unit_counts, training.seed)
    layers = _split_into_layers(weights, shapes)
    gradient = np.zeros_like(weights)
    layer_gradients = _split_into_layers(gradient, shapes)
    l2_penalty = np.full(len(weights), params["alpha"] / len(y))
    for layer_penalty in _split_into_layers(l2_penalty, shapes):
        layer_penalty[-1] = 0  # biases are not penalized

    first_moment = np.zeros_like(weights)
    second_moment = np.zeros_like(weights)
    for epoch in range(1, epoch_counts[-1] + 1):
        _backpropagate(training.x, y, layers, layer_gradients)
        gradient += l2_penalty * weights
        first_moment += (1 - BETA_1) * (gradient - first_moment)
        second_moment += (1 - BETA_2) * (gradient**2 - second_moment)
        step_size = LEARNING_RATE * (1 - BETA_2**epoch) ** 0.5 / (1 - BETA_1**epoch)
        weights -= step_size * first_moment / (np.sqrt(second_moment) + EPSILON)
        if epoch in epoch_counts:
            # The output layer absorbs the inverse of the response's standardization.
            output_layer = layers[2] * y_std
            output_layer[-1] += y_mean
            yield MlpPredictor(layers[0].copy(), layers[1].copy(), output_layer)


def _initialize_weights(unit_counts: Sequence[int], seed: int) -> FloatArray:
    """Draw the weights and biases of all layers as one vector, by Glorot's uniform initialization."""
    rng = np.random.RandomState(seed)
    return np.concatenate(
        [
            rng.uniform(-1, 1, (fan_in + 1) * fan_out) * np.sqrt(6 / (fan_in + fan_out))
            for fan_in, fan_out in pairwise(unit_counts)
        ]
    )


def _split_into_layers(vector: FloatArray, shapes: Sequence[tuple[int, int]]) -> list[FloatArray]:
    """Return consecutive views of `vector` with the given `shapes`."""
    ends = np.cumsum([row_count * column_count for row_count, column_count in shapes])
    return [view.reshape(shape) for view, shape in zip(np.split(vector, ends[:-1]), shapes, strict=True)]


def _compute_activations(x: FloatArray, layers: Sequence[FloatArray]) -> list[FloatArray]:
    """Run the forward pass, and return `x` followed by the output of each of the `layers`."""
    activations = [x]
    for layer in layers:
        output = activations[-1] @ layer[:-1]
        output += layer[-1]
        if layer is not layers[-1]:
            np.maximum(output, 0, out=output)
        activations.append(output)
    return activations


def _backpropagate(
    x: FloatArray, y: FloatArray, layers: Sequence[FloatArray], layer_gradients: Sequence[FloatArray]
) -> None:
    """Overwrite `layer_gradients` with the gradient of half the mean squared error of `layers`."""
    activations = _compute_activations(x, layers)
    delta = (activations[-1] - y) / len(y)
    for index in reversed(range(len(layers))):
        np.matmul(activations[index].T, delta, out=layer_gradients[index][:-1])
        delta.sum(axis=0, out=layer_gradients[index][-1])
        if index > 0:
            delta = delta @ layers[index][:-1].T
            delta *= activations[index] > 0
