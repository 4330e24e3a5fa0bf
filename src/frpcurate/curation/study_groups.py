"""Groups of studies: two studies are in one group if they share a suspected duplicate specimen."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from frpcurate.core.graph import find_components


def group_linked_studies(studies: pd.Series, links: Iterable[tuple[str, str]]) -> pd.Series:
    """Return the group of each row, given its study in `studies` and the pairs of studies in `links`.

    A group is named after its alphabetically first study, so that the name does not depend on row order.
    """
    edges = [(left, right) for left, right in links if left != right]
    names = sorted({name for edge in edges for name in edge})
    node_by_name = {name: node for node, name in enumerate(names)}
    first = np.array([node_by_name[left] for left, _ in edges], dtype=np.intp)
    second = np.array([node_by_name[right] for _, right in edges], dtype=np.intp)
    lowest_nodes = find_components(len(names), first, second)
    group_by_study = {name: names[node] for name, node in zip(names, lowest_nodes.tolist(), strict=True)}
    codes, distinct_studies = pd.factorize(studies)
    groups = pd.array([group_by_study.get(study, study) for study in distinct_studies.tolist()], dtype="str")
    return pd.Series(groups.take(codes, allow_fill=True), index=studies.index, name=studies.name)
