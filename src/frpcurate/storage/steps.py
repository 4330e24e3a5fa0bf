"""The steps of a study: each has a subdirectory, and is recomputed only when its inputs change."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from frpcurate.storage.cache import ResultCache, compute_cache_key
from frpcurate.storage.hashes import find_altered_files, hash_files

type StepSummary = Mapping[str, Any]


@dataclass(frozen=True)
class Step:
    """A finished step. `name` is the name of its subdirectory."""

    kind: str
    name: str
    cache_key: str
    summary: StepSummary
    reused: bool


@dataclass(frozen=True)
class StepRunner:
    """Fills `staging_directory` with steps, reusing those in `previous_directory` that are up to date.

    Each computed step is also copied to `checkpoint_directory`, from which an interrupted run resumes.
    """

    previous_directory: Path
    staging_directory: Path
    checkpoint_directory: Path
    report_progress: Callable[[str], object]

    def run_step(self, kind: str, name: str, inputs: object, compute: Callable[[Path], StepSummary]) -> Step:
        """Reuse or compute the step in the subdirectory `name`.

        `inputs` is everything that the result depends on. `compute` writes the directory that it is
        given, and returns the step's summary.
        """
        key = compute_cache_key([kind, inputs])
        directory = self.staging_directory / name
        result = self._restore_step(name, key)
        is_reused = result is not None
        self.report_progress(f"{name}: {'unchanged' if is_reused else 'working'}")
        if result is None:
            summary = compute(directory)
            result = {"summary": summary, "files": hash_files(directory)}
        ResultCache(directory).store(key, result)
        if not is_reused:
            shutil.copytree(directory, self.checkpoint_directory / name, dirs_exist_ok=True)
        return Step(kind, name, key, result["summary"], is_reused)

    def _restore_step(self, name: str, key: str) -> dict[str, Any] | None:
        """Copy an intact earlier step with the cache key `key`, and return its cached result."""
        for cached_directory in (self.previous_directory / name, self.checkpoint_directory / name):
            result = ResultCache(cached_directory).load(key)
            if result is None or find_altered_files(cached_directory, result["files"]):
                continue
            for file_name in result["files"]:
                destination = self.staging_directory / name / file_name
                destination.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(cached_directory / file_name, destination)
            return result
        return None
