"""Every table of specimens on a sheet is read, and findings keep the addresses of their cells."""

import openpyxl
import pytest

import frpcurate as fc
from tests.dowels import BLOCKS, HEADER, ROWS, save_csv, save_workbook

SPLIT_INDEX = sum(map(len, BLOCKS[:5]))
TOP_ROWS = ROWS[:SPLIT_INDEX]
BOTTOM_ROWS = ROWS[SPLIT_INDEX:]
# The columns of the second table, as indices into HEADER.
COLUMN_ORDERS = {
    "one column fewer": [0, 1, 2, 3, 4, 6, 7],
    "two columns swapped": [0, 1, 3, 2, 4, 5, 6, 7],
    "result first": [7, 0, 1, 2, 3, 4, 5, 6],
}


def select_columns(rows, order):
    return [[row[index] for index in order] for row in rows]


def stack_tables(order, gap=([], ["Hardwood joints"])):
    return [["Softwood joints"], HEADER, *TOP_ROWS, *gap, *select_columns([HEADER, *BOTTOM_ROWS], order)]


def arrange_panels(gap, right_rows=BOTTOM_ROWS):
    right = [HEADER, *right_rows, *[[]] * (len(TOP_ROWS) - len(right_rows))]
    return [[*left, *[None] * gap, *extra] for left, extra in zip([HEADER, *TOP_ROWS], right, strict=True)]


def assert_has_all_specimens(table):
    assert table.specimen.tolist() == [row[1] for row in ROWS]
    assert table.study.tolist() == [row[0] for row in ROWS]
    assert table.d.tolist() == [row[2] for row in ROWS]
    assert table["F test"].tolist() == [row[7] for row in ROWS]


def replace_last_result(rows):
    return [*rows[:-1], [*rows[-1][:-1], "broke early"]]


def assert_marks_unreadable_cell(path, tmp_path):
    audit = fc.audit(path)
    [address] = set(audit.findings.query("value == 'broke early'").cell)
    annotated = openpyxl.load_workbook(audit.save(tmp_path / "audit") / "annotated.xlsx")["Data"]
    assert annotated[address].value == "broke early"
    assert annotated[address].comment


@pytest.mark.parametrize("order", COLUMN_ORDERS)
@pytest.mark.parametrize("gap", [(), ([], ["Hardwood joints"])], ids=["adjacent", "titled"])
def test_stacked_tables_are_joined_by_header(tmp_path, order, gap):
    audit = fc.audit(save_csv(tmp_path / "joints.csv", stack_tables(COLUMN_ORDERS[order], gap=gap)))
    assert_has_all_specimens(audit.table)
    assert audit.findings.query("severity == 'error'").empty


def test_a_wider_table_below_keeps_its_extra_columns(tmp_path):
    bottom = [[*HEADER, "moisture (%)"], *([*row, 10 + index] for index, row in enumerate(BOTTOM_ROWS))]
    table = fc.audit(save_csv(tmp_path / "joints.csv", [HEADER, *TOP_ROWS, [], *bottom])).table
    assert_has_all_specimens(table)
    assert table.moisture.count() == len(BOTTOM_ROWS)


def test_a_table_below_and_beside_the_first_is_joined(tmp_path):
    shifted_lines = [[*[None] * 10, *row] for row in [HEADER, *BOTTOM_ROWS]]
    path = save_workbook(tmp_path / "joints.xlsx", {"Data": [HEADER, *TOP_ROWS, [], *shifted_lines]})
    assert_has_all_specimens(fc.audit(path).table)


def test_a_renamed_column_is_not_read_as_the_column_above_it(tmp_path):
    bottom_header = [*HEADER[:5], "fy (MPa)", *HEADER[6:]]
    table = fc.audit(
        save_csv(tmp_path / "joints.csv", [HEADER, *TOP_ROWS, bottom_header, *BOTTOM_ROWS])
    ).table
    assert (table.fu.count(), table.fy.count()) == (len(TOP_ROWS), len(BOTTOM_ROWS))


@pytest.mark.parametrize("is_reordered", [False, True])
def test_titles_cite_the_studies_of_stacked_tables(tmp_path, is_reordered):
    lines = []
    for index, block in enumerate(BLOCKS):
        order = [1, 3, 2, 4, 5, 6, 7] if is_reordered and index % 2 else range(1, 8)
        lines += [block[0][:1], *select_columns([HEADER, *block], order), []]
    assert_has_all_specimens(fc.audit(save_csv(tmp_path / "joints.csv", lines)).table)


