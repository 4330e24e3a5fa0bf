"""Summary statistics of an audit: its source, what the rules changed, and the distribution of its values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from frpcurate.core.arrays import FloatArray
from frpcurate.core.years import YEAR_REGEX
from frpcurate.curation.pipeline import Audit
from frpcurate.curation.profiling.row_indices import split_into_runs

# The range of years is shown only if more than this fraction of the studies have a year.
MIN_DATED_FRACTION = 0.5
# The most that a whisker extends beyond its quartile, in interquartile ranges.
MAX_WHISKER_LENGTH = 1.5
BOX_PLOT_WIDTH = 100
# The most columns in a correlation matrix. If there are more, each that is kept has at least this fraction
# of the first column's values.
MAX_CORRELATION_COLUMNS = 14
MIN_VALUE_COUNT_FRACTION = 0.5
MAX_ROW_RANGES = 12


@dataclass(frozen=True)
class BoxPlot:
    """Tukey's box plot, on a scale from 0 at the minimum to `BOX_PLOT_WIDTH` at the maximum."""

    lower_whisker: float
    lower_quartile: float
    median: float
    upper_quartile: float
    upper_whisker: float
    outliers: list[float]


def summarize_source(audit: Audit) -> dict[str, object]:
    """Return the counts that summarize the source of `audit`, by their labels in the report."""
    frame = audit.table.frame
    raw_text = audit.table.raw_text
    studies = frame["study"].dropna().unique().tolist()
    years = [int(match[0]) for match in map(YEAR_REGEX.search, studies) if match]
    is_dated = len(years) > MIN_DATED_FRACTION * len(studies)
    severity_counts = audit.findings["severity"].value_counts()
    return {
        "file": audit.source.file,
        "schema": audit.schema.name,
        "rows": len(frame),
        "usable": int(audit.is_valid.sum()),
        "set aside": int((~audit.is_valid).sum()),
        "citations": int(raw_text["study"].nunique()) if "study" in raw_text else len(studies),
        "studies": len(studies),
        "groups": int(audit.rows["group"].nunique()),
        "years": f"{min(years)} to {max(years)}" if is_dated else "",
        "ledger lines": len(audit.ledger),
        "errors": int(severity_counts.get("error", 0)),
        "warnings": int(severity_counts.get("warning", 0)),
    }


def summarize_ledger(audit: Audit) -> pd.DataFrame:
    """Summarize the ledger of `audit`: for each rule and reason, what it changed, and one example."""
    ledger = audit.ledger
    # Each alias has a reason of its own, but they are summarized together.
    reasons = ledger["why"].mask(ledger["rule"] == "alias", "one study under another citation")
    sheet_indices = pd.factorize(ledger["sheet"])[0]
    row_numbers = ledger["row"].to_numpy()
    row_keys = sheet_indices * (row_numbers.max(initial=0) + 1) + row_numbers
    line_indices_by_rule = ledger.groupby([ledger["rule"], reasons], sort=False).indices
    records = []
    for (rule, reason), indices in sorted(line_indices_by_rule.items(), key=lambda item: item[1][0]):
        first_line = ledger.iloc[indices[0]].fillna({"before": "empty", "after": "empty"})
        location = first_line["cell"] or f"row {first_line['row']}"
        example = f"{location}: {first_line['before']} \N{RIGHTWARDS ARROW} {first_line['after']}"
        column_names = ", ".join(ledger["column"].iloc[indices].unique())
        row_count = len(np.unique(row_keys[indices]))
        records.append((rule, reason, column_names, row_count, len(indices), example))
    return pd.DataFrame(records, columns=["rule", "why", "columns", "rows", "cells", "example"])


def select_described_values(audit: Audit) -> pd.DataFrame:
    """Select the numeric target and inputs of `audit` in its usable rows, or in all if there are none."""
    frame = audit.table.frame[audit.is_valid] if audit.is_valid.any() else audit.table.frame
    names = [name for name in (audit.schema.target, *audit.schema.inputs) if name]
    return frame[[name for name in names if audit.table.is_number(name) and frame[name].notna().any()]]


@np.errstate(all="ignore")
def compute_descriptive_statistics(values: pd.DataFrame) -> pd.DataFrame:
    """Compute the descriptive statistics of each column of `values`, and its `box` plot.

    `kurtosis` is the excess kurtosis.
    """
    records = []
    for name, column in values.items():
        present = column.dropna()
        sorted_values = np.sort(present.to_numpy())
        ranks = np.arange(len(sorted_values))
        quartile_names = ("min", "Q1", "median", "Q3", "max")
        quartiles = np.interp(np.linspace(0, ranks[-1], len(quartile_names)), ranks, sorted_values)
        records.append(
            {
                "column": name,
                "values": len(sorted_values),
                **dict(zip(quartile_names, quartiles, strict=True)),
                "mean": present.mean(),
                "sd": present.std(),
                "skewness": present.skew(),
                "kurtosis": present.kurt(),
                "box": _compute_box_plot(sorted_values, quartiles),
            }
        )
    return pd.DataFrame(records)


def _compute_box_plot(sorted_values: FloatArray, quartiles: FloatArray) -> BoxPlot:
    """Compute the box plot of `sorted_values`, whose five `quartiles` include the minimum and maximum."""
    minimum, lower_quartile, median, upper_quartile, maximum = quartiles
    whisker_length = MAX_WHISKER_LENGTH * (upper_quartile - lower_quartile)
    is_inlier = (sorted_values >= lower_quartile - whisker_length) & (
        sorted_values <= upper_quartile + whisker_length
    )

    def scale_values(values: FloatArray) -> FloatArray:
        positions: FloatArray = BOX_PLOT_WIDTH * (values - minimum) / (maximum - minimum)
        # A constant column is drawn at the center.
        return np.nan_to_num(positions, nan=BOX_PLOT_WIDTH / 2).round()

    inliers = sorted_values[is_inlier]
    landmarks = np.array([inliers[0], lower_quartile, median, upper_quartile, inliers[-1]])
    left, first, middle, third, right = scale_values(landmarks).tolist()
    outliers = np.unique(scale_values(sorted_values[~is_inlier])).tolist()
    return BoxPlot(left, first, middle, third, right, outliers)


def compute_correlations(values: pd.DataFrame) -> pd.DataFrame:
    """Compute Pearson's r between the columns of `values` that vary.

    Of more than `MAX_CORRELATION_COLUMNS`, the first is kept with those that correlate most with it.
    """
    values = values.loc[:, values.max() > values.min()]
    if values.shape[1] > MAX_CORRELATION_COLUMNS:
        value_counts = values.count()
        candidates = values.loc[:, value_counts >= MIN_VALUE_COUNT_FRACTION * value_counts.iloc[0]]
        with np.errstate(all="ignore"):
            strengths = candidates.corrwith(values.iloc[:, 0]).abs()
        values = values.loc[:, values.columns.isin(strengths.nlargest(MAX_CORRELATION_COLUMNS).index)]
    return values.corr()


def format_row_ranges(rows: list[int]) -> str:
    """Format the row numbers `rows` as `4-6, 9`, and count those beyond `MAX_ROW_RANGES` ranges."""
    runs = split_into_runs(np.unique(rows))
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:MAX_ROW_RANGES]]
    text = ", ".join(ranges)
    if omitted_count := sum(len(run) for run in runs[MAX_ROW_RANGES:]):
        text += f" and {omitted_count:,} more"
    return text
