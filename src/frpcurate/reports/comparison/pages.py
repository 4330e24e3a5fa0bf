"""Build the report pages of two sources, of several sources, and of a merge."""

from collections.abc import Sequence

import pandas as pd
from markupsafe import Markup

from frpcurate.comparison.pair import PairComparison
from frpcurate.comparison.pipeline import Comparison
from frpcurate.comparison.source import IDENTITY_COLUMNS, ComparisonSource
from frpcurate.core.text import pluralize
from frpcurate.reports.comparison.differences import (
    KIND_LABELS,
    build_changes_section,
    build_differences_section,
)
from frpcurate.reports.comparison.distributions import build_shift_section
from frpcurate.reports.comparison.variables import build_agreement_section, build_columns_section
from frpcurate.reports.page import (
    Page,
    Section,
    render_bullet_list,
    render_details,
    render_html_table,
    render_key_metrics,
    render_link,
    render_paragraph,
    render_status_banner,
)
lazy from frpcurate.comparison.merging.pipeline import MERGE_POLICY, MergedSources
lazy from frpcurate.curation.certification.certified import CertifiedData
lazy from frpcurate.reports.audit import build_audit_summary

AUDIT_SECTION_TITLE = "The audit of the data"
MAX_TABLE_ROW_COUNT = 100
MAX_LISTED_MATCH_COUNT = 25
# A longer list of pairs to review starts collapsed.
MAX_EXPANDED_REVIEW_COUNT = 10
# The display labels of the columns of studies.csv and of conflicts.csv.
STUDY_LABELS = {
    "a_study": "Study in A",
    "b_study": "Study in B",
    "shared": "Shared specimens",
    "a_specimens": "Rows in A",
    "b_specimens": "Rows in B",
    "basis": "Matched by",
}
CONFLICT_LABELS = {
    "study": "Study",
    "specimen": "Specimen",
    "column": "Column",
    "kind": "Kind",
    "a_source": "First source",
    "a_value": "First value",
    "b_source": "Second source",
    "b_value": "Second value",
}


def describe_overlap(pair: PairComparison) -> str:
    """Describe in one sentence how many specimens the sources of `pair` share."""
    names = f"{pair.a.name} and {pair.b.name}"
    if pair.shared_count:
        return f"{names} share {pluralize(pair.shared_count, 'specimen')}."
    has_names = all(source.has_citations and source.frame.specimen.any() for source in (pair.a, pair.b))
    if pair.review_count:
        return f"{names} have no confirmed match, and {pluralize(pair.review_count, 'pair')} to review."
    if not (pair.linkage.has_enough_numbers or has_names):
        return (
            f"{names} cannot be linked: that needs citations and specimen labels in both, or three common "
            "numeric columns. If they have such columns, list them in `decisions.yaml`."
        )
    return f"{names} share no specimens."


def _render_unused_decisions(descriptions: Sequence[str]) -> list[Markup]:
    """Render a warning that lists the `descriptions` of unused decisions, if there are any."""
    if not descriptions:
        return []
    title = f"Decisions that match nothing: {len(descriptions)}."
    warning = render_status_banner(title, "The rows or columns may have been renamed or removed.", "caution")
    return [warning, render_bullet_list(descriptions)]


def _build_overlap_section(pair: PairComparison, unused_decisions: Sequence[str]) -> Section:
    """Build the section with the headline counts of `pair`."""
    if pair.shared_count and pair.changes is None:
        leakage_warning = "Exclude them before you validate on one database a model fitted to the other."
        summary = render_status_banner(describe_overlap(pair), leakage_warning, "caution")
    else:
        summary = render_status_banner(describe_overlap(pair), "", "good")
    counts = {
        "rows in A": len(pair.a.frame),
        "rows in B": len(pair.b.frame),
        "shared specimens": pair.shared_count,
        "duplicate entries": int(pair.linkage.matches.is_duplicate.sum()),
        "pairs to review": pair.review_count,
        "discrepancies to check": len(pair.transcription_errors),
    }
    blocks = [summary, render_key_metrics(counts), *_render_unused_decisions(unused_decisions)]
    guessed_sides = [side for side, source in (("A", pair.a), ("B", pair.b)) if source.is_guessed]
    if guessed_sides:
        blocks.append(
            render_paragraph(
                f"The layout and units of {' and '.join(guessed_sides)} were inferred from the file. "
                "`frpcurate audit` shows them in full."
            )
        )
    return Section("The overlap", blocks)


