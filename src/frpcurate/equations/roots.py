"""Root finding for the design equations that are implicit."""

from collections.abc import Callable

import numpy as np
lazy from scipy.optimize.elementwise import find_root

from frpcurate.core.arrays import FloatArray


def solve_elementwise(
    function: Callable[..., FloatArray], low: FloatArray, high: FloatArray, *arguments: FloatArray
) -> FloatArray:
    """Return the x from `low` to `high` at which `function(x, *arguments)` is zero, or else NaN."""
    result = find_root(function, (low, high), args=arguments)
    roots: FloatArray = np.where(result.success, result.x, np.nan)
    return roots
