"""Compare the process time of `frpcurate audit` and of pointblank on the same SYNTHETIC CSV file.

Audits of the real databases are compared with pointblank on the smaller synthetic file.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import frpcurate as fc
from benchmarks.measure import (
    PROJECT_ROOT,
    SHARED_DIRECTORY,
    Timing,
    ensure_peer_environment,
    measure_interleaved,
)
from benchmarks.synthetic import generate_synthetic_beams
from frpcurate.core.text import detect_encodings

LARGE_ROW_COUNT = 100_000
SMALL_ROW_COUNT = 1_000
REAL_FILE_REPEATS = 3

# Runs the schema's range, null, set and uniqueness checks, and writes pointblank's HTML report.
POINTBLANK_SCRIPT = """
import json, sys
import pointblank as pb
csv_path, report_path, constraints_json = sys.argv[1:]
validation = pb.Validate(data=csv_path)
for name, (required, low, high, levels) in json.loads(constraints_json).items():
    if required:
        validation = validation.col_vals_not_null(columns=name)
    if levels:
        validation = validation.col_vals_in_set(columns=name, set=levels)
    elif low is not None:
        validation = validation.col_vals_between(columns=name, left=low, right=high, na_pass=True)
report = validation.rows_distinct().interrogate().get_tabular_report()
open(report_path, "w", encoding="utf-8").write(report.as_raw_html())
"""

# The same audit through the Python interface, in a new process.
PYTHON_SCRIPT = "import sys, frpcurate; frpcurate.audit(sys.argv[1], schema='frp-shear').save(sys.argv[2])"

# Imports the dependencies that every audit needs, in full, for scale.
IMPORT_SCRIPT = "import gc; gc.disable(); import pandas, pandera.pandas, duckdb, great_tables; gc.freeze()"


def install_frpcurate() -> Path:
    """Install frpcurate in its own environment, and return that environment's interpreter.

    Like a user's, it has compiled bytecode and lacks Hypothesis, which Pandera imports if available.
    """
    python = ensure_peer_environment("frpcurate", str(PROJECT_ROOT))
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "--no-deps", "--force-reinstall", PROJECT_ROOT], check=True
    )
    return python


def build_pointblank_commands(csv_path: Path) -> dict[str, list[object]]:
    """Return a command for each pointblank backend that validates `csv_path`.

    pointblank uses Polars, which is faster, if it is installed, so each backend has its own environment.
    """
    constraints = {}
    for name, column in fc.load_schema("frp-shear").columns.items():
        low = column.possible.low if column.possible else None
        high = column.possible.high if column.possible else None
        constraints[name] = (column.required, low, high, list(column.levels))
    interpreters = {
        "pointblank on Polars": ensure_peer_environment(
            "pointblank", "pointblank", "importlib_resources", "polars"
        ),
        "pointblank on pandas": ensure_peer_environment(
            "pointblank-pandas", "pointblank", "importlib_resources", "pandas", "pyarrow"
        ),
    }
    arguments = [csv_path, csv_path.with_suffix(".html"), json.dumps(constraints)]
    return {name: [python, "-c", POINTBLANK_SCRIPT, *arguments] for name, python in interpreters.items()}


def needs_encoding_option(path: Path) -> bool:
    """Return whether `path` is a CSV file that cannot be audited without `--encoding`."""
    return path.suffix == ".csv" and len(detect_encodings(path.read_bytes())) != 1


def format_result_row(label: str, timing: Timing, peer_timings: list[Timing]) -> str:
    """Format a Markdown table row with `label`, `timing` and its ratio to each of `peer_timings`."""
    ratios = " | ".join(f"{timing.seconds / peer.seconds:.2f}" for peer in peer_timings)
    return f"| {label} | {timing.seconds:.2f} s | {timing.peak_mb:.0f} MB | {ratios} |"


def main() -> None:
    """Print the timings of the synthetic and the real files as a Markdown table."""
    python = install_frpcurate()
    print("| Run | Time | Peak memory | Over pointblank on Polars | On pandas |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        audit_command = [python, "-m", "frpcurate", "audit", "--out", Path(directory, "out")]
        for row_count in (LARGE_ROW_COUNT, SMALL_ROW_COUNT):
            csv_path = Path(directory, f"{row_count}.csv")
            generate_synthetic_beams(row_count).to_csv(csv_path, index=False)
            peer_commands = build_pointblank_commands(csv_path)
            commands = {
                "frpcurate": [*audit_command, csv_path, "--schema", "frp-shear"],
                "frpcurate from Python": [python, "-c", PYTHON_SCRIPT, csv_path, Path(directory, "out")],
                **peer_commands,
            }
            if row_count == SMALL_ROW_COUNT:
                commands["our libraries' imports alone"] = [python, "-c", IMPORT_SCRIPT]
            timings = measure_interleaved(commands)
            peer_timings = [timings[name] for name in peer_commands]
            for name, timing in timings.items():
                print(format_result_row(f"{name}, {row_count:,} rows", timing, peer_timings), flush=True)

        real_file_commands = {
            f"{path.parent.name}/{path.name}": [*audit_command, path]
            for path in sorted(SHARED_DIRECTORY.glob("real/*/*"))
            if not needs_encoding_option(path)
        }
        timings = measure_interleaved(real_file_commands | peer_commands, repeats=REAL_FILE_REPEATS)
        peer_timings = [timings[name] for name in peer_commands]
        for name in real_file_commands:
            print(format_result_row(f"{name}, no options", timings[name], peer_timings))


if __name__ == "__main__":
    main()
