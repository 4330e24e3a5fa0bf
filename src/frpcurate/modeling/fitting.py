"""Fit a model to certified data, and calibrate and score it on held-out studies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from frpcurate.config.schema import Schema
from frpcurate.core.arrays import FloatArray
from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.core.threads import limit_to_one_thread
from frpcurate.core.workers import run_tasks
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.domain import Domain
from frpcurate.modeling.evaluation.fits import BOUND_LEVELS
from frpcurate.modeling.evaluation.metrics import compute_scores
from frpcurate.modeling.intervals.bounds import (
    MIN_SPECIMEN_COUNT,
    IntervalCalibration,
    can_calibrate_by_study,
    create_calibration_folds,
    predict_with_relative_std,
)
from frpcurate.modeling.intervals.coordinates import FeatureSpace
from frpcurate.modeling.intervals.own_tests import OwnTestCalibration
from frpcurate.modeling.leakage import check_target_leakage
from frpcurate.modeling.learner import FittedModel, Learner, TuningMethod
from frpcurate.modeling.learners.hierarchical import HierarchicalModel
from frpcurate.modeling.learners.hierarchical.diagnostics import PosteriorDiagnostics
from frpcurate.modeling.learners.hierarchical.model import shorten_chains
from frpcurate.modeling.model import CalibratedModel, standardize_errors
from frpcurate.modeling.possible_range import withhold_impossible_predictions
from frpcurate.modeling.selection import DataSelection
from frpcurate.modeling.splits import DEFAULT_FOLD_COUNT, Split
lazy from frpcurate.curation.certification.certified import CertifiedData

# Each fold's bounds are calibrated on the other folds, so a model needs twice the specimens of one fit.
MIN_MODEL_SPECIMENS = 2 * MIN_SPECIMEN_COUNT
# A forecast is a prediction and its relative standard deviation.
FORECAST_COLUMN_COUNT = 2
# The held-out columns with a posterior's own bounds, by the calibrated column that they mirror.
POSTERIOR_BOUND_COLUMNS = frozendict({name: f"posterior_{name}" for name in BOUND_LEVELS})


class ConvergenceError(Exception):
    """The chains of a posterior did not converge, as `diagnostics` shows."""

    def __init__(self, diagnostics: PosteriorDiagnostics) -> None:
        super().__init__(diagnostics.failure_message)
        self.diagnostics = diagnostics


@dataclass(frozen=True, eq=False)
class ModelTrainer:
    """The validated data, learner and options from which a model is fitted."""

    data: CertifiedData
    selection: DataSelection
    dataset: Dataset
    learner: Learner
    seed: int
    tuning: TuningMethod

    @classmethod
    def from_certified(
        cls,
        data: CertifiedData,
        schema: Schema,
        selection: DataSelection,
        learner: Learner,
        seed: int,
        tuning: TuningMethod,
        relative_errors: Mapping[str, float],
    ) -> Self:
        """Validate the `selection` of `data` for fitting under `schema`.

        `relative_errors` holds the user's transcription error of some covariates. It overrides the
        errors that a merge estimated.
        """
        dataset = selection.create_dataset(data, schema).select_fittable_rows()
        specimen_count = len(np.unique(dataset.replicate))
        if specimen_count < MIN_MODEL_SPECIMENS:
            raise FrpcurateError(
                f"{data.name} has {specimen_count} distinct specimens with a result, and a model with bounds "
                f"needs {MIN_MODEL_SPECIMENS}. Add more tests."
            )
        check_target_leakage(dataset)
        _validate_relative_errors(relative_errors, dataset)
        declared_errors = {name: {"log": float(error)} for name, error in relative_errors.items()}
        dataset = replace(dataset, transcription_error={**dataset.transcription_error, **declared_errors})
        return cls(data, selection, dataset, learner, seed, tuning)

    def fit(self) -> tuple[CalibratedModel, PosteriorDiagnostics | None]:
        """Return the model, whose bounds come from held-out studies, and the diagnostics of a posterior.

        Raise `ConvergenceError` if the chains of `hierarchical` do not converge.
        """
        folds = create_calibration_folds(self.dataset, DEFAULT_FOLD_COUNT, self.seed)
        fold_learner = shorten_chains(self.learner)
        tasks: list[Callable[[], Any]] = [
            self._fit_all_rows,
            *(
                partial(_predict_fold, fold_learner, self.dataset, fold, self.seed, self.tuning)
                for fold in folds
            ),
        ]
        (fitted, diagnostics), *fold_predictions = run_tasks(tasks, f"Fitting {self.learner.name}")

        test_rows = np.concatenate([test for _, test in folds])
        predictions = np.concatenate(fold_predictions)[np.argsort(test_rows)]
        forecasts, posterior_bounds = np.hsplit(predictions, [FORECAST_COLUMN_COUNT])
        return self._calibrate(fitted, folds, forecasts, posterior_bounds), diagnostics

    def _fit_all_rows(self) -> tuple[FittedModel, PosteriorDiagnostics | None]:
        """Train the learner on all rows, and check that any posterior has converged."""
        fitted = self.learner.fit(self.dataset, self.seed, self.tuning)
        diagnostics = diagnose_posterior(fitted, self.dataset, self.seed)
        if diagnostics and diagnostics.failure_message:
            raise ConvergenceError(diagnostics)
        return fitted, diagnostics

    def _calibrate(
        self, fitted: FittedModel, folds: Sequence[Split], forecasts: FloatArray, posterior_bounds: FloatArray
    ) -> CalibratedModel:
        """Return `fitted` as a model whose bounds come from the errors of the held-out `forecasts`."""
        dataset = self.dataset
        coordinates = FeatureSpace.fit(dataset)
        points, scale = coordinates.transform(dataset)
        domain = Domain.fit(dataset, coordinates)

        held_out = _tabulate_held_out(dataset, domain, folds, forecasts)
        bound_columns = list(BOUND_LEVELS)
        if isinstance(fitted, HierarchicalModel):
            held_out[list(POSTERIOR_BOUND_COLUMNS.values())] = posterior_bounds
            bound_columns += POSTERIOR_BOUND_COLUMNS.values()

        bounds = IntervalCalibration.fit(dataset, scale, forecasts)
        errors = standardize_errors(bounds, dataset.target, forecasts, scale)
        return CalibratedModel(
            learner=self.learner.name,
            seed=self.seed,
            fitted=fitted,
            data=self.data,
            selection=self.selection,
            dataset=dataset,
            bounds=bounds,
            own_tests=self._calibrate_own_tests(fitted, points, errors)
            if can_calibrate_by_study(dataset)
            else None,
            domain=domain,
            held_out=withhold_impossible_predictions(
                held_out, bound_columns, dataset.schema, self.learner.name
            ),
        )

    def _calibrate_own_tests(
        self, fitted: FittedModel, points: FloatArray, errors: FloatArray
    ) -> OwnTestCalibration | None:
        """Fit the model of how the standardized `errors` at `points` correlate within a study."""
        # A kernel learner has estimated which coordinates make two specimens similar.
        length_scales = getattr(fitted, "relative_length_scales", np.ones(points.shape[1]))
        is_finite = np.isfinite(errors)
        groups = self.dataset.group[is_finite]
        with limit_to_one_thread():
            return OwnTestCalibration.fit(
                points[is_finite], errors[is_finite], groups, length_scales, self.seed
            )


def diagnose_posterior(fitted: FittedModel, dataset: Dataset, seed: int) -> PosteriorDiagnostics | None:
    """Return the convergence diagnostics of `fitted` on `dataset`, or None if it has no posterior draws."""
    if isinstance(fitted, HierarchicalModel):
        return PosteriorDiagnostics.from_model(fitted, dataset, seed)
    return None


def _predict_fold(
    learner: Learner, dataset: Dataset, fold: Split, seed: int, tuning: TuningMethod
) -> FloatArray:
    """Train on `fold`, and return the forecast columns of its test rows, then any posterior's bounds."""
    train, test = fold
    fitted = learner.fit(dataset.take(train), seed, tuning)
    test_dataset = dataset.take(test).mask_target()
    forecasts = predict_with_relative_std(fitted, test_dataset)
    if isinstance(fitted, HierarchicalModel):
        return np.hstack([forecasts, fitted.predict_quantiles(test_dataset, list(BOUND_LEVELS.values()))])
    return forecasts


