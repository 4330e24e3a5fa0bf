"""Test the merge of certified databases."""

import json

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams

TRUTH = json.loads(fc.example("shear-a").with_name("shear-truth.json").read_text())["shared"]
BEAMS = generate_synthetic_beams(240)


def certify_table(table):
    return fc.audit(table, schema="frp-shear").certify()


@pytest.fixture(scope="module")
def merged(shear_a, shear_b):
    return fc.merge(shear_a, shear_b)


def test_each_specimen_occurs_once_under_one_study(merged, shear_a, shear_b):
    assert len(merged) == len(shear_a) + len(shear_b) - TRUTH["beams"]
    provenance = merged.provenance
    table = merged.table
    assert len(provenance) == len(shear_a) + len(shear_b)
    merged_rows = provenance.set_index(["source", "row"]).merged_row
    assert all(
        merged_rows["shear-a", int(a)] == merged_rows["shear-b", b]
        for a, b in TRUTH["b_row_of_a_row"].items()
    )
    assert provenance.groupby(["source", "study"]).merged_study.nunique().max() == 1
    kept = provenance[provenance.kept]
    assert table.row.iloc[kept.merged_row - 2].tolist() == kept.row.tolist()
    assert table.Vf[table.source == "shear-a"].tolist() == shear_a.table.Vf.tolist()
    assert merged.synthetic


def test_transcription_errors_and_groups_round_trip(merged, tmp_path):
    loaded = fc.load(merged.save(tmp_path / "merged"))
    log_stds = {name: loaded.transcription_error[name]["log"] for name in TRUTH["log_sd"]}
    assert log_stds == pytest.approx(TRUTH["log_sd"], abs=1e-4)
    assert loaded.transcription_error["a_d"]["linear"] > loaded.transcription_error["bw"]["linear"] == 0
    assert loaded.table.group.tolist() == merged.table.group.tolist()
    assert (pd.read_csv(tmp_path / "merged" / "conflicts.csv").column == "Vf").sum() > 0


def test_first_source_takes_precedence_and_its_empty_cells_are_filled():
    a = BEAMS[:160].copy()
    b = BEAMS[80:].copy()
    row = a.index[80:][a.rho_sv[80:] > 0][0]
    a.loc[row, "fyv"] = np.nan
    b.loc[row, "fc"] = 61.2
    a = certify_table(a)
    b = certify_table(b)
    a_first = fc.merge(a, b)
    b_first = fc.merge(b, a)
    assert a_first.table.loc[row, ["fc", "fyv"]].tolist() == BEAMS.loc[row, ["fc", "fyv"]].tolist()
    assert b_first.table.fc[row - 80] == 61.2
    assert a_first.ledger.column.tolist() == ["fyv"]
    assert a_first.conflicts.column.tolist() == ["fc"]


def test_one_reference_number_in_two_sources_is_two_studies():
    a, b = (
        part.assign(study=[f"[{n // 8 + 1}]" for n in range(len(part))]) for part in (BEAMS[:96], BEAMS[80:])
    )
    table = fc.merge(certify_table(a), certify_table(b)).table
    assert len(table) == 240
    assert table.study.nunique() == table.group.nunique() == 30


def test_study_that_overlaps_several_studies_joins_their_groups():
    b = BEAMS[:20].assign(study="Review 2031")
    table = fc.merge(certify_table(BEAMS.drop(index=[18, 19])), certify_table(b)).table
    assert len(table) == 240
    assert table.group[table.study.isin(BEAMS.study[:24])].nunique() == 1
    assert "Review 2031" not in set(table.study)


def test_three_sources_and_a_merge_of_a_merge(cli, tmp_path):
    directories = [
        certify_table(BEAMS[start : start + 120]).save(tmp_path / str(start)) for start in (0, 60, 120)
    ]
    process = cli("merge", *directories, "--out", tmp_path / "all", "--json")
    assert json.loads(process.stdout)["specimens"] == 240
    remerged = fc.merge(tmp_path / "all", directories[1])
    assert remerged.table.Vf.tolist() == BEAMS.Vf.tolist()


