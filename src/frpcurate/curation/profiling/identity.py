"""Algebraic identities between columns, and the test of whether a table satisfies one."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.precision import round_significant
from frpcurate.core.robust_statistics import compute_median
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.row_indices import sample_rows

CONFIRMATION_SAMPLE_SIZE = 500
# The relative error, beyond the rounding of the cells, within which a row satisfies an identity.
RELATIVE_TOLERANCE = 0.005
# The fraction of the rows that must satisfy an identity. It is higher for two columns, which are often in
# proportion without having to be, as the sides of square sections are.
MIN_SATISFIED_FRACTION = 0.8
MIN_SATISFIED_FRACTION_OF_PAIR = 0.98
# Whatever their rounding, this fraction of the rows must be within this relative error.
MIN_CLOSE_FRACTION = 0.6
CLOSE_TOLERANCE = 0.05
# The fewest distinct values of the output, and of each input, among the rows that satisfy an identity.
MIN_DISTINCT_OUTPUTS = 8
MIN_DISTINCT_INPUTS = 3
# A ratio of two columns is fixed if more than this fraction of its logarithms are this near their median.
MAX_FIXED_RATIO_FRACTION = 0.85
FIXED_RATIO_TOLERANCE = 0.02
# A column with this fraction of the most distinct values counts as more varied than one with fewer.
VARIETY_STEP = 0.5
CONSTANT_DISPLAY_DIGITS = 4


@dataclass(frozen=True, eq=False)
class ProductIdentity:
    """`output` equals `constant` times the product of the `inputs`."""

    output: ColumnProfile
    inputs: Mapping[ColumnProfile, int]
    """The exponent of each input column."""

    @classmethod
    def from_constant_product(cls, exponents: Mapping[ColumnProfile, int]) -> Self:
        """Solve the constant product with these `exponents` for the column that is most likely derived."""
        max_distinct_count = max(column.distinct_count for column in exponents)
        linear_columns = [column for column, exponent in exponents.items() if abs(exponent) == 1]
        output = max(reversed(linear_columns), key=lambda column: _rank_as_output(column, max_distinct_count))
        sign = -exponents[output]
        inputs = {column: sign * exponent for column, exponent in exponents.items() if column is not output}
        return cls(output, inputs)

    @cached_property
    def constant(self) -> float:
        """The median ratio of the output to the product, rounded to one digit if that is as good."""
        rows = sample_rows(len(self.output.values), CONFIRMATION_SAMPLE_SIZE)
        estimate = float(np.exp(compute_median(self.output.logs[rows] - self._compute_log_product(rows))))
        rounded = round_significant(estimate, 1)
        return rounded if abs(estimate - rounded) < RELATIVE_TOLERANCE * estimate else estimate

    def _compute_log_product(self, rows: IndexArray) -> FloatArray:
        return np.asarray(sum(exponent * column.logs[rows] for column, exponent in self.inputs.items()))

    def compute_product(self, rows: IndexArray) -> FloatArray:
        """Return the output that the inputs of `rows` give. It is NaN where an input is not positive."""
        return self.constant * np.exp(self._compute_log_product(rows))

    def compute_expected(self, rows: IndexArray) -> FloatArray:
        """Return the product for `rows`, or NaN where the output is not positive."""
        return np.where(self.output.values[rows] > 0, self.compute_product(rows), np.nan)

    def find_zero_products(self) -> BoolArray:
        """Return a mask of the rows in which a factor of the numerator is zero, and none is undefined."""
        has_zero = np.zeros(len(self.output.values), dtype=bool)
        is_defined = self.output.is_present.copy()
        for column, exponent in self.inputs.items():
            has_zero |= column.values == 0
            is_defined &= column.values >= 0 if exponent > 0 else column.values > 0
        return has_zero & is_defined

    def compute_max_rounded_product(self, rows: IndexArray) -> FloatArray:
        """Return the product for `rows` if each factor of 0 is a small value that was rounded."""
        product = np.full(len(rows), self.constant)
        for column, exponent in self.inputs.items():
            values = column.values[rows]
            product *= np.where(values == 0, column.usual_resolution / 2, values) ** exponent
        return product

    def compute_rounding_error(self, rows: IndexArray) -> FloatArray:
        """Return the largest difference from the expected output that rounding explains in `rows`."""
        relative_error = sum(
            abs(exponent) * column.compute_rounding_error(rows) / column.values[rows]
            for column, exponent in self.inputs.items()
        )
        return self.output.compute_rounding_error(rows) + relative_error * self.compute_expected(rows)

    def solve_for(self, column: ColumnProfile, rows: IndexArray) -> FloatArray:
        """Return the values of `column` with which `rows` would satisfy the identity."""
        ratio = self.output.values[rows] / self.compute_expected(rows)
        exponent = -1 if column is self.output else self.inputs[column]
        return column.values[rows] * ratio ** (1 / exponent)

    @property
    def formula(self) -> str:
        """The right-hand side in the source's headers, such as `100 * As / (b * d)`."""
        numerator: list[str] = []
        denominator: list[str] = []
        for column, exponent in self.inputs.items():
            factors = numerator if exponent > 0 else denominator
            factors.append(column.header if abs(exponent) == 1 else f"{column.header}²")
        if self.constant != 1 or not numerator:
            numerator.insert(0, f"{self.constant:.{CONSTANT_DISPLAY_DIGITS}g}")
        formula = " * ".join(numerator)
        if len(denominator) > 1:
            return f"{formula} / ({' * '.join(denominator)})"
        return f"{formula} / {denominator[0]}" if denominator else formula


