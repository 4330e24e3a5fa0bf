"""`frpcurate publish` and `frpcurate verify`."""

from pathlib import Path
from typing import Annotated

import typer

from frpcurate.cli.common import JsonOption, OutputOption, choose_output_directory, report_result
lazy from frpcurate.api import publish as api
lazy from frpcurate.storage.manifest import ResultKind
lazy from frpcurate.storage.validation import resolve_input_paths, validate_output_directory


def publish(
    data: Annotated[Path, typer.Argument(help="A certified directory.")],
    evaluation: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIRECTORY", help="An evaluation of it, for the checklist. Repeat for more."),
    ] = None,
    title: Annotated[str | None, typer.Option(help="The package's title.")] = None,
    licence: Annotated[
        str | None, typer.Option("--licence", "--license", help="An SPDX identifier, such as CC-BY-4.0.")
    ] = None,
    author: Annotated[
        list[str] | None, typer.Option(help="'Family, Given', and any ORCID iD. Repeat for more.")
    ] = None,
    data_version: Annotated[
        str | None, typer.Option(help="The dataset's version. The default is 1.0.0.")
    ] = None,
    date: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="The release date. The default is today.")
    ] = None,
    doi: Annotated[str | None, typer.Option(help="The DOI that the repository reserved for it.")] = None,
    include_excluded: Annotated[
        bool, typer.Option("--include-excluded", help="Also publish the values of the excluded rows.")
    ] = False,
    out: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write certified data as a data package to deposit, with its references, README, citation and zip."""
    out = choose_output_directory(
        out, f"{data.resolve().name}-package", ResultKind.PACKAGE, data, *(evaluation or ())
    )
    package = api.publish(
        data,
        evaluations=evaluation or (),
        title=title,
        licence=licence,
        authors=author or (),
        version=data_version,
        date=date,
        doi=doi,
        include_excluded=include_excluded,
    )
    package.save(out)
    lines = [f"Packaged {len(package.data):,} specimens. Reporting checklist:"]
    lines += [f"  {item.status:17} {item.item}" for item in package.checklist.itertuples()]
    if not evaluation:
        lines.append("Pass --evaluation DIRECTORY to complete the checklist.")
    lines += package.describe_completeness()
    if package.references["reference"].isna().any():
        lines.append("If the source has a bibliography, name it under `references` in the rule file.")
    if missing_options := [
        name for name, value in (("--author", author), ("--licence", licence)) if not value
    ]:
        lines.append(
            f"Before you deposit the package, publish it again with {' and '.join(missing_options)}."
        )
    lines.append(f"Zip: {out / package.archive_name}")
    lines.append(f"Report: {out / 'report.html'}")
    report_result(package.summary(), lines, out, as_json=as_json)


def verify(
    directory: Annotated[Path, typer.Argument(help="A data package, its zip, or a certified directory.")],
    source: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The audited file, to replay the rules on.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write a report here too.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Check that a data package, its zip or a certified directory is intact."""
    if out:
        validate_output_directory(out, ResultKind.VERIFICATION, resolve_input_paths(directory, source))
    result = api.verify(directory, source=source)
    if out:
        result.save(out)
    lines = [f"{directory} is {'intact' if result.intact else 'NOT intact'}."]
    for check in result.checks.itertuples():
        status = "ok" if check.passed else "FAILED"
        detail = f": {check.detail}" if check.detail else ""
        lines.append(f"  {status:6} {check.check}{detail}")
    report_result(result.summary(), lines, out, as_json=as_json, passed=result.intact)
