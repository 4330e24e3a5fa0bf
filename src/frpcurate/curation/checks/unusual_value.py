"""A value that is possible, but outside the usual range or far from its prediction."""

from collections.abc import Iterator

import numpy as np

from frpcurate.config.ranges import find_out_of_range
from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.precision import format_number, round_significant
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup, Severity
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.explanations import may_be_real
from frpcurate.curation.profiling.gaps import MIN_CONCLUSIVE_Z_SCORE
from frpcurate.curation.profiling.residuals import Residuals
from frpcurate.curation.profiling.table_profile import TableProfile

# A study shares an unusual value if this count and this fraction of its rows have one.
MIN_SHARED_COUNT = 2
MIN_SHARED_FRACTION = 0.5
# It also shares a value that is within this factor of what its other rows predict.
MAX_SHARED_FACTOR = 1.5
# The glossary's ranges are approximate, so a value within this factor of one gets only a note.
GLOSSARY_MARGIN_FACTOR = 3.0

# A column with no more distinct values than this holds counts or codes, and has no outliers.
MAX_LEVEL_COUNT = 10
# An outlier's residual exceeds this many logarithm units, and this many standard deviations.
MIN_RESIDUAL = np.log(2.5)
MIN_Z_SCORE = 6.0
# A warning needs at least this many other rows in the study, each this factor from the outlier.
MIN_STUDY_ROWS = 2
MIN_FAR_FACTOR = 5.0
# A column with more far values than both this count and this fraction is heavy-tailed, and has no outliers.
MAX_OUTLIER_COUNT = 2
MAX_OUTLIER_FRACTION = 0.01

RANGE_CONFIDENCE = {"warning": 0.5, "note": 0.2}
OUTLIER_CONFIDENCE = {"warning": 0.45, "note": 0.15}
EXPECTED_VALUE_DIGITS = 2


