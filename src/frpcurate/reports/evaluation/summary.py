"""Summarize the accuracy to expect, for the report page and for the terminal."""

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from frpcurate.core.text import join_names, pluralize
from frpcurate.modeling.evaluation.cases import BEFORE_TEST
from frpcurate.modeling.evaluation.results import EvaluationResults, select_case_rows
from frpcurate.reports.evaluation.formatting import (
    MODEL_ERROR_SCORES,
    SCORE_LABELS,
    ScoreRecord,
    append_target_unit,
    format_case_label,
    format_estimate,
    format_score,
    format_score_label,
)
from frpcurate.reports.page import (
    render_bullet_list,
    render_heading,
    render_paragraph,
    render_status_banner,
)

TERMINAL_WIDTH = 130
# The regimes that estimate the accuracy on a new study.
NEW_STUDY_REGIMES = frozenset({"pooled", "grouped"})
# The end of the sentence on confidence intervals, by the kind of cluster that was resampled.
CLUSTER_DESCRIPTIONS = frozendict(
    studies="studies. With fewer than five studies, specimens are resampled instead.",
    specimens="specimens, because there are too few studies. They omit between-study variability.",
)


def build_summary_section(results: EvaluationResults) -> Iterator[Markup]:
    """Yield the headline score, the main findings and the notes of `results`."""
    best = results.best
    is_by_study = results.headline.regime in NEW_STUDY_REGIMES and best["resampled"] == "studies"
    is_reliable = is_by_study and best["r2_low"] > 0
    yield render_status_banner(
        _describe_scope(results), _describe_accuracy(results), "good" if is_reliable else "caution"
    )
    yield render_bullet_list(_list_findings(results))
    yield render_paragraph(
        "Ranges are 95% confidence intervals from a bootstrap of " + CLUSTER_DESCRIPTIONS[best["resampled"]]
    )
    if results.notes:
        yield render_heading("Notes")
        yield render_bullet_list(results.notes)


def format_terminal_summary(results: EvaluationResults) -> Iterator[str]:
    """Yield the ranking error of each learner in each scored case, the headline score and the notes."""
    metric = results.ranking_metric
    errors_by_case = {
        format_case_label(results, case): [
            format_score(error, metric) for error in select_case_rows(results.metrics, case)[metric]
        ]
        for case in results.scored_cases
    }
    table = pd.DataFrame.from_dict(errors_by_case, orient="index", columns=list(results.protocol.learners))
    yield table.rename_axis(columns=format_score_label(results, metric)).to_string(line_width=TERMINAL_WIDTH)
    if results.selection.by:
        group_scores = select_case_rows(results.group_scores, results.headline)
        table = group_scores.pivot(index="level", columns="learner", values=metric)[list(table.columns)]
        table = table.map(format_score, metric=metric).rename_axis(index=results.selection.by, columns=None)
        yield table.to_string(line_width=TERMINAL_WIDTH)
    for scores in select_case_rows(results.metrics, results.headline).query("equation").to_dict("records"):
        if format_score(scores["test_ratio_cov"]):
            yield _describe_model_error(scores)
        yield from _describe_missing_predictions(results, scores)
    yield f"{_describe_scope(results)} {_describe_accuracy(results)}".replace("R²", "R2")
    yield from results.notes


def _describe_scope(results: EvaluationResults) -> str:
    """Return the phrase that states which tests the headline score applies to."""
    headline = results.headline
    if headline.regime == "transfer":
        return f"From {headline.data}:"
    if headline.regime not in NEW_STUDY_REGIMES:
        return "On further tests of the same studies (errors on a new study may be much larger):"
    if results.best["resampled"] == "studies":
        return "On a new study:"
    return f"On a new study, estimated from only {results.best['groups']} studies:"


def _describe_accuracy(results: EvaluationResults) -> str:
    """Return the sentences on the error quantiles and scores of the best learner in the headline case."""
    best = results.best
    errors = [format_score(error, "rmse") for error in results.error_quantiles.loc[best["learner"]]]
    if not errors[0]:
        return f"{best['learner']} could predict none of these specimens."
    if results.schema.model.transform == "log":
        errors = [f"a factor of {error}" if error[0].isdigit() else "no finite factor" for error in errors]
    else:
        errors = [append_target_unit(results, error) for error in errors]
    median_error, upper_decile_error = errors
    r2 = format_estimate(best, "r2") if format_score(best["r2"]) else "undefined"
    return (
        f"{best['learner']} predicts {results.schema.target} within {median_error} for 50% of the "
        f"specimens, and within {upper_decile_error} for 90%. Its "
        f"{_describe_ranking_error(results, best)}, and its R² is {r2}."
    )


def _describe_ranking_error(results: EvaluationResults, scores: ScoreRecord) -> str:
    """Return the ranking metric of `scores` as a clause, such as "log RMSE is 0.61"."""
    metric = results.ranking_metric
    estimate = format_estimate(scores, metric)
    value = append_target_unit(results, estimate) if metric == "rmse" else estimate
    return f"{SCORE_LABELS[metric]} is {value}"


