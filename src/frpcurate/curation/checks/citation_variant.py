"""One study under several spellings of its citation."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from frpcurate.core.arrays import BoolArray
from frpcurate.curation.checks.check import Check, SkippedRows, create_finding_group, quote_difference
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling.citation_variants import (
    LOW_CONFIDENCE,
    VariantPair,
    find_citation_variants,
    lacks_authors,
)
from frpcurate.curation.profiling.table_profile import TableProfile

_DOUBLED_LETTER = re.compile(r"([^\W\d])\1")


class _SuspectCitation(NamedTuple):
    """A study with a suspect citation, and the study whose citation it resembles."""

    pair: VariantPair
    study: int
    similar_study: int
    should_rename: bool


class CitationVariantCheck(Check):
    """Report the less common of two citations that seem to name one study."""

    kind = "citation-variant"
    title = "One study under several spellings"
    method = (
        "Two citations differ only in punctuation, in a letter of a surname, or in how they shorten the "
        "authors; or a bare reference number lists the tests of a study that is named elsewhere."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup | SkippedRows]:
        if not profile.studies.is_from_source:
            return
        search = find_citation_variants(profile)
        if search.skipped_studies:
            rows = np.flatnonzero(np.isin(profile.studies.indices, search.skipped_studies))
            yield SkippedRows(
                rows, "so many authors' names are one letter apart that no misspelling stands out"
            )
        if not search.pairs:
            return
        is_typed = _find_typed_citations(profile)
        # All the studies that spell one author differently form one group.
        suspects_by_cause: defaultdict[VariantPair | str, list[_SuspectCitation]] = defaultdict(list)
        for suspect in _choose_suspects(profile, search.pairs, is_typed):
            pair = suspect.pair
            suspects_by_cause[pair if pair.is_same_study else pair.reason].append(suspect)
        for suspects in suspects_by_cause.values():
            yield self._create_group(profile, suspects, is_typed)

    def find_assessable_rows(self, profile: TableProfile) -> BoolArray:
        return profile.studies.find_cited_rows()

    def _create_group(
        self, profile: TableProfile, suspects: list[_SuspectCitation], is_typed: BoolArray
    ) -> FindingGroup:
        """Create a finding for each cell in which the citation of one of `suspects` was typed."""
        names = profile.studies.names
        findings: list[tuple[int, str, str | None]] = []
        for suspect in suspects:
            message = f"{_describe_suspect(profile, suspect, is_typed)}."
            suggestion = names[suspect.similar_study] if suspect.should_rename else None
            study_rows = profile.studies.get_rows(suspect.study)
            findings += [(row, message, suggestion) for row in study_rows[is_typed[study_rows]].tolist()]
        rows, messages, suggestions = zip(*sorted(findings), strict=True)
        first = suspects[0]
        aliases = {names[first.study]: names[first.similar_study]}
        return create_finding_group(
            self.kind,
            "study",
            np.array(rows),
            _describe_suspect(profile, first, is_typed),
            confidence=first.pair.confidence,
            severity="warning" if first.pair.confidence > LOW_CONFIDENCE else "note",
            messages=messages,
            suggestions=suggestions,
            fix={"study": {"aliases": aliases}} if first.should_rename else None,
        )


def _find_typed_citations(profile: TableProfile) -> BoolArray:
    """Return a mask of the rows whose citation was typed, and not filled down.

    A study that was typed nowhere counts as typed in the first row of each of its blocks.
    """
    studies = profile.studies
    is_typed: BoolArray = profile.get_raw_text("study").notna().to_numpy()
    is_never_typed = np.bincount(studies.indices, is_typed) == 0
    return np.asarray(is_typed | (~studies.continues_study & is_never_typed[studies.indices]))


def _choose_suspects(
    profile: TableProfile, pairs: list[VariantPair], is_typed: BoolArray
) -> list[_SuspectCitation]:
    """Choose the citation to report for each of `pairs`: a bare number, or else the one typed less often.

    Of two that are typed equally often, the one with an extra doubled letter is reported. A spelling
    that is suggested for an earlier pair is preferred in the later ones.
    """
    typed_counts = np.bincount(profile.studies.indices, is_typed)

    rename_targets: set[int] = set()

    def rank_citation(study: int) -> tuple[bool, bool, float, int]:
        name = profile.studies.names[study]
        doubled_count = len(_DOUBLED_LETTER.findall(name))
        return lacks_authors(name), study not in rename_targets, -typed_counts[study], doubled_count

    suspects: dict[int, _SuspectCitation] = {}
    for pair in pairs:
        preferred, other = sorted(sorted((pair.left, pair.right)), key=rank_citation)
        suspects.setdefault(other, _SuspectCitation(pair, other, preferred, should_rename=pair.is_same_study))
        # With no majority, the file does not show which spelling is right.
        if pair.is_misspelled and rank_citation(preferred) == rank_citation(other):
            suspects.setdefault(preferred, _SuspectCitation(pair, preferred, other, should_rename=False))
        elif pair.is_same_study and pair.is_misspelled:
            rename_targets.add(preferred)
    return list(suspects.values())


def _describe_suspect(profile: TableProfile, suspect: _SuspectCitation, is_typed: BoolArray) -> str:
    """Name both citations of `suspect`, the location of the similar one, and how they differ."""
    name = profile.studies.names[suspect.study]
    similar_name = profile.studies.names[suspect.similar_study]
    similar_rows = profile.studies.get_rows(suspect.similar_study)
    location = profile.format_location(similar_rows[is_typed[similar_rows]][0])
    citations = f"{quote_difference(name, similar_name)} and {quote_difference(similar_name, name)}"
    return f"{citations} ({location}) {suspect.pair.reason}"
