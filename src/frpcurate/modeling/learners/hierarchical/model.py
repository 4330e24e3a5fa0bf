"""The hierarchical learner and its fitted model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from frpcurate.core.arrays import FloatArray
from frpcurate.core.threads import limit_to_one_thread
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.encoding import compute_mean_and_std
from frpcurate.modeling.learner import Learner, Params, TuningMethod
from frpcurate.modeling.learners.arrays import read_arrays
from frpcurate.modeling.learners.hierarchical.design import CovariateDesign
from frpcurate.modeling.learners.hierarchical.sampler import (
    DEFAULT_DRAW_COUNT,
    DEFAULT_WARMUP_COUNT,
    PosteriorDraws,
    sample_posterior,
)

RECORD_FILENAME = "hierarchical.json"
ARRAYS_FILENAME = "draws.npz"
# Moments need fewer draws than the tail quantiles and diagnostics of a reported posterior. A fit that only
# predicts has this many times fewer, down to the minimum.
PREDICTION_DRAW_DIVISOR = 4
MIN_PREDICTION_DRAW_COUNT = 1000


@dataclass(frozen=True, eq=False)
class HierarchicalModel:
    """The fitted model. Its `draws` are on the scale of (response - `response_mean`) / `response_std`."""

    design: CovariateDesign
    draws: PosteriorDraws
    response_mean: float
    response_std: float
    settings: Params = frozendict()
    history: Sequence[Params] = ()

    def predict(self, dataset: Dataset) -> FloatArray:
        """Predict the median of each row of `dataset`, in the target's unit."""
        return self.predict_quantiles(dataset, [0.5])[:, 0]

    def predict_quantiles(self, dataset: Dataset, levels: Sequence[float]) -> FloatArray:
        """Predict quantiles for tests of a new study, in the target's unit, with shape (rows, levels).

        They include a new random intercept and the covariates' transcription errors. The mixture over the
        draws is approximated by the Student's t distribution with the same mean, variance and kurtosis.
        """
        reliability = 1 / (1 + self.design.error_stds**2)
        x = np.c_[np.ones(len(dataset)), self.design.compute_matrix(dataset) * reliability]
        coefficients = self.draws.coefficients.reshape(-1, x.shape[1])
        covariate_variance = coefficients[:, 1:] ** 2 @ (1 - reliability)
        variance_by_draw = (self.draws.tau**2 + self.draws.sigma**2).ravel() + covariate_variance
        variance = variance_by_draw.mean() + np.vecdot(x @ np.cov(coefficients.T), x)

        degrees_of_freedom = (4 + 2 * variance**2 / variance_by_draw.var())[:, None]
        t_scale = np.sqrt(variance[:, None] * (degrees_of_freedom - 2) / degrees_of_freedom)
        mean = x @ coefficients.mean(axis=0)
        standardized = mean[:, None] + t_scale * stdtrit(degrees_of_freedom, np.asarray(levels))
        return dataset.inverse_transform(self.response_mean + self.response_std * standardized)

    def save(self, directory: Path) -> None:
        """Write the JSON record and the draws into `directory`."""
        record = {"design": self.design.to_json(), "centre": self.response_mean, "spread": self.response_std}
        (directory / RECORD_FILENAME).write_text(json.dumps(record, indent=1))
        np.savez(directory / ARRAYS_FILENAME, allow_pickle=False, **self.draws.to_arrays())


@dataclass(frozen=True)
class HierarchicalLearner:
    """Fits the model by Gibbs sampling."""

    name: str = "hierarchical"
    draw_count: int = DEFAULT_DRAW_COUNT
    """The number of draws in each chain, after warm-up."""
    ignores_covariate_errors: bool = False
    """Whether to fit the companion model, which treats all covariates as exact."""

    def fit(self, dataset: Dataset, seed: int = 0, tuning: TuningMethod = "grid") -> HierarchicalModel:
        """Sample the posterior for `dataset`. `tuning` is ignored, since there is nothing to search."""
        design = CovariateDesign.fit(dataset)
        if self.ignores_covariate_errors:
            design = design.drop_errors()
        y = dataset.response
        # The priors suit a log target. Any other is standardized, so that its unit has no effect.
        is_log_scale = dataset.schema.model.transform == "log"
        response_mean, response_std = (0.0, 1.0) if is_log_scale else compute_mean_and_std(y)
        with limit_to_one_thread():
            draws = sample_posterior(
                design.compute_matrix(dataset),
                (y - response_mean) / response_std,
                dataset.group,
                design.error_stds,
                seed=seed,
                draw_count=self.draw_count,
                warmup_count=self.draw_count * DEFAULT_WARMUP_COUNT // DEFAULT_DRAW_COUNT,
            )
        return HierarchicalModel(design, draws, response_mean, response_std)

    def load(self, directory: Path) -> HierarchicalModel:
        """Load the model in `directory`."""
        record = json.loads((directory / RECORD_FILENAME).read_bytes())
        return HierarchicalModel(
            design=CovariateDesign.from_json(record["design"]),
            draws=PosteriorDraws.from_arrays(read_arrays(directory / ARRAYS_FILENAME)),
            response_mean=record["centre"],
            response_std=record["spread"],
        )


def shorten_chains(learner: Learner) -> Learner:
    """Return `learner` for a fold, whose predictions need only the moments of any posterior."""
    if not isinstance(learner, HierarchicalLearner):
        return learner
    draw_count = max(learner.draw_count // PREDICTION_DRAW_DIVISOR, MIN_PREDICTION_DRAW_COUNT)
    return replace(learner, draw_count=min(draw_count, learner.draw_count))
