"""Test changes of the header, the schema and the key columns in a review, and what they keep."""

import openpyxl
import pytest

import frpcurate as fc
from frpcurate.api.review.answers import Response
from frpcurate.api.review.edits import DraftChoices, ReadingEdit
from frpcurate.api.review.sheets import TableCell
from frpcurate.curation.answers.layout import DRAFTED_SCHEMA
from tests.reviewed_beams import (
    edit_column,
    generate_clean_table,
    generate_faulty_table,
    replay_audit,
    save_workbook,
)


def answer_item(session, kind, decision, queue="findings"):
    entries = session.checker.run_checks().queues[queue].entries
    item = next(entry.item for entry in entries if entry.item.kind == kind and entry.is_open)
    session.answer(queue, item.id, Response(decision, reason="Table 2"))
    return item


def find_width_column(session):
    return next(column for column in session.state.analysis.reading.columns if column.label == "C")


def list_open_kinds(session):
    entries = session.checker.run_checks().queues["findings"].entries
    return sorted(entry.item.kind for entry in entries if entry.is_open and entry.item.severity != "note")


@pytest.mark.parametrize(
    "change_reading",
    [
        lambda session: session.edit_reading(ReadingEdit(specimen="batch"), "edit"),
        lambda session: session.edit_reading(ReadingEdit(study="lab"), "edit"),
        lambda session: session.draft_again(DraftChoices(schema=DRAFTED_SCHEMA)),
    ],
    ids=["label", "study", "schema"],
)
def test_decisions_stay_on_their_cells_when_the_reading_changes(start_session, change_reading):
    table = generate_faulty_table().rename(columns={"bw (mm)": "b_w (mm)"})
    table = table.assign(lab=[f"Lab {index // 8}" for index in table.index])
    session = start_session(table.assign(batch=[f"T-{index % 12}" for index in table.index]))
    answer_item(session, "decimal-slip", "accept")
    session.exclude_error_rows("no result")
    session.answer_cell(TableCell(1, "bw"), Response("correct", "175"))
    session.checker.run_checks()
    text = session.rules_path.read_text()

    change_reading(session)
    result = replay_audit(session)
    assert session.rules_path.read_text().partition("decisions:")[2] != text.partition("decisions:")[2]
    assert not {"stale-decision", "unused-rule", "decimal-slip"} & set(list_open_kinds(session))
    assert result.table.filter(regex="^b_?w$").iloc[1, 0] == 175
    assert result.table.row[result.audit.rows["excluded"].notna()].tolist() == [5, 6]
    assert "accepted" in {entry.status for entry in session.state.queues["findings"].entries}
    session.undo()
    assert session.rules_path.read_text() == text


def test_decision_on_a_row_without_a_label_survives_another_unit(start_session):
    table = generate_clean_table().drop(columns="Beam")
    session = start_session(table)
    session.answer_cell(TableCell(2, "fc"), Response("correct", "31"))
    assert "where" in session.rules_path.read_text()
    edit_column(session, "Vf", unit="kip")
    assert replay_audit(session).table.fc[2] == 31


def test_chosen_header_rows_are_kept_by_later_changes(start_session, tmp_path):
    table = generate_clean_table()[["Reference", "Beam", "bw (mm)", "d (mm)", "fc (MPa)", "Vf (kN)"]]
    source = save_workbook(table.assign(code=[f"T-{index}" for index in table.index]), tmp_path / "a.xlsx")
    workbook = openpyxl.load_workbook(source)
    workbook.active.insert_rows(1)
    for column, text in enumerate(["source", "name", "width", "depth", "strength", "shear", "key"], start=1):
        workbook.active.cell(1, column, text)
    workbook.save(source)
    session = start_session(source)
    session.answer_cell(TableCell(0, find_width_column(session).name), Response("correct", "175"))
    edit_column(session, find_width_column(session).name, role="result", missing=("999",))
    for rows, header in [(range(1), "width"), (range(1, 2), "bw (mm)")]:
        session.draft_again(DraftChoices(header_rows=frozendict(Data=rows)))
        session.edit_reading(ReadingEdit(specimen="$G"), "edit")
        session.draft_again(DraftChoices(("Data",)))
        result = replay_audit(session)
        column = find_width_column(session)
        assert session.state.analysis.sheets["Data"].regions[0].header_rows == rows
        assert (column.header, len(result.table)) == (header, len(table))
        assert (column.definition.role, column.rule.missing) == ("result", ("999",))
        assert result.table[column.name][0] == 175


def test_chosen_schema_asks_for_the_column_that_it_lacks(start_session):
    table = generate_clean_table()
    configurations = table.pop("config")
    codes = {level: str(code) for code, level in enumerate(configurations.unique(), start=1)}
    session = start_session(table.assign(method=configurations.map(codes).astype(int)))
    assert session.state.analysis.reading.suggested_schema == "frp-shear"
    session.draft_again(DraftChoices(schema="frp-shear"))
    session.draft_again(DraftChoices(("Data",)))
    assert [column.name for column in session.state.analysis.reading.columns if column.hint] == ["config"]

    edit_column(session, "config", reference="method")
    edit_column(session, "config", codes={code: level for level, code in codes.items()})
    session.draft_again(DraftChoices(("Data",)))
    session.confirm_reading()
    result = replay_audit(session)
    assert result.passed
    assert result.table.config.tolist() == configurations.tolist()
    assert result.audit.schema.columns["config"].required


def test_decided_pair_survives_a_correction_another_label_column_and_a_restart(start_session, tmp_path):
    ours = generate_clean_table()
    theirs = ours.copy()
    theirs.loc[40:, "Reference"] = "Roe 1981"
    theirs.loc[40:, "Beam"] = [f"X{number}" for number in range(8)]
    theirs.loc[40:, "Vf (kN)"] = (theirs.loc[40:, "Vf (kN)"] * 1.3).round(1)
    other = save_workbook(theirs, tmp_path / "theirs.xlsx")
    session = start_session(ours.assign(batch=[f"T-{index % 12}" for index in ours.index]), against=other)
    item = answer_item(session, "uncertain-pair", "same", "compare")
    progress = session.checker.run_checks().queues["compare"].progress
    session = start_session(session.source, against=other)
    assert session.state.queues["compare"].progress == progress

    def list_unused_decisions():
        decisions = tmp_path / "beams.decisions.yaml"
        return fc.compare(replay_audit(session), other, decisions=decisions).comparison.unused_decisions

    session.answer_cell(TableCell(item.row_index, "specimen"), Response("correct", "renamed"))
    assert not list_unused_decisions()
    session.edit_reading(ReadingEdit(specimen="batch"), "edit")
    assert not list_unused_decisions()
