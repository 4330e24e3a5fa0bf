"""An adapter that makes a design equation a learner with no parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from frpcurate.core.arrays import BoolArray, FloatArray
from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.equations import EQUATIONS
from frpcurate.equations.capacity import Capacity
from frpcurate.equations.registry import Equation
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.learner import Params, TuningMethod
lazy from frpcurate.config.units import get_conversion


@dataclass(frozen=True)
class EquationLearner:
    """Both a learner and its own fitted model. The schema maps each argument to a column or an expression."""

    name: str
    settings: Params = frozendict()
    history: Sequence[Params] = ()

    def fit(self, dataset: Dataset, seed: int = 0, tuning: TuningMethod = "grid") -> Self:
        """Check that the equation can be evaluated on `dataset`, and return this object."""
        self.predict(dataset)
        return self

    def save(self, directory: Path) -> None:
        """Write nothing: the name and the schema define the model."""

    def load(self, directory: Path) -> Self:
        """Return this object, which has no stored state."""
        return self

    def predict(self, dataset: Dataset) -> FloatArray:
        """Evaluate the equation for each row of `dataset`, in the target's unit."""
        newtons = self._compute_capacity(dataset).newtons
        result_unit = self._get_equation().result_unit
        return newtons / self._get_conversion_factor(dataset, dataset.schema.target, result_unit)

    def flags(self, dataset: Dataset) -> Mapping[str, BoolArray]:
        """Map each warning of the equation to a mask of the rows of `dataset` that it applies to."""
        return self._compute_capacity(dataset).flags

    def _get_equation(self) -> Equation:
        """Return the built-in equation `name`, which may come from a schema."""
        if equation := EQUATIONS.get(self.name):
            return equation
        raise FrpcurateError(
            f"There is no design equation {self.name!r}. {suggest_choices(self.name, EQUATIONS)}"
        )

    def _compute_capacity(self, dataset: Dataset) -> Capacity:
        """Call the equation with its arguments from `dataset`."""
        arguments = self._resolve_arguments(dataset)
        return self._get_equation().function(
            **{name: values.to_numpy() for name, values in arguments.items()}
        )

    def _resolve_arguments(self, dataset: Dataset) -> dict[str, pd.Series]:
        """Take each argument from the schema's expression, or else from the column of the same name.

        Columns are converted to the equation's units. Expressions must already be in those units.
        """
        equation = self._get_equation()
        schema = dataset.schema
        if self.name not in schema.model.builtin_equations:
            raise FrpcurateError(
                f"Schema {schema.name} does not list the equation {self.name}. If it applies to these tests, "
                "add it under `model: equations:`."
            )
        location = f"Schema {schema.name}, model.equations.{self.name}"
        arguments = dict(dataset.arguments[self.name].items())
        if unknown_names := [name for name in arguments if name not in equation.arguments]:
            suggestion = suggest_choices(unknown_names[0], equation.arguments)
            raise FrpcurateError(f"{location}: there is no argument {unknown_names[0]!r}. {suggestion}")
        for name, unit in equation.arguments.items():
            values = arguments.get(name, dataset.columns.get(name))
            if values is None:
                if name in equation.required_arguments:
                    raise FrpcurateError(
                        f"{location}: no column is named {name!r}. Give it as an expression here."
                    )
            elif unit and values.dtype != float:
                raise FrpcurateError(f"{location}: {name!r} is text. Give it here as a number in {unit}.")
            elif name not in arguments:
                arguments[name] = (
                    values * self._get_conversion_factor(dataset, name, unit) if unit else values
                )
        return arguments

    def _get_conversion_factor(self, dataset: Dataset, column: str, unit: str) -> float:
        """Return the factor that converts `column` from its unit in the schema to `unit`."""
        declared_unit = dataset.schema.columns[column].unit
        if declared_unit is None and unit != "ratio":
            raise FrpcurateError(
                f"{self.name} needs {column!r} in {unit}. Give that column its `unit` in the schema."
            )
        try:
            return get_conversion(declared_unit or unit, unit).factor
        except FrpcurateError as error:
            raise FrpcurateError(f"{self.name} cannot use the column {column!r}. {error}") from None
