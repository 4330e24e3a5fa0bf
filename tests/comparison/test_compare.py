"""Test the comparison of databases, through the API and the command line."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams

TRUTH = json.loads(fc.example("shear-a").with_name("shear-truth.json").read_text())["shared"]
BEAMS = generate_synthetic_beams(400)
EXPECTED_MATCHES = {(row + 2, row - 158) for row in range(160, 240)}
NUMBER_COLUMNS = ["bw", "d", "a_d", "fc", "Ef", "ffu", "tf", "Vf"]


def create_overlapping_tables():
    """Return two tables that share rows 160 to 239. The second has other citation and label styles."""
    a = BEAMS[:240].copy()
    b = BEAMS[160:].reset_index(drop=True)
    b["study"] = b.study.str.replace(r" et al\. (\d+)", r" (\1)", regex=True)
    b["specimen"] = b.specimen.str.replace("B", "b-")
    return a, b


def get_matched_rows(result):
    """Return the spreadsheet row numbers of the matches of `result`."""
    matches = result.matches.query("status == 'match'")
    return set(zip(matches.a_row, matches.b_row, strict=True))


@pytest.fixture(scope="module")
def raw_comparison():
    return fc.compare(fc.example("shear-a"), fc.example("shear-b"))


@pytest.fixture(scope="module")
def comparison_with_errors():
    """Compare two tables with one injected discrepancy of each kind."""
    a, b = create_overlapping_tables()
    a.loc[[160, 170], "Vf"] = (57.3, 81.4)
    b.loc[[0, 10], "Vf"] = (75.3, 814)
    b.loc[:63, "fc"] = (b.fc[:64] / 0.8).round(2)
    b.loc[20, "Ef"] /= 1000
    b.loc[30, ["bw", "d"]] = b.loc[30, ["d", "bw"]].to_numpy()
    b.loc[40, "ffu"] = np.nan
    a.loc[210, "a_d"] = 2.74
    b.loc[50, "a_d"] = 2.7
    b.loc[60, "ffu"] = round(b.ffu[60] * 1.637)
    b.loc[72:79, "d"] += 25
    return fc.compare(a, b)


def test_overlap_and_transcription_errors_of_the_examples_are_recovered(shear_a, shear_b):
    result = fc.compare(shear_a, shear_b)
    assert get_matched_rows(result) == {(int(a), b) for a, b in TRUTH["b_row_of_a_row"].items()}
    columns = result.columns.set_index("a_column")
    for name, sd in TRUTH["log_sd"].items():
        assert columns.log_sd[shear_a.audit.table.origins[name].header] == pytest.approx(sd, abs=1e-4)
    expected = ks_2samp(shear_a.table.fc, shear_b.table.fc)
    fc_row = columns.loc[shear_a.audit.table.origins["fc"].header]
    assert fc_row.ks_distance == pytest.approx(expected.statistic)
    assert fc_row.ks_p_value == pytest.approx(expected.pvalue, rel=0.2, abs=1e-3)


def test_recovered_code_rule_certifies(raw_comparison, shear_a, tmp_path):
    codes = raw_comparison.codes.set_index("code")
    assert codes.meaning.to_dict() == {"1": "U", "2": "SB", "3": "FW"}
    assert codes.set_index("meaning").purity.to_dict() == pytest.approx(TRUTH["code_purity"], abs=0.01)
    rules = tmp_path / "rules.yaml"
    rules.write_text(re.sub(r"config: .*", codes.rule["1"], shear_a.audit.rules_text), encoding="utf-8")
    recertified = fc.audit(fc.example("shear-a"), rules=rules).certify(quarantine=True)
    assert recertified.table.config.tolist() == shear_a.table.config.tolist()
    assert raw_comparison.summary()["synthetic"]


def test_columns_and_units_are_found_from_values_alone():
    a, b = (table[NUMBER_COLUMNS] for table in create_overlapping_tables())
    b = b.assign(d=b.d / 25.4, Ef=b.Ef / 1000, Vf=b.Vf * 1000).set_axis([f"x{i}" for i in range(8)], axis=1)
    result = fc.compare(a, b[b.columns[::-1]])
    columns = result.columns.set_index("b_column").loc[b.columns]
    assert columns.a_column.tolist() == NUMBER_COLUMNS
    assert columns.factor.tolist() == pytest.approx([1, 25.4, 1, 1, 1000, 1, 1, 0.001])
    assert get_matched_rows(result) == EXPECTED_MATCHES


def test_reference_numbers_are_matched_by_their_specimens():
    a, b = create_overlapping_tables()
    b["study"] = [f"[{row // 8 + 1}]" for row in b.index]
    studies = fc.compare(a, b.drop(columns="specimen")).studies
    assert dict(zip(studies.b_study, studies.a_study, strict=True)) == {
        f"[{n + 1}]": a.study[160 + 8 * n] for n in range(10)
    }
    assert set(studies.basis) == {"specimens"}


@pytest.mark.parametrize("dropped_columns", [[], ["study", "specimen"]])
def test_matches_are_independent_of_row_and_source_order(dropped_columns):
    a, b = (table.drop(columns=dropped_columns) for table in create_overlapping_tables())
    b[NUMBER_COLUMNS] = (
        b[NUMBER_COLUMNS] * np.random.default_rng(0).lognormal(0, 0.01, b[NUMBER_COLUMNS].shape)
    ).round(3)
    first = fc.compare(a, b).matches
    a = a.sample(frac=1, random_state=1)
    b = b.sample(frac=1, random_state=2)
    second = fc.compare(b, a).matches
    swapped_matches = zip(
        a.index[second.b_row - 2] + 2, b.index[second.a_row - 2] + 2, second.probability, strict=True
    )
    assert set(swapped_matches) == set(zip(first.a_row, first.b_row, first.probability, strict=True))
    assert len(first) > 70


def test_duplicate_row_does_not_match_a_neighbor_of_its_partner():
    a, b = create_overlapping_tables()
    b.loc[1] = b.loc[0]
    b.loc[1, "study"] = "Review 2031"
    result = fc.compare(a, b)
    assert get_matched_rows(result) == EXPECTED_MATCHES - {(163, 3)} | {(162, 3)}
    assert result.summary()["pairs"][0]["shared"] == 79
    assert result.matches.evidence.str.contains("duplicate entry").sum() == 1


def test_each_kind_of_discrepancy_is_classified(comparison_with_errors):
    cells = comparison_with_errors.discrepancies
    kinds = dict(zip(zip(cells.b_row - 2, cells.column, strict=True), cells.kind, strict=True))
    assert kinds == {
        (0, "Vf"): "typo",
        (10, "Vf"): "decimal-slip",
        (20, "Ef"): "unit",
        (30, "bw"): "swapped",
        (30, "d"): "swapped",
        (40, "ffu"): "missing",
        (50, "a_d"): "rounding",
        (60, "ffu"): "unexplained",
        **{(row, "fc"): "convention" for row in range(64)},
        (72, "d"): "systematic",
    }
    assert cells.column[:2].tolist() == ["Vf", "Vf"]
    attributed = cells[cells.kind.isin(["unit", "swapped"]) | (cells.b_row == 62) & (cells.column == "ffu")]
    assert set(attributed.looks_wrong) == {"B"}
    assert attributed.why.str.len().min() > 10


def test_the_report_states_a_convention_once(comparison_with_errors, tmp_path):
    page = (comparison_with_errors.save(tmp_path / "out") / "report.html").read_text(encoding="utf-8")
    assert page.count("is 0.8 of") == 1
    assert "80% of the shared specimens" in page and page.count("A is 0.953 of B in 8 rows") == 1
    assert "&lt;span" not in page


def test_user_text_is_escaped_in_html_and_csv(tmp_path):
    a, b = create_overlapping_tables()
    a.loc[160:167, "study"] = "=cmd <script>x</script> 2001"
    a.loc[160, "Vf"] = 999.9
    a, b = (table.rename(columns={"fc": '<img src="x">'}) for table in (a, b))
    output_directory = fc.compare(a, b).save(tmp_path / "out")
    page = (output_directory / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page and "<img src" not in page
    assert "\"'=cmd" in (output_directory / "matches.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "create_unrelated", [lambda: generate_synthetic_beams(240, seed=9), lambda: fc.example("bond")]
)
def test_unrelated_databases_give_no_matches(cli, tmp_path, create_unrelated):
    a = tmp_path / "a.csv"
    b = create_unrelated()
    BEAMS.to_csv(a, index=False)
    if isinstance(b, pd.DataFrame):
        b.to_csv(tmp_path / "b.csv", index=False)
        b = tmp_path / "b.csv"
    process = cli("compare", a, b, "--out", tmp_path / "out")
    assert process.exit_code == 0 and "share no specimens" in process.stdout
    assert pd.read_csv(tmp_path / "out" / "matches.csv").empty
    assert pd.read_csv(tmp_path / "out" / "discrepancies.csv").empty


def test_two_versions_give_a_list_of_changes(tmp_path):
    new = BEAMS[:101].drop(index=7).assign(cover=lambda t: t.index % 7 * 5.0 + 20)
    new.loc[20, "fc"] = 88.8
    new.loc[30, "specimen"] = "renamed"
    result = fc.compare(BEAMS[:100], new.sample(frac=1, random_state=0))
    changes = result.changes.fillna({"column": "", "specimen": "", "after": ""})
    assert set(zip(changes.change, changes.specimen, changes.column, changes.after, strict=True)) == {
        ("column added", "", "cover", ""),
        ("removed", "B8", "", ""),
        ("added", "B5", "", ""),
        ("changed", "B5", "fc", "88.8"),
        ("changed", "renamed", "specimen", "renamed"),
    }
    assert "1 row removed" in (result.save(tmp_path / "out") / "report.html").read_text(encoding="utf-8")
    assert fc.compare(*create_overlapping_tables()).changes is None


def test_decisions_apply_after_the_rows_are_sorted(cli, tmp_path):
    a, b = create_overlapping_tables()
    # Two replicates in B, equally similar to A's row.
    b.loc[1] = b.loc[0]
    b.loc[[0, 1], "Vf"] = (b.Vf[0] * np.array([1.03, 0.97])).round(2)
    files = (tmp_path / "a.csv", tmp_path / "b.csv")
    output_directory = tmp_path / "out"
    a.to_csv(files[0], index=False)
    b.to_csv(files[1], index=False)
    assert "to review" in cli("compare", *files, "--out", output_directory).stdout
    under_review = pd.read_csv(output_directory / "matches.csv").query("status == 'review'")
    template = (output_directory / "decisions.yaml").read_text(encoding="utf-8")
    b[::-1].to_csv(files[1], index=False)
    pairs = {
        (a_row, len(b) + 3 - b_row)
        for a_row, b_row in zip(under_review.a_row, under_review.b_row, strict=True)
    }
    for decision in ("true", "false"):
        (output_directory / "decisions.yaml").write_text(
            template.replace("same: null", f"same: {decision}"), encoding="utf-8"
        )
        assert cli("compare", *files, "--out", output_directory).exit_code == 0
        matches = pd.read_csv(output_directory / "matches.csv").set_index(["a_row", "b_row"])
        assert {matches.status.get(pair) for pair in pairs} == {"match" if decision == "true" else None}
        assert f"same: {decision}" in (output_directory / "decisions.yaml").read_text(encoding="utf-8")


def test_decisions_that_are_stale_ambiguous_or_about_columns(tmp_path):
    a, b = create_overlapping_tables()
    decisions = tmp_path / "decisions.yaml"
    decisions.write_text(
        "columns: [{a: ffu, b: ffu, same: false}]\n"
        "pairs: [{same: true, a: {specimen: gone}, b: {specimen: b-1}}]"
    )
    result = fc.compare(a, b[:8], decisions=decisions)
    assert result.summary()["unused_decisions"] == ["gone with b-1"]
    assert result.columns.set_index("a_column").basis["ffu"] == "only in A"
    decisions.write_text("pairs: [{same: true, a: {specimen: B1}, b: {specimen: b-1}}]")
    with pytest.raises(fc.FrpcurateError, match="fits 30 rows"):
        fc.compare(a, b, decisions=decisions)


@pytest.mark.parametrize(
    "selector",
    [
        "{{study: {study}, specimen: b1}}",
        "{{study: '  {study} ', specimen: B1, source: dataframe (1)}}",
        "{{study: {study}, values: {{vf: {load}, config: {config}}}}}",
    ],
)
def test_row_selector_ignores_letter_case_and_spacing(tmp_path, selector):
    a, b = create_overlapping_tables()
    a_selector = selector.format(
        study=a.study[160].upper().replace(" ", "  "), load=a.Vf[160], config=a.config[160].lower()
    )
    decisions = tmp_path / "decisions.yaml"
    decisions.write_text(f"pairs: [{{same: false, a: {a_selector}, b: {{specimen: B-1, occurrence: 1}}}}]")
    result = fc.compare(a, b, decisions=decisions)
    assert result.summary()["unused_decisions"] == []
    assert get_matched_rows(result) == EXPECTED_MATCHES - {(162, 2)}


def test_exact_row_selector_distinguishes_labels_that_differ_only_in_case(tmp_path):
    table = BEAMS[:80].copy()
    table.loc[1, "specimen"] = "b1"
    selector = f"{{study: {table.study[1]}, specimen: b1}}"
    decisions = tmp_path / "decisions.yaml"
    decisions.write_text(f"pairs: [{{same: false, a: {selector}, b: {selector}}}]")
    result = fc.compare(table, table, decisions=decisions)
    assert get_matched_rows(result) == {(row, row) for row in range(2, 82)} - {(3, 3)}


def test_sql_in_headers_studies_and_labels_is_data():
    sql = "'); DROP TABLE pairs; --"
    a, b = (table.rename(columns={"fc": f'fc" {sql}'}) for table in create_overlapping_tables())
    a.loc[160:167, "study"] = f"Doe 2001 {sql}"
    a.loc[160, "specimen"] = sql
    result = fc.compare(a, b)
    assert get_matched_rows(result) == EXPECTED_MATCHES
    assert result.studies.set_index("a_study").shared[f"Doe 2001 {sql}"] == 8
    assert result.columns.set_index("a_column").agree[f'fc" {sql}'] == 80


def test_extreme_value_does_not_abort_the_agreement_query():
    a, b = create_overlapping_tables()
    b["ffu"] = b.ffu.astype(float)
    b.loc[3, "ffu"] = 1e200
    agreement = fc.compare(a, b).columns.set_index("a_column").loc["ffu"]
    assert (agreement.compared, agreement.agree) == (80, 79)


def test_three_sources_get_a_directory_for_each_pair(cli, tmp_path):
    files = [tmp_path / f"{name}.csv" for name in "xyz"]
    for file, table in zip(files, (*create_overlapping_tables(), BEAMS[360:]), strict=True):
        table.to_csv(file, index=False)
    process = cli("compare", *files, "--out", tmp_path / "out", "--json")
    assert [pair["shared"] for pair in json.loads(process.stdout)["pairs"]] == [80, 0, 40]
    assert len(pd.read_csv(tmp_path / "out" / "3-y-z" / "matches.csv")) == 40
    assert "1-x-y/report.html" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_few_rows_are_found_in_a_large_table():
    assert get_matched_rows(fc.compare(BEAMS, BEAMS[100:103])) == {(102, 2), (103, 3), (104, 4)}
    assert get_matched_rows(fc.compare(BEAMS[:1], BEAMS[:1])) == {(2, 2)}


def test_invalid_sources_exit_with_an_error_message(cli, tmp_path):
    single_source = cli("compare", fc.example("shear-a"), "--out", tmp_path / "out")
    assert single_source.exit_code == 2
    assert "two or more" in single_source.stderr
    (tmp_path / "empty").mkdir()
    empty_directory = cli("compare", tmp_path / "empty", fc.example("shear-a"), "--out", tmp_path / "out")
    assert empty_directory.exit_code == 2
    assert "not the directory of an audit" in empty_directory.stderr


def test_raw_punching_files_show_the_known_convention_and_errors(shared):
    result = fc.compare(*(shared / "real" / "punching" / name for name in ("aci445.xlsx", "siburg.xlsx")))
    columns = result.columns.set_index("b_column")
    assert columns.a_column["fcm,cyl"].startswith("f1c")
    assert result._repr_html_().count("is 0.95 of B&amp;#39;s") == 1
    top = result.discrepancies.head(5)
    assert {(1356, 1060), (186, 165)} <= set(zip(top.a_value, top.b_value, strict=True))
