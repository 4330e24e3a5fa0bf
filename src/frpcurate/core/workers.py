"""Run independent tasks in the calling process and in worker processes, which start in the background.

A worker needs over a second for its imports. The calling process therefore takes tasks too, and a worker
gets one only when it is ready, so short work never waits for a worker to start.
"""

import atexit
import gc
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import chdir, closing, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from pathlib import Path
from queue import SimpleQueue
from typing import Any
lazy import multiprocessing
lazy from concurrent.futures import BrokenExecutor, Future
lazy from importlib import import_module

lazy from joblib import cpu_count
lazy from joblib.externals.loky import ProcessPoolExecutor

from frpcurate.core.errors import FrpcurateError
from frpcurate.core.progress import suppress_progress, track_progress
from frpcurate.core.threads import limit_to_one_thread

ONE_JOB_PER_CORE = -1
# More processes than this would add memory and no speed to a fit, an explanation or a calibration.
MAX_SHORT_WORK_JOBS = 6
# A worker exits after this long without a task.
IDLE_TIMEOUT_SECONDS = 300
# The allocations between two garbage collections in a worker. The default would slow imports by a third.
GC_ALLOCATION_THRESHOLD = 500_000
# One thread fixes the order of summation, so that results do not depend on the number of cores.
_WORKER_ENVIRONMENT = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


@dataclass(eq=False)
class _Batch:
    """The tasks of one call of `run_tasks`."""

    pending: deque[tuple[int, Callable[[], Any]]]
    """The index and the function of each task that has not started."""
    finished: SimpleQueue[tuple[int, Future[Any]]] = field(default_factory=SimpleQueue)
    """The index and the outcome of each task that a worker has finished."""
    running_count: int = 0
    """The number of its tasks that are in workers."""


class _WorkerPool:
    """Gives each idle worker the next task of the outermost batch that has one."""

    def __init__(self, worker_count: int) -> None:
        self.worker_count = worker_count
        self.is_open = True
        self._idle_count = worker_count
        self._batches: list[_Batch] = []
        self._abandoned_batches: list[_Batch] = []
        self._lock = threading.RLock()
        if worker_count:
            # An idle worker's working directory is the root, since the user may delete any other.
            self._executor = ProcessPoolExecutor(
                worker_count,
                timeout=IDLE_TIMEOUT_SECONDS,
                initializer=os.chdir,
                initargs=(os.sep,),
                env=_WORKER_ENVIRONMENT,
            )
            atexit.register(self.close)

    def import_modules(self, module_names: Sequence[str]) -> None:
        """Start importing `module_names` in the idle workers."""
        tasks = [partial(_import_modules, module_names)] * self._idle_count
        with self._lock:
            self._batches.append(_Batch(deque(enumerate(tasks))))
            self._dispatch_tasks()
            self._batches.pop()

    def iter_results[T](self, tasks: Sequence[Callable[[], T]], is_quiet: bool) -> Generator[tuple[int, T]]:
        """Yield the index and the result of each of `tasks` as it ends. The first runs in this process."""
        batch = _Batch(deque(enumerate(tasks)))
        try:
            for _ in tasks:
                with self._lock:
                    has_local_task = batch.pending and batch.finished.empty()
                    local_task = batch.pending.popleft() if has_local_task else None
                    if batch not in self._batches:
                        self._batches.append(batch)
                        self._dispatch_tasks()
                if local_task:
                    index, task = local_task
                    with suppress_progress() if is_quiet else nullcontext():
                        result = task()
                else:
                    index, future = batch.finished.get()
                    result = future.result()
                yield index, result
        finally:
            self._remove_batch(batch)

    def close(self) -> None:
        """End the workers, without waiting for their tasks."""
        with self._lock:
            self.is_open = False
        if self.worker_count:
            self._executor.shutdown(kill_workers=True)

    def _remove_batch(self, batch: _Batch) -> None:
        """Stop dispatching `batch`. Once no batch is left, end any task that an error left running."""
        with self._lock:
            self._batches = [other for other in self._batches if other is not batch]
            self._abandoned_batches = [
                other for other in (*self._abandoned_batches, batch) if other.running_count
            ]
            # A task of an enclosing batch may handle the error, and that batch still needs the workers.
            should_close = self._abandoned_batches and not self._batches
        if should_close:
            self.close()

    def _dispatch_tasks(self) -> None:
        """Submit a pending task to each idle worker. The caller holds the lock."""
        for batch in self._batches:
            while self.is_open and self._idle_count and batch.pending:
                index, task = batch.pending[0]
                try:
                    future = self._executor.submit(_run_in_worker, task, Path.cwd())
                except BrokenExecutor:
                    # A worker has died, as an idle one does on Ctrl-C. The caller runs the remaining tasks.
                    self.is_open = False
                    return
                batch.pending.popleft()
                self._idle_count -= 1
                batch.running_count += 1
                future.add_done_callback(partial(self._record_outcome, batch, index))

    def _record_outcome(self, batch: _Batch, index: int, future: Future[Any]) -> None:
        """Pass `future` to the process that waits for `batch`, and give its worker another task."""
        with self._lock:
            self._idle_count += 1
            batch.running_count -= 1
            batch.finished.put((index, future))
            self._dispatch_tasks()


