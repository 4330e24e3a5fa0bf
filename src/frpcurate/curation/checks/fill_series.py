"""A constant that a spreadsheet's fill handle turned into 200, 201, 202."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.precision import format_number
from frpcurate.core.years import YEAR_REGEX
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup, Severity
from frpcurate.curation.profiling import header_words
from frpcurate.curation.profiling.column_kinds import MIN_GROUP_COUNT, MIN_GROUP_DENSITY
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.explanations import violates_constant_sum
from frpcurate.curation.profiling.row_indices import split_into_runs
from frpcurate.curation.profiling.study_index import StudyIndex
from frpcurate.curation.profiling.table_profile import TableProfile

INCREMENT_TOLERANCE = 1e-9
# A run of this many increments is reported even across studies, and however often the column steps by 1.
MIN_LONG_RUN_LENGTH = 5
MIN_MEASURED_RUN_LENGTH = 3
# A shorter run is reported if fewer than this many are expected by chance.
MAX_EXPECTED_RUN_COUNT = 0.1
# The probability of an increment of 1 is estimated with this pseudo-count, from at least this many pairs.
INCREMENT_PSEUDO_COUNT = 0.5
MIN_PAIR_COUNT = 100
# Decimals that stay the same make each increment this many times less likely by chance.
EQUAL_DECIMALS_FACTOR = 3
# A study with these increments varies in small integer steps, so that some increments of 1 are expected.
OTHER_SMALL_INCREMENTS = (-3, -2, -1, 2)
# Multiples of this step below this value rise by 1 by design: 1, 2, 3 layers, or ratios of 1.5, 2.5, 3.5.
PLANNED_STEP = 0.5
MAX_PLANNED_VALUE = 12
# Such a run is reported only in a long column of few levels, through this many values that occur only once.
MIN_LONG_COLUMN_PAIRS = 50
MAX_LEVEL_COUNT = 20
MIN_UNIQUE_VALUES = 2
# A single increment gets a note if it starts above this value, in a column with at most this change rate.
MIN_SINGLE_INCREMENT_START = 200
MAX_SINGLE_INCREMENT_CHANGE_RATE = 0.3
# A column is swept if this count and this fraction of its other changes are successive rises up to this size.
MIN_SWEEP_COUNT = 10
MIN_SWEEP_FRACTION = 0.25
MAX_SWEEP_STEP = 5
# Below this value, a step of 1 is large enough to be the planned step of a test series.
MAX_SWEEP_START = 50
# A value in more rows than this is an ordinary value of its column.
MAX_CHANCE_COUNT = 2
# The largest step of another dimension that can be part of the same design.
MAX_COMPANION_STEP = 2
# A study has no constant to fill down if this fraction of at least this many of its other steps are changes.
MIN_STUDY_CHANGE_FRACTION = 0.7
MIN_STUDY_STEP_COUNT = 4
# In a column that numbers items, the increments outnumber the decrements by this fraction of the changes.
MIN_NUMBERING_FRACTION = 0.1
# The fewest increments of a citation's year that are reported.
MIN_YEAR_RUN_LENGTH = 3

SINGLE_INCREMENT_CONFIDENCE = 0.35
TWO_INCREMENT_CONFIDENCE = 0.75
RUN_CONFIDENCE = 0.95
YEAR_RUN_CONFIDENCE = 0.9


class FillSeriesCheck(Check):
    """Report a run of values, or of citation years, that rise by exactly 1."""

    kind = "fill-series"
    title = "A constant filled down as a series"
    method = (
        "A value, or the year of a citation, rises by exactly one on each of several rows, for longer than "
        "the column's other small steps make likely."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        for column in profile.quantity_columns:
            yield from self._check_column(profile, column)
        yield from self._check_citations(profile.studies)

    def _check_column(self, profile: TableProfile, column: ColumnProfile) -> Iterator[FindingGroup]:
        is_increment = _find_increments(column, 1)
        if not is_increment.any():
            return
        model = _IncrementModel(column, profile.studies)
        if model.is_swept:
            return
        increment_rows = np.flatnonzero(is_increment)
        if model.pair_count * model.probability > 1 or column.change_rate > MAX_SINGLE_INCREMENT_CHANGE_RATE:
            # Single increments are common here, so only those beside another are kept.
            padded = np.append(is_increment, False)
            increment_rows = increment_rows[padded[increment_rows - 1] | padded[increment_rows + 1]]
        for rows in split_into_runs(increment_rows):
            if violates_constant_sum(profile, column, rows, column.values[rows[0] - 1]):
                continue
            if len(rows) == 1:
                is_large = column.raw_values[rows[0] - 1] > MIN_SINGLE_INCREMENT_START
                if is_large and profile.studies.continues_study[rows[0]]:
                    yield self._create_group(column, rows, SINGLE_INCREMENT_CONFIDENCE, "note")
            elif model.is_fill_series(rows):
                confidence = TWO_INCREMENT_CONFIDENCE if len(rows) == 2 else RUN_CONFIDENCE
                if _may_be_planned(profile, column, rows):
                    yield self._create_group(column, rows, SINGLE_INCREMENT_CONFIDENCE, "note")
                else:
                    yield self._create_group(column, rows, confidence, "warning")

    def _create_group(
        self, column: ColumnProfile, rows: IndexArray, confidence: float, severity: Severity
    ) -> FindingGroup:
        start = column.values[rows[0] - 1]
        end = column.values[rows[-1]]
        likelihood = "was probably" if severity == "warning" else "may have been"
        summary = (
            f"{column.header} rises by 1 per row from {format_number(start)} to {format_number(end)}, "
            f"as when a spreadsheet fills a series; it {likelihood} meant to stay {format_number(start)}"
        )
        suggestions = [start] * len(rows)
        return create_finding_group(
            self.kind,
            column.name,
            rows,
            summary,
            confidence=confidence,
            severity=severity,
            suggestions=suggestions,
        )

    def _check_citations(self, studies: StudyIndex) -> Iterator[FindingGroup]:
        is_single_row_study = (studies.sizes[studies.indices] == 1) & (studies.name_indices >= 0)
        increment_rows = [
            row
            for row in np.flatnonzero(is_single_row_study).tolist()
            if row > 0 and studies.get_name(row) == _increment_year(studies.get_name(row - 1))
        ]
        for rows in split_into_runs(np.array(increment_rows, dtype=np.intp)):
            if len(rows) < MIN_YEAR_RUN_LENGTH:
                continue
            start = studies.get_name(rows[0] - 1)
            summary = (
                f"The year rises by 1 per row from {start!r} to {studies.get_name(rows[-1])!r}, "
                "as when a spreadsheet fills a series, which splits one study into several"
            )
            suggestions = [start] * len(rows)
            yield create_finding_group(
                self.kind, "study", rows, summary, confidence=YEAR_RUN_CONFIDENCE, suggestions=suggestions
            )


@dataclass(frozen=True, eq=False)
class _IncrementModel:
    """How often a column rises by exactly 1 by chance."""

    column: ColumnProfile
    studies: StudyIndex

    @cached_property
    def pair_count(self) -> int:
        """The number of pairs of adjacent rows that both have a value."""
        return int(np.isfinite(self.column.increments).sum())

    @cached_property
    def probability(self) -> float:
        """The probability of one increment of 1, estimated from the increments of -1, and of 2 either way."""
        counts = {size: int(_find_increments(self.column, size).sum()) for size in (-2, -1, 2)}
        chance_count = min(counts[-1], (counts[2] + counts[-2]) / 2)
        return (chance_count + INCREMENT_PSEUDO_COUNT) / max(self.pair_count, MIN_PAIR_COUNT)

    @property
    def is_swept(self) -> bool:
        """Whether the column advances in small steps by design, as a depth, a time or a load level does."""
        words = header_words.split_words(self.column.header)
        if header_words.TIME.search(words) or (
            self.column.is_measured and header_words.POSITION.search(words)
        ):
            return True
        if self._is_numbering:
            return True
        steps = self.column.increments[self.studies.continues_study]
        is_change = np.abs(steps) > 0
        is_other_step = is_change & (np.abs(steps - 1) >= INCREMENT_TOLERANCE)
        is_small_rise = is_other_step & (steps > 0) & (steps <= MAX_SWEEP_STEP)
        sweep_count = np.count_nonzero(is_small_rise[1:] & is_small_rise[:-1])
        return bool(sweep_count >= max(MIN_SWEEP_COUNT, MIN_SWEEP_FRACTION * int(is_other_step.sum())))

    @property
    def _is_numbering(self) -> bool:
        """Whether the column numbers items as they first appear: it fills its range, in many runs."""
        numbers = np.unique(np.floor(self.column.sample))
        is_dense = len(numbers) >= max(MIN_GROUP_COUNT, MIN_GROUP_DENSITY * float(np.ptp(numbers)))
        increment_count = np.count_nonzero(_find_increments(self.column, 1))
        decrement_count = np.count_nonzero(_find_increments(self.column, -1))
        change_count = np.count_nonzero(np.abs(self.column.increments) > 0)
        min_count = max(MIN_GROUP_COUNT, MIN_NUMBERING_FRACTION * int(change_count))
        return is_dense and int(increment_count - decrement_count) >= min_count

    @cached_property
    def _value_counts(self) -> Counter[float]:
        return Counter(self.column.raw_values[self.column.is_present].tolist())

    def is_fill_series(self, rows: IndexArray) -> bool:
        """Return whether the increments of 1 in the consecutive `rows` are neither chance nor design."""
        start = self.column.raw_values[rows[0] - 1]
        is_long = len(rows) >= MIN_LONG_RUN_LENGTH
        if not is_long and not self.studies.continues_study[rows].all():
            return False
        is_small = abs(start) < MAX_PLANNED_VALUE
        is_round = start % (PLANNED_STEP if is_small else 1) == 0
        if is_small and is_round:
            return bool(start > 1) and self._has_unused_levels(rows)
        if is_long:
            return True
        # Where the value changes in nearly every row, there is no constant to drag.
        if self.column.is_measured and len(rows) < MIN_MEASURED_RUN_LENGTH:
            return False
        if not is_round:
            expected_count = self.pair_count * (self.probability / EQUAL_DECIMALS_FACTOR) ** len(rows)
            return expected_count < MAX_EXPECTED_RUN_COUNT
        expected_count = self.pair_count * self.probability ** len(rows)
        return max(expected_count, self._estimate_study_run_count(rows)) < MAX_EXPECTED_RUN_COUNT

    def _has_unused_levels(self, rows: IndexArray) -> bool:
        """Return whether `rows` hold values that a long column of few levels has nowhere else."""
        if self.pair_count <= MIN_LONG_COLUMN_PAIRS or self.column.distinct_count > MAX_LEVEL_COUNT:
            return False
        values = self.column.raw_values[rows[:MIN_LONG_RUN_LENGTH]].tolist()
        return sum(self._value_counts[value] == 1 for value in values) >= MIN_UNIQUE_VALUES

    def _estimate_study_run_count(self, rows: IndexArray) -> float:
        """Estimate how many runs as long as `rows` their study has by chance, from its other increments."""
        study_rows = self.studies.get_same_study_rows(rows[0] - 1)
        is_small_step = np.isin(self.column.increments[study_rows], OTHER_SMALL_INCREMENTS)
        small_step_count = int((is_small_step & self.studies.continues_study[study_rows]).sum())
        return len(study_rows) * (small_step_count / max(len(study_rows), 1)) ** len(rows)


def _may_be_planned(profile: TableProfile, column: ColumnProfile, rows: IndexArray) -> bool:
    """Return whether the increments of 1 in `rows` of `column` may be a test series, or measured values."""
    others = profile.list_predictors(column)
    changing = [other for other in others if (np.abs(other.increments[rows]) > 0).any()]
    # In a sweep, the measurements respond steadily to the only setting that changes.
    is_only_variable = all(other.is_measured for other in changing)
    is_monotonic = any(abs(np.sign(other.increments[rows]).sum()) == len(rows) for other in changing)
    start = column.raw_values[rows[0] - 1]
    is_planned_level = abs(start) < MAX_SWEEP_START and start % PLANNED_STEP == 0
    if is_only_variable and is_monotonic and (is_planned_level or len(rows) >= MIN_LONG_RUN_LENGTH):
        return True
    # One ingredient replaces another, and a fill handle makes no value fall.
    if any(_find_increments(other, -1)[rows].all() for other in changing):
        return True
    if len(rows) >= MIN_LONG_RUN_LENGTH:
        return False
    # A filled series makes values that the column has nowhere else.
    if len(rows) == 2 and all(
        np.count_nonzero(column.raw_values == column.raw_values[row]) > MAX_CHANCE_COUNT for row in rows
    ):
        return True
    for other in changing:
        # A dimension that steps along by another amount shows a design, as a tube's wall and diameter do.
        steps = other.increments[rows]
        is_steady = np.ptp(steps) < INCREMENT_TOLERANCE and abs(steps[0] - 1) > INCREMENT_TOLERANCE
        if is_steady and other.dimension == column.dimension and abs(steps[0]) <= MAX_COMPANION_STEP:
            return True
    study_rows = np.setdiff1d(profile.studies.get_same_study_rows(rows[0] - 1), rows)
    steps = column.increments[study_rows[profile.studies.continues_study[study_rows]]]
    steps = steps[np.isfinite(steps) & (np.abs(steps - 1) > INCREMENT_TOLERANCE)]
    is_varied = len(steps) >= MIN_STUDY_STEP_COUNT and np.mean(steps != 0) >= MIN_STUDY_CHANGE_FRACTION
    return bool(is_varied) and column.is_measured


def _find_increments(column: ColumnProfile, size: int) -> BoolArray:
    """Return a mask of the rows in which `column` exceeds the row above by `size`."""
    return np.abs(column.increments - size) < INCREMENT_TOLERANCE


def _increment_year(citation: str) -> str | None:
    """Return `citation` with its first year increased by 1, or None if it has no year."""
    incremented, match_count = YEAR_REGEX.subn(lambda year: str(int(year[0]) + 1), citation, count=1)
    return incremented if match_count else None
