"""Run SQL over in-memory tables on a locked-down DuckDB connection."""

from collections.abc import Mapping
from functools import cache

lazy import duckdb
lazy import pandas as pd
lazy import pyarrow as pa

MEMORY_LIMIT = "2GB"

# With IEEE operations on, `0/0 > 5` is true. The lock comes last, since it forbids any later SET.
_LOCKDOWN_STATEMENTS = """
    SET GLOBAL enable_external_access = false;
    SET GLOBAL autoinstall_known_extensions = false;
    SET GLOBAL autoload_known_extensions = false;
    SET GLOBAL allow_community_extensions = false;
    SET GLOBAL python_enable_replacements = false;
    SET GLOBAL ieee_floating_point_ops = false;
    SET GLOBAL lock_configuration = true;
"""


@cache
def _open_database() -> duckdb.DuckDBPyConnection:
    """Open the process's in-memory database, which takes about 25 ms, and lock its configuration."""
    # The temporary directory stays readable with external access off, so there is none.
    # A single thread makes floating-point aggregates reproducible.
    database = duckdb.connect(config={"temp_directory": "", "threads": 1, "memory_limit": MEMORY_LIMIT})
    database.execute(_LOCKDOWN_STATEMENTS)
    return database


def open_connection() -> duckdb.DuckDBPyConnection:
    """Open a connection that cannot access files, extensions, Python variables or its configuration.

    Opening one is cheap, and its registered tables are private to it, so each thread opens its own.
    Use it as a context manager.
    """
    return _open_database().cursor()


def run_query(
    query: str,
    tables: Mapping[str, pd.DataFrame | pa.Table] = frozendict(),
    parameters: Mapping[str, object] = frozendict(),
) -> pd.DataFrame:
    """Run `query` over `tables`, which it refers to by their keys, and return the result.

    `parameters` are bound to the query's `$name` placeholders. User text belongs in `tables` or
    `parameters`, never in `query`. NaN in a DataFrame is read as NULL. Row order is defined only if
    `query` has an ORDER BY clause.
    """
    with open_connection() as connection:
        for name, table in tables.items():
            connection.register(name, table)
        return connection.execute(query, dict(parameters)).df()
