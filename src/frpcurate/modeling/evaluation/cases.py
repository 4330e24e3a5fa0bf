"""The cases that are scored, and the folds that produce their predictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from frpcurate.core.arrays import IndexArray
from frpcurate.modeling.dataset import Dataset

REGIMES = ("random", "grouped", "transfer", "pooled", "control", "holdout")
TWO_SOURCE_REGIMES = ("transfer", "pooled", "control")
# The order of the output tables, with each variant next to its regime.
REGIME_DISPLAY_ORDER = (
    "random",
    "grouped",
    "transfer",
    "transfer-new-studies",
    "pooled",
    "pooled-naive",
    "control",
    "holdout-training",
    "holdout",
    "holdout-repeated",
)
# The values of the `inputs` column: every input, or only those that are known before a test.
ALL_INPUTS = "all"
BEFORE_TEST = "before-test"
# The output columns that identify a case, in the order of the fields of `EvaluationCase`.
CASE_COLUMNS = ["regime", "data", "inputs"]


class EvaluationCase(NamedTuple):
    """A regime or a variant of one, applied to some data with some inputs."""

    regime: str
    data: str
    inputs: str = ALL_INPUTS

    @property
    def is_main(self) -> bool:
        """Whether this is a regime with all inputs, and not a variant."""
        return self.regime in REGIMES and self.inputs == ALL_INPUTS

    @property
    def is_scored(self) -> bool:
        """Whether learners are compared on this case. A repeated holdout is, because one split is noisy."""
        return self.is_main or self.matches_regime("holdout-repeated")

    def matches_regime(self, regime: str) -> bool:
        """Return whether this case is `regime` with all inputs."""
        return self.regime == regime and self.inputs == ALL_INPUTS

    def to_record(self) -> dict[str, str]:
        """Return the case under its output column names."""
        return {"regime": self.regime, "data": self.data, "inputs": self.inputs}


type PredictionsByCase = dict[EvaluationCase, dict[str, pd.DataFrame]]
"""For each case, each learner's held-out predictions of the same rows in the same order."""


@dataclass(frozen=True, eq=False)
class EvaluationFold:
    """One set of training rows, and the test rows of each case that its model serves."""

    number: int
    dataset: Dataset
    train_rows: IndexArray
    test_rows: Mapping[EvaluationCase, IndexArray]
    resampling_groups: IndexArray
    """Each row's group for the bootstrap. It differs from `dataset.group` only for naive pooling."""

    @property
    def first_case(self) -> EvaluationCase:
        """The case that names this fold in messages."""
        return next(iter(self.test_rows))

    def select_training_dataset(self) -> Dataset:
        """Return the training rows that have a response."""
        return self.dataset.take(self.train_rows).select_fittable_rows()
