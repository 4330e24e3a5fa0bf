"""Encode two tables as one, and generate the candidate pairs between them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from frpcurate.core.arrays import FloatArray, IndexArray, ObjectArray
from frpcurate.linkage.blocking import block_on_rare_keys
from frpcurate.linkage.citations import MIN_SAME_STUDY_SIMILARITY, parse_citation
from frpcurate.linkage.labels import SAME_LABEL_SIMILARITY, build_label_key
from frpcurate.linkage.name_similarity import (
    compute_citation_similarities,
    compute_label_similarities,
    get_first_author,
)
from frpcurate.linkage.neighbors import NearestNeighbors, deduplicate_pairs, find_nearest_neighbors
from frpcurate.linkage.score import NEIGHBOR_COUNT, Neighborhoods, build_neighborhoods
from frpcurate.linkage.specimens import EncodedTable, compute_term_frequencies, encode_keys, encode_table

# The study and the label follow the value columns.
STUDY_COLUMN = -2
LABEL_COLUMN = -1
# NumPy releases the GIL. No result depends on this number.
THREAD_COUNT = 4

# The neighbor search compares about this many pairs in all, within the bounds per row below.
TARGET_COMPARISON_COUNT = 1_200_000
MIN_CANDIDATES_PER_ROW = 32
MAX_CANDIDATES_PER_ROW = 256
# A row keeps at most this many pairs, which exceed both this similarity and this fraction of its best.
MAX_PAIRS_PER_ROW = 8
MIN_PAIR_SIMILARITY = 0.25
MIN_FRACTION_OF_BEST_SIMILARITY = 0.5
# Blocking on labels adds at most this many pairs per row of both tables.
MAX_LABEL_PAIRS_PER_ROW = 2

# Names get the comparison level of numbers with these relative differences.
SIMILAR_NAME_DIFFERENCE = 0.03
DIFFERENT_NAME_DIFFERENCE = 1.0
# Citations with one first author, and labels of which one contains the other, are at least this similar.
MIN_SIMILAR_NAME_SIMILARITY = 0.25


@dataclass(frozen=True)
class CandidatePairs:
    """Pairs of a row `first` of table A and a row `second` of table B.

    `log_ratios` and the relative `rounding_errors` have shape (columns, pairs).
    """

    first: IndexArray
    second: IndexArray
    log_ratios: FloatArray
    rounding_errors: FloatArray
    study_similarities: FloatArray
    label_similarities: FloatArray

    def __len__(self) -> int:
        return len(self.first)

    def take(self, indices: IndexArray) -> CandidatePairs:
        """Return the pairs at `indices`."""
        return CandidatePairs(
            self.first[indices],
            self.second[indices],
            self.log_ratios.take(indices, axis=1),
            self.rounding_errors.take(indices, axis=1),
            self.study_similarities[indices],
            self.label_similarities[indices],
        )


@dataclass(frozen=True)
class CombinedTable:
    """The rows of both tables, in content order.

    The 2-D arrays have shape (columns, rows), and end with `STUDY_COLUMN` and `LABEL_COLUMN`.
    `source_indices` holds each row's index in A followed by B, and A has `a_row_count` rows.
    `author_frequencies` is the term frequency of each row's first author. `variants` are equal for
    the rows of one table that agree in the columns that are not compared.
    """

    log_values: FloatArray
    term_frequencies: FloatArray
    author_frequencies: FloatArray
    labels: ObjectArray
    variants: FloatArray
    source_indices: IndexArray
    a_row_count: int
    neighborhoods: Neighborhoods

    def __len__(self) -> int:
        return len(self.source_indices)

    def get_source_rows(self, pairs: CandidatePairs) -> tuple[IndexArray, IndexArray]:
        """Return the row indices of `pairs` in the original frames A and B."""
        return self.source_indices[pairs.first], self.source_indices[pairs.second] - self.a_row_count


def _build_study_key(text: str) -> str:
    """Return the first author and the year of the citation `text`, or `text` if it has no author."""
    citation = parse_citation(text)
    return f"{citation.authors[0]}{citation.year}" if citation.authors else text


def _encode_names(texts: ObjectArray, build_key: Callable[[str], str]) -> FloatArray:
    """Return codes that are equal where `build_key` gives `texts` the same key."""
    text_indices, distinct_texts = pd.factorize(texts)
    codes: FloatArray = encode_keys([build_key(text) for text in distinct_texts])[text_indices]
    return codes


def _convert_to_differences(similarities: FloatArray, min_same_similarity: float) -> FloatArray:
    """Map name `similarities` to relative differences: 0 from `min_same_similarity`, and NaN for NaN."""
    differences: FloatArray = np.select(
        [similarities >= min_same_similarity, similarities >= MIN_SIMILAR_NAME_SIMILARITY, similarities >= 0],
        [0, SIMILAR_NAME_DIFFERENCE, DIFFERENT_NAME_DIFFERENCE],
        np.nan,
    )
    return differences


def _build_table_neighborhoods(
    log_values: FloatArray,
    term_frequencies: FloatArray,
    rows_by_table: Sequence[IndexArray],
    candidate_count: int,
) -> Neighborhoods:
    """Find each row's neighbors within its own element of `rows_by_table`, ignoring labels."""
    column_count, row_count = log_values.shape
    indices = np.zeros((row_count, NEIGHBOR_COUNT), np.intp)
    similarities: FloatArray = np.zeros((row_count, NEIGHBOR_COUNT), np.float32)
    for rows in rows_by_table:
        neighbors = find_nearest_neighbors(
            log_values[:LABEL_COLUMN],
            term_frequencies[:LABEL_COLUMN],
            rows,
            rows,
            NEIGHBOR_COUNT,
            candidate_count,
        )
        slot_count = neighbors.indices.shape[1]
        indices[rows, :slot_count] = neighbors.indices
        similarities[rows, :slot_count] = neighbors.similarities
    value_columns = range(column_count)[:STUDY_COLUMN]
    return build_neighborhoods(log_values, NearestNeighbors(indices, similarities), value_columns)


