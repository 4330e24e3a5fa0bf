"""Keeps each decision on its own cells when the reading changes. A `Worker` runs these functions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from frpcurate.api.review.analysis import Inputs, create_comparison_source, list_undecided_items
from frpcurate.api.review.configuration import Configuration
from frpcurate.comparison.row_selectors import SourceRowSelector, build_selectors, resolve_selector
from frpcurate.comparison.source import ComparisonSource
from frpcurate.config.rules import Decision
from frpcurate.config.yaml_lines import edit_list
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.answers.documents import edit_document
from frpcurate.curation.answers.migration import DecisionMigrator
from frpcurate.curation.loading import LoadedSource


def migrate_configuration(
    inputs: Inputs, loaded: LoadedSource, configuration: Configuration
) -> Configuration:
    """Return `configuration` with its decisions translated from the reading of `inputs`, which gave `loaded`.

    `configuration` has a new reading, and the decisions of `inputs` in the same order.
    """
    if not (configuration.rules.value.decisions or configuration.pairs.value.pairs):
        return configuration
    new_inputs = replace(inputs, configuration=configuration)
    migrator = DecisionMigrator(loaded, new_inputs.drop_decisions().load())
    replacements: dict[int, list[Decision]] = {}
    for index, decision in enumerate(loaded.rules.value.decisions):
        if (migrated := migrator.migrate_decision(decision)) != [decision]:
            replacements[index] = migrated
    if replacements:
        finding_ids = dict(_iterate_finding_ids(migrator, inputs, new_inputs))
        decisions = [
            _replace_finding_id(decision, finding_ids)
            for group in replacements.values()
            for decision in group
        ]
        rules = configuration.rules
        text = edit_list(rules.text, "decisions", len(rules.value.decisions), list(replacements), decisions)
        configuration = replace(configuration, rules=edit_document(rules, text))
    return (
        _migrate_pairs(migrator, inputs, configuration) if configuration.pairs.value.pairs else configuration
    )


def _replace_finding_id(decision: Decision, finding_ids: Mapping[str, str]) -> Decision:
    if decision.finding is None or decision.finding not in finding_ids:
        return decision
    return decision.model_copy(update={"finding": finding_ids[decision.finding]})


def _iterate_finding_ids(migrator: DecisionMigrator, old: Inputs, new: Inputs) -> Iterator[tuple[str, str]]:
    """Yield the id under `old` and under `new` of each finding on a row that both readings have."""
    new_ids = {(item.kind, item.row_index, item.column): item.answer_id for item in list_undecided_items(new)}
    old_items = list_undecided_items(old)
    new_columns = {name: migrator.get_new_column(name) for name in {item.column for item in old_items}}
    for item in old_items:
        if item.row_index is not None:
            key = (item.kind, int(migrator.new_row_indices[item.row_index]), new_columns[item.column])
            if key in new_ids:
                yield item.answer_id, new_ids[key]


def _migrate_pairs(migrator: DecisionMigrator, inputs: Inputs, configuration: Configuration) -> Configuration:
    """Return `configuration` with a new selector for each row of a pair that its reading names otherwise."""
    old_source = create_comparison_source(inputs)
    new_source = create_comparison_source(replace(inputs, configuration=configuration))
    pairs = configuration.pairs
    replacements = {}
    for index, pair in enumerate(pairs.value.pairs):
        if pair.a.source != old_source.name or (old_row := _find_row(old_source, pair.a)) is None:
            continue
        table_row = migrator.new_row_indices[old_source.row_indices[old_row]]
        rows = np.flatnonzero(new_source.row_indices == table_row).tolist()
        if rows and _find_row(new_source, pair.a) != rows[0]:
            replacements[index] = pair.model_copy(update={"a": build_selectors(new_source, rows)[0]})
    if not replacements:
        return configuration
    text = edit_list(
        pairs.text, "pairs", len(pairs.value.pairs), list(replacements), [*replacements.values()]
    )
    return replace(configuration, pairs=edit_document(pairs, text))


def _find_row(source: ComparisonSource, selector: SourceRowSelector) -> int | None:
    """Return the index of the row of `source` that `selector` selects, or None unless there is just one."""
    try:
        return resolve_selector(source, selector)
    except FrpcurateError:
        return None
