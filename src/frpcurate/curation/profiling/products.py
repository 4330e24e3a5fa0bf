"""Discovery of columns that are a product or ratio of others, such as ratio = area / (width * depth).

In logarithms, such an identity says that two short sums of columns differ by a constant. Each row's sum is
mapped to a point on the unit circle, its phase, so one matrix product scores every pair of sums at once. The
constant does not affect a score's magnitude. A row that breaks the identity or lacks a value only lowers it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, islice, permutations

import numpy as np
from numpy.typing import NDArray

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.identity import MIN_DISTINCT_OUTPUTS, ProductIdentity, is_confirmed
from frpcurate.curation.profiling.row_indices import sample_rows

type Monomial = tuple[tuple[int, int], ...]  # (column index, exponent) pairs
type PhaseArray = NDArray[np.complex64]

# One bit of a 64-bit mask stands for each sampled row.
SEARCH_SAMPLE_SIZE = 64
# The fewest positive values in the sample for which a column is searched.
MIN_SAMPLED_VALUES = 12
# Rounding by 1% barely changes a phase, and a difference of 10% randomizes it.
RADIANS_PER_LOG_UNIT = 22.0
# A monomial whose mean phase has this magnitude is nearly constant, and would match any other such.
MAX_MEAN_PHASE_MAGNITUDE = 0.72
# A candidate's score exceeds this fraction of the rows compared.
MIN_SCORE_FRACTION = 0.62
# It also exceeds chance agreement, which grows as the square root of the rows compared.
CHANCE_SCORE_FACTOR = 3.2
CHANCE_SCORE_OFFSET = 0.1
# Added to the rows compared when candidates are ranked, which favors those with more rows.
RANKING_PSEUDO_COUNT = 4
# The most candidates that are tested for each number of columns, in each window.
MAX_CANDIDATES = 60
MAX_IDENTITY_COLUMNS = 4
# In a wider table, the longest identities are searched in overlapping windows of adjacent columns.
MAX_UNWINDOWED_COLUMNS = 36
WINDOW_SIZE = 24
# The same holds for the shorter identities beyond this width, so that time and memory stay linear.
WIDE_WINDOW_SIZE = 128
# The most pairs of sides that are scored at once.
MAX_SCORED_PAIRS = 250_000


@dataclass(frozen=True)
class ProductSearch:
    """The identities that a search found, and what its limits left out."""

    identities: list[ProductIdentity]
    sparse_columns: list[ColumnProfile]
    """The columns that have enough values to search, but too few of them in the sampled rows."""
    is_exhaustive: bool
    """Whether every combination of the other columns was considered."""


def find_products(columns: Sequence[ColumnProfile]) -> ProductSearch:
    """Search `columns` for identities of two, then three, then four columns.

    The output of one identity takes part in no later one.
    """
    if not columns:
        return ProductSearch([], [], is_exhaustive=True)
    rows = sample_rows(len(columns[0].values), SEARCH_SAMPLE_SIZE)
    logs = {column: column.logs[rows] for column in columns}
    remaining = []
    sparse_columns = []
    for column in columns:
        if np.isfinite(logs[column]).sum() < MIN_SAMPLED_VALUES:
            has_enough_values = np.isfinite(column.logs).sum() >= MIN_SAMPLED_VALUES
            if has_enough_values and column.distinct_count >= MIN_DISTINCT_OUTPUTS:
                sparse_columns.append(column)
        elif _is_varying(_compute_phases(logs[column])):
            remaining.append(column)

    identities = []
    is_exhaustive = True
    for column_count in range(2, MAX_IDENTITY_COLUMNS + 1):
        is_longest = column_count == MAX_IDENTITY_COLUMNS and len(remaining) > MAX_UNWINDOWED_COLUMNS
        windows = split_into_windows(remaining, WINDOW_SIZE if is_longest else WIDE_WINDOW_SIZE)
        is_exhaustive &= len(windows) == 1
        for window in windows:
            searched = [column for column in window if column in remaining]
            if len(searched) < column_count:
                continue
            candidates = _generate_candidates(np.array([logs[column] for column in searched]), column_count)
            for monomial in islice(candidates, MAX_CANDIDATES):
                exponents = {searched[index]: exponent for index, exponent in monomial}
                if not all(column in remaining for column in exponents):
                    continue
                identity = ProductIdentity.from_constant_product(exponents)
                if is_confirmed(identity):
                    identities.append(identity)
                    remaining = [column for column in remaining if column is not identity.output]
            is_exhaustive &= not any(
                all(searched[index] in remaining for index, _ in untested) for untested in candidates
            )
    return ProductSearch(identities, sparse_columns, is_exhaustive)


def split_into_windows(columns: list[ColumnProfile], size: int) -> list[list[ColumnProfile]]:
    """Split `columns` into windows of `size` that overlap by half. Fewer columns form one window."""
    if len(columns) <= size:
        return [columns]
    stride = size // 2
    return [columns[start : start + size] for start in range(0, len(columns) - stride, stride)]


def _compute_phases(logs: FloatArray) -> PhaseArray:
    """Map `logs` to the unit circle, and NaN to 0."""
    phases: PhaseArray = np.exp(1j * RADIANS_PER_LOG_UNIT * logs).astype(np.complex64)
    phases[np.isnan(phases)] = 0
    return phases


def _is_varying(phases: PhaseArray) -> BoolArray:
    """Return whether `phases` vary along their last axis."""
    value_counts = np.count_nonzero(phases, axis=-1)
    return np.asarray(np.abs(phases.sum(axis=-1)) < MAX_MEAN_PHASE_MAGNITUDE * value_counts)


@lru_cache(maxsize=MAX_IDENTITY_COLUMNS)
def _list_sides(total_count: int, column_count: int) -> tuple[IndexArray, IndexArray]:
    """List the left and the right sides of all identities of `column_count` out of `total_count` columns.

    Each array has the shape (sides, factors, 2), with a column index and an exponent on the last axis.
    """
    singles: list[Monomial] = [((index, 1),) for index in range(total_count)]
    squares: list[Monomial] = [((index, 2),) for index in range(total_count)]
    if column_count == 2:
        return np.array(singles + squares), np.array(singles)
    products: list[Monomial] = [
        ((left, 1), (right, 1)) for left, right in combinations(range(total_count), 2)
    ]
    ordered_pairs = list(permutations(range(total_count), 2))
    if column_count == 3:
        square_products: list[Monomial] = [((left, 2), (right, 1)) for left, right in ordered_pairs]
        return np.array(products + square_products), np.array(singles + squares)
    ratios: list[Monomial] = [
        ((left, exponent), (right, -1)) for left, right in ordered_pairs for exponent in (1, 2)
    ]
    return np.array(products + ratios), np.array(products)


def _compute_side_phases(sides: IndexArray, column_phases: PhaseArray) -> PhaseArray:
    """Return the phases of each of `sides`, or zeros for one that is nearly constant."""
    # The first axis is indexed by the exponent: 1, 2 or -1. Index 0 is unused.
    powers = np.stack([column_phases, column_phases, column_phases * column_phases, column_phases.conj()])
    first_factors, *other_factors = sides.transpose(1, 2, 0)
    phases: PhaseArray = powers[first_factors[1], first_factors[0]]
    for columns, exponents in other_factors:
        phases *= powers[exponents, columns]
    phases[~_is_varying(phases)] = 0
    return phases


def _generate_candidates(logs: FloatArray, column_count: int) -> Iterator[Monomial]:
    """Yield the monomials of `column_count` columns that seem constant in `logs`, best score first.

    At most one column of each is squared.
    """
    column_phases = _compute_phases(logs)
    left_sides, right_sides = _list_sides(len(logs), column_count)
    right_phases = _compute_side_phases(right_sides, column_phases)
    chunk_size = max(MAX_SCORED_PAIRS // len(right_sides), 1)
    chunks = []
    for start in range(0, len(left_sides), chunk_size):
        left_phases = _compute_side_phases(left_sides[start : start + chunk_size], column_phases)
        left_indices, right_indices, mean_scores = _score_sides(left_phases, right_phases)
        chunks.append((left_indices + start, right_indices, mean_scores))
    left_indices, right_indices, mean_scores = map(np.concatenate, zip(*chunks, strict=True))

    order = np.argsort(-mean_scores, kind="stable")
    divisors = right_sides[right_indices[order]] * [1, -1]
    factors = np.hstack([left_sides[left_indices[order]], divisors])
    sorted_columns = np.sort(factors[..., 0], axis=1)
    has_distinct_columns = np.diff(sorted_columns, axis=1).all(axis=1)
    square_counts = np.count_nonzero(np.abs(factors[..., 1]) == 2, axis=1)
    seen: set[Monomial] = set()
    for candidate in factors[has_distinct_columns & (square_counts <= 1)]:
        monomial = _normalize_monomial(candidate.tolist())
        if monomial not in seen:
            seen.add(monomial)
            yield monomial


def _score_sides(
    left_phases: PhaseArray, right_phases: PhaseArray
) -> tuple[IndexArray, IndexArray, FloatArray]:
    """Return the indices of the left and right sides whose ratio seems constant, and their mean scores."""
    scores = np.abs(left_phases @ right_phases.conj().T)
    left_masks = _pack_masks(left_phases)
    right_masks = _pack_masks(right_phases)
    # Two sides share at least this many rows, which rules out most pairs before their rows are counted.
    sample_size = left_phases.shape[1]
    right_count = np.bitwise_count(right_masks[right_masks > 0]).min(initial=sample_size)
    min_row_counts = np.maximum(np.bitwise_count(left_masks) + np.float32(right_count) - sample_size, 0)
    min_scores = np.maximum(_compute_min_scores(min_row_counts), CHANCE_SCORE_FACTOR**2)
    left_indices, right_indices = np.divmod(np.flatnonzero(scores > min_scores[:, None]), len(right_masks))

    row_counts = np.bitwise_count(left_masks[left_indices] & right_masks[right_indices]).astype(np.float32)
    scores = scores[left_indices, right_indices]
    is_candidate = scores > _compute_min_scores(row_counts)
    mean_scores = scores[is_candidate] / (row_counts[is_candidate] + RANKING_PSEUDO_COUNT)
    return left_indices[is_candidate], right_indices[is_candidate], np.asarray(mean_scores)


def _pack_masks(phases: PhaseArray) -> NDArray[np.uint64]:
    """Return, for each side in `phases`, an integer with a bit set for each sampled row that has a value."""
    has_value = np.zeros((len(phases), SEARCH_SAMPLE_SIZE), dtype=bool)
    has_value[:, : phases.shape[1]] = phases != 0
    return np.packbits(has_value).view(np.uint64)


def _compute_min_scores(row_counts: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the score that a candidate must exceed, for each of `row_counts`."""
    chance_scores = CHANCE_SCORE_FACTOR * np.sqrt(row_counts) + CHANCE_SCORE_OFFSET
    return np.asarray(np.maximum(MIN_SCORE_FRACTION * row_counts, chance_scores))


def _normalize_monomial(factors: list[list[int]]) -> Monomial:
    """Return the (column, exponent) `factors` sorted by column, with a positive first exponent."""
    factors = sorted(factors)
    sign = 1 if factors[0][1] > 0 else -1
    return tuple((index, sign * exponent) for index, exponent in factors)
