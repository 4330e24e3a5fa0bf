"""Converted values that pass a limit of the schema only because they were rounded in the source's unit."""

import numpy as np

from frpcurate.config.schema import ValueRange
from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.precision import compute_resolution, compute_rounding_error
from frpcurate.core.qualified_values import NUMBER_WITH_UNIT_PATTERN
from frpcurate.curation.reconciliation.formulas import compute_formulas
from frpcurate.curation.reconciliation.ledger import Ledger
from frpcurate.curation.reconciliation.values import ColumnReader, parse_number

# The largest excess over a limit that counts as rounding, relative to the value that was typed.
MAX_RELATIVE_EXCESS = 0.02


def round_to_limits(reader: ColumnReader, limits: ValueRange, ledger: Ledger) -> None:
    """Set each value of `reader` that is an inclusive one of `limits`, rounded in another unit, to it.

    1.5708 rad is 90.0002 degrees, and so becomes 90 under a maximum of 90.
    """
    for limit, direction in ((limits.min, -1), (limits.max, 1)):
        if limit is None:
            continue
        values = ledger.frame[reader.name].to_numpy(float)
        excesses = direction * (values - limit)
        rows = np.flatnonzero(excesses > 0)
        if len(rows):
            rows = rows[excesses[rows] <= _compute_tolerances(reader, rows, values[rows])]
        if len(rows):
            why = f"the limit of {limit:g} {reader.unit}, as rounded in the source's unit"
            ledger.set_values(reader.name, rows, limit, "unit", why)
            compute_formulas(ledger, rows, [reader.name])


def _compute_tolerances(reader: ColumnReader, rows: IndexArray, values: FloatArray) -> FloatArray:
    """Return the rounding error of `values`, in `rows` of `reader`, or 0 where one was not converted."""
    factors: FloatArray = np.ones(len(rows))
    typed_values = values.copy()
    if reader.conversion:
        factors, offsets = (part[rows] for part in reader.conversion)
        typed_values = (values - offsets) / factors
    texts = reader.cells.unmerged_text.iloc[rows].fillna("").tolist()
    for index in np.flatnonzero(np.isnan(reader.cells.numbers[rows])).tolist():
        match = NUMBER_WITH_UNIT_PATTERN.fullmatch(texts[index])
        if match and (number := parse_number(match[1], reader.regions[0].grid.decimal_mark)):
            typed_values[index] = number
            factors[index] = values[index] / number
    rounding_errors = compute_rounding_error(typed_values, compute_resolution(typed_values))
    bounded_errors = np.minimum(rounding_errors, MAX_RELATIVE_EXCESS * np.abs(typed_values))
    tolerances: FloatArray = np.where(typed_values == values, 0.0, bounded_errors * np.abs(factors))
    return tolerances