def test_non_match_decision_keeps_both_rows(tmp_path):
    selector = f"{{study: {BEAMS.study[8]}, specimen: B1}}"
    (tmp_path / "decisions.yaml").write_text(f"pairs: [{{same: false, a: {selector}, b: {selector}}}]")
    assert len(fc.merge(certify_table(BEAMS[:80]), certify_table(BEAMS[:80]), decisions=tmp_path)) == 81


def test_only_certified_sources_of_one_schema_merge(cli, shear_a, tmp_path):
    process = cli("merge", fc.example("shear-a"), fc.example("shear-b"), "--out", tmp_path / "out")
    assert process.exit_code == 2
    assert "not certified" in process.stderr
    with pytest.raises(fc.FrpcurateError, match="different columns"):
        fc.merge(shear_a, fc.audit(fc.example("bond"), rules="bond").certify())


def assert_last_study_is_kept_twice(repeated_study):
    """Merge BEAMS[:80] with a table in which `repeated_study` replaces the last study."""
    table = fc.merge(
        certify_table(BEAMS[:80]), certify_table(pd.concat([BEAMS[40:72], repeated_study]))
    ).table
    assert len(table) == 88
    assert set(repeated_study.Vf) <= set(table.Vf)


@pytest.mark.parametrize(
    ("citation", "factors"),
    [
        ("Other 2031", [1.1, 0.9, 1.2, 0.85, 1.15, 0.8, 1.001, 1.12]),
        (BEAMS.study[72][:-4] + "2031", 1.1),
        ("[12]", 2),
    ],
)
def test_another_series_of_the_same_design_is_kept(citation, factors):
    series = BEAMS[72:80]
    assert_last_study_is_kept_twice(series.assign(study=citation, Vf=(series.Vf * factors).round(1)))


def test_series_under_one_citation_with_other_results_is_kept():
    series = BEAMS[72:80]
    assert_last_study_is_kept_twice(series.assign(Vf=(series.Vf * np.linspace(0.7, 0.9, 8)).round(1)))


@pytest.mark.parametrize("condition", [{"alpha": 60}, {"exposure": "wet"}])
def test_different_condition_and_result_are_kept_until_decided(condition, tmp_path):
    a = BEAMS[:80].assign(exposure="dry")
    b = a[40:].copy()
    b.loc[50, [*condition, "Vf"]] = [*condition.values(), round(b.Vf[50] * 0.85, 1)]
    sources = [certify_table(a), certify_table(b)]
    table = fc.merge(*sources).table
    assert len(table) == 81
    assert table.group[50] == table.group[80]
    decisions = fc.compare(*sources).save(tmp_path / "compared") / "decisions.yaml"
    decisions.write_text(decisions.read_text().replace("same: null", "same: true"))
    assert len(fc.merge(*sources, decisions=decisions)) == 80


@pytest.mark.parametrize("is_ours_first", [True, False])
def test_corrected_cells_take_precedence_and_keep_the_identities(is_ours_first, tmp_path):
    theirs = BEAMS[:80].copy()
    theirs.loc[5, ["tf", "rho_f"]] *= 2
    theirs.loc[5, "a_d"] += 0.2
    ours = BEAMS[:80].copy()
    ours.loc[5, "tf"] = 9
    rules = tmp_path / "ours.yaml"
    decision = (
        f"study: {BEAMS.study[5]}, specimen: {BEAMS.specimen[5]}, column: tf, was: 9, now: {BEAMS.tf[5]}"
    )
    rules.write_text(f"schema: frp-shear\ndecisions:\n  - {{{decision}, why: Table 2}}\n")
    sources = [fc.audit(ours, rules=rules).certify(), certify_table(theirs)]
    result = fc.merge(*(sources if is_ours_first else sources[::-1]))
    loaded = fc.load(result.save(tmp_path / "merged"))
    assert len(loaded) == 80
    row = loaded.table.loc[5]
    assert (row.tf, row.rho_f) == (BEAMS.tf[5], BEAMS.rho_f[5])
    assert row.a_d == (ours if is_ours_first else theirs).a_d[5]
    copied_columns = loaded.ledger.column[loaded.ledger.why.str.contains("a decision settles it")]
    assert set(copied_columns) == (set() if is_ours_first else {"tf", "rho_f"})


