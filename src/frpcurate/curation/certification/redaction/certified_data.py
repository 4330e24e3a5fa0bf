"""A copy of certified data that lists its excluded rows and their reasons, but holds none of their values."""

from dataclasses import replace

import numpy as np
import pandas as pd

from frpcurate.curation.certification.certificate import (
    freeze_record,
    summarize_set_aside_rows,
    summarize_warnings,
)
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.curation.certification.stored_audit import StoredAudit, is_redacted
from frpcurate.curation.pipeline import Audit
from frpcurate.curation.table import Table
lazy from frpcurate.curation.certification.redaction.excluded_rows import ExcludedRows
lazy from frpcurate.curation.certification.redaction.masking import WITHHELD
lazy from frpcurate.curation.certification.redaction.rule_file import redact_rule_file


def redact_excluded_rows(data: CertifiedData) -> CertifiedData:
    """Return `data` without the values of the rows that a decision or rule excludes, in any of its sources.

    The certified rows, and so the certificate's hashes, are unchanged.
    """
    if not has_excluded_values(data):
        return data
    parts = [redact_excluded_rows(part) for part in data.parts]
    audit = data.audit
    certificate = dict(data.certificate)
    if parts:
        certificate["sources"] = [part.certificate for part in parts]
    else:
        audit = _redact_audit(audit)
        certificate["set_aside"] = summarize_set_aside_rows(audit.list_set_aside_rows())
        certificate["warnings"] = summarize_warnings(audit.findings)
    return CertifiedData._create(audit, data.table, freeze_record(certificate), parts, data.input_paths)


def has_excluded_values(data: CertifiedData) -> bool:
    """Return whether `data`, or a source that it was merged from, holds the values of excluded rows."""
    if data.parts:
        return any(map(has_excluded_values, data.parts))
    return not is_redacted(data.audit) and bool(data.audit.rows["excluded"].notna().any())


def find_redacted_sources(data: CertifiedData) -> list[str]:
    """Return the names of the sources of `data` whose excluded rows have already lost their values."""
    if data.parts:
        return [name for part in data.parts for name in find_redacted_sources(part)]
    return [data.name] if is_redacted(data.audit) else []


def _redact_audit(audit: Audit) -> StoredAudit:
    excluded_rows = ExcludedRows(audit)
    ledger = audit.ledger
    is_private_change = excluded_rows.find_entries(ledger) & ledger["column"].isin(
        excluded_rows.value_columns
    )
    errors = _mask_column(audit.rows["error"].mask(excluded_rows.is_excluded), None, excluded_rows)
    private_values = excluded_rows.get_private_values()
    kept_studies = set(audit.table.frame["study"][~excluded_rows.is_excluded])

    def mask_reasons(reasons: pd.Series) -> pd.Series:
        masked = {reason: private_values.mask_reason(reason) for reason in reasons.dropna().unique()}
        return reasons.map(masked).astype("str")

    return replace(
        StoredAudit.from_audit(audit),
        table=_redact_table(audit.table, excluded_rows),
        ledger=ledger.assign(why=mask_reasons(ledger["why"]))[~is_private_change].reset_index(drop=True),
        findings=_redact_findings(audit.findings, excluded_rows),
        rows=audit.rows.assign(excluded=mask_reasons(audit.rows["excluded"]), error=errors),
        rules_text=redact_rule_file(excluded_rows),
        references=frozendict(
            {study: text for study, text in audit.references.items() if study in kept_studies}
        ),
        is_redacted=True,
    )


def _redact_table(table: Table, excluded_rows: ExcludedRows) -> Table:
    is_excluded = excluded_rows.is_excluded

    def clear_values(frame: pd.DataFrame) -> pd.DataFrame:
        cleared = frame.copy(deep=False)
        for name in frame.columns.intersection(excluded_rows.value_columns):
            cleared[name] = frame[name].mask(is_excluded)
        return cleared

    conversions = {
        name: (np.where(is_excluded, np.nan, factor), np.where(is_excluded, np.nan, offset))
        for name, (factor, offset) in table.conversions.items()
    }
    return replace(
        table,
        frame=clear_values(table.frame),
        raw_text=clear_values(table.raw_text),
        conversions=frozendict(conversions),
    )


def _redact_findings(findings: pd.DataFrame, excluded_rows: ExcludedRows) -> pd.DataFrame:
    """Clear the findings about excluded rows, and mask their values where other findings quote them."""
    findings = findings.copy()
    for name in ("summary", "message", "suggestion", "fix", "accept"):
        findings[name] = _mask_column(findings[name], findings["column"], excluded_rows)
    # A suggestion that was taken from an excluded row leaves nothing to paste.
    has_private_suggestion = findings["suggestion"].str.contains(WITHHELD, regex=False, na=False)
    findings.loc[has_private_suggestion, ["suggestion", "fix"]] = None
    is_excluded = excluded_rows.find_entries(findings)
    findings.loc[is_excluded, ["value", "suggestion", "fix", "accept"]] = None
    # Audits of earlier versions lack these columns. An id is a hash of the values that select the row.
    answer_keys = findings.columns.intersection(["id", "subject"])
    findings.loc[is_excluded | has_private_suggestion, answer_keys] = None
    findings.loc[is_excluded, "message"] = "This row is excluded, so its values are withheld."
    return findings


def _mask_column(texts: pd.Series, subjects: pd.Series | None, excluded_rows: ExcludedRows) -> pd.Series:
    """Mask each of `texts`, which is about the table column that `subjects` gives for it."""
    columns = [None] * len(texts) if subjects is None else subjects.fillna("").tolist()
    pairs = list(zip(texts.fillna("").tolist(), columns, strict=True))
    masked = {pair: excluded_rows.mask_text(*pair) for pair in set(pairs)}
    return pd.Series([masked[pair] for pair in pairs], index=texts.index, dtype="str").mask(texts.isna())
