"""Confirm a candidate formula against the rounding of the data, and describe it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.leakage.forms import IDENTITY, LOG, Transform
from frpcurate.curation.leakage.selection import OUTLIER_RESIDUAL_FACTOR, get_min_row_count
from frpcurate.curation.leakage.variables import MIN_DISTINCT_VALUES, Relation, Variable

# The relative error allowed beyond rounding, for rounded constants and intermediate results.
RELATIVE_TOLERANCE = 0.003
# Partner columns are mostly nominal values, so their relative rounding error counts only up to this.
MAX_PARTNER_ROUNDING = 0.005
# A formula must hold in this fraction of the distinct rows. The others may be transcription errors.
MIN_MATCH_FRACTION = 0.75
# Where partners have missing values, the matches must still be this fraction of the candidate's rows.
MIN_COVERED_FRACTION = 0.25
# Without the candidate, the median residual must be this multiple of the tolerance.
MIN_SIGNAL_TO_TOLERANCE = 2.5
# A partner is redundant if its removal lowers the fraction of matching rows by less than this.
MAX_REDUNDANT_MATCH_LOSS = 0.05
TRIMMING_ITERATIONS = 5
# A coefficient within this distance of a whole number is reported as that number.
COEFFICIENT_TOLERANCE = 0.03
# The weights of the formula's evidence that a member is the derived one.
UNIT_COEFFICIENT_WEIGHT = 0.5
OWN_TRANSFORM_WEIGHT = 1.5
EXPLAINED_ROUNDING_WEIGHT = 1.0


@dataclass(frozen=True, eq=False)
class FormulaTerm:
    """A column on the scale where the formula is linear."""

    variable: Variable
    transform: Transform

    @cached_property
    def values(self) -> FloatArray:
        """The transformed values."""
        return self.transform.apply(self.variable.values)

    @cached_property
    def rounding_error(self) -> FloatArray:
        """The rounding error of each transformed value."""
        return self.transform.propagate_rounding(self.variable)

    @cached_property
    def median_rounding_error(self) -> float:
        """The rounding error of a typical transformed value."""
        return self.transform.propagate_median_rounding(self.variable)

    @property
    def is_inverted(self) -> bool:
        """Whether the transform undoes a logarithm or a relative change that the column holds."""
        return self.transform not in {IDENTITY, LOG}

    @property
    def label(self) -> str:
        """The term as it is written in a formula."""
        return self.transform.template.format(self.variable.name)


@dataclass(frozen=True, eq=False)
class _Regression:
    """A fit of the target on the other terms.

    `values` and `rounding` have one column for each term, and `rounding` is on the target's scale.
    `coefficients` starts with the intercept.
    """

    values: FloatArray
    rounding: FloatArray
    coefficients: FloatArray
    errors: FloatArray
    tolerance: FloatArray

    @property
    def is_match(self) -> BoolArray:
        return self.errors <= self.tolerance

    @property
    def match_fraction(self) -> float:
        return float(self.is_match.mean())


def confirm_formula(
    target: FormulaTerm, candidate: FormulaTerm, partners: Sequence[FormulaTerm], *, is_curved: bool
) -> Relation | None:
    """Return the relation of `target` to `candidate` and those `partners` that it needs, if it is exact."""
    terms = [target, candidate, *partners]
    rows = _find_distinct_rows(terms)
    regression = _fit_terms(terms, rows, is_curved=is_curved)
    if regression is None or regression.match_fraction < MIN_MATCH_FRACTION:
        return None
    # If the partners alone give the target, the candidate's term is negligible.
    candidate_range = np.ptp(regression.values[:, 1]) * abs(regression.coefficients[1])
    if candidate_range < MIN_SIGNAL_TO_TOLERANCE * regression.tolerance.min():
        return None

    min_fraction = max(regression.match_fraction - MAX_REDUNDANT_MATCH_LOSS, MIN_MATCH_FRACTION)
    for partner in reversed(partners):
        remaining = [term for term in terms if term is not partner]
        reduced = _fit_terms(remaining, rows, is_curved=is_curved)
        if reduced is not None and reduced.match_fraction >= min_fraction:
            terms = remaining
            regression = reduced
    if regression.is_match.sum() < MIN_COVERED_FRACTION * len(_find_distinct_rows([target, candidate])):
        return None
    # Near zero these transforms are almost linear, and a free exponent would let any correlation match.
    if (target.is_inverted or candidate.is_inverted) and abs(
        _round_coefficient(regression.coefficients[1])
    ) != 1:
        return None
    if not _is_informative(regression, is_curved=is_curved):
        return None
    return _describe_formula(terms, regression, is_curved=is_curved)


def _find_distinct_rows(terms: Sequence[FormulaTerm]) -> IndexArray:
    """Return the rows that have all of `terms`, without those that duplicate another in the first two."""
    upper_values = np.stack([term.values + term.rounding_error for term in terms])
    is_complete = np.isfinite(upper_values).all(axis=0)
    rows = np.flatnonzero(is_complete)
    # A complex number is a pair that `np.unique` sorts quickly.
    pairs = terms[0].values[rows] + 1j * terms[1].values[rows]
    return rows[np.unique(pairs, return_index=True)[1]]


def _fit_terms(terms: Sequence[FormulaTerm], rows: IndexArray, *, is_curved: bool) -> _Regression | None:
    """Regress `terms[0]` on the other terms over `rows`; return None if those are too few."""
    values = np.column_stack([term.values[rows] for term in terms])
    rounding = np.column_stack([term.rounding_error[rows] for term in terms])
    design = _build_design(values[:, 1:2], values[:, 2:], is_curved=is_curved)
    if len(rows) < get_min_row_count(design.shape[1]):
        return None
    coefficients, errors = fit_trimmed(design, values[:, 0])
    if terms[0].transform is IDENTITY:
        tolerance = RELATIVE_TOLERANCE * np.abs(values[:, 0])
        # A nominal whole number is exact, so a partner with a large coefficient does not count as rounded.
        rounding[:, 2:] *= np.abs(coefficients[2:]) <= 1 + COEFFICIENT_TOLERANCE
    else:
        tolerance = np.full(len(rows), RELATIVE_TOLERANCE)
        rounding[:, 2:] = np.minimum(rounding[:, 2:], MAX_PARTNER_ROUNDING)
    rounding[:, 1:] *= np.abs(coefficients[1 : len(terms)])
    return _Regression(values, rounding, coefficients, errors, tolerance + rounding.sum(axis=1))


def _build_design(linear: FloatArray, partners: FloatArray, *, is_curved: bool) -> FloatArray:
    """Return an intercept, `linear`, `partners` and, if `is_curved`, the products of centered partners."""
    columns = [np.ones(len(linear)), linear, partners]
    if is_curved and len(partners):
        centered = (partners - partners.mean(axis=0)).T
        columns += [left * right for left, right in combinations_with_replacement(centered, 2)]
    return np.column_stack(columns)


def fit_trimmed(design: FloatArray, response: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the coefficients and absolute residuals of a least-squares fit that ignores outliers."""
    # A wrong value in a regressor would attract the first fit, so that one omits the most extreme rows.
    deviation = np.abs(design - _compute_column_medians(design))
    leverage = (deviation / np.maximum(deviation.mean(axis=0), np.finfo(float).tiny)).max(axis=1)
    is_inlier = leverage <= np.sort(leverage)[math.ceil(MIN_MATCH_FRACTION * (len(leverage) - 1))]
    for _ in range(TRIMMING_ITERATIONS):
        coefficients = np.linalg.lstsq(design[is_inlier], response[is_inlier])[0]
        errors = np.abs(response - design @ coefficients)
        was_inlier = is_inlier
        is_inlier = errors <= OUTLIER_RESIDUAL_FACTOR * _compute_column_medians(errors)
        if np.array_equal(is_inlier, was_inlier):
            break
    return np.asarray(coefficients, float), errors


