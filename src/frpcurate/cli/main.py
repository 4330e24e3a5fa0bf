"""The entry point of the `frpcurate` command."""

import gc
import io
import os
import sys

lazy from frpcurate.cli.app import app

# Imports allocate about 300,000 long-lived objects. With the default threshold, garbage collection
# would take a third of a short run.
GC_ALLOCATION_THRESHOLD = 1_000_000
# A thread waits this long for the GIL after each NumPy or Arrow call, if another is running Python code.
THREAD_SWITCH_INTERVAL_SECONDS = 0.0002
# An idle OpenBLAS thread busy-waits for 2 to this power CPU cycles. The default occupies a core for 0.1 s.
OPENBLAS_THREAD_TIMEOUT = "16"


def main() -> None:
    """Run the command line. Freezing the heap at the end skips the garbage collection at exit."""
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    sys.setswitchinterval(THREAD_SWITCH_INTERVAL_SECONDS)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", OPENBLAS_THREAD_TIMEOUT)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Messages quote cells, whose characters the encoding of a redirected stream may lack.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="frpcurate")
    finally:
        gc.freeze()