def _find_similar_pairs(
    log_values: FloatArray,
    term_frequencies: FloatArray,
    query_rows: IndexArray,
    reference_rows: IndexArray,
    candidate_count: int,
) -> IndexArray:
    """Pair each of `query_rows` with its most similar `reference_rows`, as an array of shape (2, pairs)."""
    neighbors = find_nearest_neighbors(
        log_values, term_frequencies, query_rows, reference_rows, MAX_PAIRS_PER_ROW, candidate_count
    )
    best_similarities = neighbors.similarities[:, :1]
    thresholds = np.maximum(MIN_PAIR_SIMILARITY, MIN_FRACTION_OF_BEST_SIMILARITY * best_similarities)
    query_indices, slots = np.nonzero(neighbors.similarities > thresholds)
    return np.array([query_rows[query_indices], neighbors.indices[query_indices, slots]])


def _find_same_label_pairs(
    label_codes: FloatArray, author_codes: FloatArray, a_rows: IndexArray, b_rows: IndexArray
) -> IndexArray:
    """Pair the `a_rows` and `b_rows` with one rare label, or one label and author, in shape (2, pairs)."""
    # A key is a label's code plus a multiple of its author's, which is 0 for the key of the label alone.
    stride = np.nanmax(label_codes, initial=0) + 1
    keys = pd.DataFrame(
        {
            "row_index": np.tile(np.arange(len(label_codes)), 2),
            "key": np.concatenate([label_codes, label_codes + stride * author_codes]),
        }
    ).dropna()
    is_in_a = np.isin(keys.row_index, a_rows)
    max_pair_count = MAX_LABEL_PAIRS_PER_ROW * (len(a_rows) + len(b_rows))
    pairs = block_on_rare_keys(keys[is_in_a], keys[~is_in_a], max_pair_count=max_pair_count)
    row_pairs: IndexArray = pairs[["a", "b"]].to_numpy(np.intp).T
    return row_pairs


