"""Partial dependence of the prediction on one column, and pairwise interactions between columns."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from frpcurate.modeling.explanation.evaluator import ModelEvaluator

# The most values on one partial dependence curve, and the most specimens averaged at each value.
MAX_GRID_POINTS = 25
MAX_BACKGROUND_ROWS = 200
# An interaction is reported if it exceeds this fraction of the column's own effect.
MIN_INTERACTION_FRACTION = 0.1


def compute_partial_dependence(evaluator: ModelEvaluator, names: Sequence[str]) -> pd.DataFrame:
    """Return the mean prediction, in the target's unit, with each column in `names` set to each grid value.

    The mean is geometric if `evaluator.is_log_scale`.
    """
    frame = evaluator.dataset.columns
    rows = evaluator.select_representative_rows(MAX_BACKGROUND_ROWS)
    grids = {name: _create_value_grid(frame[name].dropna()) for name in names}
    modified_frames = [
        frame.take(np.tile(rows, len(grid))).assign(**{name: grid.to_numpy().repeat(len(rows))})
        for name, grid in grids.items()
    ]
    responses = evaluator.predict(pd.concat(modified_frames)).reshape(-1, len(rows))
    grid_ends = np.cumsum([len(grid) for grid in grids.values()])
    curves = []
    for (name, grid), specimen_curves in zip(grids.items(), np.split(responses, grid_ends[:-1]), strict=True):
        # A specimen with a missing prediction is dropped at every value, or the mean would be discontinuous.
        mean_response = pd.DataFrame(specimen_curves).dropna(axis=1).mean(axis=1).to_numpy(float)
        predicted = evaluator.to_target(mean_response)
        curves.append(pd.DataFrame({"input": name, "value": grid.to_numpy(object), "predicted": predicted}))
    return pd.concat(curves)


def _create_value_grid(values: pd.Series) -> pd.Index:
    """Return at most `MAX_GRID_POINTS` sorted values that represent the non-missing `values`."""
    if values.dtype != float or values.nunique() <= MAX_GRID_POINTS:
        return values.value_counts().index[:MAX_GRID_POINTS].sort_values()
    # Half the points are quantiles, and half are evenly spaced, so that a long tail is covered.
    levels = np.linspace(0, 1, MAX_GRID_POINTS // 2 + 1)
    return pd.Index(
        np.union1d(np.quantile(values, levels), np.quantile([values.min(), values.max()], levels))
    )


def find_strongest_interactions(
    evaluator: ModelEvaluator, names: Sequence[str], seed: int = 0
) -> dict[str, str]:
    """Map each column in `names` to the column that it interacts with most, if any does.

    Two values of each specimen are replaced with another specimen's, singly and jointly. In an additive
    model the joint effect is the sum of the single effects, however the columns are correlated.
    """
    pairs = list(combinations(range(len(names)), 2))
    if not pairs:
        return {}
    frame = evaluator.dataset.columns
    rows = evaluator.select_representative_rows(MAX_BACKGROUND_ROWS)
    original = frame.take(rows)
    donor_rows = np.random.default_rng(seed).permutation(rows)

    def compute_effects(column_sets: Sequence[Sequence[str]]) -> pd.DataFrame:
        """Return the change in each row's response when a set of columns is replaced, one row per set."""
        hybrid_samples = [
            original.assign(**{name: frame[name].array[donor_rows] for name in columns})
            for columns in column_sets
        ]
        responses = evaluator.predict(pd.concat(hybrid_samples)).reshape(len(column_sets), -1)
        return pd.DataFrame(responses - evaluator.response[rows])

    single_effects = compute_effects([[name] for name in names])
    joint_effects = compute_effects([[names[left], names[right]] for left, right in pairs])
    left_indices, right_indices = np.transpose(pairs)
    interactions = (
        joint_effects - single_effects.to_numpy()[left_indices] - single_effects.to_numpy()[right_indices]
    )
    strength = np.zeros((len(names), len(names)))
    strength[left_indices, right_indices] = interactions.abs().mean(axis=1).fillna(0)
    strength += strength.T
    thresholds = MIN_INTERACTION_FRACTION * single_effects.abs().mean(axis=1)
    return {
        name: names[int(strength[index].argmax())]
        for index, name in enumerate(names)
        if strength[index].max() > thresholds[index] > 0
    }
