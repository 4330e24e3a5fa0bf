"""Reruns of the audit and the comparison. They hold no lock, so they never delay a decision."""

import logging
import threading
from collections.abc import Sequence
from typing import Any

from frpcurate.api.review import analysis, edits
from frpcurate.api.review.analysis import Analysis, FileSignature, Inputs, get_file_signature
from frpcurate.api.review.items import Item
from frpcurate.api.review.queues import ItemHistory
from frpcurate.api.review.state import ReviewState
from frpcurate.api.review.store import StateStore
from frpcurate.api.review.worker import Worker
from frpcurate.core.errors import FrpcurateError

# The interval at which the background thread looks for changes that other programs made.
WATCH_INTERVAL_SECONDS = 0.5
_logger = logging.getLogger(__name__)


class Checker:
    """Brings the results in `store` up to date with its files, by calls to `worker`."""

    def __init__(self, store: StateStore, worker: Worker) -> None:
        self._store = store
        self._worker = worker
        self._is_closed = False
        self._drafted_signature: FileSignature | None = None

    def start(self) -> None:
        """Run the checks after each change, from a background thread, until `close`."""
        threading.Thread(target=self._watch_files, name="frpcurate-review-checks", daemon=True).start()

    def close(self) -> None:
        """Stop the background thread and the worker."""
        self._is_closed = True
        self._store.change_event.set()
        self._worker.close()

    def run_checks(self) -> ReviewState:
        """Draft, audit and compare until the state reflects the files, and return it."""
        store = self._store
        while not self._is_closed:
            state = store.refresh()
            if store.needs_draft and self._drafted_signature != get_file_signature(store.source):
                self._draft()
            elif state.inputs and state.is_checking:
                self._audit(state.inputs)
            elif state.inputs and state.is_comparing:
                self._compare(state)
            else:
                break
        return store.state

    def retry(self) -> None:
        """Run the checks again although no file has changed, as after a failure that may not recur."""
        self._drafted_signature = None
        self._store.update(error="", comparison_error="", checked_key="", compared_key="")

    def analyze(self, inputs: Inputs) -> tuple[Analysis, list[Item]]:
        """Return the audit of `inputs`, and for a new reading, the findings that it has with no decisions."""
        result = self._worker.call(analysis.analyze, inputs)
        previous = self._store.state.analysis
        if not result.decisions or (previous and previous.reading_key == result.reading_key):
            return result, result.items
        return result, self._worker.call(analysis.list_undecided_items, inputs)

    def show_analysis(self, inputs: Inputs, result: Analysis, initial_items: Sequence[Item]) -> None:
        """Put what `analyze` returned for `inputs` into the state. Later decisions stay in force."""
        with self._store.lock:
            state = self._store.state
            if not state.inputs or state.inputs.reading_key != result.reading_key:
                return
            history = state.finding_history
            changes: dict[str, Any] = {
                "rows_by_selector": {**state.rows_by_selector, **result.rows_by_selector}
            }
            if not state.analysis or state.analysis.reading_key != result.reading_key:
                history = ItemHistory().update(initial_items)
                changes = {
                    "rows_by_selector": result.rows_by_selector,
                    "comparison_history": ItemHistory(),
                    "comparison": None,
                    "compared_key": "",
                }
            history = history.update(result.items, inputs.configuration.list_answer_ids())
            self._store.update(
                analysis=result, checked_key=inputs.audit_key, error="", finding_history=history, **changes
            )

    def _draft(self) -> None:
        store = self._store
        self._drafted_signature = get_file_signature(store.source)
        try:
            configuration = self._worker.call(edits.draft_configuration, store.source, store.rules_path)
            with store.lock:
                if store.needs_draft:
                    store.create_files(configuration)
        except Exception as error:
            store.update(error=_describe_error(error))

    def _audit(self, inputs: Inputs) -> None:
        try:
            result, initial_items = self.analyze(inputs)
        except Exception as error:
            with self._store.lock:
                if self._store.state.inputs is inputs:
                    self._store.update(error=_describe_error(error), checked_key=inputs.audit_key)
        else:
            self.show_analysis(inputs, result, initial_items)

    def _compare(self, state: ReviewState) -> None:
        store = self._store
        assert store.against
        inputs = state.get_inputs()
        configuration = inputs.configuration
        has_decisions = bool(configuration.rules.value.decisions or configuration.pairs.value.pairs)
        arguments = (store.against, state.other_signature)
        history = state.comparison_history
        try:
            result = self._worker.call(analysis.compare_against, inputs, *arguments)
            if has_decisions and not state.comparison:
                # Progress is counted on the items that there would be with no decisions.
                undecided = self._worker.call(analysis.compare_against, inputs.drop_decisions(), *arguments)
                history = history.update(undecided.items)
        except Exception as error:
            store.update(comparison_error=_describe_error(error), compared_key=state.comparison_key)
            return
        with store.lock:
            current = store.state
            has_same_rows = current.analysis and current.analysis.reading_key == inputs.reading_key
            if has_same_rows and current.other_signature == state.other_signature:
                answer_ids = configuration.list_answer_ids()
                store.update(
                    comparison=result,
                    comparison_error="",
                    compared_key=state.comparison_key,
                    comparison_history=history.update(result.items, answer_ids),
                )

    def _watch_files(self) -> None:
        while not self._is_closed:
            self._store.change_event.clear()
            self.run_checks()
            self._store.change_event.wait(WATCH_INTERVAL_SECONDS)


def _describe_error(error: Exception) -> str:
    """Return the message of `error` for the page. An unexpected error is also logged with its traceback."""
    if isinstance(error, FrpcurateError):
        return str(error)
    _logger.error("The checks failed.", exc_info=error)
    last_line = str(error).strip().rpartition("\n")[2]
    return f"The checks failed unexpectedly ({last_line}). The terminal has the details."
