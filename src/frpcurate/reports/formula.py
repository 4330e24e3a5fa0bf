"""Present a formula in a report page and in the terminal."""

from collections.abc import Iterator

from markupsafe import Markup

from frpcurate.modeling.formula import Formula
from frpcurate.reports.page import render_code_block, render_paragraph


def render_formula(formula: Formula) -> Iterator[Markup]:
    """Yield `formula` as an expression, as LaTeX and as an Excel formula, with its units and cells."""
    yield render_code_block("\n".join(_format_definitions(formula)))
    if units := _describe_units(formula):
        yield render_paragraph(units)
    yield render_paragraph("LaTeX (math mode, with `amsmath`):")
    yield render_code_block(formula.latex)
    if formula.excel:
        yield render_paragraph(f"Excel{_describe_cells(formula)}:")
        yield render_code_block(formula.excel)


def format_formula(formula: Formula) -> Iterator[str]:
    """Yield the lines that present `formula` in the terminal."""
    yield from _format_definitions(formula)
    if units := _describe_units(formula):
        yield units
    yield f"LaTeX: {formula.latex}"
    if formula.excel:
        yield f"Excel{_describe_cells(formula)}: {formula.excel}"


def _format_definitions(formula: Formula) -> Iterator[str]:
    """Yield the equation of the target, then that of each derived input in `formula`."""
    target = next(iter(formula.units))
    yield f"{target} = {formula.text}"
    for name, expression in formula.derived.items():
        yield f"  where {name} = {expression}"


def _describe_units(formula: Formula) -> str:
    """Return a sentence with the unit of each column of `formula` that has one, or an empty string."""
    units = ", ".join(f"{name} in {unit}" for name, unit in formula.units.items() if unit)
    return f"Units: {units}." if units else ""


def _describe_cells(formula: Formula) -> str:
    """Return a clause with the cell of each column in the Excel formula, or an empty string."""
    cells = ", ".join(f"{name} in {cell}" for name, cell in formula.cells.items())
    return f", with {cells}" if cells else ""
