"""Compute, in DuckDB, how well two sources agree on each variable over their matches."""

import numpy as np
import pandas as pd

from frpcurate.comparison.linking import Linkage
from frpcurate.core.database import run_query

# `over_5_percent` counts relative differences above this. The margin keeps out a difference of exactly 5%.
LARGE_DIFFERENCE_THRESHOLD = 0.05 + 1e-6
# The output columns that apply to every variable, and those that apply to numeric ones.
COUNT_COLUMNS = ("compared", "agree")
STATISTIC_COLUMNS = ("median_difference", "largest_difference", "over_5_percent", "log_sd", "sd")

_AGREEMENT_QUERY = """
    WITH compared_cells AS (
        SELECT
            column_index,
            kind,
            relative_difference,
            a_value - b_value AS difference,
            CASE WHEN a_value > 0 AND b_value > 0 THEN TRY(ln(a_value / b_value)) END AS log_difference
        FROM paired_cells
        WHERE is_match AND a_value IS NOT NULL AND kind <> 'missing'
    )
    SELECT
        column_index,
        count(*) AS compared,
        count(*) FILTER (kind IN ('equal', 'rounding')) AS agree,
        median(relative_difference) AS median_difference,
        max(relative_difference) AS largest_difference,
        avg((relative_difference > $large_difference)::INTEGER) AS over_5_percent,
        -- stddev_samp raises an error on overflow, which one absurd cell can cause.
        sqrt(covar_samp(log_difference, log_difference)) AS log_sd,
        sqrt(covar_samp(difference, difference)) AS sd
    FROM compared_cells
    GROUP BY column_index
    ORDER BY column_index
"""


def compute_agreement(linkage: Linkage, paired_cells: pd.DataFrame) -> pd.DataFrame:
    """Summarize `paired_cells` for each aligned column of `linkage`, indexed by A's column name.

    Values agree if they differ by rounding at most. A relative difference is over the larger magnitude,
    so it does not depend on the order of the sources.
    """
    statistics = run_query(
        _AGREEMENT_QUERY, {"paired_cells": paired_cells}, {"large_difference": LARGE_DIFFERENCE_THRESHOLD}
    )
    statistics = statistics.set_index("column_index").reindex(range(len(linkage.columns)))
    statistics = statistics.fillna(dict.fromkeys(COUNT_COLUMNS, 0))
    is_text = np.array([not alignment.is_number for alignment in linkage.columns], dtype=bool)
    statistics.loc[is_text, list(STATISTIC_COLUMNS)] = np.nan
    return statistics.set_axis([alignment.a for alignment in linkage.columns])
