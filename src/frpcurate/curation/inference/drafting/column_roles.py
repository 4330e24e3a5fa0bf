"""The role of each column in a drafted schema: the target, another result, an input, or none of these."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from frpcurate.config import units
from frpcurate.config.glossary import find_quantities_by_header
from frpcurate.curation.inference.drafting.columns import SourceColumn
from frpcurate.curation.inference.drafting.leaked_inputs import find_leaked_inputs
from frpcurate.curation.inference.drafting.naming import ColumnNames
from frpcurate.curation.inference.drafting.tables import SheetTable
from frpcurate.curation.inference.layout import keywords, result_words
from frpcurate.curation.inference.layout.sibling_results import find_sibling_results
from frpcurate.curation.inference.layout.target import (
    has_performance_header,
    is_declared_target,
    is_outcome_category,
    is_prediction_header,
)
from frpcurate.curation.leakage.detection import MATERIAL_STRENGTH_NAME
from frpcurate.curation.profiling.column_kinds import ColumnKind
from frpcurate.curation.profiling.header_words import names_identifier, split_words

# An input has a value in at least this fraction of the rows.
MIN_INPUT_FILL_FRACTION = 0.5
# A symbol: one letter, and a subscript that may name the state of the specimen, as in `Vcr` and `d_max,+`.
_SYMBOL = re.compile(r"([^\W\d_])[_ ,]?([a-z]{0,3})(?![^\W_])")
# A shorter subscript, as in `fy` and `Vy`, is shared by unrelated quantities.
MIN_STATE_SUBSCRIPT_LENGTH = 2


class RoleAssignment(NamedTuple):
    """A column's `role` in the schema, and the `evidence` for it."""

    role: Literal["input", "target", "result", "other"]
    evidence: str = ""


def assign_roles(
    tables: Sequence[SheetTable], names: ColumnNames, target: SourceColumn | None
) -> dict[SourceColumn, RoleAssignment]:
    """Return the role of each column in `names`. Whatever may be known only after the test is no input."""
    row_count = sum(len(table.layout.rows) for table in tables)
    result_block = _find_result_block(list(names), target)
    roles = {
        column: _assign_role(
            column, column.value_count / row_count, is_in_result_block=column in result_block
        )
        for column in names
    }
    if not target:
        return roles
    guess = next(table.roles.target for table in target.indices if table.roles.target)
    roles[target] = RoleAssignment("target", guess.evidence)
    if target.is_quantity:
        inputs = [column for column in names if roles[column].role == "input"]
        leak_evidence = find_leaked_inputs(tables, names, target, inputs)
        for column in inputs:
            if evidence := leak_evidence.get(names[column]):
                roles[column] = RoleAssignment("other", evidence)
    return roles


def _assign_role(column: SourceColumn, fill_fraction: float, *, is_in_result_block: bool) -> RoleAssignment:
    """Return the role of `column`, which has a value in `fill_fraction` of the rows and is not the target."""
    header = column.header
    if _is_identifier(column, fill_fraction):
        return RoleAssignment("other", "an identifier or a year")
    if not column.is_quantity and not column.levels:
        return RoleAssignment("other", "free text")
    if column.levels and is_outcome_category(header):
        return RoleAssignment("result", "its header names the outcome of the test")
    has_outcome_header = _has_outcome_header(column)
    if column.is_sheet_target:
        return RoleAssignment("result", "it is the main result of another sheet")
    is_setting = result_words.CONDITION.search(split_words(column.stem)) and not _varies_by_specimen(column)
    if has_outcome_header or (is_in_result_block and not is_setting):
        evidence = (
            "its header names a test result" if has_outcome_header else "it is in the block of test results"
        )
        is_result = _varies_by_specimen(column) and not is_prediction_header(header)
        return RoleAssignment("result" if is_result else "other", evidence)
    if fill_fraction < MIN_INPUT_FILL_FRACTION:
        return RoleAssignment("other", f"given for {fill_fraction:.0%} of the specimens")
    return RoleAssignment("input")


def _is_identifier(column: SourceColumn, fill_fraction: float) -> bool:
    """Return whether `column` identifies a record or its source, or is a year."""
    if not column.is_number:
        words = split_words(column.header.name)
        return names_identifier(words) or any(
            pattern.fullmatch(words) for pattern in (keywords.AUTHOR, keywords.REFERENCE)
        )
    if column.classification.kind is ColumnKind.IDENTIFIER:
        return True
    # The layout does not count a sparse column as a measurement either.
    return not column.is_measurement and fill_fraction >= MIN_INPUT_FILL_FRACTION


