"""Format-1 directories keep the meaning of `least`, `//`, `-x^2` and overflow. The data is synthetic."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc

PREDICTION_COLUMNS = ["predicted", "lower", "upper"]


@pytest.fixture(scope="module")
def release_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("format-1-expressions")
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures/format-1-expressions.zip") as archive:
        archive.extractall(directory)
    return directory


def test_certified_directory_replays(release_directory):
    assert fc.verify(release_directory / "certified", source=release_directory / "blocks.csv")


def test_package_of_released_data_replays(release_directory, tmp_path):
    package = fc.publish(release_directory / "certified").save(tmp_path / "package")
    assert fc.verify(package, source=release_directory / "blocks.csv")


def test_model_predicts_as_released_after_saving_again(release_directory, tmp_path):
    expected = pd.read_csv(release_directory / "expected.csv")
    source = release_directory / "blocks.csv"
    model = fc.load_model(release_directory / "model")
    np.testing.assert_allclose(model.predict(source)[PREDICTION_COLUMNS], expected, rtol=1e-9)
    saved_again = fc.load_model(model.save(tmp_path / "model"))
    np.testing.assert_allclose(
        saved_again.predict(pd.read_csv(source))[PREDICTION_COLUMNS], expected, rtol=1e-9
    )


def test_new_audit_gives_mathematical_values(release_directory):
    table = fc.audit(release_directory / "blocks.csv", rules=release_directory / "certified/rules.yaml").table
    assert table.square.equals(-(table.side**2))
