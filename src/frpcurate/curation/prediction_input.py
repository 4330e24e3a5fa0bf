"""The loading and validation of rows to predict, which need no study and no result."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from frpcurate.config.documents import Document, create_document
from frpcurate.config.rules import KeyRule, Rules, StudyRule
from frpcurate.config.schema import KEY_COLUMNS, Schema
from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.loading import LoadedSource, read_table
from frpcurate.curation.options import ReadOptions
from frpcurate.curation.reconciliation.reconciler import reconcile
from frpcurate.curation.reconciliation.source_units import UNIT_CONFLICT
from frpcurate.curation.table import LOCATION_COLUMNS, Table
from frpcurate.curation.validation.requirements import check_requirements
from frpcurate.readers.source import SourceInput
lazy from frpcurate.config.expressions import evaluate_expression, find_used_columns
lazy from frpcurate.config.expressions.syntax import parse_expression, walk_nodes

# The keys of a table rule that describe the rows of one file, each with its empty value.
_ROW_SPECIFIC_KEYS = frozendict(
    rows=None, skip=(), studies=frozendict(), end_before=None, members=(), identify_by=(), study=None
)


@dataclass(frozen=True, eq=False)
class PredictionInput:
    """Every row of a source in the schema's columns and units, with the errors of each."""

    name: str
    frame: pd.DataFrame
    available_columns: tuple[str, ...]
    """The columns that the source has, or that follow from those."""
    row_errors: pd.Series
    """Empty where the row is valid."""
    notes: tuple[str, ...]


def load_prediction_input(
    data: SourceInput | Mapping[str, object],
    schema: Document[Schema],
    needed: Collection[str],
    rules: Document[Rules] | None,
    encoding: str | None = None,
    *,
    check_positions: bool = True,
) -> PredictionInput:
    """Read `data`, and validate the `needed` columns. An error in another column rejects no row."""
    is_single_row = isinstance(data, Mapping)
    if isinstance(data, Mapping):
        # The keys are the schema's column names, so nothing is inferred.
        minimal_rules = create_document(Rules.model_validate({"schema": schema.value.name}), "rules")
        loaded = read_table(pd.DataFrame([dict(data)]), minimal_rules, schema, optional=schema.value.columns)
    else:
        loaded = _load_source(data, schema, needed, rules, ReadOptions(encoding=encoding), check_positions)
    table = loaded.reconciled.table
    name = "The specimen" if is_single_row else loaded.source.name
    frame = table.frame.copy()
    notes = _describe_inferred_columns(loaded, needed)
    available = {
        column for column, origin in table.origins.items() if origin.letters or frame[column].notna().any()
    }
    for identity in schema.value.identities:
        if identity.column in available:
            continue
        if available.issuperset(find_used_columns(identity.equals, frame.columns)):
            values = evaluate_expression(identity.equals, frame)
            frame[identity.column] = values.to_numpy(float, na_value=np.nan)
            available.add(identity.column)
            notes.append(f"{name} has no {identity.column}, so it was taken as {identity.equals}.")
    _raise_missing_columns(name, schema.value, needed, available)

    unused_columns = [column for column in schema.value.columns if column not in needed]
    requirement_groups = check_requirements(_clear_columns(replace(table, frame=frame), unused_columns))[0]
    errors_by_row = {
        row: [f"set aside: {reason}"] for row, reason in loaded.reconciled.ledger.exclusion_reasons.items()
    }
    for group in (*loaded.reconciled.finding_groups, *requirement_groups):
        if group.severity == "error" and group.column not in unused_columns:
            messages = _format_row_errors(group, table, include_address=not is_single_row)
            for row, message in zip(group.rows.tolist(), messages, strict=True):
                errors_by_row.setdefault(row, []).append(message)
        elif group.kind == "rows-outside-table":
            notes.append(group.summary)
    row_errors = pd.Series({row: " ".join(errors) for row, errors in errors_by_row.items()}, dtype="str")
    if not is_single_row:
        available.update(LOCATION_COLUMNS)
    columns = tuple(column for column in frame if column in available)
    return PredictionInput(name, frame, columns, row_errors.reindex(frame.index, fill_value=""), tuple(notes))


def remove_training_file_rules(rules: Rules, training_rules: Rules) -> Rules:
    """Return `rules` without the sheet, rows, studies and decisions that it shares with `training_rules`."""
    tables = []
    for table in rules.table:
        training_tables = [other for other in training_rules.table if other.sheet == table.sheet]
        changes: dict[str, object] = {
            key: empty_value
            for key, empty_value in _ROW_SPECIFIC_KEYS.items()
            if any(getattr(other, key) == getattr(table, key) for other in training_tables)
        }
        if training_tables and len(rules.table) == 1:
            changes["sheet"] = None
        tables.append(table.model_copy(update=changes))
    decisions = tuple(decision for decision in rules.decisions if decision not in training_rules.decisions)
    return rules.model_copy(update={"table": tuple(tables), "decisions": decisions})


def _clear_columns(table: Table, names: Collection[str]) -> Table:
    """Return `table` with the columns in `names` empty and optional, so that they pass validation."""
    definitions = table.schema.columns | {
        name: table.schema.columns[name].model_copy(update={"required": False}) for name in names
    }
    keep_none = np.zeros(len(table), dtype=bool)
    frame = table.frame.assign(**{name: table.frame[name].where(keep_none) for name in names})
    return replace(table, frame=frame, schema=table.schema.model_copy(update={"columns": definitions}))


