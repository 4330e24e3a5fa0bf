"""Values that all specimens of a study share, which papers state once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from frpcurate.curation.source_checking.agreement import (
    MAX_RELATIVE_ROUNDING_ERROR,
    find_agreements,
    is_beyond_rounding,
)
from frpcurate.curation.source_checking.alignment import TableView
from frpcurate.curation.source_checking.evidence import CellEvidence, Status
from frpcurate.curation.source_checking.header_fit import Fit, compute_fits
from frpcurate.curation.source_checking.prose import PaperText, find_stated_unit, is_named
from frpcurate.curation.source_checking.study import DatabaseColumn, Study

# A value is a study's constant if this fraction of its rows have it.
MIN_CONSTANT_FRACTION = 0.75
# A constant contradicts another value only if this many rows have the constant.
MIN_CONTRADICTING_ROW_COUNT = 3
# A table with more rows than this lists specimens, not the properties of their materials.
MAX_PROPERTY_ROW_COUNT = 6
# A stated value is looked for within this relative distance, so a coarse value such as 3 is not 3.4.
MAX_RELATIVE_DISTANCE = MAX_RELATIVE_ROUNDING_ERROR / 5


def list_constant_evidence(
    study: Study, column: DatabaseColumn, text: PaperText, views: Sequence[TableView]
) -> Iterator[tuple[int, CellEvidence]]:
    """Yield the evidence for each row of `study`, if the paper states the constant of `column`."""
    values, first_rows, counts = np.unique(
        column.values[column.is_checkable], return_index=True, return_counts=True
    )
    mode_index = int(counts.argmax())
    constant = float(values[mode_index])
    if counts.max() < MIN_CONSTANT_FRACTION * counts.sum():
        return
    resolutions = column.resolutions[column.is_checkable]
    resolution = float(resolutions[int(first_rows[mode_index])])
    statement = _find_statement(study, column, constant, resolution, text, views)
    if statement is None:
        return
    for row in np.flatnonzero(column.is_checkable).tolist():
        value = column.values[row]
        if value == constant:
            yield row, statement
        elif (
            counts.max() >= MIN_CONTRADICTING_ROW_COUNT
            and counts[values == value][0] == 1
            and is_beyond_rounding(value, column.resolutions[row], constant, resolution)
            and _find_statement(study, column, value, column.resolutions[row], text, views) is None
        ):
            explanation = "The paper states one value for the study, and its other specimens have it."
            yield row, replace(statement, status=Status.CONTRADICTED, explanation=explanation)


def _find_statement(
    study: Study,
    column: DatabaseColumn,
    value: float,
    resolution: float,
    text: PaperText,
    views: Sequence[TableView],
) -> CellEvidence | None:
    """Return where the paper gives `value` beside the name of `column`, in prose or under a header."""
    own = (np.array(value), np.array(min(resolution, 2 * MAX_RELATIVE_DISTANCE * abs(value))))
    for factor in column.list_factors():
        printed_value = abs(value) / factor
        margin = MAX_RELATIVE_DISTANCE * printed_value
        for mention in text.find_mentions(printed_value - margin, printed_value + margin):
            stated_number = (np.array(mention.number.value), np.array(mention.number.resolution))
            if not find_agreements(*own, *stated_number, factor):
                continue
            before, after = text.get_context(mention)
            unit = find_stated_unit(before, after)
            stated_factor = column.list_factors((unit,) if unit else ())[0]
            if column.unit is None and unit == "percent":
                stated_factor = factor
            if factor == stated_factor and is_named(column.meaning, before, after):
                printed_text = text.page_texts[mention.page_index][mention.start : mention.end]
                return CellEvidence(
                    Status.CONFIRMED,
                    mention.number.value * factor,
                    text.locate_mention(mention),
                    printed_text,
                )
    column_index = study.columns.index(column)
    for printed in (printed for view in views for printed in view.columns):
        meaning = printed.meaning
        is_related = (
            meaning.quantities & column.meaning.quantities or meaning.symbols & column.meaning.symbols
        )
        if not is_related or len(printed.values) > MAX_PROPERTY_ROW_COUNT:
            continue
        if compute_fits(study.columns, printed.meaning)[column_index] >= Fit.NAME:
            factor = column.list_factors(printed.meaning.units)[0]
            is_agreeing = find_agreements(*own, printed.values, printed.resolutions, factor)
            for row in np.flatnonzero(is_agreeing).tolist():
                stated_value = float(printed.values[row] * factor)
                return CellEvidence(
                    Status.CONFIRMED, stated_value, printed.locate_cell(row), printed.get_text(row)
                )
    return None
