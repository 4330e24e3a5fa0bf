"""Row selectors, which identify a row of a table by its content, and so survive sorting."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, IndexArray

# The largest relative difference between a selector's number and a cell that it matches.
NUMBER_TOLERANCE = 1e-5

type CellValue = str | float | None
"""A value that a selector requires of a cell. None is an empty cell."""
type Criteria = Mapping[str, CellValue]


class RowSelector(NamedTuple):
    """The `names` and other cell `values` of a row, by column.

    If identical rows have them too, `occurrence` is the row's number among those, counted from 1.
    """

    names: dict[str, str]
    values: dict[str, CellValue]
    occurrence: int | None


def normalize_name(name: str) -> str:
    """Return the study or label `name` in NFC form, in lower case, and with single spaces."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def quote_identifier(column: str) -> str:
    """Quote the name `column` for an expression. A plain name is quoted too, since it may be a keyword."""
    return '"' + column.replace('"', '""') + '"'


def format_condition(values: Criteria) -> str:
    """Return the expression that is true for the rows that have `values`."""
    conditions = []
    for column, value in values.items():
        if value is None:
            comparison = "is null"
        elif isinstance(value, str):
            comparison = "= '" + value.replace("'", "''") + "'"
        else:
            comparison = f"= {value!r}"
        conditions.append(f"{quote_identifier(column)} {comparison}")
    return " and ".join(conditions)


class _RowGroups(NamedTuple):
    """For each row: the id and the size of its group of equal rows, and its number within it from 1."""

    ids: IndexArray
    sizes: IndexArray
    occurrences: IndexArray


