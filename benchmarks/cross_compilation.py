"""Fit on one compilation, and predict the studies that only another compilation has, in both directions.

Usage: python -m benchmarks.cross_compilation [FIELD ...]
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

import frpcurate as fc
from benchmarks.fields import DATABASES_BY_FIELD, certify_sources, print_markdown_table
from benchmarks.measure import SHARED_DIRECTORY
from frpcurate.comparison.merging import merge_sources
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.evaluation.metrics import INTERVAL_MISS_PENALTY

FIELDS = ("punching", "frp-flexure", "cfst")
LEARNERS = ("recommended", "hierarchical")
# The least acceptable coverage of the 90% prediction intervals of `recommended`, in each direction.
MIN_COVERAGE = 0.85


def list_directions(field: str) -> Iterator[tuple[str, fc.Certified, pd.DataFrame]]:
    """Yield a label, the training data and the other compilation's unshared studies, for both directions."""
    sources = certify_sources(field)
    groups = dict(zip(sources, merge_sources(list(sources.values())).groups, strict=True))
    for train, test in (tuple(sources), tuple(reversed(sources))):
        is_unshared = ~np.isin(groups[test], groups[train])
        yield f"{train} to {test}", sources[train], sources[test].table[is_unshared]


def score_model(model: fc.Model, tests: pd.DataFrame) -> dict[str, float]:
    """Return the log RMSE of `model` on `tests`, and the coverage and interval score of its 90% bounds."""
    dataset = Dataset.from_frame(tests, model.dataset.schema).select_fittable_rows()
    predictions = model.predict_dataset(dataset.mask_target())
    predicted, lower, upper = np.log(predictions[["predicted", "lower", "upper"]].to_numpy().T)
    measured = dataset.response
    miss_distance = np.maximum(lower - measured, 0) + np.maximum(measured - upper, 0)
    return {
        "Log RMSE": np.sqrt(np.nanmean((predicted - measured) ** 2)),
        "Coverage": np.mean(miss_distance == 0),
        "Interval score": np.nanmean(upper - lower + INTERVAL_MISS_PENALTY * miss_distance),
    }


def main() -> None:
    """Print the scores of each direction and learner as a Markdown table, and whether the target is met."""
    if not SHARED_DIRECTORY.is_dir():
        sys.exit(f"The public databases are not in {SHARED_DIRECTORY}.")
    fields = [field for field in sys.argv[1:] if field in DATABASES_BY_FIELD] or FIELDS
    table = pd.DataFrame(
        {"Direction": label, "Tests": len(tests), "Studies": tests["group"].nunique(), "Learner": learner}
        | score_model(fc.fit(data, learner), tests)
        for field in fields
        for label, data, tests in list_directions(field)
        for learner in LEARNERS
    )
    print_markdown_table(table.round(3))
    mean_scores = table.groupby("Learner")["Interval score"].mean()
    min_coverage = table.loc[table["Learner"] == "recommended", "Coverage"].min()
    print(f"\nLeast coverage of recommended: {min_coverage:.1%} (target: {MIN_COVERAGE:.0%}).")
    print("Mean interval score: {recommended:.3f}; hierarchical: {hierarchical:.3f}.".format_map(mean_scores))


if __name__ == "__main__":
    main()
