"""One numeric column, with its statistics and its kind."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from frpcurate.config.glossary import (
    QuantityMatch,
    find_declared_unit,
    find_quantities_by_header,
    load_glossary,
    recognize_quantity,
)
from frpcurate.config.schema import ValueRange
from frpcurate.config.units import FAMILIES
from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.column_regression import compute_logs
from frpcurate.core.precision import compute_resolution, compute_rounding_error, remove_float_noise
from frpcurate.core.robust_statistics import compute_median
from frpcurate.curation.profiling import header_words
from frpcurate.curation.profiling.column_kinds import ColumnClassification, ColumnKind, classify_column
from frpcurate.curation.profiling.row_indices import sample_rows, sample_valid_rows
from frpcurate.curation.table import Table

# If more than this fraction of a column's values have decimals, a typed 30 means 30.0.
MIN_DECIMAL_FRACTION = 0.5
ONE_DECIMAL_RESOLUTION = 0.1
# The quantile of a column's resolutions that gives its usual decimals, since trailing zeros are dropped.
FINE_RESOLUTION_QUANTILE = 0.25
DECIMAL_BASE = 10
# A corrected value may lie this factor outside the range of its column.
SAMPLE_MARGIN_FACTOR = 3.0
DIMENSIONLESS = "share"
# A column is compared with at most this many others on each side, so that time is linear in the columns.
MAX_COLUMN_DISTANCE = 64


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """A numeric column and its statistics, each computed on first use.

    `values` are in the unit that was typed, so that messages quote what the sheet shows. A column that was
    typed in several units stays in the table's unit.
    """

    name: str
    header: str
    unit: str | None
    values: FloatArray
    previous_study_rows: IndexArray
    """For each row, the nearest earlier row of the same study, or -1."""
    schema_usual_range: ValueRange | None = None
    """The schema's `usual` range, in the table's unit."""
    unit_factor: float = 1.0
    unit_offset: float = 0.0
    """With `unit_factor`, converts `values` to the table's unit."""
    row_unit_factors: FloatArray | None = None
    """For a column typed in several units, each row's factor from its typed unit to the table's."""
    trusts_symbols: bool = True
    """Whether a symbol with no unit, such as `Rho` or `Nu`, has its meaning in the glossary."""

    @classmethod
    def from_table(cls, table: Table, name: str, previous_study_rows: IndexArray) -> Self:
        """Create the profile of column `name` of `table`."""
        origin = table.origins[name]
        schema_column = table.schema.columns.get(name)
        profile = cls(
            name=name,
            header=" ".join((origin.header or name).split()),
            unit=origin.unit,
            values=table.frame[name].to_numpy(float),
            previous_study_rows=previous_study_rows,
            schema_usual_range=schema_column.usual if schema_column else None,
        )
        if name not in table.conversions:
            return profile
        factors, offsets = table.conversions[name]
        if np.ptp(factors) or np.ptp(offsets):
            return replace(profile, row_unit_factors=factors)
        return replace(
            profile,
            unit=origin.source_unit,
            values=remove_float_noise(table.convert_to_source_unit(name, profile.values)),
            unit_factor=float(factors[0]),
            unit_offset=float(offsets[0]),
        )

    def convert_to_table_unit(self, value: float) -> float:
        """Convert `value` from the unit of `values` to the table's unit."""
        return value * self.unit_factor + self.unit_offset

    @cached_property
    def raw_values(self) -> FloatArray:
        """The numbers as they were typed, each in the unit of its own row."""
        if self.row_unit_factors is None:
            return self.values
        return remove_float_noise(self.values / self.row_unit_factors)

    @cached_property
    def is_present(self) -> BoolArray:
        """A mask of the rows that have a value."""
        return np.isfinite(self.values)

    @cached_property
    def is_observed(self) -> BoolArray:
        """A mask of the rows whose value is neither empty, zero nor imputed."""
        return (
            self.is_present
            & (self.raw_values != 0)
            & (self.raw_values != (self.classification.imputed_value or 0))
        )

    @cached_property
    def present_count(self) -> int:
        """The number of rows that have a value."""
        return int(np.count_nonzero(self.is_present))

    @cached_property
    def sample(self) -> FloatArray:
        """An evenly spaced sample of the values that are present."""
        present_values: FloatArray = self.values[self.is_present]
        sample: FloatArray = present_values[sample_rows(self.present_count)]
        return sample

    @cached_property
    def positive_sample_rows(self) -> IndexArray:
        """An evenly spaced sample of the rows with a positive value."""
        return sample_valid_rows(self.values > 0)

    @cached_property
    def logs(self) -> FloatArray:
        """The natural logarithms of `values`, with NaN where a value is not positive or is imputed."""
        return compute_logs(np.where(self.is_observed, self.values, np.nan))

    @cached_property
    def median(self) -> float:
        """The median of the non-zero values in `sample`."""
        return compute_median(self.sample[self.sample != 0])

    @cached_property
    def distinct_count(self) -> int:
        """The number of distinct values in `sample`."""
        return len(np.unique(self.sample))

    @cached_property
    def increments(self) -> FloatArray:
        """Each raw value minus the one in the row above."""
        return np.diff(self.raw_values, prepend=np.nan)

    @cached_property
    def classification(self) -> ColumnClassification:
        """The kind of the column, and the properties that decide which evidence applies to it."""
        return classify_column(
            self.header, self.raw_values, unit=self.unit, previous_rows=self.previous_study_rows
        )

    @property
    def change_rate(self) -> float:
        """The fraction of non-zero values that differ from the previous value of the same study."""
        return self.classification.change_rate

    @property
    def is_measured(self) -> bool:
        """Whether the column was measured on each specimen, and is no nominal setting."""
        return self.classification.kind is ColumnKind.MEASUREMENT

    @property
    def is_signed(self) -> bool:
        """Whether a negative value is ordinary, by the column's values, its header or the glossary."""
        match = self.glossary_match
        return self.classification.is_signed or (match is not None and match.quantity.signed)

    @property
    def has_typical_size(self) -> bool:
        """Whether a factor of ten from the expected value can be evidence of an error."""
        return not (self.classification.spans_orders_of_magnitude or self.classification.is_signed)

    @cached_property
    def glossary_match(self) -> QuantityMatch | None:
        """The glossary quantity that the column holds, with its unit."""
        match = recognize_quantity(self.header, self.unit, self.sample)
        return match if match and (self.trusts_symbols or match.is_named or match.declared_unit) else None

    @cached_property
    def dimension(self) -> str | None:
        """The family of the column's unit, or the unit itself if it has none. None if it is unknown."""
        if unit := find_declared_unit(self.header, self.likely_unit):
            return next((family for family, sizes in FAMILIES.items() if unit in sizes), unit)
        is_dimensionless = header_words.DIMENSIONLESS.search(header_words.split_words(self.header))
        return DIMENSIONLESS if is_dimensionless else None

    @property
    def is_fraction(self) -> bool:
        """Whether the column holds a percentage, a fraction or another dimensionless number."""
        return self.dimension == DIMENSIONLESS or "%" in self.header

    @property
    def likely_unit(self) -> str | None:
        """The declared unit if the schema gives a usual range; otherwise the glossary's, if there is one."""
        if self.glossary_match is None or (self.unit and self.schema_usual_range):
            return self.unit
        return self.glossary_match.unit

    @property
    def may_be_zero(self) -> bool:
        """Whether the header may name a quantity for which zero is a real value."""
        if header_words.AMOUNT.search(header_words.split_words(self.header)):
            return True
        return any(load_glossary().quantities[name].zero for name in find_quantities_by_header(self.header))

    @cached_property
    def usual_range(self) -> tuple[float, float] | None:
        """The bounds of the usual values in the unit of `values`, from the schema or else the glossary.

        The glossary's range of a generic quantity, such as a thickness, does not hold in every field.
        """
        if self.schema_usual_range:
            low = (self.schema_usual_range.low - self.unit_offset) / self.unit_factor
            high = (self.schema_usual_range.high - self.unit_offset) / self.unit_factor
            return low, high
        match = self.glossary_match
        return match.usual if match and not match.quantity.generic else None

    def is_usual(self, values: FloatArray, margin_factor: float = 1.0) -> BoolArray:
        """Return a mask of the `values` whose magnitude is in `usual_range`, widened by `margin_factor`.

        The mask is all false if the column has no usual range.
        """
        if self.usual_range is None:
            return np.zeros(len(values), dtype=bool)
        low, high = self.usual_range
        return (np.abs(values) * margin_factor >= low) & (np.abs(values) <= high * margin_factor)

    def is_within_sample(self, value: float) -> bool:
        """Return whether the positive `value` is within `SAMPLE_MARGIN_FACTOR` of the range of `sample`."""
        positive_values = self.sample[self.sample > 0]
        low = positive_values.min() / SAMPLE_MARGIN_FACTOR
        return bool(low <= value <= positive_values.max() * SAMPLE_MARGIN_FACTOR)

    def is_trace(self, rows: IndexArray) -> bool:
        """Return whether `rows` hold one decimal digit, at no finer a resolution than is usual.

        A wrong unit keeps the significant digits, so it would have added decimals.
        """
        values = self.values[rows]
        resolution = compute_resolution(values)
        has_one_digit = bool((values < np.minimum(DECIMAL_BASE * resolution, 1)).all())
        return has_one_digit and compute_median(resolution) >= self.usual_resolution

    @cached_property
    def usual_resolution(self) -> float:
        """The resolution to which the column is usually rounded."""
        return float(np.quantile(compute_resolution(self.sample), FINE_RESOLUTION_QUANTILE, method="lower"))

    @cached_property
    def _max_resolution(self) -> float:
        has_decimals = self.sample != np.round(self.sample)
        return ONE_DECIMAL_RESOLUTION if np.mean(has_decimals) > MIN_DECIMAL_FRACTION else 1.0

    def compute_rounding_error(self, rows: IndexArray) -> FloatArray:
        """Return the largest error that rounding can have caused in the value of each of `rows`."""
        raw_values = self.raw_values[rows]
        resolution = np.minimum(compute_resolution(raw_values), self._max_resolution)
        rounding_error = compute_rounding_error(raw_values, resolution)
        if self.row_unit_factors is None:
            return rounding_error
        return rounding_error * self.row_unit_factors[rows]
