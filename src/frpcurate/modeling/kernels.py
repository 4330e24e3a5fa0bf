"""Kernel functions. Every function takes rows that are already divided by their length scales."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Literal

import numpy as np
lazy from scipy.spatial.distance import cdist

from frpcurate.core.arrays import FloatArray

# Functions of the squared distance, with the names and constants of MATLAB's regression functions.
STATIONARY_KERNELS: Mapping[str, Callable[[FloatArray], FloatArray]] = frozendict(
    {
        "gaussian": lambda squared_distance: np.exp(-squared_distance),
        "squared-exponential": lambda squared_distance: np.exp(-squared_distance / 2),
        "exponential": lambda squared_distance: np.exp(-np.sqrt(squared_distance)),
        "matern-3/2": lambda squared_distance: _evaluate_matern(squared_distance, 3)[0],
        "matern-5/2": lambda squared_distance: _evaluate_matern(squared_distance, 5)[0],
        "rational-quadratic": lambda squared_distance: 1 / (1 + squared_distance / 2),
    }
)
POLYNOMIAL_DEGREES: Mapping[str, int] = frozendict(linear=1, quadratic=2, cubic=3)


def compute_kernel_matrix(kernel: str, left: FloatArray, right: FloatArray) -> FloatArray:
    """Evaluate the stationary or polynomial `kernel` between the rows of `left` and `right`."""
    if kernel in STATIONARY_KERNELS:
        return STATIONARY_KERNELS[kernel](cdist(left, right, "sqeuclidean"))
    # The linear kernel needs no constant term, since the model has an intercept.
    constant = 0 if kernel == "linear" else 1
    base = left @ right.T + constant
    # Repeated multiplication is faster than `**` with an exponent of 3.
    return reduce(np.multiply, [base] * POLYNOMIAL_DEGREES[kernel])


def compute_matern_with_derivative(left: FloatArray, right: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the Matern 3/2 kernel matrix, and -2 times its derivative by the squared distance.

    `left` and `right` may have leading batch axes.
    """
    return evaluate_matern_with_derivative(_compute_squared_distances(left, right))


def compute_matern(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return the Matern 3/2 kernel matrix between the rows of `left` and `right`."""
    kernel_matrix, _ = _evaluate_matern(_compute_squared_distances(left, right), 3)
    return kernel_matrix


def evaluate_matern_with_derivative(squared_distance: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the Matern 3/2 kernel at each `squared_distance`, and -2 times its derivative by that."""
    values, exponential = _evaluate_matern(squared_distance, 3)
    exponential *= 3
    return values, exponential


def compute_length_scale_gradient(weighted_derivative: FloatArray, scaled_x: FloatArray) -> FloatArray:
    """Return the gradient of a loss by the log length scale of each feature of `scaled_x`.

    `weighted_derivative` is the elementwise product of the loss's gradient by the kernel matrix and -2 times
    the kernel's derivative by the squared distance.
    """
    square_terms = weighted_derivative.sum(axis=1) @ scaled_x**2
    cross_terms = np.sum(scaled_x * (weighted_derivative @ scaled_x), axis=0)
    return np.asarray(2 * (square_terms - cross_terms))


def _compute_squared_distances(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return the squared distance between each row of `left` and each row of `right`."""
    # A matrix product is faster than `cdist`. The Matern kernel is flat at zero distance, so the product's
    # cancellation error does not matter.
    squared_distance: FloatArray = left @ (-2 * right.mT)
    squared_distance += np.vecdot(left, left)[..., None]
    squared_distance += np.vecdot(right, right)[..., None, :]
    np.abs(squared_distance, out=squared_distance)
    return squared_distance


def _evaluate_matern(squared_distance: FloatArray, order: Literal[3, 5]) -> tuple[FloatArray, FloatArray]:
    """Return the Matern kernel of smoothness `order` / 2, and its exponential factor."""
    # These operations are in place, since allocating a large matrix costs more than most of them.
    exponent = np.sqrt(squared_distance)
    exponent *= -(order**0.5)
    kernel_matrix = 1 - exponent
    if order == 5:
        kernel_matrix += exponent * exponent / 3
    exponential = np.exp(exponent, out=exponent)
    kernel_matrix *= exponential
    return kernel_matrix, exponential
