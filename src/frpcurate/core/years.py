"""Publication years, as numbers and in text."""

import re

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray

MIN_YEAR = 1850
MAX_YEAR = 2049
# Matches MIN_YEAR to MAX_YEAR, in both Python's syntax and RE2's. It has no capturing group.
YEAR_PATTERN = r"(?:18[5-9]\d|19\d\d|20[0-4]\d)"
# Matches a year that is not part of a longer number.
YEAR_REGEX = re.compile(rf"(?<!\d){YEAR_PATTERN}(?!\d)")
# More than this fraction of a year column's values are years.
MIN_YEAR_FRACTION = 0.95
# A column of multiples of this, such as 1900 and 2000, holds lengths.
ROUND_LENGTH_STEP = 50


def find_years(values: FloatArray) -> BoolArray:
    """Return a mask of the `values` that are integers from `MIN_YEAR` to `MAX_YEAR`."""
    return (values >= MIN_YEAR) & (values <= MAX_YEAR) & (values == np.floor(values))


def is_year_column(values: FloatArray) -> bool:
    """Return whether the `values` of a column are years. NaN is ignored."""
    values = values[~np.isnan(values)]
    if not len(values):
        return False
    return bool(find_years(values).mean() > MIN_YEAR_FRACTION and np.any(values % ROUND_LENGTH_STEP))
