"""The model error, test over predicted, as a function of each input."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.modeling.dataset import compute_positive_log
from frpcurate.modeling.evaluation.bootstrap import ClusterBootstrap
from frpcurate.modeling.evaluation.metrics import MIN_RELATIVE_VARIANCE, select_row_clusters
from frpcurate.modeling.possible_range import get_scored_predictions

# A trend is the factor by which the model error changes between these quantiles of an input.
TREND_QUANTILES = (0.1, 0.9)
# The number of input values at which a trend line is stored.
TREND_POINT_COUNT = 12
# A trend needs this many rows.
MIN_TREND_ROWS = 5
# A category with more levels than this is not analysed.
MAX_LEVELS = 12
TREND_COLUMNS = [
    "learner",
    "input",
    "scale",
    "n",
    "from",
    "to",
    "factor",
    "factor_low",
    "factor_high",
    "told_apart",
]
CURVE_COLUMNS = ["learner", "input", "x", "ratio", "ratio_low", "ratio_high"]


@dataclass(frozen=True, eq=False)
class ModelErrorAnalysis:
    """The held-out model errors of some learners, and their trends with bootstrap intervals by study."""

    inputs: pd.DataFrame
    """The analysed inputs of each held-out row."""
    ratios: Mapping[str, FloatArray]
    """For each learner, each row's test over predicted. NaN unless both are positive."""
    trends: pd.DataFrame
    """For each learner and numeric input, the `factor` between the input values `from` and `to`."""
    curves: pd.DataFrame
    """The fitted model error at several values `x` of each number, and at each level `x` of a category."""

    @classmethod
    def from_predictions(
        cls, rows_by_learner: Mapping[str, pd.DataFrame], inputs: pd.DataFrame, ratio_screen: float, seed: int
    ) -> Self:
        """Regress each learner's log model error on each of `inputs`, which has the same rows.

        Tests below `ratio_screen` are left out.
        """
        level_counts = inputs.nunique()
        is_numeric = inputs.dtypes.map(pd.api.types.is_numeric_dtype).astype(bool)
        inputs = inputs.loc[:, (level_counts > 1) & (is_numeric | (level_counts <= MAX_LEVELS))]
        ratios = {}
        trends = []
        curves = []
        for learner, rows in rows_by_learner.items():
            measured = rows["measured"].where(rows["measured"] >= ratio_screen).to_numpy(float)
            log_ratio = compute_positive_log(measured) - compute_positive_log(get_scored_predictions(rows))
            if np.isfinite(log_ratio).sum() < MIN_TREND_ROWS:
                continue
            ratios[learner] = np.exp(log_ratio)
            regression = _LogRatioRegression(log_ratio, select_row_clusters(rows)[0], seed)
            for name, values in inputs.items():
                keys = {"learner": learner, "input": name}
                if not is_numeric[name]:
                    curves += [keys | point for point in regression.estimate_levels(values)]
                elif trend := regression.estimate_trend(values.to_numpy(float)):
                    summary, points = trend
                    trends.append(keys | summary)
                    curves += [keys | point for point in points]
        return cls(
            inputs,
            ratios,
            pd.DataFrame(trends, columns=TREND_COLUMNS),
            pd.DataFrame(curves, columns=CURVE_COLUMNS),
        )


@dataclass(frozen=True, eq=False)
class _LogRatioRegression:
    """Least-squares fits of `log_ratio`, repeated on resamples of `clusters`."""

    log_ratio: FloatArray
    clusters: IndexArray
    seed: int

    @property
    def _bootstrap(self) -> ClusterBootstrap:
        return ClusterBootstrap.from_clusters(self.clusters, self.seed)

    def estimate_levels(self, labels: pd.Series) -> Iterator[dict[str, object]]:
        """Yield the geometric mean model error of each level in `labels`."""
        terms = {
            level: np.where(labels == level, self.log_ratio, np.nan)
            for level in sorted(labels.dropna().unique())
        }
        for level, means in self._bootstrap.compute_means(terms, self.clusters).items():
            yield {"x": level, **self._bootstrap.estimate_interval(np.exp(means)).to_record("ratio")}

    @np.errstate(all="ignore")
    def estimate_trend(self, values: FloatArray) -> tuple[dict[str, object], list[dict[str, object]]] | None:
        """Return the summary and the points of the trend in `values`, or None if they vary too little.

        The line is fitted to the logarithm of `values` if they are all positive.
        """
        is_used = np.isfinite(values) & np.isfinite(self.log_ratio)
        if is_used.sum() < MIN_TREND_ROWS or np.ptp(values[is_used]) == 0:
            return None
        is_log_scale = bool(np.nanmin(values) > 0)
        coordinates = np.log(values) if is_log_scale else values
        center = coordinates[is_used].mean()
        x = np.where(is_used, coordinates - center, np.nan)
        y = np.where(is_used, self.log_ratio, np.nan)
        means = self._bootstrap.compute_means({"x": x, "y": y, "xx": x * x, "xy": x * y}, self.clusters)
        variance = means["xx"] - means["x"] ** 2
        variance = np.where(variance > MIN_RELATIVE_VARIANCE * means["xx"], variance, np.nan)
        slopes = (means["xy"] - means["x"] * means["y"]) / variance

        def restore_value(offset: float) -> float:
            return float(np.exp(center + offset) if is_log_scale else center + offset)

        start, end = np.quantile(x[is_used], TREND_QUANTILES)
        if start == end:
            start = x[is_used].min()
            end = x[is_used].max()
        factor = self._bootstrap.estimate_interval(np.exp(slopes * (end - start)))
        summary: dict[str, object] = {
            "scale": "log" if is_log_scale else "linear",
            "n": int(is_used.sum()),
            "from": restore_value(start),
            "to": restore_value(end),
            **factor.to_record("factor"),
            "told_apart": factor.low > 1 or factor.high < 1,
        }
        points: list[dict[str, object]] = []
        for offset in np.linspace(x[is_used].min(), x[is_used].max(), TREND_POINT_COUNT):
            ratio = self._bootstrap.estimate_interval(np.exp(means["y"] + slopes * (offset - means["x"])))
            points.append({"x": restore_value(offset), **ratio.to_record("ratio")})
        return summary, points
