"""`frpcurate predict`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated
lazy import json

import typer

from frpcurate.cli.common import EncodingOption, JsonOption, report_result
from frpcurate.core.errors import FrpcurateError
lazy from frpcurate.api import predict as api
lazy from frpcurate.core.precision import round_significant
lazy from frpcurate.storage.validation import resolve_input_paths

MAX_PRINTED_MESSAGES = 8  # errors, and notes, in the terminal output
PRINTED_DIGITS = 4  # significant digits of a printed prediction
JSON_DECIMALS = 15  # the most that pandas writes
PREDICTION_COLUMNS = ["predicted", "lower", "upper", "characteristic", "in_domain", "reason"]
# A specimen's options are its model's columns, which are known only once the model is loaded.
PREDICT_CONTEXT_SETTINGS = {"ignore_unknown_options": True}


def predict(
    model: Annotated[Path, typer.Argument(help="A directory that `fit` wrote.")],
    specimens: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE | --COLUMN VALUE...]",
            help="A workbook or a CSV, TSV or Parquet file; or one specimen, in the schema's units.",
        ),
    ] = None,
    own_tests: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own measured specimens, which narrow the intervals."),
    ] = None,
    rules: Annotated[
        str | None, typer.Option(metavar="R", help="A rule file that says how to read the files.")
    ] = None,
    encoding: EncodingOption = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="The CSV file to write. For a FILE, the default is under reports/.", show_default=False
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Predict specimens, with 90% prediction intervals, characteristic values and a domain check."""
    data = _parse_specimen_arguments(specimens or [])
    if isinstance(data, Path):
        out = out or Path("reports") / f"{data.stem}-predicted.csv"
    if out:
        api.validate_predictions_file(out, resolve_input_paths(model, data, own_tests, rules))
    result = api.predict(model, data, own_tests=own_tests, rules=rules, encoding=encoding)
    if out:
        result.save(out)
    summary = result.summary()
    if not isinstance(data, Path):
        summary |= json.loads(
            result.table[PREDICTION_COLUMNS].iloc[0].to_json(double_precision=JSON_DECIMALS)
        )
    report_result(summary, _format_output(result, out), out, as_json=as_json, passed=result.passed)


def _parse_specimen_arguments(arguments: Sequence[str]) -> Path | dict[str, object]:
    """Parse `arguments` as one file path, or as the `--COLUMN VALUE` pairs of one specimen."""
    if len(arguments) == 1 and not arguments[0].startswith("--"):
        return Path(arguments[0])
    usage = "Give one FILE, or one specimen as options, such as `--COLUMN 200`."
    if not arguments:
        raise FrpcurateError(f"There is nothing to predict. {usage}")
    values: dict[str, object] = {}
    remaining = iter(arguments)
    for argument in remaining:
        if not argument.startswith("--"):
            raise FrpcurateError(f"{' '.join(arguments)!r} is neither a file nor a list of options. {usage}")
        name, separator, value = argument.removeprefix("--").partition("=")
        value = value if separator else next(remaining, "--")
        if value.startswith("--"):
            raise FrpcurateError(f"--{name} has no value.")
        name = name.replace("-", "_")
        if name in values:
            raise FrpcurateError(f"--{name} is given twice.")
        values[name] = value
    return values


def _describe_unpredicted_rows(result: api.Predictions) -> Iterator[str]:
    """Yield the reason for each valid row to which the model gives no prediction."""
    table = result.table
    for row in table[table["reason"].str.startswith("no prediction", na=False)].to_dict("records"):
        yield f"row {row['row']}: {row['reason']}" if "row" in row else row["reason"]


def _format_prediction(value: float) -> str:
    return f"{round_significant(value, PRINTED_DIGITS):,.12g}"


def _format_output(result: api.Predictions, out: Path | None) -> Iterator[str]:
    """Yield the terminal output: one prediction or the row counts, then the errors and notes."""
    summary = result.summary()
    if summary["rows"] == summary["rows_predicted"] == 1:
        row = result.table.iloc[0]
        unit = f" {summary['unit']}" if summary["unit"] else ""
        predicted = _format_prediction(row["predicted"])
        lower = _format_prediction(row["lower"])
        upper = _format_prediction(row["upper"])
        yield (
            f"{summary['target']}: {predicted}{unit}; 90% prediction interval {lower} "
            f"to {upper}; characteristic value {lower}{unit}."
        )
        yield (
            "Inside the model's domain."
            if row["in_domain"]
            else f"Outside the model's domain: {row['reason']}."
        )
    else:
        yield (
            "{rows_predicted:,} of {rows:,} rows predicted; {rows_in_domain:,} inside the model's domain."
        ).format_map(summary)
    if summary["rows_informed"]:
        yield "Own tests informed {rows_informed:,} of {rows:,} rows.".format_map(summary)
    for kind, lines in (
        ("error", summary["refused"]),
        ("note", [*_describe_unpredicted_rows(result), *result.notes]),
    ):
        yield from (f"  {kind:5} {line}" for line in lines[:MAX_PRINTED_MESSAGES])
        if len(lines) > MAX_PRINTED_MESSAGES:
            yield f"  ... and {len(lines) - MAX_PRINTED_MESSAGES:,} more {kind}s; --json lists them all."
    if out:
        yield f"Predictions: {out}"
