"""The command `frpcurate calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from frpcurate.cli.common import JobsOption, JsonOption, OutputOption, choose_output_directory, report_result
from frpcurate.cli.modeling_options import Target, Where, describe_selection, parse_numbers
from frpcurate.core.errors import FrpcurateError
lazy from frpcurate.api import calibrate as api
lazy from frpcurate.core.workers import use_workers
lazy from frpcurate.reports.calibration import format_terminal_summary
lazy from frpcurate.storage.manifest import ResultKind

WORKER_MODULES = ("frpcurate.api.calibrate", "frpcurate.reports.calibration")


def calibrate(
    data: Annotated[Path, typer.Argument(help="A certified directory.")],
    equation: Annotated[
        list[str],
        typer.Option(
            metavar="NAME[=EXPRESSION]", help="An equation of the schema, or your own in the schema's units."
        ),
    ],
    coefficient: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=START", help="A name in the expression to fit, such as k=0.1. Repeat for more."
        ),
    ] = None,
    variation: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=COV",
            help="An input's coefficient of variation in practice, such as fc=0.15. Repeat for more.",
        ),
    ] = None,
    where: Where = None,
    target: Target = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the folds and the intervals.")] = 0,
    jobs: JobsOption = -1,
    out: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit an equation's coefficients, and derive its safety factor by EN 1990 Annex D."""
    if len(equation) > 1:
        raise FrpcurateError("calibrate takes one --equation. Compare several with `frpcurate evaluate`.")
    with use_workers(jobs, WORKER_MODULES, is_short=True):
        default_name = f"{data.resolve().name}-calibration"
        output_directory = choose_output_directory(out, default_name, ResultKind.CALIBRATION, data)
        calibration = api.calibrate(
            data,
            equation[0],
            coefficients=parse_numbers("--coefficient", coefficient, "NAME=START, such as k=0.1"),
            variation=parse_numbers("--variation", variation, "COLUMN=COV, such as fc=0.15 or fc=15%"),
            where=where,
            target=target,
            seed=seed,
            jobs=jobs,
        )
        calibration.save(output_directory)
    summary = calibration.summary()
    lines = [
        *describe_selection(summary),
        *format_terminal_summary(calibration.results),
        f"Report: {output_directory / 'report.html'}",
    ]
    report_result(summary, lines, output_directory, as_json=as_json)
