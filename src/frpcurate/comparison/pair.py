"""Compare two sources, and build the output tables of their comparison."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from frpcurate.comparison.agreement import COUNT_COLUMNS, compute_agreement
from frpcurate.comparison.attribution import attribute_errors
from frpcurate.comparison.classification import NO_GROUP
from frpcurate.comparison.codes import Codebook, recover_codes
from frpcurate.comparison.decision_resolution import ResolvedDecisions
from frpcurate.comparison.discrepancies import (
    DISCREPANCY_KINDS,
    TRANSCRIPTION_ERROR_KINDS,
    find_discrepancies,
)
from frpcurate.comparison.distinct_tests import mark_separate_series
from frpcurate.comparison.distribution_shift import DistributionShift, compute_distribution_shift
from frpcurate.comparison.evidence import describe_pairs
from frpcurate.comparison.linking import Linkage, link_sources
from frpcurate.comparison.paper_attribution import attribute_by_papers
from frpcurate.comparison.source import ComparisonSource
from frpcurate.comparison.studies import match_studies
from frpcurate.comparison.systematic_differences import SystematicDifference
from frpcurate.comparison.versions import are_versions, list_changes
from frpcurate.core.arrays import BoolArray

# An error's priority is multiplied by this for a known cause, and again for a suspected source.
EVIDENCE_PRIORITY_FACTOR = 2.0
PROBABILITY_DECIMALS = 4
# The discrepancies of a match below this probability follow those of the other matches.
MIN_SURE_PROBABILITY = 0.9
# The upper bound on the probability of a pair whose rows may be from two series of one design.
MAX_SEPARATE_SERIES_PROBABILITY = 0.5

# The output columns that locate the two rows of a pair.
LOCATION_COLUMNS = ("a_sheet", "a_row", "b_sheet", "b_row")
# The output column of discrepancies.csv for each internal column, in output order.
DISCREPANCY_OUTPUT_COLUMNS = frozendict(
    a_header="column",
    a_value="a_value",
    b_value="b_value",
    kind="kind",
    status="status",
    b_header="b_column",
    relative_difference="relative_difference",
    note="note",
    suspected_source="looks_wrong",
    reason="why",
    probability="probability",
)
RAW_CELL_COLUMNS = ("a_cell", "a_typed", "b_cell", "b_typed")
CODE_COLUMNS = ("side", "column", "code", "meaning", "specimens", "purity", "read_off", "rule")


@dataclass(frozen=True)
class PairComparison:
    """The comparison of sources `a` and `b`.

    `target` is A's name for the test result. `paired_cells` is the result of `join_cells`, and `cells`
    holds the discrepancies in descending priority.
    """

    a: ComparisonSource
    b: ComparisonSource
    linkage: Linkage
    decisions: ResolvedDecisions
    target: str
    paired_cells: pd.DataFrame
    cells: pd.DataFrame
    systematic_differences: tuple[SystematicDifference, ...]

    def _get_locations_and_names(self, pairs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the sheets and row numbers of `pairs`, and their studies and labels."""
        a_identities = self.a.get_identities(pairs.a).add_prefix("a_")
        b_identities = self.b.get_identities(pairs.b).add_prefix("b_")
        identities = pd.concat([a_identities, b_identities], axis=1)
        return identities[list(LOCATION_COLUMNS)], identities.drop(columns=list(LOCATION_COLUMNS))

    def _get_raw_cells(self) -> pd.DataFrame:
        """Return the address and the raw text of both cells of each discrepancy."""
        raw_cells = np.full((len(self.cells), len(RAW_CELL_COLUMNS)), None, dtype=object)
        for alignment in self.linkage.columns:
            indices = np.flatnonzero(self.cells.column == alignment.a)
            pairs = self.linkage.pairs.iloc[self.cells.pair_index.iloc[indices]]
            a_cells = self.a.get_raw_cells(alignment.a, pairs.a)
            b_cells = self.b.get_raw_cells(alignment.b, pairs.b)
            raw_cells[indices] = np.hstack([a_cells, b_cells])
        return pd.DataFrame(raw_cells, columns=list(RAW_CELL_COLUMNS), dtype="str")

    @cached_property
    def shared_count(self) -> int:
        """Count the specimens that both sources have. A duplicated specimen counts once."""
        return int((~self.linkage.matches.is_duplicate).sum())

    @property
    def review_count(self) -> int:
        """Count the pairs under review."""
        return len(self.linkage.pairs) - len(self.linkage.matches)

    @cached_property
    def matched_cells(self) -> pd.DataFrame:
        """Return the `cells` of the matches, without those of the pairs under review."""
        return self.cells[self.cells.status == "match"]

    @cached_property
    def matches(self) -> pd.DataFrame:
        """Build the table of matches.csv, which includes the pairs under review."""
        pairs = self.linkage.pairs
        locations, names = self._get_locations_and_names(pairs)
        table = locations.assign(
            probability=pairs.probability.round(PROBABILITY_DECIMALS),
            status=pairs.status,
            evidence=describe_pairs(self.a, self.b, self.linkage, self.paired_cells, self.decisions),
        )
        return table.join(names)

    @cached_property
    def cell_table(self) -> pd.DataFrame:
        """Describe each of `cells`, in their order, in the columns of discrepancies.csv."""
        locations, names = self._get_locations_and_names(self.linkage.pairs.iloc[self.cells.pair_index])
        b_headers = {alignment.a: self.b.headers[alignment.b] for alignment in self.linkage.columns}
        cells = self.cells.assign(
            a_header=self.cells.column.map(self.a.headers), b_header=self.cells.column.map(b_headers)
        )
        cells = cells[list(DISCREPANCY_OUTPUT_COLUMNS)].rename(columns=dict(DISCREPANCY_OUTPUT_COLUMNS))
        return pd.concat([locations, cells, names, self._get_raw_cells()], axis=1)

    @cached_property
    def discrepancies(self) -> pd.DataFrame:
        """Build the table of discrepancies.csv, in which a `systematic` difference has one line."""
        is_systematic = self.cells.kind == "systematic"
        is_repeated = is_systematic & self.cells.duplicated(["column", "group"])
        return self.cell_table[~is_repeated].reset_index(drop=True)

    @cached_property
    def systematic(self) -> pd.DataFrame:
        """Build the table of systematic.csv: every cell of the `systematic` differences."""
        return self.cell_table[self.cells.kind == "systematic"].reset_index(drop=True)

    @cached_property
    def transcription_errors(self) -> pd.DataFrame:
        """Return the transcription errors, in the columns of `discrepancies`.

        Cells with one cause, or with one pair of values in a study, are listed once with their `row_count`.
        """
        is_error = self.cells.kind.isin(TRANSCRIPTION_ERROR_KINDS)
        errors = self.cell_table[is_error]
        groups = self.cells.group[is_error]
        keys = errors[["status", "a_study", "a_value", "b_value"]].mask(groups != NO_GROUP, axis=0)
        keys = keys.assign(column=self.cells.column, group=groups).loc[errors.index]
        group_ids = keys.groupby(list(keys), sort=False, dropna=False).ngroup()
        return errors.assign(row_count=group_ids.map(group_ids.value_counts()))[~group_ids.duplicated()]

    @cached_property
    def studies(self) -> pd.DataFrame:
        """Build the table of studies.csv."""
        return match_studies(self.a, self.b, self.linkage.matches, self.decisions)

    @cached_property
    def distribution_shifts(self) -> tuple[DistributionShift, ...]:
        """Test each aligned numeric column for a distribution shift."""
        return tuple(
            compute_distribution_shift(self.a, self.b, self.linkage, alignment)
            for alignment in self.linkage.number_columns
        )

    @cached_property
    def codebooks(self) -> tuple[Codebook, ...]:
        """Recover the undocumented codes of both sources."""
        return recover_codes(self.a, self.b, self.linkage)

    @cached_property
    def codes(self) -> pd.DataFrame:
        """Build the table of codes.csv."""
        records = [
            {
                "side": codebook.side,
                "column": codebook.header,
                "code": entry.code,
                "meaning": entry.meaning,
                "specimens": entry.specimen_count,
                "purity": entry.purity,
                "read_off": codebook.reference_header,
                "rule": codebook.rule,
            }
            for codebook in self.codebooks
            for entry in codebook.codes
        ]
        return pd.DataFrame(records, columns=list(CODE_COLUMNS))

    def _list_column_pairs(self) -> pd.DataFrame:
        """List `a`, `b`, `factor` and `basis` of the aligned columns, then of each source's other columns."""
        alignments = self.linkage.columns
        records: list[tuple[object, ...]] = [
            (alignment.a, alignment.b, alignment.factor if alignment.is_number else None, alignment.basis)
            for alignment in alignments
        ]
        aligned_in_a = {alignment.a for alignment in alignments}
        aligned_in_b = {alignment.b for alignment in alignments}
        records += [(name, None, None, "only in A") for name in self.a.columns if name not in aligned_in_a]
        records += [(None, name, None, "only in B") for name in self.b.columns if name not in aligned_in_b]
        return pd.DataFrame(records, columns=["a", "b", "factor", "basis"], dtype=object)

    @cached_property
    def columns(self) -> pd.DataFrame:
        """Build the table of columns.csv."""
        column_pairs = self._list_column_pairs()
        descriptions = pd.DataFrame(
            {
                "a_column": column_pairs.a.map(self.a.headers),
                "b_column": column_pairs.b.map(self.b.headers),
                "a_unit": column_pairs.a.map(dict(self.a.units)),
                "b_unit": column_pairs.b.map(dict(self.b.units)),
                "factor": column_pairs.factor.astype(float),
                "basis": column_pairs.basis,
            }
        )
        ks_tests = pd.DataFrame(
            [(shift.distance, shift.p_value, shift.unshared_distance) for shift in self.distribution_shifts],
            index=[shift.column for shift in self.distribution_shifts],
            columns=["ks_distance", "ks_p_value", "ks_distance_unshared"],
        )
        statistics = compute_agreement(self.linkage, self.paired_cells).join(ks_tests)
        statistics = statistics.reindex(column_pairs.a).reset_index(drop=True)
        offsets = {alignment.a: alignment.offset for alignment in self.linkage.number_columns}
        table = descriptions.join(statistics.astype(dict.fromkeys(COUNT_COLUMNS, "Int64")))
        return table.assign(offset=column_pairs.a.map(offsets).astype(float))

    @cached_property
    def changes(self) -> pd.DataFrame | None:
        """Build the table of changes.csv, or return None unless A and B are versions of one database."""
        if self.shared_count and are_versions(self.a, self.b, self.linkage, self.matched_cells):
            return list_changes(self.a, self.b, self.linkage, self.matched_cells)
        return None


