"""Feature importance, and the stability of its ranking across sources and resampled studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.stats import kendalltau

from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.evaluation.bootstrap import ScoreEstimate, select_clusters
from frpcurate.modeling.evaluation.runner import TaskResult, hash_dataset
from frpcurate.modeling.learner import TuningMethod
lazy from frpcurate.modeling.explanation import compute_shap_values

# The number of refits on resampled studies. It supports a central 90% range, and no wider one.
RANKING_RESAMPLE_COUNT = 20
RANGE_QUANTILES = (0.05, 0.95)
# Two rankings are compared on at most this many top-ranked inputs.
MAX_TOP_INPUTS = 5


@dataclass(frozen=True, eq=False)
class FeatureImportance:
    """Mean absolute SHAP values of one learner, on the scale that it is fitted on."""

    held_out: pd.DataFrame
    """The `importance` of each `input` on the test rows of the headline case."""
    ranks: pd.DataFrame
    """For each source and input: `importance`, `rank`, and the range `rank_low` to `rank_high`."""
    stability: pd.DataFrame
    """For each pair of rankings: their rank correlations, and how many top inputs they share."""


@dataclass(frozen=True, eq=False)
class RankingTask:
    """Tunes a learner on a whole source, then refits it with those parameters on resampled studies."""

    learner: Any
    dataset: Dataset
    seed: int
    tuning: TuningMethod

    def run(self) -> TaskResult:
        """Return each input's importance for the whole source, then for each resample."""
        dataset = self.dataset.select_fittable_rows()
        fitted = self.learner.fit(dataset, self.seed, self.tuning)
        importances = [compute_shap_values(fitted, dataset).abs().mean().to_dict()]
        clusters = select_clusters(dataset.group, dataset.replicate)[0]
        rows_by_cluster = list(pd.Series(clusters).groupby(clusters).indices.values())
        rng = np.random.default_rng(self.seed)
        for _ in range(RANKING_RESAMPLE_COUNT):
            drawn_clusters = rng.integers(len(rows_by_cluster), size=len(rows_by_cluster))
            resample = dataset.take(np.concatenate([rows_by_cluster[cluster] for cluster in drawn_clusters]))
            if (resample.inputs.nunique() > 1).any():
                refitted = self.learner.refit(resample, fitted.settings, self.seed)
                importances.append(compute_shap_values(refitted, resample).abs().mean().to_dict())
        return {"importance": importances}

    def get_cache_key(self) -> Sequence[object]:
        """Return all that the result depends on."""
        return ("ranking", self.learner.name, self.seed, self.tuning, hash_dataset(self.dataset))


def summarize_importance(
    datasets: Sequence[Dataset],
    ranking_results: Sequence[TaskResult],
    held_out_shap: Sequence[tuple[int, dict[str, float]]],
) -> FeatureImportance:
    """Combine the `ranking_results` of `datasets` with the importance on held-out rows.

    `held_out_shap` holds, for each fold, its number of test rows and each input's summed absolute value.
    """
    test_row_count = sum(row_count for row_count, _ in held_out_shap)
    mean_shap = pd.DataFrame([sums for _, sums in held_out_shap]).sum() / test_row_count
    held_out = mean_shap.sort_values(ascending=False).rename_axis("input").reset_index(name="importance")

    importances_by_source = [pd.DataFrame(result["importance"]) for result in ranking_results]
    input_names = list(dict.fromkeys(name for frame in importances_by_source for name in frame))
    rank_tables = []
    agreements = []
    source_rankings = []
    for dataset, frame in zip(datasets, importances_by_source, strict=True):
        # The first row is the whole source, and the others are its resamples.
        importances = frame.reindex(columns=input_names).fillna(0)
        ranks = importances.rank(axis=1, ascending=False).to_numpy()
        rank_low, rank_high = np.quantile(ranks[1:], RANGE_QUANTILES, axis=0, method="nearest")
        columns = {
            "data": dataset.name,
            "input": input_names,
            "importance": importances.iloc[0].to_numpy(),
            "rank": ranks[0],
            "rank_low": rank_low,
            "rank_high": rank_high,
        }
        rank_tables.append(pd.DataFrame(columns).sort_values("rank"))
        cluster_kind = select_clusters(dataset.group, dataset.replicate)[1]
        agreements.append(
            _compare_rankings(f"{dataset.name} and draws of its {cluster_kind}", ranks[0], ranks[1:])
        )
        source_rankings.append(ranks[0])
    if len(datasets) > 1:
        label = " and ".join(dataset.name for dataset in datasets)
        agreements.insert(0, _compare_rankings(label, source_rankings[0], np.array(source_rankings[1:])))
    return FeatureImportance(held_out, pd.concat(rank_tables, ignore_index=True), pd.DataFrame(agreements))


def _compare_rankings(label: str, reference: FloatArray, rankings: FloatArray) -> dict[str, object]:
    """Return how well the rows of `rankings` agree with `reference`, as a row of the stability table."""
    # A correlation is undefined where all inputs tie.
    comparable = [ranking for ranking in rankings if np.ptp(ranking) > 0 and np.ptp(reference) > 0]
    spearman = [np.corrcoef(reference, ranking)[0, 1] for ranking in comparable]
    kendall = [kendalltau(reference, ranking).statistic for ranking in comparable]
    top_count = min(MAX_TOP_INPUTS, max(1, len(reference) // 2))
    shared_top_counts = ((rankings <= top_count) & (reference <= top_count)).sum(axis=1)
    return {
        "between": label,
        **_summarize_correlations(spearman).to_record("spearman"),
        **_summarize_correlations(kendall).to_record("kendall"),
        "leading": top_count,
        "leading_shared": float(np.median(shared_top_counts)),
    }


def _summarize_correlations(correlations: Sequence[float]) -> ScoreEstimate:
    """Return the median of `correlations`, and their range if there are several."""
    if len(correlations) <= 1:
        return ScoreEstimate(float(correlations[0]) if correlations else np.nan, np.nan, np.nan)
    low, high = np.quantile(correlations, RANGE_QUANTILES)
    return ScoreEstimate(float(np.median(correlations)), float(low), float(high))
