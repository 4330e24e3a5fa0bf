"""The matching of a source's columns to a schema's, and the recognition of a bundled schema."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from frpcurate.config.files import list_bundled_files, load_schema
from frpcurate.config.header_symbols import normalize_symbol
from frpcurate.config.schema import KEY_COLUMNS, Column, Schema
from frpcurate.curation.inference.drafting.columns import SourceColumn
from frpcurate.curation.inference.drafting.header_similarity import (
    CASE_INSENSITIVE_SIMILARITY,
    EXACT_SIMILARITY,
    compute_header_similarity,
    has_uniform_case,
)
from frpcurate.curation.inference.drafting.unit_choice import choose_units
from frpcurate.curation.inference.drafting.value_fit import ColumnMatch, ValueFit, compute_fit
lazy from frpcurate.config import expressions

# The fraction of a column's values that must be usual: if its header matches, and if it does not.
MIN_USUAL_FRACTION = 0.6
MIN_USUAL_FRACTION_WITHOUT_HEADER = 0.9
# A category matched by its values alone has fewer distinct texts than this for each level.
MAX_SPELLINGS_PER_LEVEL = 3
# Values are tested only against a schema with a matching header for this fraction of its required columns.
MIN_HEADER_MATCH_FRACTION = 0.6
# A schema is suggested to the user if at most this fraction of its required columns is missing.
MAX_MISSING_FRACTION = 0.25

# The terms of a candidate pair's score, beside the header similarity.
REQUESTED_TARGET_BONUS = 4.0
FORCED_MATCH_BONUS = 2.0
USUAL_FRACTION_WEIGHT = 1.5
# The penalty for the difference in relative position: a tie-breaker where the header matches.
POSITION_WEIGHT = 0.001
POSITION_WEIGHT_WITHOUT_HEADER = 0.5


@dataclass(frozen=True, eq=False)
class SchemaMatch:
    """The source of each matched column of `schema`, and how its other columns are derived."""

    name: str
    schema: Schema
    columns: frozendict[str, ColumnMatch]
    quotients: frozendict[str, tuple[SourceColumn, SourceColumn]] = frozendict()
    identities: frozendict[str, str] = frozendict()

    @property
    def available_columns(self) -> set[str]:
        """The schema columns that are matched or derived."""
        return {*self.columns, *self.quotients, *self.identities}

    @property
    def missing_columns(self) -> list[str]:
        """The required schema columns that are neither matched nor derived."""
        return [name for name in _list_required_columns(self.schema) if name not in self.available_columns]


class _MatchCandidate(NamedTuple):
    score: float
    name: str
    match: ColumnMatch


def find_nearest_bundled_schema(
    columns: list[SourceColumn], table_count: int, requested_target: SourceColumn | None
) -> SchemaMatch | None:
    """Return the match of `columns` with the bundled schema that misses fewest, or None if none is close.

    Only the columns that all `table_count` tables have are matched.
    """
    shared_columns = [column for column in columns if len(column.indices) == table_count]
    unit_only_count = sum(not column.stem and bool(column.unit) for column in shared_columns)
    ignore_case = has_uniform_case([column.stem for column in columns])
    matches = []
    for schema_name in list_bundled_files("schemas"):
        schema = load_schema(schema_name)
        required = _list_required_columns(schema)
        header_match_count = sum(
            any(
                compute_header_similarity(column.stem, name, schema.columns[name], ignore_case=ignore_case)
                for column in shared_columns
            )
            for name in required
        )
        if header_match_count < MIN_HEADER_MATCH_FRACTION * len(required) and unit_only_count != len(
            required
        ):
            continue
        match = match_schema(schema_name, schema, shared_columns, None, is_requested=False)
        target_match = match.columns.get(schema.target)
        if requested_target and not (target_match and target_match.source is requested_target):
            continue
        if len(match.missing_columns) <= max(1, MAX_MISSING_FRACTION * len(required)):
            matches.append(match)
    return min(matches, key=lambda match: (len(match.missing_columns), -len(match.columns)), default=None)


def match_schema(
    schema_name: str,
    schema: Schema,
    columns: list[SourceColumn],
    requested_target: SourceColumn | None,
    *,
    is_requested: bool,
) -> SchemaMatch:
    """Assign `columns` to those of `schema`, greedily by score.

    If the user named the schema (`is_requested`), a header that equals a column's name always matches.
    """
    candidates = _score_candidates(schema, columns, requested_target, is_requested=is_requested)
    matches: dict[str, ColumnMatch] = {}
    assigned_sources = set()
    for _, name, match in sorted(candidates, key=lambda candidate: -candidate.score):
        if name not in matches and match.source not in assigned_sources:
            matches[name] = match
            assigned_sources.add(match.source)
    with_units = choose_units(matches, columns, schema)
    ordered = frozendict({name: with_units[name] for name in schema.columns if name in with_units})
    return _derive_missing_columns(SchemaMatch(schema_name, schema, ordered), columns)


def _list_required_columns(schema: Schema) -> list[str]:
    return [name for name, column in schema.columns.items() if column.required and name not in KEY_COLUMNS]


def _score_candidates(
    schema: Schema, columns: list[SourceColumn], requested_target: SourceColumn | None, *, is_requested: bool
) -> list[_MatchCandidate]:
    """Return each plausible pair of a column of `schema` and one of `columns`, with its score."""
    definitions = {name: column for name, column in schema.columns.items() if name not in KEY_COLUMNS}
    ignore_case = has_uniform_case([column.stem for column in columns])
    candidates = []
    for schema_index, (name, definition) in enumerate(definitions.items()):
        for source_index, source in enumerate(columns):
            similarity = compute_header_similarity(source.stem, name, definition, ignore_case=ignore_case)
            is_target = source is requested_target
            is_forced = (is_target and name == schema.target) or (is_requested and _has_name(source, name))
            if not similarity and not _can_match_without_header(source, definition, is_forced=is_forced):
                continue
            fit = compute_fit(source, definition)
            if not fit or not (is_forced or _is_plausible(fit, similarity, definition, is_requested)):
                continue
            distance = abs(schema_index / len(definitions) - source_index / len(columns))
            score = similarity + USUAL_FRACTION_WEIGHT * fit.fraction
            score -= distance * (POSITION_WEIGHT if similarity else POSITION_WEIGHT_WITHOUT_HEADER)
            if is_forced:
                score += FORCED_MATCH_BONUS + (REQUESTED_TARGET_BONUS if is_target else 0)
            candidates.append(_MatchCandidate(score, name, ColumnMatch(source, fit)))
    return candidates


def _has_name(source: SourceColumn, name: str) -> bool:
    """Return whether `name` is the header of `source`, or the name that a drafted schema gives it."""
    return name in (source.stem, *source.list_names(), source.lettered_name)


def _can_match_without_header(source: SourceColumn, definition: Column, *, is_forced: bool) -> bool:
    """Return whether the values of `source` alone could identify it as the column `definition`."""
    if definition.levels:
        is_categorical = 1 < len(source.text_counts) < MAX_SPELLINGS_PER_LEVEL * len(definition.levels)
        return is_categorical and (is_forced or definition.required)
    return is_forced or (definition.required and bool(source.unit) and not source.stem)


def _is_plausible(fit: ValueFit, similarity: float, definition: Column, is_requested: bool) -> bool:
    """Return whether the `fit` of the values and the `similarity` of the header suffice for a match."""
    if is_requested:
        # A category may use the compiler's own codes, and a number may lie outside the usual range.
        is_category = bool(definition.levels) and similarity >= CASE_INSENSITIVE_SIMILARITY
        if is_category or (similarity >= EXACT_SIMILARITY and fit.is_possible):
            return True
    return fit.fraction >= (MIN_USUAL_FRACTION if similarity else MIN_USUAL_FRACTION_WITHOUT_HEADER)


def _derive_missing_columns(match: SchemaMatch, columns: list[SourceColumn]) -> SchemaMatch:
    """Return `match` with missing columns derived: `a/d` from two of `columns`, others by an identity."""
    numeric = {
        normalize_symbol(column.stem).casefold(): column for column in reversed(columns) if column.is_number
    }
    quotients = {}
    for name in match.missing_columns:
        for alias in match.schema.columns[name].headers:
            match [numeric.get(normalize_symbol(part).casefold()) for part in alias.split("/")]:
                case [SourceColumn() as numerator, SourceColumn() as denominator]:
                    if _have_same_unit(match, numerator, denominator):
                        quotients[name] = numerator, denominator
    match = replace(match, quotients=frozendict(quotients))
    for identity in match.schema.identities:
        if identity.column in match.missing_columns:
            operands = expressions.find_used_columns(identity.equals, match.schema.columns)
            if match.available_columns.issuperset(operands):
                match = replace(match, identities=match.identities | {identity.column: identity.equals})
    return match


def _have_same_unit(match: SchemaMatch, *columns: SourceColumn) -> bool:
    """Return whether the table holds `columns` in one unit. Only those in `match` are converted."""
    conversions = {
        source: (fit.unit, match.schema.columns[name].unit) for name, (source, fit) in match.columns.items()
    }
    unit_pairs = [conversions.get(column, (column.unit, column.unit)) for column in columns]
    table_units = [table_unit for _, table_unit in unit_pairs]
    is_converted = any(source_unit != table_unit for source_unit, table_unit in unit_pairs)
    is_converted = is_converted or any(column.unit_column for column in columns)
    return len(set(filter(None, table_units))) <= 1 and (not is_converted or all(table_units))
