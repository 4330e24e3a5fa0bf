"""Combine the aligned columns of two sources and the relations between them into evidence for linkage."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from frpcurate.comparison.column_fit import compute_log_magnitudes, fit_column_pair
from frpcurate.comparison.columns import MIN_CONFIRMED_AGREEMENT, ColumnAlignment, align_columns
from frpcurate.comparison.decision_resolution import ResolvedDecisions
from frpcurate.comparison.relations import ColumnRelation, fit_relations
from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.arrays import FloatArray
from frpcurate.linkage.specimens import compute_relative_rounding_errors

# With this many aligned numeric columns, linkage gains too little from relations to search for them.
SUFFICIENT_NUMBER_COLUMN_COUNT = 8


@dataclass(frozen=True)
class ColumnMapping:
    """The aligned `columns` of two sources, and the `relations` that involve their other columns."""

    columns: tuple[ColumnAlignment, ...] = ()
    relations: tuple[ColumnRelation, ...] = ()

    @property
    def number_columns(self) -> list[ColumnAlignment]:
        """Return the numeric `columns`."""
        return [alignment for alignment in self.columns if alignment.is_number]

    @property
    def number_key(self) -> frozenset[tuple[object, ...]]:
        """Return a value that is equal for two mappings that compare the same numbers."""
        columns = [(column.a, column.b, column.factor, column.offset) for column in self.number_columns]
        relations = [
            (relation.column, relation.numerator, relation.denominator) for relation in self.relations
        ]
        return frozenset([*columns, *relations])


def _compute_agreement(
    a: ComparisonSource, b: ComparisonSource, matches: pd.DataFrame, alignment: ColumnAlignment
) -> float:
    """Return the fraction of `matches` on which the numeric `alignment` holds, or 1 if it is not inferred."""
    if alignment.basis != "values":
        return 1.0
    a_logs = compute_log_magnitudes(a.get_numbers(alignment.a)[matches.a])
    b_logs = compute_log_magnitudes(alignment.convert_values(b.get_numbers(alignment.b)[matches.b]))
    fit = fit_column_pair(a_logs, b_logs)
    return fit.agreement_fraction if fit else 0.0


def _add_relations(
    a: ComparisonSource, b: ComparisonSource, matches: pd.DataFrame, mapping: ColumnMapping
) -> ColumnMapping:
    """Add to `mapping` the relations that hold over `matches`. An exact one replaces a near alignment."""
    agreements = {column: _compute_agreement(a, b, matches, column) for column in mapping.number_columns}
    confirmed = [column for column, agreement in agreements.items() if agreement >= MIN_CONFIRMED_AGREEMENT]
    candidates = fit_relations(
        a, b, matches, [column.a for column in confirmed], [column.b for column in confirmed]
    )
    columns = list(mapping.columns)
    relations: list[ColumnRelation] = []
    # A column is identified by whether it is in A, and by its name.
    related_columns: set[tuple[bool, str]] = set()
    for score, relation in candidates:
        target = (relation.is_column_in_a, relation.column)
        operands = {(not relation.is_column_in_a, name) for name in relation.operands}
        near = [column for column in columns if target in ((True, column.a), (False, column.b))]
        if target in related_columns or any(agreements[column] >= score for column in near):
            continue
        remaining = [column for column in columns if column not in near]
        aligned_columns = {key for column in remaining for key in ((True, column.a), (False, column.b))}
        # A formula of columns that are already compared would count their evidence twice.
        if operands <= aligned_columns | related_columns:
            continue
        columns = remaining
        relations.append(relation)
        related_columns |= {target, *operands}
    return ColumnMapping(tuple(columns), tuple(relations))


def map_columns(
    a: ComparisonSource,
    b: ComparisonSource,
    matches: pd.DataFrame,
    decisions: ResolvedDecisions,
    *,
    is_reliable: bool,
) -> ColumnMapping:
    """Map the columns of `a` and `b` under `decisions`. The other parameters are as for `align_columns`."""
    columns = align_columns(
        a,
        b,
        matches,
        is_reliable=is_reliable,
        required=decisions.required_alignments,
        forbidden=decisions.forbidden_alignments,
    )
    mapping = ColumnMapping(columns)
    if len(mapping.number_columns) >= SUFFICIENT_NUMBER_COLUMN_COUNT:
        return mapping
    return _add_relations(a, b, matches, mapping)


def _compute_rounding_errors(source: ComparisonSource, column: str) -> FloatArray:
    """Return the relative rounding error of each value of the numeric `column` of `source`."""
    return compute_relative_rounding_errors(source.get_numbers(column), source.get_resolutions(column))


def _mask_placeholder_zeros(values: FloatArray, other_values: FloatArray) -> FloatArray:
    """Return `values` with NaN for zero, unless the other source's column, `other_values`, has a zero."""
    return values if (other_values == 0).any() else np.where(values == 0, np.nan, values)


