"""Run many fits in parallel, with progress reports and an optional cache."""

import hashlib
import json
from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

import pandas as pd
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the thread limit applies to it)
from joblib import Parallel, delayed
from joblib.parallel import LokyBackend, get_active_backend

from frpcurate.core.progress import suppress_progress, track_progress
from frpcurate.core.threads import limit_to_one_thread
from frpcurate.core.workers import run_tasks
from frpcurate.modeling.dataset import Dataset
from frpcurate.storage.cache import ResultCache, compute_cache_key

type TaskResult = dict[str, Any]

# The cache key includes the versions of these distributions, since another version may fit differently.
VERSIONED_DISTRIBUTIONS = ("frpcurate", "numpy", "scipy", "scikit-learn", "optuna", "xgboost", "xgboost-cpu")


class EvaluationTask(Protocol):
    """A unit of work that can run in another process."""

    def run(self) -> TaskResult:
        """Return the result, as values that JSON can hold or as NumPy arrays."""

    def get_cache_key(self) -> Sequence[object] | None:
        """Return all that the result depends on, or None if that is unknown."""


def hash_dataset(dataset: Dataset) -> str:
    """Return a hash of everything that a learner can read from `dataset`."""
    digest = hashlib.sha256(dataset.schema.model_dump_json().encode())
    digest.update(repr((list(dataset.inputs), sorted(dataset.transcription_error.items()))).encode())
    digest.update(pd.util.hash_pandas_object(dataset.columns).to_numpy().tobytes())
    for values in (dataset.target, dataset.group, dataset.replicate):
        digest.update(values.tobytes())
    return digest.hexdigest()


def run_cached_tasks(
    tasks: Sequence[EvaluationTask], progress_label: str, jobs: int, cache: ResultCache | None
) -> list[TaskResult]:
    """Return the results of `tasks` in order, from `cache` or else from `jobs` processes.

    The tasks run on joblib's active backend if the user has chosen one, such as a Dask cluster.
    """
    keys = {}
    results = {}
    for index, task in enumerate(tasks):
        if cache and (inputs := task.get_cache_key()):
            keys[index] = compute_cache_key(inputs, VERSIONED_DISTRIBUTIONS)
            if cached_result := cache.load(keys[index]):
                results[index] = cached_result
    pending = [partial(_run_task, index, task) for index, task in enumerate(tasks) if index not in results]

    def store_result(outcome: tuple[int, str]) -> None:
        index, serialized = outcome
        results[index] = json.loads(serialized)
        if cache and index in keys:
            cache.store(keys[index], results[index])

    if isinstance(get_active_backend()[0], LokyBackend):
        run_tasks(pending, progress_label, store_result)
    else:
        parallel = Parallel(jobs, return_as="generator_unordered", batch_size=1)
        outcomes = parallel(delayed(function)() for function in pending)
        for outcome in track_progress(outcomes, progress_label, len(pending)):
            store_result(outcome)
    return [results[index] for index in range(len(tasks))]


def _run_task(index: int, task: EvaluationTask) -> tuple[int, str]:
    """Return `index` with the result of `task` as JSON."""
    # One thread fixes the order of summation, so results do not depend on the number of cores.
    with limit_to_one_thread(), suppress_progress():
        return index, json.dumps(task.run(), default=_convert_to_json_value)


def _convert_to_json_value(value: Any) -> Any:
    """Return a NumPy `value` as a list or a number, and any other value as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
