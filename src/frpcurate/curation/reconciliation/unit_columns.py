"""Columns that state a unit row by row, and that no `unit_from` names."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from frpcurate.config import units
from frpcurate.curation.reconciliation.regions import TableRegion

_UNIT_WORD = re.compile(
    r"(?i:(?<![a-z])(?:units?(?: of| for)?|uom|einheit|unidad|unité)(?![a-z]))|Units?$|单位"
)
_IMPERIAL_SYSTEM = re.compile(r"u\.?s\.?(?:c|cs| customary)?|imperial|english|inch-pound", re.IGNORECASE)
# Every column of a region asks for these, which would take quadratic time.
_unit_headers_by_region: WeakKeyDictionary[TableRegion, list[tuple[int, str]]] = WeakKeyDictionary()


class UnitColumn(NamedTuple):
    """A column of units. Unless `is_specific`, nothing shows which columns it describes."""

    column: int
    is_specific: bool


def find_unit_column(region: TableRegion, name: str, expected_unit: str) -> UnitColumn | None:
    """Return the column of `region` that may give each row's unit of `name`, or None."""
    column = region.columns[name][0]
    lines = region.headers.lines[column]
    stems = {name, *(units.split_header(line, expected_unit).name for line in lines)}
    matches = []
    for index, subject in _list_candidates(region, column):
        is_specific = subject in map(_normalize_subject, stems) if subject else index == column + 1
        if subject and not is_specific:
            continue
        codes = region.grid.unmerged_codes[region.rows, index]
        texts = region.grid.get_text_series(codes).dropna().unique()
        if any(_has_dimension(text, expected_unit) for text in texts):
            matches.append(UnitColumn(index, is_specific))
        elif units.get_unit_system(expected_unit) == "metric" and any(map(is_imperial_system, texts)):
            matches.append(UnitColumn(index, is_specific=False))
    return max(matches, key=lambda match: match.is_specific, default=None)


def is_imperial_system(text: str) -> bool:
    """Return whether `text` names the imperial system of units."""
    return bool(_IMPERIAL_SYSTEM.fullmatch(text))


def _list_candidates(region: TableRegion, value_column: int) -> Iterator[tuple[int, str]]:
    """Yield each column that is headed as one of units, with the rest of its header."""
    for index, header in _list_possible_unit_headers(region):
        if index != value_column and (header or index == value_column + 1):
            yield index, _normalize_subject(_UNIT_WORD.sub("", header))


def _list_possible_unit_headers(region: TableRegion) -> list[tuple[int, str]]:
    """Return each column of `region` that no `unit_from` names and whose header is empty or says "unit"."""
    if region not in _unit_headers_by_region:
        indices = [columns[0] for columns in region.columns.values()]
        headers = [(index, region.headers.get_text(index)) for index in indices]
        _unit_headers_by_region[region] = [
            (index, header)
            for index, header in headers
            if (not header or _UNIT_WORD.search(header)) and index not in region.units.values()
        ]
    return _unit_headers_by_region[region]


def _normalize_subject(text: str) -> str:
    subject = re.sub(r"[\W_]", "", text)
    return subject if len(subject) == 1 else subject.casefold()


def _has_dimension(text: str, expected_unit: str) -> bool:
    meanings = units.parse_unit_cell(text, "", expected_unit)
    return bool(meanings) and text != "-" and units.is_convertible(meanings[0], expected_unit)
