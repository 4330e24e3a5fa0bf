"""The command `frpcurate fit`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from frpcurate.cli.common import JobsOption, JsonOption, OutputOption, choose_output_directory, report_result
from frpcurate.cli.modeling_options import (
    Equations,
    Target,
    Where,
    describe_selection,
    parse_equations,
    parse_numbers,
)
lazy from frpcurate.api import fit as api
lazy from frpcurate.core.workers import use_workers
lazy from frpcurate.reports.evaluation.exhibits import create_file_stems
lazy from frpcurate.reports.formula import format_formula
lazy from frpcurate.storage.manifest import ResultKind

WORKER_MODULES = ("frpcurate.api.fit", "frpcurate.reports.model_card")


def fit(
    data: Annotated[Path, typer.Argument(help="A certified directory.")],
    learner: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Any learner or design equation. The default is --equation, or recommended."
        ),
    ] = None,
    equation: Equations = None,
    where: Where = None,
    target: Target = None,
    tuning: Annotated[Literal["grid", "bayes"], typer.Option(help="The hyperparameter search.")] = "grid",
    seed: Annotated[int, typer.Option(help="The seed of the folds and the learner.")] = 0,
    error: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=SD",
            help="For hierarchical: a relative transcription error, such as fc=0.05. Repeat for more.",
        ),
    ] = None,
    draws: Annotated[
        int | None, typer.Option(help="For hierarchical: draws in each chain. The default is 4000.")
    ] = None,
    jobs: JobsOption = -1,
    out: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a model with bounds calibrated by study, and write its card."""
    with use_workers(jobs, WORKER_MODULES, is_short=True):
        equations = parse_equations(equation)
        learner = str(api.select_learner(learner, equations))
        default_name = f"{data.resolve().name}-{create_file_stems([learner])[learner]}"
        output_directory = choose_output_directory(out, default_name, ResultKind.MODEL, data)
        relative_errors = parse_numbers("--error", error, "COLUMN=SD, such as fc=0.05 or fc=5%")
        try:
            model = api.fit(
                data,
                learner,
                equations=equations,
                where=where,
                target=target,
                tuning=tuning,
                seed=seed,
                errors=relative_errors,
                draws=draws,
                jobs=jobs,
            )
        except api.NotConvergedError as failure:
            failure.save(output_directory)
            summary = {"learner": learner, "passed": False, "reason": str(failure)}
            lines = [str(failure), f"No model was written. Diagnostics: {output_directory / 'report.html'}"]
            report_result(summary, lines, output_directory, as_json=as_json, passed=False)
        else:
            model.save(output_directory)
            report_result(
                model.summary(), _format_summary(model, output_directory), output_directory, as_json=as_json
            )


def _format_summary(model: api.Model, output_directory: Path) -> Iterator[str]:
    """Yield the lines that summarize `model`, which was saved in `output_directory`."""
    summary = model.summary()
    yield "{learner}, fitted on {rows:,} specimens of {data} ({studies:,} studies).".format_map(summary)
    yield from describe_selection(summary)
    if formula := model.formula:
        yield from format_formula(formula)
    group_name = "studies" if summary["by_study"] else "specimens"
    if "log_rmse" in summary:
        accuracy = "log RMSE {log_rmse:.3f}; 90% bounds span x{width:.2f}".format_map(summary)
    else:
        accuracy = "RMSE {rmse:.4g}; 90% bounds span {width:.4g}".format_map(summary)
    yield f"On held-out {group_name}: {accuracy} and cover {summary['coverage_90']:.1%}."
    if not summary["by_study"]:
        yield "There are too few studies to learn how far another laboratory may be off."
    yield f"Card: {output_directory / 'report.html'}"
