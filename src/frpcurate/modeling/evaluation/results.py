"""Run an evaluation, and hold its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from frpcurate.config.schema import Schema
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.evaluation import notes, tables
from frpcurate.modeling.evaluation.cases import (
    CASE_COLUMNS,
    TWO_SOURCE_REGIMES,
    EvaluationCase,
    EvaluationFold,
)
from frpcurate.modeling.evaluation.contrasts import compare_cases, compare_learners
from frpcurate.modeling.evaluation.fits import FitTask
from frpcurate.modeling.evaluation.importance import FeatureImportance, RankingTask, summarize_importance
from frpcurate.modeling.evaluation.metrics import get_ranking_metric
from frpcurate.modeling.evaluation.model_error import ModelErrorAnalysis
from frpcurate.modeling.evaluation.noise import estimate_noise_floor
from frpcurate.modeling.evaluation.predictions import collect_predictions, stack_predictions
from frpcurate.modeling.evaluation.protocol import IMPORTANCE_LEARNER, EvaluationProtocol
from frpcurate.modeling.evaluation.regimes import list_post_test_inputs, plan_folds
from frpcurate.modeling.evaluation.runner import TaskResult, run_cached_tasks
from frpcurate.modeling.evaluation.sources import PooledSources, create_datasets, pool_sources
from frpcurate.modeling.formula import Formula
from frpcurate.modeling.leakage import check_target_leakage
from frpcurate.modeling.learners.hierarchical.model import shorten_chains
from frpcurate.modeling.learners.own_equation import OwnEquationLearner
from frpcurate.modeling.learners.power_law import PowerLawLearner
from frpcurate.modeling.possible_range import get_scored_predictions
from frpcurate.modeling.selection import DataSelection
from frpcurate.storage.cache import ResultCache

# The headline is the first of these that ran. They are ordered by how closely they imitate a new study.
REGIME_PRIORITY = ("pooled", "grouped", "transfer", "random", "holdout-repeated", "holdout", "control")


@dataclass(frozen=True, eq=False)
class EvaluationResults:
    """All tables of an evaluation."""

    sources: tuple[CertifiedData, ...]
    schema: Schema
    protocol: EvaluationProtocol
    headline: EvaluationCase
    """The case that best estimates the accuracy on a new study."""
    predictions: pd.DataFrame
    """Every held-out prediction, of regimes and variants alike."""
    metrics: pd.DataFrame
    """The scores of each case and learner."""
    error_quantiles: pd.DataFrame
    """Quantiles of each learner's absolute error in the headline case."""
    rivals: pd.DataFrame
    """Each learner's paired difference from the best learner."""
    contrasts: pd.DataFrame
    """The effect of each change of protocol on each learner's scores."""
    extrapolation: pd.DataFrame
    """The scores inside and outside the training range."""
    splits: pd.DataFrame
    """The scores of each split of the repeated holdout."""
    split_ranges: pd.DataFrame
    """The range of the scores in `splits`."""
    noise: pd.DataFrame
    """The standard deviation within replicate sets."""
    equation_warnings: pd.DataFrame
    """The number of specimens that each warning of a design equation concerns."""
    settings: pd.DataFrame
    """The hyperparameters that tuning selected in each fold."""
    search: pd.DataFrame
    """The inner-fold error of each tuning trial in the headline case."""
    importance: FeatureImportance | None
    post_test_inputs: tuple[str, ...]
    """The inputs that are measured with the result."""
    overlap: Mapping[str, int]
    """For two sources: the counts of all, merged and shared rows, and of rows that naive pooling leaks."""
    notes: tuple[str, ...]
    selection: DataSelection
    inputs: pd.DataFrame
    """The keys and columns of each selected row."""
    values: pd.DataFrame
    """The target and the inputs of each row of the headline case's data."""
    group_scores: pd.DataFrame
    """The scores of each level of `selection.by`. Empty if there is none."""
    model_error: ModelErrorAnalysis
    """The model error of the equations and of the best learner, in the headline case."""
    formulas: Mapping[str, Formula]
    """The formula of each own equation, and of `power-law` fitted to all rows of the headline case."""

    @property
    def synthetic(self) -> bool:
        """Whether any source is synthetic."""
        return any(source.synthetic for source in self.sources)

    @cached_property
    def cases(self) -> list[EvaluationCase]:
        """The regimes and variants that have scores, in display order."""
        return [
            EvaluationCase(*values)
            for values in self.metrics[CASE_COLUMNS].drop_duplicates().itertuples(index=False)
        ]

    @property
    def scored_cases(self) -> list[EvaluationCase]:
        """The cases on which learners are compared, in display order."""
        return [case for case in self.cases if case.is_scored]

    @cached_property
    def best(self) -> Mapping[str, Any]:
        """The scores of the best learner in the headline case."""
        records: list[dict[str, Any]] = (
            select_case_rows(self.metrics, self.headline).query("best").to_dict("records")
        )
        return records[0]

    @property
    def ranking_metric(self) -> str:
        """The name of the score that ranks the learners."""
        return get_ranking_metric(self.schema.model)


