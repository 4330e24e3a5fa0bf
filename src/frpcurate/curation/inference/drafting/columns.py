"""The value columns of a source, each joined across the sheets that have it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from frpcurate.config import units
from frpcurate.core.arrays import BoolArray, FloatArray
from frpcurate.core.qualified_values import NUMBER_WITH_UNIT_PATTERN, Qualifier
from frpcurate.curation.inference.drafting.declared_units import UNIT_HEADER, parse_row_units, split_header
from frpcurate.curation.inference.drafting.tables import SheetTable
from frpcurate.curation.inference.layout import ColumnHeader
from frpcurate.curation.inference.layout.target import is_outcome_category
from frpcurate.curation.leakage.variables import MIN_DISTINCT_VALUES
from frpcurate.curation.profiling.column_kinds import ColumnClassification, ColumnKind, classify_column
from frpcurate.curation.reconciliation.qualified_cells import (
    QualifiedCell,
    count_cells,
    is_numeric_column,
    parse_qualified_cells,
)
from frpcurate.curation.reconciliation.unit_statements import (
    UnitStatement,
    find_percent_cells,
    find_unit_statements,
)
from frpcurate.readers.addresses import format_column_letters
from frpcurate.readers.numbers import DecimalMark, parse_numbers

MAX_NAME_LENGTH = 100
# The number of distinct texts that a unit column may have, and that are sampled for a unit suffix.
MAX_UNIT_SPELLINGS = 20
# At least this fraction of the sampled texts must end in one unit for it to be the column's.
MIN_SUFFIX_FRACTION = 0.8
# More than this fraction of the cells under a header such as `Unit` must spell a unit.
MIN_UNIT_FRACTION = 0.3
# A text column is a category if it has at most this many values, of at most this length...
MAX_LEVEL_COUNT = 20
MAX_LEVEL_LENGTH = 40
# ...and each occurs in at least this many rows on average.
MIN_ROWS_PER_LEVEL = 3
# Labels among numbers, or formula errors, are no stray cells if a column has this many of them.
MIN_RECURRING_COUNT = 10

_LABEL = re.compile(r"[^\W\d]+-?\d[\w-]*")


@dataclass(frozen=True, eq=False)
class SourceColumn:
    """A column, with its index in each table that has it. `stem` is its header without the unit."""

    header: ColumnHeader
    indices: frozendict[SheetTable, int]
    stem: str
    unit_column: SourceColumn | None = None

    @property
    def location(self) -> str:
        """The column as a comment names it: `column C`, or `row 3` in a transposed table."""
        table, index = next(iter(self.indices.items()))
        return table.layout.grid.describe_column(index)

    @property
    def lettered_name(self) -> str:
        """The name for a column that has no unique header."""
        return f"{self.stem[:MAX_NAME_LENGTH] or 'column'}_{format_column_letters(self.header.column)}"

    def list_names(self) -> list[str]:
        """Return the header without its unit, alone and then after more and more of its group headers."""
        groups = self.header.groups
        names = [" ".join([*groups[start:], self.stem]) for start in reversed(range(len(groups) + 1))]
        return [name for name in names if self.stem and len(name) <= MAX_NAME_LENGTH]

    @property
    def reference(self) -> str:
        """The text by which a rule file refers to this column in the first table that has it."""
        table, index = next(iter(self.indices.items()))
        return table.get_reference(index)

    @cached_property
    def numbers(self) -> FloatArray:
        """The number in each cell, without its unit suffix, or NaN. See also `uses_uncertain_values`."""
        numbers = self._plain_numbers
        if self.uses_uncertain_values:
            values = self.cells.map(self._uncertain_values).to_numpy(float)
            return np.where(np.isnan(numbers), values, numbers)
        if not self.suffix_unit:
            return numbers
        number_texts = pa.array(self.cells.str.extract(NUMBER_WITH_UNIT_PATTERN.pattern)[0], pa.string())
        return np.where(np.isnan(numbers), parse_numbers(number_texts, self._decimal_mark), numbers)

    @cached_property
    def qualified_cells(self) -> dict[str, QualifiedCell]:
        """The bounds, ranges and uncertain values among the cells, by their text."""
        return parse_qualified_cells(self.text_counts, self._decimal_mark)

    @cached_property
    def uses_uncertain_values(self) -> bool:
        """Whether most values have an uncertainty, as in `45 ± 2`, so that the draft takes their numbers."""
        uncertain_count = sum(self.text_counts[text] for text in self._uncertain_values)
        return bool(uncertain_count > np.isfinite(self._plain_numbers).sum())

    @cached_property
    def classification(self) -> ColumnClassification:
        """The kind of the numbers, as the checks classify them."""
        (table, index), *other_tables = self.indices.items()
        quantity = table.quantities.get(index)
        is_read_alike = (
            not other_tables and index in table.layout.measurement_columns and not self.text_counts
        )
        if quantity and is_read_alike and bool(quantity.variable.unit) == bool(self.main_unit):
            return quantity.classification
        return classify_column(self.header.name, self.numbers, unit=self.main_unit)

    @cached_property
    def value_count(self) -> int:
        """The number of rows in which this column has a value of its type."""
        return int(np.isfinite(self.numbers).sum()) if self.is_number else self.text_counts.total()

    @cached_property
    def suffix_unit(self) -> str | None:
        """The unit that most cells give after their number, as in `1.2%` or `30 MPa`."""
        sample = [text for text, _ in self.text_counts.most_common(MAX_UNIT_SPELLINGS)]
        matches = filter(None, map(NUMBER_WITH_UNIT_PATTERN.fullmatch, sample))
        unit_counts = Counter(units.parse_value_suffix(match[2]) for match in matches)
        if not unit_counts:
            return None
        unit, count = unit_counts.most_common(1)[0]
        row_count = sum(len(table.layout.rows) for table in self.indices)
        is_mostly_text = 2 * self.text_counts.total() > row_count
        return unit if is_mostly_text and count >= MIN_SUFFIX_FRACTION * len(sample) else None

    @cached_property
    def statements(self) -> list[UnitStatement]:
        """The sheets' statements of this column's unit, whatever its dimension."""
        return self.find_statements(None) if self.is_number else []

    @cached_property
    def unit(self) -> str | None:
        """The first unit that the sheet states for this column."""
        return self.statements[0].unit if self.statements else self.cell_unit

    @property
    def main_unit(self) -> str | None:
        """The most frequent unit in the unit column, or else the declared unit of a numeric column."""
        return next(filter(None, self.row_units.values()), None) or (self.unit if self.is_number else None)

    @property
    def cell_unit(self) -> str | None:
        """The unit that most cells state, in their text or with a percent format."""
        is_mostly_percent = 2 * self.is_percent.sum() > np.isfinite(self.numbers).sum()
        return self.suffix_unit or ("ratio" if is_mostly_percent else None)

    @cached_property
    def has_several_units(self) -> bool:
        """Whether the sheets state different units for this column, so that a rule must state none."""
        return not is_one_unit(self.statements)

    @cached_property
    def is_percent(self) -> BoolArray:
        """Which rows hold a number with a percent format."""
        return np.concatenate(
            [
                find_percent_cells(table.layout.grid, table.layout.rows, index)
                for table, index in self.indices.items()
            ]
        )

    def find_statements(self, expected_unit: str | None) -> list[UnitStatement]:
        """Return the unit statements of all sheets, with `start_index` counted over all of their rows."""
        statements = []
        offset = 0
        for table, index in self.indices.items():
            layout = table.layout
            local = find_unit_statements(layout.grid, table.headers, layout.rows, index, expected_unit)
            statements += [replace(each, start_index=each.start_index + offset) for each in local]
            offset += len(layout.rows)
        return statements

    @cached_property
    def cells(self) -> pd.Series:
        """The text of each cell."""
        return pd.concat(
            [table.layout.grid.get_text_series(codes) for table, codes in self._codes], ignore_index=True
        )

    @cached_property
    def text_counts(self) -> Counter[str]:
        """The frequency of each text that is neither a number nor a missing-value marker."""
        return sum(self._text_counts_by_sheet, Counter())

    @cached_property
    def marker_counts(self) -> Counter[str]:
        """The frequency of each missing-value marker. A formula error, such as `#DIV/0!`, is none."""
        counts = self._no_value_counts
        return Counter({marker: count for marker, count in counts.items() if not marker.startswith("#")})

    @property
    def recurring_error_counts(self) -> dict[str, int]:
        """The frequency of each formula error that is so common that it stands for a missing operand."""
        counts = self._no_value_counts - self.marker_counts
        return {error: count for error, count in counts.items() if count >= MIN_RECURRING_COUNT}

    @cached_property
    def is_number(self) -> bool:
        """Whether most of its values are numbers; with no unit in the header, on each sheet."""
        if self.suffix_unit or not self.text_counts:
            return True
        if self._holds_labels:
            return False
        sheet_counts = [
            count_cells(
                int(np.isfinite(table.layout.grid.string_numbers[codes]).sum()), texts, self._decimal_mark
            )
            for (table, codes), texts in zip(self._codes, self._text_counts_by_sheet, strict=True)
        ]
        return is_numeric_column(sheet_counts, has_unit=bool(split_header(self.header)[1]))

    @cached_property
    def is_measurement(self) -> bool:
        """Whether it holds numbers, and they are neither running numbers nor years."""
        is_measured = any(index in table.layout.measurement_columns for table, index in self.indices.items())
        return self.is_number and bool(is_measured or self.suffix_unit or self.uses_uncertain_values)

    @property
    def is_quantity(self) -> bool:
        """Whether it holds numbers that are not the codes of a category."""
        return self.is_number and not self.levels

    @property
    def is_sheet_target(self) -> bool:
        """Whether it is the target of any sheet."""
        return any(
            table.roles.target and index in table.roles.target.columns
            for table, index in self.indices.items()
        )

    @cached_property
    def levels(self) -> list[str]:
        """The levels of a category, which is written as text or as numeric codes. Other columns have none."""
        if len(self.text_counts) > MAX_LEVEL_COUNT or (self.is_number and not self._holds_codes):
            return []
        counts = self.cells.value_counts()
        if len(counts) > min(MAX_LEVEL_COUNT, counts.sum() / MIN_ROWS_PER_LEVEL):
            return []
        # In a column of text, a marker such as `none` may be a level.
        markers = {text for text in self.marker_counts if self.is_number or not any(map(str.isalnum, text))}
        levels = [text for text in counts.index if text not in markers]
        is_distinct = len({text.lower() for text in levels}) == len(levels)
        return sorted(levels) if is_distinct and max(map(len, levels), default=0) <= MAX_LEVEL_LENGTH else []

    @property
    def _holds_codes(self) -> bool:
        if self.classification.kind is ColumnKind.CODE:
            return True
        values = np.unique(self.numbers[np.isfinite(self.numbers)])
        has_few_integers = len(values) < MIN_DISTINCT_VALUES and bool((values % 1 == 0).all())
        return has_few_integers and not self.main_unit and is_outcome_category(self.header)

    @cached_property
    def row_units(self) -> dict[str, str | None]:
        """The unit for each spelling in the unit column, the most frequent first."""
        if not self.unit_column:
            return {}
        return parse_row_units([text for text, _ in self.unit_column.text_counts.most_common()])

    @cached_property
    def _codes(self) -> list[tuple[SheetTable, np.ndarray]]:
        return [
            (table, table.layout.grid.unmerged_codes[table.layout.rows, index])
            for table, index in self.indices.items()
        ]

    @property
    def _decimal_mark(self) -> DecimalMark:
        return next(iter(self.indices)).layout.grid.decimal_mark

    @cached_property
    def _plain_numbers(self) -> FloatArray:
        return np.concatenate([table.layout.grid.string_numbers[codes] for table, codes in self._codes])

    @cached_property
    def _uncertain_values(self) -> dict[str, float]:
        cells = self.qualified_cells.items()
        return {text: cell.first for text, cell in cells if cell.qualifier is Qualifier.UNCERTAINTY}

    @cached_property
    def _no_value_counts(self) -> Counter[str]:
        return sum(self._count_cells(select_markers=True), Counter[str]())

    @property
    def _holds_labels(self) -> bool:
        """Whether its integers are labels, because many other cells are labels such as `AB12`."""
        if self.is_sheet_target or split_header(self.header)[1] or np.any(self._plain_numbers % 1 > 0):
            return False
        label_count = sum(count for text, count in self.text_counts.items() if _LABEL.fullmatch(text))
        return label_count >= MIN_RECURRING_COUNT

    @cached_property
    def _text_counts_by_sheet(self) -> list[Counter[str]]:
        return self._count_cells(select_markers=False)

    def _count_cells(self, *, select_markers: bool) -> list[Counter[str]]:
        """Return, for each sheet, the frequency of its missing-value markers or else of its other texts."""
        counters = []
        for table, index in self.indices.items():
            content = table.layout.content
            rows = table.layout.rows
            is_selected = content.is_text[rows, index]
            if select_markers:
                is_value = content.is_number[rows, index] | is_selected
                is_selected = content.grid.is_filled[rows, index] & ~is_value
            codes, counts = np.unique(content.grid.codes[rows[is_selected], index], return_counts=True)
            texts = content.grid.get_text(codes) if len(codes) else ()
            counters.append(Counter(dict(zip(texts, counts.tolist(), strict=True))))
        return counters


def is_one_unit(statements: list[UnitStatement]) -> bool:
    """Return whether all `statements` agree."""
    return all(statement.matches(statements[0].unit) for statement in statements)


def _get_column_key(header: ColumnHeader) -> str:
    """Return the text by which sheets share a column: `Vf (kN)` and `Vf (kips)` have the same."""
    stem, unit = split_header(header)
    family = units.get_family(unit or "")
    text = f"{stem}({next(iter(family))})" if stem and family else header.text
    return "".join(text.split())


def _get_stem(header: ColumnHeader, all_headers: Iterable[ColumnHeader]) -> str:
    """Return `header` without its unit. A hyphen is kept as a sign where another header has a plus sign."""
    if "-" in header.name:
        for other in all_headers:
            if "+" in other.name and other.name.replace("+", "-") == header.name:
                return split_header(other)[0].replace("+", "-")
    return split_header(header)[0]


def collect_columns(tables: list[SheetTable]) -> list[SourceColumn]:
    """Return each non-empty column of `tables`, except the study, the label and the unit columns."""
    indices: dict[tuple[str, int], dict[SheetTable, int]] = defaultdict(dict)
    headers: dict[tuple[str, int], ColumnHeader] = {}
    for table in tables:
        layout = table.layout
        occurrences = Counter[str]()
        key_guesses = filter(None, (table.roles.study, table.roles.specimen))
        key_indices = {index for guess in key_guesses for index in guess.columns}
        for header in layout.headers:
            text = _get_column_key(header)
            occurrences[text] += 1
            if header.column not in key_indices and layout.grid.is_filled[layout.rows, header.column].any():
                headers.setdefault((text, occurrences[text]), header)
                indices[text, occurrences[text]][table] = header.column
    columns = [
        SourceColumn(header, frozendict(indices[key]), _get_stem(header, headers.values()))
        for key, header in headers.items()
    ]
    unit_columns = {
        value_column: column for column in columns if (value_column := _find_value_column(column, columns))
    }
    return [
        replace(column, unit_column=unit_columns[column]) if column in unit_columns else column
        for column in columns
        if column not in unit_columns.values()
    ]


def _find_value_column(unit_column: SourceColumn, columns: list[SourceColumn]) -> SourceColumn | None:
    """Return the one of `columns` whose unit `unit_column` gives row by row, or None."""
    texts = unit_column.text_counts
    if unit_column.is_number or len(texts) > MAX_UNIT_SPELLINGS:
        return None
    unit_count = sum(count for text, count in texts.items() if units.parse_unit(text))
    if UNIT_HEADER.search(unit_column.header.name):
        holds_units = unit_count > MIN_UNIT_FRACTION * texts.total()
    else:
        # With no such header, a column of N and M is one of codes.
        holds_units = unit_count == texts.total() and any(len(text) > 1 for text in texts)
    if (
        not holds_units
        or len({table.get_reference(index) for table, index in unit_column.indices.items()}) > 1
    ):
        return None
    stem = UNIT_HEADER.sub("", unit_column.header.name).strip(" _-.()[]")
    numeric = [
        column
        for column in columns
        if column.is_number and column.indices.keys() == unit_column.indices.keys()
    ]
    named = [column for column in numeric if stem and column.stem == stem]
    left_index = unit_column.header.column - 1
    left = [column for column in numeric if column.header.column == left_index and not column.unit]
    return next(iter(named + left), None)
