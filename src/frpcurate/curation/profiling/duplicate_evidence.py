"""Whether the values in which the rows of a match agree, and differ, fit one test entered twice.

A low false discovery rate only rules out chance. The points of one series share the properties of their
material for a reason, and two rows that differ in a measurement are two tests.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.curation.profiling.duplicate_chance import (
    MatchRates,
    compute_match_rates,
    count_close_replicates,
    find_sequence_neighbors,
)
from frpcurate.curation.profiling.duplicate_columns import DuplicateColumns, compare_values
from frpcurate.curation.profiling.duplicate_matches import MatchSearch, RowPairs
from frpcurate.curation.profiling.labeled_duplicates import MIN_COMPARED_COUNT

# The false discovery rates up to which a match is a likely duplicate, and a possible one.
MAX_LIKELY_RATE = 0.05
MAX_POSSIBLE_RATE = 0.25
# The rate for a likely duplicate with several different values and no common label.
MAX_DISSIMILAR_RATE = 0.005
# The fraction of the compared values that may differ: with one label or other matches, and with neither.
MAX_CORROBORATED_DIFFERENT_FRACTION = 0.5
MAX_DIFFERENT_FRACTION = 0.2
# Two compilers may take a measurement, such as a material's strength, from different tables. One may then
# differ, or this many for each one that agrees.
MAX_CONFLICT_RATIO = 0.4
# Rows with different labels are two specimens if more measurements than this differ by more than rounding.
MAX_RELABELED_INEXACT_COUNT = 2
# A column in which more of a study's consecutive rows are tied is a property of a material or a series.
MAX_RESULT_TIE_RATE = 0.2
# Beside the result, rows of two studies must share this many independent values, of which the label is one.
MIN_INDEPENDENT_COUNT = 2
# A sequence of this many matches is a copied block.
MIN_BLOCK_LENGTH = 3
# In a study with this many pairs of close replicates, identical rows may be replicates too.
MIN_CLOSE_REPLICATE_COUNT = 3
# The base of the number that encodes which columns differ. It is odd, so that overflow loses no column.
PATTERN_BASE = 3


@dataclass(frozen=True, eq=False)
class _ValueCounts:
    """For each match, counts of the numbers and categories that both rows have."""

    compared: IndexArray
    unequal: IndexArray
    beyond_rounding: IndexArray
    different: IndexArray
    """Those that differ by more than rounding or a conversion does."""
    agreeing_independent: IndexArray
    """The settings, categories and independent measurements that are not `different`."""
    agreeing_measurements: IndexArray
    """The independent measurements, other than the result, that agree to rounding."""
    unequal_measurements: IndexArray
    inexact_measurements: IndexArray
    """The measurements that differ by more than rounding."""
    different_measurements: IndexArray
    different_categories: IndexArray
    different_results: IndexArray
    patterns: IndexArray
    """A number that is equal for the matches with the same `different` numbers, and 0 for none."""

    @classmethod
    def from_search(cls, search: MatchSearch, columns: DuplicateColumns) -> Self:
        """Compare `columns` in the matches of `search`."""
        first = search.matches.first
        second = search.matches.second
        counts = {field.name: np.zeros(len(first), dtype=np.intp) for field in fields(cls)}
        independent_measurements = set(search.measurements)
        independent_columns = {*independent_measurements, *columns.find_settings(search.result)}
        for column in columns.numbers:
            comparison = compare_values(column, first, second)
            counts["compared"] += comparison.is_compared
            counts["unequal"] += comparison.is_unequal
            counts["beyond_rounding"] += comparison.is_beyond_rounding
            counts["different"] += comparison.is_far
            counts["patterns"] = PATTERN_BASE * counts["patterns"] + comparison.is_far
            if column in independent_columns:
                counts["agreeing_independent"] += comparison.is_compared & ~comparison.is_far
            is_result = column in columns.declared_results
            if column.is_measured or column.classification.spans_orders_of_magnitude or is_result:
                is_observed = column.is_observed[first] & column.is_observed[second]
                counts["unequal_measurements"] += is_observed & comparison.is_unequal
                counts["inexact_measurements"] += is_observed & comparison.is_beyond_rounding
                counts["different_measurements"] += is_observed & comparison.is_far
                if is_result:
                    counts["different_results"] += is_observed & comparison.is_far
                if column in independent_measurements:
                    counts["agreeing_measurements"] += is_observed & ~comparison.is_beyond_rounding
        for values in columns.categories:
            difference = np.abs(values[first] - values[second])
            counts["compared"] += difference >= 0
            counts["agreeing_independent"] += difference == 0
            for name in ("unequal", "beyond_rounding", "different", "different_categories"):
                counts[name] += difference > 0
        return cls(**counts)


@dataclass(frozen=True, eq=False)
class MatchEvidence:
    """The evidence for and against each match of `search`, as masks and rates."""

    search: MatchSearch
    columns: DuplicateColumns
    has_named_studies: bool

    @cached_property
    def rates(self) -> MatchRates:
        """The false discovery rates, and the support of other matches."""
        can_support = self.search.matches.has_same_result & self._is_consistent
        return compute_match_rates(self.search, self._counts.patterns, can_support)

    def find_possible_duplicates(self) -> BoolArray:
        """Return a mask of the matches that get at least a note."""
        is_weak = (self._counts.different > 1) & ~self.rates.is_supported
        max_rates = np.where(is_weak, MAX_LIKELY_RATE, MAX_POSSIBLE_RATE)
        return self._is_plausible & (self.rates.false_discovery_rates <= max_rates)

    def find_likely_duplicates(self) -> BoolArray:
        """Return a mask of the matches that get a warning."""
        matches = self.search.matches
        counts = self._counts
        is_dissimilar = (counts.different > 1) & ~matches.has_same_label & ~self._is_block
        max_rates = np.where(is_dissimilar, MAX_DISSIMILAR_RATE, MAX_LIKELY_RATE)
        is_likely = self._is_plausible & self._is_consistent & (self.rates.false_discovery_rates <= max_rates)
        is_likely &= matches.has_same_result | matches.has_same_label
        is_likely &= (counts.different_results == 0) | self.rates.is_supported
        independent_counts = counts.agreeing_independent + matches.has_same_label
        is_likely &= (independent_counts >= MIN_INDEPENDENT_COUNT) | ~matches.is_across_studies
        is_likely &= ~self._find_other_specimens() & ~self._find_shared_properties()
        # Identical rows are no replicates if they belong to a copied block.
        is_replicate = self._find_possible_replicates()
        return is_likely & (~is_replicate | _find_adjoining_matches(matches, is_likely & ~is_replicate))

    @cached_property
    def _counts(self) -> _ValueCounts:
        return _ValueCounts.from_search(self.search, self.columns)

    @property
    def _is_other_source(self) -> BoolArray:
        return self.search.matches.is_across_studies & self.has_named_studies

    @property
    def _has_specimen_result(self) -> bool:
        """Whether the result varies from specimen to specimen."""
        return bool(self.search.tie_rates[0] <= MAX_RESULT_TIE_RATE)

    @cached_property
    def _is_consistent(self) -> BoolArray:
        """The measurements are equal, or only rounded, unless another source may have restated them."""
        matches = self.search.matches
        results = self.search.result.values
        has_unequal_result = results[matches.first] != results[matches.second]
        has_equal_measurements = self._counts.unequal_measurements <= has_unequal_result
        is_rounded = matches.has_same_label & (self._counts.beyond_rounding == 0)
        return np.asarray(self._is_other_source | has_equal_measurements | is_rounded)

    @cached_property
    def _is_block(self) -> BoolArray:
        """The match lies in a sequence of rows that repeat their measurements exactly."""
        is_sequence = self.rates.sequence_lengths >= MIN_BLOCK_LENGTH
        return np.asarray(is_sequence & (self._counts.unequal_measurements == 0) & self._has_specimen_result)

    @cached_property
    def _is_distinguished(self) -> BoolArray:
        """One study gives the two rows different labels, texts or values."""
        matches = self.search.matches
        is_unequal = self._counts.unequal > 0
        for values in (self.columns.labels, *self.columns.texts):
            is_unequal |= np.abs(values[matches.first] - values[matches.second]) > 0
        is_different = np.where(matches.has_same_label, self._counts.beyond_rounding > 0, is_unequal)
        return np.asarray(is_different & ~matches.is_across_studies)

    @cached_property
    def _is_plausible(self) -> BoolArray:
        """Enough values agree, and few enough differ, for the rows to be one test."""
        counts = self._counts
        is_corroborated = self.search.matches.has_same_label | self.rates.is_supported
        max_fractions = np.where(is_corroborated, MAX_CORROBORATED_DIFFERENT_FRACTION, MAX_DIFFERENT_FRACTION)
        restated_counts = np.maximum(MAX_CONFLICT_RATIO * counts.agreeing_measurements, 1)
        max_conflict_counts = np.where(self._is_other_source & is_corroborated, restated_counts, 0)
        is_confirmed = (counts.different == 0) & (counts.agreeing_measurements > 0)
        is_plausible = counts.compared >= MIN_COMPARED_COUNT
        is_plausible &= counts.different <= max_fractions * counts.compared
        is_plausible &= counts.different_measurements <= max_conflict_counts
        is_plausible &= ~self._is_distinguished | self._is_block | is_confirmed
        return is_plausible

    def _find_other_specimens(self) -> BoolArray:
        """Return a mask of the matches that the source presents as two specimens."""
        matches = self.search.matches
        labels = self.columns.labels
        counts = self._counts
        # An inferred study may hold two sources, one of them a copied block.
        is_series = self._is_distinguished & (~self._is_block | self.has_named_studies)
        has_other_label = np.abs(labels[matches.first] - labels[matches.second]) > 0
        has_other_measurements = counts.inexact_measurements > MAX_RELABELED_INEXACT_COUNT
        has_other_category = (counts.different_categories > 0) & ~self.rates.is_supported
        return np.asarray(is_series | (has_other_label & (has_other_measurements | has_other_category)))

    def _find_shared_properties(self) -> BoolArray:
        """Return a mask of the matches whose result may be an input, or a property of their material."""
        matches = self.search.matches
        columns = self.columns
        if self.search.result in columns.declared_results and self._has_specimen_result:
            return np.zeros(len(matches.first), dtype=bool)
        is_confirmed = (self._counts.agreeing_measurements > 0) & (self._counts.different == 0)
        if columns.declared_results:
            is_confirmed &= matches.is_across_studies | matches.has_same_label
        return np.asarray(~(is_confirmed & columns.has_numeric_outcome))

    def _find_possible_replicates(self) -> BoolArray:
        """Return a mask of the identical rows of a study whose other replicates agree nearly as well."""
        matches = self.search.matches
        is_identical = ~matches.is_across_studies & ~matches.has_same_label & (self._counts.unequal == 0)
        return np.asarray(is_identical & (count_close_replicates(self.search) >= MIN_CLOSE_REPLICATE_COUNT))


def _find_adjoining_matches(matches: RowPairs, is_selected: BoolArray) -> BoolArray:
    """Return a mask of the `matches` whose two rows lie just above, or just below, a selected match."""
    adjoins = np.zeros(len(is_selected), dtype=bool)
    for direction in (1, -1):
        for neighbors, has_neighbor in find_sequence_neighbors(matches, direction):
            adjoins |= has_neighbor & is_selected[neighbors]
    return adjoins
