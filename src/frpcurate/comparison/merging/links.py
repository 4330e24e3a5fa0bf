"""Link every two of the sources of a merge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import pandas as pd

from frpcurate.comparison.decision_resolution import ResolvedDecisions, resolve_decisions
from frpcurate.comparison.decisions import ComparisonDecisions
from frpcurate.comparison.discrepancies import find_discrepancies
from frpcurate.comparison.distinct_tests import explain_distinct_tests
from frpcurate.comparison.linking import Linkage, link_sources
from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.progress import track_progress


@dataclass(frozen=True)
class SourceLink:
    """The `linkage` of source `a` with the later source `b`, and their indices among the sources.

    `cells` are the discrepancies of the linked pairs.
    """

    a_index: int
    b_index: int
    a: ComparisonSource
    b: ComparisonSource
    decisions: ResolvedDecisions
    linkage: Linkage
    cells: pd.DataFrame


def link_all_sources(sources: Sequence[ComparisonSource], decisions: ComparisonDecisions) -> list[SourceLink]:
    """Link every two of `sources` under `decisions`. A match that may be two tests goes under review."""
    source_names = [source.name for source in sources]
    links = []
    for (a_index, a), (b_index, b) in track_progress(list(combinations(enumerate(sources), 2)), "Matching"):
        resolved = resolve_decisions(a, b, decisions, source_names)
        linkage = link_sources(a, b, resolved)
        cells = find_discrepancies(a, b, linkage, a.target).cells
        may_be_distinct = explain_distinct_tests(a, b, linkage, cells, a.target) != ""
        pairs = linkage.pairs.assign(status=linkage.pairs.status.mask(may_be_distinct, "review"))
        links.append(SourceLink(a_index, b_index, a, b, resolved, replace(linkage, pairs=pairs), cells))
    return links
