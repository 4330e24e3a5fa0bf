"""The cluster bootstrap that gives each score its confidence interval."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from frpcurate.core.arrays import FloatArray, IndexArray

RESAMPLE_COUNT = 1000
CONFIDENCE_LEVEL = 0.95
# With fewer studies, replicate sets are the clusters.
MIN_RESAMPLED_STUDIES = 5
# With fewer clusters, the resamples repeat a few values, and no interval is given.
MIN_CLUSTERS = 5
# With fewer clusters, a plain percentile interval is too narrow, and its levels are widened.
MIN_UNADJUSTED_CLUSTERS = 30
# An interval needs a finite score in this fraction of the resamples.
MIN_FINITE_RESAMPLE_FRACTION = 0.5
# The size of the largest intermediate array, which bounds the memory use.
MAX_BATCH_ELEMENTS = 2_000_000

# Maps the size of each resample to the zero-based rank of an order statistic.
type RankFunction = Callable[[NDArray[np.int32]], NDArray[np.integer]]


class ScoreEstimate(NamedTuple):
    """A score and the limits of its confidence interval, which are NaN if there is none."""

    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        """Whether the interval lies entirely on one side of zero."""
        return self.low > 0 or self.high < 0

    def to_record(self, name: str) -> dict[str, float]:
        """Return the estimate as the output columns `name`, `name_low` and `name_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


@dataclass(frozen=True)
class ClusterBootstrap:
    """Resamples of `cluster_count` clusters with replacement.

    Equal instances draw the same resamples, which pairs the scores of two learners. Each result has one
    entry for the original data, then one for each resample if there are at least `MIN_CLUSTERS`.
    """

    cluster_count: int
    seed: int

    @classmethod
    def from_clusters(cls, clusters: IndexArray, seed: int) -> Self:
        """Create a bootstrap of `clusters`, which holds each row's cluster index."""
        return cls(int(clusters.max()) + 1, seed)

    def compute_means(self, terms: Mapping[str, FloatArray], clusters: IndexArray) -> dict[str, FloatArray]:
        """Return the resampled means of each of `terms`, ignoring NaN."""
        values = np.column_stack(list(terms.values()))
        is_present = ~np.isnan(values)
        cluster_totals = np.zeros((self.cluster_count, 2 * len(terms)))
        np.add.at(cluster_totals, clusters, np.hstack([np.where(is_present, values, 0), is_present]))
        totals = np.vstack([weights @ cluster_totals for weights in self.draw_weights()])
        sums, counts = np.hsplit(totals, 2)
        means = sums / np.where(counts > 0, counts, np.nan)
        return dict(zip(terms, means.T, strict=True))

    def compute_medians(self, values: FloatArray, clusters: IndexArray) -> FloatArray:
        """Return the resampled medians of `values`, ignoring NaN."""
        middle_ranks: list[RankFunction] = [lambda count: (count - 1) // 2, lambda count: count // 2]
        return self._compute_order_statistics(values, clusters, middle_ranks)

    def compute_quantiles(self, values: FloatArray, clusters: IndexArray, level: float) -> FloatArray:
        """Return the resampled quantiles of `values` at `level`, without interpolation, ignoring NaN."""
        return self._compute_order_statistics(
            values, clusters, [lambda count: np.ceil(level * count).astype(np.int32) - 1]
        )

    def _compute_order_statistics(
        self, values: FloatArray, clusters: IndexArray, rank_functions: Sequence[RankFunction]
    ) -> FloatArray:
        """Return each resample's mean of the `values` at the ranks from `rank_functions`, ignoring NaN."""
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        if not len(order):
            return np.full(RESAMPLE_COUNT + 1, np.nan)
        sorted_values = values[order]
        results = []
        for weights in self.draw_weights(row_count=len(order)):
            cumulative_counts = weights.astype(np.int32)[:, clusters[order]].cumsum(axis=1, dtype=np.int32)
            total_count = cumulative_counts[:, -1:]
            statistics = [
                sorted_values[(cumulative_counts > get_rank(total_count)).argmax(axis=1)]
                for get_rank in rank_functions
            ]
            results.append(np.where(total_count[:, 0] > 0, np.mean(statistics, axis=0), np.nan))
        return np.concatenate(results)

    def estimate_interval(self, scores: FloatArray) -> ScoreEstimate:
        """Return `scores[0]` with the percentile interval of the resampled `scores[1:]`."""
        resampled = np.sort(scores[1:][np.isfinite(scores[1:])])
        if len(resampled) < MIN_FINITE_RESAMPLE_FRACTION * RESAMPLE_COUNT:
            return ScoreEstimate(float(scores[0]), np.nan, np.nan)
        tail_count = round(len(resampled) * self._compute_tail_probability())
        return ScoreEstimate(
            float(scores[0]), float(resampled[tail_count]), float(resampled[-1 - tail_count])
        )

    def widen_degenerate_proportion(self, proportion: ScoreEstimate) -> ScoreEstimate:
        """Return `proportion` with an exact binomial limit if it is 0 or 1, where all resamples agree.

        Each cluster counts as one trial.
        """
        limit = ((1 - CONFIDENCE_LEVEL) / 2) ** (1 / self.cluster_count)
        if proportion.value == 0:
            return proportion._replace(high=1 - limit)
        if proportion.value == 1:
            return proportion._replace(low=limit)
        return proportion

    def _compute_tail_probability(self) -> float:
        """Return the fraction of the resamples beyond each end of an interval.

        For few clusters it is reduced, so that the interval of a mean is as wide as Student's t gives.
        """
        nominal = (1 - CONFIDENCE_LEVEL) / 2
        if self.cluster_count >= MIN_UNADJUSTED_CLUSTERS:
            return nominal
        degrees_of_freedom = self.cluster_count - 1
        return float(
            ndtr(stdtrit(degrees_of_freedom, nominal) * np.sqrt(self.cluster_count / degrees_of_freedom))
        )

    def draw_weights(self, row_count: int = 0) -> Iterator[FloatArray]:
        """Yield a row of ones, then batches of cluster draw counts; `row_count` limits the batch size."""
        yield np.ones((1, self.cluster_count))
        if self.cluster_count < MIN_CLUSTERS:
            return
        rng = np.random.default_rng(self.seed)
        max_batch_size = max(1, MAX_BATCH_ELEMENTS // max(row_count, self.cluster_count))
        for start in range(0, RESAMPLE_COUNT, max_batch_size):
            batch_size = min(max_batch_size, RESAMPLE_COUNT - start)
            draws = (rng.random((batch_size, self.cluster_count)) * self.cluster_count).astype(np.intp)
            # Offsetting each resample lets one `bincount` count them all.
            draws += np.arange(batch_size)[:, None] * self.cluster_count
            yield np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(float)


def select_clusters(groups: IndexArray, replicates: IndexArray) -> tuple[IndexArray, str]:
    """Return each row's cluster index, and whether the clusters are "studies" or "specimens"."""
    distinct_groups, clusters = np.unique(groups, return_inverse=True)
    if len(distinct_groups) >= MIN_RESAMPLED_STUDIES:
        return clusters, "studies"
    return np.unique(replicates, return_inverse=True)[1], "specimens"
