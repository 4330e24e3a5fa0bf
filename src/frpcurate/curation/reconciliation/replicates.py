"""Reduction of tests with identical inputs to one row, and the statistics of their scatter."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from frpcurate.config.rules import ReplicatesRule
from frpcurate.config.schema import Schema
from frpcurate.core.arrays import IndexArray
from frpcurate.curation.reconciliation.formulas import compute_formulas
from frpcurate.curation.reconciliation.ledger import Ledger


@dataclass(frozen=True)
class ReplicateStatistics:
    """The scatter between replicates, which is a lower bound on the error of any model."""

    test_count: int
    distinct_count: int
    sd: float | None
    """The pooled standard deviation of the target within groups of replicates."""
    log_sd: float | None
    """The same for its logarithm."""

    @classmethod
    def from_results(cls, results: pd.Series, group_ids: pd.Series) -> ReplicateStatistics:
        """Compute the statistics of the test `results`, of which replicates have equal `group_ids`."""
        log_results = np.log(results.where(results > 0))
        return cls(
            test_count=len(results),
            distinct_count=int(group_ids.nunique()),
            sd=_compute_pooled_std(results, group_ids),
            log_sd=_compute_pooled_std(log_results, group_ids),
        )


def _compute_pooled_std(values: pd.Series, group_ids: pd.Series) -> float | None:
    """Return the standard deviation of `values` within `group_ids`, or None if no group has two values."""
    degrees_of_freedom = values.count() - group_ids[values.notna()].nunique()
    if not degrees_of_freedom:
        return None
    deviations = values - values.groupby(group_ids).transform("mean")
    return float(np.sqrt((deviations**2).sum() / degrees_of_freedom))


def reduce_replicates(
    rule: ReplicatesRule, schema: Schema, ledger: Ledger, rows: IndexArray
) -> ReplicateStatistics:
    """Keep the first of each group of replicates among `rows` of `ledger`, and exclude the others."""
    tests = ledger.frame.iloc[rows]
    group_ids = tests.groupby(["study", *schema.inputs], dropna=False).ngroup()
    results = tests[schema.target]
    is_first = ~group_ids.duplicated().to_numpy()
    if rule.keep == "mean":
        means = results.groupby(group_ids).transform("mean").to_numpy()
        reason = f"{rule.why}, with their mean result"
        ledger.set_values(schema.target, rows[is_first], means[is_first], "replicates", reason)
        compute_formulas(ledger, rows[is_first], [schema.target])
    ledger.exclude_rows(rows[~is_first], "replicates", rule.why)
    return ReplicateStatistics.from_results(results, group_ids)