def _validate_relative_errors(relative_errors: Mapping[str, float], dataset: Dataset) -> None:
    """Raise an error unless each of `relative_errors` is a fraction, and names a numeric covariate."""
    covariates = dataset.schema.model.covariates or dataset.inputs
    numeric_names = [name for name in covariates if dataset.inputs[name].dtype == float]
    for name, error in relative_errors.items():
        if name not in numeric_names:
            raise FrpcurateError(
                f"{name!r} is no numeric covariate of the model. {suggest_choices(name, numeric_names)}"
            )
        if not 0 <= error <= 1:
            raise FrpcurateError(
                f"The error of {name} is {error:g}. Give a fraction from 0 to 1, such as 0.05."
            )


def _tabulate_held_out(
    dataset: Dataset, domain: Domain, folds: Sequence[Split], forecasts: FloatArray
) -> pd.DataFrame:
    """Return each row's held-out forecast, with bounds and a domain check from the other `folds` alone."""
    points, scale = domain.coordinates.transform(dataset)
    quantiles = np.empty((len(dataset), len(BOUND_LEVELS)))
    fold_numbers = np.empty(len(dataset), int)
    is_outside = np.empty(len(dataset), bool)
    for fold_number, (train, test) in enumerate(folds, start=1):
        training_dataset = dataset.take(train)
        bounds = IntervalCalibration.fit(training_dataset, scale[train], forecasts[train])
        quantiles[test] = bounds.compute_quantiles(forecasts[test], scale[test], list(BOUND_LEVELS.values()))
        fold_numbers[test] = fold_number
        fold_domain = replace(domain, dataset=training_dataset)
        is_outside[test] = fold_domain.describe_violations(dataset.take(test), points[test]) != ""
    return dataset.keys.assign(
        fold=fold_numbers,
        group=dataset.group,
        replicate=dataset.replicate,
        outside=is_outside,
        measured=dataset.target,
        predicted=forecasts[:, 0],
        **dict(zip(BOUND_LEVELS, quantiles.T, strict=True)),
    )


