"""The current state of a review, kept equal to its files on disk."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from frpcurate.api.review.analysis import Inputs, get_file_signature
from frpcurate.api.review.configuration import Configuration
from frpcurate.api.review.queues import ItemHistory
from frpcurate.api.review.state import ItemKey, ReviewState, Step
from frpcurate.core.errors import FrpcurateError

MAX_UNDO_STEPS = 200


class StateStore:
    """Holds the `state` of the review of `source` with the rule file at `rules_path`.

    `state` is immutable, and may be read at any time. Hold `lock` to derive a new state from it.
    """

    def __init__(self, source: Path, rules_path: Path, papers: Path | None, against: Path | None) -> None:
        self.source = source
        self.rules_path = rules_path
        self.papers = papers
        self.against = against
        self.state = ReviewState(other_signature=get_file_signature(against))
        self.lock = threading.RLock()
        self.change_event = threading.Event()
        # A rule file that disappears later is an error, since an editor may be about to save it again.
        self.needs_draft = not rules_path.exists()

    def update(self, **changes: Any) -> None:
        """Set the fields `changes` of the state, as a new revision."""
        with self.lock:
            self.state = replace(self.state, revision=self.state.revision + 1, **changes)
        self.change_event.set()

    def refresh(self) -> ReviewState:
        """Adopt the changes that other programs made to the files, and return the state."""
        with self.lock:
            inputs = self.state.inputs
            if inputs is None or not inputs.configuration.is_on_disk():
                self._read_configuration()
            elif (signature := get_file_signature(self.source)) != inputs.signature:
                notice = f"{self.source.name} changed on disk, and was read again."
                self.update(inputs=replace(inputs, signature=signature), notice=notice)
            other_signature = get_file_signature(self.against)
            if other_signature not in ((), self.state.other_signature):
                self.update(
                    other_signature=other_signature, comparison=None, comparison_history=ItemHistory()
                )
            return self.state

    def create_files(self, configuration: Configuration) -> None:
        """Write `configuration` where there is no rule file."""
        with self.lock:
            configuration.write(None)
            self.needs_draft = False
            self._start_with(configuration, analysis=None)

    def write(self, configuration: Configuration, **changes: Any) -> None:
        """Write `configuration`, and only then put it and the fields `changes` into the state."""
        with self.lock:
            inputs = self.state.get_inputs()
            configuration.write(inputs.configuration)
            self.update(inputs=replace(inputs, configuration=configuration), notice="", **changes)

    def commit(
        self, configuration: Configuration, description: str, item: ItemKey | None = None, **changes: Any
    ) -> str:
        """Write `configuration` as a step about `item` that can be undone, and return its `description`."""
        with self.lock:
            state = self.state
            if not configuration.has_same_texts(state.configuration):
                undo_steps = (*state.undo_steps, Step(description, state.configuration, item))
                self.write(configuration, undo_steps=undo_steps[-MAX_UNDO_STEPS:], redo_steps=(), **changes)
        return description

    def _read_configuration(self) -> None:
        """Read the files again. Undoing an earlier step would overwrite them, so those are dropped."""
        if self.needs_draft and not self.rules_path.exists():
            return
        self.needs_draft = False
        state = self.state
        try:
            configuration = Configuration.read(self.rules_path)
        except FrpcurateError as error:
            if state.inputs or state.error != str(error):
                self.update(inputs=None, error=str(error), notice="", undo_steps=(), redo_steps=())
        else:
            notice = "The rules changed on disk, and were read again." if state.analysis else ""
            self._start_with(configuration, notice=notice)

    def _start_with(self, configuration: Configuration, **changes: Any) -> None:
        inputs = Inputs(self.source, get_file_signature(self.source), self.papers, configuration)
        self.update(inputs=inputs, error="", checked_key="", undo_steps=(), redo_steps=(), **changes)
