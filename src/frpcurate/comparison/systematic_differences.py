"""Find differences that follow one factor or offset over a column or a study."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from frpcurate.comparison.cells import FLOAT_TOLERANCE
from frpcurate.comparison.classification import classify_digit_error
from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.precision import count_significant_digits
from frpcurate.linkage.modal_ratio import find_modal_ratio

# A log ratio follows a factor to within its relative rounding error, clipped to these bounds.
MIN_RATIO_TOLERANCE = 0.004
MAX_RATIO_TOLERANCE = 0.01
# A difference follows an offset to within its rounding error, up to this fraction of the values.
MAX_RELATIVE_OFFSET_TOLERANCE = 0.002

# The lower bounds on the pairs that follow a column-wide rule.
MIN_COLUMN_PAIR_COUNT = 8
MIN_COLUMN_PAIR_FRACTION = 0.04
MIN_COLUMN_DISTINCT_COUNT = 5
MIN_COLUMN_STUDY_COUNT = 3
# The lower bounds on the pairs that follow one study's rule.
MIN_STUDY_PAIR_COUNT = 2
MIN_STUDY_PAIR_FRACTION = 0.3
# Fewer equal differences than this may be a coincidence, and so may log ratios up to this size.
MIN_NON_COINCIDENTAL_COUNT = 3
MAX_COINCIDENTAL_LOG_RATIO = 0.05
# Round numbers are all one digit apart, so a typo needs this many significant digits in both values.
MIN_TYPO_DIGIT_COUNT = 4


@dataclass(frozen=True)
class SystematicDifference:
    """The relation `a = b * factor + offset` in `column`, over all studies or within `study`.

    It holds for the pairs at `pair_indices`. `match_count` of them are matches, out of the
    `compared_count` matches with both values. `example` is A's and B's value in the first pair.
    """

    column: str
    factor: float
    offset: float
    pair_indices: IndexArray
    match_count: int
    compared_count: int
    example: tuple[float, float]
    study: str | None = None
    convention: str = ""
    """Why the difference is a convention. It is empty for a discrepancy of the study."""

    def describe_relation(self) -> str:
        """Format the relation to complete "A is ... B", such as "0.8 of" or "25 less than"."""
        if self.offset:
            direction = "more" if self.offset > 0 else "less"
            return f"{abs(self.offset):.4g} {direction} than"
        preposition = "of" if self.factor < 1 else "times"
        return f"{self.factor:.3g} {preposition}"


@dataclass(frozen=True)
class ColumnPairValues:
    """One numeric column over the linked pairs, in A's unit.

    `study_indices` numbers each pair's study. `is_match` is false for a pair under review.
    """

    column: str
    a: FloatArray
    b: FloatArray
    rounding_errors: FloatArray
    study_indices: IndexArray
    is_match: BoolArray


def _compute_differences(
    values: ColumnPairValues, indices: IndexArray, is_offset: bool
) -> tuple[FloatArray, FloatArray]:
    """Return the offsets or log ratios of the pairs at `indices`, and each one's tolerance."""
    a = values.a[indices]
    b = values.b[indices]
    rounding_errors = values.rounding_errors[indices]
    magnitudes = np.maximum(np.abs(a), np.abs(b))
    if is_offset:
        tolerances = np.minimum(rounding_errors, MAX_RELATIVE_OFFSET_TOLERANCE * magnitudes)
        return a - b, tolerances + FLOAT_TOLERANCE * magnitudes
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratios = np.log(a / b)
    tolerances = np.clip(rounding_errors / magnitudes, MIN_RATIO_TOLERANCE, MAX_RATIO_TOLERANCE)
    return np.where(np.isfinite(log_ratios), log_ratios, np.nan), tolerances


def _find_modal_difference(
    values: ColumnPairValues, indices: IndexArray, is_offset: bool
) -> tuple[float, IndexArray]:
    """Return the offset or log ratio that most of the pairs at `indices` follow, and those pairs."""
    differences, tolerances = _compute_differences(values, indices, is_offset)
    is_finite = np.isfinite(differences)
    if not is_finite.any():
        return 0.0, indices[:0]
    sorted_differences = np.sort(differences[is_finite])
    median_tolerance = float(np.median(tolerances[is_finite]))
    mode, _ = find_modal_ratio(sorted_differences, 2 * median_tolerance)
    follows_mode = np.abs(differences - mode) <= tolerances
    return mode, indices[follows_mode]


def _count_distinct_values(values: ColumnPairValues, indices: IndexArray) -> int:
    """Count the distinct values of the pairs at `indices`, in the source that has fewer."""
    return min(len(np.unique(values.a[indices])), len(np.unique(values.b[indices])))


