"""A model's applicability domain: the specimens that resemble its training data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
lazy from scipy.spatial import KDTree

from frpcurate.core.arrays import FloatArray, IndexArray, ObjectArray
from frpcurate.modeling.dataset import Dataset, get_display_unit
from frpcurate.modeling.intervals.bounds import create_calibration_folds
from frpcurate.modeling.intervals.coordinates import FeatureSpace

# The distance limit is this quantile of the distances from each training row to the other folds' rows.
DISTANCE_QUANTILE = 0.99
DISTANCE_FOLD_COUNT = 10
DISTANCE_FOLD_SEED = 0
# The relative error by which a unit conversion may move a value past a limit.
CONVERSION_TOLERANCE = 1e-9
RANGE_COLUMNS = ["input", "unit", "least", "median", "greatest", "levels", "missing"]


@dataclass(frozen=True, eq=False)
class Domain:
    """The rows whose inputs are all in their training range, and that are near some training row."""

    dataset: Dataset
    coordinates: FeatureSpace
    max_distance: float
    """The greatest distance to the nearest training row, in the space of `coordinates`."""

    @classmethod
    def fit(cls, dataset: Dataset, coordinates: FeatureSpace) -> Self:
        """Create the domain of `dataset`, with a distance limit from its own held-out rows."""
        points = coordinates.transform(dataset)[0]
        folds = create_calibration_folds(dataset, DISTANCE_FOLD_COUNT, DISTANCE_FOLD_SEED)
        distances = [KDTree(points[train]).query(points[test])[0] for train, test in folds]
        return cls(dataset, coordinates, float(np.quantile(np.concatenate(distances), DISTANCE_QUANTILE)))

    def summarize_ranges(self) -> pd.DataFrame:
        """Return each input's unit, missing count, and minimum, median and maximum or else its levels."""
        records = []
        for name, values in self.dataset.inputs.items():
            unit = get_display_unit(self.dataset.schema, name)
            record = {"input": name, "unit": unit, "missing": int(values.isna().sum())}
            if pd.api.types.is_numeric_dtype(values):
                record |= {"least": values.min(), "median": values.median(), "greatest": values.max()}
            else:
                record["levels"] = ", ".join(sorted(values.dropna().unique()))
            records.append(record)
        return pd.DataFrame(records, columns=RANGE_COLUMNS)

    def describe_violations(self, dataset: Dataset, points: FloatArray) -> ObjectArray:
        """Return why each row of `dataset`, located at `points`, is outside the domain; empty if inside."""
        messages: list[list[str]] = [[] for _ in range(len(dataset))]
        for name in self.dataset.inputs:
            for row, message in self._find_input_violations(dataset, name):
                messages[row].append(message)
        rows_in_range = np.flatnonzero([not row_messages for row_messages in messages])
        for row, message in self._find_distant_rows(dataset, points, rows_in_range):
            messages[row].append(message)
        return np.array(["; ".join(row_messages) for row_messages in messages], object)

    def _find_input_violations(self, dataset: Dataset, name: str) -> Iterator[tuple[int, str]]:
        """Yield the index and message of each row whose input `name` is unlike all training values."""
        training_values = self.dataset.inputs[name]
        values = dataset.inputs[name]
        if pd.api.types.is_numeric_dtype(training_values):
            low = training_values.min()
            high = training_values.max()
            tested_range = f"{low:g} to {high:g} {get_display_unit(self.dataset.schema, name)}".rstrip()
            numbers = values.to_numpy(float)
            tolerance = CONVERSION_TOLERANCE * np.abs(numbers)
            for row in np.flatnonzero((numbers + tolerance < low) | (numbers - tolerance > high)).tolist():
                yield row, f"{name} {numbers[row]:g} is outside the tested {tested_range}"
        else:
            for row, level in values[values.notna() & ~values.isin(training_values.unique())].items():
                yield row, f"no training specimen has {name} {level}"
        if name in dataset.columns and training_values.notna().all():
            for row in np.flatnonzero(values.isna()).tolist():
                yield row, f"{name} is missing, and was estimated from the other inputs"

    def _find_distant_rows(
        self, dataset: Dataset, points: FloatArray, rows: IndexArray
    ) -> Iterator[tuple[int, str]]:
        """Yield the index and message of each of `rows` that is too far from every training row."""
        max_distance = self.max_distance * (1 + CONVERSION_TOLERANCE) + CONVERSION_TOLERANCE
        distances = self._training_tree.query(points[rows], distance_upper_bound=max_distance)[0]
        distant_rows = rows[np.isinf(distances)]
        nearest_points = self._training_tree.data[self._training_tree.query(points[distant_rows])[1]]
        features = self.coordinates.encoder.features
        is_input = [feature.column in dataset.inputs for feature in features]
        differences = np.abs(points[distant_rows] - nearest_points) * is_input
        for row, feature_index in zip(distant_rows.tolist(), differences.argmax(axis=1), strict=True):
            name = features[feature_index].column
            yield row, f"no training specimen combines these inputs; the nearest differs most in {name}"

    @cached_property
    def _training_tree(self) -> KDTree:
        return KDTree(self.coordinates.transform(self.dataset)[0])
