"""Edits of how a source is read: the settings of its columns, in the rule file and in the schema."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from frpcurate.config import units
from frpcurate.config.files import list_bundled_files, load_schema
from frpcurate.config.rules import ColumnRule
from frpcurate.config.schema import Column, Schema
from frpcurate.config.yaml_lines import CommentIndex
from frpcurate.config.yaml_parsing import KeyPath
from frpcurate.config.yaml_writer import YamlEditor
from frpcurate.curation.answers.model import AnswerError
from frpcurate.curation.loading import LoadedSource
from frpcurate.curation.reconciliation.values import parse_number
from frpcurate.curation.table import Table

type Role = Literal["input", "target", "result", "other"]

# Replaces a draft's evidence, which no longer describes an entry that the user changed.
USER_COMMENT = "set in the review"
# A column with more distinct values than this is no category.
MAX_LEVEL_COUNT = 40
_NUMBER_KEYS = ("unit", "possible", "usual", "monotone")


@dataclass(frozen=True)
class ColumnEdit:
    """New settings for the column `name`. A setting that is None stays as it is."""

    name: str
    reference: str | None = None
    """The header or letter of the source's column to read."""
    unit: str | None = None
    role: Role | None = None
    required: bool | None = None
    missing: tuple[str, ...] | None = None
    codes: Mapping[str, str | None] | None = None


def get_bundled_name(schema: Schema) -> str:
    """Return the name of the bundled schema that `schema` is or was copied from, or else an empty string."""
    return schema.name if schema.title and schema.name in list_bundled_files("schemas") else ""


def is_required_column_absent(table: Table, name: str) -> bool:
    """Return whether the bundled original of the schema requires the column `name`, which `table` lacks."""
    origin = table.origins[name]
    if origin.header or origin.formula or not (bundled_name := get_bundled_name(table.schema)):
        return False
    column = load_schema(bundled_name).columns.get(name)
    return bool(column and column.required and table.frame[name].isna().all())


