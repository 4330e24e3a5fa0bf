"""The datasets of an evaluation: each source alone, and two sources stacked or merged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from frpcurate.config.expressions import is_same_expression
from frpcurate.config.schema import Schema
from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.selection import DataSelection
lazy from frpcurate.comparison.merging import merge_sources


@dataclass(frozen=True, eq=False)
class PooledSources:
    """Two sources combined in three ways. All row indices refer to `stacked`."""

    names: tuple[str, str]
    stacked: Dataset
    """The rows of the first source, then those of the second, in the groups of the merged data."""
    naive: Dataset
    """The same rows, grouped as if the sources had no study in common."""
    merged: Dataset
    """Each specimen once."""
    source_index: IndexArray
    """Each row's source: 0 or 1."""
    shared_rows: IndexArray
    """The rows that are, or may be, in the other source too."""
    matched_rows: IndexArray
    """For each specimen that is certainly in both sources, its row in the first and in the second."""

    def get_exclusive_rows(self, source_index: int) -> IndexArray:
        """Return the rows of the source at `source_index` that are not shared with the other source."""
        return np.setdiff1d(np.flatnonzero(self.source_index == source_index), self.shared_rows)


def select_common_schema(sources: Sequence[CertifiedData]) -> Schema:
    """Return the schema by which all `sources` are modelled, or raise an error if theirs conflict.

    A later version of a schema may list more equations, so the one with the most is returned.
    """
    schema = max((source.schema for source in sources), key=lambda schema: len(schema.model.equations))
    if not all(_is_compatible_schema(source.schema, schema) for source in sources):
        labels = " and ".join(f"{source.name} ({source.schema.name})" for source in sources)
        raise FrpcurateError(f"{labels} were certified under different schemas. Audit both with one schema.")
    return schema


def _is_compatible_schema(left: Schema, right: Schema) -> bool:
    """Return whether `left` and `right` give a learner the same inputs and target, and the same scores."""
    settings = {"transform", "covariates", "ratio_screen", "tolerance"}
    left_expressions = left.model.get_expressions()
    right_expressions = right.model.get_expressions()
    shared_paths = left_expressions.keys() & right_expressions.keys()
    unshared_paths = left_expressions.keys() ^ right_expressions.keys()
    return (
        left.columns == right.columns
        and left.model.model_dump(include=settings) == right.model.model_dump(include=settings)
        and all(path[0] == "equations" for path in unshared_paths)
        and all(is_same_expression(left_expressions[path], right_expressions[path]) for path in shared_paths)
    )


def create_datasets(
    sources: Sequence[CertifiedData], schema: Schema, selection: DataSelection
) -> tuple[list[Dataset], list[str]]:
    """Return a uniquely named dataset of the selected rows of each source, and the inputs empty in any.

    Those inputs are dropped from every dataset, so that all regimes use the same inputs.
    """
    names = [source.name for source in sources]
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, start=1)]
    datasets = []
    for name, source in zip(names, sources, strict=True):
        dataset = selection.create_dataset(source, schema)
        # A merged source that is evaluated alone keeps the original source of each row.
        keeps_row_sources = "source" in source.table and len(sources) == 1
        keys = dataset.keys if keeps_row_sources else dataset.keys.assign(source=name)
        datasets.append(_select_measured_rows(replace(dataset, name=name, keys=keys)))
    empty_inputs = [
        name for name in schema.inputs if any(dataset.inputs[name].isna().all() for dataset in datasets)
    ]
    return [dataset.drop_columns(empty_inputs) for dataset in datasets], empty_inputs