def _load_source(
    data: SourceInput,
    schema: Document[Schema],
    needed: Collection[str],
    rules: Document[Rules] | None,
    options: ReadOptions,
    check_positions: bool,
) -> LoadedSource:
    """Read `data` with `rules`, or with a draft. Only the `needed` columns must be present."""
    target = schema.value.target
    derivable = [identity.column for identity in schema.value.identities]
    optional = [column for column in schema.value.columns if column not in needed or column in derivable]
    if rules is None:
        return _raise_unit_conflicts(_drop_guessed_units(read_table(data, None, schema, options, optional)))
    base_rules = rules.value.model_copy(update={"replicates": None})
    if target not in needed:
        # A rule about results, such as one that excludes the rows with none, does not apply to predictions.
        input_rules = tuple(rule for rule in base_rules.reconcile if not _reads_column(rule.when, target))
        base_rules = base_rules.model_copy(update={"reconcile": input_rules})
    # The rules of a database also serve a file of its layout that has no results, or no labels either.
    needed_rules = frozendict(
        {name: rule for name, rule in base_rules.columns.items() if name not in optional or name in needed}
    )
    variants: list[dict[str, object]] = [
        {},
        {"columns": needed_rules},
        {"columns": needed_rules, "study": StudyRule(), "specimen": KeyRule()},
    ]
    for changes in variants:
        try:
            variant = replace(rules, value=base_rules.model_copy(update=changes))
            loaded = read_table(data, variant, schema, options, optional, check_positions=check_positions)
            return _raise_unit_conflicts(loaded)
        except FrpcurateError as error:
            last_error = error
    raise last_error


def _reads_column(expression: str, name: str) -> bool:
    """Return whether `expression` reads the column `name`. An invalid expression is reported later."""
    try:
        nodes = list(walk_nodes(parse_expression(expression)))
    except FrpcurateError:
        return False
    references = (node["column_names"][0] for node in nodes if node["class"] == "COLUMN_REF")
    return name.casefold() in (reference.casefold() for reference in references)


def _drop_guessed_units(loaded: LoadedSource) -> LoadedSource:
    """Return `loaded` with each schema column in the unit that the sheet states, or else in the schema's.

    A draft picks the unit that makes the values look usual, which would hide an input outside the domain.
    """
    if not loaded.inferred:
        return loaded
    schema = loaded.schema.value
    columns = {
        name: rule.model_copy(update={"unit": None, "guessed_unit": None})
        for name, rule in loaded.rules.value.columns.items()
        if name in schema.columns and schema.columns[name].unit
    }
    rules = loaded.rules.value.model_copy(update={"columns": loaded.rules.value.columns | columns})
    document = replace(loaded.rules, value=rules)
    return replace(
        loaded, rules=document, reconciled=reconcile(loaded.source, document, schema, schema.columns)
    )


def _raise_unit_conflicts(loaded: LoadedSource) -> LoadedSource:
    """Return `loaded`, or raise FrpcurateError if the unit of a whole column is conflicting or ambiguous."""
    messages = [
        group.summary
        for group in loaded.reconciled.finding_groups
        if group.kind == UNIT_CONFLICT and not len(group.rows)
    ]
    if messages:
        raise FrpcurateError("\n  ".join([f"{loaded.source.name} cannot be read:", *messages]))
    return loaded


def _raise_missing_columns(
    source_name: str, schema: Schema, needed: Collection[str], available: Collection[str]
) -> None:
    """Raise FrpcurateError if a required column among `needed` is not `available`."""
    extra_columns = [name for name in available if name not in schema.columns]
    lines = []
    for name in needed:
        if name in available or not (definition := schema.columns[name]).required:
            continue
        meaning = f": {definition.meaning}" if definition.meaning else ""
        unit = f" in {definition.unit}" if definition.unit not in {None, "ratio"} else ""
        lines.append(f"{name}{meaning}{unit}. {suggest_choices(name, extra_columns, max_listed=0)}".strip())
    if lines:
        summary = (
            f"{source_name} lacks what the model needs. Give these by name, or "
            "for a file say where they are with --rules:"
        )
        raise FrpcurateError("\n  ".join([summary, *lines]))


def _describe_inferred_columns(loaded: LoadedSource, needed: Collection[str]) -> list[str]:
    """Return a note that lists the header and unit of each `needed` column, if the rules were inferred."""
    if not loaded.inferred:
        return []
    descriptions = []
    for name, origin in loaded.reconciled.table.origins.items():
        if origin.letters and name in (*needed, *KEY_COLUMNS):
            unit = f" in {origin.source_unit}" if origin.source_unit not in {None, "ratio"} else ""
            descriptions.append(f"{name} from {origin.header!r}{unit}")
    columns = ", ".join(descriptions)
    return [f"{loaded.source.name} was read with inferred rules: {columns}. If that is wrong, pass --rules."]


def _format_row_errors(group: FindingGroup, table: Table, *, include_address: bool) -> list[str]:
    """Return the message of `group` for each of its rows, after the cell's address if `include_address`."""
    messages = group.messages or [group.summary] * len(group.rows)
    if group.column is None:
        return list(messages)
    if group.kind == "text-in-number":
        texts = table.raw_text[group.column].iloc[group.rows]
        messages = [f"{group.column} holds {text!r} where a number belongs." for text in texts]
    addresses = table.get_cell_addresses(group.column, group.rows)
    return [
        f"{address}: {message}" if address and include_address else message
        for address, message in zip(addresses, messages, strict=True)
    ]
