"""A specimen entered twice, alone or in a run, rounded or under another citation."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.precision import format_number
from frpcurate.curation.checks.check import (
    MAX_CITATION_LENGTH,
    MAX_QUOTED_LENGTH,
    Check,
    create_finding_group,
)
from frpcurate.curation.findings.groups import FindingGroup, Severity
from frpcurate.curation.profiling.column_kinds import ColumnKind
from frpcurate.curation.profiling.row_indices import split_by_key
from frpcurate.curation.profiling.table_profile import TableProfile

# With more blocks of duplicates than this, whole compilations were concatenated, which is one root cause.
MAX_GROUP_COUNT = 1000
# Where no studies are named, duplicates up to this many rows apart form one block.
MAX_BLOCK_GAP = 3
# A message quotes the values of this many differences, and then lists this many headers.
MAX_NAMED_DIFFERENCES = 4
MAX_LISTED_HEADERS = 8
# The confidence of a group is its mean probability times one of these.
WARNING_CONFIDENCE = 0.95
NOTE_CONFIDENCE = 0.4


class DuplicateRowCheck(Check):
    """Report each row that repeats an earlier one."""

    kind = "duplicate-row"
    title = "A specimen entered twice"
    method = (
        "Two similar rows have the same measured result, and chance is unlikely to explain it: the "
        "false discovery rate, estimated from the similar rows whose results differ slightly, is at most 5%. "
        "Other measurements that agree, adjacent rows that repeat in the same order, and other tests that "
        "the two studies share add to the evidence. Rows that their own study distinguishes, or that may "
        "be replicates, give a note at most."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        is_likely = profile.duplicates.is_likely
        descriptions = list(_describe_pairs(profile)) if len(is_likely) else []
        for pairs in _split_into_blocks(profile, np.flatnonzero(is_likely)):
            yield self._create_group(profile, pairs, "warning", descriptions)
        if not is_likely.all():
            yield self._create_group(profile, np.flatnonzero(~is_likely), "note", descriptions)

    def _create_group(
        self, profile: TableProfile, pairs: IndexArray, severity: Severity, descriptions: list[str]
    ) -> FindingGroup:
        """Create a finding on the later row of each of `pairs`, which index `profile.duplicates`.

        `descriptions` has a text for every pair of `profile.duplicates`.
        """
        duplicates = profile.duplicates
        if severity == "warning":
            summary = _summarize_block(profile, pairs)
            template = "Repeats {}."
            max_confidence = WARNING_CONFIDENCE
        else:
            summary = f"{_format_row_count(len(pairs))} may repeat an earlier row, but the evidence is weak"
            template = "May repeat {}. Two different tests can agree as well."
            max_confidence = NOTE_CONFIDENCE
        return create_finding_group(
            self.kind,
            None,
            duplicates.later[pairs],
            summary,
            confidence=max_confidence * (1 - float(duplicates.false_discovery_rates[pairs].mean())),
            severity=severity,
            messages=[template.format(descriptions[index]) for index in pairs.tolist()],
            earlier_rows=duplicates.earlier[pairs],
        )


class _SourceColumn(NamedTuple):
    """A column of numbers or texts, as a message quotes it."""

    header: str
    cells: FloatArray | ExtensionArray

    def describe_difference(self, earlier_row: int, later_row: int) -> str:
        """Quote the different values of `earlier_row` and `later_row`, in full if short forms are equal."""
        cells = [self.cells[later_row], self.cells[earlier_row]]
        later_text, earlier_text = map(_format_cell, cells)
        if later_text == earlier_text:
            later_text, earlier_text = (repr(cell) if isinstance(cell, str) else str(cell) for cell in cells)
        return f"{self.header} is {later_text} here and {earlier_text} there"


def _format_cell(cell: str | float) -> str:
    if pd.isna(cell):
        return "empty"
    return repr(cell[:MAX_QUOTED_LENGTH]) if isinstance(cell, str) else format_number(cell)


def _split_into_blocks(profile: TableProfile, pairs: IndexArray) -> list[IndexArray]:
    """Split `pairs` by their two studies or, if no studies are named, into blocks of nearby rows."""
    earlier_rows = profile.duplicates.earlier[pairs]
    later_rows = profile.duplicates.later[pairs]
    if profile.studies.is_from_source:
        keys = profile.studies.indices[earlier_rows] * profile.row_count + profile.studies.indices[later_rows]
    else:
        keys = np.cumsum(np.diff(later_rows, prepend=0) > MAX_BLOCK_GAP)
    blocks = split_by_key(pairs, keys)
    return blocks if len(blocks) <= MAX_GROUP_COUNT else [pairs]


def _summarize_block(profile: TableProfile, pairs: IndexArray) -> str:
    """Say how many rows the block of `pairs` has, and which study repeats which."""
    studies = profile.studies
    earlier_rows = profile.duplicates.earlier[pairs]
    later_rows = profile.duplicates.later[pairs]
    row_count = _format_row_count(len(pairs))
    verb = "repeats" if len(pairs) == 1 else "repeat"
    if not studies.is_from_source or np.ptp(studies.indices[later_rows]):
        return f"{row_count} {verb} earlier rows"
    earlier_study = studies.get_name(earlier_rows[0])[:MAX_CITATION_LENGTH] or "no study"
    later_study = studies.get_name(later_rows[0])[:MAX_CITATION_LENGTH] or "no study"
    if earlier_study == later_study:
        return f"{row_count} of {later_study} {verb} earlier rows of the same study"
    return f"{row_count} of {later_study} {verb} tests of {earlier_study}"


def _describe_pairs(profile: TableProfile) -> Iterator[str]:
    """For each of `profile.duplicates`, name the earlier row, and say which values are not equal."""
    studies = profile.studies
    earlier_rows = profile.duplicates.earlier
    later_rows = profile.duplicates.later
    values, identifiers = _list_source_columns(profile)
    value_counts, differences = _find_differences(values, earlier_rows, later_rows)
    _, identifier_differences = _find_differences(identifiers, earlier_rows, later_rows)
    is_other_study = studies.indices[earlier_rows] != studies.indices[later_rows]
    for index, (earlier_row, later_row) in enumerate(
        zip(earlier_rows.tolist(), later_rows.tolist(), strict=True)
    ):
        location = profile.format_location(earlier_row)
        if studies.is_from_source and is_other_study[index] and (study := studies.get_name(earlier_row)):
            location += f" ({study[:MAX_QUOTED_LENGTH]})"
        value_count = value_counts[index]
        columns = differences.get(index, [])
        clauses = [f"{value_count - len(columns)} of {value_count} values agree"]
        if not columns:
            clauses = [f"all {value_count} values agree"]
        clauses += [
            column.describe_difference(earlier_row, later_row) for column in columns[:MAX_NAMED_DIFFERENCES]
        ]
        if unnamed_columns := columns[MAX_NAMED_DIFFERENCES:]:
            clauses.append(f"other differences in {_join_headers(unnamed_columns)}")
        if index in identifier_differences:
            clauses.append(f"different identifiers in {_join_headers(identifier_differences[index])}")
        yield f"{location}: {'; '.join(clauses)}"


def _list_source_columns(profile: TableProfile) -> tuple[list[_SourceColumn], list[_SourceColumn]]:
    """Return the columns of `profile` that hold values, the target first, and those that hold identifiers."""
    table = profile.table
    values: list[_SourceColumn] = []
    identifiers: list[_SourceColumn] = []
    for column in sorted(profile.numeric_columns, key=lambda column: column is not profile.target):
        is_identifier = column.classification.kind is ColumnKind.IDENTIFIER and column is not profile.target
        (identifiers if is_identifier else values).append(_SourceColumn(column.header, column.values))
    text_names = [name for name in table.columns if not table.is_number(name)]
    values += [_SourceColumn(name, table.frame[name].array) for name in text_names]
    label_origin = table.origins.get("specimen")
    label_header = " ".join(label_origin.header.split()) if label_origin else ""
    return values, [_SourceColumn(label_header or "specimen", table.frame["specimen"].array), *identifiers]


def _find_differences(
    columns: list[_SourceColumn], earlier_rows: IndexArray, later_rows: IndexArray
) -> tuple[IndexArray, dict[int, list[_SourceColumn]]]:
    """Count the `columns` in which either row of each pair has a value, and list those that differ, by pair.

    Columns with two values come before those with an empty cell.
    """
    value_counts = np.zeros(len(later_rows), dtype=np.intp)
    unequal: defaultdict[int, list[_SourceColumn]] = defaultdict(list)
    incomplete: defaultdict[int, list[_SourceColumn]] = defaultdict(list)
    for column in columns:
        left = column.cells.take(earlier_rows)
        right = column.cells.take(later_rows)
        has_left = pd.notna(left)
        has_right = pd.notna(right)
        value_counts += has_left | has_right
        for index in np.flatnonzero(has_left & has_right & np.asarray(left != right)).tolist():
            unequal[index].append(column)
        for index in np.flatnonzero(has_left != has_right).tolist():
            incomplete[index].append(column)
    return value_counts, {index: unequal[index] + incomplete[index] for index in {*unequal, *incomplete}}


def _join_headers(columns: list[_SourceColumn]) -> str:
    """Join the first headers of `columns`, and count the others."""
    headers = ", ".join(column.header for column in columns[:MAX_LISTED_HEADERS])
    other_count = len(columns) - MAX_LISTED_HEADERS
    return f"{headers} and {other_count} more" if other_count > 0 else headers


def _format_row_count(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
