"""Test the locked-down DuckDB connection."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from frpcurate.core.database import run_query


def test_query_joins_a_frame_and_an_arrow_table_with_text_as_data():
    label = "B1'; DROP TABLE labels; --"
    tables = {
        "labels": pd.DataFrame({"id": [1, 2], "label": [label, "B2"]}),
        "loads": pa.table({"id": [1, 2], "load": [10.0, 20.0]}),
    }
    result = run_query("SELECT load FROM labels JOIN loads USING (id) WHERE label = $x", tables, {"x": label})
    assert result["load"].tolist() == [10.0]


def test_nan_and_division_by_zero_are_null():
    query = "SELECT x IS NULL AS is_null, TRY(0.0 / 0.0 > 5) IS NULL AS is_undefined FROM numbers"
    result = run_query(query, {"numbers": pd.DataFrame({"x": [np.nan]})})
    assert result.iloc[0].tolist() == [True, True]


def test_query_cannot_read_a_file(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("x\n1\n")
    with pytest.raises(duckdb.PermissionException):
        run_query("SELECT * FROM read_csv($path)", parameters={"path": str(path)})


def test_query_cannot_change_the_configuration():
    with pytest.raises(duckdb.Error, match="locked"):
        run_query("SET python_enable_replacements = true")


def test_query_sees_neither_python_variables_nor_earlier_tables():
    run_query("SELECT * FROM numbers", {"numbers": pd.DataFrame({"x": [1]})})
    for name in ("numbers", "tables"):
        with pytest.raises(duckdb.CatalogException):
            run_query(f"SELECT * FROM {name}")
    setting = run_query("SELECT current_setting('python_enable_replacements') AS is_enabled")
    assert not setting.is_enabled[0]
