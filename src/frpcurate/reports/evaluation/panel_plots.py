"""Build the figures of an evaluation report that have one panel for each learner."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.modeling.evaluation.results import EvaluationResults, select_case_rows
from frpcurate.reports.evaluation.exhibits import ExhibitFigure
from frpcurate.reports.evaluation.formatting import format_case_label, format_column_label, format_score_label
from frpcurate.reports.evaluation.panel import AxisLimits, Panel, PanelAxis
from frpcurate.reports.evaluation.panel_grid import build_panel_grid
from frpcurate.reports.evaluation.score_plots import choose_error_limits
from frpcurate.reports.figures import COLOR_PALETTE, REFERENCE_LINE_COLOR

# The axis limits of a residual that is plotted as measured over predicted.
RESIDUAL_RATIO_LIMITS = (0.05, 20.0)
# How far an axis extends beyond the data: a factor on a log scale, or else a fraction of the range.
LOG_AXIS_PADDING = 1.5
LINEAR_AXIS_PADDING = 0.15
RESIDUAL_AXIS_PADDING = 1.05
CLIPPING_NOTE = "Points outside the axis limits are plotted at the limits."


class _HeadlinePredictions(NamedTuple):
    """Each learner's predictions in the headline case, and an axis that holds their measured targets."""

    case_label: str
    rows_by_learner: dict[str, pd.DataFrame]
    limits: AxisLimits
    is_log_scale: bool


def build_prediction_figure(results: EvaluationResults) -> ExhibitFigure:
    """Build the figure of predicted against measured targets in the headline case."""
    case_label, rows_by_learner, limits, is_log_scale = _select_headline_predictions(results)

    def plot_panel(panel: Panel, rows: pd.DataFrame) -> None:
        panel.x_axis = PanelAxis(limits, is_log_scale)
        panel.y_axis = PanelAxis(limits, is_log_scale)
        panel.add_line(limits, limits, REFERENCE_LINE_COLOR, 0.8)
        panel.add_points(rows["measured"].clip(*limits), rows["predicted"].clip(*limits))

    caption = f"Predicted versus measured values. {case_label}. The line marks equality. {CLIPPING_NOTE}"
    target = format_column_label(results.schema, results.schema.target)
    return build_panel_grid(
        "predicted-measured",
        caption,
        rows_by_learner,
        plot_panel,
        f"Measured {target}",
        f"Predicted {target}",
    )


def build_residual_figure(results: EvaluationResults) -> ExhibitFigure:
    """Build the figure of residuals against predictions in the headline case."""
    case_label, rows_by_learner, limits, is_log_scale = _select_headline_predictions(results)
    tolerance = results.schema.model.tolerance
    is_ratio = is_log_scale and not tolerance
    max_residual = max(rows["residual"].abs().max() for rows in rows_by_learner.values())
    clipped_max_residual = float(np.fmin(max_residual, limits[1] - limits[0]))
    half_range = RESIDUAL_AXIS_PADDING * max(clipped_max_residual, tolerance or 0) or 1
    residual_limits = RESIDUAL_RATIO_LIMITS if is_ratio else (-half_range, half_range)
    ideal_residual = 1 if is_ratio else 0

    def plot_panel(panel: Panel, rows: pd.DataFrame) -> None:
        panel.x_axis = PanelAxis(limits, is_log_scale)
        panel.y_axis = PanelAxis(residual_limits, is_ratio)
        panel.add_line(limits, [ideal_residual, ideal_residual], REFERENCE_LINE_COLOR, 0.8)
        if tolerance:
            panel.add_band(limits, -tolerance, tolerance, REFERENCE_LINE_COLOR, opacity=0.15)
        residuals = rows["measured"] / rows["predicted"] if is_ratio else rows["residual"]
        panel.add_points(rows["predicted"].clip(*limits), residuals.clip(*residual_limits))

    tolerance_note = "The shaded band is the tolerance. " if tolerance else ""
    caption = f"Residuals versus predicted values. {case_label}. {tolerance_note}{CLIPPING_NOTE}"
    x_label = f"Predicted {format_column_label(results.schema, results.schema.target)}"
    y_label = "Test/predicted" if is_ratio else "Residual (test \N{MINUS SIGN} predicted)"
    return build_panel_grid("residuals", caption, rows_by_learner, plot_panel, x_label, y_label)


def build_search_figure(results: EvaluationResults) -> ExhibitFigure:
    """Build the figure of the best inner-fold error after each trial of the hyperparameter search."""

    def plot_panel(panel: Panel, trials: pd.DataFrame) -> None:
        for _, fold in trials.groupby("fold"):
            panel.add_line(fold["trial"], fold["best"], COLOR_PALETTE[0], 1, opacity=0.6, is_step=True)
        panel.x_axis.is_integer = True
        panel.y_axis.limits = choose_error_limits(trials["best"].max(), trials["best"].median())

    caption = (
        "Convergence of the hyperparameter search: lowest inner cross-validation error after each trial, "
        "with one line for each training set."
    )
    trials_by_learner = dict(list(results.search.groupby("learner", sort=False)))
    y_label = f"Lowest inner {format_score_label(results, results.ranking_metric)}"
    return build_panel_grid("search", caption, trials_by_learner, plot_panel, "Trial", y_label)


def _select_headline_predictions(results: EvaluationResults) -> _HeadlinePredictions:
    """Return the predictions of the headline case, or of its first split if it is a repeated holdout."""
    # Repeated splits would plot one specimen several times.
    case = results.headline._replace(regime=results.headline.regime.removesuffix("-repeated"))
    rows = select_case_rows(results.predictions, case)
    measured = rows["measured"]
    is_log_scale = results.schema.model.transform == "log" and bool((measured > 0).any())
    if is_log_scale:
        limits = (measured[measured > 0].min() / LOG_AXIS_PADDING, measured.max() * LOG_AXIS_PADDING)
    else:
        padding = LINEAR_AXIS_PADDING * (np.ptp(measured) or 1)
        limits = (measured.min() - padding, measured.max() + padding)
    rows_by_learner = dict(list(rows.groupby("learner", sort=False)))
    return _HeadlinePredictions(format_case_label(results, case), rows_by_learner, limits, is_log_scale)
