"""What a run takes from certified data: which rows, which target, and which further columns and equations."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from frpcurate.config.expressions import (
    ExpressionError,
    evaluate_expression,
    find_used_columns,
    validate_expression,
)
from frpcurate.config.expressions.evaluation import resolve_column
from frpcurate.config.expressions.syntax import parse_expression
from frpcurate.config.model_options import ModelOptions
from frpcurate.config.schema import KEY_COLUMNS, RESERVED_COLUMNS, Column, Schema
from frpcurate.core.arrays import BoolArray
from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.modeling.dataset import Dataset, validate_target
from frpcurate.modeling.learners import LEARNERS

# A column of numbers with more distinct values than this is not a grouping.
MAX_NUMERIC_LEVELS = 20
# An error message lists at most this many values of a text column.
MAX_LISTED_LEVELS = 12
EQUATION_NAME_PATTERN = re.compile(r"\w[\w .:&+-]*")
COEFFICIENT_HINT = "To fit a name, pass it to `calibrate` as --coefficient NAME=START."


@dataclass(frozen=True)
class DataSelection:
    """The options `--where`, `--target`, `--by` and `--equation`. None of them needs a new certificate."""

    where: str | None = None
    target: str | None = None
    by: str | None = None
    equations: frozendict[str, str] = frozendict()

    @classmethod
    def from_options(
        cls,
        sources: Sequence[CertifiedData],
        *,
        where: str | None = None,
        target: str | None = None,
        by: str | None = None,
        equations: Mapping[str, str] | None = None,
    ) -> Self:
        """Validate the options, and resolve `target` and `by` to columns that all `sources` have."""
        for name, expression in (equations or {}).items():
            _validate_equation_definition(name, expression)
        if target is not None:
            target = _resolve_target(target, sources)
        if by is not None:
            by = _resolve_grouping(by, sources)
            if by == (target or sources[0].schema.target):
                raise FrpcurateError(f"--by {by} is the target. Choose a numeric result with --target.")
        if target == sources[0].schema.target:
            target = None
        return cls(where, target, by, frozendict(equations or {}))

    def derive_schema(
        self, schema: Schema, sources: Sequence[CertifiedData], coefficient_names: Iterable[str] = ()
    ) -> Schema:
        """Return `schema` with this target and these equations, and the columns of `sources` they need.

        The equations may also read `coefficient_names`.
        """
        if not self.target:
            validate_target(schema)
        if not (self.target or self.by or self.equations):
            return schema
        extra_columns = _describe_extra_columns(schema, sources)
        derived_schema = schema.model_copy(update={"columns": frozendict(schema.columns | extra_columns)})
        if self.target:
            derived_schema = _replace_target(derived_schema, self.target, sources)

        is_numeric = derived_schema.get_predictor_types() | dict.fromkeys(coefficient_names, True)
        used_names = {self.target, self.by}
        for name, expression in self.equations.items():
            used_names.update(_validate_equation(name, expression, is_numeric, set(derived_schema.results)))
        columns = {
            name: column
            for name, column in derived_schema.columns.items()
            if name not in extra_columns or name in used_names
        }
        options = derived_schema.model
        options = options.model_copy(update={"equations": {**options.equations, **self.equations}})
        return derived_schema.model_copy(update={"columns": frozendict(columns), "model": options})

    def select_rows(self, data: CertifiedData) -> BoolArray:
        """Return a mask of the rows of `data` for which `where` is true. Raise an error if there are none."""
        if self.where is None:
            return np.ones(len(data), bool)
        table = data.table
        try:
            if missing_derived := [name for name in data.schema.model.derived if name not in table]:
                used_names = find_used_columns(self.where, [*table.columns, *missing_derived])
                for name in set(used_names) & set(missing_derived):
                    table[name] = evaluate_expression(data.schema.model.derived[name], table)
            condition = evaluate_expression(self.where, table)
        except ExpressionError as error:
            raise FrpcurateError(f"--where, on {data.name}: {error}") from None
        if condition.dtype.kind != "b":
            raise FrpcurateError(f"--where `{self.where}` must be a condition, such as `a > 0`.")
        is_selected: BoolArray = condition.fillna(False).to_numpy(bool)
        if not is_selected.any():
            values = [_describe_values(table[name]) for name in find_used_columns(self.where, table.columns)]
            raise FrpcurateError(
                " ".join([f"--where `{self.where}` selects no row of {data.name}.", *values])
            )
        return is_selected

    def create_dataset(self, data: CertifiedData, schema: Schema) -> Dataset:
        """Return the selected rows of `data` under `schema`, which comes from `derive_schema`."""
        dataset = Dataset.from_certified(data, schema)
        return dataset if self.where is None else dataset.take(self.select_rows(data))

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {"where": self.where, "target": self.target, "by": self.by, "equations": dict(self.equations)}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        """Create a selection from its stored `record`."""
        return cls(record["where"], record["target"], record["by"], frozendict(record["equations"]))


def _validate_equation_definition(name: object, expression: object) -> None:
    """Raise an error unless `name` is free for an own equation, and `expression` is text."""
    if not (isinstance(name, str) and isinstance(expression, str) and name.strip() and expression.strip()):
        raise FrpcurateError(
            f"An equation needs a name and an expression as text, not {name!r}={expression!r}."
        )
    if not EQUATION_NAME_PATTERN.fullmatch(name):
        raise FrpcurateError(
            f"{name!r} is no name for an equation. Write NAME=EXPRESSION, such as mine=2 * d."
        )
    if name.casefold() in LEARNERS:
        raise FrpcurateError(f"The name {name!r} belongs to a built-in learner. Give your equation another.")


def _validate_equation(
    name: str, expression: str, is_numeric: Mapping[str, bool], results: set[str]
) -> tuple[str, ...]:
    """Return the names that `expression` reads. It must give a number, and read none of `results`."""
    try:
        parse_expression(expression)
    except ExpressionError as error:
        raise FrpcurateError(f"Equation {name}: {error}") from None
    try:
        used_names = find_used_columns(expression, dict.fromkeys([*is_numeric, *results]))
    except ExpressionError as error:
        raise FrpcurateError(f"Equation {name}: {error} {COEFFICIENT_HINT}") from None
    if used_results := results.intersection(used_names):
        raise FrpcurateError(
            f"Equation {name} reads {min(used_results)}, which is a result of the test. "
            "Use only what is known before it."
        )
    if message := validate_expression(expression, is_numeric, float):
        raise FrpcurateError(f"Equation {name}: {message}")
    return used_names


def _resolve_shared_column(option: str, reference: str, sources: Sequence[CertifiedData]) -> str:
    """Return the column that `reference`, the value of `option`, names in every one of `sources`."""
    names = set()
    for source in sources:
        columns = tuple(source.table.columns)
        try:
            names.add(resolve_column(reference, columns))
        except ExpressionError:
            suggestion = suggest_choices(reference, columns, max_listed=len(columns))
            raise FrpcurateError(
                f"{option}: {source.name} has no column {reference!r}. {suggestion}"
            ) from None
    if len(names) > 1:
        raise FrpcurateError(
            f"{option}: the sources spell {reference!r} differently. Give it one name in both."
        )
    return names.pop()


def _resolve_target(reference: str, sources: Sequence[CertifiedData]) -> str:
    """Return the numeric column that `reference` names in `sources`."""
    name = _resolve_shared_column("--target", reference, sources)
    is_numeric = all(pd.api.types.is_numeric_dtype(source.table[name]) for source in sources)
    if name in (*KEY_COLUMNS, *RESERVED_COLUMNS) or not is_numeric:
        raise FrpcurateError(
            f"--target {name} is not a column of measured numbers. To score each of its categories, use --by."
        )
    return name


def _resolve_grouping(reference: str, sources: Sequence[CertifiedData]) -> str:
    """Return the column that `reference` names in `sources`, which must have categories or few numbers."""
    name = _resolve_shared_column("--by", reference, sources)
    for source in sources:
        values = source.table[name]
        is_continuous = pd.api.types.is_numeric_dtype(values) and values.nunique() > MAX_NUMERIC_LEVELS
        if is_continuous or name in ("row", "group"):
            raise FrpcurateError(
                f"--by {name}: that column holds {values.nunique():,} different numbers, not categories. "
                "Select a range of it with --where."
            )
    return name


def _describe_extra_columns(schema: Schema, sources: Sequence[CertifiedData]) -> dict[str, Column]:
    """Return a definition of each column that all `sources` have in one unit, and that `schema` lacks."""
    tables = [source.table for source in sources]
    columns = {}
    for name in tables[0].columns.difference([*schema.columns, *RESERVED_COLUMNS], sort=False):
        if name in schema.model.derived or any(name not in table for table in tables):
            continue
        origins = [source.audit.table.origins.get(name) for source in sources]
        units = {origin.unit if origin else None for origin in origins}
        is_numeric = all(pd.api.types.is_numeric_dtype(table[name]) for table in tables)
        if len(units) == 1:
            columns[name] = Column(
                role="other", type="number" if is_numeric else "text", unit=units.pop(), required=False
            )
    return columns


def _replace_target(schema: Schema, target: str, sources: Sequence[CertifiedData]) -> Schema:
    """Return `schema` with the column `target` as its target, and with no result among its inputs.

    The scale, screens, equations and monotone directions describe the former target, and are removed.
    """
    if target not in schema.columns:
        raise FrpcurateError(f"--target {target} has different units in the sources. Add it to their schema.")
    post_test_names = [name for name, column in schema.columns.items() if column.measured_with_result]
    results = {target, *schema.results, *post_test_names}
    columns = {}
    for name, column in schema.columns.items():
        changes: dict[str, object] = {"monotone": None, "determines_target": False}
        if name in results:
            role = "target" if name == target else "result"
            changes |= {"role": role, "required": False, "measured_with_result": False}
        columns[name] = column.model_copy(update=changes)
    derived = {
        name: expression
        for name, expression in schema.model.derived.items()
        if results.isdisjoint(find_used_columns(expression, schema.columns))
    }
    is_positive = all(source.table[target].min() > 0 for source in sources)
    options = ModelOptions(
        transform="log" if is_positive else "none",
        derived=derived,
        variation={name: value for name, value in schema.model.variation.items() if name not in results},
    )
    return schema.model_copy(update={"columns": frozendict(columns), "model": options})


def _describe_values(values: pd.Series) -> str:
    """Return a sentence with the range of `values`, or with their most frequent levels."""
    if pd.api.types.is_numeric_dtype(values):
        return f"{values.name} runs from {values.min():g} to {values.max():g}."
    levels = ", ".join(f"'{level}'" for level in values.value_counts().index[:MAX_LISTED_LEVELS])
    return f"{values.name} holds {levels}."
