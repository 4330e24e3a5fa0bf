"""A draft follows ordinary edits of its workbook, or the audit fails and names the rule's line."""

from collections import Counter
from random import Random

import pytest

from benchmarks.edited_workbook import COLUMN_EDITS, LAYOUTS, ROW_EDITS
from benchmarks.rule_edits import EDITS, Outcome, run_trials

MIN_FOLLOWED_FRACTION = 0.8


@pytest.mark.parametrize("layout", LAYOUTS)
def test_edited_workbook_gives_true_table_or_names_rule_line(layout, tmp_path):
    random = Random(layout)
    scripts = [[edit] for edit in (*ROW_EDITS, *COLUMN_EDITS)] + [random.choices(EDITS, k=3)]
    outcomes = list(run_trials(layout, scripts, tmp_path, seed=0))
    assert set(outcomes) <= {Outcome.CORRECT, Outcome.REJECTED}
    row_outcomes = Counter(outcomes[: len(ROW_EDITS)])
    assert row_outcomes[Outcome.CORRECT] >= MIN_FOLLOWED_FRACTION * len(ROW_EDITS)
