"""Keep predictions and their bounds inside the schema's `possible` range of the target."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from frpcurate.config.schema import Schema, ValueRange
from frpcurate.core.arrays import BoolArray, FloatArray
from frpcurate.modeling.dataset import get_display_unit
lazy from frpcurate.config.ranges import find_out_of_range

# An exclusive limit is itself impossible, so a bound stops this fraction of the way back to the prediction.
EXCLUSIVE_LIMIT_MARGIN = 1e-6


def find_impossible_predictions(predicted: FloatArray, schema: Schema, learner_name: str) -> BoolArray:
    """Return a mask of the `predicted` values outside the target's possible range.

    A design equation's zero is a legitimate result: it credits the specimen with no capacity.
    """
    is_impossible = find_out_of_range(_get_possible_range(schema), predicted)
    if learner_name in schema.model.equations:
        is_impossible &= predicted != 0
    return is_impossible


def clip_bounds(bounds: FloatArray, predicted: FloatArray, schema: Schema) -> FloatArray:
    """Return `bounds`, which has one row for each of `predicted`, clipped to the target's possible range."""
    limits = _get_possible_range(schema)
    low = np.full(len(predicted), limits.low)
    high = np.full(len(predicted), limits.high)
    if limits.low == limits.above:
        low += EXCLUSIVE_LIMIT_MARGIN * (predicted - low)
    if limits.high == limits.below:
        high -= EXCLUSIVE_LIMIT_MARGIN * (high - predicted)
    return np.clip(bounds, low[:, None], high[:, None])


def describe_impossible_prediction(value: float, schema: Schema, learner_name: str) -> str:
    """Return the reason that a row for which the learner gave `value` has no prediction."""
    unit = f" {get_display_unit(schema, schema.target)}".rstrip()
    limits = _get_possible_range(schema).describe()
    requirement = f"a possible {schema.target} is {limits}{unit}"
    return f"no prediction: {learner_name} gives {value:.4g}{unit}, but {requirement}"


def withhold_impossible_predictions(
    rows: pd.DataFrame, bound_columns: Sequence[str], schema: Schema, learner_name: str
) -> pd.DataFrame:
    """Return held-out `rows` with no impossible prediction, and with `bound_columns` clipped.

    A row whose prediction is withheld gets a `reason`. Its value moves to `impossible_value`, where the
    scores still count it: dropping a learner's worst errors would improve its scores.
    """
    predicted = rows["predicted"].to_numpy(float)
    is_impossible = find_impossible_predictions(predicted, schema, learner_name)
    bounds = clip_bounds(rows[list(bound_columns)].to_numpy(float), predicted, schema)
    bounds[is_impossible] = np.nan
    reasons = np.full(len(rows), None, object)
    reasons[is_impossible] = [
        describe_impossible_prediction(value, schema, learner_name) for value in predicted[is_impossible]
    ]
    return rows.assign(
        predicted=np.where(is_impossible, np.nan, predicted),
        **dict(zip(bound_columns, bounds.T, strict=True)),
        impossible_value=np.where(is_impossible, predicted, np.nan),
        reason=pd.array(reasons, "str"),
    )


def get_impossible_values(rows: pd.DataFrame) -> FloatArray:
    """Return the withheld prediction of each of `rows`, or NaN. A format-1 model has no such column."""
    return np.asarray(rows.get("impossible_value", np.full(len(rows), np.nan)), float)


def get_scored_predictions(rows: pd.DataFrame) -> FloatArray:
    """Return the learner's value for each of `rows`, including those that are withheld as impossible."""
    predicted: FloatArray = rows["predicted"].to_numpy(float)
    return np.fmax(predicted, get_impossible_values(rows))


def _get_possible_range(schema: Schema) -> ValueRange:
    """Return the target's `possible` range, which is unlimited if the schema states none."""
    return schema.columns[schema.target].possible or ValueRange()
