"""Parsing of numbers with either decimal mark, thousands separators and superscripts."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from frpcurate.core.arrays import BoolArray, FloatArray
from frpcurate.readers.superscripts import FOOTNOTE_MARK_PATTERN, POWER_OF_TEN_PATTERN, SUPERSCRIPT_DIGITS

type DecimalMark = Literal[".", ","]

_SIGN = r"[+\-\x{2212}\x{2013}]?"
_GROUP_SEPARATOR = r"[ '\x{00A0}\x{202F}\x{2009}\x{2019}]"
_FULL_WIDTH_NUMBER = r"^[-\d.]*[\x{FF0D}\x{FF0E}\x{FF10}-\x{FF19}][\d.\x{FF0E}\x{FF10}-\x{FF19}]*$"
# 10³ is either 1000 or 10 with a footnote mark, so it is not parsed.
_BARE_POWER_OF_TEN = rf"^{_SIGN}10[{SUPERSCRIPT_DIGITS}]+$"


def _build_ungrouped_pattern(marks: str) -> str:
    return rf"^{_SIGN}(\d+[{marks}]?\d*|[{marks}]\d+)([eE][+\-]?\d{{1,2}})?$"


def _build_grouped_pattern(mark: str) -> str:
    separator = "," if mark == "." else "."
    return rf"^{_SIGN}[1-9]\d{{0,2}}(([{separator}]\d{{3}})+|({_GROUP_SEPARATOR}\d{{3}})+)([{mark}]\d*)?$"


def match_pattern(strings: pa.Array, pattern: str) -> BoolArray:
    """Return a mask of the `strings` that contain a match of the RE2 `pattern`."""
    matches = pc.match_substring_regex(strings, pattern).fill_null(False)
    return np.asarray(matches.to_numpy(zero_copy_only=False), dtype=bool)


def parse_numbers(strings: pa.Array, mark: DecimalMark = ".") -> FloatArray:
    """Return the number in each of `strings`, or NaN. `1.5` is a number even if `mark` is a comma."""
    numbers = np.full(len(strings), np.nan)
    is_simple = match_pattern(strings, r"^-?\d+(\.\d+)?$" if mark == "." else r"^-?\d+$")
    numbers[is_simple] = pc.cast(strings.filter(is_simple), pa.float64()).to_numpy()

    remaining_indices = np.flatnonzero(~is_simple)
    strings = _normalize_numerals(strings.filter(~is_simple))
    is_grouped = match_pattern(strings, _build_grouped_pattern(mark))
    is_number = is_grouped | match_pattern(strings, _build_ungrouped_pattern("." + mark))
    separator = "," if mark == "." else "."
    ungrouped = pc.replace_substring_regex(strings, rf"{_GROUP_SEPARATOR}|[{separator}]", "")
    strings = pc.replace_substring(pc.if_else(is_grouped, ungrouped, strings).filter(is_number), ",", ".")
    strings = pc.replace_substring_regex(strings, r"^[\x{2212}\x{2013}]", "-")
    numbers[remaining_indices[is_number]] = pc.cast(strings, pa.float64()).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def find_footnote_marks(strings: pa.Array) -> BoolArray:
    """Return a mask of the `strings` that end in a superscript that is not an exponent of 10."""
    has_mark = match_pattern(strings, FOOTNOTE_MARK_PATTERN)
    if has_mark.any():
        has_mark = has_mark & ~match_pattern(strings, f"{POWER_OF_TEN_PATTERN}|{_BARE_POWER_OF_TEN}")
    return has_mark


def _normalize_numerals(strings: pa.Array) -> pa.Array:
    """Strip footnote marks from `strings`, and rewrite powers of 10 and full-width digits in ASCII."""
    is_selected = match_pattern(strings, f"{FOOTNOTE_MARK_PATTERN}|{_FULL_WIDTH_NUMBER}")
    if not is_selected.any():
        return strings
    selected = strings.filter(is_selected)
    stripped = pc.replace_substring_regex(selected, FOOTNOTE_MARK_PATTERN, "")
    selected = pc.if_else(find_footnote_marks(selected), stripped, selected)
    # NFKC turns any superscript into plain digits, so it applies only to exponents and full-width numbers.
    needs_nfkc = match_pattern(selected, f"{POWER_OF_TEN_PATTERN}|{_FULL_WIDTH_NUMBER}")
    rewritten = pc.replace_substring_regex(selected, POWER_OF_TEN_PATTERN, r"e\1")
    rewritten = pc.replace_substring(pc.utf8_normalize(rewritten, "NFKC"), "\N{MINUS SIGN}", "-")
    return pc.replace_with_mask(strings, is_selected, pc.if_else(needs_nfkc, rewritten, selected))


def classify_decimal_mark(strings: pa.Array, mark: DecimalMark) -> tuple[BoolArray, BoolArray]:
    """Return masks of the `strings` in which `mark` is the decimal mark, and in which it is ambiguous."""
    is_decimal = np.zeros(len(strings), dtype=bool)
    is_ambiguous = np.zeros(len(strings), dtype=bool)
    has_mark = np.asarray(pc.match_substring(strings, mark).fill_null(False), dtype=bool)
    strings = _normalize_numerals(strings.filter(has_mark))
    is_ambiguous[has_mark] = match_pattern(strings, rf"^{_SIGN}[1-9]\d{{0,2}}[{mark}]\d{{3}}$")
    number_pattern = f"{_build_ungrouped_pattern(mark)}|{_build_grouped_pattern(mark)}"
    is_decimal[has_mark] = match_pattern(strings, number_pattern)
    return is_decimal & ~is_ambiguous, is_ambiguous
