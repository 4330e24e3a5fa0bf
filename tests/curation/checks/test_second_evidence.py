"""A statistical outlier needs a second kind of evidence for a warning. All tables are SYNTHETIC."""

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from tests.curation.checks.test_severity import ROW_COUNT, STUDY_INDICES, sample_study_values, sample_values

ELEMENTS = ["Ag", "Al", "Co", "Cu", "Fe", "Nb", "Ni", "Zr"]


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture
def alloys(rng):
    """Return compositions in which Cu, Ni and Zr are major parts, and the other elements mostly zero."""
    frame = pd.DataFrame(0.0, index=range(ROW_COUNT), columns=ELEMENTS)
    frame["Cu"] = sample_values(rng, 25, decimals=0)
    frame["Ni"] = sample_study_values(rng, 15, 0.1)
    for offset, element in enumerate(["Al", "Co", "Fe", "Nb"]):
        frame.loc[offset == STUDY_INDICES % 5, element] = 4.0 + offset
    # Ag is in one row only.
    frame.loc[1, "Ag"] = 8.0
    return balance_alloys(frame)


def balance_alloys(frame):
    return frame.assign(Zr=(100 - frame.drop(columns="Zr").sum(axis=1)).round(2))


def find_warnings(rng, columns, *, is_cited=True):
    """Audit `columns` before a result, and return the warnings and errors."""
    frame = pd.DataFrame(columns).assign(**{"Test result": sample_values(rng, 40, decimals=2)})
    if is_cited:
        frame.insert(0, "Reference", [f"Quillon et al. {1980 + 2 * study}" for study in STUDY_INDICES])
    return fc.audit(frame).findings.query("severity != 'note'")


@pytest.mark.parametrize(("is_balanced", "expected"), [(True, []), (False, ["decimal-slip"])])
def test_sum_confirms_a_small_part(rng, alloys, is_balanced, expected):
    alloys.loc[20, "Ni"] /= 10
    assert find_warnings(rng, balance_alloys(alloys) if is_balanced else alloys).kind.tolist() == expected


def test_series_that_keeps_its_sum_is_no_fill_series(rng, alloys):
    alloys.loc[6:11, "Ni"] = [13, 14, 15, 16, 17, 18]
    assert find_warnings(rng, balance_alloys(alloys)).empty


@pytest.mark.parametrize("total", [100, 1])
@pytest.mark.parametrize("absent_value", [0, np.nan])
def test_row_that_exceeds_its_sum_is_reported(rng, alloys, total, absent_value):
    alloys.loc[40, "Zr"] += 12
    findings = find_warnings(rng, (alloys * total / 100).round(4).replace(0, absent_value))
    assert findings[["kind", "row"]].to_numpy().tolist() == [["identity-broken", 42]]
    assert f"is {1.12 * total:g}, not {total} as in 119 of 120 rows" in findings.message.iloc[0]


def test_empty_part_explains_a_deficit(rng, alloys):
    alloys.loc[40, "Zr"] = np.nan
    assert "identity-broken" not in set(find_warnings(rng, alloys).kind)


def test_rows_on_another_basis_get_no_warning(rng, alloys):
    alloys.loc[STUDY_INDICES % 6 == 0] *= 0.9
    assert find_warnings(rng, alloys.round(2)).empty


@pytest.mark.parametrize(("row", "expected"), [(18, []), (21, ["decimal-slip"])])
def test_first_point_of_a_rising_curve_is_no_decimal_error(rng, row, expected):
    uptake = np.tile([30, 33, 36, 39, 42, 45], ROW_COUNT // 6) * sample_study_values(rng, 1, 0.1, 3)
    uptake = (uptake * rng.lognormal(0, 0.01, ROW_COUNT)).round(2)
    uptake[row] /= 10
    assert find_warnings(rng, {"Uptake": uptake}).kind.tolist() == expected


@pytest.mark.parametrize(("volume_factor", "expected"), [(60, []), (1, ["unit-slip"])])
def test_extreme_related_column_confirms_a_small_value(rng, volume_factor, expected):
    area = sample_values(rng, 1500, 0.2, 0)
    volume = (area / 2000 * rng.lognormal(0, 0.1, ROW_COUNT)).round(3)
    area[STUDY_INDICES == 4] /= 1000
    volume[STUDY_INDICES == 4] /= volume_factor
    findings = find_warnings(rng, {"SBET": area, "TPV": volume.round(4)})
    assert findings.query("column == 'SBET'").kind.unique().tolist() == expected


def test_swap_is_one_cause(rng):
    widths = sample_study_values(rng, 150, 0.1, 0)
    spans = sample_study_values(rng, 2000, 0.1, 0)
    widths[20], spans[20] = spans[20], widths[20]
    findings = find_warnings(rng, {"Width (mm)": widths, "Span (mm)": spans})
    assert sorted(findings.query("kind == 'swapped-columns'").cell) == ["B22", "C22"]
    assert findings.cause.nunique() == 1


def test_message_does_not_call_an_inferred_group_a_study(rng):
    columns = {name: sample_study_values(rng, 150, 0.1) for name in ("Width", "Span", "Depth", "Cover")}
    columns["Span"][20] *= 10
    findings = find_warnings(rng, columns, is_cited=False)
    assert findings.kind.tolist() == ["decimal-slip"]
    assert "the median of similar rows" in findings.message.iloc[0]
