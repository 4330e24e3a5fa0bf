"""The findings of a check against the papers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from frpcurate.core.precision import format_number, remove_float_noise
from frpcurate.core.text import join_names
from frpcurate.curation.findings.groups import FindingGroup, Severity
from frpcurate.curation.source_checking.alignment import Alignment, TableView
from frpcurate.curation.source_checking.cell_evidence import list_mislabeled_rows
from frpcurate.curation.source_checking.column_differences import list_omitted_specimens
from frpcurate.curation.source_checking.evidence import CellEvidence, Location, Status
from frpcurate.curation.source_checking.labels import remove_duplicate_labels
from frpcurate.curation.source_checking.library import Paper
from frpcurate.curation.source_checking.study_check import StudyCheck

MAX_CITATION_LENGTH = 60
MAX_LISTED_NAME_COUNT = 12
# A table shows omitted specimens only if this many of its rows are the database's.
MIN_LABELED_ROW_COUNT = 2


class LocatedFinding(NamedTuple):
    """A finding group, and the part of `paper` that shows its first row."""

    group: FindingGroup
    paper: Paper
    location: Location


def shorten_citation(citation: str) -> str:
    return citation if len(citation) <= MAX_CITATION_LENGTH else f"{citation[:MAX_CITATION_LENGTH]}..."


def list_differences(check: StudyCheck) -> Iterator[LocatedFinding]:
    """Yield a finding for each column, cell and label of a study that differs from its paper."""
    study = check.study
    citation = shorten_citation(study.name)
    grouped_cells = set()
    for difference in check.differences:
        name = difference.column_name
        summary = (
            f"In {citation}, {name} {difference.description} ({_cite_page(check, difference.location)})."
        )
        if difference.contradictions:
            group = _create_mismatch(check, name, difference.contradictions, summary)
            grouped_cells |= {(name, row) for row in difference.contradictions}
        else:
            severity: Severity = "note" if difference.kind == "factor" else "warning"
            rows = study.row_indices[difference.rows]
            group = FindingGroup("source-column", severity, summary, name, rows)
        yield LocatedFinding(group, check.paper, difference.location)
    # Cells with one wrong value in place of one printed value have one cause.
    values = {column.name: column.values for column in study.columns}
    causes: defaultdict[tuple[str, float, float], dict[int, CellEvidence]] = defaultdict(dict)
    for (name, row), evidence in sorted(check.evidence.items(), key=lambda item: item[0][::-1]):
        if evidence.status == Status.CONTRADICTED and (name, row) not in grouped_cells:
            causes[name, values[name][row], evidence.value][row] = evidence
    for (name, _, _), evidence_by_row in causes.items():
        summary = f"A value of {name} differs from the paper of {citation}."
        group = _create_mismatch(check, name, evidence_by_row, summary)
        yield LocatedFinding(group, check.paper, next(iter(evidence_by_row.values())).location)
    for row, label, location in list_mislabeled_rows(study, check.alignments):
        summary = f"A label differs from the paper of {citation}."
        message = f"The paper prints the values of this row for {label} ({_cite_page(check, location)})."
        rows = study.row_indices[[row]]
        group = FindingGroup("source-mismatch", "warning", summary, "specimen", rows, [message], [label])
        yield LocatedFinding(group, check.paper, location)


def list_omissions(checks: Sequence[StudyCheck]) -> Iterator[FindingGroup]:
    """Yield a note for each paper that has specimens which none of the studies of `checks` has."""
    alignments: defaultdict[tuple[Paper, TableView], list[Alignment]] = defaultdict(list)
    known_labels: defaultdict[Paper, list[str]] = defaultdict(list)
    for check in checks:
        known_labels[check.paper] += check.study.labels
        for alignment in check.alignments:
            if alignment.pairs and alignment.is_labeled.sum() >= MIN_LABELED_ROW_COUNT:
                alignments[check.paper, alignment.view].append(alignment)
    omitted_labels: defaultdict[Paper, list[str]] = defaultdict(list)
    for (paper, _), table_alignments in alignments.items():
        omitted_labels[paper] += list_omitted_specimens(table_alignments, known_labels[paper])
    for paper, labels in omitted_labels.items():
        if labels:
            names = format_names(remove_duplicate_labels(labels))
            yield create_note(f"{paper.name} has specimens that the database lacks: {names}.")


def create_note(summary: str) -> FindingGroup:
    """Return a note on what could not be checked."""
    return FindingGroup("source-coverage", "note", summary)


def format_names(names: Sequence[str]) -> str:
    """Join the first `MAX_LISTED_NAME_COUNT` of `names`, and count the rest."""
    extra_count = len(names) - MAX_LISTED_NAME_COUNT
    return join_names([*names[:MAX_LISTED_NAME_COUNT], f"{extra_count:,} more"] if extra_count > 0 else names)


def _cite_page(check: StudyCheck, location: Location) -> str:
    return f"{check.paper.name}, page {location.page}"


def _create_mismatch(
    check: StudyCheck, column_name: str, evidence_by_row: dict[int, CellEvidence], summary: str
) -> FindingGroup:
    messages = []
    for evidence in evidence_by_row.values():
        value = f"{evidence.value:.12g}"
        printed = evidence.printed_text
        quotation = (
            printed
            if printed.startswith(value)
            else f"{printed}, which gives {format_number(evidence.value)}"
        )
        message = f"The paper prints {quotation} ({_cite_page(check, evidence.location)})."
        messages.append(f"{message} {evidence.explanation}".strip())
    values = remove_float_noise(np.array([evidence.value for evidence in evidence_by_row.values()]))
    rows = check.study.row_indices[list(evidence_by_row)]
    return FindingGroup("source-mismatch", "warning", summary, column_name, rows, messages, values.tolist())
