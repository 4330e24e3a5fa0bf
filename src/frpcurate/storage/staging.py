"""What atomic writes of files and directories share: staging, and keeping edited or blocked output."""

import logging
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NoReturn

from frpcurate.core.errors import StorageError

_logger = logging.getLogger(__name__)


@contextmanager
def create_staging_path(output_path: Path) -> Iterator[Path]:
    """Yield an unused path on the file system of `output_path`, and delete what is left of it on exit."""
    temporary_directory = output_path.parent / f".{output_path.name}.{secrets.token_hex(4)}.partial"
    try:
        temporary_directory.mkdir(parents=True)
        yield temporary_directory / "new"
    except OSError as error:
        raise StorageError(
            f"{output_path} could not be written ({error.strerror or error}), and is unchanged. "
            "Free some space, check the permissions, or choose another --out."
        ) from None
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)


def generate_alternative_paths(path: Path, label: str, *, is_directory: bool = False) -> Iterator[Path]:
    """Yield the unused ones of `STEM.label.EXT`, `STEM.label1.EXT` and so on, next to `path`."""
    stem = path.name if is_directory else path.stem
    suffix = "" if is_directory else path.suffix
    for number in count():
        candidate = path.with_name(f"{stem}.{label}{number or ''}{suffix}")
        if not candidate.exists(follow_symlinks=False):
            yield candidate


def log_edited_file(path: Path, backup_name: str) -> None:
    """Tell the user that their version of `path` is now called `backup_name`."""
    _logger.warning("%s was edited, so your version is kept as %s.", path, backup_name)


@contextmanager
def keep_output_if_locked(
    staging_path: Path, output_path: Path, replaced_paths: Iterable[Path]
) -> Iterator[None]:
    """Guard the replacement of `output_path` by `staging_path` against files that a program has open.

    If one of `replaced_paths` has a lock file, or the body raises `PermissionError` as Windows does
    for an open file, move `staging_path` next to `output_path` and raise an error that names it.
    """
    for path in replaced_paths:
        if lock_file := _find_lock_file(path):
            problem = (
                f"{path} is open in a spreadsheet program (if it is not, delete the lock file "
                f"{lock_file.name})."
            )
            _raise_locked_output(problem, staging_path, output_path)
    try:
        yield
    except PermissionError as error:
        problem = (
            f"{output_path} could not be replaced ({error.strerror or error}). A file is probably open "
            "in another program, such as Excel, or is read-only."
        )
        _raise_locked_output(problem, staging_path, output_path)


def _find_lock_file(path: Path) -> Path | None:
    """Return the lock file that Excel or LibreOffice keeps while it has `path` open."""
    if not path.exists():
        return None
    lock_files = (path.with_name(f"~${path.name}"), path.with_name(f".~lock.{path.name}#"))
    return next(filter(Path.exists, lock_files), None)


def _raise_locked_output(problem: str, staging_path: Path, output_path: Path) -> NoReturn:
    fallback_path = next(generate_alternative_paths(output_path, "new", is_directory=staging_path.is_dir()))
    shutil.move(staging_path, fallback_path)
    raise StorageError(
        f"{problem} {output_path} is unchanged, and the finished result is in {fallback_path}. "
        "Use that, or close the file and run again."
    ) from None
