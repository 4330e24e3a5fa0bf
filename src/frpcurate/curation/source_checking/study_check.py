"""The check of one study against one paper."""

from dataclasses import dataclass, field

import numpy as np

from frpcurate.curation.source_checking.alignment import Alignment, align_table
from frpcurate.curation.source_checking.cell_evidence import list_cell_evidence
from frpcurate.curation.source_checking.column_differences import ColumnDifference, find_column_difference
from frpcurate.curation.source_checking.constants import list_constant_evidence
from frpcurate.curation.source_checking.evidence import CellEvidence, Status
from frpcurate.curation.source_checking.header_fit import Fit
from frpcurate.curation.source_checking.library import Paper
from frpcurate.curation.source_checking.study import DatabaseColumn, Study

# A column difference is looked for if less than this fraction of the column is confirmed.
MAX_CONFIRMED_FRACTION = 0.5


@dataclass(eq=False)
class StudyCheck:
    """What `paper` says of `study`."""

    study: Study
    paper: Paper
    alignments: list[Alignment]
    evidence: dict[tuple[str, int], CellEvidence] = field(default_factory=dict)
    """By column name and the study's row index. Cells without evidence are absent."""
    differences: list[ColumnDifference] = field(default_factory=list)

    @property
    def confirmed_fraction(self) -> float:
        cell_count = sum(int(column.is_checkable.sum()) for column in self.study.columns)
        return self.count_confirmed() / max(cell_count, 1)

    @property
    def has_labeled_rows(self) -> bool:
        return any(alignment.pairs and alignment.is_labeled.any() for alignment in self.alignments)

    def count_confirmed(self, column_name: str | None = None) -> int:
        return sum(
            evidence.status == Status.CONFIRMED and column_name in (None, name)
            for (name, _), evidence in self.evidence.items()
        )


def check_study(study: Study, paper: Paper) -> StudyCheck:
    """Check each cell of `study` against the tables of `paper`, and then against its text."""
    views = paper.table_views if study.columns else []
    alignments = [alignment for view in views if (alignment := align_table(study, view))]
    alignments.sort(key=_rank_alignment, reverse=True)
    check = StudyCheck(study, paper, alignments)
    _collect_table_evidence(check)
    for column in study.columns:
        difference = _find_difference(check, column)
        if difference and difference.kind in ("exchanged", "displaced", "shifted"):
            # Whatever confirmed these cells had no recognised header, and was this same displacement.
            for row in range(len(study.labels)):
                check.evidence.pop((column.name, row), None)
            check.evidence |= {(column.name, row): item for row, item in difference.contradictions.items()}
            check.differences.append(difference)
            continue
        _collect_constant_evidence(check, column)
        if difference and not _is_mostly_confirmed(check.count_confirmed(column.name), column):
            check.differences.append(difference)
    return check


def _is_mostly_confirmed(confirmed_count: int, column: DatabaseColumn) -> bool:
    return bool(confirmed_count >= MAX_CONFIRMED_FRACTION * column.is_checkable.sum())


def _find_difference(check: StudyCheck, column: DatabaseColumn) -> ColumnDifference | None:
    """Return how `column` differs as a whole, unless printed columns of its name confirm most of it."""
    is_confirmed = np.zeros(len(column.values), dtype=bool)
    for alignment in check.alignments:
        for pair in alignment.pairs:
            if pair.column is column and pair.fit >= Fit.NAME:
                is_confirmed |= pair.find_agreeing_rows(alignment.partners)
    if _is_mostly_confirmed(int(is_confirmed.sum()), column):
        return None
    differences = (find_column_difference(column, alignment) for alignment in check.alignments)
    return next(filter(None, differences), None)


def _collect_constant_evidence(check: StudyCheck, column: DatabaseColumn) -> None:
    """Add the evidence of a constant, for the cells of `column` that no table decides."""
    is_open = column.is_checkable.copy()
    for alignment in check.alignments:
        for pair in alignment.pairs:
            if pair.column is column:
                is_open &= ~(pair.find_compared_rows(alignment.partners) & alignment.is_labeled)
    open_rows = {row for row in np.flatnonzero(is_open).tolist() if (column.name, row) not in check.evidence}
    if not open_rows:
        return
    evidence = dict(list_constant_evidence(check.study, column, check.paper.text, check.paper.table_views))
    check.evidence |= {(column.name, row): evidence[row] for row in open_rows & evidence.keys()}


def _rank_alignment(alignment: Alignment) -> tuple[int, int]:
    agreeing_count = sum(int(pair.find_agreeing_rows(alignment.partners).sum()) for pair in alignment.pairs)
    return int(alignment.is_labeled.sum()), agreeing_count


def _collect_table_evidence(check: StudyCheck) -> None:
    """Merge the evidence of the tables. A labelled row outranks others, and then a confirmation does."""
    ranks: dict[tuple[str, int], tuple[bool, bool]] = {}
    has_labeled_row = np.zeros(len(check.study.labels), dtype=bool)
    for alignment in check.alignments:
        if alignment.pairs:
            has_labeled_row |= alignment.is_labeled
    for alignment in check.alignments:
        for name, row, evidence in list_cell_evidence(check.study, alignment):
            is_labeled = bool(alignment.label_similarities[row])
            is_confirmed = evidence.status == Status.CONFIRMED
            # A similar row of another table is probably another specimen.
            if has_labeled_row[row] and not is_labeled and not is_confirmed:
                continue
            rank = (is_labeled, is_confirmed)
            if (name, row) not in ranks or rank > ranks[name, row]:
                ranks[name, row] = rank
                check.evidence[name, row] = evidence
