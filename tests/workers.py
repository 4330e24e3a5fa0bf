"""Force work into a worker process, which short work would otherwise never wait for."""

import os
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from frpcurate.core.workers import run_tasks, use_workers

TIMEOUT_SECONDS = 120
POLL_INTERVAL_SECONDS = 0.02


def wait_for_file(path):
    """Block until another process creates `path`, and return this process's id."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not path.exists():
        assert time.monotonic() < deadline, f"{path} was not created"
        time.sleep(POLL_INTERVAL_SECONDS)
    return os.getpid()


@contextmanager
def use_ready_worker():
    """Use two processes in the block. The worker is idle, so it gets the second task of the next batch."""
    with use_workers(2), TemporaryDirectory() as directory:
        marker_path = Path(directory, "ready")
        run_tasks([partial(wait_for_file, marker_path), marker_path.touch])
        yield
