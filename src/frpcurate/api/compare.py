"""Compare two or more databases."""

import re
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from frpcurate.comparison.decisions import ComparisonDecisions, serialize_decisions
from frpcurate.comparison.pair import PairComparison
from frpcurate.comparison.pipeline import Comparison, compare_all_sources
from frpcurate.comparison.source import ComparisonSource
from frpcurate.config.documents import read_document
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.loading import read_table
from frpcurate.curation.options import ReadOptions
from frpcurate.reports.comparison.pages import build_comparison_page, build_pair_page
from frpcurate.storage.directories import write_directory_atomically
from frpcurate.storage.manifest import ResultKind
from frpcurate.storage.tables import write_csv
from frpcurate.storage.validation import resolve_input_paths
lazy from frpcurate.api.audit import AuditResult
lazy from frpcurate.curation.certification.certified import CertifiedData
lazy from frpcurate.curation.certification.directory import load_certified_or_audit
lazy from frpcurate.curation.pipeline import run_audit
lazy from frpcurate.reports.workbooks.discrepancies import write_discrepancies

type ComparisonInput = str | PathLike[str] | pd.DataFrame | AuditResult | CertifiedData

DECISIONS_FILE = "decisions.yaml"
# The attributes of a `PairComparison` that are saved as CSV files, unless they are None.
TABLE_NAMES = ("matches", "discrepancies", "systematic", "studies", "columns", "codes", "changes")
# The most characters of a source's name in the name of a directory.
MAX_SOURCE_NAME_LENGTH = 40
# The checks of a raw source with more rows would take longer than the comparison, and are left to `audit`.
MAX_CHECKED_ROW_COUNT = 10_000


def _count_values(values: pd.Series) -> dict[str, int]:
    """Return the number of occurrences of each of `values`."""
    return {str(value): int(count) for value, count in values.value_counts().items()}


def _summarize_pair(pair: PairComparison) -> dict[str, Any]:
    """Return the counts of `pair` as JSON-serializable values."""
    return {
        "a": pair.a.name,
        "b": pair.b.name,
        "a_rows": len(pair.a.frame),
        "b_rows": len(pair.b.frame),
        "columns": len(pair.linkage.columns),
        "shared": pair.shared_count,
        "matches": len(pair.linkage.matches),
        "review": pair.review_count,
        "slips": len(pair.transcription_errors),
        "discrepancies": _count_values(pair.matched_cells.kind),
        "codes": [codebook.rule for codebook in pair.codebooks],
        "changes": None if pair.changes is None else _count_values(pair.changes.change),
    }


def _build_directory_name(number: int, pair: PairComparison) -> str:
    """Return the directory name of `pair`. `number` separates names that a file system treats as equal."""
    source_names = " ".join(source.name[:MAX_SOURCE_NAME_LENGTH] for source in (pair.a, pair.b))
    slug = re.sub(r"\W+", "-", source_names).strip("-")
    return f"{number}-{slug}"


