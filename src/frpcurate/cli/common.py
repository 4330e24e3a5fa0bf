"""The options, output and exit statuses that all commands share."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated

import typer

from frpcurate.core.errors import FrpcurateError
lazy from frpcurate.storage.manifest import ResultKind
lazy from frpcurate.storage.validation import resolve_input_paths, validate_output_directory

EXIT_DATA_FAILED = 1
EXIT_CANNOT_RUN = 2

OutputOption = Annotated[
    Path | None, typer.Option(help="The output directory. The default is under reports/.", show_default=False)
]
EncodingOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The encoding of a text file, such as gb18030 or cp1252.")
]
JobsOption = Annotated[int, typer.Option(metavar="N", help="The number of processes; -1 is one per core.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print a summary as JSON.")]


def handle_cli_errors[**P](command: Callable[P, None]) -> Callable[P, None]:
    """Wrap `command` so that an expected error prints one message and exits with status 2."""

    @wraps(command)
    def run_command(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except (FrpcurateError, OSError) as error:
            typer.echo(_replace_control_characters(f"frpcurate: {error}"), err=True)
            raise typer.Exit(EXIT_CANNOT_RUN) from None
        except MemoryError:
            typer.echo("frpcurate: out of memory. Close other programs, or split the data.", err=True)
            raise typer.Exit(EXIT_CANNOT_RUN) from None

    return run_command


def choose_output_directory(out: Path | None, default_name: str, kind: ResultKind, *inputs: object) -> Path:
    """Return `out` or `reports/default_name`, if it can take a result of `kind` computed from `inputs`."""
    directory = out or Path("reports") / default_name
    validate_output_directory(directory, kind, resolve_input_paths(*inputs))
    return directory


def report_result(
    summary: Mapping[str, object],
    lines: Iterable[str],
    out: Path | None,
    *,
    as_json: bool,
    passed: bool = True,
) -> None:
    """Print `lines`, or `summary` and `out` if `as_json`. Exit with status 1 unless `passed`."""
    if as_json:
        typer.echo(json.dumps({**summary, "out": out and str(out)}, indent=2))
    else:
        label = ["Synthetic data: these results describe no real test."] if summary.get("synthetic") else []
        typer.echo(_replace_control_characters("\n".join([*label, *lines])))
    if not passed:
        raise typer.Exit(EXIT_DATA_FAILED)


def _replace_control_characters(text: str) -> str:
    """Replace control characters other than newline, so that cell text cannot emit escape sequences."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
