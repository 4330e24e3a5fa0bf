"""The alignment of a study's rows and columns with those of one printed table."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.source_checking.agreement import find_agreements
from frpcurate.curation.source_checking.header_fit import Fit, compute_fits
from frpcurate.curation.source_checking.labels import LOOSE_SIMILARITY, LabelIndex
from frpcurate.curation.source_checking.printed_columns import PrintedColumn, list_printed_columns
from frpcurate.curation.source_checking.study import DatabaseColumn, Study
from frpcurate.curation.source_checking.tables import PrintedTable

UNPAIRED = -1
# A label counts as much as this many agreeing values.
LABEL_WEIGHT = 2.5
# The fraction of the paired rows in which two columns must agree.
MIN_COLUMN_AGREEMENT = 0.5
# A row without a matching label needs this many agreeing values, and this fraction of those compared.
MIN_AGREEING_VALUE_COUNT = 2
MIN_ROW_AGREEMENT = 0.65
# Under a header that fits by its unit alone, this many rows must agree.
MIN_UNIT_FIT_ROW_COUNT = 3
REFINEMENT_COUNT = 2
# A power of ten in a header may multiply or divide the numbers, and its exponent is often unreadable.
HEADER_SCALES = (1.0, *(10.0**exponent for exponent in range(-6, 7) if exponent))

_SCALE = re.compile(r"[x(/] ?10")


@dataclass(eq=False)
class TableView:
    """A printed table, parsed when first needed and shared between studies."""

    table: PrintedTable
    uses_decimal_commas: bool

    @cached_property
    def columns(self) -> list[PrintedColumn]:
        return list_printed_columns(self.table, self.uses_decimal_commas)

    @cached_property
    def label_index(self) -> LabelIndex:
        return LabelIndex(self.table)


@dataclass(frozen=True, eq=False)
class ColumnPair:
    """A database column and a printed one. `factor` converts printed values to the database's unit."""

    column: DatabaseColumn
    printed: PrintedColumn
    fit: Fit
    factor: float
    agreements: BoolArray
    """For each row of the study and each printed row, whether the values agree."""

    def find_compared_rows(self, partners: IndexArray) -> BoolArray:
        """Return the study's rows that have a value on both sides, given their printed rows `partners`."""
        return (partners != UNPAIRED) & self.column.is_checkable & ~np.isnan(self.printed.values[partners])

    def find_agreeing_rows(self, partners: IndexArray) -> BoolArray:
        is_agreeing: BoolArray = (partners != UNPAIRED) & self.agreements[np.arange(len(partners)), partners]
        return is_agreeing


@dataclass(frozen=True, eq=False)
class Alignment:
    """The correspondence between a study and the printed table of `view`."""

    view: TableView
    partners: IndexArray
    """For each row of the study, the index of its printed row, or `UNPAIRED`."""
    label_similarities: FloatArray
    """For each row of the study, the similarity of its label to that of its printed row."""
    label_column_index: int
    pairs: list[ColumnPair]
    """At most one for each database column, with a fitting header and agreeing values."""
    candidates: list[ColumnPair]
    """Every pair of columns with a fitting header or an agreeing value."""

    @property
    def is_labeled(self) -> BoolArray:
        return self.label_similarities >= LOOSE_SIMILARITY


def align_table(study: Study, view: TableView) -> Alignment | None:
    """Align `study` with the table of `view`, by labels and then by values. Return None if nothing fits."""
    similarities, label_column_index = view.label_index.compute_similarities(study.labels)
    has_labels = bool(similarities.any())
    if view.table.needs_labels and not has_labels:
        return None
    candidates = list_column_pairs(study, view.columns)
    fitting = [pair for pair in candidates if pair.fit >= Fit.UNIT and pair.agreements.any()]
    if not has_labels and len({pair.printed for pair in fitting}) < MIN_AGREEING_VALUE_COUNT:
        return None
    scores = LABEL_WEIGHT * similarities + _score_rare_agreements(fitting, similarities.shape)
    is_allowed = similarities > 0 if similarities.max() >= LOOSE_SIMILARITY else scores > 0
    partners = _assign_rows(scores, is_allowed, similarities, study.labels)
    pairs = _select_pairs(fitting, partners)
    for _ in range(REFINEMENT_COUNT if pairs else 0):
        partners = _pair_rows(pairs, similarities, study.labels)
        pairs = _select_pairs(fitting, partners)
    label_similarities = np.where(partners != UNPAIRED, similarities[np.arange(len(partners)), partners], 0.0)
    if not pairs:
        partners = np.where(label_similarities >= LOOSE_SIMILARITY, partners, UNPAIRED)
    if (partners == UNPAIRED).all():
        return None
    return Alignment(view, partners, label_similarities, label_column_index, pairs, candidates)


