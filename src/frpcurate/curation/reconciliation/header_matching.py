"""Matching of schema columns to source headers, for columns that the rule file gives no `from`."""

import re
from collections.abc import Collection, Sequence

from frpcurate.config import units
from frpcurate.config.schema import Schema
from frpcurate.readers.headers import Headers

# Letter case distinguishes symbols up to this length. Longer names are words.
MAX_SYMBOL_LENGTH = 3


def match_columns_by_name(
    headers: Headers, names: Sequence[str], used_columns: Collection[int], schema: Schema
) -> dict[str, tuple[int, ...]]:
    """Return the indices of the source columns headed by each of `names`, except `used_columns`.

    A header may have a unit after the name. It may differ in letter case where it cannot be another
    quantity of `schema` or of the sheet.
    """
    matches: dict[str, tuple[int, ...]] = {}
    free_columns = [column for column in headers.lines if column not in used_columns]
    # Case-sensitive matches come first, so that `d` does not take the column of `D`.
    for any_case in (False, True):
        for name in names:
            if name in matches or (any_case and not _allows_other_case(name, headers, free_columns, schema)):
                continue
            candidates = [
                column
                for column in headers.find_columns_by_name(name, any_case=any_case)
                if column in free_columns
            ]
            candidates = candidates or _match_without_unit(name, headers, free_columns, schema, any_case)
            if candidates:
                matches[name] = tuple(candidates)
                free_columns = [column for column in free_columns if column not in candidates]
    return matches


def find_similar_columns(
    name: str, headers: Headers, columns: Collection[int], schema: Schema, includes_aliases: bool = True
) -> list[int]:
    """Return those of `columns` that are headed by a spelling of `name`, a column of `schema`.

    With `includes_aliases`, the column's `headers` in the schema count as its spellings.
    """
    aliases = schema.columns[name].headers if includes_aliases else ()
    spellings = {_fold_name(spelling) for spelling in (name, *aliases)}
    unit = _get_unit(name, schema)
    matches = [
        column
        for column in columns
        for stem in _list_stems(headers, column, unit)
        if _fold_name(re.sub(r"[(\[].*", "", stem)) in spellings
    ]
    if matches or not includes_aliases or not unit:
        return matches
    return [column for column in columns if _is_qualified_name(headers.get_text(column), spellings, unit)]


def _is_qualified_name(header: str, spellings: Collection[str], unit: str) -> bool:
    """Return whether `header` has one of `spellings` among other words, and no unit unlike `unit`."""
    parts = units.split_header(header, unit)
    if parts.unit and not units.is_convertible(parts.unit, unit):
        return False
    words = [*parts.name.replace(",", " ").split(), parts.name.partition("_")[0]]
    return any(len(word) > 1 and _fold_name(word) in spellings for word in words)


def _fold_name(name: str) -> str:
    """Return `name` without spaces and underscores, and in lower case unless it is a single letter."""
    compact_name = re.sub(r"[\s_]", "", name)
    return compact_name if len(compact_name) == 1 else compact_name.casefold()


def _fold_case(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name.casefold())


def _get_unit(name: str, schema: Schema) -> str | None:
    return schema.columns[name].unit if name in schema.columns else None


def _list_stems(headers: Headers, column: int, expected_unit: str | None) -> list[str]:
    """Return each run of the header lines of `column`, without its unit."""
    lines = headers.lines[column]
    runs = (" ".join(lines[start:end]) for end in range(len(lines) + 1) for start in range(end))
    return [units.split_header(run, expected_unit).name for run in runs]


def _match_without_unit(
    name: str, headers: Headers, columns: Collection[int], schema: Schema, any_case: bool
) -> list[int]:
    """Return the one column headed `name (unit)`. Of several, take the one in the schema's unit."""
    unit = _get_unit(name, schema)

    def is_match(stem: str) -> bool:
        return _fold_case(stem) == _fold_case(name) if any_case else stem == name

    candidates = [column for column in columns if any(map(is_match, _list_stems(headers, column, unit)))]
    if len(candidates) > 1 and unit:
        stated_units = {
            column: units.split_header(headers.get_text(column), unit).unit for column in candidates
        }
        candidates = [
            column for column, stated in stated_units.items() if stated and units.is_equivalent(stated, unit)
        ]
    return candidates if len(candidates) == 1 else []


def _allows_other_case(name: str, headers: Headers, columns: Collection[int], schema: Schema) -> bool:
    """Return whether a header that differs from `name` in letter case can only be that quantity."""
    folded_name = _fold_case(name)
    stems = {column: _list_stems(headers, column, _get_unit(name, schema)) for column in columns}
    variants = {
        column: stem for column in columns for stem in stems[column] if _fold_case(stem) == folded_name
    }
    if not variants:
        return False
    if name not in schema.columns or len(name) > MAX_SYMBOL_LENGTH:
        return True
    has_case_variant = any(other != name and other.casefold() == name.casefold() for other in schema.columns)
    other_columns = [column for column in columns if column not in variants]
    if has_case_variant or find_similar_columns(name, headers, other_columns, schema):
        return False
    all_names = "".join(units.split_header(headers.get_text(column)).name for column in headers.lines)
    if all_names.isupper() or all_names.islower():
        return True
    # `D` is not `d`, and the stress `vf` is not the force `Vf`. `Fc` for `fc` is only a capital letter.
    return len(name) > 1 and not any(name[0].isupper() and stem[0].islower() for stem in variants.values())
