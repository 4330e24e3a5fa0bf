"""Decide whether two citations name the same study, across citation styles and spellings."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, product

import pandas as pd
from rapidfuzz.distance import OSA

from frpcurate.core.years import YEAR_PATTERN

type AuthorName = tuple[str, ...]

MIN_SAME_STUDY_SIMILARITY = 0.8
PARSE_CACHE_SIZE = 1 << 17

# The surname lengths from which one and two edits are a misspelling. Li, Lin and Liu are three names.
MIN_LENGTH_FOR_ONE_EDIT = 5
MIN_LENGTH_FOR_TWO_EDITS = 9
# The length of the prefix and the suffix that are blocking keys of a long surname.
AFFIX_KEY_LENGTH = 6
# The longest upper-case word that is read as initials.
MAX_INITIALS_LENGTH = 2
# If the first authors differ, this many authors of each citation are searched for a common one.
MAX_COMPARED_AUTHORS = 4

# The similarity of two author names that are not equal.
NAME_SUBSET_SIMILARITY = 0.95
MISSPELLED_NAME_SIMILARITY = 0.9
# Each difference between two citations multiplies their similarity by its factor.
DIFFERENT_FIRST_AUTHOR_FACTOR = 0.3
DIFFERENT_COAUTHOR_FACTOR = 0.6
ABBREVIATED_COAUTHORS_FACTOR = 0.95
DIFFERENT_INITIAL_FACTOR = 0.5
MISSING_YEAR_FACTOR = 0.9
DIFFERENT_YEAR_FACTOR = 0.5
MISSING_SUFFIX_FACTOR = 0.9
DIFFERENT_SUFFIX_FACTOR = 0.6

_YEAR = re.compile(rf"(?<!\d)({YEAR_PATTERN})([a-z](?![a-z]))?(?!\d)", re.IGNORECASE)
_REFERENCE_NUMBER_OR_APOSTROPHE = re.compile(r"\[\s*\d{1,3}\s*\]|['\u2019]")
_ET_AL = re.compile(r"\b(e[tl]\.? ?al|and others|u\. ?a)\b\.?|等", re.IGNORECASE)
_AUTHOR_SEPARATOR = re.compile(r"[&,;/+、]|\b(?:[Aa]nd|AND|und|et)(?![a-z])")
_WORD = re.compile(r"[^\W\d_]+")
_STOP_WORDS = frozenset({"ref", "refs", "reference", "no", "nr", "study", "source", "paper", "文献"})


@dataclass(frozen=True, slots=True)
class Citation:
    """A parsed citation.

    Each of `authors` is the lower-case words of a name. `initials` are the first author's, and
    `suffix` is the letter after the year.
    """

    authors: tuple[AuthorName, ...]
    initials: str
    has_et_al: bool
    year: int | None
    suffix: str


def strip_accents(text: str) -> str:
    """Return `text` without accents or full-width forms."""
    if text.isascii():
        return text
    decomposed = unicodedata.normalize("NFKD", text)
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def _is_initials(word: str) -> bool:
    """Return whether `word` is one ASCII letter or a short run of capitals."""
    return word.isascii() and (len(word) == 1 or (len(word) <= MAX_INITIALS_LENGTH and word.isupper()))


def _parse_authors(text: str) -> tuple[tuple[AuthorName, ...], str]:
    """Return the author names in `text`, and the first author's initials."""
    authors = []
    first_author_initials = ""
    for part in _AUTHOR_SEPARATOR.split(text):
        words = [word for word in _WORD.findall(part) if word.casefold() not in _STOP_WORDS]
        initials = [word for word in words if _is_initials(word)]
        if len(initials) == len(words):
            # With no other word, "LI" is a surname.
            initials = [word for word in words if len(word) == 1]
        if name := tuple(word.casefold() for word in words if word not in initials):
            authors.append(name)
        if len(authors) <= 1:
            first_author_initials += "".join(initials).casefold()
    return tuple(authors), first_author_initials


@lru_cache(maxsize=PARSE_CACHE_SIZE)
def parse_citation(text: str) -> Citation:
    """Parse `text` as a citation. A bare reference number has no authors."""
    text = _REFERENCE_NUMBER_OR_APOSTROPHE.sub("", strip_accents(text))
    author_text = text
    year = None
    suffix = ""
    if year_match := _YEAR.search(text):
        year = int(year_match[1])
        suffix = (year_match[2] or "").casefold()
        before_year = text[: year_match.start()]
        author_text = before_year if _WORD.search(before_year) else text[year_match.end() :]
    author_text, *after_et_al = _ET_AL.split(author_text)
    authors, initials = _parse_authors(author_text)
    return Citation(authors, initials, bool(after_et_al), year, suffix)


