"""The section of the audit's report on the check against the papers."""

import base64

import pandas as pd
from markupsafe import Markup

from frpcurate.core.text import pluralize
from frpcurate.curation.source_checking.result import STATUSES, Excerpt, SourceCheck
from frpcurate.reports.page import (
    Section,
    render_details,
    render_heading,
    render_html_table,
    render_key_metrics,
    render_paragraph,
)

# The differences after this many are in a collapsed element.
MAX_OPEN_EXCERPT_COUNT = 8
_FRACTION_LABEL = "% confirmed"
_EXCERPT_TEMPLATE = Markup("<p><b>{}.</b> {}</p>")
_IMAGE_TEMPLATE = Markup(
    '<p><img src="data:image/png;base64,{}" alt="{}" '
    'style="max-width:min(100%,46rem);border:1px solid #ccc"></p>'
)


def build_source_check_section(check: SourceCheck) -> Section:
    """Return the counts, the differences with their page crops, and the coverage of `check`."""
    summary = check.to_summary_record()
    metrics = {"studies with a paper": f"{summary['studies_paired']:,} of {summary['studies']:,}"}
    metrics |= {f"cells {status}": summary[status.replace("-", "_")] for status in STATUSES}
    blocks = [
        render_key_metrics(metrics),
        render_paragraph(
            "A cell is `confirmed` if the paper reports the same value for that specimen and quantity, and "
            "`contradicted` if it reports another. `in-text` means only that the number appears somewhere in "
            "the paper. Check the `in-text` and `not-found` cells manually: `source-check.csv` lists them."
        ),
    ]
    if details := check.details:
        blocks += _render_excerpts(details.excerpts)
        blocks.append(_render_coverage(details.coverage_by_study, "Coverage by study"))
        blocks.append(_render_coverage(details.coverage_by_column, "Coverage by column"))
    problems = check.files.dropna(subset="problem")
    if len(problems):
        blocks.append(render_html_table(problems[["pdf", "problem"]], "PDF files with problems"))
    hashes = render_html_table(check.files.drop(columns="problem"))
    blocks.append(render_details(f"SHA-256 hashes of {pluralize(len(check.files), 'PDF file')}", hashes))
    return Section("Check against the original papers", blocks)


def _render_excerpts(excerpts: tuple[Excerpt, ...]) -> list[Markup]:
    if not excerpts:
        return []
    blocks = list(map(_render_excerpt, excerpts))
    open_blocks = [render_heading("Discrepancies with the papers"), *blocks[:MAX_OPEN_EXCERPT_COUNT]]
    if other_blocks := blocks[MAX_OPEN_EXCERPT_COUNT:]:
        open_blocks.append(render_details(f"{len(other_blocks):,} more", *other_blocks))
    return open_blocks


def _render_excerpt(excerpt: Excerpt) -> Markup:
    text = _EXCERPT_TEMPLATE.format(excerpt.title, excerpt.message)
    if excerpt.image is None:
        return text
    encoded_image = base64.b64encode(excerpt.image).decode()
    return text + _IMAGE_TEMPLATE.format(encoded_image, "The page of the paper, with the value marked")


def _render_coverage(coverage: pd.DataFrame, title: str) -> Markup:
    """Render `coverage`, with the rows that have the most unchecked cells first."""
    unchecked_counts = coverage["in-text"] + coverage["not-found"]
    rows = coverage.loc[unchecked_counts.sort_values(ascending=False, kind="stable").index]
    rows = rows.drop(columns="cells").rename(columns={"fraction": _FRACTION_LABEL})
    return render_html_table(rows, title, formats={_FRACTION_LABEL: ".0%"}, max_rows=max(len(rows), 1))
