"""Test that cleaned.xlsx keeps the source's content, and gives the certified table."""

import io
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.drawing.image import Image as SheetImage
from PIL import Image

import frpcurate as fc

SCHEMA = """
name: cubes
columns:
  side: {unit: mm, possible: {above: 0}}
  age: {unit: day}
  mix: {levels: {dry: [], wet: []}}
  load: {unit: kN, role: target, possible: {above: 0}}
"""
RULES = """\
schema: cubes.yaml
columns:
  side: {unit: cm}
  age: {fill: down}
  mix: {codes: {1: dry, 2: wet}}
"""
# Labels repeat or are missing, empty ages are filled down, and C4:C6 is merged.
ROWS = [
    ["study", "specimen", "side", "age", "mix", "load"],
    ["Doe 2004", "B1", 10, 28, 1, 300],
    ["Doe 2004", "B1", 10, None, 2, 320],
    ["Doe 2004", "1.10", 15, None, 2, 700],
    ["Roe 2011", None, None, 7, 1, 810],
    ["Roe 2011", None, None, None, 2, 830],
    ["Roe 2011", "C1", 20, 14, 1, 1400],
]
NEW_VALUES = {
    "A": ["Poe 2020"],
    "B": ["007", "=X9"],
    "C": ["12.5", "130 mm"],
    "D": ["56", "3"],
    "E": ["1", "wet"],
    "F": ["333", "0.9 MN"],
}
ANSWERS = st.lists(
    st.tuples(
        st.sampled_from(list(NEW_VALUES)),
        st.integers(2, 6),
        st.sampled_from([0, 0, -1, -1, "exclude", "undo"]),
    ),
    min_size=1,
    max_size=6,
)


def create_workbook():
    workbook = openpyxl.Workbook()
    for row in ROWS:
        workbook.active.append(row)
    workbook.active.merge_cells("C4:C6")
    return workbook


def write_rules(directory):
    (directory / "cubes.yaml").write_text(SCHEMA)
    (directory / "rules.yaml").write_text(RULES)
    return directory / "rules.yaml"


@given(ANSWERS)
@settings(max_examples=12)
def test_any_sequence_of_answers_gives_the_table_in_the_cleaned_workbook(tmp_path_factory, answers):
    directory = tmp_path_factory.mktemp("answers")
    rules = write_rules(directory)
    create_workbook().save(directory / "cubes.xlsx")
    first_audit = fc.audit(directory / "cubes.xlsx", rules=rules)
    expected_cells = {}
    for letter, row, choice in answers:
        line = first_audit.select_cell(f"{letter}{row}")
        expected_cells.pop(f"{letter}{row}", None)
        if isinstance(choice, str):
            fc.apply(line.assign(decision=choice), rules=rules, replace=True)
        else:
            new_value = expected_cells[f"{letter}{row}"] = NEW_VALUES[letter][choice]
            fc.apply(line.assign(decision="correct", new_value=new_value), rules=rules, replace=True)

    audit = fc.audit(directory / "cubes.xlsx", rules=rules)
    cleaned_path = audit.save(directory / "audit") / "cleaned.xlsx"
    replayed = fc.audit(cleaned_path, rules=rules)
    pd.testing.assert_frame_equal(replayed.certify().table, audit.certify().table)
    assert set(replayed.findings.query("kind == 'decision-done'").cell) <= set(expected_cells)
    # Without the decisions, the workbook itself must hold the corrected values. A study is corrected
    # by the rule file only, since it bounds the filling of `age`.
    undecided = fc.audit(cleaned_path, rules=write_rules(directory))
    pd.testing.assert_frame_equal(undecided.table.drop(columns="study"), audit.table.drop(columns="study"))


