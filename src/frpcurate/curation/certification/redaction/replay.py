"""Applying a redacted rule file, whose withheld entries concern only excluded rows."""

from dataclasses import replace

from frpcurate.config.documents import Document
from frpcurate.config.rules import Decision, ReconcileRule, Rules, TableRule
from frpcurate.curation.certification.redaction.masking import WITHHELD


def has_withheld_entries(rules: Rules) -> bool:
    """Return whether `rules` has a withheld decision, `reconcile` rule or entry under `members`."""
    entries: tuple[Decision | ReconcileRule, ...] = (*rules.decisions, *rules.reconcile)
    return any(map(_is_withheld, entries)) or any(map(_has_withheld_members, rules.table))


def drop_withheld_entries(document: Document[Rules]) -> Document[Rules]:
    """Return the rule file `document` without its withheld entries, which concern only excluded rows."""
    rules = document.value
    usable_entries = {
        "decisions": tuple(decision for decision in rules.decisions if not _is_withheld(decision)),
        "reconcile": tuple(rule for rule in rules.reconcile if not _is_withheld(rule)),
    }
    return replace(document, value=rules.model_copy(update=usable_entries))


def restore_withheld_entries(redacted: Rules, original: Rules) -> Rules:
    """Return `redacted` with the decisions and `members` of `original` that it has in redacted form."""
    patterns = [decision.model_dump(exclude={"why"}) for decision in redacted.decisions]

    def matches_pattern(decision: Decision) -> bool:
        values = decision.model_dump()
        return any(all(pattern[key] in (WITHHELD, values[key]) for key in pattern) for pattern in patterns)

    restored = filter(matches_pattern, original.decisions)
    table_rules = tuple(_restore_members(table_rule, original) for table_rule in redacted.table)
    return redacted.model_copy(update={"decisions": (*redacted.decisions, *restored), "table": table_rules})


def _restore_members(table_rule: TableRule, original: Rules) -> TableRule:
    """Return `table_rule` with the `members` of the table rule of `original` that lists the same studies."""
    studies = [list(entry) for entry in table_rule.members]
    for candidate in original.table if _has_withheld_members(table_rule) else ():
        if candidate.sheet == table_rule.sheet and [list(entry) for entry in candidate.members] == studies:
            return table_rule.model_copy(update={"members": candidate.members})
    return table_rule


def _has_withheld_members(table_rule: TableRule) -> bool:
    return any(WITHHELD in members for entry in table_rule.members for members in entry.values())


def _is_withheld(entry: Decision | ReconcileRule) -> bool:
    if isinstance(entry, ReconcileRule):
        return entry.when == WITHHELD or WITHHELD in entry.set.values()
    return WITHHELD in (entry.where, entry.was, entry.now)
