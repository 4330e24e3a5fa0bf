"""Present a calibration in a report page and in the terminal."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from frpcurate.modeling.calibration.analysis import CalibrationResults
from frpcurate.modeling.evaluation.metrics import get_ranking_metric
from frpcurate.modeling.formula import COEFFICIENT_DIGITS
from frpcurate.reports.audit import build_audit_summary
from frpcurate.reports.evaluation.exhibits import (
    DataLabel,
    ExhibitFigure,
    ExhibitReport,
    ExhibitTable,
    FormattedEstimate,
    SectionItem,
)
from frpcurate.reports.evaluation.formatting import (
    INTERVAL_NOTE,
    MODEL_ERROR_SCORES,
    SCORE_LABELS,
    format_column_label,
    format_estimate,
    list_estimate_columns,
)
from frpcurate.reports.evaluation.model_error import build_model_error_items
from frpcurate.reports.evaluation.panel import AxisLimits, compute_log_ticks
from frpcurate.reports.evaluation.panel_plots import LOG_AXIS_PADDING
from frpcurate.reports.figures import COLOR_PALETTE, REFERENCE_LINE_COLOR, escape_mathtext
from frpcurate.reports.formula import format_formula, render_formula
from frpcurate.reports.page import (
    render_bullet_list,
    render_key_metrics,
    render_paragraph,
    render_status_banner,
)
from frpcurate.reports.scatter import plot_points

PROCEDURE_LABELS = frozendict(plain="Annex D", grouped="With a study effect")
# The label and the format specification of each statistic of a procedure.
STATISTIC_FORMATS = frozendict(
    n=("Tests", ",.0f"),
    studies=("Studies", ",.0f"),
    effective_n=("Effective sample size", ",.0f"),
    between_study_share=("Between-study share of the variance", ".0%"),
    b=("Mean value correction, b", "#.4g"),
    v_delta=("CoV of the model error, V_delta", ".3f"),
    v_rt=("CoV due to the basic variables, V_rt", ".3f"),
    k_n=("Characteristic fractile factor, k_n", ".2f"),
    k_dn=("Design fractile factor, k_d,n", ".2f"),
    characteristic_factor=("Characteristic value / equation", "#.3g"),
    design_factor=("Design value / equation", "#.3g"),
    gamma_m=("Partial factor, gamma_M", "#.3g"),
)
LATEX_SYMBOLS = frozendict(
    {
        "correction, b": "correction, $b$",
        "V_delta": r"$V_\delta$",
        "V_rt": r"$V_\mathrm{rt}$",
        "k_n": "$k_n$",
        "k_d,n": r"$k_{\mathrm{d},n}$",
        "gamma_M": r"$\gamma_\mathrm{M}$",
    }
)
SHARE_BELOW_LABEL = "Held-out tests below the characteristic value"
# The fraction of the tests that a characteristic value should exceed.
NOMINAL_FRACTION_BELOW = 0.05
HISTOGRAM_BIN_COUNT = 30


def build_calibration_report(results: CalibrationResults) -> ExhibitReport:
    """Build the page, tables and figures of `results`."""
    audit_summary = build_audit_summary(results.data)
    schema = results.dataset.schema
    items_by_section = {
        audit_summary.title: audit_summary.blocks,
        "Result": _build_summary_section(results),
        "Calibrated equation": _build_formula_section(results),
        "Characteristic and design values": _build_factor_section(results),
        "Cross-validation": [_build_score_table(results)],
        "Trends in the model error": build_model_error_items(
            results.model_error, schema, "calibration-trends"
        ),
    }
    label = DataLabel(results.data.synthetic, results.selection.where)
    title = f"Calibration of {results.name}"
    return ExhibitReport.from_items(title, f"{schema.target} in {results.data.name}", items_by_section, label)


def format_terminal_summary(results: CalibrationResults) -> Iterator[str]:
    """Yield the formula, the coefficients, the factors, the held-out scores and the notes of `results`."""
    if results.formula:
        yield from format_formula(results.formula)
    for record in results.coefficients.to_dict("records"):
        yield f"{record['name']} = {_format_coefficient(record['value'], record['low'], record['high'])}"
    yield _build_factor_table(results).cells.set_index(" ").rename_axis(None).map(str).to_string()
    metric = get_ranking_metric(results.dataset.schema.model)
    scores = (
        f"{SCORE_LABELS[name]} {format_estimate(results.scores, name).value}"
        for name in (metric, *MODEL_ERROR_SCORES)
    )
    yield f"Held out: {'; '.join(scores)}."
    yield from _describe_unsafe_fractiles(results)
    yield from results.notes


def _build_summary_section(results: CalibrationResults) -> Iterator[SectionItem]:
    """Yield the main factors, with a study effect if there are enough studies, and the notes."""
    factors = results.grouped or results.plain
    fractions = results.fractions_below["grouped" if results.grouped else "plain"]
    warnings = list(_describe_unsafe_fractiles(results))
    yield render_status_banner(
        "For a new study:" if results.grouped else "For these laboratories:",
        f"the characteristic {results.dataset.schema.target} is {factors.characteristic_factor:#.3g} times "
        f"the value of {results.name}. Divide it by {factors.gamma_m:#.3g} for the design value.",
        "caution" if results.notes or warnings else "good",
    )
    yield render_key_metrics(
        {
            "mean value correction, b": f"{factors.b:#.3g}",
            "CoV of the model error, V_delta": f"{factors.v_delta:.3f}",
            "partial factor, gamma_M": f"{factors.gamma_m:#.3g}",
            "of held-out tests below the characteristic value": format_estimate(
                fractions, "below_characteristic"
            ).value,
        }
    )
    if warnings or results.notes:
        yield render_bullet_list([*warnings, *results.notes])


def _describe_unsafe_fractiles(results: CalibrationResults) -> Iterator[str]:
    """Yield a warning for each characteristic value that significantly more than 5% of tests fall below."""
    for procedure, fractions in results.fractions_below.items():
        if fractions["below_characteristic_low"] > NOMINAL_FRACTION_BELOW:
            yield (
                f"{fractions['below_characteristic']:.1%} of the held-out tests fall below the "
                f'characteristic value under "{PROCEDURE_LABELS[procedure]}", '
                "significantly more than the nominal 5%."
            )


def _build_formula_section(results: CalibrationResults) -> Iterator[SectionItem]:
    """Yield the calibrated formula and the table of its coefficients."""
    if results.formula:
        yield from render_formula(results.formula)
    cells = pd.DataFrame(
        {
            "Coefficient": record["name"],
            "Value": _format_coefficient(record["value"], record["low"], record["high"]),
            "Status": str(record["status"]),
        }
        for record in results.coefficients.to_dict("records")
    )
    errors = "ln(test/equation)" if results.dataset.schema.model.transform == "log" else "the residuals"
    note = (
        f"Least-squares estimates on {errors}. Ranges are 95% confidence intervals from a bootstrap of "
        f"{results.scores['resampled']}."
    )
    yield ExhibitTable("coefficients", "Calibrated coefficients", results.coefficients, cells, note)


def _format_coefficient(value: float, low: float, high: float) -> FormattedEstimate:
    """Format the coefficient `value` with its interval from `low` to `high`, which may be NaN."""
    interval = "" if np.isnan(low) else f"{low:.4g} to {high:.4g}"
    return FormattedEstimate(f"{value:.{COEFFICIENT_DIGITS}g}", interval)


def _build_factor_section(results: CalibrationResults) -> Iterator[SectionItem]:
    """Yield the explanation, the table and the figure of the resistance factors."""
    yield render_paragraph(
        "EN 1990 Annex D.8 treats all tests as independent, and estimates b by least squares, which weights "
        "the strongest specimens most. Tests of one study are correlated, so the procedure with a study "
        "effect adds a random intercept for each study, and gives fractiles for one test of a new study."
    )
    if results.variation:
        variations = ", ".join(f"{name} {value:.1%}" for name, value in results.variation.items())
        yield render_paragraph(
            f"Coefficients of variation of the basic variables: {variations}. The tests have measured "
            "inputs, so fewer than 5% of them should fall below a characteristic value that includes this "
            "variation."
        )
    yield _build_factor_table(results)
    caption = (
        "Left: experimental versus theoretical resistance. Right: distribution of the test-to-predicted "
        "ratio. Coloured lines are the characteristic values."
    )
    factors_by_procedure = {
        procedure: factors.characteristic_factor
        for procedure, factors in (("plain", results.plain), ("grouped", results.grouped))
        if factors
    }
    plot = partial(
        _plot_resistances,
        rows=results.held_out.query("measured > 0 and calibrated > 0"),
        factors_by_procedure=factors_by_procedure,
        target_label=format_column_label(results.dataset.schema, results.dataset.schema.target),
    )
    yield ExhibitFigure("resistance", caption, plot, height=3.1)


def _build_factor_table(results: CalibrationResults) -> ExhibitTable:
    """Build the table of the statistics of each procedure, with a column for each."""
    records = {}
    columns = {}
    for procedure, factors in (("plain", results.plain), ("grouped", results.grouped)):
        if factors is None:
            continue
        record = factors.to_json() | dict(results.fractions_below[procedure])
        records[procedure] = record
        cells: dict[str, object] = {
            label: format(record[name], format_spec) if name in record else ""
            for name, (label, format_spec) in STATISTIC_FORMATS.items()
        }
        cells[SHARE_BELOW_LABEL] = format_estimate(record, "below_characteristic")
        columns[PROCEDURE_LABELS[procedure]] = cells
    data = pd.DataFrame.from_dict(records, orient="index").reset_index(names="procedure")
    title = "Statistical determination of the resistance model to EN 1990 Annex D.8"
    table_cells = pd.DataFrame(columns).reset_index(names=" ")
    return ExhibitTable("annex-d", title, data, table_cells, latex_symbols=LATEX_SYMBOLS)


def _build_score_table(results: CalibrationResults) -> ExhibitTable:
    """Build the table of the scores of the held-out predictions."""
    metrics = [get_ranking_metric(results.dataset.schema.model), "r2", *MODEL_ERROR_SCORES]
    cells = pd.DataFrame(
        {"Metric": SCORE_LABELS[name], "Value": format_estimate(results.scores, name)} for name in metrics
    )
    data = pd.DataFrame([results.scores])[["n", *list_estimate_columns(metrics)]]
    note = (
        f"Any fitted coefficients were refitted in each of {results.held_out['fold'].max()} folds. "
        f"The metrics are those of the equation without the correction b. {INTERVAL_NOTE}"
    )
    return ExhibitTable(
        "held-out", "Accuracy of the calibrated equation on held-out tests", data, cells, note
    )


def _plot_resistances(
    figure: Figure, rows: pd.DataFrame, factors_by_procedure: dict[str, float], target_label: str
) -> None:
    """Plot the tests in `rows` against the calibrated equation, and the histogram of their ratio."""
    values = rows[["measured", "calibrated"]].to_numpy()
    limits = (values.min() / LOG_AXIS_PADDING, values.max() * LOG_AXIS_PADDING)
    scatter_axes, histogram_axes = figure.subplots(1, 2)
    scatter_axes.set(xscale="log", yscale="log", xlim=limits, ylim=limits)
    _set_log_ticks(scatter_axes.xaxis, limits)
    _set_log_ticks(scatter_axes.yaxis, limits)
    plot_points(scatter_axes, rows["calibrated"], rows["measured"])
    scatter_axes.plot(limits, limits, color=REFERENCE_LINE_COLOR, lw=0.8)
    scatter_axes.set_xlabel(escape_mathtext(f"Predicted {target_label}"))
    scatter_axes.set_ylabel(escape_mathtext(f"Measured {target_label}"))

    ratios = rows["measured"] / rows["calibrated"]
    ratio_limits = (ratios.min() / LOG_AXIS_PADDING, ratios.max() * LOG_AXIS_PADDING)
    counts, edges = np.histogram(ratios, np.geomspace(*ratio_limits, HISTOGRAM_BIN_COUNT + 1))
    histogram_axes.stairs(counts, edges, fill=True, alpha=0.6)
    histogram_axes.set(xscale="log", xlim=ratio_limits)
    _set_log_ticks(histogram_axes.xaxis, ratio_limits)
    histogram_axes.set(xlabel="Test/predicted", ylabel="Tests")
    for (procedure, factor), color in zip(factors_by_procedure.items(), COLOR_PALETTE[1:], strict=False):
        scatter_axes.plot(
            limits, np.multiply(limits, factor), color=color, lw=1, label=PROCEDURE_LABELS[procedure]
        )
        histogram_axes.axvline(factor, color=color, lw=1)
    scatter_axes.legend(loc="upper left", title="Characteristic value", title_fontsize=8, alignment="left")


def _set_log_ticks(axis: Axis, limits: AxisLimits) -> None:
    """Give the logarithmic `axis` ticks at round values within `limits`, with no exponents."""
    ticks = compute_log_ticks(limits)
    axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.set_ticks([], minor=True)
