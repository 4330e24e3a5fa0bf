"""A made-up study of six steel tubes, as a database and as a paper."""

import pandas as pd

from data.generate_papers import PdfPage, build_pdf

CITATION = "Quorvane et al. 2011"
TITLE = "Squash tests on slender imaginary tubes filled with concrete"
HEADERS = ["Specimen", "D\n(mm)", "t\n(mm)", "fy\n(MPa)", "fc\n(MPa)", "Nexp\n(kN)", "Ncal\n(kN)"]
ROWS = [
    ["TA-1", 114.3, 2.74, 235, 31.5, 701.8, 655.2],
    ["TA-2", 114.3, 2.74, 235, 46.2, 842.3, 790.6],
    ["TA-3", 139.8, 3.55, 235, 58.9, 1395.4, 1302.7],
    ["TB-1", 139.8, 3.55, 355, 33.4, 1183.6, 1120.9],
    ["TB-2", 165.2, 4.12, 355, 44.7, 1753.7, 1688.1],
    ["TB-3", 165.2, 4.12, 355, 61.3, 2089.5, 1971.4],
]
COLUMNS = ["specimen", "D (mm)", "t (mm)", "fy (MPa)", "fc (MPa)", "Nexp (kN)"]
CELL_COUNT = 30


def build_database(citation=CITATION):
    table = pd.DataFrame([row[:-1] for row in ROWS], columns=COLUMNS)
    table.insert(0, "study", citation)
    return table


def build_front_page(*sentences, byline="A. Quorvane, B. Mistrel and C. Oddleby, 2011"):
    return PdfPage().add_lines(TITLE, byline, "doi:10.9999/tubes.2011.42").add_lines(*sentences)


def build_table_page(rows=ROWS, headers=HEADERS, **options):
    return PdfPage(**options).add_table([headers, *rows], "Table 1. Specimens and results")


def build_paper(*pages):
    """Return a PDF file of the front page and `pages`, by default the plain table."""
    return build_pdf([build_front_page(), *(pages or [build_table_page()])])


def get_cells(result):
    """Return the lines of source-check.csv, by cell address."""
    return result.audit.source_check.cells.set_index("cell")


def count_confirmed(result):
    return result.summary()["papers"]["confirmed"]


def get_findings(result, kind):
    return result.findings[result.findings["kind"] == kind]
