"""Fit a model with calibrated prediction intervals, and load a saved one."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self
lazy import warnings

import pandas as pd

from frpcurate.api.certified import CertifiedLike, resolve_certified
from frpcurate.api.predict import predict
from frpcurate.api.specimens import PredictionSource
from frpcurate.config.files import PathOrName
from frpcurate.core.errors import FrpcurateError
from frpcurate.core.seeds import validate_seed
from frpcurate.core.workers import ONE_JOB_PER_CORE, use_workers
from frpcurate.curation.certification.redaction.certified_data import redact_excluded_rows
from frpcurate.modeling import directory as model_directory
from frpcurate.modeling.evaluation.metrics import get_ranking_metric
from frpcurate.modeling.evaluation.protocol import DEFAULT_FIT_LEARNER
from frpcurate.modeling.fitting import (
    ConvergenceError,
    ModelTrainer,
    compute_held_out_scores,
    compute_study_scores,
    diagnose_posterior,
)
from frpcurate.modeling.learner import Learner, TuningMethod
from frpcurate.modeling.learners import create_learner
from frpcurate.modeling.learners.hierarchical import HierarchicalLearner
from frpcurate.modeling.learners.hierarchical.diagnostics import PosteriorDiagnostics
from frpcurate.modeling.model import CalibratedModel
from frpcurate.modeling.selection import DataSelection
from frpcurate.storage.directories import write_directory_atomically
from frpcurate.storage.manifest import ResultKind
from frpcurate.storage.tables import write_csv
lazy from frpcurate.reports.evaluation.exhibits import DataLabel, ExhibitReport
lazy from frpcurate.reports.model_card import build_model_report
lazy from frpcurate.reports.posterior import build_convergence_failure_page

# The limits on the number of draws in each chain of `hierarchical`.
MIN_DRAW_COUNT = 20
MAX_DRAW_COUNT = 200_000
# The held-out scores that the summary has, besides the ranking metric.
SUMMARY_SCORES = ("r2", "coverage_90", "coverage_95", "below_characteristic", "width")


class NotConvergedError(FrpcurateError):
    """The chains of `hierarchical` did not converge, so there is no model.

    Attributes
    ----------
    posterior : pandas.DataFrame
        The summary and the convergence diagnostics of each parameter.
    """

    def __init__(self, trainer: ModelTrainer, diagnostics: PosteriorDiagnostics) -> None:
        super().__init__(
            f"The chains did not converge: {diagnostics.failure_message}. Run longer ones with --draws."
        )
        self.posterior = diagnostics.table
        self._data = trainer.data
        self._diagnostics = diagnostics

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the diagnostics as `posterior.csv` and `report.html`.

        Parameters
        ----------
        folder : str or path-like
            The output directory. It is created, or replaces an earlier model.

        Returns
        -------
        pathlib.Path
            The output directory.
        """
        data = redact_excluded_rows(self._data)
        with write_directory_atomically(folder, ResultKind.MODEL, data.input_paths) as staging_directory:
            write_csv(self.posterior, staging_directory / "posterior.csv")
            build_convergence_failure_page(data, self._diagnostics).save(staging_directory / "report.html")
        return Path(folder)


