"""Classify every cell in which two sources differ about a linked pair of rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from frpcurate.comparison.cells import join_cells
from frpcurate.comparison.classification import (
    DiscrepancyClass,
    classify_column_error,
    classify_digit_error,
    classify_scale_error,
)
from frpcurate.comparison.columns import ColumnAlignment
from frpcurate.comparison.conventions import mark_conventions
from frpcurate.comparison.copied_values import find_copied_values
from frpcurate.comparison.linking import Linkage
from frpcurate.comparison.source import ComparisonSource
from frpcurate.comparison.systematic_differences import (
    ColumnPairValues,
    SystematicDifference,
    find_systematic_differences,
)
from frpcurate.core.arrays import IndexArray, ObjectArray
from frpcurate.core.precision import round_significant

TRANSCRIPTION_ERROR_KINDS = ("unit", "decimal-slip", "swapped", "typo", "systematic", "unexplained")
DISCREPANCY_KINDS = (*TRANSCRIPTION_ERROR_KINDS, "convention", "missing", "rounding")
DISCREPANCY_COLUMNS = (
    "pair_index",
    "column",
    "a_value",
    "b_value",
    "relative_difference",
    "kind",
    "note",
    "suspected_source",
    "group",
)
# Two specimens' values are swapped if they are equal to this many significant digits.
SWAP_COMPARISON_DIGITS = 3
# A scale error has a larger relative difference than this.
MIN_SCALE_ERROR_DIFFERENCE = 0.5
# With fewer cells than this, one factor within a study may be so many separate errors.
MIN_SYSTEMATIC_CELL_COUNT = 5


@dataclass(frozen=True)
class Discrepancies:
    """The differences between two linked sources.

    `paired_cells` is the result of `join_cells`. `cells` has the `DISCREPANCY_COLUMNS` of each cell
    that differs: `pair_index` indexes the linkage's pairs, `column` is A's name, and values are in A's
    unit.
    """

    paired_cells: pd.DataFrame
    cells: pd.DataFrame
    systematic_differences: tuple[SystematicDifference, ...]


def _group_by_study(
    a: ComparisonSource, b: ComparisonSource, pairs: pd.DataFrame
) -> tuple[IndexArray, list[str]]:
    """Group `pairs` by their studies in both sources. Return each pair's group and each group's name."""
    a_studies = a.get_values("study", pairs.a)
    b_studies = b.get_values("study", pairs.b)
    cited_studies = [studies for source, studies in ((a, a_studies), (b, b_studies)) if source.has_citations]
    group_indices, groups = pd.MultiIndex.from_arrays(cited_studies or [a_studies]).factorize()
    return group_indices, [group[0] for group in groups]


def _select_possibly_systematic(values: ColumnPairValues, cells: pd.DataFrame) -> IndexArray:
    """Return the indices of one column's unexplained `cells`, except scale errors.

    A wrong unit remains a transcription error even if a whole study has it.
    """
    is_selected = (cells.kind == "unexplained").to_numpy(copy=True)
    is_large = cells.relative_difference.to_numpy() > MIN_SCALE_ERROR_DIFFERENCE
    for index in np.flatnonzero(is_selected & is_large):
        is_selected[index] = classify_scale_error(values.a[index], values.b[index]) is None
    return np.flatnonzero(is_selected)


def _find_specimen_swaps(
    values: ColumnPairValues, indices: list[int], labels: ObjectArray
) -> dict[int, DiscrepancyClass]:
    """Classify the pairs at `indices` whose values are exchanged with another pair's in the same study."""
    keys = [
        (
            values.study_indices[index],
            round_significant(values.a[index], SWAP_COMPARISON_DIGITS),
            round_significant(values.b[index], SWAP_COMPARISON_DIGITS),
        )
        for index in indices
    ]
    index_of_key = dict(zip(keys, indices, strict=True))
    swaps = {}
    for index, (study, a_value, b_value) in zip(indices, keys, strict=True):
        other_index = index_of_key.get((study, b_value, a_value))
        if a_value != b_value and other_index is not None:
            note = f"exchanged with specimen {labels[other_index]}".removesuffix(" ")
            swaps[index] = DiscrepancyClass("swapped", note)
    return swaps


def _classify_transcription_errors(
    a: ComparisonSource,
    linkage: Linkage,
    alignment: ColumnAlignment,
    values_by_column: Mapping[str, ColumnPairValues],
    kinds_by_column: Mapping[str, ObjectArray],
) -> Iterator[tuple[int, DiscrepancyClass]]:
    """Yield the pair index and the class of each unexplained cell of `alignment` that has a known cause."""
    column = alignment.a
    indices: list[int] = np.flatnonzero(kinds_by_column[column] == "unexplained").tolist()
    swaps = _find_specimen_swaps(values_by_column[column], indices, a.get_values("specimen", linkage.pairs.a))
    for index in indices:
        row_values = {
            name: (float(values.a[index]), float(values.b[index]))
            for name, values in values_by_column.items()
        }
        differing_columns = {
            name for name in values_by_column if kinds_by_column[name][index] not in ("equal", "rounding")
        }
        a_value, b_value = row_values[column]
        error_class = (
            classify_scale_error(a_value, b_value)
            or classify_column_error(column, row_values, differing_columns, a.headers)
            or swaps.get(index)
            or classify_digit_error(a_value, b_value)
        )
        if error_class is None and alignment.factor != 1:
            # The digit may have been mistyped in B's unit.
            error_class = classify_digit_error(
                *alignment.swap_sides().convert_values(np.array(row_values[column]))
            )
        if error_class is not None:
            yield index, error_class


