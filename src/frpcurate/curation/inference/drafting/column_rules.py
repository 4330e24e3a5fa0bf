"""The sections of drafted rules that say how each column is read."""

import re
from collections import Counter

from frpcurate.config import units
from frpcurate.config.rules import ColumnRule, ReconcileRule
from frpcurate.config.selectors import quote_identifier
from frpcurate.config.yaml_writer import Comments, dump_flow_yaml
from frpcurate.core.missing_values import MISSING_MARKERS
from frpcurate.core.qualified_values import Qualifier
from frpcurate.curation.inference.drafting.columns import SourceColumn
from frpcurate.curation.inference.drafting.naming import ColumnNames
from frpcurate.curation.inference.drafting.recognition import SchemaMatch
from frpcurate.curation.inference.drafting.value_fit import ValueFit
from frpcurate.curation.reconciliation.qualified_cells import TREATMENTS

# The number of unknown codes that a comment lists.
MAX_LISTED_CODES = 12
# A unit such as `xD` or `ratio to D`, which gives the value as a multiple of another column.
_RELATIVE_UNIT = re.compile(r"(?:ratio[_ ](?:to |of )?|times |[x\u00d7*/] ?)(.+)")


def draft_column_sections(
    names: ColumnNames, match: SchemaMatch | None, comments: Comments
) -> dict[str, object]:
    """Return the sections `missing`, `columns` and `reconcile`, and add their evidence to `comments`."""
    sections: dict[str, object] = {}
    marker_counts = sum((column.marker_counts for column in names), Counter[str]())
    if symbols := [marker for marker, _ in marker_counts.most_common() if not _is_word(marker)]:
        sections["missing"] = symbols
        comments.inline["missing",] = f"in {sum(marker_counts[symbol] for symbol in symbols):,} cells"

    comments.add_above(("columns",), "")
    rules = _draft_schema_columns(names, match, comments) if match else {}
    unmatched = {column: name for column, name in names.items() if name not in rules}
    if match and unmatched:
        comments.add_above(
            ("columns", next(iter(unmatched.values()))),
            "These columns are not in the schema. They are checked and kept, but not modelled.",
        )
    for column, name in unmatched.items():
        rules[name] = _draft_column_rule(column, names, None if column.has_several_units else column.unit)
        unit_evidence = "; the unit is stated" if column.unit else ""
        comments.inline["columns", name] = f"{column.location}{unit_evidence}"

    for column, name in names.items():
        comments.add_above(
            ("columns", name), *_describe_formula_errors(column), *_describe_qualified_cells(column)
        )

    unit_columns, multiplications = _draft_relative_units(names)
    sections["columns"] = rules | unit_columns
    if multiplications:
        sections["reconcile"] = multiplications
        comments.add_above(("reconcile",), "")
    return sections


def _draft_schema_columns(
    names: ColumnNames, match: SchemaMatch, comments: Comments
) -> dict[str, ColumnRule]:
    """Return the rules of the schema's columns, and add a comment for each one that `match` lacks."""
    rules = {}
    for name, (column, fit) in match.columns.items():
        rules[name] = _draft_column_rule(column, names, fit.unit, fit)
        comments.inline["columns", name] = f"{column.location}; {fit.evidence}"
        if fit.unknown_codes:
            levels = ", ".join(match.schema.columns[name].levels)
            codes = dump_flow_yaml(fit.unknown_codes[:MAX_LISTED_CODES])
            comments.add_above(
                ("columns", name), f"TO DO: add `codes` that map each of {codes} to one of {levels}."
            )
    for name, operands in match.quotients.items():
        rules[name] = ColumnRule(formula=" / ".join(quote_identifier(names[operand]) for operand in operands))
        comments.inline["columns", name] = "computed from its numerator and denominator"
    for name, formula in match.identities.items():
        rules[name] = ColumnRule(formula=formula)
        comments.inline["columns", name] = "computed from an identity in the schema"
    for name in match.missing_columns:
        definition = match.schema.columns[name]
        description = ", in ".join(filter(None, [definition.meaning or name, definition.unit]))
        comments.add_above(
            ("columns",), f"TO DO: {name}: {{from: HEADER}} or {{formula: ...}}: {description}"
        )
    return rules


