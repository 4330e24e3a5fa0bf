"""The classification of a plain column, on SYNTHETIC values."""

import numpy as np
import pytest

from frpcurate.curation.profiling.column_kinds import ColumnKind, classify_column

RNG = np.random.default_rng(0)
MEASURED = RNG.normal(40, 6, 120).round(1)
LEVELS = np.repeat([150.0, 200.0, 300.0, 150.0], 30)
SMALL_INTEGERS = RNG.integers(1, 5, 120).astype(float)
CATALOG_NUMBERS = np.sort(RNG.integers(700_000, 710_000, 120)).astype(float)


@pytest.mark.parametrize(
    ("header", "values", "expected"),
    [
        ("x", np.arange(1.0, 121), ColumnKind.IDENTIFIER),
        ("x", np.repeat(RNG.permutation(40) + 1.0, 3), ColumnKind.IDENTIFIER),
        ("SiteID", CATALOG_NUMBERS, ColumnKind.IDENTIFIER),
        ("Test no.", CATALOG_NUMBERS, ColumnKind.IDENTIFIER),
        ("Year", RNG.integers(1990, 2020, 120).astype(float), ColumnKind.IDENTIFIER),
        ("failure_mode", SMALL_INTEGERS, ColumnKind.CODE),
        ("No. of layers", SMALL_INTEGERS, ColumnKind.SETTING),
        ("Reference length", LEVELS, ColumnKind.SETTING),
        ("Strength", MEASURED, ColumnKind.MEASUREMENT),
        ("V_calc", MEASURED, ColumnKind.COMPUTED),
        ("Density (estimated)", MEASURED, ColumnKind.COMPUTED),
        ("Empty", np.full(5, np.nan), ColumnKind.SETTING),
    ],
)
def test_kind_follows_from_header_and_values(header, values, expected):
    assert classify_column(header, values).kind is expected


def test_column_with_a_unit_is_no_identifier():
    assert classify_column("Depth", np.arange(1.0, 121), unit="m").is_quantity


def test_one_minus_sign_does_not_make_a_column_signed():
    assert not classify_column("Load", np.append(MEASURED, -40)).is_signed
    assert classify_column("Load", np.append(MEASURED, -MEASURED[:20])).is_signed
    assert classify_column("Temp.", MEASURED).is_signed


def test_two_units_do_not_span_orders_of_magnitude():
    assert not classify_column("x", np.append(MEASURED, MEASURED * 1000)).spans_orders_of_magnitude
    assert classify_column("x", 10 ** RNG.uniform(-8, -2, 120)).spans_orders_of_magnitude


def test_repeated_mean_is_imputed():
    mean = round(MEASURED.mean(), 3)
    assert classify_column("x", np.append(MEASURED, [mean] * 20)).imputed_value == mean
    assert classify_column("x", np.append(MEASURED, [30.0] * 20)).imputed_value is None


def test_nominal_value_at_the_mean_is_not_imputed():
    values = np.append(np.arange(180.0, 221), [200.0] * 40)
    assert classify_column("Es", values).imputed_value is None
