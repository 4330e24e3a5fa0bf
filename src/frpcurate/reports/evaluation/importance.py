"""Build the section of an evaluation report on feature importance."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from frpcurate.core.text import join_names
from frpcurate.modeling.evaluation.importance import RANKING_RESAMPLE_COUNT, FeatureImportance
from frpcurate.modeling.evaluation.protocol import IMPORTANCE_LEARNER
from frpcurate.modeling.evaluation.results import EvaluationResults
from frpcurate.reports.evaluation.exhibits import ExhibitFigure, ExhibitTable, FormattedEstimate, SectionItem
from frpcurate.reports.evaluation.formatting import format_case_label, format_estimate
from frpcurate.reports.figures import COLOR_PALETTE, escape_mathtext
from frpcurate.reports.page import render_paragraph

# The number of the most important inputs that the text names, and that the figure plots.
MAX_NAMED_INPUTS = 3
MAX_PLOTTED_INPUTS = 25
# The vertical distance between the ranks of two sources, as a fraction of that between two inputs.
SOURCE_OFFSET = 0.3


def build_importance_section(results: EvaluationResults) -> Iterator[SectionItem]:
    """Yield the text, figure and tables of the feature importance, if `results` has it."""
    importance = results.importance
    if not importance:
        return
    target = results.schema.target
    response = f"log {target}" if results.schema.model.transform == "log" else target
    yield render_paragraph(
        f"In the {IMPORTANCE_LEARNER} model, the most important inputs for {response} are "
        f"{join_names(importance.held_out['input'].head(MAX_NAMED_INPUTS))}. Importance is the mean absolute "
        "SHAP value on held-out specimens. It describes the model, and does not establish causation."
    )
    top_inputs = importance.held_out.head(MAX_PLOTTED_INPUTS)
    caption = (
        f"Feature importance. Left: held-out specimens ({format_case_label(results, results.headline)}). "
        f"Right: rank in a model of each whole database, with its 90% range over {RANKING_RESAMPLE_COUNT} "
        "bootstrap refits."
    )
    plot = partial(_plot_importance, top_inputs=top_inputs, ranks=importance.ranks)
    yield ExhibitFigure("importance", caption, plot, height=1.0 + 0.18 * len(top_inputs))
    yield _build_rank_table(importance)
    yield _build_stability_table(importance, has_shared_specimens=bool(results.overlap.get("shared")))


def _build_rank_table(importance: FeatureImportance) -> ExhibitTable:
    """Build the table of each input's held-out importance, and its importance and rank in each source."""
    held_out = importance.held_out.set_index("input")["importance"]
    rows: dict[str, dict[str, object]] = {
        name: {"Input": name, "Importance, held out": f"{value:.3g}"} for name, value in held_out.items()
    }
    for record in importance.ranks.to_dict("records"):
        row = rows.setdefault(record["input"], {"Input": record["input"]})
        row[f"Importance, {record['data']}"] = f"{record['importance']:.3g}"
        rank_range = f"{record['rank_low']:g} to {record['rank_high']:g}"
        row[f"Rank, {record['data']}"] = FormattedEstimate(f"{record['rank']:g}", rank_range)
    data = importance.ranks.assign(held_out_importance=importance.ranks["input"].map(held_out))
    note = (
        "Importance is the mean absolute SHAP value. Ranges are 90% intervals of the rank over "
        f"{RANKING_RESAMPLE_COUNT} bootstrap refits."
    )
    title = "Feature importance and its rank in each database"
    return ExhibitTable("importance", title, data, pd.DataFrame(rows.values()), note)


def _build_stability_table(importance: FeatureImportance, *, has_shared_specimens: bool) -> ExhibitTable:
    """Build the table of the rank correlations between sources, and between resamples."""
    cells = pd.DataFrame(
        {
            "Rankings compared": record["between"],
            "Spearman's \N{GREEK SMALL LETTER RHO}": format_estimate(record, "spearman"),
            "Kendall's τ": format_estimate(record, "kendall"),
            "Top inputs in common": f"{record['leading_shared']:g} of {record['leading']}",
        }
        for record in importance.stability.to_dict("records")
    )
    note = (
        f"For resampled data, the median and 90% range over {RANKING_RESAMPLE_COUNT} bootstrap refits with "
        "the selected hyperparameters."
    )
    if has_shared_specimens:
        note += " Shared specimens are included in both databases, which increases their agreement."
    return ExhibitTable(
        "importance-stability",
        "Stability of the feature importance ranking",
        importance.stability,
        cells,
        note,
    )


def _plot_importance(figure: Figure, top_inputs: pd.DataFrame, ranks: pd.DataFrame) -> None:
    """Plot the importance of `top_inputs` as bars, beside their `ranks` in each source."""
    importance_axes, rank_axes = figure.subplots(1, 2, sharey=True)
    y = np.arange(len(top_inputs))
    importance_axes.barh(y, top_inputs["importance"])
    importance_axes.set_yticks(y, [escape_mathtext(name) for name in top_inputs["input"]])
    importance_axes.invert_yaxis()
    importance_axes.set_xlabel("Mean absolute SHAP value")

    ranks_by_source = dict(list(ranks.groupby("data", sort=False)))
    for index, source_ranks in enumerate(ranks_by_source.values()):
        top_ranks = source_ranks.set_index("input").reindex(top_inputs["input"])
        source_y = y + SOURCE_OFFSET * (index - (len(ranks_by_source) - 1) / 2)
        color = COLOR_PALETTE[index]
        rank_axes.hlines(source_y, top_ranks["rank_low"], top_ranks["rank_high"], color=color, alpha=0.45)
        rank_axes.plot(top_ranks["rank"].to_numpy(), source_y, "o", ms=4, color=color)
    rank_axes.locator_params(axis="x", integer=True)
    rank_axes.set_xlabel("Rank")
    rank_axes.legend(rank_axes.lines, [escape_mathtext(name) for name in ranks_by_source], loc="upper right")
