"""Posterior summaries and convergence diagnostics of the hierarchical model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
lazy from arviz_stats.base import array_stats
lazy from scipy.stats import rankdata

from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.learners.hierarchical.model import HierarchicalLearner, HierarchicalModel
from frpcurate.modeling.learners.monotone import MONOTONE_SIGNS

# The chains have converged if every parameter is within both limits. ESS is the effective sample size.
MAX_R_HAT = 1.01
MIN_ESS = 400
CREDIBLE_INTERVAL_LEVELS = (0.025, 0.975)
TAIL_ESS_LEVELS = (0.05, 0.95)
RANK_BIN_COUNT = 20
VARIANCE_PARAMETERS = ("tau", "sigma", "icc")


def collect_parameter_draws(model: HierarchicalModel) -> dict[str, FloatArray]:
    """Return each parameter's draws on the scale of the response, with shape (chains, draws)."""
    draws = model.draws
    intercept, *slopes = np.moveaxis(draws.coefficients, -1, 0) * model.response_std
    reserved_names = {"intercept", *VARIANCE_PARAMETERS}
    names = [f"{name} (input)" if name in reserved_names else name for name in model.design.covariate_names]
    return {
        "intercept": model.response_mean + intercept,
        **dict(zip(names, slopes, strict=True)),
        "tau": draws.tau * model.response_std,
        "sigma": draws.sigma * model.response_std,
        "icc": draws.tau**2 / (draws.tau**2 + draws.sigma**2),
    }


def summarize_draws(draws_by_parameter: dict[str, FloatArray]) -> pd.DataFrame:
    """Return each parameter's moments, 95% credible interval and the diagnostics of Vehtari et al. (2021)."""
    draws = np.array(list(draws_by_parameter.values()))
    lower, upper = np.quantile(draws, CREDIBLE_INTERVAL_LEVELS, axis=(1, 2))
    return pd.DataFrame(
        {
            "parameter": list(draws_by_parameter),
            "mean": draws.mean(axis=(1, 2)),
            "sd": draws.std(axis=(1, 2), ddof=1),
            "r_hat": array_stats.rhat(draws),
            "ess_bulk": array_stats.ess(draws),
            "ess_tail": array_stats.ess(draws, method="tail", prob=TAIL_ESS_LEVELS),
            "mcse": array_stats.mcse(draws),
            "lower_95": lower,
            "upper_95": upper,
        }
    )


@dataclass(frozen=True, eq=False)
class PosteriorDiagnostics:
    """The summary and the draws of each parameter."""

    table: pd.DataFrame
    """One row per parameter. Any `exact_` columns belong to the error-free companion model."""
    draws: dict[str, FloatArray]

    @classmethod
    def from_model(cls, model: HierarchicalModel, dataset: Dataset, seed: int) -> Self:
        """Summarize `model`, and the companion fitted to `dataset` if a covariate has an error."""
        draws = collect_parameter_draws(model)
        table = summarize_draws(draws)
        design = model.design
        slope_rows = pd.RangeIndex(1, 1 + len(design.error_stds))
        columns = [dataset.schema.columns.get(feature.column) for feature in design.encoder.features]
        directions = [column.monotone if column else None for column in columns]
        expected_signs = pd.Series([MONOTONE_SIGNS[direction] for direction in directions], slope_rows)
        table["error_sd"] = pd.Series(design.error_stds, slope_rows)
        table["expected"] = pd.Series(directions, slope_rows, object)
        table["wrong_sign"] = expected_signs * table["mean"] < 0
        if design.error_stds.any():
            draw_count = model.draws.tau.shape[1]
            companion = HierarchicalLearner(draw_count=draw_count, ignores_covariate_errors=True).fit(
                dataset, seed
            )
            companion_table = summarize_draws(collect_parameter_draws(companion))
            table = table.join(companion_table.drop(columns="parameter").add_prefix("exact_"))
        return cls(table, draws)

    @property
    def failure_message(self) -> str:
        """Describe the convergence limits that the chains violate. Empty if they have converged."""
        table = self.table.set_index("parameter")
        r_hat = table["r_hat"].fillna(np.inf)
        ess = table[["ess_bulk", "ess_tail"]].fillna(0).min(axis=1)
        violations = []
        if r_hat.max() > MAX_R_HAT:
            violations.append(f"R-hat of {r_hat.idxmax()} is {r_hat.max():.3f}, above {MAX_R_HAT}")
        if ess.min() < MIN_ESS:
            violations.append(
                f"the effective sample size of {ess.idxmin()} is {ess.min():.0f}, under {MIN_ESS}"
            )
        return ", and ".join(violations)

    def compute_rank_histograms(self, parameter: str) -> FloatArray:
        """Return each chain's histogram of the pooled ranks of `parameter`, scaled so that uniform is 1."""
        draws = self.draws[parameter]
        bins = ((rankdata(draws) - 1) * RANK_BIN_COUNT // draws.size).astype(int).reshape(draws.shape)
        counts = np.array([np.bincount(chain, minlength=RANK_BIN_COUNT) for chain in bins], float)
        counts /= counts.mean()
        return counts
