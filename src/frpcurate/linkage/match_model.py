"""Estimate the m-probabilities from the assigned pairs, globally and for each row's neighborhood.

A pair's local estimate comes from the neighbors of its rows, never from the pair itself.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.linkage.candidates import CandidatePairs
from frpcurate.linkage.modal_ratio import find_modal_ratio
from frpcurate.linkage.score import (
    DEFAULT_M_PROBABILITIES,
    LEVEL_COUNT,
    LEVEL_THRESHOLDS,
    MAX_AGREEING_LEVEL,
    Neighborhoods,
    average_over_pairs,
    compute_comparison_levels,
)

# The prior m-probabilities of a citation or label, which is equal, similar or different.
DEFAULT_NAME_M_PROBABILITIES = np.array([0.7, 0, 0, 0, 0.1, 0, 0, 0.2], dtype=np.float32)
# The prior counts as this many pairs in the global estimate.
PRIOR_PSEUDO_COUNT = 60.0
# The prior probability that a row is matched if its neighbors are.
DEFAULT_SERIES_OVERLAP = 0.85
# The global estimate counts as this many neighbors in a local one.
GLOBAL_PSEUDO_COUNT = 4.0
# The weight of the neighbors' evidence on a value's level, on a name's level, and on a repeated ratio.
LOCAL_LEVEL_WEIGHT = 0.3
LOCAL_NAME_WEIGHT = 0.5
LOCAL_RATIO_WEIGHT = 0.25

# The bounds on the scale of the kernel around a neighbor's log ratio.
MIN_KERNEL_SCALE = 0.002
MAX_KERNEL_SCALE = 0.01
# The log ratio that closes the last comparison level, and each level's width over both signs.
MAX_LOG_RATIO = 1.5
LEVEL_WIDTHS = 2 * np.diff(LEVEL_THRESHOLDS, prepend=0, append=MAX_LOG_RATIO).astype(np.float32)

# A systematic log ratio is shared, within one window, by this count and fraction of the confident pairs.
SYSTEMATIC_RATIO_WINDOW = 0.004
MIN_SYSTEMATIC_PAIR_COUNT = 8
MIN_SYSTEMATIC_PAIR_FRACTION = 0.04
MIN_CONFIDENT_PROBABILITY = 0.7
# A systematic log ratio is more than this from 0, and more than this from any other.
MIN_SYSTEMATIC_LOG_RATIO = 4 * SYSTEMATIC_RATIO_WINDOW
MIN_SYSTEMATIC_SEPARATION = 2 * SYSTEMATIC_RATIO_WINDOW
# The difference that remains after a systematic ratio is removed, so that equal values still rank higher.
SYSTEMATIC_RATIO_RESIDUAL = 0.001

# Two sentinel row indices that never compare equal.
NO_PARTNER = -1
NO_NEIGHBOR = -2


class ColumnEstimate(NamedTuple):
    """One column's difference for each pair, and the m-probabilities of its comparison level."""

    differences: FloatArray
    global_m_probabilities: FloatArray
    local_m_probabilities: FloatArray


def _find_systematic_ratios(log_ratios: FloatArray) -> list[float]:
    """Return the non-zero modes of `log_ratios`, the most frequent first."""
    log_ratios = log_ratios[np.isfinite(log_ratios)]
    min_count = max(MIN_SYSTEMATIC_PAIR_COUNT, MIN_SYSTEMATIC_PAIR_FRACTION * len(log_ratios))
    remaining = np.sort(log_ratios[np.abs(log_ratios) > MIN_SYSTEMATIC_LOG_RATIO])
    modes = []
    while len(remaining) >= min_count:
        mode, count = find_modal_ratio(remaining, SYSTEMATIC_RATIO_WINDOW)
        if count < min_count:
            break
        modes.append(mode)
        remaining = remaining[np.abs(remaining - mode) > MIN_SYSTEMATIC_SEPARATION]
    return modes


def _remove_systematic_ratios(log_ratios: FloatArray, systematic_ratios: list[float]) -> FloatArray:
    """Replace each of `log_ratios` that is near one of `systematic_ratios` by its small residual."""
    for systematic_ratio in systematic_ratios:
        residuals = np.abs(log_ratios - systematic_ratio)
        is_systematic = residuals < SYSTEMATIC_RATIO_WINDOW
        log_ratios = np.where(is_systematic, residuals + SYSTEMATIC_RATIO_RESIDUAL, log_ratios)
    return log_ratios


