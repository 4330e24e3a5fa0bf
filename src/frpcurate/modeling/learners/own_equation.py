"""An adapter that makes a user's own equation a learner with no parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from frpcurate.config.expressions import evaluate_expression, find_used_columns
from frpcurate.config.expressions.terms import Term
from frpcurate.config.schema import Schema
from frpcurate.core.arrays import BoolArray, FloatArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.core.precision import RELIABLE_DIGITS
from frpcurate.modeling.dataset import Dataset, evaluate_input
from frpcurate.modeling.formula import expand_derived_inputs, parse_formula
from frpcurate.modeling.learner import Params, TuningMethod
lazy from frpcurate.config.units import get_conversion


@dataclass(frozen=True)
class OwnEquationLearner:
    """Both a learner and its own fitted model: an `expression` in the schema's units."""

    name: str
    expression: str
    settings: Params = frozendict()
    history: Sequence[Params] = ()

    def fit(self, dataset: Dataset, seed: int = 0, tuning: TuningMethod = "grid") -> Self:
        """Return this object, which has nothing to fit."""
        return self

    def save(self, directory: Path) -> None:
        """Write nothing: the schema or the model's record holds the expression."""

    def load(self, directory: Path) -> Self:
        """Return this object, which has no stored state."""
        return self

    def predict(self, dataset: Dataset) -> FloatArray:
        """Evaluate the expression for each row of `dataset`, in the target's unit."""
        values: FloatArray = evaluate_formula(self.expression, dataset).to_numpy(float)
        return values * self._get_conversion_factor(dataset.schema)

    def flags(self, dataset: Dataset) -> Mapping[str, BoolArray]:
        """Return no warnings, since an expression states no limits."""
        return {}

    def build_term(self, schema: Schema) -> Term:
        """Return the expression as a term in the units of `schema`."""
        term = parse_formula(self.expression, schema)
        factor = self._get_conversion_factor(schema)
        return term if factor == 1 else Term("*", (Term.from_number(factor, RELIABLE_DIGITS), term))

    def list_columns(self, schema: Schema) -> list[str]:
        """Return the columns of `schema` that the expression reads, directly or through a derived input."""
        return expand_derived_inputs(parse_formula(self.expression, schema), schema).list_names()

    def _get_conversion_factor(self, schema: Schema) -> float:
        """Return the factor to the target's unit if the expression is one column with a unit, or else 1."""
        term = parse_formula(self.expression, schema)
        column = schema.columns.get(term.text) if term.operator == "name" else None
        target_unit = schema.columns[schema.target].unit
        if not (column and column.unit and target_unit):
            return 1.0
        try:
            return get_conversion(column.unit, target_unit).factor
        except FrpcurateError as error:
            raise FrpcurateError(
                f"Equation {self.name}: {term.text} cannot predict {schema.target}. {error}"
            ) from None


def evaluate_formula(expression: str, dataset: Dataset) -> pd.Series:
    """Return `expression` for each row of `dataset`, whose columns and derived inputs it may read."""
    derived = dataset.schema.model.derived
    used_names = find_used_columns(expression, [*dataset.columns, *derived])
    derived_values = {
        name: evaluate_input(derived[name], dataset.columns) for name in used_names if name in derived
    }
    return evaluate_expression(expression, dataset.columns.assign(**derived_values))
