"""Calibrate a design equation on certified data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from frpcurate.api.certified import CertifiedLike, resolve_certified
from frpcurate.config.schema import Schema
from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.core.seeds import validate_seed
from frpcurate.core.threads import limit_to_one_thread
from frpcurate.core.workers import ONE_JOB_PER_CORE, use_workers
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.curation.certification.redaction.certified_data import redact_excluded_rows
from frpcurate.modeling.calibration.analysis import CalibrationResults, run_calibration
from frpcurate.modeling.evaluation.metrics import get_ranking_metric
from frpcurate.modeling.formula import Formula, parse_formula
from frpcurate.modeling.learners import create_learner
from frpcurate.modeling.selection import DataSelection
from frpcurate.storage.directories import write_directory_atomically
from frpcurate.storage.manifest import ResultKind
from frpcurate.storage.records import write_record
from frpcurate.storage.tables import write_csv
lazy from frpcurate.reports.calibration import build_calibration_report
lazy from frpcurate.reports.evaluation.exhibits import ExhibitReport

CALIBRATION_FILE = "calibration.json"
CALIBRATION_FORMAT = 1
COEFFICIENT_COLUMNS = ["name", "value", "low", "high"]
# The held-out scores that the summary has, besides the ranking metric.
SUMMARY_SCORES = ("n", "r2", "test_ratio_mean", "test_ratio_cov", "test_ratio_fractile", "unconservative")


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """An equation's fitted coefficients and its factors by EN 1990 Annex D, as `calibrate` returns them.

    In a notebook, it displays as its report.

    Attributes
    ----------
    coefficients : pandas.DataFrame
        The `name` and `value` of each coefficient, and the `low` and `high` limits of its 95% interval.
    formula : Formula or None
        The calibrated formula as `text`, `latex` and `excel`. None for a built-in equation.
    predictions : pandas.DataFrame
        Each row's prediction and characteristic values, from a calibration without its study.
    results : CalibrationResults
        All further results, such as the factors `plain` and `grouped`.
    """

    results: CalibrationResults

    @property
    def coefficients(self) -> pd.DataFrame:
        """A copy of the coefficients, with NaN for the interval of one that the data cannot determine."""
        return self.results.coefficients[COEFFICIENT_COLUMNS].copy()

    @property
    def formula(self) -> Formula | None:
        """The calibrated formula, or None for a built-in equation."""
        return self.results.formula

    @property
    def predictions(self) -> pd.DataFrame:
        """A copy of the held-out predictions and characteristic values."""
        return self.results.held_out.copy()

    @cached_property
    def _report(self) -> ExhibitReport:
        return build_calibration_report(self.results)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the report, `coefficients.csv`, `calibration.json`, `predictions.csv`, tables and figures.

        Parameters
        ----------
        folder : str or path-like
            The output directory. It is created, or replaces an earlier calibration.

        Returns
        -------
        pathlib.Path
            The output directory.

        Raises
        ------
        FrpcurateError
            If writing there would replace an input or another kind of result.
        """
        input_paths = self.results.data.input_paths
        with write_directory_atomically(folder, ResultKind.CALIBRATION, input_paths) as staging_directory:
            for name, table in {"coefficients": self.coefficients, "predictions": self.predictions}.items():
                write_csv(self._report.label.add_columns(table), staging_directory / f"{name}.csv")
            write_record(staging_directory / CALIBRATION_FILE, self.summary(), CALIBRATION_FORMAT)
            self._report.save(staging_directory)
        return Path(folder)

    def summary(self) -> dict[str, Any]:
        """Return the factors of Annex D, the same under `grouped`, the formula and the held-out scores.

        Returns
        -------
        dict
            The JSON values that `--json` prints and `calibration.json` stores.
        """
        results = self.results
        schema = results.dataset.schema
        grouped = None
        if results.grouped:
            grouped = _replace_nan(results.grouped.to_json() | dict(results.fractions_below["grouped"]))
        score_names = (get_ranking_metric(schema.model), *SUMMARY_SCORES)
        return {
            "equation": results.name,
            "data": results.data.name,
            "result": results.data.certificate["result"]["sha256"],
            "schema": schema.name,
            "target": schema.target,
            "where": results.selection.where,
            "synthetic": results.data.synthetic,
            "seed": results.seed,
            **_replace_nan(results.plain.to_json() | dict(results.fractions_below["plain"])),
            "grouped": grouped,
            "variation": dict(results.variation),
            "coefficients": [_replace_nan(record) for record in results.coefficients.to_dict("records")],
            "formula": results.formula.to_json() if results.formula else None,
            "held_out": _replace_nan({name: results.scores[name] for name in score_names}),
            "notes": list(results.notes),
        }

    def __repr__(self) -> str:
        results = self.results
        qualifier = "synthetic " if results.data.synthetic else ""
        gamma_m = (results.grouped or results.plain).gamma_m
        return f"<Calibration of {results.name!r} on {qualifier}{results.data.name!r}: gamma_M {gamma_m:.2f}>"

    def _repr_html_(self) -> str:
        return self._report.page.render_iframe()


