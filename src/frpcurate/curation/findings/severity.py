"""Adjustment of finding groups to the schema, to excluded rows and to accepted warnings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from frpcurate.config.documents import Document
from frpcurate.config.rules import Decision, Rules
from frpcurate.config.schema import Schema
from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.findings.identifiers import compute_rowless_finding_id
from frpcurate.curation.findings.kinds import ACCEPTABLE_ERRORS, DISCREPANCY_KIND
from frpcurate.curation.reconciliation.decisions import SpecimenIndex, UnresolvedDecisionError


def limit_severity(group: FindingGroup, schema: Schema) -> FindingGroup:
    """Return `group`, as a warning if it is an error in a column that `schema` lacks."""
    if group.severity == "error" and group.column and group.column not in schema.columns:
        return replace(group, severity="warning")
    return group


def is_acceptable(group: FindingGroup) -> bool:
    """Return whether a decision may accept the findings of `group`."""
    return group.severity != "error" or group.kind in ACCEPTABLE_ERRORS


def drop_explained_missing_values(groups: Sequence[FindingGroup]) -> Iterator[FindingGroup]:
    """Yield `groups` without the `missing` findings on cells that hold a formula with no saved value."""
    formula_groups = [group for group in groups if group.kind == "formula-without-value"]
    for group in groups:
        is_explained = np.zeros(len(group.rows), dtype=bool)
        for formula_group in formula_groups:
            if group.kind == "missing" and group.column == formula_group.column:
                is_explained |= np.isin(group.rows, formula_group.rows)
        yield from _drop_rows(group, is_explained)


def drop_excluded_rows(groups: Sequence[FindingGroup], excluded: Collection[int]) -> Iterator[FindingGroup]:
    """Yield `groups` without the findings on the `excluded` rows, and on duplicates of those."""
    excluded_rows = np.fromiter(excluded, dtype=np.intp)
    for group in groups:
        is_excluded = np.isin(group.rows, excluded_rows)
        if group.original_rows is not None:
            is_excluded |= np.isin(group.original_rows, excluded_rows)
        yield from _drop_rows(group, is_excluded)


def _drop_rows(group: FindingGroup, is_dropped: BoolArray) -> Iterator[FindingGroup]:
    """Yield `group` without the rows that `is_dropped` marks, unless that removes its last row."""
    if not is_dropped.any():
        yield group
    elif not is_dropped.all():
        yield group.select_rows(~is_dropped)


def apply_acceptances(
    groups: Sequence[FindingGroup], rules: Document[Rules], specimens: SpecimenIndex
) -> list[FindingGroup]:
    """Return `groups` with the findings that the decisions of `rules` accept turned into notes."""
    groups = list(groups)
    accepted_indices: set[int] = set()
    for decision_index, decision in enumerate(rules.value.decisions):
        if not decision.accept:
            continue
        line_number = rules.get_line_number(("decisions", decision_index))
        try:
            rows = specimens.resolve_rows(decision)
        except UnresolvedDecisionError as error:
            groups.append(error.to_finding_group(line_number))
            continue
        masks = _match_findings(groups, decision, rows)
        for index, is_accepted in masks.items():
            if index not in accepted_indices:
                group = groups[index]
                groups[index] = _convert_to_note(group.select_rows(is_accepted), decision)
                accepted_indices.add(index)
                if not is_accepted.all():
                    groups.append(group.select_rows(~is_accepted))
        # A discrepancy is found by `compare`, so an audit has no finding for it.
        if not masks and decision.accept != DISCREPANCY_KIND:
            # Not an error: the cell may have been corrected, or a check may have changed.
            summary = (
                f"The decision on line {line_number} of the rule file accepts no warning. Delete it if the "
                "warning is gone. An error cannot be accepted."
            )
            groups.append(FindingGroup("unused-rule", "warning", summary))
    return groups


def _match_findings(
    groups: Sequence[FindingGroup], decision: Decision, rows: IndexArray
) -> dict[int, BoolArray]:
    """Return, by index in `groups`, a mask of the findings that `decision` accepts, given its `rows`."""
    candidates = {
        index: group
        for index, group in enumerate(groups)
        if group.kind == decision.accept and decision.column in (None, group.column) and is_acceptable(group)
    }
    if decision.finding and not decision.has_selector:
        return {
            index: np.ones(0, dtype=bool)
            for index, group in candidates.items()
            if not len(group.rows)
            and compute_rowless_finding_id(group.kind, group.column, group.summary) == decision.finding
        }
    # A duplicate is reported on the later row of its pair, so sorting may move it to the other row.
    flagged_rows = np.concatenate([rows[:0], *(group.rows for group in candidates.values())])
    unflagged_rows = np.setdiff1d(rows, flagged_rows) if decision.specimen or decision.where else rows[:0]
    masks = {}
    for index, group in candidates.items():
        is_accepted = np.isin(group.rows, rows)
        if group.original_rows is not None:
            is_accepted |= np.isin(group.original_rows, unflagged_rows)
        if is_accepted.any() or not (len(group.rows) or decision.has_selector):
            masks[index] = is_accepted
    return masks


def _convert_to_note(group: FindingGroup, decision: Decision) -> FindingGroup:
    prefix = f"Accepted ({decision.reason})" if decision.reason else "Accepted"
    return replace(group, severity="note", messages=None, accepted_prefix=f"{prefix}: ")
