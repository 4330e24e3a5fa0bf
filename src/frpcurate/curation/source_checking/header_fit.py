"""How well the header of a printed column fits a column of the database."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from frpcurate.curation.source_checking.study import DatabaseColumn
from frpcurate.curation.source_checking.terms import HeaderMeaning, get_dimension


class Fit(IntEnum):
    """The evidence that two headers name one quantity."""

    CONFLICT = -1
    UNKNOWN = 0
    UNIT = 1
    """The printed name is not recognised, and its unit has the right dimension."""
    NAME = 2
    SYMBOL = 3


def compute_fits(columns: Sequence[DatabaseColumn], printed: HeaderMeaning) -> list[Fit]:
    """Return the fit of the header `printed` to each of `columns`, which compete for it."""
    fits = [_compute_fit(column.meaning, printed) for column in columns]
    ranks = [_rank_fit(fit, column.meaning, printed) for fit, column in zip(fits, columns, strict=True)]
    best_rank = max(ranks)
    best_columns = [column for column, rank in zip(columns, ranks, strict=True) if rank == best_rank]
    if max(fits) < Fit.NAME:
        return fits
    return [
        fit
        if rank == best_rank or any(_has_same_values(column, best) for best in best_columns)
        else Fit.CONFLICT
        for column, fit, rank in zip(columns, fits, ranks, strict=True)
    ]


def _compute_fit(own: HeaderMeaning, printed: HeaderMeaning) -> Fit:
    if printed.is_calculated and not own.is_calculated:
        return Fit.CONFLICT
    own_dimensions = set(map(get_dimension, own.units)) - {None}
    printed_dimensions = set(map(get_dimension, printed.units)) - {None}
    has_other_dimension = (
        bool(own_dimensions and printed_dimensions) and not own_dimensions & printed_dimensions
    )
    if not has_other_dimension and set(map(str.lower, own.symbols)) & set(map(str.lower, printed.symbols)):
        return Fit.SYMBOL
    if own.quantities & printed.quantities:
        return Fit.NAME
    if has_other_dimension or (own.quantities and printed.quantities):
        return Fit.CONFLICT
    if own.stems & printed.stems:
        return Fit.NAME
    return Fit.UNIT if own_dimensions & printed_dimensions else Fit.UNKNOWN


def _rank_fit(fit: Fit, own: HeaderMeaning, printed: HeaderMeaning) -> tuple[Fit, bool]:
    """Rank `fit`: a symbol in the same case is better, and so is a column that has only one meaning."""
    if fit == Fit.SYMBOL:
        return fit, bool(own.symbols & printed.symbols)
    has_one_meaning = len(own.quantities) == 1
    return fit, has_one_meaning and (own.quantities == printed.quantities or not printed.stems)


def _has_same_values(left: DatabaseColumn, right: DatabaseColumn) -> bool:
    """Return whether most rows are equal, as the width and the depth of circular or square sections are."""
    equal_count = int(np.count_nonzero(left.values == right.values))
    return 2 * equal_count > int(np.count_nonzero(left.is_checkable))
