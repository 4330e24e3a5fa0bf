"""A formula for the target, printed as an expression, as LaTeX and as an Excel formula."""

from dataclasses import dataclass
from typing import Self

lazy from openpyxl.utils import get_column_letter

from frpcurate.config.expressions.printing import (
    UnprintableTermError,
    print_excel,
    print_expression,
    print_latex,
)
from frpcurate.config.expressions.terms import Term, parse_term
from frpcurate.config.schema import Schema
from frpcurate.modeling.dataset import get_display_unit

# The significant digits of a printed coefficient.
COEFFICIENT_DIGITS = 5
# The spreadsheet row that an Excel formula reads: the first below the headers.
EXCEL_ROW = 2


@dataclass(frozen=True)
class Formula:
    """A formula in the schema's units.

    Attributes
    ----------
    text : str
        The expression, which `--equation` accepts.
    latex : str
        The equation for LaTeX's math mode.
    excel : str or None
        The Excel formula, or None if the expression uses a function that Excel lacks.
    cells : mapping of str to str
        The cell that `excel` reads for each column.
    units : mapping of str to str
        The unit of the target, then of each column; empty if it has none.
    derived : mapping of str to str
        The expression of each derived input that `text` and `latex` name.
    """

    text: str
    latex: str
    excel: str | None
    cells: frozendict[str, str]
    units: frozendict[str, str]
    derived: frozendict[str, str]

    @classmethod
    def from_term(cls, term: Term, schema: Schema) -> Self:
        """Print `term`, which gives the target of `schema` from its columns and derived inputs."""
        derived = {
            name: schema.model.derived[name] for name in term.list_names() if name in schema.model.derived
        }
        expanded = expand_derived_inputs(term, schema)
        used_names = expanded.list_names()
        columns = [name for name in schema.columns if name in used_names]
        cells = {
            name: f"{get_column_letter(number)}{EXCEL_ROW}" for number, name in enumerate(columns, start=1)
        }
        try:
            excel = f"={print_excel(expanded, cells)}"
        except UnprintableTermError:
            excel = None
        return cls(
            text=print_expression(term),
            latex=f"{print_latex(Term.from_name(schema.target))} = {print_latex(term)}",
            excel=excel,
            cells=frozendict(cells),
            units=frozendict({name: get_display_unit(schema, name) for name in (schema.target, *columns)}),
            derived=frozendict(derived),
        )

    def to_json(self) -> dict[str, object]:
        """Return the record that summaries contain."""
        return {
            "text": self.text,
            "latex": self.latex,
            "excel": self.excel,
            "cells": dict(self.cells),
            "units": dict(self.units),
            "derived": dict(self.derived),
        }


def parse_formula(expression: str, schema: Schema, *extra_names: str) -> Term:
    """Parse `expression`, which may read the columns and derived inputs of `schema`, and `extra_names`."""
    return parse_term(expression, [*schema.get_predictor_types(), *extra_names])


def expand_derived_inputs(term: Term, schema: Schema) -> Term:
    """Return `term` with each derived input of `schema` replaced by its expression."""
    derived = schema.model.derived
    used_names = [name for name in term.list_names() if name in derived]
    return term.substitute({name: parse_term(derived[name], schema.columns) for name in used_names})
