"""Find the columns that were computed from columns to their left, whatever the target is."""

from collections.abc import Sequence

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.leakage.forms import IDENTITY, LOG, Transform
from frpcurate.curation.leakage.formulas import FormulaTerm, fit_trimmed
from frpcurate.curation.leakage.search import estimate_tolerance, select_search_rows
from frpcurate.curation.leakage.selection import NOT_SELECTED, select_regressors
from frpcurate.curation.leakage.variables import Variable

# The most columns that are tested, and the most that are tried as their operands: the rightmost ones.
MAX_TESTED_COLUMNS = 48
MAX_OPERAND_COLUMNS = 128
MAX_OPERAND_COUNT = 4
# A column is a rescaled copy if its source moves with it in this fraction, and this number, of its changes.
MIN_CONCORDANT_FRACTION = 0.98
MIN_CONCORDANT_CHANGES = 20
# The operands have values in at least this fraction of the rows of a computed column.
MIN_COVERED_FRACTION = 0.6
# A formula is exact if its median residual is within rounding, and the column's spread is this many times
# larger than that residual.
MIN_SPREAD_TO_RESIDUAL = 50.0

type Operands = dict[Variable, tuple[Variable, ...]]


def find_operands(variables: Sequence[Variable], tested: Sequence[Variable]) -> Operands:
    """Return, for each of `tested` that is a function of earlier `variables`, those variables.

    `variables` are in table order. The function is a monotone transform, such as a logarithm or a change
    of unit, a product of powers, or a weighted sum.
    """
    tested = tested[-MAX_TESTED_COLUMNS:]
    if not tested:
        return {}
    indices = {variable: index for index, variable in enumerate(variables)}
    pool = variables[: indices[tested[-1]]][-MAX_OPERAND_COLUMNS:]
    if not pool:
        return {}
    is_earlier = np.greater.outer([indices[each] for each in tested], [indices[each] for each in pool])
    rows = select_search_rows(tested)
    operands = _find_formula_operands(tested, pool, is_earlier, rows, IDENTITY)
    operands |= _find_formula_operands(tested, pool, is_earlier, rows, LOG)
    return operands | _find_copied_columns(tested, pool, is_earlier)


def _find_copied_columns(
    tested: Sequence[Variable], pool: Sequence[Variable], is_earlier: BoolArray
) -> Operands:
    """Return the first column of `pool` of which each of `tested` is a monotone transform.

    A copy whose gaps were imputed is found if it is named after its source, as `k_filled` is after `k`.
    Under another name, it may be a result that was collected from several methods.
    """
    tested_values = np.array([variable.values for variable in tested])
    pool_values = np.array([variable.values for variable in pool])
    tested_steps = np.sign(np.diff(tested_values)).astype(np.float32)
    pool_steps = np.sign(np.diff(pool_values)).astype(np.float32)
    tested_directions = np.nan_to_num(tested_steps)
    concordant_counts = np.abs(tested_directions @ np.nan_to_num(pool_steps).T)
    change_counts = np.abs(tested_directions) @ np.isfinite(pool_steps).T
    min_counts = np.maximum(MIN_CONCORDANT_FRACTION * change_counts, MIN_CONCORDANT_CHANGES)
    is_present = np.isfinite(tested_values).astype(np.float32)
    shared_counts = is_present @ np.isfinite(pool_values).T
    is_covered = shared_counts >= MIN_COVERED_FRACTION * is_present.sum(axis=1, keepdims=True)
    is_covered |= np.array([[source.name in copy.name for source in pool] for copy in tested])
    is_copy = is_earlier & is_covered & (concordant_counts >= min_counts)
    return {
        variable: (pool[int(matches.argmax())],)
        for variable, matches in zip(tested, is_copy, strict=True)
        if matches.any()
    }


def _find_formula_operands(
    tested: Sequence[Variable],
    pool: Sequence[Variable],
    is_earlier: BoolArray,
    rows: IndexArray,
    transform: Transform,
) -> Operands:
    """Return the columns of `pool` in which each of `tested` is linear, after `transform` of all."""
    responses = transform.apply(np.array([variable.values[rows] for variable in tested]))
    regressors = transform.apply(np.array([variable.values[rows] for variable in pool]))
    selected, residuals = select_regressors(responses, regressors, MAX_OPERAND_COUNT, is_allowed=is_earlier)
    operands = {}
    for variable, response, indices, residual in zip(tested, responses, selected, residuals, strict=True):
        values = np.sort(response[np.isfinite(response)])
        if indices[0] == NOT_SELECTED or not len(values):
            continue
        spread = values[len(values) * 3 // 4] - values[len(values) // 4]
        if spread <= MIN_SPREAD_TO_RESIDUAL * residual:
            continue
        if residual <= estimate_tolerance(FormulaTerm(variable, transform)):
            selected_indices = indices[indices != NOT_SELECTED]
            contributions = _compute_contributions(response, regressors[selected_indices])
            needed_indices = selected_indices[MIN_SPREAD_TO_RESIDUAL * contributions > spread]
            if len(needed_indices):
                operands[variable] = tuple(pool[index] for index in needed_indices)
    return operands


def _compute_contributions(response: FloatArray, regressors: FloatArray) -> FloatArray:
    """Return the standard deviation of the term of each of `regressors` in a fit of `response`.

    Forward selection may begin with a column that only correlates. Its term is then near zero.
    All terms are zero if the regressors are missing in many rows of `response`.
    """
    is_complete = np.isfinite(response + regressors.sum(axis=0))
    if is_complete.sum() < MIN_COVERED_FRACTION * np.isfinite(response).sum():
        return np.zeros(len(regressors))
    complete = regressors[:, is_complete]
    design = np.column_stack([np.ones(complete.shape[1]), complete.T])
    coefficients = fit_trimmed(design, response[is_complete])[0]
    contributions: FloatArray = np.abs(coefficients[1:]) * complete.std(axis=1)
    return contributions
