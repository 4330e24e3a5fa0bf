"""Test the comparison of citations and of specimen labels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frpcurate.linkage.citations import (
    MIN_SAME_STUDY_SIMILARITY,
    compute_citation_similarity,
    find_similar_citations,
    normalize_citation,
)
from frpcurate.linkage.labels import compute_label_similarity, normalize_label


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("Doe et al. 2004", "[Doe et al., 2004]"),
        ("Doe and Roe 2004", "J. Doe & R. Roe (2004)[17]"),
        ("Doe, J., and Roe, R. (2004). Shear of beams.", "Doe et al 2004"),
        ("Ibáñez 2018", "IBANEZ\uff082018\uff09"),
        ("Gardener 1968", "Gardner 1968"),
        ("Doe 2004a", "Doe 2004"),
        ("Hallgren", "Hallgren 1996"),
    ],
)
def test_citations_of_one_study_match_across_styles(left, right):
    assert compute_citation_similarity(left, right) >= MIN_SAME_STUDY_SIMILARITY
    assert len(find_similar_citations([left, right, "Poe 1999"])) == 1


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("Doe 2004", "Doe 2005"),
        ("Doe 2004a", "Doe 2004b"),
        ("Li 2004", "Lin 2004"),
        ("Liu LG (2004)", "Liu QZ (2004)"),
        ("Doe and Roe 2004", "Doe and Smith 2004"),
        ("[12]", "[12]"),
        ("", ""),
    ],
)
def test_similar_citations_of_different_studies_do_not_match(left, right):
    assert not compute_citation_similarity(left, right) >= MIN_SAME_STUDY_SIMILARITY


def test_normalization_ignores_case_and_punctuation():
    assert normalize_citation("Doe  and Roe, 2004") == normalize_citation("DOE & ROE (2004)")
    assert normalize_label("B-01") == normalize_label("b 1")


def test_label_digits_compare_exactly():
    assert normalize_label("B1") != normalize_label("B7")
    assert compute_label_similarity("B1", "B7") == 0
    assert compute_label_similarity("B1", "C9") == 0
    assert compute_label_similarity("1-12", "11-2") < 1


def test_blank_label_is_no_evidence():
    assert np.isnan(compute_label_similarity("", ""))
    assert np.isnan(compute_label_similarity("--", "B1"))


@given(st.text(max_size=20), st.text(max_size=20))
def test_similarities_are_symmetric(left, right):
    for compute_similarity in (compute_citation_similarity, compute_label_similarity):
        np.testing.assert_equal(compute_similarity(left, right), compute_similarity(right, left))
