"""Certified data: the only kind that is modelled, merged or published."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn, Self

import pandas as pd

from frpcurate.config.schema import Schema
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.certification.certificate import Certificate, issue_certificate
from frpcurate.curation.certification.identity_attributes import record_identity_attributes
from frpcurate.curation.certification.stored_audit import copy_format_version
from frpcurate.curation.findings.frame import create_empty_findings
from frpcurate.curation.pipeline import Audit, Provenance
from frpcurate.curation.reconciliation.ledger import Ledger
from frpcurate.curation.table import Table
from frpcurate.curation.validation.requirements import check_requirements
from frpcurate.storage.hashes import hash_text

# A `NotCertifiedError` quotes this many findings; its `findings` attribute has them all.
MAX_ERRORS_IN_MESSAGE = 5
IDENTIFIER_COLUMNS = ("sheet", "row", "study", "specimen")


class NotCertifiedError(FrpcurateError):
    """The data cannot be certified.

    Attributes
    ----------
    findings : pandas.DataFrame
        The errors that block certification.
    """

    def __init__(self, message: str, findings: pd.DataFrame | None = None) -> None:
        super().__init__(message)
        self.findings = create_empty_findings() if findings is None else findings


class CertifiedData:
    """The rows that passed an audit. It is immutable, and returns copies of its frames."""

    _audit: Audit
    _table: pd.DataFrame
    certificate: Certificate
    """The record of the hashes, checks and warnings, as stored in `certificate.json`."""
    parts: tuple[CertifiedData, ...]
    """For a merge, the sources that it was made from."""
    input_paths: tuple[Path, ...]
    """The files and directories that it was read from, which no result computed from it may replace."""

    def __init__(self) -> None:
        raise TypeError("Certified data comes from `audit(...).certify()` or `load(directory)`.")

    @classmethod
    def _create(
        cls,
        audit: Audit,
        table: pd.DataFrame,
        certificate: Certificate,
        parts: Sequence[CertifiedData] = (),
        input_paths: Iterable[Path] = (),
    ) -> Self:
        """Create an instance without any check. Only this package calls it."""
        record_identity_attributes(table, audit, [part._table for part in parts])
        instance = object.__new__(cls)
        instance.__dict__.update(
            _audit=audit,
            _table=table,
            certificate=certificate,
            parts=tuple(parts),
            input_paths=tuple(input_paths),
        )
        return instance

    @classmethod
    def from_certified(cls, data: CertifiedData, extra_input_paths: Iterable[Path] = ()) -> Self:
        """Return `data` as an instance of this class, with `extra_input_paths` added to its inputs."""
        input_paths = (*data.input_paths, *extra_input_paths)
        return cls._create(data._audit, data._table, data.certificate, data.parts, input_paths)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(
            "Certified data cannot be changed. Put a decision in the rule file, and audit again."
        )

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        label = "synthetic " if self.synthetic else ""
        return f"<Certified {self.name!r}: {len(self):,} {label}specimens of schema {self.schema.name!r}>"

    @property
    def table(self) -> pd.DataFrame:
        """The certified rows, with `sheet`, `row`, `study`, `specimen` and `group` before the values."""
        return self._table.copy()

    @property
    def audit(self) -> Audit:
        """The audit that the data passed. Its table also has the rows that were set aside."""
        return self._audit

    @property
    def name(self) -> str:
        """The name of the database."""
        return self._audit.source.name

    @property
    def schema(self) -> Schema:
        """The schema that every row meets."""
        return self._audit.schema

    @property
    def synthetic(self) -> bool:
        """Whether the data is generated, and describes no real test."""
        return self._audit.source.synthetic

    @property
    def findings(self) -> pd.DataFrame:
        """The findings of the audit, one row for each cell."""
        return self._audit.findings.copy()

    @property
    def ledger(self) -> pd.DataFrame:
        """One row for each value that a rule changed."""
        return self._audit.ledger.copy()

    @property
    def set_aside(self) -> pd.DataFrame:
        """The excluded and quarantined rows, each with its reason."""
        return self._audit.list_set_aside_rows()

    @property
    def transcription_error(self) -> Mapping[str, Mapping[str, float]]:
        """For a merge, how far each column's two transcriptions differ, on the `log` and `linear` scales."""
        errors: Mapping[str, Mapping[str, float]] = self.certificate.get("transcription_error", frozendict())
        return errors