def _write_tables(pair: PairComparison, directory: Path) -> None:
    """Write the tables of `pair` to `directory` as CSV files."""
    for table_name in TABLE_NAMES:
        table = getattr(pair, table_name)
        if table is not None:
            write_csv(table, directory / f"{table_name}.csv")


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonResult:
    """The shared specimens and the discrepancies of two or more databases, as `compare` returns them.

    Each table is a copy. With three or more sources, its first columns are `a_source` and `b_source`.
    """

    comparison: Comparison
    _input_paths: tuple[Path, ...] = ()

    def _concatenate_tables(self, table_name: str) -> pd.DataFrame:
        """Concatenate the table `table_name` of every pair of sources."""
        tables: dict[tuple[str, str], pd.DataFrame] = {
            (pair.a.name, pair.b.name): getattr(pair, table_name) for pair in self.comparison.pairs
        }
        if len(tables) == 1:
            return next(iter(tables.values())).copy()
        concatenated = pd.concat(tables, names=["a_source", "b_source", None])
        return concatenated.reset_index(["a_source", "b_source"]).reset_index(drop=True)

    @property
    def matches(self) -> pd.DataFrame:
        """Return the pairs of rows that are one test (`match`), or may be (`review`)."""
        return self._concatenate_tables("matches")

    @property
    def discrepancies(self) -> pd.DataFrame:
        """Return the cells that differ, starting with the transcription errors in the target column."""
        return self._concatenate_tables("discrepancies")

    @property
    def systematic(self) -> pd.DataFrame:
        """Return every cell of the `systematic` differences, which `discrepancies` lists once each."""
        return self._concatenate_tables("systematic")

    @property
    def studies(self) -> pd.DataFrame:
        """Return the pairs of studies that share specimens or a citation."""
        return self._concatenate_tables("studies")

    @property
    def columns(self) -> pd.DataFrame:
        """Return the aligned columns, with their unit factors, agreement and distribution shift."""
        return self._concatenate_tables("columns")

    @property
    def codes(self) -> pd.DataFrame:
        """Return the recovered undocumented codes, each with its purity and its rule-file entry."""
        return self._concatenate_tables("codes")

    @property
    def changes(self) -> pd.DataFrame | None:
        """Return the added, removed and changed rows of two versions of one database, or else None."""
        pair, *other_pairs = self.comparison.pairs
        if other_pairs or pair.changes is None:
            return None
        return pair.changes.copy()

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the report, the tables and the decisions file.

        Parameters
        ----------
        folder : str or path-like
            The output directory. With three or more sources, each pair gets a subdirectory.

        Returns
        -------
        pathlib.Path
            The output directory.
        """
        pairs = self.comparison.pairs
        directory_names = [_build_directory_name(number, pair) for number, pair in enumerate(pairs, start=1)]
        decisions_text = serialize_decisions(self.comparison.build_next_decisions())
        with write_directory_atomically(
            folder, ResultKind.COMPARISON, self._input_paths
        ) as staging_directory:
            build_comparison_page(self.comparison, directory_names).save(staging_directory / "report.html")
            (staging_directory / DECISIONS_FILE).write_text(decisions_text, encoding="utf-8")
            for pair, directory_name in zip(pairs, directory_names, strict=True):
                pair_directory = staging_directory
                if len(pairs) > 1:
                    pair_directory = staging_directory / directory_name
                    pair_directory.mkdir()
                    build_pair_page(pair).save(pair_directory / "report.html")
                _write_tables(pair, pair_directory)
                write_discrepancies(pair, pair_directory / "discrepancies.xlsx")
        return Path(folder)

    def summary(self) -> dict[str, Any]:
        """Return the counts that `frpcurate compare --json` prints."""
        return {
            "sources": [source.name for source in self.comparison.sources],
            "synthetic": self.comparison.is_synthetic,
            "pairs": [_summarize_pair(pair) for pair in self.comparison.pairs],
            "unused_decisions": list(self.comparison.unused_decisions),
        }

    def __repr__(self) -> str:
        overlaps = [
            f"{pair.a.name!r} and {pair.b.name!r} share {pair.shared_count:,}"
            for pair in self.comparison.pairs
        ]
        return f"<Comparison: {'; '.join(overlaps)}>"

    def _repr_html_(self) -> str:
        return build_comparison_page(self.comparison).render_iframe()


def find_decisions_file(path: str | PathLike[str] | None) -> Path | None:
    """Return the decisions file in the comparison directory `path`, or else `path` itself."""
    if path is None:
        return None
    return Path(path, DECISIONS_FILE) if Path(path).is_dir() else Path(path)


def read_decisions(path: str | PathLike[str] | None) -> ComparisonDecisions:
    """Read the decisions file, or that of the comparison directory, at `path`. None gives no decisions."""
    decisions_path = find_decisions_file(path)
    if decisions_path is None:
        return ComparisonDecisions()
    return read_document(decisions_path, ComparisonDecisions).raise_for_errors().value


def _get_input_paths(source: ComparisonInput) -> tuple[Path, ...]:
    """Return the paths from which `source` is read."""
    if isinstance(source, str | PathLike | pd.DataFrame):
        return resolve_input_paths(source)
    return source.input_paths


def _load_source(source: ComparisonInput, encoding: str | None) -> ComparisonSource:
    """Load `source` for a comparison. `encoding` applies to a raw text file."""
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        return ComparisonSource.from_data(load_certified_or_audit(Path(source)))
    if isinstance(source, str | PathLike | pd.DataFrame):
        loaded = read_table(source, options=ReadOptions(encoding=encoding))
        raw_source = ComparisonSource.from_data(loaded)
        is_checked = len(raw_source.row_indices) <= MAX_CHECKED_ROW_COUNT
        return replace(raw_source, audit=run_audit(loaded)) if is_checked else raw_source
    if isinstance(source, CertifiedData):
        return ComparisonSource.from_data(source)
    if isinstance(source, AuditResult):
        return ComparisonSource.from_data(source.audit)
    raise FrpcurateError(
        f"A source is a path, a DataFrame, an audit or certified data, not {type(source).__name__}. "
        "Pass each source as a separate argument."
    )


def compare(
    *sources: ComparisonInput, decisions: str | PathLike[str] | None = None, encoding: str | None = None
) -> ComparisonResult:
    """Find the specimens that two or more databases share, and the cells in which they disagree.

    Parameters
    ----------
    *sources : str, path-like, pandas.DataFrame, AuditResult or Certified
        The databases. A path is a raw file, or the output directory of an audit or a merge.
    decisions : str or path-like, optional
        A decisions file, or the output directory of an earlier comparison that holds one.
    encoding : str, optional
        The encoding of the raw text files, such as ``"gb18030"``. By default it is detected.

    Returns
    -------
    ComparisonResult
        The matches, discrepancies, studies, columns and codes of every two of `sources`.

    Raises
    ------
    FrpcurateError
        If there are fewer than two sources, a source cannot be read, or a decision is ambiguous.

    Examples
    --------
    >>> import frpcurate as fc
    >>> table = fc.audit(fc.example("shear-b"), rules="shear-b").table
    >>> comparison = fc.compare(table[:40], table[30:70])
    >>> len(comparison.matches)
    10
    """
    parsed_decisions = read_decisions(decisions)
    comparison = compare_all_sources([_load_source(source, encoding) for source in sources], parsed_decisions)
    source_paths = [path for source in sources for path in _get_input_paths(source)]
    return ComparisonResult(comparison, resolve_input_paths(*source_paths, find_decisions_file(decisions)))
