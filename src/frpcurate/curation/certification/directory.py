"""Saving an audit as a directory of files, and loading it."""

from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path

import pandas as pd

from frpcurate.config.documents import read_document
from frpcurate.config.schema import Schema
from frpcurate.core.errors import StorageError
from frpcurate.curation.certification import serialization
from frpcurate.curation.certification.certificate import CERTIFICATE_FORMAT, compute_seal, freeze_record
from frpcurate.curation.certification.certified import CertifiedData, select_certified_rows
from frpcurate.curation.certification.stored_audit import (
    AUDIT_FORMAT,
    StoredAudit,
    get_format_version,
    is_redacted,
    migrate_schema,
)
from frpcurate.curation.pipeline import Audit
from frpcurate.curation.table import Table
from frpcurate.storage.hashes import find_altered_files, hash_file, hash_table
from frpcurate.storage.records import read_record, write_record
from frpcurate.storage.tables import read_csv, write_csv
lazy from frpcurate.curation.source_checking.result import SourceCheck

CERTIFICATE_FILE = "certificate.json"
AUDIT_FILE = "audit.json"
SOURCES_DIRECTORY = "sources"
# The certificate records the hashes of these. The report and the workbooks are derived from them.
CERTIFIED_FILES = (
    "data.parquet",
    "data.csv",
    "cells.parquet",
    AUDIT_FILE,
    "schema.yaml",
    "rules.yaml",
    "findings.csv",
    "ledger.csv",
    "set-aside.csv",
    "source-check.csv",
    "papers.csv",
    "paper-files.csv",
)
# Keys of certificate.json that describe the stored files, and so are no part of a loaded certificate.
_STORAGE_KEYS = ("format", "files", "seal")
_AUDIT_AGAIN = (
    "Audit the source again with `frpcurate audit FILE --rules RULES`, with any correction in the rule file."
)


def save_audit(audit: Audit, directory: Path, certified: CertifiedData | None = None) -> None:
    """Write the files of `audit` into the existing `directory`, with the certificate of `certified`."""
    tables = {
        "data.csv": audit.table.frame,
        "findings.csv": audit.findings,
        "ledger.csv": audit.ledger,
        "cells.parquet": _build_cell_table(audit),
    }
    if certified:
        tables |= {"data.parquet": certified.table, "set-aside.csv": certified.set_aside}
    # Arrow releases the GIL, so large tables are written in parallel.
    with ThreadPoolExecutor() as pool:
        list(pool.map(_write_table, tables.values(), (directory / name for name in tables)))
    for name, text in (("schema.yaml", audit.schema_text), ("rules.yaml", audit.rules_text)):
        if text:
            (directory / name).write_text(text, encoding="utf-8", newline="")
    record: dict[str, object] = {
        "source": serialization.serialize_provenance(audit.source),
        "guessed": audit.inferred,
        "columns": {
            name: serialization.serialize_origin(origin) for name, origin in audit.table.origins.items()
        },
        "checks": [serialization.serialize_check_summary(summary) for summary in audit.check_summaries],
        "replicates": serialization.serialize_replicate_statistics(audit.replicates),
    }
    if audit.unread_regions:
        record["unread"] = [serialization.serialize_unread_region(region) for region in audit.unread_regions]
    if audit.source_check:
        audit.source_check.save(directory)
        record["papers"] = True
    if audit.references:
        record["references"] = dict(audit.references)
    if is_redacted(audit):
        record["redacted"] = True
    write_record(directory / AUDIT_FILE, record, get_format_version(audit))
    if certified:
        for number, source in enumerate(certified.parts, start=1):
            save_certified(source, directory / SOURCES_DIRECTORY / str(number))
        _write_certificate(certified, directory)


def save_certified(data: CertifiedData, directory: Path) -> None:
    """Write the audit and the certificate of `data` into `directory`, creating it if necessary."""
    directory.mkdir(parents=True, exist_ok=True)
    save_audit(data.audit, directory, data)


def _build_cell_table(audit: Audit) -> pd.DataFrame:
    """Return everything that `audit` knows of each row, in columns named `PREFIX:COLUMN`."""
    conversions = audit.table.conversions
    frames = {
        "value": audit.table.frame,
        "typed": audit.table.raw_text,
        "row": audit.rows,
        "factor": pd.DataFrame({name: factor for name, (factor, _) in conversions.items()}),
        "offset": pd.DataFrame({name: offset for name, (_, offset) in conversions.items()}),
    }
    return pd.concat([frame.add_prefix(f"{prefix}:") for prefix, frame in frames.items()], axis=1)


