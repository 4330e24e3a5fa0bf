"""Lay out figures that consist of a grid of small panels."""

import math
from collections.abc import Callable, Mapping

from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from frpcurate.reports.evaluation.exhibits import ExhibitFigure
from frpcurate.reports.evaluation.panel import Panel
from frpcurate.reports.figures import (
    CHARACTER_WIDTH,
    DOUBLE_COLUMN_WIDTH,
    LINE_HEIGHT,
    SINGLE_COLUMN_WIDTH,
    escape_mathtext,
    wrap_label,
)

MAX_PANEL_COLUMNS = 4
# The height of a panel, as a fraction of its width with its tick labels, and its limit in inches.
PANEL_ASPECT_RATIO = 0.68
MAX_PANEL_HEIGHT = 2.2
# The space in inches for a shared axis label, for tick labels below and beside a panel, and at the right.
AXIS_LABEL_MARGIN = 0.2
X_TICK_MARGIN = 0.26
Y_TICK_MARGIN = 0.4
RIGHT_MARGIN = 0.15
TITLE_PADDING = 0.08


def build_panel_grid[T](
    name: str,
    caption: str,
    data_by_title: Mapping[str, T],
    plot_panel: Callable[[Panel, T], None],
    x_label: str,
    y_label: str,
) -> ExhibitFigure:
    """Build a figure that calls `plot_panel` on a new panel for each value of `data_by_title`."""
    row_count = math.ceil(len(data_by_title) / MAX_PANEL_COLUMNS)
    column_count = math.ceil(len(data_by_title) / row_count)
    width = SINGLE_COLUMN_WIDTH if column_count == 1 else DOUBLE_COLUMN_WIDTH
    column_width = (width - AXIS_LABEL_MARGIN - RIGHT_MARGIN) / column_count
    panel_height = min(PANEL_ASPECT_RATIO * column_width, MAX_PANEL_HEIGHT)
    titles = [wrap_label(title, int(column_width / CHARACTER_WIDTH)) for title in data_by_title]
    title_height = LINE_HEIGHT * max(len(title.split("\n")) for title in titles) + TITLE_PADDING
    row_height = title_height + panel_height + X_TICK_MARGIN
    height = row_count * row_height + (AXIS_LABEL_MARGIN if x_label else 0)

    def plot(figure: Figure) -> None:
        figure.set_layout_engine("none")
        for index, (title, data) in enumerate(zip(titles, data_by_title.values(), strict=True)):
            row, column = divmod(index, column_count)
            left = AXIS_LABEL_MARGIN + column * column_width + Y_TICK_MARGIN
            bottom = height - (row + 1) * row_height + X_TICK_MARGIN
            panel = Panel()
            plot_panel(panel, data)
            panel.draw(
                figure, Bbox.from_bounds(left, bottom, column_width - Y_TICK_MARGIN, panel_height), title
            )
        figure.supxlabel(escape_mathtext(x_label), size="medium", y=0.04 / height)
        figure.supylabel(escape_mathtext(y_label), size="medium", x=0.005)

    return ExhibitFigure(name, caption, plot, width, height)
