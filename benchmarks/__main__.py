"""Run all benchmarks, or only the named ones: `python -m benchmarks [NAME ...]`."""

import subprocess
import sys

from benchmarks.measure import PROJECT_ROOT


def list_benchmarks() -> list[str]:
    """Return the names of the modules in this package that define `main`."""
    module_paths = sorted((PROJECT_ROOT / "benchmarks").glob("[a-z]*.py"))
    return [path.stem for path in module_paths if "\ndef main(" in path.read_text()]


def run_benchmarks(requested_names: list[str]) -> int:
    """Run each of `requested_names` (default: all) in a subprocess. Return 1 if any fails, else 0."""
    available_names = list_benchmarks()
    if unknown_names := set(requested_names) - set(available_names):
        sys.exit(f"Unknown benchmark: {', '.join(unknown_names)}. Choose from: {', '.join(available_names)}.")
    exit_code = 0
    for name in requested_names or available_names:
        print(f"\n## {name}\n", flush=True)
        process = subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=PROJECT_ROOT)
        if process.returncode != 0:
            exit_code = 1
    return exit_code


if __name__ == "__main__":
    sys.exit(run_benchmarks(sys.argv[1:]))
