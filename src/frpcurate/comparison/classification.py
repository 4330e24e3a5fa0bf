"""Classify the transcription error behind a difference that is neither rounding nor systematic."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from frpcurate.comparison.unit_factors import SI_PREFIX_EXPONENT, find_customary_conversion, find_power_of_ten
from frpcurate.core.precision import (
    DISPLAY_DIGITS,
    STORED_DIGITS,
    count_significant_digits,
    format_number,
    round_significant,
)
from frpcurate.core.typos import Typo, classify_typo

# The largest relative difference between two values that count as equal.
EQUALITY_TOLERANCE = 0.002
# The largest distance between a log ratio and the logarithm of its power of ten.
POWER_OF_TEN_TOLERANCE = 0.01
# A smaller absolute log ratio matches a unit factor by chance too often.
MIN_SCALE_ERROR_LOG_RATIO = 1.0
# Below these relative differences, two readings are as likely as a changed last digit or a dropped digit.
MIN_LAST_DIGIT_DIFFERENCE = 0.05
MIN_DROPPED_DIGIT_DIFFERENCE = 0.5
# A value with fewer significant digits can repeat along a row by design.
MIN_COPIED_VALUE_DIGITS = 3
# The group of a discrepancy that shares its cause with no other.
NO_GROUP = -1

TYPO_NOTES = frozendict(
    {
        Typo.INSERTION_OR_DELETION: "a digit is dropped or added",
        Typo.SUBSTITUTION: "one digit differs",
        Typo.LAST_DIGIT_SUBSTITUTION: "one digit differs",
        Typo.TRANSPOSITION: "two digits are exchanged",
    }
)


class DiscrepancyClass(NamedTuple):
    """A kind of discrepancy. `suspected_source` is "A" or "B" if the error itself shows which.

    The cells of one column that have one cause share a non-negative `group`.
    """

    kind: str
    note: str = ""
    suspected_source: str = ""
    group: int = NO_GROUP


def format_cell_value(value: float | str) -> str:
    """Format the cell `value` for display. A missing number gives '', and an extreme one an exponent."""
    if isinstance(value, str):
        return value
    if math.isnan(value):
        return ""
    return f"{round_significant(value, DISPLAY_DIGITS):.{STORED_DIGITS}g}"


def _are_close(left: float, right: float) -> bool:
    """Return whether `left` and `right` are equal to within `EQUALITY_TOLERANCE`."""
    return abs(left - right) <= EQUALITY_TOLERANCE * max(abs(left), abs(right))


def _compute_relative_difference(left: float, right: float) -> float:
    """Return the difference of two scalars over the larger magnitude, or 0 if both are 0."""
    return abs(left - right) / (max(abs(left), abs(right)) or 1)


def classify_scale_error(a: float, b: float) -> DiscrepancyClass | None:
    """Return the class of a wrong unit or a misplaced decimal point between `a` and `b`, or None."""
    if a * b <= 0:
        return None
    log_ratio = math.log(a / b)
    if abs(log_ratio) < MIN_SCALE_ERROR_LOG_RATIO:
        return None
    if exponent := find_power_of_ten(log_ratio, POWER_OF_TEN_TOLERANCE):
        kind = "unit" if exponent % SI_PREFIX_EXPONENT == 0 else "decimal-slip"
        return DiscrepancyClass(kind, f"one is {10 ** abs(exponent):,} times the other")
    if conversion := find_customary_conversion(log_ratio, EQUALITY_TOLERANCE):
        return DiscrepancyClass("unit", f"the ratio is that between {conversion.unit_pair}")
    return None


def classify_digit_error(a: float, b: float) -> DiscrepancyClass | None:
    """Return the class of a wrong sign or a single digit edit between `a` and `b`, or None."""
    if a == 0 or b == 0:
        return None
    if _are_close(a, -b):
        return DiscrepancyClass("typo", "the signs differ")
    a_text = format_number(a)
    b_text = format_number(b)
    # A spreadsheet drops trailing zeros, so the values are first compared with equally many decimals.
    decimals = max(len(text.partition(".")[2]) for text in (a_text, b_text))
    typo = classify_typo(f"{a:.{decimals}f}", f"{b:.{decimals}f}") or classify_typo(a_text, b_text)
    if typo is None:
        return None
    difference = _compute_relative_difference(a, b)
    if typo is Typo.INSERTION_OR_DELETION and difference <= MIN_DROPPED_DIGIT_DIFFERENCE:
        return None
    if typo is Typo.LAST_DIGIT_SUBSTITUTION and difference < MIN_LAST_DIGIT_DIFFERENCE:
        return None
    return DiscrepancyClass("typo", TYPO_NOTES[typo])


def classify_column_error(
    column: str,
    row_values: Mapping[str, tuple[float, float]],
    differing_columns: set[str],
    headers: Mapping[str, str],
) -> DiscrepancyClass | None:
    """Return the class of a cell of `column` that was swapped with, or copied from, another of its row.

    `row_values` maps each numeric column to A's and B's value. Only `differing_columns` can be
    swapped. `headers` name the columns in the note.
    """
    values = row_values[column]
    for other_column in sorted(differing_columns - {column}):
        other_values = row_values[other_column]
        if _are_close(values[0], other_values[1]) and _are_close(values[1], other_values[0]):
            return DiscrepancyClass("swapped", f"exchanged with {headers[other_column]}")
    difference = _compute_relative_difference(*values)
    for side, own, opposite in (("A", 0, 1), ("B", 1, 0)):
        if count_significant_digits(values[own]) < MIN_COPIED_VALUE_DIGITS:
            continue
        for other_column, other_values in row_values.items():
            is_repeated = values[own] == other_values[own]
            is_repeated_opposite = _are_close(values[opposite], other_values[opposite])
            other_agrees_better = _compute_relative_difference(*other_values) < difference
            if is_repeated and not is_repeated_opposite and other_agrees_better:
                return DiscrepancyClass("typo", f"it repeats the row's {headers[other_column]}", side)
    return None