def compute_held_out_scores(model: CalibratedModel) -> pd.DataFrame:
    """Return the held-out scores of all rows, inside and outside the domain, and of a posterior's bounds."""
    rows = model.held_out
    subsets = {"all": rows, "inside": rows[~rows["outside"]], "outside": rows[rows["outside"]]}
    if POSTERIOR_BOUND_COLUMNS["lower"] in rows:
        posterior_bounds = {name: rows[column] for name, column in POSTERIOR_BOUND_COLUMNS.items()}
        subsets["posterior"] = rows.assign(**posterior_bounds)
    options = model.dataset.schema.model
    records = {
        name: compute_scores(subset, options, model.seed)
        for name, subset in subsets.items()
        if len(subset) > 1
    }
    return pd.DataFrame.from_dict(records, orient="index")


def compute_study_scores(model: CalibratedModel) -> pd.DataFrame:
    """Return each study's held-out ratio and coverage, by descending count of tests outside their bounds."""
    rows = model.held_out.dropna(subset="lower")
    rows = rows.assign(
        ratio=rows["measured"] / rows["predicted"].where(rows["predicted"] != 0),
        below=rows["measured"] < rows["lower"],
        above=rows["measured"] > rows["upper"],
    )
    studies = rows.groupby("study", as_index=False).agg(
        tests=("ratio", "size"), ratio=("ratio", "median"), below=("below", "sum"), above=("above", "sum")
    )
    uncovered_count = studies["below"] + studies["above"]
    studies["coverage"] = 1 - uncovered_count / studies["tests"]
    return studies.iloc[np.argsort(-uncovered_count, kind="stable")]
