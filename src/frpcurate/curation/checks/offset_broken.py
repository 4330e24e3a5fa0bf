"""A gain that is not the specimen's result minus the result of its study's control specimen."""

from collections.abc import Iterator

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.precision import format_number
from frpcurate.curation.checks.check import Check, SkippedRows, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.row_indices import split_by_key
from frpcurate.curation.profiling.sums import find_offset_pairs
from frpcurate.curation.profiling.table_profile import TableProfile

FACTOR_PHRASES = {2.0: "twice", 0.5: "half of", 10.0: "ten times", 0.1: "a tenth of"}
# One row is enough evidence for these factors. The others need at least two.
DECIMAL_FACTORS = (10.0, 0.1)
# The relative difference within which two offsets, or two gains, are equal.
RELATIVE_TOLERANCE = 0.002
OFFSET_DECIMALS = 2
MIN_STUDY_SIZE = 3
# The most control results in a study that explain a row, and the most against which a factor is tested.
MAX_CONTROLS = 40
MAX_TESTED_CONTROLS = 4
# If the gain exceeds the total in more than this fraction of the rows, it is not a part of it.
MAX_EXCEEDING_FRACTION = 0.05
FACTOR_CONFIDENCE = 0.85
EXCEEDING_CONFIDENCE = 0.8


class OffsetCheck(Check):
    """Report a gain over a control specimen that is off by a simple factor, or that exceeds the total."""

    kind = "identity-broken"
    title = "A gain that is inconsistent with the control specimen"
    method = (
        "Where two results differ by a constant within each study, as a strength and its gain over a control "
        "specimen do, a gain that is exactly twice, half or ten times that difference is reported, as is one "
        "that exceeds the total."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup | SkippedRows]:
        for total, gain in find_offset_pairs(profile.independent_columns, profile.studies.continues_study):
            yield from self._check_columns(profile, total, gain)

    def _check_columns(
        self, profile: TableProfile, total: ColumnProfile, gain: ColumnProfile
    ) -> Iterator[FindingGroup | SkippedRows]:
        rows = np.flatnonzero((total.values > 0) & (gain.values > 0))
        skipped_rows: list[int] = []
        for study_rows in split_by_key(rows, profile.studies.indices[rows]):
            if len(study_rows) < MIN_STUDY_SIZE:
                continue
            offsets = total.values[study_rows] - gain.values[study_rows]
            controls = _find_control_results(offsets, gain.values[study_rows])
            is_explained = np.isclose(offsets[:, None], controls, rtol=RELATIVE_TOLERANCE).any(axis=1)
            unexplained_rows = study_rows[~np.asarray(is_explained)]
            if not len(unexplained_rows):
                continue
            for control in controls[:MAX_TESTED_CONTROLS]:
                yield from self._check_factors(total, gain, unexplained_rows, control)
            if len(controls) > MAX_TESTED_CONTROLS:
                skipped_rows += unexplained_rows.tolist()
        if skipped_rows:
            reason = (
                f"{gain.header} is tested against only {MAX_TESTED_CONTROLS} control specimens in a study"
            )
            yield SkippedRows(np.array(skipped_rows), reason)

        exceeding_rows = rows[gain.values[rows] > total.values[rows]]
        if 0 < len(exceeding_rows) <= MAX_EXCEEDING_FRACTION * len(rows):
            summary = f"{gain.header} exceeds {total.header}, of which it seems to be a part"
            yield create_finding_group(
                self.kind, gain.name, exceeding_rows, summary, confidence=EXCEEDING_CONFIDENCE
            )

    def _check_factors(
        self, total: ColumnProfile, gain: ColumnProfile, rows: IndexArray, control: float
    ) -> Iterator[FindingGroup]:
        """Yield the `rows` in which `gain` is a simple multiple of `total` minus `control`."""
        expected = total.values[rows] - control
        for factor, phrase in FACTOR_PHRASES.items():
            is_match = np.abs(gain.values[rows] - factor * expected) <= RELATIVE_TOLERANCE * gain.values[rows]
            min_count = 1 if factor in DECIMAL_FACTORS else 2
            if is_match.sum() < min_count:
                continue
            difference = f"({total.header} - {format_number(control)})"
            yield create_finding_group(
                self.kind,
                gain.name,
                rows[is_match],
                f"{gain.header} is {phrase} {difference}, but other rows of its study equal it",
                confidence=FACTOR_CONFIDENCE,
                suggestions=expected[is_match],
            )


def _find_control_results(offsets: FloatArray, gains: FloatArray) -> FloatArray:
    """Return the `offsets` that occur with several different `gains`, the most frequent first."""
    # As complex numbers, the pairs are deduplicated in one fast sort.
    distinct_pairs = np.unique(np.round(offsets, OFFSET_DECIMALS) + 1j * gains)
    values, counts = np.unique(distinct_pairs.real, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    is_repeated = counts[order] > 1
    repeated_values: FloatArray = values[order[is_repeated]]
    return repeated_values[:MAX_CONTROLS]
