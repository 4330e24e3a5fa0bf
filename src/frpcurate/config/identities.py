"""The test of a schema's identity, allowing for the digits that were typed."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, FloatArray
from frpcurate.core.precision import compute_resolution, compute_rounding_error
lazy from frpcurate.config import units
lazy from frpcurate.config.expressions import evaluate_expression, find_used_columns

if TYPE_CHECKING:
    from frpcurate.config.schema import Identity, Schema

# Gives the resolution of each cell of a column, in the schema's unit: an array for each possible source unit.
type ResolutionProvider = Callable[[str], list[FloatArray]]

# The relative difference that floating-point arithmetic can explain.
FLOAT_TOLERANCE = 1e-9
# The key of `DataFrame.attrs` under which a certified table lists each converted column's (factor, offset).
CONVERSIONS_ATTRIBUTE = "frpcurate_conversions"
# The key under which it lists, for each identity, the values of the rows that miss it only because they are
# means of replicates. Each replicate was checked as it was typed, and a mean has no typed digits.
MEANS_ATTRIBUTE = "frpcurate_replicate_means"


def find_identity_violations(
    identity: Identity, frame: pd.DataFrame, get_resolution: ResolutionProvider
) -> BoolArray:
    """Return a mask of the rows of `frame` that miss `identity` by more than rounding explains."""
    actual = frame[identity.column].to_numpy(float, na_value=np.nan)
    expected = evaluate_expression(identity.equals, frame).to_numpy()
    excess = np.abs(actual - expected) - (identity.tolerance + FLOAT_TOLERANCE) * np.abs(expected)
    excess -= np.fmax.reduce(get_resolution(identity.column)) / 2
    rows = np.flatnonzero(excess > 0)
    if not len(rows):
        return np.zeros(len(frame), dtype=bool)

    inputs = frame[list(find_used_columns(identity.equals, frame.columns))].iloc[rows]
    for name in inputs.select_dtypes("number"):
        values = inputs[name].to_numpy(float, na_value=np.nan)
        errors = [compute_rounding_error(values, resolution[rows]) for resolution in get_resolution(name)]
        rounding_error = np.fmax.reduce(errors)
        raised = evaluate_expression(
            identity.equals, inputs.assign(**{name: values + rounding_error})
        ).to_numpy()
        lowered = evaluate_expression(
            identity.equals, inputs.assign(**{name: values - rounding_error})
        ).to_numpy()
        effect = np.fmax(np.abs(raised - expected[rows]), np.abs(lowered - expected[rows]))
        excess[rows] -= np.nan_to_num(effect)
    is_violated: BoolArray = excess > 0
    return is_violated


def list_identity_values(identity: Identity, frame: pd.DataFrame) -> list[list[object]]:
    """Return the values that `identity` reads in each row of `frame`, with None for a missing one."""
    names = [identity.column, *find_used_columns(identity.equals, frame.columns)]
    return list(frame[names].to_numpy(object, na_value=None).tolist())


def find_recorded_means(identity: Identity, frame: pd.DataFrame) -> BoolArray:
    """Return a mask of the rows of `frame` that `frame.attrs` lists for `identity` as means of replicates."""
    means = set(map(tuple, frame.attrs.get(MEANS_ATTRIBUTE, {}).get(identity.column, ())))
    if not means:
        return np.zeros(len(frame), dtype=bool)
    return np.array([tuple(values) in means for values in list_identity_values(identity, frame)], dtype=bool)


def infer_resolutions(frame: pd.DataFrame, schema: Schema) -> ResolutionProvider:
    """Return the resolutions of a frame whose source is not at hand.

    A value may have been typed in the schema's unit, in an imperial unit (119.888 mm is 4.72 in), or in a
    unit that `frame.attrs` records.
    """

    def get_resolution(name: str) -> list[FloatArray]:
        values = frame[name].to_numpy(float, na_value=np.nan)
        conversions = [
            (1.0, 0.0),
            *_list_imperial_conversions(schema.columns[name].unit),
            *frame.attrs.get(CONVERSIONS_ATTRIBUTE, {}).get(name, ()),
        ]
        return [compute_resolution((values - offset) / factor) * factor for factor, offset in conversions]

    return get_resolution


def _list_imperial_conversions(unit: str | None) -> list[tuple[float, float]]:
    """Return the (factor, offset) from each customary imperial unit of the same dimension to `unit`."""
    if unit is None:
        return []
    family = units.get_family(units.normalize_unit(unit))
    return [
        units.get_conversion(other, unit) for other in family if units.get_unit_system(other) == "imperial"
    ]
