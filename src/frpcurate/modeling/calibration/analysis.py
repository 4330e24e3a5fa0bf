"""Fit an equation's coefficients, derive its resistance factors, and test both on held-out studies."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.config.expressions.printing import print_expression
from frpcurate.config.expressions.terms import Term
from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.core.precision import STORED_DIGITS
from frpcurate.core.text import join_names
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.modeling.calibration.annex_d import (
    MIN_TEST_COUNT,
    GroupedResistanceFactors,
    ResistanceFactors,
    propagate_input_variation,
)
from frpcurate.modeling.calibration.coefficients import CoefficientFit, CoefficientProblem, CoefficientStatus
from frpcurate.modeling.calibration.parametric import compile_formula
from frpcurate.modeling.dataset import Dataset, compute_positive_log
from frpcurate.modeling.evaluation.bootstrap import ClusterBootstrap, select_clusters
from frpcurate.modeling.evaluation.fits import BOUND_LEVELS
from frpcurate.modeling.evaluation.metrics import compute_scores
from frpcurate.modeling.evaluation.model_error import ModelErrorAnalysis
from frpcurate.modeling.evaluation.notes import describe_implausible_bias
from frpcurate.modeling.formula import COEFFICIENT_DIGITS, Formula, parse_formula
from frpcurate.modeling.intervals.bounds import can_calibrate_by_study, get_cv_groups
from frpcurate.modeling.learner import FittedModel
from frpcurate.modeling.learners.own_equation import OwnEquationLearner
from frpcurate.modeling.selection import DataSelection
from frpcurate.modeling.splits import GroupedFolds

FOLD_COUNT = 10
# The held-out column of each characteristic value, by the key of its procedure in the results.
CHARACTERISTIC_COLUMNS = frozendict(plain="characteristic", grouped="characteristic_grouped")


@dataclass(frozen=True, eq=False)
class CalibrationResults:
    """All tables of a calibration."""

    data: CertifiedData
    selection: DataSelection
    dataset: Dataset
    """The selected rows for which the equation has a value."""
    name: str
    seed: int
    formula: Formula | None
    """The equation with its fitted coefficients. None for a built-in equation."""
    coefficients: pd.DataFrame
    """The `name`, `value`, `low`, `high` and `status` of each coefficient."""
    variation: Mapping[str, float]
    """The coefficient of variation of each input that has one."""
    plain: ResistanceFactors
    grouped: GroupedResistanceFactors | None
    held_out: pd.DataFrame
    """Each row's prediction and characteristic values, from a calibration without its fold."""
    scores: Mapping[str, object]
    """The scores of the held-out predictions."""
    fractions_below: Mapping[str, Mapping[str, float]]
    """For `plain` and `grouped`, the fraction of the held-out tests below that characteristic value."""
    model_error: ModelErrorAnalysis
    notes: tuple[str, ...]


class _Calibration(NamedTuple):
    """The equation's value for every row, and its resistance factors from some training rows."""

    theoretical: FloatArray
    plain: ResistanceFactors | None
    grouped: GroupedResistanceFactors | None


