"""The schema of one kind of test: its columns, their relations, and its modelling options."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, WithJsonSchema, model_validator
lazy import pandera.pandas as pandera

from frpcurate.config.fields import CONFIG_FORMAT_VERSION, ConfigErrorDetail, ConfigModel, Text, Texts
from frpcurate.config.model_options import ModelOptions
from frpcurate.core.errors import suggest_choices
lazy from frpcurate.config import expressions, units
lazy from frpcurate.config.pandera_schema import compile_schema
lazy from frpcurate.equations import EQUATIONS

KEY_COLUMNS = ("study", "specimen")
RESERVED_COLUMNS = ("sheet", "row", "group", "source")


class ValueRange(ConfigModel):
    """Limits on a number, in the column's unit."""

    min: float | None = None
    """The least value."""
    above: float | None = None
    """A value that every number must exceed."""
    max: float | None = None
    """The greatest value."""
    below: float | None = None
    """A value that every number must stay under."""

    @model_validator(mode="after")
    def _validate_limit_order(self) -> Self:
        """Raise `ValueError` if the range is empty."""
        if self.low > self.high:
            raise ValueError("the lower limit is above the upper limit")
        return self

    @property
    def low(self) -> float:
        """The stricter of `min` and `above`, or minus infinity."""
        return max((limit for limit in (self.min, self.above) if limit is not None), default=float("-inf"))

    @property
    def high(self) -> float:
        """The stricter of `max` and `below`, or infinity."""
        return min((limit for limit in (self.max, self.below) if limit is not None), default=float("inf"))

    def describe(self) -> str:
        """Return the limits as text, such as "above 0 and at most 300"."""
        limits = {"at least": self.min, "above": self.above, "at most": self.max, "below": self.below}
        return " and ".join(f"{label} {limit:,.12g}" for label, limit in limits.items() if limit is not None)


class Column(ConfigModel):
    """One quantity or property of a specimen."""

    meaning: Text = ""
    """What the column holds, in words."""
    unit: Text | None = None
    """The unit of certified values. `ratio` is a plain fraction."""
    role: Literal["study", "specimen", "input", "target", "result", "other"] = "input"
    """Models predict the `target` from each `input`. They do not see `other` columns, or a
    `result`: another outcome of the test, which `--target` can select."""
    type: Literal["number", "category", "text"] = "number"
    """A `category` takes one of its `levels`."""
    levels: Annotated[frozendict[str, Texts], WithJsonSchema({"type": ["object", "array"]})] = frozendict()
    """The levels of a category, each with the spellings that compilers use for it."""
    headers: Texts = ()
    """Usual spellings of the header, by which a draft recognises the column."""
    required: bool = True
    """Whether every specimen must have a value."""
    possible: ValueRange | None = None
    """A value outside this range is an error."""
    usual: ValueRange | None = None
    """A value outside this range is a warning."""
    monotone: Literal["increasing", "decreasing"] | None = None
    """How the target must move when this input rises."""
    measured_with_result: bool = False
    """The value comes from the same record as the target, so it is not known before a test."""
    determines_target: bool = False
    """This input is known before a test, and is meant to be used although it gives the target exactly."""

    @model_validator(mode="before")
    @classmethod
    def _normalize_levels(cls, data: object) -> object:
        """Convert a list of `levels` in `data` to a mapping, and default its `type` to `category`."""
        if not isinstance(data, dict) or not (levels := data.get("levels")):
            return data
        if isinstance(levels, list | tuple):
            levels = dict.fromkeys(map(str, levels), ())
        return {"type": "category", **data, "levels": levels}

    @property
    def is_number(self) -> bool:
        """Whether the column holds numbers."""
        return self.type == "number"


class Identity(ConfigModel):
    """A column that follows from others, to within the digits that were typed."""

    column: Text
    """The column that follows."""
    equals: Text
    """An SQL expression over the other columns."""
    tolerance: float = Field(default=0.0, ge=0)
    """A further relative difference to allow, such as 0.02."""
    severity: Literal["error", "warning"] = "error"
    """Whether a row that breaks it blocks the certificate."""


class Constraint(ConfigModel):
    """A condition between columns that no real specimen breaks."""

    column: Text
    """The column whose cell is named when it is broken."""
    holds: Text
    """An SQL condition, such as `d < h`."""
    why: Text
    """The reason, shown in the finding."""
    severity: Literal["error", "warning"] = "error"
    """Whether a row that breaks it blocks the certificate."""


