"""Masking the values of excluded rows wherever free text quotes them."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

WITHHELD = "(withheld)"
# A number in text with fewer significant digits is masked only if it is exact, and not as a rounding.
MIN_ROUNDED_DIGITS = 3
# The relative difference below which two numbers are the same value.
RELATIVE_TOLERANCE = 1e-9
# Shorter text, such as the code `U`, cannot be told from the words of a sentence.
MIN_MASKED_TEXT_LENGTH = 3
# Messages truncate long text, so this many leading characters identify it.
TEXT_PREFIX_LENGTH = 24

NUMBER_PATTERN = r"(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?"
# A free-standing number that is no row number, line number, count of rows or percentage of them.
_QUOTED_NUMBER = re.compile(
    r"(?<![\w.])(?<!\d,)(?<!\brow )(?<!\brows )(?<!\bline )"
    rf"(?P<number>\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?(?!\d)|\d+,\d+(?![\d.])|{NUMBER_PATTERN})"
    r"(?![\d%]|[.,]\d| of \d| rows?\b)"
)
_EMBEDDED_NUMBER = re.compile(rf"(?<![\w.]){NUMBER_PATTERN}")
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(frozen=True, eq=False)
class ValueSet:
    """Distinct cell values: the sorted magnitudes of all numbers, and the texts that are no number."""

    numbers: Sequence[float]
    texts: frozenset[str]

    @classmethod
    def from_columns(cls, columns: Iterable[pd.Series]) -> ValueSet:
        """Collect the values in `columns`. A number inside text, as in `87.6 kN`, counts as a value too."""
        number_arrays = [np.empty(0)]
        texts: set[str] = set()
        for column in columns:
            values = column.dropna().drop_duplicates()
            if values.dtype.kind not in "fiu":
                values = values.astype("str").str.strip()
                numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce")
                texts.update(values[numbers.isna()].tolist())
                values = numbers.dropna()
            number_arrays.append(np.abs(values.to_numpy(float)))
        embedded_numbers = [float(token) for text in texts for token in _EMBEDDED_NUMBER.findall(text)]
        number_arrays.append(np.array(embedded_numbers))
        return cls(np.unique(np.concatenate(number_arrays)).tolist(), frozenset(texts))

    def has_number(self, number: float, tolerance: float = 0.0) -> bool:
        """Return whether a value's magnitude is within `tolerance` of that of `number`."""
        magnitude = abs(number)
        tolerance += magnitude * RELATIVE_TOLERANCE
        index = bisect_left(self.numbers, magnitude - tolerance)
        return index < len(self.numbers) and self.numbers[index] <= magnitude + tolerance

    def has_value(self, value: float | str) -> bool:
        """Return whether the set has the stripped text `value`, or the magnitude of the number `value`."""
        return value.strip() in self.texts if isinstance(value, str) else self.has_number(value)


@dataclass(frozen=True, eq=False)
class PrivateValues:
    """The values that `excluded` rows have and `retained` rows do not."""

    excluded: ValueSet
    retained: ValueSet

    def is_private(self, value: float | str) -> bool:
        """Return whether only excluded rows have `value`, or a number that rounds to it."""
        if isinstance(value, str):
            return self.excluded.has_value(value) and not self.retained.has_value(value)
        return self._is_private_number(f"{abs(value):.15g}")

    def mask_text(self, text: str) -> str:
        """Return `text` with each private value, exact, rounded or truncated, replaced by `WITHHELD`."""
        return _QUOTED_NUMBER.sub(self._mask_number, self._mask_private_texts(text))

    def mask_reason(self, reason: str) -> str:
        """Mask the private measurements in a curator's `reason`, but no word, year or short number."""

        def mask_measurement(match: re.Match[str]) -> str:
            token = match["number"]
            is_short = sum(map(str.isdigit, token)) < MIN_ROUNDED_DIGITS
            return token if is_short or _YEAR.fullmatch(token) else self._mask_number(match)

        return _QUOTED_NUMBER.sub(mask_measurement, reason)

    def _mask_number(self, match: re.Match[str]) -> str:
        token = match["number"]
        # A comma is a thousands separator or a decimal mark.
        readings = {token.replace(",", "")}
        if token.count(",") == 1 and "." not in token:
            readings.add(token.replace(",", "."))
        return WITHHELD if any(map(self._is_private_number, readings)) else token

    def _is_private_number(self, token: str) -> bool:
        """Return whether only excluded rows have `token`, exactly or rounded to its printed precision."""
        number = float(token)
        if not np.isfinite(number) or self.retained.has_number(number):
            return False
        _, digits, exponent = Decimal(token).as_tuple()
        rounding_error = float(f"0.5e{exponent}") if len(digits) >= MIN_ROUNDED_DIGITS else 0.0
        if self.excluded.has_number(number):
            return True
        is_rounded = self.excluded.has_number(number, rounding_error)
        return is_rounded and not self.retained.has_number(number, rounding_error)

    def _mask_private_texts(self, text: str) -> str:
        if not self._texts_by_prefix:
            return text
        pieces = []
        position = 0
        while match := self._text_pattern.search(text, position):
            remainder = text[match.start() :]
            length = max(
                _compute_common_prefix_length(remainder, value) for value in self._texts_by_prefix[match[0]]
            )
            pieces += [text[position : match.start()], WITHHELD]
            position = match.start() + length
        return "".join([*pieces, text[position:]])

    @cached_property
    def _texts_by_prefix(self) -> dict[str, list[str]]:
        texts_by_prefix: dict[str, list[str]] = {}
        for text in self.excluded.texts - self.retained.texts:
            if len(text) >= MIN_MASKED_TEXT_LENGTH:
                texts_by_prefix.setdefault(text[:TEXT_PREFIX_LENGTH], []).append(text)
        return texts_by_prefix

    @cached_property
    def _text_pattern(self) -> re.Pattern[str]:
        alternatives = []
        for prefix in sorted(self._texts_by_prefix, key=len, reverse=True):
            word_end = r"(?!\w)" if len(prefix) < TEXT_PREFIX_LENGTH else ""
            alternatives.append(re.escape(prefix) + word_end)
        return re.compile(rf"(?<!\w)(?:{'|'.join(alternatives)})")


def _compute_common_prefix_length(left: str, right: str) -> int:
    """Return the length of the longest common prefix of `left` and `right`."""
    length = min(len(left), len(right))
    return next((index for index in range(length) if left[index] != right[index]), length)
