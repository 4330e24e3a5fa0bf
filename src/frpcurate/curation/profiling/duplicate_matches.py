"""Matches, which are similar rows whose results agree, and near misses, whose results are only close."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.duplicate_candidates import find_candidate_pairs
from frpcurate.curation.profiling.duplicate_columns import (
    NEAR_VALUE_TOLERANCE,
    DuplicateColumns,
    encode_columns,
    find_first_occurrences,
    hash_rows,
)
from frpcurate.curation.profiling.labeled_duplicates import compute_coarsest_resolution
from frpcurate.curation.profiling.study_index import StudyIndex
from frpcurate.linkage.score import FLOAT_MARGIN, MAX_ROUNDING_ERROR
from frpcurate.linkage.specimens import encode_numbers

# Two papers may round one result in opposite directions, up to this relative difference.
OPPOSITE_ROUNDING_TOLERANCE = 0.003
# Another paper may round a result to three significant digits, which changes it by at most this fraction.
THREE_DIGIT_ROUNDING_ERROR = 0.005
# Converted or computed results have more digits than their resolution. The gap to the next value of the
# column then gives the resolution, up to this relative width.
MAX_GAP_WIDTH = 0.005
# Another measurement confirms a match if it agrees within this relative difference.
CONFIRMATION_TOLERANCE = 0.002
# A measured input adds 1 to the confirmation level of a pair, and another outcome adds this.
OUTCOME_CONFIRMATION = 2
MAX_CONFIRMATION_LEVEL = 3


@dataclass(frozen=True, eq=False)
class RowPairs:
    """Pairs of similar rows with close results, with `first` < `second`."""

    first: IndexArray
    second: IndexArray
    distances: IndexArray
    """The number of columns in which the rows differ, without the result and what follows from it."""
    weights: FloatArray
    """The number of pairs of rows that each stands for, since identical rows are searched once."""
    widths: FloatArray
    """The relative difference of the results, or their relative resolution if that is larger."""
    has_same_result: BoolArray
    """The results agree to rounding."""
    has_same_label: BoolArray
    is_across_studies: BoolArray
    study_pairs: IndexArray
    """A number for each unordered pair of studies."""
    confirmation_levels: IndexArray
    """A score for the other measurements that agree, up to `MAX_CONFIRMATION_LEVEL`."""

    @property
    def strata(self) -> IndexArray:
        """A number that is equal for the pairs that are alike in studies, labels and confirmation."""
        relations = 2 * self.is_across_studies + self.has_same_label
        return np.asarray(relations * (MAX_CONFIRMATION_LEVEL + 1) + self.confirmation_levels)

    def select_pairs(self, indices: IndexArray) -> Self:
        """Return the pairs at `indices`."""
        return replace(self, **{field.name: getattr(self, field.name)[indices] for field in fields(self)})


@dataclass(frozen=True, eq=False)
class MatchSearch:
    """The outcome of the search by one result."""

    result: ColumnProfile
    measurements: list[ColumnProfile]
    """The other measurements that do not follow from `result`."""
    matches: RowPairs
    """Sorted by `second`, and then by `first`."""
    near_misses: RowPairs
    coverages: FloatArray
    """For each of `NEAR_MISS_WINDOWS`, the fraction of its near misses that the search compared."""
    tie_rates: FloatArray
    """By confirmation level, the fraction of a study's consecutive, different rows that have one result."""


def search_matches(columns: DuplicateColumns, result_index: int, studies: StudyIndex) -> MatchSearch:
    """Find the matches in result `result_index` of `columns` whose rows share none of the earlier results."""
    result = columns.results[result_index]
    measurements = columns.find_independent_measurements(result)
    numbers = [*columns.find_settings(result), *measurements]
    originals = columns.first_identical_rows
    row_count = len(originals)
    is_original = originals == np.arange(row_count)
    rows = np.flatnonzero(is_original & result.is_observed)
    log_results = encode_numbers(result.values)
    typical_value_count = sum(column.present_count for column in numbers) / row_count + len(
        columns.categories
    )
    codes = encode_columns(numbers, columns.categories, row_count)
    candidates = find_candidate_pairs(rows, log_results, codes, typical_value_count)

    repeats = np.flatnonzero(~is_original & result.is_observed)
    first = np.append(candidates.first, _choose_partners(repeats, columns, studies))
    second = np.append(candidates.second, repeats)
    set_sizes = np.bincount(originals)[originals]
    first_studies = studies.indices[first]
    second_studies = studies.indices[second]
    is_across_studies = first_studies != second_studies
    has_same_result, widths = _compare_results(result, log_results, first, second, is_across_studies)
    pairs = RowPairs(
        first=first,
        second=second,
        distances=np.append(candidates.distances, np.zeros_like(repeats)),
        weights=np.append(set_sizes[candidates.first] * set_sizes[candidates.second], set_sizes[repeats] / 2),
        widths=widths,
        has_same_result=has_same_result,
        has_same_label=columns.labels[first] == columns.labels[second],
        is_across_studies=is_across_studies,
        study_pairs=np.minimum(first_studies, second_studies) * row_count
        + np.maximum(first_studies, second_studies),
        confirmation_levels=_compute_confirmation_levels(columns, measurements, first, second),
    )

    # Another study may have read the result off a plot.
    is_match = has_same_result | (is_across_studies & (widths <= NEAR_VALUE_TOLERANCE))
    for earlier_result in columns.results[:result_index]:
        is_match &= ~(earlier_result.is_observed[first] & earlier_result.is_observed[second])
    indices = np.flatnonzero(is_match)
    order = np.argsort(second[indices] * row_count + first[indices])
    return MatchSearch(
        result=result,
        measurements=measurements,
        matches=pairs.select_pairs(indices[order]),
        near_misses=pairs.select_pairs(np.flatnonzero(~has_same_result)),
        coverages=candidates.coverages,
        tie_rates=_compute_tie_rates(columns, result, measurements, studies),
    )


