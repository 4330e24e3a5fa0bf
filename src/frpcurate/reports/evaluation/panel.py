"""A small plot in a grid. It is much cheaper than matplotlib's `Axes`, which has five artists a tick."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import LogLocator, MaxNLocator
from matplotlib.transforms import Bbox, TransformedBbox
from numpy.typing import ArrayLike

from frpcurate.core.arrays import FloatArray
from frpcurate.reports.figures import COLOR_PALETTE
from frpcurate.reports.scatter import create_dot_series

type AxisLimits = tuple[float, float]

# Automatic limits extend beyond the data by this fraction of its range.
AXIS_MARGIN_FRACTION = 0.05
MAX_TICK_INTERVALS = 4
# A tick below this fraction of the axis range is zero.
ZERO_TOLERANCE = 1e-9
# An x axis whose labels have more characters than this has only every other tick.
MAX_X_TICK_CHARACTERS = 16
# The ticks in each decade of a log axis, after the least factor between its limits for which they apply.
LOG_TICK_MULTIPLES = (
    (100, (1,)),
    (25, (1, 3)),
    (5, (1, 2, 5)),
    (2.5, (1, 1.5, 2, 3, 5, 7)),
    (0, (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)),
)
# The length of a tick, and the distance of a label from its axis, in inches.
TICK_LENGTH = 0.035
LABEL_DISTANCE = 0.06
TICK_LABEL_SIZE = 8
AXIS_LINE_WIDTH = 0.6


@dataclass
class PanelAxis:
    """The scale and the ticks of one axis. Without `limits`, it is linear and spans the data."""

    limits: AxisLimits | None = None
    is_log: bool = False
    is_integer: bool = False
    labels: Sequence[str] | None = None
    """The labels of the ticks at 0, 1, 2 and so on, in place of numeric ticks."""


class _Series(NamedTuple):
    """The artist of some `points`, which has a row of x and y for each."""

    artist: Line2D | Polygon
    points: FloatArray


@dataclass
class Panel:
    """The axes and the data of one panel."""

    x_axis: PanelAxis = field(default_factory=PanelAxis)
    y_axis: PanelAxis = field(default_factory=PanelAxis)
    _series: list[_Series] = field(default_factory=list)

    def add_points(self, x: ArrayLike, y: ArrayLike) -> None:
        """Add a dot for each of `x` and `y`."""
        self._add_series(create_dot_series(x, y), x, y)

    def add_line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        color: str,
        width: float,
        opacity: float = 1,
        *,
        is_step: bool = False,
    ) -> None:
        """Add a line through `x` and `y`, `width` points wide. NaN makes a gap."""
        line = Line2D([], [], lw=width, color=color, alpha=opacity)
        line.set_drawstyle("steps-post" if is_step else "default")
        self._add_series(line, x, y)

    def add_band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, color: str = COLOR_PALETTE[0], opacity: float = 1
    ) -> None:
        """Fill the area between `low` and `high` over `x`, where both are finite."""
        columns = np.array(np.broadcast_arrays(x, low, high), float)
        is_finite = np.isfinite(columns).all(axis=0)
        finite_x, finite_low, finite_high = columns[:, is_finite]
        if len(finite_x):
            polygon = Polygon(np.zeros((1, 2)), facecolor=color, alpha=opacity, linewidth=0)
            self._add_series(polygon, [*finite_x, *finite_x[::-1]], [*finite_low, *finite_high[::-1]])

    def draw(self, figure: Figure, box: Bbox, title: str) -> None:
        """Add the data, the axes and `title` to `figure`. `box` is the data area, in inches."""
        inches = figure.dpi_scale_trans
        all_x, all_y = np.concatenate([series.points for series in self._series]).T
        x_scale = _Scale.from_axis(self.x_axis, all_x, box.x0, box.x1)
        y_scale = _Scale.from_axis(self.y_axis, all_y, box.y0, box.y1)
        for artist, points in self._series:
            x = x_scale.to_inches(points[:, 0])
            y = y_scale.to_inches(points[:, 1])
            if isinstance(artist, Polygon):
                artist.set_xy(np.column_stack([x, y]))
            else:
                artist.set_data(x, y)
            artist.set_transform(inches)
            artist.set_clip_box(TransformedBbox(box, inches))
            figure.add_artist(artist)

        def add_label(
            x: float, y: float, text: str, horizontal: str, vertical: str, size: float = TICK_LABEL_SIZE
        ) -> None:
            figure.text(x, y, text, transform=inches, ha=horizontal, va=vertical, size=size)

        gap = (np.nan, np.nan)
        vertices = [(box.x0, box.y1), (box.x0, box.y0), (box.x1, box.y0)]
        x_ticks = x_scale.list_ticks()
        is_crowded = (
            self.x_axis.labels is None and sum(len(label) for _, label in x_ticks) > MAX_X_TICK_CHARACTERS
        )
        for position, label in x_ticks[::2] if is_crowded else x_ticks:
            vertices += [gap, (position, box.y0), (position, box.y0 - TICK_LENGTH)]
            add_label(position, box.y0 - LABEL_DISTANCE, label, "center", "top")
        for position, label in y_scale.list_ticks():
            vertices += [gap, (box.x0, position), (box.x0 - TICK_LENGTH, position)]
            add_label(box.x0 - LABEL_DISTANCE, position, label, "right", "center_baseline")
        frame_x, frame_y = np.transpose(vertices)
        figure.add_artist(Line2D(frame_x, frame_y, lw=AXIS_LINE_WIDTH, color="black", transform=inches))
        add_label((box.x0 + box.x1) / 2, box.y1, title, "center", "bottom", TICK_LABEL_SIZE + 1)

    def _add_series(self, artist: Line2D | Polygon, x: ArrayLike, y: ArrayLike) -> None:
        self._series.append(_Series(artist, np.column_stack([np.asarray(x, float), np.asarray(y, float)])))


class _Scale(NamedTuple):
    """The map from the values `low` to `high` of `axis` to the positions `start` to `end` in inches."""

    axis: PanelAxis
    low: float
    high: float
    start: float
    end: float

    @classmethod
    def from_axis(cls, axis: PanelAxis, values: FloatArray, start: float, end: float) -> _Scale:
        """Return the scale of `axis`, whose limits follow from `values` unless it has its own."""
        if axis.limits:
            return cls(axis, *axis.limits, start, end)
        finite_values: list[float] = values[np.isfinite(values)].tolist()
        low = min(finite_values, default=0.0)
        high = max(finite_values, default=0.0)
        margin = AXIS_MARGIN_FRACTION * ((high - low) or abs(high) or 1)
        return cls(axis, low - margin, high + margin, start, end)

    def to_inches(self, values: FloatArray) -> FloatArray:
        """Return the position of each of `values`."""
        points = np.append(values, [self.low, self.high])
        if self.axis.is_log:
            points = np.log(np.maximum(points, np.finfo(float).tiny))
        fractions = (points[:-2] - points[-2]) / (points[-1] - points[-2])
        positions: FloatArray = self.start + fractions * (self.end - self.start)
        return positions

    def list_ticks(self) -> list[tuple[float, str]]:
        """Return the position in inches and the label of each tick."""
        if self.axis.labels is not None:
            values = np.arange(len(self.axis.labels), dtype=float)
            return list(zip(self.to_inches(values), self.axis.labels, strict=True))
        if self.axis.is_log:
            values = compute_log_ticks((self.low, self.high))
        else:
            locator = MaxNLocator(MAX_TICK_INTERVALS, steps=[1, 2, 5, 10], integer=self.axis.is_integer)
            values = _select_within(locator.tick_values(self.low, self.high), (self.low, self.high))
        labels = [f"{value:z.8g}".replace("-", "\N{MINUS SIGN}") for value in values]
        return list(zip(self.to_inches(values), labels, strict=True))


def compute_log_ticks(limits: AxisLimits) -> FloatArray:
    """Return round values within `limits`, for a logarithmic axis."""
    low, high = limits
    multiples = next(multiples for min_range, multiples in LOG_TICK_MULTIPLES if high >= min_range * low)
    return _select_within(LogLocator(subs=multiples, numticks=9).tick_values(low, high), limits)


def _select_within(values: ArrayLike, limits: AxisLimits) -> FloatArray:
    """Return those of `values` within `limits`, with a rounding error about zero removed."""
    low, high = limits
    ticks = np.asarray(values, float)
    is_zero = (low <= 0) & (np.abs(ticks) < ZERO_TOLERANCE * (high - low))
    ticks = np.where(is_zero, 0.0, ticks)
    return ticks[(low <= ticks) & (ticks <= high)]
