"""Whether a large residual stands apart from the others, or only continues their tail.

Errors by a factor form a cluster beyond a gap. A column that varies widely by nature has no such gap: its
residuals thin out gradually. The counts in two bands short of a residual give the rate of that thinning, and
so the number of residuals as large that need no error to explain them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from frpcurate.core.arrays import FloatArray

# The lower bounds of the near band, the far band and the suspect band, as fractions of the residual.
BAND_FRACTIONS = (0.3, 0.55, 0.8)
# Added to the count of the near band, so that a few other errors do not pass for a tail.
PSEUDO_COUNT = 5
# A residual stands apart if the tail explains at most this fraction of the suspect band.
MAX_FALSE_DISCOVERY_RATE = 0.25
# Adjacent rows whose residuals differ by less than this, in logarithms, count once.
MIN_INDEPENDENT_DIFFERENCE = 0.3


@dataclass(frozen=True, eq=False)
class ResidualTails:
    """The sorted residuals of a column, with each run of similar rows counted once."""

    sorted_residuals: FloatArray

    @classmethod
    def from_residuals(cls, residuals: FloatArray) -> Self:
        """Index `residuals`, which are in row order and may be NaN."""
        residuals = residuals[np.isfinite(residuals)]
        starts_run = np.abs(np.diff(residuals, prepend=np.inf)) >= MIN_INDEPENDENT_DIFFERENCE
        return cls(np.sort(residuals[starts_run]))

    def is_separated(self, residual: float) -> bool:
        """Return whether the smaller residuals of the same sign fail to explain one of size `residual`."""
        counts = np.searchsorted(self.sorted_residuals, residual * np.array(BAND_FRACTIONS))
        if residual > 0:
            counts = len(self.sorted_residuals) - counts
        near_count, far_count = -np.diff(counts)
        expected_count = far_count * (far_count - 1) / (near_count + PSEUDO_COUNT)
        return bool(expected_count <= MAX_FALSE_DISCOVERY_RATE * max(counts[-1], 1))
