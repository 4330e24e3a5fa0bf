"""One number with a misplaced decimal point."""

from collections.abc import Iterator

import numpy as np

from frpcurate.core.arrays import BoolArray
from frpcurate.core.precision import format_number, round_significant
from frpcurate.core.robust_statistics import compute_median
from frpcurate.curation.checks.check import Check, SkippedRows, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling.column_kinds import find_excess_digits
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.explanations import continues_series, may_be_real, violates_constant_sum
from frpcurate.curation.profiling.gaps import MIN_CONCLUSIVE_Z_SCORE
from frpcurate.curation.profiling.residuals import Residuals
from frpcurate.curation.profiling.table_profile import BEYOND_FACTOR, FAR_BEYOND_FACTOR, TableProfile

LOG_TEN = np.log(10)
# A suspect's residual exceeds this many logarithm units, and this many standard deviations.
MIN_RESIDUAL = np.log(4.5)
MIN_Z_SCORE = 4.5
# The corrected value's residual is within this many standard deviations, clipped to the two tolerances.
MAX_CORRECTED_Z_SCORE = 3.5
MIN_FIT_TOLERANCE = 0.45
MAX_FIT_TOLERANCE = 0.9
# The residual in the whole table is more than this fraction of the residual in the study.
MIN_TABLE_RESIDUAL_FRACTION = 0.4
# A column with more large residuals than both this count and this fraction is not assessed.
MAX_SUSPECT_COUNT = 1000
MAX_SUSPECT_FRACTION = 0.05
# The largest factor between adjacent levels of a planned series.
MAX_SERIES_FACTOR = 2.5
# A column is heavy-tailed if more than this count and this fraction of its values are off by a factor
# between MAX_SERIES_FACTOR and MAX_INTERMEDIATE_FACTOR. A factor of ten is then weak evidence.
MAX_INTERMEDIATE_FACTOR = 6.0
MAX_INTERMEDIATE_COUNT = 2
MAX_INTERMEDIATE_FRACTION = 0.02
# The fewest equal values that show a column to be constant in a study.
MIN_CONSTANT_COUNT = 3
# A value is round, as a planned level is, if it has one significant digit, or two that end in this one.
ROUND_LAST_DIGIT = "5"
# The corrected value is the study's own if this fraction of its other rows have it.
MIN_MATCH_FRACTION = 1 / 3
# The largest factor between a study's usual level of a setting and a second one.
MAX_LEVEL_FACTOR = 30.0
# Confidence rises if the study has the corrected value, and if no other study is near the typed value.
BASE_CONFIDENCE = 0.6
MATCH_CONFIDENCE_BONUS = 0.2
BEYOND_CONFIDENCE_BONUS = 0.15
NOTE_CONFIDENCE = 0.3
EXPECTED_VALUE_DIGITS = 3


