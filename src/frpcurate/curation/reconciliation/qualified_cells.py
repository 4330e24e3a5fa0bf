"""The numbers in bounds, ranges and values with an uncertainty, and the rules that select one of them."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from frpcurate.config import units
from frpcurate.config.rules import ColumnRule
from frpcurate.core.precision import STORED_DIGITS, round_significant
from frpcurate.core.qualified_values import Qualifier, split_qualified_value
from frpcurate.readers.numbers import DecimalMark, parse_numbers

# Labels such as `1-2` have the form of a range. So ranges count as numbers only if other numbers are at
# least this fraction of the column's values, or if it declares a unit and has any.
MIN_NUMBER_FRACTION = 0.2
# Fewer texts than this on one sheet are stray cells, which do not make the column text on all sheets.
MIN_SHEET_TEXT_COUNT = 3


class Treatment(NamedTuple):
    """The `ledger_rule` of a qualifier, its `rule_key` in a column rule, and the key's usual `choice`."""

    ledger_rule: str
    rule_key: str
    choice: str


TREATMENTS = frozendict(
    {
        Qualifier.UPPER_BOUND: Treatment("bound", "bounds", "limit"),
        Qualifier.LOWER_BOUND: Treatment("bound", "bounds", "limit"),
        Qualifier.RANGE: Treatment("range", "ranges", "midpoint"),
        Qualifier.UNCERTAINTY: Treatment("uncertainty", "uncertainties", "value"),
    }
)


class QualifiedCell(NamedTuple):
    """A parsed cell. `second` is NaN for a bound, and `unit` is the text after the numbers, if any."""

    qualifier: Qualifier
    first: float
    second: float
    unit: str | None

    def select_number(self, rule: ColumnRule) -> float:
        """Return the number that `rule` takes from this cell, or NaN if it takes none."""
        match getattr(rule, TREATMENTS[self.qualifier].rule_key):
            case "limit" | "low" | "value":
                return self.first
            case "high":
                return self.second
            case "midpoint":
                return round_significant((self.first + self.second) / 2, STORED_DIGITS)
            case "half" if self.qualifier is Qualifier.UPPER_BOUND:
                return self.first / 2
        return math.nan


def parse_qualified_cells(texts: Collection[str], decimal_mark: DecimalMark) -> dict[str, QualifiedCell]:
    """Parse those of `texts` that are a bound, an ascending range or a value with its uncertainty."""
    parts = {text: value for text in texts if (value := split_qualified_value(text))}
    if not parts:
        return {}
    number_texts = [number for value in parts.values() for number in (value.first, value.second)]
    number_pairs = parse_numbers(pa.array(number_texts, pa.string()), decimal_mark).reshape(-1, 2).tolist()
    cells = {}
    for (text, value), (first, second) in zip(parts.items(), number_pairs, strict=True):
        if math.isnan(first) or (value.unit and not units.parse_value_suffix(value.unit)):
            continue
        if value.qualifier is Qualifier.RANGE and not first < second:
            continue
        if value.qualifier is Qualifier.UNCERTAINTY and not second >= 0:
            continue
        cells[text] = QualifiedCell(value.qualifier, first, second, value.unit)
    return cells


class CellCounts(NamedTuple):
    """The cells of a column on one sheet, by type. `numbers` includes bounds and uncertain values."""

    numbers: int
    ranges: int
    texts: int

    def is_numeric(self, *, has_unit: bool) -> bool:
        """Return whether most of the cells are numbers. `has_unit` is whether the header declares a unit."""
        min_number_count = 1 if has_unit else MIN_NUMBER_FRACTION * sum(self)
        if self.numbers >= min_number_count:
            return self.numbers + self.ranges >= self.texts
        return self.numbers >= self.ranges + self.texts


def is_numeric_column(sheet_counts: Sequence[CellCounts], *, has_unit: bool) -> bool:
    """Return whether a column with `sheet_counts` is numeric. With no unit, it must be so on each sheet."""
    total = CellCounts(*map(sum, zip(*sheet_counts, strict=True)))
    has_text_sheet = any(
        counts.texts >= MIN_SHEET_TEXT_COUNT and not counts.is_numeric(has_unit=False)
        for counts in sheet_counts
    )
    return total.is_numeric(has_unit=has_unit) and (has_unit or not has_text_sheet)


def count_cells(number_count: int, text_counts: Mapping[str, int], decimal_mark: DecimalMark) -> CellCounts:
    """Classify the cells of a column: `number_count` plain numbers, and the texts in `text_counts`."""
    qualified = parse_qualified_cells(text_counts, decimal_mark)
    if not number_count and all(cell.qualifier is not Qualifier.UNCERTAINTY for cell in qualified.values()):
        # Bounds and ranges with no number among them name classes, such as `<10` and `≥30`.
        qualified = {}
    qualified_count = sum(text_counts[text] for text in qualified)
    range_count = sum(
        text_counts[text] for text, cell in qualified.items() if cell.qualifier is Qualifier.RANGE
    )
    return CellCounts(
        numbers=number_count + qualified_count - range_count,
        ranges=range_count,
        texts=sum(text_counts.values()) - qualified_count,
    )
