"""The other results of a test, found by their values where their headers do not name them."""

from collections.abc import Callable, Collection, Sequence
from itertools import takewhile

import numpy as np

from frpcurate.curation.inference.layout.quantities import Quantity
from frpcurate.curation.leakage.search import compute_log_correlation

# A sibling has at least this fraction of the target's `variation`; between two siblings, the second fraction.
MIN_RELATIVE_VARIATION = 0.85
MIN_ENCLOSED_RELATIVE_VARIATION = 0.7
# Such variation is evidence only if at most this fraction of the table's other quantities show it.
MAX_VARIED_FRACTION = 0.4
# A response to the settings has this rank correlation between similar specimens, beyond this many standard
# errors of a correlation that is due to chance.
MIN_NEIGHBOR_CORRELATION = 0.15
CHANCE_STANDARD_ERRORS = 3.0
# A neighbor in the target's unit is the same property of another direction or species at this correlation.
MIN_SIBLING_CORRELATION = 0.85


def find_sibling_results(
    quantities: Sequence[Quantity], target: Quantity, known_inputs: Collection[Quantity]
) -> set[Quantity]:
    """Return those of `quantities`, in table order, that were measured with `target`, or computed from such.

    They adjoin the target, vary as much as it does, and respond to the settings. In a table whose inputs vary
    as much too, they must have its unit and follow it closely. Each of `known_inputs` ends the search, unless
    it is named like the target or a later measurement, as `Oil fraction` is like `Gas fraction`.
    """
    if not target.variation:
        return set()
    min_variation = MIN_RELATIVE_VARIATION * target.variation
    index = quantities.index(target)
    result_nouns = {_get_noun(each) for each in quantities[index:] if each.variation >= min_variation} - {""}

    def may_be_result(quantity: Quantity) -> bool:
        is_varied = quantity.variation >= MIN_ENCLOSED_RELATIVE_VARIATION * target.variation
        return is_varied and (quantity not in known_inputs or _get_noun(quantity) in result_nouns)

    def is_response(quantity: Quantity) -> bool:
        return quantity.variation >= min_variation and _responds_to_settings(quantity)

    def follows_target(quantity: Quantity) -> bool:
        correlation = compute_log_correlation(quantity.variable, target.variable)
        return quantity.variable.unit == target.variable.unit and correlation >= MIN_SIBLING_CORRELATION

    left = list(takewhile(may_be_result, quantities[:index][::-1]))
    right = list(takewhile(may_be_result, quantities[index + 1 :]))
    siblings = {target, *_take_to_last(is_response, left), *_take_to_last(is_response, right)}
    is_other_varied = [each.variation >= min_variation for each in quantities if each not in siblings]
    if not is_other_varied or np.mean(is_other_varied) > MAX_VARIED_FRACTION:
        siblings = {target, *_take_to_last(follows_target, left), *_take_to_last(follows_target, right)}
    computed = {quantity for quantity in quantities if quantity.originals & siblings}
    return (siblings | computed) - {target}


def _take_to_last(predicate: Callable[[Quantity], bool], quantities: list[Quantity]) -> list[Quantity]:
    """Return `quantities` up to the last one that satisfies `predicate`."""
    stops = (index + 1 for index in reversed(range(len(quantities))) if predicate(quantities[index]))
    return quantities[: next(stops, 0)]


def _get_noun(quantity: Quantity) -> str:
    """Return the last word of the name of `quantity`, or an empty string if the name is a single word."""
    qualifier, _, noun = quantity.words.rpartition(" ")
    return noun if qualifier and noun.isalpha() else ""


def _responds_to_settings(quantity: Quantity) -> bool:
    """Return whether similar specimens have similar values of `quantity`, unlike an independent input."""
    variable = quantity.variable
    ranks = np.searchsorted(variable.distinct_values, variable.values)
    for order in quantity.row_orders:
        rows = order[np.isfinite(variable.values[order])]
        centered = ranks[rows] - ranks[rows].mean()
        min_correlation = MIN_NEIGHBOR_CORRELATION + CHANCE_STANDARD_ERRORS / np.sqrt(len(rows))
        if centered[1:] @ centered[:-1] > min_correlation * (centered @ centered):
            return True
    return False
