"""The conversion of one column's cells to values: missing markers, codes, levels, qualifiers and units."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from frpcurate.config import units
from frpcurate.config.documents import Document
from frpcurate.config.rules import ColumnRule, Rules
from frpcurate.config.schema import Column
from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.core.missing_values import MISSING_MARKERS
from frpcurate.core.precision import STORED_DIGITS, remove_float_noise, round_significant
from frpcurate.core.qualified_values import NUMBER_WITH_UNIT_PATTERN
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.reconciliation.cell_editor import CellEditor
from frpcurate.curation.reconciliation.ledger import Ledger
from frpcurate.curation.reconciliation.qualified_cells import (
    TREATMENTS,
    count_cells,
    is_numeric_column,
    parse_qualified_cells,
)
from frpcurate.curation.reconciliation.regions import TableRegion, get_column_labels
from frpcurate.curation.reconciliation.source_units import UNIT_CONFLICT, UNSTATED, SourceUnits
from frpcurate.curation.reconciliation.unit_statements import find_percent_cells
from frpcurate.curation.table import ColumnOrigin, format_values
from frpcurate.readers.numbers import DecimalMark, parse_numbers

NUMBER_CACHE_SIZE = 4096
# A number with a leading zero, such as 007, is a label.
_ZERO_PADDED_INTEGER = r"^0\d+$"


@dataclass(frozen=True, eq=False)
class ColumnCells:
    """A column's cells in all regions. `unmerged_text` has a merged range's text in each of its cells."""

    raw_text: pd.Series
    unmerged_text: pd.Series
    numbers: FloatArray


def get_column_origin(name: str, regions: list[TableRegion]) -> ColumnOrigin:
    """Return the header of the column `name`, and its letter on each of `regions` that has it."""
    first = next((region for region in regions if name in region.columns), None)
    header = " + ".join(map(first.headers.get_text, first.columns[name])) if first else ""
    return ColumnOrigin(header, get_column_labels(name, regions))


def read_cells(regions: list[TableRegion], columns: Iterable[int | None]) -> ColumnCells:
    """Return the cells of one of `columns` in each of `regions`. They are empty where that is None."""
    raw_texts = []
    unmerged_texts = []
    numbers = []
    for region, column in zip(regions, columns, strict=True):
        grid = region.grid
        if column is None:
            codes = np.zeros(len(region.rows), dtype=np.int32)
        else:
            codes = grid.unmerged_codes[region.rows, column]
        unmerged_texts.append(grid.get_text_series(codes))
        if grid.merged_ranges and column is not None:
            raw_texts.append(grid.get_text_series(grid.codes[region.rows, column]))
        else:
            raw_texts.append(unmerged_texts[-1])
        numbers.append(grid.get_column_numbers(codes))
    return ColumnCells(
        pd.concat(raw_texts, ignore_index=True),
        pd.concat(unmerged_texts, ignore_index=True),
        np.concatenate(numbers),
    )


def read_column_parts(name: str, regions: list[TableRegion]) -> list[ColumnCells]:
    """Return the cells of each source column that the column `name` is read from."""
    columns_by_region = [region.columns.get(name, ()) for region in regions]
    return [
        read_cells(regions, (columns[part] if part < len(columns) else None for columns in columns_by_region))
        for part in range(max(1, *map(len, columns_by_region)))
    ]


def join_text_columns(parts: list[pd.Series]) -> pd.Series:
    """Join the texts of `parts` row by row, with spaces."""
    if len(parts) == 1:
        return parts[0]
    text = parts[0].str.cat(parts[1:], sep=" ", na_rep="").str.replace(r"\s+", " ", regex=True).str.strip()
    return text.where(text != "")


@lru_cache(maxsize=NUMBER_CACHE_SIZE)
def parse_number(text: str | None, decimal: DecimalMark = ".") -> float:
    """Return the number that `text` spells with the `decimal` mark, or NaN."""
    # Most missing-value markers end here, which saves compiling the patterns of `parse_numbers` for each.
    if text is None or not any(map(str.isdecimal, text)):
        return np.nan
    return float(parse_numbers(pa.array([text], pa.string()), decimal)[0])


def parse_quantity(text: str, unit: str | None, decimal: DecimalMark = ".") -> float:
    """Return the value in `unit` of a number that is followed by its own unit, as in `30 ksi`, or NaN."""
    match = NUMBER_WITH_UNIT_PATTERN.fullmatch(text)
    if not match or not unit:
        return np.nan
    # The column's own unit needs no entry in the vocabulary.
    is_own_unit = units.list_spellings(match[2]) == units.list_spellings(unit) and match[2] != "M"
    cell_unit = unit if is_own_unit else units.parse_value_suffix(match[2], unit)
    if not cell_unit or not units.is_convertible(cell_unit, unit):
        return np.nan
    factor, offset = units.get_conversion(cell_unit, unit)
    return round_significant(parse_number(match[1], decimal) * factor + offset, STORED_DIGITS)


def match_markers(text: pd.Series, numbers: FloatArray, markers: Iterable[str]) -> BoolArray:
    """Return a mask of the cells whose `text` (in any letter case) or `numbers` equal one of `markers`."""
    normalized_markers = [marker.strip().lower() for marker in markers]
    if not normalized_markers:
        return np.zeros(len(text), dtype=bool)
    # A cell that displays 0.26% holds the number 0.0026.
    fractions = [parse_quantity(marker, "ratio") for marker in normalized_markers if marker.endswith("%")]
    is_match = np.isin(numbers, [*map(parse_number, normalized_markers), *fractions])
    is_text = np.isnan(numbers) & ~text.array.isna()
    if is_text.any():
        lowercase_text = pc.utf8_lower(pa.array(text.array).filter(is_text))
        is_match[is_text] = pc.is_in(lowercase_text, pa.array(normalized_markers))
    return is_match


class ColumnReader:
    """The reader of the column `name` from `regions` by its `rule`, and of corrections to its cells.

    `column` is its definition in the schema, if any. `missing` holds the markers of all columns.
    `document` is the rule file that error messages refer to.
    """

    def __init__(
        self,
        name: str,
        rule: ColumnRule,
        column: Column | None,
        missing: tuple[str, ...],
        regions: list[TableRegion],
        document: Document[Rules],
    ):
        self.name = name
        self.rule = rule
        self.regions = regions
        self._document = document
        parts = read_column_parts(name, regions)
        raw_text = join_text_columns([part.raw_text for part in parts])
        unmerged_text = join_text_columns([part.unmerged_text for part in parts])
        numbers = parts[0].numbers if len(parts) == 1 else np.full(len(raw_text), np.nan)
        self.cells = ColumnCells(raw_text, unmerged_text, numbers)
        self.markers = (*missing, *rule.missing)
        self.is_number = column.is_number if column else self._infer_is_number()
        self.schema_unit = column.unit if column else None
        self.unit = self.schema_unit or rule.unit
        levels = column.levels if column else frozendict()
        self.levels = {
            spelling.lower(): level for level, spellings in levels.items() for spelling in (*spellings, level)
        }
        self.conversion: tuple[FloatArray, FloatArray] | None = None
        self.source_unit = rule.unit or self.unit
        self.finding_groups: list[FindingGroup] = []

    def read(self, ledger: Ledger) -> pd.Series | FloatArray:
        """Return the column's values, and record each difference from its cells in `ledger`."""
        cells = CellEditor(self.name, ledger, self.cells.raw_text, self.cells.numbers.copy())
        is_empty = cells.text.isna().to_numpy()
        cells.replace_text(
            self.cells.unmerged_text, "merged", "a merged cell gives its value to each row", is_empty
        )
        cell_indices = cells.fill_down() if self.rule.fill == "down" else np.arange(len(cells.text))
        self._apply_markers_and_codes(cells)
        if not self.is_number:
            if self.levels:
                levels = cells.text.str.lower().map(self.levels).astype("str")
                is_respelled = (levels != cells.text).to_numpy()
                cells.replace_text(levels, "level", "a spelling of the schema's level", is_respelled)
            return cells.text
        unit_masks = self._assign_units(cells, cell_indices)
        if cells.is_unparsed.any():
            self._read_qualified_cells(cells)
            self._read_unit_suffixes(cells, unit_masks)
        return self._convert(cells.numbers, unit_masks, ledger)

    def parse_correction(self, now: str | None, rows: IndexArray) -> object:
        """Return the value of `rows` if their cells held `now`."""
        text = now and self._decode(now)
        if not self.is_number:
            return text and self.levels.get(text.lower(), text)
        if text and np.isnan(parse_number(text)):
            return np.full(len(rows), parse_quantity(text, self.unit))
        factor, offset = (part[rows] for part in self.conversion) if self.conversion else (1.0, 0.0)
        return remove_float_noise(np.full(len(rows), parse_number(text)) * factor + offset, STORED_DIGITS)

    @property
    def _decimal_mark(self) -> DecimalMark:
        return self.regions[0].grid.decimal_mark

    def _get_rule_line(self) -> int:
        return self._document.get_line_number(("columns", self.name))

    def _infer_is_number(self) -> bool:
        """Return whether this column, which the schema lacks, holds numbers."""
        if self.rule.type:
            return self.rule.type == "number"
        if self.rule.codes:
            return all(code is None or not np.isnan(parse_number(code)) for code in self.rule.codes.values())
        if self.rule.unit:
            return True
        text = self.cells.unmerged_text
        numbers = self.cells.numbers
        if text.str.contains(_ZERO_PADDED_INTEGER).any():
            return False
        has_value = text.notna().to_numpy() & ~match_markers(text, numbers, (*self.markers, *MISSING_MARKERS))
        is_number = has_value & np.isfinite(numbers)
        is_text = has_value & ~is_number
        if not is_text.any():
            return True
        sheet_counts = []
        start = 0
        for region in self.regions:
            rows = slice(start, start + len(region.rows))
            text_counts = text.iloc[rows][is_text[rows]].value_counts().to_dict()
            sheet_counts.append(count_cells(int(is_number[rows].sum()), text_counts, self._decimal_mark))
            start = rows.stop
        return is_numeric_column(sheet_counts, has_unit=False)

    def _apply_markers_and_codes(self, cells: CellEditor) -> None:
        """Empty the missing-value markers in `cells`, and decode the codes. A code overrides a marker."""
        original_text = cells.text
        markers = (*self.markers, *MISSING_MARKERS) if self.is_number else self.markers
        is_code = match_markers(original_text, cells.numbers, self.rule.codes)
        is_ruled = is_code | match_markers(original_text, cells.numbers, markers)
        if is_ruled.any():
            cells.ledger.mark_ruled(self.name, is_ruled)
        for text in original_text[is_ruled].unique():
            mask = (original_text == text).to_numpy()
            if not is_code[mask].any():
                cells.clear_cells("missing", f"{text} means no value", mask)
            elif (meaning := self._decode(text)) is None:
                cells.clear_cells("code", f"{text} means no value", mask)
            elif meaning != text:
                cells.replace_text(
                    original_text.mask(mask, meaning), "code", f"{text} stands for {meaning}", mask
                )
                cells.numbers[mask] = parse_number(meaning)

    def _decode(self, text: str) -> str | None:
        """Return the meaning of `text` under `codes`, or `text` itself if it is no code."""
        codes: Mapping[str, str | None] = self.rule.codes
        if text in codes:
            return codes[text]
        cell = pd.Series([text], dtype="str")
        number = np.array([parse_number(text, self._decimal_mark)])
        return next((codes[code] for code in codes if match_markers(cell, number, [code])[0]), text)

    def _read_qualified_cells(self, cells: CellEditor) -> None:
        """Replace each bound, range and uncertain value in `cells` by the number that the rule selects."""
        is_unparsed = cells.is_unparsed
        qualified = parse_qualified_cells(cells.text[is_unparsed].unique().tolist(), self._decimal_mark)
        for qualifier, treatment in TREATMENTS.items():
            selected = {text: cell for text, cell in qualified.items() if cell.qualifier is qualifier}
            if not selected:
                continue
            mask = is_unparsed & cells.text.isin(selected).to_numpy()
            numbers = {text: cell.select_number(self.rule) for text, cell in selected.items()}
            if np.isnan(list(numbers.values())).all():
                remedy = f"`{treatment.rule_key}: {treatment.choice}` would use it"
                cells.clear_cells(treatment.ledger_rule, f"{qualifier}: left empty; {remedy}", mask)
                cells.ledger.mark_ruled(self.name, mask)
                continue
            new_texts = {
                text: self._format_number(numbers[text], cell.unit) for text, cell in selected.items()
            }
            plain_numbers = {text: number for text, number in numbers.items() if not selected[text].unit}
            cells.numbers[mask] = cells.text[mask].map(plain_numbers).to_numpy(float)
            why = f"{qualifier}: `{treatment.rule_key}: {getattr(self.rule, treatment.rule_key)}`"
            cells.replace_text(cells.text.map(new_texts).astype("str"), treatment.ledger_rule, why, mask)

    def _format_number(self, number: float, unit: str | None) -> str:
        """Return the text of `number`. With a `unit`, it is a cell's text, which is parsed again."""
        text = f"{number:.{STORED_DIGITS}g}"
        return f"{text.replace('.', self._decimal_mark)} {unit}" if unit else text

    def _read_unit_suffixes(self, cells: CellEditor, unit_masks: Mapping[str, BoolArray]) -> None:
        """Parse the cells such as `30 ksi` into their row's unit in `unit_masks`, and empty other text."""
        is_text = cells.is_unparsed
        if not is_text.any():
            return
        for unit, mask in unit_masks.items():
            texts = cells.text[is_text & mask]
            values = {text: parse_quantity(text, unit, self._decimal_mark) for text in texts.unique()}
            cells.numbers[is_text & mask] = texts.map(values).to_numpy(float)
        cells.replace_text(format_values(cells.numbers), "typed-unit", "the cell names its unit", is_text)
        cells.clear_cells("not-a-number", "text that is no number is left empty", cells.is_unparsed)

    def _assign_units(self, cells: CellEditor, cell_indices: IndexArray) -> dict[str, BoolArray]:
        """Return the rows that are in each source unit, and set `unit` and `source_unit`.

        A percent format overrides the `unit_from` column, which overrides the header and the rule.
        `cell_indices` gives the cell from which each row has its value.
        """
        source_units = SourceUnits(self.name, self.rule, self.schema_unit, self.regions, self._get_rule_line)
        self.finding_groups += source_units.errors
        has_value = cells.text.notna().to_numpy()
        if self.rule.unit_from:
            unit_cells = read_cells(
                self.regions, (region.units.get(self.name) for region in self.regions)
            ).unmerged_text
            unit_cells = unit_cells.replace(dict(self.rule.units))
            for unit in unit_cells.dropna().unique():
                source_units.assign(unit, (unit_cells == unit).to_numpy())
        counts = {unit: np.count_nonzero(mask & has_value) for unit, mask in source_units.masks.items()}
        used_units = [
            unit for unit in sorted(counts, key=lambda unit: -counts[unit]) if unit and counts[unit]
        ]
        valid_units = (unit for unit in used_units if not units.validate_unit(unit))
        self.unit = source_units.table_unit or next(valid_units, None)
        if self.unit:
            is_percent = self._find_percent_cells()[cell_indices] & ~np.isnan(cells.numbers)
            if is_percent.any() and self._accepts_percent_cells(is_percent):
                has_only_percent = not (has_value & ~is_percent).any()
                used_units = ["ratio"] if has_only_percent else list(dict.fromkeys([*used_units, "ratio"]))
                source_units.assign("ratio", is_percent)
        self.source_unit = ", ".join(used_units) or self.source_unit
        return source_units.masks

    def _find_percent_cells(self) -> BoolArray:
        masks = [
            find_percent_cells(region.grid, region.rows, region.columns[self.name][0])
            if self.name in region.columns
            else np.zeros(len(region.rows), dtype=bool)
            for region in self.regions
        ]
        return np.concatenate(masks)

    def _accepts_percent_cells(self, is_percent: BoolArray) -> bool:
        """Return whether the column is dimensionless. If not, record an error for the rows `is_percent`."""
        if units.is_convertible("ratio", self.unit or ""):
            return True
        summary = (
            f"{self.name} is in {self.unit}, but the cell has a percent format, so it displays 100 times "
            "its value. Give it a number format and check the value."
        )
        self.finding_groups.append(
            FindingGroup(UNIT_CONFLICT, "error", summary, self.name, np.flatnonzero(is_percent))
        )
        return False

    def _convert(
        self, numbers: FloatArray, unit_masks: Mapping[str, BoolArray], ledger: Ledger
    ) -> FloatArray:
        """Return `numbers` in the table's unit. `unit_masks` gives the rows that are in each source unit."""
        table_unit = self.unit or "?"
        is_unchanged = all(unit == UNSTATED or units.is_equivalent(unit, table_unit) for unit in unit_masks)
        if is_unchanged and not self.rule.unit_from:
            return numbers
        factor = np.ones(len(numbers))
        offset = np.zeros(len(numbers))
        self.conversion = factor, offset
        values = numbers.copy()
        for unit, mask in unit_masks.items():
            if unit == UNSTATED and not self.rule.unit_from:
                continue
            rows = np.flatnonzero(mask & ~np.isnan(numbers))
            try:
                factor[mask], offset[mask] = units.get_conversion(unit, table_unit)
            except FrpcurateError as error:
                values[rows] = np.nan
                if len(rows):
                    ledger.mark_ruled(self.name, rows)
                    reason = str(error) if unit else "its unit is not given."
                    summary = f"{self.name} cannot be read: {reason}"
                    self.finding_groups.append(
                        FindingGroup("unknown-unit", "error", summary, self.name, rows)
                    )
            else:
                values[rows] = remove_float_noise(numbers[rows] * factor[rows] + offset[rows], STORED_DIGITS)
            rows = rows[values[rows] != numbers[rows]]
            ledger.record_change(
                self.name, rows, numbers[rows], values[rows], "unit", f"{unit or 'no unit'} to {self.unit}"
            )
        return values
