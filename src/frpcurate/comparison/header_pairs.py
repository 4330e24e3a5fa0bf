"""Pair the columns of two sources by their names and headers."""

import re
from collections import Counter
from collections.abc import Callable, Collection

from frpcurate.comparison.source import ComparisonSource
from frpcurate.config.units import split_header
from frpcurate.linkage.citations import strip_accents

type KeyFunction = Callable[[ComparisonSource, str], str]

_REMARK_OR_PUNCTUATION = re.compile(r"[(\[].*?[)\]]|[^\w'*/]|_")


def _get_schema_name(source: ComparisonSource, column: str) -> str:
    """Return `column` if the schema of `source` declares it, and otherwise ''."""
    return column if column in source.table.schema.columns else ""


def _get_header(source: ComparisonSource, column: str) -> str:
    """Return the header of `column` as typed."""
    return source.headers[column]


def _get_symbol(source: ComparisonSource, column: str) -> str:
    """Return the header of `column` without its unit or punctuation. `D` and `d` stay distinct."""
    return _REMARK_OR_PUNCTUATION.sub("", strip_accents(split_header(source.headers[column]).name))


def _get_casefolded_symbol(source: ComparisonSource, column: str) -> str:
    """Return the symbol of `column` in lower case."""
    return _get_symbol(source, column).casefold()


def _index_by_unique_key(
    source: ComparisonSource, get_key: KeyFunction, excluded: Collection[str]
) -> dict[str, str]:
    """Map each non-empty key to its column of `source`, if only one column outside `excluded` has it."""
    keys = {column: get_key(source, column) for column in source.columns if column not in excluded}
    key_counts = Counter(keys.values())
    return {key: column for column, key in keys.items() if key and key_counts[key] == 1}


def find_same_headers(
    a: ComparisonSource, b: ComparisonSource, use_inferred_names: bool
) -> set[tuple[str, str]]:
    """Return the column pairs of `a` and `b` whose headers are equal, trying stricter keys first.

    Names in a common schema come first, unless they were inferred and `use_inferred_names` is false.
    """
    key_functions: list[KeyFunction] = [_get_header, _get_symbol, _get_casefolded_symbol]
    has_declared_names = not (a.is_guessed or b.is_guessed)
    if a.table.schema.name == b.table.schema.name and (use_inferred_names or has_declared_names):
        key_functions.insert(0, _get_schema_name)
    b_column_of: dict[str, str] = {}
    for get_key in key_functions:
        a_columns = _index_by_unique_key(a, get_key, b_column_of.keys())
        b_columns = _index_by_unique_key(b, get_key, b_column_of.values())
        b_column_of |= {column: b_columns[key] for key, column in a_columns.items() if key in b_columns}
    return set(b_column_of.items())
