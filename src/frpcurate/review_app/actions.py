"""The forms that the pages post, each translated into one call of the session."""

from collections.abc import Callable
from typing import NamedTuple, cast, get_args

from starlette.datastructures import QueryParams

from frpcurate.api.review.answers import Response
from frpcurate.api.review.edits import DraftChoices, ReadingEdit
from frpcurate.api.review.grid import get_sheet
from frpcurate.api.review.session import ReviewSession, StaleViewError
from frpcurate.api.review.state import QueueName, Step
from frpcurate.config.files import list_bundled_files
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.answers.layout import DRAFTED_SCHEMA, REFERENCE_SEPARATOR
from frpcurate.curation.answers.model import EMPTY_VALUE
from frpcurate.curation.answers.reading import ColumnEdit, Role
from frpcurate.review_app.parameters import (
    format_url,
    parse_filter,
    parse_header_rows,
    parse_index,
    parse_markers,
)


class ActionResult(NamedTuple):
    """The `message` for the user, and the relative URL to show next. An empty one is the current page."""

    message: str
    location: str = ""


def _report_saved(description: str, location: str = "") -> ActionResult:
    return ActionResult(f"Saved: {description}.", location)


def _parse_response(form: QueryParams) -> Response:
    return Response(form.get("decision", ""), form.get("new_value", ""), form.get("reason", ""))


def _get_changed_field(form: QueryParams, name: str) -> str | None:
    """Return the field `name` of `form`, or None if it is absent or has the value that the page showed."""
    return form[name].strip() if name in form and form[name] != form.get(f"old_{name}") else None


def _answer_item(session: ReviewSession, form: QueryParams) -> ActionResult:
    queue: QueueName = "compare" if form.get("queue") == "compare" else "findings"
    item_id = form.get("item", "")
    description = session.answer(
        queue, item_id, _parse_response(form), whole_cause="whole_cause" in form, view=form.get("view", "")
    )
    return _report_saved(description, _locate_next_item(session, queue, form))


def _locate_next_item(session: ReviewSession, queue: QueueName, form: QueryParams) -> str:
    """Return the URL of the open item of `queue` that follows the one in `form`, under its filter."""
    criteria = parse_filter(form)
    entry = session.state.queues[queue].find_next_open(criteria, form.get("item", ""))
    return format_url(queue, **criteria._asdict(), item=entry and entry.item.id)


def _answer_cell(session: ReviewSession, form: QueryParams) -> ActionResult:
    sheet = get_sheet(session.state, form.get("sheet", ""))
    if not (cell := sheet.find_table_cell(parse_index(form, "row"), parse_index(form, "column"))):
        raise FrpcurateError("This cell is outside the table. Change it in the workbook.")
    response = _parse_response(form)
    response = Response(response.decision, response.new_value.strip() or EMPTY_VALUE, response.reason)
    return _report_saved(session.answer_cell(cell, response, view=form.get("view", "")))


def _exclude_other_row(session: ReviewSession, form: QueryParams) -> ActionResult:
    item_id = form.get("item", "")
    description = session.exclude_repeated_row(item_id, form.get("reason", ""), view=form.get("view", ""))
    return _report_saved(description, _locate_next_item(session, "findings", form))


def _exclude_error_rows(session: ReviewSession, form: QueryParams) -> ActionResult:
    return _report_saved(session.exclude_error_rows(form.get("reason", ""), view=form.get("view", "")))


def _remove_decision(session: ReviewSession, form: QueryParams) -> ActionResult:
    index = parse_index(form, "index")
    return _report_saved(session.remove_decision(index, is_pair="pair" in form, view=form.get("view", "")))


def _apply_rule_fix(session: ReviewSession, form: QueryParams) -> ActionResult:
    entry = session.refresh().queues["findings"].get_entry(form.get("item", ""))
    if not (entry and entry.item.rule_fix):
        raise StaleViewError("The checks no longer report this finding.")
    edit = ReadingEdit(rule_fix=entry.item.rule_fix)
    description = session.edit_reading(edit, f"add a rule for {entry.item.column}", view=form.get("view", ""))
    return _report_saved(description, format_url("findings", **parse_filter(form)._asdict()))


def _confirm_reading(session: ReviewSession, form: QueryParams) -> ActionResult:
    return _report_saved(session.confirm_reading(view=form.get("view", "")), "findings")


