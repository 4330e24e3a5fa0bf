"""The interface through which a family of regressions is tuned, fitted and saved."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.learner import Params
from frpcurate.modeling.learners.arrays import StoredArrays


@dataclass(frozen=True)
class ParamRange:
    """The inclusive range of a numeric hyperparameter, which is an integer if both limits are."""

    low: float
    high: float
    log: bool = False
    """Whether to sample on a log scale."""


type ParamGrid = Mapping[str, Sequence[Any]]
type SearchSpace = Mapping[str, ParamRange | Sequence[str]]


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Encoded training rows."""

    x: FloatArray
    y: FloatArray
    seed: int
    monotone_constraints: tuple[int, ...] = ()
    """Per feature: 1 for an increasing response, -1 for a decreasing one, and 0 for no constraint."""
    cache: dict[str, Any] = field(default_factory=dict)
    """Intermediate results for these rows, which an estimator reuses between hyperparameters."""


class ArrayPredictor(Protocol):
    """A fitted regression that can be stored as NumPy arrays, and needs no training library to predict."""

    def predict(self, x: FloatArray) -> FloatArray:
        """Predict the response for each row of the feature matrix `x`."""

    def to_arrays(self) -> StoredArrays:
        """Return the arrays to store, by their names in the file."""

    @classmethod
    def from_arrays(cls, arrays: StoredArrays) -> Self:
        """Create a predictor from its stored `arrays`."""


class EstimatorSpec(Protocol):
    """A family of regressions. Hyperparameters have scikit-learn's names where it has an equivalent."""

    predictor_type: type[ArrayPredictor]
    """The type that `fit` returns."""
    requires_standardization: bool
    warm_start_param: str
    """The hyperparameter whose values share computation in `predict_staged`."""
    checkpoint_interval: int | None = None
    """If `warm_start_param` counts training rounds, the rounds between two scores of a Bayesian trial."""
    has_unimodal_score: bool = False
    """Whether a score that rises with `warm_start_param` goes on rising, so a grid search can stop."""
    initial_params: Params
    """The conventional hyperparameters that a Bayesian search tries first."""

    def get_grid(self, y: FloatArray) -> ParamGrid:
        """Return the values that a grid search tries for the response `y`."""

    def get_search_space(self, y: FloatArray) -> SearchSpace:
        """Return the domains that a Bayesian search samples for the response `y`."""

    def fit(self, training: TrainingData, params: Params) -> ArrayPredictor:
        """Fit a predictor to `training` with the hyperparameters `params`."""

    def predict_staged(
        self, training: TrainingData, x_validation: FloatArray, params: Params, values: Sequence[Any]
    ) -> Iterator[FloatArray]:
        """Lazily yield predictions for `x_validation` at the ascending `values` of `warm_start_param`."""
        for value in values:
            yield self.fit(training, {**params, self.warm_start_param: value}).predict(x_validation)
