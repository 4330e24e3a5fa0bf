"""The task that fits one learner on one fold, and predicts the fold's test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.modeling.evaluation.cases import EvaluationCase, EvaluationFold
from frpcurate.modeling.evaluation.runner import TaskResult, hash_dataset
from frpcurate.modeling.learner import Learner, SupportsPredictQuantiles, TuningMethod
lazy from frpcurate.modeling.explanation import compute_shap_values

# The quantile level of each bound, by output column. `lower` is also the characteristic value.
BOUND_LEVELS = frozendict(lower=0.05, upper=0.95, lower_95=0.025, upper_95=0.975)


@dataclass(frozen=True, eq=False)
class FitTask:
    """Trains on a fold's training rows, and predicts its test rows with their targets masked."""

    learner: Learner
    fold: EvaluationFold
    seed: int
    tuning: TuningMethod
    computes_shap: bool
    is_cacheable: bool
    """False for a user's estimator, whose parameters can change while its name does not."""

    @cached_property
    def test_rows(self) -> IndexArray:
        """The sorted test rows of all cases that the fold serves."""
        return np.unique(np.concatenate(list(self.fold.test_rows.values())))

    def run(self) -> TaskResult:
        """Return the predictions and tuning record, with bounds and summed absolute SHAP values if any."""
        test_dataset = self.fold.dataset.take(self.test_rows).mask_target()
        try:
            fitted = self.learner.fit(self.fold.select_training_dataset(), self.seed, self.tuning)
        except FrpcurateError as error:
            case = self.fold.first_case
            location = f"{self.learner.name}, fold {self.fold.number} of `{case.regime}` on {case.data}"
            raise FrpcurateError(f"{location}: {error}") from error
        result: TaskResult = {
            "predicted": fitted.predict(test_dataset),
            "settings": dict(fitted.settings),
            "scores": [trial["score"] for trial in fitted.history],
        }
        if isinstance(fitted, SupportsPredictQuantiles):
            quantiles = fitted.predict_quantiles(test_dataset, list(BOUND_LEVELS.values()))
            result |= dict(zip(BOUND_LEVELS, quantiles.T, strict=True))
        if self.computes_shap:
            result["shap"] = compute_shap_values(fitted, test_dataset).abs().sum().to_dict()
        return result

    def get_cache_key(self) -> Sequence[object] | None:
        """Return all that the result depends on, or None if the task is not cacheable."""
        if not self.is_cacheable:
            return None
        return (
            self.learner.name,
            self.seed,
            self.tuning,
            self.computes_shap,
            hash_dataset(self.fold.dataset),
            self.fold.train_rows.tobytes(),
            self.test_rows.tobytes(),
        )

    def extract_predictions(self, result: TaskResult, case: EvaluationCase) -> dict[str, FloatArray]:
        """Return the `predicted` and bound columns of `result` for the test rows of `case`."""
        indices = np.searchsorted(self.test_rows, self.fold.test_rows[case])
        missing = np.full(len(self.test_rows), np.nan)
        return {
            name: np.asarray(result.get(name, missing), float)[indices]
            for name in ("predicted", *BOUND_LEVELS)
        }