def run_evaluation(
    sources: Sequence[CertifiedData],
    schema: Schema,
    selection: DataSelection,
    protocol: EvaluationProtocol,
    jobs: int,
    cache: ResultCache | None,
) -> EvaluationResults:
    """Fit and score the learners of `protocol` on the `selection` of `sources`, in `jobs` processes."""
    datasets, empty_inputs = create_datasets(sources, schema, selection)
    leakage_notes = [note for dataset in datasets for note in check_target_leakage(dataset)]
    needs_pooling = any(regime in TWO_SOURCE_REGIMES for regime in protocol.regimes)
    pooled = pool_sources(sources, datasets, empty_inputs, selection) if needs_pooling else None
    plan = plan_folds(datasets, pooled, protocol)
    headline = _select_headline(plan.folds)
    fit_results, importance = _run_fits(
        datasets, _create_fit_tasks(plan.folds, protocol, headline), protocol, jobs, cache
    )

    predictions = collect_predictions(plan.folds, fit_results, schema)
    split_scores = tables.tabulate_holdout_splits(predictions, schema.model)
    equations = [protocol.learners[name] for name in protocol.equation_names]
    metrics = tables.tabulate_metrics(predictions, schema.model, protocol.seed)
    datasets_by_case = {case: fold.dataset for fold in plan.folds for case in fold.test_rows}
    group_scores = pd.DataFrame()
    if selection.by:
        group_scores = tables.tabulate_group_scores(
            predictions, datasets_by_case, selection.by, schema.model, protocol.seed
        )
    # A repeated holdout tests some rows several times.
    headline_rows = {name: rows[~rows.index.duplicated()] for name, rows in predictions[headline].items()}
    headline_dataset = datasets_by_case[headline]
    analysed_learners = select_case_rows(metrics, headline).query("equation or best")["learner"]
    model_error = ModelErrorAnalysis.from_predictions(
        {name: headline_rows[name] for name in analysed_learners},
        headline_dataset.inputs.take(next(iter(headline_rows.values())).index),
        schema.model.ratio_screen,
        protocol.seed,
    )
    bias_notes = [
        note
        for name, rows in headline_rows.items()
        if name in schema.model.own_equations
        for note in notes.describe_implausible_bias(
            name, get_scored_predictions(rows), rows["measured"], schema
        )
    ]
    return EvaluationResults(
        sources=tuple(sources),
        schema=schema,
        protocol=protocol,
        headline=headline,
        predictions=stack_predictions(predictions),
        metrics=metrics,
        error_quantiles=tables.tabulate_error_quantiles(predictions[headline], schema.model),
        rivals=compare_learners(predictions, schema.model, protocol.seed),
        contrasts=compare_cases(predictions, schema.model, protocol.seed),
        extrapolation=tables.tabulate_extrapolation(predictions, schema.model, protocol.seed),
        splits=split_scores,
        split_ranges=tables.summarize_holdout_splits(split_scores),
        noise=estimate_noise_floor(sources, datasets, is_subset=selection.where is not None),
        equation_warnings=tables.tabulate_equation_warnings(equations, datasets),
        settings=tables.tabulate_tuned_params(fit_results),
        search=tables.tabulate_search_trials(fit_results, headline),
        importance=importance,
        post_test_inputs=tuple(list_post_test_inputs(datasets[0])),
        overlap=_count_overlap(pooled, plan.folds) if pooled else {},
        notes=(
            *plan.notes,
            *notes.describe_unused_data(sources, datasets, empty_inputs, selection),
            *notes.describe_tuning_fallback(plan.folds),
            *leakage_notes,
            *bias_notes,
            *notes.describe_impossible_predictions(predictions[headline]),
            *notes.describe_dominant_outliers(predictions[headline]),
        ),
        selection=selection,
        inputs=tables.tabulate_inputs(datasets),
        values=pd.DataFrame({schema.target: headline_dataset.target}).join(headline_dataset.inputs),
        group_scores=group_scores,
        model_error=model_error,
        formulas=_fit_formulas(protocol, headline_dataset),
    )


