"""A study's index: the audits, then the result of each later step, with a link to its report."""

from collections.abc import Sequence

import pandas as pd
from markupsafe import Markup

from frpcurate.core.text import pluralize
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.curation.pipeline import Audit
from frpcurate.reports.audit import build_audit_summary
from frpcurate.reports.page import (
    Page,
    Section,
    render_bullet_list,
    render_html_table,
    render_link,
    render_paragraph,
    render_status_banner,
)
from frpcurate.storage.steps import Step, StepSummary

_SECTION_TITLES = {
    "comparison": "Comparison",
    "merge": "Merged data",
    "evaluation": "Evaluation",
    "calibration": "Calibration",
    "model": "Models",
    "explanation": "Models",
    "package": "Data package",
}
_METRIC_LABELS = {"log_rmse": "log RMSE", "rmse": "RMSE"}
MAX_LISTED_INPUTS = 3  # most important inputs named for an explanation


def build_study_page(title: str, sources: Sequence[Audit | CertifiedData], steps: Sequence[Step]) -> Page:
    """Return the index page: the audits of `sources`, then a section for each kind of later step."""
    audits = [step for step in steps if step.kind == "audit"]
    uncertified_names = [step.summary["name"] for step in audits if not step.summary["certified"]]
    if uncertified_names:
        banner = render_status_banner(
            "Stopped.",
            f"Not certified: {', '.join(uncertified_names)}. Its audit says why. "
            "Nothing was merged or modelled.",
            "bad",
        )
    else:
        row_count = sum(step.summary["rows"] for step in audits)
        certified_count = sum(step.summary["rows_certified"] for step in audits)
        message = f"{certified_count:,} of {row_count:,} rows, from {pluralize(len(audits), 'source')}."
        banner = render_status_banner("Certified.", message, "good")
    audit_section = build_audit_summary(*sources)
    sections = {
        audit_section.title: [
            banner,
            *audit_section.blocks,
            render_bullet_list(
                _render_step_link(step, f"Audit of {step.summary['name']}") for step in audits
            ),
        ]
    }
    for step in steps[len(audits) :]:
        text = describe_step(step)
        blocks = [
            render_paragraph(Markup("{} {}").format(text, _render_step_link(step, f"Open the {step.kind}"))),
            *_render_step_details(step),
        ]
        sections.setdefault(_SECTION_TITLES[step.kind], []).extend(blocks)
    synthetic = any(step.summary["synthetic"] for step in audits)
    return Page(title, [Section(*section) for section in sections.items()], synthetic=synthetic)


def _describe_papers(summary: StepSummary) -> str:
    """Return a sentence on the check against the papers in an audit's `summary`, or '' if it had none."""
    template = " The papers confirm {confirmed:,} cells and contradict {contradicted:,}."
    return template.format_map(summary["papers"]) if "papers" in summary else ""


def _describe_condition(summary: StepSummary) -> str:
    """Return a sentence on the rows that the `where` of `summary` selects, or '' if it has none."""
    return f" Only the rows where {summary['where']}." if summary.get("where") else ""


def describe_step(step: Step) -> str:
    """Return the result of `step` in one or two sentences."""
    summary = step.summary
    match step.kind:
        case "audit" if summary["certified"]:
            return (
                "{rows_certified:,} of {rows:,} rows certified; {errors:,} errors, {warnings:,} warnings."
            ).format_map(summary) + _describe_papers(summary)
        case "audit":
            suffix = " Its rules are an unconfirmed draft." if summary["guessed"] else ""
            return "Not certified: {errors:,} errors in {rows:,} rows.".format_map(summary) + suffix
        case "comparison":
            template = (
                "{a} and {b} share {shared:,} specimens. Transcription errors: {slips:,}. "
                "Pairs to review: {review:,}."
            )
            prefix = "Before any rule: " if step.name.endswith("raw") else ""
            return prefix + " ".join(map(template.format_map, summary["pairs"]))
        case "merge":
            return "{rows_in:,} rows become {specimens:,} specimens of {studies:,} studies.".format_map(
                summary
            )
        case "evaluation":
            metric = summary["error"]
            best = _find_best_score(summary)
            return (
                f"Under the regime {best['regime']}, {best['learner']} is the most accurate, with "
                f"{_METRIC_LABELS[metric]} {best[metric]:.3g}."
            ) + _describe_condition(summary)
        case "calibration":
            factors = summary["grouped"] or summary
            return (
                f"{summary['equation']}, calibrated on {summary['n']:,} tests: its characteristic value is "
                f"{factors['characteristic_factor']:#.3g} times its value, and the partial factor is "
                f"{factors['gamma_m']:#.3g}."
            ) + _describe_condition(summary)
        case "model" if not summary["passed"]:
            return "{learner}: {failure}".format_map(summary)
        case "model":
            coverage = "no" if summary["coverage_90"] is None else f"{summary['coverage_90']:.0%} of the"
            return (
                f"{summary['learner']}, fitted to {summary['rows']:,} specimens: its 90% "
                f"prediction intervals cover {coverage} held-out tests."
            ) + _describe_condition(summary)
        case "explanation":
            return (
                f"The most important inputs for {summary['learner']}: "
                f"{', '.join(list(summary['importance'])[:MAX_LISTED_INPUTS])}."
            )
        case _:
            done_count = sum(item["status"] == "done" for item in summary["protocol"])
            return (
                f"{summary['rows']:,} specimens packaged, with {done_count} of "
                f"{len(summary['protocol'])} items "
                "of the reporting checklist done."
            )


def _find_best_score(summary: StepSummary) -> StepSummary:
    """Return the best learner's score in the headline case of an evaluation's `summary`."""
    expected_fields = {**summary["headline"], "learner": summary["best"]}
    best: StepSummary = next(score for score in summary["scores"] if expected_fields.items() <= score.items())
    return best


def _render_step_details(step: Step) -> list[Markup]:
    """Render the recovered codes, transcription errors or scores of `step`, if it has any."""
    summary = step.summary
    if step.kind == "comparison" and (codes := [code for pair in summary["pairs"] for code in pair["codes"]]):
        return [render_bullet_list(f"A code recovered from the shared specimens: `{code}`" for code in codes)]
    if step.kind == "merge" and summary["transcription_error"]:
        errors = {
            name: [std_by_scale.get("log")] for name, std_by_scale in summary["transcription_error"].items()
        }
        title = "Transcription error: the standard deviation of the difference of logarithms"
        return [
            render_html_table(
                pd.DataFrame(errors, dtype=float).dropna(axis=1), title, formats=dict.fromkeys(errors, ".3f")
            )
        ]
    if step.kind == "evaluation":
        metric = summary["error"]
        scores = pd.DataFrame(summary["scores"]).query(
            "inputs == 'all' and not regime.str.endswith('training')"
        )
        score_table = scores.pivot_table(metric, ["regime", "data"], "learner", sort=False).astype(float)
        return [
            render_html_table(
                score_table.reset_index(),
                f"Held-out {_METRIC_LABELS[metric]}; lower is better",
                formats=dict.fromkeys(score_table, ".3f"),
            )
        ]
    return []


def _render_step_link(step: Step, text: str) -> Markup:
    return render_link(text, f"{step.name}/report.html")
