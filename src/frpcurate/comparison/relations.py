"""Find the columns of one source that are a product or a quotient of columns of the other.

One compiler lists `P`, `Ag` and `fc` where another lists `P/(Ag fc)`. Such a relation is evidence for
linkage, although the sources have no column in common.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.comparison.column_fit import ColumnPairFit, compute_log_magnitudes, fit_column_pair
from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.precision import round_significant

# The numbers of factors in the numerator and in the denominator of the formulas that are tried.
FORMULA_SHAPES = ((1, 1), (2, 0), (2, 1), (1, 2), (3, 0), (1, 3))
# A shape is tried on as many columns as give at most this many formulas.
MAX_FORMULAS_PER_SHAPE = 40_000
MAX_FACTOR_COLUMN_COUNT = 48
MIN_MATCH_COUNT = 12
MAX_SAMPLED_MATCH_COUNT = 400
# A formula gets a vote from each of this many pairs of matches between which it changes as the column does.
VOTING_PAIR_COUNT = 60
VOTE_TOLERANCE = 0.006
MIN_VOTING_LOG_CHANGE = 0.03
# The formulas of each shape with the most votes, from this many, are fitted on all sampled matches.
MIN_VOTE_COUNT = 3
FITTED_FORMULA_COUNT = 3
# The lower bounds on the fit of a relation. Many formulas are tried, so they are higher than a column's.
MIN_AGREEMENT_FRACTION = 0.35
MIN_DISTINCT_COUNT = 10
MIN_INFORMATION = 0.5
# A formula must agree on this much more of the matches for each further factor.
FACTOR_PENALTY = 0.06
FACTOR_DIGITS = 4


@dataclass(frozen=True)
class ColumnRelation:
    """`column` of one source is `factor` times `numerator` over `denominator`, columns of the other."""

    is_column_in_a: bool
    column: str
    numerator: tuple[str, ...]
    denominator: tuple[str, ...]
    factor: float

    @property
    def operands(self) -> tuple[str, ...]:
        """Return the columns of the formula."""
        return self.numerator + self.denominator

    def swap_sides(self) -> ColumnRelation:
        """Return this relation with sources A and B exchanged."""
        return replace(self, is_column_in_a=not self.is_column_in_a)

    def evaluate_formula(self, source: ComparisonSource) -> FloatArray:
        """Return the formula's value for each row of `source`, or NaN where it is undefined."""
        with np.errstate(all="ignore"):
            numerator = np.prod([source.get_numbers(name) for name in self.numerator], axis=0)
            denominator = np.prod([source.get_numbers(name) for name in self.denominator], axis=0)
            values = self.factor * numerator / denominator
        finite_values: FloatArray = np.where(np.isfinite(values), values, np.nan)
        return finite_values


class FittedRelation(NamedTuple):
    """A `relation`, and the fraction of the matches that it explains, less `FACTOR_PENALTY` per factor."""

    score: float
    relation: ColumnRelation


@cache
def _list_formulas(column_count: int, numerator_size: int, denominator_size: int) -> IndexArray:
    """Return the column indices (formulas, factors) of one shape, with the numerator's first."""

    def count_formulas(count: int) -> int:
        return math.prod(math.comb(count + size - 1, size) for size in (numerator_size, denominator_size))

    while count_formulas(column_count) > MAX_FORMULAS_PER_SHAPE:
        column_count -= 1
    numerators = combinations_with_replacement(range(column_count), numerator_size)
    denominators = combinations_with_replacement(range(column_count), denominator_size)
    formulas = [
        top + bottom for top, bottom in product(numerators, denominators) if set(top).isdisjoint(bottom)
    ]
    return np.array(formulas, dtype=np.intp).reshape(-1, numerator_size + denominator_size)


def _count_votes(formula_changes: FloatArray, column_changes: FloatArray) -> IndexArray:
    """Count, for each row of `formula_changes`, the log changes that equal those in `column_changes`."""
    is_voting = np.abs(column_changes) > MIN_VOTING_LOG_CHANGE
    residuals = formula_changes[is_voting] - column_changes[is_voting, None]
    votes: IndexArray = np.count_nonzero(np.abs(residuals, out=residuals) <= VOTE_TOLERANCE, axis=0)
    return votes


