"""The units that a sheet states for a column: in its header, above it, under it and further down."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from frpcurate.config import units
from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.readers.grid import Grid
from frpcurate.readers.headers import Headers

# The number of rows above the header, and below the table, that are searched for titles and notes.
MAX_NOTE_ROWS = 12
# A row with more filled cells belongs to a table.
MAX_NOTE_CELLS = 2

# Text that starts like a number is a value, unless it is a unit such as `10^3 kN` or `1/s`.
_VALUE = re.compile(r"(?!10[\^⁻¹²³⁴⁵⁶⁷⁸⁹]|1/[^\W\d])[-+<>~.]*\d")
# Outside a row of units, these are the symbols of quantities, or the statistic `min`.
_POSSIBLE_SYMBOL = re.compile(r"[A-Za-z]|(?i:tf|ft|min|m[pn])")
_DASH = re.compile(r"\W*[-\u2013\u2014]\W*")


@dataclass(frozen=True)
class UnitStatement:
    """A cell that states the unit of the specimens from `start_index` to the next statement."""

    units: tuple[str, ...]
    """The normalized unit, or each meaning of an ambiguous one."""
    text: str
    location: str
    start_index: int = 0
    """An index into the table's specimen rows."""
    is_indirect: bool = False
    """Whether the cell is a group header, a description or a dash, which any other statement overrides."""

    @property
    def unit(self) -> str:
        return self.units[0]

    def matches(self, unit: str) -> bool:
        """Return whether `unit` is a meaning of this statement."""
        return any(units.is_equivalent(meaning, unit) for meaning in self.units)


def find_unit_statements(
    grid: Grid, headers: Headers, rows: IndexArray, column: int, expected_unit: str | None
) -> list[UnitStatement]:
    """Return the statements of the unit of `column` that apply to `rows`, from top to bottom.

    `rows` are the specimen rows of `grid`. `expected_unit` is any unit of the column's dimension, if that
    is known. Statements with the same `start_index` describe the same rows, and may contradict each other.
    """
    if not len(rows):
        return []
    scanner = _ColumnScanner(grid, headers, rows, column, expected_unit)
    statements = [
        *scanner.scan_notes(),
        *scanner.scan_header(),
        *scanner.scan_comments(),
        *scanner.scan_body(),
    ]
    selected: list[UnitStatement] = []
    for start_index in sorted({statement.start_index for statement in statements}):
        block = [statement for statement in statements if statement.start_index == start_index]
        selected += _select_statements(block, expected_unit)
    return _merge_format_statements(selected, list(scanner.scan_number_formats()), expected_unit)


def _merge_format_statements(
    statements: list[UnitStatement], runs: list[tuple[int, UnitStatement | None]], expected_unit: str | None
) -> list[UnitStatement]:
    """Return `statements` together with `runs`: the start and the statement of each run of one format."""
    first_format = next((statement for _, statement in runs if statement), None)
    if not first_format:
        return statements
    format_by_start = dict(runs)
    merged: list[UnitStatement] = []
    inherited: list[UnitStatement] = []
    current_format = None
    for start_index in sorted({*format_by_start, *(statement.start_index for statement in statements)}):
        inherited = [each for each in statements if each.start_index == start_index] or inherited
        current_format = format_by_start.get(start_index, current_format)
        if current_format:
            block = [current_format, *(each for each in inherited if not each.is_indirect)]
        elif inherited or not expected_unit or first_format.matches(expected_unit):
            block = inherited or [first_format]
        else:
            # A plain number among formatted ones may have their unit, or the table's.
            block = [replace(first_format, units=(*first_format.units, expected_unit))]
        merged += [replace(statement, start_index=start_index) for statement in block]
    return merged


