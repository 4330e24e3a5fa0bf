"""Size limits on a source, checked before it is loaded into memory."""

from frpcurate.core.errors import SourceError

MAX_FILE_BYTES = 1_000_000_000
MAX_UNCOMPRESSED_BYTES = 2_000_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 50_000_000


def check_byte_count(byte_count: int, limit: int, description: str) -> None:
    """Raise if `byte_count` exceeds `limit`. `description` names the input in the message."""
    if byte_count > limit:
        raise SourceError(
            f"{description} is {byte_count / 1e6:,.0f} MB, past the limit of {limit / 1e6:,.0f} MB. "
            "Save the table of tests in a separate file."
        )


def check_shape(row_count: int, column_count: int, description: str) -> None:
    """Raise if `row_count`, `column_count` or their product exceeds its limit."""
    for size, limit, unit in (
        (row_count, MAX_ROWS, "rows"),
        (column_count, MAX_COLUMNS, "columns"),
        (row_count * column_count, MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise SourceError(
                f"{description} spans {size:,} {unit} or more, past the limit of {limit:,}. "
                "Delete stray cells far from the table, or split it."
            )
