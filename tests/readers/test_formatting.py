"""Superscripts, formulas, percent formats, and hidden or struck-through cells in workbooks."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams
from frpcurate.readers.source import read_source

BEAMS = generate_synthetic_beams(12)
FIXTURES = Path(__file__).parents[1] / "fixtures"
LETTERS = {name: chr(ord("A") + index) for index, name in enumerate(BEAMS.columns)}


def create_sheet():
    sheet = openpyxl.Workbook().active
    for row in [list(BEAMS.columns), *BEAMS.to_numpy().tolist()]:
        sheet.append(row)
    return sheet


def serialize_sheet(sheet, pattern=None, replacement=None):
    """Return the workbook of `sheet` as bytes, with `pattern` replaced in the worksheet XML."""
    buffer = io.BytesIO()
    sheet.parent.save(buffer)
    output = io.BytesIO()
    with zipfile.ZipFile(buffer) as original, zipfile.ZipFile(output, "w") as archive:
        for path in original.namelist():
            xml = original.read(path)
            if pattern and "worksheets/" in path:
                xml, count = re.subn(pattern, replacement, xml)
                assert count
            archive.writestr(path, xml)
    return output.getvalue()


def append_superscript(text, superscript):
    return CellRichText(text, TextBlock(InlineFont(vertAlign="superscript"), superscript))


def append_subscript(text, subscript):
    return CellRichText(text, TextBlock(InlineFont(vertAlign="subscript"), subscript))


def list_findings(audit, kind):
    return audit.findings[audit.findings.kind == kind]


def create_formatted_sheet():
    """Create the sheet that the `formatted.*` fixtures were converted from by LibreOffice."""
    sheet = create_sheet()
    sheet.row_dimensions[3].hidden = True
    sheet.column_dimensions["C"].hidden = True
    for cell in [*sheet[5], sheet["D7"]]:
        cell.font = Font(strike=True)
    sheet["F8"] = append_superscript("53.3", "1")
    sheet["G9"].number_format = "0.00%"
    sheet["G10"].number_format = '0.00"%"'
    sheet["G11"].number_format = "0.00\\%"
    return sheet


@pytest.mark.parametrize("fixture", [None, "formatted.xlsx", "formatted.ods", "formatted.xls"])
def test_each_format_gives_the_same_formatting(write, tmp_path, fixture):
    path = FIXTURES / fixture if fixture else write("beams.xlsx", serialize_sheet(create_formatted_sheet()))
    annotated_path = fc.audit(path, schema="frp-shear").save(tmp_path / "audit") / "annotated.xlsx"
    for source in (path, annotated_path):
        (grid,) = read_source(source).grids
        assert np.argwhere(grid.is_percent).tolist() == [[8, 6]]
        audit = fc.audit(source, schema="frp-shear")
        findings = list_findings(audit, "hidden-row")
        assert set(findings.severity) == {"warning"}
        locations = set(zip(findings.row.fillna(0), findings.column.fillna(""), strict=True))
        assert locations == {(3, ""), (5, ""), (7, "d"), (0, "bw")}
        assert list_findings(audit, "footnote-mark").cell.tolist() == ["F8"]
        assert audit.table.fc[6] == 53.3


def test_cells_without_addresses_keep_their_formatting(write):
    content = serialize_sheet(create_formatted_sheet(), rb' r="\w+"', b"")
    (grid,) = read_source(write("beams.xlsx", content)).grids
    assert np.argwhere(grid.is_percent).tolist() == [[8, 6]]
    assert grid.hidden_rows == (range(2, 3),)


def test_zero_height_row_is_hidden(write):
    content = serialize_sheet(create_sheet(), rb'<row r="4"', b'<row r="4" ht="0" customHeight="1"')
    audit = fc.audit(write("beams.xlsx", content), schema="frp-shear")
    assert list_findings(audit, "hidden-row").row.tolist() == [4]


def test_decisions_accept_or_exclude_hidden_rows(write):
    path = write("beams.xlsx", serialize_sheet(create_formatted_sheet()))
    findings = list_findings(fc.audit(path, schema="frp-shear"), "hidden-row")
    decisions = [
        *findings[findings.row == 3].fix,
        *findings[findings.row.isin([5, 7])].accept,
        "  - {accept: hidden-row, column: bw, why: hidden for printing}",
    ]
    # Two ratios of the sheet have a format that appends a literal percent sign.
    lines = ["schema: frp-shear", "columns: {rho_sv: {wrong_header_unit: percent}}", "decisions:", *decisions]
    audit = fc.audit(path, rules=write("rules.yaml", "\n".join(lines)))
    assert set(list_findings(audit, "hidden-row").severity) == {"note"}
    assert audit.certify().set_aside.row.tolist() == [3]


@pytest.mark.parametrize(
    ("value", "expected", "expected_kind"),
    [
        *((append_superscript("53.3", mark), 53.3, "footnote-mark") for mark in ("1", "a", "[12]", "1,2")),
        (append_superscript("53 ", "123"), 53, "footnote-mark"),
        *((append_subscript("53.3", mark), 53.3, "footnote-mark") for mark in ("1", "b", "(2)")),
        ("53.3₁", 53.3, "footnote-mark"),
        ("53.3¹", 53.3, "footnote-mark"),
        (append_superscript("530e0", "-1"), np.nan, "text-in-number"),
        (append_superscript("530 x 10", "-1"), 53, None),
        ("5.3\N{MULTIPLICATION SIGN}10¹", 53, None),
        (append_superscript("10", "2"), np.nan, "text-in-number"),
        (append_superscript("53.3", "*"), np.nan, "text-in-number"),
    ],
)
def test_superscript_never_joins_a_number(write, value, expected, expected_kind):
    sheet = create_sheet()
    sheet["F4"] = value
    audit = fc.audit(write("beams.xlsx", serialize_sheet(sheet)), schema="frp-shear")
    np.testing.assert_equal(audit.table.fc[2], expected)
    kinds = set(audit.findings.query("cell == 'F4'").kind) & {"footnote-mark", "text-in-number"}
    assert kinds == ({expected_kind} if expected_kind else set())


def test_superscripts_in_text_stay_recognizable(write):
    sheet = openpyxl.Workbook().active
    cells = [("Doe 2004", "12"), ("B1", "2"), ("A in mm", "2"), ("E in 10", "3"), ("B1", "a")]
    sheet.append([append_superscript(*cell) for cell in cells])
    (grid,) = read_source(write("labels.xlsx", serialize_sheet(sheet))).grids
    assert grid.get_text(grid.codes[0]).tolist() == ["Doe 2004¹²", "B1²", "A in mm2", "E in 10³", "B1a"]


@pytest.mark.parametrize("saved_value", [b"", b"<v/>", b"<v>0</v>"])
def test_formula_without_value_is_an_error_until_corrected(write, saved_value):
    sheet = create_sheet()
    address = f"{LETTERS['Vf']}13"
    sheet[address] = "=2*20"
    path = write("beams.xlsx", serialize_sheet(sheet, rb"<v ?/>|<v></v>", saved_value))
    errors = fc.audit(path, schema="frp-shear").findings.query("severity == 'error' and kind != 'missing'")
    assert errors[["kind", "cell", "value"]].to_numpy().tolist() == [
        ["formula-without-value", address, "=2*20"]
    ]

    decision = errors.fix.iloc[0].replace("[the right value]", "40")
    audit = fc.audit(path, rules=write("rules.yaml", f"schema: frp-shear\ndecisions:\n{decision}"))
    assert audit.certify().table.Vf.iloc[-1] == 40


def test_annotated_workbook_gives_the_same_table(write, tmp_path):
    sheet = create_sheet()
    sheet["A2"] = CellRichText(
        TextBlock(InlineFont(b=True), "Doe"), " ", TextBlock(InlineFont(i=True), "2004")
    )
    sheet["B3"] = '="A&B"'
    sheet["B4"] = '=""'
    sheet["F4"] = "=100/3"
    sheet["F5"] = 12345
    replacements = {
        b"<t> </t>": b'<t xml:space="preserve"> </t>',
        b'><f>"A&amp;B"</f><v />': b' t="str"><f>"A&amp;B"</f><v>A&amp;B</v>',
        b'><f>""</f><v />': b' t="str"><f>""</f><v></v>',
        b"100/3</f><v />": b"100/3</f><v>33.333333333333336</v>",
        b"<v>12345</v>": b"<v>30.000000000000004</v>",
    }
    content = serialize_sheet(sheet, b"|".join(replacements), lambda match: replacements[match[0]])
    audit = fc.audit(write("beams.xlsx", content), schema="frp-shear")
    assert (audit.table.study[0], audit.table.specimen[1], audit.table.fc[2]) == ("Doe 2004", "A&B", 100 / 3)

    path = audit.save(tmp_path / "first") / "annotated.xlsx"
    repeated_audit = fc.audit(path, schema="frp-shear")
    pd.testing.assert_frame_equal(repeated_audit.certify().table, audit.certify().table, check_exact=True)
    workbook = openpyxl.load_workbook(repeated_audit.save(tmp_path / "second") / "annotated.xlsx")
    assert workbook.sheetnames == ["Sheet", "frpcurate findings"]
    assert workbook["Sheet"]["F4"].value == "=100/3"


def test_annotated_workbook_omits_characters_that_xml_forbids(write, tmp_path):
    audit = fc.audit(write("beams.csv", BEAMS.assign(note="a\uffffb")), schema="frp-shear")
    path = audit.save(tmp_path / "audit", annotate=True) / "annotated.xlsx"
    assert openpyxl.load_workbook(path)["data"].cell(2, BEAMS.shape[1] + 1).value == "a b"


def test_whitespace_far_from_the_table_is_not_allocated(write):
    sheet = create_sheet()
    sheet["XFD1048576"] = " "
    assert len(fc.audit(write("beams.xlsx", serialize_sheet(sheet)), schema="frp-shear").table) == len(BEAMS)


def test_struck_digits_are_not_joined_to_their_replacement(write):
    sheet = create_sheet()
    sheet[f"{LETTERS['Vf']}3"] = CellRichText(TextBlock(InlineFont(strike=True), "2"), "24.3")
    audit = fc.audit(write("beams.xlsx", serialize_sheet(sheet)), schema="frp-shear")
    assert audit.table.Vf[1] == 24.3
    assert "hidden-row" in set(audit.findings.query("row == 3").kind)


def test_text_of_a_hidden_sheet_is_not_published(write, tmp_path):
    sheet = create_sheet()
    hidden_sheet = sheet.parent.create_sheet("notes")
    hidden_sheet["A1"] = "confidential contract"
    hidden_sheet.sheet_state = "hidden"
    data = fc.audit(write("beams.xlsx", serialize_sheet(sheet)), schema="frp-shear").certify()
    package = fc.publish(data).save(tmp_path / "package")
    contents = [path.read_bytes() for path in package.rglob("*.*") if path.is_file()]
    assert any(b"notes" in content for content in contents)
    assert not any(b"confidential" in content for content in contents)
