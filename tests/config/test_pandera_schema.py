"""`Schema.to_pandera()` applies the audit's own requirements to any frame."""

import numpy as np
import pandas as pd
import pandera.pandas as pandera
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams as generate_beams

pytestmark = pytest.mark.filterwarnings("ignore::pandera.errors.SchemaWarning")
MILLIMETRES_PER_UNIT = {"in": 25.4, "m": 1000, "cm": 10, "ft": 304.8}


@pytest.fixture(scope="module")
def pandera_schema():
    return fc.load_schema("frp-shear").to_pandera()


def certify_in_unit(beams, unit, directory):
    """Certify `beams` with `bw` and `tf` typed in `unit` to two significant digits."""
    widths = beams.bw * 1.03
    beams = beams.assign(bw=widths, rho_f=(2 * beams.tf * beams.wf_sf / widths).round(7))
    converted = {
        name: [float(f"{value:.2g}") for value in beams[name] / MILLIMETRES_PER_UNIT[unit]]
        for name in ("bw", "tf")
    }
    rules = directory / f"{unit}.yaml"
    rules.write_text(f"schema: frp-shear\ncolumns: {{bw: {{unit: {unit}}}, tf: {{unit: {unit}}}}}")
    return fc.audit(beams.assign(**converted), rules=rules).certify()


def test_columns_have_types_and_native_checks(pandera_schema):
    assert str(pandera_schema.columns["fc"].dtype) == "number"
    assert [check.name for check in pandera_schema.columns["fc"].checks] == ["in_range", "in_range"]
    assert [check.name for check in pandera_schema.columns["config"].checks] == ["isin"]


def test_numbers_stored_as_text_are_rejected(pandera_schema, beams):
    with pytest.raises(pandera.errors.SchemaError, match="'fc' to have type number"):
        pandera_schema.validate(beams.astype({"fc": "str"}))


def test_integer_and_empty_optional_columns_are_accepted(pandera_schema, beams):
    assert len(pandera_schema.validate(beams.astype({"d": "int64"}).assign(fyv=None))) == len(beams)


@pytest.mark.parametrize("unit", MILLIMETRES_PER_UNIT)
def test_certified_data_passes_its_schema(pandera_schema, beams, unit, tmp_path):
    data = certify_in_unit(beams, unit, tmp_path)
    directory = data.save(tmp_path / "certified")
    for table in (data.table, fc.load(directory).table, pd.read_parquet(directory / "data.parquet")):
        assert len(pandera_schema.validate(table)) == len(beams)


def test_csv_of_data_in_inches_passes_its_schema(pandera_schema, beams, tmp_path):
    directory = certify_in_unit(beams, "in", tmp_path).save(tmp_path / "certified")
    assert len(pandera_schema.validate(pd.read_csv(directory / "data.csv"))) == len(beams)


def test_merged_data_passes_its_schema(pandera_schema, tmp_path):
    beams = generate_beams(30)
    merged = fc.merge(certify_in_unit(beams[:20], "m", tmp_path), certify_in_unit(beams[10:], "in", tmp_path))
    assert len(pandera_schema.validate(merged.table)) >= len(beams)


@given(
    st.dictionaries(
        st.integers(0, 11),
        st.sampled_from([("fc", -1.0), ("d", np.nan), ("config", "X"), ("rho_f", 0.0987), ("alpha", 400.0)]),
        min_size=1,
        max_size=4,
    )
)
@settings(max_examples=10)
def test_audit_and_pandera_schema_reject_the_same_rows(pandera_schema, faults):
    beams = generate_beams(12).astype({"d": float, "alpha": float})
    for index, (column, value) in faults.items():
        beams.loc[index, column] = value
    with pytest.raises(pandera.errors.SchemaErrors) as failure:
        pandera_schema.validate(beams, lazy=True)
    set_aside = fc.audit(beams, schema="frp-shear").certify(quarantine=True).set_aside
    assert set(failure.value.failure_cases["index"]) == set(set_aside.row - 2) == set(faults)
