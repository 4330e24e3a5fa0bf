"""The options that `evaluate`, `fit` and `calibrate` share."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

import typer

from frpcurate.core.errors import FrpcurateError

Where = Annotated[
    str | None, typer.Option(metavar="EXPRESSION", help="Use only the rows for which this is true.")
]
Target = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Predict this result instead of the schema's target.")
]
Equations = Annotated[
    list[str] | None,
    typer.Option(
        "--equation",
        metavar="NAME=EXPRESSION",
        help="Your own equation in the schema's units, or a column of predictions. Repeat for more.",
    ),
]


def parse_assignments(option: str, assignments: Iterable[str] | None, example: str) -> dict[str, str]:
    """Return the text after the first `=` of each of the `assignments` of `option`, by the name before it.

    An error message shows `example`.
    """
    values = {}
    for assignment in assignments or ():
        name, _, value = (part.strip() for part in assignment.partition("="))
        if not (name and value):
            raise FrpcurateError(f"{option} takes {example}, not {assignment!r}.")
        if name in values:
            raise FrpcurateError(f"{option} gives {name} twice.")
        values[name] = value
    return values


def parse_equations(assignments: Iterable[str] | None) -> dict[str, str]:
    """Return the expression of each `--equation` in `assignments`, by its name."""
    return parse_assignments("--equation", assignments, 'NAME=EXPRESSION, such as "mine=0.17 * sqrt(fc)"')


def parse_numbers(option: str, assignments: Iterable[str] | None, example: str) -> dict[str, float]:
    """Return the number in each of the `assignments` of `option` by its name. `5%` is 0.05."""
    numbers = {}
    for name, value in parse_assignments(option, assignments, example).items():
        divisor = 100 if value.endswith("%") else 1
        try:
            numbers[name] = float(value.removesuffix("%")) / divisor
        except ValueError:
            raise FrpcurateError(f"{option} takes {example}, not '{name}={value}'.") from None
    return numbers


def describe_selection(summary: Mapping[str, Any]) -> Iterator[str]:
    """Yield the line that states the `where` of a result's `summary`, if it has one."""
    if summary["where"]:
        yield f"Only the rows where {summary['where']}."
