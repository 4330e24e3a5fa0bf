"""SHA-256 hashes of files, text and tables, and their verification."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd


def hash_file(path: Path) -> str:
    """Return the hexadecimal SHA-256 hash of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_files(directory: Path) -> dict[str, str]:
    """Return the hash of every file under `directory`, by its relative POSIX path."""
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): hash_file(path) for path in paths}


def hash_text(text: str) -> str:
    """Return the hexadecimal SHA-256 hash of `text` in UTF-8."""
    return hashlib.sha256(text.encode()).hexdigest()


def hash_table(frame: pd.DataFrame) -> str:
    """Return a hash of the column names and values of `frame`, independent of any file format."""
    digest = hashlib.sha256()
    for name, column in frame.items():
        if column.dtype.kind in "fiu":
            # Adding zero turns -0.0 into 0.0, and `where` gives every NaN the same bit pattern.
            numbers = column.to_numpy("<f8") + 0.0
            values = np.where(np.isnan(numbers), np.nan, numbers)
            categories = []
        else:
            codes, distinct_values = pd.factorize(column)
            values = codes.astype("<i8")
            categories = distinct_values.tolist()
        digest.update(json.dumps([name, categories]).encode())
        digest.update(values.tobytes())
    return digest.hexdigest()


def find_altered_files(directory: Path, expected_hashes: Mapping[str, str | None]) -> list[str]:
    """Return the relative paths in `expected_hashes` whose files in `directory` do not match.

    An expected hash of None means that the file must be absent. A path that leaves `directory` is
    never read, and counts as altered.
    """
    altered_names = []
    for name, expected_hash in expected_hashes.items():
        path = directory / name
        actual_hash = hash_file(path) if is_contained_path(name) and path.is_file() else None
        if actual_hash != expected_hash:
            altered_names.append(name)
    return altered_names


def is_contained_path(name: str) -> bool:
    """Return whether the stored relative path `name` stays inside its directory on every platform."""
    path = PureWindowsPath(name)
    return not path.anchor and ".." not in path.parts
