"""A subprocess that runs the checks, so that they never hold the GIL of the process that takes decisions.

`multiprocessing` is not used: it imports the caller's script again, and its workers outlive a killed parent.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any, cast

from frpcurate.core.errors import FrpcurateError
from frpcurate.core.progress import suppress_progress

_SCRIPT = (
    "import pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN);"
    "sys.path[:] = pickle.load(sys.stdin.buffer);"
    f"from {__name__} import serve_calls; serve_calls()"
)


class Worker:
    """Runs functions one at a time, in the calling process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def call[**P, R](self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Return the result of `function`, or raise its error."""
        with self._lock, suppress_progress():
            return function(*args, **kwargs)

    def close(self) -> None:
        """Release the worker's resources."""


class ProcessWorker(Worker):
    """Runs functions one at a time in a subprocess, which is restarted if it ends."""

    def __init__(self) -> None:
        super().__init__()
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False

    def call[**P, R](self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Return the result of the module-level `function`, or raise its error."""
        with self._lock:
            if self._is_closed:
                raise FrpcurateError("The review was stopped.")
            try:
                process = self._ensure_process()
                assert process.stdin
                assert process.stdout
                pickle.dump((function, args, kwargs), process.stdin)
                process.stdin.flush()
                result, error = pickle.load(process.stdout)
            except EOFError, OSError, pickle.UnpicklingError:
                self._stop_process()
                raise FrpcurateError(
                    "The process that runs the checks ended, perhaps for lack of memory. Try again."
                ) from None
        if error:
            raise error
        return cast("R", result)

    def close(self) -> None:
        """End the subprocess, also during a call."""
        self._is_closed = True
        if process := self._process:
            process.kill()
        with self._lock:
            self._stop_process()

    def _ensure_process(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self._stop_process()
            # -P keeps files in the working directory from shadowing modules.
            command = [sys.executable, "-P", "-c", _SCRIPT]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            assert self._process.stdin
            pickle.dump(sys.path, self._process.stdin)
        return self._process

    def _stop_process(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None


def serve_calls() -> None:
    """Run the calls on standard input, and write their results to standard output, until the input ends."""
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    worker = Worker()
    while True:
        try:
            function, args, kwargs = pickle.load(sys.stdin.buffer)
            results.write(_run_call(worker, function, args, kwargs))
            results.flush()
        except EOFError, BrokenPipeError:
            # The parent has ended.
            os._exit(0)


def _run_call(worker: Worker, function: Callable[..., Any], args: Any, kwargs: Any) -> bytes:
    """Return the pickled result and error of `function`."""
    try:
        return pickle.dumps((worker.call(function, *args, **kwargs), None))
    except FrpcurateError as error:
        return pickle.dumps((None, FrpcurateError(str(error))))
    except Exception:
        return pickle.dumps((None, RuntimeError(traceback.format_exc())))
