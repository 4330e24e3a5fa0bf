"""Build the sections of an evaluation report. A section yields nothing if the results have nothing for it."""

from collections.abc import Iterator

import pandas as pd

from frpcurate.core.text import join_names, pluralize
from frpcurate.modeling.evaluation.cases import BEFORE_TEST, EvaluationCase
from frpcurate.modeling.evaluation.results import EvaluationResults, select_case_rows
from frpcurate.reports.evaluation import panel_plots, score_plots, score_tables
from frpcurate.reports.evaluation.exhibits import SectionItem
from frpcurate.reports.evaluation.formatting import (
    MODEL_ERROR_SCORES,
    REGIME_LABELS,
    append_target_unit,
    format_case_label,
)
from frpcurate.reports.formula import render_formula
from frpcurate.reports.page import render_bullet_list, render_heading, render_paragraph

REGIME_DESCRIPTIONS = frozendict(
    random="specimens are assigned to folds at random, with replicates kept together, so a study "
    "contributes to both the training and the test data",
    grouped="whole studies are held out. Studies that share a specimen are treated as one",
    transfer="the model is trained on one database and tested on the other, after specimens common to both "
    "are removed",
    pooled="the databases are merged without duplicates, and whole studies are held out",
    control="a model trained on the other specimens of the first database predicts the shared specimens, "
    "once from each database's values",
    holdout="a random 20% of the specimens is held out, which does not measure accuracy on a new study",
)


def build_accuracy_section(results: EvaluationResults) -> Iterator[SectionItem]:
    """Yield each learner's accuracy in each regime, and the comparisons between learners."""
    cases = results.scored_cases
    regimes = {case.regime for case in cases}
    yield render_bullet_list(
        f"{REGIME_LABELS[regime]} (`{regime}`): {description}."
        for regime, description in REGIME_DESCRIPTIONS.items()
        if regime in regimes
    )
    is_log_scale = results.schema.model.transform == "log"
    note = "R² is the coefficient of determination; it is negative for a model less accurate than the mean."
    if is_log_scale:
        note += " Log R² and log RMSE are computed on natural logarithms."
    incomplete_scores = select_case_rows(results.metrics, results.headline).query("n_log < n")
    if is_log_scale and len(incomplete_scores):
        counts = join_names(
            f"{row.n - row.n_log:,} for {row.learner}" for row in incomplete_scores.itertuples()
        )
        note += " They omit specimens with a measured value of zero or no prediction: "
        note += f"{counts} ({format_case_label(results, results.headline)})."
    metrics = ("r2", "log_r2", "log_rmse") if is_log_scale else ("r2", "rmse", "mae")
    yield score_tables.build_regime_table(
        results, "accuracy", "Accuracy on held-out specimens", metrics, note
    )

    learners = results.protocol.fitted_learner_names
    plotted_cases = [case for case in cases if case.is_main and case.regime != "control"]
    if learners and len(plotted_cases) > 1:
        yield score_plots.build_accuracy_figure(results, plotted_cases, learners)
        yield score_plots.build_progression_figure(results, plotted_cases, learners)
    if _has_contrast(results, "grouping"):
        title = "Effect of grouping the cross-validation folds by study"
        yield score_tables.build_contrast_table(results, "grouping", title, "random", "by study")
    if len(results.rivals):
        yield render_heading("Significance of the differences between models")
        yield score_tables.build_learner_comparison_table(results, is_headline=True)
        yield score_tables.build_learner_comparison_table(results, is_headline=False)


def build_errors_section(results: EvaluationResults) -> Iterator[SectionItem]:
    """Yield the plots of the predictions, the error scores, their range over splits and the noise floor."""
    yield panel_plots.build_prediction_figure(results)
    yield panel_plots.build_residual_figure(results)
    metrics = ["squared_correlation", "r2", "rmse", "mae", "wape", "scatter_index"]
    if results.schema.model.tolerance:
        metrics.append("beyond_tolerance")
    holdout_cases = [
        EvaluationCase(regime, case.data)
        for case in results.cases
        if case.regime == "holdout"
        for regime in REGIME_LABELS
        if regime.startswith("holdout")
    ]
    cases = [case for case in dict.fromkeys([*holdout_cases, results.headline]) if case in results.cases]
    note = (
        "R² is the coefficient of determination (Nash-Sutcliffe efficiency). The squared Pearson "
        "correlation is insensitive to bias. WAPE is the weighted absolute percentage error, "
        "Σ|error|/Σ|test|. The scatter index is the RMSE divided by the mean measured value."
    )
    if holdout_cases:
        note += " Training-set values measure goodness of fit, not predictive accuracy."
    data = pd.concat(select_case_rows(results.metrics, case) for case in cases)
    title = "Prediction error metrics"
    yield score_tables.build_learner_table(results, "errors", title, data, metrics, note=note)
    if len(results.split_ranges):
        yield render_heading("Variability between splits")
        yield score_plots.build_split_range_figure(results)
        yield score_tables.build_split_range_table(results)
    if len(results.noise):
        yield render_heading("Repeatability of the tests")
        yield score_tables.build_noise_floor_table(results)


