"""Verification that a package or a certified directory is intact, and that its source reproduces it."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from frpcurate.config.files import validate_schema
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.certification.certificate import compute_seal
from frpcurate.curation.certification.certified import CertifiedData, certify
from frpcurate.curation.certification.directory import is_audit_directory, load_certified
from frpcurate.curation.certification.redaction.excluded_rows import locate_rows, select_discarded_rows
from frpcurate.curation.certification.redaction.replay import drop_withheld_entries, has_withheld_entries
from frpcurate.curation.certification.serialization import deserialize_options
from frpcurate.curation.certification.stored_audit import parse_stored_rules, parse_stored_schema
from frpcurate.curation.loading import LoadedSource, SourceInput, read_table
from frpcurate.curation.pipeline import Audit, run_audit
from frpcurate.publishing.archive import DamagedArchiveError, extract_package
from frpcurate.publishing.layout import (
    DESCRIPTOR_FILE,
    GIT_ATTRIBUTES_FILE,
    PACKAGE_FORMAT,
    get_certified_directory,
    is_package,
)
from frpcurate.storage.hashes import find_altered_files, hash_file, hash_files, hash_table, is_contained_path
from frpcurate.storage.manifest import has_manifest, read_manifest
from frpcurate.storage.tables import write_csv

# Users work in these files, and a spreadsheet program rewrites them, so they are not verified.
EDITABLE_FILES = ("annotated.xlsx", "cleaned.xlsx", "discrepancies.xlsx")

_FILES_CHECK = "every file is as it was written"
_CERTIFICATE_CHECK = "the certificate holds"
_PUBLISHED_ROWS_CHECK = "data.csv holds the certified rows"
_SOURCE_CHECK = "the source is the file that was audited"
_REPLAY_CHECK = "the rules, replayed on the source, give the same rows"


class VerificationCheck(NamedTuple):
    """The outcome of one check of a directory."""

    description: str
    passed: bool
    detail: str = ""

    def to_record(self) -> dict[str, object]:
        """Return the row of `checks.csv`, and of the JSON summary, for this check."""
        return {"check": self.description, "passed": self.passed, "detail": self.detail}


def verify_path(
    path: Path, source: SourceInput | None = None
) -> tuple[CertifiedData | None, list[VerificationCheck]]:
    """Verify the directory or the package's zip at `path`, as `verify_directory` does."""
    if not (path.is_file() and path.suffix.lower() == ".zip"):
        return verify_directory(path, source)
    try:
        with extract_package(path) as directory:
            if not is_package(directory):
                raise FrpcurateError(
                    f"{path} has no {DESCRIPTOR_FILE}. Give the zip that `frpcurate publish` wrote."
                )
            data, checks = verify_directory(directory, source)
    except DamagedArchiveError as error:
        return None, [VerificationCheck(_FILES_CHECK, False, f"{path.name} is damaged: {error}")]
    # A message names a file within the zip, and not within the temporary directory.
    return data, [check._replace(detail=check.detail.replace(str(directory), str(path))) for check in checks]


def verify_directory(
    directory: Path, source: SourceInput | None = None
) -> tuple[CertifiedData | None, list[VerificationCheck]]:
    """Verify `directory`, and replay its rules on `source` if that is given.

    Return the data, or None if its certificate is invalid, and the outcome of each check.
    """
    checks = []
    if is_package(directory):
        checks.append(_check_descriptor(directory))
    elif has_manifest(directory):
        checks.append(_check_manifest(directory))
    # The manifest is hidden, so a copy may lack it. The certificate has hashes of its own.
    elif not is_audit_directory(directory):
        raise FrpcurateError(
            f"{directory} is neither a data package nor a certified directory. Give the directory itself, "
            "or the package's zip."
        )
    try:
        data = load_certified(get_certified_directory(directory))
    except FrpcurateError as error:
        return None, [*checks, VerificationCheck(_CERTIFICATE_CHECK, False, str(error))]
    checks.append(
        VerificationCheck(_CERTIFICATE_CHECK, True, f"{len(data):,} rows of schema {data.schema.name}")
    )
    if is_package(directory):
        checks.append(_check_published_rows(directory, data))
    if source is not None:
        checks += _check_source(data, source)
    return data, checks


def _check_file_hashes(directory: Path, expected_hashes: Mapping[str, str]) -> VerificationCheck:
    altered_files = [
        name for name in find_altered_files(directory, expected_hashes) if name not in EDITABLE_FILES
    ]
    if altered_files:
        return _report_altered_files(*altered_files)
    return VerificationCheck(_FILES_CHECK, True, f"{len(expected_hashes)} files")


def _report_altered_files(*names: str) -> VerificationCheck:
    return VerificationCheck(_FILES_CHECK, False, f"changed or gone: {', '.join(names)}")


