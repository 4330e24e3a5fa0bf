"""No check is skipped silently on a large or repetitive SYNTHETIC table."""

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from benchmarks import synthetic
from frpcurate.core.precision import round_significant

ROW_COUNT = 12_000


@pytest.fixture(scope="module")
def clean_beams():
    return synthetic.generate_synthetic_beams(ROW_COUNT)


@pytest.fixture
def beams(clean_beams):
    return clean_beams.copy()


@pytest.fixture
def run_audit(tmp_path):
    """Return a function that audits a frame under rules that leave nothing to infer."""
    rules = tmp_path / "rules.yaml"
    rules.write_text("schema: frp-shear\n")
    return lambda frame: fc.audit(frame.reset_index(drop=True), rules=rules)


def find_warned_rows(result, kind):
    findings = result.findings
    return set(findings.row[(findings.kind == kind) & (findings.severity == "warning")] - 2)


def get_limit_notes(result):
    return result.findings.query("kind == 'not-assessed'").message.tolist()


def count_unassessed_rows(result, title):
    return next(
        summary for summary in result.audit.check_summaries if summary.description.startswith(title)
    ).not_assessable


@pytest.mark.parametrize(("distinct_count", "row_count"), [(3, 50_000), (1, 40), (3, 300), (100, 3000)])
def test_every_repeat_of_a_few_rows_is_a_duplicate(beams, run_audit, distinct_count, row_count):
    result = run_audit(beams.iloc[np.arange(row_count) % distinct_count])
    assert find_warned_rows(result, "duplicate-row") == set(range(distinct_count, row_count))


def test_repeats_without_labels_are_duplicates(beams, run_audit):
    result = run_audit(beams.iloc[np.arange(3000) % 3].assign(specimen=None))
    assert find_warned_rows(result, "duplicate-row") == set(range(3, 3000))


def test_repeats_under_many_citations_join_one_group(beams, run_audit):
    repeats = beams.iloc[np.arange(2400) % 3].assign(study=beams.study[::8].to_numpy()[:300].repeat(8))
    result = run_audit(repeats)
    assert find_warned_rows(result, "duplicate-row") == set(range(3, 2400))
    assert result.audit.rows.group.nunique() == 1


@pytest.mark.parametrize("digits", [2, 3])
def test_rounded_duplicates_are_found_among_many_rows(beams, run_audit, digits):
    duplicates = beams.sample(200, random_state=0)
    names = duplicates.select_dtypes("number").columns
    duplicates[names] = duplicates[names].map(round_significant, digits=digits)
    result = run_audit(pd.concat([beams, duplicates]))
    assert find_warned_rows(result, "duplicate-row") == set(range(ROW_COUNT, ROW_COUNT + 200))


def test_replicates_that_share_a_label_are_not_rounded_duplicates(beams, run_audit):
    replicates = beams.iloc[[0, 0, 0]].assign(Vf=[52.0, 52.4, 61.3])
    assert not find_warned_rows(run_audit(pd.concat([replicates, beams[8:200]])), "duplicate-row")


def test_frequent_values_of_a_coarse_result_are_not_duplicates():
    rng = np.random.default_rng(0)
    tests = pd.DataFrame(
        {
            "Temperature": rng.choice([20, 40, 60], 6000),
            "Dose": rng.choice([1, 2, 5, 8], 6000),
            "Age": rng.choice([7, 28, 90], 6000),
            "Test result": (30 * rng.lognormal(0, 0.1, 6000)).round(),
        }
    )
    assert not find_warned_rows(fc.audit(tests), "duplicate-row")


def test_hundreds_of_swaps_within_studies_are_found(beams, run_audit):
    beams["bw"] = 200.0
    beams["d"] = np.tile([190.0, 210.0], ROW_COUNT // 16).repeat(8)
    beams["rho_f"] = (2 * beams.tf * beams.wf_sf / beams.bw).round(6)
    rows = np.arange(3, ROW_COUNT, 56)
    beams.loc[rows, ["bw", "d"]] = beams.loc[rows, ["d", "bw"]].to_numpy()
    assert find_warned_rows(run_audit(beams), "swapped-columns") == set(rows)


def test_over_a_thousand_decimal_errors_are_found(run_audit):
    beams = synthetic.generate_synthetic_beams(2 * ROW_COUNT)
    rows = np.arange(3, len(beams), 23)
    beams.loc[rows, "ffu"] /= 10
    assert len(rows) > 1000
    assert find_warned_rows(run_audit(beams), "decimal-slip") == set(rows)


def test_error_is_found_in_a_column_that_the_row_sample_misses(beams, run_audit):
    unsampled_rows = np.setdiff1d(np.arange(64), np.linspace(0, ROW_COUNT - 1, 2000).astype(int))
    beams["Reading"] = np.nan
    beams.loc[unsampled_rows, "Reading"] = (
        np.random.default_rng(0).normal(50, 2, len(unsampled_rows)).round(1)
    )
    beams.loc[unsampled_rows[10], "Reading"] *= 10
    assert find_warned_rows(run_audit(beams), "decimal-slip") == {unsampled_rows[10]}


def test_column_too_wide_for_the_decimal_check_is_not_assessable(beams, run_audit):
    beams["Cycles"] = np.random.default_rng(0).lognormal(10, 2, ROW_COUNT).round()
    result = run_audit(beams)
    unassessed_count = count_unassessed_rows(result, "A misplaced decimal point")
    assert unassessed_count > 1000
    assert any(f"on {unassessed_count:,} of the rows: Cycles" in note for note in get_limit_notes(result))


def test_column_too_sparse_for_the_identity_search_is_not_assessable(beams, run_audit):
    beams["Area"] = (beams.bw * beams.d)[:600]
    result = run_audit(beams)
    assert count_unassessed_rows(result, "A derived value") == 600
    assert any("on 600 of the rows: too few rows fill Area" in note for note in get_limit_notes(result))


def test_identity_search_of_a_wide_table_says_that_it_is_incomplete(beams, run_audit):
    readings = pd.DataFrame(np.random.default_rng(0).lognormal(3, 0.3, (200, 40)).round(2)).add_prefix(
        "Gauge "
    )
    assert not get_limit_notes(run_audit(beams[:200]))
    assert any(
        "too many combinations" in note for note in get_limit_notes(run_audit(beams[:200].join(readings)))
    )
