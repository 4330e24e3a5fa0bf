"""Compare the citations and labels of many pairs of rows, once per distinct pair of texts."""

import numpy as np
import pandas as pd
from rapidfuzz import fuzz, process

from frpcurate.core.arrays import FloatArray, IndexArray, ObjectArray
from frpcurate.linkage.citations import compute_citation_similarity, parse_citation
from frpcurate.linkage.labels import compute_label_similarity

# Two spellings of one first author have at least this RapidFuzz token set ratio.
MIN_AUTHOR_TOKEN_SET_RATIO = 65


def _factorize_text_pairs(
    texts: ObjectArray, first: IndexArray, second: IndexArray
) -> tuple[ObjectArray, IndexArray, IndexArray, IndexArray]:
    """Find the distinct pairs of `texts` among the pairs of rows `first` and `second`.

    Returns the distinct texts, the left and the right index into them of each distinct pair, and the
    index of the distinct pair for each pair of rows.
    """
    text_indices, distinct_texts = pd.factorize(texts)
    pair_indices, pair_keys = pd.factorize(text_indices[first] * len(distinct_texts) + text_indices[second])
    left_indices, right_indices = np.divmod(pair_keys, len(distinct_texts))
    return distinct_texts, left_indices, right_indices, pair_indices


def compute_label_similarities(labels: ObjectArray, first: IndexArray, second: IndexArray) -> FloatArray:
    """Return the similarity of `labels` for each pair of rows `first` and `second`."""
    texts, left, right, pair_indices = _factorize_text_pairs(labels, first, second)
    similarities = list(map(compute_label_similarity, texts[left], texts[right], strict=True))
    pair_similarities: FloatArray = np.array(similarities, dtype=float)[pair_indices]
    return pair_similarities


def get_first_author(citation: str) -> str:
    """Return the first author's name in `citation`, or ''."""
    authors = parse_citation(citation).authors
    return " ".join(authors[0]) if authors else ""


def compute_citation_similarities(
    citations: ObjectArray, first: IndexArray, second: IndexArray
) -> FloatArray:
    """Return the similarity of `citations` for each pair of rows `first` and `second`.

    For speed, a pair whose first authors are below `MIN_AUTHOR_TOKEN_SET_RATIO` scores 0.
    """
    texts, left, right, pair_indices = _factorize_text_pairs(citations, first, second)
    authors: ObjectArray = np.array([get_first_author(text) for text in texts], dtype=object)
    left_authors: list[str] = authors[left].tolist()
    right_authors: list[str] = authors[right].tolist()
    author_ratios = process.cpdist(
        left_authors, right_authors, scorer=fuzz.token_set_ratio, score_cutoff=MIN_AUTHOR_TOKEN_SET_RATIO
    )
    similarities: FloatArray = np.zeros(len(left))
    similarities[(authors[left] == "") | (authors[right] == "")] = np.nan
    for index in np.flatnonzero(author_ratios):
        similarities[index] = compute_citation_similarity(texts[left[index]], texts[right[index]])
    return similarities[pair_indices]
