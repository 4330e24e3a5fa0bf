"""The prediction function that SHAP and partial dependence evaluate on hypothetical specimens."""

from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.learner import FittedModel

# The largest relative change of a prediction that counts as no change.
PREDICTION_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class ModelEvaluator:
    """A fitted model, with the rows of a dataset for which its prediction is finite."""

    model: FittedModel
    row_indices: IndexArray
    """The indices of the rows of `dataset` in the original dataset."""
    dataset: Dataset
    predicted: FloatArray
    """The predictions for `dataset`, in the target's unit."""
    is_log_scale: bool
    """Whether the response is the log prediction: if the schema says so and all predictions are positive."""

    @classmethod
    def from_model(cls, model: FittedModel, dataset: Dataset) -> Self:
        """Predict `dataset` with `model`, and keep the rows whose prediction is finite."""
        predicted = model.predict(dataset)
        rows = np.flatnonzero(np.isfinite(predicted))
        is_log_scale = dataset.schema.model.transform == "log" and bool((predicted[rows] > 0).all())
        return cls(model, rows, dataset.take(rows), predicted[rows], is_log_scale)

    @property
    def response(self) -> FloatArray:
        """Return `predicted` on the response scale."""
        return self._to_response(self.predicted)

    def predict(self, columns: pd.DataFrame) -> FloatArray:
        """Predict the response, or NaN, for rows of schema `columns`. Derived inputs are recomputed."""
        dataset = Dataset.from_frame(columns, self.dataset.schema, detect_replicates=False)
        return self._to_response(self.model.predict(dataset))

    def to_target(self, response: FloatArray) -> FloatArray:
        """Convert `response` values to the target's unit."""
        return np.exp(response) if self.is_log_scale else response

    def find_explained_columns(self) -> list[str]:
        """List the inputs that vary, and any other column whose permutation changes a prediction.

        A design equation can read columns that are not inputs.
        """
        frame = self.dataset.columns
        varying_names = [name for name in frame if frame[name].nunique(dropna=False) > 1]
        other_names = [name for name in varying_names if name not in self.dataset.schema.inputs]
        if not other_names:
            return varying_names
        permutation = np.random.default_rng(0).permutation(len(frame))
        permuted_frames = [frame.assign(**{name: frame[name].array[permutation]}) for name in other_names]
        responses = self.predict(pd.concat(permuted_frames)).reshape(len(other_names), -1)
        is_unchanged = np.isclose(responses, self.response, rtol=PREDICTION_TOLERANCE).all(axis=1)
        unused_names = set(compress(other_names, is_unchanged))
        return [name for name in varying_names if name not in unused_names]

    def select_representative_rows(self, max_count: int) -> IndexArray:
        """Return the indices of up to `max_count` rows, at evenly spaced ranks of their predictions."""
        count = min(max_count, len(self.predicted))
        ranks = (np.arange(count) + 0.5) * len(self.predicted) / count
        return np.argsort(self.predicted, kind="stable")[ranks.astype(int)]

    def _to_response(self, predicted: FloatArray) -> FloatArray:
        """Convert `predicted` to the response scale, with NaN where the result is not finite."""
        predicted = np.where(np.isfinite(predicted), predicted, np.nan)
        return np.log(np.where(predicted > 0, predicted, np.nan)) if self.is_log_scale else predicted
