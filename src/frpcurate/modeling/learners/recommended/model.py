"""The fitted model of the recommended learner, and its stored form."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.intervals.bounds import IntervalCalibration
from frpcurate.modeling.intervals.box_cox import BoxCoxTransform
from frpcurate.modeling.intervals.coordinates import FeatureSpace
from frpcurate.modeling.learner import Params
from frpcurate.modeling.learners.arrays import read_arrays
from frpcurate.modeling.learners.recommended.feature_range import FeatureRange
from frpcurate.modeling.learners.recommended.forest import CrossFittedForest
from frpcurate.modeling.learners.recommended.kernel import CompositeKernel
from frpcurate.modeling.learners.recommended.process import SparseGaussianProcess

RECORD_FILENAME = "recommended.json"
ARRAYS_FILENAME = "recommended.npz"


@dataclass(frozen=True, eq=False)
class ResponseTransform:
    """A Box-Cox transform of the dimensionless target, followed by standardization."""

    box_cox: BoxCoxTransform
    mean: float
    std: float

    def transform(self, values: FloatArray) -> FloatArray:
        """Map `values` of the dimensionless target to the standardized response."""
        return (self.box_cox.transform(values) - self.mean) / self.std

    def inverse_transform(self, y: FloatArray) -> FloatArray:
        """Map the standardized response `y` to the dimensionless target."""
        return self.box_cox.inverse_transform(self.mean + self.std * y)

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {"warp": self.box_cox.to_json(), "centre": self.mean, "spread": self.std}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create a transform from its stored `record`."""
        return cls(
            box_cox=BoxCoxTransform.from_json(record["warp"]), mean=record["centre"], std=record["spread"]
        )


def combine_predictions(
    process_mean: FloatArray,
    forest_predictions: FloatArray,
    forest_weight: float,
    response_transform: ResponseTransform,
    target_scale: FloatArray,
) -> FloatArray:
    """Return the weighted mean of `process_mean` and `forest_predictions`, in the target's unit."""
    y = (1 - forest_weight) * process_mean + forest_weight * forest_predictions
    return target_scale * response_transform.inverse_transform(y)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A weighted mean of a Gaussian process and a forest, with its own prediction intervals."""

    feature_space: FeatureSpace
    response_transform: ResponseTransform
    process: SparseGaussianProcess
    forest: CrossFittedForest
    forest_weight: float
    calibration: IntervalCalibration
    feature_range: FeatureRange | None
    """None in a model that was stored in format 1, whose intervals do not widen beyond it."""
    history: Sequence[Params] = ()

    @property
    def settings(self) -> Params:
        """Return the Box-Cox power and the forest's weight."""
        return {
            "power": self.response_transform.box_cox.power,
            "share_of_trees": round(self.forest_weight, 3),
        }

    @property
    def relative_length_scales(self) -> FloatArray:
        """Return the length scale of each feature, divided by their geometric mean."""
        length_scales = self.process.kernel.length_scales
        return length_scales / float(np.exp(np.log(length_scales).mean()))

    def predict(self, dataset: Dataset) -> FloatArray:
        """Predict each row of `dataset` in the target's unit."""
        x, target_scale = self.feature_space.transform(dataset)
        return combine_predictions(
            self.process.predict_mean(x),
            self.forest.predict(x),
            self.forest_weight,
            self.response_transform,
            target_scale,
        )

    def predict_quantiles(self, dataset: Dataset, levels: Sequence[float]) -> FloatArray:
        """Predict quantiles for tests of a new study, in the target's unit, with shape (rows, levels)."""
        _, target_scale = self.feature_space.transform(dataset)
        return self.calibration.compute_quantiles(
            self.predict_with_relative_std(dataset), target_scale, levels
        )

    def predict_with_relative_std(self, dataset: Dataset) -> FloatArray:
        """Return two columns: the prediction, and its standard deviation relative to a well-sampled row's."""
        x, target_scale = self.feature_space.transform(dataset)
        process_mean, relative_std = self.process.predict(x).T
        predicted = combine_predictions(
            process_mean, self.forest.predict(x), self.forest_weight, self.response_transform, target_scale
        )
        if self.feature_range:
            relative_std *= self.feature_range.compute_std_factor(x)
        return np.column_stack([predicted, relative_std])

    def save(self, directory: Path) -> None:
        """Write the JSON record and the arrays into `directory`."""
        record = {
            "coordinates": self.feature_space.to_json(),
            "response": self.response_transform.to_json(),
            "kernel": self.process.kernel.to_json(),
            "share": self.forest_weight,
            "bounds": self.calibration.to_json(),
        }
        if self.feature_range:
            record["range"] = self.feature_range.to_json()
        (directory / RECORD_FILENAME).write_text(json.dumps(record))
        arrays = self.process.to_arrays() | self.forest.to_arrays()
        np.savez_compressed(directory / ARRAYS_FILENAME, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load the model that `save` wrote to `directory`."""
        record = json.loads((directory / RECORD_FILENAME).read_bytes())
        arrays = read_arrays(directory / ARRAYS_FILENAME)
        return cls(
            feature_space=FeatureSpace.from_json(record["coordinates"]),
            response_transform=ResponseTransform.from_json(record["response"]),
            process=SparseGaussianProcess.from_arrays(CompositeKernel.from_json(record["kernel"]), arrays),
            forest=CrossFittedForest.from_arrays(arrays),
            forest_weight=record["share"],
            calibration=IntervalCalibration.from_json(record["bounds"]),
            feature_range=FeatureRange.from_json(record["range"]) if "range" in record else None,
        )
