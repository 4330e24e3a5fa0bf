"""A fitted learner with its prediction intervals, its domain and its held-out predictions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray, ObjectArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.core.progress import track_progress
from frpcurate.modeling.dataset import Dataset, list_required_columns
from frpcurate.modeling.domain import Domain
from frpcurate.modeling.formula import Formula
from frpcurate.modeling.intervals.bounds import (
    IntervalCalibration,
    can_calibrate_by_study,
    predict_with_relative_std,
)
from frpcurate.modeling.intervals.own_tests import PREDICTION_BATCH_ROWS, OwnTestCalibration
from frpcurate.modeling.intervals.scatter import split_indices_by_group
from frpcurate.modeling.learner import FittedModel, SupportsFormula
from frpcurate.modeling.learners.own_equation import OwnEquationLearner
from frpcurate.modeling.possible_range import (
    clip_bounds,
    describe_impossible_prediction,
    find_impossible_predictions,
)
from frpcurate.modeling.selection import DataSelection
lazy from frpcurate.curation.certification.certified import CertifiedData

# The quantile levels of the 90% interval. The lower one also gives the characteristic value.
INTERVAL_LEVELS = (0.05, 0.95)
# An own test whose absolute standardized error exceeds this is probably a transcription error.
MAX_PLAUSIBLE_Z_SCORE = 4.0


@dataclass(frozen=True, eq=False)
class CalibratedModel:
    """Everything that a prediction needs, and the record of how well the model generalizes."""

    learner: str
    seed: int
    fitted: FittedModel
    data: CertifiedData
    selection: DataSelection
    dataset: Dataset
    """The rows of `data` that the learner was trained on."""
    bounds: IntervalCalibration
    own_tests: OwnTestCalibration | None
    """The model of one laboratory's errors. None if the training data has too few studies."""
    domain: Domain
    held_out: pd.DataFrame
    """One row for each training specimen, with a prediction and bounds made without its study."""

    @property
    def is_calibrated_by_study(self) -> bool:
        """Whether whole studies were held out. If not, the bounds hold only for the training laboratories."""
        return can_calibrate_by_study(self.dataset)

    @property
    def required_columns(self) -> list[str]:
        """The schema's columns that a prediction reads."""
        schema = self.dataset.schema
        equation_columns = (
            self.fitted.list_columns(schema) if isinstance(self.fitted, OwnEquationLearner) else []
        )
        return list(dict.fromkeys([*list_required_columns(schema), *equation_columns]))

    @property
    def formula(self) -> Formula | None:
        """The formula of `power-law` or of an own equation. None for any other learner."""
        if not isinstance(self.fitted, SupportsFormula):
            return None
        return Formula.from_term(self.fitted.build_term(self.dataset.schema), self.dataset.schema)

    def predict_dataset(
        self, dataset: Dataset, own_tests: Dataset | None = None, own_test_groups: IndexArray | None = None
    ) -> pd.DataFrame:
        """Return the prediction, bounds and domain check of each row of `dataset`, which passed the schema.

        `own_test_groups` gives the group of `own_tests` that informs each row, or -1 where none does.
        """
        points, scale = self.domain.coordinates.transform(dataset)
        batches = np.array_split(np.arange(len(dataset)), 1 + len(dataset) // PREDICTION_BATCH_ROWS)
        forecasts = np.vstack(
            [
                predict_with_relative_std(self.fitted, dataset.take(rows))
                for rows in track_progress(batches, "Predicting")
            ]
        )
        values = np.column_stack(
            [forecasts[:, 0], self.bounds.compute_quantiles(forecasts, scale, INTERVAL_LEVELS)]
        )
        own_test_counts = np.zeros(len(dataset), int)
        if own_tests is not None and own_test_groups is not None:
            conditioned, own_test_counts = self._condition_on_own_tests(
                points, scale, forecasts, own_tests, own_test_groups
            )
            values = np.where(own_test_counts[:, None] > 0, conditioned, values)

        schema = self.dataset.schema
        is_impossible = find_impossible_predictions(values[:, 0], schema, self.learner)
        values[:, 1:] = clip_bounds(values[:, 1:], values[:, 0], schema)
        reasons = self._collect_reasons(dataset, points, values, is_impossible)
        values[is_impossible] = np.nan
        predictions = pd.DataFrame(values, columns=["predicted", "lower", "upper"]).assign(
            characteristic=values[:, 1], in_domain=reasons == "", reason=pd.array(reasons, "str")
        )
        return predictions if own_tests is None else predictions.assign(own_tests=own_test_counts)

    def compute_standardized_errors(self, tests: Dataset) -> tuple[FloatArray, FloatArray]:
        """Return the coordinates of the measured `tests`, and their errors standardized for a new study."""
        points, scale = self.domain.coordinates.transform(tests)
        forecasts = predict_with_relative_std(self.fitted, tests.mask_target())
        return points, standardize_errors(self.bounds, tests.target, forecasts, scale)

    def _condition_on_own_tests(
        self,
        points: FloatArray,
        scale: FloatArray,
        forecasts: FloatArray,
        own_tests: Dataset,
        own_test_groups: IndexArray,
    ) -> tuple[FloatArray, IndexArray]:
        """Return each row's prediction and bounds given its group's `own_tests`, and the number of those."""
        if self.own_tests is None:
            raise FrpcurateError(
                f"This model cannot use own tests: {self.dataset.name} has too few studies of three or more "
                "specimens to show how laboratories differ. Add the tests to the data, and fit again."
            )
        values = np.full((len(points), 1 + len(INTERVAL_LEVELS)), np.nan)
        test_counts = np.zeros(len(points), np.intp)
        mean, std = self.bounds.compute_mean_and_std(forecasts, scale)
        test_points, test_errors = self.compute_standardized_errors(own_tests)
        for rows in split_indices_by_group(own_test_groups) if len(points) else []:
            is_used = (own_tests.group == own_test_groups[rows[0]]) & np.isfinite(test_errors)
            if not is_used.any():
                continue
            errors = self.own_tests.predict_errors(
                test_points[is_used], test_errors[is_used], points[rows], INTERVAL_LEVELS
            )
            transformed = mean[rows, None] + std[rows, None] * errors
            values[rows] = scale[rows, None] * self.bounds.box_cox.inverse_transform(transformed)
            test_counts[rows] = is_used.sum()
        return values, test_counts

    def _collect_reasons(
        self, dataset: Dataset, points: FloatArray, values: FloatArray, is_impossible: BoolArray
    ) -> ObjectArray:
        """Return why each row's `values` are withheld or unreliable; empty for a row inside the domain."""
        reasons = self.domain.describe_violations(dataset, points)
        # Only a design equation has flags, which mark the rows outside its scope.
        mask_by_warning = dict(self.fitted.flags(dataset)) if hasattr(self.fitted, "flags") else {}
        is_unusable = ~np.isfinite(values).all(axis=1) & ~is_impossible
        mask_by_warning[f"{self.learner} gives no usable value here"] = is_unusable
        for warning, mask in mask_by_warning.items():
            reasons[mask] = [f"{reason}; {warning}".removeprefix("; ") for reason in reasons[mask]]
        for row in np.flatnonzero(is_impossible):
            cause = describe_impossible_prediction(values[row, 0], self.dataset.schema, self.learner)
            reasons[row] = f"{cause}; {reasons[row]}".removesuffix("; ")
        return reasons


def standardize_errors(
    bounds: IntervalCalibration, measured: FloatArray, forecasts: FloatArray, scale: FloatArray
) -> FloatArray:
    """Return the errors of `forecasts` against `measured`, in the standard deviations that `bounds` gives."""
    mean, std = bounds.compute_mean_and_std(forecasts, scale)
    return (bounds.box_cox.transform(measured / scale) - mean) / std
