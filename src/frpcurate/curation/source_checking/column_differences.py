"""Differences between a database and a printed table in whole columns and whole rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from frpcurate.core.arrays import IndexArray
from frpcurate.curation.source_checking.alignment import UNPAIRED, Alignment, ColumnPair
from frpcurate.curation.source_checking.cell_evidence import create_evidence, is_contradiction
from frpcurate.curation.source_checking.evidence import CellEvidence, Location, Status
from frpcurate.curation.source_checking.header_fit import Fit
from frpcurate.curation.source_checking.study import DatabaseColumn

MIN_ROW_COUNT = 3
# The fraction of the compared rows that must follow a pattern.
MIN_PATTERN_FRACTION = 0.8
# The relative scatter that a constant factor may have, beyond the rounding of the values.
FACTOR_TOLERANCE = 0.005
# Cylinder over cube strength lies in this range.
CYLINDER_FACTOR_RANGE = (0.66, 0.9)
MAX_LABEL_LENGTH = 30

_STATISTIC = re.compile(
    r"(?:mean|average|avg|median|min|max|total|st(?:andar)?d|s\.?d|c\.?o?\.?v)\b|平?均值?|[标均][准方]差",
    re.IGNORECASE,
)
_SOURCE_HEADER = re.compile(r"author|\bref|source|investigat|researcher|来源|文献", re.IGNORECASE)

type DifferenceKind = Literal["exchanged", "displaced", "shifted", "factor", "different"]


@dataclass(frozen=True, eq=False)
class ColumnDifference:
    """A database column that differs from the paper in most rows of a study."""

    kind: DifferenceKind
    column_name: str
    rows: IndexArray
    """The study's rows that were compared."""
    description: str
    """A clause that follows the column's name."""
    location: Location
    contradictions: dict[int, CellEvidence] = field(default_factory=dict)
    """By the study's row, where the cause is certain enough to suggest the paper's value."""


def find_column_difference(column: DatabaseColumn, alignment: Alignment) -> ColumnDifference | None:
    """Return how `column`, which agrees with no fitting printed column, relates to the table."""
    partners = alignment.partners
    if len(alignment.pairs) < 2:
        partners = np.where(alignment.is_labeled, partners, UNPAIRED)
    candidates = [
        pair
        for pair in alignment.candidates
        if pair.column is column and pair.find_compared_rows(partners).sum() >= MIN_ROW_COUNT
    ]
    used_columns = {pair.printed for pair in alignment.pairs}
    named = [pair for pair in candidates if pair.fit >= Fit.NAME and pair.printed not in used_columns]
    named.sort(key=lambda pair: -pair.fit)
    source = next((pair for pair in candidates if _is_source(pair, partners, bool(named))), None)
    if source:
        return _describe_displacement(source, named, alignment, partners)
    for describe in (_describe_shift, _describe_factor):
        for pair in named:
            if difference := describe(pair, partners):
                return difference
    if named and alignment.pairs and named[0].fit == Fit.SYMBOL:
        description = f"differs from the paper's {named[0].printed.header!r} in most rows"
        return _create_difference("different", named[0], partners, description)
    return None


def list_omitted_specimens(alignments: Sequence[Alignment], known_labels: Sequence[str]) -> list[str]:
    """Return the labels of the rows of one table that neither `alignments` nor `known_labels` cover."""
    view = alignments[0].view
    best = max(alignments, key=lambda alignment: alignment.is_labeled.sum())
    is_omitted = ~view.label_index.compute_similarities(known_labels)[0].any(axis=0)
    for alignment in alignments:
        is_omitted[alignment.partners[alignment.partners != UNPAIRED]] = False
    is_omitted &= np.all([~np.isnan(pair.printed.values) for pair in best.pairs], axis=0)
    is_omitted &= np.any([~pair.printed.is_inherited for pair in best.pairs], axis=0)
    # A table that cites its sources also lists the specimens of other studies, before or after these.
    if any(_SOURCE_HEADER.search(" ".join(header)) for header in view.table.headers):
        paired_rows = best.partners[best.partners != UNPAIRED]
        is_omitted[: paired_rows.min()] = False
        is_omitted[paired_rows.max() :] = False
    cells = (view.table.rows[index][best.label_column_index] for index in np.flatnonzero(is_omitted))
    labels = [cell.text for cell in cells if cell and len(cell.text) <= MAX_LABEL_LENGTH]
    return [label for label in labels if not _STATISTIC.match(label)]


