"""The command `frpcurate evaluate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from frpcurate.cli.common import JobsOption, JsonOption, OutputOption, choose_output_directory, report_result
from frpcurate.cli.modeling_options import Equations, Target, Where, parse_equations
lazy from frpcurate.api import evaluate as api
lazy from frpcurate.core.workers import use_workers
lazy from frpcurate.reports.evaluation.summary import format_terminal_summary
lazy from frpcurate.storage.cache import ResultCache
lazy from frpcurate.storage.manifest import ResultKind

# The shell's exit status for a process that SIGINT ended.
INTERRUPTED_EXIT_STATUS = 130
WORKER_MODULES = ("frpcurate.api.evaluate", "frpcurate.reports.evaluation.report")


def evaluate(
    data: Annotated[list[Path], typer.Argument(help="One certified directory, or two.")],
    learners: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The default is power-law, six more learners (four with bayes), recommended and the "
            "design equations.",
        ),
    ] = None,
    equations: Equations = None,
    where: Where = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also give the scores for each level of this column.")
    ] = None,
    target: Target = None,
    regimes: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="Of random, grouped, transfer, pooled, control, holdout. The default is the first two for "
            "one source, and the first five for two.",
        ),
    ] = None,
    tuning: Annotated[Literal["grid", "bayes"], typer.Option(help="The hyperparameter search.")] = "grid",
    folds: Annotated[int, typer.Option(metavar="N", help="Folds of random, grouped and pooled.")] = 5,
    repeats: Annotated[int, typer.Option(metavar="N", help="Splits of holdout.")] = 10,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Seeds the splits, the learners and the intervals.")
    ] = 0,
    jobs: JobsOption = -1,
    out: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score learners and design equations on held-out tests. An interrupted run resumes."""
    try:
        with use_workers(jobs, WORKER_MODULES):
            default_name = "-".join([*(path.resolve().name for path in data), "evaluation"])
            output_directory = choose_output_directory(out, default_name, ResultKind.EVALUATION, *data)
            resolved_directory = output_directory.resolve()
            cache_directory = resolved_directory.with_name(f".{resolved_directory.name}.fits")
            evaluation = api.evaluate(
                data,
                learners=learners,
                equations=parse_equations(equations),
                where=where,
                by=by,
                target=target,
                regimes=regimes,
                tuning=tuning,
                folds=folds,
                repeats=repeats,
                seed=seed,
                jobs=jobs,
                checkpoint=cache_directory,
            )
            evaluation.save(output_directory)
    except KeyboardInterrupt:
        typer.echo("Interrupted. Run the same command again to resume.", err=True)
        raise typer.Exit(INTERRUPTED_EXIT_STATUS) from None
    ResultCache(cache_directory).clear()
    lines = _format_summary(evaluation, output_directory)
    report_result(evaluation.summary(), lines, output_directory, as_json=as_json)


def _format_summary(evaluation: api.Evaluation, output_directory: Path) -> Iterator[str]:
    """Yield the lines that summarize `evaluation`, which was saved in `output_directory`."""
    yield from format_terminal_summary(evaluation.results)
    yield f"Report: {output_directory / 'report.html'}"
