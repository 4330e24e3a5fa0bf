"""Categories that are intervals of the target."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.curation.leakage.detection import Leak
from frpcurate.curation.leakage.variables import Variable

# The number of distinct target values that the table, and on average each class, needs.
MIN_TARGET_VALUES = 20
MIN_VALUES_PER_CLASS = 5
# Classes that were cut from the target are no further apart than this multiple of the usual gap between
# the nearby values. Groups that a design parameter separates are.
MAX_GAP_RATIO = 6.0
NEARBY_GAP_COUNT = 8
# Classes that are constant within each study need this many more studies than classes, to rule out chance.
MIN_EXTRA_STUDIES = 6
# The rows that may lie in another class's interval, as a fraction of those outside the largest class.
MAX_MISCLASSIFIED_FRACTION = 0.05


def find_binned_classes(
    target: Variable, columns: Mapping[str, pd.Series], studies: IndexArray
) -> list[Leak]:
    """Return a leak for each of `columns`, of texts or numeric codes, whose classes are bins of `target`.

    `studies` holds the index of each row's study.
    """
    rows = np.flatnonzero(np.isfinite(target.values))
    rows = rows[np.argsort(target.values[rows], kind="stable")]
    leaks = []
    for name, labels in columns.items():
        classes = pd.factorize(labels)[0]
        labeled_rows = rows[classes[rows] >= 0]
        classes = classes[labeled_rows]
        is_binned = _is_binned(target.values[labeled_rows], classes)
        if is_binned and not _is_property_of_few_studies(classes, studies[labeled_rows]):
            evidence = f"the classes of {name} are intervals of {target.name}"
            leaks.append(Leak(name, evidence, partners=(), prediction=None, is_outcome=True))
    return leaks


def _is_property_of_few_studies(classes: IndexArray, studies: IndexArray) -> bool:
    """Return whether each of `studies` has one class, and they are so few that chance may order them."""
    study_count = len(np.unique(studies))
    class_count = classes.max(initial=0) + 1
    if study_count >= class_count + MIN_EXTRA_STUDIES:
        return False
    return len(np.unique(studies * class_count + classes)) == study_count


def _is_binned(target: FloatArray, classes: IndexArray) -> bool:
    """Return whether `classes` are adjoining intervals of the ascending `target`."""
    class_sizes = np.bincount(classes)
    class_sizes = -np.sort(-class_sizes[class_sizes > 0])
    if len(class_sizes) < 2 or class_sizes[1] < MIN_VALUES_PER_CLASS:
        return False
    values = target[np.diff(target, prepend=-np.inf) > 0]
    if len(values) < max(MIN_TARGET_VALUES, MIN_VALUES_PER_CLASS * len(class_sizes)):
        return False
    ranks = _rank_by_median(classes)
    ranks = ranks[np.lexsort([ranks, target])]
    expected_ranks = np.sort(ranks)
    if np.count_nonzero(ranks != expected_ranks) > MAX_MISCLASSIFIED_FRACTION * class_sizes[1:].sum():
        return False
    last_values = target[:-1][np.diff(expected_ranks) > 0]
    gaps = np.diff(values)
    gap_ratios = []
    for index in np.searchsorted(values, last_values).clip(max=len(gaps) - 1).tolist():
        nearby_gaps = gaps[max(index - NEARBY_GAP_COUNT, 0) : index + NEARBY_GAP_COUNT + 1]
        gap_ratios.append(gaps[index] / np.median(nearby_gaps))
    return bool(np.median(gap_ratios) <= MAX_GAP_RATIO)


def _rank_by_median(classes: IndexArray) -> IndexArray:
    """Return, for each entry of `classes`, the index of the middle entry of its class."""
    class_sizes = np.bincount(classes)
    middle_offsets = np.cumsum(class_sizes) - class_sizes // 2 - 1
    indices_by_class = np.argsort(classes, kind="stable")
    middle_indices: IndexArray = indices_by_class[middle_offsets[classes]]
    return middle_indices
