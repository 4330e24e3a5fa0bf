"""One reference number that stands with two papers."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from frpcurate.core.arrays import BoolArray
from frpcurate.curation.checks.check import MAX_CITATION_LENGTH, Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling import header_words
from frpcurate.curation.profiling.table_profile import TableProfile
from frpcurate.linkage.citations import MIN_SAME_STUDY_SIMILARITY, compute_citation_similarity, parse_citation

# If more than this count and this fraction of the numbers are reused, the file joins several bibliographies.
MAX_REUSED_COUNT = 1
MAX_REUSED_FRACTION = 0.08
CONFIDENCE = 0.8

_BRACKETED_NUMBER = re.compile(r"\[\s*(\d{1,3})\s*\]")

# For each sheet and reference number, the first row of each study that has them.
type FirstRows = defaultdict[tuple[str, int], dict[int, int]]


class ReferenceNumberCheck(Check):
    """Report a study whose reference number an earlier study has too."""

    kind = "reference-number-reused"
    title = "One reference number for two papers"
    method = (
        "A number in brackets, or in a column of reference numbers, is used for two different citations on "
        "one sheet, although nearly every other number has one."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        if profile.studies.is_from_source:
            for column_name, first_rows in _index_reference_numbers(profile):
                yield from self._check_numbers(profile, column_name, first_rows)

    def find_assessable_rows(self, profile: TableProfile) -> BoolArray:
        return profile.studies.find_cited_rows()

    def _check_numbers(
        self, profile: TableProfile, column_name: str, first_rows: FirstRows
    ) -> Iterator[FindingGroup]:
        studies = profile.studies
        conflicts = []
        for (_, number), row_by_study in first_rows.items():
            earliest_row, *later_rows = sorted(row_by_study.values())
            earliest_name = studies.get_name(earliest_row)
            if rows := [row for row in later_rows if _are_two_papers(earliest_name, studies.get_name(row))]:
                conflicts.append((number, earliest_row, rows))
        if len(conflicts) > max(MAX_REUSED_COUNT, MAX_REUSED_FRACTION * len(first_rows)):
            return
        for number, earliest_row, rows in conflicts:
            earliest_name = studies.get_name(earliest_row)[:MAX_CITATION_LENGTH]
            first_use = f"and for {earliest_name!r} in {profile.format_location(earliest_row)}"
            names = [repr(studies.get_name(row)[:MAX_CITATION_LENGTH]) for row in rows]
            papers = names[0] if len(rows) == 1 else f"{len(rows):,} papers"
            yield create_finding_group(
                self.kind,
                column_name,
                np.array(rows),
                f"Reference number {number} is used for {papers}, {first_use}",
                confidence=CONFIDENCE,
                messages=[f"Reference number {number} is used for {name}, {first_use}." for name in names],
            )


def _index_reference_numbers(profile: TableProfile) -> Iterator[tuple[str, FirstRows]]:
    """Yield the name and the index of `study`, and of each column of reference numbers."""
    studies = profile.studies
    columns = [
        column
        for column in profile.numeric_columns
        if header_words.REFERENCE.search(header_words.split_words(column.header))
        and not column.classification.is_quantity
    ]
    if not columns and not any("[" in name for name in studies.names):
        return
    sheets = profile.table.frame["sheet"].fillna("")
    block_starts = np.flatnonzero(~studies.continues_study & (studies.name_indices >= 0))
    blocks = list(
        zip(
            block_starts.tolist(),
            sheets.iloc[block_starts].tolist(),
            studies.indices[block_starts].tolist(),
            strict=True,
        )
    )
    first_rows: FirstRows = defaultdict(dict)
    for row, sheet, study in blocks:
        for number in _BRACKETED_NUMBER.findall(studies.names[study]):
            first_rows[sheet, int(number)].setdefault(study, row)
    yield "study", first_rows

    for column in columns:
        first_rows = defaultdict(dict)
        for row, sheet, study in blocks:
            if column.is_present[row]:
                first_rows[sheet, int(column.values[row])].setdefault(study, row)
        yield column.name, first_rows


def _are_two_papers(left: str, right: str) -> bool:
    """Return whether the citations `left` and `right` have different first authors.

    One author's thesis and paper on the same tests may share a number on purpose.
    """
    left_authors = parse_citation(left).authors
    right_authors = parse_citation(right).authors
    if not left_authors or not right_authors or set(left_authors[0]) & set(right_authors[0]):
        return False
    return compute_citation_similarity(left, right) < MIN_SAME_STUDY_SIMILARITY
