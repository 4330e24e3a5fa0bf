"""An audit together with what only its stored form records."""

from dataclasses import dataclass, fields, replace

from frpcurate.config.documents import Document, parse_document
from frpcurate.config.migration import migrate_format_1_document
from frpcurate.config.rules import Rules
from frpcurate.config.schema import Schema
from frpcurate.curation.pipeline import Audit

AUDIT_FORMAT = 2
"""The format of a new `audit.json`. It also versions the expressions in the schema and rule file."""


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredAudit(Audit):
    """An audit that was loaded from a directory, or prepared for one."""

    format_version: int = AUDIT_FORMAT
    """The format in which the audit was first stored. Saving it again keeps that format."""
    is_redacted: bool = False
    """Whether the values of the excluded rows were removed."""

    @classmethod
    def from_audit(cls, audit: Audit) -> StoredAudit:
        """Return `audit` as a `StoredAudit`, in the current format unless it already is one."""
        if isinstance(audit, StoredAudit):
            return audit
        return cls(**{field.name: getattr(audit, field.name) for field in fields(Audit)})


def get_format_version(audit: Audit) -> int:
    """Return the format in which `audit` was first stored, or the current one if it never was."""
    return StoredAudit.from_audit(audit).format_version


def copy_format_version(source: Audit, destination: Audit) -> StoredAudit:
    """Return `destination` with the format version of `source`."""
    return replace(StoredAudit.from_audit(destination), format_version=get_format_version(source))


def migrate_schema(schema: Document[Schema], format_version: int) -> Document[Schema]:
    """Return `schema`, which was stored in `format_version`, with its expressions in the current format."""
    if format_version == AUDIT_FORMAT:
        return schema
    return parse_document(migrate_format_1_document(schema.text), Schema, schema.name)


def parse_stored_schema(audit: Audit) -> Document[Schema]:
    """Return the schema file of `audit`, with its expressions in the current format."""
    return migrate_schema(parse_document(audit.schema_text, Schema, "schema.yaml"), get_format_version(audit))


def parse_stored_rules(audit: Audit) -> Document[Rules]:
    """Return the rule file of `audit`, with its expressions in the current format."""
    text = audit.rules_text
    if get_format_version(audit) < AUDIT_FORMAT:
        text = migrate_format_1_document(text, list(audit.table.frame.select_dtypes(exclude="number")))
    return parse_document(text, Rules, "rules.yaml")


def is_redacted(audit: Audit) -> bool:
    """Return whether the values of the rows that `audit` excludes were removed."""
    return StoredAudit.from_audit(audit).is_redacted
