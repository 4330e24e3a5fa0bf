"""What a release saved still loads. The archive holds synthetic data, and is never regenerated."""

import json
import shutil
import zipfile
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from frpcurate.curation.certification import serialization
from frpcurate.curation.options import ReadOptions


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    directory = tmp_path_factory.mktemp("format-1")
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures" / "format-1.zip") as archive:
        archive.extractall(directory)
    return directory


def read_audit_record(directory):
    return json.loads((directory / "audit.json").read_text())


def test_a_certified_directory_loads_and_its_rules_and_schema_replay(released):
    data = fc.load(released / "certified")
    assert len(data) == 47
    assert data.set_aside.reason.tolist() == ["a trial"]
    assert data.synthetic
    assert fc.verify(released / "certified", source=released / "a.csv")


def test_a_package_and_an_evaluation_load(released):
    assert fc.verify(released / "package")
    package = fc.publish(released / "package", evaluations=released / "evaluation")
    assert "cross-validation grouped by study" in package.methods
    assert [part.name for part in package.data.parts] == ["a", "b"]


def test_a_study_and_its_decisions_run(released, tmp_path):
    steps = fc.run(released / "study.yaml", tmp_path / "output").summary()["steps"]
    assert steps["merge"]["specimens"] == 64  # 63 distinct, and one pair that a decision separates


@pytest.mark.parametrize("learner", ["ridge", "svr", "xgboost", "hierarchical", "recommended"])
def test_a_model_predicts_what_it_did(released, learner):
    columns = ["predicted", "lower", "upper"]
    expected = pd.read_csv(released / "expected.csv").query("learner == @learner")[columns]
    actual = fc.load_model(released / "models" / learner).predict(released / "new.csv")[columns]
    np.testing.assert_allclose(actual, expected, rtol=1e-6)


def test_a_later_format_is_refused_by_name(beams, tmp_path):
    path = fc.audit(beams, schema="frp-shear").save(tmp_path / "output") / "certificate.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(fc.FrpcurateError, match="later frpcurate"):
        fc.load(tmp_path / "output")


def test_an_audit_keeps_the_format_in_which_it_was_first_stored(released, shear_b, tmp_path):
    assert read_audit_record(shear_b.save(tmp_path / "new"))["format"] == 2
    model = fc.load_model(released / "models" / "ridge").save(tmp_path / "model")
    package = fc.publish(released / "certified").save(tmp_path / "package")
    merged = fc.merge(released / "certified", released / "package/audit/sources/2").save(tmp_path / "merged")
    for directory in (model / "data", package / "audit", merged, merged / "sources/1"):
        assert read_audit_record(directory)["format"] == 1


def test_a_released_audit_is_saved_again_under_the_same_keys(released, tmp_path):
    saved_again = fc.load(released / "certified").save(tmp_path / "again")
    assert read_audit_record(saved_again) == read_audit_record(released / "certified")


def test_every_option_is_stored():
    options = ReadOptions(**{field.name: (field.name,) for field in fields(ReadOptions)})
    assert serialization.deserialize_options(serialization.serialize_options(options)) == options


def test_saving_a_released_model_in_place_removes_the_excluded_values(released, tmp_path):
    directory = shutil.copytree(released / "models" / "ridge", tmp_path / "model")
    specimen_count = len(fc.load(directory / "data"))
    assert len(pd.read_csv(directory / "data/data.csv").dropna(thresh=5)) == specimen_count + 1
    fc.load_model(directory).save(directory)
    assert len(pd.read_csv(directory / "data/data.csv").dropna(thresh=5)) == specimen_count
    assert fc.verify(directory / "data", source=released / "a.csv")


def test_a_released_result_is_not_replaced_by_another_kind(released, shear_b):
    for name, kind in (("models/ridge", "model"), ("package", "package")):
        with pytest.raises(fc.FrpcurateError, match=f"holds a {kind},"):
            shear_b.save(released / name)
