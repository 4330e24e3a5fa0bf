"""Shorten the hyperparameter searches, for tests that do not depend on their length."""

from frpcurate.modeling.learners.boosting import XGBoostSpec
from frpcurate.modeling.learners.forests import RandomForestSpec
from frpcurate.modeling.learners.mlp import MlpSpec

ROUND_COUNT_DIVISOR = 10


def shorten_grids(monkeypatch):
    """Divide the numbers of trees and epochs in the grids by `ROUND_COUNT_DIVISOR`."""
    for spec_type in (XGBoostSpec, RandomForestSpec, MlpSpec):

        def get_short_grid(self, y, get_full_grid=spec_type.get_grid):
            grid = get_full_grid(self, y)
            round_counts = [count // ROUND_COUNT_DIVISOR for count in grid[self.warm_start_param]]
            return grid | {self.warm_start_param: round_counts}

        monkeypatch.setattr(spec_type, "get_grid", get_short_grid)
