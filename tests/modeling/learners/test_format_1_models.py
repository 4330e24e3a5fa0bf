"""Models that the first release saved in format 1, compared with the results that it computed."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc

ARCHIVE_PATH = Path(__file__).parents[2] / "fixtures" / "format-1-learners.zip"
LEARNER_NAMES = ["mlp", "gp", "forest", "tree", "xgboost-monotone", "aci-318"]
PREDICTION_COLUMNS = ["predicted", "lower", "upper"]


@pytest.fixture(scope="module")
def fixture_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("format-1-learners")
    with zipfile.ZipFile(ARCHIVE_PATH) as archive:
        archive.extractall(directory)
    return directory


@pytest.fixture(scope="module", params=LEARNER_NAMES)
def model(request, fixture_directory):
    return fc.load_model(fixture_directory / "models" / request.param)


@pytest.mark.parametrize("with_own_tests", [False, True])
def test_predictions_and_intervals_are_unchanged(fixture_directory, model, with_own_tests):
    expected = pd.read_csv(fixture_directory / "expected-predictions.csv")
    expected = expected[
        (expected["learner"] == model.learner) & (expected["with_own_tests"] == with_own_tests)
    ]
    own_tests = fixture_directory / "own-tests.csv" if with_own_tests else None
    actual = model.predict(fixture_directory / "new.csv", own_tests=own_tests)
    np.testing.assert_allclose(actual[PREDICTION_COLUMNS], expected[PREDICTION_COLUMNS], rtol=1e-6)


def test_feature_importance_is_unchanged(fixture_directory, model):
    expected = pd.read_csv(fixture_directory / "expected-importance.csv", index_col="input")
    expected = expected.loc[expected["learner"] == model.learner, "importance"]
    actual = fc.explain(model).importance.set_index("input")["importance"]
    assert actual.to_dict() == pytest.approx(expected.to_dict(), rel=1e-6)


def read_stored_files(directory):
    """Return the content of each JSON and `.npz` file in `directory`, with the arrays as lists."""
    contents = {path.name: json.loads(path.read_bytes()) for path in directory.glob("*.json")}
    for path in directory.glob("*.npz"):
        with np.load(path) as arrays:
            contents[path.name] = {name: array.tolist() for name, array in arrays.items()}
    return contents


def test_saving_again_writes_the_same_keys_and_values(fixture_directory, model, tmp_path):
    model_directory = fixture_directory / "models" / model.learner
    model.fitted.save(tmp_path)
    assert read_stored_files(tmp_path) == read_stored_files(model_directory / "learner")
    expected = json.loads((model_directory / "calibration.json").read_bytes())
    assert model.bounds.to_json() == expected["bounds"]
    assert model.own_tests.to_json() == expected["own_tests"]
    assert model.domain.coordinates.to_json() == expected["coordinates"]
