"""Resolve the column references of a rule file against the headers of one table."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from frpcurate.config.fields import ConfigErrorDetail
from frpcurate.config.rules import ColumnRule, KeyRule, Rules, TableRule
from frpcurate.config.schema import KEY_COLUMNS, RESERVED_COLUMNS, Schema
from frpcurate.core.arrays import IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.reconciliation.extent import TableRuleError
from frpcurate.curation.reconciliation.header_matching import match_columns_by_name
from frpcurate.readers.headers import Headers

type KeyPath = tuple[str | int, ...]


class ColumnReference(NamedTuple):
    """The `text` at `key_path` of a rule file, which reads `column` as `name` ("" if it is ignored)."""

    name: str
    text: str
    column: int
    key_path: KeyPath


def get_references(rules: Rules, schema: Schema, table_rule: TableRule) -> dict[str, tuple[str, ...]]:
    """Return the headers or letters under which each column is read from the table of `table_rule`."""
    column_rules = _get_column_rules(rules)
    derived_names = {name for name, rule in rules.columns.items() if rule.formula} | set(table_rule.set)
    references = {}
    for name in (*schema.columns, *rules.columns, *table_rule.from_):
        if name not in derived_names:
            declared = column_rules[name].from_ if name in column_rules else ()
            references[name] = declared or (name,)
    return references | dict(table_rule.from_)


def find_ignored_columns(headers: Headers, reference: str) -> list[int]:
    """Return the columns that `reference` names under `ignore`. A sheet may have none, or several."""
    try:
        return [headers.find_column(reference)]
    except FrpcurateError:
        return headers.find_columns_by_name(reference)


def _get_column_rules(rules: Rules) -> dict[str, KeyRule | ColumnRule]:
    return {"study": rules.study, "specimen": rules.specimen, **rules.columns}


class ColumnResolver:
    """Finds in `headers` the columns of the table at `table_index` of `rules`, and appends to `errors`."""

    def __init__(
        self,
        headers: Headers,
        rules: Rules,
        table_index: int,
        schema: Schema,
        errors: list[ConfigErrorDetail],
    ) -> None:
        self.headers = headers
        self.rules = rules
        self.table_index = table_index
        self.table_rule = rules.table[table_index]
        self.schema = schema
        self.errors = errors
        self.columns: dict[str, tuple[int, ...]] = {}
        self.unit_columns: dict[str, int] = {}
        self.references: list[ColumnReference] = []
        self._claimed_columns: set[int] = set()

    def resolve_listed_columns(self) -> None:
        """Find the columns that the rules or the schema mention: by `from` first, and then by name."""
        names_without_from = []
        for name, texts in get_references(self.rules, self.schema, self.table_rule).items():
            if key_path := self._get_from_key_path(name):
                self._resolve_column(name, texts, key_path)
            else:
                names_without_from.append(name)
        ignored = [
            ColumnReference("", text, column, ("ignore",))
            for text in self.rules.ignore
            for column in find_ignored_columns(self.headers, text)
        ]
        for name, rule in self.rules.columns.items():
            is_absent = self.columns.get(name) == ()
            if rule.unit_from and not is_absent:
                for _, column in self._find_columns([rule.unit_from], ("columns", name, "unit_from")):
                    self.unit_columns[name] = column
        self._claimed_columns.update(reference.column for reference in (*ignored, *self.references))
        self._claimed_columns.update(self.unit_columns.values())
        matches = match_columns_by_name(self.headers, names_without_from, self._claimed_columns, self.schema)
        for name, columns in matches.items():
            if len(columns) == 1:
                self.columns[name] = columns
            else:
                self._resolve_column(name, [name], ("columns", name))
            self._claimed_columns.update(columns)
        self.references += ignored

    def resolve_key_columns(self) -> tuple[int, ...]:
        """Return the columns that identify a specimen under `members`."""
        if self.table_rule.identify_by or not self.table_rule.members:
            key_path = ("table", self.table_index, "identify_by")
            return tuple(column for _, column in self._find_columns(self.table_rule.identify_by, key_path))
        if not self.columns.get("specimen"):
            raise TableRuleError("members", "no column holds the labels. Name columns under `identify_by`.")
        return self.columns["specimen"]

    def add_unlisted_columns(self, rows: IndexArray) -> tuple[int, ...]:
        """Name each unclaimed column that has a cell in `rows` after its header. Return those columns."""
        headers = {
            column: self.headers.get_text(column)
            for column in self.headers.lines
            if column not in self._claimed_columns and self.headers.grid.is_filled[rows, column].any()
        }
        header_counts = Counter(headers.values())
        used_names = {*RESERVED_COLUMNS, *self.schema.columns, *self.rules.columns, *self.columns}
        for column, header in headers.items():
            location = self.headers.grid.describe_column(column)
            if not header:
                name = location
            elif header in used_names or header_counts[header] > 1:
                name = f"{header} ({location})"
            else:
                name = header
            self.columns[name] = (column,)
        return tuple(headers)

    def _get_from_key_path(self, name: str) -> KeyPath | None:
        """Return the key path of the `from` that locates `name` in this table, or None if there is none."""
        if name in self.table_rule.from_:
            return ("table", self.table_index, "from", name)
        rule = _get_column_rules(self.rules).get(name)
        if not rule or not rule.from_:
            return None
        return (name, "from") if name in KEY_COLUMNS else ("columns", name, "from")

    def _resolve_column(self, name: str, texts: Iterable[str], key_path: KeyPath) -> None:
        matches = self._find_columns(texts, key_path)
        self.columns[name] = tuple(column for _, column in matches)
        self.references += [ColumnReference(name, text, column, key_path) for text, column in matches]

    def _find_columns(self, texts: Iterable[str], key_path: KeyPath) -> list[tuple[str, int]]:
        """Return each of `texts` with its column. Record an error at `key_path` for one that has none."""
        prefix = f"on sheet {self.headers.grid.sheet!r}, " if len(self.rules.table) > 1 else ""
        matches = []
        for text in texts:
            try:
                matches.append((text, self.headers.find_column(text)))
            except FrpcurateError as error:
                self.errors.append(ConfigErrorDetail(key_path, f"{prefix}{error}"))
        return matches
