"""Search for formulas that tie a column to the target, in time linear in the number of columns."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from itertools import batched

import numpy as np

from frpcurate.core.arrays import IndexArray
from frpcurate.curation.leakage.forms import IDENTITY, LOG, Form, FormFamily, Transform
from frpcurate.curation.leakage.formulas import RELATIVE_TOLERANCE, FormulaTerm, confirm_formula
from frpcurate.curation.leakage.selection import NOT_SELECTED, get_min_row_count, select_regressors
from frpcurate.curation.leakage.variables import Relation, Variable

# Partners are selected on this many rows, plus enough to give each sparse candidate the second number.
SEARCH_ROW_COUNT = 128
MIN_ROWS_PER_CANDIDATE = 40
CANDIDATE_BATCH_SIZE = 32
# In a wider table, a batch is tried only with itself and with the columns most correlated with the target.
MAX_PARTNER_POOL_SIZE = 128
# A selection is confirmed only if its median residual is below this multiple of the median tolerance.
SCREENING_FACTOR = 3.0
# The same limit for the median log residual of a product that second-order terms may make exact.
MAX_CURVED_RESIDUAL = 0.03

type TermFactory = Callable[[Variable, Transform], FormulaTerm]


def find_formulas(
    target: Variable,
    candidates: Sequence[Variable],
    partners: Sequence[Variable],
    family: FormFamily,
    excluded: Collection[Variable],
    create_term: TermFactory,
) -> Iterator[Relation]:
    """Yield the exact relations of `family` that tie `target` to one of `candidates` and some `partners`.

    The caller adds each derived column to `excluded` as it iterates, so that it is in no later relation.
    In a wide table, only the leading `partners` are tried. `create_term` caches the transformed columns.
    """
    confirm_once = cache(confirm_formula)
    for batch in batched(candidates, CANDIDATE_BATCH_SIZE, strict=False):
        pool = list(dict.fromkeys([*partners[:MAX_PARTNER_POOL_SIZE], *batch]))
        for candidate, form, selected in _screen_candidates(target, batch, pool, family, create_term):
            if any(variable in excluded for variable in (candidate, *selected)):
                continue
            target_term = create_term(target, form.target)
            candidate_term = create_term(candidate, form.candidate)
            others = tuple(create_term(other, family.partner) for other in selected if other is not candidate)
            if relation := confirm_once(target_term, candidate_term, others, is_curved=family.is_curved):
                yield relation


def compute_log_correlation(left: Variable, right: Variable) -> float:
    """Return the correlation of the log magnitudes of `left` and `right`, or zero if it is undefined."""
    logs = np.array([LOG.apply(left.values), LOG.apply(right.values)])
    logs = logs[:, np.isfinite(logs).all(axis=0)]
    if logs.size == 0 or np.ptp(logs, axis=1).min() == 0:
        return 0.0
    return float(np.corrcoef(logs)[0, 1])


def _screen_candidates(
    target: Variable,
    candidates: Sequence[Variable],
    pool: Sequence[Variable],
    family: FormFamily,
    create_term: TermFactory,
) -> Iterator[tuple[Variable, Form, list[Variable]]]:
    """Yield each candidate and form whose partners from `pool` leave a small residual, smallest first."""
    rows = select_search_rows(candidates)
    values = np.array([candidate.values[rows] for candidate in candidates])
    form_responses = [
        form.target.apply(target.values[rows]) - form.initial_coefficient * form.candidate.apply(values)
        for form in family.forms
    ]
    # The axes are candidate, form and row.
    responses = np.stack(form_responses, axis=1)
    min_counts = np.maximum(get_min_row_count(2), np.isfinite(values).sum(axis=1, keepdims=True) / 2)
    is_tried = np.isfinite(responses).sum(axis=2) >= min_counts
    if not is_tried.any():
        return
    trials = np.argwhere(is_tried).tolist()
    regressors = family.partner.apply(np.array([partner.values[rows] for partner in pool]))
    selected, residuals = select_regressors(responses[is_tried], regressors, family.max_partner_count)
    for index in np.argsort(residuals, kind="stable"):
        candidate_index, form_index = trials[index]
        candidate = candidates[candidate_index]
        form = family.forms[form_index]
        tolerance = estimate_tolerance(create_term(target, form.target))
        tolerance += create_term(candidate, form.candidate).median_rounding_error
        is_near_product = family.is_curved and residuals[index] <= MAX_CURVED_RESIDUAL
        if is_near_product or residuals[index] <= SCREENING_FACTOR * tolerance:
            yield candidate, form, [pool[column] for column in selected[index] if column != NOT_SELECTED]


def estimate_tolerance(response: FormulaTerm) -> float:
    """Return the residual that an exact formula leaves in a typical row, from the rounding of `response`."""
    magnitude = abs(response.variable.median) if response.transform is IDENTITY else 1
    return RELATIVE_TOLERANCE * magnitude + response.median_rounding_error


def select_search_rows(candidates: Sequence[Variable]) -> IndexArray:
    """Return evenly spaced row indices, and more where a candidate has few values among those."""
    rows = _thin_rows(np.arange(len(candidates[0].values)), SEARCH_ROW_COUNT)
    for candidate in candidates:
        is_present = np.isfinite(candidate.values)
        if is_present[rows].sum() < MIN_ROWS_PER_CANDIDATE:
            rows = np.union1d(rows, _thin_rows(np.flatnonzero(is_present), MIN_ROWS_PER_CANDIDATE))
    return rows


def _thin_rows(rows: IndexArray, count: int) -> IndexArray:
    """Return at most `count` evenly spaced entries of `rows`."""
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(np.intp)]
