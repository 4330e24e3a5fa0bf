"""The report section that lists an audit's findings, by finding group (the column `cause`)."""

import pandas as pd
from markupsafe import Markup

from frpcurate.core.text import pluralize
from frpcurate.curation.pipeline import Audit
from frpcurate.reports.page import (
    Section,
    render_code_block,
    render_details,
    render_html_table,
    render_paragraph,
)

type FindingRecord = dict[str, object]

# These limits bound the size of the page. findings.csv has all findings.
MAX_LISTED_GROUPS = 250
MAX_CELLS_PER_GROUP = 12
MAX_DECISION_LINES = 2_000  # divided among the groups; each gets at least MAX_CELLS_PER_GROUP
MAX_LABEL_LENGTH = 60  # characters of a study or specimen name
MAX_VALUE_LENGTH = 80  # characters of a cell value or suggestion
MAX_MESSAGE_LENGTH = 400

DECISION_PREFIX = "  - "
SNIPPET_CAPTIONS = {"fix": "To correct it", "accept": "To accept it as correct"}


def build_findings_section(audit: Audit) -> Section:
    """Return the section with the errors and warnings of `audit`, followed by its collapsed notes."""
    findings = audit.findings
    if findings.empty:
        return Section("Findings", [render_paragraph("The checks found no errors or suspect values.")])
    cell_counts = findings.groupby(["severity", "kind"], sort=False).size()
    tags = (
        Markup('<span class="tag {}">{}: {:,}</span>').format(severity, kind, cell_count)
        for (severity, kind), cell_count in cell_counts.items()
    )
    blocks = [
        render_paragraph(
            "A row with an error cannot be certified. A warning marks a suspect value, and changes nothing. "
            "Findings with a common cause are grouped, and the most important come first. Expand a group to "
            "see its cells, and the rule-file entries that correct or accept them. `findings.csv` lists "
            "every cell."
        ),
        Markup("<p>{}</p>").format(Markup(" ").join(tags)),
    ]
    # The notes that list the cells of an error stay with it.
    is_note = findings.groupby("cause")["severity"].transform("first") == "note"
    if not is_note.all():
        blocks.append(_render_groups(findings[~is_note]))
    if is_note.any():
        notes = findings[is_note]
        title = f"{pluralize(notes['cause'].nunique(), 'note')}: for information only"
        blocks.append(render_details(title, _render_groups(notes)))
    return Section("Findings", blocks)


def format_location(finding: FindingRecord) -> str:
    """Return the cell address or row number of `finding`, or else its column, or "the rules"."""
    if pd.isna(finding["row"]):
        return "the rules" if pd.isna(finding["column"]) else f"column {finding['column']}"
    return str(finding["cell"] or f"row {finding['row']}")


def _render_groups(findings: pd.DataFrame) -> Markup:
    """Render a table with one row per finding group."""
    group_sizes = findings["cause"].value_counts(sort=False).to_dict()
    max_records = max(MAX_CELLS_PER_GROUP, MAX_DECISION_LINES // len(group_sizes))
    is_listed = findings["cause"].isin(list(group_sizes)[:MAX_LISTED_GROUPS])
    listed_findings = findings[is_listed].groupby("cause").head(max_records)
    records_by_group: dict[int, list[FindingRecord]] = {}
    for record in listed_findings.astype(object).to_dict("records"):
        records_by_group.setdefault(record["cause"], []).append(record)
    include_sheet = findings.loc[findings["row"].notna(), "sheet"].nunique() > 1
    rows = [
        (
            _render_group_location(records[0], group_sizes[group], include_sheet),
            _render_group_details(records, group_sizes[group]),
        )
        for group, records in records_by_group.items()
    ]
    note = ""
    if len(group_sizes) > MAX_LISTED_GROUPS:
        note = f"The first {MAX_LISTED_GROUPS} of {len(group_sizes):,} finding groups."
    table = render_html_table(pd.DataFrame(rows, columns=["location", "finding"], dtype=object), note=note)
    return Markup('<div class="causes">{}</div>').format(table)


def _render_group_location(first: FindingRecord, group_size: int, include_sheet: bool) -> Markup:
    """Render a group's kind, the location of its `first` finding, and the count of the others."""
    sheet = f"{first['sheet']} " if include_sheet else ""
    remainder = f" +{group_size - 1:,}" if group_size > 1 else ""
    return Markup('<span class="tag {}">{}</span><br>{}<b>{}</b>{}').format(
        first["severity"], first["kind"], sheet, format_location(first), remainder
    )


def _render_group_details(records: list[FindingRecord], group_size: int) -> Markup:
    """Render a group's summary, which expands to its cells and rule-file snippets."""
    summary = str(records[0]["message" if group_size == 1 else "summary"])
    cells = [
        _render_cell(record, summary) for record in records[:MAX_CELLS_PER_GROUP] if pd.notna(record["row"])
    ]
    if group_size > MAX_CELLS_PER_GROUP:
        cells.append(Markup("<li>and {:,} more</li>").format(group_size - MAX_CELLS_PER_GROUP))
    blocks = [Markup("<ul>{}</ul>").format(Markup().join(cells))] if cells else []
    for column in SNIPPET_CAPTIONS:
        blocks += _render_snippets(records, column, group_size)
    return render_details(summary, *blocks) if blocks else Markup("{}").format(summary)


def _render_snippets(records: list[FindingRecord], column: str, group_size: int) -> list[Markup]:
    """Render the distinct rule-file snippets in `column` of `records`, with a caption."""
    snippets = list(
        dict.fromkeys(str(record[column]) for record in records if isinstance(record[column], str))
    )
    if not snippets:
        return []
    if snippets[0].startswith(DECISION_PREFIX):
        caption = Markup("{}, add under <code>decisions:</code>")
        if omitted_count := group_size - len(records):
            snippets.append(f"  # {omitted_count:,} more are in the column `{column}` of findings.csv")
    else:
        caption = Markup("{}, merge this into the rule file:")
        snippets = snippets[:MAX_CELLS_PER_GROUP]
    return [caption.format(SNIPPET_CAPTIONS[column]), render_code_block("\n".join(snippets))]


def _render_cell(record: FindingRecord, summary: str) -> Markup:
    """Render one finding as a list item. Its message is omitted if it equals the group's `summary`."""
    fields = {key: value for key, value in record.items() if isinstance(value, str)}
    label = ", ".join(fields[key][:MAX_LABEL_LENGTH] for key in ("study", "specimen") if key in fields)
    value = Markup()
    if "value" in fields and "column" in fields:
        value = Markup(" <code>{}</code>").format(fields["value"][:MAX_VALUE_LENGTH])
    suggestion = Markup()
    if "suggestion" in fields:
        suggestion = Markup(" \u2192 <code>{}</code>").format(fields["suggestion"][:MAX_VALUE_LENGTH])
    message = "" if fields["message"] == summary else fields["message"][:MAX_MESSAGE_LENGTH]
    return Markup('<li><b>{}</b>{}{} <span class="aside">{}</span> {}</li>').format(
        format_location(record), value, suggestion, label, message
    )