def collect_input_paths(sources: Iterable[CertifiedData]) -> tuple[Path, ...]:
    """Return the paths that any of `sources` was read from."""
    return tuple(path for source in sources for path in source.input_paths)


def certify(
    audit: Audit, quarantine: bool = False, parts: Sequence[CertifiedData] = (), **extra_entries: object
) -> CertifiedData:
    """Certify the valid rows of `audit`, or raise `NotCertifiedError` with the findings that block it.

    With `quarantine`, a row that has an error is set aside instead. `parts` are the sources of a merge,
    and `extra_entries` go into the certificate.
    """
    name = audit.source.name
    blocking_errors = audit.get_blocking_errors(quarantine)
    if len(blocking_errors):
        raise NotCertifiedError(_describe_blocking_errors(audit, blocking_errors), blocking_errors)
    if audit.inferred:
        raise NotCertifiedError(
            f"{name} was read with inferred rules. Save the audit, check its rules.yaml, and "
            "audit again with those rules."
        )
    if not audit.is_valid.any():
        raise NotCertifiedError(f"The rules set every row of {name} aside, so there is nothing to certify.")
    table = select_certified_rows(audit)
    certificate = issue_certificate(audit, table, **extra_entries)
    return CertifiedData._create(audit, table, certificate, parts, collect_input_paths(parts))


def _describe_blocking_errors(audit: Audit, errors: pd.DataFrame) -> str:
    headline = f"{audit.source.name} has {len(errors):,} errors."
    if audit.get_blocking_errors(quarantine=True).empty:
        headline += " Correct them, or set their rows aside with quarantine."
    first_errors = errors.head(MAX_ERRORS_IN_MESSAGE).itertuples()
    lines = [f"{error.cell} {error.message}".strip() for error in first_errors]
    return "\n  ".join([headline, *lines])


def select_certified_rows(audit: Audit) -> pd.DataFrame:
    """Return the rows of `audit` that are not set aside, with the column `group`."""
    table = audit.table.frame.copy(deep=False)
    table.insert(len(IDENTIFIER_COLUMNS), "group", audit.rows["group"])
    return table[audit.is_valid].reset_index(drop=True)


def certify_merge(
    frame: pd.DataFrame,
    name: str,
    sources: Sequence[CertifiedData],
    ledger: pd.DataFrame | None = None,
    references: Mapping[str, str] = frozendict(),
    **extra_entries: object,
) -> CertifiedData:
    """Certify `frame`, whose rows come from certified `sources` of one schema, as the database `name`.

    `frame` has `sheet`, `row`, `study`, `specimen`, `group` and the value columns. `ledger` lists what the
    merge changed, `references` has each study's full reference, and `extra_entries` go into the certificate.
    Identities are not checked again, because only each source knows the resolution of its values.
    """
    first_audit = sources[0].audit
    schema = first_audit.schema
    frame = frame.reset_index(drop=True)
    column_order = dict.fromkeys([*IDENTIFIER_COLUMNS, *schema.columns, *frame.columns.drop("group")])
    values = frame[list(column_order)]
    schema_without_identities = schema.model_copy(update={"identities": ()})
    violations, check_summaries = check_requirements(Table.from_frame(values, schema_without_identities))
    if errors := [violation for violation in violations if violation.severity == "error"]:
        raise NotCertifiedError(f"The merged table breaks its schema. {errors[0].summary}")
    audit = Audit(
        source=_merge_provenance(name, sources),
        table=Table.from_frame(values, schema),
        ledger=Ledger(values).to_frame() if ledger is None else ledger,
        findings=create_empty_findings(),
        check_summaries=tuple(check_summaries),
        rows=frame[["group"]].assign(excluded=pd.Series(dtype="str"), error=pd.Series(dtype="str")),
        schema_text=first_audit.schema_text,
        rules_text="",
        references=frozendict(references),
    )
    # The schema text is that of the first source, so its expressions keep that source's format.
    audit = copy_format_version(first_audit, audit)
    source_certificates = [source.certificate for source in sources]
    return certify(audit, False, sources, sources=source_certificates, **extra_entries)


def _merge_provenance(name: str, sources: Sequence[CertifiedData]) -> Provenance:
    provenances = [source.audit.source for source in sources]
    return Provenance(
        name=name,
        file=" + ".join(provenance.file for provenance in provenances),
        sha256=hash_text("".join(source.certificate["result"]["sha256"] for source in sources)),
        citation="; ".join(provenance.citation for provenance in provenances if provenance.citation),
        synthetic=any(provenance.synthetic for provenance in provenances),
    )
