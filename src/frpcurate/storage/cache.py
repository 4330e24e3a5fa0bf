"""A directory of finished results, each stored under the hash of everything that it depends on."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
lazy from importlib.metadata import distributions

from frpcurate.core.errors import FrpcurateError
from frpcurate.storage.hashes import hash_text
from frpcurate.storage.records import read_record, write_record

# Part of every key, so raising it invalidates all cached results.
CACHE_FORMAT = 2
_ENTRY_NAME = ".result-{key}.json"


def compute_cache_key(inputs: object, libraries: Iterable[str] = ("frpcurate",)) -> str:
    """Hash `inputs` together with the installed versions of `libraries`.

    `inputs` is serialized as JSON, with `repr` for any other value.
    """
    versions = [_get_installed_versions(name) for name in libraries]
    return hash_text(json.dumps([CACHE_FORMAT, versions, inputs], sort_keys=True, default=repr))


@cache
def _get_installed_versions(library: str) -> tuple[str, ...]:
    return tuple(distribution.version for distribution in distributions(name=library))


@dataclass(frozen=True)
class ResultCache:
    """JSON results in `directory`, by their keys from `compute_cache_key`."""

    directory: Path

    def load(self, key: str) -> dict[str, Any] | None:
        """Return the result stored under `key`, or None if it is absent or an interruption truncated it."""
        with suppress(FrpcurateError):
            return read_record(self._get_path(key), CACHE_FORMAT).get("result")
        return None

    def store(self, key: str, result: Mapping[str, Any]) -> None:
        """Store `result`, which holds only JSON values, under `key`."""
        self.directory.mkdir(parents=True, exist_ok=True)
        write_record(self._get_path(key), {"result": result}, CACHE_FORMAT)

    def clear(self) -> None:
        """Delete every stored result, and the directory if it holds nothing else."""
        for path in self.directory.glob(_ENTRY_NAME.format(key="*")):
            path.unlink()
        if self.directory.is_dir() and not any(self.directory.iterdir()):
            self.directory.rmdir()

    def _get_path(self, key: str) -> Path:
        return self.directory / _ENTRY_NAME.format(key=key)