def _format_row_identity(sheet: str, row: int, study: str, label: str) -> str:
    """Format a row's study, label and location, omitting the empty parts."""
    location = f"row {row} of {sheet}" if sheet else f"row {row}"
    return ", ".join(filter(None, [study, label, location]))


def _render_row_pairs(row_pairs: pd.DataFrame) -> Markup:
    """Render `row_pairs`, which are rows of matches.csv, as a table."""
    frame = pd.DataFrame()
    for side in ("a", "b"):
        identities = row_pairs[[f"{side}_{name}" for name in IDENTITY_COLUMNS]].to_numpy()
        frame[side.upper()] = [_format_row_identity(*identity) for identity in identities]
    frame["Probability"] = row_pairs.probability.to_numpy()
    frame["Evidence"] = row_pairs.evidence.to_numpy()
    return render_html_table(frame, formats={"Probability": ".2f"}, max_rows=MAX_TABLE_ROW_COUNT)


def _build_specimens_section(pair: PairComparison) -> Section:
    """Build the section on the pairs to review, the least probable matches and the studies of `pair`."""
    row_pairs = pair.matches.sort_values("probability", kind="stable")
    blocks = []
    under_review = row_pairs[row_pairs.status == "review"][::-1]
    if len(under_review):
        instruction = (
            f"{pluralize(len(under_review), 'pair')} of rows may be the same specimen. Record your "
            "decisions in `decisions.yaml`, or in `discrepancies.xlsx` followed by `frpcurate apply`, and "
            "run the comparison again."
        )
        is_expanded = len(under_review) <= MAX_EXPANDED_REVIEW_COUNT
        blocks.append(render_paragraph(instruction))
        blocks.append(render_details("Pairs to review", _render_row_pairs(under_review), is_open=is_expanded))
    weakest_matches = row_pairs[row_pairs.status == "match"].head(MAX_LISTED_MATCH_COUNT)
    if len(weakest_matches):
        summary = f"The {len(weakest_matches)} matches of lowest probability (matches.csv lists all)"
        blocks.append(render_details(summary, _render_row_pairs(weakest_matches)))
    if len(pair.studies) and (pair.a.has_citations or pair.b.has_citations):
        studies = pair.studies.sort_values("shared", ascending=False, kind="stable")
        studies = studies[list(STUDY_LABELS)].rename(columns=STUDY_LABELS)
        summary = f"{pluralize(len(studies), 'pair')} of studies"
        blocks.append(render_details(summary, render_html_table(studies, max_rows=MAX_TABLE_ROW_COUNT)))
    return Section("Specimens and studies", blocks)


def _build_audit_sections(sources: Sequence[ComparisonSource]) -> list[Section]:
    """Build the section that summarizes the audits of `sources`, and names those that were not checked."""
    audits = [source.certified or source.audit for source in sources if source.audit]
    summary = build_audit_summary(*audits) if audits else Section(AUDIT_SECTION_TITLE, [])
    notes = [
        render_paragraph(
            f"{source.name} has {pluralize(len(source.frame), 'row')}, too many to audit in a comparison. "
            "Run `frpcurate audit` on it, and compare its output directory."
        )
        for source in sources
        if not source.audit
    ]
    return [Section(summary.title, [*summary.blocks, *notes])]


def build_pair_page(pair: PairComparison, unused_decisions: Sequence[str] = ()) -> Page:
    """Build the report of `pair`, with a warning about any `unused_decisions`."""
    sections = [*_build_audit_sections([pair.a, pair.b]), _build_overlap_section(pair, unused_decisions)]
    if pair.changes is not None:
        sections.append(build_changes_section(pair.changes))
    elif pair.shared_count:
        sections += [build_differences_section(pair), build_agreement_section(pair)]
    sections += [build_columns_section(pair), _build_specimens_section(pair)]
    if pair.distribution_shifts:
        sections.append(build_shift_section(pair))
    return Page(
        f"Comparison of {pair.a.name} and {pair.b.name}",
        [section for section in sections if section.blocks],
        f"A is {pair.a.name}, and B is {pair.b.name}.",
        pair.a.is_synthetic or pair.b.is_synthetic,
    )


