"""Atomic replacement of a single output file, preserving a version that the user edited."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from frpcurate.core.errors import FrpcurateError
from frpcurate.storage.hashes import hash_file
from frpcurate.storage.manifest import MANIFEST_FILE, MANIFEST_FORMAT
from frpcurate.storage.records import read_record, write_record
from frpcurate.storage.staging import (
    create_staging_path,
    generate_alternative_paths,
    keep_output_if_locked,
    log_edited_file,
)
from frpcurate.storage.validation import validate_output_file


@contextmanager
def write_file_atomically(path: Path, input_paths: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a path to write, which then replaces `path` in one step. None of `input_paths` is replaced.

    A hidden file next to `path` records its hash. An existing file that does not match its record, or
    has none, may hold the user's edits, and is kept as `STEM.edited.EXT`.
    """
    path = path.resolve()
    validate_output_file(path, input_paths)
    record_path = path.with_name(f".{path.name}{MANIFEST_FILE}")
    with create_staging_path(path) as staging_path:
        yield staging_path
        new_hash = hash_file(staging_path)
        with keep_output_if_locked(staging_path, path, [path]):
            has_content = path.is_file() and path.stat().st_size > 0
            if has_content and hash_file(path) not in (new_hash, _read_recorded_hash(record_path)):
                _replace_with_backup(staging_path, path)
            else:
                staging_path.replace(path)
        write_record(record_path, {"sha256": new_hash}, MANIFEST_FORMAT)


def _read_recorded_hash(record_path: Path) -> str | None:
    with suppress(FrpcurateError):
        return read_record(record_path, MANIFEST_FORMAT).get("sha256")
    return None


def _replace_with_backup(staging_path: Path, path: Path) -> None:
    backup_path = next(generate_alternative_paths(path, "edited"))
    shutil.copy2(path, backup_path)
    try:
        staging_path.replace(path)
    except OSError:
        backup_path.unlink()
        raise
    log_edited_file(path, backup_path.name)