def find_repeated_headers(grid: Grid, header_row: int, rows: IndexArray, columns: list[int]) -> IndexArray:
    """Return those of `rows` that repeat `header_row` in `columns`, with the same units or with others."""
    header_codes = grid.codes[header_row, columns]
    codes = grid.codes[rows][:, columns]
    is_candidate = ((codes > 0) == (header_codes > 0)).all(axis=1)
    header_names = [_remove_unit(text) for text in grid.get_text(header_codes)]

    def is_repeat(row_codes: NDArray[np.int32]) -> bool:
        pairs = zip(grid.get_text(row_codes), header_names, strict=True)
        return all(_remove_unit(text) == name for text, name in pairs)

    is_repeated = np.array([is_repeat(row_codes) for row_codes in codes[is_candidate]], dtype=bool)
    return rows[is_candidate][is_repeated]


def _remove_unit(text: str) -> str:
    return "" if units.parse_unit_cell(text, "") else units.split_header(text).name


def find_percent_cells(grid: Grid, rows: IndexArray, column: int) -> BoolArray:
    """Return a mask of the `rows` in which `column` holds a number with a percent format."""
    if grid.is_percent is None:
        return np.zeros(len(rows), dtype=bool)
    is_percent = grid.is_percent[:, column].copy()
    for top, left, bottom, right in grid.merged_ranges:
        if left <= column <= right and top < grid.height:
            is_percent[top : bottom + 1] = grid.is_percent[top, left]
    codes = grid.unmerged_codes[rows, column]
    is_percent_number: BoolArray = is_percent[rows] & np.isfinite(grid.string_numbers[codes])
    return is_percent_number


def _select_statements(block: list[UnitStatement], expected_unit: str | None) -> list[UnitStatement]:
    """Return those statements about one block of rows that give its unit."""
    direct = [statement for statement in block if not statement.is_indirect]
    if not direct:
        # A group header such as `Geometry (mm)` may also stand over an angle.
        compatible = [
            statement
            for statement in block
            if not expected_unit or units.is_convertible(statement.unit, expected_unit)
        ]
        return compatible[-1:]
    dimension = expected_unit or direct[-1].unit
    return [statement for statement in direct if units.is_convertible(statement.unit, dimension)] or direct


