"""The tables of specimens in a source, from the user's options and the layout of each sheet."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.curation.inference.drafting.anchors import create_reference
from frpcurate.curation.inference.drafting.reference_rules import find_bibliography_sheet
from frpcurate.curation.inference.layout import (
    ColumnRoles,
    RoleGuess,
    StudyAssignment,
    TableLayout,
    find_oriented_layouts,
    find_roles,
    read_heading_studies,
    read_label_studies,
    read_sheet_name_studies,
    read_studies,
    read_title_studies,
    select_specimen_tables,
)
from frpcurate.curation.inference.layout.foreign_keys import compute_referenced_fraction
from frpcurate.curation.inference.layout.headers import normalize_header_name
from frpcurate.curation.inference.layout.keywords import CITATION
from frpcurate.curation.inference.layout.quantities import Quantity, read_quantities
from frpcurate.curation.inference.layout.roles import MAJORITY, list_unassigned
from frpcurate.curation.inference.layout.table import find_layouts
from frpcurate.curation.inference.layout.target import MAX_OUTCOME_COUNT, has_result_header, select_target
from frpcurate.curation.options import ReadOptions
from frpcurate.curation.reconciliation.extent import get_visible_grids
from frpcurate.readers.grid import Grid, Source
from frpcurate.readers.headers import Headers


@dataclass(frozen=True, eq=False)
class SheetTable:
    """One table of a sheet, with the roles of its columns and the study of each row."""

    layout: TableLayout
    roles: ColumnRoles
    studies: StudyAssignment | None = None
    bibliography_sheet: str | None = None
    """The sheet that lists the full references of the source's studies."""
    quantities: frozendict[int, Quantity] = frozendict()
    """The columns of quantities, by their index in the sheet."""

    @cached_property
    def headers(self) -> Headers:
        """The headers as the reconciler reads them."""
        layout = self.layout
        return Headers.from_grid(
            layout.grid, layout.header_rows, range(layout.columns[0], layout.columns[-1] + 1)
        )

    @property
    def target_quantity(self) -> Quantity | None:
        """The target, if there is one and it is a quantity."""
        return self.quantities.get(self.roles.target.columns[0]) if self.roles.target else None

    def get_reference(self, column: int) -> str:
        """Return the text by which a rule file refers to the column at the index `column`."""
        return self._references[column]

    @cached_property
    def _references(self) -> dict[int, str]:
        return {
            header.column: create_reference(self.layout, self.headers, header)
            for header in self.layout.headers
        }


def find_tables(
    source: Source, options: ReadOptions, header_rows: Mapping[str, range] = frozendict()
) -> list[SheetTable]:
    """Return the tables of each sheet in `options.sheets`, or else of each sheet that holds specimens.

    `header_rows` has the zero-based rows of the first header of each sheet on which the user chose them.
    """
    grids = [_find_grid(source, name) for name in options.sheets] or get_visible_grids(source)
    candidates = {
        grid: [(layout, find_roles(layout)) for layout in _find_layouts(grid, header_rows.get(grid.sheet))]
        for grid in grids
    }
    empty_sheets = [grid.sheet for grid in grids if not candidates[grid]]
    if len(empty_sheets) == len(grids) or (empty_sheets and options.sheets):
        location = f"Sheet {empty_sheets[0]!r} of {source.name}" if options.sheets else source.name
        raise FrpcurateError(
            f"{location} has no table of specimens: no rows of numbers were found. "
            "A table needs a row or a column of numbers for each specimen."
        )
    # Each sheet that the user names is read, whatever the others hold.
    pools = list(candidates.values()) if options.sheets else [list(chain.from_iterable(candidates.values()))]
    tables = [SheetTable(layout, roles) for pool in pools for layout, roles in select_specimen_tables(pool)]
    requested = {
        role: _resolve_role_option(tables, role, getattr(options, role))
        for role in ("study", "specimen", "target")
    }
    tables = [
        _assign_studies(
            table,
            ColumnRoles(**{role: guesses[index] for role, guesses in requested.items()}),
            has_other_tables=len(tables) > 1,
        )
        for index, table in enumerate(tables)
    ]
    tables = [_assign_target(table, source.name) for table in tables]
    if not options.sheets and not options.target:
        tables = [table for table in tables if not any(_is_lookup_table(table, other) for other in tables)]
        main_table = max(tables, key=lambda table: table.layout.measurement_count)
        tables = [table for table in tables if not _is_input_table(table, main_table)]
    studies = {study for table in tables if table.studies for study in table.studies.citations} - {""}
    sheet = find_bibliography_sheet(source, [table.layout for table in tables], sorted(studies))
    return [replace(table, bibliography_sheet=sheet) for table in tables]


def _find_layouts(grid: Grid, header_rows: range | None) -> list[TableLayout]:
    """Return the inferred tables of `grid`, unless none of them has the given `header_rows`."""
    layouts = find_oriented_layouts(grid)
    if header_rows is None:
        return layouts
    filled_rows = tuple(row for row in header_rows if grid.is_filled[row].any())
    has_header = any(layout.header_rows == filled_rows for layout in layouts)
    return layouts if has_header else find_layouts(grid, header_rows)


