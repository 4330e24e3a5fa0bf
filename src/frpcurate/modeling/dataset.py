"""The specimens that a learner is trained on, or predicts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.equations import EQUATIONS
lazy from frpcurate.config.expressions import evaluate_expression, find_used_columns
lazy from frpcurate.config.schema import Schema
lazy from frpcurate.curation.certification.certified import CertifiedData

KEY_COLUMNS = ["source", "sheet", "row", "study", "specimen"]
# A log response is clipped to this, so that an extreme extrapolation stays finite and counts in the scores.
MAX_LOG_RESPONSE = 100.0


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows to train on or to predict. No value is imputed, and no row depends on another row's values."""

    name: str
    schema: Schema
    keys: pd.DataFrame
    """The `KEY_COLUMNS`, which identify each row."""
    columns: pd.DataFrame
    """Every column of the schema except the keys and the target."""
    inputs: pd.DataFrame
    """The schema's inputs, then the derived inputs: floats, or text for a category."""
    scale: FloatArray
    """The value of `model.scale`, or ones if there is none. NaN where an operand is missing."""
    arguments: Mapping[str, pd.DataFrame]
    """For each design equation, the arguments that the schema gives as expressions."""
    target: FloatArray
    """The measured result. NaN for a row that is to be predicted."""
    group: IndexArray
    """The index of each row's study. Studies that share a specimen have one index."""
    replicate: IndexArray
    """The index of each row's replicate set: the rows of one group with identical inputs."""
    transcription_error: Mapping[str, Mapping[str, float]]
    """For each input, the standard deviation of its transcription error on each scale."""
    synthetic: bool = False

    @classmethod
    def from_certified(cls, data: CertifiedData, schema: Schema | None = None) -> Self:
        """Create a dataset of all rows of `data`, under `schema` or else its own."""
        return replace(
            cls.from_frame(data.table, schema or data.schema, data.name),
            transcription_error=dict(data.transcription_error or {}),
            synthetic=bool(data.synthetic),
        )

    @classmethod
    def from_frame(
        cls, frame: pd.DataFrame, schema: Schema, name: str = "new rows", *, detect_replicates: bool = True
    ) -> Self:
        """Create a dataset from `frame`, which is in the columns and units of `schema`.

        A column that `frame` lacks, including the target, is filled with missing values. Unless
        `detect_replicates`, each row is its own replicate set, which suffices for a prediction.
        """
        validate_target(schema)
        frame = frame.reset_index(drop=True)
        dtypes = {
            column_name: float if column.is_number else "str"
            for column_name, column in schema.columns.items()
            if column_name not in KEY_COLUMNS
        }
        columns = frame.reindex(columns=list(dtypes)).astype(dtypes)
        target = columns.pop(schema.target).to_numpy(float)
        keys = frame.reindex(columns=KEY_COLUMNS)
        if "source" not in frame:
            keys["source"] = name

        options = schema.model
        inputs = columns[list(schema.inputs)].join(_evaluate_expressions(options.derived, columns))
        scale = evaluate_input(options.scale, columns) if options.scale else np.ones(len(frame))
        arguments = {
            equation: _evaluate_expressions(expressions, columns)
            for equation, expressions in options.builtin_equations.items()
        }
        group = pd.factorize(frame.get("group", keys["study"]), use_na_sentinel=False)[0]
        replicate = np.arange(len(frame))
        if detect_replicates:
            replicate = inputs.groupby([group, *inputs], dropna=False, sort=False).ngroup().to_numpy(np.intp)
        return cls(
            name=name,
            schema=schema,
            keys=keys,
            columns=columns,
            inputs=inputs,
            scale=np.asarray(scale),
            arguments=arguments,
            target=target,
            group=group,
            replicate=replicate,
            transcription_error={},
        )

    def __len__(self) -> int:
        return len(self.target)

    def get_column(self, name: str) -> pd.Series:
        """Return the key or the column `name`."""
        return self.keys[name] if name in KEY_COLUMNS else self.columns[name]

    @property
    def response(self) -> FloatArray:
        """The target on the scale that the schema fits it on. NaN where it has no logarithm."""
        if self.schema.model.transform == "none":
            return self.target
        return compute_positive_log(self.target)

    def inverse_transform(self, response: ArrayLike) -> FloatArray:
        """Convert `response` from the fitted scale to the target's unit."""
        values = np.asarray(response, float)
        if self.schema.model.transform == "none":
            return values
        return np.exp(np.minimum(values, MAX_LOG_RESPONSE))

    def take(self, rows: ArrayLike) -> Self:
        """Return the subset that `rows`, an array of indices or a mask, selects."""
        indices = np.arange(len(self))[np.asarray(rows)]

        def take_rows(frame: pd.DataFrame) -> pd.DataFrame:
            return frame.take(indices).reset_index(drop=True)

        return replace(
            self,
            keys=take_rows(self.keys),
            columns=take_rows(self.columns),
            inputs=take_rows(self.inputs),
            scale=self.scale[indices],
            arguments={name: take_rows(frame) for name, frame in self.arguments.items()},
            target=self.target[indices],
            group=self.group[indices],
            replicate=self.replicate[indices],
        )

    def select_fittable_rows(self) -> Self:
        """Return the rows that have a response: a measured target, above zero if it is logged."""
        has_response = np.isfinite(self.response)
        return self if has_response.all() else self.take(has_response)

    def mask_target(self) -> Self:
        """Return a copy whose target is missing, so that a learner cannot read it from test rows."""
        return replace(self, target=np.full(len(self), np.nan))

    def drop_columns(self, names: Collection[str]) -> Self:
        """Return a copy without the values of the columns in `names`, or of anything computed from them."""

        def uses_dropped_column(expression: str | None) -> bool:
            return bool(expression and set(find_used_columns(expression, self.columns.columns)) & set(names))

        options = self.schema.model
        dropped_derived = [name for name, sql in options.derived.items() if uses_dropped_column(sql)]
        # Reindexing no rows gives missing values of each column's own type.
        empty_columns = self.columns[list(names)].iloc[:0].reindex(self.columns.index)
        arguments = {}
        for equation, frame in self.arguments.items():
            dropped_arguments = [
                name for name in frame if uses_dropped_column(options.builtin_equations[equation][name])
            ]
            arguments[equation] = frame.assign(**dict.fromkeys(dropped_arguments, np.nan))
        return replace(
            self,
            columns=self.columns.assign(**empty_columns),
            inputs=self.inputs.drop(columns=[*names, *dropped_derived], errors="ignore"),
            scale=np.ones(len(self)) if uses_dropped_column(options.scale) else self.scale,
            arguments=arguments,
        )


