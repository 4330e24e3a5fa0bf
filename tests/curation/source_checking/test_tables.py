"""Test that each way of printing a table confirms the same cells."""

from itertools import pairwise

import pytest

from data.generate_papers import PdfPage
from tests.curation.source_checking import tubes
from tests.curation.source_checking.tubes import HEADERS, ROWS, build_table_page


def build_transposed_pages():
    headers = [header.replace("\n", " ") for header in HEADERS]
    return [PdfPage().add_table(list(zip(headers, *ROWS, strict=True)), "Table 1. Specimens")]


def build_continued_pages():
    return [build_table_page(ROWS[:3]), PdfPage().add_table(ROWS[3:], "Table 1. (continued)")]


def build_subheading_pages():
    subheading = ["", "The following specimens were all made of the stronger steel of the two"]
    return [build_table_page([*ROWS[:3], subheading, *ROWS[3:]])]


def build_scaled_pages():
    rows = [[*row[:5], f"{row[5] / 100:.3f}"] for row in ROWS]
    return [build_table_page(rows, [*HEADERS[:5], "Nexp\n(x10² kN)"])]


def build_inherited_pages():
    rows = [ROWS[0]]
    for previous, row in pairwise(ROWS):
        rows.append(["" if value == above else value for value, above in zip(row, previous, strict=True)])
    return [build_table_page(rows)]


def build_merged_pages():
    """Print each yield strength once, in the middle of its three rows."""
    rows = [[*row[:3], row[3] if index in (1, 4) else "", *row[4:]] for index, row in enumerate(ROWS)]
    return [build_table_page(rows)]


def build_paired_pages():
    rows = [[row[0], f"{row[1]}x{row[2]}", *row[3:]] for row in ROWS]
    return [build_table_page(rows, ["Specimen", "D x t\n(mm)", *HEADERS[3:]])]


def build_decimal_comma_pages():
    return [build_table_page([[str(value).replace(".", ",") for value in row] for row in ROWS])]


def build_thousands_pages():
    return [build_table_page([[*row[:5], f"{row[5]:,}", f"{row[6]:,}"] for row in ROWS])]


def build_worded_pages():
    headers = ["Tube", "Outer\ndiameter\n(mm)", "Wall\nthickness\n(mm)", "Yield\nstress\n(MPa)"]
    headers += ["Cylinder\nstrength\n(MPa)", "Peak\nload\n(kN)", "Predicted\nload\n(kN)"]
    return [build_table_page(headers=headers)]


def build_chinese_pages():
    headers = [
        "试件",
        "外径\n/mm",
        "壁厚\n/mm",
        "屈服强度\n/MPa",
        "抗压强度\n/MPa",
        "实测值\n/kN",
        "计算值\n/kN",
    ]
    return [PdfPage().add_table([headers, *ROWS], "表 1 试件参数")]


def build_imperial_pages():
    headers = ["Specimen", "D\n(in.)", "t\n(in.)", "fy\n(ksi)", "fc\n(psi)", "Nexp\n(kips)"]
    sizes = [25.4, 25.4, 6.894757, 0.006894757, 4.448222]
    rows = [
        [row[0], *(f"{value / size:.4g}" for value, size in zip(row[1:], sizes, strict=False))]
        for row in ROWS
    ]
    return [build_table_page(rows, headers)]


def build_unlabeled_pages():
    return [build_table_page([row[1:] for row in reversed(ROWS)], HEADERS[1:])]


def build_series_pages():
    """Print the yield strength in a table of its own, by the series that starts each label."""
    page = build_table_page([[*row[:3], *row[4:]] for row in ROWS], [*HEADERS[:3], *HEADERS[4:]])
    return [page.add_table([["Series", "fy\n(MPa)"], ["TA", 235], ["TB", 355]], "Table 2. Steel")]


LAYOUTS = {
    "plain": lambda: [build_table_page()],
    "rotated": lambda: [build_table_page(is_rotated=True)],
    "transposed": build_transposed_pages,
    "continued": build_continued_pages,
    "subheading": build_subheading_pages,
    "scaled": build_scaled_pages,
    "inherited": build_inherited_pages,
    "merged": build_merged_pages,
    "paired": build_paired_pages,
    "decimal-comma": build_decimal_comma_pages,
    "thousands": build_thousands_pages,
    "worded": build_worded_pages,
    "chinese": build_chinese_pages,
    "imperial": build_imperial_pages,
    "unlabeled": build_unlabeled_pages,
    "series": build_series_pages,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_confirms_correct_cells_and_contradicts_the_wrong_one(audit_with_papers, layout):
    table = tubes.build_database()
    table.loc[4, "Nexp (kN)"] = 1573.7
    result = audit_with_papers(table, {"a.pdf": tubes.build_paper(*LAYOUTS[layout]())})
    cells = tubes.get_cells(result)
    assert cells["status"].drop("G6").to_dict() == dict.fromkeys(cells.index.drop("G6"), "confirmed")
    assert cells.loc["G6", "status"] == "contradicted"
    assert cells.loc["G6", "paper_value"] == pytest.approx(1753.7, rel=1e-3)
    assert result.audit.source_check.details.excerpts[0].image.startswith(b"\x89PNG")
