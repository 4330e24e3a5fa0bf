"""The files that a deposit needs: references, citation, README, workbook and zip."""

import json
import mimetypes
import shutil
import zipfile

import bibtexparser
import openpyxl
import pandas as pd
import pytest
from ruamel.yaml import YAML

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams as generate_beams

DOI = "10.1000/(EX)1090-0268(2002)6:2(73)"
REFERENCES = {
    "[1]": f"Doe AB, Müller C. Shear of FRP beams at 50% load. J Test 2002; 6(2): 73-87. doi: {DOI}.",
    "[2]": "A. Roe and B.-C. Poe, “Bond of sheets & plates,” J. Test, vol. 3, no. 1, pp. 5-9, Nov. 1999.",
    "[3]": "Doe, A. B., & van Loe, D. (2002). Anchors for U-jackets. In: Third Test Symposium, pp 1-9",
    "[4]": "John A. Moe and Ann Zoe, Test. Res. 2004, 41, 66-71 {unbalanced @misc{x, https://doi.org/10.1000/a%2Fb",
    "[5]": "Embargoed E. A confidential series of tests. J Secret 2020; 1(1): 1-2.",
    "[6]": "",
}
RULES = """\
schema: frp-shear
references: {from: citation}
reconcile: [{when: "study = '[5]'", exclude: true, why: under embargo}]
"""
OPTIONS = {
    "title": "Beams | *with* <b>FRP</b>: no",
    "licence": "cc-by-4.0",
    "authors": ["van Doe, Ann 0000-0000-0000-000X", "A. B. Roe", "Test Committee 7"],
    "version": "2.1",
    "date": "2026-03-04",
    "doi": "https://doi.org/10.5281/zenodo.0",
}


def create_table():
    table = generate_beams(36).assign(study=[study for study in REFERENCES for _ in range(6)])
    table.loc[:2, "specimen"] = ["=1+1", "007", "1-2"]
    return table


def publish_source(directory, **options):
    """Write the source and its rules into `directory`, and return the directory of their package."""
    table = create_table()
    table.assign(citation=table["study"].map(REFERENCES)).to_csv(directory / "beams.csv", index=False)
    (directory / "rules.yaml").write_text(RULES)
    fc.audit(directory / "beams.csv", rules=directory / "rules.yaml").certify().save(directory / "data")
    return fc.publish(directory / "data", **options).save(directory / "package")


def read_entries(package):
    """Return the BibTeX entry of each study in `package`."""
    library = bibtexparser.parse_string((package / "references.bib").read_text(encoding="utf-8"))
    assert library.failed_blocks == []
    studies = pd.read_csv(package / "studies.csv")
    return {row.study: library.entries_dict[row.citation_key] for row in studies.itertuples()}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return publish_source(tmp_path_factory.mktemp("deposit"), **OPTIONS)


def test_each_study_points_to_its_entry(package):
    entries = read_entries(package)
    assert [entry.key for entry in entries.values()] == [
        "doe2002",
        "roe1999",
        "doe2002-2",
        "john2004",
        "ref6",
    ]
    expected_fields = {
        "author": r"Doe, A. B. and M{\"{u}}ller, C.",
        "title": r"{Shear of FRP beams at 50\% load}",
        "journal": "J Test",
        "year": "2002",
        "volume": "6",
        "number": "2",
        "pages": "73--87",
        "doi": DOI,
    }
    assert {name: entries["[1]"][name] for name in expected_fields} == expected_fields
    assert entries["[2]"]["author"] == "Roe, A. and Poe, B.-C."
    assert entries["[2]"].entry_type == "article"
    assert entries["[3]"]["author"] == "Doe, A. B. and van Loe, D."
    assert entries["[3]"]["howpublished"] == "In: Third Test Symposium, pp 1-9"


def test_an_unrecognized_reference_is_kept_whole(package):
    entries = read_entries(package)
    assert "author" not in entries["[4]"]
    assert entries["[4]"]["note"].startswith("John A. Moe and Ann Zoe, Test. Res. 2004")
    assert entries["[4]"]["doi"] == "10.1000/a/b"
    assert entries["[6]"]["note"] == "[6], as cited in beams"
    assert "for 4 of 5 studies" in (package / "README.md").read_text(encoding="utf-8")


def test_an_encoded_doi_adds_no_latex_to_its_entry():
    table = create_table().assign(study="https://doi.org/10.1000/a%7D%5Cinput%7Bx")
    package = fc.publish(fc.audit(table, schema="frp-shear").certify())
    assert set(package.references["doi"]) == {"10.1000/a%7D%5Cinput%7Bx"}


def test_the_reference_of_an_excluded_study_is_in_no_file(package):
    # The zip and the workbook in it are not compressed, so this searches every file.
    content = (package / "beams-2.1.zip").read_bytes()
    assert content.count(b"Anchors for U-jackets") > 2
    assert b"confidential" not in content


def test_a_merge_keeps_the_references_of_a_source_whose_rows_are_all_duplicates(package, tmp_path):
    table = create_table().query("study != '[5]'")
    first = fc.audit(table.assign(study="Lab " + table["study"].str[1]), schema="frp-shear").certify()
    merged = fc.merge(first, package.parent / "data").save(tmp_path / "merged")
    entries = read_entries(fc.publish(merged).save(tmp_path / "package"))
    assert entries["Lab 1"]["doi"] == DOI


