"""Match the user's own tests to the rows whose predictions they update."""

from dataclasses import replace

import numpy as np
import pandas as pd

from frpcurate.api.specimens import format_row_location, list_row_errors
from frpcurate.core.arrays import IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.prediction_input import (
    PredictionInput,
)
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.model import MAX_PLAUSIBLE_Z_SCORE, CalibratedModel


def match_own_tests(
    model: CalibratedModel, tests: PredictionInput, rows: PredictionInput
) -> tuple[Dataset, IndexArray, list[str]]:
    """Group the valid `tests` by study, and match each of `rows` to a group.

    Return the valid tests, the group index of each row (-1 if there is none), and notes for the user.
    """
    valid_indices = np.flatnonzero(tests.row_errors == "")
    if not len(valid_indices):
        raise FrpcurateError(f"No own test can be used. {list_row_errors(tests)[0]}")
    test_studies, row_studies = _compute_study_keys(tests, rows)
    test_groups, study_keys = pd.factorize(test_studies.iloc[valid_indices])
    dataset = Dataset.from_frame(tests.frame.iloc[valid_indices], model.dataset.schema)
    dataset = replace(dataset, group=test_groups)
    row_groups = study_keys.get_indexer(row_studies)

    notes = []
    if unmatched_count := (row_groups < 0).sum():
        notes.append(
            f"{unmatched_count:,} of {len(row_studies):,} rows have no own "
            "test of their study, and keep the prediction interval of a new study."
        )
    z_scores = model.compute_standardized_errors(dataset)[1]
    for row_index, z_score in zip(valid_indices.tolist(), z_scores, strict=True):
        if np.isnan(z_score):
            location = format_row_location(tests, row_index)
            notes.append(f"{location} was not used: it or its prediction has no logarithm.")
        elif abs(z_score) > MAX_PLAUSIBLE_Z_SCORE:
            notes.append(
                f"{format_row_location(tests, row_index)} is {abs(z_score):.0f} standard deviations "
                "from its prediction. It was used; check its values and units."
            )
    return dataset, row_groups, notes


def _compute_study_keys(tests: PredictionInput, rows: PredictionInput) -> tuple[pd.Series, pd.Series]:
    """Return the normalized study names of `tests` and `rows`, all empty if either has no names."""
    test_studies = _normalize_study_names(tests)
    row_studies = _normalize_study_names(rows)
    if (test_studies != "").any() and (row_studies != "").any():
        return test_studies, row_studies
    for named, studies, unnamed in ((tests, test_studies, rows), (rows, row_studies, tests)):
        if studies.nunique() > 1:
            raise FrpcurateError(
                f"{named.name} has {studies.nunique()} studies and {unnamed.name} names none, so it is "
                "not clear which tests inform which rows. Give both a `study` column, or neither."
            )
    return pd.Series("", index=test_studies.index), pd.Series("", index=row_studies.index)


def _normalize_study_names(rows: PredictionInput) -> pd.Series:
    return rows.frame["study"].fillna("").str.casefold().str.replace(r"\s+", "", regex=True)