def build_safety_section(results: EvaluationResults) -> Iterator[SectionItem]:
    """Yield the ratios of predicted to measured, and the coverage of the prediction intervals."""
    best = results.best
    ratio_screen = results.schema.model.ratio_screen
    condition = "above zero"
    if ratio_screen:
        condition = f"at least {append_target_unit(results, f'{ratio_screen:g}')}"
    yield render_paragraph(
        "A prediction is unconservative if it exceeds the measured value. Ratio statistics use the specimens "
        f"whose measured {results.schema.target} is {condition}: {best['n_ratio']:,} of {best['n']:,} "
        f"({format_case_label(results, results.headline)}). This threshold applies to no other metric."
    )
    metrics = ["ratio_mean", "ratio_cov", "unconservative"]
    note = f"Specimens whose measured value is {condition}. CoV: coefficient of variation."
    yield score_tables.build_regime_table(results, "ratios", "Predicted-to-test ratios", metrics, note)
    note += " The mean and CoV omit predictions of zero. The 5% fractile is that of test/predicted."
    data = select_case_rows(results.metrics, results.headline)
    title = "Model error: statistics of the test-to-predicted ratio"
    yield score_tables.build_learner_table(
        results, "model-error", title, data, MODEL_ERROR_SCORES, ["n_ratio"], note
    )

    data = select_case_rows(results.metrics, *results.scored_cases).dropna(subset="coverage_90")
    if data.empty:
        return
    metrics = ["coverage_90", "coverage_95", "below_characteristic", "width", "interval_score"]
    is_log_scale = results.schema.model.transform == "log"
    width_definition = "the ratio of" if is_log_scale else "the difference between"
    note = (
        "The characteristic value is the lower limit of the 90% prediction interval, a nominal 5% fractile. "
        f"The width is {width_definition} the limits of that interval. The interval (Winkler) score adds a "
        "penalty for each test outside it; lower is better."
    )
    title = "Coverage and width of the prediction intervals"
    yield score_tables.build_learner_table(results, "coverage", title, data, metrics, note=note)


def build_equations_section(results: EvaluationResults) -> Iterator[SectionItem]:
    """Yield the scores of the design equations beside those of the best learner, and their warnings."""
    if not results.protocol.equation_names:
        return
    yield render_paragraph(
        "Design equations are not fitted, so their metrics depend only on the specimens tested. A predicted "
        "capacity of zero is included in every metric, and is taken as 1% of the measured value in the "
        "logarithmic ones."
    )
    cases = [case for case in results.scored_cases if case.regime != "control"] or results.scored_cases
    data = select_case_rows(results.metrics, *cases).query("equation or best")
    metrics = ["r2", "rmse", "ratio_median", "ratio_mean", "ratio_cov", "unconservative"]
    counts = ["n", "n_zero", *(name for name in ("n_unpredicted", "n_impossible") if data[name].any())]
    title = "Accuracy of the design equations and the best fitted model"
    yield score_plots.build_equations_figure(results, cases)
    yield score_tables.build_learner_table(results, "equations", title, data, metrics, counts)
    yield score_tables.build_equation_warning_table(results)


def build_formulas_section(results: EvaluationResults) -> Iterator[SectionItem]:
    """Yield the formula of each own equation and of `power-law`."""
    for name, formula in results.formulas.items():
        yield render_heading(name)
        if name not in results.protocol.equation_names:
            yield render_paragraph(
                "The formula is fitted to all specimens; its accuracy is estimated by refitting it in each "
                "fold. The exponents of correlated inputs should not be interpreted individually."
            )
        yield from render_formula(formula)


def build_groups_section(results: EvaluationResults) -> Iterator[SectionItem]:
    """Yield the scores for each level of the column `by`, if there is one."""
    if results.selection.by:
        yield score_tables.build_group_table(results)


