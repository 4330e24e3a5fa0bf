"""The Typer application, which registers all commands."""

from collections.abc import Callable
from typing import Annotated
lazy from importlib.metadata import version

import typer

from frpcurate.cli.apply import apply
from frpcurate.cli.audit import audit
from frpcurate.cli.calibrate import calibrate
from frpcurate.cli.common import handle_cli_errors
from frpcurate.cli.compare import compare
from frpcurate.cli.evaluate import evaluate
from frpcurate.cli.explain import explain
from frpcurate.cli.fit import fit
from frpcurate.cli.merge import merge
from frpcurate.cli.predict import PREDICT_CONTEXT_SETTINGS, predict
from frpcurate.cli.publish import publish, verify
from frpcurate.cli.review import review
from frpcurate.cli.study import demo, run

app = typer.Typer(
    help="Audit, compare and model databases of published laboratory tests.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"frpcurate {version('frpcurate')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Exit status: 0 done; 1 the data did not pass; 2 could not run."""


COMMANDS: tuple[Callable[..., None], ...] = (
    demo,
    audit,
    review,
    apply,
    compare,
    merge,
    evaluate,
    calibrate,
    fit,
    predict,
    explain,
    run,
    publish,
    verify,
)
for command in COMMANDS:
    context_settings = PREDICT_CONTEXT_SETTINGS if command is predict else None
    app.command(context_settings=context_settings)(handle_cli_errors(command))