def build_comparison_page(comparison: Comparison, pair_directories: Sequence[str] = ()) -> Page:
    """Build the report of the only pair of `comparison`, or an index that links to `pair_directories`."""
    if len(comparison.pairs) == 1:
        return build_pair_page(comparison.pairs[0], comparison.unused_decisions)
    pair_counts = pd.DataFrame(
        [
            (pair.a.name, pair.b.name, pair.shared_count, pair.review_count, len(pair.transcription_errors))
            for pair in comparison.pairs
        ],
        columns=["A", "B", "Shared specimens", "Pairs to review", "Discrepancies to check"],
    )
    if pair_directories:
        links = [render_link("open", f"{directory}/report.html") for directory in pair_directories]
        pair_counts["Report"] = pd.Series(links, dtype=object)
    source_counts = pd.DataFrame(
        [
            (source.name, len(source.frame), comparison.count_unshared_rows(source))
            for source in comparison.sources
        ],
        columns=["Source", "Rows", "Rows in no other source"],
    )
    sections = [
        *_build_audit_sections(comparison.sources),
        Section(
            "Pairwise overlap",
            [render_html_table(pair_counts), *_render_unused_decisions(comparison.unused_decisions)],
        ),
        Section("Sources", [render_html_table(source_counts)]),
    ]
    return Page(f"{len(comparison.sources)} databases compared", sections, synthetic=comparison.is_synthetic)


def _build_merge_section(merged: MergedSources) -> Section:
    """Build the section with the row, study and group counts of `merged`."""
    certificate = merged.certified.certificate
    counts = {
        "source rows": certificate["merge"]["rows"],
        "duplicates removed": certificate["merge"]["repeats"],
        "specimens": len(merged.certified),
        "studies": certificate["result"]["studies"],
        "groups": certificate["result"]["groups"],
    }
    source_counts = merged.provenance.groupby("source", sort=False).kept.agg(Rows="size", Kept="sum")
    blocks = [
        render_key_metrics(counts),
        render_html_table(
            source_counts.reset_index(names="Source"),
            note="provenance.csv maps every source row to its merged row.",
        ),
        *_render_unused_decisions(merged.unused_decisions),
        render_paragraph(
            "A group joins the studies that share, or may share, a specimen. "
            "Cross-validation keeps each group within one fold."
        ),
    ]
    if review_count := certificate["merge"]["review"]:
        blocks.append(
            render_paragraph(
                f"Pairs under review: {review_count:,}. Each is kept as two rows in one group. Decide them "
                "with `frpcurate compare`, and merge again with `--decisions`."
            )
        )
    return Section("Merged database", blocks)


def _build_conflicts_section(conflicts: pd.DataFrame) -> Section:
    """Build the section on the merge policy and the `conflicts` that it resolved."""
    cell_count = pluralize(len(conflicts), "cell")
    blocks = [
        render_paragraph(MERGE_POLICY),
        render_paragraph(f"The sources disagree beyond rounding in {cell_count}, listed in `conflicts.csv`."),
    ]
    if len(conflicts):
        frame = conflicts[list(CONFLICT_LABELS)].replace({"kind": dict(KIND_LABELS)})
        frame = frame.rename(columns=CONFLICT_LABELS)
        blocks.append(render_details("Conflicts", render_html_table(frame, max_rows=MAX_TABLE_ROW_COUNT)))
    return Section("Conflicts", blocks)


def _build_transcription_error_section(certified: CertifiedData) -> Section:
    """Build the section on the transcription error of each column of the merged data `certified`."""
    records = [
        (name, stds.get("log"), stds.get("linear"), certified.schema.columns[name].unit)
        for name, stds in certified.transcription_error.items()
    ]
    if not records:
        return Section(
            "Transcription error", [render_paragraph("Too few specimens are shared to estimate it.")]
        )
    frame = pd.DataFrame(records, columns=["Column", "SD of log difference", "SD of difference", "Unit"])
    note = (
        "Standard deviation (SD) of the difference between two transcriptions of one specimen. The "
        "hierarchical model uses it as the measurement error of that input."
    )
    return Section("Transcription error", [render_html_table(frame, note=note)])


def build_merge_page(merged: MergedSources, sources: Sequence[CertifiedData]) -> Page:
    """Build the report of `merged`, with a summary of the audits of its `sources`."""
    certified = merged.certified
    sections = [
        build_audit_summary(*sources),
        _build_merge_section(merged),
        _build_conflicts_section(merged.conflicts),
        _build_transcription_error_section(certified),
    ]
    subtitle = "Merged database, with one row per specimen and one name per study."
    return Page(certified.name, sections, subtitle, certified.synthetic)
