"""The figures of an explanation: SHAP summary, SHAP dependence, partial dependence and force plots."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from frpcurate.config.schema import Schema
from frpcurate.modeling.explanation import ExplanationTables
from frpcurate.reports.figures import (
    COLOR_PALETTE,
    DOUBLE_COLUMN_WIDTH,
    SINGLE_COLUMN_WIDTH,
    RenderedFigure,
    add_axes_with_margins,
    add_legend,
    render_figure,
    truncate_label,
)
from frpcurate.reports.scatter import choose_dot_diameter, plot_points
from frpcurate.reports.tables import format_table_number

NEGATIVE_COLOR = COLOR_PALETTE[0]
POSITIVE_COLOR = COLOR_PALETTE[3]
NEUTRAL_COLOR = COLOR_PALETTE[8]
# The rank of a value is shown in this many colors.
COLOR_STEP_COUNT = 8
VALUE_COLORMAP = LinearSegmentedColormap.from_list(
    "value", ["#1e78d2", "#9a5fb5", "#e0303f"], COLOR_STEP_COUNT
)
# The left edge and the width of a color scale, as fractions of the width of its axes.
COLOR_SCALE_LEFT = 1.03
COLOR_SCALE_WIDTH = 0.025
PANEL_SIZE_INCHES = (SINGLE_COLUMN_WIDTH, 2.4)
# The left, bottom, right and top margins in inches.
PANEL_MARGINS = (0.62, 0.42, 0.34, 0.15)
FORCE_PLOT_MARGINS = (0.2, 0.42, 0.2, 0.02)
# The padding at each end of an axis, as a fraction of the range of its data.
AXIS_MARGIN_FRACTION = 0.07
# The largest ratio of an input's maximum to its minimum that gets a linear axis.
MAX_LINEAR_AXIS_RATIO = 30
# Decimals kept in a tick value, which removes its floating-point error.
TICK_DECIMALS = 12
# The approximate limit on the number of ticks in a rug plot.
MAX_RUG_TICKS = 300
# The height of those ticks, as a fraction of that of the axes.
RUG_HEIGHT = 0.035
# The largest horizontal offset of a point from its category's position.
CATEGORY_JITTER = 0.2

BEESWARM_BIN_COUNT = 60
# The fullest bin of a beeswarm spans this fraction of its row, if it has at least this many points.
BEESWARM_HEIGHT = 0.7
MIN_FULL_BIN_SIZE = 8
# The summary plot is at least as high as this many rows.
MIN_SUMMARY_ROWS = 4
MAX_LABELED_LEVELS = 6
MAX_LABELED_CONTRIBUTIONS = 7
CONTRIBUTION_SIGNIFICANT_DIGITS = 3

# Labels are truncated to these numbers of characters.
MAX_LABEL_LENGTH = 26
MAX_LEVEL_LABEL_LENGTH = 12
MAX_FORCE_LABEL_LENGTH = 16
MAX_PANEL_AXIS_LABEL_LENGTH = 40
MAX_SUMMARY_AXIS_LABEL_LENGTH = 60


@dataclass(frozen=True, eq=False)
class ExplanationPlotter:
    """Draws and labels the figures of one explanation."""

    explanation: ExplanationTables
    schema: Schema
    synthetic: bool

    def format_label(self, name: str) -> str:
        """Return the column `name` with its unit, if it has one."""
        unit = self.schema.columns[name].unit if name in self.schema.columns else None
        return f"{name} ({unit})" if unit and unit != "ratio" else name

    def describe_input(self, name: str) -> str:
        """Return the input `name` with its meaning, or with its expression if it is derived."""
        column = self.schema.columns.get(name)
        description = column.meaning if column else self.schema.model.derived[name]
        return f"{name}: {description}" if description else name

    @property
    def target_label(self) -> str:
        """Return the target's name with its unit."""
        return self.format_label(self.schema.target)

    @property
    def shap_scale_label(self) -> str:
        """Return the name of the quantity that the SHAP values sum to."""
        return f"ln {self.schema.target}" if self.explanation.is_log_scale else self.target_label

    def plot_summary(self, names: list[str]) -> RenderedFigure:
        """Draw an importance bar and a beeswarm for each of `names`, the most important inputs in order."""

        def plot(figure: Figure) -> None:
            bar_axes, swarm_axes = figure.subplots(1, 2, sharey=True, width_ratios=[1, 2.6])
            bar_axes.barh(range(len(names)), self.explanation.importance["importance"][: len(names)], 0.6)
            bar_axes.set_yticks(range(len(names)), [truncate_label(name, MAX_LABEL_LENGTH) for name in names])
            bar_axes.set(xlabel="Mean |SHAP|", ylim=(len(names) - 0.4, -0.7))
            swarm_axes.axvline(0, color=NEUTRAL_COLOR, linewidth=0.6)
            x_label = f"SHAP value, {self.shap_scale_label}"
            swarm_axes.set_xlabel(truncate_label(x_label, MAX_SUMMARY_AXIS_LABEL_LENGTH))
            swarm_axes.tick_params(left=False)
            swarm_axes.spines["left"].set_visible(False)
            for row_index, name in enumerate(names):
                self._plot_beeswarm(swarm_axes, name, row_index)
            _add_color_scale(swarm_axes, "Input value")

        caption = (
            "Mean absolute SHAP value of each input (left), and the SHAP value of each specimen (right)."
        )
        height = 0.8 + 0.3 * max(len(names), MIN_SUMMARY_ROWS)
        return render_figure(plot, caption, DOUBLE_COLUMN_WIDTH, height, synthetic=self.synthetic)

    def plot_shap_dependence(self, name: str, interacting_name: str) -> RenderedFigure:
        """Draw the SHAP values of the input `name` against it, colored by `interacting_name` if not empty."""
        values = self.explanation.inputs[name]

        def plot(figure: Figure) -> None:
            color_values = self.explanation.inputs.get(interacting_name)
            axes = _add_panel(figure, values, color_values)
            x = self._configure_x_axis(axes, name, values)
            if values.dtype != float:
                x = x + np.random.default_rng(0).uniform(-CATEGORY_JITTER, CATEGORY_JITTER, len(x))
            _plot_colored_points(figure, axes, x, self.explanation.shap[name], color_values)
            axes.axhline(0, color=NEUTRAL_COLOR, linewidth=0.6)
            axes.set_ylabel(truncate_label(f"SHAP, {self.shap_scale_label}", MAX_LABEL_LENGTH))

        return render_figure(plot, self.describe_input(name), *PANEL_SIZE_INCHES, synthetic=self.synthetic)

    def plot_partial_dependence(self, name: str) -> RenderedFigure:
        """Draw the partial dependence on the input `name`, with the same y-axis for every input."""
        curves = self.explanation.partial_dependence
        curve = curves[curves["input"] == name]
        values = self.explanation.inputs[name]

        def plot(figure: Figure) -> None:
            axes = _add_panel(figure, values)
            x = self._configure_x_axis(axes, name, curve["value"].astype(values.dtype))
            if values.dtype == float:
                axes.plot(x, curve["predicted"], marker=".", markersize=4)
                _plot_rug(axes, values)
            else:
                axes.plot(x, curve["predicted"], "o")
            axes.axhline(self.explanation.baseline, color=NEUTRAL_COLOR, linewidth=0.6)
            axes.set(
                ylabel=truncate_label(self.target_label, MAX_LABEL_LENGTH),
                ylim=_compute_axis_limits(curves["predicted"]),
            )

        return render_figure(plot, self.describe_input(name), *PANEL_SIZE_INCHES, synthetic=self.synthetic)

    def plot_force(self, position: int, caption: str) -> RenderedFigure:
        """Draw the contributions of the specimen at `position` as arrows that meet at its prediction."""
        baseline = self.explanation.baseline
        predicted = self.explanation.specimens["predicted"].iloc[position]
        contributions = self.explanation.contributions.iloc[position]
        # Positive contributions stack to the left of the prediction and negative ones to its right.
        arrows = contributions[contributions != 0].sort_values(key=abs, ascending=False)
        heads = predicted - (arrows.groupby(arrows > 0).cumsum() - arrows)
        tails = heads - arrows
        x_min, x_max = _compute_axis_limits(pd.Series([*tails, predicted, baseline]))

        def plot(figure: Figure) -> None:
            axes = add_axes_with_margins(figure, *FORCE_PLOT_MARGINS)
            for head, tail, contribution in zip(heads, tails, arrows, strict=True):
                tip_length = np.sign(contribution) * (x_max - x_min) / 160
                x = [tail - tip_length, head - tip_length, head, head - tip_length, tail - tip_length, tail]
                color = _get_sign_color(contribution)
                axes.fill(x, [0, 0, 0.5, 1, 1, 0.5], facecolor=color, edgecolor="white", linewidth=0.8)
            midpoints = ((heads + tails) / 2)[:MAX_LABELED_CONTRIBUTIONS].sort_values()
            for index, (name, midpoint) in enumerate(midpoints.items()):
                color = _get_sign_color(contributions[name])
                label_x = x_min + (x_max - x_min) * (index + 0.5) / len(midpoints)
                axes.plot([midpoint, label_x], [0, -1], color=color, linewidth=0.6)
                label = self._format_force_label(name, position)
                axes.text(label_x, -1.1, label, ha="center", va="top", color=color, linespacing=1.1)
            _mark_value(axes, "baseline", baseline, height=1.3)
            _mark_value(axes, "predicted", predicted, height=2.0)
            axes.set(
                xlim=(x_min, x_max),
                ylim=(-3.1, 2.8),
                yticks=[],
                xlabel=truncate_label(self.target_label, MAX_LABEL_LENGTH),
            )
            axes.spines["left"].set_visible(False)

        return render_figure(plot, caption, DOUBLE_COLUMN_WIDTH, 2.1, synthetic=self.synthetic)

    def _format_force_label(self, name: str, position: int) -> str:
        """Return three lines: `name`, and its value and contribution for the specimen at `position`."""
        contributions = self.explanation.contributions.iloc[position]
        exponent = int(np.floor(np.log10(contributions.abs().max())))
        decimals = max(0, CONTRIBUTION_SIGNIFICANT_DIGITS - 1 - exponent)
        value = format_input_value(self.explanation.inputs[name].iloc[position])
        lines = [
            truncate_label(name, MAX_FORCE_LABEL_LENGTH),
            truncate_label(f"= {value}", MAX_FORCE_LABEL_LENGTH),
            f"{contributions[name]:+,.{decimals}f}",
        ]
        return "\n".join(lines)

    def _plot_beeswarm(self, axes: Axes, name: str, row_index: int) -> None:
        """Plot the SHAP values of the input `name` as a beeswarm at the height `row_index`."""
        shap = self.explanation.shap[name]
        values = self.explanation.inputs[name]
        x_min, x_max = _compute_axis_limits(self.explanation.shap)
        bins = shap.groupby((shap - x_min) // ((x_max - x_min) / BEESWARM_BIN_COUNT))
        # The points of a bin are stacked in random order, so that the stack shows no false pattern.
        stack_index = bins.transform(lambda points: np.random.default_rng(0).permutation(len(points)))
        centered_index = stack_index - (bins.transform("size") - 1) / 2
        offsets = centered_index * BEESWARM_HEIGHT / max(bins.size().max(), MIN_FULL_BIN_SIZE)
        if values.dtype == float:
            _plot_by_rank(axes, shap, row_index + offsets, values)
        else:
            plot_points(axes, shap, row_index + offsets, NEUTRAL_COLOR)
        if values.dtype != float and values.nunique() <= MAX_LABELED_LEVELS:
            box = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1}
            for level, median in shap.groupby(values).median().items():
                label = truncate_label(level, MAX_LEVEL_LABEL_LENGTH)
                axes.text(median, row_index, label, ha="center", va="center", size=7, bbox=box)

    def _configure_x_axis(self, axes: Axes, name: str, values: pd.Series) -> pd.Series:
        """Set the label, scale and ticks for the input `name`, and return the x coordinates of `values`."""
        axes.set_xlabel(truncate_label(self.format_label(name), MAX_PANEL_AXIS_LABEL_LENGTH))
        if values.dtype != float:
            codes, levels = pd.factorize(values, sort=True)
            axes.set_xticks(
                range(len(levels)), [truncate_label(level, MAX_LEVEL_LABEL_LENGTH) for level in levels]
            )
            is_crowded = sum(map(len, levels)) > MAX_LABEL_LENGTH
            axes.tick_params("x", rotation=90 if is_crowded else 0)
            axes.set_xlim(-0.5, len(levels) - 0.5)
            return pd.Series(codes, values.index).where(codes >= 0)
        if values.max() > MAX_LINEAR_AXIS_RATIO * values.min() > 0:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(numticks=5))
            axes.xaxis.set_minor_locator(NullLocator())
        else:
            axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda value, _: format_table_number(round(value, TICK_DECIMALS)))
        )
        return values


