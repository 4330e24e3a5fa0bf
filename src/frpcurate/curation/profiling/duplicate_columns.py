"""The columns in which the duplicate check compares rows, and the comparison of their values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.profiling.column_kinds import ColumnKind
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.row_indices import sample_rows
from frpcurate.linkage.labels import normalize_label
from frpcurate.linkage.score import FLOAT_MARGIN
from frpcurate.linkage.specimens import encode_keys, encode_numbers, encode_text

if TYPE_CHECKING:
    from frpcurate.curation.profiling.table_profile import TableProfile

type CodeArray = NDArray[np.uint16]

# A schema that covers less than this fraction of the columns does not say which of them identify a test.
MIN_SCHEMA_COVERAGE = 1 / 3
# The most results by which rows are paired. A later one serves the rows that lack the earlier ones.
MAX_RESULT_COUNT = 4
# Values within this relative difference, but beyond rounding, may have been read off a plot or converted.
NEAR_VALUE_TOLERANCE = 0.012
# A number's code is its logarithm in steps of this size, modulo 2**16.
CODE_STEP = 0.001
CODE_TOLERANCE = round(NEAR_VALUE_TOLERANCE / CODE_STEP)
# The code of an empty cell lies at the far end of the range from the code of 1.
MISSING_CODE = 2**15
# The spacing of the codes of texts, which keeps them beyond `CODE_TOLERANCE` of each other.
TEXT_CODE_STEP = 1009
# A column follows from a result if it changes in one direction with it in this fraction of the replicates.
MIN_CONCORDANT_FRACTION = 0.9
CONCORDANCE_SAMPLE_SIZE = 10_000


class ValueComparison(NamedTuple):
    """Masks of the pairs in which both values are present, and in which they differ by each measure."""

    is_compared: BoolArray
    is_unequal: BoolArray
    is_beyond_rounding: BoolArray
    is_far: BoolArray
    """The difference exceeds both rounding and `NEAR_VALUE_TOLERANCE`."""


@dataclass(frozen=True, eq=False)
class DuplicateColumns:
    """The columns that identify a test."""

    numbers: Sequence[ColumnProfile]
    results: Sequence[ColumnProfile]
    """Those of `numbers` that can be the outcome of a test, the most reliable first."""
    declared_results: Sequence[ColumnProfile]
    """Those of `results` that the schema calls results."""
    has_numeric_outcome: bool
    """False if the only declared result is a category, so that every number is an input."""
    measured_inputs: Sequence[ColumnProfile]
    """Those of `numbers` that vary from test to test, but are no outcome."""
    texts: Sequence[FloatArray]
    """For each text column, values that are equal where its texts are, and NaN for an empty cell."""
    categories: Sequence[FloatArray]
    """Those of `texts` that are inputs or results of the test, and no remarks or references."""
    labels: FloatArray
    """Values that are equal where the specimens' normalized labels are, and NaN for no label."""

    @classmethod
    def from_profile(cls, profile: TableProfile) -> Self:
        """Select the columns of `profile`."""
        table = profile.table
        schema = table.schema
        # Apart from results, the columns that a schema omits are mostly the compiler's own conventions.
        is_schema_partial = len(schema.columns) < MIN_SCHEMA_COVERAGE * len(table.origins)
        relevant_names = table.origins if is_schema_partial else schema.columns
        numbers = [
            column
            for column in profile.independent_columns
            if (column.name in relevant_names or column.is_measured)
            and (column.classification.kind is not ColumnKind.COMPUTED or column is profile.target)
        ]
        text_names = [name for name in table.columns if name in relevant_names and not table.is_number(name)]
        code_names = [
            column.name for column in profile.numeric_columns if column.classification.kind is ColumnKind.CODE
        ]
        texts = {name: encode_text(table.frame[name]) for name in [*text_names, *code_names]}
        input_names = set(schema.inputs)
        result_names = set(schema.results)
        measurements = [column for column in numbers if column.is_measured and column is not profile.target]
        # With no target, every column is an input by default, so any measurement may be the result.
        measured_inputs = [column for column in measurements if profile.target and column.name in input_names]
        other_results = [column for column in measurements if column not in measured_inputs]
        other_results.sort(
            key=lambda column: (column.name in result_names, column.change_rate * column.present_count),
            reverse=True,
        )
        results = [profile.target, *other_results] if profile.target else other_results
        return cls(
            numbers=numbers,
            results=results[:MAX_RESULT_COUNT],
            declared_results=[column for column in results if column.name in result_names],
            has_numeric_outcome=not result_names or any(column.name in result_names for column in results),
            measured_inputs=measured_inputs,
            texts=list(texts.values()),
            categories=[
                values for name, values in texts.items() if name in input_names or name in result_names
            ],
            labels=_encode_labels(table.frame["specimen"]),
        )

    @cached_property
    def first_identical_rows(self) -> IndexArray:
        """For each row, the earliest row with the same `numbers` and `texts`, which may be the row itself."""
        values = [*(column.values for column in self.numbers), *self.texts]
        return find_first_occurrences(hash_rows(values, len(self.labels)))

    def find_settings(self, result: ColumnProfile) -> list[ColumnProfile]:
        """Return those of `numbers`, other than `result`, that are nominal values."""
        return [column for column in self.numbers if not column.is_measured and column is not result]

    def find_independent_measurements(self, result: ColumnProfile) -> list[ColumnProfile]:
        """Return the measurements among `numbers` that do not follow from `result`.

        A logarithm, a stress or a ratio to a prediction agrees whenever its result does, and so is no further
        evidence. Among rows with equal settings, it changes in one direction with `result`.
        """
        rows = np.flatnonzero(result.is_observed)
        rows = rows[sample_rows(len(rows), CONCORDANCE_SAMPLE_SIZE)]
        settings = [column.values[rows] for column in self.find_settings(result)]
        setting_hashes = hash_rows(settings, len(rows))
        order = np.lexsort((result.values[rows], setting_hashes))
        rows = rows[order]
        is_replicate = (np.diff(setting_hashes[order]) == 0) & (np.diff(result.values[rows]) > 0)

        def follows_from_result(column: ColumnProfile) -> bool:
            changes = np.diff(column.values[rows])[is_replicate]
            compared_count = np.count_nonzero(np.isfinite(changes))
            concordant_count = max(np.count_nonzero(changes > 0), np.count_nonzero(changes < 0))
            return bool(compared_count and concordant_count >= MIN_CONCORDANT_FRACTION * compared_count)

        measurements = [column for column in self.numbers if column.is_measured and column is not result]
        # Beside typed measurements, those with excess digits were computed or imputed from them.
        typed = [column for column in measurements if not column.classification.has_excess_digits]
        return [column for column in typed or measurements if not follows_from_result(column)]


