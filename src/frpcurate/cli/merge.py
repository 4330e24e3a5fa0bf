"""Define the command `frpcurate merge`."""

from pathlib import Path
from typing import Annotated

import typer

from frpcurate.cli.common import JsonOption, OutputOption, choose_output_directory, report_result
from frpcurate.cli.compare import DecisionsOption, build_default_directory_name, describe_unused_decisions
lazy from frpcurate.api import merge as api
lazy from frpcurate.api.compare import find_decisions_file
lazy from frpcurate.storage.manifest import ResultKind

SUMMARY_TEMPLATES = (
    "{name}: {rows_in:,} rows hold {specimens:,} specimens, of {studies:,} studies in {groups:,} groups.",
    "Cells in conflict: {conflicts:,}. Pairs under review, kept as two rows: {review:,}.",
)


def merge(
    sources: Annotated[
        list[Path], typer.Argument(metavar="A B [...]", help="Certified directories, the most trusted first.")
    ],
    decisions: DecisionsOption = None,
    name: Annotated[str, typer.Option(help="A name for the merged database.", show_default=False)] = "",
    out: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Join certified databases, with each specimen once and each study under one name."""
    output_directory = choose_output_directory(
        out,
        build_default_directory_name("merge", sources),
        ResultKind.MERGE,
        *sources,
        find_decisions_file(decisions),
    )
    result = api.merge(*sources, decisions=decisions, name=name)
    result.save(output_directory)
    summary = result.summary()
    lines = [
        *(template.format_map(summary) for template in SUMMARY_TEMPLATES),
        *describe_unused_decisions(summary["unused_decisions"]),
        f"Report: {output_directory / 'report.html'}",
    ]
    report_result(summary, lines, output_directory, as_json=as_json)
