"""Counts of the decisions of an audit."""

from functools import lru_cache
from typing import NamedTuple

from frpcurate.config.documents import parse_document
from frpcurate.config.rules import Rules


class DecisionCounts(NamedTuple):
    """The number of decisions in a rule file, and of those that record no reason."""

    total: int
    without_reason: int

    def describe(self) -> str:
        """Return a sentence that gives the number of decisions without a reason."""
        verb = "has" if self.without_reason == 1 else "have"
        noun = "decision" if self.total == 1 else "decisions"
        return f"{self.without_reason:,} of {self.total:,} {noun} {verb} no reason."


@lru_cache(maxsize=4)
def count_decisions(rules_text: str) -> DecisionCounts:
    """Count the decisions in the rule file `rules_text`."""
    # Parsing a long draft takes longer than searching it.
    if "decisions" not in rules_text:
        return DecisionCounts(0, 0)
    decisions = parse_document(rules_text, Rules, "rules.yaml").value.decisions
    return DecisionCounts(len(decisions), sum(not decision.reason for decision in decisions))
