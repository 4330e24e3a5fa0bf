"""`frpcurate explain`."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from frpcurate.cli.common import JobsOption, JsonOption, OutputOption, choose_output_directory, report_result
lazy from frpcurate.api import explain as api
lazy from frpcurate.core.workers import use_workers
lazy from frpcurate.storage.manifest import ResultKind

MAX_PRINTED_INPUTS = 5  # most important inputs in the terminal output
WORKER_MODULES = ("frpcurate.modeling.directory", "frpcurate.reports.explanation_figures")
SPECIMEN_HELP = "A specimen for a force plot: its label, 'STUDY: LABEL' or 'row N'. Repeat for more."


def explain(
    model: Annotated[Path, typer.Argument(help="A directory that `fit` wrote.")],
    specimen: Annotated[list[str] | None, typer.Option(metavar="NAME", help=SPECIMEN_HELP)] = None,
    jobs: JobsOption = -1,
    out: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compute a model's feature importance, SHAP values and partial dependence."""
    with use_workers(jobs, WORKER_MODULES, is_short=True):
        out = choose_output_directory(out, f"{model.resolve().name}-explained", ResultKind.EXPLANATION, model)
        result = api.explain(model, specimen=specimen or (), jobs=jobs)
        result.save(out)
    report_result(result.summary(), _format_output(result.summary(), out), out, as_json=as_json)


def _format_output(summary: Mapping[str, Any], out: Path) -> Iterator[str]:
    yield "{learner}, on {rows:,} specimens of {data}. Share of mean |SHAP|:".format_map(summary)
    for name, fraction in islice(summary["share"].items(), MAX_PRINTED_INPUTS):
        yield f"  {fraction:6.1%}  {name}"
    yield f"Report: {out / 'report.html'}"
