"""Test that a duplicate warning needs measured results that agree beyond chance, and that it is exact."""

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams


@pytest.fixture
def beams():
    return generate_synthetic_beams(320)


def find_duplicates(frame, **options):
    findings = fc.audit(frame.reset_index(drop=True), **options).findings
    duplicates = findings[findings.kind == "duplicate-row"]
    return duplicates.set_index(duplicates.row - 2)


def find_warned_rows(frame, **options):
    return set(find_duplicates(frame, **options).query("severity == 'warning'").index)


def generate_series(rng, study_count=30):
    """Generate studies of four materials, each tested at three temperatures."""
    study_indices, temperatures, material_indices = np.indices((study_count, 3, 4)).reshape(3, -1)
    studies = generate_synthetic_beams(8 * study_count).study.unique()
    densities = rng.uniform(1800, 2600, (study_count, 4)).round()
    porosities = rng.uniform(5, 30, (study_count, 4)).round(1)
    return pd.DataFrame(
        {
            "Reference": studies[study_indices],
            "Temperature (C)": 20 + 200 * temperatures,
            "Density (kg/m3)": densities[study_indices, material_indices],
            "Porosity (%)": porosities[study_indices, material_indices],
        }
    )


def test_relabeled_block_is_found_in_any_row_order_and_replicates_are_not(beams):
    duplicates = beams[40:44].assign(study="Later 2030", specimen=list("WXYZ"), fc=beams.fc + 3)
    replicates = beams[80:84].assign(specimen=["R1", "R2", "R3", "R4"], Vf=(beams.Vf * 1.04).round(1))
    table = pd.concat([beams, duplicates, replicates], ignore_index=True)
    assert find_warned_rows(table, schema="frp-shear") == set(range(320, 324))
    shuffled = table.sample(frac=1, random_state=1)
    warned_rows = shuffled.index[list(find_warned_rows(shuffled, schema="frp-shear"))]
    assert sorted(row if row < 320 else row - 280 for row in warned_rows) == [40, 41, 42, 43]


def test_points_of_a_series_that_share_a_material_property_get_no_warning():
    table = generate_series(np.random.default_rng(0))
    table["Test result"] = (1e5 / table["Density (kg/m3)"] + table["Porosity (%)"] ** 0.5).round(2)
    assert not find_warned_rows(table)


@pytest.mark.parametrize("has_derived_columns", [False, True])
def test_equal_results_among_many_replicates_are_chance(has_derived_columns):
    rng = np.random.default_rng(1)
    table = generate_series(rng).sample(frac=4, replace=True, random_state=0).sort_index()
    result = (table["Density (kg/m3)"] / 50 * rng.lognormal(0, 0.03, len(table))).round(1)
    if has_derived_columns:
        table["Retained strength"] = (result - table["Porosity (%)"] / 10).round(2)
        table["Strength level"] = np.log10(result).round(4)
    table["Test result"] = result
    assert table.duplicated().sum() > 20
    assert not find_warned_rows(table)


def test_message_names_every_kind_of_difference(beams):
    beams.loc[10, "fc"] = 33.3333333
    duplicate = beams.loc[[10]].assign(study="Later 2030", fc=33.33333, fyv=np.nan, specimen="X1")
    duplicates = find_duplicates(pd.concat([beams, duplicate]), schema="frp-shear")
    assert duplicates.message[320] == (
        f"Repeats row 12 ({beams.study[10]}): 12 of 14 values agree; "
        "fc is 33.33333 here and 33.3333333 there; "
        f"fyv is empty here and {beams.fyv[10]:g} there; different identifiers in specimen."
    )


def test_duplicate_is_found_among_many_columns(beams):
    readings = np.random.default_rng(2).lognormal(3, 0.3, (len(beams), 60)).round(1)
    table = beams.join(pd.DataFrame(readings).add_prefix("reading "))
    assert find_warned_rows(pd.concat([table, table.loc[[7]].assign(study="Later 2030")])) == {320}
