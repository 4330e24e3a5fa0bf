"""Relations between the target and one column that need no formula."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.curation.leakage.variables import Relation, Variable

# A monotone relation must hold in this fraction of the distinct rows, and take this many distinct values.
MIN_MONOTONE_FRACTION = 0.9
MIN_MONOTONE_VALUES = 20
# Two neighboring rows are compared if both columns change by this multiple of the tolerance.
MIN_CHANGE_TO_TOLERANCE = 8.0
# The relative error allowed beyond rounding when two changes are compared.
CHANGE_TOLERANCE = 0.001
# Two columns change together if their changes are equal in this fraction, and this number, of the pairs.
MIN_EQUAL_CHANGE_FRACTION = 0.4
MIN_EQUAL_CHANGES = 10


class _ChangeForm(NamedTuple):
    """`offset + sign * column`, which may change by the same factor or amount (`noun`) as the target."""

    noun: str
    offset: int = 0
    sign: int = 1

    @property
    def prefix(self) -> str:
        return f"{self.offset} {'+' if self.sign > 0 else '-'} " if self.offset else ""


# The offsets are the value of the control specimen, in percent and as a ratio.
_CHANGE_FORMS = (
    _ChangeForm("factor"),
    _ChangeForm("amount"),
    *(_ChangeForm("factor", offset, sign) for offset in (100, 1) for sign in (1, -1)),
)
_IS_FACTOR = np.array([[form.noun == "factor"] for form in _CHANGE_FORMS])
_OFFSETS = np.array([[form.offset] for form in _CHANGE_FORMS], float)
_SIGNS = np.array([[form.sign] for form in _CHANGE_FORMS], float)


def find_monotone_relation(target: Variable, candidate: Variable) -> Relation | None:
    """Return a relation if `candidate` only rises, or only falls, as `target` rises."""
    is_complete = np.isfinite(target.values + candidate.values)
    if min(len(target.distinct_values), len(candidate.distinct_values)) < MIN_MONOTONE_VALUES:
        return None
    for sign, direction in ((1, "rises"), (-1, "falls")):
        # Complex numbers sort by real part first, so rows that tie in the target do not break the order.
        pairs = np.sort(target.values[is_complete] + 1j * sign * candidate.values[is_complete])
        pairs = pairs[np.diff(pairs, prepend=np.nan) != 0]
        # Each descent removes at least one row from the longest ordered subsequence.
        if np.count_nonzero(np.diff(pairs.imag) < 0) > (1 - MIN_MONOTONE_FRACTION) * (len(pairs) - 1):
            continue
        if min(len(np.unique(pairs.real)), len(np.unique(pairs.imag))) < MIN_MONOTONE_VALUES:
            return None
        fraction = _count_longest_ordered(pairs.imag) / len(pairs)
        if fraction >= MIN_MONOTONE_FRACTION:
            description = f"{candidate.name} {direction} whenever {target.name} rises"
            return Relation((candidate,), f"{description} in {fraction:.0%} of the rows compared")
    return None


def _count_longest_ordered(values: FloatArray) -> int:
    """Return the length of the longest non-decreasing subsequence of `values`."""
    tails: list[float] = []
    for value in values.tolist():
        index = bisect_right(tails, value)
        tails[index : index + 1] = [value]
    return len(tails)


def list_row_orders(variables: Sequence[Variable]) -> list[IndexArray]:
    """Return orders in which similar specimens are neighbors: the table's own, and one sorted by value."""
    by_cardinality = sorted(variables, key=lambda variable: -len(variable.distinct_values))
    sorted_order = np.lexsort([variable.values for variable in by_cardinality])
    return [np.arange(len(sorted_order)), sorted_order]


def find_equal_changes(
    target: Variable, candidates: Sequence[Variable], orders: Sequence[IndexArray]
) -> Iterator[Relation]:
    """Yield a relation for each of `candidates` that changes exactly as `target` does between adjacent rows.

    Specimens of one series share their geometry and their control specimen. This therefore finds a
    normalized result whatever its divisor, and a gain or a loss whose baseline is not in the table.
    """
    target_values, target_tolerance = _transform_values(target, np.zeros_like(_OFFSETS), np.ones_like(_SIGNS))
    target_tolerance += CHANGE_TOLERANCE * np.where(_IS_FACTOR, 1, np.abs(target.values))
    for candidate in candidates:
        values, tolerance = _transform_values(candidate, _OFFSETS, _SIGNS)
        tolerance += target_tolerance
        is_complete = np.isfinite(target.values + candidate.values)
        fractions = np.zeros(len(_CHANGE_FORMS))
        for order in reversed(orders):
            rows = order[is_complete[order]]
            order_fractions = _compare_changes(target_values[:, rows], values[:, rows], tolerance[:, rows])
            fractions = np.where(order_fractions > 0, order_fractions, fractions)
        if fractions.any():
            index = int(np.argmax(fractions > 0))
            form = _CHANGE_FORMS[index]
            yield Relation(
                (candidate,),
                f"{form.prefix}{candidate.name} changes by the same {form.noun} as {target.name} in "
                f"{fractions[index]:.0%} of the pairs of similar specimens",
            )


@np.errstate(all="ignore")
def _transform_values(
    variable: Variable, offsets: FloatArray, signs: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return `offsets + signs * variable` on the scale of each of `_CHANGE_FORMS`, and its rounding error."""
    values = offsets + signs * variable.values
    magnitudes = np.abs(values)
    rounding_error = variable.rounding_error
    return (
        np.where(_IS_FACTOR, np.log(magnitudes), values),
        np.where(_IS_FACTOR, rounding_error / magnitudes, rounding_error),
    )


@np.errstate(all="ignore")
def _compare_changes(target: FloatArray, candidate: FloatArray, tolerance: FloatArray) -> FloatArray:
    """Return, for each row of the arrays, the fraction of equal changes; zero if they are too few."""
    target_changes = np.diff(target)
    changes = np.diff(candidate)
    pair_tolerance = np.maximum(tolerance[:, 1:], tolerance[:, :-1])
    is_compared = (
        np.minimum(np.abs(target_changes), np.abs(changes)) > MIN_CHANGE_TO_TOLERANCE * pair_tolerance
    )
    is_equal = is_compared & (np.abs(target_changes - changes) <= pair_tolerance)
    compared_counts = is_compared.sum(axis=1)
    equal_counts = is_equal.sum(axis=1)
    min_counts = np.maximum(MIN_EQUAL_CHANGES, MIN_EQUAL_CHANGE_FRACTION * compared_counts)
    fractions = np.zeros(len(changes))
    for index in np.flatnonzero(equal_counts >= min_counts):
        equal_changes = np.abs(changes[index, is_equal[index]])
        if len(np.unique(equal_changes)) >= min_counts[index]:
            fractions[index] = equal_counts[index] / compared_counts[index]
    return fractions
