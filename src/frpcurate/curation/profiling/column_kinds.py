"""Classification of a numeric column from its header and its values alone."""

import re
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.precision import compute_resolution, count_significant_digits
from frpcurate.core.serial_numbers import is_counter, is_unordered_serial
from frpcurate.core.years import is_year_column
from frpcurate.curation.profiling import header_words
from frpcurate.curation.profiling.row_indices import sample_rows

CHANGE_RATE_SAMPLE_SIZE = 10_000
# A column that was measured on each specimen has at least this change rate and this many distinct values.
MIN_MEASURED_CHANGE_RATE = 0.7
MIN_MEASURED_DISTINCT_COUNT = 20
# A column has excess digits if more than this fraction of its values have a resolution this fine.
MIN_EXCESS_DIGITS_FRACTION = 0.3
MAX_EXCESS_RELATIVE_RESOLUTION = 1e-5
EXCESS_DIGITS_SAMPLE_SIZE = 200

# Labels are integers in at least this fraction of the cells; the others number parts, such as site 12.1.
MIN_INTEGER_FRACTION = 0.85
# A counter has this many distinct values, and starts at no more than this fraction of its maximum.
# A narrower series, such as 200, 201, 202, is a constant that was dragged down.
MIN_COUNTER_DISTINCT_COUNT = 5
MAX_COUNTER_START_FRACTION = 0.5
# Numbers of groups: the fewest of them, the fraction of their range that they fill, and the most runs of
# rows for each number. A measurement that fills its range returns to each value many times.
MIN_GROUP_COUNT = 30
MIN_GROUP_DENSITY = 0.6
MAX_RUNS_PER_GROUP = 1.5
# A year is nearly constant within a study, and a column of multiples of 5 holds lengths.
MAX_YEAR_CHANGE_RATE = 0.2
NOMINAL_LENGTH_STEP = 5
MAX_CODE_COUNT = 20

# A signed column has this many distinct negative values, in more than this fraction of its cells.
MIN_DISTINCT_NEGATIVE_COUNT = 3
MIN_NEGATIVE_FRACTION = 0.005
# It is also signed if more than this fraction of its cells, and more than one, hold any negative value.
MIN_REPEATED_NEGATIVE_FRACTION = 0.1

# The orders of magnitude between the two quantiles, from which a factor of ten is ordinary variation.
MIN_SPANNED_DECADES = 2.5
SPAN_QUANTILES = (0.05, 0.95)
# A wider gap between two values separates two units, and adds only this much to the span.
MAX_GAP_DECADES = 1.0
MIN_SPAN_VALUE_COUNT = 12

# An imputed value fills this many cells, this many times more than any other value does, and is within this
# fraction of a standard deviation of the mean of the other values.
MIN_IMPUTED_COUNT = 5
MIN_IMPUTED_COUNT_RATIO = 3
IMPUTED_MEAN_TOLERANCE = 0.002
MIN_IMPUTED_DIGITS = 3

_UNIT_IN_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]")


class ColumnKind(StrEnum):
    """What the numbers of a column stand for."""

    IDENTIFIER = "identifier"
    """A serial number, a reference or catalogue number, or a year."""
    CODE = "code"
    """A category that is written as a number, such as a failure mode from 1 to 4."""
    SETTING = "setting"
    """A nominal value that many specimens share, such as a size or a test temperature."""
    MEASUREMENT = "measurement"
    """A value that differs from specimen to specimen."""
    COMPUTED = "computed"
    """A value that the header calls calculated, predicted, estimated or imputed."""


@dataclass(frozen=True)
class ColumnClassification:
    """The kind of a column, and the properties that decide which evidence applies to it."""

    kind: ColumnKind
    change_rate: float
    """The fraction of the non-zero values that differ from the previous value of the same study."""
    has_excess_digits: bool
    """Whether many values have more digits than anyone types: they come from a formula or a conversion."""
    is_signed: bool
    """Whether a negative value is ordinary."""
    spans_orders_of_magnitude: bool
    """Whether a factor of ten or a thousand between two values is ordinary."""
    imputed_value: float | None
    """The mean of the other values, if it was filled into the cells that had none."""

    @property
    def is_quantity(self) -> bool:
        """Whether arithmetic on the values has a meaning."""
        return self.kind not in (ColumnKind.IDENTIFIER, ColumnKind.CODE)