def _find_declared_target(a: ComparisonSource, b: ComparisonSource, linkage: Linkage) -> str:
    """Return A's name for the aligned column that is the target of `a`, or else of `b`, or ''."""
    alignments = linkage.number_columns
    targets = [alignment.a for alignment in alignments if alignment.a == a.target]
    targets += [alignment.a for alignment in alignments if alignment.b == b.target]
    return targets[0] if targets else ""


def _find_most_varied_column(a: ComparisonSource, b: ComparisonSource, linkage: Linkage) -> str:
    """Return A's name for the aligned numeric column with the most distinct values, or ''."""
    alignments = linkage.number_columns
    a_rows = a.frame.iloc[linkage.matches.a]
    b_rows = b.frame.iloc[linkage.matches.b]
    distinct_counts = {
        alignment.a: min(a_rows[alignment.a].nunique(), b_rows[alignment.b].nunique())
        for alignment in alignments
    }
    return max(distinct_counts, key=distinct_counts.__getitem__, default="")


def _sort_by_priority(cells: pd.DataFrame, target: str) -> pd.DataFrame:
    """Sort `cells`: transcription errors first, then sure matches first, `target` first, and by effect."""
    is_error = cells.kind.isin(TRANSCRIPTION_ERROR_KINDS).to_numpy()
    has_known_cause = (cells.kind != "unexplained").to_numpy()
    has_suspected_source = (cells.suspected_source != "").to_numpy()
    evidence_counts = has_known_cause.astype(int) + has_suspected_source
    priority_factors = np.where(is_error, EVIDENCE_PRIORITY_FACTOR**evidence_counts, 1)
    priorities = cells.relative_difference.to_numpy(dtype=float, na_value=0) * priority_factors
    # The effect of a cause is the sum over its cells.
    group_priorities = pd.Series(priorities).groupby([cells.column, cells.group]).transform("sum")
    priorities = np.where(cells.group == NO_GROUP, priorities, group_priorities)
    kind_ranks = np.where(is_error, 0, cells.kind.map(DISCREPANCY_KINDS.index))
    is_under_review = (cells.status != "match").to_numpy()
    is_uncertain = (cells.probability < MIN_SURE_PROBABILITY).to_numpy()
    is_other_column = (cells.column != target).to_numpy()
    # The last key of lexsort is the primary one.
    order = np.lexsort(
        (cells.pair_index, -priorities, is_other_column, is_uncertain, is_under_review, kind_ranks)
    )
    return cells.take(order).reset_index(drop=True)


