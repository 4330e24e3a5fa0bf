"""Test the linkage of sources that share few columns, or state them in other units."""

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams
from frpcurate.linkage.label_parsing import parse_label, remove_common_remarks

BEAMS = generate_synthetic_beams(160)
A = BEAMS[:120]
B = BEAMS[40:].reset_index(drop=True)
NAMES = ["study", "specimen"]
EXPECTED_MATCHES = {(row + 2, row - 38) for row in range(40, 120)}


def get_matched_rows(result):
    matches = result.matches.query("status == 'match'")
    return set(zip(matches.a_row, matches.b_row, strict=True))


@pytest.mark.parametrize(
    ("text", "study", "expected"),
    [
        ("Doe et al. 1979, No. 1", "", ("Doe et al. 1979", "1")),
        ("Doe and Roe (2004) B-2", "", ("Doe and Roe (2004)", "B-2")),
        ("Doe and Roe No. 4", "Doe, J. and Roe, R. 2002", ("", "4")),
        ("Specimen_1", "Doe", ("", "1")),
        ("Poe_SW6-1", "Review 2008", ("Poe", "SW6-1")),
        ("SW 2000-1", "Doe", ("", "SW 2000-1")),
        ("Nominal", "Doe", ("", "Nominal")),
    ],
)
def test_label_is_separated_from_its_citation(text, study, expected):
    assert parse_label(text, study, known_authors={"poe"}) == expected


def test_table_wide_remarks_and_serial_numbers_are_removed_from_labels():
    labels = [f"W{index % 3} (Square) ({index + 50})" for index in range(30)]
    assert remove_common_remarks(labels)[:2] == ["W0", "W1"]
    assert remove_common_remarks(["A (1)", "A (2)", "B (East)"]) == ["A (1)", "A (2)", "B (East)"]


def test_names_alone_link_sources_without_a_common_column():
    labels = B.study + ", No. " + B.specimen + " (Rectangular)"
    b = B[["study", "Ef", "ffu", "tf"]].assign(specimen=labels)
    assert get_matched_rows(fc.compare(A[[*NAMES, "bw", "d", "fc", "Vf"]], b)) == EXPECTED_MATCHES


def test_thesis_and_paper_link_on_author_label_and_one_column():
    b = B[[*NAMES, "d", "Ef", "ffu"]].assign(study=B.study.str[:-4] + "2030")
    assert get_matched_rows(fc.compare(A[[*NAMES, "d", "fc", "Vf"]], b)) == EXPECTED_MATCHES


def test_stated_units_start_the_search_without_names():
    a = pd.DataFrame({"u (mm)": A.d, "v (MPa)": A.fc, "w (kN)": A.Vf, "x (MPa)": A.ffu})
    b = pd.DataFrame({"p (in)": B.d / 25.4, "q (psi)": B.fc * 145.038, "r (kip)": B.Vf / 4.44822})
    result = fc.compare(a, b.assign(**{"s (ksi)": B.ffu * 0.145038}).round(4))
    assert get_matched_rows(result) == EXPECTED_MATCHES


def test_exact_partner_is_preferred_to_a_proportional_one():
    b = B.drop(columns="d").assign(aaa=B.d * 0.8, zzz=B.d)
    assert fc.compare(A, b).columns.set_index("a_column").b_column["d"] == "zzz"


def test_length_does_not_align_with_a_ratio():
    a = A.rename(columns={"d": "depth (mm)"})
    b = B.drop(columns="d").assign(**{"h/t": B.d / 100})
    assert fc.compare(a, b).columns.set_index("a_column").basis["depth (mm)"] == "only in A"


def test_quotient_of_the_other_sources_columns_separates_unlabeled_rows():
    common_columns = ["Ef", "ffu", "tf", "wf_sf"]
    a = A[["bw", "d", "fc", "Vf", *common_columns]]
    b = B[common_columns].assign(**{"v/fc": (B.Vf * 1000 / (B.bw * B.d * B.fc)).round(6)})
    result = fc.compare(a, b)
    assert get_matched_rows(result) == EXPECTED_MATCHES
    assert "These relations also helped" in result._repr_html_()


@pytest.mark.parametrize("headers", [("T (°C)", "T (°F)"), ("temperature", "heat")])
def test_temperature_scales_are_converted(headers):
    celsius = BEAMS.index % 5 * 20.0 - 20
    a = A.assign(**{headers[0]: celsius[:120]})
    b = B.assign(**{headers[1]: celsius[40:] * 1.8 + 32})
    result = fc.compare(a, b)
    column = result.columns.set_index("a_column").loc[headers[0]]
    assert (column.factor, column.offset, column.agree) == pytest.approx((5 / 9, -160 / 9, 80))
    assert result.discrepancies.empty


