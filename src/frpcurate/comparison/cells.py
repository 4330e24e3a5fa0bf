"""Join the cells of two sources over their linked rows in DuckDB, and find those that differ."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from frpcurate.comparison.linking import Linkage
from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.arrays import FloatArray
from frpcurate.core.database import run_query
from frpcurate.linkage.score import FLOAT_MARGIN
from frpcurate.linkage.specimens import encode_text_pair

# The largest relative difference between equal values.
FLOAT_TOLERANCE = 1e-9
# The largest relative difference that a unit conversion explains, since it loses the typed resolution.
MAX_RELATIVE_CONVERSION_ERROR = 0.005
# The largest relative difference that rounding or truncation explains: 0.2 is not 0.165.
MAX_RELATIVE_ROUNDING_ERROR = 0.05

_PAIRED_CELLS_QUERY = """
    -- Without MATERIALIZED, the optimizer may join on column_index alone first, which is quadratic.
    WITH linked_a_cells AS MATERIALIZED (
        SELECT pair_index, is_match, pairs.b AS b_row_index, column_index, is_number, value, resolution
        FROM pairs JOIN a_cells ON a_cells.row_index = pairs.a
    ),
    paired_cells AS (
        SELECT
            a.column_index,
            pair_index,
            is_match,
            a.is_number,
            a.value AS a_value,
            b.value AS b_value,
            greatest(a.resolution, b.resolution) / 2 AS rounding_error,
            abs(a_value - b_value) AS difference,
            difference / coalesce(nullif(greatest(abs(a_value), abs(b_value)), 0), 1) AS relative_difference
        FROM linked_a_cells AS a
        JOIN b_cells AS b ON b.row_index = a.b_row_index AND b.column_index = a.column_index
    ),
    -- Unless the sources agree on a zero somewhere in a column, its zeros stand for missing values.
    columns_with_zeros AS (
        SELECT DISTINCT column_index FROM paired_cells WHERE a_value = 0 AND b_value = 0
    )
    SELECT
        column_index, pair_index, is_match, a_value, b_value, rounding_error, relative_difference,
        CASE
            WHEN a_value IS NOT DISTINCT FROM b_value THEN 'equal'
            WHEN a_value IS NULL OR b_value IS NULL THEN 'missing'
            WHEN NOT is_number THEN 'unexplained'
            WHEN relative_difference <= $float_tolerance THEN 'equal'
            WHEN 0 IN (a_value, b_value) AND column_index NOT IN (FROM columns_with_zeros) THEN 'missing'
            -- Converted from another unit.
            WHEN relative_difference <= $max_conversion_error THEN 'rounding'
            -- Rounded or truncated.
            WHEN difference <= 2 * rounding_error * $float_margin
                AND relative_difference <= $max_rounding_error THEN 'rounding'
            ELSE 'unexplained'
        END::ENUM('equal', 'missing', 'rounding', 'unexplained') AS kind
    FROM paired_cells
    ORDER BY column_index, pair_index
"""
_PAIRED_CELLS_PARAMETERS = frozendict(
    float_tolerance=FLOAT_TOLERANCE,
    float_margin=FLOAT_MARGIN,
    max_conversion_error=MAX_RELATIVE_CONVERSION_ERROR,
    max_rounding_error=MAX_RELATIVE_ROUNDING_ERROR,
)


def _stack_cells(
    values: Sequence[FloatArray], resolutions: Sequence[FloatArray], is_number: Sequence[bool], row_count: int
) -> pd.DataFrame:
    """Build a table with one row per cell, from one element of each sequence per aligned column."""
    return pd.DataFrame(
        {
            "column_index": np.repeat(np.arange(len(values)), row_count),
            "row_index": np.tile(np.arange(row_count), len(values)),
            "is_number": np.repeat(np.array(is_number, dtype=bool), row_count),
            "value": np.array(values, dtype=float).ravel(),
            "resolution": np.array(resolutions, dtype=float).ravel(),
        }
    )


def join_cells(a: ComparisonSource, b: ComparisonSource, linkage: Linkage) -> pd.DataFrame:
    """Return a row for each aligned column and each pair of `linkage`, in that order.

    `column_index` and `pair_index` index `linkage.columns` and `linkage.pairs`. `a_value`, `b_value`
    and `rounding_error` are in A's unit, and text is encoded as numbers. `relative_difference` is over
    the larger magnitude. `kind` is "equal", "missing", "rounding" or "unexplained".
    """
    a_values = []
    b_values = []
    a_resolutions = []
    b_resolutions = []
    for alignment in linkage.columns:
        if alignment.is_number:
            a_values.append(a.get_numbers(alignment.a))
            b_values.append(alignment.convert_values(b.get_numbers(alignment.b)))
            a_resolutions.append(a.get_resolutions(alignment.a))
            b_resolutions.append(b.get_resolutions(alignment.b) * alignment.factor)
        else:
            a_codes, b_codes = encode_text_pair(a.frame[alignment.a], b.frame[alignment.b])
            a_values.append(a_codes)
            b_values.append(b_codes)
            a_resolutions.append(np.zeros_like(a_codes))
            b_resolutions.append(np.zeros_like(b_codes))
    is_number = [alignment.is_number for alignment in linkage.columns]
    pairs = linkage.pairs
    tables = {
        "pairs": pairs[["a", "b"]].assign(pair_index=np.arange(len(pairs)), is_match=pairs.status == "match"),
        "a_cells": _stack_cells(a_values, a_resolutions, is_number, len(a.frame)),
        "b_cells": _stack_cells(b_values, b_resolutions, is_number, len(b.frame)),
    }
    return run_query(_PAIRED_CELLS_QUERY, tables, _PAIRED_CELLS_PARAMETERS)
