"""The checks as a whole: under a schema, on extreme cells, on planted errors and on public databases."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import frpcurate as fc
from benchmarks import planted, synthetic
from benchmarks.planting import tables
from frpcurate.config.glossary import PLAIN_NUMBER, load_glossary
from frpcurate.config.units import FAMILIES
from frpcurate.curation.checks import CHECKS
from frpcurate.curation.findings.kinds import KIND_WEIGHTS


@pytest.fixture
def beams():
    return synthetic.generate_synthetic_beams(160)


def test_unusual_value_shared_by_its_study_is_a_note(beams):
    beams.loc[:7, "fc"] = np.linspace(120, 131, 8).round(1)
    beams.loc[20, "fc"] = 125.0
    findings = fc.audit(beams, schema="frp-shear").findings.query(
        "kind == 'unusual-value' and column == 'fc'"
    )
    expected = dict.fromkeys(range(8), "note") | {20: "warning"}
    assert dict(zip(findings.row - 2, findings.severity, strict=True)) == expected


def test_warning_changes_no_value_and_blocks_no_certificate(beams):
    beams.loc[20, "ffu"] /= 10
    audit = fc.audit(beams, schema="frp-shear")
    assert audit.findings.query("severity == 'warning'").kind.tolist() == ["impossible", "decimal-slip"]
    assert audit.certify().table.ffu.tolist() == beams.ffu.tolist()


def test_glossary_limit_blocks_no_certificate(beams, tmp_path):
    schema = tmp_path / "custom.yaml"
    schema.write_text("name: custom\ncolumns:\n  fc: {unit: MPa}\n  Vf: {unit: kN, role: target}\n")
    beams.loc[20, "fc"] = 1500.0
    audit = fc.audit(beams, schema=schema)
    assert audit.findings.query("column == 'fc' and severity == 'warning'").row.tolist() == [22]
    assert audit.passed


def test_converted_column_is_checked_and_corrected_in_its_source_unit(beams, tmp_path):
    beams["Ef"] = (beams.Ef / 1000).round()
    start = beams.Ef[8]
    beams.loc[8:12, "Ef"] += np.arange(5)
    rules = tmp_path / "rules.yaml"
    rules.write_text("schema: frp-shear\ncolumns:\n  Ef: {unit: GPa}\n")
    findings = fc.audit(beams, rules=rules).findings.query("severity == 'warning'")
    assert findings[["kind", "row"]].to_numpy().tolist() == [["fill-series", row] for row in range(11, 15)]
    assert set(findings.suggestion.astype(float)) == {start}


def test_suggested_rules_correct_a_citation_and_a_placeholder(beams, tmp_path):
    beams.loc[6:7, "study"] = beams.study[0].replace("et al.", "et.al")
    beams.loc[40, "fyv"] = 999.0
    findings = (
        fc.audit(beams, schema="frp-shear").findings.query("severity == 'warning'").drop_duplicates("cause")
    )
    assert set(findings.kind) == {"citation-variant", "placeholder"}
    rules = tmp_path / "rules.yaml"
    rules.write_text("\n".join(["schema: frp-shear", *findings.fix]))
    assert fc.audit(beams, rules=rules).findings.query("severity != 'note'").empty


def test_rows_with_no_study_do_not_form_one_study(beams):
    beams.loc[:7, ["study", "ffu"]] = [None, 3790.0]
    beams.loc[3, "ffu"] = 3970.0
    assert set(fc.audit(beams, schema="frp-shear").findings.kind) == {"missing"}


def test_shuffled_serial_number_hides_no_duplicate(beams):
    cells = pd.concat([beams, beams.iloc[[9]].assign(study="Quillon 2026")], ignore_index=True)
    findings = fc.audit(
        cells.assign(Nr=np.random.default_rng(0).permutation(161) + 1), schema="frp-shear"
    ).findings
    assert (
        "all 14 values agree; different identifiers in Nr."
        in findings.query("kind == 'duplicate-row'").message.item()
    )


def test_every_check_has_a_summary_that_counts_every_row(beams):
    summaries = {
        summary.description: summary for summary in fc.audit(beams, schema="frp-shear").audit.check_summaries
    }
    for check in CHECKS:
        summary = summaries[check.description]
        assert check.kind in KIND_WEIGHTS
        assert summary.passed + summary.failed + summary.not_assessable == len(beams)


def test_glossary_is_consistent():
    for quantity in load_glossary().quantities.values():
        assert quantity.dimension in (*FAMILIES, PLAIN_NUMBER)
        assert quantity.below in (None, *load_glossary().quantities)
        low, high = quantity.possible or (0, np.inf)
        assert low <= quantity.usual[0] < quantity.usual[1] <= high


EXTREME_CELLS = st.sampled_from(
    [None, 0, -1, 1, 999, 1e-30, 1e30, -5.5, "x", "#REF!", "\u0410", "2020-13-45"]
)


@settings(max_examples=15)
@given(
    row_count=st.sampled_from([1, 2, 3, 9, 40]),
    edits=st.lists(
        st.tuples(st.integers(0, 39), st.integers(1, 40), st.integers(0, 15), EXTREME_CELLS), max_size=6
    ),
)
def test_extreme_cells_give_valid_findings(row_count, edits):
    cells = synthetic.generate_synthetic_beams(row_count).astype(object)
    for start, length, column, value in edits:
        first_row = 1 + start % row_count
        cells.iloc[first_row : first_row + length, column] = value
    audit = fc.audit(cells, schema="frp-shear")
    assert audit.findings.row.dropna().between(2, row_count + 1).all()
    assert not audit.findings.message.str.contains(r"\b(?:nan|inf)\b").any()


def test_at_least_90_percent_of_planted_errors_are_found():
    rng = np.random.default_rng(500)
    trials = [planted.run_trial(generate_table(rng), rng) for generate_table in tables.TABLE_GENERATORS]
    assert pd.concat([trial.outcomes for trial in trials]).found.mean() >= 0.9
    false_alarm_count = sum(trial.false_alarm_count for trial in trials)
    assert false_alarm_count <= 0.001 * sum(trial.cell_count for trial in trials)


@pytest.mark.parametrize("shuffle_seed", [None, 0])
def test_duplicates_in_the_shear_database_join_their_studies(shared, shuffle_seed):
    beams = pd.read_csv(shared / "benchmarks" / "frp-shear.csv")
    if shuffle_seed is not None:
        beams = beams.sample(frac=1, random_state=shuffle_seed)
    audit = fc.audit(beams, schema="frp-shear")
    duplicates = audit.findings.query("kind == 'duplicate-row'")
    # The note is on a pair that differs in five values, one of them by a factor of two.
    assert duplicates.severity.value_counts().to_dict() == {"warning": 12, "note": 1}
    studies = (
        audit.certify().table.groupby("group").study.agg(lambda names: {" ".join(n.split()) for n in names})
    )
    assert sorted(sorted(names) for names in studies if len(names) > 1) == [
        ["Matthys 2000", "Taerwe et al. 1997"],
        ["Mofidi and Chaallal 2011", "Mofidi and Chaallal 2014a", "Mofidi and Chaallal 2014b"],
        ["Taljsten 1997", "Taljsten and Elfgren 2000"],
    ]


def test_clean_database_has_few_findings(shared):
    findings = fc.audit(shared / "real" / "punching" / "siburg.xlsx").findings
    assert len(findings.query("severity != 'note'")) <= 3
    assert findings.cause.nunique() <= 6