@dataclass(frozen=True, eq=False, repr=False)
class Model(CalibratedModel):
    """A fitted learner with prediction intervals calibrated by study, as `fit` and `load_model` return it.

    In a notebook, it displays as its card.

    Attributes
    ----------
    learner : str
        The name of the learner.
    metrics : pandas.DataFrame
        The held-out scores of `all` rows, and of those `inside` and `outside` the domain.
    studies : pandas.DataFrame
        The held-out ratio and coverage of each study.
    held_out : pandas.DataFrame
        The prediction and bounds of each training specimen, made without its study.
    formula : Formula or None
        For `power-law` or an own equation, the formula as `text`, `latex` and `excel`.
    posterior : pandas.DataFrame or None
        For `hierarchical`, the summary and the convergence diagnostics of each parameter.
    """

    _known_diagnostics: PosteriorDiagnostics | None = None
    """The diagnostics if `fit` has computed them already."""

    @classmethod
    def _from_calibrated(
        cls, model: CalibratedModel, diagnostics: PosteriorDiagnostics | None = None
    ) -> Self:
        """Return `model` as an instance of this class."""
        values = {field.name: getattr(model, field.name) for field in fields(CalibratedModel)}
        return cls(**values, _known_diagnostics=diagnostics)

    def predict(
        self,
        data: PredictionSource,
        *,
        own_tests: PredictionSource | None = None,
        rules: PathOrName | None = None,
    ) -> pd.DataFrame:
        """Predict each specimen in `data`, and issue a warning for each guess or unused own test.

        Parameters
        ----------
        data : path-like, pandas.DataFrame, pandas.Series or mapping
            A table of specimens, or one specimen.
        own_tests : path-like, pandas.DataFrame, pandas.Series or mapping, optional
            Measured specimens, which inform the rows of the same `study`.
        rules : str or path-like, optional
            The rule file for a table whose headers are not the schema's column names.

        Returns
        -------
        pandas.DataFrame
            The rows with `predicted`, `lower`, `upper`, `characteristic`, `in_domain` and `reason`.
        """
        result = predict(self, data, own_tests=own_tests, rules=rules)
        for note in (*result.notes, *result.refused_tests):
            warnings.warn(note, stacklevel=2)
        return result.table

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The held-out scores of `all` rows, and of those `inside` and `outside` the domain."""
        return compute_held_out_scores(self)

    @property
    def studies(self) -> pd.DataFrame:
        """The held-out ratio and coverage of each study."""
        return compute_study_scores(self)

    @property
    def posterior(self) -> pd.DataFrame | None:
        """For `hierarchical`, the summary and the convergence diagnostics of each parameter."""
        return self._diagnostics.table.copy() if self._diagnostics else None

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the model, its held-out scores, and its card as `report.html`, `tables/` and `figures/`.

        Parameters
        ----------
        folder : str or path-like
            The output directory. It is created, or replaces an earlier model.

        Returns
        -------
        pathlib.Path
            The output directory.

        Raises
        ------
        FrpcurateError
            If the learner is a user's estimator, or writing would replace an input or another kind of result.
        """
        input_paths = self.data.input_paths
        if Path(folder).resolve() in input_paths and model_directory.is_model_directory(folder):
            # A model may be saved over the directory that it was loaded from, which upgrades that directory.
            input_paths = ()
        with write_directory_atomically(folder, ResultKind.MODEL, input_paths) as staging_directory:
            model_directory.save_model(self, staging_directory)
            tables = {
                "held-out": self.held_out,
                "studies": self.studies,
                "metrics": self.metrics.rename_axis("rows").reset_index(),
                "posterior": self.posterior,
            }
            label = DataLabel(is_synthetic=False, where=self.selection.where)
            for name, table in tables.items():
                if table is not None:
                    write_csv(label.add_columns(table), staging_directory / f"{name}.csv")
            self._build_card().save(staging_directory)
        return Path(folder)

    def summary(self) -> dict[str, Any]:
        """Return the learner, the training data and the main held-out scores.

        Returns
        -------
        dict
            The JSON values that `--json` prints.
        """
        scores = self.metrics.loc["all"]
        schema = self.dataset.schema
        score_names = (get_ranking_metric(schema.model), *SUMMARY_SCORES)
        return {
            "learner": self.learner,
            "data": self.data.name,
            "schema": schema.name,
            "target": schema.target,
            "where": self.selection.where,
            "formula": self.formula.to_json() if self.formula else None,
            "synthetic": self.data.synthetic,
            "passed": True,
            "rows": len(self.dataset),
            "studies": int(self.dataset.keys["study"].nunique()),
            "by_study": self.is_calibrated_by_study,
            "settings": dict(self.fitted.settings),
            **{name: None if pd.isna(scores[name]) else float(scores[name]) for name in score_names},
        }

    @cached_property
    def _diagnostics(self) -> PosteriorDiagnostics | None:
        return self._known_diagnostics or diagnose_posterior(self.fitted, self.dataset, self.seed)

    def _build_card(self) -> ExhibitReport:
        redacted_model = replace(self, data=redact_excluded_rows(self.data))
        return build_model_report(redacted_model, self.metrics, self.studies, self._diagnostics)

    def __repr__(self) -> str:
        qualifier = "synthetic " if self.data.synthetic else ""
        specimens = f"{len(self.dataset):,} {qualifier}specimens"
        return f"<Model {self.learner!r}, fitted on {specimens} of {self.data.name!r}>"

    def _repr_html_(self) -> str:
        return self._build_card().page.render_iframe()


