"""Narrower prediction intervals for a laboratory that supplies a few test results of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.modeling.intervals.bounds import MIN_STUDY_COUNT
from frpcurate.modeling.intervals.quantiles import ErrorQuantiles
from frpcurate.modeling.intervals.scatter import split_indices_by_group
from frpcurate.modeling.intervals.study_errors import StudyErrorModel

# Calibration conditions on this many random tests of each study, and predicts the study's other tests.
CONDITIONING_TEST_COUNT = 2
REPEATS_PER_STUDY = 20
# Limits on the calibration data. More would change the result little.
MAX_STUDY_COUNT = 300
MAX_ROWS_PER_STUDY = 60
# The approximate number of rows that are predicted in one batch, which bounds the memory used.
PREDICTION_BATCH_ROWS = 10_000
# The quantile levels of the interval whose width is compared with and without own tests.
WIDTH_LEVELS = (0.05, 0.95)


@dataclass(frozen=True)
class OwnTestCalibration:
    """The distribution of a study's errors given some of its tests.

    All errors are standardized by the predictive standard deviation for a new study.
    """

    error_model: StudyErrorModel
    error_quantiles: ErrorQuantiles
    width_ratio: float
    """The median interval width with `CONDITIONING_TEST_COUNT` own tests, divided by the width with none."""

    @classmethod
    def fit(
        cls,
        x: FloatArray,
        errors: FloatArray,
        group: IndexArray,
        relative_length_scales: FloatArray,
        seed: int,
    ) -> Self | None:
        """Calibrate on the out-of-fold `errors` of the rows `x`, whose studies are `group`.

        Return None if fewer than `MIN_STUDY_COUNT` studies have more than `CONDITIONING_TEST_COUNT` rows.
        """
        rng = np.random.default_rng(seed)
        all_studies = split_indices_by_group(group)
        studies = [
            rng.permutation(all_studies[index])[:MAX_ROWS_PER_STUDY]
            for index in rng.permutation(len(all_studies))
        ]
        large_studies = [rows for rows in studies if len(rows) > CONDITIONING_TEST_COUNT][:MAX_STUDY_COUNT]
        if len(large_studies) < MIN_STUDY_COUNT:
            return None
        error_model = StudyErrorModel.fit(x, errors, studies[:MAX_STUDY_COUNT], relative_length_scales)

        residuals = []
        stds = []
        sample_weights = []
        shuffled_studies = [rng.permutation(rows) for rows in large_studies * REPEATS_PER_STUDY]
        for study_index in range(len(large_studies)):
            repeats = np.array(shuffled_studies[study_index :: len(large_studies)])
            observed, held_out = np.hsplit(repeats, [CONDITIONING_TEST_COUNT])
            mean, std = error_model.predict_conditional(x[observed], errors[observed], x[held_out])
            residuals.append(np.ravel((errors[held_out] - mean) / std))
            stds.append(std.ravel())
            # The intervals must hold for any one laboratory, so all studies have the same total weight.
            sample_weights.append(np.full(held_out.size, 1 / held_out.shape[1]))
        # Kish's effective sample size under those weights.
        squared_weight_sum = sum(1 / (len(rows) - CONDITIONING_TEST_COUNT) for rows in large_studies)
        effective_size = len(large_studies) ** 2 / squared_weight_sum
        error_quantiles = ErrorQuantiles.fit(
            np.concatenate(residuals), effective_size, np.concatenate(sample_weights)
        )

        conditional_width = np.median(np.concatenate(stds)) * np.ptp(
            error_quantiles.interpolate(WIDTH_LEVELS)
        )
        marginal_width = np.ptp(ErrorQuantiles.fit(errors, len(np.unique(group))).interpolate(WIDTH_LEVELS))
        width_ratio = float(conditional_width / marginal_width) if marginal_width else 1.0
        return cls(error_model, error_quantiles, width_ratio)

    def predict_errors(
        self, x_observed: FloatArray, observed_errors: FloatArray, x: FloatArray, levels: Sequence[float]
    ) -> FloatArray:
        """Predict the errors at `x` from `observed_errors`: a column of means, then one per level."""
        batches = np.array_split(x, 1 + len(x) // PREDICTION_BATCH_ROWS)
        mean, std = np.hstack(
            [self.error_model.predict_conditional(x_observed, observed_errors, batch) for batch in batches]
        )
        multipliers = np.r_[0, self.error_quantiles.interpolate(levels)]
        return np.asarray(mean[:, None] + std[:, None] * multipliers)

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {
            "laboratory": self.error_model.to_json(),
            "multipliers": self.error_quantiles.to_json(),
            "narrowing": self.width_ratio,
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create a calibration from its stored `record`."""
        error_model = StudyErrorModel.from_json(record["laboratory"])
        error_quantiles = ErrorQuantiles.from_json(record["multipliers"])
        return cls(error_model, error_quantiles, record["narrowing"])