class DecimalPointCheck(Check):
    """Report a value that is a power of ten from its prediction."""

    kind = "decimal-slip"
    title = "A misplaced decimal point"
    method = (
        "A value is a power of ten away from what its row and the rest of its study predict, in a column "
        "that does not otherwise vary that much within a study."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup | SkippedRows]:
        for column in profile.residuals:
            if not column.classification.is_signed:
                yield from self._check_column(profile, column)

    def find_assessable_rows(self, profile: TableProfile) -> BoolArray:
        return profile.has_residual

    def _check_column(
        self, profile: TableProfile, column: ColumnProfile
    ) -> Iterator[FindingGroup | SkippedRows]:
        residuals = profile.residuals[column]
        is_alone_in_study = np.isnan(residuals.in_study)
        errors = np.where(is_alone_in_study, residuals.in_table, residuals.in_study)
        magnitudes = np.abs(errors)
        rows = np.flatnonzero(magnitudes > MIN_RESIDUAL)
        if not len(rows):
            return
        max_suspect_count = max(MAX_SUSPECT_COUNT, MAX_SUSPECT_FRACTION * column.present_count)
        if column.classification.spans_orders_of_magnitude or len(rows) > max_suspect_count:
            yield SkippedRows(rows, f"{column.header} varies too widely for a factor of ten to stand out")
            return

        stds = np.where(is_alone_in_study[rows], residuals.table_std, residuals.study_std)
        exponents = np.rint(errors[rows] / LOG_TEN)
        tolerances = np.clip(MAX_CORRECTED_Z_SCORE * stds, MIN_FIT_TOLERANCE, MAX_FIT_TOLERANCE)
        is_suspect = np.abs(errors[rows] - exponents * LOG_TEN) < tolerances
        is_suspect &= magnitudes[rows] > MIN_Z_SCORE * stds
        is_suspect &= profile.has_largest_residual(column, rows)
        is_suspect &= residuals.in_table[rows] / errors[rows] > MIN_TABLE_RESIDUAL_FRACTION

        is_intermediate = (magnitudes > np.log(MAX_SERIES_FACTOR)) & (
            magnitudes < np.log(MAX_INTERMEDIATE_FACTOR)
        )
        max_intermediate_count = max(MAX_INTERMEDIATE_COUNT, MAX_INTERMEDIATE_FRACTION * column.present_count)
        is_heavy_tailed = bool(is_intermediate.sum() > max_intermediate_count)
        for row, exponent in zip(rows[is_suspect].tolist(), exponents[is_suspect], strict=True):
            if group := self._check_cell(profile, column, row, exponent, is_heavy_tailed):
                yield group

    def _check_cell(
        self, profile: TableProfile, column: ColumnProfile, row: int, exponent: float, is_heavy_tailed: bool
    ) -> FindingGroup | None:
        """Return a finding if the study of `row` confirms that it is off by a factor of 10 ** `exponent`."""
        rows = np.array([row])
        value = column.values[row]
        corrected = value / 10.0**exponent
        study_rows = profile.studies.get_same_study_rows(row)
        study_rows = study_rows[column.values[study_rows] > 0]
        study_values = column.values[study_rows]
        # Of two rows that disagree, the suspect is the one with the larger residual in the whole table.
        table_residuals = profile.residuals[column].in_table
        if len(study_rows) == 1 and abs(table_residuals[study_rows[0]]) > abs(table_residuals[row]):
            return None
        # A value within one step of another is a level of a planned series.
        if (np.abs(np.log(study_values / value)) < np.log(MAX_SERIES_FACTOR)).any():
            return None

        is_tenfold = abs(exponent) == 1
        is_plausible = is_tenfold and column.is_usual(column.values[rows]).all()
        beyond_factor = BEYOND_FACTOR if len(study_rows) else FAR_BEYOND_FACTOR
        is_beyond = profile.is_beyond_other_studies(column, rows, beyond_factor)
        match_count = int(np.isclose(study_values, corrected).sum())
        if not len(study_rows):
            is_error = is_beyond and not is_plausible and not (is_heavy_tailed and is_tenfold)
        elif is_heavy_tailed:
            is_constant = match_count == len(study_rows) >= MIN_CONSTANT_COUNT
            is_error = is_constant or (is_beyond and (match_count > 0 or not is_tenfold))
        else:
            # A study that already compares very different materials may include one more.
            is_other_material = is_plausible and study_values.max() > MAX_SERIES_FACTOR * study_values.min()
            is_error = match_count > 0 or column.is_measured or (is_beyond and not is_other_material)
        if not is_error or profile.is_naturally_small(column, rows):
            return None
        if violates_constant_sum(profile, column, rows, corrected):
            return None
        # A formula's result has no typed decimal point, and may come near zero.
        if exponent < 0 and not match_count and find_excess_digits(column.raw_values[rows]).all():
            return None
        # Without the corrected digits elsewhere in the study, the size of the residual is all the evidence.
        is_other_category = profile.has_rare_category[row] and not profile.has_rare_category[study_rows].any()
        if not match_count and is_other_category:
            return None
        if not match_count and not _is_separated(profile.residuals[column], row):
            return None

        if len(study_rows):
            peers = "similar rows" if profile.studies.is_inferred(row) else "the rest of its study"
            reference = f"the median of {peers} is"
            expected = compute_median(study_values)
        else:
            reference = "the other columns predict about"
            expected = value / np.exp(table_residuals[row])
        summary = (
            f"{column.header} is {format_number(value)}, but {reference} "
            f"{format_number(round_significant(expected, EXPECTED_VALUE_DIGITS))}; "
            f"with the decimal point moved, it would be {format_number(corrected)}"
        )
        confidence = BASE_CONFIDENCE
        if match_count:
            confidence += MATCH_CONFIDENCE_BONUS
        if is_beyond:
            confidence += BEYOND_CONFIDENCE_BONUS
        is_conclusive = _is_conclusive(profile, column, row, corrected)
        return create_finding_group(
            self.kind,
            column.name,
            rows,
            summary,
            confidence=confidence if is_conclusive else NOTE_CONFIDENCE,
            severity="warning" if is_conclusive else "note",
            suggestions=[corrected],
        )


