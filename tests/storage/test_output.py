"""Output is written atomically, preserves the user's files, and keeps their text as text."""

import csv
import errno
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import openpyxl
import pytest

import frpcurate as fc
from frpcurate.reports.page import Page

INJECTION_TEXTS = [
    '=HYPERLINK("x")',
    "<script>alert(1)</script>",
    "'); DROP TABLE t; --",
    "@SUM(A1)",
    "+1+1",
    "'=1",
]
KILLED_WRITE_SCRIPT = """
import os, signal, sys
from frpcurate.storage.directories import write_directory_atomically
from frpcurate.storage.manifest import ResultKind

with write_directory_atomically(sys.argv[1], ResultKind.AUDIT) as directory:
    (directory / "data.csv").write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def read_html_tags(path):
    tags = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(path.read_text())
    return tags


@pytest.fixture
def audit(beams):
    return fc.audit(beams, schema="frp-shear")


@pytest.fixture
def output_directory(audit, tmp_path):
    return audit.save(tmp_path / "output")


def test_an_unrelated_directory_is_not_replaced(cli, beams, write, tmp_path):
    result = cli("audit", write("beams.csv", beams), "--schema", "frp-shear", "--out", tmp_path)
    assert result.exit_code == 2
    assert "was not written by frpcurate" in result.stderr
    assert list(read_files(tmp_path)) == ["beams.csv"]


def test_files_that_the_user_added_or_edited_survive_a_rerun(audit, output_directory):
    (output_directory / "notes.txt").write_text("my notes")
    (output_directory / "rules.yaml").write_text("my edits")
    (output_directory / "papers").mkdir()
    for _ in range(2):
        audit.save(output_directory)
        assert (output_directory / "notes.txt").read_text() == "my notes"
        assert (output_directory / "rules.edited.yaml").read_text() == "my edits"
        assert (output_directory / "papers").is_dir()
    assert fc.verify(output_directory)


def test_an_edited_rule_file_stays_the_users_after_it_is_passed_back(audit, beams, output_directory):
    rules = output_directory / "rules.yaml"
    rules.write_text("schema: frp-shear  # my work\n")
    assert fc.verify(fc.audit(beams, rules=rules).save(output_directory))
    assert b"my work" in read_files(audit.save(output_directory))["rules.edited.yaml"]


def test_a_source_that_the_user_put_in_the_output_directory_stays(cli, beams, output_directory):
    source = output_directory / "beams.csv"
    beams.to_csv(source, index=False)
    original_content = source.read_bytes()
    result = cli("audit", source, "--rules", output_directory / "rules.yaml", "--out", output_directory)
    assert result.exit_code == 0
    assert source.read_bytes() == original_content


def test_a_full_disk_leaves_the_old_output(audit, output_directory, tmp_path, monkeypatch):
    original_files = read_files(output_directory)

    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Page, "save", raise_disk_full)
    with pytest.raises(fc.FrpcurateError, match="No space left"):
        audit.save(output_directory)
    assert read_files(output_directory) == original_files
    assert list(tmp_path.iterdir()) == [output_directory]


def test_a_killed_process_leaves_the_old_output(output_directory):
    original_files = read_files(output_directory)
    process = subprocess.run([sys.executable, "-c", KILLED_WRITE_SCRIPT, output_directory])
    assert process.returncode == -signal.SIGKILL
    assert read_files(output_directory) == original_files


def test_concurrent_writes_leave_one_complete_output(beams, tmp_path):
    directory = tmp_path / "output"
    audits = [fc.audit(beams.head(row_count), schema="frp-shear") for row_count in (9, 10, 11, 12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda audit: audit.save(directory), audits * 3))
    assert fc.verify(directory)
    assert not list(directory.glob("*edited*"))


def test_formulas_markup_and_sql_in_cells_stay_text_in_every_output(beams, tmp_path):
    beams["specimen"] = INJECTION_TEXTS * 2
    beams["study"] = sorted(INJECTION_TEXTS * 2)
    for header in INJECTION_TEXTS[:2]:
        beams[header] = INJECTION_TEXTS * 2
    beams = beams.astype({"fc": object})
    beams.loc[:5, "fc"] = INJECTION_TEXTS
    certified = fc.audit(beams, schema="frp-shear", quarantine=True).save(tmp_path / "data", annotate=True)
    package = fc.publish(certified, title=INJECTION_TEXTS[1]).save(tmp_path / "package")

    for directory in (certified, package):
        for path in directory.glob("*.csv"):
            cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
            assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))], path
        tags = read_html_tags(directory / "report.html")
        assert "table" in tags
        assert "script" not in tags
    workbook = openpyxl.load_workbook(certified / "annotated.xlsx")
    assert "f" not in {cell.data_type for sheet in workbook for row in sheet.iter_rows() for cell in row}
    assert set(fc.load(certified).findings.query("kind == 'text-in-number'").value) == set(INJECTION_TEXTS)


def test_the_annotated_workbook_is_the_users_own_with_linked_comments(beams, tmp_path):
    source = tmp_path / "beams.xlsx"
    beams.loc[2, "fc"] = -5
    beams.to_excel(source, sheet_name="Beam's", index=False)
    original = openpyxl.load_workbook(source)
    original.active.column_dimensions["A"].width = 44
    original.active["F4"].comment = openpyxl.comments.Comment("my note", "me")
    original.active["T30"].comment = openpyxl.comments.Comment("cast in May", "me")
    chart = openpyxl.chart.BarChart()
    chart.add_data(openpyxl.chart.Reference(original.active, 3, 1, 3, 5))
    original.active.add_chart(chart, "S2")
    original.save(source)

    directory = fc.audit(source, schema="frp-shear").save(tmp_path / "output")
    annotated = openpyxl.load_workbook(directory / "annotated.xlsx")
    cell = annotated["Beam's"]["F4"]
    assert cell.value == -5
    assert cell.fill.fgColor.rgb.endswith("F8C9C4")
    assert cell.comment.text.startswith("my note\nerror: -5 is impossible")
    assert annotated["Beam's"]["T30"].comment.author == "me"
    assert len(annotated["Beam's"]._charts) == 1
    assert [sheet.title for sheet in annotated if sheet.sheet_view.tabSelected] == [annotated.active.title]
    assert annotated["Beam's"].column_dimensions["A"].width == 44
    assert annotated["frpcurate findings"]["A3"].hyperlink.location == "'Beam''s'!F4"
