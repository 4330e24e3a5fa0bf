"""Render DataFrames as HTML tables with great-tables."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
from markupsafe import Markup, escape
lazy from great_tables import GT

DEFAULT_MAX_ROWS = 500
# Cell text longer than this, in characters after escaping, gets a minimum column width.
MAX_SHORT_TEXT_LENGTH = 45
# Cell text longer than this, in characters, is truncated.
MAX_TEXT_LENGTH = 600

SIGNIFICANT_DIGITS = 4
# Floats whose magnitude is outside this range are formatted with an exponent.
MIN_POSITIONAL_MAGNITUDE = 1e-7
MAX_POSITIONAL_MAGNITUDE = 1e12
# Floats of at least this magnitude are rounded to integers, with thousands separators.
MIN_GROUPED_FLOAT = 1000
# Integers below this magnitude, such as years, have no thousands separator.
MIN_GROUPED_INTEGER = 10_000

_NUMERIC_DTYPE_KINDS = "fiu"
_TABLE_ELEMENT_PATTERN = re.compile(r"<table.*</table>", re.DOTALL)
_ID_ATTRIBUTE_PATTERN = re.compile(r'(<(?:table|t[hd]) [^<>]*?) (?:id|aria-labelledby)="[^"<>]*"')


def render_html_table(
    frame: pd.DataFrame,
    title: str = "",
    note: str = "",
    *,
    formats: Mapping[str, str] = frozendict(),
    group_column: str | None = None,
    max_rows: int = DEFAULT_MAX_ROWS,
) -> Markup:
    """Render `frame` as an HTML table, with `title` above it and `note` below it.

    Cell text is escaped unless it is `Markup`. `formats` maps a column name to a format specification,
    such as `.1%`. The values of the grouping column, if there is one, become row group headings.
    Rows beyond the row limit are omitted, and the note says so.
    """
    if len(frame) > max_rows:
        note = f"The first {max_rows:,} of {len(frame):,} rows. {note}"
    great_table = _build_great_table(frame.head(max_rows), formats, group_column)
    if title:
        great_table = great_table.tab_header(title)
    table_element = _extract_table_element(great_table.as_raw_html())
    # The note is outside the table so that it wraps at the page width and does not scroll horizontally.
    note_element = Markup('<p class="aside">{}</p>').format(note) if note else ""
    return Markup('<div class="table">{}</div>{}').format(table_element, note_element)


def format_table_number(value: float) -> str:
    """Format `value` to `SIGNIFICANT_DIGITS` digits, or as an integer if that has more digits.

    An exponent is used only outside `MIN_POSITIONAL_MAGNITUDE` to `MAX_POSITIONAL_MAGNITUDE`.
    """
    magnitude = abs(value)
    if MIN_GROUPED_FLOAT <= magnitude < MAX_POSITIONAL_MAGNITUDE:
        return f"{value:,.0f}"
    if MIN_POSITIONAL_MAGNITUDE <= magnitude < MIN_GROUPED_FLOAT:
        return np.format_float_positional(value, SIGNIFICANT_DIGITS, fractional=False, trim="-")
    return f"{value:.{SIGNIFICANT_DIGITS}g}"


def _build_great_table(frame: pd.DataFrame, formats: Mapping[str, str], group_column: str | None) -> GT:
    """Build a `GT` of the formatted cells of `frame`, with its numeric columns right-aligned."""
    columns = {str(name): column for name, column in frame.items()}
    formatted_columns = {}
    for name, column in columns.items():
        if name == group_column:
            cells = [str(value) for value in column.tolist()]
        else:
            cells = [_format_cell(value, formats.get(name)) for value in column.tolist()]
        formatted_columns[name] = pa.array(cells, pa.string())
    body_names = [name for name in columns if name != group_column]
    numeric_names = [name for name in body_names if columns[name].dtype.kind in _NUMERIC_DTYPE_KINDS]
    # An Arrow table renders in a third of the time of a DataFrame.
    great_table = GT(pa.table(formatted_columns), groupname_col=group_column, id="table", auto_align=False)
    return great_table.cols_align("left").cols_align("right", numeric_names).fmt(str, body_names)


def _extract_table_element(html: str) -> Markup:
    """Return the `<table>` element of `html`, without its style sheet and `id` attributes.

    All tables share the page's style sheet, and their `id` attributes would not be unique in the page.
    """
    table_element = _TABLE_ELEMENT_PATTERN.findall(html)[0]
    return Markup(_ID_ATTRIBUTE_PATTERN.sub(r"\1", table_element))


def _format_cell(value: object, format_spec: str | None) -> str:
    """Format `value` as escaped HTML, because great-tables does not escape a formatter's output."""
    if isinstance(value, Markup):
        return str(value)
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if format_spec is not None:
        return str(escape(format(value, format_spec)))
    if isinstance(value, float | np.floating):
        return format_table_number(float(value))
    if isinstance(value, int | np.integer):
        return str(value) if abs(int(value)) < MIN_GROUPED_INTEGER else f"{value:,}"
    return _format_text_cell(str(value))


def _format_text_cell(content: str) -> str:
    """Truncate `content` to `MAX_TEXT_LENGTH` and escape it. Long text gets the CSS class `long`."""
    if len(content) > MAX_TEXT_LENGTH:
        content = f"{content[:MAX_TEXT_LENGTH]}…"
    escaped_content = str(escape(content))
    if len(escaped_content) > MAX_SHORT_TEXT_LENGTH:
        return f'<span class="long">{escaped_content}</span>'
    return escaped_content
