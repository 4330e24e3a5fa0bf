"""Give each study one name across the sources, and group the studies that may share a specimen."""

from collections.abc import Sequence

import pandas as pd

from frpcurate.comparison.merging.links import SourceLink
from frpcurate.comparison.source import ComparisonSource
from frpcurate.comparison.studies import match_studies
from frpcurate.core.arrays import IndexArray
from frpcurate.curation.study_groups import group_linked_studies

type StudyEdge = tuple[str, str]


def _match_earlier_studies(links: Sequence[SourceLink], name_maps: Sequence[dict[str, str]]) -> pd.DataFrame:
    """Match the studies of one source, B of all `links`, to each `merged_name` of the earlier sources."""
    tables = []
    for link in links:
        studies = match_studies(link.a, link.b, link.linkage.matches, link.decisions)
        tables.append(studies.assign(merged_name=studies.a_study.map(name_maps[link.a_index])))
    if not tables:
        return pd.DataFrame(columns=["b_study", "merged_name", "shared", "similarity"])
    studies = pd.concat(tables)
    return studies[(studies.b_study != "") & (studies.merged_name != "")]


def merge_study_names(
    sources: Sequence[ComparisonSource], links: Sequence[SourceLink]
) -> tuple[pd.Series, list[StudyEdge]]:
    """Return the merged study name of every row of `sources`, and the pairs of names that `links` relate.

    A study takes the name of the earlier study with which it shares most specimens, or else a citation.
    """
    name_maps: list[dict[str, str]] = []
    edges: list[StudyEdge] = []
    for index, source in enumerate(sources):
        # Reference 12 of one source is not reference 12 of another, so an unmatched name is made unique.
        used_names = {name for name_map in name_maps for name in name_map.values()}
        name_map = {
            study: f"{study} ({source.name})" if study and study in used_names else study
            for study in source.frame.study.unique()
        }
        matched = _match_earlier_studies([link for link in links if link.b_index == index], name_maps)
        ranked = matched.sort_values(["shared", "similarity", "merged_name"], ascending=[False, False, True])
        best = ranked.drop_duplicates("b_study")
        name_map.update(zip(best.b_study, best.merged_name, strict=True))
        name_maps.append(name_map)
        edges.extend(zip(matched.b_study.map(name_map), matched.merged_name, strict=True))
    names = [source.frame.study.map(name_map) for source, name_map in zip(sources, name_maps, strict=True)]
    return pd.concat(names, ignore_index=True).astype("str").replace("", None), edges


def merge_groups(
    studies: pd.Series,
    source_groups: pd.Series,
    study_edges: Sequence[StudyEdge],
    first: IndexArray,
    second: IndexArray,
) -> pd.Series:
    """Return each row's group, given its merged name in `studies` and its group in its own source.

    A group is a connected component of the studies. The edges are `study_edges`, membership of one of
    `source_groups`, and the linked pairs of rows `first` and `second`.
    """
    nodes = studies.fillna(source_groups)
    edges = set(study_edges)
    edges.update(zip(nodes.groupby(source_groups).transform("first"), nodes, strict=True))
    edges.update(zip(nodes[first], nodes[second], strict=True))
    return group_linked_studies(nodes, edges)