def _draft_column_rule(
    column: SourceColumn, names: ColumnNames, unit: str | None, fit: ValueFit | None = None
) -> ColumnRule:
    """Return the rule that reads `column` in `unit`. `fit` is its fit to a column of the schema, if any."""
    fields: dict[str, object] = {"from": column.reference}
    if column.unit_column:
        fields["unit_from"] = column.unit_column.reference
        unit_aliases = {
            spelling: row_unit
            for spelling, row_unit in column.row_units.items()
            if row_unit and row_unit != units.normalize_unit(spelling)
        }
        unit_aliases |= dict.fromkeys(_find_relative_units(column, names), column.main_unit or "")
        if unit_aliases:
            fields["units"] = unit_aliases
    elif unit and column.is_number:
        fields["guessed_unit" if fit and fit.is_unit_doubtful else "unit"] = unit
    # The default markers apply to quantities only, so a category with numeric codes lists its own.
    default_markers = () if column.levels else MISSING_MARKERS
    markers = [
        marker
        for marker in column.marker_counts
        if _is_word(marker) and marker.lower() not in default_markers
    ]
    markers += column.recurring_error_counts
    if markers and column.is_number:
        fields["missing"] = markers
    if column.uses_uncertain_values:
        fields["uncertainties"] = "value"
    if fit and fit.codes:
        fields["codes"] = fit.codes
    return ColumnRule.model_validate(fields)


def _describe_formula_errors(column: SourceColumn) -> list[str]:
    """Return a comment line for each formula error that the rule of `column` reads as a missing value."""
    return [
        f"{count:,} cells show {error} and are read as empty. Remove it from `missing` to have each reported."
        for error, count in column.recurring_error_counts.items()
        if column.is_number
    ]


def _describe_qualified_cells(column: SourceColumn) -> list[str]:
    """Return a comment line for each kind of bound, range or uncertain value that `column` leaves empty."""
    if not column.is_number:
        return []
    examples = {
        TREATMENTS[cell.qualifier]: text
        for text, cell in column.qualified_cells.items()
        if not (cell.qualifier is Qualifier.UNCERTAINTY and column.uses_uncertain_values)
    }
    return [
        f"Cells such as {text} are left empty. To use them, add `{treatment.rule_key}: {treatment.choice}`."
        for treatment, text in examples.items()
    ]


def _is_word(marker: str) -> bool:
    return any(map(str.isalnum, marker))


def _find_relative_units(column: SourceColumn, names: ColumnNames) -> dict[str, SourceColumn]:
    """Return each spelling in the unit column of `column`, such as `xD`, that refers to another column."""
    same_unit_columns = {
        other.stem: other for other in names if other is not column and other.main_unit == column.main_unit
    }
    base_columns = {}
    for spelling, unit in column.row_units.items():
        relative_unit = None if unit else _RELATIVE_UNIT.fullmatch(spelling)
        if relative_unit and relative_unit[1] in same_unit_columns:
            base_columns[spelling] = same_unit_columns[relative_unit[1]]
    return base_columns


def _draft_relative_units(names: ColumnNames) -> tuple[dict[str, ColumnRule], list[ReconcileRule]]:
    """Return the unit columns to read, and the rules that multiply each relative value by its base column."""
    unit_columns = {}
    multiplications = []
    for column, name in names.items():
        if not column.unit_column:
            continue
        unit_name = f"unit of {name}"
        for spelling, base_column in _find_relative_units(column, names).items():
            unit_columns[unit_name] = ColumnRule.model_validate({"from": column.unit_column.reference})
            base_name = names[base_column]
            literal = spelling.replace("'", "''")
            multiplications.append(
                ReconcileRule(
                    when=f"{quote_identifier(unit_name)} = '{literal}'",
                    set=frozendict({name: f"{quote_identifier(name)} * {quote_identifier(base_name)}"}),
                    why=f"the unit {spelling} gives {name} as a multiple of {base_name}",
                )
            )
    return unit_columns, multiplications