def _check_manifest(directory: Path) -> VerificationCheck:
    return _check_file_hashes(directory, read_manifest(directory).file_hashes)


def _check_descriptor(directory: Path) -> VerificationCheck:
    try:
        descriptor = json.loads((directory / DESCRIPTOR_FILE).read_text(encoding="utf-8"))
        expected_hashes = {
            resource["path"]: resource["hash"].removeprefix("sha256:") for resource in descriptor["resources"]
        }
        has_valid_seal = descriptor["seal"] == compute_seal(descriptor)
        format_version = descriptor["frpcurate"]["format"]
        archive_name = descriptor["frpcurate"].get("archive")
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        return _report_altered_files(DESCRIPTOR_FILE)
    if not has_valid_seal:
        return _report_altered_files(DESCRIPTOR_FILE)
    if format_version > PACKAGE_FORMAT:
        raise FrpcurateError(
            f"{directory} has format {format_version}, from a later frpcurate. Upgrade frpcurate."
        )
    check = _check_file_hashes(directory, expected_hashes)
    # The zip does not hold itself, so an extracted package has none.
    if (
        check.passed
        and archive_name
        and is_contained_path(archive_name)
        and (directory / archive_name).exists()
    ):
        expected_hashes[DESCRIPTOR_FILE] = hash_file(directory / DESCRIPTOR_FILE)
        if not _has_same_files(directory / archive_name, expected_hashes):
            return _report_altered_files(archive_name)
    return check


def _has_same_files(archive_path: Path, expected_hashes: Mapping[str, str]) -> bool:
    """Return whether the zip at `archive_path` holds the files of `expected_hashes`, and no others."""
    try:
        with extract_package(archive_path) as directory:
            archived_hashes = hash_files(directory)
    except DamagedArchiveError:
        return False
    archived_hashes.pop(GIT_ATTRIBUTES_FILE, None)
    return archived_hashes == expected_hashes


def _check_published_rows(directory: Path, data: CertifiedData) -> VerificationCheck:
    with tempfile.TemporaryDirectory() as temporary_directory:
        expected_path = Path(temporary_directory, "data.csv")
        write_csv(data.table, expected_path)
        altered_files = find_altered_files(directory, {"data.csv": hash_file(expected_path)})
    return VerificationCheck(_PUBLISHED_ROWS_CHECK, not altered_files)


def _check_source(data: CertifiedData, source: SourceInput) -> Iterator[VerificationCheck]:
    audit = data.audit
    if not audit.rules_text:
        raise FrpcurateError(
            f"{data.name} is a merge, and has no one source. Replay each directory under its sources/."
        )
    schema = validate_schema(parse_stored_schema(audit))
    rules = parse_stored_rules(audit)
    options = deserialize_options(audit.source.options)
    try:
        # The hashes of the source and of the table show whether a position is stale.
        loaded = read_table(source, drop_withheld_entries(rules), schema, options, check_positions=False)
        yield VerificationCheck(_SOURCE_CHECK, loaded.source.sha256 == audit.source.sha256)
        if has_withheld_entries(rules.value):
            loaded = _exclude_listed_rows(loaded, audit)
        replayed = certify(run_audit(loaded), quarantine=True)
    except FrpcurateError as error:
        if isinstance(source, str | Path) and not Path(source).is_file():
            raise
        yield VerificationCheck(_REPLAY_CHECK, False, str(error))
    else:
        is_reproduced = _hash_without_groups(replayed) == _hash_without_groups(data)
        yield VerificationCheck(_REPLAY_CHECK, is_reproduced, f"{len(replayed):,} rows")


def _exclude_listed_rows(loaded: LoadedSource, audit: Audit) -> LoadedSource:
    """Exclude the rows of `loaded` that the ledger of `audit` lists, in place of its withheld rules."""
    ledger = loaded.reconciled.ledger
    for (rule, reason), entries in select_discarded_rows(audit).groupby(["rule", "why"], dropna=False):
        indices = locate_rows(ledger.frame, entries)
        ledger.exclude_rows(indices[indices >= 0], rule, reason)
    # A rule may now fail to identify an excluded row. Comparing the tables shows if any other row differs.
    row_findings = tuple(group for group in loaded.reconciled.finding_groups if len(group.rows))
    decisions = tuple(decision for decision in loaded.rules.value.decisions if not decision.accept)
    return replace(
        loaded,
        rules=replace(loaded.rules, value=loaded.rules.value.model_copy(update={"decisions": decisions})),
        reconciled=replace(loaded.reconciled, finding_groups=row_findings),
    )


def _hash_without_groups(data: CertifiedData) -> str:
    """Leave out `group`, which depends on the duplicate check, and so on the version of frpcurate."""
    return hash_table(data.table.drop(columns="group"))
