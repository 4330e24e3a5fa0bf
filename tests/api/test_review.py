"""Test the review session, without a browser. The checks run only where a test calls them."""

import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams
from frpcurate.api.review import grid
from frpcurate.api.review.answers import Response
from frpcurate.api.review.edits import DraftChoices, ReadingEdit
from frpcurate.api.review.session import StaleViewError
from frpcurate.api.review.sheets import TableCell
from frpcurate.api.review.worker import Worker
from tests.reviewed_beams import (
    edit_column,
    generate_clean_table,
    generate_faulty_table,
    replay_audit,
    save_workbook,
)


def get_statuses(session):
    return {entry.item.location: entry.status for entry in session.state.queues["findings"].entries}


def find_item(session, kind):
    entries = session.state.queues["findings"].entries
    return next(entry.item for entry in entries if entry.item.kind == kind and entry.is_open)


def generate_unknown_table():
    """Return a table that fits no bundled schema."""
    table = generate_clean_table()[["Reference", "Beam", "bw (mm)", "a_d", "fc (MPa)", "Vf (kN)"]]
    return table.assign(lab=[f"Lab {index // 16}" for index in table.index], mode=[1, 2, 2] * 16)


def test_draft_is_not_certified_until_it_is_confirmed_even_after_a_restart(start_session):
    source = start_session(generate_clean_table()).source
    session = start_session(source)
    assert not session.state.is_certified
    with pytest.raises(fc.FrpcurateError, match="not certified"):
        session.export_file("certified.zip")
    session.confirm_reading()
    assert session.checker.run_checks().is_certified


def test_decision_during_a_rerun_is_neither_lost_nor_shown_as_open(start_session):
    class InterruptedWorker(Worker):
        interruption = None

        def call(self, function, *args):
            result = super().call(function, *args)
            if interruption := self.interruption:
                self.interruption = None
                interruption()
            return result

    worker = InterruptedWorker()
    session = start_session(generate_faulty_table(), worker=worker)
    session.answer("findings", find_item(session, "missing").id, Response("exclude"))
    item = find_item(session, "decimal-slip")
    worker.interruption = lambda: session.answer("findings", item.id, Response("correct"))
    session.checker.run_checks()
    assert get_statuses(session) == {"P5": "excluded", "P6": "open", "F12": "corrected", "B50": "open"}
    assert replay_audit(session).table.fc[10] == 27.9
    session.undo()
    assert get_statuses(session)["F12"] == "open"


def test_correction_that_is_still_flagged_can_be_accepted(start_session):
    session = start_session(generate_faulty_table())
    session.answer("findings", find_item(session, "decimal-slip").id, Response("correct", "278"))
    session.checker.run_checks()
    session.answer("findings", find_item(session, "decimal-slip").id, Response("accept"))
    result = replay_audit(session)
    assert result.table.fc[10] == 278
    assert result.findings.query("cell == 'F12'").severity.tolist() == ["note"]


def test_stale_view_replaces_no_decision_and_decides_nothing_on_a_changed_source(start_session):
    session = start_session(generate_faulty_table())
    view = session.state.view_key
    item = find_item(session, "decimal-slip")
    session.answer("findings", item.id, Response("correct"), view=view)
    with pytest.raises(StaleViewError, match="another tab"):
        session.answer("findings", item.id, Response("accept"), view=view)
    session.answer("findings", find_item(session, "missing").id, Response("exclude"), view=view)
    session.answer("findings", item.id, Response("accept"), view=session.state.view_key)
    assert "now:" not in session.rules_path.read_text()

    view = session.state.view_key
    save_workbook(generate_faulty_table()[::-1], session.source)
    session.checker.run_checks()
    with pytest.raises(StaleViewError, match="just changed"):
        session.answer_cell(TableCell(0, "fc"), Response("correct", "30"), view=view)


def test_outside_edit_of_the_rules_is_kept(start_session):
    session = start_session(generate_faulty_table())
    session.confirm_reading()
    edited = f"# my remark\n{session.rules_path.read_text()}".replace("\n", "\r\n").encode()
    session.rules_path.write_bytes(edited)
    with pytest.raises(fc.FrpcurateError, match="nothing to undo"):
        session.undo()
    session.exclude_error_rows("no paper")
    assert session.rules_path.read_bytes().startswith(edited)
    assert session.checker.run_checks().is_certified
    session.undo()
    assert session.rules_path.read_bytes() == edited

    session.rules_path.write_text("schema: [")
    assert "not valid YAML" in session.checker.run_checks().error
    with pytest.raises(fc.FrpcurateError, match="not valid YAML"):
        session.exclude_error_rows("")
    session.draft_again(keep=False)
    assert session.rules_path.with_name("beams.rules.backup.yaml").read_text() == "schema: ["
    assert not session.checker.run_checks().error