def pool_sources(
    sources: Sequence[CertifiedData],
    datasets: Sequence[Dataset],
    empty_inputs: Sequence[str],
    selection: DataSelection,
) -> PooledSources:
    """Link the two `sources`, and combine them under the names of their `datasets`."""
    merge = merge_sources(sources)
    first, second = datasets
    name = f"{first.name} + {second.name}"
    tables = [
        source.table.assign(source=dataset.name) for source, dataset in zip(sources, datasets, strict=True)
    ]
    source_index = np.repeat([0, 1], [len(table) for table in tables])
    stacked_table = pd.concat(tables)
    target = first.schema.target
    is_selected = np.concatenate([selection.select_rows(source) for source in sources])
    # A row with no target is in no regime, but still links its study to the other source.
    stacked_table[target] = stacked_table[target].where(is_selected)

    def stack_with_groups(groups: object) -> Dataset:
        return Dataset.from_frame(stacked_table.assign(group=groups), first.schema, name).drop_columns(
            empty_inputs
        )

    stacked = stack_with_groups(np.concatenate(merge.groups))
    naive = stack_with_groups(
        (stacked_table["group"].astype(str) + " of " + stacked_table["source"]).to_numpy()
    )

    # The merged groups are numbered as in `stacked`, so that their resamples pair with the naive ones.
    merged_rows = np.concatenate(merge.row_indices)
    merged_table = merge.certified.table
    # A merge keeps the columns outside its schema apart for each source.
    for column in first.schema.columns.keys() - sources[0].schema.columns.keys():
        merged_table[column] = stacked_table[column].groupby(merged_rows).first()
    # A specimen on which the sources disagree is selected only if it meets the condition in both.
    merged_table.loc[merged_rows[~is_selected], target] = np.nan
    merged = replace(
        Dataset.from_frame(merged_table, first.schema, name).drop_columns(empty_inputs),
        transcription_error=dict(merge.certified.transcription_error),
        synthetic=merge.certified.synthetic,
    )
    merged_groups = np.empty(len(merged), np.intp)
    merged_groups[merged_rows] = stacked.group

    linked_rows, matched_rows = _locate_linked_rows(merge.pairs, len(tables[0]))
    is_shared = _find_shared_rows(stacked.replicate, source_index, linked_rows)
    is_measured = np.isfinite(stacked.target)
    index_among_measured = is_measured.cumsum() - 1
    return PooledSources(
        names=(first.name, second.name),
        stacked=_select_measured_rows(stacked),
        naive=_select_measured_rows(naive),
        merged=_select_measured_rows(replace(merged, group=merged_groups)),
        source_index=source_index[is_measured],
        shared_rows=np.flatnonzero(is_shared[is_measured]),
        matched_rows=index_among_measured[matched_rows[is_measured[matched_rows].all(axis=1)]],
    )


def _locate_linked_rows(pairs: pd.DataFrame, first_row_count: int) -> tuple[IndexArray, IndexArray]:
    """Return the stacked row indices of the `pairs` across sources, and of their one-to-one matches."""
    pairs = pairs[pairs["a_source"] != pairs["b_source"]]
    offsets = first_row_count * pairs[["a_source", "b_source"]].to_numpy(np.intp)
    linked_rows = np.sort(pairs[["a", "b"]].to_numpy(np.intp) + offsets)
    matches = pd.DataFrame(linked_rows[(pairs["status"] == "match").to_numpy()], columns=["first", "second"])
    return linked_rows, matches.drop_duplicates("first").drop_duplicates("second").to_numpy(np.intp)


def _find_shared_rows(replicates: IndexArray, source_index: IndexArray, linked_rows: IndexArray) -> BoolArray:
    """Return a mask of the rows whose replicate set spans both sources or includes one of `linked_rows`."""
    # A replicate of a shared specimen would leak that specimen's result too.
    spanning_sets = np.intersect1d(replicates[source_index == 0], replicates[source_index == 1])
    return np.isin(replicates, np.union1d(spanning_sets, replicates[linked_rows.ravel()]))


def _select_measured_rows(dataset: Dataset) -> Dataset:
    """Return the rows of `dataset` that have a target. The others can be neither fitted nor scored."""
    is_measured = np.isfinite(dataset.target)
    if not is_measured.any():
        raise FrpcurateError(
            f"{dataset.name} has no value of {dataset.schema.target}, so nothing can be scored."
        )
    return dataset.take(is_measured)
