"""Zip archives whose bytes depend only on the names and contents of their files."""

import io
import stat
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from frpcurate.publishing.layout import DESCRIPTOR_FILE

# The value of `create_system` for Unix. The default differs on Windows.
_UNIX_SYSTEM = 3
_FILE_ATTRIBUTES = (stat.S_IFREG | 0o644) << 16
_READ_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)


class DamagedArchiveError(Exception):
    """An archive, or one of its files, cannot be read."""


def create_archive(contents: Mapping[str, bytes]) -> bytes:
    """Return a zip of `contents`, by file name, with no time, owner or compression.

    Builds of Python link different implementations of zlib, which compress the same input differently.
    """
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = _UNIX_SYSTEM
            entry.external_attr = _FILE_ATTRIBUTES
            archive.writestr(entry, content)
    return buffer.getvalue()


def normalize_archive(content: bytes) -> bytes:
    """Return the zip `content`, such as an xlsx file, in the form that `create_archive` gives."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return create_archive({name: archive.read(name) for name in archive.namelist()})


@contextmanager
def extract_package(path: Path) -> Iterator[Path]:
    """Extract the zip at `path` into a temporary directory, and yield the directory of its descriptor.

    That is a subdirectory if the user zipped the package's directory.
    """
    with TemporaryDirectory() as directory:
        try:
            with zipfile.ZipFile(path) as archive:
                archive.extractall(directory)
        except _READ_ERRORS as error:
            raise DamagedArchiveError(str(error)) from error
        root = Path(directory)
        descriptors = [*root.glob(DESCRIPTOR_FILE), *sorted(root.glob(f"*/{DESCRIPTOR_FILE}"))]
        yield descriptors[0].parent if descriptors else root
