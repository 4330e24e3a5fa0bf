"""Each check, through `audit`, on SYNTHETIC tables with one known error."""

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.planting import tables

D = "d (mm)"
H = "h (mm)"
B = "b (mm)"
FC = "fc (MPa)"
FY = "fy (MPa)"
ES = "Es (GPa)"
VU = "Vu (kN)"


@pytest.fixture(scope="module")
def clean_beams():
    return tables.generate_beams(np.random.default_rng(1), 240).frame


@pytest.fixture
def beams(clean_beams):
    return clean_beams.astype(object)


@pytest.fixture(scope="module")
def study_rows(clean_beams):
    """Return the rows of the first study that has six or more."""
    return next(
        rows.tolist()
        for rows in clean_beams.groupby("Reference", sort=False).indices.values()
        if len(rows) >= 6
    )


def find_warnings(cells):
    """Audit `cells`, and return its warnings and errors with their `row_index` and `header`."""
    findings = fc.audit(cells).findings.query("severity != 'note'")
    headers = [cells.columns[ord(cell[0]) - ord("A")] for cell in findings.cell]
    return findings.assign(row_index=findings.row - 2, header=headers).sort_values(["row_index", "cell"])


def list_locations(findings):
    return list(zip(findings.kind, findings.header, findings.row_index, strict=True))


def list_suggestions(findings):
    return findings.suggestion.astype(float).tolist()


@pytest.mark.parametrize("generate_table", tables.TABLE_GENERATORS)
def test_clean_table_with_replicates_has_no_warnings(generate_table):
    frame = generate_table(np.random.default_rng(1), 240).frame
    assert frame.Specimen.str.endswith("b").any()
    assert list_locations(find_warnings(frame)) == []


def test_rounded_duplicates_under_another_citation_share_a_cause_and_a_group(beams, study_rows):
    duplicates = beams.loc[study_rows[:4]].assign(Reference="Quillon 2026", Specimen=["Q1", "Q2", "Q3", "Q4"])
    duplicates[FC] = duplicates[FC].map(round)
    cells = pd.concat([beams, duplicates], ignore_index=True)
    findings = find_warnings(cells)
    assert list_locations(findings) == [("duplicate-row", "Specimen", index) for index in range(240, 244)]
    assert findings.cause.nunique() == 1
    assert findings.message.iloc[0].startswith(
        f"Repeats row {study_rows[0] + 2} ({beams.Reference[study_rows[0]]}):"
    )
    groups = fc.audit(cells).audit.rows.group
    assert groups[240] == groups[study_rows[0]]
    assert groups.nunique() == beams.Reference.nunique()


def test_duplicate_is_found_in_shuffled_rows(beams, study_rows):
    cells = pd.concat([beams, beams.loc[[study_rows[1]]].assign(Reference="Quillon 2026")])
    cells = cells.sample(frac=1, random_state=0)
    later_row = np.flatnonzero(cells.index == study_rows[1]).max()
    assert list_locations(find_warnings(cells.reset_index(drop=True))) == [
        ("duplicate-row", "Specimen", later_row)
    ]


def test_labeled_replicates_with_equal_results_are_not_duplicates(beams, study_rows):
    beams.iloc[study_rows[1], 2:] = beams.iloc[study_rows[0], 2:]
    assert list_locations(find_warnings(beams)) == []


def test_ratio_of_three_columns_is_discovered(beams, study_rows):
    expected = beams.loc[study_rows[2], "rho (%)"]
    beams.loc[study_rows[2], "rho (%)"] = round(expected * 1.25, 2)
    findings = find_warnings(beams)
    assert list_locations(findings) == [("identity-broken", "rho (%)", study_rows[2])]
    assert "100 * As (mm2) / (b (mm) * d (mm))" in findings.message.item()
    assert list_suggestions(findings) == [pytest.approx(expected, abs=0.006)]


