"""The certificate: what was checked, with hashes that tie it to its source and its result."""

import json
import platform
from collections.abc import Mapping
from typing import Any
lazy from importlib.metadata import version

import pandas as pd

from frpcurate.curation.certification.serialization import (
    serialize_check_summary,
    serialize_provenance,
    serialize_replicate_statistics,
)
from frpcurate.curation.pipeline import Audit
from frpcurate.storage.hashes import hash_table, hash_text

CERTIFICATE_FORMAT = 1
RECORDED_LIBRARIES = ("frpcurate", "pandera", "pandas", "numpy", "duckdb", "pint")
# The certificate lists this many cell addresses for each warning; findings.csv has them all.
MAX_CELLS_PER_WARNING = 20

type Certificate = frozendict[str, Any]


def issue_certificate(audit: Audit, table: pd.DataFrame, **extra_entries: object) -> Certificate:
    """Return the certificate of `table`, the rows that passed `audit`, with `extra_entries` added.

    It holds no time or path, so the same inputs give the same certificate.
    """
    set_aside = audit.list_set_aside_rows()
    library_versions = {name: version(name) for name in RECORDED_LIBRARIES}
    record = {
        "source": serialize_provenance(audit.source),
        "schema": {"name": audit.schema.name, "sha256": hash_text(audit.schema_text)},
        "rules": {"sha256": hash_text(audit.rules_text)},
        "result": {
            "sha256": hash_table(table),
            "studies": table["study"].nunique(),
            "groups": table["group"].nunique(),
        },
        "rows": {"in": len(audit.table), "certified": len(table), "set_aside": len(set_aside)},
        "set_aside": summarize_set_aside_rows(set_aside),
        "checks": [serialize_check_summary(summary) for summary in audit.check_summaries],
        "warnings": summarize_warnings(audit.findings),
        "replicates": serialize_replicate_statistics(audit.replicates),
        **({"papers": audit.source_check.to_summary_record()} if audit.source_check else {}),
        **extra_entries,
        "versions": {"python": platform.python_version(), **library_versions},
    }
    return freeze_record(record)


def summarize_set_aside_rows(set_aside: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the row numbers in `set_aside` for each reason and sheet."""
    rows_by_reason = set_aside.groupby(["reason", "sheet"], sort=False)["row"]
    return [
        {"reason": reason, "sheet": sheet, "rows": rows.tolist()} for (reason, sheet), rows in rows_by_reason
    ]


def summarize_warnings(findings: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the kind, summary, size and first cells of each group of warnings in `findings`."""
    warnings = findings[findings["severity"] == "warning"]
    counts = warnings["cause"].value_counts()
    listed_warnings = warnings.groupby("cause").head(MAX_CELLS_PER_WARNING).query("cell != ''")
    addresses: dict[int, list[str]] = {}
    for cause, sheet, cell in listed_warnings[["cause", "sheet", "cell"]].to_numpy().tolist():
        addresses.setdefault(cause, []).append(f"{sheet}!{cell}" if sheet else cell)
    groups = warnings.drop_duplicates("cause")[["cause", "kind", "summary"]].to_numpy().tolist()
    return [
        {"kind": kind, "summary": summary, "count": int(counts[cause]), "cells": addresses.get(cause, [])}
        for cause, kind, summary in groups
    ]


def compute_seal(record: Mapping[str, Any]) -> str:
    """Hash `record` without its keys `seal` and `format`, so that an edit to the record itself shows."""
    content = {key: value for key, value in record.items() if key not in ("seal", "format")}
    return hash_text(json.dumps(content, sort_keys=True))


def freeze_record(record: Mapping[str, Any]) -> frozendict[str, Any]:
    """Return a deeply immutable copy of the JSON object `record`."""
    return frozendict({key: _freeze_value(value) for key, value in record.items()})


def _freeze_value(value: object) -> object:
    if isinstance(value, Mapping):
        return freeze_record(value)
    if isinstance(value, list | tuple):
        return tuple(map(_freeze_value, value))
    return value
