"""Find initial matches by blocking, before any column is aligned. Only some of them need to be right."""

import numpy as np
import pandas as pd

from frpcurate.comparison.source import ComparisonSource
from frpcurate.comparison.unit_factors import get_base_unit_factor
from frpcurate.linkage.blocking import block_on_rare_keys, select_best_pairs
from frpcurate.linkage.citations import compute_citation_similarity
from frpcurate.linkage.labels import build_label_key
from frpcurate.linkage.name_similarity import get_first_author

MAX_INITIAL_MATCH_COUNT = 600
# Two rows are an initial match if they have at least this many mantissas in common.
MIN_SHARED_MANTISSA_COUNT = 3
# The width of a mantissa bin in decades: about one part in a thousand.
MANTISSA_BIN_WIDTH = 0.0004
MANTISSA_BIN_COUNT = round(1 / MANTISSA_BIN_WIDTH)


def _build_label_keys(names: pd.DataFrame) -> pd.DataFrame:
    """Return the label of each labeled row of `names`, alone and with its first author, as blocking keys."""
    labels = names.specimen.map(build_label_key).astype("str")
    keys = pd.concat([labels, labels + " " + names.study.map(get_first_author).astype("str")])
    return pd.DataFrame({"row_index": keys.index, "key": keys.to_numpy()})[np.tile(labels != "", 2)]


def _build_mantissa_keys(source: ComparisonSource, use_units: bool) -> pd.DataFrame:
    """Return the binned mantissa of each non-zero number of `source`, as blocking keys.

    With `use_units`, the numbers are first converted from their stated units to metric ones.
    """
    magnitudes = np.abs(source.frame[list(source.number_columns)].to_numpy(dtype=float))
    if use_units:
        magnitudes *= [get_base_unit_factor(source.units.get(name)) for name in source.number_columns]
    rows, columns = np.nonzero(np.isfinite(magnitudes) & (magnitudes > 0))
    bins = np.rint(np.log10(magnitudes[rows, columns]) / MANTISSA_BIN_WIDTH).astype(int)
    return pd.DataFrame({"row_index": rows, "key": bins % MANTISSA_BIN_COUNT}).drop_duplicates()


def match_by_label(a_names: pd.DataFrame, b_names: pd.DataFrame) -> pd.DataFrame:
    """Pair the rows of `a_names` and `b_names` with one label, unless their citations share no author."""
    pairs = block_on_rare_keys(_build_label_keys(a_names), _build_label_keys(b_names))
    studies = pd.MultiIndex.from_arrays([a_names.study.take(pairs.a), b_names.study.take(pairs.b)])
    study_pair_indices, study_pairs = studies.factorize()
    study_similarities = [compute_citation_similarity(*study_pair) for study_pair in study_pairs]
    similarities = np.array(study_similarities, dtype=float)[study_pair_indices]
    pairs = pairs.assign(weight=pairs.weight + np.nan_to_num(similarities))
    return select_best_pairs(pairs[similarities != 0], MAX_INITIAL_MATCH_COUNT)


def match_by_mantissas(a: ComparisonSource, b: ComparisonSource, *, use_units: bool) -> pd.DataFrame:
    """Pair the rows of `a` and `b` that share several rare numbers, in any column and power of ten.

    The numbers are compared as typed or, with `use_units`, after conversion from their stated units.
    """
    a_keys = _build_mantissa_keys(a, use_units)
    b_keys = _build_mantissa_keys(b, use_units)
    pairs = block_on_rare_keys(a_keys, b_keys, MIN_SHARED_MANTISSA_COUNT)
    return select_best_pairs(pairs, MAX_INITIAL_MATCH_COUNT)