def classify_column(
    header: str, values: FloatArray, *, unit: str | None = None, previous_rows: IndexArray | None = None
) -> ColumnClassification:
    """Classify the column that has `header`, `unit` and `values`, in row order with NaN for an empty cell.

    `previous_rows` holds, for each row, the nearest earlier row of the same study, or -1. By default each
    value is compared with the last one above it.
    """
    present_values = values[np.isfinite(values)]
    if not len(present_values):
        return ColumnClassification(ColumnKind.SETTING, 0.0, False, False, False, None)
    sample = present_values[sample_rows(len(present_values))]
    if previous_rows is None:
        change_rate = _compute_change_rate(present_values, np.arange(len(present_values)) - 1)
    else:
        change_rate = _compute_change_rate(values, previous_rows)
    name = header_words.split_words(_UNIT_IN_BRACKETS.sub(" ", header))
    distinct_count = len(np.unique(sample))
    can_be_label = not unit and bool(np.mean(sample == np.rint(sample)) >= MIN_INTEGER_FRACTION)

    is_named_year = bool(header_words.YEAR.search(name)) and is_year_column(sample)
    # A header such as `Nb` or `No` may be an amount too, as it is if most values are zero.
    is_named_identifier = header_words.names_identifier(name) and np.median(sample) != 0
    if can_be_label and (is_named_year or is_named_identifier):
        kind = ColumnKind.IDENTIFIER
    elif can_be_label and distinct_count <= MAX_CODE_COUNT and header_words.CODE.search(name):
        kind = ColumnKind.CODE
    elif can_be_label and _is_serial_or_year(np.floor(present_values), np.floor(sample), change_rate):
        kind = ColumnKind.IDENTIFIER
    elif header_words.COMPUTED.search(header_words.split_words(header)):
        kind = ColumnKind.COMPUTED
    elif change_rate >= MIN_MEASURED_CHANGE_RATE and _is_varied(sample, distinct_count):
        kind = ColumnKind.MEASUREMENT
    else:
        kind = ColumnKind.SETTING
    return ColumnClassification(
        kind=kind,
        change_rate=change_rate,
        has_excess_digits=_has_excess_digits(sample),
        is_signed=bool(header_words.SIGNED.search(name)) or _has_negative_values(present_values),
        spans_orders_of_magnitude=_count_spanned_decades(sample) >= MIN_SPANNED_DECADES,
        imputed_value=_find_imputed_value(present_values),
    )


def _compute_change_rate(values: FloatArray, previous_rows: IndexArray) -> float:
    rows = sample_rows(len(values), CHANGE_RATE_SAMPLE_SIZE)
    current_values = values[rows]
    previous_values = values[previous_rows[rows]]
    is_comparable = (previous_rows[rows] >= 0) & np.isfinite(current_values + previous_values)
    is_comparable &= current_values != 0
    if not is_comparable.any():
        return 0.0
    return float(np.mean(current_values[is_comparable] != previous_values[is_comparable]))


def _is_varied(sample: FloatArray, distinct_count: int) -> bool:
    return distinct_count >= min(MIN_MEASURED_DISTINCT_COUNT, len(sample) / 2)


def _is_serial_or_year(values: FloatArray, sample: FloatArray, change_rate: float) -> bool:
    """Return whether the integer `values` number rows or groups of rows, or are years."""
    if is_unordered_serial(values):
        return True
    distinct_values = np.unique(values)
    distinct_count = len(distinct_values)
    starts_low = distinct_values[0] <= MAX_COUNTER_START_FRACTION * distinct_values[-1]
    if starts_low and distinct_count >= MIN_COUNTER_DISTINCT_COUNT:
        if is_counter(values, allow_repeats=True):
            return True
        is_dense = distinct_count >= max(MIN_GROUP_COUNT, MIN_GROUP_DENSITY * float(np.ptp(distinct_values)))
        if is_dense and np.count_nonzero(np.diff(values)) < MAX_RUNS_PER_GROUP * distinct_count:
            return True
    is_nominal_length = not (sample % NOMINAL_LENGTH_STEP).any()
    return is_year_column(sample) and not is_nominal_length and change_rate < MAX_YEAR_CHANGE_RATE


def find_excess_digits(values: FloatArray) -> BoolArray:
    """Return a mask of the `values` that have more digits than anyone types."""
    return compute_resolution(values) < MAX_EXCESS_RELATIVE_RESOLUTION * np.abs(values)


def _has_excess_digits(sample: FloatArray) -> bool:
    sample = sample[sample_rows(len(sample), EXCESS_DIGITS_SAMPLE_SIZE)]
    return bool(np.mean(find_excess_digits(sample)) > MIN_EXCESS_DIGITS_FRACTION)


def _has_negative_values(values: FloatArray) -> bool:
    """Return whether too many `values` are negative for stray minus signs to explain them."""
    negative_values = values[values < 0]
    fraction = len(negative_values) / len(values)
    if len(np.unique(negative_values)) >= MIN_DISTINCT_NEGATIVE_COUNT:
        return fraction > MIN_NEGATIVE_FRACTION
    return len(negative_values) > 1 and fraction > MIN_REPEATED_NEGATIVE_FRACTION


def _count_spanned_decades(sample: FloatArray) -> float:
    """Count the orders of magnitude that the central values of `sample` cover, without any wide gap."""
    decades = np.sort(np.log10(np.abs(sample[sample != 0])))
    if len(decades) < MIN_SPAN_VALUE_COUNT:
        return 0.0
    low, high = np.quantile(decades, SPAN_QUANTILES)
    gaps = np.diff(decades[(decades >= low) & (decades <= high)])
    return float(np.minimum(gaps, MAX_GAP_DECADES).sum())


def _find_imputed_value(values: FloatArray) -> float | None:
    """Return the most frequent of `values` if it is the mean of the others, which are varied."""
    distinct_values, counts = np.unique(values, return_counts=True)
    if len(distinct_values) <= MIN_MEASURED_DISTINCT_COUNT:
        return None
    second_index, first_index = np.argsort(counts)[-2:]
    if counts[first_index] < max(MIN_IMPUTED_COUNT, MIN_IMPUTED_COUNT_RATIO * int(counts[second_index])):
        return None
    candidate = float(distinct_values[first_index])
    # A nominal value, such as a modulus of 200, is frequent and near the mean without being imputed.
    if candidate.is_integer() or count_significant_digits(candidate) < MIN_IMPUTED_DIGITS:
        return None
    other_values = values[values != candidate]
    is_mean = abs(candidate - other_values.mean()) <= IMPUTED_MEAN_TOLERANCE * other_values.std()
    return candidate if is_mean else None