def calibrate(
    data: CertifiedLike,
    equation: str | Mapping[str, str],
    *,
    coefficients: Mapping[str, float] | None = None,
    variation: Mapping[str, float] | None = None,
    where: str | None = None,
    target: str | None = None,
    seed: int = 0,
    jobs: int = ONE_JOB_PER_CORE,
) -> Calibration:
    """Fit the coefficients of an equation, and derive its safety factor by EN 1990 Annex D.

    Parameters
    ----------
    data : Certified or path-like
        The certified data, or its directory.
    equation : str or mapping of str to str
        The name of an equation that the schema lists; or your own, as `"NAME=EXPRESSION"` or
        `{NAME: EXPRESSION}`, in the schema's units.
    coefficients : mapping of str to float, optional
        The start value of each name in the expression that is to be fitted.
    variation : mapping of str to float, optional
        The coefficient of variation of some inputs in practice, such as `{"fc": 0.15}`. Each overrides that
        in the schema's `model.variation`.
    where : str, optional
        A condition that selects the rows to use, such as `"config = 'U'"`.
    target : str, optional
        A numeric result to predict instead of the schema's target.
    seed : int, default 0
        The seed of the folds and the bootstrap, from 0 to 2**32 - 1.
    jobs : int, default -1
        The number of processes, or -1 for one per core, up to six. The results do not depend on it.

    Returns
    -------
    Calibration
        The coefficients, the formula, the factors and the report.

    Raises
    ------
    FrpcurateError
        If the data is not certified or too small, an option is invalid, or the fit does not converge.

    Examples
    --------
    >>> import frpcurate as fc
    >>> data = fc.audit(fc.example("shear-a"), rules="shear-a").certify(quarantine=True)
    >>> result = fc.calibrate(data, "aci-440", variation={"fc": 0.15})
    >>> result.summary()["grouped"]["gamma_m"] > 1
    True
    """
    validate_seed(seed)
    certified = redact_excluded_rows(resolve_certified(data))
    name, equations = _parse_equation(equation)
    start_values = dict(coefficients or {})
    _validate_start_values(start_values, certified, has_expression=bool(equations))
    selection = DataSelection.from_options([certified], where=where, target=target, equations=equations)
    schema = selection.derive_schema(certified.schema, [certified], start_values)
    if equations:
        used_names = parse_formula(equations[name], schema, *start_values).list_names()
        if unused_names := [coefficient for coefficient in start_values if coefficient not in used_names]:
            raise FrpcurateError(f"Equation {name} does not use the coefficient {unused_names[0]!r}.")
    elif name.casefold() not in map(str.casefold, schema.model.equations):
        raise FrpcurateError(
            f"Schema {schema.name} lists no equation {name!r} for {schema.target}. "
            f"{suggest_choices(name, schema.model.equations)} Give your own as NAME=EXPRESSION."
        )
    input_variation = schema.model.variation | dict(variation or {})
    _validate_variation(input_variation, schema)
    dataset = selection.create_dataset(certified, schema)
    learner = create_learner(name, schema=schema)
    fitted = learner.fit(dataset)
    # One thread fixes the order of summation, so results do not depend on the number of cores.
    with use_workers(jobs if start_values else 1, [__name__], is_short=True), limit_to_one_thread():
        results = run_calibration(
            certified, selection, dataset, fitted, learner.name, start_values, input_variation, seed
        )
    return Calibration(results)


def _parse_equation(equation: str | Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """Return the name in `equation`, and its expression by that name if it has one."""
    if isinstance(equation, str):
        name, separator, expression = (part.strip() for part in equation.partition("="))
        return name, {name: expression} if separator else {}
    if not isinstance(equation, Mapping) or len(equation) != 1:
        raise FrpcurateError("calibrate takes one equation: NAME, NAME=EXPRESSION or {NAME: EXPRESSION}.")
    return next(iter(equation)), dict(equation)


def _validate_start_values(
    start_values: Mapping[str, float], data: CertifiedData, *, has_expression: bool
) -> None:
    """Raise an error unless `start_values` are finite, and named unlike the columns of `data`."""
    if start_values and not has_expression:
        raise FrpcurateError("Only your own expression has coefficients. Give --equation NAME=EXPRESSION.")
    column_names = {*data.table.columns, *data.schema.model.derived}
    for name, value in start_values.items():
        if name in column_names:
            raise FrpcurateError(f"The coefficient {name!r} has the name of a column. Give it another.")
        if not isinstance(value, Real) or not math.isfinite(value):
            raise FrpcurateError(f"The start value of the coefficient {name} is {value!r}. Give a number.")


def _validate_variation(variation: Mapping[str, float], schema: Schema) -> None:
    """Raise an error unless `variation` gives fractions for numeric columns of `schema`."""
    is_numeric = schema.get_predictor_types()
    numeric_names = [name for name in schema.columns if is_numeric.get(name)]
    for name, value in variation.items():
        if name not in numeric_names:
            suggestion = suggest_choices(name, numeric_names)
            raise FrpcurateError(f"--variation: no numeric input is named {name!r}. {suggestion}")
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            raise FrpcurateError(
                f"The variation of {name} is {value!r}. Give a fraction, such as 0.15 or 15%."
            )


def _replace_nan(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return `record` with None for NaN and infinity, which JSON cannot hold."""
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in record.items()
    }