def _choose_partners(repeats: IndexArray, columns: DuplicateColumns, studies: StudyIndex) -> IndexArray:
    """Return the earliest identical row of each of `repeats`, if possible with the same study and label."""
    originals = columns.first_identical_rows
    rows = np.union1d(originals[repeats], repeats)
    keys = [originals[rows].astype(float), studies.indices[rows].astype(float), columns.labels[rows]]
    first_rows = rows[find_first_occurrences(hash_rows(keys, len(rows)))]
    partners = first_rows[np.searchsorted(rows, repeats)]
    return np.where(partners < repeats, partners, originals[repeats])


def _compare_results(
    result: ColumnProfile,
    log_results: FloatArray,
    first: IndexArray,
    second: IndexArray,
    is_across_studies: BoolArray,
) -> tuple[BoolArray, FloatArray]:
    """Return `has_same_result` and `widths` of `RowPairs` for the rows `first` and `second`."""
    differences = np.abs(log_results[first] - log_results[second])
    close = np.flatnonzero(differences <= MAX_ROUNDING_ERROR)
    left = first[close]
    right = second[close]
    left_values: FloatArray = np.abs(result.values[left])
    right_values: FloatArray = np.abs(result.values[right])
    magnitudes: FloatArray = np.minimum(left_values, right_values)
    errors = (
        np.maximum(result.compute_rounding_error(left), result.compute_rounding_error(right)) / magnitudes
    )
    opposite_errors = np.minimum(2 * errors, OPPOSITE_ROUNDING_TOLERANCE)
    coarse_resolutions = np.maximum(
        compute_coarsest_resolution(left_values), compute_coarsest_resolution(right_values)
    )
    coarse_errors = np.minimum(coarse_resolutions / 2 / magnitudes, THREE_DIGIT_ROUNDING_ERROR)
    restatement_errors = np.max([errors, opposite_errors, coarse_errors], axis=0)
    tolerances = np.where(is_across_studies[close], restatement_errors, errors)
    has_same_result = np.zeros(len(first), dtype=bool)
    has_same_result[close] = differences[close] <= FLOAT_MARGIN * tolerances

    distinct_results = np.unique(log_results[result.is_observed])
    gaps = np.diff(distinct_results, prepend=-np.inf, append=np.inf)
    ranks = np.searchsorted(distinct_results, log_results[right])
    nearest_gaps: FloatArray = np.minimum(gaps[:-1], gaps[1:])
    gap_widths: FloatArray = np.minimum(nearest_gaps / 2, MAX_GAP_WIDTH)
    resolutions: FloatArray = np.maximum(errors, gap_widths[ranks])
    widths = differences.copy()
    widths[close] = np.maximum(differences[close], resolutions)
    return has_same_result, widths


def _compute_confirmation_levels(
    columns: DuplicateColumns, measurements: list[ColumnProfile], first: IndexArray, second: IndexArray
) -> IndexArray:
    """Score the `measurements` in which the rows `first` and `second` agree."""
    levels = np.zeros(len(first), dtype=np.intp)
    inputs = set(columns.measured_inputs)
    for column in measurements:
        values = column.values[first]
        is_equal = np.abs(values - column.values[second]) <= CONFIRMATION_TOLERANCE * np.abs(values)
        levels[is_equal & column.is_observed[first]] += 1 if column in inputs else OUTCOME_CONFIRMATION
    return np.minimum(levels, MAX_CONFIRMATION_LEVEL)


def _compute_tie_rates(
    columns: DuplicateColumns, result: ColumnProfile, measurements: list[ColumnProfile], studies: StudyIndex
) -> FloatArray:
    """Return `MatchSearch.tie_rates` of `result`. Each level includes the higher ones."""
    previous_rows = studies.previous_rows
    originals = columns.first_identical_rows
    is_compared = (previous_rows >= 0) & result.is_observed & result.is_observed[previous_rows]
    is_compared &= originals != originals[previous_rows]
    tied_rows = np.flatnonzero(is_compared & (result.values == result.values[previous_rows]))
    levels = _compute_confirmation_levels(columns, measurements, tied_rows, previous_rows[tied_rows])
    counts = np.bincount(levels, minlength=MAX_CONFIRMATION_LEVEL + 1)
    cumulative_counts: IndexArray = np.cumsum(counts[::-1])
    compared_count = int(np.count_nonzero(is_compared))
    return cumulative_counts[::-1] / (compared_count + 1)
