"""A discordancy test: whether a gap separates some values from the tail of the others.

Values in a wrong unit lie beyond an empty interval. Those of an uncommon material continue the tail. The
test fits an exponential tail to the logarithms, as Hill's estimator does, with one value for each study.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.robust_statistics import compute_median

# The tail is this fraction of the values below the gap, but at most this many.
TAIL_FRACTION = 0.3
MAX_TAIL_COUNT = 20
# The fewest values below the gap from which a tail is estimated.
MIN_BULK_COUNT = 5
# With fewer studies than this, each distinct value counts, if there are this many, and not only the extremes.
MIN_STUDY_COUNT = 12
MIN_DISTINCT_COUNT = 20
DISTINCT_DECIMALS = 2
# The floor of the tail's mean excess, in logarithms, for a column that repeats a nominal value.
MIN_MEAN_EXCESS = 0.05
# A gap is significant if the tail gives one as wide with at most this probability.
MAX_P_VALUE = 0.01
# From this many standard deviations, a residual needs no gap, which other errors may have filled.
MIN_CONCLUSIVE_Z_SCORE = 12.0


@dataclass(frozen=True, eq=False)
class GapTest:
    """The discordancy test on one array of logarithms, or of their residuals."""

    logs: FloatArray
    """A value for each row, or NaN."""
    study_indices: IndexArray

    def is_beyond_gap(self, rows: IndexArray) -> bool:
        """Return whether a significant gap lies between `rows` and the median. Others may lie there too."""
        suspect = compute_median(self.logs[rows])
        if np.isnan(suspect):
            return False
        sign = 1 if suspect > self._median else -1
        extremes = self._extremes[sign]
        smaller_count = np.searchsorted(extremes, sign * suspect)
        levels = np.append(extremes[:smaller_count], sign * suspect)

        gaps = np.diff(levels)
        gaps[levels[1:] <= sign * self._median] = 0
        gaps[: MIN_BULK_COUNT - 1] = 0
        if not gaps.any():
            return False
        bulk = levels[: np.argmax(gaps) + 1]
        tail_count = min(max(int(TAIL_FRACTION * len(bulk)), MIN_BULK_COUNT - 1), MAX_TAIL_COUNT)
        excesses = bulk[-tail_count:] - bulk[-tail_count - 1]
        mean_excess = max(float(excesses.mean()), MIN_MEAN_EXCESS)
        p_value = (1 + float(gaps.max()) / (tail_count * mean_excess)) ** -tail_count
        return p_value <= MAX_P_VALUE

    @cached_property
    def _median(self) -> float:
        return compute_median(self.logs)

    @cached_property
    def _extremes(self) -> dict[int, FloatArray]:
        """For each sign, the largest value of each study times that sign, in ascending order."""
        is_present = np.isfinite(self.logs)
        logs = self.logs[is_present]
        study_count = int(self.study_indices.max()) + 1
        if study_count < MIN_STUDY_COUNT:
            distinct_logs = np.unique(logs.round(DISTINCT_DECIMALS))
            if len(distinct_logs) >= MIN_DISTINCT_COUNT:
                return {1: distinct_logs, -1: -distinct_logs[::-1]}
        extremes = {}
        for sign in (1, -1):
            maxima = np.full(study_count, -np.inf)
            np.maximum.at(maxima, self.study_indices[is_present], sign * logs)
            maxima.sort()
            extremes[sign] = maxima[np.isfinite(maxima)]
        return extremes