class UnusualValueCheck(Check):
    """Report the values outside the usual range, and the outliers of the regression."""

    kind = "unusual-value"
    title = "An unusual value"
    method = (
        "A value lies outside the usual range of the schema or glossary, or far from what its row and "
        "its study predict. It is only a note if its study, a series or a related column explains it."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        for column in profile.quantity_columns:
            yield from self._check_range(profile, column)
            if column in profile.factor_residuals and column.distinct_count > MAX_LEVEL_COUNT:
                yield from self._check_outliers(profile, column)

    def _check_range(self, profile: TableProfile, column: ColumnProfile) -> Iterator[FindingGroup]:
        """Yield the values of `column` outside the usual range of the schema, or else of the glossary."""
        schema_column = profile.get_schema_column(column)
        if schema_column.usual:
            values = profile.table.frame[column.name].to_numpy(float)
            is_unusual = find_out_of_range(schema_column.usual, values)
            if schema_column.possible:
                is_unusual &= ~find_out_of_range(schema_column.possible, values)
            is_marginal = np.zeros(len(values), dtype=bool)
            usual_range = f"{schema_column.usual.describe()} {schema_column.unit or ''}"
        elif column.glossary_match and column.usual_range and not profile.has_schema_limits(column):
            values = column.values
            is_unusual = column.is_present & (values != 0) & ~column.is_usual(values)
            is_marginal = column.is_usual(values, GLOSSARY_MARGIN_FACTOR)
            low, high = column.glossary_match.usual
            usual_range = f"{format_number(low)} to {format_number(high)} {column.glossary_match.unit}"
        else:
            return
        rows = np.flatnonzero(is_unusual)
        if not len(rows):
            return

        is_shared = _is_shared_by_study(profile, column, rows)
        summary = f"{column.header} is outside its usual range ({usual_range.removesuffix('ratio').strip()})"
        parts: list[tuple[IndexArray, Severity, str]] = [
            (rows[~is_shared & ~is_marginal[rows]], "warning", summary),
            (rows[~is_shared & is_marginal[rows]], "note", summary),
            (rows[is_shared], "note", f"{summary}, as elsewhere in its study"),
        ]
        for part_rows, severity, part_summary in parts:
            if len(part_rows):
                yield create_finding_group(
                    self.kind,
                    column.name,
                    part_rows,
                    part_summary,
                    confidence=RANGE_CONFIDENCE[severity],
                    severity=severity,
                    messages=[f"{format_number(value)}: {part_summary}." for value in values[part_rows]],
                )

    def _check_outliers(self, profile: TableProfile, column: ColumnProfile) -> Iterator[FindingGroup]:
        """Yield the values of `column` far from their predictions: a warning if their study differs too."""
        residuals = profile.residuals[column]
        rows = np.flatnonzero(
            np.abs(residuals.in_table) > max(MIN_RESIDUAL, MIN_Z_SCORE * residuals.table_std)
        )
        if not 0 < len(rows) <= max(MAX_OUTLIER_FRACTION * column.present_count, MAX_OUTLIER_COUNT):
            return
        rows = rows[profile.has_largest_residual(column, rows)]
        studies = profile.studies.indices[rows]
        is_isolated = np.abs(residuals.in_study[rows]) > max(MIN_RESIDUAL, MIN_Z_SCORE * residuals.study_std)
        is_isolated &= np.bincount(studies, minlength=1)[studies] == 1
        for index in np.flatnonzero(is_isolated):
            is_isolated[index] = _is_inexplicable(profile, column, rows[index])
        is_isolated |= _is_out_of_scale(column, residuals, rows)
        if is_isolated.any():
            yield self._create_outlier_group(column, residuals, rows[is_isolated], "warning")
        if not is_isolated.all():
            yield self._create_outlier_group(column, residuals, rows[~is_isolated], "note")

    def _create_outlier_group(
        self, column: ColumnProfile, residuals: Residuals, rows: IndexArray, severity: Severity
    ) -> FindingGroup:
        values = column.values[rows]
        predictions = values / np.exp(residuals.in_table[rows])
        summary = f"{column.header} is an outlier: it is far from what the other columns predict"
        if severity == "warning":
            summary += ", and so may be a transcription error"
        messages = [
            f"{column.header} is {format_number(value)}, but the other columns predict about "
            f"{format_number(round_significant(prediction, EXPECTED_VALUE_DIGITS))}."
            for value, prediction in zip(values, predictions, strict=True)
        ]
        confidence = OUTLIER_CONFIDENCE[severity]
        return create_finding_group(
            self.kind, column.name, rows, summary, confidence=confidence, severity=severity, messages=messages
        )


def _is_inexplicable(profile: TableProfile, column: ColumnProfile, row: np.intp) -> bool:
    """Return whether neither the scatter of `column`, a series nor the rest of `row` explains its outlier.

    A real result can be far from its prediction, so the value must also be far from all of its study.
    """
    residuals = profile.residuals[column]
    rows = np.array([row])
    distances = np.abs(column.logs[profile.studies.get_same_study_rows(row)] - column.logs[row])
    distances = distances[np.isfinite(distances)]
    # Any specimen can fail early, and any fraction can be a trace.
    may_be_near_zero = column.is_measured or column.is_fraction
    return (
        len(distances) >= MIN_STUDY_ROWS
        and bool(distances.min() > np.log(MIN_FAR_FACTOR))
        and residuals.table_tails.is_separated(residuals.in_table[row])
        and residuals.study_tails.is_separated(residuals.in_study[row])
        and residuals.is_discordant(rows)
        and not (may_be_near_zero and residuals.in_table[row] < 0)
        and not profile.has_rare_category[row]
        and (not profile.studies.is_inferred(row) or residuals.value_gaps.is_beyond_gap(rows))
        and not profile.is_naturally_small(column, rows)
        and not may_be_real(profile, column, rows, np.exp(residuals.in_table[row]))
    )


def _is_out_of_scale(column: ColumnProfile, residuals: Residuals, rows: IndexArray) -> BoolArray:
    """Return a mask of the extreme outliers among `rows` that are far above their quantity's usual range."""
    if column.glossary_match is None:
        return np.zeros(len(rows), dtype=bool)
    _, high = column.glossary_match.usual
    is_extreme = residuals.in_table[rows] > MIN_CONCLUSIVE_Z_SCORE * residuals.table_std
    return np.asarray(is_extreme & (column.values[rows] > GLOSSARY_MARGIN_FACTOR * high))


def _is_shared_by_study(profile: TableProfile, column: ColumnProfile, rows: IndexArray) -> BoolArray:
    """Return a mask of the unusual `rows` whose study has other values of `column` like theirs."""
    studies = profile.studies.indices[rows]
    unusual_counts = np.bincount(studies)[studies]
    present_counts = np.bincount(profile.studies.indices, column.is_present)[studies]
    is_shared: BoolArray = unusual_counts >= np.maximum(
        MIN_SHARED_COUNT, MIN_SHARED_FRACTION * present_counts
    )
    if column in profile.residuals:
        # A value just over the limit is like the study's others if those are just under it.
        is_shared |= np.abs(profile.residuals[column].in_study[rows]) < np.log(MAX_SHARED_FACTOR)
    return is_shared
