"""Exact SHAP values of a tree ensemble, as Lundberg's path-dependent TreeSHAP defines them.

The path to a leaf restricts each of its features to an interval. A known feature lies in it or not (o = 1 or
0), and an unknown feature does with its cover fraction z. The leaf's Shapley value for feature i is then

    value (o_i - z_i) * integral over t from 0 to 1 of the product, for j other than i, of z_j + (o_j - z_j) t

The integrand is a polynomial, so Gauss-Legendre quadrature is exact, and is vectorized over leaves and rows.
"""

from functools import cache
from itertools import batched
from typing import NamedTuple

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.progress import track_progress
from frpcurate.modeling.learners.tree_ensemble import TreeEnsemble

# The approximate number of nodes whose paths are traced at once.
NODE_BATCH_SIZE = 1 << 15
# The approximate number of (leaf, row) pairs that are evaluated at once.
PAIR_BATCH_SIZE = 1 << 14

_get_quadrature_rule = cache(np.polynomial.legendre.leggauss)


class _NodePaths(NamedTuple):
    """The paths to some nodes. All fields but `node` have shape (nodes, features)."""

    node: IndexArray
    lower_bound: FloatArray
    upper_bound: FloatArray
    cover_fraction: FloatArray
    """The fraction of the training weight that follows the path at its splits on each feature."""


def compute_tree_shap(trees: TreeEnsemble, x: FloatArray) -> tuple[float, FloatArray]:
    """Return the baseline of `trees`, and the SHAP values of `x` with shape (rows, features)."""
    # Trees compare features as float32.
    distinct_x, distinct_indices = np.unique(x.astype(np.float32), axis=0, return_inverse=True)
    x_by_feature = np.ascontiguousarray(distinct_x.T, float)
    row_count, feature_count = distinct_x.shape
    baseline = float(trees.offset)
    values = np.zeros(x_by_feature.shape)
    trees_per_batch = max(1, NODE_BATCH_SIZE * len(trees.roots) // len(trees.value))
    for roots in track_progress(
        list(batched(trees.roots, trees_per_batch, strict=False)), "Computing SHAP values"
    ):
        paths = _trace_leaf_paths(trees, np.array(roots), feature_count)
        leaf_values = trees.value[paths.node]
        baseline += leaf_values @ paths.cover_fraction.prod(axis=1)
        is_on_path = np.isfinite(paths.lower_bound) | np.isfinite(paths.upper_bound)
        # Leaves with the same number of distinct features on their paths are evaluated together.
        path_lengths = is_on_path.sum(axis=1)
        for path_length in np.unique(path_lengths[path_lengths > 0]):
            same_length = np.flatnonzero(path_lengths == path_length)
            batch_count = min(len(same_length), 1 + len(same_length) * row_count // PAIR_BATCH_SIZE)
            for leaves in np.array_split(same_length, batch_count):
                features = np.nonzero(is_on_path[leaves])[1].reshape(-1, path_length)
                unit_values = _compute_unit_leaf_shap(paths, leaves, features, x_by_feature)
                feature_indicator = np.arange(feature_count)[:, None] == features.ravel()
                weights = feature_indicator * np.repeat(leaf_values[leaves], path_length)
                values += weights @ unit_values.reshape(features.size, row_count)
    return baseline, values.T[distinct_indices]


def _compute_unit_leaf_shap(
    paths: _NodePaths, leaves: IndexArray, features: IndexArray, x_by_feature: FloatArray
) -> FloatArray:
    """Return the Shapley values of `leaves` as if each had the value 1, with shape (leaves, path, rows).

    `leaves` indexes `paths`, and `features` lists the features on the path to each leaf.
    """
    index = (leaves[:, None], features, None)
    feature_values = x_by_feature[features]
    is_inside = (feature_values > paths.lower_bound[index]) & (feature_values <= paths.upper_bound[index])
    o = is_inside.astype(float)
    z = paths.cover_fraction[index]

    points, weights = _get_quadrature_rule((features.shape[1] + 1) // 2)
    t = (points + 1) / 2
    weights = weights / 2
    inside_factor = z + (1 - z) * t
    outside_factor = z * (1 - t)
    # The product runs over all features of the path. The weights below divide feature i's factor out.
    log_product = (
        np.log(inside_factor / outside_factor).mT @ o + np.log(outside_factor).sum(axis=1)[:, :, None]
    )
    product = np.exp(log_product)
    outside_weights = -weights / (1 - t)
    inside_weights = weights * (1 - z) / inside_factor
    shapley_values = (inside_weights - outside_weights) @ product
    shapley_values *= o
    shapley_values += (outside_weights @ product)[:, None]
    return np.asarray(shapley_values)


def _trace_leaf_paths(trees: TreeEnsemble, roots: IndexArray, feature_count: int) -> _NodePaths:
    """Return the path to every leaf under `roots`, by breadth-first traversal."""
    shape = (len(roots), feature_count)
    level = _NodePaths(roots, np.full(shape, -np.inf), np.full(shape, np.inf), np.ones(shape))
    leaf_paths = []
    while len(level.node):
        is_leaf = trees.children[level.node, 0] == level.node
        leaf_paths.append(_NodePaths(*(array[is_leaf] for array in level)))
        # Each split's path is copied to its two children: the left at an even index, the right at an odd one.
        parents, lower_bound, upper_bound, cover_fraction = (
            np.repeat(array[~is_leaf], 2, axis=0) for array in level
        )
        children = trees.children[level.node[~is_leaf]].ravel()
        indices = np.arange(len(children))
        feature = trees.feature[parents]
        threshold = trees.threshold[parents].astype(float)
        np.minimum.at(upper_bound, (indices[::2], feature[::2]), threshold[::2])
        np.maximum.at(lower_bound, (indices[1::2], feature[1::2]), threshold[1::2])
        cover_fraction[indices, feature] *= trees.cover[children] / trees.cover[parents]
        level = _NodePaths(children, lower_bound, upper_bound, cover_fraction)
    return _NodePaths(*map(np.concatenate, zip(*leaf_paths, strict=True)))
