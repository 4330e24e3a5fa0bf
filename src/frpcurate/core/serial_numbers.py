"""Detection of columns that number their rows, and measure nothing."""

import numpy as np

from frpcurate.core.arrays import FloatArray

# The fraction of the steps that are +1 in a counter of rows, and in a counter of groups of rows.
MIN_ROW_INCREMENT_FRACTION = 0.6
MIN_GROUP_INCREMENT_FRACTION = 0.5
# The fewest steps from which a counter of rows, and one of groups, is recognized.
MIN_ROW_STEPS = 2
MIN_GROUP_STEPS = 4

# Unordered serial numbers that start near 1: the fewest values, the fraction of them that are distinct,
# and the fraction of their range that they fill.
MAX_FIRST_NUMBER = 10
MIN_COUNT = 10
MIN_DISTINCT_FRACTION = 0.95
MIN_DENSITY = 0.6
# The same bounds where they may start anywhere. So many measurements would repeat long before that density.
MIN_LONG_COUNT = 50
MIN_LONG_DISTINCT_FRACTION = 0.97
MIN_LONG_DENSITY = 0.4


def is_counter(values: FloatArray, *, allow_repeats: bool = False) -> bool:
    """Return whether `values` are integers that mostly rise by 1, though they may skip or restart.

    NaN is ignored. With `allow_repeats`, consecutive rows may share a number, as a study's rows share its
    reference number.
    """
    values = values[~np.isnan(values)]
    if not _are_integers(values):
        return False
    steps = np.diff(values)
    if allow_repeats:
        steps = steps[steps != 0]
        return len(steps) >= MIN_GROUP_STEPS and bool(np.mean(steps == 1) >= MIN_GROUP_INCREMENT_FRACTION)
    return len(steps) >= MIN_ROW_STEPS and bool(np.mean(steps == 1) > MIN_ROW_INCREMENT_FRACTION)


def is_unordered_serial(values: FloatArray) -> bool:
    """Return whether `values` are serial numbers in any order: distinct integers that fill their range.

    NaN is ignored.
    """
    values = values[~np.isnan(values)]
    count = len(values)
    if count < MIN_COUNT or not _are_integers(values):
        return False
    distinct_count = len(np.unique(values))
    value_range = np.ptp(values)
    is_dense_from_one = (
        values.min() <= MAX_FIRST_NUMBER
        and distinct_count >= MIN_DISTINCT_FRACTION * count
        and distinct_count >= MIN_DENSITY * value_range
    )
    is_long_and_dense = (
        count >= MIN_LONG_COUNT
        and distinct_count > MIN_LONG_DISTINCT_FRACTION * count
        and count >= MIN_LONG_DENSITY * value_range
    )
    return bool(is_dense_from_one or is_long_and_dense)


def _are_integers(values: FloatArray) -> bool:
    return bool(np.all(values == np.rint(values)))
