"""Cells that violate an identity which the rest of the table satisfies."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.precision import format_number, round_significant
from frpcurate.core.text import join_names
from frpcurate.curation.checks.check import Check, SkippedRows, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup, Severity
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.explanations import find_class_exceptions
from frpcurate.curation.profiling.identity import DiscoveredIdentity, ProductIdentity
from frpcurate.curation.profiling.table_profile import TableProfile

# The relative error allowed beyond rounding: people compute a ratio from values that they round afterwards.
RELATIVE_TOLERANCE = 0.03
# If more than this fraction of the rows violate an identity, the exceptions may be meant, and get a note.
MAX_VIOLATION_FRACTION = 0.12
# An identity is approximate if this fraction of the rows exceed the first error beyond rounding, but not the
# second. Its columns were read from graphs or averaged apart, so that only the second error is a warning.
MIN_APPROXIMATE_FRACTION = 0.02
MIN_APPROXIMATE_ERROR = 0.01
APPROXIMATE_TOLERANCE = 0.15
# The relative error beyond rounding from which any other identity gets a warning.
WARNING_TOLERANCE = 0.05
# One column in proportion to another is often a default (0.9 d) that a measured value replaces.
MAX_VIOLATION_FRACTION_OF_PAIR = 0.02
# Two numbers within this factor of each other are of about one size.
MAX_SIMILAR_FACTOR = 1.5
# A constant within this factor of 1 comes from a fit, and not from a unit or from geometry.
MAX_FITTED_CONSTANT = 1.2
# Confidence falls from the maximum by this slope times the fraction of violations.
MAX_CONFIDENCE = 0.9
CONFIDENCE_SLOPE = 2
ZERO_CONFIDENCE = 0.8
NOTE_CONFIDENCE = 0.3
# An input is at fault if its correction exceeds this factor, and leaves under this fraction of itself in
# the table residual.
MIN_CORRECTION_FACTOR = 5
MAX_TABLE_RESIDUAL_FRACTION = 0.3
# It is also at fault if the correction leaves under this fraction in the study residual, and gives the value
# that this fraction of the study has.
MAX_STUDY_RESIDUAL_FRACTION = 0.5
MIN_STUDY_MATCH_FRACTION = 0.5
SUGGESTION_DIGITS = 4
# The most headers that a note names.
MAX_NAMED_COLUMNS = 5


class IdentityCheck(Check):
    """Report the rows that violate a discovered product, ratio or sum."""

    kind = "identity-broken"
    title = "A derived value that is inconsistent with its row"
    method = (
        "Products, ratios and sums of up to four columns are discovered from the data. A row violates one "
        "when its error is larger than the rounding of its cells allows."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup | SkippedRows]:
        declared_names = {identity.column for identity in profile.table.schema.identities}
        for identity in profile.identities:
            if any(column.name in declared_names for column in (identity.output, *identity.inputs)):
                continue
            # Two dimensions that are usually equal, as in a square section, need not be.
            is_equality = any(identity.formula == column.header for column in identity.inputs)
            if identity.output.is_measured or not is_equality:
                yield from self._check_identity(profile, identity)
                if isinstance(identity, ProductIdentity) and not is_equality:
                    yield from self._check_zeros(identity)
        yield from _report_search_limits(profile)

    def _check_zeros(self, identity: ProductIdentity) -> Iterator[FindingGroup]:
        """Yield the rows in which just one side of `identity` is zero, if zeros mostly satisfy it."""
        output = identity.output
        is_zero_product = identity.find_zero_products()
        is_zero_output = output.values == 0
        satisfied_count = np.count_nonzero(is_zero_product & is_zero_output)
        equation = f"{output.header} = {identity.formula}"

        rows = np.flatnonzero(is_zero_product & ~is_zero_output)
        # A small factor may have been rounded to zero.
        rows = rows[output.values[rows] > identity.compute_max_rounded_product(rows)]
        if 0 < len(rows) <= satisfied_count:
            summary = f"{output.header} is not 0, but {equation} gives 0"
            messages = [
                f"{output.header} is {format_number(value)}, but {equation} gives 0."
                for value in output.values[rows]
            ]
            yield create_finding_group(
                self.kind, output.name, rows, summary, confidence=ZERO_CONFIDENCE, messages=messages
            )
        rows = np.flatnonzero(is_zero_output)
        expected = identity.compute_product(rows)
        # A small product may have been rounded to zero.
        is_violated = expected >= output.sample[output.sample > 0].min()
        if 0 < is_violated.sum() <= satisfied_count:
            summary = f"{output.header} is 0, but no factor of {equation} is 0"
            suggestions = [round_significant(value, SUGGESTION_DIGITS) for value in expected[is_violated]]
            yield create_finding_group(
                self.kind,
                output.name,
                rows[is_violated],
                summary,
                confidence=ZERO_CONFIDENCE,
                suggestions=suggestions,
            )

    def _check_identity(self, profile: TableProfile, identity: DiscoveredIdentity) -> Iterator[FindingGroup]:
        """Yield a group for each column of `identity` to which some of its violations are attributed."""
        values = identity.output.values
        expected = identity.compute_expected(np.arange(profile.row_count))
        errors = np.abs(values - expected)
        is_tested = np.isfinite(errors)
        inexact_rows = np.flatnonzero((errors > MIN_APPROXIMATE_ERROR * np.abs(expected)) & (values != 0))
        excess = errors[inexact_rows] - identity.compute_rounding_error(inexact_rows)
        relative_errors = excess / np.abs(expected[inexact_rows])
        rows = inexact_rows[relative_errors > RELATIVE_TOLERANCE]
        if not len(rows):
            return
        tested_count = int(is_tested.sum())
        near_count = np.count_nonzero(
            (relative_errors > MIN_APPROXIMATE_ERROR) & (relative_errors <= WARNING_TOLERANCE)
        )
        is_approximate = near_count >= MIN_APPROXIMATE_FRACTION * tested_count
        is_conclusive = np.zeros(profile.row_count, dtype=bool)
        is_conclusive[inexact_rows] = relative_errors > (
            APPROXIMATE_TOLERANCE if is_approximate else WARNING_TOLERANCE
        )
        is_conclusive[rows] &= ~find_class_exceptions(profile, identity.output, rows, is_tested)
        violation_fraction = len(rows) / max(tested_count, 1)
        max_fraction = MAX_VIOLATION_FRACTION if len(identity.inputs) > 1 else MAX_VIOLATION_FRACTION_OF_PAIR
        if violation_fraction > max_fraction or _may_be_coincidence(identity):
            is_conclusive[:] = False
        for column, column_rows in _attribute_violations(profile, identity, rows):
            is_warning = is_conclusive[column_rows]
            parts: list[tuple[IndexArray, Severity, float]] = [
                (column_rows[is_warning], "warning", MAX_CONFIDENCE - CONFIDENCE_SLOPE * violation_fraction),
                (column_rows[~is_warning], "note", NOTE_CONFIDENCE),
            ]
            for part_rows, severity, confidence in parts:
                if len(part_rows):
                    support = f"holds in {tested_count - len(rows):,} of {tested_count:,} rows"
                    group = self._create_group(identity, column, part_rows, support)
                    yield replace(group, severity=severity, confidence=confidence)

    def _create_group(
        self, identity: DiscoveredIdentity, column: ColumnProfile, rows: IndexArray, support: str
    ) -> FindingGroup:
        """Create the findings on `rows` of `column`. `support` says how many rows satisfy `identity`."""
        equation = f"{identity.output.header} = {identity.formula}"
        suggestions = [
            round_significant(value, SUGGESTION_DIGITS) for value in identity.solve_for(column, rows)
        ]
        messages = [
            f"{column.header} is {format_number(value)}, but {equation} gives "
            f"{format_number(suggestion)}. That identity {support}."
            for value, suggestion in zip(column.values[rows], suggestions, strict=True)
        ]
        return create_finding_group(
            self.kind,
            column.name,
            rows,
            f"{column.header} does not satisfy {equation}, which {support}",
            confidence=MAX_CONFIDENCE,
            messages=messages,
            suggestions=suggestions,
        )


def _may_be_coincidence(identity: DiscoveredIdentity) -> bool:
    """Return whether `identity` may describe most specimens, and yet define none of its columns."""
    # Two settings are in proportion by design, as a width and a radius are in a circular section.
    if len(identity.inputs) == 1:
        return not identity.output.is_measured
    if not isinstance(identity, ProductIdentity):
        return False
    # A definition has no constant such as 0.96, and a midpoint is near the geometric mean of its bounds.
    is_fitted = 1 / MAX_FITTED_CONSTANT < identity.constant < MAX_FITTED_CONSTANT and identity.constant != 1
    medians = [column.median for column in (identity.output, *identity.inputs)]
    exponent_sum = sum(identity.inputs.values())
    return is_fitted or (exponent_sum == 1 and max(medians) < MAX_SIMILAR_FACTOR * min(medians))


def _attribute_violations(
    profile: TableProfile, identity: DiscoveredIdentity, rows: IndexArray
) -> Iterator[tuple[ColumnProfile, IndexArray]]:
    """Yield each column of `identity` with the `rows` in which it is at fault. The default is the output."""
    for column in identity.inputs:
        if len(rows) and column in profile.residuals:
            is_at_fault = _is_input_at_fault(profile, identity, column, rows)
            if is_at_fault.any():
                yield column, rows[is_at_fault]
            rows = rows[~is_at_fault]
    if len(rows):
        yield identity.output, rows


def _is_input_at_fault(
    profile: TableProfile, identity: DiscoveredIdentity, column: ColumnProfile, rows: IndexArray
) -> BoolArray:
    """Return a mask of the `rows` in which solving `identity` for `column` also removes its residual."""
    residuals = profile.residuals[column]
    corrected = identity.solve_for(column, rows)
    log_errors = np.log(column.values[rows] / corrected)
    magnitudes = np.abs(log_errors)
    fits_table = np.abs(residuals.in_table[rows] - log_errors) < MAX_TABLE_RESIDUAL_FRACTION * magnitudes
    fits_study = np.abs(residuals.in_study[rows] - log_errors) < MAX_STUDY_RESIDUAL_FRACTION * magnitudes
    is_at_fault: BoolArray = fits_table & (magnitudes > np.log(MIN_CORRECTION_FACTOR))
    for index in np.flatnonzero(fits_study):
        study_values = column.values[profile.studies.get_same_study_rows(rows[index])]
        match_fraction = np.mean(np.abs(study_values / corrected[index] - 1) < RELATIVE_TOLERANCE)
        if match_fraction >= MIN_STUDY_MATCH_FRACTION and column.values[rows[index]] not in study_values:
            is_at_fault[index] = True
    return is_at_fault


def _report_search_limits(profile: TableProfile) -> Iterator[SkippedRows]:
    """Yield what the limits of the search for identities left out."""
    search = profile.product_search
    if search.sparse_columns:
        headers = [column.header for column in search.sparse_columns[:MAX_NAMED_COLUMNS]]
        if len(search.sparse_columns) > MAX_NAMED_COLUMNS:
            headers.append(f"{len(search.sparse_columns) - MAX_NAMED_COLUMNS} more")
        rows = np.flatnonzero(np.any([column.values > 0 for column in search.sparse_columns], axis=0))
        reason = (
            f"too few rows fill {join_names(headers)} for the search; declare such identities in the schema"
        )
        yield SkippedRows(rows, reason)
    if not search.is_exhaustive:
        reason = (
            "the table has too many combinations of columns to test them all; declare an identity in the "
            "schema to be sure that it is checked"
        )
        yield SkippedRows(np.empty(0, dtype=np.intp), reason)
