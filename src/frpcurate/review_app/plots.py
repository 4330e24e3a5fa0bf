"""The geometry of the plot of a column: each value against its row, with one value marked."""

import math
from dataclasses import dataclass

import numpy as np

from frpcurate.api.review.evidence import ColumnValues
from frpcurate.core.arrays import BoolArray, FloatArray
from frpcurate.core.precision import format_number

WIDTH = 520
HEIGHT = 130
LEFT_MARGIN = 56
MARGIN = 12
# The axis is logarithmic if the positive values span more than this ratio.
MAX_LINEAR_RATIO = 100
MAX_TICK_COUNT = 5
TICK_MULTIPLES = (1, 2, 5, 10)
# Points nearer than this many pixels are drawn once.
POINT_SPACING = 2


@dataclass(frozen=True)
class ColumnPlot:
    """The SVG paths of the `other_points` and the `study_points`, and the positions of marks and ticks."""

    other_points: str
    study_points: str
    marker_x: float
    value_y: float | None
    suggestion_y: float | None
    ticks: list[tuple[float, str]]
    is_logarithmic: bool
    width: int = WIDTH
    height: int = HEIGHT
    left: int = LEFT_MARGIN


def create_column_plot(column: ColumnValues) -> ColumnPlot:
    """Lay out the plot of `column`, which has at least one finite value."""
    values = np.append(column.values, column.suggestion)
    finite_values = values[np.isfinite(values)]
    low = float(finite_values.min())
    high = float(finite_values.max())
    is_logarithmic = low > 0 and high / low > MAX_LINEAR_RATIO

    def compute_y(numbers: FloatArray) -> FloatArray:
        scaled = np.append(numbers, [low, high])
        scaled = np.log10(scaled) if is_logarithmic else scaled
        fractions = (
            (scaled[:-2] - scaled[-2]) / (scaled[-1] - scaled[-2]) if high > low else numbers * 0 + 0.5
        )
        return np.asarray(HEIGHT - MARGIN - fractions * (HEIGHT - 2 * MARGIN)).round(1)

    x = np.linspace(LEFT_MARGIN + MARGIN, WIDTH - MARGIN, len(column.values)).round(1)
    y = compute_y(values)
    ticks = _choose_logarithmic_ticks(low, high) if is_logarithmic else _choose_linear_ticks(low, high)
    return ColumnPlot(
        other_points=_draw_points(x, y[:-1], ~column.is_in_study),
        study_points=_draw_points(x, y[:-1], column.is_in_study),
        marker_x=float(x[column.row_index]),
        value_y=float(y[column.row_index]) if np.isfinite(y[column.row_index]) else None,
        suggestion_y=float(y[-1]) if np.isfinite(y[-1]) else None,
        ticks=list(zip(compute_y(np.array(ticks)).tolist(), map(format_number, ticks), strict=True)),
        is_logarithmic=is_logarithmic,
    )


def _draw_points(x: FloatArray, y: FloatArray, is_selected: BoolArray) -> str:
    """Return a path of zero-length segments, which round caps draw as dots."""
    is_drawn = is_selected & np.isfinite(y)
    points = np.column_stack([x[is_drawn], y[is_drawn]]) / POINT_SPACING
    distinct_points = np.unique(points.round().astype(int), axis=0) * POINT_SPACING
    return "".join(f"M{point_x} {point_y}h0" for point_x, point_y in distinct_points.tolist())


def _choose_linear_ticks(low: float, high: float) -> list[float]:
    if high == low:
        return [low]
    min_step = high / MAX_TICK_COUNT - low / MAX_TICK_COUNT
    magnitude = 10.0 ** math.floor(math.log10(min_step))
    step = next(multiple * magnitude for multiple in TICK_MULTIPLES if multiple * magnitude >= min_step)
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _choose_logarithmic_ticks(low: float, high: float) -> list[float]:
    exponents = range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
    return [10.0**exponent for exponent in exponents[:: math.ceil(len(exponents) / MAX_TICK_COUNT)]]