def test_the_citation_file_and_the_descriptor_state_the_metadata(package):
    citation = YAML(typ="safe").load(package / "CITATION.cff")
    assert citation["authors"] == [
        {"family-names": "van Doe", "given-names": "Ann", "orcid": "https://orcid.org/0000-0000-0000-000X"},
        {"family-names": "Roe", "given-names": "A. B."},
        {"name": "Test Committee 7"},
    ]
    actual = [citation[key] for key in ("title", "license", "version", "date-released", "doi")]
    assert actual == [OPTIONS["title"], "CC-BY-4.0", "2.1", "2026-03-04", "10.5281/zenodo.0"]
    descriptor = json.loads((package / "datapackage.json").read_bytes())
    actual = [descriptor[key] for key in ("version", "created", "id")]
    assert actual == ["2.1", "2026-03-04T00:00:00Z", OPTIONS["doi"]]
    assert {resource.get("type") for resource in descriptor["resources"]} == {"table", None}
    assert (package / "README.md").read_bytes().startswith(rb"# Beams \| \*with\* \<b\>FRP")


def test_the_workbook_holds_the_rows_with_text_as_text(package):
    sheet = openpyxl.load_workbook(package / "data.xlsx")["data"]
    assert [(cell.value, cell.data_type) for cell in sheet["D"][1:4]] == [
        ("=1+1", "s"),
        ("007", "s"),
        ("1-2", "s"),
    ]
    header, *rows = sheet.values
    assert pd.DataFrame(rows, columns=header)["Vf"].tolist() == fc.load(package).table["Vf"].tolist()


def test_the_zip_does_not_depend_on_the_machine(package, tmp_path, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_file_type", lambda _: ("application/vnd.ms-excel", None))
    original_init = zipfile.ZipInfo.__init__

    def init_as_on_windows(entry, *arguments, **options):
        original_init(entry, *arguments, **options)
        entry.create_system = 0

    monkeypatch.setattr(zipfile.ZipInfo, "__init__", init_as_on_windows)
    other = publish_source(tmp_path, **OPTIONS)
    assert (other / "beams-2.1.zip").read_bytes() == (package / "beams-2.1.zip").read_bytes()


def test_the_zip_verifies_as_it_is_extracted_and_zipped_again(cli, package, tmp_path):
    assert cli("verify", package / "beams-2.1.zip", "--source", package.parent / "beams.csv").exit_code == 0
    shutil.unpack_archive(package / "beams-2.1.zip", tmp_path / "extracted")
    assert fc.verify(tmp_path / "extracted")
    assert fc.verify(shutil.make_archive(tmp_path / "again", "zip", tmp_path, "extracted"))
    (tmp_path / "extracted/references.bib").write_text("")
    altered = fc.verify(shutil.make_archive(tmp_path / "altered", "zip", tmp_path / "extracted"))
    assert altered.checks["detail"][0] == "changed or gone: references.bib"


@pytest.mark.parametrize(
    "name", ["README.md", "CITATION.cff", "references.bib", "data.xlsx", "beams-2.1.zip"]
)
def test_a_truncated_file_fails_verification(package, tmp_path, name):
    path = shutil.copytree(package, tmp_path / "package") / name
    path.write_bytes(path.read_bytes()[:-30])
    assert fc.verify(path.parent).checks["detail"][0] == f"changed or gone: {name}"


def test_a_damaged_or_unrelated_zip_is_reported(cli, package, write, tmp_path):
    content = (package / "beams-2.1.zip").read_bytes()
    assert cli("verify", write("flipped.zip", content.replace(b"Anchors", b"Anchorz"))).exit_code == 1
    assert cli("verify", write("partial.zip", content[:5000])).exit_code == 1
    assert cli("verify", shutil.make_archive(tmp_path / "other", "zip", package / "audit")).exit_code == 2


@pytest.mark.parametrize(
    ("option", "value", "expected"),
    [
        ("--licence", "banana", "such as CC-BY-4.0, CC0-1.0"),
        ("--licence", "CC BY NC 4.0", "such as CC-BY-NC-4.0"),
        ("--licence", "MIT OR CC0-1.0", "not an SPDX identifier"),
        ("--date", "4/3/2026", "YYYY-MM-DD"),
        ("--data-version", "../1", "as in 1.0.0"),
        ("--doi", "zenodo.0", "not a DOI"),
        ("--author", " ", "has no name"),
    ],
)
def test_an_invalid_option_is_refused(cli, package, tmp_path, option, value, expected):
    result = cli("publish", package.parent / "data", option, value, "--out", tmp_path / "package")
    assert result.exit_code == 2
    assert expected in " ".join(result.stderr.split())
    assert not (tmp_path / "package").exists()


def test_a_study_file_with_an_unknown_licence_fails_before_any_step(write, tmp_path):
    study = write("study.yaml", "sources: [{file: none.csv, schema: frp-shear}]\npublish: {licence: banana}")
    with pytest.raises(fc.FrpcurateError, match=r"line 2.*SPDX"):
        fc.run(study, tmp_path / "study")
