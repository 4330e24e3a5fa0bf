"""Monotonicity constraints for the inputs of a dataset, including its derived inputs."""

import numpy as np

from frpcurate.modeling.dataset import Dataset
lazy from frpcurate.config.expressions import evaluate_expression, find_used_columns

MONOTONE_SIGNS = frozendict({"increasing": 1, "decreasing": -1, None: 0})
# The finite-difference step of a column, as a fraction of its mean absolute value.
RELATIVE_STEP = 0.01


def infer_monotone_constraints(dataset: Dataset) -> dict[str, int]:
    """Map each input that a monotone model may use to 1 (increasing), -1 (decreasing) or 0 (unconstrained).

    A derived input inherits its constraint from the constrained columns of its expression, since otherwise
    the model could violate their constraints through it. It is omitted if they imply no single direction.
    """
    schema = dataset.schema
    declared_signs = {name: MONOTONE_SIGNS[column.monotone] for name, column in schema.columns.items()}
    constraints = {}
    for name in dataset.inputs:
        expression = schema.model.derived.get(name)
        if expression is None:
            constraints[name] = declared_signs[name]
            continue
        parents = [
            column
            for column in find_used_columns(expression, dataset.columns.columns)
            if declared_signs[column]
        ]
        if not parents:
            constraints[name] = 0
        elif dataset.inputs[name].dtype == float:
            implied_signs = {
                sign * declared_signs[parent]
                for parent in parents
                for sign in _find_derivative_signs(dataset, name, parent)
            }
            # A step function that no training row crosses has no sign, but could still violate a constraint.
            if len(implied_signs) == 1:
                constraints[name] = implied_signs.pop()
    return constraints


def _find_derivative_signs(dataset: Dataset, derived_name: str, parent: str) -> set[int]:
    """Return the nonzero signs of the change in `derived_name`, over all rows, when `parent` increases."""
    columns = dataset.columns
    step = RELATIVE_STEP * columns[parent].abs().mean()
    perturbed = columns.assign(**{parent: columns[parent] + step})
    expression = dataset.schema.model.derived[derived_name]
    change = evaluate_expression(expression, perturbed).astype(float) - dataset.inputs[derived_name]
    return {int(sign) for sign in np.unique(np.sign(change.dropna())) if sign}
