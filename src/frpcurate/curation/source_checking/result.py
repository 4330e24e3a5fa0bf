"""The result of a check against the papers, and its stored form."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from frpcurate.storage.tables import read_csv, write_csv
lazy from frpcurate.curation.source_checking.evidence import Location
lazy from frpcurate.curation.source_checking.library import Paper

type PaperLocation = tuple[Paper, Location]

STATUSES = ("confirmed", "contradicted", "in-text", "not-found")
CELLS_FILE = "source-check.csv"
PAIRING_FILE = "papers.csv"
FILES_FILE = "paper-files.csv"


class Excerpt(NamedTuple):
    """A difference from a paper. `image` is a PNG crop of the page, or None beyond the limit on crops."""

    title: str
    message: str
    image: bytes | None


@dataclass(frozen=True, eq=False)
class SourceCheckDetails:
    """What only the audit's own report shows. It is never stored, so no crop can be published."""

    coverage_by_study: pd.DataFrame
    coverage_by_column: pd.DataFrame
    excerpts: tuple[Excerpt, ...]
    locations: Mapping[tuple[int, str | None], PaperLocation] = frozendict()
    """Where its paper prints each cell, by the table's row index and column name."""


@dataclass(frozen=True, eq=False)
class SourceCheck:
    """The status of each numeric cell of the rows that no rule excludes."""

    cells: pd.DataFrame
    """`sheet`, `row`, `column`, `cell`, `status`, `pdf`, `page` and `paper_value`."""
    pairing: pd.DataFrame
    """`study`, and its `pdf` if one fits."""
    files: pd.DataFrame
    """`pdf`, `sha256`, `pages` and `problem`, for each file of the papers directory."""
    details: SourceCheckDetails | None = None

    def to_summary_record(self) -> dict[str, Any]:
        """Return the counts, and the hash of each paired file, as JSON values."""
        counts = self.cells["status"].value_counts()
        paired_files = self.files[self.files["pdf"].isin(self.pairing["pdf"])]
        return {
            "studies": len(self.pairing),
            "studies_paired": int(self.pairing["pdf"].count()),
            "cells": len(self.cells),
            **{status.replace("-", "_"): int(counts.get(status, 0)) for status in STATUSES},
            "files": paired_files[["pdf", "sha256"]].to_dict("records"),
        }

    def format_summary_lines(self) -> list[str]:
        """Return a line with the counts, and one for each file that has a problem."""
        template = (
            "Papers: {studies_paired:,} of {studies:,} studies paired; "
            "{confirmed:,} of {cells:,} cells confirmed, {contradicted:,} contradicted."
        )
        problems = self.files.dropna(subset="problem")
        lines = [f"  {file.pdf}: {file.problem}" for file in problems.itertuples()]
        return [template.format_map(self.to_summary_record()), *lines]

    def save(self, directory: Path) -> None:
        """Write the three tables into `directory`."""
        write_csv(self.cells, directory / CELLS_FILE)
        write_csv(self.pairing, directory / PAIRING_FILE)
        write_csv(self.files, directory / FILES_FILE)

    @classmethod
    def load(cls, directory: Path) -> SourceCheck:
        """Read the tables that `save` wrote into `directory`."""
        cells = read_csv(directory / CELLS_FILE, ["row", "page", "paper_value"])
        cells = cells.astype({"page": "Int64", "paper_value": float}).fillna({"sheet": ""})
        files = read_csv(directory / FILES_FILE, ["pages"])
        return cls(cells, read_csv(directory / PAIRING_FILE, []), files)
