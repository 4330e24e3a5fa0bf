"""Pairs of citations that seem to name one study, or to spell one author in two ways."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise, product

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.fuzz import ratio

from frpcurate.core.arrays import IndexArray
from frpcurate.core.graph import find_components
from frpcurate.curation.profiling.citation_index import CitationIndex
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.table_profile import TableProfile
from frpcurate.linkage.citations import Citation, find_similar_citations, normalize_citation, parse_citation

HIGH_CONFIDENCE = 0.9
MEDIUM_CONFIDENCE = 0.65
LOW_CONFIDENCE = 0.3

# A longer citation is a title or a full reference, whose first words do not distinguish studies.
MAX_SHORT_CITATION_LENGTH = 60
YEAR_LENGTH = 4
# The similarity, out of 100, at which the texts after two citations' years are the same.
MIN_TITLE_SIMILARITY = 96
# Shorter surnames that differ by a letter are often two people (Zhang, Zhong).
MIN_LONG_SURNAME_LENGTH = 7
# Even the citations of adjacent studies are not compared if a surname is shorter than this.
MIN_SURNAME_LENGTH = 3
# With more similar pairs than both this count and this fraction of the words, similarity is no evidence.
MAX_SIMILAR_WORD_PAIRS = 10
MAX_SIMILAR_WORD_FRACTION = 0.05
# Among more words than this, some surnames are one edit apart by chance.
MAX_WORDS_FOR_WARNING = 2000
# The most pairs of studies that are compared for two spellings of a surname.
MAX_COMPARED_STUDY_PAIRS = 20

# A setup column has a change rate below this, and at least this many distinct values.
MAX_SETUP_CHANGE_RATE = 0.5
MIN_SETUP_DISTINCT_COUNT = 4
# Two studies are one series if they share a value in this fraction of at least this many setup columns.
MIN_SHARED_SETUP_FRACTION = 0.7
MIN_SETUP_COLUMNS = 3
MAX_SETUP_ROWS = 100
# This many of the shared values are in at most this fraction of the other rows, unlike a standard value.
MIN_DISTINCTIVE_COUNT = 2
MAX_DISTINCTIVE_FRACTION = 0.1
# Two studies are one if this fraction of each are duplicates. A later compilation has many other tests.
MIN_SHARED_TEST_FRACTION = 0.5

# A reference number in brackets, or a code of letters and digits before the authors.
_TAG = re.compile(r"\[\s*\d{1,3}\s*\]|^[A-Za-z]{1,3}\d{1,3}\b")
# Two DOIs or addresses that differ in one character are two documents.
_DOCUMENT_IDENTIFIER = re.compile(r"\b10\.\d{4,}/|://|www\.")
_MISSPELLING_REASON = "seem to be one study, misspelled"


@dataclass(frozen=True)
class VariantPair:
    """Two studies, by index, whose citations seem to be variants of each other."""

    left: int
    right: int
    reason: str
    """The predicate of a sentence whose subject is the two citations."""
    confidence: float
    is_same_study: bool = True
    """False where only the spelling of an author's name is in question."""
    is_misspelled: bool = False


@dataclass(frozen=True)
class VariantSearch:
    """The variants that a search found, most confident first, and what its limit left out."""

    pairs: list[VariantPair]
    skipped_studies: list[int]
    """The studies with a similar surname in another, if there were too many of those to report."""


