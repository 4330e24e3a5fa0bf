"""Recognize a column that a formula computed from the inputs, and that therefore is no test result."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from frpcurate.curation.leakage.detection import find_leaks, has_outcome_name
from frpcurate.curation.leakage.forms import LOG
from frpcurate.curation.leakage.search import compute_log_correlation
from frpcurate.curation.leakage.variables import Variable

# A prediction's median ratio to the measurement is within this factor, and their logs correlate this much.
MAX_PREDICTION_FACTOR = 5.0
MIN_PREDICTION_CORRELATION = 0.3
# Replicates are evidence if the measurement differs within at least this many sets of them.
MIN_REPLICATE_SETS = 4
# A computed column may vary in this fraction of those sets, through transcription errors.
MAX_VARYING_SET_FRACTION = 0.1

# Design codes in capitals, which may follow a symbol directly, as in `VACI`; then whole words in any case.
PREDICTION_HEADER = re.compile(
    r"(?:ACI|AASHTO|AISC|CSA|JSCE|CNR|NZS|CSCT|MCFT|FE[AM]|EC ?[2-8]|MC ?(?:90|10|20[12]0))(?![A-Za-z])"
    r"|(?<![A-Z])(?:EN ?199\d|(?:GB|BS|AS|DIN) ?\d{4})"
    r"|(?i:predict|pred\b|calculat|calc\b|theor|euro ?code|model ?code|analytical|simulated|berechn"
    r"|(?<![a-z])(?:aci|ec2|fib|csa|pred|calc|cal|eqn?\.? ?\(?\d+)(?![a-z]))|计算|計算|预测|规范"
)
# These also describe honest inputs, such as a nominal diameter, so they count only for a force or a moment.
CAPACITY_HEADER = re.compile(
    r"(?i:nominal|design|model|code|estimat|formula|proposed)|^[VMNPF]_?(?:n|R[dk])\b"
)


def has_prediction_header(header: str, *, is_force: bool) -> bool:
    """Return whether `header` names a design code or a calculation as the origin of its values."""
    return bool(PREDICTION_HEADER.search(header) or (is_force and CAPACITY_HEADER.search(header)))


def is_comparable(left: Variable, right: Variable) -> bool:
    """Return whether `left` and `right` could be a prediction and a measurement of one quantity."""
    if left.unit != right.unit or compute_log_correlation(left, right) < MIN_PREDICTION_CORRELATION:
        return False
    log_ratio = np.nanmedian(LOG.apply(left.values) - LOG.apply(right.values))
    return bool(abs(log_ratio) <= np.log(MAX_PREDICTION_FACTOR))


def find_prediction_evidence(column: Variable, measured: Variable, others: Sequence[Variable]) -> str | None:
    """Return the evidence that `column` is a computed prediction of `measured`, or None if there is none.

    `others` are the table's remaining columns. Those that follow from `measured`, that resemble it or
    that are named like an outcome are no inputs, so a relation to them is no evidence.
    """
    if not is_comparable(column, measured):
        return None
    inputs = [
        other for other in others if not (has_outcome_name(other.name) or is_comparable(other, measured))
    ]
    derived_names = {leak.column for leak in find_leaks(measured, [column, *inputs])}
    if column.name in derived_names:
        return None
    inputs = [other for other in inputs if other.name not in derived_names]
    for leak in find_leaks(column, inputs):
        if not leak.is_outcome:
            return leak.evidence
    if inputs and _is_constant_within_replicates(column, measured, inputs):
        return f"{column.name} is the same for specimens with the same inputs, whereas {measured.name} varies"
    return None


def _is_constant_within_replicates(column: Variable, measured: Variable, inputs: Sequence[Variable]) -> bool:
    """Return whether `column` is constant in the sets of identical `inputs` where `measured` varies."""
    results = pd.DataFrame({"column": column.values, "measured": measured.values})
    keys = pd.util.hash_pandas_object(
        pd.DataFrame(np.column_stack([each.values for each in inputs])), index=False
    )
    value_counts = results.dropna().groupby(keys).nunique()
    is_varying = value_counts.loc[value_counts["measured"] > 1, "column"] > 1
    return len(is_varying) >= MIN_REPLICATE_SETS and bool(is_varying.mean() <= MAX_VARYING_SET_FRACTION)