def _has_outcome_header(column: SourceColumn) -> bool:
    name = column.header.name
    if keywords.OUTCOME.search(name) or result_words.ULTIMATE_SYMBOL.search(name):
        return True
    words = split_words(column.stem)
    if is_declared_target(column.header):
        return True
    if result_words.BEFORE_TEST.search(words) and not result_words.RESPONSE.search(words):
        return False
    # The maximum size of an aggregate is an input, and so is the conductivity of a constituent.
    is_extreme = "maximum" in words and not result_words.CONDITION.search(words)
    is_response = any(pattern.search(words) for pattern in result_words.OUTCOME_PATTERNS)
    is_response = (
        is_response
        or has_performance_header(column.header)
        or bool(result_words.STATE_SYMBOL.search(column.stem))
    )
    return is_extreme or bool(is_response and _varies_by_specimen(column))


def _varies_by_specimen(column: SourceColumn) -> bool:
    return column.is_quantity and column.classification.kind is ColumnKind.MEASUREMENT


def _find_result_block(columns: list[SourceColumn], target: SourceColumn | None) -> set[SourceColumn]:
    """Return the `columns` that stand with the results, on any sheet."""
    block: set[SourceColumn] = set()
    for table in {table for column in columns for table in column.indices}:
        sheet_columns = [column for column in columns if table in column.indices]
        sheet_columns.sort(key=lambda column: column.indices[table])
        # Results come last, so nothing after the first one in the right half is trusted as an input.
        right_half = range(len(sheet_columns) // 2, len(sheet_columns))
        start = next((index for index in right_half if _starts_results(sheet_columns[index], target)), None)
        if start is not None:
            results = sheet_columns[start:]
            block.update(results, _take_related(sheet_columns[:start][::-1], results))
        if target in sheet_columns and target.is_quantity:
            index = sheet_columns.index(target)
            block.update(_take_related(sheet_columns[:index][::-1], [target]))
            block.update(_take_related(sheet_columns[index + 1 :], [target]))
            block.update(_find_sibling_results(table, sheet_columns, target))
    return block


def _find_sibling_results(
    table: SheetTable, columns: Sequence[SourceColumn], target: SourceColumn
) -> list[SourceColumn]:
    """Return the `columns` of `table` that their values show to be measured with `target`."""
    quantities = {
        table.quantities[index]: column
        for column in columns
        if (index := column.indices[table]) in table.quantities
    }
    if not (target_quantity := table.quantities.get(target.indices[table])):
        return []
    known_inputs = {quantity for quantity, column in quantities.items() if _is_known_input(column)}
    return [
        quantities[each] for each in find_sibling_results(list(quantities), target_quantity, known_inputs)
    ]


def _starts_results(column: SourceColumn, target: SourceColumn | None) -> bool:
    header = column.header
    is_force = keywords.FORCE_UNIT.search(header.text) and not keywords.APPLIED.search(header.text)
    is_in_results_group = any(map(keywords.RESULTS.search, header.groups))
    return column.is_quantity and bool(column is target or is_force or is_in_results_group)


def _take_related(neighbors: Sequence[SourceColumn], results: Sequence[SourceColumn]) -> list[SourceColumn]:
    """Return the leading `neighbors`, nearest first, that are measurements of the same kind as `results`."""
    measurements = list(
        takewhile(lambda column: _varies_by_specimen(column) and not _is_known_input(column), neighbors)
    )
    # A measurement that stands between two results is one too.
    outcome_indices = [index for index, column in enumerate(measurements) if _has_outcome_header(column)]
    related = measurements[: max(outcome_indices, default=-1) + 1]
    for column in measurements[len(related) :]:
        if not any(_are_related(column, result) for result in (*results, *related) if result.is_quantity):
            break
        related.append(column)
    return related


def _is_known_input(column: SourceColumn) -> bool:
    """Return whether the header of `column` names a condition, a dimension or a material's property."""
    return bool(
        result_words.CONDITION.search(split_words(column.stem))
        or keywords.APPLIED.search(column.header.text)
        or MATERIAL_STRENGTH_NAME.match(column.stem)
        or find_quantities_by_header(column.header.text)
    )


def _are_related(left: SourceColumn, right: SourceColumn) -> bool:
    """Return whether the columns share a dimension, a symbol (`Vp`, `Vs`) or a state (`dcr`, `Vcr`)."""
    if left.unit and right.unit and units.is_convertible(left.unit, right.unit):
        return True
    left_symbol = _SYMBOL.match(left.stem)
    right_symbol = _SYMBOL.match(right.stem)
    if not (left_symbol and right_symbol):
        return False
    has_same_state = left_symbol[2] == right_symbol[2] and len(left_symbol[2]) >= MIN_STATE_SUBSCRIPT_LENGTH
    return has_same_state or (left_symbol[1] == right_symbol[1] and left.unit == right.unit)
