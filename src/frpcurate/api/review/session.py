"""A review in progress: the changes that a user can make."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from frpcurate.api.review import analysis, answers, edits
from frpcurate.api.review.analysis import Inputs
from frpcurate.api.review.answers import Response
from frpcurate.api.review.checker import Checker
from frpcurate.api.review.configuration import Configuration, read_text
from frpcurate.api.review.edits import DraftChoices, ReadingEdit
from frpcurate.api.review.items import Item
from frpcurate.api.review.sheets import TableCell
from frpcurate.api.review.state import ItemKey, QueueName, ReviewState, Step
from frpcurate.api.review.store import StateStore
from frpcurate.api.review.worker import Worker
from frpcurate.config.files import list_bundled_files
from frpcurate.core.errors import ConfigError, FrpcurateError, SourceError, suggest_choices
from frpcurate.curation.answers.model import AnswerError
from frpcurate.curation.answers.rule_file import ConflictError
from frpcurate.storage.config_files import replace_config_files
from frpcurate.storage.staging import generate_alternative_paths

type PathInput = str | PathLike[str]


class StaleViewError(FrpcurateError):
    """The user acted on a view that no longer shows the files on disk."""


class ReviewSession:
    """The review of the file `source`, with the arguments of `frpcurate.review`.

    Each change is on disk when its method returns, and `state` then shows it. The findings catch up when
    `checker` runs. All methods are thread-safe. Their parameter `view` is the `view_key` of the state that
    the user saw, and defaults to the current one. They return a description of the change.
    """

    def __init__(
        self,
        source: PathInput,
        rules: PathInput | None = None,
        papers: PathInput | None = None,
        against: PathInput | None = None,
        worker: Worker | None = None,
    ) -> None:
        self.source = _resolve_existing_path(source)
        self.papers = _resolve_existing_path(papers) if papers else None
        self.against = _resolve_existing_path(against) if against else None
        self.rules_path = _choose_rule_file(self.source, rules)
        self._worker = worker or Worker()
        self._store = StateStore(self.source, self.rules_path, self.papers, self.against)
        self.checker = Checker(self._store, self._worker)
        self.refresh()

    @property
    def state(self) -> ReviewState:
        return self._store.state

    def refresh(self) -> ReviewState:
        """Adopt the changes that other programs made to the files, and return the state."""
        return self._store.refresh()

    def answer(
        self, queue: QueueName, item_id: str, response: Response, *, whole_cause: bool = False, view: str = ""
    ) -> str:
        """Record `response` to the item `item_id`, or to each open one of its cause."""
        with self._store.lock:
            state = self._get_current_state(view)
            item = _get_item(state, queue, item_id)
            open_items = state.queues[queue].list_open_items(item.cause) if whole_cause else []
            items = [item, *(other for other in open_items if other is not item)]
            return self._record(items, response, view, (queue, item_id))

    def answer_cell(self, cell: TableCell, response: Response, *, view: str = "") -> str:
        """Correct `cell` or exclude its row, by `response`. The source's own value removes a correction."""
        with self._store.lock:
            state = self._get_current_state(view)
            item = answers.create_cell_item(state.get_analysis().audit, cell, response.decision)
            if response.decision != "correct" or response.new_value != item.value:
                return self._record([item], response, view, None)
            correction = state.decisions.corrections.get(cell)
            if correction is None or correction.all:
                raise AnswerError("The source already has this value. Type another, or undo the correction.")
            return self.remove_decision(
                state.configuration.rules.value.decisions.index(correction), view=view
            )

    def exclude_repeated_row(self, item_id: str, reason: str, *, view: str = "") -> str:
        """Settle the duplicate `item_id` by excluding the earlier row of its pair."""
        with self._store.lock:
            state = self._get_current_state(view)
            item = _get_item(state, "findings", item_id)
            if item.other_row_index is None:
                raise AnswerError("This finding is not about a duplicate.")
            cell = TableCell(item.other_row_index, "specimen")
            other_item = answers.create_cell_item(state.get_analysis().audit, cell, "exclude")
            items = [other_item._replace(answer_id=item.answer_id)]
            return self._record(items, Response("exclude", reason=reason), view, ("findings", item_id))

    def exclude_error_rows(self, reason: str, *, view: str = "") -> str:
        """Exclude each row that has an open error, with `reason`."""
        with self._store.lock:
            if not (items := self._get_current_state(view).list_row_errors()):
                raise AnswerError("No row has an error.")
            return self._record(items, Response("exclude", reason=reason), view, None)

    def remove_decision(self, index: int, *, is_pair: bool = False, view: str = "") -> str:
        """Remove the decision at `index` in the rule file or, if `is_pair`, among those on pairs."""
        with self._store.lock:
            state = self._get_current_state(view)
            configuration = state.configuration
            decisions = configuration.pairs.value.pairs if is_pair else configuration.rules.value.decisions
            if view not in ("", state.view_key) or not 0 <= index < len(decisions):
                raise StaleViewError("The decisions have changed since this page was shown. Try again.")
            remove = answers.remove_pair_decision if is_pair else answers.remove_decision
            description = f"remove the decision to {answers.describe_any_decision(decisions[index])}"
            return self._store.commit(remove(configuration, index), description)

    def confirm_reading(self, *, view: str = "") -> str:
        """Confirm the drafted reading, so that it can be certified."""
        with self._store.lock:
            return self._store.commit(
                self._get_current_state(view).configuration.confirm(), "confirm the reading"
            )

    def edit_reading(self, edit: ReadingEdit, description: str, *, view: str = "") -> str:
        """Apply `edit`, unless the source could then not be read. `description` names the step."""
        inputs = self._get_current_state(view).get_inputs()
        return self._adopt(self._worker.call(edits.edit_configuration, inputs, edit), inputs, description)

    def draft_again(self, choices: DraftChoices = DraftChoices(), *, keep: bool = True) -> str:  # noqa: B008
        """Draft a new reading by `choices`. With `keep`, it has the old decisions and column settings.

        A rule file that the user confirmed or edited is first copied to `STEM.backup.yaml`.
        """
        inputs = self.refresh().inputs
        old_text = read_text(self.rules_path)
        previous = inputs.configuration if inputs else None
        configuration = self._worker.call(
            edits.draft_configuration, self.source, self.rules_path, choices, inputs if keep else None
        )
        description = "draft the reading again"
        backup_path = None
        if old_text and not (keep and previous and not previous.is_confirmed):
            backup_path = next(generate_alternative_paths(self.rules_path, "backup"))
            description += f" (the old rules are in {backup_path.name})"
        if inputs:
            return self._adopt(configuration, inputs, description, backup_path)
        with self._store.lock:
            if backup_path:
                self.rules_path.rename(backup_path)
            self._store.create_files(configuration)
        return description

    def undo(self) -> Step:
        """Undo the last change, and return it."""
        with self._store.lock:
            state = self.refresh()
            if not (step := state.next_undo):
                raise FrpcurateError("There is nothing to undo.")
            current = state.configuration
            last_index = len(current.rules.value.decisions) - 1
            self._store.write(
                step.configuration or answers.remove_decision(current, last_index),
                undo_steps=state.undo_steps[:-1],
                redo_steps=(*state.redo_steps, step._replace(configuration=current)),
            )
            return step

    def redo(self) -> Step:
        """Repeat the last change that was undone, and return it."""
        with self._store.lock:
            state = self.refresh()
            if not state.redo_steps:
                raise FrpcurateError("There is nothing to redo.")
            step = state.redo_steps[-1]
            assert step.configuration
            self._store.write(
                step.configuration,
                undo_steps=(*state.undo_steps, step._replace(configuration=state.configuration)),
                redo_steps=state.redo_steps[:-1],
            )
            return step

    def export_file(self, name: str) -> bytes:
        """Return the content of `name`, one of `EXPORTED_FILES`, for the files as they are now."""
        return self._worker.call(analysis.export_file, self.refresh().get_inputs(), name)

    def _get_current_state(self, view: str) -> ReviewState:
        """Return the state, or raise a `StaleViewError` unless its rows are those that `view` shows."""
        state = self.refresh()
        reading_key = state.get_inputs().reading_key
        if state.get_analysis().reading_key != reading_key or (
            view and not view.startswith(f"{reading_key}-")
        ):
            raise StaleViewError(
                "Nothing was saved: the source or its reading has just changed. Look again, and repeat it."
            )
        return state

    def _record(self, items: Sequence[Item], response: Response, view: str, item: ItemKey | None) -> str:
        """Record `response` to `items`. It replaces only decisions that `view` shows."""
        state = self.state
        try:
            outcome = answers.record_responses(
                state.configuration, items, response, replace_decisions=view in ("", state.view_key)
            )
        except ConflictError:
            raise StaleViewError(
                "Nothing was saved: another tab or program decided this. To replace that, answer again."
            ) from None
        rows_by_selector = {**outcome.rows_by_selector, **state.rows_by_selector}
        return self._store.commit(
            outcome.configuration, outcome.description, item, rows_by_selector=rows_by_selector
        )

    def _adopt(
        self, configuration: Configuration, base: Inputs, description: str, backup_path: Path | None = None
    ) -> str:
        """Audit `configuration`, which was derived from `base`, and commit it only if that succeeds."""
        inputs = replace(base, configuration=configuration)
        result, initial_items = self.checker.analyze(inputs)
        with self._store.lock:
            if self.refresh().inputs is not base:
                raise StaleViewError("Nothing was saved, because the files changed meanwhile. Try again.")
            if backup_path:
                shutil.copy2(self.rules_path, backup_path)
            self._store.commit(configuration, description)
            self.checker.show_analysis(inputs, result, initial_items)
        return description


def _get_item(state: ReviewState, queue: QueueName, item_id: str) -> Item:
    if not (entry := state.queues[queue].get_entry(item_id)):
        raise StaleViewError("The checks no longer report this finding.")
    return entry.item


def _resolve_existing_path(path: PathInput) -> Path:
    if not Path(path).exists():
        raise SourceError(f"{path} does not exist. Check the path.")
    return Path(path).absolute()


def _choose_rule_file(source: Path, rules: PathInput | None) -> Path:
    """Return the rule file to edit. The name of bundled `rules` gives a copy in the working directory."""
    default_path = Path(f"{source.stem}.rules.yaml").absolute()
    if rules is None:
        return default_path
    path = Path(rules).absolute()
    bundled_path = None if path.is_file() else list_bundled_files("rules").get(str(rules))
    if bundled_path:
        if not default_path.exists():
            replace_config_files({default_path: ("", read_text(bundled_path))})
        return default_path
    if path.suffix.lower() not in (".yaml", ".yml") or path.is_dir():
        suggestion = suggest_choices(rules, list_bundled_files("rules"))
        raise ConfigError(f"{rules} is neither a YAML file nor one of the bundled rules. {suggestion}")
    return path
