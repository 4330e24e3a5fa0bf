"""Recover the meaning of a source's undocumented codes from the other source's text for the same rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.comparison.classification import format_cell_value
from frpcurate.comparison.linking import Linkage
from frpcurate.comparison.source import ComparisonSource
from frpcurate.config.yaml_writer import dump_flow_yaml
from frpcurate.core.database import run_query

# A categorical column has this many levels, which are text or integers up to this magnitude.
MIN_LEVEL_COUNT = 2
MAX_LEVEL_COUNT = 12
MAX_INTEGER_CODE = 20
# A cross-table needs this many matches, and this Goodman-Kruskal lambda in both directions.
MIN_MATCH_COUNT = 8
MIN_ASSOCIATION = 0.6
# Over fewer studies, any two columns that are constant within each study are associated.
MIN_STUDY_COUNT = 5
# Text explains a non-numeric code if it is on average at least this many characters longer.
MIN_LENGTH_ADVANTAGE = 0.5

_CROSS_TABLE_QUERY = """
    SELECT
        a_levels.column_index AS a_column_index,
        b_levels.column_index AS b_column_index,
        a_levels.level AS a_level,
        b_levels.level AS b_level,
        count(*) AS match_count
    FROM matches
    JOIN a_levels ON a_levels.row_index = matches.a
    JOIN b_levels ON b_levels.row_index = matches.b
    GROUP BY ALL
    ORDER BY ALL
"""


@dataclass(frozen=True)
class CodeMeaning:
    """The `meaning` that the other source gives to the fraction `purity` of the specimens with `code`."""

    code: str
    meaning: str
    specimen_count: int
    purity: float


@dataclass(frozen=True)
class Codebook:
    """The codes in the column `header` of source `side` ("A" or "B").

    The meanings come from the other source's `reference_column`, whose header is `reference_header`.
    `unmatched_codes` occur in no matched row.
    """

    side: str
    header: str
    reference_header: str
    reference_column: str
    codes: tuple[CodeMeaning, ...]
    unmatched_codes: tuple[str, ...]

    @property
    def rule(self) -> str:
        """Format the entry for `columns` in the rule file of the coded source."""
        column_rule = {"from": self.header, "codes": {entry.code: entry.meaning for entry in self.codes}}
        return f"{dump_flow_yaml(self.reference_column)}: {dump_flow_yaml(column_rule)}"


class _CategoricalColumn(NamedTuple):
    """The column `name` of `source`, with each row's level as text."""

    side: str
    source: ComparisonSource
    name: str
    levels: pd.Series


class _CrossTable(NamedTuple):
    """The `counts` of matches by the levels of `a` (index) and `b` (columns)."""

    a: _CategoricalColumn
    b: _CategoricalColumn
    counts: pd.DataFrame
    association: float


class _Readability(NamedTuple):
    """A sort key: text explains numbers, a schema's levels explain other text, and words explain letters."""

    is_text: bool
    is_in_schema: bool
    mean_length: float


def _find_categorical_columns(
    side: str, source: ComparisonSource, excluded: set[str]
) -> Iterator[_CategoricalColumn]:
    """Yield the categorical columns of `source` that are not in `excluded`."""
    for name in source.columns:
        if name in excluded:
            continue
        values = source.frame[name].dropna().unique()
        if not MIN_LEVEL_COUNT <= len(values) <= MAX_LEVEL_COUNT:
            continue
        if source.is_number(name):
            is_integer_code = (values == np.rint(values)) & (np.abs(values) <= MAX_INTEGER_CODE)
            if not is_integer_code.all():
                continue
        levels = source.frame[name].map({value: format_cell_value(value) for value in values})
        yield _CategoricalColumn(side, source, name, levels)


def _stack_levels(columns: list[_CategoricalColumn]) -> pd.DataFrame:
    """Return `column_index`, `row_index` and `level` for every cell of `columns`."""
    levels = pd.concat([column.levels for column in columns], keys=range(len(columns)))
    return levels.astype("str").rename_axis(["column_index", "row_index"]).reset_index(name="level")


def _compute_association(counts: np.ndarray) -> float:
    """Return the lower of the two Goodman-Kruskal lambdas of the cross-table `counts`."""
    lambdas = []
    for table in (counts, counts.T):
        baseline_errors = table.sum() - table.sum(axis=1).max()
        conditional_errors = table.sum() - table.max(axis=0).sum()
        lambdas.append(1 - conditional_errors / baseline_errors if baseline_errors else 0)
    return float(min(lambdas))


