"""The precision of numbers: their resolution, rounding and formatting."""

import numpy as np

from frpcurate.core.arrays import FloatArray

# A number that needs more decimals than this was computed, and has no resolution.
MAX_DECIMALS = 12
# The relative distance from an integer that floating-point error can explain.
INTEGER_TOLERANCE = 1e-14
# The significant digits that a spreadsheet stores, that survive arithmetic, and that a message shows.
STORED_DIGITS = 15
RELIABLE_DIGITS = 12
DISPLAY_DIGITS = 6
# Nobody rounds a small quantity to an integer: a typed 8 means 8.0.
MAX_SMALL_VALUE = 10.0
SMALL_INTEGER_RESOLUTION = 0.1


def compute_resolution(numbers: FloatArray) -> FloatArray:
    """Return the resolution of each of `numbers`: 0.01 for 2.45, 1 for 200, and 0 for a computed number.

    Trailing zeros do not count, because a spreadsheet program drops them. The resolution of NaN is NaN.
    """
    resolution = np.where(np.isnan(numbers), np.nan, 0.0)
    pending = np.flatnonzero(~np.isnan(numbers))
    for decimals in range(MAX_DECIMALS + 1):
        scaled = numbers[pending] * 10.0**decimals
        is_integer = np.abs(scaled - np.rint(scaled)) <= INTEGER_TOLERANCE * np.abs(scaled)
        resolution[pending[is_integer]] = 10.0**-decimals
        pending = pending[~is_integer]
    return resolution


def compute_rounding_error(values: FloatArray, resolution: FloatArray) -> FloatArray:
    """Return the largest error that rounding to `resolution` can have caused in each of `values`.

    An integer of a magnitude below `MAX_SMALL_VALUE` counts as typed with one decimal.
    """
    is_small_integer = (resolution == 1) & (np.abs(values) < MAX_SMALL_VALUE)
    return np.where(is_small_integer, SMALL_INTEGER_RESOLUTION, resolution) / 2


def round_significant(value: float, digits: int) -> float:
    """Round `value` to `digits` significant digits."""
    return float(f"{value:.{digits}g}")


def remove_float_noise(values: FloatArray, digits: int = RELIABLE_DIGITS) -> FloatArray:
    """Round `values` to `digits` significant digits, so that 0.07 / 100 is 0.0007 exactly as typed."""
    distinct_values, inverse = np.unique(values, return_inverse=True)
    rounded = [round_significant(value, digits) for value in distinct_values.tolist()]
    return np.array(rounded, dtype=np.float64)[inverse]


def format_number(value: float) -> str:
    """Format `value` with up to `DISPLAY_DIGITS` significant digits and no exponent."""
    return np.format_float_positional(value, precision=DISPLAY_DIGITS, fractional=False, trim="-")


def count_significant_digits(value: float) -> int:
    """Count the digits of the formatted `value`, without its leading and trailing zeros."""
    return len(format_number(abs(value)).replace(".", "").strip("0"))
