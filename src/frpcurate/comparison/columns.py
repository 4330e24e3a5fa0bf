"""Align the columns of two sources, by their headers and by the values of matched rows."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.comparison.column_fit import (
    AGREEMENT_TOLERANCE,
    ColumnPairFit,
    compute_log_magnitudes,
    fit_column_pair,
)
from frpcurate.comparison.dimensions import (
    find_offset_conversion,
    has_incompatible_units,
    is_ratio_against_measure,
)
from frpcurate.comparison.header_pairs import find_same_headers
from frpcurate.comparison.source import ComparisonSource
from frpcurate.comparison.unit_factors import get_declared_conversion, infer_unit_factor
from frpcurate.config.glossary import find_quantities_by_header
from frpcurate.config.units import Conversion
from frpcurate.core.arrays import FloatArray
from frpcurate.core.precision import remove_float_noise, round_significant
from frpcurate.linkage.specimens import encode_text_pair

type ColumnNamePair = tuple[str, str]

MAX_SAMPLED_MATCH_COUNT = 1000
# The lower bounds on a fit for numeric columns to align. Equal headers waive the information.
MIN_AGREEMENT_FRACTION = 0.25
MIN_DISTINCT_COUNT = 4
MIN_INFORMATION = 0.25
# A column with fewer distinct values aligns if its kappa is at least this.
MIN_LOW_CARDINALITY_KAPPA = 0.9
# A factor that is no unit conversion may be a chance proportion, so its bounds are higher.
MIN_ARBITRARY_FACTOR_AGREEMENT = 0.7
MIN_ARBITRARY_FACTOR_DISTINCT_COUNT = 12
ARBITRARY_FACTOR_DIGITS = 4
# Columns with equal headers and at least this agreement are not tried with other columns.
MIN_CONFIRMED_AGREEMENT = 0.85
# Equal headers are refuted by at least this many matches with less than this information.
MIN_REFUTING_MATCH_COUNT = 20
MAX_REFUTING_INFORMATION = 0.1
# The lower bound on the agreement of text columns: beyond chance, or outright if their headers are equal.
MIN_TEXT_AGREEMENT = 0.5
# Without matched rows, an undeclared unit factor is a power of one of these.
SI_PREFIX_FACTOR = 1000.0
PERCENT_FACTOR = 100.0
# Adding an offset leaves an absolute floating-point error below this many decimals.
OFFSET_DECIMALS = 9

# Bonuses on the score of a candidate alignment.
SAME_HEADER_BONUS = 0.5
SAME_QUANTITY_BONUS = 0.15
EXACT_FACTOR_BONUS = 0.3
DECLARED_FACTOR_BONUS = 0.05
SAME_TEXT_HEADER_BONUS = 1.0
# The score of two columns that a conversion between temperature scales makes equal.
OFFSET_CONVERSION_SCORE = 2.0


@dataclass(frozen=True)
class ColumnAlignment:
    """Columns `a` and `b` hold one variable, with `a = b * factor + offset`. `basis` names the evidence."""

    a: str
    b: str
    factor: float = 1.0
    basis: str = "header"
    is_number: bool = True
    offset: float = 0.0

    def swap_sides(self) -> ColumnAlignment:
        """Return this alignment with sources A and B exchanged."""
        return replace(
            self, a=self.b, b=self.a, factor=1 / self.factor, offset=0.0 - self.offset / self.factor
        )

    def convert_values(self, b_values: FloatArray) -> FloatArray:
        """Convert `b_values` to the unit of column `a`, and remove the resulting floating-point error."""
        if self.factor == 1 and not self.offset:
            return b_values
        converted = remove_float_noise(b_values * self.factor + self.offset)
        return converted.round(OFFSET_DECIMALS) if self.offset else converted


class _ScoredAlignment(NamedTuple):
    score: float
    alignment: ColumnAlignment


def _estimate_conversion(
    a: ComparisonSource, b: ComparisonSource, a_column: str, b_column: str
) -> Conversion:
    """Return the declared conversion between two columns, or the unit factor between their medians."""
    if declared := get_declared_conversion(b.units.get(b_column), a.units.get(a_column)):
        return declared
    a_logs = compute_log_magnitudes(a.get_numbers(a_column))
    b_logs = compute_log_magnitudes(b.get_numbers(b_column))
    if np.isnan(a_logs).all() or np.isnan(b_logs).all():
        return Conversion()
    log_ratio = float(np.nanmedian(a_logs) - np.nanmedian(b_logs))
    is_percentage = "percent" in (a.units.get(a_column), b.units.get(b_column))
    base = PERCENT_FACTOR if is_percentage else SI_PREFIX_FACTOR
    return Conversion(base ** round(log_ratio / math.log(base)))


def _is_proportional(fit: ColumnPairFit) -> bool:
    """Return whether `fit` shows one factor between two columns, whatever their units say."""
    return (
        fit.agreement_fraction >= MIN_ARBITRARY_FACTOR_AGREEMENT
        and fit.distinct_count >= MIN_ARBITRARY_FACTOR_DISTINCT_COUNT
    )


def _infer_factor(fit: ColumnPairFit, declared_factor: float | None, has_same_header: bool) -> float | None:
    """Return the factor between two columns if `fit` shows that they are one variable, or None."""
    factor = infer_unit_factor(fit.modal_log_ratio, declared_factor)
    is_exact_factor = factor and abs(fit.modal_log_ratio - math.log(factor)) <= AGREEMENT_TOLERANCE
    if is_exact_factor and fit.kappa >= MIN_LOW_CARDINALITY_KAPPA:
        return factor
    is_informative = has_same_header or fit.information >= MIN_INFORMATION
    if fit.distinct_count < MIN_DISTINCT_COUNT or not is_informative:
        return None
    if factor is None and not has_same_header and _is_proportional(fit):
        return round_significant(math.exp(fit.modal_log_ratio), ARBITRARY_FACTOR_DIGITS)
    return factor


def _score_by_values(
    a: ComparisonSource,
    b: ComparisonSource,
    columns: ColumnNamePair,
    fit: ColumnPairFit,
    has_same_header: bool,
) -> _ScoredAlignment | None:
    """Return the alignment of the numeric `columns` that `fit` supports, or None."""
    if fit.agreement_fraction < MIN_AGREEMENT_FRACTION or fit.distinct_count <= 1:
        return None
    a_column, b_column = columns
    if not has_same_header:
        if is_ratio_against_measure(a, b, columns):
            return None
        # A stated unit can be mistyped, so only a clear proportion overrules it.
        if has_incompatible_units(a, b, columns) and not _is_proportional(fit):
            return None
    declared = get_declared_conversion(b.units.get(b_column), a.units.get(a_column))
    declared_factor = declared.factor if declared and not declared.offset else None
    factor = _infer_factor(fit, declared_factor, has_same_header)
    if not factor:
        return None
    bonus = 0.0
    if has_same_header:
        bonus += SAME_HEADER_BONUS
    if has_same_header or set(find_quantities_by_header(a.headers[a_column])) & set(
        find_quantities_by_header(b.headers[b_column])
    ):
        bonus += SAME_QUANTITY_BONUS
    if abs(fit.modal_log_ratio - math.log(factor)) <= AGREEMENT_TOLERANCE:
        bonus += EXACT_FACTOR_BONUS
    if factor == declared_factor:
        bonus += DECLARED_FACTOR_BONUS
    basis = "header and values" if has_same_header else "values"
    score = fit.information + fit.agreement_fraction + bonus
    return _ScoredAlignment(score, ColumnAlignment(a_column, b_column, factor, basis))


def _refutes_header(fit: ColumnPairFit | None) -> bool:
    """Return whether `fit` shows that two columns with equal headers are different variables."""
    return (
        fit is not None
        and fit.compared_count >= MIN_REFUTING_MATCH_COUNT
        and fit.agreement_fraction < MIN_AGREEMENT_FRACTION
        and fit.information < MAX_REFUTING_INFORMATION
    )


def _fit_number_columns(
    a_values: dict[str, FloatArray], b_values: dict[str, FloatArray], same_headers: set[ColumnNamePair]
) -> dict[ColumnNamePair, ColumnPairFit | None]:
    """Fit the numeric `same_headers`, then every pair of the columns that those fits do not confirm.

    `a_values` and `b_values` map each numeric column to its values in the matches.
    """
    a_logs = {name: compute_log_magnitudes(values) for name, values in a_values.items()}
    b_logs = {name: compute_log_magnitudes(values) for name, values in b_values.items()}
    fits = {}
    for a_column, b_column in same_headers:
        if a_column in a_logs and b_column in b_logs:
            fit = fit_column_pair(a_logs[a_column], b_logs[b_column])
            fits[a_column, b_column] = fit
            if fit and fit.agreement_fraction >= MIN_CONFIRMED_AGREEMENT:
                del a_logs[a_column], b_logs[b_column]
    for a_column, b_column in product(a_logs, b_logs):
        fits[a_column, b_column] = fit_column_pair(a_logs[a_column], b_logs[b_column])
    return fits


def _score_number_columns(
    a: ComparisonSource,
    b: ComparisonSource,
    matches: pd.DataFrame,
    same_headers: set[ColumnNamePair],
    is_reliable: bool,
) -> Iterator[_ScoredAlignment]:
    """Yield the candidate alignments of numeric columns. One that rests on headers alone scores 0."""
    a_values = {name: a.get_numbers(name)[matches.a] for name in a.number_columns}
    b_values = {name: b.get_numbers(name)[matches.b] for name in b.number_columns}
    for columns, fit in _fit_number_columns(a_values, b_values, same_headers).items():
        has_same_header = columns in same_headers
        a_column, b_column = columns
        if conversion := find_offset_conversion(a_values[a_column], b_values[b_column]):
            basis = "header and values" if has_same_header else "values"
            alignment = ColumnAlignment(*columns, conversion.factor, basis, offset=conversion.offset)
            yield _ScoredAlignment(OFFSET_CONVERSION_SCORE, alignment)
        elif fit and (candidate := _score_by_values(a, b, columns, fit, has_same_header)):
            yield candidate
        elif has_same_header and not (is_reliable and _refutes_header(fit)):
            factor, offset = _estimate_conversion(a, b, *columns)
            yield _ScoredAlignment(0.0, ColumnAlignment(*columns, factor, offset=offset))


def _score_text_columns(
    a: ComparisonSource, b: ComparisonSource, matches: pd.DataFrame, same_headers: set[ColumnNamePair]
) -> Iterator[_ScoredAlignment]:
    """Yield the candidate alignments of text columns. One that rests on headers alone scores 0."""
    for a_column, b_column in product(a.text_columns, b.text_columns):
        has_same_header = (a_column, b_column) in same_headers
        by_header = _ScoredAlignment(0.0, ColumnAlignment(a_column, b_column, is_number=False))
        a_codes, b_codes = encode_text_pair(
            a.frame[a_column].iloc[matches.a], b.frame[b_column].iloc[matches.b]
        )
        is_compared = np.isfinite(a_codes - b_codes)
        if not is_compared.any():
            if has_same_header:
                yield by_header
            continue
        a_codes = a_codes[is_compared]
        b_codes = b_codes[is_compared]
        is_equal = a_codes == b_codes
        agreement = float(is_equal.mean())
        # Sorted and half a rotation apart, the columns agree only on a value that fills most of both.
        baseline = float(np.mean(np.sort(a_codes) == np.roll(np.sort(b_codes), len(b_codes) // 2)))
        exceeds_baseline = agreement - baseline >= MIN_TEXT_AGREEMENT * (1 - baseline)
        if exceeds_baseline and len(np.unique(a_codes[is_equal])) > 1:
            score = agreement + SAME_TEXT_HEADER_BONUS if has_same_header else agreement
            basis = "header and values" if has_same_header else "values"
            yield _ScoredAlignment(score, ColumnAlignment(a_column, b_column, basis=basis, is_number=False))
        elif has_same_header and agreement >= MIN_TEXT_AGREEMENT:
            yield by_header


def _align_by_schema(a: ComparisonSource, b: ComparisonSource) -> list[ColumnAlignment]:
    """Align by name the columns that the rule files of `a` and `b` map to one schema."""
    schema_columns = a.table.schema.columns
    if a.is_guessed or b.is_guessed or schema_columns != b.table.schema.columns:
        return []
    return [
        ColumnAlignment(name, name, basis="schema", is_number=a.is_number(name))
        for name in schema_columns
        if name in a.columns and name in b.columns
    ]


def sort_alignments(
    alignments: Iterable[ColumnAlignment], a: ComparisonSource
) -> tuple[ColumnAlignment, ...]:
    """Sort `alignments` into the column order of source `a`."""
    return tuple(sorted(alignments, key=lambda alignment: a.columns.index(alignment.a)))


def align_columns(
    a: ComparisonSource,
    b: ComparisonSource,
    matches: pd.DataFrame,
    *,
    is_reliable: bool,
    required: Iterable[ColumnAlignment] = (),
    forbidden: Iterable[ColumnNamePair] = (),
) -> tuple[ColumnAlignment, ...]:
    """Align the columns of `a` and `b` one to one, given the row indices `a` and `b` of `matches`.

    `is_reliable` is false for initial matches, which cannot refute equal headers. The result includes
    the `required` alignments, and no inferred alignment of a `forbidden` pair.
    """
    # fit_column_pair needs a random order.
    matches = matches.sample(min(len(matches), MAX_SAMPLED_MATCH_COUNT), random_state=0)
    can_refute_headers = is_reliable and len(matches) >= MIN_REFUTING_MATCH_COUNT
    same_headers = find_same_headers(a, b, use_inferred_names=not can_refute_headers)
    scored = [
        *_score_number_columns(a, b, matches, same_headers, is_reliable),
        *_score_text_columns(a, b, matches, same_headers),
    ]
    scored.sort(key=lambda candidate: (-candidate.score, candidate.alignment.a, candidate.alignment.b))
    forbidden_pairs = set(forbidden)
    inferred = [alignment for _, alignment in scored if (alignment.a, alignment.b) not in forbidden_pairs]
    alignments = list(required)
    for candidate in (*_align_by_schema(a, b), *inferred):
        if all(candidate.a != alignment.a and candidate.b != alignment.b for alignment in alignments):
            alignments.append(candidate)
    return sort_alignments(alignments, a)
