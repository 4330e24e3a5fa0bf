"""SHAP values by the most accurate algorithm that a fitted model supports."""

from typing import Literal, NamedTuple

import pandas as pd

from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.explanation.evaluator import ModelEvaluator
from frpcurate.modeling.explanation.shapley import compute_interventional_shap
from frpcurate.modeling.explanation.tree_shap import compute_tree_shap
from frpcurate.modeling.learner import FittedModel
from frpcurate.modeling.learners.tree_ensemble import TreeEnsemble
from frpcurate.modeling.learners.tuned import TunedModel

# The largest product of tree nodes and rows for which TreeSHAP is used. Beyond it, sampling is faster.
MAX_TREE_SHAP_COST = 2e9

type ShapMethod = Literal["tree", "exact", "sampled"]


class ShapAttribution(NamedTuple):
    """SHAP values on the response scale. `baseline` plus a row's `values` is that row's response."""

    baseline: float
    values: pd.DataFrame
    input_names: list[str]
    """The input of each column of `values`. TreeSHAP gives a column to each level of a category."""
    method: ShapMethod


def compute_attribution(evaluator: ModelEvaluator, seed: int = 0) -> ShapAttribution:
    """Compute SHAP values for the rows of `evaluator`, by TreeSHAP if possible, and else by intervention."""
    model = evaluator.model
    dataset = evaluator.dataset
    if (
        isinstance(model, TunedModel)
        and isinstance(model.predictor, TreeEnsemble)
        and len(model.predictor.value) * len(dataset) <= MAX_TREE_SHAP_COST
    ):
        baseline, values = compute_tree_shap(model.predictor, model.encoder.transform(dataset.inputs))
        frame = pd.DataFrame(values, columns=model.encoder.feature_names)
        return ShapAttribution(
            baseline, frame, [feature.column for feature in model.encoder.features], "tree"
        )
    names = evaluator.find_explained_columns()
    if not names:
        return ShapAttribution(
            float(evaluator.response.mean()), pd.DataFrame(index=range(len(dataset))), [], "exact"
        )
    baseline, values, is_exact = compute_interventional_shap(evaluator, names, seed)
    return ShapAttribution(
        baseline, pd.DataFrame(values, columns=names), names, "exact" if is_exact else "sampled"
    )


def compute_shap_values(model: FittedModel, dataset: Dataset, seed: int = 0) -> pd.DataFrame:
    """Compute SHAP values on the schema's scale, with shape (rows, features); NaN for an unpredicted row."""
    evaluator = ModelEvaluator.from_model(model, dataset)
    values = compute_attribution(evaluator, seed).values
    return values.set_axis(evaluator.row_indices).reindex(range(len(dataset)))
