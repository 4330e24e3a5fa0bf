"""Rule files are checked against the sheet, and every cell of the source is accounted for."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams
from tests.dowels import BLOCKS, HEADER, ROWS, save_workbook

SCHEMA = """
name: joints
columns:
  d: {unit: mm}
  load: {unit: kN, role: target}
"""
COLUMNS = "study: {from: Reference}\nspecimen: {from: Specimen}\ncolumns:\n  d: {from: d (mm)}\n"
LOAD = "F test (kN)"
MEAN_VALUES = np.mean([row[2:] for row in ROWS], axis=0).round(2).tolist()


def cite_once(get_index):
    return [
        [row[0] if index == get_index(len(block)) else None, *row[1:]]
        for block in BLOCKS
        for index, row in enumerate(block)
    ]


def format_ranges():
    ends = np.cumsum([len(block) for block in BLOCKS]) + 1
    ranges = (f"{end - len(block) + 1}-{end}: {block[0][0]}" for end, block in zip(ends, BLOCKS, strict=True))
    return f"{{studies: {{{', '.join(ranges)}}}}}"


def get_messages(audit, kind, severity="error"):
    findings = audit.findings
    return " ".join(findings.message[(findings.kind == kind) & (findings.severity == severity)])


@pytest.fixture
def audit_with_rules(tmp_path, write):
    """Audit `rows` with a rule file whose second line is `table`."""

    def run_audit(rows, table, load=LOAD, extra=""):
        write("joints.yaml", SCHEMA)
        rules = f"schema: joints.yaml\ntable: {table}\n{COLUMNS}  load: {{from: {load}}}\n{extra}"
        path = save_workbook(tmp_path / "joints.xlsx", {"Data": rows})
        return fc.audit(path, rules=write("rules.yaml", rules))

    return run_audit


@pytest.fixture
def audit_with_draft(tmp_path, write):
    """Draft rules for `before`, and audit `after` with them."""

    def run_audit(before, after):
        draft = fc.audit(save_workbook(tmp_path / "joints.xlsx", {"Data": before}))
        write("schema.yaml", draft.audit.schema_text)
        path = save_workbook(tmp_path / "joints.xlsx", {"Data": after})
        return fc.audit(path, rules=write("rules.yaml", draft.rules))

    return run_audit


def test_skipped_row_number_that_moved_onto_specimen_is_error(audit_with_rules):
    rows = [HEADER, *ROWS[:5], ["From a thesis", "see p. 4"], *ROWS[5:]]
    assert audit_with_rules(rows, "{header: 1, skip: 7}").passed
    audit = audit_with_rules([rows[0], *rows[2:]], "{header: 1, skip: 7}")
    assert re.search("line 2 .* specimen: row 7 ", get_messages(audit, "stale-rule"))
    assert "row 6 " in get_messages(audit, "remark-row")


def test_specimens_outside_rows_are_error_until_accepted(audit_with_rules):
    assert "line 2" in get_messages(audit_with_rules([HEADER, *ROWS], "{rows: 2-20}"), "rows-outside-table")
    decision = "decisions: [{accept: rows-outside-table, why: another series}]"
    assert len(audit_with_rules([HEADER, *ROWS], "{rows: 2-20}", extra=decision).certify()) == 19


def test_specimen_above_header_is_error(audit_with_draft):
    audit = audit_with_draft([HEADER, *ROWS], [ROWS[0], HEADER, *ROWS[1:]])
    assert "row 1 " in get_messages(audit, "rows-outside-table")


def test_header_range_that_includes_specimen_is_error(audit_with_rules):
    with pytest.raises(fc.FrpcurateError, match=r"line 2: table.header: row 2 holds the numbers"):
        audit_with_rules([HEADER, *ROWS], "{header: 1-2}")


def test_deleted_units_row_is_error(audit_with_draft):
    names = [name.split(" (")[0] for name in HEADER]
    units = [None, None, "mm", "mm", "kg/m3", "MPa", "-", "kN"]
    with pytest.raises(fc.FrpcurateError, match=r"line \d+: table.header_text"):
        audit_with_draft([names, units, *ROWS], [names, *ROWS])


@pytest.mark.parametrize(
    ("edit_rows", "expected"),
    [
        (lambda rows: rows[4:], "is cited in"),
        (lambda rows: rows[1:], "below the last row"),
        (lambda rows: [rows[0], *rows], "end above the last specimen"),
        (lambda rows: rows[::-1], "is cited in"),
    ],
)
def test_study_ranges_are_checked_against_sheet(audit_with_rules, edit_rows, expected):
    rows = cite_once(lambda size: size // 2)
    assert audit_with_rules([HEADER, *rows], format_ranges()).passed
    assert expected in get_messages(
        audit_with_rules([HEADER, *edit_rows(rows)], format_ranges()), "stale-rule"
    )


def test_column_range_that_cuts_off_column_is_error(audit_with_rules):
    rows = [[*HEADER, "moisture"], *([*row, 12] for row in ROWS)]
    with pytest.raises(fc.FrpcurateError, match=r"line 2: table.columns: .* column I \('moisture'\)"):
        audit_with_rules(rows, "{columns: A-H}")


@pytest.mark.parametrize(("header", "index"), [("load", 7), (None, 7), (None, 2)])
def test_letter_that_addresses_another_column_is_error(audit_with_rules, header, index):
    rows = [[*HEADER[:-1], header], *ROWS]
    assert audit_with_rules(rows, "{header: 1}", load="$H").passed
    edited = [[*row[:index], 12 if number else "moisture", *row[index:]] for number, row in enumerate(rows)]
    with pytest.raises(fc.FrpcurateError, match=r"line 7: columns.load.from: column H"):
        audit_with_rules(edited, "{header: 1}", load="$H")


def test_occurrence_selects_among_identical_rows(audit_with_rules):
    decision = "decisions: [{specimen: ' a-1', occurrence: 2, exclude: true, why: listed twice}]"
    data = audit_with_rules([HEADER, ROWS[0], *ROWS], "{}", extra=decision).certify()
    assert data.set_aside.row.tolist() == [3]


def test_offered_decision_tells_rows_apart_by_text(audit_with_rules):
    rows = [[*HEADER, "timber"], *([*ROWS[0][:-1], None, timber] for timber in ("oak", "fir"))]
    rows += [[*row, "ash"] for row in ROWS[1:]]
    fix = audit_with_rules(rows, "{}").findings.query("kind == 'missing' and row == 3").fix.item()
    audit = audit_with_rules([rows[0], *rows[:0:-1]], "{}", extra=f"decisions:\n{fix}")
    assert audit.table.timber[audit.audit.rows.excluded.notna()].tolist() == ["fir"]


@pytest.mark.parametrize("get_index", [lambda size: 0, lambda size: size // 2])
def test_studies_survive_deletion_of_citing_rows_and_sorting(audit_with_draft, get_index):
    rows = cite_once(get_index)
    remaining = sorted((row for row in rows if not row[0]), key=lambda row: row[-1])
    table = audit_with_draft([HEADER, *rows], [HEADER, *remaining]).certify().table
    expected = {row[1]: row[0] for row in ROWS}
    assert table.study.tolist() == [expected[row[1]] for row in remaining]


def test_new_row_between_studies_is_error_that_offers_its_entry(audit_with_draft):
    rows = cite_once(lambda size: size // 2)
    boundary = len(BLOCKS[0])
    edited = [*rows[:boundary], [None, "X-9", *ROWS[0][2:-1], 20.5], *rows[boundary:]]
    message = get_messages(audit_with_draft([HEADER, *rows], [HEADER, *edited]), "stale-rule")
    assert re.search(rf"line \d+ .* uncertain for row {boundary + 2} .*X-9", message)


def test_appended_study_without_citation_is_error(audit_with_draft):
    rows = cite_once(lambda size: 0)
    appended = [None, "X-1", 30, 50, 333, 999, 1, 21.5]
    audit = audit_with_draft([HEADER, *rows], [HEADER, *rows, appended])
    assert "X-1" in get_messages(audit, "stale-rule")


def test_retyped_citation_is_not_overwritten(audit_with_draft):
    rows = cite_once(lambda size: 0)
    audit = audit_with_draft([HEADER, *rows], [HEADER, rows[0], ["Roe 2020", *rows[1][1:]], *rows[2:]])
    assert "'Roe 2020'" in get_messages(audit, "stale-rule")


def test_sort_is_error_under_fill_down_without_members(audit_with_rules, write, tmp_path):
    rows = cite_once(lambda size: 0)
    audit_with_rules([HEADER, *rows], "{}")
    text = (tmp_path / "rules.yaml").read_text().replace("Reference}", "Reference, fill: down}")
    rules = write("rules.yaml", text)
    assert fc.audit(tmp_path / "joints.xlsx", rules=rules).passed
    edited = [HEADER, rows[0], *sorted(rows[1:], key=lambda row: row[3])]
    audit = fc.audit(save_workbook(tmp_path / "joints.xlsx", {"Data": edited}), rules=rules)
    assert "line 3" in get_messages(audit, "stale-rule")


def test_appended_column_is_kept_beside_side_table(audit_with_draft):
    def add_side_table(rows):
        side = [["Grade", "fy"], ["4.6", 240], ["8.8", 640]]
        return [
            [*row, *[None] * (11 - len(row)), *cells] for row, cells in zip(rows, side, strict=False)
        ] + rows[3:]

    after = [[*HEADER, "moisture"], *([*row, 12] for row in ROWS)]
    audit = audit_with_draft(add_side_table([HEADER, *ROWS]), add_side_table(after))
    assert set(audit.certify().table["moisture"]) == {12}
    assert "L1:M3" in get_messages(audit, "unread-cells", "note")


@pytest.mark.parametrize("options", [{}, {"schema": "frp-shear"}])
@pytest.mark.parametrize("has_labels", [True, False])
@pytest.mark.parametrize("name", ["Mean", "Average", "Total", "SD"])
def test_named_statistic_in_short_table_is_no_specimen(name, has_labels, options):
    table = generate_synthetic_beams(12).assign(study=["Doe 2004"] * 6 + ["Roe 2011"] * 6)
    table = table if has_labels else table.drop(columns="specimen")
    statistic = pd.DataFrame([{"study": name, "fc": 41.3, "Vf": 52.1, "d": 301, "bw": 170, "tf": 0.3}])
    assert len(fc.audit(pd.concat([table[:6], statistic, table[6:]]), **options).table) == 12


def test_statistic_added_after_drafting_is_error(audit_with_draft):
    audit = audit_with_draft([HEADER, *ROWS], [HEADER, *ROWS, [None, "Mean", *MEAN_VALUES]])
    assert audit.findings.query("kind == 'summary-row' and severity == 'error'").row.tolist() == [
        len(ROWS) + 2
    ]


@pytest.mark.parametrize("options", [{}, {"schema": "frp-shear"}])
def test_hidden_sheet_is_read_only_when_named(tmp_path, options):
    table = generate_synthetic_beams(30)
    sheets = {"Data": table[:10], "Rejected": table[10:]}
    path = save_workbook(
        tmp_path / "beams.xlsx",
        {name: [list(part), *part.to_numpy().tolist()] for name, part in sheets.items()},
    )
    book = openpyxl.load_workbook(path)
    book["Rejected"].sheet_state = "hidden"
    book.save(path)
    audit = fc.audit(path, **options)
    assert len(audit.table) == 10
    assert "'Rejected' is hidden" in get_messages(audit, "unread-cells", "note")
    assert len(fc.audit(path, sheet="Rejected", **options).table) == 20


def test_every_cell_is_read_or_reported(tmp_path):
    second_row = [None, None, None, None, None, None, None, 31.5]
    other_table = [
        ["Grade", "class", "fy", "fu", "E"],
        ["low", 4.6, 240, 400, 210],
        ["high", 8.8, 640, 800, 210],
    ]
    rows = [
        ["Joints"],
        HEADER,
        *ROWS[:4],
        second_row,
        *ROWS[4:],
        [None, "Mean", *MEAN_VALUES],
        [],
        *other_table,
    ]
    audit = fc.audit(save_workbook(tmp_path / "joints.xlsx", {"Data": rows, "Read me": [["d", "diameter"]]}))
    assert sum(region.cell_count for region in audit.audit.unread_regions) == 1 + 1 + 7 + 15 + 2
    assert re.search(
        "row 7 .*another table|another table.*row 7 ", get_messages(audit, "unread-cells", "warning")
    )
    assert "26 cells of the source not read" in audit._repr_html_()


def test_unchanged_draft_gives_same_findings(write):
    table = generate_synthetic_beams(40).astype(object)
    table.loc[3, "fc"] = None
    table.loc[9, "d"] = "see text"
    first = fc.audit(table)
    second = fc.audit(table, rules=write("rules.yaml", first.rules))
    assert (first.findings.severity == "error").sum() >= 2
    pd.testing.assert_frame_equal(first.findings, second.findings)
