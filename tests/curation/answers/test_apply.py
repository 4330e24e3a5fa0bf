"""Test that answers in a spreadsheet become decisions, and that those survive edits of the source."""

import datetime
import json

import openpyxl
import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams

RULES = """\
# My rules.
schema: frp-shear
columns:
  Ef: {from: Modulus, unit: GPa}  # as in the paper
"""


@pytest.fixture
def source():
    """Return 12 synthetic beams, with an impossible fc in F4 and in F8, and an impossible modulus in I6."""
    table = generate_synthetic_beams(12).rename(columns={"Ef": "Modulus"})
    table["Modulus"] /= 1000
    table.loc[[2, 6], "fc"] = -30
    table.loc[4, "Modulus"] = -200
    return table


@pytest.fixture
def rules(write):
    return write("rules.yaml", RULES)


def select_error(audit, cell):
    return audit.findings[(audit.findings.cell == cell) & (audit.findings.severity == "error")]


def test_answers_in_the_workbook_certify_and_are_idempotent(cli, source, rules, tmp_path):
    source.to_excel(tmp_path / "beams.xlsx", index=False)
    path = fc.audit(tmp_path / "beams.xlsx", rules=rules).save(tmp_path / "audit") / "annotated.xlsx"
    workbook = openpyxl.load_workbook(path)
    sheet = workbook.active
    assert sheet.title == "frpcurate findings"
    assert not workbook.worksheets[0].sheet_view.tabSelected
    assert '"correct,accept,exclude,undo"' in [
        rule.formula1 for rule in sheet.data_validations.dataValidation
    ]
    headers = [cell.value for cell in sheet[2]]
    answers = {
        "Sheet1!F4": {"decision": "Correct", "new_value": "31,5", "date": datetime.date(2020, 5, 4)},
        "Sheet1!I6": {"decision": "correct", "new_value": 210, "reason": "Table 2", "author": "AB"},
        "Sheet1!F8": {"decision": "exclude"},
    }
    for row in sheet.iter_rows(min_row=3):
        for name, value in answers.pop(row[0].value, {}).items():
            row[headers.index(name)].value = value
    workbook.save(path)

    assert "3 added" in cli("apply", path, "--rules", rules).stdout
    text = rules.read_text()
    assert text.startswith(RULES)
    assert "why: Table 2, author: AB" in text
    assert "date: 2020-05-04" in text
    summary = json.loads(cli("apply", path, "--rules", rules, "--json").stdout)
    assert (summary["unchanged"], summary["written"], rules.read_text()) == (3, [], text)

    audit = fc.audit(tmp_path / "beams.xlsx", rules=rules)
    assert (audit.table.fc[2], audit.table.Ef[4]) == (31.5, 210_000)
    assert audit.certify().set_aside.row.tolist() == [8]
    assert "2 of 3 decisions have no reason" in audit._repr_html_()


def test_csv_that_a_spreadsheet_rewrote_still_selects_its_cells(source, rules, tmp_path):
    source.loc[2, ["study", "specimen"]] = ["张 2004", "1.10"]
    findings = select_error(fc.audit(source, rules=rules), "F4")
    rewritten = findings.assign(specimen="1,1", decision="correct", new_value="31,5", reason="geprüft")
    rewritten.to_csv(tmp_path / "a.csv", sep=";", encoding="cp1252", errors="replace", index=False)
    fc.apply(tmp_path / "a.csv", rules=rules, encoding="cp1252")
    assert fc.audit(source, rules=rules).ledger.query("rule == 'decision'").why.tolist() == ["geprüft"]


