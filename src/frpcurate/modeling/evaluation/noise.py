"""The noise floor: the scatter between tests with identical inputs, which no model can remove."""

from collections.abc import Sequence

import pandas as pd

from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.curation.reconciliation.replicates import ReplicateStatistics
from frpcurate.modeling.dataset import Dataset

NOISE_COLUMNS = ["data", "tests", "distinct", "rmse", "log_rmse"]


def estimate_noise_floor(
    sources: Sequence[CertifiedData], datasets: Sequence[Dataset], *, is_subset: bool = False
) -> pd.DataFrame:
    """Return the pooled standard deviation within replicate sets, for each of `sources` that has any.

    `is_subset` says that `datasets` have only the rows that a condition selects.
    """
    records = [
        {
            "data": dataset.name,
            "tests": scatter.test_count,
            "distinct": scatter.distinct_count,
            "rmse": scatter.sd,
            "log_rmse": scatter.log_sd,
        }
        for source, dataset in zip(sources, datasets, strict=True)
        if (scatter := _compute_replicate_scatter(source, dataset, is_subset))
    ]
    return pd.DataFrame(records, columns=NOISE_COLUMNS).astype({"rmse": float, "log_rmse": float})


def _compute_replicate_scatter(
    source: CertifiedData, dataset: Dataset, is_subset: bool
) -> ReplicateStatistics | None:
    """Return the scatter of the replicates that the audit of `source` reduced, or else of `dataset`."""
    reduced = source.audit.replicates
    # The audit's statistics describe its own target, over all of its rows.
    is_whole_source = dataset.schema.target == source.schema.target and not is_subset
    if reduced and reduced.sd is not None and is_whole_source:
        return reduced
    # Rows with the same inputs and the same result are duplicates, and say nothing about scatter.
    tests = pd.DataFrame({"replicate": dataset.replicate, "target": dataset.target}).drop_duplicates()
    return (
        ReplicateStatistics.from_results(tests["target"], tests["replicate"])
        if tests["replicate"].duplicated().any()
        else None
    )