@dataclass(frozen=True, eq=False)
class _Calibrator:
    """Calibrates the formula of `problem` on subsets of `dataset`, each time from the values `start`."""

    dataset: Dataset
    problem: CoefficientProblem
    start: FloatArray
    v_rt: float
    seed: int

    def list_folds(self, is_training: BoolArray) -> Iterator[tuple[BoolArray, IndexArray]]:
        """Yield the training mask and the test rows of each fold of the rows that `is_training` marks."""
        rows = np.flatnonzero(is_training)
        groups = get_cv_groups(self.dataset)[rows]
        fold_count = min(FOLD_COUNT, len(np.unique(groups)))
        for _, test in GroupedFolds(groups, fold_count, self.seed).split():
            is_fold_training = is_training.copy()
            is_fold_training[rows[test]] = False
            yield is_fold_training, rows[test]

    def calibrate(self, is_training: BoolArray) -> _Calibration:
        """Fit the coefficients and the resistance factors to the rows that `is_training` marks."""
        coefficients = self.problem.fit(self.start, is_training).values
        theoretical = self.problem.formula(coefficients)
        measured = self.dataset.target
        is_used = is_training & (theoretical > 0) & (measured > 0)
        if is_used.sum() < MIN_TEST_COUNT:
            return _Calibration(theoretical, None, None)
        plain = ResistanceFactors.from_tests(measured[is_used], theoretical[is_used], self.v_rt)
        log_ratios = compute_positive_log(measured) - compute_positive_log(theoretical)
        if len(coefficients):
            # Fitted coefficients absorb part of each study's effect, so the scatter is cross-validated.
            held_out_ratios = self._cross_validate_log_ratios(coefficients, is_used)
            held_out_ratios += log_ratios[is_used].mean() - np.nanmean(held_out_ratios)
            log_ratios = np.where(np.isnan(held_out_ratios), log_ratios, held_out_ratios)
        groups = self.dataset.group[is_used]
        grouped = GroupedResistanceFactors.from_log_ratios(log_ratios[is_used], groups, self.v_rt)
        return _Calibration(theoretical, plain, grouped)

    def _cross_validate_log_ratios(self, coefficients: FloatArray, is_used: BoolArray) -> FloatArray:
        """Return ln(test / equation) where `is_used`, with `coefficients` refitted without each fold."""
        predicted = self.problem.formula(coefficients)
        for is_training, test in self.list_folds(is_used):
            fold_coefficients = self.problem.fit(coefficients, is_training).values
            predicted[test] = self.problem.formula(fold_coefficients)[test]
        log_ratios = compute_positive_log(self.dataset.target) - compute_positive_log(predicted)
        return np.where(is_used, log_ratios, np.nan)

    def tabulate_held_out(self) -> pd.DataFrame:
        """Return each row's prediction and characteristic values, from a calibration without its fold."""
        dataset = self.dataset
        table = dataset.keys.assign(group=dataset.group, fold=0, measured=dataset.target)
        table[["predicted", *CHARACTERISTIC_COLUMNS.values()]] = np.nan
        folds = self.list_folds(np.ones(len(dataset), bool))
        for fold_number, (is_training, test) in enumerate(folds, start=1):
            theoretical, *procedures = self.calibrate(is_training)
            table.loc[test, "fold"] = fold_number
            table.loc[test, "predicted"] = theoretical[test]
            for column, factors in zip(CHARACTERISTIC_COLUMNS.values(), procedures, strict=True):
                if factors:
                    table.loc[test, column] = theoretical[test] * factors.characteristic_factor
        return table


def run_calibration(
    data: CertifiedData,
    selection: DataSelection,
    selected: Dataset,
    equation: FittedModel,
    name: str,
    start_values: Mapping[str, float],
    variation: Mapping[str, float],
    seed: int,
) -> CalibrationResults:
    """Calibrate `equation`, called `name`, on the rows `selected` from `data` by `selection`.

    `start_values` has the initial value of each coefficient, and `variation` the CoV of some inputs.
    """
    schema = selected.schema
    coefficient_names = list(start_values)
    start = np.array(list(start_values.values()), float)
    term = None
    if isinstance(equation, OwnEquationLearner):
        term = (
            parse_formula(equation.expression, schema, *coefficient_names)
            if start_values
            else equation.build_term(schema)
        )

    def create_problem(dataset: Dataset) -> CoefficientProblem:
        is_log_scale = schema.model.transform == "log"
        if term is not None:
            return CoefficientProblem(
                compile_formula(term, coefficient_names, dataset), dataset.target, is_log_scale
            )
        predicted = equation.predict(dataset)
        return CoefficientProblem(lambda _: predicted.copy(), dataset.target, is_log_scale)

    def substitute_coefficients(term: Term, values: FloatArray, digits: int) -> Term:
        constants = [Term.from_number(value, digits) for value in values]
        return term.substitute(dict(zip(coefficient_names, constants, strict=True)))

    measured_rows = selected.select_fittable_rows()
    fit, theoretical = _fit_all_rows(create_problem(measured_rows), start, measured_rows, name)
    dataset = measured_rows.take(~np.isnan(theoretical))
    problem = create_problem(dataset)
    if term is not None:
        equation = OwnEquationLearner(
            name, print_expression(substitute_coefficients(term, fit.values, STORED_DIGITS))
        )
    calibrator = _Calibrator(
        dataset, problem, fit.values, propagate_input_variation(equation, dataset, variation), seed
    )
    theoretical, plain, grouped = calibrator.calibrate(np.ones(len(dataset), bool))
    if plain is None:
        raise FrpcurateError(
            f"Annex D needs {MIN_TEST_COUNT} tests that are positive and that {name} predicts as positive."
        )

    clusters, _ = select_clusters(dataset.group, dataset.replicate)
    coefficients = problem.estimate_intervals(fit, clusters, seed)
    coefficients.insert(0, "name", coefficient_names)
    held_out = calibrator.tabulate_held_out()
    scored_rows = held_out.assign(
        replicate=dataset.replicate, outside=np.nan, **dict.fromkeys(BOUND_LEVELS, np.nan)
    )
    notes = [
        *_describe_omitted_rows(selected, measured_rows, dataset, theoretical, name),
        *_describe_coefficients(coefficients),
        *describe_implausible_bias(name, theoretical, dataset.target, schema),
        *_describe_limits(dataset, variation, grouped),
    ]
    formula = None
    if term is not None:
        formula = Formula.from_term(substitute_coefficients(term, fit.values, COEFFICIENT_DIGITS), schema)
    return CalibrationResults(
        data=data,
        selection=selection,
        dataset=dataset,
        name=name,
        seed=seed,
        formula=formula,
        coefficients=coefficients,
        variation=variation,
        plain=plain,
        grouped=grouped,
        held_out=held_out.assign(calibrated=theoretical),
        scores=compute_scores(scored_rows, schema.model.model_copy(update={"ratio_screen": 0.0}), seed),
        fractions_below=_estimate_fractions_below(held_out, clusters, seed),
        model_error=ModelErrorAnalysis.from_predictions({name: scored_rows}, dataset.inputs, 0, seed),
        notes=tuple(notes),
    )


