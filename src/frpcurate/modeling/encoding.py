"""Imputation, one-hot encoding and standardization of inputs, with statistics from the training rows only."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from frpcurate.core.arrays import FloatArray
from frpcurate.core.errors import FrpcurateError


@dataclass(frozen=True)
class EncodedFeature:
    """One column of the feature matrix: a numeric input, or the indicator of one level of a category."""

    column: str
    level: str | None
    """None for a numeric input."""
    fill_value: float
    mean: float
    std: float

    @property
    def name(self) -> str:
        """Return the column's name, followed by `=level` for an indicator."""
        return self.column if self.level is None else f"{self.column}={self.level}"

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {
            "column": self.column,
            "level": self.level,
            "fill": self.fill_value,
            "centre": self.mean,
            "spread": self.std,
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create a feature from its stored `record`."""
        return cls(
            column=record["column"],
            level=record["level"],
            fill_value=record["fill"],
            mean=record["centre"],
            std=record["spread"],
        )


@dataclass(frozen=True)
class FeatureEncoder:
    """Imputes missing numbers with the training median, and one-hot encodes categories.

    A missing or unseen level is encoded as the training frequency of each level. Columns that are empty or
    constant in the training rows are dropped.
    """

    features: tuple[EncodedFeature, ...]

    @classmethod
    def fit(cls, inputs: pd.DataFrame) -> Self:
        """Compute the features and their statistics from the training `inputs`."""
        features: list[EncodedFeature] = []
        for column, values in inputs.items():
            if pd.api.types.is_numeric_dtype(values):
                features += _fit_numeric_column(column, values.to_numpy(float))
            else:
                features += _fit_categorical_column(column, values)
        if not features:
            raise FrpcurateError(
                f"No input varies among the {len(inputs)} training rows, so there is nothing to learn from. "
                "Add specimens that differ, or check which columns the schema gives the role `input`."
            )
        return cls(tuple(features))

    @property
    def feature_names(self) -> list[str]:
        """Return the name of each column of the feature matrix."""
        return [feature.name for feature in self.features]

    def transform(self, inputs: pd.DataFrame, *, standardize: bool = False) -> FloatArray:
        """Encode `inputs` with shape (rows, features); with `standardize`, as training z-scores."""
        matrix = np.empty((len(inputs), len(self.features)))
        for index, feature in enumerate(self.features):
            if feature.level is None:
                values = inputs[feature.column].to_numpy(float)
                is_known = np.isfinite(values)
            else:
                labels = inputs[feature.column].to_numpy(object, na_value=None)
                levels = [str(other.level) for other in self.features if other.column == feature.column]
                values = labels == feature.level
                is_known = np.isin(labels, levels)
            matrix[:, index] = np.where(is_known, values, feature.fill_value)
        if standardize:
            matrix -= [feature.mean for feature in self.features]
            matrix /= [feature.std for feature in self.features]
        return matrix

    def to_json(self) -> list[dict[str, Any]]:
        """Return the stored record of each feature."""
        return [feature.to_json() for feature in self.features]

    @classmethod
    def from_json(cls, records: list[dict[str, Any]]) -> Self:
        """Create an encoder from the stored `records` of its features."""
        return cls(tuple(EncodedFeature.from_json(record) for record in records))


def compute_mean_and_std(values: FloatArray) -> tuple[float, float]:
    """Return the mean and standard deviation that standardize `values`. The latter is 1 for a constant."""
    return float(values.mean()), float(values.std()) or 1.0


def _fit_numeric_column(column: str, values: FloatArray) -> list[EncodedFeature]:
    """Return the one feature of a numeric `column`, or none if its `values` are all missing or equal."""
    is_finite = np.isfinite(values)
    if not is_finite.any() or np.ptp(values[is_finite]) == 0:
        return []
    median = float(np.median(values[is_finite]))
    imputed = np.where(is_finite, values, median)
    return [EncodedFeature(column, None, median, float(imputed.mean()), float(imputed.std()))]


def _fit_categorical_column(column: str, values: pd.Series) -> list[EncodedFeature]:
    """Return an indicator for each level in `values`, or none if there is only one level."""
    levels, counts = np.unique(values.dropna().to_numpy(str), return_counts=True)
    frequencies = counts / counts.sum()
    return [
        EncodedFeature(column, level, frequency, frequency, (frequency * (1 - frequency)) ** 0.5)
        for level, frequency in zip(levels.tolist(), frequencies.tolist(), strict=True)
        if frequency < 1
    ]