def _find_associated_columns(
    a_columns: list[_CategoricalColumn], b_columns: list[_CategoricalColumn], matches: pd.DataFrame
) -> Iterator[_CrossTable]:
    """Cross-tabulate each of `a_columns` with each of `b_columns`, and yield the strong associations."""
    if not (a_columns and b_columns):
        return
    tables = {
        "matches": matches[["a", "b"]],
        "a_levels": _stack_levels(a_columns),
        "b_levels": _stack_levels(b_columns),
    }
    all_cells = run_query(_CROSS_TABLE_QUERY, tables)
    for (a_index, b_index), cells in all_cells.groupby(["a_column_index", "b_column_index"]):
        # A missing level gets index -1.
        a_indices, a_levels = pd.factorize(cells.a_level, sort=True)
        b_indices, b_levels = pd.factorize(cells.b_level, sort=True)
        has_both = (a_indices >= 0) & (b_indices >= 0)
        counts = np.zeros((len(a_levels), len(b_levels)), dtype=int)
        counts[a_indices[has_both], b_indices[has_both]] = cells.match_count.to_numpy()[has_both]
        if counts.sum() < MIN_MATCH_COUNT:
            continue
        association = _compute_association(counts)
        if association >= MIN_ASSOCIATION:
            labeled_counts = pd.DataFrame(counts, a_levels, b_levels)
            yield _CrossTable(a_columns[a_index], b_columns[b_index], labeled_counts, association)


def _rate_readability(column: _CategoricalColumn, levels: pd.Index) -> _Readability:
    """Rate how self-explanatory the `levels` of `column` are."""
    declared = None if column.source.is_guessed else column.source.table.schema.columns.get(column.name)
    return _Readability(
        is_text=not all(level.lstrip("-").isdigit() for level in levels),
        is_in_schema=bool(declared and declared.levels and set(levels) <= set(declared.levels)),
        mean_length=float(np.mean(levels.str.len())),
    )


def _build_codebook(table: _CrossTable) -> Codebook | None:
    """Explain the less readable column of `table` by the other, or return None if that adds nothing."""
    coded, reference, counts, _ = table
    if _rate_readability(table.b, counts.columns) < _rate_readability(table.a, counts.index):
        coded = table.b
        reference = table.a
        counts = counts.T
    codes = tuple(
        CodeMeaning(code, row.idxmax(), int(row.sum()), float(row.max() / row.sum()))
        for code, row in counts.iterrows()
        if row.sum()
    )
    readability = _rate_readability(reference, counts.columns)
    # One compiler's abbreviations do not explain another's.
    is_longer = (
        readability.mean_length >= np.mean([len(entry.code) for entry in codes]) + MIN_LENGTH_ADVANTAGE
    )
    has_numeric_codes = all(entry.code.isdigit() for entry in codes)
    is_explanatory = readability.is_text and (readability.is_in_schema or is_longer or has_numeric_codes)
    if not is_explanatory or all(entry.code.casefold() == entry.meaning.casefold() for entry in codes):
        return None
    return Codebook(
        side=coded.side,
        header=coded.source.headers[coded.name],
        reference_header=reference.source.headers[reference.name],
        reference_column=reference.name,
        codes=codes,
        unmatched_codes=tuple(sorted(set(coded.levels.dropna()) - {entry.code for entry in codes})),
    )


def _has_few_studies(a: ComparisonSource, b: ComparisonSource, matches: pd.DataFrame) -> bool:
    """Return whether `matches` span fewer than `MIN_STUDY_COUNT` studies, if either source names them."""
    study_counts = [
        source.frame.study.iloc[rows].nunique()
        for source, rows in ((a, matches.a), (b, matches.b))
        if source.has_citations
    ]
    return bool(study_counts) and max(study_counts) < MIN_STUDY_COUNT


def _varies_within_study(source: ComparisonSource, column: str, rows: pd.Series) -> bool:
    """Return whether `column` has several values within some study, over the row indices `rows`."""
    return bool(source.frame.iloc[rows].groupby("study")[column].nunique().max() > 1)


def recover_codes(a: ComparisonSource, b: ComparisonSource, linkage: Linkage) -> tuple[Codebook, ...]:
    """Return a codebook for each coded column of `a` or `b` that a column of the other source explains."""
    matches = linkage.matches
    if len(matches) < MIN_MATCH_COUNT:
        return ()
    # Columns that are aligned by header alone may still use different codes.
    confirmed = [alignment for alignment in linkage.columns if alignment.basis != "header"]
    a_columns = list(_find_categorical_columns("A", a, {alignment.a for alignment in confirmed}))
    b_columns = list(_find_categorical_columns("B", b, {alignment.b for alignment in confirmed}))
    tables = _find_associated_columns(a_columns, b_columns, matches)
    has_few_studies = _has_few_studies(a, b, matches)
    used_a_columns = set()
    used_b_columns = set()
    codebooks = []
    for table in sorted(tables, key=lambda table: -table.association):
        if table.a.name in used_a_columns or table.b.name in used_b_columns:
            continue
        if has_few_studies and not _varies_within_study(a, table.a.name, matches.a):
            continue
        used_a_columns.add(table.a.name)
        used_b_columns.add(table.b.name)
        if codebook := _build_codebook(table):
            codebooks.append(codebook)
    return tuple(codebooks)
