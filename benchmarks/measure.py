"""Measure the time and memory of subprocesses, and create virtual environments for peer libraries."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

PROJECT_ROOT = Path(__file__).parents[1]
SHARED_DIRECTORY = PROJECT_ROOT.parent / "shared"
FRPCURATE_COMMAND = (sys.executable, "-m", "frpcurate")
# Exit code 1 means that the data did not pass, not that the command failed.
_ACCEPTED_EXIT_CODES = (0, 1)
# A process inherits its parent's peak memory, so this minimal script is the parent of each command.
_LAUNCHER_SCRIPT = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss / 1024}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Timing(NamedTuple):
    """The wall-clock time, CPU time and peak resident memory of one process."""

    seconds: float
    cpu_seconds: float
    peak_mb: float


def measure_command(command: Sequence[object]) -> Timing:
    """Run `command` once and return its timing. Raise `RuntimeError` if it fails."""
    process = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER_SCRIPT, *map(str, command)], capture_output=True, text=True
    )
    if "Traceback" in process.stderr or process.returncode not in _ACCEPTED_EXIT_CODES:
        raise RuntimeError(f"{command} failed:\n{process.stderr}")
    launcher_output = process.stdout.splitlines()[-1]
    return Timing(*map(float, launcher_output.split()))


def measure_interleaved(commands: Mapping[str, Sequence[object]], repeats: int = 5) -> dict[str, Timing]:
    """Run each of `commands` `repeats` times and return its run with the median wall-clock time.

    The runs are interleaved, so that a change in system load affects all commands.
    """
    timings = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            timings[name].append(measure_command(command))
    return {name: sorted(runs)[repeats // 2] for name, runs in timings.items()}


def ensure_peer_environment(name: str, *packages: str, python: str = sys.executable) -> Path:
    """Return the interpreter of the virtual environment `.peers/<name>`, installing `packages` if needed.

    `python` creates the environment. Isolation keeps a peer's version constraints out of the project's.
    """
    environment_directory = PROJECT_ROOT / ".peers" / name
    interpreter = environment_directory / "bin" / "python"
    marker_path = environment_directory / "installed.txt"
    requirements = " ".join(packages)
    if not marker_path.exists() or marker_path.read_text() != requirements:
        subprocess.run([python, "-m", "venv", environment_directory], check=True)
        subprocess.run([interpreter, "-m", "pip", "install", "--quiet", *packages], check=True)
        marker_path.write_text(requirements)
    return interpreter
