"""Pair the rows of two tables that have rare keys in common, in DuckDB."""

import pandas as pd

from frpcurate.core.database import run_query

# Blocks are joined from the smallest up, until they hold this many pairs in all.
MAX_BLOCKED_PAIR_COUNT = 400_000

_BLOCKING_QUERY = """
    WITH a_blocks AS (SELECT key, count(*) AS row_count FROM a_keys GROUP BY key),
    b_blocks AS (SELECT key, count(*) AS row_count FROM b_keys GROUP BY key),
    rare_keys AS (
        SELECT key, a_blocks.row_count * b_blocks.row_count AS pair_count
        FROM a_blocks JOIN b_blocks USING (key)
        QUALIFY sum(pair_count) OVER (ORDER BY pair_count, key) <= $max_pair_count
    ),
    -- Without MATERIALIZED, the optimizer may join the frequent keys too, which is quadratic.
    rare_a_keys AS MATERIALIZED (SELECT row_index, key, pair_count FROM a_keys JOIN rare_keys USING (key))
    SELECT rare_a_keys.row_index AS a, b_keys.row_index AS b, fsum(1 / sqrt(pair_count)) AS weight
    FROM rare_a_keys JOIN b_keys USING (key)
    GROUP BY a, b
    HAVING count(*) >= $min_shared_keys
    ORDER BY a, b
"""

_BEST_PAIRS_QUERY = """
    WITH best_for_a AS (
        SELECT a, b, weight FROM pairs
        QUALIFY row_number() OVER (PARTITION BY a ORDER BY weight DESC, b DESC) = 1
    )
    SELECT a, b FROM best_for_a
    QUALIFY row_number() OVER (PARTITION BY b ORDER BY weight DESC, a DESC) = 1
    ORDER BY weight DESC, a DESC
    LIMIT $max_pair_count
"""


def block_on_rare_keys(
    a_keys: pd.DataFrame,
    b_keys: pd.DataFrame,
    min_shared_keys: int = 1,
    max_pair_count: int = MAX_BLOCKED_PAIR_COUNT,
) -> pd.DataFrame:
    """Return the pairs of rows with at least `min_shared_keys` rare keys in common.

    `a_keys` and `b_keys` have the columns `row_index` and `key`. The result has the row indices `a` and
    `b`, and a `weight` that grows with the number and the rarity of the shared keys. The smallest blocks
    are joined, up to `max_pair_count` pairs in all.
    """
    parameters = {"max_pair_count": max_pair_count, "min_shared_keys": min_shared_keys}
    return run_query(_BLOCKING_QUERY, {"a_keys": a_keys, "b_keys": b_keys}, parameters)


def select_best_pairs(pairs: pd.DataFrame, max_pair_count: int) -> pd.DataFrame:
    """Return `a` and `b` of up to `max_pair_count` of `pairs` by descending `weight`, using no row twice."""
    return run_query(_BEST_PAIRS_QUERY, {"pairs": pairs}, {"max_pair_count": max_pair_count})
