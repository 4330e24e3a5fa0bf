"""A pool of PDFium worker processes, with a timeout on each task."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from frpcurate.readers.pdf.pages import TASK_TIMEOUT_SECONDS

MAX_WORKER_COUNT = 8

type Task = dict[str, Any]
type TaskResult = dict[str, Any]


class _Worker:
    """One worker process. It starts with its first task, and again after a crash or a timeout."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def run_task(self, task: Task) -> TaskResult:
        if self._process is None:
            # -P keeps the working directory out of the worker's import path.
            command = [sys.executable, "-P", "-m", "frpcurate.readers.pdf.worker"]
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        timer = threading.Timer(TASK_TIMEOUT_SECONDS, process.kill)
        timer.start()
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(json.dumps(task).encode() + b"\n")
                process.stdin.flush()
            line = process.stdout.readline()
        finally:
            timer.cancel()
        if line.endswith(b"\n"):
            result: TaskResult = json.loads(line)
            return result
        self.stop()
        return {"error": f"reading it crashed or exceeded the limit of {TASK_TIMEOUT_SECONDS:g} seconds"}

    def stop(self) -> None:
        process = self._process
        self._process = None
        if process is not None:
            with suppress(BrokenPipeError), process:
                process.kill()


def run_tasks(tasks: Sequence[Task]) -> Iterator[TaskResult]:
    """Run `tasks` in parallel, and yield their results in order. A failed task's result has an `error`."""
    if not tasks:
        return
    workers = [_Worker() for _ in range(min(len(tasks), os.process_cpu_count() or 1, MAX_WORKER_COUNT))]
    idle_workers: SimpleQueue[_Worker] = SimpleQueue()
    for worker in workers:
        idle_workers.put(worker)

    def run_on_idle_worker(task: Task) -> TaskResult:
        worker = idle_workers.get()
        try:
            return worker.run_task(task)
        finally:
            idle_workers.put(worker)

    executor = ThreadPoolExecutor(len(workers))
    try:
        yield from executor.map(run_on_idle_worker, tasks)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.stop()
