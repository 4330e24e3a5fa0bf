"""Build a model's card: its training data, its accuracy on held-out studies, and its domain."""

import math
from collections.abc import Iterator
from functools import partial

import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from frpcurate.config.schema import Schema
from frpcurate.modeling.evaluation.metrics import get_ranking_metric
from frpcurate.modeling.learners.hierarchical.diagnostics import PosteriorDiagnostics
from frpcurate.modeling.model import CalibratedModel
from frpcurate.reports.audit import build_audit_summary
from frpcurate.reports.evaluation.exhibits import (
    DataLabel,
    ExhibitFigure,
    ExhibitReport,
    ExhibitTable,
    SectionItem,
)
from frpcurate.reports.evaluation.formatting import (
    SCORE_LABELS,
    format_column_label,
    format_hyperparameter,
    list_estimate_columns,
)
from frpcurate.reports.figures import COLOR_PALETTE, escape_mathtext
from frpcurate.reports.formula import render_formula
from frpcurate.reports.page import (
    render_bullet_list,
    render_code_block,
    render_details,
    render_html_table,
    render_key_metrics,
    render_paragraph,
    render_status_banner,
)
from frpcurate.reports.posterior import CONVERGENCE_TITLE, build_convergence_items, build_posterior_items
from frpcurate.reports.scatter import plot_points

# The held-out predictions are thinned to at most this many for the figure.
MAX_PLOTTED_POINTS = 600
DOT_DIAMETER = 2.5
# A log axis whose limits differ by less than this factor has labels on its minor ticks.
MAX_MINOR_LABEL_RANGE = 5
SUBSET_LABELS = frozendict(
    all="All",
    inside="Inside the domain",
    outside="Outside the domain",
    posterior="All, posterior predictive intervals",
)
STUDY_COLUMN_LABELS = frozendict(
    study="Study",
    tests="Tests",
    ratio="Test/predicted",
    below="Below",
    above="Above",
    coverage="Coverage",
)
# The label and the format specification of each score of the prediction intervals.
INTERVAL_SCORE_COLUMNS = frozendict(
    coverage_90=("Coverage of 90% interval", ".1%"),
    coverage_95=("Coverage of 95% interval", ".1%"),
    below_characteristic=("Below the characteristic value", ".1%"),
    width=("Width", ".3g"),
    interval_score=("Interval score", ".3g"),
)
# The nominal fraction of tests within each bound. The characteristic value is a one-sided bound.
NOMINAL_COVERAGES = frozendict(coverage_90=0.9, coverage_95=0.95, below_characteristic=0.95)


def build_model_report(
    model: CalibratedModel,
    scores: pd.DataFrame,
    study_scores: pd.DataFrame,
    diagnostics: PosteriorDiagnostics | None,
) -> ExhibitReport:
    """Build the card of `model` from its held-out `scores`, its `study_scores` and any MCMC `diagnostics`."""
    audit_summary = build_audit_summary(model.data)
    group_name = "studies" if model.is_calibrated_by_study else "specimens"
    formula = model.formula
    items_by_section = {
        audit_summary.title: audit_summary.blocks,
        f"Accuracy on held-out {group_name}": _build_accuracy_items(model, scores, study_scores),
        "Posterior estimates": build_posterior_items(diagnostics) if diagnostics else [],
        CONVERGENCE_TITLE: build_convergence_items(diagnostics) if diagnostics else [],
        "Formula": render_formula(formula) if formula else [],
        "Applicability domain": _build_domain_items(model),
        "Use": _build_usage_items(model),
    }
    subtitle = f"{model.learner}, fitted to {len(model.dataset):,} specimens of {model.data.name}"
    label = DataLabel(model.data.synthetic, model.selection.where)
    title = f"Model of {model.dataset.schema.target}"
    return ExhibitReport.from_items(title, subtitle, items_by_section, label)


