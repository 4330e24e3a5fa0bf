"""Compilation of a schema to Pandera. The audit and `Schema.to_pandera` both use this compiler."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
import pandera.pandas as pandera
from pandera.engines import pandas_engine

from frpcurate.config.identities import (
    ResolutionProvider,
    find_identity_violations,
    find_recorded_means,
    infer_resolutions,
)
from frpcurate.config.ranges import widen_inclusive_limits
lazy from frpcurate.config.expressions import evaluate_expression, find_used_columns

if TYPE_CHECKING:
    from frpcurate.config.schema import Column, Constraint, Identity, Schema, ValueRange


@pandas_engine.Engine.register_dtype
@pandera.dtypes.immutable
class NumberType(pandas_engine.DataType):
    """The Pandera type of integer and floating-point columns. Numbers held as text fail it."""

    type: Any = pd.Float64Dtype()

    def check(self, pandera_dtype: pandera.DataType, data_container: Any = None) -> bool:
        """Return whether `data_container` has a numeric dtype, or no value at all."""
        is_numeric = pandera.dtypes.is_int(pandera_dtype) or pandera.dtypes.is_float(pandera_dtype)
        return bool(is_numeric or (data_container is not None and data_container.isna().all()))

    def __str__(self) -> str:
        return "number"


@dataclass(frozen=True, eq=False)
class Requirement:
    """One condition that a schema places on each row, with the Pandera check that tests it."""

    kind: Literal["missing", "impossible", "unknown-level", "identity-broken"]
    column: str
    description: str
    used_columns: tuple[str, ...] = ()
    """A row with no value in one of these columns is not assessable."""
    column_check: pandera.Check | None = None
    """A check of `column` alone. A `missing` requirement has no check: it makes the column non-nullable."""
    row_check: pandera.Check | None = None
    """A check that reads several columns."""
    severity: Literal["error", "warning"] = "error"
    formula: str = ""
    """For an identity, the expression that `column` must equal."""


def compile_schema(schema: Schema) -> pandera.DataFrameSchema:
    """Return the Pandera schema for a user's frame, in which warnings are raised as Python warnings."""
    requirements = list(create_requirements(schema))
    for requirement in requirements:
        if requirement.row_check:
            requirement.row_check.raise_warning = requirement.severity == "warning"
    compiled = build_pandera_schema(schema, requirements)
    for name, column in schema.columns.items():
        if column.usual:
            message = f"usually {column.usual.describe()}"
            compiled.columns[name].checks.append(
                _create_range_check(column.usual, message, raise_warning=True)
            )
    return compiled


def build_pandera_schema(schema: Schema, requirements: Sequence[Requirement]) -> pandera.DataFrameSchema:
    """Return a Pandera schema with the typed columns of `schema` and the checks of `requirements`."""
    column_checks: dict[str, list[pandera.Check]] = {name: [] for name in schema.columns}
    for requirement in requirements:
        if requirement.column_check:
            column_checks[requirement.column].append(requirement.column_check)
    columns = {
        name: pandera.Column(
            NumberType if column.is_number else str,
            checks=column_checks[name],
            nullable=not column.required,
            required=column.required,
            description=column.meaning,
            metadata={"unit": column.unit, "role": column.role},
        )
        for name, column in schema.columns.items()
    }
    row_checks = [requirement.row_check for requirement in requirements if requirement.row_check]
    return pandera.DataFrameSchema(columns, checks=row_checks, name=schema.name, title=schema.title)


def create_requirements(
    schema: Schema, get_resolution: ResolutionProvider | None = None
) -> Iterator[Requirement]:
    """Yield the requirements of `schema`.

    `get_resolution` gives the resolution of a column's cells. By default it is inferred from the frame.
    """
    for name, column in schema.columns.items():
        yield from _create_column_requirements(name, column)
    for constraint in schema.constraints:
        yield _create_constraint_requirement(constraint, schema)
    for identity in schema.identities:
        yield _create_identity_requirement(identity, schema, get_resolution)


def _create_range_check(limits: ValueRange, message: str, *, raise_warning: bool = False) -> pandera.Check:
    low, high = widen_inclusive_limits(limits)
    return pandera.Check.in_range(
        low,
        high,
        include_min=limits.above != limits.low,
        include_max=limits.below != limits.high,
        error=message,
        raise_warning=raise_warning,
    )


def _create_column_requirements(name: str, column: Column) -> Iterator[Requirement]:
    if column.required:
        yield Requirement("missing", name, f"{name} has a value")
    if column.possible:
        unit = "" if column.unit in (None, "ratio") else f" {column.unit}"
        description = f"{name} is {column.possible.describe()}{unit}"
        check = _create_range_check(column.possible, description)
        yield Requirement("impossible", name, description, (name,), column_check=check)
    if column.levels:
        description = f"{name} is one of {', '.join(column.levels)}"
        check = pandera.Check.isin(list(column.levels), error=description)
        yield Requirement("unknown-level", name, description, (name,), column_check=check)


def _create_constraint_requirement(constraint: Constraint, schema: Schema) -> Requirement:
    used_columns = find_used_columns(constraint.holds, schema.columns)
    description = f"{constraint.holds} ({constraint.why})"

    def check_rows(frame: pd.DataFrame) -> pd.Series | bool:
        if not set(used_columns) <= set(frame):
            return True
        return evaluate_expression(constraint.holds, frame).fillna(True).astype(bool)

    check = pandera.Check(check_rows, name="impossible", error=description, ignore_na=False)
    return Requirement(
        "impossible",
        constraint.column,
        description,
        used_columns,
        row_check=check,
        severity=constraint.severity,
    )


def _create_identity_requirement(
    identity: Identity, schema: Schema, get_resolution: ResolutionProvider | None
) -> Requirement:
    used_columns = (identity.column, *find_used_columns(identity.equals, schema.columns))
    description = f"{identity.column} = {identity.equals}, within rounding"

    def check_rows(frame: pd.DataFrame) -> pd.Series | bool:
        if not set(used_columns) <= set(frame):
            return True
        provider = get_resolution or infer_resolutions(frame, schema)
        is_violated = find_identity_violations(identity, frame, provider)
        return pd.Series(~is_violated | find_recorded_means(identity, frame), frame.index)

    check = pandera.Check(check_rows, name="identity-broken", error=description, ignore_na=False)
    return Requirement(
        "identity-broken",
        identity.column,
        description,
        used_columns,
        row_check=check,
        severity=identity.severity,
        formula=identity.equals,
    )
