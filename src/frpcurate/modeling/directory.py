"""Saving a model as a directory of JSON, Parquet and plain arrays. Loading it executes no stored code."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
lazy from importlib.metadata import version

import pandas as pd

from frpcurate.core.errors import StorageError
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.curation.certification.directory import is_audit_directory, load_certified, save_certified
from frpcurate.curation.certification.redaction.certified_data import redact_excluded_rows
from frpcurate.modeling.domain import Domain
from frpcurate.modeling.intervals.bounds import IntervalCalibration
from frpcurate.modeling.intervals.coordinates import FeatureSpace
from frpcurate.modeling.intervals.own_tests import OwnTestCalibration
from frpcurate.modeling.learners import create_learner
from frpcurate.modeling.learners.arrays import handle_load_errors
from frpcurate.modeling.model import CalibratedModel
from frpcurate.modeling.selection import DataSelection
from frpcurate.storage.hashes import find_altered_files, hash_files
from frpcurate.storage.records import read_record, write_record
lazy from frpcurate.modeling.learners.recommended.model import Ensemble

# Format 2 adds the key `selection`, and the feature range of `recommended`. A model with neither is
# written in format 1, which more versions read.
MODEL_FORMAT = 2
BASE_FORMAT = 1
MODEL_FILE = "model.json"
CALIBRATION_FILE = "calibration.json"
HELD_OUT_FILE = "held-out.parquet"
DATA_DIRECTORY = "data"
LEARNER_DIRECTORY = "learner"

_RESTORE_MODEL = "Copy the whole directory again, or refit the model."


def save_model(model: CalibratedModel, directory: Path) -> None:
    """Write `model` into the empty `directory`.

    `data/` is a certified directory of the training data, without the values of excluded rows.
    """
    (directory / LEARNER_DIRECTORY).mkdir()
    model.fitted.save(directory / LEARNER_DIRECTORY)
    save_certified(redact_excluded_rows(model.data), directory / DATA_DIRECTORY)
    model.held_out.to_parquet(directory / HELD_OUT_FILE, index=False)
    transcription_errors = model.dataset.transcription_error
    calibration = {
        "coordinates": model.domain.coordinates.to_json(),
        "reach": model.domain.max_distance,
        "bounds": model.bounds.to_json(),
        "own_tests": model.own_tests.to_json() if model.own_tests else None,
        "transcription_error": {name: dict(errors) for name, errors in transcription_errors.items()},
    }
    write_record(directory / CALIBRATION_FILE, calibration, BASE_FORMAT)
    record = {
        "learner": model.learner,
        "seed": model.seed,
        "settings": dict(model.fitted.settings),
        "schema": model.dataset.schema.name,
        "data": model.data.name,
        "synthetic": model.data.synthetic,
        "frpcurate": version("frpcurate"),
        "files": hash_files(directory),
    }
    has_selection = model.selection != DataSelection()
    has_feature_range = isinstance(model.fitted, Ensemble) and model.fitted.feature_range is not None
    if has_selection:
        record["selection"] = model.selection.to_json()
    format_version = MODEL_FORMAT if has_selection or has_feature_range else BASE_FORMAT
    write_record(directory / MODEL_FILE, record, format_version)


def is_model_directory(path: str | PathLike[str]) -> bool:
    """Return whether `path` holds a saved model."""
    return (Path(path) / MODEL_FILE).is_file()


def load_model(directory: str | PathLike[str]) -> CalibratedModel:
    """Load the model in `directory`, after verifying its hashes."""
    directory = Path(directory)
    if not is_model_directory(directory):
        raise StorageError(_explain_missing_model(directory))
    record = read_record(directory / MODEL_FILE, MODEL_FORMAT)
    try:
        if altered_files := find_altered_files(directory, record["files"]):
            raise StorageError(
                f"{directory / altered_files[0]} was changed or removed after the model was fitted. "
                f"{_RESTORE_MODEL}"
            )
        return _restore_model(directory, record)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise StorageError(f"{directory} is damaged ({error}). {_RESTORE_MODEL}") from None


def _restore_model(directory: Path, record: dict[str, Any]) -> CalibratedModel:
    data = CertifiedData.from_certified(load_certified(directory / DATA_DIRECTORY), [directory.resolve()])
    calibration = read_record(directory / CALIBRATION_FILE, MODEL_FORMAT)
    selection = DataSelection.from_json(record["selection"]) if "selection" in record else DataSelection()
    schema = selection.derive_schema(data.schema, [data])
    dataset = selection.create_dataset(data, schema).select_fittable_rows()
    dataset = replace(dataset, transcription_error=calibration["transcription_error"])
    with handle_load_errors(directory, record["learner"]):
        fitted = create_learner(record["learner"], schema=schema).load(directory / LEARNER_DIRECTORY)
    return CalibratedModel(
        learner=record["learner"],
        seed=int(record["seed"]),
        fitted=fitted,
        data=data,
        selection=selection,
        dataset=dataset,
        bounds=IntervalCalibration.from_json(calibration["bounds"]),
        own_tests=OwnTestCalibration.from_json(calibration["own_tests"])
        if calibration["own_tests"]
        else None,
        domain=Domain(dataset, FeatureSpace.from_json(calibration["coordinates"]), calibration["reach"]),
        held_out=pd.read_parquet(directory / HELD_OUT_FILE),
    )


def _explain_missing_model(path: Path) -> str:
    if is_audit_directory(path):
        return f"{path} is data, not a model. Make one with `frpcurate fit {path} --out DIRECTORY`."
    if is_model_directory(path.parent):
        return f"{path} is one part of a model. Give the directory itself: {path.parent}."
    if (path / "posterior.csv").is_file():
        return f"{path} holds no model, because its chains did not converge. Its report.html says what to do."
    problem = "is not a model" if path.exists() else "does not exist"
    return f"{path} {problem}. Give the directory that `frpcurate fit` wrote."
