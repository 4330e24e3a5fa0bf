"""A declared input whose classes were cut from the target."""

import pandas as pd
import pytest

import frpcurate as fc
from tests.curation.leakage.test_target_leakage import certify_joists, create_joists


@pytest.mark.parametrize(
    ("labels", "definition"), [(["low", "mid", "high"], "{levels: [low, mid, high]}"), ([1, 2, 3], "{}")]
)
def test_class_cut_from_the_target_is_refused(tmp_path, labels, definition):
    joists = create_joists()
    joists["extra"] = pd.qcut(joists["load"], 3, labels=labels).tolist()
    with pytest.raises(fc.FrpcurateError, match=r"classes of extra are intervals of load.*`role: other`"):
        fc.evaluate(certify_joists(joists, tmp_path, definition), learners="ridge")


def test_class_cut_from_an_input_is_accepted(tmp_path):
    joists = create_joists()
    joists["extra"] = pd.qcut(joists["depth"], 2, labels=["shallow", "deep"]).tolist()
    data = certify_joists(joists, tmp_path, "{levels: [shallow, deep]}")
    assert len(fc.evaluate(data, learners="ridge", regimes="grouped", folds=2, jobs=1).predictions) == 60
