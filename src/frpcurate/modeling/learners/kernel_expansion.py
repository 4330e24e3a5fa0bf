"""The predictor of both support vector regression and Gaussian process regression."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.kernels import compute_kernel_matrix
from frpcurate.modeling.learners.arrays import StoredArrays

# The approximate number of kernel matrix entries that a prediction holds in memory at once.
KERNEL_BLOCK_SIZE = 1 << 18


@dataclass(frozen=True, eq=False)
class KernelExpansion:
    """A linear function plus a weighted sum of kernels centered on training rows."""

    kernel: str
    length_scales: FloatArray
    centers: FloatArray
    dual_coefficients: FloatArray
    linear_coefficients: FloatArray
    intercept: float

    def predict(self, x: FloatArray) -> FloatArray:
        """Predict the response for each row of `x`."""
        scaled_centers = self.centers / self.length_scales
        block_count = 1 + len(x) * len(scaled_centers) // KERNEL_BLOCK_SIZE
        kernel_sums = [
            compute_kernel_matrix(self.kernel, block, scaled_centers) @ self.dual_coefficients
            for block in np.array_split(x / self.length_scales, block_count)
        ]
        return np.asarray(np.concatenate(kernel_sums) + x @ self.linear_coefficients + self.intercept)

    def to_arrays(self) -> StoredArrays:
        """Return the arrays to store, by their names in the file."""
        return {
            "kernel": self.kernel,
            "scales": self.length_scales,
            "centres": self.centers,
            "weights": self.dual_coefficients,
            "slopes": self.linear_coefficients,
            "intercept": self.intercept,
        }

    @classmethod
    def from_arrays(cls, arrays: StoredArrays) -> Self:
        """Create a predictor from its stored `arrays`."""
        return cls(
            kernel=str(arrays["kernel"]),
            length_scales=arrays["scales"],
            centers=arrays["centres"],
            dual_coefficients=arrays["weights"],
            linear_coefficients=arrays["slopes"],
            intercept=arrays["intercept"],
        )
