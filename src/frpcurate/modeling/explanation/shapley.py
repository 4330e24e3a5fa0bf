"""Interventional SHAP values of any fitted model, from its predictions for hybrids of two specimens.

For one pair of specimens, the value of a coalition of columns is the prediction for the hybrid sample that
takes those columns from the first specimen and the others from the second. The Shapley values of that game
sum to the difference between the two predictions. A specimen's SHAP values are their mean over all its pairs.

They are also the least-squares solution whose differences best fit the Shapley values of every pair, which
can be estimated from a few pairs per specimen. That estimate still sums to each prediction, and is exact for
an additive model.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import laplacian
lazy from scipy.sparse.linalg import cg

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.workers import run_tasks
from frpcurate.modeling.explanation.evaluator import ModelEvaluator

# The approximate number of hybrid samples to predict for one explanation.
HYBRID_SAMPLE_BUDGET = 200_000
# The approximate number of coalitions in one task. Each task has a fixed cost of some milliseconds.
COALITIONS_PER_TASK = 22_000
# Limits on the number of pairings. A pairing gives every specimen one partner.
MIN_PAIRING_COUNT = 4
MAX_PAIRING_COUNT = 100
# A column whose values are all below this fraction of the largest response is unused, and is set to zero.
ROUNDING_TOLERANCE = 1e-13
# The relative residual at which the conjugate gradient solver stops.
SOLVER_TOLERANCE = 1e-13


class _Pairs(NamedTuple):
    """Pairs of specimens, with one entry of each array for each pair."""

    rows: IndexArray
    partners: IndexArray
    player_of_column: IndexArray
    """The player that each column is in the pair's game, with shape (pairs, columns)."""


def compute_interventional_shap(
    evaluator: ModelEvaluator, names: list[str], seed: int = 0
) -> tuple[float, FloatArray, bool]:
    """Return the baseline, the SHAP values with shape (rows, names), and whether they are exact."""
    row_count = len(evaluator.dataset)
    player_count = len(names)
    response = evaluator.response
    rng = np.random.default_rng(seed)
    exact_cost = 2**player_count * row_count * (row_count - 1)
    is_exact = row_count - 1 <= MAX_PAIRING_COUNT and exact_cost <= HYBRID_SAMPLE_BUDGET
    if is_exact:
        coalitions, shapley_weights = _enumerate_all_coalitions(player_count)
        pairings = [np.roll(np.arange(row_count), shift) for shift in range(1, row_count)]
    else:
        coalitions, shapley_weights = _enumerate_antithetic_coalitions(player_count)
        pairings = _sample_pairings(row_count, player_count, rng)

    # In each pairing, each row assigns the columns to the players in its own random order.
    player_of_column = rng.random((len(pairings), row_count, player_count)).argsort(axis=2)
    rows = np.tile(np.arange(row_count), len(pairings))
    partners = np.concatenate(pairings)
    pairs = _Pairs(rows, partners, player_of_column.reshape(-1, player_count))
    task_count = math.ceil(len(rows) * len(coalitions) / COALITIONS_PER_TASK)
    tasks = [
        partial(_compute_pair_values, evaluator, names, _Pairs(*arrays), coalitions, shapley_weights)
        for arrays in zip(
            *(np.array_split(array, min(task_count, len(rows))) for array in pairs), strict=True
        )
    ]
    pair_values = np.concatenate(run_tasks(tasks, "Computing SHAP values"))
    difference_sums = np.zeros((row_count, player_count))
    np.add.at(difference_sums, rows, pair_values)
    np.subtract.at(difference_sums, partners, pair_values)

    rounding_error = ROUNDING_TOLERANCE * len(pairings) * np.abs(response).max()
    difference_sums[:, np.abs(difference_sums).max(axis=0) <= rounding_error] = 0
    return float(response.mean()), _solve_pairwise_least_squares(difference_sums, pairings), is_exact


def _sample_pairings(row_count: int, player_count: int, rng: np.random.Generator) -> list[IndexArray]:
    """Return each row's partner in each pairing. A pairing is one random cycle, so it connects all rows."""
    affordable_count = HYBRID_SAMPLE_BUDGET // (row_count * 2 * player_count)
    pairing_count = min(max(affordable_count, MIN_PAIRING_COUNT), MAX_PAIRING_COUNT)
    cycles = [rng.permutation(row_count) for _ in range(pairing_count)]
    return [np.roll(cycle, 1)[np.argsort(cycle)] for cycle in cycles]


