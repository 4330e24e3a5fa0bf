"""Run the steps of a merge, and certify its result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from frpcurate.comparison.decision_resolution import describe_unused_decisions
from frpcurate.comparison.decisions import ComparisonDecisions
from frpcurate.comparison.merging.conflicts import estimate_transcription_errors, list_conflicts
from frpcurate.comparison.merging.edits import build_ledger_lines, copy_settled_cells, fill_empty_cells
from frpcurate.comparison.merging.links import SourceLink, link_all_sources
from frpcurate.comparison.merging.references import merge_references
from frpcurate.comparison.merging.settled_cells import find_settled_cells
from frpcurate.comparison.merging.studies import merge_groups, merge_study_names
from frpcurate.comparison.source import ComparisonSource, disambiguate_names
from frpcurate.config.schema import RESERVED_COLUMNS, Schema
from frpcurate.core.arrays import IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.core.graph import find_components
from frpcurate.curation.certification.certified import CertifiedData, certify_merge

MERGE_POLICY = (
    "A shared specimen keeps the row of the first source that lists it. "
    "A value that a decision has corrected or confirmed in any source takes precedence. "
    "Empty cells are filled from the next source that has a value."
)
# The spreadsheet row number of the merged table's first specimen, below the header.
FIRST_DATA_ROW = 2


@dataclass(frozen=True, eq=False)
class MergedSources:
    """The result of a merge.

    `pairs` has the source indices (`a_source`, `b_source`) and the row indices (`a`, `b`) of each linked
    pair. `row_indices` and `groups` hold, for each source, each row's index and group in the merged table.
    """

    certified: CertifiedData
    pairs: pd.DataFrame
    row_indices: tuple[IndexArray, ...]
    groups: tuple[np.ndarray, ...]
    provenance: pd.DataFrame
    conflicts: pd.DataFrame
    unused_decisions: tuple[str, ...]


def _get_common_schema(datasets: Sequence[CertifiedData]) -> Schema:
    """Return the schema of `datasets`, or raise an error unless there are several with the same columns."""
    if len(datasets) <= 1:
        raise FrpcurateError("A merge takes two or more certified sources.")
    first, *others = datasets
    for other in others:
        if other.schema.columns != first.schema.columns:
            raise FrpcurateError(
                f"{first.name} (schema {first.schema.name}) and "
                f"{other.name} (schema {other.schema.name}) have "
                "different columns. Audit both with rules for one schema; `compare` takes them as they are."
            )
    return first.schema


def _stack_tables(
    datasets: Sequence[CertifiedData], sources: Sequence[ComparisonSource], schema: Schema
) -> pd.DataFrame:
    """Concatenate the tables of `datasets`, with the names of `sources` in the column `source`.

    A column outside `schema` stays separate for each source, because its units may differ.
    """
    tables = [dataset.table for dataset in datasets]
    common_columns = [*schema.columns, *RESERVED_COLUMNS]
    extra_counts = Counter(name for table in tables for name in table.columns.difference(common_columns))
    colliding_names = [name for name, count in extra_counts.items() if count > 1]
    renamed_tables = []
    for table, source in zip(tables, sources, strict=True):
        renamed = table.rename(columns={name: f"{name} ({source.name})" for name in colliding_names})
        # An already merged table keeps the names of its original sources.
        renamed_tables.append(renamed if "source" in renamed else renamed.assign(source=source.name))
    return pd.concat(renamed_tables, ignore_index=True)


def _stack_pairs(links: Sequence[SourceLink]) -> pd.DataFrame:
    """Concatenate the linked pairs of `links`, as `MergedSources.pairs`."""
    tables = [link.linkage.pairs.assign(a_source=link.a_index, b_source=link.b_index) for link in links]
    return pd.concat(tables, ignore_index=True)[["a_source", "a", "b_source", "b", "status", "probability"]]


def merge_sources(
    datasets: Sequence[CertifiedData], decisions: ComparisonDecisions | None = None, name: str = ""
) -> MergedSources:
    """Merge `datasets` under `decisions` by `MERGE_POLICY`, into certified data called `name`.

    A pair under review stays two rows, in one group.
    """
    schema = _get_common_schema(datasets)
    decisions = decisions or ComparisonDecisions()
    sources = disambiguate_names([ComparisonSource.from_data(dataset) for dataset in datasets])
    links = link_all_sources(sources, decisions)

    stacked = _stack_tables(datasets, sources, schema)
    row_counts = [len(dataset) for dataset in datasets]
    source_offsets = np.cumsum([0, *row_counts[:-1]])
    source_names = np.repeat([source.name for source in sources], row_counts)
    pairs = _stack_pairs(links)
    first = source_offsets[pairs.a_source] + pairs.a.to_numpy()
    second = source_offsets[pairs.b_source] + pairs.b.to_numpy()
    is_match = (pairs.status == "match").to_numpy()
    # A specimen is a connected component of the matches, and its earliest row is kept.
    kept_indices = find_components(len(stacked), first[is_match], second[is_match])
    is_kept = kept_indices == np.arange(len(stacked))
    merged_indices = (np.cumsum(is_kept) - 1)[kept_indices]

    studies, study_edges = merge_study_names(sources, links)
    provenance = stacked[["source", "sheet", "row", "study", "specimen"]].assign(
        merged_row=merged_indices + FIRST_DATA_ROW,
        kept=is_kept,
        merged_study=studies[kept_indices].to_numpy(),
    )
    source_groups = stacked.group + " (" + source_names + ")"
    stacked["study"] = studies
    stacked["group"] = merge_groups(studies, source_groups, study_edges, first, second)

    is_renamed = is_kept & (studies.fillna("") != provenance.study.fillna("")).to_numpy()
    rename_reasons = "one name for the study, in rows of " + source_names[is_renamed]
    rename_lines = build_ledger_lines(
        stacked[is_renamed], "study", provenance.study[is_renamed], rename_reasons
    )
    is_settled = find_settled_cells(datasets)
    decision_lines = copy_settled_cells(stacked, kept_indices, schema, is_settled)
    fill_lines = fill_empty_cells(stacked, kept_indices, schema, is_settled)
    certified = certify_merge(
        stacked[is_kept],
        name or " + ".join(source.name for source in sources),
        datasets,
        pd.concat([rename_lines, *decision_lines, *fill_lines], ignore_index=True),
        references=merge_references(datasets, studies, is_kept),
        transcription_error=estimate_transcription_errors(schema, links),
        merge={
            "rule": MERGE_POLICY,
            "rows": len(stacked),
            "repeats": int((~is_kept).sum()),
            "review": int((~is_match).sum()),
        },
    )
    applied_decisions = [decision for link in links for decision in link.decisions.applied]
    return MergedSources(
        certified=certified,
        pairs=pairs,
        row_indices=tuple(np.split(merged_indices, source_offsets[1:])),
        groups=tuple(np.split(stacked.group.to_numpy(), source_offsets[1:])),
        provenance=provenance,
        conflicts=pd.concat(map(list_conflicts, links), ignore_index=True),
        unused_decisions=describe_unused_decisions(decisions, applied_decisions),
    )
