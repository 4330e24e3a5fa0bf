"""The numeric columns of a table, with the evidence in their values of being measured, set or computed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from frpcurate.config import units
from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.qualified_values import NUMBER_WITH_UNIT_PATTERN, Qualifier, split_qualified_value
from frpcurate.curation.inference.layout.column_summary import ColumnSummary
from frpcurate.curation.inference.layout.headers import ColumnHeader
from frpcurate.curation.inference.layout.table import TableLayout
from frpcurate.curation.leakage.derivation import find_operands
from frpcurate.curation.leakage.variables import Variable, sample_row_runs
from frpcurate.curation.profiling.column_kinds import ColumnClassification, classify_column
from frpcurate.curation.profiling.header_words import split_words
from frpcurate.readers.numbers import parse_numbers

# A column of texts such as `45 ± 2` or `30 MPa` is numeric if this fraction of its sampled values are such.
MIN_ANNOTATED_FRACTION = 0.5
# A column with less `variation` than this is a setting, so it need not be tested for being computed.
MIN_TESTED_VARIATION = 0.4

_LEADING_NUMBER = r"^([-+]?[\d.,]+(?:[eE][-+]?\d+)?)"


@dataclass(frozen=True, eq=False)
class Quantity:
    """A column of numbers that are no identifiers or codes. `variable` holds a sample of its rows."""

    header: ColumnHeader
    variable: Variable
    classification: ColumnClassification
    value_count: int
    change_rate: float
    """The fraction of the pairs of similar specimens in which the value differs."""
    row_orders: tuple[IndexArray, ...]
    """Orders of the sampled rows in which similar specimens are adjacent."""
    operands: tuple[Quantity, ...] = ()
    """The columns to its left from which it was computed, if it was."""

    @cached_property
    def words(self) -> str:
        """The words of the header, without the unit."""
        return split_words(self.variable.name)

    @cached_property
    def variation(self) -> float:
        """How much it varies as a measurement does: 0 if constant, and 1 if no value occurs twice.

        This is the harmonic mean of `change_rate` and of the entropy of the values relative to its maximum.
        A computed column has at most that of its operands: a product of settings measures nothing.
        """
        values = self.variable.values
        counts = np.unique(values[np.isfinite(values)], return_counts=True)[1]
        if len(counts) < 2:
            return 0.0
        fractions = counts / counts.sum()
        relative_entropy = -(fractions @ np.log(fractions)) / np.log(counts.sum())
        variation = float(2 * self.change_rate * relative_entropy / (self.change_rate + relative_entropy))
        return min(variation, max((operand.variation for operand in self.operands), default=1))

    @property
    def original_value_count(self) -> int:
        """The number of values, without those that a rescaled copy has imputed."""
        if len(self.operands) == 1:
            return min(self.value_count, self.operands[0].original_value_count)
        return self.value_count

    @cached_property
    def originals(self) -> frozenset[Quantity]:
        """The columns that are not computed and that determine this one: itself, if it is not computed."""
        return frozenset().union(*(operand.originals for operand in self.operands)) or frozenset([self])


def read_quantities(layout: TableLayout, columns: Sequence[ColumnSummary]) -> list[Quantity]:
    """Return those of `columns` that hold quantities, in table order."""
    rows = sample_row_runs(np.arange(len(layout.rows)))
    codes = layout.grid.unmerged_codes[np.ix_(layout.rows[rows], [each.header.column for each in columns])]
    orders = _list_row_orders(codes, [column.distinct_count for column in columns])
    change_rates = np.min([_compute_change_rates(codes[order]) for order in orders], axis=0)
    quantities: dict[Variable, Quantity] = {}
    for column, change_rate in zip(columns, change_rates.tolist(), strict=True):
        header = column.header
        values = _read_values(layout, column)
        if values is None:
            continue
        name, unit_meanings = units.split_header(header.name, unit_cell=header.subheader)
        unit = unit_meanings[0] if unit_meanings else None
        classification = classify_column(header.name, values, unit=unit)
        if classification.is_quantity:
            variable = Variable(name, values[rows], unit)
            value_count = int(np.isfinite(values).sum())
            quantities[variable] = Quantity(
                header, variable, classification, value_count, change_rate, orders
            )

    tested = [
        variable
        for variable, quantity in quantities.items()
        if variable.is_continuous and quantity.variation >= MIN_TESTED_VARIATION
    ]
    operands = find_operands(list(quantities), tested)
    for variable, quantity in quantities.items():
        if variable in operands:
            quantities[variable] = replace(
                quantity, operands=tuple(map(quantities.__getitem__, operands[variable]))
            )
    return list(quantities.values())


def _list_row_orders(codes: NDArray[np.int32], distinct_counts: Sequence[int]) -> tuple[IndexArray, ...]:
    """Return the rows of `codes` as they stand, and sorted by the columns with the lowest `distinct_counts`.

    A setting repeats between adjacent rows in one of these orders, even in a shuffled table.
    """
    sort_columns = np.argsort(distinct_counts, kind="stable")[: len(distinct_counts) // 2]
    rows = np.arange(len(codes))
    return rows, np.lexsort([rows, *codes.T[sort_columns[::-1]]])


def _compute_change_rates(codes: NDArray[np.int32]) -> FloatArray:
    """Return, for each column of `codes`, the fraction of the pairs of adjacent rows in which it differs."""
    is_changed = codes[1:] != codes[:-1]
    is_duplicate = ~is_changed.any(axis=1, keepdims=True)
    is_compared = (codes[1:] > 0) & (codes[:-1] > 0) & ~is_duplicate
    # The added pair gives the rate 1 where no two adjacent rows have a value.
    rates: FloatArray = ((is_changed & is_compared).sum(axis=0) + 1) / (is_compared.sum(axis=0) + 1)
    return rates


def _read_values(layout: TableLayout, column: ColumnSummary) -> FloatArray | None:
    """Return the numbers of `column`, without any uncertainty or unit, or None if it holds no quantity."""
    grid = layout.grid
    index = column.header.column
    if index in layout.measurement_columns:
        numbers: FloatArray = grid.numbers[layout.rows, index]
        return numbers
    if not column.text_fraction:
        return None
    if np.mean([_is_annotated_number(text) for text in column.sampled_values]) < MIN_ANNOTATED_FRACTION:
        return None
    texts = grid.get_text_series(grid.unmerged_codes[layout.rows, index]).str.extract(_LEADING_NUMBER)[0]
    return parse_numbers(pa.array(texts, pa.string()), grid.decimal_mark)


def _is_annotated_number(text: str) -> bool:
    if value := split_qualified_value(text):
        return value.qualifier is Qualifier.UNCERTAINTY
    match = NUMBER_WITH_UNIT_PATTERN.fullmatch(text)
    return bool(match and units.parse_value_suffix(match[2]))
