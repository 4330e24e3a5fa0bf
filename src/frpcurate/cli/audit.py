"""`frpcurate audit`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from frpcurate.cli.common import (
    EncodingOption,
    JsonOption,
    OutputOption,
    choose_output_directory,
    report_result,
)
from frpcurate.cli.startup import preload_libraries
lazy from frpcurate.api import audit as api
lazy from frpcurate.core.text import pluralize
lazy from frpcurate.curation.answers.counts import count_decisions
lazy from frpcurate.reports.findings import format_location
lazy from frpcurate.storage.manifest import ResultKind

MAX_PRINTED_GROUPS = 6  # finding groups in the terminal output
ColumnOption = Annotated[
    str | None, typer.Option(metavar="C", help="The column with this role: its header text or its letter.")
]


def audit(
    file: Annotated[Path, typer.Argument(help="A workbook, or a CSV, TSV or Parquet file.")],
    rules: Annotated[
        str | None, typer.Option(metavar="R", help="A rule file, or a bundled one's name.")
    ] = None,
    schema: Annotated[
        str | None, typer.Option(metavar="S", help="A schema, or a bundled one's name.")
    ] = None,
    sheet: Annotated[
        list[str] | None, typer.Option(metavar="N", help="A sheet to read. Repeat for more.")
    ] = None,
    study: ColumnOption = None,
    specimen: ColumnOption = None,
    target: ColumnOption = None,
    decimal: Annotated[
        Literal[".", ","] | None, typer.Option(help="The decimal mark, where it is ambiguous.")
    ] = None,
    encoding: EncodingOption = None,
    quarantine: Annotated[
        bool, typer.Option("--quarantine", help="Set failing rows aside; certify the rest.")
    ] = False,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="Write annotated.xlsx for any source.")
    ] = False,
    papers: Annotated[
        Path | None, typer.Option(metavar="D", help="A directory of PDF files to check each cell against.")
    ] = None,
    out: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check every cell of a database, and certify it if it passes."""
    out = choose_output_directory(out, file.stem, ResultKind.AUDIT, file, rules, schema)
    preload_libraries()
    result = api.audit(
        file,
        rules=rules,
        schema=schema,
        sheet=sheet or (),
        study=study,
        specimen=specimen,
        target=target,
        decimal=decimal,
        encoding=encoding,
        quarantine=quarantine,
        papers=papers,
    )
    result.save(out, annotate=annotate)
    rules_path = Path(rules) if rules and Path(rules).is_file() else out / "rules.yaml"
    lines = _format_output(result, file, out, rules_path)
    report_result(result.summary(), lines, out, as_json=as_json, passed=result.passed)


def _format_output(result: api.AuditResult, file: Path, out: Path, rules_path: Path) -> Iterator[str]:
    """Yield the terminal output: the counts, the first finding groups, and the certification status."""
    summary = result.summary()
    findings = result.audit.findings
    yield (
        f"{summary['name']}: {pluralize(summary['rows'], 'row')}, "
        f"{pluralize(summary['studies'], 'study', 'studies')}; "
        f"{pluralize(summary['errors'], 'error')}, {pluralize(summary['warnings'], 'warning')}."
    )
    errors_and_warnings = findings[findings["severity"] != "note"]
    group_sizes = errors_and_warnings["cause"].value_counts()
    for first in errors_and_warnings.drop_duplicates("cause").head(MAX_PRINTED_GROUPS).to_dict("records"):
        sheet = f"{first['sheet']}!" if first["sheet"] else ""
        other_count = int(group_sizes[first["cause"]]) - 1
        suffix = f" (and {other_count:,} more)" if other_count else ""
        yield f"  {first['severity']:7} {sheet}{format_location(first)}{suffix}: {first['message']}"
    if len(group_sizes) > MAX_PRINTED_GROUPS:
        yield f"  ... and {pluralize(len(group_sizes) - MAX_PRINTED_GROUPS, 'more finding group')}."
    if result.audit.source_check:
        yield from result.audit.source_check.format_summary_lines()
    if summary["decisions_without_reason"]:
        yield count_decisions(result.rules).describe()
    if summary["certified"]:
        certified_rows = pluralize(summary["rows_certified"], "row")
        yield f"Certified: {certified_rows}, with {summary['rows_set_aside']:,} set aside."
    elif summary["guessed"]:
        yield f"Not certified: the layout and units were inferred. Check {out / 'rules.yaml'}, then run"
        yield f"  frpcurate audit {file} --rules {out / 'rules.yaml'}"
    elif result.audit.is_certifiable(quarantine=True):
        yield "Not certified. Correct the errors, or set their rows aside with --quarantine."
    else:
        yield "Not certified. Correct the errors."
    if len(errors_and_warnings):
        answers_path = out / "annotated.xlsx"
        if not answers_path.exists():
            answers_path = out / "findings.csv"
        yield f"To resolve findings, fill in the column `decision` of {answers_path}, then run"
        yield f"  frpcurate apply {answers_path} --rules {rules_path}"
    if summary["guessed"] or len(errors_and_warnings):
        rules_option = "" if summary["guessed"] else f" --rules {rules_path}"
        yield f"Or, in the browser: frpcurate review {file}{rules_option}"
    yield f"Report: {out / 'report.html'}"
