"""Render the distribution shift between two sources.

The plots are inline SVG, because importing matplotlib would take as long as the comparison.
"""

import numpy as np
import pandas as pd
from markupsafe import Markup

from frpcurate.comparison.distribution_shift import DistributionShift
from frpcurate.comparison.pair import PairComparison
from frpcurate.core.arrays import FloatArray
from frpcurate.reports.page import Section, render_html_table, render_paragraph
from frpcurate.reports.tables import format_table_number

SIGNIFICANCE_LEVEL = 0.01
MIN_DISPLAYED_P_VALUE = 0.001
# The x axis omits this many quantiles at each end, so that an outlier does not flatten the curves.
TRIMMED_QUANTILE_COUNT = 1
# The x axis is logarithmic if the ratio of its limits exceeds this.
MAX_LINEAR_AXIS_RATIO = 20

# Dimensions in pixels.
PLOT_WIDTH = 220
PLOT_HEIGHT = 110
PLOT_MARGIN = 6
SVG_HEIGHT = PLOT_HEIGHT + 16
AXIS_LABEL_BASELINE = PLOT_HEIGHT + 13
# The stroke color and the dash pattern of each source's curve.
A_STROKE = ("#1f5f99", "none")
B_STROKE = ("#d9822b", "5 2")

_CURVE_TEMPLATE = Markup(
    '<path d="M{left} {bottom}{steps}H{right}" fill="none" stroke="{color}" stroke-width="1.8" '
    'stroke-dasharray="{dash_pattern}"/>'
)
_FIGURE_TEMPLATE = Markup(
    '<figure style="margin:0;width:{width}px"><figcaption>{title}</figcaption>'
    '<svg role="img" aria-label="{title}" width="{width}" height="{svg_height}" font-size="11" '
    'fill="#5a6775"><rect width="{width}" height="{plot_height}" fill="#f4f6f8"/>{curves}'
    '<text y="{baseline}">{x_min}</text>'
    '<text x="50%" y="{baseline}" text-anchor="middle">{scale_label}</text>'
    '<text x="{width}" y="{baseline}" text-anchor="end">{x_max}</text></svg></figure>'
)
_GRID_TEMPLATE = Markup('<div style="display:flex;flex-wrap:wrap;gap:1rem;align-items:end">{}</div>')


def _render_curve(axis_fractions: FloatArray, color: str, dash_pattern: str) -> Markup:
    """Render a step curve through evenly spaced quantiles, at `axis_fractions` of the x axis."""
    x_positions = PLOT_MARGIN + axis_fractions * (PLOT_WIDTH - 2 * PLOT_MARGIN)
    y_positions = np.linspace(PLOT_HEIGHT - PLOT_MARGIN, PLOT_MARGIN, len(axis_fractions))
    return _CURVE_TEMPLATE.format(
        left=PLOT_MARGIN,
        bottom=PLOT_HEIGHT - PLOT_MARGIN,
        steps="".join(f"H{x:.1f}V{y:.0f}" for x, y in zip(x_positions, y_positions, strict=True)),
        right=PLOT_WIDTH - PLOT_MARGIN,
        color=color,
        dash_pattern=dash_pattern,
    )


def _render_cdf_plot(shift: DistributionShift, title: str) -> Markup:
    """Render the two empirical cumulative distributions of `shift` as a figure with `title`."""
    quantiles = np.array([shift.a_quantiles, shift.b_quantiles])
    x_min = quantiles[:, TRIMMED_QUANTILE_COUNT].min()
    x_max = quantiles[:, -1 - TRIMMED_QUANTILE_COUNT].max()
    is_log_scale = x_min > 0 and x_max > MAX_LINEAR_AXIS_RATIO * x_min
    transform = np.log if is_log_scale else np.asarray
    axis_length = (transform(x_max) - transform(x_min)) or 1
    a_fractions, b_fractions = (transform(np.clip(quantiles, x_min, x_max)) - transform(x_min)) / axis_length
    return _FIGURE_TEMPLATE.format(
        width=PLOT_WIDTH,
        plot_height=PLOT_HEIGHT,
        svg_height=SVG_HEIGHT,
        baseline=AXIS_LABEL_BASELINE,
        title=title,
        curves=_render_curve(a_fractions, *A_STROKE) + _render_curve(b_fractions, *B_STROKE),
        x_min=format_table_number(float(x_min)),
        x_max=format_table_number(float(x_max)),
        scale_label="log scale" if is_log_scale else "",
    )


def _format_p_value(p_value: float) -> str:
    """Format `p_value` to three decimals, or as an upper bound if it is smaller than that."""
    return f"< {MIN_DISPLAYED_P_VALUE}" if p_value < MIN_DISPLAYED_P_VALUE else f"{p_value:.3f}"


def build_shift_section(pair: PairComparison) -> Section:
    """Build the section with a Kolmogorov-Smirnov test and a plot for each numeric column of `pair`."""
    shifts = pair.distribution_shifts
    records = [
        {
            "Variable": pair.a.headers[shift.column],
            "Median in A": np.median(shift.a_quantiles),
            "Median in B": np.median(shift.b_quantiles),
            "D": shift.distance,
            "p": _format_p_value(shift.p_value),
            "D, unshared rows": shift.unshared_distance,
        }
        for shift in shifts
    ]
    significant_count = sum(shift.p_value < SIGNIFICANCE_LEVEL for shift in shifts)
    plots = Markup().join(_render_cdf_plot(shift, pair.a.headers[shift.column]) for shift in shifts)
    blocks = [
        render_paragraph(
            f"Two-sample Kolmogorov-Smirnov tests find that {significant_count} of {len(shifts)} variables "
            f"differ at the {SIGNIFICANCE_LEVEL:.0%} level. Specimens of one study are correlated, "
            "so the p-values are too small. Use the statistic D, the largest distance between the two "
            "cumulative distributions."
        ),
        render_html_table(pd.DataFrame(records), formats={"D": ".3f", "D, unshared rows": ".3f"}),
        render_paragraph(
            "Empirical cumulative distribution of each variable: A in solid blue, B in dashed orange."
        ),
        _GRID_TEMPLATE.format(plots),
    ]
    return Section("Distributions of the variables", blocks)
