"""The model card's sections on the hierarchical model: coefficients, variance components and convergence."""

from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from frpcurate.core.arrays import FloatArray
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.modeling.learners.hierarchical.diagnostics import (
    MAX_R_HAT,
    MIN_ESS,
    VARIANCE_PARAMETERS,
    PosteriorDiagnostics,
)
from frpcurate.reports.audit import build_audit_summary
from frpcurate.reports.evaluation.exhibits import (
    DataLabel,
    ExhibitFigure,
    ExhibitReport,
    ExhibitTable,
    SectionItem,
)
from frpcurate.reports.evaluation.panel import Panel, PanelAxis
from frpcurate.reports.evaluation.panel_grid import build_panel_grid
from frpcurate.reports.figures import COLOR_PALETTE, SINGLE_COLUMN_WIDTH, add_legend, truncate_label
from frpcurate.reports.page import (
    Page,
    render_html_table,
    render_key_metrics,
    render_paragraph,
    render_status_banner,
)

# The approximate number of draws of each chain in a trace plot.
TRACE_POINT_COUNT = 200
# The axis of a rank plot reaches at least this relative frequency.
MIN_RANK_AXIS_LIMIT = 2.0
MAX_PARAMETER_LABEL_LENGTH = 24
CONVERGENCE_TITLE = "MCMC convergence"
# The vertical distance between the intervals of the two models, in rows of the coefficient plot.
INTERVAL_SPACING = 0.3
ESTIMATE_HEADERS = {
    "parameter": "Parameter",
    "mean": "Mean",
    "sd": "SD",
    "lower_95": "2.5%",
    "upper_95": "97.5%",
    "error_sd": "Error SD",
    "exact_mean": "Mean, exact inputs",
    "exact_sd": "SD, exact inputs",
}
DIAGNOSTIC_HEADERS = {
    "parameter": "Parameter",
    "r_hat": "R-hat",
    "ess_bulk": "Bulk ESS",
    "ess_tail": "Tail ESS",
    "mcse": "Monte Carlo error",
}
DIAGNOSTIC_FORMATS = {"R-hat": ".4f", "Bulk ESS": ",.0f", "Tail ESS": ",.0f", "Monte Carlo error": ".2g"}


def build_convergence_failure_page(data: CertifiedData, diagnostics: PosteriorDiagnostics) -> Page:
    """Build the report for a fit to `data` whose chains did not converge."""
    audit_summary = build_audit_summary(data)
    items_by_section = {
        audit_summary.title: audit_summary.blocks,
        CONVERGENCE_TITLE: build_convergence_items(diagnostics),
    }
    subtitle = f"hierarchical, on {data.name}"
    return ExhibitReport.from_items(
        "No model was written", subtitle, items_by_section, DataLabel(data.synthetic)
    ).page


def build_posterior_items(diagnostics: PosteriorDiagnostics) -> list[SectionItem]:
    """Build the section with the variance components, the coefficient plot and the table of estimates."""
    summary = diagnostics.table
    tau, sigma, icc = (summary.set_index("parameter").loc[name] for name in VARIANCE_PARAMETERS)
    icc_interval = f"{icc['lower_95']:.0%} to {icc['upper_95']:.0%}"
    variance_components = {
        "between-study SD (tau)": f"{tau['mean']:.3f}",
        "within-study SD (sigma)": f"{sigma['mean']:.3f}",
        f"intraclass correlation (95% credible interval: {icc_interval})": f"{icc['mean']:.0%}",
    }
    slopes = summary[summary["error_sd"].notna()].sort_values("mean")
    caption = "Posterior means of the standardised coefficients, with 95% credible intervals."
    plot = partial(_plot_coefficients, slopes=slopes)
    estimates = summary[[name for name in ESTIMATE_HEADERS if name in summary]]
    numbers = estimates.set_index("parameter").map("{:z.3f}".format, na_action="ignore")
    cells = numbers.reset_index().rename(columns=ESTIMATE_HEADERS)
    note = "Error SD is the transcription error, in standard deviations of the covariate."
    return [
        render_key_metrics(variance_components),
        *(_render_sign_warning(row) for _, row in summary[summary["wrong_sign"]].iterrows()),
        render_paragraph(_describe_transcription_error(sigma)),
        ExhibitFigure("coefficients", caption, plot, SINGLE_COLUMN_WIDTH, 0.9 + 0.2 * len(slopes)),
        ExhibitTable("posterior", "Posterior estimates of the hierarchical model", estimates, cells, note),
    ]


