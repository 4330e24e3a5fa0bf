"""Select a row of a source by its content, so that a decision survives re-sorting."""

from collections.abc import Iterable, Sequence
from typing import Self

from pydantic import Field, model_validator

from frpcurate.comparison.source import ComparisonSource
from frpcurate.config.fields import ConfigModel, Text
from frpcurate.config.selectors import CellValue, RowSelector, normalize_name
from frpcurate.core.errors import FrpcurateError

MAX_ROWS_IN_MESSAGE = 5


class SourceRowSelector(ConfigModel):
    """A row of one source. The field names are keys of the decisions file."""

    source: Text = ""
    """The source's name, which is needed only to disambiguate."""
    study: Text | None = None
    specimen: Text | None = None
    values: frozendict[str, Text] = frozendict()
    """Cell values by header, for labels that are missing or repeated."""
    occurrence: int | None = Field(default=None, ge=1)
    """The number of the row among those that match, from 1 in the source's order."""

    @model_validator(mode="after")
    def _require_criterion(self) -> Self:
        if not (self.study or self.specimen or self.values):
            raise ValueError("say which row is meant, with `study`, `specimen` or `values`")
        return self

    def describe(self) -> str:
        """Format the study, the label and the values for a message."""
        values = [f"{header} = {value}" for header, value in self.values.items()]
        return ", ".join(filter(None, [self.study, self.specimen, *values]))


def resolve_name(name: str, known_names: Iterable[str]) -> str:
    """Return the only one of `known_names` that equals `name` after normalization, or else `name`."""
    equivalents = {known for known in known_names if normalize_name(known) == normalize_name(name)}
    return equivalents.pop() if len(equivalents) == 1 else name


def find_column(source: ComparisonSource, header: str) -> str | None:
    """Return the first column of `source` whose header or name is exactly `header`, or None."""
    return next((name for name in source.columns if header in (source.headers[name], name)), None)


def _build_criteria(source: ComparisonSource, selector: SourceRowSelector) -> dict[str, CellValue] | None:
    """Return the values that `selector` requires, by column of `source`, or None if a column is absent."""
    names = {"specimen": selector.specimen, "study": selector.study}
    criteria: dict[str, CellValue] = {column: name for column, name in names.items() if name is not None}
    for header, value in selector.values.items():
        column = find_column(source, header) or find_column(
            source, resolve_name(header, source.headers.values())
        )
        if column is None:
            return None
        criteria[column] = value
    return criteria


def resolve_selector(source: ComparisonSource, selector: SourceRowSelector) -> int | None:
    """Return the index of the row of `source` that `selector` selects, or None if there is none."""
    criteria = _build_criteria(source, selector)
    if criteria is None:
        return None
    rows = source.row_index.select_rows(criteria, selector.occurrence)
    if len(rows) != 1:
        # A cell that `selector` names may have been corrected after the pair was decided.
        uncorrected_rows = source.uncorrected_row_index.select_rows(criteria, selector.occurrence)
        rows = uncorrected_rows if len(uncorrected_rows) == 1 else rows
    if len(rows) > 1:
        row_numbers = ", ".join(map(str, source.get_values("row", rows[:MAX_ROWS_IN_MESSAGE])))
        raise FrpcurateError(
            f"The decision on {selector.describe()} fits {len(rows)} rows of {source.name} ({row_numbers}). "
            "Add `values` or `occurrence` to it."
        )
    return int(rows[0]) if len(rows) else None


def _get_unambiguous_header(source: ComparisonSource, column: str) -> str:
    """Return the header of `column`, or its name if that header would resolve to another column."""
    header = source.headers[column]
    return header if find_column(source, header) == column else column


def _format_value(value: CellValue) -> str:
    """Format `value` so that it selects exactly its cell. An empty cell gives ''."""
    if value is None or isinstance(value, str):
        return value or ""
    return repr(value).removesuffix(".0")


def _convert_selector(
    source: ComparisonSource, row: int, selector: RowSelector, columns: Sequence[str]
) -> SourceRowSelector:
    """Convert the `selector` of `row` to an entry of the decisions file.

    A row without a label gets the first of `columns` that it fills, so that a reader can find it.
    """
    names = selector.names | {name: "" for name in source.name_columns if name in selector.values}
    values = {column: value for column, value in selector.values.items() if column not in names}
    if not (names.get("specimen") or values):
        cells = source.frame.loc[row, list(columns)].dropna().iloc[:1]
        values = {
            str(column): cell if isinstance(cell, str) else float(cell) for column, cell in cells.items()
        }
    texts = {
        _get_unambiguous_header(source, column): _format_value(value) for column, value in values.items()
    }
    return SourceRowSelector(
        source=source.name,
        study=names.get("study"),
        specimen=names.get("specimen"),
        values=frozendict(texts),
        occurrence=selector.occurrence,
    )


def build_selectors(source: ComparisonSource, rows: Sequence[int]) -> list[SourceRowSelector]:
    """Build a short selector that selects only that row, for each of the row indices `rows` of `source`."""
    if not len(rows):
        return []
    columns = sorted(source.columns, key=lambda column: -source.frame[column].nunique())
    selectors = source.row_index.build_selectors(rows, source.name_columns, columns)
    return [
        _convert_selector(source, row, selector, columns)
        for row, selector in zip(rows, selectors, strict=True)
    ]
