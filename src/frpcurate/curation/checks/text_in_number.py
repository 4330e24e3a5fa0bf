"""Text, a formula's error or a date in a column of numbers."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.missing_values import FORMULA_ERROR_PATTERN, MISSING_MARKER_PATTERN
from frpcurate.curation.checks.check import (
    MAX_QUOTED_LENGTH,
    Check,
    create_finding_group,
)
from frpcurate.curation.checks.placeholder import create_missing_rule
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.row_indices import split_by_key
from frpcurate.curation.profiling.table_profile import TableProfile

_ISO_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
# A cell belongs to the first category whose pattern it matches, or else to "text".
_CATEGORY_PATTERNS = {
    "error": re.compile(FORMULA_ERROR_PATTERN),
    "date": _ISO_DATE,
    "marker": re.compile(MISSING_MARKER_PATTERN),
}
_CATEGORY_DESCRIPTIONS = {
    "error": "holds a formula's error",
    "date": "holds a date, as a spreadsheet stores a number such as 1.5 in some locales",
    "marker": 'holds text that seems to mean "not reported"',
    "text": "holds text that is not a number",
    "convention": "has an entry that is not a single number",
}
_NUMBER = re.compile(r"-?(?:\d+\.?\d*|\.\d+)")
# Several values in one cell, such as the two stages of a treatment.
_NUMBER_LIST = re.compile(r"[\d.]+(?:\s*(?:[;/+&x\u00d7~\u2013-]|, |and|to)\s*[\d.]+)+")
# The characters that are typed or scanned in place of a digit or a decimal point.
_TO_DIGITS = str.maketrans("OoIl|,\u3002\uff0e", "00111...")
# A footnote mark or a sign for "about" leaves the number as it is. A unit or a bound does not.
_ANNOTATION = re.compile(r"^[~\u2248(]|(?:[*\u2020)'`]+|\([a-z]\))$")
# A number is suggested only within this factor of the column's range.
RANGE_FACTOR = 2
# With this many text cells, in all and for each number, a column mixes both on purpose.
MIN_CONVENTION_COUNT = 10
MIN_CONVENTION_FRACTION = 0.05
# A text that recurs in this many cells, such as `ambient`, is an intended entry.
MIN_RECURRING_COUNT = 3
MARKER_CONFIDENCE = 0.3
TEXT_CONFIDENCE = 0.95


class TextInNumberCheck(Check):
    """Report the cells of a numeric column that could not be parsed."""

    kind = "text-in-number"
    title = "Text where a number belongs"
    method = (
        "A cell in a column of numbers holds text, a formula's error or a date, and no rule explains it. It "
        "is read as empty; where the intended number is evident, it is suggested."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        for column in profile.numeric_columns:
            if column.is_present.all():
                continue
            rows = np.flatnonzero(profile.table.find_unparsed_cells(column.name))
            if not len(rows):
                continue
            texts = profile.get_raw_text(column.name).iloc[rows].to_numpy(dtype=object)
            categories = np.array(_categorize_texts(texts.tolist(), column))
            for indices in split_by_key(np.arange(len(rows)), categories):
                yield self._create_group(
                    column, rows[indices], texts[indices].tolist(), str(categories[indices[0]])
                )

    def find_assessable_rows(self, profile: TableProfile) -> BoolArray:
        return np.ones(profile.row_count, dtype=bool)

    def _create_group(
        self, column: ColumnProfile, rows: IndexArray, texts: list[str], category: str
    ) -> FindingGroup:
        """Create the findings for `rows`, whose `texts` are all of `category`."""
        summary = f"{column.header} {_CATEGORY_DESCRIPTIONS[category]}"
        is_marker = category == "marker"
        is_note = is_marker or category == "convention"
        return create_finding_group(
            "placeholder" if is_marker else self.kind,
            column.name,
            rows,
            summary,
            confidence=MARKER_CONFIDENCE if is_note else TEXT_CONFIDENCE,
            severity="note" if is_note else "warning",
            messages=[f"{summary}: {text[:MAX_QUOTED_LENGTH]!r} is read as empty." for text in texts],
            suggestions=[_suggest_number(text, column) for text in texts],
            fix=create_missing_rule(column.name, dict.fromkeys(texts)) if is_marker else None,
        )


def _categorize_texts(texts: list[str], column: ColumnProfile) -> list[str]:
    """Return the category of each of `texts`, which are all the unparsed cells of `column`."""
    category_by_text = {text: _categorize_text(text) for text in set(texts)}
    counts = Counter(texts)
    is_mixed = len(texts) >= max(MIN_CONVENTION_COUNT, MIN_CONVENTION_FRACTION * column.present_count)
    for text, category in category_by_text.items():
        # A stray remark is a mistake in a mixed column too.
        is_stray_remark = counts[text] == 1 and not _NUMBER.search(text)
        is_intended = category in ("text", "error") and is_mixed and not is_stray_remark
        is_intended |= category == "text" and counts[text] >= MIN_RECURRING_COUNT
        is_list = category == "text" and _NUMBER_LIST.fullmatch(text)
        if is_list or (is_intended and _suggest_number(text, column) is None):
            category_by_text[text] = "convention"
    return [category_by_text[text] for text in texts]


def _categorize_text(text: str) -> str:
    return next(
        (category for category, pattern in _CATEGORY_PATTERNS.items() if pattern.fullmatch(text)), "text"
    )


def _suggest_number(text: str, column: ColumnProfile) -> float | None:
    """Return the number that `text` was probably meant to be, if `column` has others of that size."""
    if not re.search(r"\d", text) or not column.present_count or column.row_unit_factors is not None:
        return None
    if date := _ISO_DATE.fullmatch(text):
        _, month, day = date.groups()
        candidate = f"{int(day)}.{int(month)}"
    else:
        candidate = text.replace(" ", "").translate(_TO_DIGITS)
        candidate = _ANNOTATION.sub("", re.sub(r"\.\.+", ".", candidate))
    if not _NUMBER.fullmatch(candidate):
        return None
    number = float(candidate)
    is_in_range = column.sample.min() / RANGE_FACTOR <= number <= column.sample.max() * RANGE_FACTOR
    return number if is_in_range else None