@dataclass(frozen=True)
class MatchModel:
    """The m-probabilities that the `assigned` pairs of one iteration imply.

    Global estimates weight those pairs by `probabilities`, and local estimates by the higher
    `annealed_probabilities`. A row that is in several pairs is represented by the last.
    """

    assigned: CandidatePairs
    probabilities: FloatArray
    annealed_probabilities: FloatArray
    neighborhoods: Neighborhoods

    @property
    def _row_count(self) -> int:
        return len(self.neighborhoods.indices)

    def _scatter_to_rows(self, pair_values: FloatArray | BoolArray) -> FloatArray:
        """Copy each of `pair_values` to both rows of its assigned pair. Other rows get 0."""
        row_values: FloatArray = np.zeros((self._row_count, *pair_values.shape[1:]), dtype=np.float32)
        row_values[self.assigned.first] = pair_values
        row_values[self.assigned.second] = pair_values
        return row_values

    @cached_property
    def _neighbor_weights(self) -> FloatArray:
        """Return each neighbor's weight times the annealed probability of its pair, as (rows, neighbors)."""
        row_probabilities = self._scatter_to_rows(self.annealed_probabilities)
        return self.neighborhoods.weights * row_probabilities[self.neighborhoods.indices]

    @cached_property
    def _neighbor_matrix(self) -> csr_array:
        """Return `_neighbor_weights` as a sparse matrix of shape (rows, rows)."""
        indices = self.neighborhoods.indices
        row_starts = np.arange(self._row_count + 1) * indices.shape[1]
        # eliminate_zeros works in place, so the matrix gets copies.
        matrix = csr_array(
            (self._neighbor_weights.flatten(), indices.flatten(), row_starts),
            shape=(self._row_count, self._row_count),
        )
        matrix.eliminate_zeros()
        return matrix

    def _estimate_level_probabilities(
        self,
        pairs: CandidatePairs,
        column: int,
        levels: IndexArray,
        assigned_levels: IndexArray,
        prior: FloatArray,
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Estimate the m-probability of the `levels` of `pairs` in `column` from `assigned_levels`.

        Returns the global estimates, the local estimates, and the total weight behind each local one.
        """
        is_compared = ~np.isnan(self.assigned.log_ratios[column])
        global_counts = np.bincount(assigned_levels, self.probabilities * is_compared, LEVEL_COUNT)
        global_counts = global_counts + PRIOR_PSEUDO_COUNT * prior
        global_estimates: FloatArray = (global_counts / global_counts.sum()).astype(np.float32)[levels]

        one_hot_levels = np.eye(LEVEL_COUNT, dtype=bool)[assigned_levels] & is_compared[:, None]
        # Indexing the flattened (rows, levels) array is faster than 2-D indexing.
        row_counts = (self._neighbor_matrix @ self._scatter_to_rows(one_hot_levels)).ravel()
        local_counts = average_over_pairs(
            row_counts, pairs.first * LEVEL_COUNT + levels, pairs.second * LEVEL_COUNT + levels
        )
        row_totals = self._neighbor_matrix @ self._scatter_to_rows(is_compared)
        total_weights = average_over_pairs(row_totals, pairs.first, pairs.second) + GLOBAL_PSEUDO_COUNT
        local_estimates = (local_counts + GLOBAL_PSEUDO_COUNT * global_estimates) / total_weights
        return global_estimates, local_estimates, total_weights

    def estimate_name_column(self, pairs: CandidatePairs, column: int) -> ColumnEstimate:
        """Estimate the m-probabilities of `pairs` in the study or label `column`."""
        differences = pairs.log_ratios[column]
        levels = compute_comparison_levels(differences, pairs.rounding_errors[column])
        assigned_levels = compute_comparison_levels(
            self.assigned.log_ratios[column], self.assigned.rounding_errors[column]
        )
        global_estimates, local_estimates, _ = self._estimate_level_probabilities(
            pairs, column, levels, assigned_levels, DEFAULT_NAME_M_PROBABILITIES
        )
        blended_estimates = global_estimates + LOCAL_NAME_WEIGHT * (local_estimates - global_estimates)
        return ColumnEstimate(differences, global_estimates, blended_estimates)

    def estimate_value_column(self, pairs: CandidatePairs, column: int) -> ColumnEstimate:
        """Estimate the m-probabilities of `pairs` in the value `column`.

        A ratio that is systematic over the column counts as near agreement. A ratio that the pairs of
        neighboring rows also show gets a higher local m-probability.
        """
        is_confident = self.probabilities >= MIN_CONFIDENT_PROBABILITY
        systematic_ratios = _find_systematic_ratios(self.assigned.log_ratios[column, is_confident])
        log_ratios = _remove_systematic_ratios(pairs.log_ratios[column], systematic_ratios)
        assigned_ratios = _remove_systematic_ratios(self.assigned.log_ratios[column], systematic_ratios)
        differences = np.abs(log_ratios)
        rounding_errors = pairs.rounding_errors[column]
        levels = compute_comparison_levels(differences, rounding_errors)
        assigned_levels = compute_comparison_levels(
            np.abs(assigned_ratios), self.assigned.rounding_errors[column]
        )
        global_estimates, local_estimates, total_weights = self._estimate_level_probabilities(
            pairs, column, levels, assigned_levels, DEFAULT_M_PROBABILITIES
        )
        blended_estimates = global_estimates + LOCAL_LEVEL_WEIGHT * (local_estimates - global_estimates)

        row_disagrees = self._scatter_to_rows(assigned_levels > MAX_AGREEING_LEVEL)
        row_ratios = self._scatter_to_rows(np.nan_to_num(assigned_ratios))
        row_weights = row_disagrees * self._scatter_to_rows(self.annealed_probabilities)
        has_disagreeing_neighbor = self._neighbor_matrix @ row_disagrees > 0
        for rows in (pairs.first, pairs.second):
            selected = np.flatnonzero((levels > MAX_AGREEING_LEVEL) & has_disagreeing_neighbor[rows])
            densities = self._estimate_ratio_densities(
                rows[selected], log_ratios[selected], rounding_errors[selected], row_ratios, row_weights
            )
            # Each of a pair's two rows contributes half.
            masses = LOCAL_RATIO_WEIGHT * (densities / 2) * LEVEL_WIDTHS[levels[selected]]
            blended_estimates[selected] += masses / total_weights[selected]
        return ColumnEstimate(differences, global_estimates, blended_estimates)

    def _estimate_ratio_densities(
        self,
        rows: IndexArray,
        log_ratios: FloatArray,
        rounding_errors: FloatArray,
        row_ratios: FloatArray,
        row_weights: FloatArray,
    ) -> FloatArray:
        """Return the kernel density at `log_ratios` of the `row_ratios` of the neighbors of `rows`.

        The kernel is Cauchy, because a converted series keeps its ratio only approximately.
        """
        neighbors = self.neighborhoods.indices[rows]
        scales = np.clip(rounding_errors, MIN_KERNEL_SCALE, MAX_KERNEL_SCALE)[:, None]
        kernels = scales / np.pi / (scales**2 + (row_ratios[neighbors] - log_ratios[:, None]) ** 2)
        weights = self.neighborhoods.weights[rows] * row_weights[neighbors]
        densities: FloatArray = np.einsum("ij,ij->i", weights, kernels)
        return densities

    def estimate_series_overlap(self) -> float:
        """Return the log odds that a row is matched if its neighbors are.

        Some compilers list whole series, and others select from them. In the second case, two leftover
        rows of a shared series are less likely to be one specimen.
        """
        row_probabilities = self._scatter_to_rows(self.probabilities)
        weights = self.neighborhoods.weights
        matched_weights = np.einsum("ij,ij->i", weights, row_probabilities[self.neighborhoods.indices])
        matched_fractions = matched_weights / np.maximum(weights.sum(axis=1), 1)
        matched_count = matched_fractions @ row_probabilities + PRIOR_PSEUDO_COUNT * DEFAULT_SERIES_OVERLAP
        unmatched_count = matched_fractions.sum() + PRIOR_PSEUDO_COUNT - matched_count
        return float(np.log(matched_count / unmatched_count))

    def compute_neighbor_support(self, pairs: CandidatePairs) -> FloatArray:
        """Return n / (n + 1) for each of `pairs`: n weighs the assigned pairs between its rows' neighbors."""
        partner_indices = np.full(self._row_count, NO_PARTNER, dtype=np.int32)
        partner_indices[self.assigned.first] = self.assigned.second
        partner_indices[self.assigned.second] = self.assigned.first
        neighbor_partners = partner_indices[self.neighborhoods.indices]
        is_neighbor = self.neighborhoods.weights > 0
        neighbors = np.where(is_neighbor, self.neighborhoods.indices, NO_NEIGHBOR).astype(np.int32)
        counts: FloatArray = np.zeros(len(pairs))
        for rows, opposite_rows in ((pairs.first, pairs.second), (pairs.second, pairs.first)):
            partners = neighbor_partners[rows]
            is_linked = np.zeros(partners.shape, dtype=bool)
            for opposite_neighbors in neighbors[opposite_rows].T:
                is_linked |= partners == opposite_neighbors[:, None]
            weights = self._neighbor_weights[rows]
            side_counts = np.einsum("ij,ij->i", weights, is_linked)
            counts = np.maximum(counts, side_counts)
        return counts / (counts + 1)