def build_convergence_items(diagnostics: PosteriorDiagnostics) -> list[SectionItem]:
    """Build the section with the convergence diagnostics and the trace and rank plots."""
    statistics = diagnostics.table[list(DIAGNOSTIC_HEADERS)].rename(columns=DIAGNOSTIC_HEADERS)
    trace_caption = "Thinned trace plots, with one colour for each chain."
    rank_caption = "Rank plots. The relative frequency is close to 1 for chains that mix well."
    histograms = {name: diagnostics.compute_rank_histograms(name) for name in diagnostics.draws}
    traces = {
        name: draws[:, :: max(1, draws.shape[1] // TRACE_POINT_COUNT)]
        for name, draws in diagnostics.draws.items()
    }
    return [
        _render_convergence_status(diagnostics),
        render_html_table(statistics, formats=DIAGNOSTIC_FORMATS),
        build_panel_grid("traces", trace_caption, traces, _plot_traces, "Draw", "Value"),
        build_panel_grid("ranks", rank_caption, histograms, _plot_ranks, "Rank", "Relative frequency"),
    ]


def _render_sign_warning(coefficient: pd.Series) -> Markup:
    """Render the warning for a `coefficient` whose sign contradicts the schema's `monotone` direction."""
    if coefficient["lower_95"] < 0 < coefficient["upper_95"]:
        interval_note = "Its interval includes zero."
    else:
        interval_note = "Its interval excludes zero."
    message = (
        f"Its coefficient is {coefficient['mean']:+.3f}, and the schema says "
        f"that its effect is {coefficient['expected']}. {interval_note}"
    )
    return render_status_banner(f"{coefficient['parameter']} has the wrong sign.", message, "caution")


def _describe_transcription_error(sigma: pd.Series) -> str:
    """Describe how modeling the transcription error changes the estimate in the summary row `sigma`."""
    if "exact_mean" in sigma:
        change = f"from {sigma['exact_mean']:.3f} to {sigma['mean']:.3f}"
        return f"Allowing for transcription error changes sigma {change}."
    return (
        "No transcription error is known, so the covariates are taken as exact. To model it, fit merged "
        "data or pass `--error`."
    )


def _render_convergence_status(diagnostics: PosteriorDiagnostics) -> Markup:
    """Render whether the chains converged, with the worst R-hat and effective sample size."""
    if diagnostics.failure_message:
        message = f"{diagnostics.failure_message}. Run longer ones with `--draws`."
        return render_status_banner("The chains did not converge:", message, "bad")
    chain_count, draw_count = diagnostics.draws["tau"].shape
    max_r_hat = diagnostics.table["r_hat"].max()
    min_ess = diagnostics.table[["ess_bulk", "ess_tail"]].min(axis=None)
    message = (
        f"Over {chain_count} chains of {draw_count:,} draws, R-hat is at most {max_r_hat:.4f} "
        f"(limit {MAX_R_HAT}), and the minimum effective sample size is {min_ess:,.0f} (limit {MIN_ESS})."
    )
    return render_status_banner("The chains converged.", message, "good")


def _plot_coefficients(figure: Figure, slopes: pd.DataFrame) -> None:
    """Plot the mean and credible interval of each row of `slopes`, beside any companion model's."""
    axes = figure.subplots()
    axes.axvline(0, color="0.6", lw=0.8)
    positions = np.arange(len(slopes))
    has_companion = "exact_mean" in slopes
    label_by_prefix = (
        {"": "With transcription error", "exact_": "Exact inputs"} if has_companion else {"": ""}
    )
    for index, prefix in enumerate(label_by_prefix):
        y = positions + INTERVAL_SPACING / 2 * (len(label_by_prefix) - 1) - INTERVAL_SPACING * index
        axes.hlines(y, slopes[f"{prefix}lower_95"], slopes[f"{prefix}upper_95"], color=COLOR_PALETTE[index])
        axes.plot(slopes[f"{prefix}mean"], y, "o", ms=4, color=COLOR_PALETTE[index])
    axes.set_yticks(
        positions, [truncate_label(name, MAX_PARAMETER_LABEL_LENGTH) for name in slopes["parameter"]]
    )
    axes.set_xlabel("Coefficient")
    if has_companion:
        add_legend(figure, axes.lines[1:], list(label_by_prefix.values()))


def _plot_traces(panel: Panel, draws: FloatArray) -> None:
    """Plot each chain of `draws`, which has a row for each chain."""
    panel.x_axis.labels = []
    for chain, color in zip(draws, cycle(COLOR_PALETTE), strict=False):
        panel.add_line(np.arange(len(chain)), chain, color, 0.4, opacity=0.8)


def _plot_ranks(panel: Panel, histograms: FloatArray) -> None:
    """Plot the rank histogram of each chain, which is a row of `histograms`."""
    panel.x_axis.labels = []
    panel.y_axis = PanelAxis((0, max(MIN_RANK_AXIS_LIMIT, float(histograms.max()))))
    for frequencies, color in zip(histograms, cycle(COLOR_PALETTE), strict=False):
        steps = np.append(frequencies, frequencies[-1])
        panel.add_line(np.arange(len(steps)), steps, color, 0.9, is_step=True)
