"""Prediction intervals for a new study, calibrated on cross-validated predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.intervals.box_cox import BoxCoxTransform
from frpcurate.modeling.intervals.quantiles import ErrorQuantiles
from frpcurate.modeling.learner import FittedModel
from frpcurate.modeling.splits import GroupedFolds, Split

# The minimum number of studies for calibration by study.
MIN_STUDY_COUNT = 3
# The minimum number of distinct specimens in a training set.
MIN_SPECIMEN_COUNT = 6
# The minimum number of finite errors from which a standard deviation is estimated.
MIN_ERROR_COUNT = 2
# A lower limit on the standard deviation of the errors, which keeps its logarithm finite.
MIN_ERROR_STD = 1e-12
# The correlation assumed within a study when rows are weighted, so that no large study dominates.
INTRACLASS_CORRELATION = 0.2


def can_calibrate_by_study(dataset: Dataset) -> bool:
    """Return whether `dataset` has enough studies to estimate the error for a new study."""
    _, distinct_rows = np.unique(dataset.replicate, return_index=True)
    specimens_per_study = np.bincount(dataset.group[distinct_rows], minlength=1)
    study_count = np.count_nonzero(specimens_per_study)
    count_without_largest_study = specimens_per_study.sum() - specimens_per_study.max()
    return bool(study_count >= MIN_STUDY_COUNT and count_without_largest_study >= MIN_SPECIMEN_COUNT)


def get_cv_groups(dataset: Dataset) -> IndexArray:
    """Return each row's cross-validation group: its study, or its replicate set if studies are too few."""
    return dataset.group if can_calibrate_by_study(dataset) else dataset.replicate


def create_calibration_folds(dataset: Dataset, max_fold_count: int, seed: int) -> list[Split]:
    """Split `dataset` into at most `max_fold_count` folds, each of whole cross-validation groups."""
    distinct_count = len(np.unique(dataset.replicate))
    if distinct_count < MIN_SPECIMEN_COUNT:
        raise FrpcurateError(
            f"{dataset.name} has {distinct_count} distinct specimens with a result, and bounds need at least "
            f"{MIN_SPECIMEN_COUNT}. Add more tests."
        )
    groups = get_cv_groups(dataset)
    fold_count = min(max_fold_count, len(np.unique(groups)))
    return list(GroupedFolds(groups, fold_count, seed).split())


@runtime_checkable
class SupportsPredictStd(Protocol):
    """A fitted model whose predictive variance differs between rows."""

    def predict_with_relative_std(self, dataset: Dataset) -> FloatArray:
        """Return two columns: the prediction, and its standard deviation relative to a well-sampled row's."""


def predict_with_relative_std(model: FittedModel, dataset: Dataset) -> FloatArray:
    """Return two columns: the prediction, and its relative standard deviation, or 1 if `model` has none."""
    if isinstance(model, SupportsPredictStd):
        return model.predict_with_relative_std(dataset)
    return np.column_stack([model.predict(dataset), np.ones(len(dataset))])


@dataclass(frozen=True)
class IntervalCalibration:
    """The predictive distribution of the target, divided by its scale and Box-Cox transformed.

    On that scale a test result is the prediction, plus `bias`, plus a standardized error times `error_std`
    times the row's relative standard deviation. The `forecasts` that the methods take have two columns: the
    prediction in the target's unit, and that relative standard deviation.
    """

    box_cox: BoxCoxTransform
    bias: float
    error_std: float
    error_quantiles: ErrorQuantiles

    @classmethod
    def fit(cls, dataset: Dataset, target_scale: FloatArray, forecasts: FloatArray) -> Self:
        """Calibrate on out-of-fold `forecasts`, with the candidate transform of the highest likelihood."""
        candidates = [
            cls._fit_with_transform(box_cox, dataset, target_scale, forecasts)
            for box_cox in BoxCoxTransform.create_candidates(dataset, target_scale)
        ]
        best, _ = min(candidates, key=lambda candidate: candidate[1])
        return best

    @classmethod
    def _fit_with_transform(
        cls, box_cox: BoxCoxTransform, dataset: Dataset, target_scale: FloatArray, forecasts: FloatArray
    ) -> tuple[Self, float]:
        """Return the calibration under `box_cox`, and its Gaussian negative log likelihood."""
        measured = dataset.target / target_scale
        errors = box_cox.transform(measured) - box_cox.transform(forecasts[:, 0] / target_scale)
        is_finite = np.isfinite(errors)
        if is_finite.sum() < MIN_ERROR_COUNT:
            raise FrpcurateError(
                f"The learner predicts {is_finite.sum()} of the {len(dataset)} rows of {dataset.name}, too "
                "few for bounds. Check that the columns that it needs are filled in."
            )
        groups = get_cv_groups(dataset)[is_finite]
        relative_std = forecasts[is_finite, 1]
        bias = _estimate_bias(errors[is_finite], groups)
        residuals = (errors[is_finite] - bias) / relative_std
        error_std = max(float(np.std(residuals)), MIN_ERROR_STD)
        error_quantiles = ErrorQuantiles.fit(
            residuals / error_std, len(np.unique(groups)), _compute_sample_weight(groups)
        )
        log_jacobian = box_cox.compute_log_jacobian(measured[is_finite])
        negative_log_likelihood = float(np.sum(np.log(error_std * relative_std) - log_jacobian))
        return cls(box_cox, bias, error_std, error_quantiles), negative_log_likelihood

    def compute_mean_and_std(
        self, forecasts: FloatArray, target_scale: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return each row's predictive mean and standard deviation on the transformed scale."""
        mean = self.box_cox.transform(forecasts[:, 0] / target_scale) + self.bias
        return mean, forecasts[:, 1] * self.error_std

    def compute_quantiles(
        self, forecasts: FloatArray, target_scale: FloatArray, levels: Sequence[float]
    ) -> FloatArray:
        """Return predictive quantiles in the target's unit, with shape (rows, levels)."""
        mean, std = self.compute_mean_and_std(forecasts, target_scale)
        transformed = mean[:, None] + std[:, None] * self.error_quantiles.interpolate(levels)
        return target_scale[:, None] * self.box_cox.inverse_transform(transformed)

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {
            "warp": self.box_cox.to_json(),
            "bias": self.bias,
            "spread": self.error_std,
            "multipliers": self.error_quantiles.to_json(),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create a calibration from its stored `record`."""
        return cls(
            BoxCoxTransform.from_json(record["warp"]),
            bias=record["bias"],
            error_std=record["spread"],
            error_quantiles=ErrorQuantiles.from_json(record["multipliers"]),
        )


def _compute_sample_weight(groups: IndexArray) -> FloatArray:
    """Weight each row by the inverse of the design effect of its group in `groups`."""
    group_sizes = np.bincount(groups)[groups]
    return 1 / (1 + INTRACLASS_CORRELATION * (group_sizes - 1))


def _estimate_bias(errors: FloatArray, groups: IndexArray) -> float:
    """Return the weighted mean of `errors`, shrunk towards zero by its cluster-robust variance."""
    sample_weight = _compute_sample_weight(groups)
    mean = float(np.average(errors, weights=sample_weight))
    group_sums = np.bincount(groups, sample_weight * (errors - mean))
    variance = np.sum(group_sums**2) / sample_weight.sum() ** 2
    return float(mean - variance / mean) if mean**2 > variance else 0.0
