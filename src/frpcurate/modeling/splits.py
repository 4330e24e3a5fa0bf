"""Splitters into training and test rows. They also work as `cv=` in scikit-learn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from frpcurate.core.arrays import IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.modeling.dataset import Dataset

type Split = tuple[IndexArray, IndexArray]

DEFAULT_FOLD_COUNT = 5
INNER_FOLD_COUNT = 3
# A split needs one group to train on and one to test on.
MIN_SPLIT_GROUPS = 2
# Tuning by study needs this many groups, of which the largest has at most this fraction of the rows.
MIN_TUNING_GROUPS = 5
MAX_TUNING_GROUP_FRACTION = 0.8
# A group that fills this fraction of a fold is assigned first, since it would unbalance the folds last.
LARGE_GROUP_FOLD_FRACTION = 0.5


@dataclass(frozen=True, eq=False)
class _GroupedSplitter:
    """The parameters and the validation that the splitters share."""

    groups: ArrayLike | None = None
    n_splits: int = DEFAULT_FOLD_COUNT
    seed: int = 0

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits. The arguments are ignored, and exist for scikit-learn."""
        return self.n_splits

    def _encode_groups(self, X: Any, groups: ArrayLike | None, min_group_count: int) -> IndexArray:
        """Return each row's group index, from `groups` or else from the splitter's own groups."""
        splitter_name = type(self).__name__
        labels = self.groups if groups is None else groups
        if labels is None:
            raise FrpcurateError(f"{splitter_name} needs each row's group: pass data.table['group'].")
        group_indices: IndexArray = pd.factorize(np.asarray(labels), use_na_sentinel=False)[0]
        if X is not None and (row_count := np.shape(X)[0]) != len(group_indices):
            raise FrpcurateError(
                f"{splitter_name} has groups for {len(group_indices)} rows, but was asked to split "
                f"{row_count}. Inside a nested search, pass the groups of the training rows to `fit`."
            )
        group_count = len(np.unique(group_indices))
        if group_count < min_group_count:
            raise FrpcurateError(
                f"This split needs at least {min_group_count} groups, and there are {group_count}."
            )
        return group_indices


@dataclass(frozen=True, eq=False)
class GroupedFolds(_GroupedSplitter):
    """Shuffled folds of about equal size that keep each group in one fold.

    Parameters
    ----------
    groups : array-like of shape (n_rows,), optional
        Each row's group, such as `data.table["group"]`. A splitter that holds the groups works in a
        search that does not pass them on.
    n_splits : int, default 5
        The number of folds. There must be at least this many groups.
    seed : int, default 0
        The seed of the shuffle.

    Examples
    --------
    >>> folds = GroupedFolds(["a", "a", "b", "c"], n_splits=2)
    >>> [test.tolist() for train, test in folds.split()]
    [[2, 3], [0, 1]]
    """

    def split(self, X: Any = None, y: Any = None, groups: ArrayLike | None = None) -> Iterator[Split]:
        """Yield the row indices of each fold.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features), optional
            Used only to check the number of rows.
        y : object, optional
            Ignored.
        groups : array-like of shape (n_rows,), optional
            Each row's group. It overrides the splitter's own `groups`.

        Yields
        ------
        train, test : numpy.ndarray
            The indices of the training rows and of the test rows.

        Raises
        ------
        FrpcurateError
            If the groups are missing, do not match `X` in length, or are fewer than `n_splits`.
        """
        group_indices = self._encode_groups(X, groups, self.n_splits)
        group_sizes = np.bincount(group_indices)
        order = np.random.default_rng(self.seed).permutation(len(group_sizes))
        is_small = group_sizes[order] < len(group_indices) / self.n_splits * LARGE_GROUP_FOLD_FRACTION
        fold_by_group = np.empty(len(group_sizes), int)
        fold_sizes = np.zeros(self.n_splits, int)
        for group in order[np.argsort(is_small, kind="stable")]:
            smallest_fold = fold_sizes.argmin()
            fold_by_group[group] = smallest_fold
            fold_sizes[smallest_fold] += group_sizes[group]
        for fold in range(self.n_splits):
            is_test = fold_by_group[group_indices] == fold
            yield np.flatnonzero(~is_test), np.flatnonzero(is_test)


@dataclass(frozen=True, eq=False)
class GroupedHoldout(_GroupedSplitter):
    """Repeated random splits that keep each group on one side.

    Parameters
    ----------
    groups : array-like of shape (n_rows,), optional
        Each row's group, such as `data.table["group"]`.
    n_splits : int, default 5
        The number of independent splits.
    seed : int, default 0
        The seed of the shuffle.
    share : float, default 0.2
        The fraction of the rows to hold out. Whole groups come as close to it as they can.

    Examples
    --------
    >>> holdout = GroupedHoldout(["a", "a", "b", "b"], n_splits=1, share=0.5)
    >>> [len(test) for train, test in holdout.split()]
    [2]
    """

    share: float = 0.2

    def split(self, X: Any = None, y: Any = None, groups: ArrayLike | None = None) -> Iterator[Split]:
        """Yield the row indices of each split.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features), optional
            Used only to check the number of rows.
        y : object, optional
            Ignored.
        groups : array-like of shape (n_rows,), optional
            Each row's group. It overrides the splitter's own `groups`.

        Yields
        ------
        train, test : numpy.ndarray
            The indices of the training rows and of the test rows.

        Raises
        ------
        FrpcurateError
            If the groups are missing, do not match `X` in length, or are fewer than two.
        """
        group_indices = self._encode_groups(X, groups, MIN_SPLIT_GROUPS)
        group_sizes = np.bincount(group_indices)
        requested_test_size = self.share * len(group_indices)
        rng = np.random.default_rng(self.seed)
        for _ in range(self.n_splits):
            order = rng.permutation(len(group_sizes))
            # The last group always stays in the training rows.
            test_sizes = group_sizes[order[:-1]].cumsum()
            test_group_count = np.abs(test_sizes - requested_test_size).argmin() + 1
            is_test = np.isin(group_indices, order[:test_group_count])
            yield np.flatnonzero(~is_test), np.flatnonzero(is_test)


def can_tune_by_study(dataset: Dataset) -> bool:
    """Return whether `dataset` has enough studies for inner folds that hold out whole studies."""
    group_sizes = np.unique(dataset.group, return_counts=True)[1]
    if len(group_sizes) < MIN_TUNING_GROUPS:
        return False
    return bool(group_sizes.max() <= MAX_TUNING_GROUP_FRACTION * len(dataset))


def create_inner_splits(dataset: Dataset, seed: int = 0, fold_count: int = INNER_FOLD_COUNT) -> list[Split]:
    """Return up to `fold_count` folds of `dataset` for tuning: by study, or else by replicate set."""
    groups = dataset.group if can_tune_by_study(dataset) else dataset.replicate
    group_count = len(np.unique(groups))
    if group_count < MIN_SPLIT_GROUPS:
        raise FrpcurateError(
            f"{dataset.name} has too few distinct specimens to tune a model. Add more tests."
        )
    return list(GroupedFolds(groups, min(fold_count, group_count), seed).split())
