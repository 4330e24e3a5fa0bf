"""Drafts and edits of the reading, as new configurations. A `Worker` runs these functions."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from frpcurate.api.review.analysis import Inputs
from frpcurate.api.review.configuration import (
    UNCONFIRMED_COMMENT,
    Configuration,
    drop_nodes,
    get_companion_path,
    read_pair_decisions,
)
from frpcurate.api.review.migration import migrate_configuration
from frpcurate.config.documents import Document
from frpcurate.config.files import read_schema, validate_schema
from frpcurate.config.rules import Rules
from frpcurate.config.schema import Schema
from frpcurate.config.yaml_lines import CommentIndex
from frpcurate.config.yaml_parsing import compose_yaml, construct_data
from frpcurate.config.yaml_writer import YamlEditor
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.answers.documents import edit_document
from frpcurate.curation.answers.layout import (
    DRAFTED_SCHEMA,
    carry_over_rules,
    carry_over_schema,
    draft_with_keys,
    get_header_rows,
    list_sheets,
    match_column_names,
    set_key_columns,
)
from frpcurate.curation.answers.reading import USER_COMMENT, ColumnEdit, ReadingEditor, get_bundled_name
from frpcurate.curation.inference.drafting import Draft
from frpcurate.curation.options import ReadOptions
from frpcurate.readers.source import read_source
from frpcurate.storage.staging import generate_alternative_paths


@dataclass(frozen=True)
class ReadingEdit:
    """Changes to a reading. `study` and `specimen` are each a header, a letter, or two joined by `+`."""

    study: str | None = None
    specimen: str | None = None
    missing: tuple[str, ...] | None = None
    """The markers of no value in any column."""
    column: ColumnEdit | None = None
    rule_fix: str = ""
    """A part of a rule file to merge."""


@dataclass(frozen=True)
class DraftChoices:
    """What the user chose for a new draft. The rest is taken from the previous reading, or inferred."""

    sheets: tuple[str, ...] = ()
    encoding: str | None = None
    header_rows: frozendict[str, range] = frozendict()
    """The zero-based rows of the header, by sheet."""
    schema: str | None = None
    """The name of a bundled schema, or `DRAFTED_SCHEMA`."""


def draft_configuration(
    source: Path,
    rules_path: Path,
    choices: DraftChoices = DraftChoices(),
    inputs: Inputs | None = None,
) -> Configuration:
    """Draft an unconfirmed reading of `source` by `choices`, with all that still applies of `inputs`."""
    previous = inputs.configuration if inputs else None
    old_rules = previous.rules.value if previous else None
    loaded = None
    # A changed source may no longer fit the previous reading.
    with suppress(FrpcurateError):
        loaded = inputs.load() if inputs else None
    options = ReadOptions(
        choices.sheets or (tuple(filter(None, list_sheets(loaded))) if loaded else ()),
        decimal=old_rules.decimal if old_rules else None,
        encoding=choices.encoding or (old_rules.encoding if old_rules else None),
    )
    header_rows = {**(get_header_rows(loaded) if loaded else {}), **choices.header_rows}
    schema_name = choices.schema or (_get_chosen_schema(previous) if previous else None)
    content = read_source(source, options.encoding, options.decimal)
    draft = draft_with_keys(content, options, old_rules, header_rows, schema_name)
    new_names = match_column_names(old_rules, loaded, draft) if old_rules else {}
    configuration = _create_configuration(
        draft, rules_path, previous, new_names, is_schema_chosen=bool(schema_name)
    )
    return migrate_configuration(inputs, loaded, configuration) if inputs and loaded else configuration


def _get_chosen_schema(configuration: Configuration) -> str | None:
    """Return the user's choice of a schema in `configuration`, or None if the draft made it."""
    if CommentIndex(configuration.rules.text).get_inline_comment(("schema",)) != USER_COMMENT:
        return None
    return get_bundled_name(configuration.schema.value) or DRAFTED_SCHEMA


