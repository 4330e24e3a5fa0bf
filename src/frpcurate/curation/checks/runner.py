"""The list of checks, and the loop that runs them so that each root cause is reported once."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from frpcurate.core.precision import RELIABLE_DIGITS, round_significant
from frpcurate.curation.checks.category_variant import CategoryVariantCheck
from frpcurate.curation.checks.check import Check, SkippedRows
from frpcurate.curation.checks.citation_variant import CitationVariantCheck
from frpcurate.curation.checks.constant_sum import ConstantSumCheck
from frpcurate.curation.checks.copied_column import CopiedColumnCheck
from frpcurate.curation.checks.date_mangled_label import DateLabelCheck
from frpcurate.curation.checks.decimal_slip import DecimalPointCheck
from frpcurate.curation.checks.duplicate_row import DuplicateRowCheck
from frpcurate.curation.checks.fill_series import FillSeriesCheck
from frpcurate.curation.checks.identity_broken import IdentityCheck
from frpcurate.curation.checks.impossible import ImpossibleValueCheck
from frpcurate.curation.checks.look_alike_letter import HomoglyphCheck
from frpcurate.curation.checks.missing_value import MissingValueCheck
from frpcurate.curation.checks.offset_broken import OffsetCheck
from frpcurate.curation.checks.placeholder import PlaceholderCheck
from frpcurate.curation.checks.reference_number import ReferenceNumberCheck
from frpcurate.curation.checks.swapped_columns import SwappedColumnsCheck
from frpcurate.curation.checks.text_in_number import TextInNumberCheck
from frpcurate.curation.checks.transposed_digits import TransposedDigitsCheck
from frpcurate.curation.checks.unit_slip import UnitErrorCheck
from frpcurate.curation.checks.unusual_study import UnusualStudyCheck
from frpcurate.curation.checks.unusual_value import UnusualValueCheck
from frpcurate.curation.checks.wrong_header_unit import HeaderUnitCheck
from frpcurate.curation.checks.wrong_sign import SignCheck
from frpcurate.curation.findings.groups import CheckSummary, FindingGroup
from frpcurate.curation.profiling.table_profile import TableProfile
from frpcurate.curation.table import Table

SEVERITY_RANKS = frozendict(note=1, warning=2, error=2)

# The most specific check comes first, because a cell keeps its first warning, or else its first note.
CHECKS: tuple[Check, ...] = (
    DuplicateRowCheck(),
    TextInNumberCheck(),
    PlaceholderCheck(),
    FillSeriesCheck(),
    SwappedColumnsCheck(),
    CopiedColumnCheck(),
    UnitErrorCheck(),
    DecimalPointCheck(),
    TransposedDigitsCheck(),
    IdentityCheck(),
    OffsetCheck(),
    ImpossibleValueCheck(),
    SignCheck(),
    HeaderUnitCheck(),
    UnusualValueCheck(),
    UnusualStudyCheck(),
    MissingValueCheck(),
    ConstantSumCheck(),
    DateLabelCheck(),
    HomoglyphCheck(),
    CategoryVariantCheck(),
    CitationVariantCheck(),
    ReferenceNumberCheck(),
)


# Missing values and zeros are meant to propagate through the arithmetic as NaN.
@np.errstate(all="ignore")
def run_checks(table: Table) -> tuple[list[FindingGroup], list[CheckSummary]]:
    """Run every check on `table`, and return the finding groups and each check's row counts."""
    if not len(table):
        return [], []
    profile = TableProfile(table)
    reported_cells = _ReportedCells(profile)
    groups = []
    summaries = []
    for check in CHECKS:
        check_groups, summary = _run_check(check, profile, reported_cells)
        groups += check_groups
        summaries.append(summary)
    return groups, summaries


def _run_check(
    check: Check, profile: TableProfile, reported_cells: _ReportedCells
) -> tuple[list[FindingGroup], CheckSummary]:
    """Return the findings of `check` that are not in `reported_cells` yet, and its row counts."""
    groups = []
    is_failed = np.zeros(profile.row_count, dtype=bool)
    is_assessed = check.find_assessable_rows(profile).copy()
    for outcome in check.find_errors(profile):
        if isinstance(outcome, SkippedRows):
            is_assessed[outcome.rows] = False
            groups.append(_create_limit_note(check, outcome))
            continue
        group = reported_cells.drop_reported(outcome)
        if not len(group.rows):
            continue
        groups.append(_convert_suggestions(group, profile))
        reported_cells.add_group(group)
        if group.severity != "note":
            is_failed[group.rows] = True
    failed_count = int(is_failed.sum())
    passed_count = int((is_assessed & ~is_failed).sum())
    not_assessable_count = profile.row_count - passed_count - failed_count
    return groups, CheckSummary(
        check.kind, check.description, passed_count, failed_count, not_assessable_count
    )


class _ReportedCells:
    """The highest severity that each cell has so far, as a rank for each row of each column name."""

    def __init__(self, profile: TableProfile) -> None:
        self._ranks: defaultdict[str | None, NDArray[np.int8]] = defaultdict(
            lambda: np.zeros(profile.row_count, dtype=np.int8)
        )
        self._input_names: dict[str | None, list[str]] = {
            identity.output.name: [column.name for column in identity.inputs]
            for identity in profile.identities
        }

    def drop_reported(self, group: FindingGroup) -> FindingGroup:
        """Return `group` without the cells that an earlier finding explains."""
        # An error in one column shows again in the columns that are derived from it.
        names: list[str | None] = [group.column, *self._input_names.get(group.column, ())]
        if group.input_columns:
            names = list(group.input_columns)
        ranks = np.max([self._ranks[name][group.rows] for name in names], axis=0)
        return group.select_rows(ranks < SEVERITY_RANKS[group.severity])

    def add_group(self, group: FindingGroup) -> None:
        """Mark the cells of `group` as reported. A note on a whole row does not hide another."""
        if group.column is not None or group.severity != "note":
            self._ranks[group.column][group.rows] = SEVERITY_RANKS[group.severity]


def _create_limit_note(check: Check, skipped: SkippedRows) -> FindingGroup:
    """Create the note which says that `check` did not finish on the `skipped` rows, and why."""
    scope = f" on {len(skipped.rows):,} of the rows" if len(skipped.rows) else ""
    return FindingGroup(
        "not-assessed", "note", f"The {check.kind} check is incomplete{scope}: {skipped.reason}."
    )


def _convert_suggestions(group: FindingGroup, profile: TableProfile) -> FindingGroup:
    """Return `group` with its numeric suggestions in the table's unit."""
    column = next((column for column in profile.numeric_columns if column.name == group.column), None)
    if column is None or group.suggestions is None:
        return group
    suggestions = [
        None
        if value is None
        else round_significant(column.convert_to_table_unit(float(value)), RELIABLE_DIGITS)
        for value in group.suggestions
    ]
    return replace(group, suggestions=suggestions)
