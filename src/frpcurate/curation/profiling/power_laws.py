"""Close relations between two columns, fitted on the rows that have both.

The regression on all columns fills empty cells with medians, and so underrates a relation between sparse
columns, such as a measured and a calculated density.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.residuals import Residuals
from frpcurate.curation.profiling.row_indices import sample_valid_rows

# Two columns are related if their logarithms have this correlation over this many distinct pairs.
MIN_CORRELATION = 0.6
MIN_PAIR_COUNT = 8
# A row whose residual exceeds this factor is suspect, and is left out of the fit.
MAX_TRAINING_FACTOR = 3.0


@dataclass(frozen=True, eq=False)
class PowerLaw:
    """A straight line from the logarithm of `predictor` to that of another column."""

    predictor: ColumnProfile
    slope: float
    intercept: float

    def predict_logs(self, rows: IndexArray) -> FloatArray:
        """Return the predicted logarithms for `rows`, or NaN where `predictor` has none."""
        return self.slope * self.predictor.logs[rows] + self.intercept


def fit_power_laws(
    column: ColumnProfile, residuals: Residuals, predictors: Iterable[ColumnProfile]
) -> Iterator[PowerLaw]:
    """Yield a power law for each of `predictors` that is related to `column`, which has `residuals`."""
    training_rows = sample_valid_rows(np.abs(residuals.in_table) < np.log(MAX_TRAINING_FACTOR))
    for predictor in predictors:
        # As complex numbers, the pairs are deduplicated in one sort.
        pairs = np.unique(predictor.logs[training_rows] + 1j * column.logs[training_rows])
        pairs = pairs[np.isfinite(pairs)]
        if len(pairs) >= MIN_PAIR_COUNT and abs(np.corrcoef(pairs.real, pairs.imag)[0, 1]) > MIN_CORRELATION:
            slope, intercept = np.polyfit(pairs.real, pairs.imag, 1)
            yield PowerLaw(predictor, slope, intercept)
