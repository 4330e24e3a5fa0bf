"""The joining of columns that several sheets head differently, and the splitting of those that they mix."""

import re
from dataclasses import replace
from itertools import chain

import numpy as np

from frpcurate.config import units
from frpcurate.curation.inference.drafting.columns import SourceColumn
from frpcurate.curation.inference.drafting.tables import SheetTable
from frpcurate.curation.profiling.column_kinds import MAX_CODE_COUNT
from frpcurate.curation.profiling.header_words import split_words

# A column with no unit is in that of its counterpart if their medians are within this factor.
# The nearest customary units, ksi and MPa or kip and kN, differ by more.
MAX_MEDIAN_FACTOR = 4.0
# Shorter text is a symbol, whose letter case matters.
MIN_WORD_LENGTH = 4
# These words say that a column is a result, but not which result it is.
_GENERIC_RESULT_WORDS = re.compile(
    r"\b(?:test\w*|exp\w*|meas\w*|observed|ult\w*|peak|max\w*|fail\w*|average|mean|result|value"
    r"|strength|stress|load|force|capacity|resistance)\b"
)
_WORD = re.compile(rf"[^\W\d]{{{MIN_WORD_LENGTH},}}")


def align_sheet_columns(columns: list[SourceColumn], tables: list[SheetTable]) -> list[SourceColumn]:
    """Return `columns` with one column for each quantity of `tables`.

    Columns of different sheets are joined if they have one name, or if each is its sheet's target.
    """
    if len(tables) == 1:
        return columns
    joined: list[SourceColumn] = []
    for column in chain.from_iterable(map(_split_by_type, columns)):
        for index, other in enumerate(joined):
            if _is_same_quantity(other, column):
                joined[index] = _join_columns(other, column, tables)
                break
        else:
            joined.append(column)
    return joined


def _split_by_type(column: SourceColumn) -> list[SourceColumn]:
    """Return `column`, or its numeric and its text sheets apart. Numeric codes stay with their texts."""
    if column.is_number or len(column.indices) == 1:
        return [column]
    numeric_indices = {
        table: index
        for table, index in column.indices.items()
        if replace(column, indices=frozendict({table: index})).is_number
    }
    if not numeric_indices:
        return [column]
    numeric = replace(column, indices=frozendict(numeric_indices))
    values = np.unique(numeric.numbers[np.isfinite(numeric.numbers)])
    if len(values) <= MAX_CODE_COUNT and (values % 1 == 0).all():
        return [column]
    text_indices = {table: index for table, index in column.indices.items() if table not in numeric_indices}
    return [numeric, replace(column, indices=frozendict(text_indices), stem=f"{column.stem} text")]


def _is_same_quantity(left: SourceColumn, right: SourceColumn) -> bool:
    """Return whether `left` and `right`, which have different headers, are one column of the table."""
    if left.indices.keys() & right.indices.keys() or left.is_number != right.is_number:
        return False
    if left.unit_column or right.unit_column:
        return False
    is_shared_target = (
        left.is_sheet_target and right.is_sheet_target and not _have_other_subjects(left, right)
    )
    if not (is_shared_target or _have_same_name(left, right)):
        return False
    if not left.is_number:
        return True
    if left.unit and right.unit:
        return units.is_convertible(left.unit, right.unit)
    medians = [_compute_median_magnitude(column) for column in (left, right)]
    return max(medians) <= MAX_MEDIAN_FACTOR * min(medians)


def _have_same_name(left: SourceColumn, right: SourceColumn) -> bool:
    groups = {left.header.groups, right.header.groups} - {()}
    if not left.stem or len(groups) > 1:
        return False
    is_worded = bool(_WORD.search(left.stem))
    return left.stem == right.stem or (is_worded and split_words(left.stem) == split_words(right.stem))


def _have_other_subjects(left: SourceColumn, right: SourceColumn) -> bool:
    """Return whether the headers name different results, as `Tensile strength` and `Bond strength` do."""
    left_words, right_words = (
        set(_WORD.findall(_GENERIC_RESULT_WORDS.sub(" ", split_words(column.stem))))
        for column in (left, right)
    )
    return not (left_words <= right_words or right_words <= left_words)


def _compute_median_magnitude(column: SourceColumn) -> float:
    magnitudes = np.abs(column.numbers)
    magnitudes = magnitudes[magnitudes > 0]
    return float(np.median(magnitudes)) if len(magnitudes) else 0.0


def _join_columns(left: SourceColumn, right: SourceColumn, tables: list[SheetTable]) -> SourceColumn:
    """Return one column with the sheets of `left` and `right`, under the header that more sheets use."""
    indices = left.indices | right.indices
    main_column = max(left, right, key=lambda column: len(column.indices))
    return replace(
        main_column, indices=frozendict({table: indices[table] for table in tables if table in indices})
    )