def list_column_pairs(study: Study, printed_columns: Sequence[PrintedColumn]) -> list[ColumnPair]:
    """Return the pairs of columns that have a fitting header or an agreeing value."""
    pairs = []
    for printed in printed_columns:
        for column, fit in zip(study.columns, compute_fits(study.columns, printed.meaning), strict=True):
            factors = column.list_factors(printed.meaning.units)
            if fit < Fit.UNIT:
                factors = factors[:1]
            elif _SCALE.search(printed.header):
                factors = [factor * scale for scale in HEADER_SCALES for factor in factors[:2]]
            for factor in factors:
                if not (fit >= Fit.NAME and factor == factors[0]) and not _ranges_overlap(
                    column, printed, factor
                ):
                    continue
                agreements = find_agreements(
                    column.values[:, None],
                    column.resolutions[:, None],
                    printed.values,
                    printed.resolutions,
                    factor,
                )
                agreements &= column.is_checkable[:, None]
                if agreements.any() or (fit >= Fit.NAME and factor == factors[0]):
                    pairs.append(ColumnPair(column, printed, fit, factor, agreements))
    return pairs


def _ranges_overlap(column: DatabaseColumn, printed: PrintedColumn, factor: float) -> bool:
    low, high = column.search_range
    printed_low, printed_high = printed.value_range
    return printed_low * factor <= high and printed_high * factor >= low


def _score_rare_agreements(pairs: Sequence[ColumnPair], shape: tuple[int, ...]) -> FloatArray:
    """Score each pair of rows by its agreeing values, each divided by the number of rows that share it."""
    by_column: dict[str, FloatArray] = {}
    for pair in pairs:
        weights = pair.agreements / np.sqrt(np.maximum(pair.agreements.sum(axis=1, keepdims=True), 1))
        by_column[pair.column.name] = np.maximum(by_column.get(pair.column.name, 0.0), weights)
    return sum(by_column.values(), np.zeros(shape))


def _assign_rows(
    scores: FloatArray, is_allowed: BoolArray, similarities: FloatArray, labels: Sequence[str]
) -> IndexArray:
    """Pair rows by descending score. A printed row serves several only if it has each one's label."""
    partners = np.full(len(scores), UNPAIRED)
    rows, printed_rows = np.nonzero(is_allowed)
    # Ties go to the earlier rows, which keeps replicates in their printed order.
    order = np.argsort(-scores[rows, printed_rows], kind="stable")
    served_labels: defaultdict[int, set[str]] = defaultdict(set)
    for row, printed_row in zip(rows[order].tolist(), printed_rows[order].tolist(), strict=True):
        served = served_labels[printed_row]
        is_free = not served or (similarities[row, printed_row] > 0 and labels[row] not in served)
        if is_free and partners[row] == UNPAIRED:
            partners[row] = printed_row
            served.add(labels[row])
    return partners


def _pair_rows(pairs: Sequence[ColumnPair], similarities: FloatArray, labels: Sequence[str]) -> IndexArray:
    """Pair the rows again, from their labels and the values of the column `pairs`."""
    agreeing_counts = np.zeros(similarities.shape)
    compared_counts = np.zeros(similarities.shape)
    # Two database columns that copy one printed column count once.
    for printed in dict.fromkeys(pair.printed for pair in pairs):
        group = [pair for pair in pairs if pair.printed is printed]
        agreeing_counts += np.any([pair.agreements for pair in group], axis=0)
        is_checkable = np.any([pair.column.is_checkable for pair in group], axis=0)
        compared_counts += is_checkable[:, None] & ~np.isnan(printed.values)
    has_values = agreeing_counts >= np.maximum(MIN_AGREEING_VALUE_COUNT, MIN_ROW_AGREEMENT * compared_counts)
    is_identical = has_values & (agreeing_counts == compared_counts)
    is_labeled = similarities >= LOOSE_SIMILARITY
    # A row with another specimen's label, or in a table that labels the others, must agree throughout.
    if is_labeled.any():
        is_taken = is_labeled.any(axis=0) | is_labeled.any(axis=1, keepdims=True)
        is_mostly_labeled = 2 * is_labeled.any(axis=0).sum() > similarities.shape[1]
        has_values &= is_identical | (~is_taken & is_mostly_labeled)
    scores = LABEL_WEIGHT * similarities + 2 * agreeing_counts - compared_counts
    partners = _assign_rows(scores, (similarities > 0) | has_values, similarities, labels)
    if not is_labeled.any():
        is_left_over = (partners == UNPAIRED) & is_identical.any(axis=1)
        partners[is_left_over] = is_identical.argmax(axis=1)[is_left_over]
    return partners


def _select_pairs(candidates: Sequence[ColumnPair], partners: IndexArray) -> list[ColumnPair]:
    """Return the best of `candidates` for each database column, if it agrees in enough paired rows."""
    best: dict[str, tuple[tuple[int, Fit], ColumnPair]] = {}
    for pair in candidates:
        agreeing_count = int(pair.find_agreeing_rows(partners).sum())
        compared_count = int(pair.find_compared_rows(partners).sum())
        min_count = MIN_UNIT_FIT_ROW_COUNT if pair.fit == Fit.UNIT else 1
        if agreeing_count < max(min_count, MIN_COLUMN_AGREEMENT * compared_count):
            continue
        if pair.fit == Fit.UNIT and pair.column.has_implausible_values():
            continue
        rank = (agreeing_count, pair.fit)
        if pair.column.name not in best or rank > best[pair.column.name][0]:
            best[pair.column.name] = rank, pair
    return [pair for _, pair in best.values()]
