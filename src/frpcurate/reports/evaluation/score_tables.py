"""Build the tables of scores in an evaluation report."""

from collections.abc import Sequence
from itertools import product

import pandas as pd

from frpcurate.modeling.evaluation.cases import BEFORE_TEST, CASE_COLUMNS, EvaluationCase
from frpcurate.modeling.evaluation.results import EvaluationResults, select_case_rows
from frpcurate.reports.evaluation.exhibits import ExhibitTable
from frpcurate.reports.evaluation.formatting import (
    INTERVAL_NOTE,
    MODEL_ERROR_SCORES,
    format_case_label,
    format_case_labels,
    format_estimate,
    format_estimate_columns,
    format_hyperparameter,
    format_score,
    format_score_label,
    list_estimate_columns,
)

# With more score columns than this, a table has one row group for each score.
MAX_SCORE_COLUMNS = 9
COUNT_LABELS = frozendict(
    n="n",
    n_ratio="n",
    n_zero="Zero predictions",
    n_unpredicted="Not predicted",
    n_impossible="Impossible values",
    where="Range",
)
SPLIT_STATISTIC_LABELS = frozendict(first="first split", min="minimum", median="median", max="maximum")
NOT_SIGNIFICANT = "not significant"


def build_regime_table(
    results: EvaluationResults, name: str, title: str, metrics: Sequence[str], note: str
) -> ExhibitTable:
    """Build a table of `metrics` with a row for each learner and a column for each scored case."""
    cases = results.scored_cases
    data = select_case_rows(results.metrics, *cases)
    records = {
        (EvaluationCase(*(record[column] for column in CASE_COLUMNS)), record["learner"]): record
        for record in data.to_dict("records")
    }
    learners = list(results.protocol.learners)
    case_labels = {case: format_case_label(results, case) for case in cases}
    is_grouped_by_score = len(cases) * len(metrics) > MAX_SCORE_COLUMNS

    rows: dict[tuple[str, ...], dict[str, object]] = {}
    for metric, learner, case in product(metrics, learners, cases):
        score_label = format_score_label(results, metric)
        estimate = format_estimate(records[case, learner], metric)
        if is_grouped_by_score:
            row = rows.setdefault((score_label, learner), {"Metric": score_label, "Model": learner})
            row[case_labels[case]] = estimate
        else:
            row = rows.setdefault((learner,), {"Model": learner})
            row[f"{score_label}, {case_labels[case]}"] = estimate

    row_counts = [f"{records[case, learners[0]]['n']:,} ({case_labels[case]})" for case in cases]
    return ExhibitTable(
        name,
        title,
        data[[*CASE_COLUMNS, "learner", "n", "n_log", "n_ratio", *list_estimate_columns(metrics)]],
        pd.DataFrame(rows.values()),
        f"{note} {INTERVAL_NOTE} Specimens tested: {'; '.join(row_counts)}.",
        group_column="Metric" if is_grouped_by_score else None,
        latex_layout=build_learner_table(results, name, title, data, metrics, note=note),
    )


def build_learner_table(
    results: EvaluationResults,
    name: str,
    title: str,
    data: pd.DataFrame,
    metrics: Sequence[str],
    counts: Sequence[str] = ("n",),
    note: str = "",
    *,
    is_collapsed: bool = False,
) -> ExhibitTable:
    """Build a table of the `counts` and `metrics` columns of `data`, with a row group for each case."""
    cells = pd.DataFrame(
        {"Validation scheme": format_case_labels(results, data), "Model": data["learner"].tolist()}
        | {COUNT_LABELS[count]: data[count].map(str).tolist() for count in counts}
        | format_estimate_columns(results, data, metrics)
    )
    columns = [*CASE_COLUMNS, "learner", *counts, *list_estimate_columns(metrics)]
    note = f"{note} {INTERVAL_NOTE}".strip()
    stub_count = 2 if "where" in counts else 1
    return ExhibitTable(
        name, title, data[columns], cells, note, "Validation scheme", is_collapsed, stub_count=stub_count
    )


def build_group_table(results: EvaluationResults) -> ExhibitTable:
    """Build the table of the headline scores, with a row group for each level of the column `by`."""
    data = select_case_rows(results.group_scores, results.headline).sort_values("level", kind="stable")
    metrics = [results.ranking_metric, *MODEL_ERROR_SCORES]
    cells = pd.DataFrame(
        {
            "Level": (data["by"] + " = " + data["level"]).tolist(),
            "Model": data["learner"].tolist(),
            "n": (data["n"] - data["n_unpredicted"]).map(str).tolist(),
            "Studies": data["groups"].map(str).tolist(),
        }
        | format_estimate_columns(results, data, metrics)
    )
    columns = [*CASE_COLUMNS, "learner", "by", "level", "n", "groups", *list_estimate_columns(metrics)]
    title = f"Accuracy by {results.selection.by} ({format_case_label(results, results.headline)})"
    note = f"Each model was fitted to all categories together. {INTERVAL_NOTE}"
    return ExhibitTable("scores-by", title, data[columns], cells, note, "Level")


