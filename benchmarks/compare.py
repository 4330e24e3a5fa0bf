"""Time `frpcurate compare` against Splink, as whole processes: python -m benchmarks.compare

frpcurate also infers the layout, aligns the columns, classifies the discrepancies and writes a report.
Splink is given the columns, blocking rules and comparison levels, and only links.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.measure import (
    FRPCURATE_COMMAND,
    PROJECT_ROOT,
    SHARED_DIRECTORY,
    ensure_peer_environment,
    measure_interleaved,
)
from benchmarks.synthetic import generate_synthetic_beams

type RowPair = tuple[int, int]

# The spreadsheet row number of the first specimen, below the header.
FIRST_DATA_ROW = 2
SYNTHETIC_ROW_COUNT = 20_000
# This fraction of the synthetic values gets a lognormal transcription error of this standard deviation.
ERROR_FRACTION = 0.05
ERROR_LOG_STD = 0.15
REPEAT_COUNT = 3


class LinkageCase(NamedTuple):
    """Two tables and their key, in spreadsheet row numbers. `unsure_pairs` count neither way."""

    name: str
    a: pd.DataFrame
    b: pd.DataFrame
    true_pairs: set[RowPair]
    unsure_pairs: frozenset[RowPair] = frozenset()


def generate_synthetic_case(row_count: int) -> LinkageCase:
    """Generate two tables of `row_count` rows that share half. B has other name styles and some errors."""
    rng = np.random.default_rng(1)
    specimens = generate_synthetic_beams(row_count * 3 // 2).drop(columns="config")
    b = specimens[-row_count:].sample(frac=1, random_state=0)
    b["study"] = b.study.str.replace(r" et al\. (\d+)", r" (\1)", regex=True)
    b["specimen"] = b.specimen.str.replace("B", "B-")
    for column in ("d", "a_d", "fc", "Ef", "ffu", "Vf"):
        error_factors = rng.lognormal(0, ERROR_LOG_STD, row_count)
        has_error = rng.random(row_count) < ERROR_FRACTION
        b[column] = (b[column] * np.where(has_error, error_factors, 1)).round(2)
    true_pairs = {
        (index + FIRST_DATA_ROW, b_row)
        for b_row, index in enumerate(b.index, start=FIRST_DATA_ROW)
        if index < row_count
    }
    return LinkageCase(f"synthetic, {row_count:,} a side", specimens[:row_count], b, true_pairs)


def index_locations(locations: pd.DataFrame) -> pd.MultiIndex:
    """Return the sheet and row columns `locations` as an index of strings."""
    return pd.MultiIndex.from_frame(locations.astype("str").fillna(""))


def load_real_case(directory: Path) -> LinkageCase:
    """Load a.csv, b.csv and key.csv from `directory`."""
    key = pd.read_csv(directory / "key.csv")
    tables = {}
    for side in ("a", "b"):
        table = pd.read_csv(directory / f"{side}.csv", dtype={"specimen": str})
        key_locations = index_locations(key[[f"{side}_sheet", f"{side}_row"]])
        key[side] = index_locations(table[["sheet", "row"]]).get_indexer(key_locations) + FIRST_DATA_ROW
        tables[side] = table.drop(columns=["sheet", "row"])
    pairs = {label: set(zip(rows.a, rows.b, strict=True)) for label, rows in key.groupby("verdict")}
    return LinkageCase(directory.name, tables["a"], tables["b"], pairs["same"], frozenset(pairs["unsure"]))


def iterate_cases() -> Iterator[LinkageCase]:
    """Yield the real case, if its files are present, and the synthetic one."""
    directory = SHARED_DIRECTORY / "benchmarks" / "pairs" / "cfst-circular"
    if directory.is_dir():
        yield load_real_case(directory)
    yield generate_synthetic_case(SYNTHETIC_ROW_COUNT)


def count_errors(matches_path: Path, case: LinkageCase) -> int:
    """Count the false matches and the missed rows of A. A pair under review counts as missed."""
    matches = pd.read_csv(matches_path).query("status == 'match'")
    predicted_pairs = set(zip(matches.a_row, matches.b_row, strict=True))
    false_pairs = predicted_pairs - case.true_pairs - case.unsure_pairs
    missed_rows = {a for a, _ in case.true_pairs} - {a for a, _ in predicted_pairs & case.true_pairs}
    return len(false_pairs) + len(missed_rows)


def benchmark_case(case: LinkageCase, splink_python: Path, directory: Path) -> str:
    """Run both programs on `case` in `directory`, and return a row of the Markdown table."""
    a_path = directory / "a.csv"
    b_path = directory / "b.csv"
    output_directory = directory / "comparison"
    splink_matches_path = directory / "splink.csv"
    case.a.to_csv(a_path, index=False)
    case.b.to_csv(b_path, index=False)
    splink_script = PROJECT_ROOT / "benchmarks" / "peers" / "splink_link.py"
    commands = {
        "frpcurate": [*FRPCURATE_COMMAND, "compare", a_path, b_path, "--out", output_directory],
        "splink": [splink_python, splink_script, a_path, b_path, splink_matches_path],
    }
    frpcurate_run, splink_run = measure_interleaved(commands, repeats=REPEAT_COUNT).values()
    cells = [case.name]
    for run, path in ((frpcurate_run, output_directory / "matches.csv"), (splink_run, splink_matches_path)):
        cells.append(f"{run.seconds:.1f} s, {run.peak_mb:.0f} MB, {count_errors(path, case):,} errors")
    cells.append(f"{frpcurate_run.seconds / splink_run.seconds:.2f}")
    cells.append(f"{frpcurate_run.cpu_seconds / splink_run.cpu_seconds:.2f}")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    """Print the benchmark as a Markdown table."""
    splink_python = ensure_peer_environment("splink", "splink", "pandas", "pyarrow")
    print("| Files | frpcurate | Splink | Ratio | CPU ratio |\n|---|---|---|---|---|")
    for case in iterate_cases():
        with tempfile.TemporaryDirectory() as directory:
            print(benchmark_case(case, splink_python, Path(directory)), flush=True)


if __name__ == "__main__":
    main()