def replace_in_sheet(path, replacements):
    """Replace text in the XML of the first sheet of the workbook at `path`."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for old, new in replacements.items():
        assert old in parts["xl/worksheets/sheet1.xml"]
        parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"].replace(old, new)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def test_cleaned_workbook_keeps_formatting_images_and_formula_values(tmp_path):
    workbook = create_workbook()
    sheet = workbook.active
    sheet["F7"] = CellRichText("1400", TextBlock(InlineFont(vertAlign="superscript"), "a"))
    sheet["F2"].comment = Comment("from a figure", "compiler")
    sheet["F2"].number_format = "0.0"
    picture = io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    sheet.add_image(SheetImage(picture), "H2")
    path = tmp_path / "cubes.xlsx"
    workbook.save(path)
    shared_formulas = {
        b"<v>300</v>": b'<f t="shared" ref="F2:F3" si="0">280+E2*20</f><v>300</v>',
        b"<v>320</v>": b'<f t="shared" si="0"/><v>320</v>',
    }
    replace_in_sheet(path, shared_formulas)
    rules = write_rules(tmp_path)
    audit = fc.audit(path, rules=rules)
    correction = audit.select_cell("F2").assign(decision="correct", new_value="305", reason="=Table 2")
    fc.apply(correction, audit.select_cell("B7").assign(decision="exclude"), rules=rules)

    audit = fc.audit(path, rules=rules)
    cleaned_path = audit.save(tmp_path / "audit") / "cleaned.xlsx"
    cleaned = openpyxl.load_workbook(cleaned_path, rich_text=True)
    sheet, changes = cleaned.worksheets
    assert (sheet["F2"].value, sheet["F2"].number_format) == (305, "0.0")
    assert sheet["F2"].comment.text == "from a figure"
    assert sheet["F3"].value == "=280+E3*20"
    assert sheet["F7"].value[1].font.vertAlign == "superscript"
    assert len(sheet._images) == 1
    assert [sheet[cell].fill.fgColor.rgb[2:] for cell in ("F2", "A7")] == ["C9EBC7", "D8D9DB"]
    assert [(row[0], row[4], row[7]) for row in changes.iter_rows(min_row=3, values_only=True)] == [
        ("Sheet!F2", "corrected", "=Table 2"),
        ("Sheet!A7", "row excluded", None),
    ]
    assert changes["H3"].data_type == "s"
    repeated = fc.audit(cleaned_path, rules=rules)
    pd.testing.assert_frame_equal(repeated.certify().table, audit.certify().table)
    assert (
        openpyxl.load_workbook(repeated.save(tmp_path / "again") / "cleaned.xlsx").sheetnames
        == cleaned.sheetnames
    )
    package = fc.publish(fc.load(tmp_path / "audit"), licence="CC-BY-4.0").save(tmp_path / "package")
    assert not list(package.rglob("cleaned.xlsx"))


def test_text_source_gets_a_cleaned_workbook_that_keeps_its_labels(write, tmp_path):
    source = write(
        "cubes.csv", "study;specimen;side;age;mix;load\nDoe;1,10;10,50;28;1;300\nD_x0002_;007;10;;2;-3\n"
    )
    rules = write_rules(tmp_path)
    audit = fc.audit(source, rules=rules, quarantine=True)
    cleaned = openpyxl.load_workbook(audit.save(tmp_path / "audit") / "cleaned.xlsx")
    sheet, changes = cleaned.worksheets
    assert [sheet[cell].value for cell in ("B2", "C2", "B3")] == ["1,10", 10.5, "007"]
    assert fc.audit(tmp_path / "audit/cleaned.xlsx", rules=rules).table.study[1] == "D_x0002_"
    assert changes["E3"].value == "row quarantined"


@pytest.mark.parametrize("cell", ["G2", "A1"])
def test_selecting_a_cell_outside_the_table_is_an_error(tmp_path, cell):
    create_workbook().save(tmp_path / "cubes.xlsx")
    with pytest.raises(fc.FrpcurateError, match="0 cells"):
        fc.audit(tmp_path / "cubes.xlsx", rules=write_rules(tmp_path)).select_cell(cell)
