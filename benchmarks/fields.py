"""Compare random with grouped cross-validation, and score `recommended`, on real data from five fields.

Usage: python -m benchmarks.fields [--apart]
A field's databases are merged, or with --apart scored separately. All fields use the default options.
"""

import sys
from collections.abc import Iterator

import pandas as pd

import frpcurate as fc
from benchmarks.measure import SHARED_DIRECTORY

# Maps each field to its bundled rule files, and each rule file to its database file.
DATABASES_BY_FIELD = {
    "frp-shear": {"yang-shear": "yang.xlsx"},
    "frp-bond": {"li-bond": "li.xlsx", "v4-bond": "v4-utf8.csv"},
    "punching": {"aci445": "aci445.xlsx", "siburg": "siburg.xlsx"},
    "frp-flexure": {"yang-flexure": "yang.xlsx", "njfu": "njfu.xlsx"},
    "cfst": {"denavit-circular": "denavit-circular.csv", "thai-circular": "thai.xlsx"},
}
# The target range for the observed coverage of the 90% prediction intervals.
MIN_COVERAGE = 0.87
MAX_COVERAGE = 0.94


def certify_sources(field: str) -> dict[str, fc.Certified]:
    """Return the certified data of each database of `field`, by the name of its rule file."""
    return {
        rules: fc.audit(SHARED_DIRECTORY / "real" / field / file_name, rules=rules).certify(quarantine=True)
        for rules, file_name in DATABASES_BY_FIELD[field].items()
    }


def print_markdown_table(table: pd.DataFrame) -> None:
    """Print `table` in Markdown, without its index."""
    separator = ["---"] * len(table.columns)
    for cells in (table.columns, separator, *table.to_numpy(str)):
        print(f"| {' | '.join(cells)} |")


def load_datasets(*, merge_sources: bool) -> Iterator[tuple[str, fc.Certified]]:
    """Yield a name and certified data for each field if `merge_sources`, else for each database."""
    for field in DATABASES_BY_FIELD:
        sources = certify_sources(field)
        if not merge_sources:
            yield from sources.items()
        elif len(sources) > 1:
            yield field, fc.merge(*sources.values())
        else:
            yield field, next(iter(sources.values()))


def compute_metrics(data: fc.Certified, regime: str, learners: list[str]) -> pd.DataFrame:
    """Evaluate `learners` on `data` under `regime`, and return the metrics indexed by learner."""
    metrics = fc.evaluate(data, regimes=[regime], learners=learners).metrics
    return metrics[metrics["regime"] == regime].drop_duplicates("learner").set_index("learner")


def score_dataset(data: fc.Certified) -> dict[str, object]:
    """Evaluate XGBoost, `recommended` and the design equations on `data`. Return a formatted table row."""
    equations = list(data.schema.model.equations)
    random_rmse = compute_metrics(data, "random", ["xgboost"])["log_rmse"]
    grouped_metrics = compute_metrics(data, "grouped", ["xgboost", "recommended", *equations])
    grouped_rmse = grouped_metrics["log_rmse"]
    recommended = grouped_metrics.loc["recommended"]
    best_equation = min(equations, key=grouped_rmse.get, default=None)
    is_accurate = grouped_rmse["recommended"] <= grouped_rmse["xgboost"]
    is_calibrated = MIN_COVERAGE <= recommended["coverage_90"] <= MAX_COVERAGE
    return {
        "Tests": f"{recommended['n']:,}",
        "Studies": recommended["groups"],
        "XGBoost, random": f"{random_rmse['xgboost']:.3f}",
        "XGBoost, by study": f"{grouped_rmse['xgboost']:.3f}",
        "Best equation": f"{grouped_rmse[best_equation]:.3f} ({best_equation})" if best_equation else "none",
        "recommended, by study": f"{grouped_rmse['recommended']:.3f}",
        "Coverage": f"{recommended['coverage_90']:.1%}",
        "Width": f"x{recommended['width']:.2f}",
        "Target met": "yes" if is_accurate and is_calibrated else "NO",
    }


def main() -> None:
    """Print the scores of each dataset as a Markdown table."""
    if not SHARED_DIRECTORY.is_dir():
        sys.exit(f"The public databases are not in {SHARED_DIRECTORY}.")
    datasets = load_datasets(merge_sources="--apart" not in sys.argv)
    table = pd.DataFrame([{"Data": name} | score_dataset(data) for name, data in datasets])
    print("Log RMSE over five folds, seed 0; coverage and median width of the 90% bounds of `recommended`.\n")
    print_markdown_table(table)


if __name__ == "__main__":
    main()
