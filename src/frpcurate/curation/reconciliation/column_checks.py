"""Checks that the column letters, ranges and relative references of a rule file still fit the sheet."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from frpcurate.config import units
from frpcurate.config.fields import ConfigErrorDetail
from frpcurate.config.schema import KEY_COLUMNS, Schema
from frpcurate.core.serial_numbers import is_counter
from frpcurate.curation.reconciliation.column_resolution import ColumnReference
from frpcurate.curation.reconciliation.extent import has_header
from frpcurate.curation.reconciliation.regions import TableRegion

# The fraction of specimens with a value, from which a column counts as a column of the table.
MIN_FILL_FRACTION = 0.5
# The offsets from a letter at which its column is looked for, after insertions or a deletion.
SHIFT_OFFSETS = (1, 2, 3, -1)
_LETTER_FIX = "A letter does not follow inserted, moved or deleted columns: name the column by its header."


def check_columns(
    region: TableRegion, schema: Schema, exempt_names: Collection[str]
) -> Iterator[ConfigErrorDetail]:
    """Yield each stale column position of `region`, except those of the columns in `exempt_names`."""
    if not len(region.rows):
        return
    yield from _check_range(region)
    for reference in region.references:
        if reference.name in exempt_names:
            continue
        if region.headers.is_letter(reference.text):
            if evidence := _find_stale_letter_evidence(region, reference, schema):
                yield ConfigErrorDetail(
                    reference.key_path,
                    f"{_describe_column(region, reference.column)} {evidence}. {_LETTER_FIX}",
                )
        elif step := region.headers.get_direction(reference.text):
            yield from _check_relative_reference(region, reference, step)


def _describe_column(region: TableRegion, column: int) -> str:
    header = region.headers.get_text(column)
    return f"{region.grid.describe_column(column)} ({repr(header) if header else 'no header'})"


def _compute_fill_fraction(region: TableRegion, column: int) -> float:
    return float(region.grid.is_filled[region.rows, column].mean())


def _check_range(region: TableRegion) -> Iterator[ConfigErrorDetail]:
    if not region.rule.columns or not region.headers.lines:
        return
    for column in (min(region.headers.lines) - 1, max(region.headers.lines) + 1):
        if has_header(region.grid, region.header_rows, column) and _compute_fill_fraction(region, column):
            header = " ".join(
                region.grid.get_text(region.grid.unmerged_codes[list(region.header_rows), column])
            ).strip()
            # A neighbor that repeats a header of the table belongs to a table beside it.
            if region.headers.find_columns_by_name(header, any_case=False):
                continue
            yield ConfigErrorDetail(
                ("table", region.index, "columns"),
                f"the range cuts off {region.grid.describe_column(column)} ({header!r}) of the table. "
                "Widen it, or "
                "replace it with `last_column: HEADER`. List the columns to leave out under `ignore`.",
            )


def _find_stale_letter_evidence(
    region: TableRegion, reference: ColumnReference, schema: Schema
) -> str | None:
    """Return why the letter in `reference` cannot mean the column that it now addresses, if so."""
    name = reference.name
    column = reference.column
    unlisted = [other for other in region.unlisted_columns if _compute_fill_fraction(region, other)]
    known = schema.columns.get(name)
    if _is_named(region, column, name, schema):
        return None
    for other in region.references:
        is_misplaced = other.name != name and not _is_named(region, other.column, other.name, schema)
        if (
            is_misplaced
            and region.headers.is_letter(other.text)
            and _is_named(region, column, other.name, schema)
        ):
            action = f"is read as {name}" if name else "is ignored"
            return f"{action}, but has the name of {other.name}"
    if not unlisted:
        return None
    if namesakes := [other for other in unlisted if _is_named(region, other, name, schema)]:
        return f"is read as {name}, but {_describe_column(region, namesakes[0])} has that name and no rule"
    for other in region.references:
        if other.column == column and other.name != name and not region.headers.is_letter(other.text):
            description = _describe_column(region, unlisted[0])
            return f"is also read by its header as {other.name}, while {description} has no rule"
    if not name:
        return _find_stale_ignore_evidence(region, column, unlisted)
    fill_fraction = _compute_fill_fraction(region, column)
    if not fill_fraction and not region.headers.get_text(column):
        return "is empty"
    numbers = region.grid.string_numbers[region.grid.codes[region.rows, column]]
    if name == "study" and np.mean(numbers % 1 > 0) > fill_fraction / 2:
        return "holds measurements, not citations"
    if name not in KEY_COLUMNS and known and known.is_number and fill_fraction and np.isnan(numbers).all():
        return f"holds text, but {name} holds numbers"
    # A letter is needed only for a column with no header of its own, and an insertion shifts it to the right.
    shifted = column + 1
    if (
        shifted in unlisted
        and _has_unique_header(region, column)
        and not _has_unique_header(region, shifted)
        and _compute_fill_fraction(region, shifted) >= MIN_FILL_FRACTION
    ):
        return f"is read as {name}, while {_describe_column(region, shifted)} beside it has no rule"
    if _has_unique_header(region, column):
        # A shift moves every later column too, so the last one that has a letter must stay in the table.
        last_column = max(each.column for each in region.references if region.headers.is_letter(each.text))
        offsets = [offset for offset in SHIFT_OFFSETS if last_column + offset in region.headers.lines]
        for neighbor in (column + offset for offset in offsets):
            if neighbor in unlisted and _is_alternative(
                region, column, neighbor, known.unit if known else None
            ):
                return f"is read as {name}, but {_describe_column(region, neighbor)} fits too and has no rule"
    return None


def _find_stale_ignore_evidence(region: TableRegion, column: int, unlisted: list[int]) -> str | None:
    """Return why the ignored `column` may be a new one that displaced one of the `unlisted` columns."""
    displaced = [column + offset for offset in SHIFT_OFFSETS if offset > 0 and column + offset in unlisted]
    if not displaced or not _has_unique_header(region, column) or not _compute_fill_fraction(region, column):
        return None
    if is_counter(region.grid.numbers[region.rows, column]):
        return None
    return f"is ignored, while {_describe_column(region, displaced[0])} after it has no rule"


def _is_alternative(region: TableRegion, column: int, other: int, expected_unit: str | None) -> bool:
    """Return whether the column `other` could hold the quantity that is read from `column`."""
    number_fractions = np.isfinite(region.grid.numbers[np.ix_(region.rows, [column, other])]).mean(axis=0)
    is_numeric = number_fractions >= MIN_FILL_FRACTION
    if is_numeric[0] != is_numeric[1] or _compute_fill_fraction(region, other) < MIN_FILL_FRACTION:
        return False
    if is_counter(region.grid.numbers[region.rows, other]):
        return False
    unit = units.split_header(region.headers.get_text(column), expected_unit).unit
    other_unit = units.split_header(region.headers.get_text(other), expected_unit).unit
    if not other_unit:
        return not unit
    return units.is_convertible(other_unit, expected_unit or unit or other_unit)


def _is_named(region: TableRegion, column: int, name: str, schema: Schema) -> bool:
    """Return whether `column` is headed by `name`, or by one of its aliases in `schema`."""
    aliases = schema.columns[name].headers if name in schema.columns else ()
    spellings = {_get_stem(text) for text in (name, *aliases)} - {""}
    return any(_get_stem(line) in spellings for line in region.headers.lines[column])


def _get_stem(header: str) -> str:
    """Return `header` without a bracketed unit, spaces and underscores."""
    stem = re.sub(r"[(\[].*|[\s_]", "", header)
    return stem if len(stem) == 1 else stem.casefold()


def _has_unique_header(region: TableRegion, column: int) -> bool:
    return region.headers.find_columns_by_name(region.headers.get_text(column), any_case=False) == [column]


def _check_relative_reference(
    region: TableRegion, reference: ColumnReference, step: int
) -> Iterator[ConfigErrorDetail]:
    """Yield an error if a second column, `step` further on, or a second rule also fits `reference`."""
    column = reference.column
    is_shared = any(
        other.column == column and other.text != reference.text and region.headers.get_direction(other.text)
        for other in region.references
    )
    next_column = column + step
    has_duplicate = (
        next_column in region.unlisted_columns
        and region.headers.get_text(next_column) == region.headers.get_text(column)
        and _compute_fill_fraction(region, next_column) >= MIN_FILL_FRACTION
    )
    if is_shared or has_duplicate:
        yield ConfigErrorDetail(
            reference.key_path,
            f"{reference.text!r} no longer identifies one column; it now gives "
            f"{region.grid.describe_column(column)}. Give each column a header of its own, and use that.",
        )
