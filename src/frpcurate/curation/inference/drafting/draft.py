"""The stages of drafting: tables, columns, schema recognition, then the rules and the schema."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import cast

from frpcurate.config.documents import Document, create_document
from frpcurate.config.fields import CONFIG_FORMAT_VERSION
from frpcurate.config.files import list_bundled_files
from frpcurate.config.rules import Rules, SourceMetadata, TableRule
from frpcurate.config.schema import Schema
from frpcurate.config.yaml_writer import Comments
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.inference.drafting.column_joining import align_sheet_columns
from frpcurate.curation.inference.drafting.column_rules import draft_column_sections
from frpcurate.curation.inference.drafting.columns import SourceColumn, collect_columns
from frpcurate.curation.inference.drafting.naming import assign_column_names
from frpcurate.curation.inference.drafting.recognition import (
    SchemaMatch,
    find_nearest_bundled_schema,
    match_schema,
)
from frpcurate.curation.inference.drafting.schema_draft import draft_schema
from frpcurate.curation.inference.drafting.table_rules import draft_table_sections
from frpcurate.curation.inference.drafting.tables import SheetTable, find_tables
from frpcurate.curation.options import ReadOptions
from frpcurate.readers.grid import Source

DRAFTED_SCHEMA_FILE = "schema.yaml"
_SYNTHETIC_TITLE = re.compile(r"\bsynthetic (?:data|tests|stand-in)", re.IGNORECASE)


@dataclass(frozen=True)
class Draft:
    """Drafted `rules`, and a drafted `schema` unless the rules name one that exists."""

    rules: Document[Rules]
    schema: Document[Schema] | None
    missing_columns: tuple[str, ...] = ()
    """The columns that an existing schema requires, and that no column of the source matches."""


def draft_rules(
    source: Source,
    schema: Schema | None,
    schema_name: str | None,
    options: ReadOptions,
    *,
    header_rows: Mapping[str, range] = frozendict(),
    recognize_schema: bool = True,
) -> Draft:
    """Infer the rules that read `source` into `schema`, which they refer to as `schema_name`.

    If `schema` is None, use the bundled schema whose required columns the source has, or else draft one.
    Clear `recognize_schema` to draft one in any case. `header_rows` is as in `find_tables`.
    """
    tables = find_tables(source, options, header_rows)
    columns = align_sheet_columns(collect_columns(tables), tables)
    if not columns:
        raise FrpcurateError(f"{source.name} has no column of values beside its studies and labels.")
    target = _select_target(tables, columns)
    requested_target = target if options.target else None

    comments = Comments()
    comments.add_above(
        ("format",),
        f"A draft for {source.name}. Each line is a guess, with its evidence beside it.",
        "Check and correct it, then pass it back with --rules to certify the data.",
    )
    if schema:
        match: SchemaMatch | None = match_schema(
            schema_name or schema.name, schema, columns, requested_target, is_requested=True
        )
    elif recognize_schema:
        match = _recognize_bundled_schema(columns, len(tables), requested_target, comments)
    else:
        match = None
    names = assign_column_names(columns, match)
    target_name = names[target] if target else ""

    sections: dict[str, object] = {"format": CONFIG_FORMAT_VERSION}
    sections["schema"] = match.name if match else DRAFTED_SCHEMA_FILE
    sections |= options.get_reader_settings()
    if evidence := _find_synthetic_evidence(source, tables):
        sections["source"] = SourceMetadata(synthetic=True)
        comments.inline["source",] = evidence
    comments.add_above(("table",), "", *_describe_unread_sheets(source, tables))
    sections |= draft_table_sections(tables, names, match.schema.target if match else target_name, comments)
    if len(source.grids) == 1 and len(tables) == 1:
        sections["table"] = _remove_sheet_names(cast("list[TableRule]", sections["table"]))
    sections |= draft_column_sections(names, match, comments)
    rules = create_document(Rules.model_validate(sections), "The drafted rules.yaml", comments)
    if match:
        return Draft(rules, None, tuple(match.missing_columns))
    return Draft(rules, draft_schema(PurePath(source.name).stem, tables, names, target))


def _remove_sheet_names(table_rules: list[TableRule]) -> list[TableRule]:
    """Return `table_rules` without `sheet`, so that a sheet added later with the same headers is an error."""
    return [
        TableRule.model_construct(**{key: getattr(rule, key) for key in rule.model_fields_set - {"sheet"}})
        for rule in table_rules
    ]


def _select_target(tables: list[SheetTable], columns: list[SourceColumn]) -> SourceColumn | None:
    """Return the one of `columns` that is the target on the sheets with most specimens, or None."""

    def count_target_rows(column: SourceColumn) -> int:
        return sum(
            len(table.layout.rows)
            for table, index in column.indices.items()
            if table.roles.target and index in table.roles.target.columns
        )

    target = max(columns, key=count_target_rows)
    return target if count_target_rows(target) and (target.is_number or target.levels) else None


def _recognize_bundled_schema(
    columns: list[SourceColumn], table_count: int, requested_target: SourceColumn | None, comments: Comments
) -> SchemaMatch | None:
    """Return the match with a bundled schema that lacks no column, and record the evidence in `comments`."""
    match = find_nearest_bundled_schema(columns, table_count, requested_target)
    if match and not match.missing_columns:
        comments.inline["schema",] = f"{len(match.columns)} of its columns fit by header, unit and values"
        return match
    comments.inline["schema",] = "drafted beside this file"
    if match:
        missing = ", ".join(match.missing_columns)
        comments.add_above(
            ("schema",),
            f"It resembles {match.name}, but has no column for {missing}. Try --schema {match.name}.",
        )
    return None


def _find_synthetic_evidence(source: Source, tables: list[SheetTable]) -> str | None:
    """Return the evidence that `source` holds synthetic data, or None if there is none."""
    for table in tables:
        grid = table.layout.grid
        title_cells = grid.get_text(grid.codes[: table.layout.rows[0]]).ravel()
        if any(map(_SYNTHETIC_TITLE.search, title_cells)):
            return "stated in its title"
    for path in list_bundled_files("data", "*.*").values():
        if path.stat().st_size == len(source.content) and path.read_bytes() == source.content:
            return "it is a bundled example"
    return None


def _describe_unread_sheets(source: Source, tables: list[SheetTable]) -> list[str]:
    """Return the comment lines that list the non-empty sheets of `source` outside `tables`."""
    read_sheets = {tables[0].bibliography_sheet, *(table.layout.grid.sheet for table in tables)}
    names = [
        f"{grid.sheet} (hidden)" if grid.is_hidden else grid.sheet
        for grid in source.grids
        if grid.height and grid.sheet not in read_sheets
    ]
    if not names:
        return []
    return [f"Sheets that are not read: {', '.join(names)}. Choose the sheets with --sheet."]