def _create_configuration(
    draft: Draft,
    rules_path: Path,
    previous: Configuration | None,
    new_names: Mapping[str, str],
    *,
    is_schema_chosen: bool,
) -> Configuration:
    """Return the files of `draft` at `rules_path`, with the decisions and settings of `previous`.

    `new_names` maps the names of the columns of `previous` to those of `draft`.
    """
    bundled_name = "" if draft.schema else draft.rules.value.schema_name
    has_same_schema = bool(previous and get_bundled_name(previous.schema.value) == bundled_name)
    old_schema = previous.schema if previous else None
    editor = YamlEditor(
        carry_over_rules(previous.rules, draft, new_names, has_same_schema=has_same_schema)
        if previous
        else draft.rules.text
    )
    if draft.schema:
        text = draft.schema.text
        if old_schema and has_same_schema:
            text = carry_over_schema(old_schema.value, draft.schema, new_names)
        schema = _create_own_schema(rules_path, old_schema, draft.schema, text)
        editor.set_value(("schema",), schema.name)
    else:
        schema = drop_nodes(read_schema(bundled_name))
        if previous and has_same_schema:
            # It may be the user's edited copy of that bundled schema.
            schema = previous.schema
            editor.set_value(("schema",), previous.rules.value.schema_name)
        if absent_columns := [name for name in draft.missing_columns if name not in editor.data["columns"]]:
            # The sheet is then readable, so that the user can choose these columns in the review.
            schema_editor = YamlEditor(schema.text)
            for name in absent_columns:
                schema_editor.set_value(("columns", name, "required"), False)
            schema = _create_own_schema(rules_path, old_schema, schema, schema_editor.dump())
            editor.set_value(("schema",), schema.name)
    comments = CommentIndex(editor.dump())
    if is_schema_chosen:
        comments.replace_inline_comment(("schema",), USER_COMMENT)
    rules = Document(draft.rules.value, previous.rules.text if previous else "", rules_path.name, rules_path)
    rules = edit_document(rules, f"{UNCONFIRMED_COMMENT}\n{comments.dump()}")
    return Configuration(rules, schema, read_pair_decisions(rules_path))


def edit_configuration(inputs: Inputs, edit: ReadingEdit) -> Configuration:
    """Return the configuration of `inputs` with `edit`. A changed schema is saved beside the rule file."""
    configuration = inputs.configuration
    editor = ReadingEditor(inputs.load())
    if edit.study or edit.specimen:
        set_key_columns(editor, edit.study, edit.specimen)
    if edit.missing is not None:
        editor.rules.update_entry(("missing",), edit.missing)
    if edit.column:
        editor.edit_column(edit.column)
    if edit.rule_fix:
        editor.merge_rules(construct_data(compose_yaml(edit.rule_fix, "The fix"), "The fix")[0])
    schema = configuration.schema
    _, schema_text = editor.dump()
    if schema_text != schema.text:
        assert configuration.rules.path
        schema = _create_own_schema(configuration.rules.path, schema, schema, schema_text)
        editor.rules.set_value(("schema",), schema.name)
    rules: Document[Rules] = edit_document(configuration.rules, editor.dump()[0])
    return migrate_configuration(inputs, editor.loaded, replace(configuration, rules=rules, schema=schema))


def _create_own_schema(
    rules_path: Path, current: Document[Schema] | None, template: Document[Schema], text: str
) -> Document[Schema]:
    """Return the schema `text` at a path that belongs to `rules_path`.

    The `current` schema is replaced only if it is there, since other rule files may share any other.
    """
    path = get_companion_path(rules_path, "schema")
    own_name = re.compile(rf"{re.escape(path.stem)}(\.new\d*)?\.yaml")
    if current and current.path == path.with_name(current.name) and own_name.fullmatch(current.name):
        return validate_schema(edit_document(current, text))
    if path.exists():
        path = next(generate_alternative_paths(path, "new"))
    return validate_schema(edit_document(Document(template.value, "", path.name, path), text))
