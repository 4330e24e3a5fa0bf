"""An index of the words in citations, for finding similar citations without parsing them all.

Two words are within one edit only if deleting at most one letter from each makes them equal. Those deletion
variants are hashed as arrays, so that tens of thousands of citations are indexed quickly.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from rapidfuzz.distance import OSA

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.years import YEAR_PATTERN
from frpcurate.curation.profiling.row_indices import split_by_key

type HashArray = NDArray[np.uint64]

# Only this many leading letters of a word are hashed.
MAX_WORD_LENGTH = 16
_STOP_WORDS = pa.array(["", "et", "al", "and", "und"])
# One random multiplier for the year, and one for each letter position.
_HASH_WEIGHTS = np.random.default_rng(0).integers(1, 2**63, MAX_WORD_LENGTH + 1, dtype=np.uint64)


@dataclass(frozen=True, eq=False)
class CitationIndex:
    """The distinct words of some citations, and where each occurs."""

    words: list[str]
    variant_hashes: HashArray
    """For each word, its hash with each letter deleted in turn, and then the hash of the whole word."""
    citation_indices: IndexArray
    word_indices: IndexArray
    """With `citation_indices`, every occurrence of a word in a citation."""
    years: NDArray[np.uint64]
    """The year of each citation, or 0."""
    has_punctuation_variant: BoolArray
    """A mask of the citations that have the same letters and digits as another."""

    @classmethod
    def from_citations(cls, citations: Sequence[str]) -> Self:
        """Index `citations`, ignoring case, accents and apostrophes."""
        texts = pc.utf8_lower(pc.utf8_normalize(pa.array(citations, pa.string()), "NFKD"))
        unaccented = pc.replace_substring_regex(texts, r"[\pM'\x{2019}]", "")
        tokens = pc.split_pattern_regex(unaccented, r"\PL+")
        is_indexed = pc.invert(pc.is_in(tokens.flatten(), _STOP_WORDS))
        encoded_words = tokens.flatten().filter(is_indexed).dictionary_encode()
        words = encoded_words.dictionary.to_pylist()
        years = pc.struct_field(pc.extract_regex(texts, f"(?P<year>{YEAR_PATTERN})"), 0)
        alphanumeric = pd.Series(pc.replace_substring_regex(texts, r"[^\pL\d]+", ""), dtype="str")
        return cls(
            words=words,
            variant_hashes=_hash_deletion_variants(words),
            citation_indices=pc.list_parent_indices(tokens).filter(is_indexed).to_numpy().astype(np.intp),
            word_indices=encoded_words.indices.to_numpy().astype(np.intp),
            years=pc.cast(years.fill_null("0"), pa.uint64()).to_numpy(),
            has_punctuation_variant=alphanumeric.duplicated(keep=False).to_numpy(),
        )

    def find_candidate_citations(self) -> IndexArray:
        """Return the citations that share a similar word with another of the same year, or of no year."""
        hashes = self.variant_hashes[self.word_indices]
        years = self.years[self.citation_indices]
        is_candidate = _has_shared_hash(hashes + years[:, None] * _HASH_WEIGHTS[0])
        if (years == 0).any():
            matches_undated = pd.Series(hashes.ravel()).isin(hashes[years == 0].ravel()).to_numpy()
            is_candidate |= matches_undated.reshape(hashes.shape).any(axis=1)
        return np.union1d(self.citation_indices[is_candidate], np.flatnonzero(self.has_punctuation_variant))

    def find_similar_words(self, min_length: int) -> Iterator[tuple[str, str]]:
        """Yield the pairs of ASCII words of `min_length` or more with one initial, and one edit apart."""
        indices = np.flatnonzero([len(word) >= min_length and word.isascii() for word in self.words])
        indices = indices[_has_shared_hash(self.variant_hashes[indices])]
        variants = pd.DataFrame(
            {"word": indices.repeat(MAX_WORD_LENGTH + 1), "hash": self.variant_hashes[indices].ravel()}
        ).drop_duplicates()
        variants = variants[variants["hash"].duplicated(keep=False)]
        buckets = split_by_key(variants["word"].to_numpy(), variants["hash"].to_numpy())
        pairs = {pair for bucket in buckets for pair in combinations(bucket.tolist(), 2)}
        for left_index, right_index in sorted(pairs):
            left = self.words[left_index]
            right = self.words[right_index]
            if left[0] == right[0] and OSA.distance(left, right) == 1:
                yield left, right

    def find_citations_with(self, words: set[str]) -> IndexArray:
        """Return the citations that contain any of `words`."""
        is_requested = np.array([word in words for word in self.words], dtype=bool)
        return np.unique(self.citation_indices[is_requested[self.word_indices]])


def _hash_deletion_variants(words: list[str]) -> HashArray:
    """Hash each of `words` with each letter deleted in turn, and then whole.

    A hash is the sum of the code points, each times the weight of its position.
    """
    letters = np.array(words, dtype=f"U{MAX_WORD_LENGTH}").view(np.uint32).reshape(-1, MAX_WORD_LENGTH)
    terms = letters * _HASH_WEIGHTS[1:]
    cumulative = np.cumsum(terms, axis=1)
    # The letters after a deleted one move to the previous position.
    shifted_cumulative = np.cumsum(letters * _HASH_WEIGHTS[:-1], axis=1)
    prefix_hashes = cumulative - terms
    suffix_hashes = shifted_cumulative[:, -1:] - shifted_cumulative
    return np.hstack([prefix_hashes + suffix_hashes, cumulative[:, -1:]])


def _has_shared_hash(hashes: HashArray) -> BoolArray:
    """Return a mask of the rows of `hashes` that have a value in common with another row."""
    sorted_hashes = np.sort(hashes, axis=1)
    is_first_in_row = np.ones(hashes.shape, dtype=bool)
    is_first_in_row[:, 1:] = sorted_hashes[:, 1:] != sorted_hashes[:, :-1]
    rows = np.nonzero(is_first_in_row)[0]
    is_repeated = pd.Series(sorted_hashes[is_first_in_row]).duplicated(keep=False).to_numpy()
    is_shared = np.zeros(len(hashes), dtype=bool)
    is_shared[rows[is_repeated]] = True
    return is_shared
