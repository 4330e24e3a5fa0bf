"""Select the tables of a workbook that hold specimens."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from frpcurate.core.serial_numbers import is_counter
from frpcurate.core.years import is_year_column
from frpcurate.curation.inference.layout.copies import OriginalTable, find_edited_rows
from frpcurate.curation.inference.layout.headers import normalize_header_name
from frpcurate.curation.inference.layout.keywords import BIBLIOGRAPHIC, LINK
from frpcurate.curation.inference.layout.roles import MAJORITY, ColumnRoles
from frpcurate.curation.inference.layout.rows import SkipReason
from frpcurate.curation.inference.layout.table import TableLayout, share_headers

# A list of studies with at most this many other numbers, such as a count of tests, is a bibliography.
MAX_BIBLIOGRAPHY_MEASUREMENTS = 1
# A transposed table that cites no study describes the quantities if it has this many statistics.
MIN_TRANSPOSED_STATISTICS = 3
# A table with fewer columns of measurements than this is a lookup table, unless it names studies.
MIN_MEASUREMENT_COLUMNS = 4
# A table that shares no header with an uncited main table needs this fraction of its rows.
MIN_UNRELATED_ROW_FRACTION = 0.1
# A table is a legend if this fraction of its first column are headers of the main table.
MIN_LEGEND_FRACTION = 0.5
# A table is a recorded curve if more than this fraction of its steps keep the direction of the step before.
MIN_MONOTONIC_FRACTION = 0.7
MAX_CURVE_SAMPLE_ROWS = 2_000

type TableCandidate = tuple[TableLayout, ColumnRoles]


def select_specimen_tables(tables: Sequence[TableCandidate]) -> list[TableCandidate]:
    """Return the `tables` of specimens: no bibliographies, lookup tables, statistics, curves or copies."""
    if len(tables) == 1:
        return list(tables)
    main_table = max(tables, key=lambda table: _compute_priority(*table))
    selected = [table for table in tables if table is main_table or _belongs_with(table, main_table)]
    # Of two equal tables, the first is the original.
    originals: list[TableLayout] = []
    for layout, _ in sorted(selected, key=lambda table: -table[0].measurement_count):
        other_sheets = (other for other in originals if other.grid is not layout.grid)
        if all(find_edited_rows(layout, OriginalTable.from_layout(other)) is None for other in other_sheets):
            originals.append(layout)
    return [table for table in selected if table[0] in originals]


def _compute_priority(layout: TableLayout, roles: ColumnRoles) -> tuple[bool, bool, bool, bool, int]:
    """Return the sort key by which the main table is selected."""
    column_count = len(layout.measurement_columns)
    is_wide = column_count >= MIN_MEASUREMENT_COLUMNS or (bool(roles.study) and column_count > 1)
    has_identifiers = bool(roles.study or roles.specimen) or _has_links(layout)
    has_identifiers = has_identifiers and not _is_statistics_table(layout, roles)
    is_data = not _is_bibliography(layout, roles)
    return is_data, is_wide, not _is_curve(layout), has_identifiers, layout.measurement_count


def _has_links(layout: TableLayout) -> bool:
    """Return whether a column of `layout` gives the source of most rows as a DOI or a URL."""
    return any(
        column.filled_fraction * column.text_fraction > MAJORITY
        and column.compute_match_fraction(LINK) > MAJORITY
        for column in layout.column_summaries
    )


def _belongs_with(table: TableCandidate, main_table: TableCandidate) -> bool:
    """Return whether `table` holds specimens of the same database as `main_table`."""
    layout, roles = table
    main_layout, main_roles = main_table
    if (
        _is_statistics_table(*table)
        or _is_bibliography(*table)
        or _is_legend(layout, main_layout.header_names)
    ):
        return False
    # A table of statistics or correlations has a row for each quantity too, but cites no study.
    if layout.grid.is_transposed and not main_layout.grid.is_transposed and not roles.study:
        return False
    # A summary by study may repeat the headers, but has one row for each study, and no labels.
    if not roles.specimen and _has_one_row_per_study(*table) and not _has_one_row_per_study(*main_table):
        return False
    # The tables of one sheet are distinguished by their headers.
    if layout.grid is main_layout.grid and not (layout.header_rows and main_layout.header_rows):
        return False
    if share_headers(layout, main_layout):
        return True
    if len(layout.measurement_columns) < MIN_MEASUREMENT_COLUMNS or _is_curve(layout):
        return False
    if layout.grid is main_layout.grid:
        return bool(roles.study)
    # A short table with no column in common describes something else, such as the materials.
    is_short = len(layout.rows) < MIN_UNRELATED_ROW_FRACTION * len(main_layout.rows)
    if is_short and not main_roles.study and main_layout.header_names.isdisjoint(layout.header_names):
        return False
    return bool(roles.study or (roles.specimen and not main_roles.study))


def _is_statistics_table(layout: TableLayout, roles: ColumnRoles) -> bool:
    """Return whether `layout` mostly has rows of statistics, or is transposed, uncited and has some."""
    summary_count = len(layout.list_skipped_rows(SkipReason.SUMMARY))
    if layout.grid.is_transposed and not roles.study:
        return summary_count >= MIN_TRANSPOSED_STATISTICS
    return summary_count > len(layout.rows)


def _is_bibliography(layout: TableLayout, roles: ColumnRoles) -> bool:
    """Return whether `layout` names studies, and its numbers are mostly serial numbers, years and pages."""
    measurement_count = 0
    for header in layout.headers:
        if header.column in layout.measurement_columns and not BIBLIOGRAPHIC.search(header.name):
            numbers = layout.grid.numbers[layout.rows, header.column]
            measurement_count += not is_counter(numbers) and not is_year_column(numbers)
    if not measurement_count:
        return bool(roles.study)
    return measurement_count <= MAX_BIBLIOGRAPHY_MEASUREMENTS and _has_one_row_per_study(layout, roles)


def _is_legend(layout: TableLayout, names: frozenset[str]) -> bool:
    """Return whether the rows of `layout` begin with `names`, as in a legend or a correlation matrix."""
    rows = layout.rows[: int(len(names) / MIN_LEGEND_FRACTION) + 1]
    texts = layout.grid.get_text(layout.grid.codes[rows, layout.columns[0]])
    is_name = [normalize_header_name(text) in names for text in texts]
    return bool(np.mean(is_name) >= MIN_LEGEND_FRACTION)


def _has_one_row_per_study(layout: TableLayout, roles: ColumnRoles) -> bool:
    if not roles.study:
        return False
    return bool(pd.Index(layout.grid.unmerged_codes[layout.rows, roles.study.columns[0]]).is_unique)


def _is_curve(layout: TableLayout) -> bool:
    """Return whether the values of `layout` mostly keep their direction, as in a load-displacement record."""
    numbers = layout.grid.numbers[np.ix_(layout.rows[:MAX_CURVE_SAMPLE_ROWS], layout.measurement_columns)]
    steps = np.diff(numbers, axis=0)
    step_products = steps[1:] * steps[:-1]
    is_monotonic = step_products[~np.isnan(step_products)] > 0
    return len(is_monotonic) > 0 and bool(is_monotonic.mean() > MIN_MONOTONIC_FRACTION)