def _is_conclusive(profile: TableProfile, column: ColumnProfile, row: int, corrected: float) -> bool:
    """Return whether the value of `column` in `row` cannot be real, so that `corrected` gets a warning."""
    rows = np.array([row])
    residuals = profile.residuals[column]
    factor = column.values[row] / corrected
    if not column.is_within_sample(corrected) or may_be_real(profile, column, rows, factor):
        return False
    study_values = column.values[profile.studies.get_same_study_rows(row)]
    study_values = study_values[study_values > 0]
    is_round = _is_round(column, row)
    is_unusual = column.usual_range is not None and not column.is_usual(column.values[rows]).all()
    is_extreme = abs(residuals.in_table[row]) > MIN_CONCLUSIVE_Z_SCORE * residuals.table_std
    if not len(study_values):
        # With no study to compare it with, the row may be of another material.
        return is_unusual or (is_extreme and not is_round and residuals.value_gaps.is_beyond_gap(rows))

    match_fraction = np.isclose(study_values, corrected).mean()
    has_matching_digits = match_fraction >= MIN_MATCH_FRACTION and not is_round
    if not is_unusual and not has_matching_digits:
        # An inferred group may join several materials, so the value must stand apart in the whole column.
        if profile.studies.is_inferred(row) and not residuals.value_gaps.is_beyond_gap(rows):
            return False
        # A result that can be zero can be arbitrarily small.
        if factor < 1 and column.is_measured and (column.sample == 0).any():
            return False
    is_constant = len(study_values) > 1 and not np.ptp(study_values)
    if is_constant and not match_fraction and not is_unusual and not column.is_measured:
        # The correction does not give the study's constant, so the value may be a second level.
        return bool(abs(residuals.in_study[row]) > np.log(MAX_LEVEL_FACTOR))
    is_repeated_level = not column.is_measured and np.count_nonzero(column.values == column.values[row]) > 1
    if is_repeated_level and not is_unusual and match_fraction < MIN_MATCH_FRACTION:
        return False
    if column.is_measured:
        is_extreme |= abs(residuals.in_study[row]) > MIN_CONCLUSIVE_Z_SCORE * residuals.study_std
    if is_extreme and (column.is_measured or not is_round):
        return True
    if continues_series(profile, column, row):
        return False
    # A study that tests 1, 10 and 100 has the corrected value by design.
    if match_fraction >= MIN_MATCH_FRACTION and (is_unusual or not is_round):
        return True
    return residuals.is_discordant(rows) or residuals.study_gaps.is_beyond_gap(rows)


def _is_round(column: ColumnProfile, row: int) -> bool:
    """Return whether the value of `column` in `row` is a number such as 0.1, 20 or 250."""
    digits = format_number(column.raw_values[row]).replace(".", "").strip("0")
    return len(digits.removesuffix(ROUND_LAST_DIGIT)) <= 1


def _is_separated(residuals: Residuals, row: int) -> bool:
    """Return whether the residual of `row` stands apart: in its study, or in the table if it is alone."""
    if np.isnan(residuals.in_study[row]):
        return residuals.table_tails.is_separated(residuals.in_table[row])
    return residuals.study_tails.is_separated(residuals.in_study[row])