def test_identity_violation_is_attributed_to_the_input_that_its_study_contradicts(beams, study_rows):
    expected = beams.loc[study_rows[2], B]
    beams.loc[study_rows[2], B] = expected + 70
    findings = find_warnings(beams)
    assert list_locations(findings) == [("identity-broken", B, study_rows[2])]
    assert list_suggestions(findings) == [pytest.approx(expected, rel=0.01)]


def test_sum_identity_is_discovered():
    mixes = tables.generate_mixes(np.random.default_rng(1), 240).frame
    expected = mixes.loc[100, "Binder (kg/m3)"]
    mixes.loc[100, "Binder (kg/m3)"] += 60
    findings = find_warnings(mixes)
    assert list_locations(findings) == [("identity-broken", "Binder (kg/m3)", 100)]
    assert list_suggestions(findings) == [expected]


def test_doubled_gain_over_control_is_reported(clean_beams, study_rows):
    gain = (clean_beams[VU] - (0.7 * clean_beams.groupby("Reference")[VU].transform("min")).round(1)).round(1)
    cells = clean_beams.assign(Gain=gain.mask(gain.index.isin(study_rows[:2]), 2 * gain))
    findings = find_warnings(cells)
    assert list_locations(findings) == [("identity-broken", "Gain", index) for index in study_rows[:2]]
    assert list_suggestions(findings) == pytest.approx(gain[study_rows[:2]].tolist())


@pytest.mark.parametrize(
    ("header", "factor", "unit"), [(ES, 1000, "MPa"), (FC, 145.038, "psi"), (VU, 1000, "N")]
)
def test_study_in_another_unit_is_reported_with_that_unit(beams, study_rows, header, factor, unit):
    expected = beams.loc[study_rows, header].tolist()
    beams.loc[study_rows, header] = [round(value * factor) for value in expected]
    findings = find_warnings(beams).query("kind != 'impossible'")
    assert list_locations(findings) == [("unit-slip", header, index) for index in study_rows]
    assert findings.cause.nunique() == 1
    assert f"in {unit}," in findings.message.iloc[0]
    assert list_suggestions(findings) == pytest.approx(expected, rel=1e-3)


def test_unit_error_in_a_fifth_of_the_studies_is_reported(beams):
    rows = beams.index[beams.Reference.isin(beams.Reference.unique()[::5])]
    beams.loc[rows, FC] = [round(value * 145.038, -1) for value in beams.loc[rows, FC]]
    assert find_warnings(beams).query("kind == 'unit-slip'").row_index.tolist() == rows.tolist()


def test_wrong_header_unit_is_reported_once(clean_beams):
    findings = find_warnings(clean_beams.assign(**{FY: (clean_beams[FY] * 145).round(-2)}))
    assert list_locations(findings) == [("unit-slip", FY, 0)]
    assert "yield strength in psi" in findings.message.item()


@pytest.mark.parametrize(("header", "factor"), [(FC, 10), (FY, 0.1), (VU, 10), (VU, 0.01)])
def test_misplaced_decimal_point_is_reported(beams, study_rows, header, factor):
    expected = beams.loc[study_rows[3], header]
    beams.loc[study_rows[3], header] = round(expected * factor, 6)
    findings = find_warnings(beams)
    assert list_locations(findings) == [("decimal-slip", header, study_rows[3])]
    assert list_suggestions(findings) == [pytest.approx(expected)]


def test_transposed_digits_are_reported(beams, study_rows):
    beams.loc[study_rows, FY] = 457
    beams.loc[study_rows[2], FY] = 475
    findings = find_warnings(beams)
    assert list_locations(findings) == [("typo", FY, study_rows[2])]
    assert list_suggestions(findings) == [457]


def test_fill_series_of_a_constant_is_reported(beams, study_rows):
    beams.loc[study_rows, ES] = 200
    beams.loc[study_rows[:4], ES] = [200, 201, 202, 203]
    findings = find_warnings(beams)
    assert list_locations(findings) == [("fill-series", ES, index) for index in study_rows[1:4]]
    assert list_suggestions(findings) == [200] * 3