def _encode_labels(labels: pd.Series) -> FloatArray:
    label_indices, distinct_labels = pd.factorize(labels)
    codes = encode_keys([normalize_label(str(label)) for label in distinct_labels.tolist()])
    # A missing label has index -1, which selects the appended NaN.
    return np.asarray(np.append(codes, np.nan)[label_indices])


def find_first_occurrences(keys: NDArray[np.uint64]) -> IndexArray:
    """Return, for each of `keys`, the index at which that key first occurs."""
    # Keys are numbered in order of first occurrence, so the running maximum rises at each new one.
    key_indices = pd.factorize(keys)[0]
    increments = np.diff(np.maximum.accumulate(key_indices), prepend=-1)
    first_indices = np.flatnonzero(increments)
    return np.asarray(first_indices[key_indices])


def hash_rows(columns: Sequence[FloatArray], row_count: int) -> NDArray[np.uint64]:
    """Return a hash of each of the `row_count` rows of `columns`."""
    hashes = np.zeros(row_count, dtype=np.uint64)
    for values in columns:
        # The sum turns -0.0 into 0.0, and the replacement gives every NaN the same bits.
        bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
        hashes = pd.util.hash_array(hashes ^ bits)
    return hashes


def encode_columns(
    numbers: Sequence[ColumnProfile], texts: Sequence[FloatArray], row_count: int
) -> CodeArray:
    """Return codes of shape (columns, `row_count`), which are within `CODE_TOLERANCE` where values agree."""
    codes = np.empty((len(numbers) + len(texts), row_count), dtype=np.uint16)
    for index, column in enumerate(numbers):
        codes[index] = _convert_to_codes(encode_numbers(column.values) / CODE_STEP)
    for index, values in enumerate(texts, len(numbers)):
        codes[index] = _convert_to_codes(values * TEXT_CODE_STEP)
    return codes


def _convert_to_codes(values: FloatArray) -> CodeArray:
    integers = np.where(np.isnan(values), MISSING_CODE, np.rint(values)).astype(np.int64)
    return integers.astype(np.uint16)


def compare_values(column: ColumnProfile, first: IndexArray, second: IndexArray) -> ValueComparison:
    """Compare `column` in the rows `first` and `second`."""
    difference = np.abs(column.values[first] - column.values[second])
    is_unequal = difference > 0
    rounding_error = np.maximum(
        column.compute_rounding_error(first[is_unequal]), column.compute_rounding_error(second[is_unequal])
    )
    is_beyond_rounding = is_unequal.copy()
    is_beyond_rounding[is_unequal] = difference[is_unequal] > FLOAT_MARGIN * rounding_error
    is_far = is_beyond_rounding & (difference > NEAR_VALUE_TOLERANCE * np.abs(column.values[first]))
    return ValueComparison(np.isfinite(difference), is_unequal, is_beyond_rounding, is_far)
