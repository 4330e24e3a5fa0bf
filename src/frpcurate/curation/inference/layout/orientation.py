"""Decide whether a sheet's tables are transposed: a row for each quantity, a column for each specimen."""

import numpy as np

from frpcurate.config import units
from frpcurate.curation.inference.layout.keywords import CITATION, LETTER
from frpcurate.curation.inference.layout.table import TableLayout, find_layouts
from frpcurate.readers.grid import Grid

# The bounds on the number of rows with numbers, and on the numbers in such a row, in a transposed table.
MAX_QUANTITY_COUNT = 200
MIN_QUANTITY_COUNT = 2
MIN_SPECIMEN_COUNT = 3
# Headers that state this many different units name quantities.
MIN_DISTINCT_UNITS = 2
# Headers count as stating units if more than this fraction of those over measurements do.
MIN_UNIT_FRACTION = 0.5
# The smallest transposed table that is recognized without units.
MIN_UNITLESS_QUANTITY_COUNT = 3
MIN_UNITLESS_SPECIMEN_COUNT = 4
# The upper bounds on the ratio of the spread of magnitudes within a quantity to that within a specimen.
MAX_SPREAD_RATIO = 0.4
MAX_SPREAD_RATIO_WITH_UNITS = 1.0


def find_oriented_layouts(grid: Grid) -> list[TableLayout]:
    """Return the tables of `grid`, or those of its transposed view if its specimens are columns."""
    layouts = find_layouts(grid)
    number_counts = np.isfinite(grid.numbers).sum(axis=1)
    if not MIN_QUANTITY_COUNT <= np.sum(number_counts >= MIN_SPECIMEN_COUNT) <= MAX_QUANTITY_COUNT:
        return layouts
    if any(len(set(_list_units(layout))) >= MIN_DISTINCT_UNITS for layout in layouts):
        return layouts
    transposed_layouts = find_layouts(grid.transposed)
    largest = max(transposed_layouts, key=lambda layout: layout.measurement_count, default=None)
    return transposed_layouts if largest and _has_quantities_in_columns(largest) else layouts


def _list_units(layout: TableLayout) -> list[str]:
    """Return the unit of each measurement column of `layout` that is headed by a quantity and a unit."""
    headers = [
        header
        for header in layout.headers
        if header.column in layout.measurement_columns and _is_quantity_name(header.name)
    ]
    header_parts = (units.split_header(header.name, unit_cell=header.subheader) for header in headers)
    return [parts.unit for parts in header_parts if parts.unit and parts.name]


def _has_quantities_in_columns(layout: TableLayout) -> bool:
    """Return whether the measurement columns of `layout` name quantities, and each keep their magnitude.

    Units in the headers lower the bar, but never suffice: labels such as `J` or `mm2` spell units too.
    """
    column_count = len(layout.measurement_columns)
    names = {header.name for header in layout.headers if header.column in layout.measurement_columns}
    if sum(map(_is_quantity_name, names)) <= column_count / 2:
        return False
    stated_units = _list_units(layout)
    if len(stated_units) > MIN_UNIT_FRACTION * column_count and len(set(stated_units)) >= MIN_DISTINCT_UNITS:
        max_ratio = MAX_SPREAD_RATIO_WITH_UNITS
    elif column_count >= MIN_UNITLESS_QUANTITY_COUNT and len(layout.rows) >= MIN_UNITLESS_SPECIMEN_COUNT:
        max_ratio = MAX_SPREAD_RATIO
    else:
        return False
    numbers = layout.grid.numbers[np.ix_(layout.rows, layout.measurement_columns)]
    absolute_values = np.ma.masked_invalid(np.abs(numbers))
    magnitudes = np.ma.log(absolute_values)
    quantity_spread = np.ma.median(magnitudes.std(axis=0))
    specimen_spread = np.ma.median(magnitudes.std(axis=1))
    return bool(quantity_spread < max_ratio * specimen_spread)


def _is_quantity_name(name: str) -> bool:
    """Return whether `name` is neither a numbered label nor a citation."""
    return bool(LETTER.search(name)) and not name[-1].isdigit() and not CITATION.search(name)
