"""The manifest of an output directory: its kind of result, and the hash of each file written."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from frpcurate.core.errors import StorageError
from frpcurate.storage.hashes import is_contained_path
from frpcurate.storage.records import read_record, write_record

MANIFEST_FILE = ".frpcurate.json"
MANIFEST_FORMAT = 1


class ResultKind(StrEnum):
    """What an output directory holds. The values are stored in manifests."""

    AUDIT = "audit"
    COMPARISON = "comparison"
    MERGE = "merge"
    EVALUATION = "evaluation"
    CALIBRATION = "calibration"
    MODEL = "model"
    EXPLANATION = "explanation"
    PACKAGE = "package"
    VERIFICATION = "verification"
    STUDY = "study"


# A file that identifies each kind, for manifests with no `kind` key. The first match wins.
_KIND_BY_FILE = {
    "index.html": ResultKind.STUDY,
    "datapackage.json": ResultKind.PACKAGE,
    "model.json": ResultKind.MODEL,
    "evaluation.json": ResultKind.EVALUATION,
    "posterior.csv": ResultKind.MODEL,
    "shap.csv": ResultKind.EXPLANATION,
    "decisions.yaml": ResultKind.COMPARISON,
    "sources/1/audit.json": ResultKind.MERGE,
    "audit.json": ResultKind.AUDIT,
    "checks.csv": ResultKind.VERIFICATION,
}


@dataclass(frozen=True)
class Manifest:
    """The kind of a result, if it is known, and the hashes of its files by relative path."""

    kind: str | None
    file_hashes: Mapping[str, str]


def has_manifest(directory: Path) -> bool:
    """Return whether frpcurate wrote `directory`."""
    return (directory / MANIFEST_FILE).is_file()


def read_manifest(directory: Path) -> Manifest:
    """Read the manifest of `directory`."""
    path = directory / MANIFEST_FILE
    record = read_record(path, MANIFEST_FORMAT)
    file_hashes = record.get("files")
    if not isinstance(file_hashes, dict) or not all(map(is_contained_path, file_hashes)):
        raise StorageError(f"{path} is damaged. Write the output to another directory.")
    return Manifest(record.get("kind") or infer_result_kind(file_hashes), file_hashes)


def write_manifest(directory: Path, manifest: Manifest) -> None:
    """Write `manifest` into `directory`."""
    record = {"kind": manifest.kind, "files": dict(manifest.file_hashes)}
    write_record(directory / MANIFEST_FILE, record, MANIFEST_FORMAT)


def infer_result_kind(file_names: Collection[str]) -> ResultKind | None:
    """Return the kind of result that consists of `file_names`, or None if there is no such kind."""
    return next((kind for name, kind in _KIND_BY_FILE.items() if name in file_names), None)
