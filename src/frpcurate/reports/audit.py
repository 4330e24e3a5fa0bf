"""The audit's report, and the summary of it that every other report opens with."""

import pandas as pd
from markupsafe import Markup

from frpcurate.core.text import pluralize
from frpcurate.curation.answers.counts import count_decisions
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.curation.overview import format_row_ranges, summarize_ledger, summarize_source
from frpcurate.curation.pipeline import Audit
from frpcurate.reports.description import build_description_section
from frpcurate.reports.findings import build_findings_section, format_location
from frpcurate.reports.page import (
    Page,
    Section,
    render_bullet_list,
    render_code_block,
    render_details,
    render_heading,
    render_html_table,
    render_key_metrics,
    render_paragraph,
    render_status_banner,
)
lazy from frpcurate.reports.source_check import build_source_check_section

MAX_EXPANDED_RECONCILIATIONS = 25  # a longer table of rules is collapsed
MAX_SUMMARY_WARNINGS = 3  # warning groups per source in the audit summary


def build_audit_page(audit: Audit, certified: CertifiedData | None, quarantine: bool) -> Page:
    """Return the report of `audit`. `certified` is its certified data, or None if it has none."""
    source_summary = summarize_source(audit)
    banner, *next_steps = _render_status(audit, certified, quarantine)
    sections = [
        Section("Summary", [banner, _render_counts(audit, source_summary, certified), *next_steps]),
        Section(
            "Source",
            [
                _render_sources([audit]),
                *_render_merged_sources(certified),
                _render_columns(audit),
                *_render_unread(audit),
            ],
        ),
        Section("Changes to the data", _render_reconciliations(audit)),
        *([build_source_check_section(audit.source_check)] if audit.source_check else []),
        build_findings_section(audit),
        *(
            [Section("Rows set aside", _render_set_aside_rows(audit, certified))]
            if not audit.is_valid.all()
            else []
        ),
        build_description_section(audit),
        Section("Checks", _render_checks(audit, certified)),
    ]
    subtitle = " \u00b7 ".join(filter(None, [audit.schema.title, audit.source.citation]))
    return Page(f"Audit of {audit.source.name}", sections, subtitle, audit.source.synthetic)


def build_audit_summary(*sources: Audit | CertifiedData) -> Section:
    """Return the summary of the audits of `sources`, which is the first section of every other report."""
    audits = [source.audit if isinstance(source, CertifiedData) else source for source in sources]
    blocks = [_render_sources(audits, [isinstance(source, CertifiedData) for source in sources])]
    for source, audit in zip(sources, audits, strict=True):
        if isinstance(source, CertifiedData):
            blocks += _render_merged_sources(source)
        if (decision_counts := count_decisions(audit.rules_text)).without_reason:
            blocks.append(render_paragraph(f"{audit.source.name}: {decision_counts.describe()}"))
        warnings = audit.findings[audit.findings["severity"] == "warning"].drop_duplicates("cause")
        if len(warnings):
            records = warnings.head(MAX_SUMMARY_WARNINGS).to_dict("records")
            summary = f"{audit.source.name}: {pluralize(len(warnings), 'unresolved warning group')}"
            blocks.append(
                render_details(
                    summary,
                    render_bullet_list(
                        f"{format_location(record)}: {record['summary']}" for record in records
                    ),
                )
            )
    return Section("The audit of the data", blocks)