def _solve_pairwise_least_squares(difference_sums: FloatArray, pairings: list[IndexArray]) -> FloatArray:
    """Return the zero-mean values whose differences best fit the Shapley values of the pairs in `pairings`.

    `difference_sums` holds each row's sum, over its partners, of its own value minus the partner's.
    """
    row_count = len(difference_sums)
    partners = np.concatenate(pairings)
    rows = np.arange(len(partners)) % row_count
    adjacency = coo_array((np.ones(len(partners)), (rows, partners)), shape=(row_count, row_count))
    graph_laplacian = laplacian(adjacency + adjacency.T).tocsr()
    return np.column_stack(
        [
            cg(graph_laplacian, column - column.mean(), rtol=SOLVER_TOLERANCE)[0]
            for column in difference_sums.T
        ]
    )


def _compute_pair_values(
    evaluator: ModelEvaluator,
    names: list[str],
    pairs: _Pairs,
    coalitions: BoolArray,
    shapley_weights: FloatArray,
) -> FloatArray:
    """Return the Shapley values of each of `pairs`, with shape (pairs, names)."""
    frame = evaluator.dataset.columns
    value_codes = np.column_stack([pd.factorize(frame[name])[0] for name in names])
    is_different = value_codes[pairs.rows] != value_codes[pairs.partners]
    takes_own_value = coalitions[:, pairs.player_of_column].swapaxes(0, 1) & is_different[:, None]

    # The hybrids that equal either specimen have its known response.
    own_response = evaluator.response[pairs.rows, None]
    partner_response = evaluator.response[pairs.partners, None]
    own_value_counts = takes_own_value.sum(axis=2)
    coalition_values = np.where(own_value_counts > 0, own_response, partner_response)
    is_hybrid = (own_value_counts > 0) & (own_value_counts < is_different.sum(axis=1, keepdims=True))
    if is_hybrid.any():
        pair_indices = np.nonzero(is_hybrid)[0]
        masks = takes_own_value[is_hybrid]
        coalition_values[is_hybrid] = _predict_hybrids(evaluator, names, pairs, pair_indices, masks)

    # A hybrid can lie outside an equation's domain. The midpoint keeps the sum, and favors neither row.
    midpoints = (own_response + partner_response) / 2
    coalition_values = np.where(np.isnan(coalition_values), midpoints, coalition_values)
    return np.take_along_axis(coalition_values @ shapley_weights, pairs.player_of_column, axis=1)


def _predict_hybrids(
    evaluator: ModelEvaluator, names: list[str], pairs: _Pairs, pair_indices: IndexArray, masks: BoolArray
) -> FloatArray:
    """Predict the response of a hybrid sample for each of `pair_indices`.

    `masks` has shape (hybrids, names). Where it is false, the hybrid has the partner's value.
    """
    # Paired specimens share many values, so many coalitions give the same hybrid. Each is predicted once.
    keys = pd.DataFrame(np.packbits(masks, axis=1)).assign(pair=pair_indices)
    hybrid_indices = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
    _, distinct = np.unique(hybrid_indices, return_index=True)
    distinct_pairs = pair_indices[distinct]
    rows = pairs.rows[distinct_pairs]
    source_rows = np.where(masks[distinct].T, rows, pairs.partners[distinct_pairs])

    frame = evaluator.dataset.columns
    rows_by_column = dict.fromkeys(frame, rows) | dict(zip(names, source_rows, strict=True))
    hybrids = pd.DataFrame({name: frame[name].array.take(rows_by_column[name]) for name in frame})
    responses: FloatArray = evaluator.predict(hybrids).take(hybrid_indices)
    return responses


def _enumerate_all_coalitions(player_count: int) -> tuple[BoolArray, FloatArray]:
    """Return every coalition as a mask of players, and its weight in each player's Shapley value."""
    bits = (np.arange(2**player_count)[:, None] >> np.arange(player_count)) & 1
    coalitions = bits.astype(bool)
    weights = [1 / (player_count * math.comb(player_count - 1, size)) for size in range(player_count)]
    weight_by_size = np.array([*weights, 0])
    sizes = coalitions.sum(axis=1, keepdims=True)
    return coalitions, np.where(coalitions, weight_by_size[sizes - 1], -weight_by_size[sizes])


def _enumerate_antithetic_coalitions(player_count: int) -> tuple[BoolArray, FloatArray]:
    """Return the coalitions along one order of the players and along its reverse, with their weights.

    The resulting Shapley values are exact if no interaction involves more than two players.
    """
    prefixes = np.arange(player_count) < np.arange(player_count + 1)[:, None]
    weights = (np.eye(player_count + 1, player_count, k=-1) - np.eye(player_count + 1, player_count)) / 2
    return np.concatenate([prefixes, ~prefixes]), np.concatenate([weights, -weights])
