"""How well a column's values suit a schema's column, and in which unit or codes."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from frpcurate.config import units
from frpcurate.config.schema import Column
from frpcurate.core.arrays import FloatArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.inference.drafting.columns import SourceColumn, is_one_unit

# Units whose fraction of usual values is within this of the best one fit the values equally well.
USUAL_FRACTION_TOLERANCE = 0.15
# Where a usual range has no lower limit, this bounds the median from below, relative to the upper limit.
MIN_RELATIVE_MEDIAN = 0.01
# A unit is possible if at least this fraction of the values is then within the `possible` range.
MIN_POSSIBLE_FRACTION = 0.9
# Where a column allows no zero, zeros are ignored only if they are under this fraction of its values.
MAX_PLACEHOLDER_FRACTION = 0.5
# An entry of a legend in a header, as in `Scheme (1=U, 2=full wrap)`.
_LEGEND_ENTRY = re.compile(r"(\w+) ?[=:] ?([^,;=()]+?)(?=\s*(?:[,;)]|$|\w+ ?[=:]))")


@dataclass(frozen=True)
class ValueFit:
    """The fit of values to a schema column. `fraction` of them are usual for it, or are its levels."""

    fraction: float
    evidence: str
    unit: str | None = None
    codes: frozendict[str, str] = frozendict()
    unknown_codes: tuple[str, ...] = ()
    """The cell values that spell no level of the column."""
    candidate_units: tuple[str, ...] = ()
    """Where the sheet leaves the unit open: the units that fit the values equally well."""
    is_possible: bool = False
    """Whether the values are possible in their stated unit, or else in the schema's."""
    is_unit_ambiguous: bool = False
    """Whether `candidate_units` are the meanings of a stated unit, such as `tons`."""
    is_unit_doubtful: bool = False


class ColumnMatch(NamedTuple):
    """The `source` of a schema column, and its `fit`."""

    source: SourceColumn
    fit: ValueFit


def compute_fit(source: SourceColumn, column: Column) -> ValueFit | None:
    """Return how well `source` suits the schema's `column`, or None if it cannot be that column."""
    if column.levels:
        return _fit_levels(source, column)
    if not column.is_number:
        return ValueFit(1.0, "")
    if not source.is_number:
        return None
    if not column.unit:
        return _create_declared_fit(source.numbers, column, None if source.has_several_units else source.unit)
    try:
        if source.unit_column:
            return ValueFit(
                _compute_usual_fraction(_convert_by_row(source, column.unit), column),
                "each row states its unit",
            )
        return _fit_with_unit(source, column, column.unit)
    except FrpcurateError:
        return None


def _fit_with_unit(source: SourceColumn, column: Column, schema_unit: str) -> ValueFit:
    """Return the fit of `source` in its stated units, or else in the units that suit its values."""
    statements = source.find_statements(schema_unit)
    is_unformatted = np.isfinite(source.numbers) & ~source.is_percent
    if not statements and not source.suffix_unit and is_unformatted.any():
        own_unit = units.normalize_unit(schema_unit)
        options = dict.fromkeys([own_unit, *units.get_family(own_unit)])
        return _fit_best_unit(source.numbers[is_unformatted], column, list(options), "no unit is stated")
    if len(statements) == 1 and len(statements[0].units) > 1:
        best_fit = _fit_best_unit(source.numbers, column, list(statements[0].units), "its unit is ambiguous")
        return replace(best_fit, is_unit_ambiguous=True)
    unit = statements[0].unit if statements else source.cell_unit
    values = _convert(source.numbers, source.suffix_unit or unit, column)
    for statement in () if source.suffix_unit else statements[1:]:
        values[statement.start_index :] = _convert(
            source.numbers[statement.start_index :], statement.unit, column
        )
    if source.is_percent.any() and units.is_convertible("ratio", schema_unit):
        values[source.is_percent] = _convert(source.numbers[source.is_percent], "ratio", column)
    return _create_declared_fit(values, column, unit if is_one_unit(statements) else None)


def _create_declared_fit(values: FloatArray, column: Column, unit: str | None) -> ValueFit:
    usual_fraction = _compute_usual_fraction(values, column)
    return ValueFit(
        usual_fraction,
        f"{usual_fraction:.0%} of its values are in the usual range",
        unit,
        is_possible=_is_possible(values, column),
    )


