"""The report of `explain`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from frpcurate.core.workers import run_tasks
from frpcurate.modeling.explanation import ExplanationTables
from frpcurate.modeling.model import CalibratedModel
from frpcurate.reports.audit import build_audit_summary
from frpcurate.reports.explanation_figures import ExplanationPlotter, format_input_value
from frpcurate.reports.figures import RenderedFigure, save_figures
from frpcurate.reports.page import (
    Page,
    Section,
    render_bullet_list,
    render_details,
    render_heading,
    render_html_table,
    render_paragraph,
    render_status_banner,
)
from frpcurate.reports.tables import format_table_number

MAX_PLOTTED_INPUTS = 20
MAX_HEADLINE_INPUTS = 3
# The absolute rank correlation between an input and its SHAP values above which it has a direction.
MIN_TREND_CORRELATION = 0.5
METHOD_DESCRIPTIONS = frozendict(
    tree="The SHAP values are exact (path-dependent TreeSHAP). Those of a categorical input are summed over "
    "its categories, and a derived input is listed separately.",
    exact="The SHAP values are exact: all coalitions of inputs were evaluated for all pairs of specimens.",
    sampled="The SHAP values are estimated by permutation sampling, so part of the scatter in the plots is "
    "Monte Carlo error. They sum exactly to each prediction.",
)
FORCE_PLOT_CAPTION = "Contributions to the prediction: red increases it from the baseline, blue decreases it."
SHAP_DEPENDENCE_INTRODUCTION = (
    "SHAP value versus the value of each input, in order of importance. Each plot has its own scale. "
    "Vertical scatter indicates interaction; the colour shows the input that interacts most strongly."
)


@dataclass(frozen=True, eq=False)
class ExplanationReport:
    """The HTML page, and each of its figures by file name without a suffix."""

    page: Page
    figures: Mapping[str, RenderedFigure]

    def save(self, directory: Path) -> None:
        """Write `report.html` and `figures/` into `directory`."""
        self.page.save(directory / "report.html")
        save_figures(self.figures, directory / "figures")


def build_explanation_report(model: CalibratedModel, explanation: ExplanationTables) -> ExplanationReport:
    """Build the page and the figures for the `explanation` of `model`."""
    plotter = ExplanationPlotter(explanation, model.dataset.schema, model.dataset.synthetic)
    plotted = explanation.importance[explanation.importance["importance"] > 0].head(MAX_PLOTTED_INPUTS)
    tasks = {"summary": partial(plotter.plot_summary, list(plotted["input"]))}
    # Files are numbered by importance, since a column's name may not be a valid file name.
    inputs_with_curves = set(explanation.partial_dependence["input"])
    for rank, row in enumerate(plotted.itertuples(), start=1):
        tasks[f"dependence-{rank}"] = partial(plotter.plot_shap_dependence, row.input, row.interacts_with)
        if row.input in inputs_with_curves:
            tasks[f"partial-dependence-{rank}"] = partial(plotter.plot_partial_dependence, row.input)
    for plot_number, position in enumerate(explanation.selected_specimens, start=1):
        tasks[f"force-{plot_number}"] = partial(plotter.plot_force, position, FORCE_PLOT_CAPTION)
    # The first table imports great-tables. As the first task, it does so while the workers draw.
    all_tasks: list[Callable[[], Any]] = [partial(_render_importance_table, plotter), *tasks.values()]
    importance_table, *rendered_figures = run_tasks(all_tasks)
    figures = dict(zip(tasks, rendered_figures, strict=True))
    shap_plots, partial_plots, force_plots = (
        [figure for name, figure in figures.items() if name.startswith(prefix)]
        for prefix in ("dependence", "partial-dependence", "force")
    )

    mean_name = "geometric mean" if explanation.is_log_scale else "mean"
    partial_introduction = (
        f"The {mean_name} prediction over all specimens when one input is set to each value. Tick marks show "
        "the tested values; between distant ticks the curve is not supported by data. The grey line is the "
        "baseline."
    )
    importance_blocks = [
        *_render_headlines(plotter),
        _render_scrollable(figures["summary"]),
        importance_table,
    ]
    sections = [
        build_audit_summary(model.data),
        Section("Feature importance", importance_blocks),
        Section(
            "SHAP dependence", [render_paragraph(SHAP_DEPENDENCE_INTRODUCTION), _render_grid(shap_plots)]
        ),
        Section("Partial dependence", [render_paragraph(partial_introduction), _render_grid(partial_plots)]),
        Section("Individual specimens", list(_render_specimens(model, plotter, force_plots))),
        Section("Method", [render_bullet_list(_iter_method_notes(plotter, mean_name))]),
    ]
    title = f"Explanation of the model of {model.dataset.name}"
    subtitle = f"{model.learner}, on its {len(explanation.specimens):,} training specimens"
    if model.selection.where:
        subtitle += f", where {model.selection.where}"
    page = Page(title, sections, subtitle, plotter.synthetic)
    return ExplanationReport(page, figures)


def _render_headlines(plotter: ExplanationPlotter) -> Iterator[Markup]:
    """Render the most important inputs, and a warning for any input that is measured with the result."""
    importance = plotter.explanation.importance
    top_inputs = importance[importance["importance"] > 0].head(MAX_HEADLINE_INPUTS)
    names = ", ".join(f"{row.input} ({row.share:.0%})" for row in top_inputs.itertuples())
    yield render_status_banner(
        f"The most important inputs for {plotter.schema.target} are {names}.",
        "Percentages are shares of the mean absolute SHAP value. They describe the model, not causation.",
        "good",
    )
    columns = plotter.schema.columns
    post_test_inputs = [
        name for name in importance["input"] if name in columns and columns[name].measured_with_result
    ]
    if post_test_inputs:
        yield render_status_banner(
            f"Not known before a test: {', '.join(post_test_inputs)}.",
            "The schema marks them as measured with the result, so their importance may be target leakage. "
            "`frpcurate evaluate` scores a model without them.",
            "caution",
        )


def _render_importance_table(plotter: ExplanationPlotter) -> Markup:
    """Render the feature importance table, with each trend as a word."""
    importance = plotter.explanation.importance
    bin_edges = [-np.inf, -MIN_TREND_CORRELATION, MIN_TREND_CORRELATION, np.inf]
    trend = pd.cut(importance["trend"], bin_edges, labels=["decreasing", "mixed", "increasing"])
    frame = pd.DataFrame(
        {
            "Rank": importance["rank"],
            "Input": importance["input"].map(plotter.describe_input),
            "Mean |SHAP|": importance["importance"],
            "Share": importance["share"],
            f"Mean effect, {plotter.target_label}": importance["contribution"],
            "Trend": trend.astype(object).mask(importance["importance"] == 0, "not used"),
            "Interacts with": importance["interacts_with"],
            "Caution": importance["caution"],
        }
    )
    return render_html_table(
        frame, note=f"SHAP values are in {plotter.shap_scale_label}.", formats={"Share": ".1%"}
    )


def _render_specimens(
    model: CalibratedModel, plotter: ExplanationPlotter, force_plots: Sequence[RenderedFigure]
) -> Iterator[Markup]:
    """Render a heading, the prediction, the force plot and a table for each selected specimen."""
    explanation = plotter.explanation
    yield render_paragraph(
        "Select other specimens with `--specimen LABEL`, `--specimen 'STUDY: LABEL'` or `--specimen 'row N'`."
    )
    for (position, description), plot in zip(
        explanation.selected_specimens.items(), force_plots, strict=True
    ):
        specimen = explanation.specimens.iloc[position]
        yield render_heading(_format_specimen_title(specimen, description))
        values = ", ".join(f"{key} {format_table_number(specimen[key])}" for key in ("predicted", "measured"))
        yield render_paragraph(
            f"{plotter.target_label}: {values}.{_describe_held_out_prediction(model, specimen)}"
        )
        yield _render_scrollable(plot)
        yield render_details("Contributions of all inputs", _render_contribution_table(plotter, position))


def _format_specimen_title(specimen: pd.Series, description: str) -> str:
    """Return the study, label and source row of `specimen`, followed by any `description`."""
    name = ": ".join(specimen[["study", "specimen"]].dropna())
    sheet = "" if pd.isna(specimen["sheet"]) else specimen["sheet"]
    location = f"{sheet} row {specimen['row']}".strip()
    title = f"{name} ({location})"
    return f"{title}, {description}" if description else title


def _describe_held_out_prediction(model: CalibratedModel, specimen: pd.Series) -> str:
    """Return sentences on the out-of-fold prediction of `specimen`, or nothing for a design equation."""
    if model.learner in model.dataset.schema.model.equations:
        return ""
    prediction = format_input_value(model.held_out["predicted"].iloc[specimen.name])
    group_name = "study" if model.is_calibrated_by_study else "replicates"
    return (
        " This specimen is in the training data. "
        f"With it and its {group_name} held out, the prediction is {prediction}."
    )


def _render_contribution_table(plotter: ExplanationPlotter, position: int) -> Markup:
    """Render each input's value and contribution for the specimen at `position`, the largest first."""
    explanation = plotter.explanation
    contributions = explanation.contributions.iloc[position].sort_values(key=abs, ascending=False)
    names = contributions.index
    columns = {
        "Input": [plotter.format_label(name) for name in names],
        "Value": [format_input_value(explanation.inputs[name].iloc[position]) for name in names],
        f"Effect on {plotter.target_label}": contributions,
    }
    if explanation.is_log_scale:
        columns[f"SHAP, {plotter.shap_scale_label}"] = explanation.shap.iloc[position][names]
    note = (
        f"The effects and the baseline of {format_table_number(explanation.baseline)} sum to the prediction."
    )
    return render_html_table(pd.DataFrame(columns, index=names), note=note)


