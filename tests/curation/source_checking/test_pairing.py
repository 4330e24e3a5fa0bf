"""Test the choice of a paper for each study, and the files that cannot be read."""

import io
import shutil

import pypdfium2 as pdfium
import pytest

from data.generate_papers import PdfPage, build_pdf
from frpcurate.core.errors import ConfigError, SourceError
from frpcurate.curation.source_checking import library
from frpcurate.readers.pdf import pool
from frpcurate.readers.pdf.pages import MAX_PAGE_COUNT
from tests.curation.source_checking import tubes

OTHER_PAPER = build_pdf([PdfPage().add_lines("On the migration of newts", "Z. Velloway, 1987")])
ENCRYPTION = (
    f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'01' * 32}> /U <{'02' * 32}> >> /ID [<00> <00>]"
)


def get_paired_file(result):
    return result.audit.source_check.pairing["pdf"].fillna("").item()


def get_problems(result):
    return result.audit.source_check.files.set_index("pdf")["problem"]


def build_scan():
    """Return the plain paper as page images, without a text layer."""
    with pdfium.PdfDocument(
        build_pdf([tubes.build_front_page().add_table([tubes.HEADERS, *tubes.ROWS])])
    ) as paper:
        image = paper[0].render(scale=4, grayscale=True, crop=(0, 600, 0, 0)).to_pil()
    output = io.BytesIO()
    image.save(output, "PDF", resolution=288, quality=95)
    return output.getvalue()


@pytest.mark.parametrize(
    ("citation", "basis"),
    [
        (tubes.CITATION, "author and year"),
        ("Quorvane", "author and values"),
        (tubes.TITLE, "title"),
        ("https://doi.org/10.9999/TUBES.2011.42", "DOI"),
        ("[17]", "values"),
    ],
)
def test_study_is_paired_whatever_the_file_is_called(audit_with_papers, citation, basis):
    result = audit_with_papers(
        tubes.build_database(citation), {"a.pdf": OTHER_PAPER, "b.PDF": tubes.build_paper()}
    )
    assert get_paired_file(result) == "b.PDF"
    assert result.audit.source_check.details.coverage_by_study["paired by"].item() == basis


def test_misfiled_paper_is_named_and_not_paired(audit_with_papers):
    result = audit_with_papers(tubes.build_database(), {"Quorvane 2011.pdf": OTHER_PAPER})
    assert get_paired_file(result) == ""
    assert "misfiled" in get_problems(result).item()
    assert (
        tubes.get_findings(result, "source-coverage")["summary"].str.contains("No paper fits Quorvane").any()
    )
    assert set(tubes.get_cells(result)["status"]) == {"not-found"}


def test_thesis_that_reprints_the_table_is_not_paired(audit_with_papers):
    cover = PdfPage().add_lines("A thesis on tubes", "Z. Velloway, 2019")
    review = PdfPage().add_lines("Quorvane et al. (2011) tested six tubes.")
    thesis = build_pdf([cover, PdfPage().add_lines("Contents"), review, tubes.build_table_page()])
    assert get_paired_file(audit_with_papers(tubes.build_database(), {"a.pdf": thesis})) == ""


@pytest.mark.parametrize(("stated_name", "expected_name"), [("a.pdf", "a.pdf"), ("null", "")])
def test_rule_file_overrides_the_pairing(audit_with_papers, write, stated_name, expected_name):
    rules = write("rules.yaml", f"schema: cfst\npapers: {{{tubes.CITATION}: {stated_name}}}")
    table = (
        tubes.build_database()
        .assign(L=750)
        .set_axis(["study", "specimen", "D", "t", "fy", "fc", "Pu", "L"], axis=1)
    )
    result = audit_with_papers(table, {"a.pdf": OTHER_PAPER, "b.pdf": tubes.build_paper()}, rules=rules)
    assert get_paired_file(result) == expected_name
    assert tubes.count_confirmed(result) == 0
    for stale_entry, message in (
        ("Nobody 1999: a.pdf", "names no study"),
        (f"{tubes.CITATION}: c.pdf", "not in"),
    ):
        with pytest.raises(ConfigError, match=message):
            audit_with_papers(
                table, {}, rules=write("rules.yaml", f"schema: cfst\npapers: {{{stale_entry}}}")
            )


def test_unreadable_files_are_named_and_skipped(audit_with_papers, monkeypatch):
    monkeypatch.setattr(library, "MAX_FILE_BYTES", 10**6)
    contents = {
        "damaged.pdf": b"<html>Access denied</html>",
        "encrypted.pdf": build_pdf([PdfPage()], ENCRYPTION),
        "larger.pdf": bytes(10**6 + 1),
        "pages.pdf": build_pdf([PdfPage()] * (MAX_PAGE_COUNT + 1)),
    }
    result = audit_with_papers(tubes.build_database(), contents | {"z.pdf": tubes.build_paper()})
    for name in contents:
        assert name.removesuffix(".pdf") in get_problems(result)[name]
    assert tubes.count_confirmed(result) == tubes.CELL_COUNT


def test_timeout_skips_the_file_and_is_not_cached(audit_with_papers, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pool, "TASK_TIMEOUT_SECONDS", 0)
        result = audit_with_papers(tubes.build_database(), {"a.pdf": tubes.build_paper()})
    assert "exceeded the limit" in get_problems(result).item()
    assert tubes.count_confirmed(audit_with_papers(tubes.build_database(), {})) == tubes.CELL_COUNT


def test_renamed_file_is_read_from_the_cache(audit_with_papers, monkeypatch, tmp_path):
    audit_with_papers(tubes.build_database(), {"a.pdf": tubes.build_paper()})
    (tmp_path / "papers/a.pdf").rename(tmp_path / "papers/b.pdf")
    monkeypatch.setattr(pool, "TASK_TIMEOUT_SECONDS", 0)
    assert get_paired_file(audit_with_papers(tubes.build_database(), {})) == "b.pdf"


def test_directory_without_papers_is_an_error(audit_with_papers):
    with pytest.raises(SourceError, match="holds no PDF file"):
        audit_with_papers(tubes.build_database(), {})


def test_scanned_pages_are_named_without_tesseract(audit_with_papers, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    result = audit_with_papers(tubes.build_database(), {"a.pdf": build_scan()})
    assert "Scanned pages not read (1): Tesseract" in get_problems(result).item()


@pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed")
def test_scan_confirms_cells_and_contradicts_none(audit_with_papers):
    summary = audit_with_papers(tubes.build_database(), {"a.pdf": build_scan()}).summary()["papers"]
    assert summary["confirmed"] >= 0.7 * tubes.CELL_COUNT
    assert summary["contradicted"] == 0
