"""Separate a specimen's label from the citation and the filler words that a compiler typed with it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from frpcurate.core.years import YEAR_PATTERN
from frpcurate.linkage.citations import parse_citation, strip_accents

# A bracketed remark in more than this fraction of the labels describes the table, not a specimen.
MAX_REMARK_FRACTION = 0.5
MIN_REMARK_COUNT = 3
# Bracketed numbers after the labels are the compiler's own if this many, and this fraction, are distinct.
MIN_SERIAL_COUNT = 20
MIN_DISTINCT_SERIAL_FRACTION = 0.9

_SERIAL_NUMBER = re.compile(r"(?<=\S)\s*[(\[]\d+[)\]]$")
_REMARK = re.compile(r"\([^()\d]{3,}\)")
_CITATION_AND_LABEL = re.compile(
    rf"(?P<citation>\[?[^\W\d_][^\W\d_A-Z]\D*[\s(\[,.](?:{YEAR_PATTERN})[a-z]?[)\]]*)[\s,;:_/-]+(?P<label>\S.*)"
)
_LEADING_WORD = re.compile(r"(?P<word>[^\W\d_]{2,}|&)[\s,;:._-]+(?=\w)")
_AUTHOR_CONNECTORS = frozenset({"and", "und", "et", "al", "&"})
_FILLER_PREFIX = re.compile(
    r"(?:(?:no|nr|specimen|spec|sample|unit|test|beam|column|wall|slab)(?:[\s.:#_-]+|(?=\d)))+(?=\w)",
    re.IGNORECASE,
)


class ParsedLabel(NamedTuple):
    """A bare `label`, and the `citation` that was typed with it, or ''."""

    citation: str
    label: str


def list_author_words(citation: str) -> set[str]:
    """Return the lower-case words of the authors' names in `citation`."""
    return {word for author in parse_citation(citation).authors for word in author}


def remove_common_remarks(labels: Sequence[str]) -> list[str]:
    """Remove from `labels` the bracketed serial numbers, and a remark like `(Square)` that most have."""
    counts = Counter(remark for label in labels if "(" in label for remark in set(_REMARK.findall(label)))
    min_count = max(MIN_REMARK_COUNT, MAX_REMARK_FRACTION * len(labels))
    cleaned_labels = list(labels)
    for remark, count in sorted(counts.items()):
        if count > min_count:
            cleaned_labels = [label.replace(remark, " ").strip() for label in cleaned_labels]
    serial_numbers = [match[0] for label in cleaned_labels if (match := _SERIAL_NUMBER.search(label))]
    if len(set(serial_numbers)) >= max(MIN_SERIAL_COUNT, MIN_DISTINCT_SERIAL_FRACTION * len(serial_numbers)):
        return [_SERIAL_NUMBER.sub("", label) for label in cleaned_labels]
    return cleaned_labels


def _remove_author_prefix(text: str, author_words: Collection[str]) -> str:
    """Remove the leading `author_words` of `text`, and the connectors that follow one."""
    position = 0
    while match := _LEADING_WORD.match(text, position):
        word = match["word"].casefold()
        if word not in author_words and not (position and word in _AUTHOR_CONNECTORS):
            break
        position = match.end()
    return text[position:]


def parse_label(text: str, study: str, known_authors: Collection[str] = ()) -> ParsedLabel:
    """Split `text`, the label of a row of `study`: `Doe et al. 1979, No. 1` holds a citation and `1`.

    A review may prefix a label with the original author, as in `Doe_B1`. That name counts as a citation
    if it is among the lower-case `known_authors`.
    """
    label = strip_accents(text).strip()
    citation = ""
    if match := _CITATION_AND_LABEL.fullmatch(label):
        citation = match["citation"]
        label = match["label"]
    elif prefix := _LEADING_WORD.match(label):
        author_words = list_author_words(study)
        word = prefix["word"]
        if word.istitle() and word.casefold() in known_authors and word.casefold() not in author_words:
            citation = word
            author_words.add(word.casefold())
        label = _remove_author_prefix(label, author_words)
    if filler := _FILLER_PREFIX.match(label):
        label = label[filler.end() :]
    return ParsedLabel(citation, label)