class Schema(ConfigModel):
    """The columns of one kind of test, their relations, and its modelling options."""

    format: int = Field(default=CONFIG_FORMAT_VERSION, ge=1)
    """The version of this file format."""
    name: Text
    """A short name, such as `frp-shear`."""
    title: Text = ""
    """The kind of test, in words."""
    columns: frozendict[str, Column]
    """The columns by name. Those named `study` and `specimen` take that role."""
    identities: tuple[Identity, ...] = ()
    """Columns that follow from others."""
    constraints: tuple[Constraint, ...] = ()
    """Conditions between columns."""
    model: ModelOptions = ModelOptions()
    """How the target is modelled and scored."""

    @model_validator(mode="before")
    @classmethod
    def _add_key_columns(cls, data: object) -> object:
        """Put the `KEY_COLUMNS` first in `data`, with defaults for the settings that it omits."""
        if not isinstance(data, dict) or not isinstance(columns := data.get("columns"), dict | frozendict):
            return data
        key_columns = {}
        for name in KEY_COLUMNS:
            declared = columns.get(name, {})
            defaults = {"role": name, "type": "text", "required": name == "study"}
            key_columns[name] = defaults | declared if isinstance(declared, dict) else declared
        value_columns = {name: column for name, column in columns.items() if name not in KEY_COLUMNS}
        return data | {"columns": key_columns | value_columns}

    @property
    def target(self) -> str:
        """The name of the target column; empty where the schema has none."""
        return next((name for name, column in self.columns.items() if column.role == "target"), "")

    @property
    def results(self) -> tuple[str, ...]:
        """The names of the outcomes of the test: the target, then the columns with the role `result`."""
        names = [name for name, column in self.columns.items() if column.role == "result"]
        return (self.target, *names) if self.target else tuple(names)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of the columns with the role `input`."""
        return tuple(name for name, column in self.columns.items() if column.role == "input")

    def get_predictor_types(self) -> dict[str, bool]:
        """Return whether each name that an own equation may read is numeric: columns, then derived inputs."""
        excluded_names = (*KEY_COLUMNS, *self.results)
        is_numeric = {
            name: column.is_number for name, column in self.columns.items() if name not in excluded_names
        }
        return is_numeric | dict.fromkeys(self.model.derived, True)

    def to_pandera(self) -> pandera.DataFrameSchema:
        """Return the Pandera schema that an audit validates with, for use on any frame."""
        return compile_schema(self)

    def find_errors(self) -> Iterator[ConfigErrorDetail]:
        """Yield the errors that validating each field on its own does not find."""
        for name, column in self.columns.items():
            for key, message in self._find_column_errors(name, column):
                yield ConfigErrorDetail(("columns", name, key), message)
        yield from self._find_relation_errors()
        yield from self._find_model_errors()
        yield from self._find_equation_errors()

    def _find_column_errors(self, name: str, column: Column) -> Iterator[tuple[str, str]]:
        """Yield the key and the message of each error in `column`, whose name is `name`."""
        if name in RESERVED_COLUMNS:
            yield "", f"the name {name!r} is kept for frpcurate's own column. Rename it."
        if (column.role in KEY_COLUMNS or name in KEY_COLUMNS) and column.role != name:
            yield "role", "the roles study and specimen belong to the columns of those names, and no others."
        if column.role == "target" and (name != self.target or column.type == "text"):
            yield (
                "role",
                "a schema has one target, a number or a category. Give this column the role `result`.",
            )
        if column.unit and (message := units.validate_unit(column.unit)):
            yield "unit", message
        for key in ("possible", "usual", "monotone"):
            if getattr(column, key) and not column.is_number:
                yield key, "this applies to numbers only. Remove it, or change the column's `type`."

    def _find_relation_errors(self) -> Iterator[ConfigErrorDetail]:
        """Yield the errors in the columns and expressions of `identities` and `constraints`."""
        is_numeric = {name: column.is_number for name, column in self.columns.items()}
        numeric_names = [name for name in is_numeric if is_numeric[name]]

        def create_column_error(section: str, index: int, name: str) -> ConfigErrorDetail:
            message = f"no column of numbers is named {name!r}. {suggest_choices(name, numeric_names)}"
            return ConfigErrorDetail((section, index, "column"), message)

        for index, identity in enumerate(self.identities):
            if identity.column not in numeric_names:
                yield create_column_error("identities", index, identity.column)
            if message := expressions.validate_expression(identity.equals, is_numeric, float):
                yield ConfigErrorDetail(("identities", index, "equals"), message)
        for index, constraint in enumerate(self.constraints):
            if constraint.column not in self.columns:
                yield create_column_error("constraints", index, constraint.column)
            if message := expressions.validate_expression(constraint.holds, is_numeric, bool):
                yield ConfigErrorDetail(("constraints", index, "holds"), message)

    def _find_model_errors(self) -> Iterator[ConfigErrorDetail]:
        """Yield the errors in the `model` section, whose expressions may not read a result."""
        results = self.results
        is_numeric = {name: column.is_number for name, column in self.columns.items() if name not in results}
        for key_path, expression in self.model.get_expressions().items():
            if message := expressions.validate_expression(expression, is_numeric):
                yield ConfigErrorDetail(("model", *key_path), message)
        input_names = (*self.inputs, *self.model.derived)
        for name in self.model.covariates:
            if name not in input_names:
                message = f"this is no input. {suggest_choices(name, input_names)}"
                yield ConfigErrorDetail(("model", "covariates", name), message)
        numeric_names = [name for name in is_numeric if is_numeric[name]]
        for name in self.model.variation:
            if name not in numeric_names:
                message = f"this is no column of numbers. {suggest_choices(name, numeric_names)}"
                yield ConfigErrorDetail(("model", "variation", name), message)

    def _find_equation_errors(self) -> Iterator[ConfigErrorDetail]:
        """Yield the invalid own equations, and the unknown built-in equations and arguments."""
        for name, expression in self.model.own_equations.items():
            message = expressions.validate_expression(expression, self.get_predictor_types(), float)
            if name.casefold() in EQUATIONS:
                message = "this equation is built in. Write `{}` after it, or give your own another name."
            if message:
                yield ConfigErrorDetail(("model", "equations", name), message)
        for name, arguments in self.model.builtin_equations.items():
            if name not in EQUATIONS:
                suggestion = suggest_choices(name, EQUATIONS, max_listed=len(EQUATIONS))
                message = (
                    f"no equation of that name is built in. {suggestion} Give your own as an expression."
                )
                yield ConfigErrorDetail(("model", "equations", name), message)
                continue
            known_arguments = EQUATIONS[name].arguments
            for argument in arguments.keys() - known_arguments.keys():
                message = f"there is no such argument. {suggest_choices(argument, known_arguments)}"
                yield ConfigErrorDetail(("model", "equations", name, argument), message)
