"""The content of a sheet exposes stale letters, ranges and citations, and rows of statistics."""

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc

SCHEMA = """
name: pins
columns:
  d: {unit: mm}
  t: {unit: mm}
  fu: {unit: MPa}
  density: {unit: kg/m3}
  F: {unit: kN, role: target}
"""
STUDIES = ["Brandt 2001", "Costa 2005", "Eklund 2009", "Ferro 2013"]
RANGES = (
    "table: {header: 1, studies: {2-6: Brandt 2001, 7-11: Costa 2005, 12-16: Eklund 2009, 17-21: Ferro 2013}}"
)
FILL_DOWN = "study: {from: study, fill: down}"
PINS = pd.DataFrame(
    {
        "study": np.repeat(STUDIES, 5),
        "specimen": [f"{prefix}-{number}" for prefix in "BCEF" for number in range(1, 6)],
        "d": np.repeat([8, 12, 16, 20], 5),
        "fu": np.repeat([400, 520, 610, 480], 5),
        "density": np.repeat([420, 510, 390, 650], 5),
        "t": np.random.default_rng(0).integers(40, 120, 20),
        "F": np.random.default_rng(1).uniform(10, 60, 20).round(1),
    }
)
CITED_ONCE = PINS.assign(study=PINS["study"].where(PINS.index % 5 == 0))
UNCITED = PINS.drop(columns="study")


@pytest.fixture
def run_audit(tmp_path):
    (tmp_path / "schema.yaml").write_text(SCHEMA)

    def run(frame, rules=""):
        frame.to_csv(tmp_path / "pins.csv", index=False)
        (tmp_path / "rules.yaml").write_text(rules if "schema:" in rules else f"schema: schema.yaml\n{rules}")
        return fc.audit(tmp_path / "pins.csv", rules=tmp_path / "rules.yaml")

    return run


def list_error_kinds(audit):
    return audit.findings.query("severity == 'error'")["kind"].unique().tolist()


def test_a_letter_beside_an_equally_fitting_column_is_refused(run_audit):
    renamed = PINS.rename(columns={"F": "Peak"})
    assert list_error_kinds(run_audit(renamed, "columns: {F: {from: $G}}")) == []
    renamed.insert(6, "Onset", PINS["F"] / 2)
    with pytest.raises(fc.FrpcurateError, match="'Peak'"):
        run_audit(renamed, "columns: {F: {from: $G}}")


def test_swapped_letters_are_refused(run_audit):
    with pytest.raises(fc.FrpcurateError, match="has the name of"):
        run_audit(PINS, "columns: {t: {from: $C}, d: {from: $F}}")


def test_an_ignored_letter_does_not_drop_a_new_column(run_audit):
    assert list_error_kinds(run_audit(PINS.assign(notes="dry"), "ignore: [$H]")) == []
    with pytest.raises(fc.FrpcurateError, match="'gap'"):
        run_audit(PINS.assign(gap=2, notes="dry"), "ignore: [$H]")


def test_ranges_are_stale_after_a_sort_or_a_shift(run_audit):
    assert list_error_kinds(run_audit(UNCITED, RANGES)) == []
    shifted = pd.concat([UNCITED.drop(1), UNCITED[-1:].assign(specimen="F-6", F=33.3)])
    for edited in (shifted, UNCITED.sort_values("F")):
        assert list_error_kinds(run_audit(edited, RANGES)) == ["stale-rule"]


def test_fill_down_is_stale_after_a_citing_row_is_deleted(run_audit):
    assert list_error_kinds(run_audit(CITED_ONCE.drop(6), FILL_DOWN)) == []
    assert list_error_kinds(run_audit(CITED_ONCE.drop(5), FILL_DOWN)) == ["stale-rule"]


def test_members_do_not_override_a_new_citation(run_audit, tmp_path):
    CITED_ONCE.to_csv(tmp_path / "original.csv", index=False)
    rules = fc.audit(tmp_path / "original.csv", schema=tmp_path / "schema.yaml").rules
    added = PINS[:2].assign(study=["Gruber 2024", None], specimen=["X-1", "B-2"], d=24, F=[61.0, 64.0])
    assert list_error_kinds(run_audit(pd.concat([CITED_ONCE[5:], added]), rules)) == ["stale-rule"]


@pytest.mark.parametrize("statistic", ["median", "max"])
def test_a_statistic_with_the_text_of_a_specimen_is_an_error(run_audit, statistic):
    pins = PINS.assign(wood="spruce", gap=np.arange(20) % 7 + 1)
    numbers = pins[15:].select_dtypes("number").agg(statistic)
    summary = pins[-1:].assign(specimen=statistic.title(), **numbers)
    assert list_error_kinds(run_audit(pd.concat([pins, summary]))) == ["summary-row"]
    assert list_error_kinds(run_audit(pins.replace("F-5", statistic.title()))) == []


def test_an_incomplete_specimen_below_the_rows_is_an_error(run_audit):
    added = pd.DataFrame([{"study": "Gruber 2024", "specimen": "G-1", "d": 10, "F": 21.5}])
    audit = run_audit(pd.concat([PINS, added]), "table: {header: 1, rows: 2-21}")
    assert list_error_kinds(audit) == ["rows-outside-table"]


def test_a_new_sheet_with_the_same_headers_is_an_error(tmp_path):
    path = tmp_path / "pins.xlsx"
    PINS.to_excel(path, index=False)
    draft_directory = fc.audit(path).save(tmp_path / "draft")
    with pd.ExcelWriter(path, mode="a") as writer:
        PINS[:1].assign(study="Gruber 2024").to_excel(writer, sheet_name="2024", index=False)
    with pytest.raises(fc.FrpcurateError, match="'2024'"):
        fc.audit(path, rules=draft_directory / "rules.yaml")
