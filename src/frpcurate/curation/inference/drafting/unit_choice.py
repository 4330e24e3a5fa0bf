"""The choice of a unit for each matched column whose unit the sheet does not state."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from frpcurate.config import units
from frpcurate.config.schema import Schema
from frpcurate.config.units.families import UnitSystem
from frpcurate.curation.inference.drafting.columns import SourceColumn
from frpcurate.curation.inference.drafting.value_fit import ColumnMatch, ValueFit

type Matches = Mapping[str, ColumnMatch]


def choose_units(matches: Matches, columns: Sequence[SourceColumn], schema: Schema) -> Matches:
    """Return `matches` with each undeclared unit chosen by the unit system of the other `columns`."""
    known_units_by_column: dict[SourceColumn, tuple[str, ...]] = {
        column: (column.unit,) for column in columns if column.unit
    }
    for column, fit in matches.values():
        if fit.candidate_units:
            known_units_by_column[column] = fit.candidate_units
    resolved = dict(matches)
    for name, (column, fit) in matches.items():
        if fit.candidate_units:
            schema_unit = units.normalize_unit(schema.columns[name].unit or "")
            other_units = [options for other, options in known_units_by_column.items() if other is not column]
            system = _find_unit_system(schema_unit, other_units)
            resolved[name] = ColumnMatch(column, _choose_unit(fit, schema_unit, system))
    return resolved


def _find_unit_system(schema_unit: str, other_units: Sequence[tuple[str, ...]]) -> UnitSystem | None:
    """Return the system of most other columns, or None if the systems are tied.

    `other_units` has the possible units of each other column. A column counts if they are all of one system.
    The columns with the dimension of `schema_unit` decide first.
    """
    family = units.get_family(schema_unit)
    same_dimension = [options for options in other_units if units.get_family(options[0]) == family]
    has_votes = False
    for voters in (same_dimension, other_units):
        systems = [{units.get_unit_system(unit) for unit in options} for options in voters]
        votes = Counter(options.pop() for options in systems if len(options) == 1)
        if votes["metric"] != votes["imperial"]:
            return "metric" if votes["metric"] > votes["imperial"] else "imperial"
        has_votes = has_votes or votes["metric"] > 0
    return None if has_votes else units.get_unit_system(schema_unit)


def _choose_unit(fit: ValueFit, schema_unit: str, system: UnitSystem | None) -> ValueFit:
    """Return `fit` with one of its candidate units, marked as doubtful unless the evidence is clear."""
    candidates = fit.candidate_units
    in_system = [unit for unit in candidates if units.get_unit_system(unit) in (system, None)]
    unit = (in_system or candidates)[0]
    if fit.is_unit_ambiguous:
        is_doubtful = len(candidates) > 1
    elif unit == schema_unit:
        is_doubtful = not in_system and len({units.get_unit_system(other) for other in candidates}) > 1
    elif not in_system:
        is_doubtful = True
    else:
        # Unusual values in the schema's unit remain an explanation, unless the other columns rule it out.
        is_schema_system = units.get_unit_system(schema_unit) in (system, None)
        is_doubtful = len(in_system) > 1 or (is_schema_system and fit.is_possible)
    if is_doubtful:
        options = [*candidates, schema_unit] if fit.is_possible and not fit.is_unit_ambiguous else candidates
        evidence = (
            f"QUESTION: {fit.evidence}; is it {' or '.join(dict.fromkeys(options))}? Answer with `unit`"
        )
    else:
        evidence = f"{fit.evidence}; {fit.fraction:.0%} of its values are in the usual range in {unit}"
    return replace(fit, unit=unit, evidence=evidence, is_unit_doubtful=is_doubtful)