def _build_accuracy_items(
    model: CalibratedModel, scores: pd.DataFrame, study_scores: pd.DataFrame
) -> list[SectionItem]:
    """Build the section on the held-out `scores` of `model`, overall and for each study."""
    overall = scores.loc["all"]
    metric = get_ranking_metric(model.dataset.schema.model)
    group_name = "studies" if model.is_calibrated_by_study else "specimens"
    width_prefix = "\N{MULTIPLICATION SIGN}" if metric == "log_rmse" else ""
    key_metrics = {
        SCORE_LABELS[metric]: f"{overall[metric]:.3g}",
        "coverage of the 90% prediction interval": f"{overall['coverage_90']:.1%}",
        "median width of that interval": f"{width_prefix}{overall['width']:.3g}",
        "below the characteristic value (nominal: 5%)": f"{overall['below_characteristic']:.1%}",
    }
    method = (
        f"The model was tuned and refitted in {model.held_out['fold'].max()}-fold cross-validation, with "
        f"whole {group_name} held out. The prediction intervals of each fold were calibrated on the errors "
        f"of the other folds. A bootstrap of {overall['resampled']} gives a 95% confidence interval of "
        f"{overall['coverage_90_low']:.0%} to {overall['coverage_90_high']:.0%} for their coverage."
    )
    caption = (
        f"Left: predictions for held-out {group_name}, with 90% prediction intervals. "
        "Right: observed and nominal coverage, with 95% confidence intervals."
    )
    plot = partial(_plot_held_out, held_out=model.held_out, schema=model.dataset.schema, scores=scores)
    study_table = render_html_table(
        study_scores.rename(columns=STUDY_COLUMN_LABELS),
        note="The ratio is the study's median. Below and Above count tests outside the 90% interval.",
        formats={STUDY_COLUMN_LABELS["coverage"]: ".0%", STUDY_COLUMN_LABELS["ratio"]: ".2f"},
    )
    return [
        render_key_metrics(key_metrics),
        *_render_caveats(model, int(overall["n_impossible"])),
        render_paragraph(method),
        _build_score_table(scores, metric),
        ExhibitFigure("held-out", caption, plot, height=3.2),
        render_details("Accuracy and coverage of each study", study_table),
    ]


def _render_caveats(model: CalibratedModel, impossible_count: int) -> Iterator[Markup]:
    """Yield what limits the held-out scores of `model`, of which `impossible_count` are impossible values."""
    if not model.is_calibrated_by_study:
        yield render_status_banner(
            "The prediction intervals apply only to the laboratories in the data.",
            "There are too few studies to estimate between-study variability, so specimens were held out "
            "instead.",
            "caution",
        )
    if impossible_count:
        yield render_paragraph(
            f"{impossible_count:,} held-out predictions lie outside the target's possible range. They "
            "are included in these metrics, but `predict` would withhold them."
        )
    if unused_count := model.selection.select_rows(model.data).sum() - len(model.dataset):
        yield render_paragraph(
            f"{unused_count:,} certified rows were omitted: their result is missing or has no logarithm."
        )


def _build_score_table(scores: pd.DataFrame, ranking_metric: str) -> ExhibitTable:
    """Build the table of the `scores` of each subset of the held-out rows."""
    columns = {
        "n": ("n", ",.0f"),
        ranking_metric: (SCORE_LABELS[ranking_metric], ".3g"),
        "r2": ("R²", ".3g"),
        **INTERVAL_SCORE_COLUMNS,
    }
    cells = pd.DataFrame({"Specimens": [SUBSET_LABELS[subset] for subset in scores.index]})
    for name, (label, format_spec) in columns.items():
        cells[label] = ["" if pd.isna(value) else format(value, format_spec) for value in scores[name]]
    data = scores[list(columns)].reset_index(names="subset")
    return ExhibitTable("model-accuracy", "Accuracy and interval coverage on held-out specimens", data, cells)


def _plot_held_out(figure: Figure, held_out: pd.DataFrame, schema: Schema, scores: pd.DataFrame) -> None:
    """Plot the predictions in `held_out` beside the coverage in `scores`."""
    prediction_axes, coverage_axes = figure.subplots(1, 2, width_ratios=[3, 2])
    _plot_predictions(prediction_axes, held_out, schema)
    _plot_coverage(coverage_axes, scores)


