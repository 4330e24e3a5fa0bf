"""The immutable state of a review: its files, the latest results of its checks, and its undo history."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from frpcurate.api.review.analysis import Analysis, ComparisonAnalysis, FileSignature, Inputs
from frpcurate.api.review.configuration import Configuration
from frpcurate.api.review.items import Item
from frpcurate.api.review.queues import DecisionIndex, ItemHistory, Queue, QueueFilter
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.answers.rule_file import describe_decision
from frpcurate.curation.findings.identifiers import hash_values

type QueueName = Literal["findings", "compare"]
type ItemKey = tuple[QueueName, str]

_NOT_READY = "The source is still being read."


class Step(NamedTuple):
    """A change that can be undone or redone by writing `configuration`. It may be about one item."""

    description: str
    configuration: Configuration | None
    item: ItemKey | None = None


@dataclass(frozen=True, eq=False)
class ReviewState:
    """One state of a review. `revision` rises with every change."""

    revision: int = 0
    inputs: Inputs | None = None
    """None until there is a valid rule file."""
    other_signature: FileSignature = ()
    error: str = ""
    """Why the source or the rule file cannot be read, if so."""
    notice: str = ""
    """The latest change that another program made."""
    analysis: Analysis | None = None
    checked_key: str = ""
    """The `audit_key` of the inputs that gave `analysis` or `error`."""
    comparison: ComparisonAnalysis | None = None
    comparison_error: str = ""
    compared_key: str = ""
    finding_history: ItemHistory = field(default_factory=ItemHistory)
    comparison_history: ItemHistory = field(default_factory=ItemHistory)
    rows_by_selector: Mapping[Hashable, list[int]] = frozendict()
    """The rows of each correction and exclusion, by selector and column."""
    undo_steps: tuple[Step, ...] = ()
    redo_steps: tuple[Step, ...] = ()

    def get_inputs(self) -> Inputs:
        """Return `inputs`, or raise a `FrpcurateError` that says why there are none."""
        if self.inputs is None:
            raise FrpcurateError(self.error or _NOT_READY)
        return self.inputs

    def get_analysis(self) -> Analysis:
        """Return `analysis`, or raise a `FrpcurateError` that says why there is none."""
        if self.analysis is None:
            raise FrpcurateError(self.error or _NOT_READY)
        return self.analysis

    @property
    def configuration(self) -> Configuration:
        return self.get_inputs().configuration

    @cached_property
    def view_key(self) -> str:
        """Return a key of what a page shows: the reading that gave its rows, then the decisions."""
        if not (self.inputs and self.analysis):
            return ""
        texts = [self.configuration.rules.text, self.configuration.pairs.text]
        return f"{self.analysis.reading_key}-{hash_values(texts):x}"

    @property
    def is_checking(self) -> bool:
        """Return whether the findings are yet to reflect the source and the rule file."""
        return self.inputs.audit_key != self.checked_key if self.inputs else not self.error

    @cached_property
    def comparison_key(self) -> str:
        """Return a key that changes with all that a comparison depends on."""
        if not self.inputs:
            return ""
        return (
            f"{hash_values([self.inputs.audit_key, self.configuration.pairs.text, self.other_signature]):x}"
        )

    @property
    def is_comparing(self) -> bool:
        """Return whether there is another source, and the comparison with it is out of date."""
        return bool(self.other_signature) and not self.error and self.comparison_key != self.compared_key

    @property
    def is_certified(self) -> bool:
        """Return whether the checks are up to date, and certify the data."""
        return bool(self.analysis and self.analysis.audit.is_certifiable()) and not (
            self.is_checking or self.error
        )

    @cached_property
    def decisions(self) -> DecisionIndex:
        """Return the index of the decisions on disk, whether or not the checks have seen them."""
        configuration = self.configuration
        return DecisionIndex.from_decisions(
            configuration.rules.value.decisions,
            configuration.pairs.value.pairs,
            self.analysis.decisions if self.analysis else (),
            self.rows_by_selector,
        )

    @cached_property
    def queues(self) -> dict[QueueName, Queue]:
        """Return the queue of findings, and that of the comparison."""
        return {
            "findings": Queue.from_history(self.finding_history, self.decisions),
            "compare": Queue.from_history(self.comparison_history, self.decisions),
        }

    @cached_property
    def open_findings(self) -> dict[tuple[int | None, str], Item]:
        """Return the first open error or warning of each cell. That of a whole row is on its label."""
        entries = self.queues["findings"].select(QueueFilter("open"))
        return {(item.row_index, item.column or "specimen"): item for item, _ in reversed(entries)}

    def list_row_errors(self) -> list[Item]:
        """Return the first open error of each row that has one."""
        errors: dict[int, Item] = {}
        for item, _ in self.queues["findings"].select(QueueFilter("open", "error")):
            if item.row_index is not None:
                errors.setdefault(item.row_index, item)
        return list(errors.values())

    def find_decision_index(self, item: Item) -> int | None:
        """Return the current index in the rule file of the decision that `item` reports on, if any."""
        if item.decision_index is None or item.id not in self.finding_history.current_ids:
            return None
        reported = self.get_analysis().decisions[item.decision_index].model_dump()
        decisions = self.configuration.rules.value.decisions
        return next((index for index, other in enumerate(decisions) if other.model_dump() == reported), None)

    @property
    def next_undo(self) -> Step | None:
        """Return the step to undo. After a restart it is the last answer, and has no `configuration`."""
        if self.undo_steps:
            return self.undo_steps[-1]
        decisions = self.configuration.rules.value.decisions if self.inputs else ()
        if decisions and (finding_id := decisions[-1].finding):
            return Step(describe_decision(decisions[-1]), None, ("findings", finding_id))
        return None