def _find_grid(source: Source, sheet: str) -> Grid:
    """Return the grid named `sheet`: exactly, or else ignoring letter case and surrounding spaces."""
    for normalize in (str, lambda text: text.strip().casefold()):
        for grid in source.grids:
            if normalize(grid.sheet) == normalize(sheet):
                return grid
    if not source.is_workbook:
        raise FrpcurateError(
            f"{source.name} is no workbook, so it has no sheet {sheet!r}. Leave out --sheet."
        )
    suggestion = suggest_choices(sheet, (grid.sheet for grid in source.grids))
    raise FrpcurateError(f"{source.name} has no sheet named {sheet!r}. {suggestion}")


def _resolve_role_option(
    tables: list[SheetTable], role: str, reference: str | None
) -> list[RoleGuess | None]:
    """Return, for each of `tables`, the columns that `reference` names for `role`: two for `Author+Year`."""
    if not reference:
        return [None] * len(tables)
    guesses: list[RoleGuess | None] = []
    errors = []
    for table in tables:
        is_one_column = role == "target" or table.headers.find_columns_by_name(reference)
        parts = [reference] if is_one_column else reference.split("+")
        try:
            columns = tuple(table.headers.find_column(part.strip()) for part in parts)
            _validate_role_column(table.layout, role, columns[0])
        except FrpcurateError as error:
            errors.append(error)
            guesses.append(None)
        else:
            guesses.append(RoleGuess(columns, f"named with --{role}"))
    if not any(guesses):
        raise FrpcurateError(f"--{role}: {errors[0]}")
    return guesses


def _validate_role_column(layout: TableLayout, role: str, column: int) -> None:
    """Raise an error if `column` is empty, or holds labels or free text although `role` is the target."""
    is_text = layout.content.is_text[layout.rows, column]
    value_count = layout.content.is_number[layout.rows, column].sum() + is_text.sum()
    codes = layout.grid.codes[layout.rows[is_text], column]
    # A bound or an uncertain value, such as `<5` or `45 ± 2`, counts as a number.
    word_codes = codes[~layout.content.match_codes(r"^\PL*\d", codes)]
    is_free_text = len(word_codes) > value_count / 2 and len(np.unique(word_codes)) > MAX_OUTCOME_COUNT
    if not value_count or (role == "target" and is_free_text):
        expected = "numbers" if role == "target" else "values"
        raise FrpcurateError(
            f"{layout.grid.describe_column(column)} holds no {expected}. Name another column."
        )


def _assign_studies(table: SheetTable, requested: ColumnRoles, *, has_other_tables: bool) -> SheetTable:
    """Return `table` with the `requested` roles and the study of each row.

    Studies come from a column or heading rows, or else from the labels, the sheet's name or the title.
    """
    layout = table.layout
    roles = table.roles if requested == ColumnRoles() else find_roles(layout, requested)
    studies = read_studies(layout, roles.study.columns) if roles.study else None
    headings = None if requested.study else read_heading_studies(layout)
    if headings and (not studies or _compute_cited_fraction(headings) > _compute_cited_fraction(studies)):
        studies = headings
        roles = find_roles(
            layout, replace(requested, study=RoleGuess((), "heading rows separate the blocks"))
        )
    if not studies:
        studies = read_label_studies(layout, roles.specimen.columns[0]) if roles.specimen else None
        if not studies and has_other_tables:
            studies = read_sheet_name_studies(layout) or read_title_studies(layout)
        roles = replace(roles, study=RoleGuess((), "it has no column of its own") if studies else None)
    return SheetTable(layout, roles, studies)


def _assign_target(table: SheetTable, file_name: str) -> SheetTable:
    """Return `table`, of the file `file_name`, with its quantities and, unless one is requested, a target."""
    layout = table.layout
    columns = list_unassigned(layout, table.roles.study, table.roles.specimen)
    quantities = read_quantities(layout, columns)
    target = table.roles.target or select_target(layout, columns, quantities, file_name)
    return replace(
        table,
        roles=replace(table.roles, target=target),
        quantities=frozendict({quantity.header.column: quantity for quantity in quantities}),
    )


def _is_input_table(table: SheetTable, main_table: SheetTable) -> bool:
    """Return whether `table` only lists inputs of `main_table`, as a table of mixes or compositions does."""
    target = table.target_quantity
    main_target = main_table.target_quantity
    if not target or not main_target or has_result_header(target) or not has_result_header(main_target):
        return False
    has_main_target = normalize_header_name(main_target.header.name) in table.layout.header_names
    return not has_main_target and normalize_header_name(target.header.name) in main_table.layout.header_names


def _is_lookup_table(table: SheetTable, other: SheetTable) -> bool:
    """Return whether `table` has no study and no result, and describes materials that `other` names."""
    target = table.target_quantity
    other_target = other.target_quantity
    if table.roles.study or not other_target or (target and has_result_header(target)):
        return False
    referenced_fraction = compute_referenced_fraction(table.layout, other.layout)
    # A table of readings names nearly every specimen, so without a result the references must be few.
    return referenced_fraction > 0 and (has_result_header(other_target) or referenced_fraction < MAJORITY)


def _compute_cited_fraction(studies: StudyAssignment) -> float:
    """Return the fraction of the distinct `studies` that have the form of a citation."""
    return float(np.mean([bool(CITATION.search(text)) for text in set(studies.citations)]))