def select_case_rows(table: pd.DataFrame, *cases: EvaluationCase) -> pd.DataFrame:
    """Return the rows of `table` that belong to `cases`."""
    return table[pd.MultiIndex.from_frame(table[CASE_COLUMNS]).isin(cases)]


def _fit_formulas(protocol: EvaluationProtocol, dataset: Dataset) -> dict[str, Formula]:
    """Return the formula of each learner of `protocol` that has one, fitted to all of `dataset`."""
    formulas = {}
    for name, learner in protocol.learners.items():
        if isinstance(learner, OwnEquationLearner | PowerLawLearner):
            term = learner.fit(dataset.select_fittable_rows()).build_term(dataset.schema)
            formulas[name] = Formula.from_term(term, dataset.schema)
    return formulas


def _select_headline(folds: Sequence[EvaluationFold]) -> EvaluationCase:
    """Return the first scored case of `folds` in the regime with the highest priority."""
    cases = [case for fold in folds for case in fold.test_rows if case.is_scored]
    return min(cases, key=lambda case: REGIME_PRIORITY.index(case.regime))


def _create_fit_tasks(
    folds: Sequence[EvaluationFold], protocol: EvaluationProtocol, headline: EvaluationCase
) -> list[FitTask]:
    """Return a task for each learner of `protocol` on each of `folds`."""
    return [
        FitTask(
            learner=shorten_chains(learner),
            fold=fold,
            seed=protocol.seed,
            tuning=protocol.tuning,
            computes_shap=name == IMPORTANCE_LEARNER and headline in fold.test_rows,
            is_cacheable=name not in protocol.custom_learner_names,
        )
        for name, learner in protocol.learners.items()
        for fold in folds
    ]


def _run_fits(
    datasets: Sequence[Dataset],
    tasks: Sequence[FitTask],
    protocol: EvaluationProtocol,
    jobs: int,
    cache: ResultCache | None,
) -> tuple[dict[FitTask, TaskResult], FeatureImportance | None]:
    """Return the results of `tasks` in order, and the feature importance if its learner is among them."""
    # Equations are fast and run first, so that a missing argument is reported before the long fits.
    equation_tasks = [task for task in tasks if task.learner.name in protocol.equation_names]
    results = {task: task.run() for task in equation_tasks}

    training_tasks = [task for task in tasks if task not in results]
    ranking_tasks = []
    if importance_learner := protocol.learners.get(IMPORTANCE_LEARNER):
        ranking_tasks = [
            RankingTask(importance_learner, dataset, protocol.seed, protocol.tuning) for dataset in datasets
        ]
    # The rankings take the longest, so they start first.
    completed = run_cached_tasks([*ranking_tasks, *training_tasks], "Fitting", jobs, cache)
    results |= zip(training_tasks, completed[len(ranking_tasks) :], strict=True)

    importance = None
    if ranking_tasks:
        held_out_shap = [(len(task.test_rows), results[task]["shap"]) for task in tasks if task.computes_shap]
        importance = summarize_importance(datasets, completed[: len(ranking_tasks)], held_out_shap)
    return {task: results[task] for task in tasks}, importance


def _count_overlap(pooled: PooledSources, folds: Sequence[EvaluationFold]) -> dict[str, int]:
    """Return the row counts of `pooled`, and how many naive test rows have their study in training."""
    leaked_count = sum(
        int(np.isin(fold.resampling_groups[rows], fold.resampling_groups[fold.train_rows]).sum())
        for fold in folds
        for case, rows in fold.test_rows.items()
        if case.regime == "pooled-naive"
    )
    return {
        "rows": len(pooled.stacked),
        "merged": len(pooled.merged),
        "shared": len(pooled.matched_rows),
        "leaked": leaked_count,
    }