def test_fill_series_of_a_citation_year_is_reported(beams, study_rows):
    beams.loc[study_rows[:5], "Reference"] = [f"Quillon {year}" for year in range(2001, 2006)]
    findings = find_warnings(beams)
    assert list_locations(findings) == [("fill-series", "Reference", index) for index in study_rows[1:5]]
    assert set(findings.suggestion) == {"Quillon 2001"}


def test_serial_numbers_counts_and_planned_steps_are_not_fill_series(beams, study_rows):
    cells = beams.assign(No=range(1, 241), Layers=1, Level=2.5)
    cells.loc[study_rows[:3], "Layers"] = [1, 2, 3]
    cells.loc[study_rows[:3], "Level"] = [1.5, 2.5, 3.5]
    assert list_locations(find_warnings(cells)) == []


@pytest.mark.parametrize("marker", [0, -1, -999, 9999])
def test_numeric_placeholder_is_reported(beams, study_rows, marker):
    beams.loc[study_rows[:2], FC] = marker
    findings = find_warnings(beams).query("severity == 'warning'")
    assert list_locations(findings) == [("placeholder", FC, index) for index in study_rows[:2]]


def test_zero_of_an_absent_part_is_not_a_placeholder(clean_beams):
    has_stirrups = pd.factorize(clean_beams.Reference)[0] % 3 > 0
    cells = clean_beams.assign(
        rho_v=has_stirrups * clean_beams["dg (mm)"] / 5000, fyv=has_stirrups * (clean_beams[FY] // 7 * 5)
    )
    assert "placeholder" not in set(find_warnings(cells).kind)


@pytest.mark.parametrize(
    ("raw_text", "expected"),
    [
        ("3O.5", "30.5"),
        ("30..5", "30.5"),
        ("30.5*", "30.5"),
        ("2019-05-30", "30.5"),
        ("30?", ""),
        ("#DIV/0!", ""),
    ],
)
def test_text_in_a_numeric_column_is_reported(beams, raw_text, expected):
    beams.loc[50, FC] = raw_text
    findings = find_warnings(beams)
    assert list_locations(findings) == [("text-in-number", FC, 50)]
    assert findings.suggestion.fillna("").item() == expected


@pytest.mark.parametrize("row_count", [1, 6])
def test_swapped_values_are_reported_in_both_columns(beams, study_rows, row_count):
    rows = study_rows[:row_count]
    beams.loc[rows, [FY, ES]] = beams.loc[rows, [ES, FY]].to_numpy()
    findings = find_warnings(beams).query("kind != 'impossible'")
    assert list_locations(findings) == [
        ("swapped-columns", header, index) for index in rows for header in (FY, ES)
    ]
    assert list_suggestions(findings)[:2] == beams.loc[rows[0], [ES, FY]].tolist()


def test_run_copied_from_the_adjacent_column_is_reported(beams, study_rows):
    beams = beams.drop(columns="rho (%)")
    rows = list(range(study_rows[-1] - 3, study_rows[-1] + 16))
    beams.loc[rows, B] = beams.loc[rows, H]
    assert list_locations(find_warnings(beams)) == [("copied-column", B, index) for index in rows]


def test_empty_cell_in_a_complete_column_is_reported(beams):
    beams.loc[50, FY] = None
    beams.loc[60, FC] = "NA"
    assert list_locations(find_warnings(beams)) == [("missing", FY, 50)]


@pytest.mark.parametrize("label", ["2019-01-02", "2-Jan", "1/2/2019", "43467", "1月2日"])
def test_date_label_is_reported(beams, label):
    beams.loc[50, "Specimen"] = label
    findings = find_warnings(beams)
    assert list_locations(findings) == [("date-mangled-label", "Specimen", 50)]
    assert "1-2 or 2-1" in findings.message.item()


def test_five_digit_labels_are_not_dates(beams):
    assert (
        list_locations(find_warnings(beams.assign(Specimen=[str(43000 + 7 * index) for index in range(240)])))
        == []
    )


@pytest.mark.parametrize(
    ("raw_text", "expected"), [("\u041210", "B10"), ("B1O", "B10"), ("B\u200b10", "B10")]
)
def test_homoglyph_is_reported(beams, study_rows, raw_text, expected):
    beams.loc[study_rows, "Specimen"] = [
        raw_text,
        *(f"B{11 + index}" for index in range(len(study_rows) - 1)),
    ]
    findings = find_warnings(beams)
    assert list_locations(findings) == [("look-alike-letter", "Specimen", study_rows[0])]
    assert findings.suggestion.item() == expected


def test_cyrillic_words_and_greek_symbols_are_not_reported(beams, study_rows):
    beams.loc[study_rows[:2], "Specimen"] = ["\u0411\u0430\u043b\u043a\u0430 1", "B-\u03a612"]
    assert list_locations(find_warnings(beams)) == []


@pytest.mark.parametrize(
    "variant",
    ["Quillonne & Ash (2001)", "Quilonne and Ash 2001", "Quillonne et al. 2001", "QUILLONNE and Ash 2001"],
)
def test_citation_variant_is_reported(beams, study_rows, variant):
    beams.loc[study_rows, "Reference"] = "Quillonne and Ash 2001"
    beams.loc[study_rows[-2:], "Reference"] = variant
    findings = find_warnings(beams)
    assert list_locations(findings) == [("citation-variant", "Reference", index) for index in study_rows[-2:]]
    assert set(findings.suggestion) == {"Quillonne and Ash 2001"}


@pytest.mark.parametrize(
    "names",
    [("Zhang 2005", "Zhong 2005"), ("Quillon 2005a", "Quillon 2005b"), ("Tan et al. [3]", "Tan et al. [4]")],
)
def test_similar_citations_of_different_studies_are_not_reported(beams, names):
    renamed = dict(zip(beams.Reference.unique()[[2, 9]], names, strict=True))
    assert list_locations(find_warnings(beams.assign(Reference=beams.Reference.replace(renamed)))) == []


def test_reference_number_that_duplicates_a_named_study_is_a_variant(beams, study_rows):
    findings = find_warnings(
        pd.concat([beams, beams.loc[study_rows].assign(Reference="[12]")], ignore_index=True)
    )
    assert set(findings.query("kind == 'citation-variant'").suggestion) == {beams.Reference[study_rows[0]]}


@pytest.mark.parametrize(("header", "expected_exit_code"), [(ES, 1), ("Es", 0)])
def test_value_outside_glossary_limits_is_an_error_only_if_the_unit_is_declared(
    beams, cli, tmp_path, header, expected_exit_code
):
    beams.loc[50, ES] = 450
    beams = beams.rename(columns={ES: header})
    assert ("impossible", header, 50) in list_locations(find_warnings(beams))
    beams.to_csv(tmp_path / "beams.csv", index=False)
    assert cli("audit", tmp_path / "beams.csv", "--out", tmp_path / "out").exit_code == expected_exit_code


def test_glossary_symbol_with_other_values_does_not_match_the_quantity(clean_beams):
    cells = clean_beams.assign(nu=(clean_beams[FY] * 3).round(-1))
    assert "impossible" not in set(find_warnings(cells).kind)


def test_effective_depth_above_overall_depth_is_reported(beams, study_rows):
    beams.loc[study_rows[1], H] = round(0.7 * beams.loc[study_rows[1], D])
    assert list_locations(find_warnings(beams)) == [("impossible", H, study_rows[1])]


def test_negative_value_of_an_unknown_quantity_is_reported():
    joints = tables.generate_joints(np.random.default_rng(1), 240).frame
    joints.loc[70, "Timber"] *= -1
    findings = find_warnings(joints)
    assert list_locations(findings) == [("impossible", "Timber", 70)]
    assert list_suggestions(findings) == [-joints.Timber[70]]