def validate_target(schema: Schema) -> None:
    """Raise an error unless `schema` has a numeric target. It lists the results that could be one."""
    if schema.target and schema.columns[schema.target].is_number:
        return
    numeric_results = [name for name in schema.results if schema.columns[name].is_number]
    choices = f": {', '.join(numeric_results)}" if numeric_results else ""
    if schema.target:
        raise FrpcurateError(
            f"The target {schema.target} of schema {schema.name} is a category, and models predict numbers. "
            f"Choose a numeric result with --target{choices}."
        )
    raise FrpcurateError(
        f"Schema {schema.name} has no target. Give one column `role: target` and audit again, or choose a "
        f"numeric result with --target{choices}."
    )


def list_required_columns(schema: Schema) -> list[str]:
    """Return the columns that a prediction reads: the inputs, and those of the `model` section.

    The columns of own equations are not among them, since no other learner reads those.
    """
    referenced = {
        column
        for sql in schema.model.get_expressions().values()
        for column in find_used_columns(sql, schema.columns)
    }
    for name, arguments in schema.model.builtin_equations.items():
        if name in EQUATIONS:
            referenced |= EQUATIONS[name].arguments.keys() - arguments.keys()
    return [name for name, column in schema.columns.items() if column.role == "input" or name in referenced]


def get_display_unit(schema: Schema, name: str) -> str:
    """Return the unit to print after a value of `name`; empty for a ratio or a derived input."""
    unit = schema.columns[name].unit if name in schema.columns else None
    return unit if unit and unit != "ratio" else ""


def compute_positive_log(values: FloatArray) -> FloatArray:
    """Return the natural logarithm of `values`, with NaN where a value is not positive."""
    return np.log(np.where(values > 0, values, np.nan))


def _evaluate_expressions(expressions: Mapping[str, str], columns: pd.DataFrame) -> pd.DataFrame:
    """Return a frame with the value of each named expression over `columns`."""
    values = {name: evaluate_input(sql, columns) for name, sql in expressions.items()}
    return pd.DataFrame(values, index=columns.index)


def evaluate_input(sql: str, columns: pd.DataFrame) -> pd.Series:
    """Return the value of `sql` over `columns`, with a condition as the numbers 0 and 1."""
    values = evaluate_expression(sql, columns)
    return values.astype(float) if values.dtype.kind == "b" else values
