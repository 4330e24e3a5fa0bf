"""The options that supplement or override a rule file."""

from dataclasses import dataclass

from frpcurate.config.rules import ColumnRule, Rules
from frpcurate.readers.numbers import DecimalMark


@dataclass(frozen=True)
class ReadOptions:
    """`study`, `specimen` and `target` are each a header's text or a column letter."""

    sheets: tuple[str, ...] = ()
    study: str | None = None
    specimen: str | None = None
    target: str | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None

    def get_column_names(self, target: str) -> list[str]:
        """Return the names of the columns that these options locate. `target` is the schema's."""
        references = {"study": self.study, "specimen": self.specimen, target: self.target}
        return [name for name, reference in references.items() if reference]

    def get_reader_settings(self) -> dict[str, str]:
        """Return the keys of a rule file that record `decimal` and `encoding`, where they are set."""
        settings = {"decimal": self.decimal, "encoding": self.encoding}
        return {key: value for key, value in settings.items() if value}

    def override_rules(self, rules: Rules, target: str) -> Rules:
        """Return `rules` with these options applied. `target` is the name of the schema's target."""
        changes: dict[str, object] = {}
        if self.sheets:
            changes["table"] = tuple(
                table.model_copy(update={"sheet": sheet})
                for sheet in self.sheets
                for table in [table for table in rules.table if table.sheet == sheet] or rules.table[:1]
            )
        if self.encoding:
            changes["encoding"] = self.encoding
        for key, reference in (("study", self.study), ("specimen", self.specimen)):
            if reference:
                changes[key] = getattr(rules, key).model_copy(update={"from_": (reference,)})
        if self.target and target:
            rule = rules.columns.get(target, ColumnRule())
            rule = rule.model_copy(update={"from_": (self.target,), "formula": None})
            changes["columns"] = rules.columns | {target: rule}
        return rules.model_copy(update=changes)