class ReadingEditor:
    """An editor of the rules and the schema that `loaded` was read with. It keeps their comments."""

    def __init__(self, loaded: LoadedSource) -> None:
        self.loaded = loaded
        self.rules = YamlEditor(loaded.rules.text)
        self.schema = YamlEditor(loaded.schema.text)
        self._table = loaded.reconciled.table
        self._original_schema_text = self.schema.dump()
        self._edited_rule_paths: list[KeyPath] = []
        self._edited_schema_paths: list[KeyPath] = []

    @property
    def has_bundled_columns(self) -> bool:
        """Return whether the schema is a bundled one or a copy of one, whose units and levels are fixed."""
        return bool(get_bundled_name(self._table.schema))

    def edit_column(self, edit: ColumnEdit) -> None:
        """Apply `edit`, or raise an `AnswerError`."""
        name = edit.name
        if name not in self._table.columns:
            raise AnswerError(f"The table has no column {name!r}.")
        if edit.reference is not None:
            self._set_rule(name, "formula", None)
            self._set_rule(name, "from", edit.reference)
            if is_required_column_absent(self._table, name):
                self.schema.update_entry(("columns", name, "required"), None)
        if edit.role is not None:
            self._set_role(name, edit.role)
        if edit.required is not None:
            self._add_to_schema(name)
            self.schema.update_entry(("columns", name, "required"), None if edit.required else False)
        if edit.unit is not None:
            self._set_unit(name, edit.unit)
        if edit.missing is not None:
            self._set_rule(name, "missing", edit.missing)
        if edit.codes is not None:
            self._set_codes(name, edit.codes)

    def merge_rules(self, fragment: Mapping[str, Any], prefix: KeyPath = ()) -> None:
        """Merge `fragment`, the part of a rule file under `prefix`, into the rules. Lists are extended."""
        for key, value in fragment.items():
            if isinstance(value, Mapping):
                self.merge_rules(value, (*prefix, key))
            elif isinstance(value, list):
                self.rules.append_items((*prefix, key), value)
            else:
                self.rules.set_value((*prefix, key), value)

    def mark_edited(self, key_path: KeyPath) -> None:
        """Record that the user set the entry of the rules at `key_path`."""
        self._edited_rule_paths.append(key_path)

    def dump(self) -> tuple[str, str]:
        """Return the texts of the rules and of the schema. An unchanged schema keeps its text."""
        rules_text = replace_evidence(self.rules.dump(), self._edited_rule_paths)
        schema_text = self.schema.dump()
        if schema_text == self._original_schema_text:
            return rules_text, self.loaded.schema.text
        return rules_text, replace_evidence(schema_text, self._edited_schema_paths)

    def _set_rule(self, name: str, key: str, value: object) -> None:
        if name not in (self.rules.data.get("columns") or {}):
            self.rules.set_value(("columns", name), {"from": self._table.origins[name].header or name})
        self.rules.update_entry(("columns", name, key), value)
        self.mark_edited(("columns", name))

    def _add_to_schema(self, name: str) -> None:
        """Define the column `name` in the schema, with the role `other`, unless it is there."""
        if name in self.schema.data["columns"]:
            return
        values = self._table.frame[name]
        definition: dict[str, object] = {"role": "other"}
        if not self._table.is_number(name):
            levels = sorted(values.dropna().unique())
            definition |= {"levels": levels} if len(levels) <= MAX_LEVEL_COUNT else {"type": "text"}
        elif unit := self._table.origins[name].unit:
            definition["unit"] = unit
        if values.hasnans:
            definition["required"] = False
        self.schema.set_value(("columns", name), definition)

    def _set_role(self, name: str, role: Role) -> None:
        self._add_to_schema(name)
        old_target = self._table.schema.target
        if (role == "target") != (name == old_target):
            if self.has_bundled_columns:
                # The design equations predict the old target.
                self.schema.update_entry(("model",), None)
            if role == "target" and old_target:
                self.schema.set_value(("columns", old_target, "role"), "result")
                self._edited_schema_paths.append(("columns", old_target))
        if role == "target" and self._table.is_number(name) and self._table.frame[name].min() < 0:
            self.schema.set_value(("model", "transform"), "none")
        if role != "input":
            self.schema.update_entry(("model", "covariates", name), None)
        self.schema.update_entry(("columns", name, "role"), None if role == "input" else role)
        self._edited_schema_paths.append(("columns", name))

    def _set_unit(self, name: str, text: str) -> None:
        """Set the source's unit of the column `name`. It overrules a unit that the header states."""
        if text and (message := units.validate_unit(text)):
            raise AnswerError(f"The unit of {name}: {message}")
        unit = units.normalize_unit(text) if text else None
        origin = self._table.origins[name]
        header_units = units.split_header(origin.header, origin.unit).units
        is_header_wrong = (
            unit and header_units and not any(units.is_equivalent(unit, u) for u in header_units)
        )
        self._set_rule(name, "guessed_unit", None)
        self._set_rule(name, "unit", unit)
        self._set_rule(name, "wrong_header_unit", header_units[0] if is_header_wrong else None)
        schema_unit = self._table.schema.columns.get(name, Column()).unit
        is_convertible = schema_unit and (not unit or units.is_convertible(unit, schema_unit))
        if name in self.schema.data["columns"] and not (is_convertible or self.has_bundled_columns):
            for key in ("possible", "usual") if schema_unit else ():
                self.schema.update_entry(("columns", name, key), None)
            self.schema.update_entry(("columns", name, "unit"), unit)

    def _set_codes(self, name: str, codes: Mapping[str, str | None]) -> None:
        """Set the `codes` of the column `name`, and add their meanings to the levels of the user's schema."""
        old_codes = self.loaded.rules.value.columns.get(name, ColumnRule()).codes
        self._set_rule(name, "codes", dict(codes))
        column = self._table.schema.columns.get(name)
        if column is None or self.has_bundled_columns or column.type == "text":
            return
        meanings = [meaning for meaning in codes.values() if meaning]
        if column.is_number and not any(np.isnan(parse_number(meaning)) for meaning in meanings):
            return
        # The source's own values are levels, unless a code translates them.
        values = self._table.raw_text[name].dropna().unique() if column.is_number else old_codes
        levels = [level for level in (*column.levels, *values) if level not in codes]
        if column.is_number:
            for key in (*_NUMBER_KEYS, "type"):
                self.schema.update_entry(("columns", name, key), None)
            self._set_rule(name, "unit", None)
        self._edited_schema_paths.append(("columns", name))
        spellings = {level: column.levels.get(level, ()) for level in (*levels, *meanings)}
        self.schema.set_value(
            ("columns", name, "levels"), spellings if any(spellings.values()) else list(spellings)
        )


def replace_evidence(text: str, key_paths: list[KeyPath]) -> str:
    """Return the YAML `text` with `USER_COMMENT` beside the entries at `key_paths`."""
    comments = CommentIndex(text)
    for key_path in dict.fromkeys(key_paths):
        comments.replace_inline_comment(key_path, USER_COMMENT)
    return comments.dump()