class _ColumnScanner:
    """Reads the cells of one column that are not specimens' values."""

    def __init__(
        self, grid: Grid, headers: Headers, rows: IndexArray, column: int, expected_unit: str | None
    ) -> None:
        self.grid = grid
        self.rows = rows
        self.column = column
        self.expected_unit = expected_unit
        self.table_columns = list(headers.lines)
        self.lines = headers.lines[column]
        texts_above = [
            " ".join(text.split()) for text in grid.get_text(grid.unmerged_codes[: rows[0], column])
        ]
        self.row_by_text = {text: row for row, text in enumerate(texts_above)}
        self.header_rows = [self.row_by_text.get(line, 0) for line in self.lines]
        has_unit_line = len(self.lines) > 1 and self._has_unit_line()
        self.name_index = len(self.lines) - (2 if has_unit_line else 1)
        self.name = self._split(self.lines[self.name_index]).name if self.lines else ""

    def scan_header(self) -> Iterator[UnitStatement]:
        """Yield the statements in the header's lines, and in a group header just above them."""
        if not self.lines:
            return
        # A quotient such as `a/d` does not have the unit of its group.
        if "/" not in self.name:
            for row, column, text in self._list_group_headers():
                if group_units := self._parse_group_header(text, row, column):
                    yield UnitStatement(
                        group_units, text, self._format_location(row, column), is_indirect=True
                    )
        for index in range(self.name_index, len(self.lines)):
            text = self.lines[index]
            row = self.header_rows[index]
            is_name = index == self.name_index
            stated_units = self._split(text).units if is_name else self._parse_unit_cell(text, row, self.name)
            yield from self._create_statement(stated_units, text, row)

    def scan_notes(self) -> Iterator[UnitStatement]:
        """Yield the statements in the notes under the table, and then those in the titles above it."""
        if not self.expected_unit or not self.lines or "/" in self.name:
            return
        for row in self._list_note_rows():
            for column in np.flatnonzero(self.grid.codes[row]).tolist():
                text = self.grid.get_text(self.grid.codes[row, [column]])[0]
                # A bare unit belongs to its own column.
                is_title = column <= self.table_columns[0] and " " in text
                if not is_title and units.parse_unit_cell(text, ""):
                    continue
                if meanings := units.parse_prose_units(text, self.expected_unit):
                    yield UnitStatement(meanings, text, self._format_location(row, column), is_indirect=True)

    def scan_comments(self) -> Iterator[UnitStatement]:
        """Yield the statements in the comments on the header. Only a bare unit can contradict the header."""
        for row in self.header_rows:
            if not (comment := self.grid.annotations.comments.get((row, self.column))):
                continue
            # Excel starts a comment with a line that names its author.
            text = " ".join(re.sub(r"\A.*:\s*\n", "", comment).split())
            location = f"{self._format_location(row, self.column)}, in its comment,"
            if meanings := units.parse_unit_cell(text, self.name, self.expected_unit):
                yield UnitStatement(meanings, text, location)
            elif self.expected_unit and (meanings := units.parse_prose_units(text, self.expected_unit)):
                yield UnitStatement(meanings, text, location, is_indirect=True)

    def scan_number_formats(self) -> Iterator[tuple[int, UnitStatement | None]]:
        """Yield the start index of each run of numbers with one format, and the unit that it displays."""
        literals = self.grid.annotations.format_literals
        if not literals:
            return
        codes = self.grid.codes[self.rows, self.column]
        statements: dict[str, UnitStatement | None] = {"": None}
        previous_literal = None
        for index in np.flatnonzero(np.isfinite(self.grid.string_numbers[codes])).tolist():
            row = int(self.rows[index])
            literal = literals.get((row, self.column), "")
            if literal not in statements:
                meanings = (
                    ("in",) if literal == '"' else units.parse_unit_cell(literal, "", self.expected_unit)
                )
                location = f"{self._format_location(row, self.column)}, in its number format,"
                statements[literal] = UnitStatement(meanings, literal, location) if meanings else None
            if literal != previous_literal:
                yield 0 if previous_literal is None else index, statements[literal]
            previous_literal = literal

    def _list_note_rows(self) -> list[int]:
        """Return the rows of notes under the table, unless another table follows, and then its titles."""
        header_start = min(self.header_rows)
        above = np.arange(max(header_start - MAX_NOTE_ROWS, 0), header_start)
        below = np.arange(self.rows[-1] + 1, min(self.rows[-1] + 1 + MAX_NOTE_ROWS, self.grid.height))
        note_rows = []
        for row in [*below.tolist(), *above.tolist()]:
            codes = self.grid.codes[row]
            is_number = np.isfinite(self.grid.string_numbers[codes])
            if np.count_nonzero(codes) <= MAX_NOTE_CELLS and not is_number.any():
                note_rows.append(row)
            elif row > header_start and not is_number.any():
                # The rows so far are the titles of the table that this row heads.
                note_rows.clear()
            elif row < header_start and is_number.any():
                note_rows = [other for other in note_rows if other > header_start]
        return note_rows

    def scan_body(self) -> Iterator[UnitStatement]:
        """Yield the statements in units rows and repeated headers under the header."""
        grid = self.grid
        first_row = max(self.header_rows) + 1 if self.lines else max(int(self.rows[0]) - 1, 0)
        codes = grid.codes[first_row : self.rows[-1], self.column]
        text_rows = np.flatnonzero((codes > 0) & np.isnan(grid.string_numbers[codes])) + first_row
        label_rows = self._filter_label_rows(text_rows)
        if not len(label_rows):
            return
        for row, text in zip(
            label_rows.tolist(), grid.get_text(grid.codes[label_rows, self.column]), strict=True
        ):
            # A bare dash marks a missing value.
            if _VALUE.match(text) or (len(text) == 1 and _DASH.fullmatch(text)):
                continue
            if cell_units := self._parse_unit_cell(text, row, self.name):
                yield from self._create_statement(cell_units, text, row)
            else:
                parts = self._split(text)
                is_description = parts.name.casefold() != self.name.casefold()
                yield from self._create_statement(parts.units, text, row, is_indirect=is_description)

    def _list_group_headers(self) -> list[tuple[int, int, str]]:
        """Return the row, column and text of each header line above the name. A title is not one."""
        groups = [
            (self.header_rows[index], self.column, self.lines[index]) for index in range(self.name_index)
        ]
        row_above = min(self.header_rows) - 1
        if row_above < 0:
            return groups
        codes = self.grid.unmerged_codes[row_above, self.table_columns[0] : self.column + 1]
        filled_indices = np.flatnonzero(codes)
        # With no merged cells, as in a CSV file, a group header is typed over its first column alone.
        index = filled_indices[-1] if len(filled_indices) and not self.grid.merged_ranges else len(codes) - 1
        if codes[index] != codes[0]:
            groups.insert(
                0, (row_above, self.table_columns[0] + int(index), self.grid.get_text(codes)[index])
            )
        return groups

    def _parse_group_header(self, text: str, row: int, column: int) -> tuple[str, ...]:
        """Return the meanings of the unit in `text`. A bare unit applies to its own `column` alone."""
        if cell_units := self._parse_unit_cell(text, row, self.name):
            return cell_units if column == self.column else ()
        return self._split(text).units

    def _filter_label_rows(self, rows: IndexArray) -> IndexArray:
        """Return those of `rows` that hold labels. One that is read as a specimen must have no number."""
        grid = self.grid
        is_specimen = np.zeros(grid.height, dtype=bool)
        is_specimen[self.rows] = True
        specimen_rows = rows[is_specimen[rows]]
        for column in self.table_columns:
            if not len(specimen_rows):
                break
            column_codes = grid.codes[specimen_rows, column]
            numbers = grid.string_numbers[column_codes]
            specimen_rows = specimen_rows[np.isnan(numbers)]
        other_rows = rows[~is_specimen[rows]]
        codes = grid.codes[other_rows][:, self.table_columns]
        number_counts = np.isfinite(grid.string_numbers[codes]).sum(axis=1)
        is_mostly_text = 2 * number_counts < np.count_nonzero(codes, axis=1)
        return np.sort(np.concatenate([specimen_rows, other_rows[is_mostly_text]]))

    def _split(self, text: str) -> units.HeaderParts:
        return units.split_header(text, self.expected_unit)

    def _has_unit_line(self) -> bool:
        """Return whether the last line of the header is a unit or a dash under the column's name."""
        text = self.lines[-1]
        name = self._split(self.lines[-2]).name
        return bool(_DASH.fullmatch(text) or self._parse_unit_cell(text, self.header_rows[-1], name))

    def _parse_unit_cell(self, text: str, row: int, name: str) -> tuple[str, ...]:
        """Return the meanings of the whole of `text`, a cell in `row`, as the unit of the quantity `name`."""
        if text == name or (_POSSIBLE_SYMBOL.fullmatch(text) and not self._is_units_row(row)):
            return ()
        return units.parse_unit_cell(text, name, self.expected_unit)

    def _is_units_row(self, row: int) -> bool:
        """Return whether at least half of the filled cells of `row` in other columns are clearly units."""
        other_columns = [column for column in self.table_columns if column != self.column]
        texts = [text for text in self.grid.get_text(self.grid.codes[row, other_columns]) if text]
        clear_texts = [text for text in texts if not _POSSIBLE_SYMBOL.fullmatch(text)]
        if not clear_texts:
            return all(map(units.parse_unit, texts))
        unit_count = sum(bool(units.parse_unit_cell(text, "")) for text in clear_texts)
        return 2 * unit_count >= len(clear_texts)

    def _format_location(self, row: int, column: int) -> str:
        sheet = f" of sheet {self.grid.sheet!r}" if self.grid.sheet else ""
        return f"{self.grid.format_address(row, column)}{sheet}"

    def _create_statement(
        self, stated_units: tuple[str, ...], text: str, row: int, is_indirect: bool = False
    ) -> Iterator[UnitStatement]:
        if stated_units:
            location = self._format_location(row, self.column)
            start_index = int(np.searchsorted(self.rows, row))
            is_dash = bool(_DASH.fullmatch(text))
            yield UnitStatement(stated_units, text, location, start_index, is_indirect or is_dash)