def _build_difference(
    values: ColumnPairValues,
    mode: float,
    is_offset: bool,
    indices: IndexArray,
    compared_count: int,
    study: str | None = None,
) -> SystematicDifference:
    """Describe the pairs at `indices`, whose offset or log ratio is `mode`."""
    return SystematicDifference(
        column=values.column,
        factor=1.0 if is_offset else float(np.exp(mode)),
        offset=mode if is_offset else 0.0,
        pair_indices=indices,
        match_count=int(values.is_match[indices].sum()),
        compared_count=compared_count,
        example=(float(values.a[indices[0]]), float(values.b[indices[0]])),
        study=study,
    )


def _find_column_wide_differences(
    values: ColumnPairValues, indices: IndexArray, compared_count: int, study_count: int
) -> Iterator[SystematicDifference]:
    """Yield the factors, then the offsets, that span several studies among the pairs at `indices`."""
    min_pair_count = max(MIN_COLUMN_PAIR_COUNT, MIN_COLUMN_PAIR_FRACTION * compared_count)
    min_study_count = min(MIN_COLUMN_STUDY_COUNT, study_count)
    unexplained = indices
    for is_offset in (False, True):
        untried = unexplained
        while True:
            mode, group = _find_modal_difference(values, untried, is_offset)
            if len(group) < min_pair_count:
                break
            untried = np.setdiff1d(untried, group)
            spans_studies = len(np.unique(values.study_indices[group])) >= min_study_count
            if not spans_studies or _count_distinct_values(values, group) < MIN_COLUMN_DISTINCT_COUNT:
                continue
            if not is_offset:
                # An established factor also explains the pairs just outside their tolerance.
                log_ratios, tolerances = _compute_differences(values, unexplained, is_offset)
                group = unexplained[np.abs(log_ratios - mode) <= tolerances + MIN_RATIO_TOLERANCE]
                untried = np.setdiff1d(untried, group)
            unexplained = np.setdiff1d(unexplained, group)
            yield _build_difference(values, mode, is_offset, group, compared_count)


def _is_systematic_in_study(
    values: ColumnPairValues, group: IndexArray, compared_count: int, is_offset: bool
) -> bool:
    """Return whether the equal differences of `group`, in a study of `compared_count`, follow a rule."""
    if not values.is_match[group].any():
        return False
    distinct_count = _count_distinct_values(values, group)
    is_frequent = len(group) >= MIN_STUDY_PAIR_FRACTION * compared_count
    if is_offset:
        return is_frequent and distinct_count > 1 and len(group) >= MIN_NON_COINCIDENTAL_COUNT
    a = float(values.a[group[0]])
    b = float(values.b[group[0]])
    if distinct_count > 1:
        is_large = bool(abs(np.log(a / b)) > MAX_COINCIDENTAL_LOG_RATIO)
        return is_frequent or (distinct_count >= MIN_NON_COINCIDENTAL_COUNT and is_large)
    # A single mistyped value is often copied down its study.
    has_enough_digits = count_significant_digits(a) + count_significant_digits(b) >= MIN_TYPO_DIGIT_COUNT
    return is_frequent and not (has_enough_digits and classify_digit_error(a, b))


def _find_study_differences(
    values: ColumnPairValues, indices: IndexArray, compared_count: int, study: str
) -> Iterator[SystematicDifference]:
    """Yield the factors, then the offsets, among the pairs at `indices`, which are all in `study`."""
    unexplained = indices
    for is_offset in (False, True):
        untried = unexplained
        while len(untried) >= MIN_STUDY_PAIR_COUNT:
            mode, group = _find_modal_difference(values, untried, is_offset)
            if len(group) < MIN_STUDY_PAIR_COUNT:
                break
            untried = np.setdiff1d(untried, group)
            if _is_systematic_in_study(values, group, compared_count, is_offset):
                unexplained = np.setdiff1d(unexplained, group)
                yield _build_difference(values, mode, is_offset, group, compared_count, study)


def find_systematic_differences(
    values: ColumnPairValues, indices: IndexArray, study_names: Sequence[str]
) -> Iterator[SystematicDifference]:
    """Yield the systematic differences among the pairs at the sorted `indices`, column-wide ones first.

    `study_names` is indexed by `values.study_indices`.
    """
    is_compared = np.isfinite(values.a - values.b) & values.is_match
    unexplained = indices
    for difference in _find_column_wide_differences(
        values, indices, int(is_compared.sum()), len(study_names)
    ):
        unexplained = np.setdiff1d(unexplained, difference.pair_indices)
        yield difference
    compared_counts = np.bincount(values.study_indices[is_compared], minlength=len(study_names))
    for study, positions in pd.Series(unexplained).groupby(values.study_indices[unexplained]).indices.items():
        yield from _find_study_differences(
            values, unexplained[positions], int(compared_counts[study]), study_names[study]
        )