def _list_findings(results: EvaluationResults) -> Iterator[str]:
    """Yield a statement for each finding that qualifies the headline score."""
    best = results.best
    if best["r2_low"] <= 0:
        yield "The confidence interval of R² reaches zero: it is not significantly better than the mean."
    if best["n_ratio"]:
        fraction = format_estimate(best, "unconservative")
        yield f"Its prediction exceeds the measured value for {fraction} of the specimens."
    if format_score(best["coverage_90"]):
        yield f"Its 90% prediction intervals cover {format_estimate(best, 'coverage_90')} of the tests."
    yield from _describe_ranking(results)
    yield from _describe_optimism_bias(results)
    yield from _describe_equations(results)

    before_test_scores = select_case_rows(results.metrics, results.headline._replace(inputs=BEFORE_TEST))
    for scores in before_test_scores.query("best").to_dict("records"):
        yield (
            f"These results use {join_names(results.post_test_inputs)}, which cannot be known before the "
            f"test. With the other inputs alone, {scores['learner']} is the most accurate: its "
            f"{_describe_ranking_error(results, scores)}."
        )
    for noise in results.noise.dropna(subset=results.ranking_metric).to_dict("records"):
        repeats = pluralize(noise["tests"] - noise["distinct"], "replicate")
        yield (
            f"Among nominally identical specimens ({repeats} in {noise['data']}), the "
            f"{_describe_ranking_error(results, noise)}. This is a lower bound on any model's error for them."
        )


def _describe_equations(results: EvaluationResults) -> Iterator[str]:
    """Yield the headline scores of each design equation."""
    equation_scores = select_case_rows(results.metrics, results.headline).query("equation")
    for scores in equation_scores.dropna(subset=results.ranking_metric).to_dict("records"):
        r2 = format_score(scores["r2"], "r2") or "undefined"
        error = _describe_ranking_error(results, scores)
        sentence = f"For the design equation {scores['learner']}, R² is {r2}, and the {error}."
        yield " ".join([sentence, *_describe_missing_predictions(results, scores)])


def _describe_model_error(scores: ScoreRecord) -> str:
    """Return a sentence on the statistics of test over predicted in `scores`."""
    mean, cov, fractile, unconservative = (format_score(scores[name], name) for name in MODEL_ERROR_SCORES)
    return (
        f"{scores['learner']}, test/predicted: mean {mean}, CoV {cov}, 5% fractile {fractile}; "
        f"{unconservative} unconservative."
    )


def _describe_missing_predictions(results: EvaluationResults, scores: ScoreRecord) -> Iterator[str]:
    """Yield how many specimens the equation with `scores` gives zero for, and how many it cannot compute."""
    learner = scores["learner"]
    if scores["n_zero"]:
        effect = (
            ", taken as 1% of the measured value in its log RMSE"
            if results.ranking_metric == "log_rmse"
            else ""
        )
        yield f"{learner} gives zero for {pluralize(scores['n_zero'], 'specimen')}{effect}."
    if scores["n_unpredicted"]:
        yield f"{learner} cannot be computed for {pluralize(scores['n_unpredicted'], 'specimen')}."


def _describe_ranking(results: EvaluationResults) -> Iterator[str]:
    """Yield which learner has the least error, and which others do not differ from it significantly."""
    comparisons = select_case_rows(results.rivals, results.headline)
    comparisons = comparisons[comparisons["metric"] == results.ranking_metric]
    if comparisons.empty:
        return
    best_learner = comparisons["best"].iloc[0]
    if best_learner in results.protocol.equation_names:
        best_learner = f"the design equation {best_learner}"
    if tied_learners := comparisons.loc[~comparisons["told_apart"], "learner"].tolist():
        significance = f"but its difference from {join_names(tied_learners)} is not significant"
    else:
        significance = "and its difference from every other model is significant"
    yield f"The lowest error is that of {best_learner}, {significance}."
    if not results.best["equation"] and len(results.protocol.fitted_learner_names) > 1:
        yield "The best model was selected on these specimens, so its estimated error is slightly optimistic."


def _describe_optimism_bias(results: EvaluationResults) -> Iterator[str]:
    """Yield, for random splits and for naive pooling, the learner whose error they understate most."""
    metric = results.ranking_metric
    score_label = format_score_label(results, metric)
    contrasts = results.contrasts[results.contrasts["learner"].isin(results.protocol.fitted_learner_names)]
    changes = contrasts[contrasts["metric"] == metric].dropna(subset="change").sort_values("change")
    for record in changes.query("question == 'grouping' and change > 0").tail(1).to_dict("records"):
        yield (
            f"Random cross-validation is most optimistic for {record['learner']}: on {record['data']} its "
            f"{score_label} is {format_score(record['before'], metric)} with random folds, and "
            f"{format_score(record['after'], metric)} with folds grouped by study."
        )
    for record in changes.query("question == 'naive-pooling' and change < 0").head(1).to_dict("records"):
        yield (
            f"Pooling the databases without merging is most optimistic for {record['learner']}: its "
            f"{score_label} would be {format_score(record['after'], metric)} instead of "
            f"{format_score(record['before'], metric)}."
        )