def _move_to_review(linkage: Linkage, is_moved: BoolArray) -> Linkage:
    """Return `linkage` with the pairs that `is_moved` selects under review."""
    pairs = linkage.pairs.copy()
    pairs.loc[is_moved, "status"] = "review"
    pairs.loc[is_moved, "probability"] = pairs.probability.clip(upper=MAX_SEPARATE_SERIES_PROBABILITY)
    return replace(linkage, pairs=pairs.sort_values(["status", "a", "b"], ignore_index=True))


def compare_sources(a: ComparisonSource, b: ComparisonSource, decisions: ResolvedDecisions) -> PairComparison:
    """Link `a` and `b` under `decisions`, and classify and attribute their discrepancies."""
    linkage = link_sources(a, b, decisions)
    declared_target = _find_declared_target(a, b, linkage)
    target = declared_target or _find_most_varied_column(a, b, linkage)
    discrepancies = find_discrepancies(a, b, linkage, target)
    is_separate = mark_separate_series(a, b, linkage.pairs, discrepancies.cells, declared_target)
    if is_separate.any():
        linkage = _move_to_review(linkage, is_separate)
        discrepancies = find_discrepancies(a, b, linkage, target)
    cell_pairs = linkage.pairs.iloc[discrepancies.cells.pair_index]
    cells = discrepancies.cells.assign(
        status=cell_pairs.status.to_numpy(),
        probability=cell_pairs.probability.round(PROBABILITY_DECIMALS).to_numpy(),
    )
    cells = attribute_errors(a, b, linkage, cells, target)
    cells = attribute_by_papers(a, b, linkage, cells)
    return PairComparison(
        a=a,
        b=b,
        linkage=linkage,
        decisions=decisions,
        target=target,
        paired_cells=discrepancies.paired_cells,
        cells=_sort_by_priority(cells, target),
        systematic_differences=discrepancies.systematic_differences,
    )
