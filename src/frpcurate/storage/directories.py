"""Atomic replacement of an output directory, preserving the files that the user added or edited."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
lazy import ctypes
lazy import fcntl

from frpcurate.storage.hashes import hash_file, hash_files
from frpcurate.storage.manifest import (
    MANIFEST_FILE,
    Manifest,
    ResultKind,
    has_manifest,
    read_manifest,
    write_manifest,
)
from frpcurate.storage.staging import (
    create_staging_path,
    generate_alternative_paths,
    keep_output_if_locked,
    log_edited_file,
)
from frpcurate.storage.validation import (
    CONFIGURATION_FILES,
    is_input,
    validate_not_an_input,
    validate_output_directory,
)

# Arguments of Linux's renameat2(2).
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


@contextmanager
def write_directory_atomically(
    directory: str | PathLike[str], kind: ResultKind, input_paths: Iterable[Path] = ()
) -> Iterator[Path]:
    """Yield an empty directory to fill with a result of `kind`, which then replaces `directory`.

    Files that the user added to an earlier result stay, and one that they edited is kept as
    `STEM.edited.EXT`. Neither another kind of result nor any of `input_paths` is replaced.
    """
    directory = Path(directory).resolve()
    input_paths = tuple(input_paths)
    validate_output_directory(directory, kind, input_paths)
    with create_staging_path(directory) as staging_directory:
        staging_directory.mkdir()
        yield staging_directory
        manifest = Manifest(kind, hash_files(staging_directory))
        write_manifest(staging_directory, manifest)
        with lock_directory(directory.parent):
            # Another run may have written the directory in the meantime.
            validate_output_directory(directory, kind, input_paths)
            _commit_directory(staging_directory, directory, manifest, input_paths)


def _commit_directory(
    staging_directory: Path, directory: Path, manifest: Manifest, input_paths: Sequence[Path]
) -> None:
    """Replace `directory` with `staging_directory`, which `manifest` describes, and the user's files."""
    old_hashes = read_manifest(directory).file_hashes if has_manifest(directory) else {}
    new_hashes = manifest.file_hashes
    replaced_paths = [directory / name for name in {**old_hashes, **new_hashes}]
    with keep_output_if_locked(staging_directory, directory, replaced_paths):
        user_files = _find_user_files(directory, old_hashes, new_hashes, input_paths)
        generated_hashes = dict(new_hashes)
        backup_names = {}
        for name in user_files:
            path = directory / name
            destination = staging_directory / name
            if name in new_hashes and _hash_regular_file(path) == new_hashes[name]:
                # An edited rule file that was passed back is rewritten as it is, and stays the user's.
                del generated_hashes[name]
                continue
            if name in new_hashes or (name in old_hashes and not is_input(path, input_paths)):
                candidates = generate_alternative_paths(destination, "edited")
                destination = next(free for free in candidates if not path.with_name(free.name).exists())
                backup_names[path] = destination.name
            _copy_entry(path, destination)
        write_manifest(staging_directory, Manifest(manifest.kind, generated_hashes))
        _swap_directories(staging_directory, directory)
    for path, backup_name in backup_names.items():
        log_edited_file(path, backup_name)


def _find_user_files(
    directory: Path, old_hashes: Mapping[str, str], new_hashes: Mapping[str, str], input_paths: Sequence[Path]
) -> list[str]:
    """Return the relative paths in `directory` that must survive its replacement.

    These are the entries that the user added or edited, and inputs that the new result has no copy of.
    `old_hashes` describes the result in `directory`, and `new_hashes` the one that replaces it.
    """
    names = []
    for path in sorted(directory.rglob("*")):
        name = path.relative_to(directory).as_posix()
        if name == MANIFEST_FILE or (_is_real_directory(path) and any(path.iterdir())):
            continue
        if name in new_hashes and path.name not in CONFIGURATION_FILES:
            validate_not_an_input(path, input_paths)
        is_unedited = name in old_hashes and _hash_regular_file(path) == old_hashes[name]
        if not is_unedited or (name not in new_hashes and is_input(path, input_paths)):
            names.append(name)
    return names


def _is_real_directory(path: Path) -> bool:
    return path.is_dir(follow_symlinks=False)


def _hash_regular_file(path: Path) -> str | None:
    return hash_file(path) if path.is_file(follow_symlinks=False) else None


def _copy_entry(source: Path, destination: Path) -> None:
    """Copy a file, a symbolic link or an empty directory."""
    if _is_real_directory(source):
        destination.mkdir(parents=True, exist_ok=True)
    else:
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, destination, follow_symlinks=False)


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Hold an exclusive lock on `directory`, so that concurrent runs commit one at a time."""
    with ExitStack() as stack:
        # Windows, and some network file systems, cannot lock a directory.
        with suppress(OSError, ImportError):
            descriptor = os.open(directory, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _swap_directories(staging_directory: Path, directory: Path) -> None:
    """Move `staging_directory` to `directory`: in one step on Linux, and elsewhere by two renames."""
    if not directory.exists():
        staging_directory.rename(directory)
        return
    if _exchange_directories(staging_directory, directory):
        return
    old_directory = directory.rename(staging_directory.with_name("old"))
    try:
        staging_directory.rename(directory)
    except BaseException:
        old_directory.rename(directory)
        raise


def _exchange_directories(left: Path, right: Path) -> bool:
    """Exchange `left` and `right` atomically, and return whether the platform could."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    if renameat2 is None:
        return False
    return bool(renameat2(_AT_FDCWD, bytes(left), _AT_FDCWD, bytes(right), _RENAME_EXCHANGE) == 0)
