"""`frpcurate apply`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from frpcurate.cli.common import EncodingOption, JsonOption, report_result
lazy from frpcurate.api import apply as api

MAX_PRINTED_CHANGES = 20


def apply(
    files: Annotated[
        list[Path], typer.Argument(help="A filled-in findings.csv, annotated.xlsx or discrepancies.xlsx.")
    ],
    rules: Annotated[Path | None, typer.Option(metavar="R", help="The rule file to write into.")] = None,
    decisions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The comparison's decisions file, for answers on pairs."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace recorded decisions that an answer contradicts.")
    ] = False,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the answers in a spreadsheet into a rule file."""
    result = api.apply(*files, rules=rules, decisions=decisions, replace=replace, encoding=encoding)
    report_result(result.summary(), _format_output(result), None, as_json=as_json)


def _format_output(result: api.ApplyResult) -> Iterator[str]:
    """Yield the terminal output: the first changes, the counts, and the files that were written."""
    summary = result.summary()
    changes = result.changes
    if changes.empty:
        yield "There are no answers. Fill in the column `decision`, and save the file."
        return
    effective_changes = changes[changes["outcome"] != "unchanged"]
    for change in effective_changes.head(MAX_PRINTED_CHANGES).itertuples():
        yield f"  {change.outcome:8} {change.description}"
    if len(effective_changes) > MAX_PRINTED_CHANGES:
        yield f"  ... and {len(effective_changes) - MAX_PRINTED_CHANGES:,} more."
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in changes["outcome"].value_counts().items())
    yield f"Decisions: {counts}."
    if summary["without_reason"]:
        yield f"Without a reason: {summary['without_reason']:,}. Fill in `reason` and apply again to add it."
    if result.paths:
        yield f"Wrote {' and '.join(summary['written'])}. Audit or merge again to use the decisions."
    else:
        yield "No file was changed."