def find_citation_variants(profile: TableProfile) -> VariantSearch:
    """Search the studies of `profile` for variants of one citation."""
    index = CitationIndex.from_citations(profile.studies.names)
    word_pairs = list(index.find_similar_words(MIN_LONG_SURNAME_LENGTH))
    similar_studies = index.find_citations_with({word for pair in word_pairs for word in pair}).tolist()
    skipped_studies = []
    candidates = index.find_candidate_citations().tolist()
    pairs = list(_find_reformatted_citations(profile, candidates))
    if len(word_pairs) > max(MAX_SIMILAR_WORD_PAIRS, MAX_SIMILAR_WORD_FRACTION * len(index.words)):
        skipped_studies = similar_studies
    else:
        confidence = MEDIUM_CONFIDENCE if len(index.words) <= MAX_WORDS_FOR_WARNING else LOW_CONFIDENCE
        pairs += _find_misspelled_authors(profile, similar_studies, word_pairs, confidence)
    pairs += _find_retagged_citations(profile, candidates)
    pairs += _find_misspelled_adjacent_studies(profile)
    # Duplicates already report that two such studies overlap, and join them into one group.
    shared_counts = _count_shared_tests(profile)
    uncertain_indices = [
        pair_index
        for pair_index, pair in enumerate(pairs)
        if pair.confidence == MEDIUM_CONFIDENCE and not pair.is_misspelled
    ]
    if uncertain_indices:
        linked_studies = np.array(list(shared_counts), dtype=np.intp).reshape(-1, 2)
        groups = find_components(len(profile.studies.sizes), linked_studies[:, 0], linked_studies[:, 1])
        for pair_index in uncertain_indices:
            pair = pairs[pair_index]
            if groups[pair.left] == groups[pair.right]:
                pairs[pair_index] = replace(pair, confidence=LOW_CONFIDENCE)
    pairs += _find_numbered_duplicate_studies(profile, shared_counts)
    return VariantSearch(sorted(pairs, key=lambda pair: -pair.confidence), skipped_studies)


def lacks_authors(citation: str) -> bool:
    """Return whether `citation` names no author, as a bare reference number does."""
    return not parse_citation(citation).authors


def _is_author_citation(citation: str) -> bool:
    """Return whether `citation` is short and no DOI or address, so that its words are authors' names."""
    return len(citation) <= MAX_SHORT_CITATION_LENGTH and not _DOCUMENT_IDENTIFIER.search(citation)


def _extract_numbers(citation: str) -> list[str]:
    return re.findall(r"\d+", citation)


def _extract_reference_numbers(citation: str) -> tuple[str, ...]:
    """Return the numbers in `citation` other than its year, such as its index in a bibliography."""
    return tuple(number for number in _extract_numbers(citation) if len(number) != YEAR_LENGTH)


def _get_first_surname(citation: Citation) -> str:
    return "".join(citation.authors[0]) if citation.authors else ""


def _find_reformatted_citations(profile: TableProfile, studies: list[int]) -> Iterator[VariantPair]:
    """Yield the pairs of `studies` that differ in punctuation or in the form of the authors."""
    names = profile.studies.names
    # The first study for each normalized citation and each set of reference numbers.
    forms_by_key: defaultdict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
    for study in studies:
        name = names[study]
        key = normalize_citation(name) if _is_author_citation(name) else re.sub(r"\W", "", name.casefold())
        first = forms_by_key[key].setdefault(_extract_reference_numbers(name), study)
        if first != study and _have_same_title(names[first], name):
            yield VariantPair(first, study, "differ only in spacing, case or punctuation", HIGH_CONFIDENCE)

    first_studies = [next(iter(forms.values())) for forms in forms_by_key.values()]
    study_by_name = {names[study]: study for study in first_studies if _is_author_citation(names[study])}
    for left, right, _ in find_similar_citations(study_by_name).itertuples(index=False):
        if pair := _classify_similar_citations(profile, study_by_name[left], study_by_name[right]):
            yield pair


def _find_retagged_citations(profile: TableProfile, studies: list[int]) -> Iterator[VariantPair]:
    """Yield the pairs of `studies` that differ only in a tag, such as `[12]` or `A3`, or in having one.

    Two tags of one style are two entries of one bibliography, and so two papers.
    """
    names = profile.studies.names
    tagged_studies: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for study in studies:
        name = names[study]
        untagged_name = _TAG.sub(" ", name)
        citation = parse_citation(untagged_name)
        if _is_author_citation(name) and citation.authors and citation.year:
            tag_style = re.sub(r"[\d\W]", "", "".join(_TAG.findall(name))) or ("[]" if "[" in name else "")
            tagged_studies[normalize_citation(untagged_name)][tag_style].append(study)
    for studies_by_style in tagged_studies.values():
        first_study, *other_studies = (style_studies[0] for style_studies in studies_by_style.values())
        is_unambiguous = all(len(style_studies) == 1 for style_studies in studies_by_style.values())
        confidence = MEDIUM_CONFIDENCE if is_unambiguous else LOW_CONFIDENCE
        for study in other_studies:
            yield VariantPair(first_study, study, "differ only in a reference number", confidence)


