"""The numerical helpers that several packages share."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from sklearn.linear_model import Ridge

from frpcurate.core.column_regression import ColumnRegression
from frpcurate.core.graph import find_components
from frpcurate.core.missing_values import MISSING_MARKER_PATTERN, MISSING_MARKERS, NO_VALUE_PATTERN
from frpcurate.core.precision import remove_float_noise
from frpcurate.core.serial_numbers import is_counter, is_unordered_serial
from frpcurate.core.typos import Typo, classify_typo
from frpcurate.core.years import YEAR_REGEX, find_years


def test_column_regression_equals_one_ridge_regression_per_column():
    values = np.random.default_rng(0).normal(size=(4, 50)).cumsum(axis=0)
    predictions = ColumnRegression.fit(values, penalty=2 / 50).predict(values)
    for column in range(4):
        features = np.delete(values, column, axis=0).T
        expected = Ridge(alpha=2).fit(features, values[column]).predict(features)
        assert predictions[column] == pytest.approx(expected)


def test_components_are_labeled_by_their_lowest_node():
    assert find_components(6, np.array([5, 3, 2]), np.array([3, 1, 2])).tolist() == [0, 1, 2, 1, 4, 1]
    assert find_components(5, np.array([3, 2]), np.array([1, 4])).tolist() == [0, 1, 2, 1, 2]


def test_year_pattern_and_year_range_agree():
    numbers = np.arange(1000, 3000)
    assert [bool(YEAR_REGEX.search(f"Doe {number}")) for number in numbers] == find_years(numbers).tolist()


def test_float_noise_is_removed_and_nan_is_kept():
    np.testing.assert_array_equal(remove_float_noise(np.array([0.07 * 0.01, np.nan])), [0.0007, np.nan])


def test_serial_numbers_are_detected_in_order_repeated_and_shuffled():
    serial = np.arange(1.0, 31)
    shuffled = np.random.default_rng(0).permutation(serial)
    assert is_counter(serial)
    assert not is_counter(serial.repeat(3))
    assert is_counter(serial.repeat(3), allow_repeats=True)
    assert not is_counter(shuffled)
    assert is_unordered_serial(shuffled)
    assert not is_unordered_serial(shuffled * 10)


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("3790", "3970", Typo.TRANSPOSITION),
        ("4.57", "5.47", Typo.TRANSPOSITION),
        ("45.7", "48.7", Typo.SUBSTITUTION),
        ("45.7", "45.8", Typo.LAST_DIGIT_SUBSTITUTION),
        ("145.7", "45.7", Typo.INSERTION_OR_DELETION),
        ("45.7", "4.57", None),
        ("123", "321", None),
        ("3", "8", None),
    ],
)
def test_typo_classification(left, right, expected):
    assert classify_typo(left, right) is expected


def test_marker_patterns_match_every_marker_in_both_regex_engines():
    markers = [*(marker.upper() for marker in MISSING_MARKERS), "k.A.", "?", "n.d."]
    assert all(re.match(MISSING_MARKER_PATTERN, marker) for marker in markers)
    assert not re.match(MISSING_MARKER_PATTERN, "#N/A")
    matches = pc.match_substring_regex(pa.array([*markers, "#N/A", "Nanni"]), NO_VALUE_PATTERN)
    assert matches.to_pylist() == [True] * (len(markers) + 1) + [False]