def _is_possible(values: FloatArray, column: Column) -> bool:
    return _compute_usual_fraction(values, column.model_copy(update={"usual": None})) >= MIN_POSSIBLE_FRACTION


def _compute_usual_fraction(values: FloatArray, column: Column) -> float:
    """Return the fraction of `values` within both the usual and the possible range of `column`."""
    values = values[~np.isnan(values)]
    if not len(values):
        return 1.0
    # Many compilers type 0 for "not reported", which is no evidence of the unit.
    if np.mean(values == 0) < MAX_PLACEHOLDER_FRACTION or _allows_zero(column):
        values = values[values != 0]
    is_inside = np.ones(len(values), dtype=bool)
    for limits in filter(None, (column.usual, column.possible)):
        is_inside &= (values >= limits.low) & (values <= limits.high) & (values != limits.above)
    return float(is_inside.mean()) if len(values) else 1.0


def _allows_zero(column: Column) -> bool:
    return not column.possible or (column.possible.low <= 0 and column.possible.above != 0)


def _convert(numbers: FloatArray, unit: str | None, column: Column) -> FloatArray:
    """Return `numbers`, which are in `unit`, in the unit of `column`."""
    factor, offset = units.get_conversion(unit, column.unit) if unit and column.unit else (1.0, 0.0)
    return numbers * factor + offset


def _convert_by_row(source: SourceColumn, unit: str) -> FloatArray:
    """Return the numbers of `source` in `unit`, each converted from the unit in its row."""
    assert source.unit_column
    factors = {
        spelling: units.get_conversion(row_unit, unit).factor
        for spelling, row_unit in source.row_units.items()
        if row_unit
    }
    return np.asarray(source.numbers * source.unit_column.cells.map(factors).to_numpy(float, na_value=np.nan))


def _fit_best_unit(numbers: FloatArray, column: Column, options: list[str], reason: str) -> ValueFit:
    """Return the fit of `numbers` in those of `options` that make most of them usual for `column`.

    The first option is the default. `reason` says why the unit is not known.
    """
    values = {unit: _convert(numbers, unit, column) for unit in options}
    fractions = {unit: _compute_usual_fraction(values[unit], column) for unit in options}
    min_fraction = max(fractions.values()) - USUAL_FRACTION_TOLERANCE
    candidates = [unit for unit in options if fractions[unit] >= min_fraction]
    plausible = [unit for unit in candidates if unit == options[0] or not _is_too_small(values[unit], column)]
    candidates = plausible or candidates
    return ValueFit(
        fractions[candidates[0]],
        reason,
        candidates[0],
        candidate_units=tuple(candidates),
        is_possible=_is_possible(numbers, column),
    )


def _is_too_small(values: FloatArray, column: Column) -> bool:
    """Return whether `values` are usual for `column` only because its usual range has no lower limit."""
    positive_values = values[values > 0]
    if not column.usual or column.usual.low > 0 or not len(positive_values):
        return False
    return bool(np.median(positive_values) < MIN_RELATIVE_MEDIAN * column.usual.high < np.inf)


def _fit_levels(source: SourceColumn, column: Column) -> ValueFit:
    """Return the fit of `source` to the levels of `column`, using any legend in its header."""
    levels = {
        spelling.casefold(): level
        for level, spellings in column.levels.items()
        for spelling in (*spellings, level)
    }
    legend = {
        code.casefold(): meaning.casefold() for code, meaning in _LEGEND_ENTRY.findall(source.header.text)
    }
    counts = source.cells.value_counts().drop(list(source.marker_counts), errors="ignore")
    codes = {}
    unknown_codes = []
    for text in counts.index:
        if level := levels.get(legend.get(text.casefold(), "")):
            codes[text] = level
        elif text.casefold() not in levels:
            unknown_codes.append(text)
    fraction = float(1 - counts[unknown_codes].sum() / max(counts.sum(), 1))
    evidence = f"{fraction:.0%} of its cells name a category level"
    if codes:
        evidence += ", by the legend in its header"
    return ValueFit(fraction, evidence, codes=frozendict(codes), unknown_codes=tuple(unknown_codes))
