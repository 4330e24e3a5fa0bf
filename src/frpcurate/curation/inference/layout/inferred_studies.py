"""Infer study groups in a table that cites no study.

A laboratory reuses its own sizes and materials, so the rows of one study share values that are rare in
the table as a whole.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.curation.inference.layout.table import TableLayout

# The prior log odds against a boundary at any row. It favors merging, as a split study leaks across folds.
BOUNDARY_PRIOR_PENALTY = 4.0
# Rows are ordered by study if Cohen's kappa between adjacent rows exceeds this.
MIN_ADJACENT_KAPPA = 0.15
# Adjacent rows of one study agree this many times as often as adjacent rows overall, up to the maximum.
WITHIN_STUDY_AGREEMENT_FACTOR = 1.1
MAX_WITHIN_STUDY_AGREEMENT = 0.97
# The lower bound on a value's frequency, which limits the evidence from one rare value.
MIN_TERM_FREQUENCY = 0.01
# Added to a probability of disagreement, to keep its logarithm finite.
DISAGREEMENT_SMOOTHING = 0.001

MAX_KEY_COLUMNS = 4
# A key's score is multiplied by this power of the fraction of rows that share a group with another row.
COVERAGE_EXPONENT = 3
# A column joins the key only if it raises the score by more than this.
MIN_SCORE_GAIN = 1e-3
MAX_SAMPLE_ROWS = 5_000
# In a wider table, a key is selected among, and scored on, this many evenly spaced columns.
MAX_SAMPLE_COLUMNS = 100


def infer_block_starts(layout: TableLayout, columns: Sequence[int]) -> IndexArray | None:
    """Return the first index of each run of rows that resembles one study in `columns`.

    Return None if the rows of `layout` are not ordered by study.
    """
    codes = _encode_columns(layout, columns, layout.rows)
    if len(codes) < 2:
        return None
    is_equal = codes[1:] == codes[:-1]
    adjacent_agreement = is_equal.mean(axis=0)
    random_agreement = _compute_random_agreement(codes)
    if np.sum(adjacent_agreement - random_agreement) <= MIN_ADJACENT_KAPPA * np.sum(1 - random_agreement):
        return None
    study_agreement = np.minimum(
        WITHIN_STUDY_AGREEMENT_FACTOR * adjacent_agreement, MAX_WITHIN_STUDY_AGREEMENT
    )
    study_agreement = np.maximum(study_agreement, random_agreement)
    term_frequency = np.column_stack([np.bincount(column)[column[1:]] / len(column) for column in codes.T])
    agreement_ratio = study_agreement / np.maximum(term_frequency, MIN_TERM_FREQUENCY)
    agreement_log_odds = np.log(np.maximum(agreement_ratio, 1))
    smoothed_one = 1 + DISAGREEMENT_SMOOTHING
    disagreement_log_odds = np.log((smoothed_one - study_agreement) / (smoothed_one - random_agreement))
    same_study_log_odds = np.where(is_equal, agreement_log_odds, disagreement_log_odds).sum(axis=1)
    return np.flatnonzero(np.r_[True, same_study_log_odds < -BOUNDARY_PRIOR_PENALTY])


def infer_study_key(layout: TableLayout, columns: Sequence[int]) -> tuple[int, ...]:
    """Select greedily the few `columns` whose agreement best predicts agreement in the others."""
    columns = columns[:: math.ceil(len(columns) / MAX_SAMPLE_COLUMNS)]
    sampled_rows = np.random.default_rng(0).permutation(layout.rows)[:MAX_SAMPLE_ROWS]
    codes = _encode_columns(layout, columns, sampled_rows)
    random_agreement = _compute_random_agreement(codes)
    key: list[int] = []
    groups = np.zeros(len(codes), dtype=np.intp)
    best_score = 0.0
    while len(key) < MAX_KEY_COLUMNS:
        candidates = [split_groups(groups, column) for column in codes.T]
        scores = [_score_groups(candidate, codes, random_agreement) for candidate in candidates]
        index = int(np.argmax(scores))
        if scores[index] <= best_score + MIN_SCORE_GAIN:
            break
        key.append(columns[index])
        groups = candidates[index]
        best_score = scores[index]
    return tuple(key)


def split_groups(groups: IndexArray, codes: IndexArray) -> IndexArray:
    """Return a group number for each distinct pair of `groups` and `codes`."""
    split: IndexArray = pd.factorize(groups * (int(codes.max()) + 1) + codes)[0]
    return split


def _encode_columns(layout: TableLayout, columns: Sequence[int], rows: IndexArray) -> IndexArray:
    """Return a code for each number in `rows` and `columns`. A cell without a number gets 0."""
    return np.column_stack([pd.factorize(layout.grid.numbers[rows, column])[0] + 1 for column in columns])


def _compute_random_agreement(codes: IndexArray) -> FloatArray:
    """Return, for each column of `codes`, the probability that two random rows agree."""
    return np.array([np.sum((np.bincount(column) / len(column)) ** 2) for column in codes.T])


def _score_groups(groups: IndexArray, codes: IndexArray, random_agreement: FloatArray) -> float:
    """Return how far the `codes` of rows in the same of `groups` agree beyond `random_agreement`."""
    order = np.argsort(groups, kind="stable")
    is_same_group = np.diff(groups[order]) == 0
    if not is_same_group.any():
        return 0.0
    is_equal = np.diff(codes[order], axis=0) == 0
    excess_agreement = is_equal[is_same_group].mean(axis=0) - random_agreement
    coverage = is_same_group.mean() ** COVERAGE_EXPONENT
    return float(coverage * (excess_agreement @ -np.log(random_agreement)))
