"""Build the report section with descriptive statistics, box plots and the correlation matrix."""

import pandas as pd
from markupsafe import Markup

from frpcurate.curation.overview import (
    BoxPlot,
    compute_correlations,
    compute_descriptive_statistics,
    select_described_values,
)
from frpcurate.curation.pipeline import Audit
from frpcurate.reports.page import Section, render_html_table, render_paragraph

SECTION_TITLE = "Descriptive statistics"
# The maximum number of columns in the table of descriptive statistics.
MAX_DESCRIBED_COLUMNS = 40
STATISTIC_LABELS = frozendict(column="variable", values="n", sd="SD")
POSITIVE_CORRELATION_RGB = "106 165 214"
NEGATIVE_CORRELATION_RGB = "224 138 92"


def build_description_section(audit: Audit) -> Section:
    """Build the section that summarizes the numeric columns and the replicates of `audit`."""
    values = select_described_values(audit)
    if values.empty:
        return Section(SECTION_TITLE, [render_paragraph("The table has no numeric variables.")])
    blocks = [_render_statistics_table(audit, values)]
    correlation_matrix = compute_correlations(values)
    if len(correlation_matrix) > 1:
        blocks.append(_render_correlation_table(correlation_matrix))
    replicates = audit.replicates
    if replicates and replicates.sd is not None:
        unit = audit.table.origins[audit.schema.target].unit or ""
        message = (
            f"The {replicates.test_count:,} tests cover {replicates.distinct_count:,} distinct combinations "
            "of the inputs. The pooled standard deviation of replicate tests is "
            f"{f'{replicates.sd:.3g} {unit}'.rstrip()}. This experimental scatter is a lower bound on the "
            "root-mean-square error of any model that predicts a single test."
        )
        blocks.append(render_paragraph(message))
    return Section(SECTION_TITLE, blocks)


def _render_statistics_table(audit: Audit, values: pd.DataFrame) -> Markup:
    """Render one row for each column of `values`: its unit in `audit`, box plot and statistics."""
    summary = compute_descriptive_statistics(values.iloc[:, :MAX_DESCRIBED_COLUMNS])
    units = [audit.table.origins[name].unit for name in summary["column"]]
    box_plots = [_render_box_plot(box) for box in summary.pop("box")]
    summary.insert(1, "unit", units)
    summary.insert(2, "box plot", pd.Series(box_plots, dtype=object))
    note = (
        "Each box plot is scaled from the minimum to the maximum, and its whiskers extend at most 1.5 times "
        "the interquartile range. SD is the standard deviation. Kurtosis is the excess kurtosis."
    )
    column_count = len(values.columns)
    if column_count > MAX_DESCRIBED_COLUMNS:
        note += f" The first {MAX_DESCRIBED_COLUMNS} of {column_count} columns."
    return render_html_table(
        summary.rename(columns=STATISTIC_LABELS),
        "Target and inputs, without the rows set aside",
        note,
        formats={"skewness": ".2f", "kurtosis": ".2f"},
    )


def _render_box_plot(box: BoxPlot) -> Markup:
    """Render `box`, whose coordinates range from 0 to 100, as an inline SVG.

    The box plots of great-tables share one scale, and take longer to render than the rest of an audit.
    """
    whisker_path = f"M{box.lower_whisker} 4v6m0-3H{box.upper_whisker}m0-3v6"
    quartile_path = f"M{box.lower_quartile} 2H{box.upper_quartile}V12H{box.lower_quartile}z"
    median_path = f"M{box.median} 2v10"
    outlier_path = "".join(f"M{x} 7h.01" for x in box.outliers)
    return Markup(
        '<svg class="box" viewBox="-2 0 104 14" role="img" aria-label="box plot">'
        f'<path d="{whisker_path}"/><path d="{quartile_path}"/>'
        f'<path d="{median_path}{outlier_path}" stroke-width="2"/></svg>'
    )


def _render_correlation_table(matrix: pd.DataFrame) -> Markup:
    """Render the correlation `matrix` as a heatmap."""
    rows = [
        [name, *map(_render_heatmap_cell, coefficients)]
        for name, coefficients in zip(matrix.index, matrix.to_numpy().tolist(), strict=True)
    ]
    heatmap = pd.DataFrame(rows, columns=[" ", *matrix.columns], dtype=object)
    return render_html_table(heatmap, "Correlation matrix (Pearson's r)")


def _render_heatmap_cell(coefficient: float) -> Markup:
    """Render `coefficient` on a background whose hue shows its sign and whose opacity is its magnitude."""
    if pd.isna(coefficient):
        return Markup()
    rgb = POSITIVE_CORRELATION_RGB if coefficient > 0 else NEGATIVE_CORRELATION_RGB
    background = f"rgb({rgb}/{abs(coefficient):.2f})"
    return Markup(f'<span class="heat" style="background:{background}">{coefficient:z.2f}</span>')
