"""Whether a database value and a printed value are the same number, allowing for rounding."""

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray

FLOAT_MARGIN = 1.001
# The largest relative difference that the database's own rounding may explain.
MAX_RELATIVE_ROUNDING_ERROR = 0.05
# The same for a database value with more digits than the paper prints.
MAX_RELATIVE_EXCESS_PRECISION = 0.005
# The error of a rounded conversion factor, such as 4.45 kN for a kip or 10 kN for a tonne-force.
MAX_RELATIVE_CONVERSION_ERROR = 0.002
# Smaller relative differences are never contradictions.
MIN_RELATIVE_CONTRADICTION = 0.003


def find_agreements(
    values: FloatArray,
    resolutions: FloatArray,
    printed_values: FloatArray,
    printed_resolutions: FloatArray,
    factor: float = 1.0,
) -> BoolArray:
    """Return where `values` equal `printed_values` times `factor`. The arrays are broadcast."""
    converted = printed_values * factor
    magnitude = np.abs(converted)
    own_rounding_error = np.minimum(resolutions / 2, MAX_RELATIVE_ROUNDING_ERROR * magnitude)
    max_excess = MAX_RELATIVE_EXCESS_PRECISION * magnitude
    printed_rounding_error = np.minimum(printed_resolutions * factor / 2, max_excess)
    tolerance = np.maximum(own_rounding_error, printed_rounding_error)
    if not is_power_of_ten(factor):
        tolerance = tolerance + MAX_RELATIVE_CONVERSION_ERROR * magnitude
    is_agreeing: BoolArray = np.abs(values - converted) <= tolerance * FLOAT_MARGIN
    return is_agreeing


def is_beyond_rounding(
    value: float, resolution: float, printed_value: float, printed_resolution: float
) -> bool:
    """Return whether neither rounding nor truncation explains the difference. All have one unit."""
    difference = abs(value - printed_value)
    magnitude = abs(printed_value)
    is_truncated = (
        difference * FLOAT_MARGIN < resolution and difference < MAX_RELATIVE_ROUNDING_ERROR * magnitude
    )
    is_rounded = difference <= FLOAT_MARGIN * printed_resolution / 2
    return not is_truncated and not is_rounded and difference > MIN_RELATIVE_CONTRADICTION * magnitude


def is_power_of_ten(factor: float) -> bool:
    return f"{factor:.6e}".startswith("1.000000")
