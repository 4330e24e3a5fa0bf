"""The design matrix of the hierarchical model, and the transcription error of each covariate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from frpcurate.core.arrays import FloatArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.encoding import EncodedFeature, FeatureEncoder


@dataclass(frozen=True, eq=False)
class CovariateDesign:
    """Standardized covariates. A category's most frequent level is the reference, and has no indicator."""

    encoder: FeatureEncoder
    log_columns: tuple[str, ...]
    error_stds: FloatArray
    """Per covariate, the standard deviation of its transcription error, relative to its own."""

    @classmethod
    def fit(cls, dataset: Dataset) -> Self:
        """Select, transform and standardize the covariates of `dataset`."""
        scales = _select_covariate_scales(dataset)
        log_columns = tuple(name for name, scale in scales.items() if scale == "log")
        numeric_inputs = dataset.inputs.select_dtypes("number")
        for name in log_columns:
            if name not in numeric_inputs or (numeric_inputs[name] <= 0).any():
                raise FrpcurateError(
                    f"Schema {dataset.schema.name} takes the logarithm of {name}, and not every value in "
                    f"{dataset.name} is a number above zero. Make it `linear` under `model: covariates:`."
                )
        covariates = _log_transform(dataset.inputs[list(scales)], log_columns)
        features = _drop_reference_levels(FeatureEncoder.fit(covariates).features)
        error_stds = [
            _compute_error_std(
                feature, feature.column in log_columns, dataset.transcription_error.get(feature.column, {})
            )
            for feature in features
        ]
        return cls(FeatureEncoder(features), log_columns, np.nan_to_num(error_stds))

    @property
    def covariate_names(self) -> list[str]:
        """Return the name of each covariate, prefixed with "log" if it is log-transformed."""
        return [
            f"log {feature.name}" if feature.column in self.log_columns else feature.name
            for feature in self.encoder.features
        ]

    def compute_matrix(self, dataset: Dataset) -> FloatArray:
        """Return the standardized covariates of `dataset`, with shape (rows, covariates)."""
        return self.encoder.transform(_log_transform(dataset.inputs, self.log_columns), standardize=True)

    def drop_errors(self) -> Self:
        """Return a copy in which every covariate is exact."""
        return replace(self, error_stds=np.zeros_like(self.error_stds))

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {
            "encoder": self.encoder.to_json(),
            "logged": self.log_columns,
            "errors": self.error_stds.tolist(),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create a design from its stored `record`."""
        return cls(
            encoder=FeatureEncoder.from_json(record["encoder"]),
            log_columns=tuple(record["logged"]),
            error_stds=np.array(record["errors"], float),
        )


def _select_covariate_scales(dataset: Dataset) -> dict[str, str]:
    """Map each covariate to "log" or "linear", as the schema's `model.covariates` declares.

    By default every input is a covariate, on a log scale if the target is and all its values are positive.
    """
    options = dataset.schema.model
    if options.covariates:
        return {name: scale for name, scale in options.covariates.items() if name in dataset.inputs}
    scales = dict.fromkeys(dataset.inputs, "linear")
    if options.transform == "log":
        for name, values in dataset.inputs.select_dtypes("number").items():
            if values.min() > 0:
                scales[name] = "log"
    return scales


def _drop_reference_levels(features: Sequence[EncodedFeature]) -> tuple[EncodedFeature, ...]:
    """Remove the indicator of each category's most frequent level from `features`."""
    ascending = sorted(features, key=lambda feature: feature.mean)
    # The last entry for a column overwrites the others.
    references = {feature.column: feature for feature in ascending if feature.level is not None}
    return tuple(feature for feature in features if feature is not references.get(feature.column))


def _compute_error_std(
    feature: EncodedFeature, is_log_scale: bool, errors_by_scale: Mapping[str, float]
) -> float:
    """Return the transcription error of `feature` in its own standard deviations, or 0 for an indicator."""
    if feature.level is not None:
        return 0.0
    relative_error = errors_by_scale.get("log") or 0.0
    if is_log_scale:
        return relative_error / feature.std
    # A user declares only a relative error, which the feature's root mean square makes absolute.
    root_mean_square = float(np.hypot(feature.mean, feature.std))
    absolute_error = errors_by_scale.get("linear", relative_error * root_mean_square) or 0.0
    return absolute_error / feature.std


def _log_transform(inputs: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Replace the `columns` of `inputs` with their logarithms, or NaN where a value is not positive."""
    return inputs.assign(**{name: np.log(inputs[name].where(inputs[name] > 0)) for name in columns})
