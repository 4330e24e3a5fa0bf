"""References to columns that stay valid when columns are inserted or moved."""

import numpy as np

from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.inference.layout import ColumnHeader, TableLayout
from frpcurate.readers.addresses import format_column_letters
from frpcurate.readers.headers import UNNAMED_COLUMN, Headers

# The longest cell text that may identify a column.
MAX_VALUE_LENGTH = 40


def create_reference(layout: TableLayout, headers: Headers, header: ColumnHeader) -> str:
    """Return the text by which `headers` finds the column of `header`, and no other.

    In order of preference: its header, its neighbor's header, a value that only it holds, its letter.
    """
    column = header.column
    if unique_header := _get_unique_header(headers, column, header.name, header.text):
        return unique_header
    name = headers.get_text(column) or UNNAMED_COLUMN
    duplicates = [other for other in headers.find_candidates(name) if other != column]
    for reference in (
        *_list_neighbor_references(headers, name, column, duplicates),
        *_list_value_references(layout, name, column, duplicates),
    ):
        try:
            if not reference.startswith("$") and headers.find_column(reference) == column:
                return reference
        except FrpcurateError:
            continue
    return f"${format_column_letters(column)}"


def _get_unique_header(headers: Headers, column: int, *short_forms: str) -> str | None:
    for text in (*short_forms, headers.get_text(column)):
        if (
            text
            and not text.startswith("$")
            and headers.find_columns_by_name(text, any_case=False) == [column]
        ):
            return text
    return None


def _list_neighbor_references(headers: Headers, name: str, column: int, duplicates: list[int]) -> list[str]:
    """Return the references by an adjacent header. Return none next to `duplicates`, which could swap."""
    if column - 1 in duplicates or column + 1 in duplicates:
        return []
    references = []
    for neighbor, relation in ((column - 1, "right of"), (column + 1, "left of")):
        if neighbor in headers.lines and (
            text := _get_unique_header(headers, neighbor, *headers.lines[neighbor][-1:])
        ):
            references.append(f"{name} {relation} {text}")
    return references


def _list_value_references(layout: TableLayout, name: str, column: int, duplicates: list[int]) -> list[str]:
    """Return a reference by the commonest value of `column` that none of its `duplicates` holds."""
    grid = layout.grid
    codes, counts = np.unique(grid.codes[layout.rows, column], return_counts=True)
    is_exclusive = (codes > 0) & ~np.isin(codes, grid.codes[:, duplicates])
    by_frequency = codes[is_exclusive][np.argsort(-counts[is_exclusive], kind="stable")]
    texts = grid.get_text(by_frequency).tolist()
    short_texts = [text for text in texts if len(text) <= MAX_VALUE_LENGTH and text.isprintable()]
    return [f"{name} containing {text}" for text in (short_texts or texts)[:1]]
