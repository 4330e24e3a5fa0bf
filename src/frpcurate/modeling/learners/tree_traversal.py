"""Vectorized descent of many rows through many trees.

Most of the time goes to array lookups, so each node is packed into one integer with three bit fields:

    2 * node index | complement of the threshold's rank | feature

A feature value is replaced with its rank among that feature's thresholds. Adding it to the middle field
carries into the top field exactly if the value exceeds the threshold. The top field is then the node's
slot: 2 * node index for the left branch, and one more for the right.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
lazy from frpcurate.modeling.learners.tree_ensemble import TreeEnsemble

type PackedArray = NDArray[np.int64]

MAX_PACKED_BITS = 63
# The number of (row, tree) pairs that are traversed at once: few enough to fit in the CPU cache.
TRAVERSAL_BLOCK_SIZE = 1 << 15
# Tree levels descended before the pairs that have reached a leaf are removed from a block.
LEVELS_PER_LEAF_CHECK = 3


@dataclass(frozen=True, eq=False)
class PackedTrees:
    """The lookup tables of a `TreeEnsemble`."""

    roots: PackedArray
    child_by_slot: PackedArray
    is_split_by_slot: BoolArray
    value_by_slot: FloatArray
    thresholds_by_feature: list[NDArray[np.float32]]
    """The sorted distinct thresholds of each feature."""
    feature_bits: int
    slot_shift: int
    """The number of bits below the top field."""
    balanced_depth: int

    @classmethod
    def from_ensemble(cls, trees: TreeEnsemble) -> Self:
        """Pack the nodes of `trees`."""
        node_count = len(trees.value)
        is_split = ~trees.is_leaf
        ranks = np.zeros(node_count, np.int64)
        thresholds_by_feature = []
        for feature in range(trees.feature.max() + 1):
            splits = np.flatnonzero(is_split & (trees.feature == feature))
            thresholds, ranks[splits] = np.unique(trees.threshold[splits], return_inverse=True)
            thresholds_by_feature.append(thresholds)

        feature_bits = int(trees.feature.max()).bit_length()
        rank_bits = max(map(len, thresholds_by_feature)).bit_length()
        slot_shift = feature_bits + rank_bits
        if slot_shift + (2 * node_count).bit_length() > MAX_PACKED_BITS:
            raise ValueError(f"the trees have too many nodes ({node_count:,}) for their number of features")
        left_slots = 2 * np.arange(node_count, dtype=np.int64)
        complements = (1 << rank_bits) - 1 - ranks
        nodes = (left_slots << slot_shift) | (complements << feature_bits) | trees.feature
        return cls(
            roots=nodes[trees.roots],
            child_by_slot=nodes[trees.children.ravel()],
            is_split_by_slot=np.repeat(is_split, 2),
            value_by_slot=np.repeat(trees.value, 2),
            thresholds_by_feature=thresholds_by_feature,
            feature_bits=feature_bits,
            slot_shift=slot_shift,
            balanced_depth=round(math.log2(node_count / len(trees.roots))),
        )

    def sum_leaf_values(self, x: FloatArray) -> FloatArray:
        """Return each row's sum of leaf values. All of `x` descends a few trees at a time."""
        row_count = len(x)
        ranks = self._rank_features(x)
        trees_per_block = max(1, TRAVERSAL_BLOCK_SIZE // row_count)
        row_offsets = np.tile(len(self.thresholds_by_feature) * np.arange(row_count), trees_per_block)
        sums = np.zeros(row_count)
        for start in range(0, len(self.roots), trees_per_block):
            roots = np.repeat(self.roots[start : start + trees_per_block], row_count)
            leaf_slots = self._find_leaf_slots(roots, row_offsets[: len(roots)], ranks)
            # Adding tree by tree makes a row's sum independent of the other rows.
            for leaf_values in self.value_by_slot.take(leaf_slots).reshape(-1, row_count):
                sums += leaf_values
        return sums

    def _rank_features(self, x: FloatArray) -> PackedArray:
        """Return, row by row, the number of thresholds below each value of `x`, in the middle bit field."""
        columns = x.astype(np.float32).T
        ranks = [
            np.searchsorted(thresholds, column)
            for thresholds, column in zip(self.thresholds_by_feature, columns, strict=False)
        ]
        flat_ranks: PackedArray = np.column_stack(ranks).ravel()
        return flat_ranks << self.feature_bits

    def _find_leaf_slots(self, nodes: PackedArray, row_offsets: IndexArray, ranks: PackedArray) -> IndexArray:
        """Descend from `nodes`, which is overwritten, with the rows at `row_offsets` in `ranks`."""
        feature_mask = (1 << self.feature_bits) - 1
        pair_indices = np.arange(len(nodes))
        leaf_slots = np.empty_like(pair_indices)
        level_count = self.balanced_depth
        while len(nodes):
            # Every index is valid, and clipping is faster than the default check.
            for _ in range(level_count):
                rank_indices = nodes & feature_mask
                rank_indices += row_offsets
                nodes += ranks.take(rank_indices, mode="clip")
                nodes >>= self.slot_shift
                nodes = self.child_by_slot.take(nodes, mode="clip")
            level_count = LEVELS_PER_LEAF_CHECK
            slots = nodes >> self.slot_shift
            leaf_slots[pair_indices] = slots
            unfinished = np.flatnonzero(self.is_split_by_slot.take(slots, mode="clip"))
            nodes = nodes.take(unfinished, mode="clip")
            row_offsets = row_offsets.take(unfinished, mode="clip")
            pair_indices = pair_indices.take(unfinished, mode="clip")
        return leaf_slots
