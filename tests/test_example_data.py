"""Test that audits of the synthetic examples find exactly the defects that the generator injected."""

import json
import runpy

import pytest

import frpcurate as fc
from frpcurate.config.files import BUNDLED_DIRECTORY

GROUND_TRUTH = json.loads((BUNDLED_DIRECTORY / "data/shear-truth.json").read_text())


def count_ledger_rows(data, reason_pattern):
    """Count the distinct rows of `data` that have a ledger entry whose reason matches `reason_pattern`."""
    return data.ledger[data.ledger.why.str.contains(reason_pattern)].row.nunique()


def test_shear_generator_reproduces_bundled_files(tmp_path, shear_a):
    runpy.run_path(BUNDLED_DIRECTORY / "data/generate_shear.py")["generate_databases"](tmp_path)
    assert json.loads((tmp_path / "shear-truth.json").read_text()) == GROUND_TRUTH
    assert (tmp_path / "shear-b.csv").read_bytes() == fc.example("shear-b").read_bytes()
    regenerated = fc.audit(tmp_path / "shear-a.xlsx", rules="shear-a").certify(quarantine=True)
    assert regenerated.table.equals(shear_a.table)


def test_bond_generator_reproduces_bundled_file():
    table = runpy.run_path(BUNDLED_DIRECTORY / "data/generate_bond.py")["generate_bond_tests"]()
    assert table.to_csv(index=False, lineterminator="\n").encode() == fc.example("bond").read_bytes()


@pytest.mark.parametrize(
    ("name", "row_count", "usable_count", "continuous_count", "study_count"),
    [("a", 442, 432, 164, 99), ("b", 455, 396, 153, 59)],
)
def test_example_counts_match_paper(request, name, row_count, usable_count, continuous_count, study_count):
    data = request.getfixturevalue(f"shear_{name}")
    truth = GROUND_TRUTH[name]
    assert dict(data.certificate["rows"]) == {
        "in": row_count,
        "certified": usable_count,
        "set_aside": row_count - usable_count,
    }
    assert count_ledger_rows(data, "continuous sheet") == truth["continuous_sheets"] == continuous_count
    assert count_ledger_rows(data, "no stirrups") == truth["fyv_without_stirrups"]
    assert data.audit.table.frame.study.nunique() == study_count
    assert "Synthetic data" in data._repr_html_()


def test_shear_a_ledger_matches_ground_truth(shear_a):
    truth = GROUND_TRUTH["a"]
    ledger = shear_a.ledger
    assert (ledger.rule == "alias").sum() == truth["aliased_rows"]
    assert count_ledger_rows(shear_a, "GPa to MPa") == truth["rows"]
    assert count_ledger_rows(shear_a, "stands for") == truth["rows"]
    assert len(ledger.query("rule == 'unit' and column == 'rho_sv'")) == truth["rows_with_stirrups"]
    assert shear_a.table.fyv.isna().sum() == truth["fyv_unknown"]


def test_shear_b_ledger_and_findings_match_ground_truth(shear_b):
    truth = GROUND_TRUTH["b"]
    errors = shear_b.findings.query("severity == 'error'")
    assert (shear_b.ledger.why == "/ means no value").sum() == truth["solidus_cells"]
    assert count_ledger_rows(shear_b, "recovered from the ratio") == truth["coverage_departs"]
    assert sorted(errors.query("kind == 'impossible'").row) == truth["overlapping_strip_rows"]
    assert sorted(errors.query("kind == 'missing'").row) == truth["incomplete_rows"]