def fit(
    data: CertifiedLike,
    learner: object = None,
    *,
    equations: Mapping[str, str] | None = None,
    where: str | None = None,
    target: str | None = None,
    tuning: TuningMethod = "grid",
    seed: int = 0,
    errors: Mapping[str, float] | None = None,
    draws: int | None = None,
    jobs: int = ONE_JOB_PER_CORE,
) -> Model:
    """Fit a learner, and calibrate its prediction intervals on held-out studies.

    Parameters
    ----------
    data : Certified or path-like
        The certified data, or its directory.
    learner : str or estimator, optional
        The name of a learner or of a design equation, or a scikit-learn regressor. The default is the one
        equation in `equations`, or else `recommended`.
    equations : mapping of str to str, optional
        Own equations by name, each an expression in the schema's units or one column.
    where : str, optional
        A condition that selects the training rows, such as `"config = 'U'"`.
    target : str, optional
        A numeric result to predict instead of the schema's target. No result is then an input.
    tuning : {"grid", "bayes"}, default "grid"
        The hyperparameter search of a tuned learner.
    seed : int, default 0
        The seed of the folds and the learner, from 0 to 2**32 - 1.
    errors : mapping of str to float, optional
        For `hierarchical`, the relative transcription error of covariates, such as `{"fc": 0.05}`.
    draws : int, optional
        For `hierarchical`, the number of draws in each chain. The default is 4000.
    jobs : int, default -1
        The number of processes, or -1 for one per core, up to six. The results do not depend on it.

    Returns
    -------
    Model
        The fitted model.

    Raises
    ------
    NotConvergedError
        If the chains of `hierarchical` do not converge.
    FrpcurateError
        If the data is not certified or too small, an option is invalid, or an input gives the target away.

    Examples
    --------
    >>> import frpcurate as fc
    >>> data = fc.audit(fc.example("shear-a"), rules="shear-a").certify(quarantine=True)
    >>> model = fc.fit(data, "ridge")
    >>> model.predict(data.table.head(2))["predicted"].gt(0).tolist()
    [True, True]
    """
    if tuning not in ("grid", "bayes"):
        raise FrpcurateError(f"Tuning is 'grid' or 'bayes', not {tuning!r}.")
    validate_seed(seed)
    # A user's estimator stays in this process, since it may not be picklable.
    with use_workers(jobs if isinstance(learner, str | None) else 1, [__name__], is_short=True):
        certified = resolve_certified(data)
        selection = DataSelection.from_options([certified], where=where, target=target, equations=equations)
        schema = selection.derive_schema(certified.schema, [certified])
        requested_learner = select_learner(learner, selection.equations)
        configured_learner = _apply_sampler_options(
            create_learner(requested_learner, schema=schema), errors, draws
        )
        trainer = ModelTrainer.from_certified(
            certified, schema, selection, configured_learner, seed, tuning, errors or {}
        )
        try:
            return Model._from_calibrated(*trainer.fit())
        except ConvergenceError as failure:
            raise NotConvergedError(trainer, failure.diagnostics) from None


def select_learner(learner: object, equations: Mapping[str, str]) -> object:
    """Return `learner`, or else the one name in `equations`, or else the default learner."""
    if learner is not None:
        return learner
    if len(equations) > 1:
        raise FrpcurateError(f"A model has one equation. Choose it with --learner: {', '.join(equations)}.")
    return next(iter(equations), DEFAULT_FIT_LEARNER)


def load_model(folder: str | PathLike[str]) -> Model:
    """Load a saved model, after verifying the hashes of its files.

    Parameters
    ----------
    folder : str or path-like
        The directory that `Model.save` or `frpcurate fit` wrote.

    Returns
    -------
    Model
        The model, which predicts exactly as it did when it was saved.

    Raises
    ------
    StorageError
        If the directory holds no model, or one of its files was changed.
    """
    return Model._from_calibrated(model_directory.load_model(folder))


def _apply_sampler_options(
    learner: Learner, errors: Mapping[str, float] | None, draws: int | None
) -> Learner:
    """Return `learner` with `draws`, after checking that it accepts `errors` and `draws`."""
    if not isinstance(learner, HierarchicalLearner):
        if errors or draws is not None:
            raise FrpcurateError(
                f"Errors and draws are settings of the learner `hierarchical`, not of `{learner.name}`."
            )
        return learner
    if draws is None:
        return learner
    if not MIN_DRAW_COUNT <= draws <= MAX_DRAW_COUNT:
        raise FrpcurateError(f"A chain has {MIN_DRAW_COUNT} to {MAX_DRAW_COUNT:,} draws, not {draws:,}.")
    return replace(learner, draw_count=draws)