def format_input_value(value: object) -> str:
    """Format a number or a category's level for display, or return "missing"."""
    if pd.isna(value):
        return "missing"
    return format_table_number(value) if isinstance(value, float) else str(value)


def _add_panel(figure: Figure, values: pd.Series, color_values: pd.Series | None = None) -> Axes:
    """Add the axes for a plot against `values`. Only the names of categories need a computed layout."""
    if values.dtype == float and (color_values is None or color_values.dtype == float):
        return add_axes_with_margins(figure, *PANEL_MARGINS)
    return figure.subplots()


def _plot_colored_points(
    figure: Figure, axes: Axes, x: pd.Series, y: pd.Series, color_values: pd.Series | None
) -> None:
    """Scatter `y` against `x`, with a colorbar for numeric `color_values` and a legend for categorical."""
    if color_values is None:
        plot_points(axes, x, y)
        return
    if color_values.dtype == float:
        _plot_by_rank(axes, x, y, color_values)
        _add_color_scale(axes, truncate_label(color_values.name, MAX_LABEL_LENGTH))
        return
    diameter = choose_dot_diameter(len(x))
    levels = color_values.value_counts().index[:MAX_LABELED_LEVELS]
    handles = []
    for level, color in zip(levels, COLOR_PALETTE, strict=False):
        has_level = color_values == level
        handles.append(plot_points(axes, x[has_level], y[has_level], color, diameter))
    is_unlabeled = ~color_values.isin(levels)
    plot_points(axes, x[is_unlabeled], y[is_unlabeled], NEUTRAL_COLOR, diameter)
    add_legend(figure, handles, list(map(str, levels)), str(color_values.name))


