"""Resolve the entries of a decisions file to the row indices and column names of two sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from frpcurate.comparison.columns import ColumnAlignment, ColumnNamePair
from frpcurate.comparison.decisions import (
    ColumnPairDecision,
    ComparisonDecisions,
    RowPairDecision,
    StudyPairDecision,
)
from frpcurate.comparison.row_selectors import find_column, resolve_name, resolve_selector
from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.errors import FrpcurateError

type PairDecision = RowPairDecision | StudyPairDecision | ColumnPairDecision


@dataclass(frozen=True)
class ResolvedDecisions:
    """The decisions that apply to two sources.

    `manual_labels` maps pairs of row indices to whether they match. `applied` holds the file's entries.
    """

    manual_labels: Mapping[tuple[int, int], bool] = frozendict()
    required_alignments: tuple[ColumnAlignment, ...] = ()
    forbidden_alignments: tuple[ColumnNamePair, ...] = ()
    same_studies: tuple[tuple[str, str], ...] = ()
    different_studies: tuple[tuple[str, str], ...] = ()
    applied: tuple[PairDecision, ...] = ()

    def swap_sides(self) -> ResolvedDecisions:
        """Return these decisions with sources A and B exchanged."""
        return ResolvedDecisions(
            manual_labels={(b, a): is_match for (a, b), is_match in self.manual_labels.items()},
            required_alignments=tuple(alignment.swap_sides() for alignment in self.required_alignments),
            forbidden_alignments=tuple((b, a) for a, b in self.forbidden_alignments),
            same_studies=tuple((b, a) for a, b in self.same_studies),
            different_studies=tuple((b, a) for a, b in self.different_studies),
            applied=self.applied,
        )


def _may_refer_to(source_name: str, source: ComparisonSource, source_names: Sequence[str]) -> bool:
    """Return whether `source_name` names `source`, or else none of `source_names`."""
    name = resolve_name(source_name, source_names)
    return name == source.name or name not in source_names


def _resolve_study_pair(
    a: ComparisonSource, b: ComparisonSource, decision: StudyPairDecision, source_names: Sequence[str]
) -> tuple[str, str] | None:
    """Return the studies of `a` and `b` that `decision` names, in either orientation, or None."""
    a_studies = a.frame.study.unique().tolist()
    b_studies = b.frame.study.unique().tolist()
    for a_selector, b_selector in ((decision.a, decision.b), (decision.b, decision.a)):
        a_study = resolve_name(a_selector.study, a_studies)
        b_study = resolve_name(b_selector.study, b_studies)
        if (
            _may_refer_to(a_selector.source, a, source_names)
            and _may_refer_to(b_selector.source, b, source_names)
            and a_study in a_studies
            and b_study in b_studies
        ):
            return a_study, b_study
    return None


def _resolve_row_pair(
    a: ComparisonSource, b: ComparisonSource, decision: RowPairDecision, source_names: Sequence[str]
) -> tuple[int, int] | None:
    """Return the row indices in `a` and `b` that `decision` selects, in either orientation, or None."""
    for a_selector, b_selector in ((decision.a, decision.b), (decision.b, decision.a)):
        if not (
            _may_refer_to(a_selector.source, a, source_names)
            and _may_refer_to(b_selector.source, b, source_names)
        ):
            continue
        a_row = resolve_selector(a, a_selector)
        if a_row is None:
            continue
        b_row = resolve_selector(b, b_selector)
        if b_row is not None:
            return a_row, b_row
    return None


def _resolve_column_pair(
    a: ComparisonSource, b: ComparisonSource, decision: ColumnPairDecision
) -> ColumnAlignment | None:
    """Return the columns of `a` and `b` that `decision` names, in either orientation, or None."""
    forward = ColumnAlignment(
        decision.a, decision.b, decision.factor, "your decision", offset=decision.offset
    )
    for by_header in (forward, forward.swap_sides()):
        a_column = find_column(a, by_header.a)
        b_column = find_column(b, by_header.b)
        if not (a_column and b_column):
            continue
        if decision.same and a.is_number(a_column) != b.is_number(b_column):
            raise FrpcurateError(
                f"The decisions pair {decision.a!r} with {decision.b!r}, but one holds numbers and the "
                "other text. Decode it with `codes` in its rule file."
            )
        return replace(by_header, a=a_column, b=b_column, is_number=a.is_number(a_column))
    return None


def resolve_decisions(
    a: ComparisonSource, b: ComparisonSource, decisions: ComparisonDecisions, source_names: Sequence[str]
) -> ResolvedDecisions:
    """Resolve `decisions` for `a` and `b`. `source_names` are those of all sources being compared."""
    applied: list[PairDecision] = []
    manual_labels: dict[tuple[int, int], bool] = {}
    for row_decision in decisions.pairs:
        if row_decision.same is None:
            continue
        rows = _resolve_row_pair(a, b, row_decision, source_names)
        if rows is None:
            continue
        if manual_labels.setdefault(rows, row_decision.same) != row_decision.same:
            raise FrpcurateError(
                f"The decisions call {row_decision.a.describe()} and {row_decision.b.describe()} both the "
                "same test and different tests. Remove one of the two."
            )
        applied.append(row_decision)
    required = []
    forbidden = []
    for column_decision in decisions.columns:
        alignment = _resolve_column_pair(a, b, column_decision)
        if alignment is None:
            continue
        if column_decision.same:
            required.append(alignment)
        else:
            forbidden.append((alignment.a, alignment.b))
        applied.append(column_decision)
    study_labels: dict[tuple[str, str], bool] = {}
    for study_decision in decisions.studies:
        studies = _resolve_study_pair(a, b, study_decision, source_names)
        if study_decision.same is None or studies is None:
            continue
        if study_labels.setdefault(studies, study_decision.same) != study_decision.same:
            raise FrpcurateError(
                f"The decisions call {studies[0]} and {studies[1]} both the same study and different "
                "studies. Remove one of the two."
            )
        applied.append(study_decision)
    return ResolvedDecisions(
        manual_labels=manual_labels,
        required_alignments=tuple(required),
        forbidden_alignments=tuple(forbidden),
        same_studies=tuple(studies for studies, is_same in study_labels.items() if is_same),
        different_studies=tuple(studies for studies, is_same in study_labels.items() if not is_same),
        applied=tuple(applied),
    )


def describe_unused_decisions(
    decisions: ComparisonDecisions, applied: Sequence[PairDecision]
) -> tuple[str, ...]:
    """Describe each decided entry of `decisions` that is not in `applied`."""
    row_pairs = [
        f"{decision.a.describe()} with {decision.b.describe()}"
        for decision in decisions.pairs
        if decision.same is not None and decision not in applied
    ]
    column_pairs = [
        f"column {decision.a} with {decision.b}" for decision in decisions.columns if decision not in applied
    ]
    study_pairs = [
        f"study {decision.a.study} with {decision.b.study}"
        for decision in decisions.studies
        if decision.same is not None and decision not in applied
    ]
    return (*row_pairs, *study_pairs, *column_pairs)
