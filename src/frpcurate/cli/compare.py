"""Define the command `frpcurate compare`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from frpcurate.cli.common import (
    EncodingOption,
    JsonOption,
    OutputOption,
    choose_output_directory,
    report_result,
)
lazy from frpcurate.api import compare as api
lazy from frpcurate.comparison.classification import format_cell_value
lazy from frpcurate.comparison.pair import PairComparison
lazy from frpcurate.comparison.pipeline import Comparison
lazy from frpcurate.core.text import pluralize
lazy from frpcurate.reports.comparison.differences import KIND_LABELS, describe_conventions
lazy from frpcurate.reports.comparison.pages import describe_overlap
lazy from frpcurate.storage.manifest import ResultKind

MAX_PRINTED_ERROR_COUNT = 5
# The most sources that the default output directory is named after.
MAX_NAMED_SOURCE_COUNT = 4

DecisionsOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A file of decisions on rows, studies and columns.")
]


def build_default_directory_name(command: str, sources: Sequence[Path]) -> str:
    """Return the name of the default output directory of `command` on `sources`."""
    stems = [source.resolve().stem[: api.MAX_SOURCE_NAME_LENGTH] for source in sources]
    return "-".join([command, *stems[:MAX_NAMED_SOURCE_COUNT]])


def describe_unused_decisions(descriptions: Sequence[str]) -> list[str]:
    """Return an output line for each of the `descriptions` of decisions that select nothing."""
    return [f"This decision matches nothing: {description}" for description in descriptions]


def compare(
    sources: Annotated[
        list[Path], typer.Argument(metavar="A B [...]", help="Raw files or audit directories.")
    ],
    decisions: DecisionsOption = None,
    encoding: EncodingOption = None,
    out: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the specimens that databases share, and the cells in which they disagree.

    The output directory's decisions.yaml is applied, unless --decisions names another file.
    """
    output_directory = choose_output_directory(
        out,
        build_default_directory_name("compare", sources),
        ResultKind.COMPARISON,
        *sources,
        api.find_decisions_file(decisions),
    )
    saved_decisions = output_directory / api.DECISIONS_FILE
    if decisions is None and saved_decisions.exists():
        decisions = saved_decisions
    result = api.compare(*sources, decisions=decisions, encoding=encoding)
    result.save(output_directory)
    lines = _describe_comparison(result.comparison, output_directory)
    report_result(result.summary(), lines, output_directory, as_json=as_json)


def _describe_differences(pair: PairComparison) -> Iterator[str]:
    """Yield the output lines on the conventions, the codes and the first transcription errors of `pair`."""
    for sentence in describe_conventions(pair):
        yield sentence.replace("`", "")
    for codebook in pair.codebooks:
        yield f"Codes in {codebook.side}: {codebook.rule}"
    errors = pair.transcription_errors
    for error in errors.head(MAX_PRINTED_ERROR_COUNT).to_dict("records"):
        specimen = (
            f"{error['a_study']} {error['a_specimen']}" if error["a_specimen"] else f"row {error['a_row']}"
        )
        if error["row_count"] > 1:
            specimen += f" and {error['row_count'] - 1} more"
        values = f"{format_cell_value(error['a_value'])} against {format_cell_value(error['b_value'])}"
        attribution = f"; {error['looks_wrong']} is suspected" if error["looks_wrong"] else ""
        kind = KIND_LABELS.get(error["kind"], error["kind"])
        yield f"{specimen}: {error['column']} is {values} ({kind}{attribution})"
    if len(errors) > MAX_PRINTED_ERROR_COUNT:
        yield f"... and {len(errors) - MAX_PRINTED_ERROR_COUNT:,} more to check."


def _describe_comparison(comparison: Comparison, output_directory: Path) -> Iterator[str]:
    """Yield the output lines on `comparison`, which is saved in `output_directory`."""
    for pair in comparison.pairs:
        yield describe_overlap(pair)
        if pair.changes is not None:
            counts = pair.changes.change.value_counts()
            yield (
                f"  Versions of one database: {pluralize(counts.get('added', 0), 'row')} added, "
                f"{counts.get('removed', 0):,} removed, "
                f"{pluralize(counts.get('changed', 0), 'cell')} changed."
            )
        elif pair.shared_count and len(comparison.pairs) == 1:
            yield from (f"  {line}" for line in _describe_differences(pair))
    if review_count := sum(pair.review_count for pair in comparison.pairs):
        yield (
            f"{pluralize(review_count, 'pair')} to review: enter your decisions in "
            f"{output_directory / api.DECISIONS_FILE}, and run this again."
        )
    yield from describe_unused_decisions(comparison.unused_decisions)
    yield f"Report: {output_directory / 'report.html'}"
