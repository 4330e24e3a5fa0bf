"""Numbers, DOIs and sites name studies, and the audit keeps the full reference of each."""

from itertools import zip_longest

import pytest

import frpcurate as fc
from frpcurate.curation.certification.directory import load_audit
from tests.dowels import BLOCKS, HEADER, ROWS, save_csv, save_workbook

CITATIONS = [block[0][0] for block in BLOCKS]
AUTHORS = [f"{citation.split()[0]}, A., Novak, B." for citation in CITATIONS]
YEARS = [int(citation[-4:]) for citation in CITATIONS]
TITLES = [f"Dowelled joints in timber, part {number}" for number in range(1, len(BLOCKS) + 1)]
NUMBERS = [3, 1, 8, 2, 12, 5, 7, 4]
REFERENCES = [
    f"{author}, {title}, {year}" for author, title, year in zip(AUTHORS, TITLES, YEARS, strict=True)
]
BIBLIOGRAPHY = [
    ["No.", "Authors", "Title", "Year"],
    *sorted(map(list, zip(NUMBERS, AUTHORS, TITLES, YEARS, strict=True))),
]


def cite_as(header, studies):
    rows = [[study, *row[1:]] for study, block in zip(studies, BLOCKS, strict=True) for row in block]
    return [[header, *HEADER[1:]], *rows]


def assert_has_true_studies(table):
    assert table.groupby("study", sort=False).size().tolist() == list(map(len, BLOCKS))


@pytest.mark.parametrize("header", ["Nr of publication", "Ref. #", "Paper ID", "Site id", "文献序号"])
def test_numbers_name_studies(tmp_path, header):
    table = fc.audit(save_csv(tmp_path / "joints.csv", cite_as(header, NUMBERS))).table
    assert table.study.unique().tolist() == list(map(str, NUMBERS))
    assert header not in table


@pytest.mark.parametrize("header", ["Reference load", "Number of authors"])
def test_other_integers_name_no_studies(tmp_path, header):
    table = fc.audit(save_csv(tmp_path / "joints.csv", cite_as(header, NUMBERS))).table
    assert table.study.str.startswith("inferred group").all()


def test_two_spellings_of_a_doi_are_one_study(tmp_path):
    lines = cite_as("Link", [f"10.5555/joints.{number}" for number in NUMBERS])
    lines[2][0] = f"https://doi.org/{lines[2][0].upper()}"
    assert_has_true_studies(fc.audit(save_csv(tmp_path / "joints.csv", lines)).table)


def test_a_partly_filled_author_column_merges_no_papers(tmp_path):
    lines = [["Ref. no.", "Authors", *HEADER[1:]]]
    for index, block in enumerate(BLOCKS):
        lines.append([NUMBERS[index], None if index % 3 == 1 else CITATIONS[index], *block[0][1:]])
        lines += [[NUMBERS[index], None, *row[1:]] for row in block[1:]]
    assert_has_true_studies(fc.audit(save_csv(tmp_path / "joints.csv", lines)).table)


def test_the_series_of_a_paper_are_one_study(tmp_path):
    lines = [["Series", *HEADER]]
    for block in BLOCKS:
        for index, row in enumerate(block):
            lines.append([f"{row[1][0]}{index // 3}", None if index else row[0], *row[1:]])
    assert_has_true_studies(fc.audit(save_csv(tmp_path / "joints.csv", lines)).table)


def test_a_long_bibliography_is_not_the_data(tmp_path):
    entries = [
        [number, f"Doe et al. {1900 + number}", 1900 + number, 7 * number % 40, 13 * number % 500]
        for number in range(1, 101)
    ]
    sheets = {
        "Sources": [["No.", "Authors", "Year", "Volume", "Page"], *entries],
        "Data": [row[2:] for row in [HEADER, *ROWS]],
    }
    assert set(fc.audit(save_workbook(tmp_path / "joints.xlsx", sheets)).table.sheet) == {"Data"}


def append_beside(lines, side):
    padding = [None] * len(lines[0])
    return [[*(row or padding), None, *(extra or [])] for row, extra in zip_longest(lines, side)]


NUMBERED = cite_as("Reference", NUMBERS)
ONE_CELL_ENTRIES = [
    [f"[{number}] {reference}"] for number, reference in zip(NUMBERS, REFERENCES, strict=True)
]
WORKBOOKS = {
    "sheet, by number": {"Data": NUMBERED, "Sources": BIBLIOGRAPHY},
    "sheet, by bracketed number": {
        "Sources": ONE_CELL_ENTRIES,
        "Data": cite_as("Reference", [f"[{number}]" for number in NUMBERS]),
    },
    "sheet, by author and year": {"Data": [HEADER, *ROWS], "Sources": BIBLIOGRAPHY},
    "side table": {"Data": append_beside(NUMBERED, BIBLIOGRAPHY)},
    "list below": {"Data": [*NUMBERED, [], ["References"], *ONE_CELL_ENTRIES]},
    "column": {
        "Data": [
            [*HEADER, "Full reference"],
            *(
                [*row, None if index else reference]
                for block, reference in zip(BLOCKS, REFERENCES, strict=True)
                for index, row in enumerate(block)
            ),
        ]
    },
}


@pytest.mark.parametrize("workbook", WORKBOOKS)
def test_full_references_are_kept(tmp_path, workbook):
    audit = fc.audit(save_workbook(tmp_path / "joints.xlsx", WORKBOOKS[workbook]))
    assert_has_true_studies(audit.table)
    assert list(audit.audit.references) == audit.table.study.unique().tolist()
    for reference, authors, title in zip(audit.audit.references.values(), AUTHORS, TITLES, strict=True):
        assert authors in reference
        assert title in reference


def test_references_are_stored_and_a_missing_one_is_named(tmp_path):
    sheets = {"Data": NUMBERED, "Sources": BIBLIOGRAPHY[:-1]}
    audit = fc.audit(save_workbook(tmp_path / "joints.xlsx", sheets))
    stored = load_audit(audit.save(tmp_path / "audit")).references
    assert stored == audit.audit.references
    assert set(map(str, NUMBERS)) - set(stored) == {"12"}
    assert "'12'" in audit.findings.query("kind == 'missing-reference'").message.item()


def test_a_numbered_legend_is_no_bibliography(tmp_path):
    legend = [[number, f"The definition of the quantity in column {number}"] for number in range(1, 13)]
    audit = fc.audit(save_workbook(tmp_path / "joints.xlsx", {"Data": NUMBERED, "Legend": legend}))
    assert "references:" not in audit.rules