def normalize_citation(text: str) -> str:
    """Normalize the case, accents, spacing, brackets and punctuation of the citation `text`."""
    citation = parse_citation(text)
    if not citation.authors:
        return " ".join(re.findall(r"\w+", strip_accents(text).casefold()))
    parts = ["".join(author) for author in citation.authors]
    parts.append(citation.initials)
    if citation.has_et_al:
        parts.append("et al")
    parts.append(f"{citation.year or ''}{citation.suffix}")
    return " ".join(filter(None, parts))


def _get_max_edit_distance(name_length: int) -> int:
    """Return the number of edits that count as a misspelling of a name of `name_length` letters."""
    if name_length >= MIN_LENGTH_FOR_TWO_EDITS:
        return 2
    return 1 if name_length >= MIN_LENGTH_FOR_ONE_EDIT else 0


def _compute_name_similarity(left: AuthorName, right: AuthorName) -> float:
    """Return the similarity of two author names, which is 0 for different people."""
    left_text = "".join(left)
    right_text = "".join(right)
    if left_text == right_text:
        return 1.0
    # The additional words are given names, or a second author without a separator.
    if set(left) <= set(right) or set(right) <= set(left):
        return NAME_SUBSET_SIMILARITY
    max_distance = _get_max_edit_distance(min(len(left_text), len(right_text)))
    return MISSPELLED_NAME_SIMILARITY if OSA.distance(left_text, right_text) <= max_distance else 0.0


def _compute_coauthor_factor(left: Citation, right: Citation) -> float:
    """Return the similarity factor for the authors after the first."""
    coauthor_pairs = zip(left.authors[1:], right.authors[1:], strict=False)
    if not all(_compute_name_similarity(*names) for names in coauthor_pairs):
        return DIFFERENT_COAUTHOR_FACTOR
    if left.authors[1:] != right.authors[1:] or left.has_et_al != right.has_et_al:
        return ABBREVIATED_COAUTHORS_FACTOR
    return 1.0


def _compute_year_factor(left: Citation, right: Citation) -> float:
    """Return the similarity factor for the years and their suffixes."""
    if left.year != right.year:
        return DIFFERENT_YEAR_FACTOR if left.year and right.year else MISSING_YEAR_FACTOR
    if left.suffix != right.suffix:
        return DIFFERENT_SUFFIX_FACTOR if left.suffix and right.suffix else MISSING_SUFFIX_FACTOR
    return 1.0


def compute_citation_similarity(left_text: str, right_text: str) -> float:
    """Return the similarity of two citations from 0 to 1, or NaN if either names no author.

    Citations of one study score at least `MIN_SAME_STUDY_SIMILARITY`. Years, their suffixes and
    initials compare exactly.
    """
    left = parse_citation(left_text)
    right = parse_citation(right_text)
    if not left.authors or not right.authors:
        return float("nan")
    similarity = _compute_name_similarity(left.authors[0], right.authors[0])
    if not similarity:
        name_pairs = product(left.authors[:MAX_COMPARED_AUTHORS], right.authors[:MAX_COMPARED_AUTHORS])
        return DIFFERENT_FIRST_AUTHOR_FACTOR * max(_compute_name_similarity(*names) for names in name_pairs)
    similarity *= _compute_coauthor_factor(left, right)
    if left.initials and right.initials and left.initials[0] != right.initials[0]:
        similarity *= DIFFERENT_INITIAL_FACTOR
    return similarity * _compute_year_factor(left, right)


def _build_blocking_keys(author: AuthorName) -> set[str]:
    """Return keys such that two spellings of `author` have at least one in common."""
    name = "".join(author)
    keys = {name, *author}
    if len(name) >= MIN_LENGTH_FOR_ONE_EDIT:
        keys |= {name[:index] + name[index + 1 :] for index in range(len(name))}
    if len(name) >= MIN_LENGTH_FOR_TWO_EDITS:
        keys |= {name[:AFFIX_KEY_LENGTH] + "*", "*" + name[-AFFIX_KEY_LENGTH:]}
    return keys


def find_similar_citations(citations: Iterable[str]) -> pd.DataFrame:
    """Find the pairs of distinct `citations` that name one study, as `first`, `second` and `similarity`."""
    blocks: defaultdict[str, defaultdict[int | None, list[str]]] = defaultdict(lambda: defaultdict(list))
    for text in sorted(set(citations)):
        citation = parse_citation(text)
        if citation.authors:
            for key in _build_blocking_keys(citation.authors[0]):
                blocks[key][citation.year].append(text)
    candidate_pairs: set[tuple[str, str]] = set()
    for texts_by_year in blocks.values():
        undated_texts = texts_by_year.get(None, [])
        for year, texts in texts_by_year.items():
            candidate_pairs.update(combinations(texts, 2))
            if year is not None:
                candidate_pairs.update((min(pair), max(pair)) for pair in product(texts, undated_texts))
    records = []
    for first, second in sorted(candidate_pairs):
        similarity = compute_citation_similarity(first, second)
        if similarity >= MIN_SAME_STUDY_SIMILARITY:
            records.append((first, second, similarity))
    return pd.DataFrame(records, columns=["first", "second", "similarity"])