def _have_same_title(left: str, right: str) -> bool:
    """Return whether the text after the year, such as the name of a series, is the same in two citations."""
    if not re.search(r"\d{4}", left):
        return True
    return ratio(_extract_title(left), _extract_title(right)) >= MIN_TITLE_SIMILARITY


def _extract_title(citation: str) -> str:
    """Return the letters and digits after the year of `citation`, in lower case."""
    title = re.split(r"\d{4}", citation, maxsplit=1)[-1]
    return re.sub(r"\W", "", title.casefold())


def _classify_similar_citations(profile: TableProfile, left: int, right: int) -> VariantPair | None:
    """Return how the similar citations of studies `left` and `right` differ, or None for two studies."""
    names = profile.studies.names
    left_citation = parse_citation(names[left])
    right_citation = parse_citation(names[right])
    left_numbers = _extract_reference_numbers(names[left])
    right_numbers = _extract_reference_numbers(names[right])
    if left_citation.suffix != right_citation.suffix:
        return None
    if left_numbers and right_numbers and left_numbers != right_numbers:
        return None

    has_same_year = left_citation.year == right_citation.year
    if has_same_year and _have_conflicting_authors(left_citation, right_citation):
        surname_length = min(len(_get_first_surname(left_citation)), len(_get_first_surname(right_citation)))
        has_same_first_author = left_citation.authors[0] == right_citation.authors[0]
        is_distinctive = surname_length >= MIN_LONG_SURNAME_LENGTH or has_same_first_author
        if (left_citation.year is not None and is_distinctive) or _have_same_setup(profile, left, right):
            return VariantPair(left, right, _MISSPELLING_REASON, HIGH_CONFIDENCE, is_misspelled=True)
        return None
    if _have_same_setup(profile, left, right):
        reason = "seem to be one study: they share authors and specimen properties"
        is_dated = left_citation.year or right_citation.year
        return VariantPair(left, right, reason, MEDIUM_CONFIDENCE if is_dated else LOW_CONFIDENCE)
    if left_citation.year and has_same_year:
        return VariantPair(left, right, "may be one study", LOW_CONFIDENCE)
    return None


def _have_conflicting_authors(left: Citation, right: Citation) -> bool:
    """Return whether, at some position in the author lists, neither name is a short form of the other."""
    return any(
        not (set(left_name) <= set(right_name) or set(right_name) <= set(left_name))
        for left_name, right_name in zip(left.authors, right.authors, strict=False)
    )


def _have_same_setup(profile: TableProfile, left: int, right: int) -> bool:
    """Return whether studies `left` and `right` share a value in most columns that a study holds fixed."""
    left_rows = profile.studies.get_rows(left)[:MAX_SETUP_ROWS]
    right_rows = profile.studies.get_rows(right)[:MAX_SETUP_ROWS]
    shared_values: dict[ColumnProfile, set[float]] = {}
    for column in profile.independent_columns:
        if column.change_rate >= MAX_SETUP_CHANGE_RATE or column.distinct_count < MIN_SETUP_DISTINCT_COUNT:
            continue
        left_values = {value for value in column.values[left_rows].tolist() if value > 0}
        right_values = {value for value in column.values[right_rows].tolist() if value > 0}
        if left_values and right_values:
            shared_values[column] = left_values & right_values
    shared_count = sum(map(bool, shared_values.values()))
    if len(shared_values) < MIN_SETUP_COLUMNS or shared_count < MIN_SHARED_SETUP_FRACTION * len(
        shared_values
    ):
        return False
    rows = np.append(left_rows, right_rows)
    distinctive_count = sum(
        any(_is_distinctive(column, rows, value) for value in values)
        for column, values in shared_values.items()
    )
    return distinctive_count >= MIN_DISTINCTIVE_COUNT


def _is_distinctive(column: ColumnProfile, rows: IndexArray, value: float) -> bool:
    """Return whether `value` is rare in `column` outside `rows`."""
    other_count = np.count_nonzero(column.values == value) - np.count_nonzero(column.values[rows] == value)
    return bool(other_count <= MAX_DISTINCTIVE_FRACTION * column.present_count)