def _select_by_prefix(cells: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """Return the columns of `cells` that are named `prefix:COLUMN`, under the name `COLUMN`."""
    selected = cells.loc[:, cells.columns.str.startswith(f"{prefix}:")]
    return selected.rename(columns=lambda name: name.removeprefix(f"{prefix}:"))


def _write_table(frame: pd.DataFrame, path: Path) -> None:
    if path.suffix == ".csv":
        write_csv(frame, path)
    else:
        frame.to_parquet(path, index=False)


def _write_certificate(data: CertifiedData, directory: Path) -> None:
    file_hashes = {
        name: hash_file(directory / name) for name in CERTIFIED_FILES if (directory / name).exists()
    }
    record = {**data.certificate, "files": file_hashes}
    write_record(directory / CERTIFICATE_FILE, record | {"seal": compute_seal(record)}, CERTIFICATE_FORMAT)


def is_audit_directory(path: str | PathLike[str]) -> bool:
    """Return whether `path` holds a saved audit, certified or not."""
    return (Path(path) / AUDIT_FILE).is_file()


def load_audit(directory: str | PathLike[str]) -> StoredAudit:
    """Load the audit in `directory`, whether it passed or not."""
    directory = Path(directory)
    if not is_audit_directory(directory):
        raise StorageError(
            f"{directory} is not the directory of an audit. Make one with "
            "`frpcurate audit FILE --out DIRECTORY`."
        )
    record = read_record(directory / AUDIT_FILE, AUDIT_FORMAT)
    schema = read_document(directory / "schema.yaml", Schema).raise_for_errors()
    rules_path = directory / "rules.yaml"
    try:
        cells = pd.read_parquet(directory / "cells.parquet")
        ledger = read_csv(directory / "ledger.csv", ["row"])
        findings = read_csv(directory / "findings.csv", ["row", "cause"])
        return StoredAudit(
            source=serialization.deserialize_provenance(record["source"]),
            table=_restore_table(cells, record["columns"], migrate_schema(schema, record["format"]).value),
            ledger=ledger.fillna({"sheet": "", "cell": "", "column": "", "why": ""}),
            findings=findings.astype({"row": "Int64"}).fillna({"sheet": "", "cell": ""}),
            check_summaries=tuple(map(serialization.deserialize_check_summary, record["checks"])),
            rows=_select_by_prefix(cells, "row"),
            schema_text=schema.text,
            rules_text=rules_path.read_bytes().decode() if rules_path.exists() else "",
            inferred=record["guessed"],
            replicates=serialization.deserialize_replicate_statistics(record["replicates"]),
            unread_regions=tuple(map(serialization.deserialize_unread_region, record.get("unread", ()))),
            source_check=SourceCheck.load(directory) if record.get("papers") else None,
            references=frozendict(record.get("references", {})),
            format_version=record["format"],
            is_redacted=record.get("redacted", False),
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StorageError(f"{directory} is damaged ({error}). Audit its source again.") from None


def _restore_table(cells: pd.DataFrame, origin_records: serialization.Record, schema: Schema) -> Table:
    factors = _select_by_prefix(cells, "factor")
    offsets = _select_by_prefix(cells, "offset")
    conversions = {name: (factors[name].to_numpy(), offsets[name].to_numpy()) for name in factors}
    origins = {name: serialization.deserialize_origin(record) for name, record in origin_records.items()}
    return Table(
        frame=_select_by_prefix(cells, "value"),
        raw_text=_select_by_prefix(cells, "typed"),
        origins=frozendict(origins),
        schema=schema,
        conversions=frozendict(conversions),
    )


def load_certified(directory: str | PathLike[str]) -> CertifiedData:
    """Load the certified data in `directory`, after verifying its hashes."""
    directory = Path(directory)
    certificate_path = directory / CERTIFICATE_FILE
    if not certificate_path.is_file():
        raise StorageError(_explain_missing_certificate(directory))
    record = read_record(certificate_path, CERTIFICATE_FORMAT)
    if record.get("seal") != compute_seal(record):
        raise StorageError(f"{certificate_path} was changed after it was written. {_AUDIT_AGAIN}")
    expected_hashes = {name: record["files"].get(name) for name in CERTIFIED_FILES}
    if altered_files := find_altered_files(directory, expected_hashes):
        raise StorageError(
            f"{directory / altered_files[0]} was changed or removed after it was certified. {_AUDIT_AGAIN}"
        )

    audit = load_audit(directory)
    table = select_certified_rows(audit)
    if hash_table(table) != record["result"]["sha256"]:
        raise StorageError(f"The data in {directory} is not what its certificate describes. {_AUDIT_AGAIN}")
    certificate = freeze_record({key: value for key, value in record.items() if key not in _STORAGE_KEYS})
    source_certificates = certificate.get("sources", ())
    sources_directory = directory / SOURCES_DIRECTORY
    parts = [load_certified(sources_directory / str(index + 1)) for index in range(len(source_certificates))]
    if source_certificates != tuple(part.certificate for part in parts):
        raise StorageError(f"{sources_directory} holds other sources than were merged. Merge them again.")
    return CertifiedData._create(audit, table, certificate, parts, [directory.resolve()])


def load_certified_or_audit(directory: Path) -> CertifiedData | Audit:
    """Load the certified data in `directory` if its audit passed, and otherwise the audit."""
    return load_certified(directory) if (directory / CERTIFICATE_FILE).exists() else load_audit(directory)


def _explain_missing_certificate(path: Path) -> str:
    if not path.exists():
        return f"{path} does not exist. Give the directory that `frpcurate audit` certified."
    if is_audit_directory(path):
        return (
            f"{path} is an audit with no certificate; its report.html says why. "
            f"Certify it with `frpcurate audit FILE --rules {path / 'rules.yaml'} --quarantine`."
        )
    if (path.parent / CERTIFICATE_FILE).is_file():
        return f"{path} is one part of a certified directory. Give the directory itself: {path.parent}."
    source = path if path.is_file() else "FILE"
    return (
        f"{path} is not certified data. Certify it with `frpcurate audit {source} --rules RULES "
        "--out DIRECTORY` (or --schema NAME), and give that directory."
    )
