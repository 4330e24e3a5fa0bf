"""Changes of a reading that need a new draft: of its sheets, header, schema, or study or label column."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from frpcurate.config.documents import Document
from frpcurate.config.files import load_schema
from frpcurate.config.rules import Rules
from frpcurate.config.schema import KEY_COLUMNS, Schema
from frpcurate.config.yaml_lines import CommentIndex
from frpcurate.config.yaml_parsing import KeyPath
from frpcurate.config.yaml_writer import YamlEditor, serialize_config
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.answers.migration import find_same_column
from frpcurate.curation.answers.model import AnswerError
from frpcurate.curation.answers.reading import USER_COMMENT, ReadingEditor, replace_evidence
from frpcurate.curation.inference.drafting import draft_rules
from frpcurate.curation.inference.drafting.draft import Draft
from frpcurate.curation.loading import LoadedSource
from frpcurate.curation.options import ReadOptions
from frpcurate.curation.reconciliation.reconciler import reconcile
from frpcurate.readers.addresses import strip_panel_suffix
from frpcurate.readers.grid import Source

# Joins the references to several columns in an option, as in `Author+Year`.
REFERENCE_SEPARATOR = "+"
# The choice of a schema that is drafted from the source's columns, even if a bundled one fits.
DRAFTED_SCHEMA = "drafted"
# The start of the comment on a formula that a draft wrote.
_DRAFTED_FORMULA = "computed from"
# The keys of a `table` entry that give its rows their study.
_STUDY_KEYS = ("members", "identify_by", "studies", "study", "study_in_label")
# The sections of a rule file that do not depend on its sheets, and the settings of a column that do not.
_KEPT_SECTIONS = ("source", "papers", "replicates", "decisions")
_KEPT_COLUMN_KEYS = (
    "unit",
    "wrong_header_unit",
    "missing",
    "codes",
    "fill",
    "bounds",
    "ranges",
    "uncertainties",
)


def list_sheets(loaded: LoadedSource) -> tuple[str, ...]:
    """Return the names of the sheets that the table of `loaded` is read from."""
    return tuple(dict.fromkeys(strip_panel_suffix(region.grid.sheet) for region in loaded.reconciled.regions))


def get_header_rows(loaded: LoadedSource) -> dict[str, range]:
    """Return the zero-based rows of the first header on each sheet of `loaded` that is not transposed."""
    regions = [region for region in reversed(loaded.reconciled.regions) if not region.grid.is_transposed]
    return {strip_panel_suffix(region.grid.sheet): region.header_rows for region in regions}


def set_key_columns(editor: ReadingEditor, study: str | None, specimen: str | None) -> None:
    """Make `editor` read the study and the label from those columns. One that is None stays as it is."""
    loaded = editor.loaded
    rules = loaded.rules.value
    options = ReadOptions(
        sheets=tuple(filter(None, list_sheets(loaded))),
        study=study or REFERENCE_SEPARATOR.join(rules.study.from_) or None,
        specimen=specimen or REFERENCE_SEPARATOR.join(rules.specimen.from_) or None,
    )
    draft = draft_rules(loaded.source, None, None, options, header_rows=get_header_rows(loaded)).rules.value
    if len(draft.table) != len(rules.table):
        raise AnswerError(
            f"A draft finds {len(draft.table)} tables, and the rule file has {len(rules.table)}. "
            "Change `study` or `specimen` in the rule file."
        )
    changed_keys = [key for key, reference in zip(KEY_COLUMNS, (study, specimen), strict=True) if reference]
    for index, (old_table, new_table) in enumerate(zip(rules.table, draft.table, strict=True)):
        table_path = _get_table_path(editor, index)
        new_fields = serialize_config(new_table)
        if study:
            for key in _STUDY_KEYS:
                editor.rules.update_entry((*table_path, key), new_fields.get(key))
        elif old_table.members and not old_table.identify_by:
            # `members` lists the old labels, and may have been corrected, so it is kept.
            old_references = old_table.from_.get("specimen", rules.specimen.from_)
            editor.rules.update_entry((*table_path, "identify_by"), old_references)
        for key in changed_keys:
            # An empty list says that this table lacks the column.
            if key in new_table.from_:
                editor.rules.set_value((*table_path, "from", key), new_fields["from"][key])
            else:
                editor.rules.update_entry((*table_path, "from", key), None)
    for key in changed_keys:
        editor.rules.set_value((key,), getattr(draft, key))
        editor.mark_edited((key,))
        _remove_value_columns(editor, getattr(draft, key).from_)


def _get_table_path(editor: ReadingEditor, index: int) -> KeyPath:
    """Return the key path of the table at `index`. A single table need not be in a list."""
    return ("table", index) if isinstance(editor.rules.data.get("table"), list) else ("table",)


def _remove_value_columns(editor: ReadingEditor, references: Sequence[str]) -> None:
    """Remove the rules and definitions of the value columns at `references`, which are now a key."""
    reconciled = editor.loaded.reconciled
    names = set()
    for region, reference in product(reconciled.regions, references):
        # A table may lack this key, or have another header for it.
        with suppress(FrpcurateError):
            key_index = region.headers.find_column(reference)
            names |= {name for name, indices in region.columns.items() if key_index in indices}
    schema = reconciled.table.schema
    for name in sorted(names - set(KEY_COLUMNS)):
        if name == schema.target or (editor.has_bundled_columns and name in schema.columns):
            raise AnswerError(f"That column holds {name}, which the schema needs. Choose another column.")
        editor.rules.update_entry(("columns", name), None)
        editor.schema.update_entry(("columns", name), None)
        for index in range(len(reconciled.regions)):
            editor.rules.update_entry((*_get_table_path(editor, index), "from", name), None)


def draft_with_keys(
    source: Source,
    options: ReadOptions,
    old_rules: Rules | None,
    header_rows: Mapping[str, range],
    schema_name: str | None,
) -> Draft:
    """Draft the rules for `source`, with the study and label columns of `old_rules` if it still has them.

    `schema_name` is that of a bundled schema, `DRAFTED_SCHEMA`, or None to recognize one.
    """
    schema = load_schema(schema_name) if schema_name and schema_name != DRAFTED_SCHEMA else None
    create_draft = partial(
        draft_rules, source, schema, schema_name, header_rows=header_rows, recognize_schema=not schema_name
    )
    draft = create_draft(options)
    for key in KEY_COLUMNS if old_rules else ():
        references = getattr(old_rules, key).from_
        if references and references != getattr(draft.rules.value, key).from_:
            with suppress(FrpcurateError):
                changes: dict[str, Any] = {key: REFERENCE_SEPARATOR.join(references)}
                draft = create_draft(replace(options, **changes))
                options = replace(options, **changes)
    return draft


def match_column_names(old_rules: Rules, loaded: LoadedSource | None, draft: Draft) -> dict[str, str]:
    """Map the name of each column of `old_rules` to the name under which `draft` reads the same cells.

    `loaded` is the source under `old_rules`. If they no longer fit it, columns are matched by header.
    """
    new_columns = draft.rules.value.columns
    if loaded is None:
        names = {rule.from_: name for name, rule in new_columns.items() if rule.from_}
        return {name: names[rule.from_] for name, rule in old_rules.columns.items() if rule.from_ in names}
    schema = draft.schema.value if draft.schema else load_schema(draft.rules.value.schema_name)
    reconciled = reconcile(loaded.source, draft.rules, schema, schema.columns)
    new_names = {name: find_same_column(loaded.reconciled, reconciled, name) for name in old_rules.columns}
    return {name: new_name for name, new_name in new_names.items() if new_name and new_name in new_columns}


def carry_over_rules(
    old_document: Document[Rules], draft: Draft, new_names: Mapping[str, str], *, has_same_schema: bool
) -> str:
    """Return the rules of `draft` with the decisions of `old_document`, and its settings for the columns.

    `new_names` is the result of `match_column_names`. Codes, formulas and the user's choices of columns
    refer to one schema, so they are kept only if `has_same_schema`.
    """
    old_rules = old_document.value
    new_rules = draft.rules.value
    editor = YamlEditor(draft.rules.text)
    old_sections = serialize_config(old_rules)
    old_comments = CommentIndex(old_document.text)
    edited_paths: list[KeyPath] = []
    for name, old_rule in old_rules.columns.items():
        comment = old_comments.get_inline_comment(("columns", name))
        if old_rule.formula:
            if has_same_schema and name not in new_rules.columns and not comment.startswith(_DRAFTED_FORMULA):
                editor.set_value(("columns", name), old_rule)
            continue
        if name not in new_names or (new_rule := new_rules.columns[new_names[name]]).unit_from:
            continue
        key_path = ("columns", new_names[name])
        old_settings = old_sections["columns"][name]
        is_chosen = comment == USER_COMMENT or name in draft.missing_columns
        if is_chosen and has_same_schema and not draft.schema and name != new_names[name]:
            key_path = ("columns", name)
            editor.set_value(key_path, {"from": serialize_config(new_rule)["from"]})
        for key in _KEPT_COLUMN_KEYS:
            if key in old_settings and (has_same_schema or key != "codes"):
                editor.set_value((*key_path, key), old_settings[key])
        if old_rule.unit:
            editor.update_entry((*key_path, "guessed_unit"), None)
        if comment == USER_COMMENT:
            edited_paths.append(key_path)
    editor.update_entry(("study", "aliases"), new_rules.study.aliases | old_rules.study.aliases)
    editor.update_entry(("missing",), list(dict.fromkeys([*new_rules.missing, *old_rules.missing])))
    if new_reconcile_rules := [rule for rule in old_rules.reconcile if rule not in new_rules.reconcile]:
        editor.append_items(("reconcile",), new_reconcile_rules)
    for key in _KEPT_SECTIONS:
        if old_sections.get(key):
            editor.set_value((key,), old_sections[key])
    return replace_evidence(editor.dump(), edited_paths)


def carry_over_schema(old_schema: Schema, draft: Document[Schema], new_names: Mapping[str, str]) -> str:
    """Return the text of `draft` with the definitions of `old_schema`, under their `new_names`."""
    editor = YamlEditor(draft.text)
    old_columns = {new_names.get(name, name): column for name, column in old_schema.columns.items()}
    keeps_target = new_names.get(old_schema.target, old_schema.target) in draft.value.columns
    for name, new_column in draft.value.columns.items():
        old_column = old_columns.get(name)
        if name in KEY_COLUMNS:
            continue
        if old_column is None:
            if keeps_target and new_column.role == "target":
                editor.set_value(("columns", name, "role"), "result")
        elif old_column != new_column and (keeps_target or new_column.role != "target"):
            # Another sheet may add empty cells and levels.
            required = {} if old_column.required and new_column.required else {"required": False}
            definition = serialize_config(old_column) | required
            if old_column.levels:
                definition["levels"] = serialize_config(new_column.levels | old_column.levels)
            editor.set_value(("columns", name), definition)
    return editor.dump()
