"""Check that oversized inputs are rejected in bounded memory and time, and measure large valid ones."""

import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

from benchmarks.measure import FRPCURATE_COMMAND, Timing, measure_command, measure_interleaved
from benchmarks.synthetic import generate_synthetic_beams
from frpcurate.readers.limits import MAX_COLUMNS

# The resource limits of each audit of an oversized input.
MEMORY_LIMIT_MB = 1_000
TIMEOUT_SECONDS = 20
MEMORY_LIMITED_SCRIPT = (
    f"import resource; resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_LIMIT_MB}_000_000,) * 2); "
    "from frpcurate.cli.main import main; main()"
)
INPUT_ERROR_EXIT_CODE = 2
# The number of trailing characters of stderr to print for a failure.
MAX_STDERR_LENGTH = 200
BYTES_PER_MB = 1_000_000

# Each of these sizes exceeds one of frpcurate's input limits.
OVERSIZED_FILE_MB = 1_100
OVERSIZED_UNCOMPRESSED_MB = 2_100
OVERSIZED_ROW_COUNT = 3_000_000
OVERSIZED_COLUMN_COUNT = 5_000_000
OVERSIZED_NESTING_DEPTH = 100_000
LAST_EXCEL_CELL = "XFD1048576"
# The size of the valid SYNTHETIC table.
VALID_ROW_COUNT = 1_000_000
# The sizes of the wide SYNTHETIC tables, and the parameters of their log-normal values.
WIDE_ROW_COUNT = 500
WIDE_COLUMN_COUNTS = (150, 300, 600, MAX_COLUMNS)
WIDE_LOG_MEAN = 3.0
WIDE_LOG_STD = 0.4
# The cell that holds a stray space, far from a table of this many rows.
STRAY_CELL = "AT1048576"
STRAY_TABLE_ROW_COUNT = 20


def write_oversized_inputs(directory: Path) -> dict[str, list[object]]:
    """Write the oversized inputs to `directory`, and return the audit arguments for each, by description."""
    with (directory / "large.csv").open("wb") as file:
        file.truncate(OVERSIZED_FILE_MB * BYTES_PER_MB)
    with (
        zipfile.ZipFile(directory / "compressed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w", force_zip64=True) as member,
    ):
        for _ in range(OVERSIZED_UNCOMPRESSED_MB):
            member.write(bytes(BYTES_PER_MB))
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = 1
    workbook.active[LAST_EXCEL_CELL] = 1
    workbook.save(directory / "sparse.xlsx")
    (directory / "long.csv").write_text("a,b\n" + "1,2\n" * OVERSIZED_ROW_COUNT)
    (directory / "wide.csv").write_text("1," * OVERSIZED_COLUMN_COUNT)
    rules_path = directory / "nested.yaml"
    rules_path.write_text("schema: " + "[" * OVERSIZED_NESTING_DEPTH)
    return {
        f"a file of {OVERSIZED_FILE_MB:,} MB": [directory / "large.csv"],
        f"a workbook that unpacks to {OVERSIZED_UNCOMPRESSED_MB:,} MB": [directory / "compressed.xlsx"],
        f"a stray cell at {LAST_EXCEL_CELL}": [directory / "sparse.xlsx"],
        f"{OVERSIZED_ROW_COUNT:,} rows": [directory / "long.csv"],
        f"{OVERSIZED_COLUMN_COUNT:,} columns": [directory / "wide.csv"],
        f"rules nested {OVERSIZED_NESTING_DEPTH:,} deep": [directory / "long.csv", "--rules", rules_path],
    }


def run_limited_audit(arguments: list[object], output_directory: Path) -> str:
    """Run an audit with `arguments` under the resource limits. Return "rejected" or a failure message."""
    command = [sys.executable, "-c", MEMORY_LIMITED_SCRIPT, "audit", *arguments, "--out", output_directory]
    process = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    if process.returncode == INPUT_ERROR_EXIT_CODE and "limit" in process.stderr:
        return "rejected"
    return f"FAILED: {process.stderr[-MAX_STDERR_LENGTH:]}"


def print_wide_table_timings(directory: Path) -> None:
    """Audit a table with each of `WIDE_COLUMN_COUNTS` in `directory`, and print its time and memory."""
    print(f"\n| Columns of {WIDE_ROW_COUNT} rows | Time | CPU time | Peak memory |\n|---|---|---|---|")
    rng = np.random.default_rng(0)
    for column_count in WIDE_COLUMN_COUNTS:
        values = rng.lognormal(WIDE_LOG_MEAN, WIDE_LOG_STD, (WIDE_ROW_COUNT, column_count)).round(2)
        headers = [f"x{index} (mm)" for index in range(column_count)]
        path = directory / f"{column_count}-columns.csv"
        pd.DataFrame(values, columns=headers).to_csv(path, index=False)
        timing = measure_command([*FRPCURATE_COMMAND, "audit", path, "--out", directory / "out"])
        print(format_timing_row(f"{column_count:,}", timing), flush=True)


def print_stray_cell_timings(directory: Path) -> None:
    """Audit a workbook in `directory` with and without a space in `STRAY_CELL`, and print both timings."""
    clean_path = directory / "clean.xlsx"
    stray_path = directory / "stray.xlsx"
    generate_synthetic_beams(STRAY_TABLE_ROW_COUNT).to_excel(clean_path, index=False)
    workbook = openpyxl.load_workbook(clean_path)
    workbook.active[STRAY_CELL] = " "
    workbook.save(stray_path)
    audit_command = [*FRPCURATE_COMMAND, "audit", "--out", directory / "out"]
    commands = {
        "as it is": [*audit_command, clean_path],
        f"with a space in {STRAY_CELL}": [*audit_command, stray_path],
    }
    print(
        f"\n| Workbook of {STRAY_TABLE_ROW_COUNT} rows | Time | CPU time | Peak memory |\n|---|---|---|---|"
    )
    for description, timing in measure_interleaved(commands).items():
        print(format_timing_row(description, timing), flush=True)


def format_timing_row(label: str, timing: Timing) -> str:
    """Format a Markdown table row with `label` and `timing`."""
    return f"| {label} | {timing.seconds:.1f} s | {timing.cpu_seconds:.1f} s | {timing.peak_mb:,.0f} MB |"


def main() -> None:
    """Print the outcome and the time of each oversized input, then those of the valid tables."""
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        output_directory = directory / "out"
        print(f"| Input | Outcome within {MEMORY_LIMIT_MB:,} MB | Time |\n|---|---|---|")
        for description, arguments in write_oversized_inputs(directory).items():
            start = time.perf_counter()
            outcome = run_limited_audit(arguments, output_directory)
            print(f"| {description} | {outcome} | {time.perf_counter() - start:.1f} s |", flush=True)

        print_wide_table_timings(directory)
        print_stray_cell_timings(directory)

        csv_path = directory / "valid.csv"
        generate_synthetic_beams(VALID_ROW_COUNT).to_csv(csv_path, index=False)
        timing = measure_command(
            [*FRPCURATE_COMMAND, "audit", csv_path, "--schema", "frp-shear", "--out", output_directory]
        )
        outcome = "certified" if (output_directory / "certificate.json").exists() else "NOT certified"
        print(
            f"\n{VALID_ROW_COUNT:,} rows: {outcome} in {timing.seconds:.0f} s, "
            f"with a peak of {timing.peak_mb:,.0f} MB."
        )


if __name__ == "__main__":
    main()
