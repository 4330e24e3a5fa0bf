"""Lookup tables and class labels are not read as specimens and their labels. All tables are SYNTHETIC."""

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from tests.dowels import save_workbook

ROW_COUNT = 60
SOLVENTS = [f"solvent {first}{second}" for first in "abcde" for second in "abcdefgh"]


def sample_rows(rng, row_count, column_count):
    return rng.lognormal(2, 0.4, (row_count, column_count)).round(2).tolist()


def test_table_of_descriptors_that_the_main_table_refers_to_is_not_read(tmp_path):
    rng = np.random.default_rng(1)
    tests = [["Sample", "Solvent", "c1", "c2", "c3", "SF"]]
    for index, values in enumerate(sample_rows(rng, ROW_COUNT, 4)):
        tests.append([f"L{index}", SOLVENTS[index % 5], *values])
    descriptors = [["ID", *(f"VSA{index}" for index in range(12))]]
    for name, values in zip(SOLVENTS, sample_rows(rng, len(SOLVENTS), 12), strict=True):
        descriptors.append([name, *values])
    path = save_workbook(tmp_path / "tests.xlsx", {"Sheet1": tests, "Sheet2": descriptors})
    assert fc.audit(path).table.sheet.tolist() == ["Sheet1"] * ROW_COUNT


@pytest.mark.parametrize(
    ("values", "is_label"),
    [(["biomass", "lignin"], False), ([0, 1], False), (["S1", "S2", "S3", "S4"], True)],
)
def test_column_of_classes_is_no_specimen_label(values, is_label):
    frame = pd.DataFrame(sample_rows(np.random.default_rng(1), ROW_COUNT, 3), columns=["a", "b", "Strength"])
    frame["Label"] = values * (ROW_COUNT // len(values))
    assert ("Label" not in fc.audit(frame).table) == is_label


@pytest.mark.parametrize(("is_material", "expected"), [(True, "SBET"), (False, "Label")])
def test_class_that_follows_from_an_input_is_no_target(is_material, expected):
    rng = np.random.default_rng(1)
    materials = np.arange(150) // 6
    frame = pd.DataFrame({name: rng.uniform(5, 60, 25).round(2)[materials] for name in ("C", "H", "O")})
    frame["Heating"] = rng.choice([500, 600, 700], 150)
    frame["TPV"] = rng.uniform(0.2, 1.5, 150).round(3)
    frame["SBET"] = rng.uniform(300, 2500, 150).round(1)
    frame["Label"] = np.array(["first", "second"])[
        materials % 2 if is_material else rng.integers(2, size=150)
    ]
    assert fc.audit(frame).audit.table.schema.target == expected


@pytest.mark.parametrize("header", ["Beam", "Probe"])
def test_labels_may_repeat_in_each_study(header):
    frame = pd.DataFrame(sample_rows(np.random.default_rng(1), 96, 3), columns=["a", "b", "Strength"])
    labels = [f"B{index % 8 + 1}" for index in range(96)]
    frame.insert(0, header, labels)
    frame.insert(0, "Reference", [f"Quillon et al. {1980 + 2 * (index // 8)}" for index in range(96)])
    assert fc.audit(frame).table.specimen.tolist() == labels


@pytest.mark.parametrize("header", ["Light source", "Functional group"])
def test_reference_numbers_name_the_studies_before_a_category_with_a_source_word(header):
    frame = pd.DataFrame(sample_rows(np.random.default_rng(1), ROW_COUNT, 3), columns=["a", "b", "Strength"])
    frame.insert(0, header, np.repeat(["Xenon", "Mercury", "Sunlight"], ROW_COUNT // 3))
    frame.insert(0, "Article No.", np.arange(ROW_COUNT) // 5 + 1)
    assert fc.audit(frame).table.study.nunique() == ROW_COUNT // 5