def _iter_method_notes(plotter: ExplanationPlotter, mean_name: str) -> Iterator[str]:
    """Yield the notes on how the values were computed. `mean_name` is the kind of mean in the baseline."""
    explanation = plotter.explanation
    yield (
        f"The baseline, {format_table_number(explanation.baseline)}, is the model's {mean_name} "
        "prediction for its training specimens. A specimen's SHAP values sum to the difference between its "
        f"predicted {plotter.shap_scale_label} and that of the baseline."
    )
    if explanation.is_log_scale:
        yield (
            "A SHAP value of 0.1 multiplies the prediction by about 1.1. Effects in the target's unit are "
            "the same values, scaled for each specimen so that they sum to its prediction."
        )
    yield METHOD_DESCRIPTIONS[explanation.shap_method]
    yield (
        "Importance is divided arbitrarily among correlated inputs, and an input with little variation in "
        "these tests has low importance whatever its physical effect."
    )
    yield "Lower ranks are sensitive to the sample. `frpcurate evaluate` reports their stability."
    if explanation.unexplained_count:
        yield f"Specimens with no prediction are omitted: {explanation.unexplained_count:,}."


def _render_scrollable(figure: RenderedFigure) -> Markup:
    """Render `figure` so that it scrolls on a narrow screen, where shrinking would make it unreadable."""
    return Markup('<div class="table"><div style="min-width:38rem">{}</div></div>').format(
        figure.render_html()
    )


def _render_grid(figures: Sequence[RenderedFigure]) -> Markup:
    """Render `figures` in a grid with as many columns as fit."""
    style = "display:grid;grid-template-columns:repeat(auto-fill,minmax(min(24rem,100%),1fr));gap:0 1rem"
    blocks = Markup().join(figure.render_html() for figure in figures)
    return Markup('<div style="{}">{}</div>').format(style, blocks)
