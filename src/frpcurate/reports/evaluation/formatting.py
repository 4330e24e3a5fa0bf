"""Format the scores and cases of an evaluation as text."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from frpcurate.config.schema import Schema
from frpcurate.modeling.dataset import get_display_unit
from frpcurate.modeling.evaluation.cases import BEFORE_TEST, CASE_COLUMNS, EvaluationCase
from frpcurate.modeling.evaluation.metrics import PROPORTION_SCORES
from frpcurate.modeling.evaluation.results import EvaluationResults
from frpcurate.reports.evaluation.exhibits import FormattedEstimate

type ScoreRecord = Mapping[str, Any]

SCORE_LABELS = frozendict(
    r2="R²",
    log_r2="log R²",
    rmse="RMSE",
    log_rmse="log RMSE",
    mse="MSE",
    mae="MAE",
    wape="WAPE",
    squared_correlation="Squared correlation",
    scatter_index="Scatter index",
    ratio_mean="Mean predicted/test",
    ratio_median="Median predicted/test",
    ratio_cov="CoV of predicted/test",
    test_ratio_mean="Mean test/predicted",
    test_ratio_cov="CoV of test/predicted",
    test_ratio_fractile="5% fractile",
    unconservative="Unconservative",
    beyond_tolerance="Beyond tolerance",
    outside="Outside the training range",
    coverage_90="Coverage of 90% interval",
    coverage_95="Coverage of 95% interval",
    below_characteristic="Below the characteristic value",
    width="Median width",
    interval_score="Interval score",
)
REGIME_LABELS = frozendict(
    {
        "random": "Random cross-validation",
        "grouped": "Cross-validation by study",
        "transfer": "Transfer between databases",
        "transfer-new-studies": "Transfer to new studies",
        "pooled": "Merged databases, by study",
        "pooled-naive": "Unmerged databases, by study",
        "control": "Shared specimens",
        "holdout-training": "Training set",
        "holdout": "Test set",
        "holdout-repeated": "Test sets of all splits",
    }
)
INTERVAL_NOTE = "Ranges are 95% bootstrap confidence intervals."
# The suffixes of the columns that hold a score and the two limits of its confidence interval.
ESTIMATE_SUFFIXES = ("", "_low", "_high")
MODEL_ERROR_SCORES = ("test_ratio_mean", "test_ratio_cov", "test_ratio_fractile", "unconservative")
THREE_DECIMAL_SCORES = frozenset({"r2", "log_r2", "log_rmse", "squared_correlation", "scatter_index"})
# Scores of at least these magnitudes have an exponent, no decimals, and one decimal.
MIN_EXPONENT_MAGNITUDE = 1e6
MIN_INTEGER_MAGNITUDE = 100
MIN_ONE_DECIMAL_MAGNITUDE = 10


def format_score(value: float, metric: str = "") -> str:
    """Format `value` with the precision that suits `metric`. NaN gives an empty string."""
    magnitude = abs(value)
    if math.isnan(value):
        return ""
    if magnitude >= MIN_EXPONENT_MAGNITUDE:
        return f"{value:.1e}" if math.isfinite(value) else "unbounded"
    if metric in {*PROPORTION_SCORES, "wape"}:
        return f"{value:.1%}"
    if metric in {"rmse", "mse", "mae"} and 0 < magnitude < 1:
        return f"{value:#.3g}"
    if magnitude >= MIN_INTEGER_MAGNITUDE:
        return f"{value:,.0f}"
    if magnitude >= MIN_ONE_DECIMAL_MAGNITUDE:
        return f"{value:.1f}"
    return f"{value:z.3f}" if metric in THREE_DECIMAL_SCORES else f"{value:z.2f}"


def format_estimate(record: ScoreRecord, column: str, metric: str = "") -> FormattedEstimate:
    """Format `column` of `record` with its interval, in the precision of `metric` (default: `column`)."""
    value, low, high = (
        format_score(record.get(column + suffix, math.nan), metric or column) for suffix in ESTIMATE_SUFFIXES
    )
    return FormattedEstimate(value, f"{low} to {high}" if value and low and high else "")


def format_estimate_columns(
    results: EvaluationResults, table: pd.DataFrame, metrics: Sequence[str]
) -> dict[str, list[FormattedEstimate]]:
    """Return the formatted estimates of each of `metrics` in `table`, by the metric's label."""
    records = table.to_dict("records")
    return {
        format_score_label(results, metric): [format_estimate(record, metric) for record in records]
        for metric in metrics
    }


def list_estimate_columns(metrics: Iterable[str]) -> list[str]:
    """Return the names of the value and interval columns of each of `metrics`."""
    return [metric + suffix for metric in metrics for suffix in ESTIMATE_SUFFIXES]


def get_target_unit(results: EvaluationResults) -> str:
    """Return the unit of the target of `results`, or an empty string if it is dimensionless."""
    return get_display_unit(results.schema, results.schema.target)


def format_column_label(schema: Schema, name: str) -> str:
    """Return the column `name` of `schema`, with its unit in parentheses if it has one."""
    unit = get_display_unit(schema, name)
    return f"{name} ({unit})" if unit else name


def append_target_unit(results: EvaluationResults, value: object) -> str:
    """Return `value` followed by the unit of the target of `results`."""
    return f"{value} {get_target_unit(results)}".rstrip()


def format_score_label(results: EvaluationResults, metric: str) -> str:
    """Return the label of `metric`, with the target's unit if the metric has it."""
    unit = get_target_unit(results)
    if metric in {"rmse", "mae"} and unit:
        return f"{SCORE_LABELS[metric]} ({unit})"
    if metric == "beyond_tolerance":
        return f"Errors exceeding {append_target_unit(results, format(results.schema.model.tolerance, 'g'))}"
    return SCORE_LABELS[metric]


def format_case_label(results: EvaluationResults, case: EvaluationCase, separator: str = ": ") -> str:
    """Return the label of `case`. With two sources, its data follows the regime after `separator`."""
    label = REGIME_LABELS[case.regime]
    if len(results.sources) > 1:
        label += separator + case.data
    if case.inputs == BEFORE_TEST:
        label += ", pre-test inputs only"
    return label


def format_case_labels(results: EvaluationResults, table: pd.DataFrame) -> list[str]:
    """Return the label of the case in each row of `table`."""
    cases = table[CASE_COLUMNS].itertuples(index=False)
    return [format_case_label(results, EvaluationCase(*case)) for case in cases]


def format_hyperparameter(value: object) -> str:
    """Format `value` as text, with four significant digits if it is a float."""
    return f"{value:.4g}" if isinstance(value, float) else str(value)
