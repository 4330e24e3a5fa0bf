"""The choice of a PDF file for each study, from its citation and its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np
from rapidfuzz import fuzz

from frpcurate.core.precision import count_significant_digits
from frpcurate.core.years import YEAR_REGEX
from frpcurate.curation.source_checking.agreement import is_power_of_ten
from frpcurate.curation.source_checking.library import Paper
from frpcurate.curation.source_checking.numbers import normalize_text
from frpcurate.curation.source_checking.study import Study
from frpcurate.curation.source_checking.study_check import StudyCheck, check_study
from frpcurate.linkage.citations import parse_citation, strip_accents

# The title and the authors are looked for in this many leading characters of the first pages.
FRONT_PAGE_COUNT = 2
FRONT_CHARACTER_COUNT = 1500
# A first page with fewer characters than this is a cover.
MAX_COVER_LENGTH = 1500
# The least length of a title, in letters. An ideograph counts as `IDEOGRAPH_WEIGHT` letters.
MIN_TITLE_LENGTH = 28
IDEOGRAPH_WEIGHT = 3
MIN_TITLE_SIMILARITY = 93
# A value identifies a paper if it has this many significant digits.
MIN_DISTINCTIVE_DIGIT_COUNT = 3
# The fraction of a study's distinctive values that must occur, by the other evidence for the paper.
MIN_VALUE_FRACTION_WITH_YEAR = 0.25
MIN_VALUE_FRACTION_WITH_AUTHOR = 0.5
MIN_VALUE_FRACTION_ALONE = 0.6
# Where the first page does not name the study, its tables must confirm this much.
MIN_CONFIRMED_FRACTION = 0.4
MIN_CONFIRMED_COUNT = 12
# With the author alone, fewer confirmed cells suffice.
MIN_CONFIRMED_COUNT_WITH_AUTHOR = 4
MAX_CANDIDATE_COUNT = 3
# A citation with more words than this, and no year or full stop, is a title without authors.
MAX_AUTHOR_WORD_COUNT = 6
# A surname shorter than this occurs by chance in the text of unrelated papers.
MIN_CITED_NAME_LENGTH = 4

_DOI = re.compile(r"10\.\d{4,9}/\S+")
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")
_CITATION_SEPARATOR = re.compile(r"""[.,;] |["“”]|\[[A-Z]\]|[。，]|\(\d{4}\)""")  # noqa: RUF001
_IDEOGRAPH = re.compile(r"[\u3040-\u9fff]")
_JOURNAL = re.compile(r"journal|proceedings|conference|transactions|university|学报|大学", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Pairing:
    """The check against the paper of a study, and the evidence that it is the right paper."""

    check: StudyCheck
    basis: str


class PaperIdentity:
    """The parts of a paper that identify it."""

    def __init__(self, paper: Paper) -> None:
        self.paper = paper
        texts = [page.text for page in paper.pages if page.text.strip()][:FRONT_PAGE_COUNT]
        if texts and len(texts[0]) > MAX_COVER_LENGTH:
            texts = texts[:1]
        self.first_pages = _fold_text(" ".join(texts))
        self.compact_first_pages = _compact_text(self.first_pages)
        self.front = _fold_text(" ".join(text[:FRONT_CHARACTER_COUNT] for text in texts))
        self.years = set(map(int, YEAR_REGEX.findall(self.first_pages)))
        self.file_name = _fold_text(PurePosixPath(paper.name).stem)

    @cached_property
    def full_text(self) -> str:
        return _fold_text(" ".join(page.text for page in self.paper.pages))


class StudyIdentity:
    """The parts of a study that identify its paper."""

    def __init__(self, study: Study) -> None:
        self.study = study
        citation = parse_citation(study.name)
        self.year = citation.year
        is_bare_title = (
            not citation.year and "." not in study.name and len(study.name.split()) > MAX_AUTHOR_WORD_COUNT
        )
        has_author = citation.authors and not is_bare_title
        self.surname = _fold_text(max(citation.authors[0], key=len)) if has_author else ""
        self.doi = _compact_text(_fold_text(match[0])) if (match := _DOI.search(study.name)) else ""
        parts = [study.name, *_CITATION_SEPARATOR.split(study.name)]
        titles = (_compact_text(_fold_text(part)) for part in parts if not _JOURNAL.search(part))
        self.titles = [title for title in dict.fromkeys(titles) if _measure_title(title) >= MIN_TITLE_LENGTH]
        self.values = [
            [value / factor for factor in column.list_factors() if is_power_of_ten(factor)]
            for column in study.columns
            for value in np.unique(np.abs(column.values[column.is_checkable])).tolist()
            if count_significant_digits(value) >= MIN_DISTINCTIVE_DIGIT_COUNT
        ]
        self._value_sets = [{round(value, 9) for value in variants} for variants in self.values]

    def is_author_in(self, text: str) -> bool:
        """Return whether the folded `text` has the first author's surname, whatever its punctuation."""
        if not self.surname:
            return False
        letters = r"[\s'-]?".join(map(re.escape, self.surname))
        # An affiliation mark may follow the name.
        return re.search(rf"(?<![a-z]){letters}(?![a-z]{{2}})", text) is not None

    def is_named_by_file(self, identity: PaperIdentity) -> bool:
        """Return whether the file's name has the study's first author, and no other year."""
        years = set(map(int, YEAR_REGEX.findall(identity.file_name)))
        return self.is_author_in(identity.file_name) and (not self.year or self.year in years)

    def compute_value_fraction(self, paper: Paper) -> float:
        """Return the fraction of the study's distinctive values that occur in `paper`."""
        printed_values = paper.text.first_pages.keys()
        matching_count = sum(not printed_values.isdisjoint(variants) for variants in self._value_sets)
        return matching_count / max(len(self._value_sets), 1)


def pair_study(identity: StudyIdentity, papers: Sequence[PaperIdentity]) -> Pairing | None:
    """Return the pairing of a study with one of `papers`, or None if none fits."""
    for basis, is_match in (("DOI", _has_doi), ("title", _has_title)):
        checks = [check_study(identity.study, paper.paper) for paper in papers if is_match(identity, paper)]
        if checks:
            return Pairing(max(checks, key=StudyCheck.count_confirmed), basis)
    by_author = [paper for paper in papers if identity.is_author_in(paper.front)]
    pairings = [pairing for paper in by_author if (pairing := _pair_by_author(identity, paper))]
    if not pairings:
        late_bylines = [paper for paper in papers if _is_author_elsewhere(identity, paper)]
        checks = [check_study(identity.study, paper.paper) for paper in late_bylines]
        pairings = [
            Pairing(check, "author and values")
            for check in checks
            if check.count_confirmed() >= MIN_CONFIRMED_COUNT_WITH_AUTHOR and check.has_labeled_rows
        ]
    if not pairings:
        fractions = {paper: identity.compute_value_fraction(paper.paper) for paper in papers}
        candidates = sorted(papers, key=lambda paper: -fractions[paper])[:MAX_CANDIDATE_COUNT]
        candidates = [paper for paper in candidates if fractions[paper] >= MIN_VALUE_FRACTION_ALONE]
        candidates += [paper for paper in papers if identity.is_named_by_file(paper)]
        pairings = [pairing for paper in candidates if (pairing := _pair_by_values(identity, paper))]
    return max(
        pairings, key=lambda pairing: ("year" in pairing.basis, pairing.check.count_confirmed()), default=None
    )


def _pair_by_author(identity: StudyIdentity, paper: PaperIdentity) -> Pairing | None:
    check = check_study(identity.study, paper.paper)
    value_fraction = identity.compute_value_fraction(paper.paper)
    has_values = check.count_confirmed() >= MIN_CONFIRMED_COUNT_WITH_AUTHOR
    if identity.year in paper.years:
        is_unreadable = bool(paper.paper.unread_page_numbers) or not identity.values
        if (
            is_unreadable
            or value_fraction >= MIN_VALUE_FRACTION_WITH_YEAR
            or check.confirmed_fraction >= MIN_CONFIRMED_FRACTION
        ):
            return Pairing(check, "author and year")
    elif has_values and (
        value_fraction >= MIN_VALUE_FRACTION_WITH_AUTHOR or check.confirmed_fraction >= MIN_CONFIRMED_FRACTION
    ):
        return Pairing(check, "author and values")
    return None


def _pair_by_values(identity: StudyIdentity, paper: PaperIdentity) -> Pairing | None:
    """Pair by confirmed cells alone, unless the paper cites the study and so only reprints its table."""
    is_cited = (
        len(identity.surname) >= MIN_CITED_NAME_LENGTH
        and not identity.is_named_by_file(paper)
        and identity.is_author_in(paper.full_text)
    )
    if is_cited:
        return None
    check = check_study(identity.study, paper.paper)
    if check.count_confirmed() >= MIN_CONFIRMED_COUNT and check.confirmed_fraction >= MIN_CONFIRMED_FRACTION:
        return Pairing(check, "values")
    return None


def _is_author_elsewhere(identity: StudyIdentity, paper: PaperIdentity) -> bool:
    """Return whether the first page has the author and the year, as when its byline is extracted late."""
    is_dated = identity.year is None or identity.year in paper.years
    is_citation = re.search(
        rf"{re.escape(identity.surname)}[^.]{{0,30}}(?:et al\.?)?[ ,(]+{identity.year}", paper.first_pages
    )
    return is_dated and identity.is_author_in(paper.first_pages) and not is_citation


def _has_doi(identity: StudyIdentity, paper: PaperIdentity) -> bool:
    return bool(identity.doi) and identity.doi in paper.compact_first_pages


def _has_title(identity: StudyIdentity, paper: PaperIdentity) -> bool:
    """Return whether the longest part of the citation is on the first page."""
    return any(
        len(title) <= len(paper.compact_first_pages)
        and fuzz.partial_ratio(title, paper.compact_first_pages, score_cutoff=MIN_TITLE_SIMILARITY)
        for title in sorted(identity.titles, key=_measure_title)[-2:]
    )


def _measure_title(title: str) -> int:
    return len(title) + (IDEOGRAPH_WEIGHT - 1) * len(_IDEOGRAPH.findall(title))


def _fold_text(text: str) -> str:
    return strip_accents(normalize_text(text)).casefold()


def _compact_text(text: str) -> str:
    return _NON_ALPHANUMERIC.sub("", text)
