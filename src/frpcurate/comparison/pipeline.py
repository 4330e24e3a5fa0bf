"""Compare two or more sources, pair by pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from frpcurate.comparison.decision_resolution import describe_unused_decisions, resolve_decisions
from frpcurate.comparison.decisions import (
    ComparisonDecisions,
    RowPairDecision,
    StudyPairDecision,
    StudySelector,
)
from frpcurate.comparison.distinct_tests import explain_distinct_tests
from frpcurate.comparison.pair import PairComparison, compare_sources
from frpcurate.comparison.row_selectors import build_selectors
from frpcurate.comparison.source import ComparisonSource, disambiguate_names
from frpcurate.core.errors import FrpcurateError
from frpcurate.core.progress import track_progress

# The most undecided entries that the decisions file gets for one pair of sources.
MAX_REVIEW_ENTRY_COUNT = 500


def _build_review_entries(pair: PairComparison) -> Iterator[RowPairDecision]:
    """Yield an undecided entry for the pairs of rows of `pair` under review, the most probable first.

    If the sources can be merged, the matches that a merge would keep apart are included.
    """
    row_pairs = pair.linkage.pairs
    descriptions = pair.matches.evidence
    is_undecided = row_pairs.status == "review"
    if pair.a.certified and pair.b.certified:
        reasons = explain_distinct_tests(pair.a, pair.b, pair.linkage, pair.cells, pair.target)
        is_undecided |= reasons != ""
        descriptions = descriptions.mask(reasons != "", descriptions + "; not merged, because " + reasons)
    undecided = row_pairs[is_undecided].nlargest(MAX_REVIEW_ENTRY_COUNT, "probability")
    a_selectors = build_selectors(pair.a, undecided.a.tolist())
    b_selectors = build_selectors(pair.b, undecided.b.tolist())
    for a_selector, b_selector, why in zip(
        a_selectors, b_selectors, descriptions[undecided.index], strict=True
    ):
        yield RowPairDecision(a=a_selector, b=b_selector, why=why)


def _build_study_entries(pair: PairComparison) -> Iterator[StudyPairDecision]:
    """Yield an undecided entry for every two studies of `pair` with several pairs, all under review."""
    if not (pair.a.has_citations and pair.b.has_citations):
        return
    is_match = pair.matches.status == "match"
    counts = is_match.groupby([pair.matches.a_study, pair.matches.b_study]).agg(["size", "sum"])
    undecided = counts[(counts["sum"] == 0) & (counts["size"] > 1)].nlargest(MAX_REVIEW_ENTRY_COUNT, "size")
    for a_study, b_study, pair_count, _ in undecided.reset_index().itertuples(index=False):
        if a_study and b_study and (a_study, b_study) not in pair.decisions.same_studies:
            yield StudyPairDecision(
                a=StudySelector(source=pair.a.name, study=a_study),
                b=StudySelector(source=pair.b.name, study=b_study),
                why=f"{pair_count} pairs of rows under review, and no match",
            )


@dataclass(frozen=True, eq=False)
class Comparison:
    """The comparison of every two of `sources` under `decisions`."""

    sources: tuple[ComparisonSource, ...]
    pairs: tuple[PairComparison, ...]
    decisions: ComparisonDecisions

    @property
    def is_synthetic(self) -> bool:
        """Return whether any source is synthetic."""
        return any(source.is_synthetic for source in self.sources)

    @property
    def unused_decisions(self) -> tuple[str, ...]:
        """Describe the decisions that apply to no pair of sources."""
        applied = [decision for pair in self.pairs for decision in pair.decisions.applied]
        return describe_unused_decisions(self.decisions, applied)

    def count_unshared_rows(self, source: ComparisonSource) -> int:
        """Count the rows of `source` that match no row of another source."""
        shared_rows: set[int] = set()
        for pair in self.pairs:
            if pair.a is source:
                shared_rows.update(pair.linkage.matches.a)
            if pair.b is source:
                shared_rows.update(pair.linkage.matches.b)
        return len(source.frame) - len(shared_rows)

    def build_next_decisions(self) -> ComparisonDecisions:
        """Build the next decisions file: the decided entries, then undecided ones for the pairs to review."""
        entries = [decision for decision in self.decisions.pairs if decision.same is not None]
        study_entries = [decision for decision in self.decisions.studies if decision.same is not None]
        for pair in self.pairs:
            entries.extend(_build_review_entries(pair))
            study_entries.extend(_build_study_entries(pair))
        return self.decisions.model_copy(update={"pairs": tuple(entries), "studies": tuple(study_entries)})


def compare_all_sources(sources: Sequence[ComparisonSource], decisions: ComparisonDecisions) -> Comparison:
    """Compare every two of `sources` under `decisions`."""
    if len(sources) <= 1:
        raise FrpcurateError("A comparison takes two or more sources.")
    sources = disambiguate_names(sources)
    source_names = [source.name for source in sources]
    pairs = [
        compare_sources(a, b, resolve_decisions(a, b, decisions, source_names))
        for a, b in track_progress(list(combinations(sources, 2)), "Comparing")
    ]
    return Comparison(sources, tuple(pairs), decisions)