def _compute_changes(logs: FloatArray) -> FloatArray:
    """Return the differences along the last axis of `logs`, the matches. A constant factor cancels."""
    return np.diff(logs[..., : VOTING_PAIR_COUNT + 1]).astype(np.float32)


def _is_acceptable(fit: ColumnPairFit) -> bool:
    """Return whether `fit` is too good to be the best of many chance agreements."""
    return (
        fit.agreement_fraction >= MIN_AGREEMENT_FRACTION
        and fit.distinct_count >= MIN_DISTINCT_COUNT
        and fit.information >= MIN_INFORMATION
    )


def _select_varied_logs(source: ComparisonSource, rows: pd.Series) -> dict[str, FloatArray]:
    """Return the log magnitudes at `rows` of the numeric columns of `source` that vary, the fullest first."""
    logs = {name: compute_log_magnitudes(source.get_numbers(name)[rows]) for name in source.number_columns}
    varied = [name for name, values in logs.items() if pd.Series(values).nunique() > 1]
    varied.sort(key=lambda name: np.count_nonzero(np.isnan(source.get_numbers(name))))
    return {name: logs[name] for name in varied}


def _fit_formulas(
    column_logs: dict[str, FloatArray], operand_logs: dict[str, FloatArray], is_column_in_a: bool
) -> Iterator[FittedRelation]:
    """Yield the acceptable formulas in `operand_logs` for each of `column_logs`."""
    names = list(operand_logs)[:MAX_FACTOR_COLUMN_COUNT]
    if not (names and column_logs):
        return
    logs = np.array([operand_logs[name] for name in names])
    changes = _compute_changes(logs).T
    for numerator_size, denominator_size in FORMULA_SHAPES:
        formulas = _list_formulas(len(names), numerator_size, denominator_size)
        exponents = np.repeat(np.float32([1, -1]), [numerator_size, denominator_size])
        formula_changes = np.zeros((len(changes), len(formulas)), dtype=np.float32)
        for exponent, operand_indices in zip(exponents, formulas.T, strict=True):
            formula_changes += (exponent * changes).take(operand_indices, axis=1)
        for column, values in column_logs.items():
            votes = _count_votes(formula_changes, _compute_changes(values))
            voted = np.flatnonzero(votes >= MIN_VOTE_COUNT)
            order = np.argsort(-votes[voted], kind="stable")
            for index in voted[order[:FITTED_FORMULA_COUNT]]:
                fit = fit_column_pair(values, exponents @ logs[formulas[index]])
                if fit is None or not _is_acceptable(fit):
                    continue
                operands = tuple(names[operand] for operand in formulas[index])
                factor = round_significant(math.exp(fit.modal_log_ratio), FACTOR_DIGITS)
                relation = ColumnRelation(
                    is_column_in_a, column, operands[:numerator_size], operands[numerator_size:], factor
                )
                yield FittedRelation(fit.agreement_fraction - FACTOR_PENALTY * len(operands), relation)


def fit_relations(
    a: ComparisonSource,
    b: ComparisonSource,
    matches: pd.DataFrame,
    excluded_in_a: Collection[str],
    excluded_in_b: Collection[str],
) -> list[FittedRelation]:
    """Return the relations that hold over the row indices `a` and `b` of `matches`, the best first.

    No formula is sought for the columns `excluded_in_a` and `excluded_in_b`, which may still be operands.
    """
    if len(matches) < MIN_MATCH_COUNT:
        return []
    matches = matches.sample(min(len(matches), MAX_SAMPLED_MATCH_COUNT), random_state=0)
    a_logs = _select_varied_logs(a, matches.a)
    b_logs = _select_varied_logs(b, matches.b)
    fitted: list[FittedRelation] = []
    for logs, operand_logs, excluded in ((a_logs, b_logs, excluded_in_a), (b_logs, a_logs, excluded_in_b)):
        column_logs = {
            name: values
            for name, values in logs.items()
            if name not in excluded and len(np.unique(values)) >= MIN_DISTINCT_COUNT
        }
        fitted += _fit_formulas(column_logs, operand_logs, is_column_in_a=logs is a_logs)
    return sorted(fitted, key=lambda candidate: -candidate.score)
