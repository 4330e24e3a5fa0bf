"""Statistics that ignore missing values, and that a minority of outliers does not move."""

import numpy as np

from frpcurate.core.arrays import FloatArray

# The standard deviation of a normal distribution over its median absolute deviation.
MAD_TO_STD = 1.4826


def compute_median(values: FloatArray) -> float:
    """Return the median of the finite `values`, or NaN if there is none.

    On short arrays this is several times faster than `np.nanmedian`.
    """
    sorted_values = np.sort(values[np.isfinite(values)])
    count = len(sorted_values)
    if not count:
        return np.nan
    return float(sorted_values[(count - 1) // 2] + sorted_values[count // 2]) / 2


def compute_robust_std(deviations: FloatArray) -> float:
    """Estimate the standard deviation of `deviations` about zero from their median magnitude.

    Return NaN if none of them is finite.
    """
    return MAD_TO_STD * compute_median(np.abs(deviations))