def _edit_table(session: ReviewSession, form: QueryParams) -> ActionResult:
    study = None
    if any(_get_changed_field(form, name) is not None for name in ("study", "study_suffix")):
        study = REFERENCE_SEPARATOR.join(filter(None, [form.get("study"), form.get("study_suffix")]))
    target = _get_changed_field(form, "target")
    markers = _get_changed_field(form, "missing")
    edit = ReadingEdit(
        study=study,
        specimen=_get_changed_field(form, "specimen"),
        missing=None if markers is None else parse_markers(markers),
        column=ColumnEdit(target, role="target") if target else None,
    )
    return _report_saved(
        session.edit_reading(edit, "change how the table is read", view=form.get("view", ""))
    )


def _edit_column(session: ReviewSession, form: QueryParams) -> ActionResult:
    name = form.get("name", "")
    role = _get_changed_field(form, "role")
    if role not in (None, *get_args(Role.__value__)):
        raise FrpcurateError(f"{role!r} is no role.")
    required = _get_changed_field(form, "required")
    markers = _get_changed_field(form, "missing")
    codes = None
    if form.getlist("meaning") != form.getlist("old_meaning"):
        meanings = zip(form.getlist("code"), map(str.strip, form.getlist("meaning")), strict=False)
        codes = {code: None if meaning == EMPTY_VALUE else meaning for code, meaning in meanings if meaning}
    edit = ColumnEdit(
        name,
        reference=_get_changed_field(form, "reference") or None,
        unit=_get_changed_field(form, "unit"),
        role=cast("Role | None", role),
        required=None if required is None else required == "yes",
        missing=None if markers is None else parse_markers(markers),
        codes=codes,
    )
    description = session.edit_reading(
        ReadingEdit(column=edit), f"change how {name} is read", view=form.get("view", "")
    )
    return _report_saved(description)


def _choose_sheets(session: ReviewSession, form: QueryParams) -> ActionResult:
    if not (sheets := form.getlist("sheet")):
        raise FrpcurateError("Choose at least one sheet.")
    return _report_saved(session.draft_again(DraftChoices(tuple(sheets))), "reading")


def _choose_header(session: ReviewSession, form: QueryParams) -> ActionResult:
    grid = get_sheet(session.refresh(), form.get("sheet", "")).grid
    header_rows = frozendict({grid.sheet: parse_header_rows(form.get("header", ""), grid.height)})
    description = session.draft_again(DraftChoices(header_rows=header_rows))
    return _report_saved(description, format_url("reading", sheet=grid.sheet))


def _choose_schema(session: ReviewSession, form: QueryParams) -> ActionResult:
    if (name := form.get("schema")) not in (DRAFTED_SCHEMA, *list_bundled_files("schemas")):
        raise FrpcurateError(f"{name!r} is no bundled schema.")
    return _report_saved(session.draft_again(DraftChoices(schema=name)), "reading")


def _start_over(session: ReviewSession, form: QueryParams) -> ActionResult:
    # A button for an encoding follows the field in the form, and overrides it.
    encoding = form.get("encoding", "").strip() or None
    return _report_saved(session.draft_again(DraftChoices(encoding=encoding), keep="keep" in form), "reading")


def _retry_checks(session: ReviewSession, _: QueryParams) -> ActionResult:
    session.checker.retry()
    return ActionResult("")


def _report_step(verb: str, step: Step, form: QueryParams) -> ActionResult:
    """Report `step`, and go to its item if the page that posted `form` is that item's queue."""
    location = ""
    if step.item and step.item[0] == form.get("screen"):
        location = format_url(step.item[0], **parse_filter(form)._asdict(), item=step.item[1])
    return ActionResult(f"{verb}: {step.description}.", location)


ACTIONS: frozendict[str, Callable[[ReviewSession, QueryParams], ActionResult]] = frozendict(
    {
        "answer": _answer_item,
        "answer-cell": _answer_cell,
        "exclude-other-row": _exclude_other_row,
        "exclude-error-rows": _exclude_error_rows,
        "remove-decision": _remove_decision,
        "apply-rule-fix": _apply_rule_fix,
        "confirm-reading": _confirm_reading,
        "edit-table": _edit_table,
        "edit-column": _edit_column,
        "choose-sheets": _choose_sheets,
        "choose-header": _choose_header,
        "choose-schema": _choose_schema,
        "start-over": _start_over,
        "retry": _retry_checks,
        "undo": lambda session, form: _report_step("Undone", session.undo(), form),
        "redo": lambda session, form: _report_step("Redone", session.redo(), form),
    }
)
