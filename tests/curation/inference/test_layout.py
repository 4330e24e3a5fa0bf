"""With no options, an audit finds the specimens and their studies, however the sheet is laid out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import frpcurate as fc
from frpcurate.curation.inference.layout import find_oriented_layouts, find_roles, select_specimen_tables
from frpcurate.readers.source import read_source
from tests.dowels import BLOCKS, HEADER, ROWS, save_csv, save_workbook, studies

NUMBERS = np.array([row[2:] for row in ROWS], dtype=float)
NAMES = ["Reference", "Specimen", "d", "t", "density", "fu", "n", "F test"]
UNITS = [None, None, "mm", "mm", "kg/m3", "MPa", "-", "kN"]
GROUPS = [None, None, "Geometry", None, "Materials", None, None, "Result"]


def create_statistic_row(name, function, rows=NUMBERS):
    return [name, None, *function(rows, axis=0).round(3).tolist()]


def cite_once(get_cited_index, blocks=BLOCKS, blank=None):
    return [
        [row[0] if index == get_cited_index(len(block)) else blank, *row[1:]]
        for block in blocks
        for index, row in enumerate(block)
    ]


def interleave_blocks(before=lambda block: [], after=lambda block: [], row=lambda row: row):
    return [line for block in BLOCKS for line in (*before(block), *map(row, block), *after(block))]


def append_side_table(rows, side, gap=1):
    height = max(len(rows), len(side))
    rows, side = ([*part, *[[]] * (height - len(part))] for part in (rows, side))
    width = max(map(len, side))
    return [
        [*row, *[None] * (len(HEADER) + gap - len(row)), *extra, *[None] * (width - len(extra))]
        for row, extra in zip(rows, side, strict=True)
    ]


def create_mean_rows(block):
    return [[None, "Average", *np.mean([row[2:] for row in block], axis=0).tolist()]]


LAYOUTS = {
    "tidy": [HEADER, *ROWS],
    "title": [
        ["Table 3. Dowelled joints"],
        ["Compiled:", 2021, None, "Tests:", len(ROWS)],
        [],
        HEADER,
        *ROWS,
    ],
    "away from A1": [[], [], *([None, None, *row] for row in [HEADER, *ROWS])],
    "units row": [NAMES, UNITS, *ROWS],
    "groups, names and units": [["Dowelled joints"], GROUPS, NAMES, UNITS, *ROWS],
    "numbered above": [list(range(1, 9)), HEADER, *ROWS],
    "numbered below": [HEADER, list(range(1, 9)), *ROWS],
    "described": [
        HEADER,
        [f"This column gives the {name}, as the authors of the report state it" for name in NAMES],
        *ROWS,
    ],
    "spacer rows": [HEADER, *interleave_blocks(after=lambda block: [[]])],
    "every other row empty": [line for row in [NAMES, UNITS, *ROWS] for line in (row, [])],
    "spacer column": [[*row[:4], None, *row[4:]] for row in [HEADER, *ROWS]],
    "spacer after the labels": [[*row[:2], None, *row[2:]] for row in [HEADER, *ROWS]],
    "header again": interleave_blocks(before=lambda block: [NAMES, UNITS]),
    "header again, retyped": [HEADER, *ROWS[:9], [*HEADER[:-1], "Ftest, kN"], *ROWS[9:]],
    "footnotes": [HEADER, *ROWS, [], ["Note: n is the number of dowels"], ["*", "estimated", 5]],
    "remark between": [HEADER, *ROWS[:9], ["The next tests are from a thesis", "see p.", None], *ROWS[9:]],
    "totals": [
        HEADER,
        *ROWS,
        create_statistic_row("Total", np.sum),
        [],
        create_statistic_row("Mean", np.mean),
        create_statistic_row("COV", np.std),
    ],
    "statistics in Finnish": [
        HEADER,
        *ROWS,
        create_statistic_row("Pienin", np.min),
        create_statistic_row("Keskiarvo", np.mean),
    ],
    "unnamed statistics": [
        HEADER,
        *ROWS,
        create_statistic_row(None, np.max),
        create_statistic_row(None, np.min),
    ],
    "statistics on top": [
        HEADER,
        create_statistic_row("Min", np.min),
        create_statistic_row("Max", np.max),
        *ROWS,
    ],
    "statistics over the header": [
        create_statistic_row(None, np.min),
        create_statistic_row(None, np.max),
        HEADER,
        *ROWS,
    ],
    "mean of each study": [HEADER, *interleave_blocks(after=create_mean_rows)],
    "mean of each study in Finnish": [
        HEADER,
        *interleave_blocks(after=lambda block: [[None, "Keskiarvo", *create_mean_rows(block)[0][2:]]]),
    ],
    "unnamed mean of each study": [
        HEADER,
        *interleave_blocks(after=lambda block: [[None, None, *create_mean_rows(block)[0][2:]]]),
    ],
    "one mean at the foot": [HEADER, *ROWS, [*[None] * 6, "mean", 51.2], [*[None] * 7, 0.31]],
    "formulas past the end": [HEADER, *ROWS, *[[None, None, 0, 0, 0, 0, None, "#DIV/0!"]] * 3],
    "bibliography beside": append_side_table(
        [HEADER, *ROWS], [[], *([f"[{n}]", f"Title {n}", 1990 + n] for n in range(60))]
    ),
    "lookup beside": append_side_table(
        [HEADER, *ROWS], [["Grade", "fu"], ["4.6", 400], ["5.6", 500], ["8.8", 800]]
    ),
    "another table below": [
        HEADER,
        *ROWS,
        [],
        ["Grade", "fy", "fu", "E"],
        [4.6, 240, 400, 210],
        [8.8, 640, 800, 210],
    ],
    "another table above": [
        ["Grade", "fy", "fu", "E"],
        [4.6, 240, 400, 210],
        [8.8, 640, 800, 210],
        [],
        HEADER,
        *ROWS,
    ],
    "cited on the first row": [HEADER, *cite_once(lambda size: 0)],
    "cited in the middle": [HEADER, *cite_once(lambda size: size // 2)],
    "cited on the last row": [HEADER, *cite_once(lambda size: size - 1)],
    "ditto marks": [HEADER, *cite_once(lambda size: 0, blank='"')],
    "cited on its own row": [
        HEADER[1:],
        *interleave_blocks(before=lambda block: [block[0][:1]], row=lambda row: row[1:]),
    ],
    "cited on its own row, in parts": [
        HEADER[1:],
        *interleave_blocks(
            before=lambda block: [[block[0][0][:-5], int(block[0][0][-4:])]], row=lambda row: row[1:]
        ),
    ],
    "cited on its own row, under Reference": [
        HEADER,
        *interleave_blocks(before=lambda block: [[], block[0][:1]], row=lambda row: [None, *row[1:]]),
    ],
    "author and year apart": [
        ["Author", "Year", *HEADER[1:]],
        *([row[0][:-5], int(row[0][-4:]), *row[1:]] for row in ROWS),
    ],
    "no header": ROWS,
    "in Finnish": [["Lähde", "Koekappale", "d", "t", "tiheys", "fu", "lkm", "F"], *ROWS],
    "in Japanese": [["文献", "試験体", "径", "厚さ", "密度", "強度", "本数", "最大荷重"], *ROWS],
    "running number": [["No.", *HEADER], *([number, *row] for number, row in enumerate(ROWS, 1)), [98], [99]],
}


def assert_matches_source_rows(table):
    assert table.specimen.tolist() == [row[1] for row in ROWS]
    assert table.study.tolist() == [row[0] for row in ROWS]
    values = table.iloc[:, 4:].select_dtypes("number")
    np.testing.assert_array_equal(values.iloc[:, -6:], NUMBERS)
    assert table.shape[1] <= 4 + 6 + 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout, tmp_path):
    audit = fc.audit(save_csv(tmp_path / "joints.csv", LAYOUTS[layout]))
    assert_matches_source_rows(audit.table)
    assert audit.findings.query("severity == 'error'").empty


def test_merged_headers_and_citations(tmp_path):
    ends = np.cumsum([len(block) for block in BLOCKS]) + 3
    merged = [f"A{end - len(block) + 1}:A{end}" for end, block in zip(ends, BLOCKS, strict=True)]
    top = [
        ["Dowelled joints"],
        ["Reference", "Specimen", "Geometry (mm)", None, *HEADER[4:]],
        [None, None, "d", "t"],
    ]
    merged += ["A1:H1", "C2:D2", *(f"{letter}2:{letter}3" for letter in "ABEFGH")]
    audit = fc.audit(
        save_workbook(tmp_path / "joints.xlsx", {"Data": [*top, *cite_once(lambda size: 0)]}, merged)
    )
    assert_matches_source_rows(audit.table)
    assert audit.audit.schema.columns["t"].unit == "mm"


def test_only_sheets_of_specimens_are_read(tmp_path):
    half, curve = len(BLOCKS[0] + BLOCKS[1]), np.linspace(0, 1, 300)
    sheets = {
        "Read me": [["d", "diameter"], ["t", "thickness"]],
        "References": [
            ["No.", "Authors", "Year"],
            *([n, block[0][0], 1990 + n] for n, block in enumerate(BLOCKS)),
        ],
        "Softwood": [HEADER, *ROWS[:half]],
        "Hardwood": [["Hardwood joints"], HEADER, *ROWS[half:]],
        "Curves": [
            ["u1", "F1", "u2", "F2", "u3"],
            *np.c_[curve, curve**0.5, 2 * curve, curve**0.3, curve].tolist(),
        ],
        "By study": [
            [HEADER[0], *HEADER[2:]],
            *([block[0][0], *create_mean_rows(block)[0][2:]] for block in BLOCKS),
        ],
        "Correlation": [
            [None, *HEADER[2:]],
            *([n, *r] for n, r in zip(HEADER[2:], np.corrcoef(NUMBERS.T).tolist(), strict=True)),
        ],
        "Grades": [["Grade", "fy", "fu"], ["4.6", 240, 400], ["8.8", 640, 800]],
        "Empty": [],
    }
    path = save_workbook(tmp_path / "joints.xlsx", sheets)
    table = fc.audit(path).table
    assert_matches_source_rows(table)
    assert table.sheet.unique().tolist() == ["Softwood", "Hardwood"]
    assert fc.audit(path, sheet="hardwood").table.specimen.tolist() == [row[1] for row in ROWS[half:]]


def test_a_sheet_for_each_study(tmp_path):
    sheets = {block[0][0]: [HEADER[1:], *(row[1:] for row in block)] for block in BLOCKS}
    assert_matches_source_rows(fc.audit(save_workbook(tmp_path / "joints.xlsx", sheets)).table)


def test_labels_that_begin_with_their_citation():
    frame = pd.DataFrame([[f"{row[0]}, {row[1]}", *row[2:]] for row in ROWS], columns=HEADER[1:])
    assert fc.audit(frame).table.study.tolist() == [row[0] for row in ROWS]


def test_odd_specimens_are_kept(tmp_path):
    rows = [list(row) for row in ROWS]
    rows[3][2:] = ["-"] * 6
    rows[7][2:] = [None] * 5 + [12.5]
    rows[11][2:] = ["see text", "n.r.", 450, "?", "2-3", "failed early"]
    rows[-1][2:] = [None, None, None, None, 2, 30.5]
    kinds = [[*row, "mean" if index % 2 else "min"] for index, row in enumerate(rows)]
    table = fc.audit(save_csv(tmp_path / "joints.csv", [[*HEADER, "fu is the"], *kinds])).table
    assert table.specimen.tolist() == [row[1] for row in ROWS]


def test_the_largest_specimen_at_the_foot_is_no_statistic(tmp_path):
    rows = [["size", "depth", "load"], *([10 * n, 15 * n, 2.5 * n * n] for n in (1, 2, 3, 4, 5, 6, 6))]
    assert len(fc.audit(save_csv(tmp_path / "sizes.csv", rows)).table) == 7


def test_duplicates_at_the_foot_are_no_statistics(tmp_path):
    rows = [["size", "depth", "load"], *([10 * size, 15 * size, 2.5 * size] for size in 10 * (1, 2, 3))]
    assert len(fc.audit(save_csv(tmp_path / "sizes.csv", rows)).table) == 30


def test_a_citation_that_runs_on_is_one_study(tmp_path):
    rows = cite_once(lambda size: 0)
    rows[0][0], rows[1][0] = "Åberg et al.", "(1990)"
    table = fc.audit(save_csv(tmp_path / "joints.csv", [HEADER, *rows])).table
    assert set(table.study[: len(BLOCKS[0])]) == {"Åberg et al. (1990)"}


def test_a_row_without_a_citation_among_cited_ones_gets_none(tmp_path):
    rows, first = [list(row) for row in ROWS], len(BLOCKS[0])
    rows[1][0] = rows[first][0] = None
    table = fc.audit(save_csv(tmp_path / "joints.csv", [HEADER, *rows])).table
    assert table.study[1] == ROWS[0][0]
    assert pd.isna(table.study[first])


@given(
    seed=st.integers(0, 1000),
    count=st.integers(1, 12),
    title=st.integers(0, 3),
    gaps=st.sets(st.integers(1, 40)),
)
def test_any_table_is_found_whole(tmp_path_factory, seed, count, title, gaps):
    rows = [row for block in studies(count, seed) for row in block]
    lines = [["Joints"]] * title + [HEADER]
    for index, row in enumerate(rows):
        lines += [[], row] if index in gaps else [row]
    [layout] = find_oriented_layouts(
        read_source(save_csv(tmp_path_factory.mktemp("any") / "joints.csv", lines)).grids[0]
    )
    assert layout.header_rows == (title,)
    assert [lines[row] for row in layout.rows] == rows


def test_real_files(shared):
    key = pd.read_csv(shared / "benchmarks" / "layouts.csv", keep_default_na=False)
    for file, expected in key.groupby("file"):
        layouts = [
            layout
            for grid in read_source(shared / "real" / file).grids
            for layout in find_oriented_layouts(grid)
        ]
        actual = [
            (layout.grid.sheet, layout.rows[0] + 1, layout.rows[-1] + 1, len(layout.rows))
            for layout, _ in select_specimen_tables([(layout, find_roles(layout)) for layout in layouts])
        ]
        assert actual == list(
            expected[["sheet", "first_data_row", "last_data_row", "specimens"]].itertuples(False)
        ), file


def test_real_citations_in_the_middle_of_their_blocks(shared):
    study = fc.audit(shared / "real" / "frp-shear" / "yang.xlsx").table.set_index("row").study
    blocks = pd.read_csv(shared / "benchmarks" / "yang-shear-studies.csv")
    is_correct = [study.loc[b.first_row : b.last_row] == study[b.cited_in_row] for b in blocks.itertuples()]
    assert pd.concat(is_correct).mean() >= 0.92
    assert study.nunique() >= 70
