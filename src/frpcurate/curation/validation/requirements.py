"""Validation of a table by its schema's Pandera schema, with the failure cases as finding groups."""

from collections.abc import Iterator, Sequence

import numpy as np
lazy from pandera.config import ValidationDepth, config_context
lazy from pandera.errors import SchemaError, SchemaErrorReason, SchemaErrors
lazy from pandera.pandas import DataFrameSchema

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.errors import suggest_choices
from frpcurate.core.precision import round_significant
from frpcurate.curation.findings.groups import CheckSummary, FindingGroup
from frpcurate.curation.table import Table
lazy from frpcurate.config.expressions import evaluate_expression
lazy from frpcurate.config.pandera_schema import Requirement, build_pandera_schema, create_requirements

SUGGESTION_DIGITS = 4
# The most unknown levels that a suggested `codes` entry lists.
MAX_SUGGESTED_CODES = 10
_SUMMARIES = frozendict(
    {
        "missing": "{column} has no value, and the schema requires one.",
        "impossible": "Impossible: the schema requires that {description}.",
        "unknown-level": "Unknown value: the schema requires that {description}.",
        "identity-broken": "Inconsistent values: the schema requires that {description}.",
    }
)


def check_requirements(table: Table) -> tuple[list[FindingGroup], list[CheckSummary]]:
    """Return the violations of `table.schema`, and each requirement's pass, fail and skip counts."""
    requirements = list(create_requirements(table.schema, lambda name: [table.get_resolution(name)]))
    failures = _run_pandera(table, requirements)
    is_unparsed = {
        name: table.find_unparsed_cells(name)
        for name, column in table.schema.columns.items()
        if column.role != "other"
    }
    groups = list(_create_unparsed_groups(is_unparsed))
    summaries = []
    is_missing = {name: table.frame[name].isna().to_numpy() for name in table.schema.columns}
    for requirement in requirements:
        has_failed = failures[requirement]
        lacks_input = np.any([is_missing[name] for name in requirement.used_columns], axis=0)
        failed_count = int(has_failed.sum())
        skipped_count = int((lacks_input & ~has_failed).sum())
        passed_count = len(table) - failed_count - skipped_count
        summaries.append(
            CheckSummary(requirement.kind, requirement.description, passed_count, failed_count, skipped_count)
        )
        # A cell that holds text is reported as such, and not also as missing.
        if requirement.kind == "missing" and requirement.column in is_unparsed:
            has_failed = has_failed & ~is_unparsed[requirement.column]
        if has_failed.any():
            groups.append(_create_violation_group(requirement, np.flatnonzero(has_failed), table))
    return groups, summaries


def _run_pandera(table: Table, requirements: Sequence[Requirement]) -> dict[Requirement, BoolArray]:
    """Validate `table`, and return a mask of the rows that fail each of `requirements`."""
    for requirement in requirements:
        if requirement.row_check:
            # Pandera would copy every column of each failing row; `check_output` still marks them all.
            requirement.row_check.n_failure_cases = 1
    pandera_schema = build_pandera_schema(table.schema, requirements)
    frame = table.frame[list(table.schema.columns)].reset_index(drop=True)
    errors: list[SchemaError] = []
    # Environment variables could otherwise switch validation off.
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        try:
            pandera_schema.validate(frame, lazy=True, inplace=True)
        except SchemaErrors as failure:
            errors = failure.schema_errors

    failures = {requirement: np.zeros(len(table), dtype=bool) for requirement in requirements}
    for error in errors:
        requirement = _find_requirement(error, requirements)
        if requirement.row_check:
            failures[requirement] = ~error.check_output.to_numpy(bool)
        else:
            failures[requirement][error.failure_cases["index"].to_numpy(np.intp)] = True
    return failures


def _find_requirement(error: SchemaError, requirements: Sequence[Requirement]) -> Requirement:
    """Return the requirement that `error` reports. Any other error, such as a wrong dtype, is raised."""
    if error.reason_code == SchemaErrorReason.SERIES_CONTAINS_NULLS:
        matches = [
            each for each in requirements if each.kind == "missing" and each.column == error.schema.name
        ]
        return matches[0]
    if error.reason_code != SchemaErrorReason.DATAFRAME_CHECK:
        raise error
    if isinstance(error.schema, DataFrameSchema):
        matches = [each for each in requirements if each.row_check]
    else:
        matches = [each for each in requirements if each.column_check and each.column == error.schema.name]
    return matches[int(error.check_index)]


def _create_unparsed_groups(is_unparsed: dict[str, BoolArray]) -> Iterator[FindingGroup]:
    for name, mask in is_unparsed.items():
        if mask.any():
            summary = f"{name} holds text where a number belongs."
            yield FindingGroup("text-in-number", "error", summary, name, np.flatnonzero(mask))


def _create_violation_group(requirement: Requirement, rows: IndexArray, table: Table) -> FindingGroup:
    """Return the finding group for the `rows` that fail `requirement`, with a message for each."""
    column = requirement.column
    summary = _SUMMARIES[requirement.kind].format(column=column, description=requirement.description)
    values = table.frame[column].iloc[rows].tolist()
    messages = None
    suggestions = None
    fix = None
    if requirement.formula:
        expected_values = evaluate_expression(requirement.formula, table.frame.iloc[rows]).tolist()
        suggestions = [round_significant(expected, SUGGESTION_DIGITS) for expected in expected_values]
        messages = [
            f"{column} is {actual:.6g}, but {requirement.formula} gives {expected:.6g}."
            for actual, expected in zip(values, expected_values, strict=True)
        ]
    elif requirement.kind == "impossible" and table.is_number(column):
        messages = [f"{value:.6g} is impossible: {requirement.description}." for value in values]
    elif requirement.kind == "unknown-level":
        levels = table.schema.columns[column].levels
        message_by_value = {
            value: f"{value!r} is not a level of {column}. {suggest_choices(value, levels)}"
            for value in set(values)
        }
        messages = [message_by_value[value] for value in values]
        codes = dict.fromkeys(sorted(message_by_value)[:MAX_SUGGESTED_CODES], "LEVEL")
        fix = {"columns": {column: {"codes": codes}}}
    return FindingGroup(
        requirement.kind, requirement.severity, summary, column, rows, messages, suggestions, fix=fix
    )
