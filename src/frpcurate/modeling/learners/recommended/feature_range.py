"""The range of the training features, beyond which the recommended learner widens its intervals."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from frpcurate.core.arrays import FloatArray

# The distance beyond the range, in standard deviations, at which an interval stops widening.
MAX_EXCESS_DISTANCE = 3.0


@dataclass(frozen=True, eq=False)
class FeatureRange:
    """The least and the greatest training value of each standardized feature."""

    minimums: FloatArray
    maximums: FloatArray

    @classmethod
    def fit(cls, x: FloatArray) -> Self:
        """Create the range of the training features `x`."""
        return cls(x.min(axis=0), x.max(axis=0))

    def compute_std_factor(self, x: FloatArray) -> FloatArray:
        """Return the factor on the standard deviation of each row of `x`, which is 1 within the range."""
        excess = x - np.clip(x, self.minimums, self.maximums)
        distances = np.linalg.norm(excess, axis=1)
        factors: FloatArray = np.hypot(1, np.minimum(distances, MAX_EXCESS_DISTANCE))
        return factors

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {"minimums": self.minimums.tolist(), "maximums": self.maximums.tolist()}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create a range from its stored `record`."""
        return cls(np.array(record["minimums"], float), np.array(record["maximums"], float))