def build_learner_comparison_table(results: EvaluationResults, *, is_headline: bool) -> ExhibitTable:
    """Build the table of each learner's gap to the best, in the headline case or else in all other cases."""
    headline_rows = select_case_rows(results.rivals, results.headline)
    data = headline_rows if is_headline else results.rivals.drop(headline_rows.index)
    rows = []
    for case_label, record in zip(format_case_labels(results, data), data.to_dict("records"), strict=True):
        score_label = format_score_label(results, record["metric"])
        omitted = f" ({record['left_out']} omitted)" if record["left_out"] else ""
        direction = "worse" if record["gap"] > 0 else "better"
        rows.append(
            {
                "Validation scheme": f"{case_label}; {score_label} relative to {record['best']}",
                "Model": record["learner"],
                "Difference": format_estimate(record, "gap", record["metric"]),
                "n": f"{record['n']}{omitted}",
                "Result": direction if record["told_apart"] else NOT_SIGNIFICANT,
            }
        )
    note = (
        "Paired differences on the same specimens, with 95% bootstrap confidence intervals. A difference is "
        "significant if its interval excludes zero. Specimens without a prediction, or without a logarithm "
        "of the measured value, are omitted."
    )
    name = "learners-compared"
    title = "Difference in error between each model and the best one"
    if not is_headline:
        name += "-elsewhere"
        title += " under the other validation schemes"
    return ExhibitTable(
        name, title, data, pd.DataFrame(rows), note, "Validation scheme", is_collapsed=not is_headline
    )


def build_contrast_table(
    results: EvaluationResults, question: str, title: str, before_label: str, after_label: str
) -> ExhibitTable:
    """Build the table of each learner's scores before and after the change of protocol in `question`."""
    data = results.contrasts[results.contrasts["question"] == question]
    if question == "grouping":
        data = data[~data["learner"].isin(results.protocol.equation_names)]
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for record in data.to_dict("records"):
        metric = record["metric"]
        score_label = format_score_label(results, metric)
        data_label = record["data"]
        if question == BEFORE_TEST:
            data_label = format_case_label(results, EvaluationCase(record["regime"], record["data"]))
        learner = record["learner"]
        row = rows.setdefault((data_label, learner), {"Data": data_label, "Model": learner})
        row[f"{score_label}, {before_label}"] = format_score(record["before"], metric)
        row[f"{score_label}, {after_label}"] = format_score(record["after"], metric)
        row[f"Change in {score_label}"] = format_estimate(record, "change", metric)
        if metric == results.ranking_metric:
            direction = "error increases" if record["change"] > 0 else "error decreases"
            row["Result"] = direction if record["told_apart"] else NOT_SIGNIFICANT
    note = f"{INTERVAL_NOTE} A change is significant if its interval excludes zero."
    return ExhibitTable(question, title, data, pd.DataFrame(rows.values()), note, "Data")


def build_outside_range_table(results: EvaluationResults) -> ExhibitTable:
    """Build the table of the fraction of test rows outside the training range, in each scored case."""
    scores = select_case_rows(results.metrics, *results.scored_cases).drop_duplicates(CASE_COLUMNS)
    data = scores[[*CASE_COLUMNS, "n", *list_estimate_columns(["outside"])]]
    cells = pd.DataFrame(
        {"Validation scheme": format_case_labels(results, data), "n": data["n"].map(str).tolist()}
        | format_estimate_columns(results, data, ["outside"])
    )
    return ExhibitTable(
        "outside-range", "Proportion of specimens outside the training range", data, cells, INTERVAL_NOTE
    )


def build_split_range_table(results: EvaluationResults) -> ExhibitTable:
    """Build the table of the range of each learner's scores over the splits of the repeated holdout."""
    data = results.split_ranges
    cells = data[["data", "learner"]].set_axis(["Data", "Model"], axis=1)
    for metric, (statistic, statistic_label) in product(("rmse", "r2"), SPLIT_STATISTIC_LABELS.items()):
        column_label = f"{format_score_label(results, metric)}, {statistic_label}"
        cells[column_label] = [format_score(value, metric) for value in data[f"{metric}_{statistic}"]]
    title = f"Test-set accuracy over {results.protocol.repeats} random splits"
    return ExhibitTable("holdout-swing", title, data, cells, group_column="Data")


def build_noise_floor_table(results: EvaluationResults) -> ExhibitTable:
    """Build the table of the standard deviation within replicate sets."""
    data = results.noise
    cells = (
        data[["data", "tests", "distinct"]]
        .set_axis(["Data", "Tests", "Distinct specimens"], axis=1)
        .astype(str)
    )
    for metric in dict.fromkeys(["rmse", results.ranking_metric]):
        cells[format_score_label(results, metric)] = [format_score(value, metric) for value in data[metric]]
    note = "Pooled standard deviation within sets of nominally identical specimens of one study."
    return ExhibitTable("noise-floor", "Scatter of replicate tests", data, cells, note)


def build_equation_warning_table(results: EvaluationResults) -> ExhibitTable:
    """Build the table of how many specimens each warning of a design equation concerns."""
    data = results.equation_warnings
    cells = data[["data", "learner", "caution"]].set_axis(["Data", "Equation", "Condition"], axis=1)
    cells["Specimens"] = [
        f"{count} of {total}" for count, total in zip(data["count"], data["n"], strict=True)
    ]
    title = "Specimens with zero predicted capacity or outside the scope of an equation"
    return ExhibitTable("equation-cautions", title, data, cells, group_column="Data")


def build_hyperparameter_table(results: EvaluationResults) -> ExhibitTable:
    """Build the table of the tuned hyperparameters: of the headline case, or of all cases in the CSV file."""
    fold_label = "Split" if results.headline.regime.startswith("holdout") else "Fold"
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for record in select_case_rows(results.settings, results.headline).to_dict("records"):
        learner = record["learner"]
        setting = record["setting"]
        row = rows.setdefault((learner, setting), {"Model": learner, "Hyperparameter": setting})
        row[f"{fold_label} {record['fold']}"] = format_hyperparameter(record["value"])
    title = f"Selected hyperparameters ({format_case_label(results, results.headline)})"
    return ExhibitTable(
        "settings", title, results.settings, pd.DataFrame(rows.values()), group_column="Model"
    )
