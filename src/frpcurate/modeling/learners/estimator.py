"""An adapter that makes a user's scikit-learn estimator a learner."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.base import clone

from frpcurate.core.arrays import FloatArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.encoding import FeatureEncoder
from frpcurate.modeling.learner import Params, TuningMethod
from frpcurate.modeling.splits import DEFAULT_FOLD_COUNT, create_inner_splits

# How far beyond the range of the log targets the median training prediction may lie: a factor of two.
LOG_RANGE_MARGIN = math.log(2)


@dataclass(frozen=True, eq=False)
class FittedEstimator:
    """A fitted clone of the user's estimator, with the encoder of its inputs."""

    encoder: FeatureEncoder
    estimator: Any
    history: Sequence[Params] = ()

    @property
    def settings(self) -> Params:
        """Return the `best_params_` of the estimator, or of a pipeline's last step, as JSON values."""
        search = self.estimator.steps[-1][1] if hasattr(self.estimator, "steps") else self.estimator
        best_params = getattr(search, "best_params_", {})
        return {
            name: np.asarray(value).item() if np.isscalar(value) else repr(value)
            for name, value in best_params.items()
        }

    def predict(self, dataset: Dataset) -> FloatArray:
        """Predict each row of `dataset` in the target's unit."""
        features = _encode_as_frame(self.encoder, dataset)
        response = np.ravel(self.estimator.predict(features))
        if len(response) != len(dataset):
            raise FrpcurateError(
                f"{type(self.estimator).__name__} returned {len(response)} values for {len(dataset)} rows."
            )
        return dataset.inverse_transform(response)

    def save(self, directory: Path) -> None:
        """Raise `FrpcurateError`, since an arbitrary estimator could only be pickled."""
        _raise_not_serializable(self.estimator)


@dataclass(frozen=True, eq=False)
class EstimatorLearner:
    """Fits `estimator` to a DataFrame of imputed, unscaled inputs, and the target on the schema's scale."""

    name: str
    estimator: Any

    def fit(self, dataset: Dataset, seed: int = 0, tuning: TuningMethod = "grid") -> FittedEstimator:
        """Fit a clone of the estimator, seeded by `seed` and with grouped folds. `tuning` is ignored."""
        encoder = FeatureEncoder.fit(dataset.inputs)
        estimator = clone(self.estimator)
        overrides = _create_param_overrides(estimator.get_params(), dataset, seed)
        try:
            estimator.set_params(**overrides).fit(_encode_as_frame(encoder, dataset), dataset.response)
        except (ValueError, TypeError) as error:
            raise FrpcurateError(f"{self.name} could not be fitted to {dataset.name}: {error}") from error
        fitted = FittedEstimator(encoder, estimator)
        if dataset.schema.model.transform == "log":
            self._validate_output_scale(
                np.ravel(estimator.predict(_encode_as_frame(encoder, dataset))), dataset
            )
        return fitted

    def _validate_output_scale(self, outputs: FloatArray, dataset: Dataset) -> None:
        """Raise an error if the `outputs` for the training `dataset` cannot be logarithms of its target."""
        low = dataset.response.min()
        high = dataset.response.max()
        median = float(np.median(outputs))
        if not low - LOG_RANGE_MARGIN <= median <= high + LOG_RANGE_MARGIN:
            target = dataset.schema.target
            raise FrpcurateError(
                f"{self.name} returns a median of {median:.4g} for its training rows, where ln({target}) "
                f"runs from {low:.3g} to {high:.3g}. An estimator is fitted to ln({target}), and must return "
                f"that logarithm, not {target} itself. To score a fixed formula, pass it in `equations`."
            )

    def load(self, directory: Path) -> FittedEstimator:
        """Raise `FrpcurateError`, since such a model is never saved."""
        _raise_not_serializable(self.estimator)


def _create_param_overrides(params: Params, dataset: Dataset, seed: int) -> dict[str, Any]:
    """Return `seed` for each unset `random_state` in `params`, and grouped folds for each outermost `cv`."""
    overrides: dict[str, Any] = {}
    cv_by_prefix = {}
    for key, value in params.items():
        name = key.rpartition("__")[2]
        if name == "random_state" and value is None:
            overrides[key] = seed
        elif name == "cv":
            cv_by_prefix[key.removesuffix("cv")] = value
    for prefix, cv in cv_by_prefix.items():
        # A nested search receives a subset of the rows, to which the indices of our folds do not apply.
        is_nested = any(prefix != outer and prefix.startswith(outer) for outer in cv_by_prefix)
        if not is_nested:
            fold_count = cv if isinstance(cv, int) else getattr(cv, "n_splits", DEFAULT_FOLD_COUNT)
            overrides[f"{prefix}cv"] = create_inner_splits(dataset, seed, fold_count)
    return overrides


def _encode_as_frame(encoder: FeatureEncoder, dataset: Dataset) -> pd.DataFrame:
    """Return the feature matrix of `dataset` with the feature names as its columns."""
    return pd.DataFrame(encoder.transform(dataset.inputs), columns=encoder.feature_names)


def _raise_not_serializable(estimator: Any) -> NoReturn:
    """Raise the error that explains why `estimator` cannot be saved or loaded."""
    raise FrpcurateError(
        f"A {type(estimator).__name__} could be stored only as a pickle, which runs code when it is opened. "
        "Use the model in this process, or save one of the built-in learners."
    )