@dataclass(frozen=True, eq=False)
class SumIdentity:
    """`output` equals the sum of the `inputs`."""

    output: ColumnProfile
    inputs: tuple[ColumnProfile, ...]

    def compute_expected(self, rows: IndexArray) -> FloatArray:
        """Return the output that the inputs of `rows` give."""
        return np.asarray(sum(column.values[rows] for column in self.inputs))

    def compute_rounding_error(self, rows: IndexArray) -> FloatArray:
        """Return the largest difference from the expected output that rounding explains in `rows`."""
        return np.asarray(sum(column.compute_rounding_error(rows) for column in (self.output, *self.inputs)))

    def solve_for(self, column: ColumnProfile, rows: IndexArray) -> FloatArray:
        """Return the values of `column` with which `rows` would satisfy the identity."""
        excess = self.output.values[rows] - self.compute_expected(rows)
        return column.values[rows] - excess if column is self.output else column.values[rows] + excess

    @property
    def formula(self) -> str:
        """The right-hand side in the source's headers, such as `Cement + Ash`."""
        return " + ".join(column.header for column in self.inputs)


type DiscoveredIdentity = ProductIdentity | SumIdentity


def is_confirmed(identity: DiscoveredIdentity) -> bool:
    """Return whether most rows satisfy `identity`, and are varied enough for that to be no coincidence."""
    rows = sample_rows(len(identity.output.values), CONFIRMATION_SAMPLE_SIZE)
    expected = identity.compute_expected(rows)
    is_complete = np.isfinite(expected + identity.output.values[rows])
    rows = rows[is_complete]
    expected = expected[is_complete]
    errors = np.abs(identity.output.values[rows] - expected)
    if np.count_nonzero(errors <= CLOSE_TOLERANCE * np.abs(expected)) < MIN_CLOSE_FRACTION * len(rows):
        return False

    tolerance = identity.compute_rounding_error(rows) + RELATIVE_TOLERANCE * np.abs(expected)
    satisfied_rows = rows[errors <= tolerance]
    min_fraction = MIN_SATISFIED_FRACTION if len(identity.inputs) > 1 else MIN_SATISFIED_FRACTION_OF_PAIR
    if len(satisfied_rows) < min_fraction * len(rows):
        return False
    # a / b = c / d is a coincidence if both ratios hardly ever change.
    if len(identity.inputs) == 3 and _has_fixed_ratio(identity, rows):
        return False
    output_count = len(np.unique(identity.output.values[satisfied_rows]))
    input_count = min(len(np.unique(column.values[satisfied_rows])) for column in identity.inputs)
    return output_count >= MIN_DISTINCT_OUTPUTS and input_count >= MIN_DISTINCT_INPUTS


def _has_fixed_ratio(identity: DiscoveredIdentity, rows: IndexArray) -> bool:
    """Return whether two columns of `identity` have the same ratio in nearly all `rows`."""
    for left, right in combinations((identity.output, *identity.inputs), 2):
        log_ratios = left.logs[rows] - right.logs[rows]
        is_near_median = np.abs(log_ratios - compute_median(log_ratios)) < FIXED_RATIO_TOLERANCE
        if np.mean(is_near_median) > MAX_FIXED_RATIO_FRACTION:
            return True
    return False


def _rank_as_output(column: ColumnProfile, max_distinct_count: int) -> tuple[bool, bool, float]:
    """Return a sort key that prefers a named ratio, then a computed column, then a varied one."""
    name = column.header.split("(")[0].lower() or column.header
    is_ratio = "/" in name or "ratio" in name or "%" in column.header or column.unit in ("ratio", "percent")
    variety = column.distinct_count / max_distinct_count // VARIETY_STEP
    return is_ratio, column.classification.has_excess_digits, variety
