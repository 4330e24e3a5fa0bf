"""Build the summary statistics, histograms and correlation matrix of the evaluated rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from frpcurate.config.schema import Schema
from frpcurate.curation.overview import compute_correlations, compute_descriptive_statistics
from frpcurate.modeling.dataset import get_display_unit
from frpcurate.reports.evaluation.exhibits import ExhibitTable, SectionItem
from frpcurate.reports.evaluation.formatting import format_column_label
from frpcurate.reports.evaluation.panel import Panel, PanelAxis
from frpcurate.reports.evaluation.panel_grid import build_panel_grid
from frpcurate.reports.tables import format_table_number

# The number of columns that have a histogram, and the number of bins of each.
MAX_HISTOGRAMS = 24
BIN_COUNT = 20
STATISTIC_LABELS = frozendict(
    column="Variable",
    unit="Unit",
    values="n",
    min="Min.",
    median="Median",
    max="Max.",
    mean="Mean",
    sd="SD",
    skewness="Skewness",
    kurtosis="Kurtosis",
)


def build_data_summary_items(values: pd.DataFrame, schema: Schema) -> Iterator[SectionItem]:
    """Yield the statistics, histograms and correlations of the numeric columns of `values`."""
    values = values.select_dtypes("number").dropna(axis=1, how="all")
    statistics = compute_descriptive_statistics(values).drop(columns="box")
    statistics.insert(1, "unit", [get_display_unit(schema, name) for name in statistics["column"]])
    cells = statistics.map(lambda value: value if isinstance(value, str) else _format_statistic(value))
    title = "Descriptive statistics of the specimens"
    yield ExhibitTable(
        "summary-statistics",
        title,
        statistics,
        cells.rename(columns=STATISTIC_LABELS),
        "Q1, Q3: quartiles. SD: standard deviation. Kurtosis is excess kurtosis.",
    )

    columns = {format_column_label(schema, name): values[name] for name in values.columns[:MAX_HISTOGRAMS]}
    caption = "Histograms of the measured result and the numeric inputs."
    yield build_panel_grid("histograms", caption, columns, _plot_histogram, "", "Specimens")

    matrix = compute_correlations(values)
    if len(matrix) > 1:
        cells = matrix.map("{:z.2f}".format, na_action="ignore").reset_index(names=" ")
        data = matrix.reset_index(names="(column)")
        yield ExhibitTable("correlations", "Pearson correlation coefficients", data, cells, is_collapsed=True)


def _format_statistic(value: float) -> str:
    """Format `value` for a table, with an empty string for NaN."""
    return "" if pd.isna(value) else format_table_number(float(value))


def _plot_histogram(panel: Panel, values: pd.Series) -> None:
    """Plot the histogram of `values` in `panel`."""
    counts, edges = np.histogram(values.dropna(), BIN_COUNT)
    panel.add_band(np.repeat(edges, 2)[1:-1], 0, np.repeat(counts, 2))
    panel.y_axis = PanelAxis((0, int(counts.max())), is_integer=True)
