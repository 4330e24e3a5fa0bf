"""Findings need evidence that fits a column's kind and dimension. All tables are SYNTHETIC."""

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.planting import tables

ROW_COUNT = 96
STUDY_SIZE = 6
STUDY_INDICES = np.arange(ROW_COUNT) // STUDY_SIZE


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def create_table(columns):
    """Return `columns` after a citation for each `STUDY_SIZE` rows and a label for each row."""
    keys = {
        "Reference": [f"Quillon et al. {1980 + 2 * study}" for study in STUDY_INDICES],
        "Specimen": [f"S{index}" for index in range(ROW_COUNT)],
    }
    return pd.DataFrame(keys | columns)


def sample_values(rng, median, log_std=0.2, decimals=1):
    return rng.lognormal(np.log(median), log_std, ROW_COUNT).round(decimals)


def find_warnings(frame):
    return fc.audit(frame).findings.query("severity != 'note'")


def list_warnings(frame):
    """List the kind and the cell of each warning and error in `frame`."""
    findings = find_warnings(frame)
    return sorted(zip(findings.kind, findings.cell, strict=True))


def test_factor_in_a_column_that_spans_orders_of_magnitude_is_no_error(rng):
    exponents = rng.uniform(-9, -2, ROW_COUNT // STUDY_SIZE)[STUDY_INDICES] + rng.normal(0, 0.3, ROW_COUNT)
    permeability = [float(f"{value:.3g}") for value in 10**exponents]
    assert list_warnings(create_table({"Depth": sample_values(rng, 80), "Permeability": permeability})) == []


def test_loads_of_both_signs_are_possible(rng):
    loads = sample_values(rng, 50) * rng.choice([1, 1, 1, -1], ROW_COUNT)
    temperatures = np.where(STUDY_INDICES == 3, -40.0, 23.0)
    assert list_warnings(create_table({"Temperature": temperatures, "Fmax (kN)": loads})) == []


def test_small_difference_of_other_columns_is_no_decimal_error(rng):
    gross = sample_values(rng, 90, 0.1)
    tare = sample_values(rng, 30, 0.1)
    gross[40] = tare[40] + 0.63
    columns = {"Gross": gross, "Tare": tare, "Fill": ((gross - tare) / 71).round(4)}
    findings = find_warnings(create_table(columns | {"Test result": sample_values(rng, 40)}))
    assert "Fill" not in set(findings.column)


def test_bare_symbol_outside_its_field_is_not_taken_for_a_glossary_quantity(rng):
    density = sample_values(rng, 2.5, 0.08, 3)
    density[10] *= 1000
    columns = {"Rho": density, "Vp": sample_values(rng, 4200), "Vs": sample_values(rng, 2300)}
    assert list_warnings(create_table(columns)) == [("unit-slip", "C12")]


def test_weak_material_does_not_contradict_its_declared_unit(rng):
    columns = {"fc (MPa)": sample_values(rng, 3), "Yield strength (MPa)": sample_values(rng, 55)}
    assert list_warnings(create_table(columns | {"Vu (kN)": sample_values(rng, 80)})) == []


def test_strain_gets_no_inch_factor(rng):
    strain = sample_values(rng, 2, 0.1, 2)
    strain[STUDY_INDICES == 4] *= 25.4
    findings = find_warnings(create_table({"Strain": strain, "Test result": sample_values(rng, 40)}))
    assert not findings.message.str.contains("25.4 times").any()


def test_ordinary_length_and_strength_are_not_swapped(rng):
    thickness = sample_values(rng, 130, 0.08, 0)
    strength = sample_values(rng, 45, 0.08)
    thickness[20], strength[20] = 45, 130
    columns = {"Overlay (mm)": thickness, "fc (MPa)": strength, "Vu (kN)": sample_values(rng, 80)}
    assert "swapped-columns" not in set(find_warnings(create_table(columns)).kind)


@pytest.mark.parametrize("header", ["Catalog ID", "Exposure time"])
def test_identifiers_and_times_are_not_dragged_constants(rng, header):
    numbers = 1000 * rng.integers(40, 90, ROW_COUNT // STUDY_SIZE)[STUDY_INDICES] + np.arange(ROW_COUNT)
    assert list_warnings(create_table({header: numbers, "Test result": sample_values(rng, 40)})) == []


def test_nominal_and_computed_values_alone_make_no_duplicate(rng):
    columns = {
        "Calculated density": sample_values(rng, 8),
        "Predicted modulus": sample_values(rng, 150),
        "Temperature": 25,
        "Measured strength (MPa)": sample_values(rng, 900),
    }
    frame = create_table(columns)
    same_materials = frame.iloc[::12].assign(Reference="Zyskind 2026", **{"Measured strength (MPa)": np.nan})
    findings = find_warnings(pd.concat([frame, same_materials], ignore_index=True))
    assert "duplicate-row" not in set(findings.kind)


def test_duplicate_names_the_values_that_differ():
    beams = tables.generate_beams(np.random.default_rng(1), 120).frame
    original = beams.loc[10, "fc (MPa)"]
    duplicate = beams.loc[[10]].assign(Reference="Zyskind 2026", **{"fc (MPa)": original + 3})
    findings = find_warnings(pd.concat([beams, duplicate], ignore_index=True))
    assert f"fc (MPa) is {original + 3:g} here and {original:g} there" in findings.message.item()


def test_text_in_many_cells_is_a_note_but_a_mistyped_number_is_not(rng):
    remarks = sample_values(rng, 40).astype(object)
    remarks[::6] = "ambient"
    remarks[1] = "4O.5"
    findings = fc.audit(create_table({"Test result": sample_values(rng, 40), "Predicted": remarks})).findings
    severities = findings.query("kind == 'text-in-number'").groupby("value").severity.first()
    assert severities["ambient"] == "note"
    assert severities["4O.5"] != "note"


def test_imputed_mean_is_a_placeholder(rng):
    values = sample_values(rng, 40, decimals=2)
    values[::8] = np.delete(values, slice(None, None, 8)).mean().round(3)
    findings = find_warnings(create_table({"Hardness": values, "Test result": sample_values(rng, 40)}))
    assert findings.kind.tolist() == ["placeholder"] * 12


@pytest.mark.parametrize(
    ("usual", "variant", "is_reported"),
    [
        ("Sand coated", "sand-coated", True),
        ("Sandstone", "Sandtsone", True),
        ("CO", "Co", False),
        ("Chloride", "Chlorite", False),
        ("Methanol", "Ethanol", False),
        ("1-2", "12", False),
    ],
)
def test_category_spelling(rng, usual, variant, is_reported):
    categories = np.where(STUDY_INDICES % 2, usual, "other").astype(object)
    categories[7] = variant
    findings = find_warnings(create_table({"Medium": categories, "Test result": sample_values(rng, 40)}))
    expected = [("category-variant", "C9", usual)] if is_reported else []
    assert list(zip(findings.kind, findings.cell, findings.suggestion, strict=True)) == expected


def test_reference_number_of_two_papers_and_citation_without_its_number(rng):
    frame = create_table({"Test result": sample_values(rng, 40)})
    frame["Reference"] = [
        f"[{study + 1}] {name}" for study, name in zip(STUDY_INDICES, frame.Reference, strict=True)
    ]
    frame.loc[STUDY_INDICES == 9, "Reference"] = "[3] Zyskind 2026"
    frame.loc[95, "Reference"] = "Quillon et al. 1980"
    assert list_warnings(frame) == [("citation-variant", "A97"), ("reference-number-reused", "A56")]


def test_reference_number_of_several_papers_is_one_cause(rng):
    frame = create_table({"Test result": sample_values(rng, 40)})
    frame["Reference"] = [
        f"[{study + 1}] {name}" for study, name in zip(STUDY_INDICES, frame.Reference, strict=True)
    ]
    for study, citation in [(9, "Zyskind 2026"), (11, "Varnell 2021"), (14, "Obrecht 2019")]:
        frame.loc[study == STUDY_INDICES, "Reference"] = f"[3] {citation}"
    findings = fc.audit(frame).findings.query("kind == 'reference-number-reused'")
    assert findings.cell.tolist() == ["A56", "A68", "A86"]
    assert findings.cause.nunique() == 1


def test_identity_with_a_zero(rng):
    opening = np.where(STUDY_INDICES % 4, sample_values(rng, 900, 0.5, 0), 0)
    area = sample_values(rng, 6000, 0.4, 0)
    ratio = (opening / area).round(4)
    ratio[2] = 0.2
    ratio[8] = 0
    columns = {"Ao": opening, "Aw": area, "Ao/Aw": ratio, "Test result": sample_values(rng, 40)}
    assert list_warnings(create_table(columns)) == [("identity-broken", "E10"), ("identity-broken", "E4")]


def test_study_with_results_three_times_too_large(rng):
    size = sample_values(rng, 200, 0.5, 0)
    study_bias = rng.lognormal(0, 0.08, ROW_COUNT // STUDY_SIZE)[STUDY_INDICES]
    loads = 0.4 * size * study_bias * rng.lognormal(0, 0.05, ROW_COUNT)
    assert list_warnings(create_table({"Size (mm)": size, "Vu (kN)": loads.round(1)})) == []
    loads[STUDY_INDICES == 5] *= 2.8
    findings = find_warnings(create_table({"Size (mm)": size, "Vu (kN)": loads.round(1)}))
    assert list(zip(findings.kind, findings.row, strict=True)) == [
        ("unusual-study", row) for row in range(32, 38)
    ]
