"""Rows that repeat an earlier row: matches that chance does not explain, and whose values fit one test."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.profiling.duplicate_columns import DuplicateColumns
from frpcurate.curation.profiling.duplicate_evidence import MAX_LIKELY_RATE, MatchEvidence
from frpcurate.curation.profiling.duplicate_matches import search_matches
from frpcurate.curation.profiling.labeled_duplicates import find_labeled_duplicates
from frpcurate.curation.profiling.study_index import StudyIndex

if TYPE_CHECKING:
    from frpcurate.curation.profiling.table_profile import TableProfile

# A suspected pair of rows, while the best of each later row is being selected.
PAIR_DTYPE = np.dtype(
    [("earlier", np.intp), ("later", np.intp), ("distance", np.intp), ("rate", float), ("is_likely", bool)]
)


@dataclass(frozen=True, eq=False)
class SuspectedDuplicates:
    """For each suspected row in `later`, the row in `earlier` that it most likely repeats."""

    earlier: IndexArray
    later: IndexArray
    false_discovery_rates: FloatArray
    is_likely: BoolArray
    """A mask of the pairs that get a warning. The others are only possible duplicates."""


def find_duplicates(profile: TableProfile) -> SuspectedDuplicates:
    """Find the rows of `profile` that may repeat an earlier row."""
    columns = DuplicateColumns.from_profile(profile)
    pairs = np.concatenate([np.zeros(0, dtype=PAIR_DTYPE), *_find_suspected_pairs(columns, profile.studies)])
    # Likely pairs are equally certain, so the most similar and then the earliest row is the original.
    rates = np.maximum(pairs["rate"], MAX_LIKELY_RATE)
    pairs = pairs[
        np.lexsort((pairs["earlier"], pairs["distance"], rates, ~pairs["is_likely"], pairs["later"]))
    ]
    best = pairs[np.diff(pairs["later"], prepend=-1) > 0]
    return SuspectedDuplicates(best["earlier"], best["later"], best["rate"], best["is_likely"])


def _find_suspected_pairs(columns: DuplicateColumns, studies: StudyIndex) -> Iterator[NDArray[np.void]]:
    """Yield arrays of `PAIR_DTYPE`: the pairs by each of the results in `columns`, and by the labels."""
    has_earlier_result = np.zeros(len(studies.indices), dtype=bool)
    for result_index, result in enumerate(columns.results):
        if (result.is_observed & ~has_earlier_result).any():
            search = search_matches(columns, result_index, studies)
            matches = search.matches
            evidence = MatchEvidence(search, columns, studies.is_from_source)
            pairs: NDArray[np.void] = np.rec.fromarrays(
                [
                    matches.first,
                    matches.second,
                    matches.distances,
                    evidence.rates.false_discovery_rates,
                    evidence.find_likely_duplicates(),
                ],
                dtype=PAIR_DTYPE,
            )
            yield pairs[evidence.find_possible_duplicates()]
        has_earlier_result |= result.is_observed

    if columns.results and columns.has_numeric_outcome:
        # Inferred studies may separate the two entries of one specimen.
        study_indices = studies.indices if studies.is_from_source else np.zeros_like(studies.indices)
        earlier, later = find_labeled_duplicates(columns, study_indices)
        pairs = np.zeros(len(later), dtype=PAIR_DTYPE)
        pairs["earlier"] = earlier
        pairs["later"] = later
        pairs["is_likely"] = True
        yield pairs