@pytest.mark.parametrize(
    ("answer", "expected_message"),
    [
        ({"decision": "corect"}, "Did you mean 'correct'"),
        ({"decision": "accept"}, "cannot be accepted"),
        ({"new_value": "30"}, "no `decision`"),
        ({"decision": "correct", "new_value": "thirty"}, "holds numbers"),
        ({"decision": "correct", "new_value": "1,234"}, "1.234 or 1234"),
        ({"decision": "exclude", "new_value": "30"}, "Keep one"),
        ({"decision": "exclude", "subject": "{"}, "was edited"),
        ({"decision": "exclude", "applies_to": "some"}, "whole cause"),
    ],
)
def test_one_invalid_answer_writes_nothing(source, rules, answer, expected_message):
    audit = fc.audit(source, rules=rules)
    valid = select_error(audit, "I6").assign(decision="exclude")
    with pytest.raises(fc.ConfigError, match=expected_message):
        fc.apply(valid, select_error(audit, "F4").assign(**answer), rules=rules)
    assert rules.read_text() == RULES


def test_coauthors_merge_and_conflicts_are_named(source, rules):
    finding = select_error(fc.audit(source, rules=rules), "F4").assign(decision="correct")
    fc.apply(finding.assign(new_value="31", author="AB"), rules=rules)
    result = fc.apply(finding.assign(new_value="31.0", author="CD", reason="Table 2"), rules=rules)
    assert result.changes.outcome.tolist() == ["updated"]
    text = rules.read_text()
    assert "AB; CD" in text
    for other in (finding.assign(new_value="32"), finding.assign(decision="exclude")):
        with pytest.raises(fc.ConfigError, match=r"conflicts with rules\.yaml, line 6.* to 31"):
            fc.apply(other, rules=rules)
    assert rules.read_text() == text
    fc.apply(finding.assign(new_value="32"), rules=rules, replace=True)
    assert fc.audit(source, rules=rules).table.fc[2] == 32
    fc.apply(finding.assign(decision="undo"), rules=rules)
    assert rules.read_text() == RULES


def test_answer_covers_its_cause_except_lines_with_their_own(source, rules):
    source.loc[9, "fc"] = -30
    findings = fc.audit(source, rules=rules).findings.query("kind == 'impossible' and severity == 'error'")
    findings = findings.set_index("cell", drop=False)
    findings.loc["F4", ["decision", "applies_to"]] = ["exclude", "whole cause"]
    findings.loc["F8", ["decision", "new_value"]] = ["correct", "30"]
    fc.apply(findings, rules=rules)
    assert fc.audit(source, rules=rules).ledger.query("after == 'set aside'").row.tolist() == [4, 11]


def test_largely_empty_column_is_one_error_that_one_answer_settles(write):
    table = generate_synthetic_beams(60)
    table.loc[:24, "rho_sv"] = None
    rules = write("rules.yaml", "schema: frp-shear\n")
    audit = fc.audit(table, rules=rules)
    findings = audit.findings.query("kind == 'missing'")
    assert findings.severity.tolist() == ["error"] + ["note"] * 25
    assert findings.cause.nunique() == 1
    assert "25 of 60 rows" in findings.message.iloc[0]
    assert not audit.passed
    assert len(audit.certify(quarantine=True)) == 35
    findings.loc[findings.severity == "error", "decision"] = "exclude"
    fc.apply(findings, rules=rules)
    assert len(fc.audit(table, rules=rules).certify()) == 35


def test_ids_survive_sorting_and_other_edits(source, rules):
    def get_ids(table):
        return set(fc.audit(table, rules=rules).findings.query("severity == 'error'").id)

    ids = get_ids(source)
    assert len(ids) == 3
    assert get_ids(source.assign(Vf=source.Vf + 1)[:0:-1]) == ids


