"""The protocols that every learner implements: regressions, Bayesian models and design equations."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.dataset import Dataset
lazy from frpcurate.config.expressions.terms import Term
lazy from frpcurate.config.schema import Schema

type TuningMethod = Literal["grid", "bayes"]
type Params = Mapping[str, Any]


class FittedModel(Protocol):
    """The model that a learner returns after training."""

    @property
    def settings(self) -> Params:
        """Return the tuned hyperparameters as JSON values. Empty if the learner has none."""

    @property
    def history(self) -> Sequence[Params]:
        """Return the hyperparameters of each trial in order, with the inner-fold RMSE as `score`."""

    def predict(self, dataset: Dataset) -> FloatArray:
        """Predict each row in the target's unit, or NaN, without reading `dataset.target`."""

    def save(self, directory: Path) -> None:
        """Write the model into the existing `directory`, as JSON and NumPy arrays."""


@runtime_checkable
class SupportsPredictQuantiles(Protocol):
    """A fitted model that has a predictive distribution."""

    def predict_quantiles(self, dataset: Dataset, levels: Sequence[float]) -> FloatArray:
        """Predict quantiles for tests of a new study, in the target's unit, with shape (rows, levels)."""


@runtime_checkable
class SupportsFormula(Protocol):
    """A fitted model that can be written as a formula."""

    def build_term(self, schema: Schema) -> Term:
        """Return the formula over the columns and derived inputs of `schema`, in its units."""


class Learner(Protocol):
    """A training algorithm. It is sent to worker processes, so it must hold no open resource."""

    @property
    def name(self) -> str:
        """Return the name that selects this learner in commands and labels it in results."""

    def fit(self, dataset: Dataset, seed: int = 0, tuning: TuningMethod = "grid") -> FittedModel:
        """Train on one thread, on the rows of `dataset` only. Every row must have a finite response."""

    def load(self, directory: Path) -> FittedModel:
        """Load the model that `save` wrote to `directory`."""
