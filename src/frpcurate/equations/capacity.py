"""The result type of the design equations, and the conversion of their arguments to arrays."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from frpcurate.core.arrays import BoolArray, FloatArray


@dataclass(frozen=True)
class Capacity:
    """Mean or nominal capacities, without safety factors: for comparison with tests, not for design."""

    newtons: FloatArray
    """The capacity in N, or in N mm for a moment. NaN where an argument is missing or out of range."""
    flags: Mapping[str, BoolArray]
    """Each warning message, with a mask of the specimens that it applies to."""


def broadcast_floats(*arguments: ArrayLike) -> tuple[FloatArray, ...]:
    """Convert `arguments` to float arrays of one shape."""
    return np.broadcast_arrays(*(np.asarray(argument, dtype=float) for argument in arguments))


def create_capacity(newtons: FloatArray, flags: Mapping[str, ArrayLike]) -> Capacity:
    """Broadcast `flags` to the shape of `newtons`, and clear them where `newtons` is not finite."""
    is_finite = np.isfinite(newtons)
    masks = {message: is_finite & np.asarray(mask, dtype=bool) for message, mask in flags.items()}
    return Capacity(np.where(is_finite, newtons, np.nan), frozendict(masks))
