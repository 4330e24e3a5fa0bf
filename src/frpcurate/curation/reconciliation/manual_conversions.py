"""Detection of rules that convert a column by hand although its declared unit is converted already."""

import math
import re
from collections.abc import Iterator
from itertools import combinations, product

from frpcurate.config import units
from frpcurate.config.fields import ConfigErrorDetail
from frpcurate.config.rules import ColumnRule, Rules
from frpcurate.config.schema import KEY_COLUMNS, Schema
from frpcurate.config.yaml_parsing import KeyPath
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.reconciliation.regions import TableRegion
from frpcurate.curation.reconciliation.source_units import SourceUnits
from frpcurate.curation.reconciliation.unit_statements import find_percent_cells
lazy from frpcurate.config import expressions

# The relative error of a rounded factor, such as 10 for 9.81.
FACTOR_TOLERANCE = 0.03
# A factor may be written as a product or quotient of up to this many constants, as in `* 6.895 / 1000`.
MAX_FACTOR_TERMS = 3
# Only this many of an expression's constants are combined.
MAX_CONSTANT_COUNT = 12
# A converted length may be squared or cubed.
FACTOR_POWERS = (1, 2, 3)
_QUOTED_TEXT = re.compile(r"\"[^\"]*\"|'[^']*'")
_CONSTANT = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def find_manual_conversions(
    rules: Rules, schema: Schema, regions: list[TableRegion]
) -> Iterator[ConfigErrorDetail]:
    """Yield an error for each expression in `rules` that repeats the conversion of a column that it reads."""
    source_names = {name for region in regions for name in region.columns}
    constant_names = {name for table in rules.table for name in table.set}
    all_names = {*KEY_COLUMNS, *schema.columns, *rules.columns, *source_names, *constant_names}
    for key_path, expression, assigned_name in _list_expressions(rules):
        if not (constants := _find_constants(expression)):
            continue
        try:
            used_names = expressions.find_used_columns(expression, all_names)
        except FrpcurateError:
            # The validation of expressions reports this.
            continue
        for name in source_names.intersection(used_names):
            rule = rules.columns.get(name, ColumnRule())
            schema_unit = schema.columns[name].unit if name in schema.columns else None
            source_units = SourceUnits(name, rule, schema_unit, regions, None)
            # Stating `unit` is how a rule file confirms a conversion, which a column with several cannot do.
            if name != assigned_name and (rule.unit or len(source_units.masks) > 1):
                continue
            table_unit = source_units.table_unit or ""
            implicit_units = set() if rule.unit else set(source_units.masks)
            if _has_percent_cells(name, regions) and rule.unit != "ratio":
                implicit_units.add("ratio")
            for unit in sorted(filter(None, implicit_units)):
                if units.is_convertible(unit, table_unit) and _has_conversion(constants, unit, table_unit):
                    yield ConfigErrorDetail(
                        key_path,
                        f"this converts {name} from {unit} to {table_unit}, but the sheet states {unit}, so "
                        f"{name} is in {table_unit} already. Delete the conversion. If the factor has "
                        f"another purpose, add `unit: {unit}` to the rule for {name}.",
                    )


def _list_expressions(rules: Rules) -> Iterator[tuple[KeyPath, str, str]]:
    """Yield the key path and text of each expression that computes a value, and the column that it sets."""
    for name, column_rule in rules.columns.items():
        if column_rule.formula:
            yield ("columns", name, "formula"), column_rule.formula, name
    for index, rule in enumerate(rules.reconcile):
        for name, expression in rule.set.items():
            if expression:
                yield ("reconcile", index, "set", name), expression, name


def _find_constants(expression: str) -> list[float]:
    """Return the non-zero numeric literals of `expression`."""
    constants = map(float, _CONSTANT.findall(_QUOTED_TEXT.sub(" ", expression)))
    return [constant for constant in constants if 0 < constant < math.inf][:MAX_CONSTANT_COUNT]


def _has_percent_cells(name: str, regions: list[TableRegion]) -> bool:
    return any(
        find_percent_cells(region.grid, region.rows, region.columns[name][0]).any()
        for region in regions
        if name in region.columns
    )


def _has_conversion(constants: list[float], unit: str, table_unit: str) -> bool:
    """Return whether `constants` contain the offset from `unit` to `table_unit`, or combine to its factor."""
    factor, offset = units.get_conversion(unit, table_unit)
    if offset and any(math.isclose(each, abs(offset), rel_tol=FACTOR_TOLERANCE) for each in constants):
        return True
    if factor == 1:
        return False
    logs = [math.log(constant) for constant in constants]
    return any(
        abs(math.sumprod(terms, signs) - power * math.log(factor)) <= FACTOR_TOLERANCE
        for term_count in range(1, MAX_FACTOR_TERMS + 1)
        for terms in combinations(logs, term_count)
        for signs in product((1, -1), repeat=term_count)
        for power in FACTOR_POWERS
    )