def _number_variants(source: ComparisonSource, aligned_columns: set[str]) -> FloatArray:
    """Number the distinct rows of the numeric columns of `source` outside `aligned_columns`."""
    columns = [name for name in source.number_columns if name not in aligned_columns]
    if not columns:
        return np.zeros(len(source.frame))
    variants: FloatArray = pd.factorize(pd.util.hash_pandas_object(source.frame[columns], index=False))[
        0
    ].astype(float)
    return variants


def number_variants(
    a: ComparisonSource, b: ComparisonSource, mapping: ColumnMapping
) -> tuple[FloatArray, FloatArray]:
    """Number the rows of `a`, and those of `b`, by their values in the columns that `mapping` omits."""
    a_variants = _number_variants(a, {alignment.a for alignment in mapping.columns})
    return a_variants, _number_variants(b, {alignment.b for alignment in mapping.columns})


def tabulate_mapped_values(
    a: ComparisonSource, b: ComparisonSource, mapping: ColumnMapping
) -> tuple[pd.DataFrame, pd.DataFrame, FloatArray]:
    """Return the values that `mapping` compares in `a` and in `b`, under common names and in common units.

    The third result holds their relative rounding errors, for the rows of `a` and then of `b`.
    """
    a_values: list[pd.Series | FloatArray] = []
    b_values: list[pd.Series | FloatArray] = []
    rounding_errors = np.zeros((len(mapping.columns) + len(mapping.relations), len(a.frame) + len(b.frame)))
    for index, alignment in enumerate(mapping.columns):
        if not alignment.is_number:
            a_values.append(a.frame[alignment.a])
            b_values.append(b.frame[alignment.b])
            continue
        converted = alignment.convert_values(b.get_numbers(alignment.b))
        a_numbers = a.get_numbers(alignment.a)
        a_values.append(_mask_placeholder_zeros(a_numbers, converted))
        b_values.append(_mask_placeholder_zeros(converted, a_numbers))
        b_errors = compute_relative_rounding_errors(
            converted, b.get_resolutions(alignment.b) * alignment.factor
        )
        rounding_errors[index] = np.concatenate([_compute_rounding_errors(a, alignment.a), b_errors])
    for index, relation in enumerate(mapping.relations, start=len(mapping.columns)):
        column_source, operand_source = (a, b) if relation.is_column_in_a else (b, a)
        values = [column_source.get_numbers(relation.column), relation.evaluate_formula(operand_source)]
        errors = [
            _compute_rounding_errors(column_source, relation.column),
            np.max([_compute_rounding_errors(operand_source, name) for name in relation.operands], axis=0),
        ]
        if not relation.is_column_in_a:
            values.reverse()
            errors.reverse()
        a_values.append(values[0])
        b_values.append(values[1])
        rounding_errors[index] = np.concatenate(errors)
    names = [f"column {index}" for index in range(len(a_values))]
    a_frame = pd.DataFrame(dict(zip(names, a_values, strict=True)), index=a.frame.index)
    b_frame = pd.DataFrame(dict(zip(names, b_values, strict=True)), index=b.frame.index)
    return a_frame, b_frame, rounding_errors
