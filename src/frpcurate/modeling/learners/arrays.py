"""Reading and validating the array files of a saved model, which may be corrupt or untrusted."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from frpcurate.core.errors import FrpcurateError

# The limit on a file's uncompressed size is the allowance plus this ratio times its size on disk. Real
# models compress by a factor of about 5; a far larger one could exhaust the memory.
MAX_COMPRESSION_RATIO = 100
UNCOMPRESSED_ALLOWANCE_BYTES = 1 << 23
CORRUPT_FILE_ERRORS = (
    OSError,
    EOFError,
    BadZipFile,
    zlib.error,
    ValueError,
    TypeError,
    LookupError,
    MemoryError,
)

type StoredArrays = dict[str, Any]


def read_arrays(path: Path) -> StoredArrays:
    """Read the `.npz` file at `path`, with 0-d arrays as scalars. Raise ValueError if it holds a pickle."""
    with ZipFile(path) as archive:
        uncompressed_bytes = sum(member.file_size for member in archive.infolist())
    if uncompressed_bytes > UNCOMPRESSED_ALLOWANCE_BYTES + MAX_COMPRESSION_RATIO * path.stat().st_size:
        raise ValueError(f"{path.name} would unpack to {uncompressed_bytes:,} bytes")
    with np.load(path, allow_pickle=False) as arrays:
        return {name: arrays[name][()] for name in arrays}


@contextmanager
def handle_load_errors(directory: Path, learner_name: str) -> Iterator[None]:
    """Convert the errors of loading a corrupt model from `directory` to one `FrpcurateError`."""
    try:
        yield
    except CORRUPT_FILE_ERRORS as error:
        raise FrpcurateError(
            f"{directory} does not hold an intact {learner_name} model ({error}). Copy it again, or refit it."
        ) from None
