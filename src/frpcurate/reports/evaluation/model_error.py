"""Build the figures and the table of the model error against each input."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from frpcurate.config.schema import Schema
from frpcurate.core.arrays import FloatArray
from frpcurate.core.text import join_names
from frpcurate.modeling.evaluation.model_error import ModelErrorAnalysis
from frpcurate.reports.evaluation.exhibits import ExhibitFigure, ExhibitTable, SectionItem, create_file_stems
from frpcurate.reports.evaluation.formatting import INTERVAL_NOTE, format_column_label, format_estimate
from frpcurate.reports.evaluation.panel import AxisLimits, Panel, PanelAxis
from frpcurate.reports.evaluation.panel_grid import build_panel_grid
from frpcurate.reports.figures import COLOR_PALETTE, REFERENCE_LINE_COLOR, truncate_label
from frpcurate.reports.page import render_bullet_list, render_paragraph
from frpcurate.reports.tables import format_table_number

# With more inputs than this, those with the weakest trends are not plotted.
MAX_PLOTTED_INPUTS = 16
# The number of significant trends that the text names for each learner.
MAX_NAMED_TRENDS = 3
# The axis of the model error spans these quantiles and 1, widened by this factor.
RATIO_AXIS_QUANTILES = (0.005, 0.995)
RATIO_AXIS_PADDING = 1.3
# An input's axis is logarithmic if its trend is, and its limits differ by more than this factor.
MIN_LOG_AXIS_RANGE = 10
# The half-width of the band over which the points of one level are spread.
LEVEL_HALF_WIDTH = 0.25
# The characters that fit along the x axis of a panel, and the fewest that a level's label gets.
LEVEL_AXIS_LENGTH = 24
MIN_LEVEL_LABEL_LENGTH = 4
TREND_COLOR = COLOR_PALETTE[3]


def build_model_error_items(
    analysis: ModelErrorAnalysis, schema: Schema, table_name: str = "model-error-trends"
) -> Iterator[SectionItem]:
    """Yield the strongest trends of `analysis`, a figure for each learner, and the table `table_name`."""
    if analysis.curves.empty:
        return
    yield render_paragraph(
        "A model of the correct form shows no trend in the test-to-predicted ratio. Each trend is a linear "
        "regression of ln(test/predicted) on one input, with a 95% confidence interval from a cluster "
        "bootstrap. The inputs are correlated, so a trend in one may be caused by another."
    )
    yield render_bullet_list(_describe_trends(analysis, learner) for learner in analysis.ratios)
    for learner, file_stem in create_file_stems(analysis.ratios).items():
        yield _build_figure(analysis, schema, learner, f"model-error-{file_stem}")
    cells = pd.DataFrame(
        {
            "Model": trend["learner"],
            "Input": format_column_label(schema, trend["input"]),
            "10th percentile": format_table_number(trend["from"]),
            "90th percentile": format_table_number(trend["to"]),
            "Factor": format_estimate(trend, "factor"),
            "Significant": "yes" if trend["told_apart"] else "no",
        }
        for trend in analysis.trends.to_dict("records")
    )
    note = (
        "The factor is the change in test/predicted between the 10th and 90th percentiles of the input. "
        + INTERVAL_NOTE
    )
    title = "Trends in the model error with each input"
    yield ExhibitTable(table_name, title, analysis.trends, cells, note, "Model", is_collapsed=True)


def _sort_trends(analysis: ModelErrorAnalysis, learner: str) -> pd.DataFrame:
    """Return the trends of `learner` in `analysis`, strongest first."""
    trends = analysis.trends[analysis.trends["learner"] == learner]
    return trends.sort_values("factor", key=lambda factors: -np.abs(np.log(factors.astype(float))))


def _describe_trends(analysis: ModelErrorAnalysis, learner: str) -> str:
    """Return a sentence on the strongest significant trends of `learner`."""
    trends = _sort_trends(analysis, learner)
    significant_trends = trends[trends["told_apart"].astype(bool)].head(MAX_NAMED_TRENDS)
    phrases = []
    for trend in significant_trends.itertuples():
        direction = "increases" if trend.factor > 1 else "decreases"
        phrases.append(f"{direction} with {trend.input} (\N{MULTIPLICATION SIGN}{trend.factor:.2f})")
    if not phrases:
        return f"For {learner}, no trend is significant."
    return f"For {learner}, test/predicted {join_names(phrases)}."


def _build_figure(analysis: ModelErrorAnalysis, schema: Schema, learner: str, name: str) -> ExhibitFigure:
    """Build the figure `name` of the model error of `learner`, with a panel for each input."""
    ratios = analysis.ratios[learner]
    inputs = analysis.inputs
    curves = dict(list(analysis.curves[analysis.curves["learner"] == learner].groupby("input", sort=False)))
    trend_scales = _sort_trends(analysis, learner).set_index("input")["scale"]
    categories = [column for column in curves if column not in trend_scales]
    plotted_columns = [*categories, *trend_scales.index][:MAX_PLOTTED_INPUTS]
    low, high = np.nanquantile(ratios, RATIO_AXIS_QUANTILES)
    limits = (min(low, 1) / RATIO_AXIS_PADDING, max(high, 1) * RATIO_AXIS_PADDING)

    def plot_panel(panel: Panel, column: str) -> None:
        panel.y_axis = PanelAxis(limits, is_log=True)
        values = inputs[column]
        if column in categories:
            _plot_levels(panel, values, np.clip(ratios, *limits), curves[column])
        else:
            _plot_trend(
                panel, values, np.clip(ratios, *limits), curves[column], trend_scales[column] == "log"
            )

    caption = (
        f"Test-to-predicted ratio of {learner} versus each input. Lines are the fitted trends, or the "
        "geometric mean of each category, with 95% confidence intervals. Points outside the axis limits are "
        "plotted at the limits."
    )
    panels = {format_column_label(schema, column): column for column in curves if column in plotted_columns}
    return build_panel_grid(name, caption, panels, plot_panel, "", "Test/predicted")


def _plot_trend(
    panel: Panel, values: pd.Series, ratios: FloatArray, curve: pd.DataFrame, is_log: bool
) -> None:
    """Plot `ratios` against the numbers `values`, with the trend line and the band in `curve`."""
    limits: AxisLimits = (values.min(), values.max())
    if is_log and limits[1] > MIN_LOG_AXIS_RANGE * limits[0]:
        panel.x_axis = PanelAxis(limits, is_log=True)
    panel.add_line(limits, [1, 1], REFERENCE_LINE_COLOR, 0.8)
    panel.add_points(values, ratios)
    x = curve["x"].to_numpy(float)
    panel.add_band(x, curve["ratio_low"], curve["ratio_high"], TREND_COLOR, opacity=0.2)
    panel.add_line(x, curve["ratio"], TREND_COLOR, 1.2)


def _plot_levels(panel: Panel, labels: pd.Series, ratios: FloatArray, means: pd.DataFrame) -> None:
    """Plot `ratios` for each level in `labels`, with the estimates in `means`."""
    positions = np.arange(len(means))
    level_positions = labels.map(dict(zip(means["x"], positions, strict=True))).to_numpy(float)
    limits = (-0.5, len(means) - 0.5)
    panel.add_line(limits, [1, 1], REFERENCE_LINE_COLOR, 0.8)
    panel.add_points(level_positions + np.linspace(-LEVEL_HALF_WIDTH, LEVEL_HALF_WIDTH, len(labels)), ratios)
    for position, mean in enumerate(means.itertuples()):
        x = [position, position, np.nan, position - LEVEL_HALF_WIDTH, position + LEVEL_HALF_WIDTH]
        panel.add_line(x, [mean.ratio_low, mean.ratio_high, np.nan, mean.ratio, mean.ratio], TREND_COLOR, 1.2)
    # A panel is too narrow for the names of many levels, so each is cut to its part of the axis.
    max_length = max(LEVEL_AXIS_LENGTH // len(means), MIN_LEVEL_LABEL_LENGTH)
    step = math.ceil(len(means) * MIN_LEVEL_LABEL_LENGTH / LEVEL_AXIS_LENGTH)
    names = [
        truncate_label(level, max_length) if index % step == 0 else ""
        for index, level in enumerate(means["x"])
    ]
    panel.x_axis = PanelAxis(limits, labels=names)