def test_indistinguishable_siblings_are_paired_by_label_or_marked_ambiguous():
    a = A.copy()
    a.loc[41] = a.loc[40]
    b = pd.concat([a[40:], B[80:]], ignore_index=True)
    a.loc[[40, 41], "specimen"] = ["X_48E", "X_48W"]
    b.loc[[0, 1], "specimen"] = ["48 (West)", "48 (East)"]
    assert {(42, 3), (43, 2)} <= get_matched_rows(fc.compare(a, b))
    b.loc[[0, 1], "specimen"] = ["P", "Q"]
    siblings = fc.compare(a, b).matches.query("a_row in (42, 43)")
    assert siblings.status.tolist() == ["review", "review"]
    assert siblings.probability.max() < 0.6
    assert siblings.evidence.str.startswith("ambiguous").all()


def test_rows_listed_twice_under_one_label_are_not_ambiguous():
    b = pd.concat([B, B[:16]], ignore_index=True)
    result = fc.compare(A, b.assign(entry=np.arange(len(b)) * 7.5 + 1))
    assert result.summary()["pairs"][0]["shared"] == 80


def test_later_series_is_under_review_until_its_study_is_decided(tmp_path):
    b = B.copy()
    b.loc[:7, "study"] = later_study = b.study[0][:-4] + "2030"
    b.loc[:7, "Vf"] = (b.Vf[:8] * 1.13).round(1)
    series = {(row + 42, row + 2) for row in range(8)}
    result = fc.compare(A, b)
    assert get_matched_rows(result) == EXPECTED_MATCHES - series
    decisions = result.save(tmp_path / "out") / "decisions.yaml"
    decisions.write_text(decisions.read_text().replace("same: null", "same: false", 1))
    assert set(fc.compare(A, b, decisions=decisions).matches.status) == {"match"}
    decisions.write_text(f"studies: [{{same: true, a: {A.study[40]}, b: {later_study.upper()}}}]")
    assert get_matched_rows(fc.compare(A, b, decisions=decisions)) == EXPECTED_MATCHES


def test_too_few_columns_are_reported_as_such():
    page = fc.compare(A[["bw", "d", "a_d"]], B[["Ef", "ffu", "tf"]])._repr_html_()
    assert "cannot be linked" in page


def test_conventions_are_told_from_systematic_errors(tmp_path):
    a = A.copy()
    b = B.copy()
    b.loc[:7, "Vf"] = (b.Vf[:8] * 2.8).round(1)
    b.loc[8:15, "Vf"] *= 2
    b.loc[16:23, "fc"] = (b.fc[16:24] / 0.8).round(1)
    b.loc[32:55, "ffu"] = b.ffu[31]
    a.loc[[100, 101, 102], "tf"] = (0.165, 0, 0.36)
    b.loc[[60, 61, 62], "tf"] = (0.2, 0.3, 0.63)
    a.loc[103, "tf"] = b.loc[63, "tf"] = 0
    b.loc[60, "specimen"] = "Z9"
    result = fc.compare(a, b.rename(columns={"tf": "ply"}))
    cells = result.discrepancies.set_index(result.discrepancies.b_row - 2)
    assert cells.kind.iloc[0] == "systematic"
    assert (cells.kind == "systematic").sum() == 1
    assert sorted(result.systematic.b_row - 2) == list(range(8))
    assert set(cells.kind[np.arange(8, 24)]) == {"convention"}
    assert set(cells.looks_wrong[np.arange(32, 56)]) == {"B"}
    assert cells.kind[[60, 61, 62]].tolist() == ["unexplained", "unexplained", "typo"]
    page = (result.save(tmp_path / "out") / "report.html").read_text(encoding="utf-8")
    assert '<span class="aside">B: ply</span>' in page
    assert page.count("copied down over 3 studies") == 1
    assert "B5 in A, Z9 in B" in page


def test_report_shows_the_audit_of_raw_and_certified_sources(tmp_path):
    certified = fc.audit(A, schema="frp-shear").certify().save(tmp_path / "a")
    page = (fc.compare(certified, B).save(tmp_path / "out") / "report.html").read_text(encoding="utf-8")
    audit_section = page[page.rindex("The audit of the data") : page.rindex("The overlap")]
    assert audit_section.index(">yes<") < audit_section.index(">no<")