def test_a_correction_leaves_the_columns_of_an_unrelated_constraint(write):
    schema = write(
        "schema.yaml",
        "name: beams\n"
        "columns: {bw: {}, d: {}, fc: {}, Ef: {}, tf: {}, span: {required: false}, Vf: {role: target}}\n"
        "constraints:\n"
        "  - {column: tf, holds: tf < bw, why: a sheet is thin}\n"
        "  - {column: d, holds: d < span, why: a beam is slender}\n",
    )
    first = BEAMS.loc[:79, ["study", "specimen", "bw", "d", "fc", "Ef", "tf", "Vf"]].assign(span=5000.0)
    second = first.assign(span=np.nan)
    selector = f"study: {BEAMS.study[5]}, specimen: {BEAMS.specimen[5]}"
    decision = f"{selector}, column: tf, was: {BEAMS.tf[5]}, now: 0.123"
    rules = write("rules.yaml", f"schema: schema.yaml\ndecisions: [{{{decision}}}]")
    sources = [fc.audit(first, schema=schema), fc.audit(second, rules=rules)]
    row = fc.merge(*(source.certify() for source in sources)).table.loc[5]
    assert (row.tf, row.span) == (0.123, 5000)


@pytest.mark.parametrize(("second_span", "expected"), [(4000, (150, 4000)), (140, (150, 5000))])
def test_corrections_of_linked_columns_are_combined_if_the_constraint_holds(second_span, expected, write):
    write(
        "schema.yaml",
        "name: beams\n"
        "columns: {bw: {}, d: {}, fc: {}, Ef: {}, tf: {}, span: {}, Vf: {role: target}}\n"
        "constraints: [{column: d, holds: d < span, why: a beam is slender}]\n",
    )
    beams = BEAMS.loc[:79, ["study", "specimen", "bw", "d", "fc", "Ef", "tf", "Vf"]].assign(span=5000.0)
    beams.loc[5, "d"] = 130
    selector = f"study: {BEAMS.study[5]}, specimen: {BEAMS.specimen[5]}"
    edits = ["column: d, was: 130, now: 150", f"column: span, was: 5000, now: {second_span}"]
    sources = []
    for index, edit in enumerate(edits):
        rules = write(f"rules-{index}.yaml", f"schema: schema.yaml\ndecisions: [{{{selector}, {edit}}}]")
        sources.append(fc.audit(beams, rules=rules).certify())
    row = fc.merge(*sources).table.loc[5]
    assert (row.d, row.span) == expected


def test_a_correction_keeps_a_linked_value_that_its_source_lacks(write):
    schema = write(
        "schema.yaml",
        "name: beams\n"
        "columns: {bw: {}, d: {}, fc: {}, Ef: {}, tf: {}, span: {required: false}, Vf: {role: target}}\n"
        "constraints: [{column: d, holds: d < span, why: a beam is slender}]\n",
    )
    first = BEAMS.loc[:79, ["study", "specimen", "bw", "d", "fc", "Ef", "tf", "Vf"]].assign(span=5000.0)
    selector = f"study: {BEAMS.study[5]}, specimen: {BEAMS.specimen[5]}"
    decision = f"{selector}, column: d, was: {BEAMS.d[5]}, now: 151"
    rules = write("rules.yaml", f"schema: schema.yaml\ndecisions: [{{{decision}}}]")
    sources = [fc.audit(first, schema=schema), fc.audit(first.assign(span=np.nan), rules=rules)]
    row = fc.merge(*(source.certify() for source in sources)).table.loc[5]
    assert (row.d, row.span) == (151, 5000)
