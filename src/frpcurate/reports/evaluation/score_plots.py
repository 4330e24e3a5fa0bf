"""Build the figures of scores in an evaluation report."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from frpcurate.modeling.evaluation.cases import EvaluationCase
from frpcurate.modeling.evaluation.results import EvaluationResults, select_case_rows
from frpcurate.reports.evaluation.exhibits import ExhibitFigure
from frpcurate.reports.evaluation.formatting import (
    ESTIMATE_SUFFIXES,
    SCORE_LABELS,
    format_case_label,
    format_score_label,
)
from frpcurate.reports.figures import (
    CHARACTER_WIDTH,
    COLOR_PALETTE,
    DOUBLE_COLUMN_WIDTH,
    REFERENCE_LINE_COLOR,
    SINGLE_COLUMN_WIDTH,
    add_legend,
    escape_mathtext,
    wrap_label,
)

# The lower limit of an R2 axis, so that one outlier does not compress the other scores.
MIN_PLOTTED_R2 = -1.0
# The upper limit of an error axis, as a multiple of the median error.
MAX_PLOTTED_ERROR_FACTOR = 3
# Tick labels are rotated if each has room for fewer characters than this in a line.
MIN_HORIZONTAL_LABEL_LENGTH = 11
ROTATED_LABEL_LENGTH = 30
# The width in inches of the labels of a y axis.
Y_AXIS_WIDTH = 0.4
# A figure with at most this many learners or cases along its x axis has the width of one column.
MAX_SINGLE_COLUMN_TICKS = 3
# The series differ in marker as well as in color, so that they can be read in grayscale.
SERIES_MARKERS = "osD^Ph*Xp<>"
ESTIMATE_NOTE = "Bars are 95% confidence intervals. A downward triangle marks an R² below \N{MINUS SIGN}1."
# The fraction of the distance between two ticks over which the points of one tick are spread.
SERIES_SPREAD = 0.75


def build_accuracy_figure(
    results: EvaluationResults, cases: Sequence[EvaluationCase], learners: Sequence[str]
) -> ExhibitFigure:
    """Build the figure of the R2 of each of `learners` in each of `cases`."""
    series = {
        format_case_label(results, case): _select_learners(select_case_rows(results.metrics, case), learners)
        for case in cases
    }

    def plot(figure: Figure) -> None:
        axes = figure.subplots()
        _plot_estimates(axes, learners, series, "r2")
        axes.set_ylabel("R²")
        _add_legend(figure, axes)

    caption = f"R² of each model under each validation scheme. {ESTIMATE_NOTE}"
    return ExhibitFigure("accuracy", caption, plot, _choose_width(max(len(learners), len(cases))), 3.4)


def build_progression_figure(
    results: EvaluationResults, cases: Sequence[EvaluationCase], learners: Sequence[str]
) -> ExhibitFigure:
    """Build the figure of the ranking error of each of `learners`, as a line over `cases`."""
    tables = [_select_learners(select_case_rows(results.metrics, case), learners) for case in cases]
    errors = np.array([table[results.ranking_metric] for table in tables])
    case_labels = [format_case_label(results, case, "\n") for case in cases]
    error_label = format_score_label(results, results.ranking_metric)

    def plot(figure: Figure) -> None:
        axes = figure.subplots()
        for learner, learner_errors, marker in zip(learners, errors.T, cycle(SERIES_MARKERS), strict=False):
            axes.plot(learner_errors, marker=marker, ms=4, lw=1.2, label=learner)
        _set_tick_labels(axes, case_labels)
        axes.set_ylabel(escape_mathtext(error_label))
        if limits := choose_error_limits(float(np.nanmax(errors)), float(np.nanmedian(errors))):
            axes.set_ylim(limits)
        _add_legend(figure, axes)

    caption = "Prediction error of each model under each validation scheme."
    return ExhibitFigure("progression", caption, plot, _choose_width(len(cases)))


def build_equations_figure(results: EvaluationResults, cases: Sequence[EvaluationCase]) -> ExhibitFigure:
    """Build the figure of the R2 and median ratio of each equation and the best learner, in `cases`."""
    scores = pd.concat(select_case_rows(results.metrics, case) for case in cases)
    best_scores = scores[scores["best"] & ~scores["equation"]]
    series = {"Best fitted model": best_scores} if len(best_scores) else {}
    series |= {name: scores[scores["learner"] == name] for name in results.protocol.equation_names}
    case_labels = [format_case_label(results, case, "\n") for case in cases]

    def plot(figure: Figure) -> None:
        r2_axes, ratio_axes = figure.subplots(2, sharex=True)
        for axes, metric in ((r2_axes, "r2"), (ratio_axes, "ratio_median")):
            _plot_estimates(axes, case_labels, series, metric)
            axes.set_ylabel(SCORE_LABELS[metric])
        ratio_axes.axhline(1, color=REFERENCE_LINE_COLOR, lw=0.7)
        _add_legend(figure, r2_axes)

    subject = "Design equations and the best fitted model" if len(best_scores) else "Design equations"
    caption = f"{subject} under each validation scheme. {ESTIMATE_NOTE}"
    return ExhibitFigure("equations", caption, plot, _choose_width(len(cases)), 4.2)


def build_extrapolation_figure(results: EvaluationResults, cases: Sequence[EvaluationCase]) -> ExhibitFigure:
    """Build the figure of R2 inside and outside the training range, with a panel for each of `cases`."""
    learners = list(results.protocol.learners)
    scores_by_title = {
        format_case_label(results, case): select_case_rows(results.extrapolation, case) for case in cases
    }

    def plot(figure: Figure) -> None:
        panels = figure.subplots(1, len(cases), sharey=True, squeeze=False)[0]
        for axes, (title, scores) in zip(panels, scores_by_title.items(), strict=True):
            series = {
                f"{subset.title()} the training range": _select_learners(
                    scores[scores["where"] == subset], learners
                )
                for subset in ("inside", "outside")
            }
            _plot_estimates(axes, learners, series, "r2")
            axes.set_title(wrap_label(title, int((SINGLE_COLUMN_WIDTH - Y_AXIS_WIDTH) / CHARACTER_WIDTH)))
        panels[0].set_ylabel("R²")
        _add_legend(figure, panels[0])

    caption = f"R² for specimens inside and outside the range of the training data. {ESTIMATE_NOTE}"
    return ExhibitFigure("extrapolation", caption, plot, _choose_width(len(cases) * len(learners)))


def build_split_range_figure(results: EvaluationResults) -> ExhibitFigure:
    """Build the figure of each learner's RMSE in each split of the repeated holdout."""
    groups = list(results.splits.groupby(["data", "learner"], sort=False))
    x = np.concatenate([np.full(len(rows), index) for index, (_, rows) in enumerate(groups)])
    splits = pd.concat(rows for _, rows in groups)
    is_first = (splits["split"] == 1).to_numpy()
    has_two_sources = len(results.sources) > 1
    labels = [f"{learner}\n{data}" if has_two_sources else learner for (data, learner), _ in groups]
    error_label = format_score_label(results, "rmse")

    def plot(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(x[~is_first], splits["rmse"][~is_first], "o", ms=4, alpha=0.5, label="Other splits")
        axes.plot(x[is_first], splits["rmse"][is_first], "D", ms=4, label="First split")
        _set_tick_labels(axes, labels)
        axes.set_ylabel(escape_mathtext(error_label))
        axes.update_datalim([(0, 0)])
        axes.set_ylim(bottom=0)
        _add_legend(figure, axes)

    caption = "Test-set RMSE of each model in repeated random 80/20 splits."
    return ExhibitFigure("holdout-swing", caption, plot, _choose_width(len(labels)))


def choose_error_limits(max_error: float, median_error: float) -> tuple[float, float] | None:
    """Return axis limits up to a multiple of `median_error` if `max_error` exceeds that, and else None."""
    upper_limit = MAX_PLOTTED_ERROR_FACTOR * median_error
    return (0, upper_limit) if max_error > upper_limit > 0 else None


def _plot_estimates(
    axes: Axes, labels: Sequence[str], series: Mapping[str, pd.DataFrame], metric: str
) -> None:
    """Plot `metric` with its interval from each table in `series`, which has a row for each of `labels`."""
    is_r2 = metric.endswith("r2")
    minimum = MIN_PLOTTED_R2 if is_r2 else -math.inf
    for index, (name, scores) in enumerate(series.items()):
        x = np.arange(len(labels)) + SERIES_SPREAD * ((index + 0.5) / len(series) - 0.5)
        value, low, high = (scores[metric + suffix].to_numpy(float) for suffix in ESTIMATE_SUFFIXES)
        color = COLOR_PALETTE[index % len(COLOR_PALETTE)]
        is_clipped = value < minimum
        axes.vlines(x, np.maximum(low, minimum), np.maximum(high, minimum), color=color, alpha=0.45)
        marker = SERIES_MARKERS[index % len(SERIES_MARKERS)]
        axes.plot(x, np.where(is_clipped, np.nan, value), marker, color=color, ms=4, label=name)
        axes.plot(x[is_clipped], np.full(is_clipped.sum(), minimum), "v", color=color, ms=5)
    _set_tick_labels(axes, labels)
    if is_r2:
        axes.axhline(0, color=REFERENCE_LINE_COLOR, lw=0.7)


def _set_tick_labels(axes: Axes, labels: Sequence[str]) -> None:
    """Give the x axis of `axes` one tick for each of `labels`."""
    axis_width = axes.figure.bbox.width / axes.figure.dpi / axes.get_gridspec().ncols - Y_AXIS_WIDTH  # type: ignore[union-attr]
    line_length = int(axis_width / CHARACTER_WIDTH / len(labels))
    if line_length < min(MIN_HORIZONTAL_LABEL_LENGTH, max(map(len, labels))):
        rotated_labels = [wrap_label(label, ROTATED_LABEL_LENGTH) for label in labels]
        axes.set_xticks(range(len(labels)), rotated_labels, rotation=40, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(range(len(labels)), [wrap_label(label, line_length) for label in labels])
    axes.set_xlim(-0.5, len(labels) - 0.5)


def _add_legend(figure: Figure, axes: Axes) -> None:
    """Add a legend of the labelled lines of `axes` to `figure`."""
    # Without explicit handles, matplotlib omits every label that starts with an underscore.
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    add_legend(figure, lines, [str(line.get_label()) for line in lines])


def _choose_width(tick_count: int) -> float:
    """Return the width in inches of a figure with `tick_count` learners or cases along its x axis."""
    return SINGLE_COLUMN_WIDTH if tick_count <= MAX_SINGLE_COLUMN_TICKS else DOUBLE_COLUMN_WIDTH


def _select_learners(scores: pd.DataFrame, learners: Sequence[str]) -> pd.DataFrame:
    """Return one row of `scores` for each of `learners`, with NaN for a learner that has none."""
    return scores.set_index("learner").reindex(learners)