def _render_status(audit: Audit, certified: CertifiedData | None, quarantine: bool) -> list[Markup]:
    """Render the banner that states whether the data is certified, and the user's next steps."""
    errors = pluralize(len(audit.errors), "error")
    group_count = audit.findings.loc[audit.findings["severity"] == "warning", "cause"].nunique()
    warning_groups = pluralize(group_count, "warning group")
    steps = []
    if audit.inferred:
        steps.append(
            "Check the assumed layout, units and codes in `rules.yaml` in this directory, which gives the "
            "evidence for each. If `schema.yaml` was drafted too, check its target, and that no other test "
            "result is listed as an input."
        )
    if len(audit.errors) and not certified:
        steps.append(
            "Correct each error in the source file, or enter a decision in `annotated.xlsx` or "
            "`findings.csv` and run `frpcurate apply`. Then repeat the audit."
        )
    if not certified and not audit.inferred and audit.is_certifiable(quarantine=True):
        invalid_rows = pluralize(int(audit.rows["error"].notna().sum()), "row")
        valid_rows = pluralize(int(audit.is_valid.sum()), "row")
        steps.append(f"Or add `--quarantine`, to set {invalid_rows} aside and certify {valid_rows}.")
    if group_count:
        steps.append(
            "Check the warnings against the original publications. Enter your decisions in `annotated.xlsx` "
            "or `findings.csv`, and run `frpcurate apply FILE --rules RULES`."
        )
    if steps:
        steps.append("To do this in the browser, run `frpcurate review FILE`, with your `--rules` if any.")
    if (decision_counts := count_decisions(audit.rules_text)).without_reason:
        steps.append(f"{decision_counts.describe()} Give each a `reason`, or a `why` in the rule file.")

    if certified:
        row_count = pluralize(len(audit.table), "row")
        message = f"{len(certified):,} of {row_count} passed the checks of the schema `{audit.schema.name}`."
        if set_aside_count := len(audit.table) - len(certified):
            message += f" Set aside: {pluralize(set_aside_count, 'row')}."
        banner = render_status_banner("Certified.", message, "good")
        steps.append("Pass this directory to `frpcurate evaluate`, `fit`, `compare`, `merge` or `publish`.")
    elif audit.inferred:
        message = (
            f"The audit found {errors} and {warning_groups}. The layout, units and codes were inferred from "
            "the file, and must be confirmed before the data can be certified."
        )
        banner = render_status_banner(
            "Not certified yet.", message, "bad" if len(audit.errors) else "caution"
        )
        steps.append(f"To certify, run `frpcurate audit {audit.source.file} --rules DIRECTORY/rules.yaml`.")
    elif len(audit.errors):
        message = f"{errors} must be resolved first."
        if quarantine:
            message += " Quarantine does not apply to an error in the rule file, or to one in every row."
        banner = render_status_banner("Not certified.", message, "bad")
    else:
        banner = render_status_banner("Not certified.", "The rule file excludes every row.", "bad")
    if not steps:
        return [banner]
    return [banner, render_heading("Next steps"), render_bullet_list(steps)]


def _render_counts(
    audit: Audit, source_summary: dict[str, object], certified: CertifiedData | None
) -> Markup:
    """Render the counts of rows, studies, errors and warnings."""
    certified_counts = (
        {"certified": len(certified), "set aside": source_summary["set aside"]} if certified else {}
    )
    has_inferred_studies = (audit.findings["kind"] == "inferred-study").any()
    studies = {"inferred studies" if has_inferred_studies else "studies": source_summary["studies"]}
    finding_counts = {
        label.removesuffix("s") if source_summary[label] == 1 else label: source_summary[label]
        for label in ("errors", "warnings")
    }
    return render_key_metrics(
        {"rows read": len(audit.table), **certified_counts, **studies, **finding_counts}
    )


def _render_sources(audits: list[Audit], certified: list[bool] | None = None) -> Markup:
    """Render one row per audit. `certified` adds a column with the status of each."""
    rows = pd.DataFrame([summarize_source(audit) for audit in audits])
    names = [
        f"{audit.source.name} (synthetic)" if audit.source.synthetic else audit.source.name
        for audit in audits
    ]
    rows.insert(0, "source", names)
    if certified:
        rows.insert(1, "certified", certified)
    note = (
        "Studies that share a suspected duplicate specimen form one group. In cross-validation, a group is "
        "never divided between the training and test sets."
    )
    return render_html_table(
        rows.drop(columns=["file"] if certified else ["source", "errors", "warnings"]), note=note
    )


def _render_merged_sources(certified: CertifiedData | None) -> list[Markup]:
    """Render the sources of `certified`, if it is a merge."""
    rows = [
        {"source": part["source"]["name"], "rows": part["rows"]["in"], "certified": part["rows"]["certified"]}
        | {"studies": part["result"]["studies"], "warning groups": len(part["warnings"])}
        for part in (certified.certificate.get("sources", ()) if certified else ())
    ]
    return [render_html_table(pd.DataFrame(rows), "Certified sources of the merged database")] if rows else []