def _plot_by_rank(axes: Axes, x: pd.Series, y: pd.Series, color_values: pd.Series) -> None:
    """Scatter `y` against `x`, colored by the rank of `color_values`, and gray where that is missing."""
    ranks = _normalize_ranks(color_values).to_numpy()
    steps = np.nan_to_num(np.minimum(ranks * COLOR_STEP_COUNT, COLOR_STEP_COUNT - 1), nan=-1).astype(int)
    points = np.column_stack([x, y])
    diameter = choose_dot_diameter(len(points))
    for step in np.unique(steps):
        step_x, step_y = points[steps == step].T
        plot_points(axes, step_x, step_y, NEUTRAL_COLOR if step < 0 else VALUE_COLORMAP(step), diameter)


def _add_color_scale(axes: Axes, label: str) -> None:
    """Draw the colors from "low" to "high" beside `axes`. A colorbar would cost a second set of axes."""
    for step in range(COLOR_STEP_COUNT):
        corner = (COLOR_SCALE_LEFT, step / COLOR_STEP_COUNT)
        swatch = Rectangle(corner, COLOR_SCALE_WIDTH, 1 / COLOR_STEP_COUNT, color=VALUE_COLORMAP(step), lw=0)
        swatch.set(transform=axes.transAxes, clip_on=False)
        axes.add_artist(swatch)
    x = COLOR_SCALE_LEFT + 1.5 * COLOR_SCALE_WIDTH
    for y, text, alignment in ((0, "low", "bottom"), (0.5, label, "center"), (1, "high", "top")):
        axes.text(x, y, text, transform=axes.transAxes, rotation=90, va=alignment, size=8)


