"""The choice of rules and schema for a source: the user's, exact header matches, or a draft."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from frpcurate.config.documents import Document, create_document, raise_config_errors
from frpcurate.config.fields import CONFIG_FORMAT_VERSION
from frpcurate.config.files import BUNDLED_DIRECTORY, PathOrName, read_rules, read_schema, validate_schema
from frpcurate.config.rules import Rules, TableRule
from frpcurate.config.schema import Schema
from frpcurate.config.yaml_writer import Comments
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.options import ReadOptions
from frpcurate.curation.reconciliation.extent import get_visible_grids
from frpcurate.curation.reconciliation.reconciler import ReconciliationResult, reconcile
from frpcurate.readers.grid import Source
from frpcurate.readers.source import SourceInput, read_source
lazy from frpcurate.curation.inference.drafting import draft_rules
lazy from frpcurate.curation.inference.drafting.tables import find_tables

__all__ = ["LoadedSource", "SourceInput", "read_table"]

# With a larger fraction of empty study cells, each block is cited once, which only a draft can read.
MAX_UNCITED_FRACTION = 0.2


@dataclass(frozen=True, eq=False)
class LoadedSource:
    """A `source`, the `rules` and `schema` that it was read with, and the result."""

    source: Source
    rules: Document[Rules]
    schema: Document[Schema]
    reconciled: ReconciliationResult
    inferred: str = ""
    """What was inferred: nothing, the `rules`, or the `schema` too."""


def read_table(
    data: SourceInput,
    rules: PathOrName | Document[Rules] | None = None,
    schema: PathOrName | Document[Schema] | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    optional: Collection[str] = (),
    *,
    check_positions: bool = True,
) -> LoadedSource:
    """Read and reconcile `data`, without checking its values. Columns in `optional` may be absent.

    Clear `check_positions` to replay certified `rules` on the file that they were certified with.
    """
    if schema is not None and not isinstance(schema, Document):
        schema = read_schema(schema)
    if rules is not None:
        rules = rules if isinstance(rules, Document) else read_rules(rules)
        schema = schema or _read_schema_of_rules(rules)
        return _load_with_rules(data, rules, schema, options, optional, check_positions=check_positions)
    source = read_source(data, options.encoding, options.decimal)
    loaded = _load_by_exact_headers(source, schema, options, optional) if schema else None
    return loaded or _load_with_draft(source, schema, options)


def _load_with_rules(
    data: SourceInput,
    rules: Document[Rules],
    schema: Document[Schema],
    options: ReadOptions,
    optional: Collection[str],
    *,
    check_positions: bool,
) -> LoadedSource:
    """Read `data` with the user's `rules`, which `options` override."""
    target = schema.value.target
    rules = replace(rules, value=options.override_rules(rules.value, target))
    errors = list(rules.value.find_errors())
    if any(error.key_path == ("encoding",) for error in errors):
        rules.raise_for_errors(errors)
    source = read_source(data, rules.value.encoding, options.decimal or rules.value.decimal)
    reconciled = reconcile(
        source,
        rules,
        schema.value,
        optional,
        option_columns=options.get_column_names(target),
        check_positions=check_positions,
    )
    return LoadedSource(source, rules, schema, reconciled)


def _load_with_draft(source: Source, schema: Document[Schema] | None, options: ReadOptions) -> LoadedSource:
    """Read `source` with drafted rules, and with a recognized or drafted schema if `schema` is None."""
    inferred = "rules" if schema else "schema"
    if schema:
        draft = draft_rules(source, schema.value, _get_schema_reference(schema), options)
    else:
        draft = draft_rules(source, None, None, options)
        schema = validate_schema(draft.schema) if draft.schema else read_schema(draft.rules.value.schema_name)
    reconciled = reconcile(source, draft.rules, schema.value, schema.value.columns)
    return LoadedSource(source, draft.rules, schema, reconciled, inferred)


