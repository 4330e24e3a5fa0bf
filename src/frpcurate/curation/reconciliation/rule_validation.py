"""The validation of a rule file against its schema and its source."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from frpcurate.config import units
from frpcurate.config.fields import ConfigErrorDetail
from frpcurate.config.rules import ColumnRule, Rules, StudyRule
from frpcurate.config.schema import KEY_COLUMNS, RESERVED_COLUMNS, Schema
from frpcurate.config.yaml_parsing import KeyPath
from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.curation.reconciliation.header_matching import find_similar_columns
from frpcurate.curation.reconciliation.manual_conversions import find_manual_conversions
from frpcurate.curation.reconciliation.regions import TableRegion
from frpcurate.curation.reconciliation.values import parse_number, parse_quantity
from frpcurate.readers.addresses import format_column_letters
lazy from frpcurate.config import expressions

# The number of finding kinds that an error message lists.
MAX_LISTED_KINDS = 30
_RESERVED_NAME_ERROR = "this name is kept for frpcurate's own column."

type _CheckResults = Iterator[tuple[KeyPath, str | None]]
"""Key paths, each with its error message or None."""


def find_column_rule_errors(
    rules: Rules, schema: Schema, regions: list[TableRegion], optional: Collection[str]
) -> Iterator[ConfigErrorDetail]:
    """Yield the errors in how `rules` read columns from `regions`. Columns in `optional` may be absent."""
    source_names = [name for region in regions for name in region.columns]
    satisfied_names = {*source_names, *optional, *_list_defined_columns(rules)}
    extra_names = [name for name in source_names if name not in schema.columns]
    for name, column in schema.columns.items():
        if column.required and name not in satisfied_names:
            location = "" if name == "study" else " under `columns`"
            suggestion = suggest_choices(name, extra_names, max_listed=0)
            yield ConfigErrorDetail(
                ("columns", name),
                "the schema needs this column, and no header has its name. "
                f"Add `{name}: {{from: HEADER}}`{location}. {suggestion}",
            )
    yield from _find_unmatched_columns(rules, schema, regions, optional)
    for index, table in enumerate(rules.table):
        for key, names in (("set", table.set), ("from", table.from_)):
            for name in set(names) & set(RESERVED_COLUMNS):
                yield ConfigErrorDetail(("table", index, key, name), f"{_RESERVED_NAME_ERROR} Rename it.")
    for name, rule in rules.columns.items():
        definition = schema.columns.get(name)
        if name in (*KEY_COLUMNS, *RESERVED_COLUMNS):
            remedy = f"Move it to the top, as `{name}:`." if name in KEY_COLUMNS else "Rename it."
            yield ConfigErrorDetail(("columns", name), f"{_RESERVED_NAME_ERROR} {remedy}")
        elif name not in satisfied_names and not (definition and definition.required):
            suggestion = suggest_choices(name, [*schema.columns, *extra_names], max_listed=0)
            yield ConfigErrorDetail(("columns", name), f"no header has this name. Add `from`. {suggestion}")
        yield from _validate_units(name, rule, definition.unit if definition else None)
        for code, meaning in rule.codes.items():
            if definition and (
                message := _validate_value(meaning, name, schema, is_number=definition.is_number)
            ):
                yield ConfigErrorDetail(("columns", name, "codes", code), message)
    yield from find_manual_conversions(rules, schema, regions)


def _list_defined_columns(rules: Rules) -> set[str]:
    """Return the names of the columns that `rules` locate, derive or set."""
    names = {name for table in rules.table for name in table.set}
    names |= {name for name, rule in rules.columns.items() if rule.formula or rule.from_}
    names |= {name for rule in rules.reconcile for name in rule.set}
    study = rules.study
    has_study_rule = study.from_ or study.name or study.same or study.fill == "heading"
    if has_study_rule or any(table.studies for table in rules.table):
        names.add("study")
    return names


def _validate_units(name: str, rule: ColumnRule, schema_unit: str | None) -> Iterator[ConfigErrorDetail]:
    """Yield the errors in the unit keys of `rule`. `Rules.find_errors` reports a misspelled `unit`."""
    for key, unit in (
        ("guessed_unit", rule.guessed_unit),
        ("wrong_header_unit", rule.wrong_header_unit),
    ):
        if unit and (message := units.validate_unit(unit)):
            yield ConfigErrorDetail(("columns", name, key), message)
    for key, unit in (("unit", rule.unit), ("guessed_unit", rule.guessed_unit)):
        if schema_unit and unit and not units.validate_unit(unit):
            try:
                units.get_conversion(unit, schema_unit)
            except FrpcurateError as error:
                yield ConfigErrorDetail(("columns", name, key), str(error))


def _find_unmatched_columns(
    rules: Rules, schema: Schema, regions: list[TableRegion], optional: Collection[str]
) -> Iterator[ConfigErrorDetail]:
    """Yield an error for each schema column that would stay empty although a sheet seems to have it.

    An alias of the schema counts only where the rules list no column but the target: a rule file that
    lists its columns has left the others out on purpose.
    """
    includes_aliases = rules.columns.keys() <= {schema.target}
    for region in regions:
        unlisted_columns = [
            columns[0]
            for name, columns in region.columns.items()
            if name not in (*KEY_COLUMNS, *schema.columns, *rules.columns, *region.rule.from_)
        ]
        listed_names = {
            *KEY_COLUMNS,
            *optional,
            *rules.columns,
            *region.columns,
            *region.rule.from_,
            *region.rule.set,
        }
        assigns_studies = (
            rules.study != StudyRule() or region.rule.studies or region.rule.members or region.rule.study
        )
        if includes_aliases and "study" not in region.columns and not assigns_studies:
            # Own tests are matched to rows by study, so it matters even where it is optional.
            listed_names.discard("study")
        read_names = {name for other in regions for name in other.columns}
        for name, column in schema.columns.items():
            is_reported_missing = column.required and name not in (*read_names, *optional)
            if name in listed_names or is_reported_missing:
                continue
            similar = find_similar_columns(name, region.headers, unlisted_columns, schema, includes_aliases)
            if similar:
                header = region.headers.get_text(similar[0])
                location = "at the top" if name in KEY_COLUMNS else "under `columns`"
                is_unique = region.headers.find_columns_by_name(header) == similar[:1]
                reference = repr(header) if is_unique else f"${format_column_letters(similar[0])}"
                yield ConfigErrorDetail(
                    ("columns", name),
                    f"no header is exactly this name, but {header!r} may be this column. Add "
                    f"`{name}: {{from: {reference}}}` {location}, "
                    "or list it under `ignore`.",
                )


def find_change_rule_errors(
    rules: Rules, schema: Schema, is_numeric: Mapping[str, bool], kinds: Collection[str]
) -> Iterator[ConfigErrorDetail]:
    """Yield the errors in the formulas, constants, `reconcile` rules and decisions of `rules`.

    `is_numeric` has a key for each column of the table. `kinds` are the kinds of finding that exist.
    """
    results = (
        *_check_derived_columns(rules, schema, is_numeric),
        *_check_reconcile_rules(rules, schema, is_numeric),
        *_check_decisions(rules, schema, is_numeric, kinds),
    )
    return (ConfigErrorDetail(key_path, message) for key_path, message in results if message)


def _check_derived_columns(rules: Rules, schema: Schema, is_numeric: Mapping[str, bool]) -> _CheckResults:
    formulas = {name: rule.formula for name, rule in rules.columns.items() if rule.formula}
    available = {name: is_number for name, is_number in is_numeric.items() if name not in formulas}
    for name, formula in formulas.items():
        result_type = float if is_numeric[name] else str
        yield ("columns", name, "formula"), expressions.validate_expression(formula, available, result_type)
        available[name] = is_numeric[name]
    for name in rules.study.same:
        yield ("study", "same"), _validate_column_name(name, is_numeric)
    for index, table in enumerate(rules.table):
        for name, value in table.set.items():
            yield (
                ("table", index, "set", name),
                _validate_value(value, name, schema, is_number=is_numeric[name]),
            )


def _check_reconcile_rules(rules: Rules, schema: Schema, is_numeric: Mapping[str, bool]) -> _CheckResults:
    for index, rule in enumerate(rules.reconcile):
        yield ("reconcile", index, "when"), expressions.validate_expression(rule.when, is_numeric, bool)
        for name, value in rule.set.items():
            if value and is_numeric.get(name):
                message = expressions.validate_expression(value, is_numeric, float)
            else:
                message = _validate_column_name(name, is_numeric)
                message = message or _validate_value(value, name, schema, is_number=False)
            yield ("reconcile", index, "set", name), message


def _check_decisions(
    rules: Rules, schema: Schema, is_numeric: Mapping[str, bool], kinds: Collection[str]
) -> _CheckResults:
    for index, decision in enumerate(rules.decisions):
        if decision.where:
            yield (
                ("decisions", index, "where"),
                expressions.validate_expression(decision.where, is_numeric, bool),
            )
        if name := decision.column:
            yield ("decisions", index, "column"), _validate_column_name(name, is_numeric)
            rule = rules.columns.get(name)
            is_code = rule is not None and decision.now in rule.codes
            if (
                is_numeric.get(name)
                and not is_code
                and not _has_column_unit(decision.now, name, rule, schema)
            ):
                yield ("decisions", index, "now"), _validate_value(decision.now, name, schema, is_number=True)
        if decision.accept and decision.accept not in kinds:
            suggestion = suggest_choices(decision.accept, sorted(kinds), max_listed=MAX_LISTED_KINDS)
            yield ("decisions", index, "accept"), f"{decision.accept!r} is no kind of warning. {suggestion}"


def _validate_column_name(name: str, names: Collection[str]) -> str | None:
    return None if name in names else f"no column is named {name!r}. {suggest_choices(name, names)}"


def _has_column_unit(value: str | None, name: str, rule: ColumnRule | None, schema: Schema) -> bool:
    """Return whether `value` is a number with a unit, such as `0.3%`, that suits the column `name`."""
    schema_unit = schema.columns[name].unit if name in schema.columns else None
    unit = schema_unit or (rule.unit if rule else None)
    return value is not None and not np.isnan(parse_quantity(value, unit))


def _validate_value(value: str | None, name: str, schema: Schema, *, is_number: bool) -> str | None:
    """Return an error message if the column `name` cannot hold `value`, or else None."""
    levels = schema.columns[name].levels if name in schema.columns else frozendict()
    if value is not None and is_number and np.isnan(parse_number(value)):
        return f"{name} holds numbers, and {value!r} is not one."
    if value is not None and levels and value not in levels:
        return f"{value!r} is not a level of {name}. {suggest_choices(value, levels)}"
    return None
