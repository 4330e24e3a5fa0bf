"""Measure the accuracy of layout inference, and the fraction of each public database that is certified.

Requires the public databases and their model-generated labels in ../shared.
"""

import time

import numpy as np
import pandas as pd

import frpcurate as fc
from benchmarks.measure import SHARED_DIRECTORY
from frpcurate.curation.loading import read_table

# Maps each bundled rule file to its database, relative to the directory of public databases.
RULE_FILES = {
    "li-bond": "frp-bond/li.xlsx",
    "v4-bond": "frp-bond/v4-legacy-encoding.csv",
    "aci445": "punching/aci445.xlsx",
    "siburg": "punching/siburg.xlsx",
    "yang-flexure": "frp-flexure/yang.xlsx",
    "njfu": "frp-flexure/njfu.xlsx",
    "denavit-circular": "cfst/denavit-circular.csv",
    "thai-circular": "cfst/thai.xlsx",
}


def score_inferred_groups(table: pd.DataFrame) -> dict[str, float]:
    """Infer study groups from the numeric columns of `table`. Return their B-cubed precision and recall."""
    table = table[table.study.notna()]
    values = table.drop(columns="row").select_dtypes("number")
    inferred_studies = read_table(values).reconciled.table.frame.study
    labels = pd.DataFrame({"expected": table.study.to_numpy(), "inferred": inferred_studies})
    intersection_sizes = labels.groupby(["expected", "inferred"]).expected.transform("size")
    inferred_sizes = labels.groupby("inferred").expected.transform("size")
    expected_sizes = labels.groupby("expected").expected.transform("size")
    return {
        "precision": np.mean(intersection_sizes / inferred_sizes),
        "recall": np.mean(intersection_sizes / expected_sizes),
    }


def score_layout(relative_path: str, sheet_labels: pd.DataFrame) -> dict[str, object]:
    """Read the database at `relative_path` with no options, and score its layout against `sheet_labels`."""
    start = time.process_time()
    loaded = read_table(SHARED_DIRECTORY / "real" / relative_path)
    cpu_seconds = time.process_time() - start
    table = loaded.reconciled.table.frame
    actual_rows = {sheet: (rows.min(), rows.max(), len(rows)) for sheet, rows in table.groupby("sheet").row}
    expected_rows = {
        label.sheet: (label.first_data_row, label.last_data_row, label.specimens)
        for label in sheet_labels.itertuples()
    }
    scores = {
        "rows correct": actual_rows == expected_rows,
        "schema": loaded.rules.value.schema_name,
        "CPU s": cpu_seconds,
    }
    if sheet_labels.study_column.iloc[0]:
        scores |= score_inferred_groups(table)
    return scores


def main() -> None:
    """Print the layout scores of each labelled file, then the certified rows for each of `RULE_FILES`."""
    labels = pd.read_csv(SHARED_DIRECTORY / "benchmarks" / "layouts.csv", keep_default_na=False)
    scores = {path: score_layout(path, sheet_labels) for path, sheet_labels in labels.groupby("file")}
    report = pd.DataFrame.from_dict(scores, orient="index")
    print(report.round(2).to_string(na_rep=""))
    print(f"{report['rows correct'].sum()} of {len(report)} files read correctly")
    print(f"Inferred groups: precision {report.precision.mean():.2f}, recall {report.recall.mean():.2f}\n")
    for rules, relative_path in RULE_FILES.items():
        summary = fc.audit(SHARED_DIRECTORY / "real" / relative_path, rules=rules, quarantine=True).summary()
        certified_count = summary["rows_certified"]
        row_count = summary["rows"]
        fraction = certified_count / row_count
        print(f"{rules:17}{certified_count:6,} of {row_count:5,} rows certified ({fraction:.1%})")


if __name__ == "__main__":
    main()
