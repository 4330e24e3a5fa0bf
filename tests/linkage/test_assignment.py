"""Test the one-to-one assignment of scored pairs."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from frpcurate.linkage.assignment import assign_optimally


@given(st.integers(0, 1000))
def test_assignment_is_optimal_and_one_to_one(seed):
    gains = np.random.default_rng(seed).integers(-6, 9, (6, 7)).astype(float)
    first, second = np.indices(gains.shape).reshape(2, -1)
    is_assigned = assign_optimally(first, second + len(gains), gains.ravel())
    positive_gains = np.maximum(gains, 0)
    expected_total = positive_gains[linear_sum_assignment(positive_gains, maximize=True)].sum()
    assert gains.ravel()[is_assigned].sum() == expected_total
    assert len(set(first[is_assigned])) == len(set(second[is_assigned])) == is_assigned.sum()
