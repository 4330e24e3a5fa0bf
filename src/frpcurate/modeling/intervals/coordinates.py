"""The feature space in which specimens are compared: log-transformed inputs and design capacities."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, FloatArray
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.encoding import FeatureEncoder
lazy from frpcurate.modeling.learners.equation import EquationLearner

# The column that holds the schema's `model.scale`. Stored models contain this name.
SCALE_COLUMN = "(scale)"
# The ridge penalty of the regression that imputes missing features, since log inputs are often collinear.
IMPUTATION_PENALTY = 1e-3


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Standardized features in which power laws are linear. Missing values are imputed by regression."""

    encoder: FeatureEncoder
    log_minimums: dict[str, float]
    """The log-transformed columns, each with its smallest positive training value."""
    arcsinh_scales: dict[str, float]
    """The inputs that can be zero or negative, each with the divisor of its arcsinh transform."""
    correlation: FloatArray

    @classmethod
    def fit(cls, dataset: Dataset) -> Self:
        """Choose each column's transform, and compute the features' statistics from `dataset`."""
        columns = _collect_columns(dataset)
        log_minimums = {}
        arcsinh_scales = {}
        for name, values in columns.select_dtypes("number").items():
            magnitudes = values[np.isfinite(values) & (values != 0)].abs()
            if magnitudes.empty:
                continue
            if name not in dataset.inputs or values.min() > 0:
                log_minimums[name] = float(magnitudes.min())
            else:
                arcsinh_scales[name] = float(magnitudes.median())
        transformed = _transform_columns(columns, log_minimums, arcsinh_scales)
        encoder = FeatureEncoder.fit(transformed)
        x = encoder.transform(transformed, standardize=True)
        return cls(encoder, log_minimums, arcsinh_scales, x.T @ x / len(x))

    def transform(self, dataset: Dataset) -> tuple[FloatArray, FloatArray]:
        """Return the feature matrix of `dataset` and each row's target scale, both imputed where missing."""
        transformed = _transform_columns(_collect_columns(dataset), self.log_minimums, self.arcsinh_scales)
        x = self.encoder.transform(transformed, standardize=True)
        feature_columns = [feature.column for feature in self.encoder.features]
        self._impute_in_place(x, transformed.isna()[feature_columns].to_numpy())
        return x, np.where(dataset.scale > 0, dataset.scale, self._estimate_target_scale(x))

    def _impute_in_place(self, x: FloatArray, is_missing: BoolArray) -> None:
        """Overwrite the entries of `x` that `is_missing` marks with a regression on the rest of their row."""
        incomplete_rows = np.flatnonzero(is_missing.any(axis=1))
        patterns, pattern_of_row = np.unique(is_missing[incomplete_rows], axis=0, return_inverse=True)
        for pattern_index, missing in enumerate(patterns):
            observed = ~missing
            rows = incomplete_rows[pattern_of_row == pattern_index]
            correlation = self.correlation[observed]
            penalized = correlation[:, observed] + IMPUTATION_PENALTY * np.eye(len(correlation))
            coefficients = np.linalg.solve(penalized, correlation[:, missing])
            x[np.ix_(rows, missing)] = x[np.ix_(rows, observed)] @ coefficients

    def _estimate_target_scale(self, x: FloatArray) -> FloatArray:
        """Return the target scale that each row of `x` encodes, or the training value if it was constant."""
        for index, feature in enumerate(self.encoder.features):
            if feature.column == SCALE_COLUMN:
                return np.exp(feature.mean + feature.std * x[:, index])
        return np.full(len(x), self.log_minimums.get(SCALE_COLUMN, 1.0))

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {
            "encoder": self.encoder.to_json(),
            "least": self.log_minimums,
            "typical": self.arcsinh_scales,
            "correlation": self.correlation.tolist(),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create a feature space from its stored `record`."""
        return cls(
            encoder=FeatureEncoder.from_json(record["encoder"]),
            log_minimums=record["least"],
            arcsinh_scales=record["typical"],
            correlation=np.array(record["correlation"], float),
        )


def _collect_columns(dataset: Dataset) -> pd.DataFrame:
    """Return the inputs of `dataset`, each design capacity divided by the target scale, and that scale."""
    target_scale = np.where(dataset.scale > 0, dataset.scale, np.nan)
    capacities = {
        f"({name})": np.maximum(EquationLearner(name).predict(dataset), 0) / target_scale
        for name in dataset.schema.model.builtin_equations
    }
    return dataset.inputs.assign(**capacities, **{SCALE_COLUMN: target_scale})


def _transform_columns(
    columns: pd.DataFrame, log_minimums: dict[str, float], arcsinh_scales: dict[str, float]
) -> pd.DataFrame:
    """Apply the log and arcsinh transforms. A value with no logarithm takes its column's minimum."""
    log_columns = {
        name: np.log(columns[name].mask(columns[name] <= 0, minimum))
        for name, minimum in log_minimums.items()
    }
    arcsinh_columns = {name: np.arcsinh(columns[name] / scale) for name, scale in arcsinh_scales.items()}
    return columns.assign(**log_columns, **arcsinh_columns)
