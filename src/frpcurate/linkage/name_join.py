"""Join the rows that have an author and a label in common, where the match score leaves them unmatched."""

import numpy as np
import pandas as pd

from frpcurate.linkage.candidates import (
    MIN_SIMILAR_NAME_SIMILARITY,
    STUDY_COLUMN,
    CandidatePairs,
    CombinedTable,
)
from frpcurate.linkage.citations import MIN_SAME_STUDY_SIMILARITY
from frpcurate.linkage.labels import SAME_LABEL_SIMILARITY

# A joined pair that the match score rejects is right this often, relative to all joined pairs.
UNCONFIRMED_PRECISION_RATIO = 0.85
# A pair's values are consistent unless more than this fraction of them differ by more than this log ratio.
MAX_DIFFERING_FRACTION = 0.25
MAX_CONSISTENT_LOG_RATIO = 0.06


def _select_unique_pairs(joined: pd.DataFrame) -> pd.DataFrame:
    """Return the `joined` pairs of which neither row is in another."""
    return joined[~joined.a.duplicated(keep=False) & ~joined.b.duplicated(keep=False)]


def join_unmatched_rows(table: CombinedTable, pairs: CandidatePairs, matches: pd.DataFrame) -> pd.DataFrame:
    """Return the `pairs` with a first author and a label in common whose rows are in none of `matches`.

    A row with several such pairs is left out, and so is a pair whose citations and values both differ.
    The result has `a`, `b`, the similarities of the names, and a `probability` that follows from the
    fraction of all joined pairs that are among `matches` or have consistent values.
    """
    is_same_author = pairs.study_similarities >= MIN_SIMILAR_NAME_SIMILARITY
    pairs = pairs.take(np.flatnonzero(is_same_author & (pairs.label_similarities == SAME_LABEL_SIMILARITY)))
    a_rows, b_rows = table.get_source_rows(pairs)
    differences = np.abs(pairs.log_ratios[:STUDY_COLUMN])
    differing_counts = (differences > MAX_CONSISTENT_LOG_RATIO).sum(axis=0)
    is_consistent = differing_counts <= MAX_DIFFERING_FRACTION * np.isfinite(differences).sum(axis=0)
    candidates = pd.DataFrame(
        {
            "a": a_rows,
            "b": b_rows,
            "study_similarity": pairs.study_similarities,
            "label_similarity": pairs.label_similarities,
        }
    )
    is_same_study = pairs.study_similarities >= MIN_SAME_STUDY_SIMILARITY
    by_author = _select_unique_pairs(candidates)
    joined = pd.concat(
        [_select_unique_pairs(candidates[is_same_study]), by_author[~is_same_study[by_author.index]]]
    )
    is_matched = np.isin(joined.a * len(table) + joined.b, matches.a * len(table) + matches.b)
    # Laplace's rule of succession.
    precision = (np.count_nonzero(is_matched | is_consistent[joined.index]) + 1) / (len(joined) + 2)
    is_unmatched = ~np.isin(joined.a, matches.a) & ~np.isin(joined.b, matches.b)
    is_plausible = (is_same_study | is_consistent)[joined.index]
    return joined[is_unmatched & is_plausible].assign(probability=UNCONFIRMED_PRECISION_RATIO * precision)