def _fit_all_rows(
    problem: CoefficientProblem, start: FloatArray, dataset: Dataset, name: str
) -> tuple[CoefficientFit, FloatArray]:
    """Return the fit of `problem` from `start` to all of `dataset`, and the equation's value for each row."""
    usable_count = len(np.unique(dataset.replicate[problem.find_usable_rows(start)]))
    required_count = MIN_TEST_COUNT + len(start)
    if usable_count < required_count:
        fix = "Choose start values for which it is positive" if len(start) else "Check its inputs"
        raise FrpcurateError(
            f"{name} gives a usable value for {usable_count} distinct specimens of the {len(dataset)} rows "
            f"with a result, and this calibration needs {required_count}. {fix}, or select more rows."
        )
    fit = problem.fit(start, np.ones(len(dataset), bool))
    if not fit.has_converged:
        raise FrpcurateError(
            f"The coefficients of {name} did not converge. Give start values nearer the answer, or replace "
            "a coefficient with a number."
        )
    return fit, problem.formula(fit.values)


def _estimate_fractions_below(
    held_out: pd.DataFrame, clusters: IndexArray, seed: int
) -> dict[str, dict[str, float]]:
    """Return the fraction of the `held_out` tests below each characteristic value, with its interval."""
    bootstrap = ClusterBootstrap.from_clusters(clusters, seed)
    indicators = {
        procedure: np.where(held_out[column].isna(), np.nan, held_out["measured"] < held_out[column])
        for procedure, column in CHARACTERISTIC_COLUMNS.items()
    }
    fractions = {}
    for procedure, means in bootstrap.compute_means(indicators, clusters).items():
        estimate = bootstrap.widen_degenerate_proportion(bootstrap.estimate_interval(means))
        fractions[procedure] = estimate.to_record("below_characteristic")
    return fractions


def _describe_omitted_rows(
    selected: Dataset, measured_rows: Dataset, dataset: Dataset, theoretical: FloatArray, name: str
) -> Iterator[str]:
    """Yield notes on the `selected` rows that `measured_rows` or `dataset` lacks, and on zeros."""
    target = selected.schema.target
    if count := len(selected) - len(measured_rows):
        yield f"{count:,} rows are left out, because their {target} is missing or has no logarithm."
    if count := len(measured_rows) - len(dataset):
        yield f"{count:,} rows are left out, because {name} cannot be computed for them."
    if count := int(((theoretical <= 0) | (dataset.target <= 0)).sum()):
        yield f"Annex D leaves out {count:,} rows for which {name} or the test gives zero or less."


def _describe_coefficients(coefficients: pd.DataFrame) -> Iterator[str]:
    """Yield a note that names the `coefficients` with each status but `DETERMINED`."""
    templates = {
        CoefficientStatus.UNDETERMINED: "The data cannot determine {}: other values fit as well, so those "
        "given are arbitrary. Replace one with a number.",
        CoefficientStatus.TOO_FEW_STUDIES: "Too few studies bear on {} for a confidence interval.",
        CoefficientStatus.INCLUDES_ZERO: "The data cannot tell {} from zero.",
    }
    for status, template in templates.items():
        if names := coefficients.loc[coefficients["status"] == status, "name"].tolist():
            yield template.format(join_names(names))


def _describe_limits(
    dataset: Dataset, variation: Mapping[str, float], grouped: GroupedResistanceFactors | None
) -> Iterator[str]:
    """Yield a note on each source of scatter that the factors leave out."""
    if not variation:
        yield (
            "No variation of the inputs was given, so these values cover the model error alone, and the "
            "design value is too high. Give it with --variation COLUMN=COV, or in the schema."
        )
    if grouped is None or not can_calibrate_by_study(dataset):
        yield (
            "There are too few studies to hold any out, so specimens were held out instead. The results "
            "may not hold for another laboratory."
        )
