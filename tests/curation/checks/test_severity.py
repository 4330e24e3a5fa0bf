"""A value with an ordinary explanation gets at most a note. All tables are SYNTHETIC."""

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc

ROW_COUNT = 120
STUDY_SIZE = 6
STUDY_COUNT = ROW_COUNT // STUDY_SIZE
STUDY_INDICES = np.arange(ROW_COUNT) // STUDY_SIZE


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def sample_values(rng, median, log_std=0.2, decimals=1):
    return rng.lognormal(np.log(median), log_std, ROW_COUNT).round(decimals)


def sample_study_values(rng, median, log_std=0.2, decimals=1):
    """Return values that are constant within each study."""
    return sample_values(rng, median, log_std, decimals)[STUDY_INDICES]


def list_warning_kinds(rng, columns):
    """Audit `columns` between a citation and a result, and list the kinds of the warnings and errors."""
    keys = {"Reference": [f"Quillon et al. {1980 + 2 * study}" for study in STUDY_INDICES]}
    frame = pd.DataFrame(keys | columns | {"Test result": sample_values(rng, 40, decimals=2)})
    return sorted(set(fc.audit(frame).findings.query("severity != 'note'").kind))


def test_material_that_a_second_column_confirms_is_no_unit_error(rng):
    calculated = sample_values(rng, 8, 0.15, 2)
    calculated[STUDY_INDICES == 4] /= 25
    measured = (calculated * rng.lognormal(0, 0.06, ROW_COUNT)).round(2)
    measured[STUDY_INDICES % 2 == 1] = np.nan
    assert list_warning_kinds(rng, {"Pore size (mm)": measured, "Modeled size (mm)": calculated}) == []


@pytest.mark.parametrize(("value", "expected"), [(210, []), (230, ["decimal-slip"])])
def test_decimal_error_in_a_setting_must_restore_the_constant_of_its_study(rng, value, expected):
    settings = rng.choice([20.0, 21.0, 25.0], STUDY_COUNT)[STUDY_INDICES]
    settings[STUDY_INDICES == 3] = 23
    settings[20] = value
    assert list_warning_kinds(rng, {"Curing": settings}) == expected


@pytest.mark.parametrize(("walls", "expected"), [([2, 2.5, 3, 3.5], []), ([2, 4, 3, 2], ["fill-series"])])
def test_series_is_planned_if_another_dimension_steps_along(rng, walls, expected):
    diameters = sample_study_values(rng, 150, decimals=-1)
    thicknesses = sample_study_values(rng, 4)
    diameters[6:10] = [104, 105, 106, 107]
    thicknesses[6:10] = walls
    assert list_warning_kinds(rng, {"Tube (mm)": diameters, "Wall (mm)": thicknesses}) == expected


def test_numbers_in_order_of_first_appearance_are_no_fill_series(rng):
    is_new = np.arange(ROW_COUNT) % 10 < 7
    numbers = np.where(is_new, np.cumsum(is_new), rng.integers(1, 7, ROW_COUNT) + 0.1)
    assert list_warning_kinds(rng, {"Familie": numbers}) == []


@pytest.mark.parametrize(("shape", "expected"), [("round", []), ("square", ["identity-broken"])])
def test_category_with_another_formula_breaks_no_identity(rng, shape, expected):
    width = sample_values(rng, 200, 0.4, 0)
    depth = sample_values(rng, 400, 0.4, 0)
    is_exception = STUDY_INDICES == 7
    area = (width * depth * np.where(is_exception, np.pi / 4, 1)).round()
    columns = {"Section": np.where(is_exception, shape, "square"), "X": width, "Y": depth, "Area": area}
    assert list_warning_kinds(rng, columns) == expected


def test_midpoint_of_two_limits_is_no_product(rng):
    low = sample_values(rng, 0.4, 0.5, 3)
    high = (low * rng.uniform(1.05, 1.25, ROW_COUNT)).round(3)
    high[50] = 4 * low[50]
    columns = {"Lower": low, "Upper": high, "Carbon": ((low + high) / 2).round(3)}
    assert "identity-broken" not in list_warning_kinds(rng, columns)


@pytest.mark.parametrize(("row", "expected"), [(6, []), (1, ["category-variant"])])
def test_labels_are_compared_only_within_a_study(rng, row, expected):
    labels = np.where(STUDY_INDICES == 0, "M-40", "M7").astype(object)
    labels[row] = "M40"
    columns = {"Specimen": [f"S{index}" for index in range(ROW_COUNT)], "Mix ID": labels}
    assert list_warning_kinds(rng, columns) == expected


def test_empty_measurement_may_be_unreported(rng):
    hardness = sample_values(rng, 300)
    hardness[30] = np.nan
    assert list_warning_kinds(rng, {"Hardness": hardness}) == []


def test_surnames_of_unrelated_studies_may_differ_by_a_letter(rng):
    citations = np.array([f"Quillon {1980 + study}" for study in STUDY_INDICES], dtype=object)
    citations[STUDY_INDICES == 2] = "Hoffmann 2003"
    citations[STUDY_INDICES == 9] = "Hofmann 2015"
    assert list_warning_kinds(rng, {"Reference": citations}) == []
