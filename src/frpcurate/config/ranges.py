"""The comparison of values with the limits of a schema."""

from typing import TYPE_CHECKING

from frpcurate.core.arrays import BoolArray, FloatArray

if TYPE_CHECKING:
    from frpcurate.config.schema import ValueRange

# The relative amount by which a unit conversion can move a value that lies on an inclusive limit.
LIMIT_TOLERANCE = 1e-9


def find_out_of_range(limits: ValueRange, values: FloatArray) -> BoolArray:
    """Return a mask of the `values` that fail the checks of `limits`. A missing value does not."""
    low, high = widen_inclusive_limits(limits)
    is_below = values <= low if limits.above == limits.low else values < low
    is_above = values >= high if limits.below == limits.high else values > high
    return is_below | is_above


def widen_inclusive_limits(limits: ValueRange) -> tuple[float, float]:
    """Return the lower and upper limits, with `LIMIT_TOLERANCE` added to those that are inclusive."""
    low = limits.low if limits.above == limits.low else limits.low - LIMIT_TOLERANCE * abs(limits.low)
    high = limits.high if limits.below == limits.high else limits.high + LIMIT_TOLERANCE * abs(limits.high)
    return low, high
