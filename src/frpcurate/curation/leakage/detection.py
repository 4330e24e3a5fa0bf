"""Find the columns that leak the target."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from frpcurate.curation.leakage.forms import FORM_FAMILIES
from frpcurate.curation.leakage.formulas import FormulaTerm
from frpcurate.curation.leakage.pairwise import (
    find_equal_changes,
    find_monotone_relation,
    list_row_orders,
)
from frpcurate.curation.leakage.search import MAX_PARTNER_POOL_SIZE, compute_log_correlation, find_formulas
from frpcurate.curation.leakage.variables import Relation, Variable, sample_row_runs

# One leak can hide another, so the search is repeated without it, up to this many times in all.
MAX_SEARCH_ROUNDS = 4

# The `prior` of a column that is already known not to be an ordinary input.
NON_INPUT_PRIOR = 0.5
# The weights of the evidence that a member of a relation is the derived one.
OUTCOME_NAME_WEIGHT = 1.5
DESIGN_PARAMETER_WEIGHT = -1.0
FRACTIONAL_VALUE_WEIGHT = 0.25
DISTINCT_VALUE_WEIGHT = 0.25
COLUMN_POSITION_WEIGHT = 0.25
TEST_RATIO_WEIGHT = 2.0
# The range of the median of a ratio of test to prediction.
TEST_RATIO_RANGE = (0.4, 3.0)
# An outcome changes between this fraction of consecutive rows, and has this fraction of fractional values.
MIN_OUTCOME_CHANGE_RATE = 0.8
MIN_OUTCOME_FRACTIONAL_RATE = 0.5

OUTCOME_NAME = re.compile(
    r"(?i:stress|normali[sz]|gain|increas|total|error|spannung|应力|(?<![a-z])(?:tau|sigma|log|ln|norm)(?![a-z]))"
    r"|^(?i:tau|log)|^[τσ]|^v(?:[_ ,]?(?:u|n|max|test|exp))?$"
)
MATERIAL_STRENGTH_NAME = re.compile(r"f['\u2032_ ,]*[cyt]|(?:concrete|yield|compressive) str", re.IGNORECASE)
GEOMETRY_UNIT = re.compile(r"(?:[mc]?m|in|inch|ft)(?:\^?[234²³⁴])?")


@dataclass(frozen=True)
class Leak:
    """A column that gives the target away.

    `evidence` states the relation, and `partners` names its other columns. Where `column` is a ratio of
    test to prediction, `prediction` names the prediction. `is_outcome` is false where `column` looks like a
    design parameter, which suggests that the target was computed from it.
    """

    column: str
    evidence: str
    partners: tuple[str, ...]
    prediction: str | None
    is_outcome: bool


def find_leaks(
    target: Variable, columns: Sequence[Variable], candidate_names: Collection[str] | None = None
) -> list[Leak]:
    """Return the `columns` that determine `target` or follow from it, to within their rounding.

    Of the columns in one relation, only the one that appears to be derived is returned. `columns` are in
    table order. With `candidate_names`, relations that involve none of those columns may be omitted.
    """
    rows = sample_row_runs(np.flatnonzero(np.isfinite(target.values)))
    if len(rows) < len(target.values):
        target = replace(target, values=target.values[rows])
        columns = [replace(column, values=column.values[rows]) for column in columns]
    columns = [column for column in columns if len(column.distinct_values) > 1]
    candidates = [column for column in columns if column.is_continuous]
    if not target.is_continuous or not candidates:
        return []

    leaks: dict[Variable, Leak] = {}
    for relation in _find_relations(target, columns, candidate_names, leaks):
        derived = max(relation.members, key=lambda member: _score_derived(member, relation, columns))
        partners = tuple(member.name for member in relation.members if member is not derived)
        prediction = partners[0] if _is_test_ratio(derived, relation) else None
        leaks[derived] = Leak(
            derived.name, relation.description, partners, prediction, _is_outcome(derived, relation)
        )
    return list(leaks.values())


def has_outcome_name(name: str) -> bool:
    """Return whether `name` describes a quantity that is usually computed from a test result."""
    return bool(OUTCOME_NAME.search(name))


def _find_relations(
    target: Variable,
    columns: Sequence[Variable],
    candidate_names: Collection[str] | None,
    derived: Collection[Variable],
) -> Iterator[Relation]:
    """Yield relations to `target`, simplest first. The caller adds a member of each one to `derived`."""
    continuous = [column for column in columns if column.is_continuous]
    # Any copy of the target would explain it in every formula, so all columns are checked for that.
    for column in continuous:
        if relation := find_monotone_relation(target, column):
            yield relation

    def list_candidates() -> list[Variable]:
        remaining = [column for column in continuous if column not in derived]
        return [column for column in remaining if candidate_names is None or column.name in candidate_names]

    if len(columns) > MAX_PARTNER_POOL_SIZE:
        ranked = sorted(columns, key=lambda column: -abs(compute_log_correlation(target, column)))
    else:
        ranked = list(columns)
    create_term = cache(FormulaTerm)
    for family in FORM_FAMILIES:
        for _ in range(MAX_SEARCH_ROUNDS):
            derived_count = len(derived)
            partners = [column for column in ranked if column not in derived]
            yield from find_formulas(target, list_candidates(), partners, family, derived, create_term)
            if len(derived) == derived_count:
                break

    yield from find_equal_changes(target, list_candidates(), list_row_orders(columns))


def _score_derived(member: Variable, relation: Relation, columns: Sequence[Variable]) -> float:
    """Return the evidence that `member` was computed from the target, and is no design parameter.

    The algebra is symmetric. But a design parameter repeats within a series and takes round values,
    whereas a derived column inherits the target's scatter and tends to stand further right.
    """
    if not member.is_continuous:
        return -np.inf
    max_distinct_count = max(len(other.distinct_values) for other in relation.members)
    columns_to_left = sum(columns.index(other) < columns.index(member) for other in relation.members)
    return float(
        member.prior
        + relation.derivation_evidence[relation.members.index(member)]
        + member.change_rate
        + DISTINCT_VALUE_WEIGHT * len(member.distinct_values) / max_distinct_count
        + FRACTIONAL_VALUE_WEIGHT * member.fractional_rate
        + COLUMN_POSITION_WEIGHT * columns_to_left / max(len(relation.members) - 1, 1)
        + OUTCOME_NAME_WEIGHT * has_outcome_name(member.name)
        + DESIGN_PARAMETER_WEIGHT * _is_design_parameter(member)
        + TEST_RATIO_WEIGHT * _is_test_ratio(member, relation)
    )


def _is_outcome(member: Variable, relation: Relation) -> bool:
    """Return whether `member` looks like a rescaled test result, by its name or else by its values."""
    if has_outcome_name(member.name) or len(relation.members) == 1:
        return True
    if _is_design_parameter(member):
        return False
    return (
        abs(relation.coefficients[relation.members.index(member)]) == 1
        and member.change_rate >= MIN_OUTCOME_CHANGE_RATE
        and member.fractional_rate >= MIN_OUTCOME_FRACTIONAL_RATE
    )


def _is_design_parameter(member: Variable) -> bool:
    """Return whether the name or the unit of `member` is that of a material strength or a dimension."""
    return bool(MATERIAL_STRENGTH_NAME.match(member.name) or GEOMETRY_UNIT.fullmatch(member.unit or ""))


def _is_test_ratio(member: Variable, relation: Relation) -> bool:
    """Return whether `member` is the ratio between the target and the other member of `relation`."""
    low, high = TEST_RATIO_RANGE
    is_dimensionless = member.unit in {None, "ratio"}
    return relation.is_plain_ratio and is_dimensionless and low <= member.median <= high