@pytest.mark.parametrize("has_labels", [True, False])
def test_corrections_that_the_source_has_are_done(source, rules, has_labels):
    if not has_labels:
        source["specimen"] = None
    audit = fc.audit(source, rules=rules)
    # Without labels, the selector of row 4 reads the target, which is corrected too.
    corrections = {"F4": "31", "P4": "77.7", "B4": "new label", "F8": "33", "I6": "210000 MPa"}
    lines = [audit.select_cell(cell).assign(new_value=value) for cell, value in corrections.items()]
    fc.apply(pd.concat(lines).assign(decision="correct"), rules=rules)
    expected = fc.audit(source, rules=rules).certify().table
    source.loc[2, ["Vf", "specimen"]] = [77.7, "new label"]
    source.loc[4, "Modulus"] = 210

    audit = fc.audit(source[::-1], rules=rules)
    assert set(audit.findings.query("kind == 'decision-done'").column) == {"Vf", "specimen", "Ef"}
    actual = audit.certify().table[::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(actual.drop(columns="row"), expected.drop(columns="row"))


def test_decisions_follow_a_study_that_was_renamed_in_the_source(beams, write):
    study, label = beams.loc[1, ["study", "specimen"]]
    decisions = [
        {"study": study, "specimen": label, "exclude": True},
        {"study": study, "all": True, "column": "study", "was": study, "now": "Doe 2004"},
    ]
    rules = write("rules.yaml", json.dumps({"schema": "frp-shear", "decisions": decisions}))
    expected = fc.audit(beams, rules=rules).certify().table
    actual = fc.audit(beams.replace(study, "Doe 2004"), rules=rules).certify().table
    pd.testing.assert_frame_equal(actual, expected)


def test_accepted_duplicate_survives_sorting(write):
    table = generate_synthetic_beams(60)
    table.loc[60] = table.loc[3]
    table.loc[60, "study"] = "Another 2015"
    rules = write("rules.yaml", "schema: frp-shear\n")
    finding = fc.audit(table, rules=rules).findings.query("kind == 'duplicate-row'")
    assert finding.severity.tolist() == ["warning"]
    fc.apply(finding.assign(decision="accept"), rules=rules)
    findings = fc.audit(table[::-1], rules=rules).findings.query("kind in ('duplicate-row', 'unused-rule')")
    assert findings[["severity", "id"]].to_numpy().tolist() == [["note", finding.id.item()]]


def test_accepting_a_finding_with_no_row_leaves_the_others_of_its_kind(beams, write):
    rules = write("rules.yaml", "schema: frp-shear\nignore: [first, second]\n")
    findings = fc.audit(beams, rules=rules).findings.query("kind == 'unused-rule'")
    fc.apply(findings.head(1).assign(decision="accept"), rules=rules)
    findings = fc.audit(beams, rules=rules).findings.query("kind == 'unused-rule'")
    assert findings.severity.tolist() == ["warning", "note"]


@pytest.mark.parametrize("old_header", ["Modulus", "fc"])
def test_renamed_header_is_offered(source, rules, old_header):
    with pytest.raises(fc.ConfigError, match="'Value from the report'"):
        fc.audit(source.rename(columns={old_header: "Value from the report"}), rules=rules)


@pytest.mark.parametrize("reason", ["no reason given", "as the audit offered for impossible"])
def test_placeholder_reasons_count_as_none(beams, write, reason):
    decision = f"{{study: '{beams.study[0]}', exclude: true, why: {reason}}}"
    audit = fc.audit(beams, rules=write("rules.yaml", f"schema: frp-shear\ndecisions: [{decision}]"))
    assert audit.summary()["decisions_without_reason"] == 1
    assert set(audit.certify().set_aside.reason) == {"excluded by a decision"}


def test_formula_without_a_value_is_not_also_missing(beams, tmp_path):
    beams.astype(object).assign(fc=["=30+1", *beams.fc[1:]]).to_excel(tmp_path / "beams.xlsx", index=False)
    findings = fc.audit(tmp_path / "beams.xlsx", schema="frp-shear").findings
    assert findings.query("cell == 'F2'").kind.tolist() == ["formula-without-value"]


def test_bundled_rules_are_not_edited(source, rules):
    answers = select_error(fc.audit(source, rules=rules), "F4").assign(decision="exclude")
    with pytest.raises(fc.ConfigError, match="is no file"):
        fc.apply(answers, rules="shear-a")
