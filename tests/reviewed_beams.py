"""A small synthetic workbook with known errors, and helper functions for the tests of the review."""

import numpy as np
import pandas as pd

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams
from frpcurate.api.review.edits import ReadingEdit
from frpcurate.curation.answers.reading import ColumnEdit

ROW_COUNT = 48
MARKUP = '<img src=x onerror="document.title=1"><b>B</b>&amp;'
HEADERS = {"study": "Reference", "specimen": "Beam", "bw": "bw (mm)", "d": "d (mm)", "fc": "fc (MPa)"}
HEADERS |= {"fyv": "fyv (MPa)", "Ef": "Ef (MPa)", "ffu": "ffu (MPa)", "tf": "tf (mm)", "Vf": "Vf (kN)"}


def generate_clean_table():
    """Return valid beams under the headers that a compiler would type."""
    labels = [f"B{number}" for number in range(1, ROW_COUNT + 1)]
    return generate_synthetic_beams(ROW_COUNT).assign(specimen=labels).rename(columns=HEADERS)


def generate_faulty_table():
    """Return beams with two empty results (rows 5 and 6), a misplaced decimal mark (F12) and a duplicate."""
    table = generate_clean_table()
    table.loc[[3, 4], "Vf (kN)"] = np.nan
    table.loc[10, "fc (MPa)"] = round(table.loc[10, "fc (MPa)"] * 10, 1)
    table.loc[ROW_COUNT] = table.loc[20].copy()
    table.loc[ROW_COUNT, "Reference"] = "Doe 2020"
    return table


def save_workbook(table, path):
    """Write `table` to the workbook `path`, and return that."""
    table.to_excel(path, index=False, sheet_name="Data")
    return path


def edit_column(session, name, **settings):
    """Give the column `name` of `session` the `settings` of a `ColumnEdit`."""
    session.edit_reading(ReadingEdit(column=ColumnEdit(name, **settings)), "edit")


def replay_audit(session):
    """Return the audit that the rule file gives, after checking that the session shows the same table."""
    result = fc.audit(session.source, rules=session.rules_path)
    pd.testing.assert_frame_equal(result.table, session.checker.run_checks().analysis.audit.table.frame)
    return result