def _plot_predictions(axes: Axes, held_out: pd.DataFrame, schema: Schema) -> None:
    """Plot the predictions in `held_out`, with their intervals, against the measured targets."""
    rows = held_out.dropna(subset="lower")
    rows = rows.iloc[:: math.ceil(len(rows) / MAX_PLOTTED_POINTS)]
    is_covered = rows["measured"].between(rows["lower"], rows["upper"])
    for subset, color, label in (
        (rows[is_covered], COLOR_PALETTE[0], "Test inside the interval"),
        (rows[~is_covered], COLOR_PALETTE[3], "Test outside the interval"),
    ):
        # One line with gaps is much quicker to draw than a line for each interval.
        y = subset[["lower", "upper"]].assign(gap=math.nan).to_numpy().ravel()
        axes.plot(subset["measured"].repeat(3).to_numpy(), y, color=color, lw=0.5, alpha=0.25)
        plot_points(axes, subset["measured"], subset["predicted"], color, DOT_DIAMETER).set_label(label)
    low = rows["measured"].min()
    high = rows["measured"].max()
    axes.plot([low, high], [low, high], color="0.3", lw=0.8)
    if schema.model.transform == "log":
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("{x:g}" if high < MAX_MINOR_LABEL_RANGE * low else "")
    target_label = escape_mathtext(format_column_label(schema, schema.target))
    axes.set(xlabel=f"Measured {target_label}", ylabel=f"Predicted {target_label}")
    axes.legend(loc="upper left")


def _plot_coverage(axes: Axes, scores: pd.DataFrame) -> None:
    """Plot each observed coverage in `scores`, with its interval, against the nominal coverage."""
    positions = range(len(NOMINAL_COVERAGES))
    starts = [position - 0.35 for position in positions]
    ends = [position + 0.35 for position in positions]
    axes.hlines(list(NOMINAL_COVERAGES.values()), starts, ends, color="0.3", lw=1, label="Nominal")
    for subset_index, subset in enumerate(scores.index.intersection(["all", "posterior"])):
        color = COLOR_PALETTE[subset_index]
        legend_label = "Calibrated" if subset == "all" else "Posterior predictive"
        for position, metric in enumerate(NOMINAL_COVERAGES):
            estimate = scores.loc[subset, list_estimate_columns([metric])].to_numpy(float)
            value, low, high = 1 - estimate if metric == "below_characteristic" else estimate
            x = position + 0.15 * subset_index
            axes.vlines(x, low, high, color=color)
            axes.plot(x, value, "o", color=color, label=legend_label if position == 0 else "")
    axes.set_xticks(positions, ["90%\ninterval", "95%\ninterval", "Characteristic\nvalue"])
    axes.set_ylabel("Coverage")
    axes.locator_params("y", steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.legend(loc="lower right")


def _build_domain_items(model: CalibratedModel) -> list[Markup]:
    """Build the section on the applicability domain of `model`."""
    explanation = (
        "A specimen is inside the domain if every input is within these ranges, and its distance to the "
        "nearest training specimen does not exceed those found in cross-validation. For a specimen outside "
        "the domain, `predict` gives the prediction with a warning."
    )
    ranges = model.domain.summarize_ranges().dropna(axis=1, how="all").rename(columns=str.title)
    blocks = [render_paragraph(explanation), render_html_table(ranges)]
    columns = model.dataset.schema.columns
    if post_test_inputs := [name for name in model.required_columns if columns[name].measured_with_result]:
        names = ", ".join(post_test_inputs)
        message = f"{names} cannot be known before the test."
        blocks.append(render_status_banner("Some inputs are measured during the test.", message, "caution"))
    return blocks


def _build_usage_items(model: CalibratedModel) -> list[Markup]:
    """Build the section on how to predict with `model`."""
    statements = [
        "`lower` and `upper` are the limits of the 90% prediction interval, and `characteristic` is the 5% "
        "fractile. No partial safety factor is applied."
    ]
    if model.own_tests:
        statements.append(
            "`--own-tests FILE` updates the model with tests from your laboratory. On the held-out studies, "
            f"two such tests gave intervals {model.own_tests.width_ratio:.0%} as wide, on the model's scale."
        )
    if params := model.fitted.settings:
        assignments = ", ".join(f"{name} = {format_hyperparameter(value)}" for name, value in params.items())
        statements.append(f"Selected hyperparameters (random seed {model.seed}): {assignments}.")
    command = render_code_block("frpcurate predict THIS_DIRECTORY specimens.csv --out predicted.csv")
    return [command, render_bullet_list(statements)]