def _read_schema_of_rules(rules: Document[Rules]) -> Document[Schema]:
    """Read the schema that `rules` name. If that fails, raise its errors together with those of `rules`."""
    try:
        return read_schema(rules.value.schema_name, rules.path.parent if rules.path else Path())
    except FrpcurateError as error:
        summary, *details = (line.strip() for line in str(error).splitlines())
        location = f"{rules.name}, line {rules.get_line_number(('schema',))}"
        schema_errors = details or [f"{location}: schema: {summary}"]
        rule_errors = rules.format_errors(rules.value.find_errors())
        raise_config_errors([*rules.error_messages, *rule_errors, *schema_errors])
        raise


def _get_schema_reference(schema: Document[Schema]) -> str:
    """Return the name by which a rule file in an audit's output directory refers to `schema`."""
    if schema.path and schema.path.parent == BUNDLED_DIRECTORY / "schemas":
        return schema.path.stem
    return "schema.yaml"


def _load_by_exact_headers(
    source: Source, schema: Document[Schema], options: ReadOptions, optional: Collection[str]
) -> LoadedSource | None:
    """Read `source` by the column names of `schema`, or return None if that needs any inference."""

    def load_sheets(sheets: Sequence[str]) -> LoadedSource | None:
        rules = _create_minimal_rules(schema, sheets, options)
        option_columns = options.get_column_names(schema.value.target)
        try:
            reconciled = reconcile(source, rules, schema.value, optional, option_columns=option_columns)
        except FrpcurateError:
            return None
        needs_study = "study" not in optional and schema.value.columns["study"].required
        if _needs_inference(reconciled, needs_study=needs_study):
            return None
        return LoadedSource(source, rules, schema, reconciled)

    if options.sheets or len(source.grids) == 1:
        return load_sheets(options.sheets)
    visible_sheets = [grid.sheet for grid in get_visible_grids(source)]
    matching_sheets = [sheet for sheet in visible_sheets if load_sheets([sheet])]
    if not matching_sheets:
        return None
    # A sheet of specimens under other headers must not be dropped silently.
    tables = find_tables(source, ReadOptions()) if len(visible_sheets) > 1 else []
    specimen_sheets = {table.layout.grid.sheet for table in tables}
    # Nor must a copy of a sheet be read twice. Only a draft leaves it out.
    if tables and specimen_sheets != set(matching_sheets):
        return None
    return load_sheets(matching_sheets)


def _create_minimal_rules(
    schema: Document[Schema], sheets: Sequence[str], options: ReadOptions
) -> Document[Rules]:
    """Return the rules that read `sheets` by the column names of `schema`, and record `options`."""
    sections: dict[str, object] = {"format": CONFIG_FORMAT_VERSION, "schema": _get_schema_reference(schema)}
    sections |= options.get_reader_settings()
    if any(sheets):
        sections["table"] = [TableRule(sheet=sheet) for sheet in sheets]
    for key, reference in (("study", options.study), ("specimen", options.specimen)):
        if reference:
            sections[key] = {"from": reference}
    if options.target:
        sections["columns"] = {schema.value.target: {"from": options.target}}
    comments = Comments()
    comments.add_above(("format",), "The headers are the schema's column names, so no column needs a rule.")
    return create_document(Rules.model_validate(sections), "rules.yaml", comments)


def _needs_inference(reconciled: ReconciliationResult, *, needs_study: bool) -> bool:
    """Return whether there is a unit row, a summary row or, if `needs_study`, many empty study cells."""
    frame = reconciled.table.frame
    has_uncited_rows = needs_study and frame["study"].isna().mean() > MAX_UNCITED_FRACTION
    has_unit_row = frame.iloc[:1].select_dtypes("float").isna().all(axis=None)
    has_summary_rows = any(group.kind == "summary-row" for group in reconciled.finding_groups)
    return bool(has_uncited_rows or has_unit_row or has_summary_rows)
