"""Evaluate learners on certified data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from frpcurate.api.certified import CertifiedLike, resolve_certified
from frpcurate.core.errors import FrpcurateError
from frpcurate.core.workers import ONE_JOB_PER_CORE, use_workers
from frpcurate.curation.certification.certified import collect_input_paths
from frpcurate.curation.certification.redaction.certified_data import redact_excluded_rows
from frpcurate.modeling.evaluation.cases import ALL_INPUTS, REGIMES
from frpcurate.modeling.evaluation.protocol import (
    DEFAULT_REPEAT_COUNT,
    MAX_SOURCE_COUNT,
    EvaluationProtocol,
    LearnerSelection,
)
from frpcurate.modeling.evaluation.results import EvaluationResults, run_evaluation
from frpcurate.modeling.evaluation.sources import select_common_schema
from frpcurate.modeling.learner import TuningMethod
from frpcurate.modeling.selection import DataSelection
from frpcurate.modeling.splits import DEFAULT_FOLD_COUNT
from frpcurate.publishing.protocol import EVALUATION_FILE, EVALUATION_FORMAT
from frpcurate.storage.cache import ResultCache
from frpcurate.storage.directories import write_directory_atomically
from frpcurate.storage.manifest import ResultKind
from frpcurate.storage.records import write_record
from frpcurate.storage.tables import write_csv
lazy from frpcurate.reports.evaluation.exhibits import ExhibitReport
lazy from frpcurate.reports.evaluation.report import build_evaluation_report

# The columns of `metrics` that the summary repeats.
SUMMARY_COLUMNS = [
    "regime",
    "data",
    "inputs",
    "learner",
    "equation",
    "n",
    "n_zero",
    "n_impossible",
    "r2",
    "rmse",
    "log_rmse",
    "ratio_mean",
    "ratio_median",
    "ratio_cov",
    "test_ratio_mean",
    "test_ratio_cov",
    "test_ratio_fractile",
    "unconservative",
    "outside",
    "coverage_90",
    "width",
]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The held-out predictions and scores of each learner under each regime, as `evaluate` returns them.

    In a notebook, it displays as its report.

    Attributes
    ----------
    metrics : pandas.DataFrame
        One row for each regime, data, input set and learner: every score with its 95% interval.
    predictions : pandas.DataFrame
        One row for each held-out prediction of a regime.
    variant_predictions : pandas.DataFrame
        The same for the variants, such as `pooled-naive` and `holdout-training`.
    inputs : pandas.DataFrame
        The columns of each selected row. It joins to `predictions` on `source`, `sheet` and `row`.
    group_metrics : pandas.DataFrame
        The scores for each level of the column `by`; empty without that option.
    results : EvaluationResults
        All further tables, such as `rivals`, `contrasts`, `extrapolation` and `noise`.
    """

    results: EvaluationResults
    _jobs: int = 1

    @property
    def metrics(self) -> pd.DataFrame:
        """A copy of the scores, with one row for each regime, data, input set and learner."""
        return self.results.metrics.copy()

    @property
    def predictions(self) -> pd.DataFrame:
        """A copy of the held-out predictions of the regimes."""
        return self.results.predictions[self._is_main_prediction].reset_index(drop=True)

    @property
    def variant_predictions(self) -> pd.DataFrame:
        """A copy of the held-out predictions of the variants."""
        return self.results.predictions[~self._is_main_prediction].reset_index(drop=True)

    @property
    def inputs(self) -> pd.DataFrame:
        """A copy of the keys, columns and derived inputs of each selected row."""
        return self.results.inputs.copy()

    @property
    def group_metrics(self) -> pd.DataFrame:
        """A copy of the scores for each level of the column `by`."""
        return self.results.group_scores.copy()

    @property
    def _is_main_prediction(self) -> pd.Series:
        predictions = self.results.predictions
        return predictions["regime"].isin(REGIMES) & (predictions["inputs"] == ALL_INPUTS)

    @cached_property
    def _report(self) -> ExhibitReport:
        with use_workers(self._jobs):
            return build_evaluation_report(self.results)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the report, the scores and predictions, the tables as CSV and LaTeX, and the figures as SVG.

        Parameters
        ----------
        folder : str or path-like
            The output directory. It is created, or replaces an earlier evaluation.

        Returns
        -------
        pathlib.Path
            The output directory.

        Raises
        ------
        FrpcurateError
            If writing there would replace an input or another kind of result.
        """
        tables = {
            "metrics": self.metrics,
            "predictions": self.predictions,
            "variants": self.variant_predictions,
            "inputs": self.inputs,
            "metrics-by": self.group_metrics,
        }
        input_paths = collect_input_paths(self.results.sources)
        with write_directory_atomically(folder, ResultKind.EVALUATION, input_paths) as staging_directory:
            for name, table in tables.items():
                if len(table):
                    write_csv(self._report.label.add_columns(table), staging_directory / f"{name}.csv")
            write_record(staging_directory / EVALUATION_FILE, self.summary(), EVALUATION_FORMAT)
            self._report.save(staging_directory)
        return Path(folder)

    def summary(self) -> dict[str, Any]:
        """Return the sources, the protocol, the main scores and the notes.

        Returns
        -------
        dict
            The JSON values that `--json` prints and `evaluation.json` stores.
        """
        results = self.results
        return {
            "sources": [source.name for source in results.sources],
            "results": [source.certificate["result"]["sha256"] for source in results.sources],
            "schema": results.schema.name,
            "target": results.schema.target,
            "where": results.selection.where,
            "by": results.selection.by,
            "formulas": {name: formula.to_json() for name, formula in results.formulas.items()},
            "synthetic": results.synthetic,
            "seed": results.protocol.seed,
            "tuning": results.protocol.tuning,
            "folds": results.protocol.folds,
            "ratio_screen": results.schema.model.ratio_screen,
            "headline": results.headline.to_record(),
            "error": results.ranking_metric,
            "best": results.best["learner"],
            "scores": _convert_to_json_records(results.metrics[SUMMARY_COLUMNS]),
            "overlap": dict(results.overlap),
            "stability": _convert_to_json_records(results.importance.stability) if results.importance else [],
            "notes": list(results.notes),
        }

    def __repr__(self) -> str:
        results = self.results
        metric = results.ranking_metric
        score = f"{results.best['learner']} has {metric} {results.best[metric]:.3g}"
        qualifier = "synthetic " if results.synthetic else ""
        return f"<Evaluation on {qualifier}{results.headline.data!r}: {score} ({results.headline.regime})>"

    def _repr_html_(self) -> str:
        return self._report.page.render_iframe()


def _convert_to_json_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows of `table` with None for NaN and infinity, which JSON cannot hold."""
    is_representable = table.notna() & ~table.isin([math.inf, -math.inf])
    records: list[dict[str, Any]] = table.astype(object).where(is_representable, None).to_dict("records")
    return records


