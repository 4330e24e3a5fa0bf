"""`frpcurate run` and `frpcurate demo`."""

from typing import Annotated

import typer

from frpcurate.cli.common import JobsOption, JsonOption, OutputOption, report_result
lazy from frpcurate.api import study as api
lazy from frpcurate.core.workers import use_workers
lazy from frpcurate.reports.study import describe_step

WORKER_MODULES = ("frpcurate.api.study",)


def run(
    study: Annotated[str, typer.Argument(help="A study file, or a bundled study: shear, bond.")],
    jobs: JobsOption = -1,
    out: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Audit, compare, merge, evaluate, fit and explain, under one index. A rerun redoes only what changed."""
    with use_workers(jobs, WORKER_MODULES):
        _print_study_result(api.run(study, out, jobs=jobs), as_json)


def demo(jobs: JobsOption = -1, out: OutputOption = None, as_json: JsonOption = False) -> None:
    """Run a quick study on two bundled synthetic databases."""
    with use_workers(jobs, WORKER_MODULES):
        _print_study_result(api.demo(out, jobs=jobs), as_json)


def _print_study_result(result: api.StudyResult, as_json: bool) -> None:
    lines = [
        *(f"{step.name}: {describe_step(step)}" for step in result.steps),
        f"Report: {result.folder / 'index.html'}",
    ]
    report_result(result.summary(), lines, result.folder, as_json=as_json, passed=result.passed)
