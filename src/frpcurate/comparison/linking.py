"""Link two sources by alternating between column alignment and row linkage."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from frpcurate.comparison.column_mapping import (
    SUFFICIENT_NUMBER_COLUMN_COUNT,
    ColumnMapping,
    map_columns,
    number_variants,
    tabulate_mapped_values,
)
from frpcurate.comparison.columns import MIN_REFUTING_MATCH_COUNT, sort_alignments
from frpcurate.comparison.decision_resolution import ResolvedDecisions
from frpcurate.comparison.initial_matches import match_by_label, match_by_mantissas
from frpcurate.comparison.names import parse_row_names
from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.arrays import IndexArray
from frpcurate.linkage.labels import SAME_LABEL_SIMILARITY
from frpcurate.linkage.links import link_tables

MAX_ITERATION_COUNT = 3
# Fewer numeric columns than this can align by chance, and then rows agree by chance too.
MIN_NUMBER_COLUMN_COUNT = 3
# Blocking is skipped if headers align this fraction of the numeric columns and give this many matches.
MIN_HEADER_ALIGNED_FRACTION = 0.7
MIN_HEADER_MATCH_COUNT = 5
# A row's citation and label count as this many matched cells when linkages are ranked.
NAME_CELL_COUNT = 2


@dataclass(frozen=True)
class Linkage(ColumnMapping):
    """The column mapping of two sources, and their `pairs` of rows as `link_tables` returns them.

    In the result of `link_sources`, the matches precede the pairs under review.
    """

    pairs: pd.DataFrame = field(kw_only=True)

    @property
    def has_enough_numbers(self) -> bool:
        """Return whether enough numbers are compared to identify a specimen without its label."""
        return len(self.number_key) >= MIN_NUMBER_COLUMN_COUNT

    @cached_property
    def matches(self) -> pd.DataFrame:
        """Return the `pairs` whose status is "match"."""
        return self.pairs[self.pairs.status == "match"]

    def swap_sides(self) -> Linkage:
        """Return this linkage with sources A and B exchanged."""
        return Linkage(
            columns=tuple(alignment.swap_sides() for alignment in self.columns),
            relations=tuple(relation.swap_sides() for relation in self.relations),
            pairs=self.pairs.rename(columns={"a": "b", "b": "a"}),
        )


def _count_expected_cells(linkage: Linkage) -> float:
    """Return the expected number of matched cells of `linkage`."""
    cells_per_row = len(linkage.columns) + len(linkage.relations) + NAME_CELL_COUNT
    return float(linkage.matches.probability.sum()) * cells_per_row


class LinkageSearch:
    """The search for the best linkage of sources `a` and `b` under `decisions`."""

    def __init__(self, a: ComparisonSource, b: ComparisonSource, decisions: ResolvedDecisions) -> None:
        self.a = a
        self.b = b
        self.decisions = decisions
        self.a_names, self.b_names = parse_row_names(a, b, decisions.same_studies)
        self.excluded_blocks = [
            (a.frame.study.to_numpy() == a_study, b.frame.study.to_numpy() == b_study)
            for a_study, b_study in decisions.different_studies
        ]

    def _map_columns(self, matches: pd.DataFrame, *, is_reliable: bool) -> ColumnMapping:
        """Call `map_columns` on `matches`."""
        return map_columns(self.a, self.b, matches, self.decisions, is_reliable=is_reliable)

    def link_rows(self, mapping: ColumnMapping) -> Linkage:
        """Link the rows on their names and on the values that `mapping` compares."""
        a_values, b_values, rounding_errors = tabulate_mapped_values(self.a, self.b, mapping)
        a_variants, b_variants = number_variants(self.a, self.b, mapping)
        pairs = link_tables(
            self.a_names.join(a_values).assign(variant=a_variants),
            self.b_names.join(b_values).assign(variant=b_variants),
            list(a_values.columns),
            rounding_errors,
            self.decisions.manual_labels,
            self.excluded_blocks,
        )
        linkage = Linkage(mapping.columns, mapping.relations, pairs=pairs)
        if linkage.has_enough_numbers or any(column.basis != "values" for column in mapping.number_columns):
            return linkage
        return replace(
            linkage, pairs=pairs[(pairs.label_similarity == SAME_LABEL_SIMILARITY) | pairs.is_decided]
        )

    def _link_until_stable(self, mapping: ColumnMapping) -> Linkage:
        """Link rows and map columns in turn, starting from `mapping`, until its numbers are stable."""
        for _ in range(MAX_ITERATION_COUNT):
            linkage = self.link_rows(mapping)
            mapping = self._map_columns(linkage.matches, is_reliable=True)
            if mapping.number_key == linkage.number_key or linkage.matches.empty:
                break
        return Linkage(mapping.columns, mapping.relations, pairs=linkage.pairs)

    def _iterate_initial_matches(self) -> Iterator[pd.DataFrame]:
        """Yield the initial matches by label, by numbers in their stated units, and by numbers as typed."""
        yield match_by_label(self.a_names, self.b_names)
        converted_matches = match_by_mantissas(self.a, self.b, use_units=True)
        yield converted_matches
        typed_matches = match_by_mantissas(self.a, self.b, use_units=False)
        if not typed_matches.equals(converted_matches):
            yield typed_matches

    def find_best_linkage(self) -> Linkage:
        """Link the sources from their headers or, failing that, from the best set of initial matches."""
        manual_rows = [rows for rows, is_match in self.decisions.manual_labels.items() if is_match]
        manual_matches = pd.DataFrame(manual_rows, columns=["a", "b"], dtype=np.intp)
        header_mapping = self._map_columns(manual_matches[:0], is_reliable=False)
        linkages = []
        tried_keys = set()
        number_column_count = min(len(self.a.number_columns), len(self.b.number_columns))
        if len(header_mapping.number_columns) >= MIN_HEADER_ALIGNED_FRACTION * number_column_count:
            linkage = self._link_until_stable(header_mapping)
            if len(linkage.matches) >= MIN_HEADER_MATCH_COUNT:
                return linkage
            linkages.append(linkage)
            tried_keys.add(header_mapping.number_key)
        for initial_matches in self._iterate_initial_matches():
            mapping = self._map_columns(pd.concat([manual_matches, initial_matches]), is_reliable=False)
            if mapping.number_key not in tried_keys:
                linkage = self._link_until_stable(mapping)
                linkages.append(linkage)
                tried_keys |= {mapping.number_key, linkage.number_key}
                if (
                    len(linkage.number_columns) >= SUFFICIENT_NUMBER_COLUMN_COUNT
                    and len(linkage.matches) >= MIN_REFUTING_MATCH_COUNT
                ):
                    break
        return max(linkages, key=_count_expected_cells)


def _sort_by_content(source: ComparisonSource) -> tuple[ComparisonSource, IndexArray, int]:
    """Return `source` with its rows sorted by content hash, that row order, and a hash of all rows."""
    content = source.frame[[*source.name_columns, *source.columns]]
    row_hashes = pd.util.hash_pandas_object(content, index=False).to_numpy()
    order = np.argsort(row_hashes, kind="stable")
    return replace(source, row_indices=source.row_indices[order]), order, int(row_hashes.sum())


def link_sources(a: ComparisonSource, b: ComparisonSource, decisions: ResolvedDecisions) -> Linkage:
    """Link `a` and `b` under `decisions`, independently of the order of the sources and of their rows."""
    sorted_a, a_order, a_hash = _sort_by_content(a)
    sorted_b, b_order, b_hash = _sort_by_content(b)
    a_ranks = np.argsort(a_order)
    b_ranks = np.argsort(b_order)
    sorted_labels = {
        (int(a_ranks[a_row]), int(b_ranks[b_row])): is_match
        for (a_row, b_row), is_match in decisions.manual_labels.items()
    }
    decisions = replace(decisions, manual_labels=sorted_labels)
    if a_hash <= b_hash:
        linkage = LinkageSearch(sorted_a, sorted_b, decisions).find_best_linkage()
    else:
        linkage = LinkageSearch(sorted_b, sorted_a, decisions.swap_sides()).find_best_linkage().swap_sides()
    pairs = linkage.pairs.assign(a=a_order[linkage.pairs.a], b=b_order[linkage.pairs.b])
    return Linkage(
        columns=sort_alignments(linkage.columns, a),
        relations=linkage.relations,
        pairs=pairs.sort_values(["status", "a", "b"], ignore_index=True),
    )
