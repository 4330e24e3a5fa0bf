"""Draw a scatter plot as a few paths, which is far quicker and smaller than one marker for each point."""

from typing import override

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from frpcurate.reports.figures import COLOR_PALETTE

# The overlaps within one path do not darken, so the points are divided among this many translucent paths.
LAYER_COUNT = 4
# Positions are rounded to a grid of this spacing in points, and a layer has one dot for each grid node.
# Above `MAX_FINE_GRID_POINTS`, the coarse grid bounds the file size for any number of rows.
FINE_GRID_SPACING = 0.5
COARSE_GRID_SPACING = 1.0
MAX_FINE_GRID_POINTS = 2000
# A scatter plot of at least this many points has small dots. Diameters are in points.
MIN_DENSE_POINTS = 100
SMALL_DOT_DIAMETER = 1.9
LARGE_DOT_DIAMETER = 3.4
DOT_OPACITY = 0.6


class _DotSeries(Line2D):
    """Round markers, drawn as zero-length line segments with round caps."""

    @override
    def draw(self, renderer: RendererBase) -> None:
        positions = self.get_transform().transform(self.get_xydata())
        positions = positions[np.isfinite(positions).all(axis=1)]
        spacing = FINE_GRID_SPACING if len(positions) <= MAX_FINE_GRID_POINTS else COARSE_GRID_SPACING
        positions = np.round(positions / spacing) * spacing
        context = renderer.new_gc()
        context.set_foreground(self.get_color())
        context.set_alpha(self.get_alpha() or 1)
        context.set_linewidth(self.get_markersize())
        context.set_capstyle("round")
        for layer in range(min(LAYER_COUNT, len(positions))):
            dots = np.unique(positions[layer::LAYER_COUNT], axis=0)
            path = Path(np.repeat(dots, 2, axis=0), np.tile([Path.MOVETO, Path.LINETO], len(dots)))
            path.should_simplify = False
            renderer.draw_path(context, path, IdentityTransform())
        context.restore()


def choose_dot_diameter(point_count: int) -> float:
    """Return the diameter in points of the dots of a scatter plot with `point_count` points."""
    return LARGE_DOT_DIAMETER if point_count < MIN_DENSE_POINTS else SMALL_DOT_DIAMETER


def plot_points(
    axes: Axes, x: ArrayLike, y: ArrayLike, color: ColorType = COLOR_PALETTE[0], diameter: float | None = None
) -> Line2D:
    """Add the dots of `create_dot_series` to `axes`, and return their legend handle."""
    series = axes.add_line(create_dot_series(x, y, color, diameter))
    axes.autoscale(enable=None)  # type: ignore[arg-type]  # None requests a deferred update of the limits
    return series


def create_dot_series(
    x: ArrayLike, y: ArrayLike, color: ColorType = COLOR_PALETTE[0], diameter: float | None = None
) -> Line2D:
    """Return dots at `x` and `y`, which are never clipped. The default `diameter` suits their number."""
    return _DotSeries(
        np.asarray(x, float),
        np.asarray(y, float),
        color=color,
        alpha=DOT_OPACITY,
        linestyle="none",
        marker="o",
        markersize=diameter or choose_dot_diameter(np.size(x)),
        markeredgewidth=0,
    )
