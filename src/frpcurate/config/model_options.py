"""The `model:` section of a schema: how tests of this kind are modelled and scored."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field


class ModelOptions(BaseModel):
    """The options of the models and scores of the target."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    transform: Literal["log", "none"] = Field(
        default="log", description="The scale on which learners fit the target."
    )
    scale: str | None = Field(
        default=None,
        description="An expression in the target's unit. The target divided by it is dimensionless.",
    )
    derived: dict[str, str] = Field(
        default={}, description="Further inputs, each an expression over the schema's columns."
    )
    covariates: dict[str, Literal["log", "linear"]] = Field(
        default={},
        description="The inputs of the hierarchical model, and the scale of each. Empty means every input.",
    )
    ratio_screen: float = Field(
        default=0.0,
        ge=0,
        description="Ratios of predicted to measured are taken only where the target is at least this.",
    )
    tolerance: float | None = Field(
        default=None,
        gt=0,
        description="An error in the target's unit. Reports give the share of errors beyond it.",
    )
    equations: dict[str, dict[str, str] | str] = Field(
        default={},
        description="The design equations that apply. An own equation is an expression in the schema's "
        "units. A built-in one has its arguments as expressions in the equation's own units; an argument "
        "that is not listed is the column of that name.",
    )
    variation: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(
        default={},
        description="The coefficient of variation of each input in practice, for EN 1990 Annex D.",
    )

    @property
    def builtin_equations(self) -> dict[str, dict[str, str]]:
        """The arguments of each built-in equation in `equations`."""
        return {name: value for name, value in self.equations.items() if isinstance(value, dict)}

    @property
    def own_equations(self) -> dict[str, str]:
        """The expression of each own equation in `equations`."""
        return {name: value for name, value in self.equations.items() if isinstance(value, str)}

    def get_expressions(self) -> dict[tuple[str, ...], str]:
        """Return every expression but the own equations, by its key path, such as `("derived", "a_d")`."""
        expressions: dict[tuple[str, ...], str] = {("scale",): self.scale} if self.scale else {}
        for name, expression in self.derived.items():
            expressions["derived", name] = expression
        for name, arguments in self.builtin_equations.items():
            for argument, expression in arguments.items():
                expressions["equations", name, argument] = expression
        return expressions
