"""`frpcurate review`."""

from pathlib import Path
from typing import Annotated

import typer

from frpcurate.cli.common import JsonOption, report_result
lazy from frpcurate.review_app.server import start_server

MAX_PORT = 65_535


def review(
    file: Annotated[Path, typer.Argument(help="A workbook, or a CSV, TSV or Parquet file.")],
    rules: Annotated[
        str | None,
        typer.Option(metavar="R", help="The rule file to edit. The default is STEM.rules.yaml."),
    ] = None,
    papers: Annotated[
        Path | None, typer.Option(metavar="D", help="A directory of PDF files to check each cell against.")
    ] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Another database, or its audit, to compare with.")
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=MAX_PORT, help="The port; 0 is any free one.")
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the URL.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Review a database in the browser, from the raw workbook to its certificate."""
    server = start_server(file, rules, papers, against, port, no_browser=no_browser)
    report_result(server.summary(), [*server.describe(), "Press Ctrl+C to stop."], None, as_json=as_json)
    server.wait()
