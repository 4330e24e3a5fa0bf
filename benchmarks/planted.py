"""Measure how many planted errors an audit with no options finds, and how many false alarms it raises.

Run as `python -m benchmarks.planted [FIRST_SEED]`. Each table gets one error of every kind at once. An
error is found if a warning or an error is on one of its cells, and named if the finding has the right kind.
A false alarm is a warning or an error in a row that was not changed.

The synthetic tables are clean by construction. Where ../shared is present, real tables are used too, without
the rows on which the audit already warns. Their false alarms are only those that the planting causes.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import frpcurate as fc
from benchmarks.planting.errors import EXPECTED_KINDS, PlantedTable
from benchmarks.planting.tables import TABLE_GENERATORS, CleanTable

SEED_COUNT = 15
REAL_DIRECTORY = Path(__file__).parents[2] / "shared" / "real"
DERIVED_HEADERS_BY_FILE = {
    "punching/siburg.xlsx": (),
    "layouts/deep-beams.xlsx": ("a_d",),
    "frp-flexure/njfu.xlsx": ("A_f",),
}
IDENTIFIER_HEADERS = ("Nr", "#", "Year")
# The sheet row of a frame's first row, under its header.
FIRST_DATA_ROW = 2


@dataclass(frozen=True)
class PlantingTrial:
    """The result of auditing one table with planted errors."""

    outcomes: pd.DataFrame
    """For each planted `error`, whether it was `found` and `named`."""
    false_alarm_count: int
    cell_count: int


def find_alarms(cells: pd.DataFrame) -> pd.DataFrame:
    """Audit `cells`, and return the warnings and errors with their `row_index` and `header` in `cells`."""
    findings = fc.audit(cells).findings.query("severity != 'note'").dropna(subset="row")
    header_by_letter = {chr(ord("A") + index): header for index, header in enumerate(cells)}
    return findings.assign(
        row_index=findings.row - FIRST_DATA_ROW, header=findings.cell.str[0].map(header_by_letter)
    )


def load_real_table(file: str, derived_headers: tuple[str, ...]) -> CleanTable:
    """Read the names and the numeric columns A to Z of `file`, and drop rows until no alarm is left."""
    table = fc.audit(REAL_DIRECTORY / file).audit.table
    origins = {name: table.origins[name] for name in table.columns if table.is_number(name)}
    letters = {
        name: next(iter(origin.letters.values())) for name, origin in origins.items() if origin.letters
    }
    frame = table.frame[["study", "specimen"]].set_axis(["Reference", "Specimen"], axis=1)
    for name in sorted(letters, key=letters.__getitem__):
        if origins[name].header not in IDENTIFIER_HEADERS and len(letters[name]) == 1:
            frame[origins[name].header] = pd.to_numeric(table.raw_text[name], errors="coerce")
    frame = frame.dropna(axis=1, how="all")
    while len(alarms := find_alarms(frame)):
        frame = frame.drop(index=alarms.row_index.unique()).reset_index(drop=True)
    return CleanTable(frame, derived_headers)


def run_trial(clean: CleanTable, rng: np.random.Generator) -> PlantingTrial:
    """Plant one error of each kind in `clean`, and audit it."""
    table = PlantedTable(clean, rng)
    locations = {planter: location for planter in EXPECTED_KINDS if (location := table.plant_error(planter))}
    alarms = find_alarms(table.cells)
    outcomes = []
    for planter, location in locations.items():
        is_match = (
            alarms.header.isin(location.headers) if location.headers else alarms.kind == "duplicate-row"
        )
        kinds = set(alarms.kind[is_match & alarms.row_index.isin(location.rows)])
        error_name = planter.__name__.removeprefix("plant_")
        outcomes.append(
            {"error": error_name, "found": bool(kinds), "named": EXPECTED_KINDS[planter] in kinds}
        )
    changed_rows = [row for location in locations.values() for row in location.rows]
    false_alarm_count = int((~alarms.row_index.isin(changed_rows)).sum())
    return PlantingTrial(pd.DataFrame(outcomes), false_alarm_count, table.cells.size)


def _run_trials(first_seed: int) -> Iterator[tuple[str, PlantingTrial]]:
    """Yield a trial for each table and seed, with its category: synthetic or real."""
    real_tables = []
    if REAL_DIRECTORY.is_dir():
        real_tables = [load_real_table(file, headers) for file, headers in DERIVED_HEADERS_BY_FILE.items()]
    for seed in range(first_seed, first_seed + SEED_COUNT):
        rng = np.random.default_rng(seed)
        for generate_table in TABLE_GENERATORS:
            yield "synthetic", run_trial(generate_table(rng), rng)
        for clean in real_tables:
            yield "real", run_trial(clean, rng)


def main(first_seed: int = 0) -> None:
    """Print the detection rate of each kind of error, and the rate of false alarms."""
    trials = list(_run_trials(first_seed))
    outcomes = pd.concat(
        [trial.outcomes.assign(tables=category) for category, trial in trials], ignore_index=True
    )
    rates = outcomes.pivot_table(["found", "named"], "error", "tables", sort=False, margins=True)
    rates = rates.swaplevel(axis=1).sort_index(axis=1).drop(columns="All", level=0)
    print(rates.to_string(float_format="{:.0%}".format))
    for category, is_found in outcomes.groupby("tables", sort=False).found:
        category_trials = [trial for trial_category, trial in trials if trial_category == category]
        false_alarm_count = sum(trial.false_alarm_count for trial in category_trials)
        cell_count = sum(trial.cell_count for trial in category_trials)
        print(
            f"{category} tables: {is_found.sum()} of {len(is_found)} found ({is_found.mean():.1%}); "
            f"{1000 * false_alarm_count / cell_count:.2f} false alarms per 1,000 cells "
            f"({false_alarm_count} in {cell_count:,})"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