def _compare_pairs(table: EncodedTable, first: IndexArray, second: IndexArray) -> CandidatePairs:
    """Compare the values, studies and labels of the rows `first` and `second` of `table`."""
    study_similarities = compute_citation_similarities(table.studies, first, second)
    label_similarities = compute_label_similarities(table.labels, first, second)
    log_ratios: FloatArray = np.vstack(
        [
            table.log_values.take(first, axis=1) - table.log_values.take(second, axis=1),
            _convert_to_differences(study_similarities, MIN_SAME_STUDY_SIMILARITY),
            _convert_to_differences(label_similarities, SAME_LABEL_SIMILARITY),
        ],
        dtype=np.float32,
    )
    rounding_errors = np.zeros_like(log_ratios)
    rounding_errors[:STUDY_COLUMN] = np.maximum(
        table.rounding_errors.take(first, axis=1), table.rounding_errors.take(second, axis=1)
    )
    return CandidatePairs(first, second, log_ratios, rounding_errors, study_similarities, label_similarities)


def generate_candidate_pairs(
    a: pd.DataFrame,
    b: pd.DataFrame,
    columns: Sequence[str],
    rounding_errors: FloatArray | None,
    required_pairs: IndexArray,
) -> tuple[CombinedTable, CandidatePairs]:
    """Encode `columns` of `a` and `b` as one table, and return it with the pairs to score.

    `rounding_errors` is as for `encode_table`. `required_pairs` (pairs, 2) holds row indices of `a`
    and `b` that are candidates whatever their similarity.
    """
    stacked = pd.concat([a, b], ignore_index=True)
    table = encode_table(stacked, columns, rounding_errors)
    a_rows = np.flatnonzero(table.source_indices < len(a))
    b_rows = np.flatnonzero(table.source_indices >= len(a))
    study_codes = _encode_names(table.studies, _build_study_key)
    label_codes = _encode_names(table.labels, build_label_key)
    author_codes = _encode_names(table.studies, get_first_author)
    name_codes: FloatArray = np.array([study_codes, label_codes], dtype=np.float32)
    log_values = np.vstack([table.log_values, name_codes])
    term_frequencies = np.vstack([table.term_frequencies, compute_term_frequencies(name_codes)])
    candidate_count = int(
        np.clip(TARGET_COMPARISON_COUNT // len(table), MIN_CANDIDATES_PER_ROW, MAX_CANDIDATES_PER_ROW)
    )
    with ThreadPoolExecutor(THREAD_COUNT) as executor:
        neighborhoods = executor.submit(
            _build_table_neighborhoods, log_values, term_frequencies, (a_rows, b_rows), candidate_count // 2
        )
        search = partial(_find_similar_pairs, log_values, term_frequencies, candidate_count=candidate_count)
        a_to_b = executor.submit(search, a_rows, b_rows)
        b_to_a = executor.submit(search, b_rows, a_rows)
    encoded_indices = np.argsort(table.source_indices)
    required_rows = encoded_indices[required_pairs + np.array([0, len(a)])].T
    same_label_rows = _find_same_label_pairs(label_codes, author_codes, a_rows, b_rows)
    row_pairs = np.hstack([a_to_b.result(), b_to_a.result()[::-1], same_label_rows, required_rows])
    first, second = deduplicate_pairs(*row_pairs)
    combined = CombinedTable(
        log_values=log_values,
        term_frequencies=term_frequencies,
        author_frequencies=compute_term_frequencies(author_codes[None])[0],
        labels=table.labels,
        variants=stacked.reindex(columns=["variant"]).variant.to_numpy(dtype=float)[table.source_indices],
        source_indices=table.source_indices,
        a_row_count=len(a),
        neighborhoods=neighborhoods.result(),
    )
    return combined, _compare_pairs(table, first, second)