def _compute_column_medians(values: FloatArray) -> FloatArray:
    """Return the medians along the first axis of the finite `values`, without the overhead of `np.median`."""
    ordered = np.sort(values, axis=0)
    medians: FloatArray = (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2
    return medians


def _is_informative(regression: _Regression, *, is_curved: bool) -> bool:
    """Return whether the formula needs the candidate, so that coarse rounding alone does not satisfy it."""
    values = regression.values
    if regression.is_match.sum() < get_min_row_count(len(regression.coefficients)):
        return False
    if min(len(np.unique(column)) for column in values[regression.is_match, :2].T) < MIN_DISTINCT_VALUES:
        return False
    # The part of the candidate's contribution that the partners cannot reproduce.
    values = values[regression.is_match]
    design = _build_design(values[:, :0], values[:, 2:], is_curved=is_curved)
    signal = fit_trimmed(design, regression.coefficients[1] * values[:, 1])[1]
    return bool(np.median(signal / regression.tolerance[regression.is_match]) >= MIN_SIGNAL_TO_TOLERANCE)


def _describe_formula(terms: Sequence[FormulaTerm], regression: _Regression, *, is_curved: bool) -> Relation:
    """Return the relation that `regression` found among `terms`, with its formula as text."""
    target, *others = terms
    intercept = float(regression.coefficients[0])
    coefficients = [_round_coefficient(value) for value in regression.coefficients[1 : len(terms)]]
    labels = [term.label for term in others]
    is_plain_ratio = False
    if is_curved:
        factor = _format_power(labels[0], coefficients[0])
        formula = f"{target.label} is {factor} times a function of {', '.join(labels[1:])}"
    elif target.transform is IDENTITY:
        summands = " + ".join(map(_format_multiple, labels, coefficients, strict=True)).replace("+ -", "- ")
        has_offset = abs(intercept) > np.median(regression.tolerance)
        formula = f"{target.label} = {summands}{f' {intercept:+.3g}' if has_offset else ''}"
    else:
        factors = " * ".join(map(_format_power, labels, coefficients, strict=True))
        formula = f"{target.label} is proportional to {factors}"
        is_plain_ratio = np.abs(coefficients).tolist() == [1, 1] and abs(intercept) < COEFFICIENT_TOLERANCE
    evidence = f"in {regression.match_fraction:.0%} of the rows compared"
    members = tuple(term.variable for term in others)
    return Relation(
        members=members,
        description=f"{formula} {evidence}",
        coefficients=tuple(coefficients),
        derivation_evidence=_weigh_derivation(terms, regression),
        is_plain_ratio=is_plain_ratio,
    )


def _weigh_derivation(terms: Sequence[FormulaTerm], regression: _Regression) -> tuple[float, ...]:
    """Return, for each term after the target, the formula's evidence that it was computed last.

    Such a term is usually proportional to the target, and its own rounding accounts for the residuals.
    """
    rounding = regression.rounding
    weights = []
    for index, term in enumerate(terms[1:], start=1):
        coefficient = abs(_round_coefficient(regression.coefficients[index]))
        is_explained = regression.errors <= rounding[:, 0] + rounding[:, index]
        weights.append(
            UNIT_COEFFICIENT_WEIGHT * (coefficient == 1 and term.transform is not IDENTITY)
            + OWN_TRANSFORM_WEIGHT * term.is_inverted
            + EXPLAINED_ROUNDING_WEIGHT * float(is_explained.mean())
        )
    return tuple(weights)


def _round_coefficient(value: float) -> float:
    """Return `value` as the nearest nonzero whole number if it is that close, or else unchanged."""
    nearest = round(value)
    return float(nearest if nearest and abs(value - nearest) < COEFFICIENT_TOLERANCE else value)


def _format_power(label: str, exponent: float) -> str:
    return label if exponent == 1 else f"{label}^{exponent:.2g}"


def _format_multiple(label: str, coefficient: float) -> str:
    return {1.0: label, -1.0: f"-{label}"}.get(coefficient, f"{coefficient:.3g} * {label}")