def build_two_sources_section(results: EvaluationResults) -> Iterator[SectionItem]:
    """Yield the overlap of two sources, and its effect on pooling, transfer and the control."""
    overlap = results.overlap
    if not overlap:
        return
    yield render_paragraph(
        f"The two databases have {overlap['rows']:,} rows, and {pluralize(overlap['shared'], 'specimen')} "
        f"in common. The merged database has {overlap['merged']:,} rows."
    )
    if _has_contrast(results, "naive-pooling"):
        yield render_paragraph(
            f"If the databases were concatenated without merging, {overlap['leaked']:,} of the "
            f"{overlap['rows']:,} test rows would have their own study in the training data under another "
            "name. Any reduction in error below is optimism bias from this leakage."
        )
        title = "Effect of pooling the databases without removing duplicates"
        yield score_tables.build_contrast_table(results, "naive-pooling", title, "merged", "unmerged")
    if _has_contrast(results, "shared-studies"):
        yield render_paragraph(
            "After the shared specimens are removed, other specimens of the same studies can remain in both "
            "the training and the test database."
        )
        title = "Transfer to all unshared specimens and to new studies only"
        yield score_tables.build_contrast_table(results, "shared-studies", title, "all", "new studies")
    elif any(case.regime == "transfer" for case in results.cases) and results.protocol.fitted_learner_names:
        yield render_paragraph(
            "Every study is in both databases, so transfer to new studies cannot be evaluated."
        )
    if _has_contrast(results, "transcription"):
        first_source, second_source = (case.data for case in results.cases if case.matches_regime("control"))
        yield render_paragraph(
            "One model predicts the shared specimens from each database's values, so any difference is due "
            "to transcription alone."
        )
        title = "Effect of transcription differences on the shared specimens"
        yield score_tables.build_contrast_table(results, "transcription", title, first_source, second_source)


def build_extrapolation_section(results: EvaluationResults) -> Iterator[SectionItem]:
    """Yield how often test rows are outside the training range, and the scores inside and outside it."""
    yield render_paragraph(
        "A specimen is outside the training range if any numeric input is outside its range in the training "
        "data, or if its category does not occur there."
    )
    yield score_tables.build_outside_range_table(results)
    data = results.extrapolation
    cases = [case for case in results.cases if case.matches_regime("transfer")] or [results.headline]
    if (select_case_rows(data, *cases)["where"] == "outside").any():
        yield score_plots.build_extrapolation_figure(results, cases)
    if (data["where"] == "outside").any():
        metrics = ["r2", results.ranking_metric, "ratio_mean"]
        title = "Accuracy inside and outside the training range"
        yield score_tables.build_learner_table(
            results, "extrapolation", title, data, metrics, ["where", "n"], is_collapsed=True
        )


def build_post_test_inputs_section(results: EvaluationResults) -> Iterator[SectionItem]:
    """Yield the scores with and without the inputs that are measured with the result."""
    if not _has_contrast(results, BEFORE_TEST):
        return
    yield render_paragraph(
        f"These inputs are measured in the same test as {results.schema.target}, and are not available in "
        f"design: {join_names(results.post_test_inputs)}. Each model was tuned and fitted again without "
        "them, on the same folds."
    )
    title = "Accuracy with and without the inputs measured during the test"
    yield score_tables.build_contrast_table(results, BEFORE_TEST, title, "with", "without")


def build_tuning_section(results: EvaluationResults) -> Iterator[SectionItem]:
    """Yield the tuning method, the selected hyperparameters and the progress of a Bayesian search."""
    protocol = results.protocol
    if protocol.fitted_learner_names:
        method = "grid search" if protocol.tuning == "grid" else "Bayesian optimisation"
        yield render_paragraph(
            f"Hyperparameters were selected by {method} in nested cross-validation. The inner folds were "
            "grouped by study, or by replicate set where there were too few studies. Imputation and scaling "
            f"were fitted to the training data only. The random seed was {protocol.seed}."
        )
    if len(select_case_rows(results.settings, results.headline)):
        yield score_tables.build_hyperparameter_table(results)
    if protocol.tuning == "bayes" and len(results.search):
        yield panel_plots.build_search_figure(results)


def _has_contrast(results: EvaluationResults, question: str) -> bool:
    """Return whether a fitted learner was scored before and after the change of protocol in `question`."""
    contrasts = results.contrasts
    is_fitted = contrasts["learner"].isin(results.protocol.fitted_learner_names)
    return bool((is_fitted & (contrasts["question"] == question)).any())
