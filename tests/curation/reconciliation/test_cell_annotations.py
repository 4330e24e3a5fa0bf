"""Notes on comments and highlighting, in a SYNTHETIC workbook."""

import shutil
import subprocess

import numpy as np
import openpyxl
import pytest
from openpyxl.comments import Comment
from openpyxl.styles import Font, PatternFill

import frpcurate as fc
from benchmarks.planting import tables

EXPECTED_NOTES = [
    ("cell-comment", "D5"),
    ("highlighted-cell", "B20"),
    ("highlighted-cell", "E9"),
    ("highlighted-cell", "F12"),
]


@pytest.fixture(scope="module")
def workbook_path(tmp_path_factory):
    """Write a table with a comment, two highlighted cells, a highlighted row and a decorated column."""
    path = tmp_path_factory.mktemp("annotations") / "beams.xlsx"
    tables.generate_beams(np.random.default_rng(1), 60).frame.to_excel(path, index=False)
    workbook = openpyxl.load_workbook(path)
    sheet = workbook.active
    for cell in sheet["C"]:
        cell.fill = PatternFill("solid", fgColor="DDEBF7")
    for cell in [sheet["E9"], *sheet[20]]:
        cell.fill = PatternFill("solid", fgColor="FFFF00")
    sheet["F12"].font = Font(color="FF0000")
    sheet["F13"].font = Font(color="333333")
    sheet["D5"].comment = Comment("Read from a figure.", "Compiler")
    workbook.save(path)
    return path


def list_annotation_notes(path):
    notes = fc.audit(path).findings.query("kind in ('cell-comment', 'highlighted-cell')")
    assert set(notes.severity) == {"note"}
    assert notes.query("kind == 'cell-comment'").message.item().endswith("Read from a figure.")
    return sorted(zip(notes.kind, notes.cell, strict=True))


def test_comments_and_highlights_are_notes_and_decoration_is_not(workbook_path):
    assert list_annotation_notes(workbook_path) == EXPECTED_NOTES


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice converts the workbook")
@pytest.mark.parametrize("extension", ["xls", "ods"])
def test_other_workbook_formats_give_the_same_notes(workbook_path, extension):
    directory = workbook_path.parent
    profile_option = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
    command = ["soffice", profile_option, "--headless", "--convert-to", extension, "--outdir", directory]
    subprocess.run([*command, workbook_path], check=True, capture_output=True)
    assert list_annotation_notes(workbook_path.with_suffix(f".{extension}")) == EXPECTED_NOTES