@pytest.mark.parametrize("row", [3, -1], ids=["upper", "lower"])
def test_a_finding_has_the_column_of_its_own_table(tmp_path, row):
    lines = stack_tables(COLUMN_ORDERS["one column fewer"])
    lines[row] = [*lines[row][:-1], "broke early"]
    assert_marks_unreadable_cell(save_workbook(tmp_path / "joints.xlsx", {"Data": lines}), tmp_path)


def test_rules_for_one_table_reject_a_second_header_with_moved_columns(tmp_path):
    path = save_csv(tmp_path / "joints.csv", [HEADER, *TOP_ROWS])
    rules = fc.audit(path).save(tmp_path / "draft") / "rules.yaml"
    save_csv(path, stack_tables(COLUMN_ORDERS["two columns swapped"]))
    with pytest.raises(fc.FrpcurateError, match="starts another table"):
        fc.audit(path, rules=rules)


@pytest.mark.parametrize("gap", [0, 1])
def test_tables_side_by_side_are_joined(tmp_path, gap):
    audit = fc.audit(save_workbook(tmp_path / "joints.xlsx", {"Data": arrange_panels(gap)}))
    assert_has_all_specimens(audit.table)
    assert audit.table.sheet.unique().tolist() == ["Data", "Data[2]"]
    assert audit.findings.query("severity == 'error'").empty
    assert not audit.audit.unread_regions


def test_a_finding_in_the_right_table_has_its_own_column(tmp_path):
    lines = arrange_panels(1, replace_last_result(BOTTOM_ROWS))
    assert_marks_unreadable_cell(save_workbook(tmp_path / "joints.xlsx", {"Data": lines}), tmp_path)


def test_repeated_labels_beside_the_table_are_no_more_specimens(tmp_path):
    lines = [[*HEADER, *HEADER], *([*row, *row[:-1], 2 * row[-1]] for row in ROWS)]
    assert len(fc.audit(save_csv(tmp_path / "joints.csv", lines)).table) == len(ROWS)


def test_the_header_is_found_above_sparse_first_rows(tmp_path):
    sparse_rows = [[*row[:2], *[None] * 5, row[7]] for row in ROWS[:16]]
    table = fc.audit(save_csv(tmp_path / "joints.csv", [HEADER, *sparse_rows, *ROWS[16:]])).table
    assert table["F test"].tolist() == [row[7] for row in ROWS]


COPIES = {
    "copy": [HEADER, *ROWS],
    "reversed subset": [HEADER, *ROWS[::-2]],
    "fewer columns, renamed": [
        ["Source", "ID", "x1", "x2", "x3", "y"],
        *select_columns(ROWS, [0, 1, 2, 3, 4, 7]),
    ],
    "one value edited": [HEADER, *ROWS[:-1], [*ROWS[-1][:-1], 1.5]],
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_copied_sheet_is_one_finding(tmp_path, copy):
    audit = fc.audit(save_workbook(tmp_path / "joints.xlsx", {"All": [HEADER, *ROWS], "Used": COPIES[copy]}))
    assert_has_all_specimens(audit.table)
    [finding] = audit.findings.query("kind in ('copied-sheet', 'duplicate', 'unread-cells')").itertuples()
    assert finding.kind == "copied-sheet"
    assert (f"row {len(ROWS) + 1} " in finding.message) == (copy == "one value edited")


def test_a_sheet_with_one_new_specimen_is_no_copy(tmp_path):
    sheets = {"Old": [HEADER, *ROWS[:-1]], "New": [HEADER, *ROWS[2:]]}
    table = fc.audit(save_workbook(tmp_path / "joints.xlsx", sheets)).table
    assert set(table.specimen) == {row[1] for row in ROWS}


def test_a_sheet_with_other_results_for_the_same_specimens_is_no_copy(tmp_path):
    sheets = {"Dry": [HEADER, *ROWS], "Wet": [HEADER, *([*row[:-1], 0.8 * row[-1]] for row in ROWS)]}
    assert len(fc.audit(save_workbook(tmp_path / "joints.xlsx", sheets)).table) == 2 * len(ROWS)
