"""A table with a column for each specimen gives the same result as one with a row for each."""

from itertools import zip_longest

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils import get_column_letter

import frpcurate as fc
from tests.dowels import BLOCKS, HEADER, ROWS, save_csv, save_workbook

NAMES = ["Reference", "Specimen", "d", "t", "density", "fu", "n", "F test"]
UNITS = [None, None, "mm", "mm", "kg/m3", "MPa", "-", "kN"]
MEAN_ROW = ["Mean", None, *np.mean([row[2:] for row in ROWS], axis=0).tolist()]
LAYOUTS = {
    "units in the names": [HEADER, *ROWS],
    "no units": [NAMES, *ROWS],
    "units in a column": [NAMES, UNITS, *ROWS],
    "three specimens": [HEADER, *ROWS[2:5]],
    "mean at the end": [HEADER, *ROWS, MEAN_ROW],
    "cited once": [
        HEADER,
        *([None if index else row[0], *row[1:]] for block in BLOCKS for index, row in enumerate(block)),
    ],
    "labels that spell units": [
        NAMES,
        *([row[0], f"J{index}", *row[2:]] for index, row in enumerate(ROWS[:9])),
    ],
    "labels first": [row[1:] for row in [HEADER, *ROWS]],
    "category in between": [
        [*HEADER[:4], "wood", *HEADER[4:]],
        *([*row[:4], "pine", *row[4:]] for row in ROWS),
    ],
}


def transpose(rows):
    return [list(cells) for cells in zip_longest(*rows)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_transposed_table_reads_as_the_upright_one(tmp_path, layout):
    expected = fc.audit(save_csv(tmp_path / "upright.csv", LAYOUTS[layout])).table
    audit = fc.audit(save_csv(tmp_path / "transposed.csv", [["Table 2"], [], *transpose(LAYOUTS[layout])]))
    pd.testing.assert_frame_equal(audit.table, expected)
    assert "transposed: true" in audit.rules


def test_labels_that_spell_units_do_not_transpose_a_table(tmp_path):
    labels = ["J", "K", "N", "W", "V", "m", "s", "g", "kN", "mm"]
    rows = [[row[0], label, *row[2:]] for row, label in zip(ROWS, labels, strict=False)]
    assert fc.audit(save_csv(tmp_path / "joints.csv", [NAMES, *rows])).table.specimen.tolist() == labels


def test_findings_decisions_and_the_ledger_have_true_addresses(tmp_path):
    rows = [list(row) for row in ROWS]
    rows[27][7] = "broke early"
    address = f"{get_column_letter(29)}8"
    path = save_workbook(tmp_path / "joints.xlsx", {"Data": transpose([HEADER, *rows])})
    draft = fc.audit(path)
    directory = draft.save(tmp_path / "draft")
    findings = draft.findings.query("value == 'broke early'")
    assert set(zip(findings.cell, findings.row, strict=True)) == {(address, 29)}
    assert openpyxl.load_workbook(directory / "annotated.xlsx")["Data"][address].comment

    decision = f"{{specimen: {rows[27][1]}, column: F test, was: broke early, now: 40.5, why: Table 2}}"
    (directory / "rules.yaml").write_text(f"{draft.rules}\ndecisions: [{decision}]\n", encoding="utf-8")
    audit = fc.audit(path, rules=directory / "rules.yaml")
    assert audit.ledger.query("rule == 'decision'").cell.tolist() == [address]
    assert audit.certify().table["F test"][27] == 40.5


def test_unread_cells_have_true_addresses(tmp_path):
    lines = transpose([HEADER, *ROWS, MEAN_ROW])
    [region] = fc.audit(save_csv(tmp_path / "joints.csv", lines)).audit.unread_regions
    letters = get_column_letter(len(ROWS) + 2)
    assert region.ranges == f"{letters}1:{letters}8"


def test_a_sheet_that_describes_each_quantity_holds_no_specimens(tmp_path):
    numbers = np.array([row[2:] for row in ROWS])
    quantiles = np.quantile(numbers, [0.1, 0.25, 0.5, 0.75, 0.9], axis=0).T.tolist()
    summary = [[name, *values] for name, values in zip(HEADER[2:], quantiles, strict=True)]
    sheets = {"Ranges": [["Quantity", "P10", "P25", "P50", "P75", "P90"], *summary], "Data": [HEADER, *ROWS]}
    assert set(fc.audit(save_workbook(tmp_path / "joints.xlsx", sheets)).table.sheet) == {"Data"}