def _find_misspelled_authors(
    profile: TableProfile, studies: list[int], word_pairs: list[tuple[str, str]], confidence: float
) -> Iterator[VariantPair]:
    """Yield the pairs of `studies`, of any years, whose authors are the two words of one of `word_pairs`."""
    studies_by_author: defaultdict[str, list[int]] = defaultdict(list)
    for study in studies:
        name = profile.studies.names[study]
        if _is_author_citation(name):
            for author in parse_citation(name).authors:
                studies_by_author["".join(author)].append(study)
    for left_word, right_word in word_pairs:
        left_studies = studies_by_author[left_word]
        right_studies = studies_by_author[right_word]
        if not left_studies or not right_studies:
            continue
        reason = f"spell an author's name in two ways, {left_word.title()} and {right_word.title()}"
        study_pairs = [(left, right_studies[0]) for left in left_studies]
        study_pairs += [(left_studies[0], right) for right in right_studies]
        study_pairs = [(left, right) for left, right in study_pairs if left != right]
        # One letter often makes another surname, as in Hofmann and Hoffmann, so the studies must be related.
        is_related = sorted(left_word) == sorted(right_word) or any(
            _share_author(profile, left, right) or _have_same_setup(profile, left, right)
            for left, right in islice(product(left_studies, right_studies), MAX_COMPARED_STUDY_PAIRS)
        )
        pair_confidence = confidence if is_related else LOW_CONFIDENCE
        for left, right in study_pairs:
            yield VariantPair(left, right, reason, pair_confidence, is_same_study=False, is_misspelled=True)


def _share_author(profile: TableProfile, left: int, right: int) -> bool:
    """Return whether the citations of studies `left` and `right` spell some author alike."""
    left_authors, right_authors = (
        parse_citation(profile.studies.names[study]).authors for study in (left, right)
    )
    return not set(left_authors).isdisjoint(right_authors)


def _find_misspelled_adjacent_studies(profile: TableProfile) -> Iterator[VariantPair]:
    """Yield the consecutive studies with one setup whose surnames, even short ones, are one edit apart."""
    for study, (name, next_name) in enumerate(pairwise(profile.studies.names)):
        if OSA.distance(name, next_name, score_cutoff=1) != 1:
            continue
        citation = parse_citation(name)
        next_citation = parse_citation(next_name)
        surname_length = min(len(_get_first_surname(citation)), len(_get_first_surname(next_citation)))
        if (
            _extract_numbers(name) == _extract_numbers(next_name)
            and _is_author_citation(name)
            and citation.year is not None
            and surname_length >= MIN_SURNAME_LENGTH
            and citation.authors[0] != next_citation.authors[0]
            and _have_same_setup(profile, study, study + 1)
        ):
            yield VariantPair(study, study + 1, _MISSPELLING_REASON, MEDIUM_CONFIDENCE, is_misspelled=True)


def _count_shared_tests(profile: TableProfile) -> Counter[tuple[int, int]]:
    """Count the likely duplicates between each pair of studies, with the lower index first."""
    duplicates = profile.duplicates
    earlier_studies = profile.studies.indices[duplicates.earlier[duplicates.is_likely]].tolist()
    later_studies = profile.studies.indices[duplicates.later[duplicates.is_likely]].tolist()
    return Counter((min(pair), max(pair)) for pair in zip(earlier_studies, later_studies, strict=True))


def _find_numbered_duplicate_studies(
    profile: TableProfile, shared_counts: Counter[tuple[int, int]]
) -> Iterator[VariantPair]:
    """Yield the pairs of a bare reference number and a named study that mostly list the same tests."""
    studies = profile.studies
    for (left, right), shared_count in shared_counts.most_common():
        if left == right or right >= len(studies.names):
            continue
        if shared_count < MIN_SHARED_TEST_FRACTION * max(studies.sizes[left], studies.sizes[right]):
            continue
        if lacks_authors(studies.names[left]) != lacks_authors(studies.names[right]):
            yield VariantPair(
                left, right, "seem to be one study: they list the same tests", MEDIUM_CONFIDENCE
            )