@dataclass(frozen=True, eq=False)
class RowIndex:
    """Resolves and builds selectors for the rows of `frame`. Empty text counts as a missing value."""

    frame: pd.DataFrame
    _normalized: dict[str, pd.Series] = field(default_factory=dict)
    _rows_by_text: dict[str, dict[str, IndexArray]] = field(default_factory=dict)
    _groups: dict[tuple[tuple[str, ...], tuple[str, ...]], _RowGroups] = field(default_factory=dict)

    def find_rows(self, criteria: Criteria) -> IndexArray:
        """Return the rows that meet `criteria`, regardless of letter case, spacing and `NUMBER_TOLERANCE`."""
        rows = np.arange(len(self.frame))
        for column, value in criteria.items():
            if self._is_numeric(column):
                rows = rows[self._match_numbers(rows, column, value, NUMBER_TOLERANCE)]
            else:
                matches = self._find_text(column, str(value or ""))
                is_unfiltered = len(rows) == len(self.frame)
                rows = matches if is_unfiltered else np.intersect1d(rows, matches, assume_unique=True)
        return rows

    def prefer_exact_rows(
        self, rows: IndexArray, criteria: Criteria, occurrence: int | None = None
    ) -> IndexArray:
        """Return those of `rows` that meet `criteria` exactly, or all if too few do for `occurrence`."""
        if len(rows) <= 1:
            return rows
        exact_rows = rows
        for column, value in criteria.items():
            if self._is_numeric(column):
                is_exact = self._match_numbers(exact_rows, column, value, 0)
            else:
                is_exact = (self.frame[column].iloc[exact_rows].fillna("") == (value or "")).to_numpy()
            exact_rows = exact_rows[is_exact]
        return exact_rows if len(exact_rows) >= (occurrence or 1) else rows

    def select_rows(self, criteria: Criteria, occurrence: int | None = None) -> IndexArray:
        """Return the rows that `criteria` and `occurrence` select. Exact matches take precedence."""
        rows = self.prefer_exact_rows(self.find_rows(criteria), criteria, occurrence)
        return rows[occurrence - 1 : occurrence] if occurrence else rows

    def build_selectors(
        self, rows: Iterable[int], name_columns: Sequence[str], value_columns: Sequence[str]
    ) -> list[RowSelector]:
        """Build, for each of `rows`, a short selector that selects that row alone.

        It has the row's non-empty `name_columns`, then those of `value_columns`, in order, that tell it
        from more of the other rows. `occurrence` is the last resort, since it depends on the row order.
        """
        rows = list(rows)
        name_rows = self.frame[list(name_columns)].iloc[rows].fillna("").to_numpy(object).tolist()
        selectors = []
        for row, name_row in zip(rows, name_rows, strict=True):
            names = {column: name for column, name in zip(name_columns, name_row, strict=True) if name}
            # An omitted name matches every row, so its absence may have to be a value.
            columns = (*value_columns, *(column for column in name_columns if column not in names))
            selectors.append(self._build_selector(row, names, columns))
        return selectors

    def normalize_column(self, column: str) -> pd.Series:
        """Return the text `column` after `normalize_name`, with an empty string for a missing value."""
        if column not in self._normalized:
            codes, texts = pd.factorize(self.frame[column])
            # The last element serves the code -1 of a missing value.
            normalized = np.array([*map(normalize_name, texts.tolist()), ""], dtype=object)
            self._normalized[column] = pd.Series(normalized[codes], dtype=object)
        return self._normalized[column]

    def _build_selector(self, row: int, names: dict[str, str], columns: tuple[str, ...]) -> RowSelector:
        name_columns = tuple(names)
        groups = self._group_rows(name_columns, ())
        values: dict[str, CellValue] = {}
        for index, column in enumerate(columns):
            if groups.sizes[row] == 1:
                break
            narrower_groups = self._group_rows(name_columns, columns[: index + 1])
            if narrower_groups.sizes[row] < groups.sizes[row]:
                values[column] = self._get_value(row, column)
            groups = narrower_groups
        occurrence = int(groups.occurrences[row]) if groups.sizes[row] > 1 else None
        return RowSelector(names, values, occurrence)

    def _group_rows(self, name_columns: tuple[str, ...], value_columns: tuple[str, ...]) -> _RowGroups:
        """Group the rows by their normalized `name_columns` and their exact `value_columns`."""
        if (name_columns, value_columns) not in self._groups:
            if value_columns:
                parent_groups = self._group_rows(name_columns, value_columns[:-1])
                keys = [parent_groups.ids, pd.factorize(self.frame[value_columns[-1]])[0]]
            else:
                keys = [np.zeros(len(self.frame)), *map(self.normalize_column, name_columns)]
            groups = pd.Series(np.zeros(len(self.frame))).groupby(keys, sort=False)
            ids = groups.ngroup().to_numpy()
            self._groups[name_columns, value_columns] = _RowGroups(
                ids, np.bincount(ids)[ids], groups.cumcount().to_numpy() + 1
            )
        return self._groups[name_columns, value_columns]

    def _get_value(self, row: int, column: str) -> CellValue:
        value = self.frame[column].iat[row]
        if pd.isna(value):
            return None
        return (value or None) if isinstance(value, str) else float(value)

    def _is_numeric(self, column: str) -> bool:
        return self.frame[column].dtype.kind in "fi"

    def _find_text(self, column: str, text: str) -> IndexArray:
        if column not in self._rows_by_text:
            normalized = self.normalize_column(column)
            self._rows_by_text[column] = normalized.groupby(normalized).indices
        return self._rows_by_text[column].get(normalize_name(text), np.empty(0, dtype=np.intp))

    def _match_numbers(self, rows: IndexArray, column: str, value: CellValue, tolerance: float) -> BoolArray:
        numbers = self.frame[column].to_numpy(float)[rows]
        if value is None or value == "":
            return np.asarray(np.isnan(numbers), dtype=bool)
        try:
            expected = float(value)
        except ValueError:
            return np.zeros(len(rows), dtype=bool)
        return np.asarray(np.isclose(numbers, expected, rtol=tolerance, atol=0), dtype=bool)
