"""A sum of regression trees as flat arrays, which can be loaded without pickle or the training library."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.modeling.learners.arrays import StoredArrays
from frpcurate.modeling.learners.tree_traversal import PackedTrees

# The number of rows that are traversed at once.
MAX_BLOCK_ROWS = 1 << 12


class _TreeNodes(NamedTuple):
    """The nodes of one tree as its library stores them. A leaf has a negative `left_child`."""

    left_child: ArrayLike
    right_child: ArrayLike
    feature: ArrayLike
    threshold: ArrayLike
    value: ArrayLike
    cover: ArrayLike


@dataclass(frozen=True, eq=False)
class TreeEnsemble:
    """Predicts `offset` plus the value of one leaf of each tree.

    A row goes to a node's left child if its feature, as a float32, is at most the node's threshold.
    """

    roots: IndexArray
    children: IndexArray
    """The left and right child of each node. Both children of a leaf are the leaf itself."""
    feature: IndexArray
    threshold: NDArray[np.float32]
    value: FloatArray
    cover: FloatArray
    """The total weight of the training rows that reached each node."""
    offset: float

    def __post_init__(self) -> None:
        """Raise ValueError unless the arrays, which may come from a corrupt file, describe valid trees."""
        is_leaf = self.is_leaf
        shapes = {array.shape for array in (self.feature, self.threshold, self.value, self.cover, is_leaf)}
        # If no node is referenced twice, a traversal cannot enter a cycle.
        referenced = np.concatenate([self.roots, self.children[~is_leaf].ravel()])
        if self.children.shape[1:] != (2,):
            raise ValueError("a node does not have two children")
        if len(shapes) > 1 or referenced.max() >= len(self.value) or np.bincount(referenced).max() > 1:
            raise ValueError("the nodes do not form trees")
        if self.feature.min() < 0 or self.cover[referenced].min() <= 0 or not np.isfinite(self.value).all():
            raise ValueError("a node has an invalid feature, cover or value")

    @property
    def is_leaf(self) -> BoolArray:
        """Return a mask of the nodes that are leaves."""
        nodes = np.arange(len(self.children))
        is_leaf: BoolArray = (self.children[:, 0] == nodes) & (self.children[:, 1] == nodes)
        return is_leaf

    @classmethod
    def from_sklearn(cls, estimators: Sequence[Any]) -> Self:
        """Convert the mean of fitted scikit-learn trees, such as a forest's `estimators_`."""
        trees = [
            _TreeNodes(
                left_child=tree.children_left,
                right_child=tree.children_right,
                feature=tree.feature,
                threshold=tree.threshold,
                value=tree.value.ravel() / len(estimators),
                cover=tree.weighted_n_node_samples,
            )
            for tree in (estimator.tree_ for estimator in estimators)
        ]
        return cls._from_trees(trees, offset=0.0)

    @classmethod
    def from_xgboost(cls, booster: Any) -> Self:
        """Convert the sum of the trees of an XGBoost `booster`."""
        model = json.loads(booster.save_raw("json"))["learner"]
        trees = []
        for tree in model["gradient_booster"]["model"]["trees"]:
            # This list holds both the thresholds of splits and the values of leaves.
            conditions = np.array(tree["split_conditions"], np.float32)
            nodes = _TreeNodes(
                left_child=tree["left_children"],
                right_child=tree["right_children"],
                feature=tree["split_indices"],
                threshold=np.nextafter(conditions, -np.inf),  # XGBoost compares with <, not <=
                value=conditions,
                cover=tree["sum_hessian"],
            )
            trees.append(nodes)
        return cls._from_trees(trees, offset=json.loads(model["learner_model_param"]["base_score"])[0])

    @classmethod
    def _from_trees(cls, trees: Sequence[_TreeNodes], offset: float) -> Self:
        """Concatenate the nodes of `trees`, and renumber their children."""
        left, right, feature, threshold, value, cover = map(np.concatenate, zip(*trees, strict=True))
        node_counts = [np.size(tree.cover) for tree in trees]
        roots = np.cumsum([0, *node_counts[:-1]])
        is_leaf = left < 0
        children = np.repeat(roots, node_counts) + np.stack([left, right])
        children = np.where(is_leaf, np.arange(len(is_leaf)), children)
        # Rounding a threshold down keeps the result of its comparison with every float32.
        rounded = threshold.astype(np.float32)
        rounded = np.where(rounded > threshold, np.nextafter(rounded, -np.inf), rounded)
        return cls(
            roots=roots,
            children=children.T.copy(),
            feature=np.where(is_leaf, 0, feature),
            threshold=rounded,
            value=np.where(is_leaf, value, 0).astype(float),
            cover=cover,
            offset=offset,
        )

    def predict(self, x: FloatArray) -> FloatArray:
        """Predict the response for each row of `x`."""
        if self.feature.max() >= x.shape[1]:
            raise ValueError(f"the trees split on feature {self.feature.max()}, of only {x.shape[1]}")
        starts = range(0, len(x), MAX_BLOCK_ROWS)
        block_sums = [
            self._packed_trees.sum_leaf_values(x[start : start + MAX_BLOCK_ROWS]) for start in starts
        ]
        return np.concatenate([np.empty(0), *block_sums]) + self.offset

    def to_arrays(self) -> StoredArrays:
        """Return the arrays to store, by their names in the file."""
        return {
            "roots": self.roots,
            "children": self.children,
            "feature": self.feature,
            "threshold": self.threshold,
            "value": self.value,
            "cover": self.cover,
            "offset": self.offset,
        }

    @classmethod
    def from_arrays(cls, arrays: StoredArrays) -> Self:
        """Create an ensemble from its stored `arrays`."""
        return cls(
            roots=arrays["roots"],
            children=arrays["children"],
            feature=arrays["feature"],
            threshold=arrays["threshold"],
            value=arrays["value"],
            cover=arrays["cover"],
            offset=arrays["offset"],
        )

    @cached_property
    def _packed_trees(self) -> PackedTrees:
        return PackedTrees.from_ensemble(self)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the packed trees out of the copy that is sent to a worker process."""
        return {field.name: getattr(self, field.name) for field in fields(self)}
