"""The files that hold all the state of a review: the rules, their schema, and the decisions on pairs."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from frpcurate.api.review.items import compute_pair_id
from frpcurate.comparison.decisions import ComparisonDecisions
from frpcurate.config.documents import Document, read_document
from frpcurate.config.fields import CONFIG_FORMAT_VERSION
from frpcurate.config.files import read_schema
from frpcurate.config.rules import Rules
from frpcurate.config.schema import Schema
from frpcurate.core.text import decode_config_text
from frpcurate.curation.answers.documents import edit_document
from frpcurate.curation.findings.identifiers import hash_values
from frpcurate.storage.config_files import replace_config_files

# The first line of a rule file that the review drafted. Confirming the reading removes it.
UNCONFIRMED_COMMENT = "# Not confirmed: `frpcurate review` drafted this reading, and does not certify it yet."
_UNCONFIRMED_LINE = re.compile(rf"^{re.escape(UNCONFIRMED_COMMENT)}\r?\n", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Configuration:
    """The `rules`, their `schema`, and the decisions on `pairs` of rows, whose file may not exist yet."""

    rules: Document[Rules]
    schema: Document[Schema]
    pairs: Document[ComparisonDecisions]

    @classmethod
    def read(cls, rules_path: Path) -> Configuration:
        """Read the rule file at `rules_path` and the files that go with it, or raise a `ConfigError`."""
        rules = read_document(rules_path, Rules).raise_for_errors()
        schema = read_schema(rules.value.schema_name, rules_path.parent)
        return cls(drop_nodes(rules), drop_nodes(schema), read_pair_decisions(rules_path))

    @property
    def documents(self) -> tuple[Document[Schema], Document[Rules], Document[ComparisonDecisions]]:
        """Return the documents in the order of writing, so that the rules never name an absent schema."""
        return self.schema, self.rules, self.pairs

    @cached_property
    def is_confirmed(self) -> bool:
        """Return whether the user confirmed the reading, or supplied the rule file."""
        return not _UNCONFIRMED_LINE.search(self.rules.text)

    @cached_property
    def reading_hash(self) -> int:
        """Return a hash of how the source is read, which decisions do not change."""
        return hash_values([self.rules.value.model_dump(exclude={"decisions"}), self.schema.text])

    def confirm(self) -> Configuration:
        """Return this configuration with its reading confirmed."""
        text = _UNCONFIRMED_LINE.sub("", self.rules.text)
        return replace(self, rules=edit_document(self.rules, text, self.rules.value))

    def list_answer_ids(self) -> list[str]:
        """Return the ids of the findings and pairs that the decisions answer."""
        finding_ids = [decision.finding for decision in self.rules.value.decisions if decision.finding]
        return finding_ids + [
            compute_pair_id(pair) for pair in self.pairs.value.pairs if pair.same is not None
        ]

    def has_same_texts(self, other: Configuration) -> bool:
        """Return whether the files of `other` have the same texts as these."""
        return all(
            left.text == right.text for left, right in zip(self.documents, other.documents, strict=True)
        )

    def is_on_disk(self) -> bool:
        """Return whether each file still has the text of this configuration."""
        return all(read_text(document.path) == document.text for document in self.documents)

    def write(self, previous: Configuration | None) -> None:
        """Write the files that differ from `previous`. Raise `StorageError` if one was changed by others."""
        old_texts = {document.path: document.text for document in previous.documents} if previous else {}
        texts = {}
        for document in self.documents:
            assert document.path
            is_present = document.path not in old_texts and read_text(document.path) == document.text
            if not is_present:
                texts[document.path] = (old_texts.get(document.path, ""), document.text)
        replace_config_files(texts)
        if previous and previous.pairs.text and not self.pairs.text and self.pairs.path:
            self.pairs.path.unlink()


def get_companion_path(rules_path: Path, label: str) -> Path:
    """Return the file `label` that goes with `rules_path`: `x.schema.yaml` for `x.rules.yaml`."""
    prefix = f".{rules_path.stem}".removesuffix(".rules")
    return rules_path.with_name(f"{prefix}.{label}.yaml".removeprefix("."))


def read_pair_decisions(rules_path: Path) -> Document[ComparisonDecisions]:
    """Read the decisions file that goes with `rules_path`. One that is absent or empty has no decisions."""
    path = get_companion_path(rules_path, "decisions")
    if read_text(path):
        return drop_nodes(read_document(path, ComparisonDecisions).raise_for_errors())
    return Document(ComparisonDecisions(format=CONFIG_FORMAT_VERSION), "", path.name, path)


def read_text(path: Path | None) -> str:
    """Return the text of the configuration file at `path`, or an empty string if it cannot be read."""
    try:
        return decode_config_text(path.read_bytes()) or "" if path else ""
    except OSError:
        return ""


def drop_nodes[T: BaseModel](document: Document[T]) -> Document[T]:
    """Return `document` without its parsed YAML nodes, which are slow to send to another process."""
    return replace(document, parsed_root=None)