def _tabulate_column(
    a: ComparisonSource,
    b: ComparisonSource,
    linkage: Linkage,
    alignment: ColumnAlignment,
    cells: pd.DataFrame,
    kinds: ObjectArray,
    error_classes: Mapping[int, DiscrepancyClass],
) -> pd.DataFrame:
    """Return the `DISCREPANCY_COLUMNS` of those paired `cells` of `alignment` that differ.

    `error_classes`, by pair index, take precedence over `kinds`.
    """
    indices = np.flatnonzero(kinds != "equal")
    pairs = linkage.pairs.iloc[indices]
    if alignment.is_number:
        b_values = cells.b_value.to_numpy()[indices]
        relative_differences = cells.relative_difference.to_numpy()[indices]
    else:
        b_values = b.get_values(alignment.b, pairs.b)
        relative_differences = np.full(len(indices), np.nan)
    classes = [error_classes.get(index) or DiscrepancyClass(kinds[index]) for index in indices.tolist()]
    return pd.DataFrame(
        {
            "pair_index": indices,
            "column": alignment.a,
            "a_value": a.get_values(alignment.a, pairs.a),
            "b_value": b_values,
            "relative_difference": relative_differences,
            "kind": np.array([entry.kind for entry in classes], dtype=object),
            "note": np.array([entry.note for entry in classes], dtype=object),
            "suspected_source": np.array([entry.suspected_source for entry in classes], dtype=object),
            "group": np.array([entry.group for entry in classes], dtype=int),
        }
    )


def _classify_copied_values(
    a: ComparisonSource,
    b: ComparisonSource,
    pairs: pd.DataFrame,
    alignment: ColumnAlignment,
    values: ColumnPairValues,
    indices: IndexArray,
) -> Iterator[tuple[int, DiscrepancyClass]]:
    """Yield the index and the class of each of the `pairs` at `indices` that has a copied-down value."""
    sides = (("A", a, alignment.a, pairs.a, values.b), ("B", b, alignment.b, pairs.b, values.a))
    for side, source, column, rows, other_values in sides:
        for group, study_count in find_copied_values(source, column, rows.to_numpy(), other_values, indices):
            note = f"one value is copied down over {study_count} studies"
            error_class = DiscrepancyClass("typo", note, side, int(group[0]))
            yield from ((index, error_class) for index in group.tolist())


def _classify_systematic_cells(difference: SystematicDifference) -> dict[int, DiscrepancyClass]:
    """Return the class of each cell of `difference`, by pair index."""
    indices: list[int] = difference.pair_indices.tolist()
    if difference.convention:
        return dict.fromkeys(indices, DiscrepancyClass("convention", difference.convention))
    kind = "systematic" if len(indices) >= MIN_SYSTEMATIC_CELL_COUNT else "unexplained"
    note = f"A is {difference.describe_relation()} B in {len(indices)} rows"
    return dict.fromkeys(indices, DiscrepancyClass(kind, note, group=indices[0]))


def find_discrepancies(
    a: ComparisonSource, b: ComparisonSource, linkage: Linkage, target: str
) -> Discrepancies:
    """Find and classify the cells in which `a` and `b` differ over the pairs of `linkage`.

    `target` is A's name for the test result. Pairs under review are included, because a transcription
    error is often why they are under review.
    """
    paired_cells = join_cells(a, b, linkage)
    cells_by_column = {
        alignment.a: paired_cells[paired_cells.column_index == index]
        for index, alignment in enumerate(linkage.columns)
    }
    kinds_by_column = {name: np.array(cells.kind, dtype=object) for name, cells in cells_by_column.items()}
    study_indices, study_names = _group_by_study(a, b, linkage.pairs)

    values_by_column = {}
    systematic_differences = []
    classes_by_column: dict[str, dict[int, DiscrepancyClass]] = {name: {} for name in cells_by_column}
    for alignment in linkage.number_columns:
        cells = cells_by_column[alignment.a]
        values = ColumnPairValues(
            column=alignment.a,
            a=cells.a_value.to_numpy(),
            b=cells.b_value.to_numpy(),
            rounding_errors=cells.rounding_error.to_numpy(),
            study_indices=study_indices,
            is_match=cells.is_match.to_numpy(),
        )
        values_by_column[alignment.a] = values
        indices = _select_possibly_systematic(values, cells)
        classes = classes_by_column[alignment.a]
        classes.update(_classify_copied_values(a, b, linkage.pairs, alignment, values, indices))
        remaining = np.setdiff1d(indices, list(classes)).astype(np.intp)
        differences = list(find_systematic_differences(values, remaining, study_names))
        headers = [a.headers[alignment.a], b.headers[alignment.b]]
        for difference in mark_conventions(differences, headers, is_target=alignment.a == target):
            classes.update(_classify_systematic_cells(difference))
            systematic_differences.append(difference)
        kinds_by_column[alignment.a][list(classes)] = "classified"

    tables = []
    for alignment in linkage.columns:
        error_classes = classes_by_column[alignment.a]
        if alignment.is_number:
            error_classes.update(
                _classify_transcription_errors(a, linkage, alignment, values_by_column, kinds_by_column)
            )
        cells = cells_by_column[alignment.a]
        kinds = kinds_by_column[alignment.a]
        tables.append(_tabulate_column(a, b, linkage, alignment, cells, kinds, error_classes))
    if not tables:
        tables.append(
            pd.DataFrame(columns=list(DISCREPANCY_COLUMNS)).astype({"pair_index": int, "group": int})
        )
    return Discrepancies(paired_cells, pd.concat(tables, ignore_index=True), tuple(systematic_differences))
