"""Connected components of an undirected graph."""

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from frpcurate.core.arrays import IndexArray


def find_components(node_count: int, first: IndexArray, second: IndexArray) -> IndexArray:
    """Return, for each of `node_count` nodes, the lowest node of its connected component.

    Edge `i` joins nodes `first[i]` and `second[i]`.
    """
    # Importing SciPy adds a tenth to a small audit, in which most components are single nodes or pairs.
    lowest_neighbors = np.arange(node_count)
    np.minimum.at(lowest_neighbors, first, second)
    np.minimum.at(lowest_neighbors, second, first)
    if np.array_equal(lowest_neighbors[first], lowest_neighbors[second]):
        return lowest_neighbors
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(node_count, node_count))
    _, labels = connected_components(graph, directed=False)
    _, lowest_nodes = np.unique(labels, return_index=True)
    return np.asarray(lowest_nodes[labels])
