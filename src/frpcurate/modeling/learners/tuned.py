"""A learner that encodes its inputs, tunes an estimator on inner folds, and refits it on all rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from frpcurate.core.arrays import FloatArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.core.threads import limit_to_one_thread
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.encoding import FeatureEncoder
from frpcurate.modeling.learner import Params, TuningMethod
from frpcurate.modeling.learners.arrays import handle_load_errors, read_arrays
from frpcurate.modeling.learners.estimator_spec import ArrayPredictor, EstimatorSpec, TrainingData
from frpcurate.modeling.learners.monotone import infer_monotone_constraints
from frpcurate.modeling.splits import INNER_FOLD_COUNT, create_inner_splits
from frpcurate.modeling.tuning.bayes import BAYES_FOLD_COUNT, run_bayes_search
from frpcurate.modeling.tuning.cross_validation import InnerFold
from frpcurate.modeling.tuning.grid import run_grid_search
from frpcurate.storage.records import read_record, write_record

FORMAT_VERSION = 1
RECORD_FILENAME = "learner.json"
ARRAYS_FILENAME = "learner.npz"


@dataclass(frozen=True, eq=False)
class TunedModel:
    """A fitted predictor, with the encoder of its inputs and the result of tuning."""

    encoder: FeatureEncoder
    requires_standardization: bool
    predictor: ArrayPredictor
    settings: Params
    history: Sequence[Params] = ()

    def predict(self, dataset: Dataset) -> FloatArray:
        """Predict each row of `dataset` in the target's unit."""
        x = self.encoder.transform(dataset.inputs, standardize=self.requires_standardization)
        return dataset.inverse_transform(self.predictor.predict(x))

    def save(self, directory: Path) -> None:
        """Write the JSON record and the predictor's arrays into `directory`."""
        record = {
            "settings": dict(self.settings),
            "history": [dict(trial) for trial in self.history],
            "features": self.encoder.to_json(),
        }
        write_record(directory / RECORD_FILENAME, record, FORMAT_VERSION)
        np.savez_compressed(directory / ARRAYS_FILENAME, allow_pickle=False, **self.predictor.to_arrays())


@dataclass(frozen=True)
class TunedLearner:
    """The learner for one family of regressions."""

    name: str
    spec: EstimatorSpec
    is_monotone: bool = False
    """Whether predictions obey the `monotone` directions of the schema's columns."""

    def fit(self, dataset: Dataset, seed: int = 0, tuning: TuningMethod = "grid") -> TunedModel:
        """Search the hyperparameters by `tuning`, and fit all rows of `dataset` with the best."""
        dataset, constraints = self._apply_constraints(dataset)
        with limit_to_one_thread():
            history = self._search_params(dataset, constraints, seed, tuning)
            if not history:
                raise FrpcurateError(
                    f"{self.name} cannot be tuned on {dataset.name}: too few of its {len(dataset)} training "
                    "rows differ in their inputs. Add specimens that differ."
                )
            best_params = dict(min(history, key=lambda trial: trial["score"]))
            del best_params["score"]
            model = self._fit_model(dataset, constraints, best_params, seed)
        return replace(model, history=tuple(history))

    def refit(self, dataset: Dataset, params: Params, seed: int = 0) -> TunedModel:
        """Fit `dataset` with the hyperparameters `params`, without a search."""
        dataset, constraints = self._apply_constraints(dataset)
        with limit_to_one_thread():
            return self._fit_model(dataset, constraints, params, seed)

    def load(self, directory: Path) -> TunedModel:
        """Load the model in `directory`, and check that it can predict."""
        record = read_record(directory / RECORD_FILENAME, FORMAT_VERSION)
        with handle_load_errors(directory, self.name):
            encoder = FeatureEncoder.from_json(record["features"])
            arrays = read_arrays(directory / ARRAYS_FILENAME)
            predictor = self.spec.predictor_type.from_arrays(arrays)
            if unexpected_names := sorted(arrays.keys() - predictor.to_arrays().keys()):
                raise ValueError(f"{ARRAYS_FILENAME} has the unexpected arrays {unexpected_names}")
            # A trial prediction detects inconsistent shapes at load time.
            if not np.isfinite(predictor.predict(np.zeros((1, len(encoder.features)))).item()):
                raise ValueError("its prediction is not finite")
            params = dict(record["settings"])
            return TunedModel(
                encoder, self.spec.requires_standardization, predictor, params, record["history"]
            )

    def _apply_constraints(self, dataset: Dataset) -> tuple[Dataset, Mapping[str, int]]:
        """Return `dataset` with only the inputs that this learner may use, and their monotone constraints."""
        if not self.is_monotone:
            return dataset, {}
        constraints = infer_monotone_constraints(dataset)
        return replace(dataset, inputs=dataset.inputs[list(constraints)]), constraints

    def _search_params(
        self, dataset: Dataset, constraints: Mapping[str, int], seed: int, tuning: TuningMethod
    ) -> list[Params]:
        """Return the scored trials of the search, or none if no inner fold has an input that varies."""
        fold_count = BAYES_FOLD_COUNT if tuning == "bayes" else INNER_FOLD_COUNT
        folds = self._create_inner_folds(dataset, constraints, seed, fold_count)
        if not folds:
            return []
        if tuning == "bayes":
            return run_bayes_search(self.spec, folds, self.name, dataset.response, seed)
        return run_grid_search(self.spec, folds, self.name, dataset.response)

    def _create_inner_folds(
        self, dataset: Dataset, constraints: Mapping[str, int], seed: int, fold_count: int
    ) -> list[InnerFold]:
        """Split `dataset` into at most `fold_count` folds, each encoded by its own training rows."""
        y = dataset.response
        folds = []
        for train, validation in create_inner_splits(dataset, seed, fold_count):
            training_inputs = dataset.inputs.take(train)
            # Identical training rows would give all hyperparameters the same score.
            if (training_inputs.nunique() <= 1).all():
                continue
            encoder = FeatureEncoder.fit(training_inputs)
            x = encoder.transform(dataset.inputs, standardize=self.spec.requires_standardization)
            training = TrainingData(x[train], y[train], seed, _get_feature_constraints(encoder, constraints))
            folds.append(InnerFold(training, x[validation], y[validation]))
        return folds

    def _fit_model(
        self, dataset: Dataset, constraints: Mapping[str, int], params: Params, seed: int
    ) -> TunedModel:
        """Fit an encoder and a predictor to all rows of `dataset`."""
        encoder = FeatureEncoder.fit(dataset.inputs)
        x = encoder.transform(dataset.inputs, standardize=self.spec.requires_standardization)
        training = TrainingData(x, dataset.response, seed, _get_feature_constraints(encoder, constraints))
        predictor = self.spec.fit(training, params)
        return TunedModel(encoder, self.spec.requires_standardization, predictor, dict(params))


def _get_feature_constraints(encoder: FeatureEncoder, constraints: Mapping[str, int]) -> tuple[int, ...]:
    """Return the monotone constraint of each feature of `encoder`, given the `constraints` by input."""
    return tuple(constraints.get(feature.column, 0) for feature in encoder.features)
