"""Render the differences between two sources: conventions, transcription errors and version changes."""

import pandas as pd
from markupsafe import Markup, escape

from frpcurate.comparison.classification import format_cell_value
from frpcurate.comparison.discrepancies import DISCREPANCY_KINDS
from frpcurate.comparison.pair import MIN_SURE_PROBABILITY, PairComparison
from frpcurate.comparison.source import ComparisonSource
from frpcurate.comparison.systematic_differences import SystematicDifference
from frpcurate.core.text import pluralize
from frpcurate.linkage.labels import SAME_LABEL_SIMILARITY, compute_label_similarity
from frpcurate.reports.page import (
    Section,
    render_bullet_list,
    render_details,
    render_heading,
    render_html_table,
    render_paragraph,
)

# The number of transcription errors that are visible at first, and that are on the page at all.
VISIBLE_ERROR_COUNT = 25
MAX_ERROR_COUNT = 150
MAX_STUDY_CONVENTION_COUNT = 100
# A cell's raw text is shown if it differs from the compared value by more than this fraction.
RAW_VALUE_TOLERANCE = 1e-6
# The display labels of the kinds whose names in the CSV files are no standard terms.
KIND_LABELS = frozendict({"decimal-slip": "decimal point"})
KIND_DESCRIPTIONS = frozendict(
    {
        "unit": "one value is in another unit",
        "decimal-slip": "the decimal point is misplaced",
        "swapped": "two cells, or two specimens, have exchanged values",
        "typo": "a digit is mistyped, or another cell was copied",
        "systematic": "a constant factor or offset within one study, other than a known conversion",
        "unexplained": "none of the above",
        "convention": "a known conversion, or one factor or offset in several studies",
        "missing": "only one source has a value",
        "rounding": "the values agree to the reported precision, and within 5%",
    }
)


def _format_location(sheet: str, address: object) -> str:
    """Format a cell or row `address`, prefixed with `sheet` if that is not empty."""
    return f"{sheet}!{address}" if sheet else str(address)


def _format_prevalence(difference: SystematicDifference) -> str:
    """Format the percentage of the compared matches that follow `difference`."""
    return f"{difference.match_count / difference.compared_count:.0%}"


def describe_conventions(pair: PairComparison) -> list[str]:
    """Describe, in one sentence per column, the systematic differences of `pair` that span studies."""
    sentences = []
    for alignment in pair.linkage.columns:
        differences = [
            difference
            for difference in pair.systematic_differences
            if difference.column == alignment.a and difference.study is None
        ]
        if not differences:
            continue
        first, *others = differences
        main_clause = (
            f"A's `{pair.a.headers[alignment.a]}` is {first.describe_relation()} "
            f"B's `{pair.b.headers[alignment.b]}` on {_format_prevalence(first)} of the shared specimens "
            f"({first.match_count:,} of {first.compared_count:,})"
        )
        other_clauses = [f"{other.describe_relation()} it on {_format_prevalence(other)}" for other in others]
        sentences.append("; ".join([main_clause, *other_clauses]) + ".")
    return sentences


def _render_study_conventions(pair: PairComparison) -> list[Markup]:
    """Render the within-study conventions of `pair`, the target's first, if there are any."""
    differences = [
        difference
        for difference in pair.systematic_differences
        if difference.study is not None and difference.convention
    ]
    if not differences:
        return []
    differences.sort(key=lambda difference: difference.column != pair.target)
    records = [
        {
            "Study": difference.study,
            "Column": pair.a.headers[difference.column],
            "Relation": f"A is {difference.describe_relation()} B",
            "Reason": difference.convention,
            "Specimens": f"{difference.match_count} of {difference.compared_count}",
            "Example (A vs B)": " vs ".join(map(format_cell_value, difference.example)),
        }
        for difference in differences
    ]
    summary = f"Conventions within one study: {len(records):,}"
    table = render_html_table(pd.DataFrame(records), max_rows=MAX_STUDY_CONVENTION_COUNT)
    return [render_details(summary, table, is_open=differences[0].column == pair.target)]


def _is_converted(value: float | str, raw_text: str | None) -> bool:
    """Return whether `raw_text` is a number other than `value`."""
    if isinstance(value, str):
        return False
    return bool(abs(pd.to_numeric(raw_text, errors="coerce") - value) > RAW_VALUE_TOLERANCE * abs(value))


def _render_values(source: ComparisonSource, side: str, errors: pd.DataFrame) -> pd.Series:
    """Render the values of `side` ("a" or "b") in `errors`, with their addresses and converted raw text."""
    has_several_sheets = source.frame.sheet.nunique() > 1
    columns = [f"{side}_{name}" for name in ("value", "typed", "sheet", "cell", "row")]
    rendered_values = []
    for value, raw_text, sheet, address, row in errors[columns].to_numpy():
        annotation = _format_location(sheet if has_several_sheets else "", address or f"row {row}")
        if _is_converted(value, raw_text):
            annotation += f", typed {raw_text}"
        rendered_values.append(
            Markup('{} <span class="aside">({})</span>').format(format_cell_value(value), annotation)
        )
    return pd.Series(rendered_values, errors.index, dtype=object)


def _format_specimens(a_label: str, b_label: str, status: str, probability: float) -> str:
    """Name a specimen by its label, or by both if they differ, and mark an uncertain pair."""
    description = a_label or b_label
    if a_label and b_label and compute_label_similarity(a_label, b_label) < SAME_LABEL_SIMILARITY:
        description = f"{a_label} in A, {b_label} in B"
    if status != "match":
        description += " (under review)"
    elif probability < MIN_SURE_PROBABILITY:
        description += f" (match probability {probability:.0%})"
    return description