def test_column_settings_reach_the_rules_and_a_copy_of_the_bundled_schema(start_session):
    table = generate_faulty_table()
    session = start_session(table)
    edit_column(session, "d", unit="cm")
    assert replay_audit(session).table.d[0] == table.loc[0, "d (mm)"] * 10
    assert "unit-conflict" not in {entry.item.kind for entry in session.state.queues["findings"].entries}
    session.undo()
    session.checker.run_checks()
    text = session.rules_path.read_text()
    with pytest.raises(fc.FrpcurateError, match="kN"):
        edit_column(session, "d", unit="kN")
    assert session.rules_path.read_text() == text

    edit_column(session, "bw", role="other")
    edit_column(session, "fc", role="target")
    edit_column(session, "Vf", required=False)
    schema = replay_audit(session).audit.schema
    assert schema.results == ("fc", "Vf")
    assert not schema.model.equations
    assert replay_audit(session).passed
    assert fc.load_schema("frp-shear").target == "Vf"


def test_drafted_schema_follows_units_codes_and_another_study_column(start_session):
    session = start_session(generate_unknown_table())
    edit_column(session, "a_d", unit="m")
    edit_column(session, "mode", codes={"1": "shear", "2": "flexure"}, role="result")
    session.edit_reading(ReadingEdit(study="lab"), "edit")
    result = replay_audit(session)
    assert result.passed
    assert result.audit.schema.columns["a_d"].unit == "m"
    assert result.table["mode"][:2].tolist() == ["shear", "flexure"]
    assert result.table.study.unique().tolist() == ["Lab 0", "Lab 1", "Lab 2"]
    assert "Reference" in result.table
    assert "lab" not in result.table


def test_other_sheets_keep_the_decisions_and_column_settings(start_session, tmp_path):
    table = generate_unknown_table()
    with pd.ExcelWriter(tmp_path / "beams.xlsx") as writer:
        table[:32].to_excel(writer, sheet_name="Old", index=False)
        table[32:].to_excel(writer, sheet_name="New", index=False)
    session = start_session(tmp_path / "beams.xlsx")
    edit_column(session, "a_d", unit="m", role="other")
    session.edit_reading(ReadingEdit(study="lab"), "edit")
    session.answer_cell(TableCell(0, "fc"), Response("correct", "31"))
    session.confirm_reading()
    session.draft_again(DraftChoices(("Old",)))
    result = replay_audit(session)
    assert (len(result.table), result.table.fc[0], result.table.study[0]) == (32, 31, "Lab 0")
    assert result.audit.schema.columns["a_d"].role == "other"
    assert result.audit.table.origins["a_d"].source_unit == "m"
    assert not session.state.configuration.is_confirmed
    session.undo()
    assert len(replay_audit(session).table) == 48


def test_another_label_column_keeps_the_listed_members(start_session):
    table = generate_unknown_table().assign(code=[f"T-{index:03}" for index in range(48)])
    table["Reference"] = table["Reference"].mask(table["Reference"].duplicated())
    session = start_session(table)
    assert "members" in session.rules_path.read_text()
    studies = replay_audit(session).table.study
    label = "code" if session.state.analysis.reading.specimen.references == ("Beam",) else "Beam"
    session.edit_reading(ReadingEdit(specimen=label), "edit")
    result = replay_audit(session)
    assert result.table.specimen.tolist() == table[label].tolist()
    assert result.table.study.equals(studies)


def test_label_column_changes_in_rules_that_have_no_list_of_tables(start_session, write):
    rules = write("own.yaml", "schema: frp-shear\ntable: {sheet: Data}  # mine\n")
    table = generate_synthetic_beams(16).assign(code=[f"T-{index:03}" for index in range(16)])
    session = start_session(table, rules=rules)
    assert session.state.is_certified
    session.edit_reading(ReadingEdit(specimen="code"), "edit")
    assert replay_audit(session).table.specimen[0] == "T-000"
    assert "table: {sheet: Data}  # mine" in rules.read_text()


def test_failed_check_is_retried(start_session):
    class FailingWorker(Worker):
        is_failing = True

        def call(self, function, *args):
            if self.is_failing:
                raise fc.FrpcurateError("The file is locked.")
            return super().call(function, *args)

    worker = FailingWorker()
    session = start_session(generate_clean_table(), worker=worker)
    worker.is_failing = False
    assert session.checker.run_checks().error == "The file is locked."
    session.checker.retry()
    assert session.checker.run_checks().analysis


def test_one_rule_settles_a_placeholder(start_session):
    table = generate_unknown_table()
    table.loc[[1, 12, 30], "fc (MPa)"] = 9999
    session = start_session(table)
    session.edit_reading(ReadingEdit(rule_fix=find_item(session, "placeholder").rule_fix), "edit")
    assert replay_audit(session).table.fc.isna().sum() == 3


def test_cells_of_a_transposed_table_are_at_their_true_addresses(start_session, tmp_path):
    table = generate_clean_table()[:16]
    table.T.to_excel(tmp_path / "beams.xlsx", header=False, sheet_name="Data")
    session = start_session(tmp_path / "beams.xlsx")
    details = grid.get_cell_details(session.state, "Data", 5, 3)
    assert (details.address, details.cell, details.specimen) == ("D6", (2, "fc"), "B3")
    session.answer_cell(details.cell, Response("correct", "33"))
    text, marks = grid.get_block(session.state, "Data", range(5, 6), range(3, 4))[0][0]
    assert text == "33"
    assert "corrected" in marks
    assert replay_audit(session).table.fc[2] == 33
    session.answer_cell(details.cell, Response("correct", details.text))
    assert "decisions" not in session.rules_path.read_text()
