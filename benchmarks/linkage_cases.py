"""Load pairs of sources with an answer key, or make them by degrading a real database."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.measure import SHARED_DIRECTORY
from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.arrays import IndexArray
from frpcurate.core.graph import find_components
from frpcurate.core.precision import remove_float_noise
from frpcurate.curation.loading import read_table

REAL_DIRECTORY = SHARED_DIRECTORY / "real"
# The columns that each condition removes from a tidy pair.
DROPPED_COLUMNS = frozendict({"tidy": [], "no labels": ["specimen"], "values only": ["specimen", "study"]})
FIRST_DATA_ROW = 2

# A degraded copy keeps these fractions of the studies, of their rows and of the columns.
KEPT_STUDY_FRACTION = 0.7
KEPT_ROW_FRACTION = 0.85
KEPT_COLUMN_FRACTION = 0.6
UNIT_FACTORS = (1, 1, 1, 1000, 1 / 25.4, 145.038)
KEPT_DIGIT_COUNT = 3
IDENTIFYING_COLUMN_COUNT = 3
# These fractions of the cells, and of each study's columns, are multiplied by a lognormal error.
CELL_ERROR_FRACTION = 0.03
STUDY_ERROR_FRACTION = 0.08
ERROR_LOG_STD = 0.2
# This fraction of the studies is cited with another year, and a different one has unrelated labels.
RENAMED_STUDY_FRACTION = 0.15


class KeyedCase(NamedTuple):
    """Two sources, and a number for each row that is equal for the rows of one specimen.

    `unsure_pairs` are row indices that count neither way.
    """

    name: str
    condition: str
    a: ComparisonSource
    b: ComparisonSource
    a_specimens: IndexArray
    b_specimens: IndexArray
    unsure_pairs: frozenset[tuple[int, int]] = frozenset()

    def grade_pairs(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Return the `pairs` that the key decides, with `is_true`."""
        is_true = self.a_specimens[pairs.a] == self.b_specimens[pairs.b]
        is_unsure = np.array([rows in self.unsure_pairs for rows in zip(pairs.a, pairs.b, strict=True)], bool)
        return pairs.assign(is_true=is_true)[is_true | ~is_unsure]

    @property
    def shared_count(self) -> int:
        """Count the specimens that both sources have."""
        return len(np.intersect1d(self.a_specimens, self.b_specimens))

    def count_errors(self, matches: pd.DataFrame) -> int:
        """Count the false `matches` and the shared specimens that have no true one."""
        graded = self.grade_pairs(matches)
        matched_specimens = self.a_specimens[graded.a[graded.is_true]]
        return int((~graded.is_true).sum()) + self.shared_count - len(set(matched_specimens))


def load_source(data: Path | pd.DataFrame) -> ComparisonSource:
    """Read `data` as `compare` does, without the checks."""
    return ComparisonSource.from_data(read_table(data))


def _read_csv(path: Path) -> pd.DataFrame:
    """Read `path` with its names as text, and '' for a missing sheet."""
    names = dict.fromkeys(["sheet", "a_sheet", "b_sheet", "study", "specimen"], str)
    table = pd.read_csv(path, dtype=names, keep_default_na=False, na_values=[""])
    return table.fillna({name: "" for name in names if name in table})


def _build_case(
    directory: Path, condition: str, sources: list[ComparisonSource], locations: list[pd.DataFrame]
) -> KeyedCase:
    """Apply the key in `directory` to two `sources`, whose rows have the sheets and rows in `locations`."""
    key = _read_csv(directory / "key.csv")
    for side, side_locations in zip("ab", locations, strict=True):
        key_locations = pd.MultiIndex.from_frame(key[[f"{side}_sheet", f"{side}_row"]])
        key[side] = pd.MultiIndex.from_frame(side_locations[["sheet", "row"]]).get_indexer(key_locations)
    if (key[["a", "b"]] < 0).any(axis=None):
        raise ValueError(f"The key of {directory.name} names a row that was not read.")
    a, b = sources
    same = key[key.verdict == "same"]
    a_count = len(a.frame)
    specimens = find_components(a_count + len(b.frame), same.a.to_numpy(), same.b.to_numpy() + a_count)
    listed_pairs = frozenset(zip(key.a, key.b, strict=True))
    return KeyedCase(directory.name, condition, a, b, specimens[:a_count], specimens[a_count:], listed_pairs)


