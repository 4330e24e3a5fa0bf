"""Test that answers in discrepancies.xlsx reach the rule file and the decisions file, and then a merge."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams


def fill_in(path, sheet_name, get_answer):
    """Enter, in each line of `sheet_name` of the workbook at `path`, the cells that `get_answer` returns."""
    workbook = openpyxl.load_workbook(path)
    sheet = workbook[sheet_name]
    headers = [cell.value for cell in sheet[2]]
    for row in sheet.iter_rows(min_row=3):
        cells = dict(zip(headers, row, strict=True))
        for name, value in get_answer({name: cell.value for name, cell in cells.items()}).items():
            cells[name].value = value
    workbook.save(path)


def test_answers_on_cells_reach_our_rules_and_the_merge(write, tmp_path):
    theirs = generate_synthetic_beams(60)
    ours = theirs.assign(Ef=theirs.Ef / 1000)
    empty_row = theirs.index[theirs.rho_sv > 0][-1]
    ours.loc[3, "Ef"] /= 2
    ours.loc[20, "fc"] += 11
    ours.loc[empty_row, "fyv"] = np.nan
    rules = write("ours.yaml", "schema: frp-shear\ncolumns: {Ef: {unit: GPa}}\n")
    their_rules = write("theirs.yaml", "schema: frp-shear\n")
    their_data = fc.audit(theirs, rules=their_rules).certify()
    path = fc.compare(fc.audit(ours, rules=rules), their_data).save(tmp_path / "out") / "discrepancies.xlsx"
    answers = {
        "Ef": {"decision": "theirs"},
        "fc": {"decision": "correct", "new_value": "41.5", "reason": "Table 1"},
        "fyv": {"decision": "ours"},
    }
    fill_in(path, "cells", lambda line: answers[line["column"]])

    with pytest.raises(fc.ConfigError, match="second source"):
        fc.apply(path, rules=their_rules)
    assert fc.apply(path, rules=rules).summary()["added"] == 3
    assert not fc.apply(path, rules=rules).paths
    audit = fc.audit(ours, rules=rules)
    assert "unused-rule" not in set(audit.findings.kind)
    for sources in ([audit.certify(), their_data], [their_data, audit.certify()]):
        merged = fc.merge(*sources).table
        assert (len(merged), merged.Ef[3], merged.fc[20]) == (60, theirs.Ef[3], 41.5)
        assert pd.isna(merged.fyv[empty_row])


def test_answers_on_pairs_reach_the_decisions_file(cli, tmp_path):
    ours = generate_synthetic_beams(60)
    # Their first two rows are equally similar to our first row.
    theirs = ours.copy()
    theirs.loc[1] = theirs.loc[0]
    theirs.loc[[0, 1], "Vf"] = (ours.Vf[0] * np.array([1.03, 0.97])).round(2)
    comparison = fc.compare(ours, theirs)
    review_count = (comparison.matches.status == "review").sum()
    assert review_count > 0
    path = comparison.save(tmp_path / "out") / "discrepancies.xlsx"
    fill_in(path, "pairs", lambda _: {"decision": "different", "reason": "two beams"})

    assert f"{review_count} added" in cli("apply", path).stdout
    assert "No file was changed" in cli("apply", path).stdout
    matches = fc.compare(ours, theirs, decisions=tmp_path / "out").matches
    assert matches.query("a_row == 2 and b_row in (2, 3)").empty
    fill_in(path, "pairs", lambda _: {"decision": "same"})
    assert "conflicts with decisions.yaml, line" in cli("apply", path).stderr
