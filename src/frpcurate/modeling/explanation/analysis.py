"""The complete explanation of a model on its training specimens."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.special import exprel

from frpcurate.core.errors import FrpcurateError
from frpcurate.core.workers import run_tasks
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.explanation.attribution import ShapAttribution, ShapMethod, compute_attribution
from frpcurate.modeling.explanation.dependence import compute_partial_dependence, find_strongest_interactions
from frpcurate.modeling.explanation.evaluator import ModelEvaluator
from frpcurate.modeling.explanation.importance import create_importance_table
from frpcurate.modeling.explanation.selection import select_specimens
from frpcurate.modeling.learner import FittedModel

# The number of partial dependence curves that are predicted together.
CURVES_PER_TASK = 3


@dataclass(frozen=True, eq=False)
class ExplanationTables:
    """The tables of an explanation. All have the specimens in one order, and the inputs by importance."""

    specimens: pd.DataFrame
    """source, sheet, row, study, specimen, measured and predicted, indexed by row of the whole dataset."""
    inputs: pd.DataFrame
    is_log_scale: bool
    """Whether the SHAP values are on a log scale."""
    baseline: float
    """The mean prediction in the target's unit. On a log scale it is the geometric mean."""
    shap: pd.DataFrame
    """A row's values sum to its prediction minus the baseline; on a log scale, to the log of their ratio."""
    contributions: pd.DataFrame
    """The SHAP values in the target's unit. A row's values sum to its prediction minus the baseline."""
    shap_method: ShapMethod
    """The algorithm that computed the SHAP values."""
    importance: pd.DataFrame
    """input, rank, importance (mean absolute SHAP), share, contribution, trend, interacts_with, caution."""
    partial_dependence: pd.DataFrame
    """The partial dependence curves: input, value and predicted."""
    selected_specimens: Mapping[int, str]
    """The position in `specimens` of each specimen that gets a force plot, with why it was selected."""
    unexplained_count: int
    """The number of specimens for which the model has no prediction."""

    def to_long_frame(self) -> pd.DataFrame:
        """Return the SHAP values in long format, with one row for each specimen and input."""
        frames = [
            self.specimens.reset_index(drop=True).assign(
                baseline=self.baseline,
                input=name,
                value=self.inputs[name].astype(object),
                shap=self.shap[name],
                contribution=self.contributions[name],
            )
            for name in self.shap
        ]
        return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)


def explain_model(
    model: FittedModel, dataset: Dataset, specimen_names: Sequence[str] = (), seed: int = 0
) -> ExplanationTables:
    """Explain `model` on the rows of `dataset`, and select `specimen_names` for force plots."""
    evaluator = ModelEvaluator.from_model(model, dataset)
    explained = evaluator.dataset
    if not len(explained) or not np.ptp(evaluator.predicted):
        raise FrpcurateError(
            f"The model's predictions do not vary over the {len(dataset)} specimens of {dataset.name}, so "
            "there is nothing to explain. Fit it to more specimens, or with another learner."
        )
    specimens = explained.keys.assign(measured=explained.target, predicted=evaluator.predicted)
    # An unknown name raises here, before the expensive steps.
    selected_specimens = select_specimens(specimens, specimen_names)

    attribution = compute_attribution(evaluator, seed)
    shap = _sum_by_input(attribution)
    inputs = pd.DataFrame({name: explained.inputs.get(name, explained.columns.get(name)) for name in shap})
    baseline = float(evaluator.to_target(np.array(attribution.baseline)))
    contributions = shap.copy()
    if evaluator.is_log_scale:
        # The logarithmic mean of baseline and prediction preserves each input's proportion and the exact sum.
        contributions = shap.mul(baseline * exprel(evaluator.response - attribution.baseline), axis=0)

    used_columns = [name for name in shap if name in explained.columns and shap[name].any()]
    name_batches = batched(used_columns, CURVES_PER_TASK, strict=False)
    tasks: list[Callable[[], Any]] = [
        partial(find_strongest_interactions, evaluator, used_columns, seed),
        *(partial(compute_partial_dependence, evaluator, names) for names in name_batches),
    ]
    interactions, *curves = run_tasks(tasks, "Computing partial dependence")
    dependence = pd.concat(
        curves or [pd.DataFrame(columns=["input", "value", "predicted"])], ignore_index=True
    )
    return ExplanationTables(
        specimens=specimens.set_axis(evaluator.row_indices),
        inputs=inputs,
        is_log_scale=evaluator.is_log_scale,
        baseline=baseline,
        shap=shap,
        contributions=contributions,
        shap_method=attribution.method,
        importance=create_importance_table(explained, inputs, shap, contributions, interactions),
        partial_dependence=dependence,
        selected_specimens=selected_specimens,
        unexplained_count=len(dataset) - len(explained),
    )


def _sum_by_input(attribution: ShapAttribution) -> pd.DataFrame:
    """Sum the SHAP values of each category's levels, and sort the inputs by descending importance."""
    shap = attribution.values.T.groupby(attribution.input_names, sort=False).sum().T
    importance = shap.abs().mean().sort_values(ascending=False, kind="stable")
    return shap[importance.index]