def iterate_keyed_cases() -> Iterator[KeyedCase]:
    """Yield every keyed pair as raw files, and in each condition if it has tidy files."""
    for sources_path in sorted(SHARED_DIRECTORY.glob("benchmarks/*pairs/*/sources.txt")):
        directory = sources_path.parent
        sources = [load_source(REAL_DIRECTORY / name) for name in sources_path.read_text().splitlines()]
        yield _build_case(directory, "raw", sources, [source.frame for source in sources])
        if not (directory / "a.csv").exists():
            continue
        tables = [
            _read_csv(directory / "a.csv"),
            _read_csv(directory / "b.csv").sample(frac=1, random_state=0),
        ]
        for condition, columns in DROPPED_COLUMNS.items():
            sources = [load_source(table.drop(columns=["sheet", "row", *columns])) for table in tables]
            locations = [
                table.iloc[source.frame.row - FIRST_DATA_ROW]
                for table, source in zip(tables, sources, strict=True)
            ]
            yield _build_case(directory, condition, sources, locations)


def _degrade_table(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return `table` as another compiler might type it, with fewer columns under meaningless headers."""
    study_indices, studies = pd.factorize(table.study)
    is_redated, is_relabeled = (rng.random((2, len(studies))) < RENAMED_STUDY_FRACTION)[:, study_indices]
    citations = table.study.mask(is_redated, table.study.str.replace(r"(19|20)\d\d", "2029", regex=True))
    labels = ("No. " + table.specimen.str.replace("-", " ")).mask(table.specimen == "", "")
    degraded = pd.DataFrame(
        {"study": citations, "specimen": labels.mask(is_relabeled, "T" + table.index.astype(str))}
    )
    columns = table.columns.drop(["study", "specimen"])
    for index, column in enumerate(rng.permutation(columns)[: round(KEPT_COLUMN_FRACTION * len(columns))]):
        cell_errors = rng.normal(size=len(table)) * (rng.random(len(table)) < CELL_ERROR_FRACTION)
        study_errors = rng.normal(size=len(studies)) * (rng.random(len(studies)) < STUDY_ERROR_FRACTION)
        factors = rng.choice(UNIT_FACTORS) * np.exp(
            ERROR_LOG_STD * (cell_errors + study_errors[study_indices])
        )
        degraded[f"x{index}"] = remove_float_noise(table[column].to_numpy() * factors, KEPT_DIGIT_COUNT)
    return degraded


def build_degraded_case(file_name: str, seed: int = 0) -> KeyedCase:
    """Draw two overlapping samples of the real database `file_name`, and degrade the second."""
    rng = np.random.default_rng(seed)
    source = load_source(REAL_DIRECTORY / file_name)
    numbers = list(source.number_columns)
    table = source.frame[["study", "specimen", *numbers]]
    # The file's own duplicates are one specimen: rows with the same result and the same first numbers.
    identifying_columns = list(dict.fromkeys([source.target, *numbers[:IDENTIFYING_COLUMN_COUNT]]))
    row_hashes = pd.util.hash_pandas_object(source.frame[identifying_columns], index=False)
    specimens = pd.factorize(row_hashes)[0]
    samples = []
    for _ in "ab":
        is_kept_study = rng.random(source.study_indices.max() + 1) < KEPT_STUDY_FRACTION
        is_kept_row = rng.random(len(table)) < KEPT_ROW_FRACTION
        samples.append(table[is_kept_study[source.study_indices] & is_kept_row])
    samples[1] = _degrade_table(samples[1], rng)
    a, b = (load_source(sample) for sample in samples)
    a_rows, b_rows = (
        sample.index[side.frame.row - FIRST_DATA_ROW] for sample, side in zip(samples, (a, b), strict=True)
    )
    return KeyedCase(file_name, "degraded", a, b, specimens[a_rows], specimens[b_rows])