def _is_source(pair: ColumnPair, partners: IndexArray, has_named_column: bool) -> bool:
    """Return whether the database column holds the values of a printed column of another quantity."""
    quantities = pair.column.meaning.quantities
    if (
        len(quantities) == 1
        and quantities <= pair.printed.meaning.quantities
        and not pair.printed.meaning.is_calculated
    ):
        return False
    is_agreeing = pair.find_agreeing_rows(partners)
    if (
        pair.fit != Fit.CONFLICT
        or is_agreeing.sum() < MIN_PATTERN_FRACTION * pair.find_compared_rows(partners).sum()
    ):
        return False
    is_recognized = bool(pair.printed.meaning.quantities) or pair.printed.meaning.is_calculated
    is_varied = len(np.unique(pair.column.values[is_agreeing])) >= MIN_ROW_COUNT
    return (has_named_column and (is_varied or is_recognized)) or (is_recognized and is_varied)


def _describe_displacement(
    source: ColumnPair, named: Sequence[ColumnPair], alignment: Alignment, partners: IndexArray
) -> ColumnDifference:
    kind = "calculated values" if source.printed.meaning.is_calculated else "values"
    description = f"holds the {kind} that the paper prints under {source.printed.header!r}"
    for pair in named:
        for other in alignment.candidates:
            if (
                other.printed is pair.printed
                and other.column is not pair.column
                and _is_source(other, partners, True)
            ):
                is_mutual = any(
                    candidate.column is other.column
                    and candidate.printed is source.printed
                    and candidate.fit >= Fit.NAME
                    for candidate in alignment.candidates
                )
                if is_mutual:
                    description = f"is exchanged with {other.column.name}: it {description}"
                    return _create_difference("exchanged", pair, partners, description, contradicts=True)
    if len(named) == 1 and named[0].printed.meaning.units:
        return _create_difference("displaced", named[0], partners, description, contradicts=True)
    return _create_difference("displaced", source, partners, description)


def _describe_shift(pair: ColumnPair, partners: IndexArray) -> ColumnDifference | None:
    for offset, neighbor in ((-1, "previous"), (1, "next")):
        shifted = partners + offset
        shifted[(partners == UNPAIRED) | (shifted >= len(pair.printed.values))] = UNPAIRED
        min_count = max(MIN_ROW_COUNT, MIN_PATTERN_FRACTION * pair.find_compared_rows(shifted).sum())
        if pair.find_agreeing_rows(shifted).sum() >= min_count:
            description = f"is displaced by one row: each specimen has the value of the {neighbor} one"
            return _create_difference("shifted", pair, partners, description, contradicts=True)
    return None


def _describe_factor(pair: ColumnPair, partners: IndexArray) -> ColumnDifference | None:
    rows = np.flatnonzero(pair.find_compared_rows(partners) & (pair.printed.values[partners] != 0))
    printed_values = pair.printed.values[partners[rows]] * pair.factor
    if len(np.unique(printed_values)) < 2:
        return None
    values = pair.column.values[rows]
    factor = float(np.median(values / printed_values))
    tolerance = pair.column.resolutions[rows] / 2 + FACTOR_TOLERANCE * np.abs(values)
    if np.mean(np.abs(values - factor * printed_values) <= tolerance) < MIN_PATTERN_FRACTION:
        return None
    description = f"is {factor:.3g} times the paper's {pair.printed.header!r}"
    low, high = CYLINDER_FACTOR_RANGE
    if "concrete strength" in pair.column.meaning.quantities and low <= min(factor, 1 / factor) <= high:
        description += ", as in a conversion between cube and cylinder strength"
    return _create_difference("factor", pair, partners, description)


def _create_difference(
    kind: DifferenceKind,
    pair: ColumnPair,
    partners: IndexArray,
    description: str,
    *,
    contradicts: bool = False,
) -> ColumnDifference:
    rows = np.flatnonzero(pair.find_compared_rows(partners))
    contradictions = dict(_list_contradictions(pair, rows, partners, description)) if contradicts else {}
    location = pair.printed.locate_cell(partners[rows[0]])
    return ColumnDifference(kind, pair.column.name, rows, description, location, contradictions)


def _list_contradictions(
    pair: ColumnPair, rows: IndexArray, partners: IndexArray, description: str
) -> Iterator[tuple[int, CellEvidence]]:
    for row in rows.tolist():
        if is_contradiction(pair, row, partners[row]):
            yield row, create_evidence(Status.CONTRADICTED, pair, partners[row], f"The column {description}.")