def evaluate(
    data: CertifiedLike | Sequence[CertifiedLike],
    other: CertifiedLike | None = None,
    *,
    learners: LearnerSelection | None = None,
    equations: Mapping[str, str] | None = None,
    where: str | None = None,
    by: str | None = None,
    target: str | None = None,
    regimes: str | Sequence[str] | None = None,
    tuning: TuningMethod = "grid",
    folds: int = DEFAULT_FOLD_COUNT,
    repeats: int = DEFAULT_REPEAT_COUNT,
    seed: int = 0,
    jobs: int = ONE_JOB_PER_CORE,
    checkpoint: str | PathLike[str] | None = None,
) -> Evaluation:
    """Score learners and design equations on held-out tests, from one certified source or two.

    Parameters
    ----------
    data : Certified, path-like, or a sequence of one or two of these
        The certified data, or its directory.
    other : Certified or path-like, optional
        A second source with the same schema, for the regimes `transfer`, `pooled` and `control`.
    learners : str, estimator, sequence or mapping, optional
        Names of learners and equations, and scikit-learn regressors. Text may list names with commas, and
        a mapping gives each regressor a name. The default is `power-law`, the learners that go with
        `tuning`, `recommended`, and the schema's equations.
    equations : mapping of str to str, optional
        Own equations by name, each an expression in the schema's units or one column. They are scored
        in addition to `learners`.
    where : str, optional
        A condition that selects the rows to use, such as `"config = 'U'"`.
    by : str, optional
        A column of categories. The scores are also given for each of its levels.
    target : str, optional
        A numeric result to predict instead of the schema's target. No result is then an input.
    regimes : str or sequence of str, optional
        Any of `random`, `grouped`, `transfer`, `pooled`, `control` and `holdout`. The default is the
        first two, or the first five with two sources.
    tuning : {"grid", "bayes"}, default "grid"
        The hyperparameter search that runs inside each training set.
    folds : int, default 5
        The number of folds of `random`, `grouped` and `pooled`.
    repeats : int, default 10
        The number of splits of `holdout`.
    seed : int, default 0
        The seed of the splits, the learners and the bootstrap, from 0 to 2**32 - 1.
    jobs : int, default -1
        The number of processes, or -1 for one per core. The results do not depend on it.
    checkpoint : str or path-like, optional
        A directory that keeps each finished fit, so that a later call does not repeat it.

    Returns
    -------
    Evaluation
        The predictions, the scores and the report.

    Raises
    ------
    FrpcurateError
        If the data is not certified, an option is invalid, an input gives the target away, or the data
        cannot support a requested regime.

    Examples
    --------
    >>> import frpcurate as fc
    >>> data = fc.audit(fc.example("shear-a"), rules="shear-a").certify(quarantine=True)
    >>> result = fc.evaluate(data, learners=["ridge", "aci-440"], regimes="grouped", jobs=1)
    >>> result.metrics["learner"].tolist()
    ['ridge', 'aci-440']
    """
    requested_sources: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    if other is not None:
        requested_sources.append(other)
    if not 1 <= len(requested_sources) <= MAX_SOURCE_COUNT:
        raise FrpcurateError(
            f"evaluate takes one source or two, not {len(requested_sources)}. "
            "Join some with `frpcurate merge` first."
        )
    with use_workers(jobs, [__name__]):
        sources = [redact_excluded_rows(resolve_certified(source)) for source in requested_sources]
        selection = DataSelection.from_options(
            sources, where=where, target=target, by=by, equations=equations
        )
        schema = selection.derive_schema(select_common_schema(sources), sources)
        protocol = EvaluationProtocol.from_options(
            schema,
            len(sources),
            learners=learners,
            extra_equation_names=list(selection.equations),
            regimes=regimes,
            tuning=tuning,
            folds=folds,
            repeats=repeats,
            seed=seed,
        )
        fit_cache = None if checkpoint is None else ResultCache(Path(checkpoint))
        return Evaluation(run_evaluation(sources, schema, selection, protocol, jobs, fit_cache), jobs)