_active_pool: ContextVar[_WorkerPool | None] = ContextVar("active_pool", default=None)
# Each thread keeps its last pool as `pool`, so that a later call finds the workers ready.
_thread_state = threading.local()


@contextmanager
def use_workers(jobs: int, module_names: Sequence[str] = (), *, is_short: bool = False) -> Iterator[None]:
    """Let `run_tasks` use `jobs` processes inside the block, including the calling one.

    The workers start at once, and all processes import `module_names` at the same time. If the work
    `is_short`, one job per core means `MAX_SHORT_WORK_JOBS` at most. An enclosing block takes precedence.
    """
    if not isinstance(jobs, Integral) or (jobs < 1 and jobs != ONE_JOB_PER_CORE):
        raise FrpcurateError(f"--jobs is {jobs!r}. Give a number of processes, or -1 for one per core.")
    pool = _active_pool.get()
    if pool is None:
        pool = _get_pool(_count_processes(jobs, is_short) - 1)
        pool.import_modules(module_names)
        for name in module_names:
            import_module(name)
    with _active_pool.set(pool):
        yield


def run_tasks[T](
    tasks: Sequence[Callable[[], T]],
    description: str | None = None,
    on_result: Callable[[T], object] | None = None,
) -> list[T]:
    """Return the results of `tasks` in order. Outside `use_workers`, all run in this process.

    The first task always runs in this process, and may call `run_tasks` itself. Others may be pickled,
    which works for closures too. With a `description`, the progress of the batch replaces that of its
    tasks. `on_result` receives the result of each task as it ends.
    """
    pool = _active_pool.get() or _WorkerPool(0)
    results = {}
    with limit_to_one_thread(), closing(pool.iter_results(tasks, is_quiet=bool(description))) as outcomes:
        for index, result in track_progress(outcomes, description, len(tasks)) if description else outcomes:
            results[index] = result
            if on_result:
                on_result(result)
    return [results[index] for index in range(len(tasks))]


def _count_processes(jobs: int, is_short: bool) -> int:
    """Return the number of processes for `jobs`. A worker of the user's own pool starts none by default."""
    if multiprocessing.current_process().daemon:
        return 1  # Python forbids a daemon to have children
    if jobs != ONE_JOB_PER_CORE:
        return int(jobs)
    if multiprocessing.parent_process():
        return 1
    core_count: int = cpu_count()
    return min(core_count, MAX_SHORT_WORK_JOBS) if is_short else core_count


def _get_pool(worker_count: int) -> _WorkerPool:
    """Return a pool of `worker_count` workers, which is this thread's last one if that fits."""
    if not worker_count:
        return _WorkerPool(0)
    pool: _WorkerPool | None = getattr(_thread_state, "pool", None)
    if pool and pool.is_open and pool.worker_count == worker_count:
        return pool
    if pool:
        pool.close()
    pool = _WorkerPool(worker_count)
    _thread_state.pool = pool
    return pool


def _import_modules(module_names: Sequence[str]) -> None:
    """Import `module_names`, and exempt their objects from the worker's periodic garbage collection."""
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    for name in module_names:
        import_module(name)
    gc.freeze()
    # The calling process waits for its workers to exit, so they skip the final garbage collection.
    atexit.register(gc.freeze)


def _run_in_worker[T](task: Callable[[], T], working_directory: Path) -> T:
    """Run `task` in the caller's `working_directory`, with no progress output and no workers of its own."""
    with chdir(working_directory), suppress_progress(), _active_pool.set(_WorkerPool(0)):
        return task()
