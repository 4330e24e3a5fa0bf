"""The glossary's limits as the `possible` range of a drafted schema, where the quantity is certain."""

import numpy as np

from frpcurate.config.glossary import (
    find_declared_unit,
    find_quantities_by_header,
    load_glossary,
    recognize_quantity,
)
from frpcurate.config.schema import ValueRange
from frpcurate.config.units import FAMILIES
from frpcurate.core.arrays import FloatArray
from frpcurate.core.precision import round_significant
from frpcurate.curation.profiling.column_kinds import classify_column

LIMIT_DIGITS = 3
# With fewer values than this, their agreement with a quantity may be chance.
MIN_VALUE_COUNT = 5


def infer_possible_range(header: str, unit: str | None, values: FloatArray) -> ValueRange | None:
    """Return the possible range, in `unit`, of the column with `header` and `values` (NaN where empty).

    Return None unless the header, the unit and the values all agree on one quantity of the glossary. A
    column that records a direction by its sign gets no range either.
    """
    present_values = values[np.isfinite(values)]
    if len(present_values) < MIN_VALUE_COUNT:
        return None
    match = recognize_quantity(header, unit, present_values)
    if match is None or not match.is_certain or match.quantity.signed:
        return None
    if classify_column(header, values, unit=unit).is_signed:
        return None
    low, high = match.possible
    # Zero stands for an absent part or a missing value, which the placeholder check tells apart.
    return _create_range(min(low, 0) if (present_values == 0).any() else low, high)


def list_glossary_limits(header: str, unit: str | None) -> list[ValueRange]:
    """List every range that `infer_possible_range` can return for `header` and `unit`."""
    declared_unit = find_declared_unit(header, unit) or ""
    ranges = []
    for name in find_quantities_by_header(header):
        quantity = load_glossary().quantities[name]
        unit_size = FAMILIES.get(quantity.dimension, frozendict()).get(declared_unit, 1.0)
        low, high = quantity.possible or (0, np.inf)
        ranges += [_create_range(limit / unit_size, high / unit_size) for limit in (low, min(low, 0))]
    return ranges


def _create_range(low: float, high: float) -> ValueRange:
    maximum = round_significant(high, LIMIT_DIGITS) if np.isfinite(high) else None
    return ValueRange(min=round_significant(low, LIMIT_DIGITS), max=maximum)
