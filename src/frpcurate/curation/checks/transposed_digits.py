"""Two digits typed in the wrong order: 3970 for 3790."""

from collections.abc import Iterator

import numpy as np

from frpcurate.core.precision import compute_resolution, count_significant_digits, format_number
from frpcurate.core.typos import Typo, classify_typo
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.study_index import StudyIndex
from frpcurate.curation.profiling.table_profile import TableProfile

# 120 and 210 are both sizes that someone might choose; 3790 and 3970 are not.
MIN_SIGNIFICANT_DIGITS = 3
# Only a column with at most this change rate holds constants of a study.
MAX_CHANGE_RATE = 0.3
# For a warning, the value is in at most this fraction of its study, and in this many rows of other studies.
MAX_RARE_FRACTION = 1 / 3
MAX_CHANCE_COUNT = 2
CONFIDENCE = 0.7


class TransposedDigitsCheck(Check):
    """Report a value that is its study's constant with two adjacent digits exchanged."""

    kind = "typo"
    title = "Transposed digits"
    method = (
        "A value of three or more digits is the one that the rest of its study shares, but for two "
        "adjacent digits that are exchanged."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        for column in profile.independent_columns:
            if column.change_rate <= MAX_CHANGE_RATE:
                for study in _find_studies_with_transposition(profile.studies, column):
                    yield from self._check_study(profile.studies, column, study)

    def _check_study(self, studies: StudyIndex, column: ColumnProfile, study: int) -> Iterator[FindingGroup]:
        """Yield the rarer value of `column`, if the rows of `study` have just two values, not tied."""
        rows = studies.get_rows(study)
        rows = rows[column.is_present[rows]]
        values, counts = np.unique(column.raw_values[rows], return_counts=True)
        if len(values) != 2 or counts[0] == counts[1]:
            return
        rare_value, common_value = values[np.argsort(counts)]
        is_rare = column.raw_values[rows] == rare_value
        summary = (
            f"{column.header} is {format_number(rare_value)}, but the rest of its study has "
            f"{format_number(common_value)}: two digits may be transposed"
        )
        # A value that the study repeats often, or that other studies have too, may be a second level.
        is_conclusive = is_rare.mean() <= MAX_RARE_FRACTION
        is_conclusive &= np.count_nonzero(column.raw_values == rare_value) <= is_rare.sum() + MAX_CHANCE_COUNT
        # In an inferred group, no other row may have the value.
        if studies.is_inferred(rows[0]):
            is_conclusive &= np.count_nonzero(column.raw_values == rare_value) == 1
        suggestions = [float(column.values[rows[~is_rare][0]])] * int(is_rare.sum())
        yield create_finding_group(
            self.kind,
            column.name,
            rows[is_rare],
            summary,
            confidence=CONFIDENCE,
            severity="warning" if is_conclusive else "note",
            suggestions=suggestions,
        )


def _find_studies_with_transposition(studies: StudyIndex, column: ColumnProfile) -> list[int]:
    """Return the studies in which two adjacent rows of `column` differ by a transposition."""
    values = column.raw_values
    rows = np.flatnonzero((np.diff(studies.indices, prepend=-1) == 0) & (np.abs(column.increments) > 0))
    # A transposition changes a number by a multiple of 9 times its resolution, which is quick to test.
    resolution = np.minimum(compute_resolution(values[rows - 1]), compute_resolution(values[rows]))
    rows = rows[np.rint(column.increments[rows] / resolution) % 9 == 0]
    matches = [int(studies.indices[row]) for row in rows if _is_transposition(values[row - 1], values[row])]
    return list(dict.fromkeys(matches))


def _is_transposition(left: float, right: float) -> bool:
    return (
        classify_typo(format_number(left), format_number(right)) is Typo.TRANSPOSITION
        and count_significant_digits(left) >= MIN_SIGNIFICANT_DIGITS
    )
