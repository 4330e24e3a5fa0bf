"""Numeric columns as the leakage search reads them, and the relations that it reports."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.precision import compute_resolution
from frpcurate.core.robust_statistics import compute_median

# A column with fewer distinct values is a design parameter, and cannot carry the target's scatter.
MIN_DISTINCT_VALUES = 8
# Values lie on a regular grid if at least this fraction of the gaps between them equal the smallest gap.
MIN_GRID_GAP_FRACTION = 0.3
# A gap equals the smallest one if it is at most this multiple of it.
GRID_GAP_FACTOR = 1.001
# A grid spacing comes from a unit conversion if it is more than this multiple of its own last digit.
MIN_CONVERTED_SPACING_DIGITS = 100
# A longer table is sampled in this many evenly spaced runs of consecutive rows, which keeps series together.
SAMPLE_RUN_COUNT = 128
SAMPLE_RUN_LENGTH = 12


@dataclass(frozen=True, eq=False)
class Variable:
    """A numeric column, with NaN for a missing value.

    `prior` is the caller's evidence that the column is an outcome (positive) or a design parameter
    (negative). It only decides which member of a relation is reported as the derived one.
    """

    name: str
    values: FloatArray
    unit: str | None = None
    prior: float = 0.0

    @cached_property
    def distinct_values(self) -> FloatArray:
        """The sorted finite values, each once."""
        return np.unique(self.values[np.isfinite(self.values)])

    @property
    def is_continuous(self) -> bool:
        """Whether the column has enough distinct values to carry the target's scatter."""
        return len(self.distinct_values) >= MIN_DISTINCT_VALUES

    @cached_property
    def rounding_error(self) -> FloatArray:
        """Half the resolution of each value, including a resolution that a unit conversion has hidden."""
        resolution = compute_resolution(self.values)
        if self.is_continuous:
            gaps = np.diff(self.distinct_values)
            spacing = gaps.min(keepdims=True)
            is_grid = np.mean(gaps <= GRID_GAP_FACTOR * spacing) >= MIN_GRID_GAP_FRACTION
            if is_grid and spacing[0] > MIN_CONVERTED_SPACING_DIGITS * np.nanmedian(resolution):
                resolution = np.maximum(resolution, spacing)
        return resolution / 2

    @cached_property
    def change_rate(self) -> float:
        """The fraction of the values that differ from the preceding one."""
        return float(np.mean(np.diff(self.values[np.isfinite(self.values)]) != 0))

    @cached_property
    def fractional_rate(self) -> float:
        """The fraction of the distinct values that are not whole numbers."""
        return float(np.mean(self.distinct_values % 1 != 0))

    @cached_property
    def median(self) -> float:
        """The median of the distinct values."""
        return compute_median(self.distinct_values)

    @cached_property
    def median_rounding_error(self) -> float:
        """The median of `rounding_error`."""
        return compute_median(self.rounding_error[np.isfinite(self.rounding_error)])


@dataclass(frozen=True)
class Relation:
    """An exact dependence between the target and the columns in `members`.

    `description` states it, with the rows that satisfy it. For each member, `coefficients` holds its
    exponent or factor, and `derivation_evidence` the formula's evidence that it is the derived one.
    `is_plain_ratio` is true where the target is the product or quotient of two members with no constant,
    as for a prediction and its test ratio.
    """

    members: tuple[Variable, ...]
    description: str
    coefficients: tuple[float, ...] = (1.0,)
    derivation_evidence: tuple[float, ...] = (0.0,)
    is_plain_ratio: bool = False


def sample_row_runs(rows: IndexArray) -> IndexArray:
    """Return `rows`, or evenly spaced runs of them if they are many."""
    if len(rows) <= SAMPLE_RUN_COUNT * SAMPLE_RUN_LENGTH:
        return rows
    starts = np.linspace(0, len(rows) - SAMPLE_RUN_LENGTH, SAMPLE_RUN_COUNT).astype(np.intp)
    return rows[(starts[:, None] + np.arange(SAMPLE_RUN_LENGTH)).ravel()]