def _render_headers(a_header: str, b_header: str) -> Markup:
    """Render A's header of a column, and B's if it differs."""
    if a_header == b_header:
        return escape(a_header)
    return Markup('{} <span class="aside">B: {}</span>').format(a_header, b_header)


def _format_kind(kind: str, note: str, reason: str) -> str:
    """Format the `kind` of an error with its `note`, unless that repeats the attribution's `reason`."""
    label = KIND_LABELS.get(kind, kind)
    if not note or note == reason:
        return label
    return note if kind == "unexplained" else f"{label}: {note}"


def _render_error_table(pair: PairComparison, errors: pd.DataFrame) -> Markup:
    """Render the transcription `errors` of `pair` as a table."""
    specimens = errors[["a_specimen", "b_specimen", "status", "probability"]].to_numpy()
    headers = list(map(_render_headers, errors.column, errors.b_column, strict=True))
    classes = errors[["kind", "note", "why"]].to_numpy()
    attributions = errors[["looks_wrong", "why"]].to_numpy()
    frame = pd.DataFrame(
        {
            "Study": errors.a_study,
            "Specimen": [_format_specimens(*fields) for fields in specimens],
            "Rows": errors.row_count,
            "Column": pd.Series(headers, errors.index, dtype=object),
            f"A ({pair.a.name})": _render_values(pair.a, "a", errors),
            f"B ({pair.b.name})": _render_values(pair.b, "b", errors),
            "Difference": errors.relative_difference.astype(float),
            "Kind": [_format_kind(*fields) for fields in classes],
            "Suspected source": [f"{side}: {reason}" if side else "" for side, reason in attributions],
        }
    )
    return render_html_table(frame, formats={"Difference": ".0%"})


def _render_errors(pair: PairComparison) -> list[Markup]:
    """Render the transcription errors of `pair`, with all but the first `VISIBLE_ERROR_COUNT` collapsed."""
    errors = pair.transcription_errors
    if errors.empty:
        return [render_paragraph("None: rounding, conventions and empty cells explain every difference.")]
    order_clause = f", with those of `{pair.a.headers[pair.target]}` first" if pair.target else ""
    introduction = render_paragraph(
        f"These are the possible transcription errors{order_clause}. Rounding and reporting conventions do "
        "not explain them. Values are in A's units. A discrepancy that recurs in several rows is listed "
        "once. The suspected source is only an indication: verify each value in the original report."
    )
    blocks = [introduction, _render_error_table(pair, errors.head(VISIBLE_ERROR_COUNT))]
    collapsed_errors = errors[VISIBLE_ERROR_COUNT:MAX_ERROR_COUNT]
    if len(collapsed_errors):
        summary = f"The next {len(collapsed_errors):,}, of {len(errors):,} in all"
        blocks.append(render_details(summary, _render_error_table(pair, collapsed_errors)))
    return blocks


def _render_kind_counts(pair: PairComparison) -> list[Markup]:
    """Render the number of matched cells of `pair` with each kind of discrepancy, if there are any."""
    counts = pair.matched_cells.kind.value_counts()
    records = [
        (KIND_LABELS.get(kind, kind), counts[kind], KIND_DESCRIPTIONS[kind])
        for kind in DISCREPANCY_KINDS
        if kind in counts
    ]
    if not records:
        return []
    frame = pd.DataFrame(records, columns=["Kind", "Cells", "Meaning"])
    counts_table = render_html_table(frame, note="discrepancies.csv and systematic.csv list them.")
    return [render_details("All discrepancies, by kind", counts_table)]


def build_differences_section(pair: PairComparison) -> Section:
    """Build the section on the conventions and the transcription errors of `pair`."""
    blocks = []
    if sentences := describe_conventions(pair):
        blocks.append(render_bullet_list(sentences))
    blocks += _render_study_conventions(pair)
    if blocks:
        blocks.insert(0, render_heading("Reporting conventions"))
    blocks.append(render_heading("Cells to check against the original reports"))
    blocks += _render_errors(pair)
    blocks += _render_kind_counts(pair)
    return Section("Discrepancies", blocks)


def _render_change_group(change: str, changes: pd.DataFrame) -> list[Markup]:
    """Render the `changes` whose type is `change`."""
    if change.startswith("column "):
        headers = ", ".join(f"`{header}`" for header in changes.column)
        return [render_paragraph(f"Columns {change.removeprefix('column ')}: {headers}.")]
    side = "a" if change == "removed" else "b"
    sheets_and_rows = changes[[f"{side}_sheet", f"{side}_row"]].to_numpy()
    locations = [_format_location(sheet, row) for sheet, row in sheets_and_rows]
    frame = pd.DataFrame(
        {f"Row in {side.upper()}": locations, "Study": changes.study, "Specimen": changes.specimen}
    )
    noun = "row"
    if change == "changed":
        frame = frame.assign(Column=changes.column, Before=changes.before, After=changes.after)
        noun = "cell"
    return [render_heading(f"{pluralize(len(changes), noun)} {change}"), render_html_table(frame)]


def build_changes_section(changes: pd.DataFrame) -> Section:
    """Build the section on the `changes` between two versions of one database."""
    if changes.empty:
        return Section(
            "Changes between versions", [render_paragraph("None: the rows and values are identical.")]
        )
    introduction = render_paragraph(
        "A and B are two versions of one database. `changes.csv` lists every change from A to B."
    )
    blocks = [introduction]
    for change, group in changes.groupby("change", sort=False):
        blocks += _render_change_group(change, group)
    return Section("Changes between versions", blocks)