def _render_columns(audit: Audit) -> Markup:
    """Render the origin, unit and role of each column that `audit` read."""
    value_counts = audit.table.frame.count()
    rows = []
    for name, origin in audit.table.origins.items():
        schema_column = audit.schema.columns.get(name)
        letters = "/".join(dict.fromkeys(origin.letters.values()))
        unit = origin.unit
        if origin.source_unit not in (None, origin.unit):
            unit = f"{origin.source_unit} \u2192 {origin.unit}"
        header = f"= {origin.formula}" if origin.formula else origin.header
        role = schema_column.role if schema_column else "not in schema"
        meaning = schema_column.meaning if schema_column else None
        rows.append((name, letters, header, unit, role, value_counts[name], meaning))
    table = pd.DataFrame(rows, columns=["variable", "column", "header", "unit", "role", "n", "description"])
    suffix = " (inferred)" if audit.inferred else ""
    return render_details(f"Columns and units{suffix}", render_html_table(table))


def _render_unread(audit: Audit) -> list[Markup]:
    """Return the table of the source's cells that `audit` did not read."""
    if not audit.unread_regions:
        return []
    regions = pd.DataFrame(audit.unread_regions)
    summary = f"{pluralize(int(regions['cell_count'].sum()), 'cell')} of the source not read, with reasons"
    regions = regions.rename(columns={"cell_count": "cells", "first_text": "begins with"})
    return [
        render_details(
            summary, render_html_table(regions if regions["sheet"].any() else regions.drop(columns="sheet"))
        )
    ]


def _render_reconciliations(audit: Audit) -> list[Markup]:
    """Render the ledger of `audit`, summarized by rule."""
    if audit.ledger.empty:
        return [render_paragraph("No value was changed.")]
    rows = summarize_ledger(audit).rename(columns={"why": "reason"})
    message = (
        f"The rules made {pluralize(len(audit.ledger), 'change')}, such as unit conversions. "
        "`ledger.csv` lists each one. The source file is not modified."
    )
    if audit.inferred:
        message += " These rules were inferred, and need your confirmation."
    table = render_html_table(rows)
    if len(rows) > MAX_EXPANDED_RECONCILIATIONS:
        table = render_details(f"Changes by rule ({len(rows):,})", table)
    return [render_paragraph(message), table]


def _render_set_aside_rows(audit: Audit, certified: CertifiedData | None) -> list[Markup]:
    """Render the numbers of the rows that are set aside, by reason and sheet."""
    groups = audit.list_set_aside_rows().groupby(["reason", "sheet"], sort=False)["row"]
    rows = [
        (reason, sheet, len(row_numbers), format_row_ranges(row_numbers.tolist()))
        for (reason, sheet), row_numbers in groups
    ]
    table = pd.DataFrame(rows, columns=["reason", "sheet", "count", "rows"])
    if audit.table.frame["sheet"].nunique() <= 1:
        table = table.drop(columns="sheet")
    if certified:
        message = "These rows are not part of the certified data. `set-aside.csv` lists each one."
    else:
        message = "With `--quarantine`, the data would be certified without these rows."
    return [render_paragraph(message), render_html_table(table)]


def _render_checks(audit: Audit, certified: CertifiedData | None) -> list[Markup]:
    """Render the outcome counts of each check, and the certificate's hashes."""
    rows = pd.DataFrame(audit.check_summaries).rename(columns={"not_assessable": "not assessable"})
    note = "Counts are of rows. A row is not assessable if a value that the check needs is missing."
    blocks = [render_details(f"Results of the {len(rows)} checks", render_html_table(rows, note=note))]
    if certified:
        hashes = (
            f"{part:6} {certified.certificate[part]['sha256']}"
            for part in ("source", "schema", "rules", "result")
        )
        blocks.append(
            render_details("SHA-256 hashes in the certificate", render_code_block("\n".join(hashes)))
        )
    return blocks