def _plot_rug(axes: Axes, values: pd.Series) -> None:
    """Mark the distinct `values` with ticks along the bottom of `axes`."""
    distinct = np.sort(values.dropna().unique())
    x = distinct[:: 1 + len(distinct) // MAX_RUG_TICKS]
    # One line with gaps is much smaller than a marker for each value.
    y = np.tile([0, RUG_HEIGHT, np.nan], len(x))
    axes.plot(np.repeat(x, 3), y, color=NEUTRAL_COLOR, lw=0.5, transform=axes.get_xaxis_transform())


def _mark_value(axes: Axes, label: str, value: float, *, height: float) -> None:
    """Draw a vertical line at `value` above the arrows of a force plot, and label it at `height`."""
    axes.plot([value, value], [1, height], color=NEUTRAL_COLOR, linewidth=0.8)
    axes.text(
        value,
        height + 0.05,
        f"{label} {format_table_number(value)}",
        ha="center",
        va="bottom",
    )


def _get_sign_color(contribution: float) -> str:
    """Return the color of a positive or a negative `contribution`."""
    return POSITIVE_COLOR if contribution > 0 else NEGATIVE_COLOR


def _normalize_ranks(values: pd.Series) -> pd.Series:
    """Map `values` to the range 0 to 1 by rank, so that an outlier does not compress the color scale."""
    ranks = values.rank()
    return (ranks - ranks.min()) / (ranks.max() - ranks.min())


def _compute_axis_limits(values: pd.Series | pd.DataFrame) -> tuple[float, float]:
    """Return the range of `values`, padded at both ends."""
    minimum = np.nanmin(values)
    maximum = np.nanmax(values)
    margin = AXIS_MARGIN_FRACTION * (maximum - minimum) or 1.0
    return minimum - margin, maximum + margin
