"""Tables and figures that appear in a report page, and are also saved as files for a paper."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from frpcurate.core.latex import escape_latex
from frpcurate.core.workers import run_tasks
from frpcurate.reports.figures import DOUBLE_COLUMN_WIDTH, RenderedFigure, render_figure, save_figures
from frpcurate.reports.latex_table import LatexTable
from frpcurate.reports.page import Page, Section, render_details, render_html_table
from frpcurate.storage.tables import write_csv

MAX_FILE_STEM_LENGTH = 60


@dataclass(frozen=True)
class DataLabel:
    """What every exported table must state about its data, since it is read without the report."""

    is_synthetic: bool
    where: str | None = None
    """The condition that selected the rows."""

    def add_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return `frame` with a column for each statement that applies."""
        if self.where:
            frame = frame.assign(selection=self.where)
        return frame.assign(synthetic="yes") if self.is_synthetic else frame

    def extend_title(self, title: str) -> str:
        """Return `title` with each statement that applies."""
        title = self.append_condition(title)
        return f"Synthetic data. {title}" if self.is_synthetic else title

    def append_condition(self, text: str) -> str:
        """Return `text` followed by the condition that selected the rows, if there is one."""
        return f"{text} (rows where {self.where})".lstrip() if self.where else text


@dataclass(frozen=True)
class FormattedEstimate:
    """A value and its confidence interval, as text."""

    value: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value

    def render_html(self) -> Markup:
        """Render the value, with the interval below it in small type."""
        template = Markup('{}<br><small class="aside" style="font-size:.78em;white-space:nowrap">{}</small>')
        return template.format(self.value, self.interval)


@dataclass(frozen=True, eq=False)
class ExhibitTable:
    """A table for the page, and for the files `tables/<name>.csv` and `tables/<name>.tex`."""

    name: str
    title: str
    data: pd.DataFrame
    """The values in full precision, for the CSV file."""
    cells: pd.DataFrame
    """The values as text or `FormattedEstimate`, for the page and LaTeX."""
    note: str = ""
    group_column: str | None = None
    is_collapsed: bool = False
    latex_layout: ExhibitTable | None = None
    """A narrower layout of the same table, if `cells` would not fit a printed page."""
    stub_count: int = 1
    """The number of leading columns that identify a row, without `group_column`."""
    latex_symbols: Mapping[str, str] = frozendict()
    """The LaTeX source that replaces each of these texts in the file."""

    def render_html(self) -> Markup:
        """Render the table with its note and its file names."""
        rows = [
            [cell.render_html() if isinstance(cell, FormattedEstimate) else cell for cell in row]
            for row in self.cells.to_numpy()
        ]
        # Any other dtype would convert `Markup` to plain text.
        html_cells = pd.DataFrame(rows, columns=self.cells.columns, dtype=object)
        note = f"{self.note} File: tables/{self.name}.csv and .tex".strip()
        title = "" if self.is_collapsed else self.title
        html = render_html_table(html_cells, title, note, group_column=self.group_column)
        return render_details(self.title, html) if self.is_collapsed else html

    def save(self, directory: Path, label: DataLabel) -> None:
        """Write the CSV and LaTeX files, with `label`, into `directory`."""
        write_csv(label.add_columns(self.data), directory / f"{self.name}.csv")
        latex = self._build_latex_table(label).render()
        for text, symbol in self.latex_symbols.items():
            latex = latex.replace(escape_latex(text), symbol)
        (directory / f"{self.name}.tex").write_text(latex, encoding="utf-8", newline="\n")

    def _build_latex_table(self, label: DataLabel) -> LatexTable:
        layout = self.latex_layout or self
        cells = layout.cells.fillna("")
        groups = cells.pop(layout.group_column).tolist() if layout.group_column else [""] * len(cells)
        # As in the page, the rows of a group are adjacent, and the groups are in order of appearance.
        rows_by_group: dict[str, list[list[str]]] = {}
        for group, row in zip(groups, cells.to_numpy(), strict=True):
            rows_by_group.setdefault(str(group), []).append(list(map(_format_latex_cell, row)))
        return LatexTable(
            label=f"tab:{self.name}",
            caption=f"{label.extend_title(self.title)}.",
            note=self.note,
            headings=list(map(str, cells.columns)),
            rows=[row for rows in rows_by_group.values() for row in rows],
            groups=[group for group, rows in rows_by_group.items() for _ in rows],
            stub_count=layout.stub_count,
        )


def _format_latex_cell(cell: object) -> str:
    """Return `cell` as text, with a line break between an estimate and its interval."""
    if isinstance(cell, FormattedEstimate) and cell.interval:
        # A comma is narrower than "to", but ambiguous beside a thousands separator.
        interval = cell.interval if "," in cell.interval else cell.interval.replace(" to ", ", ")
        return f"{cell.value}\n({interval})"
    return str(cell)


@dataclass(frozen=True)
class ExhibitFigure:
    """A figure for the page, and for the files `figures/<name>.svg` and `.pdf`. Its size is in inches."""

    name: str
    caption: str
    plot_function: Callable[[Figure], object]
    width: float = DOUBLE_COLUMN_WIDTH
    height: float = 3.0

    def render(self, label: DataLabel) -> RenderedFigure:
        """Render the figure with `label`."""
        return render_figure(
            self.plot_function,
            self.caption,
            self.width,
            self.height,
            synthetic=label.is_synthetic,
            where=label.where,
        )


type SectionItem = Markup | ExhibitTable | ExhibitFigure


@dataclass(frozen=True, eq=False)
class ExhibitReport:
    """A report page, with the tables and figures that are saved beside it."""

    page: Page
    label: DataLabel
    tables: tuple[ExhibitTable, ...]
    figures: frozendict[str, RenderedFigure]

    @classmethod
    def from_items(
        cls,
        title: str,
        subtitle: str,
        items_by_section: Mapping[str, Iterable[SectionItem]],
        label: DataLabel,
    ) -> Self:
        """Render `items_by_section`, which has section titles as keys. Omit empty tables and sections."""
        section_items = {
            section_title: [item for item in items if not isinstance(item, ExhibitTable) or len(item.cells)]
            for section_title, items in items_by_section.items()
        }
        all_items = [item for items in section_items.values() for item in items]
        tables = tuple(item for item in all_items if isinstance(item, ExhibitTable))
        # The largest figures are first, so that no process is left with a long task at the end.
        exhibits = [item for item in all_items if isinstance(item, ExhibitFigure)]
        exhibits.sort(key=lambda figure: -figure.width * figure.height)
        tasks: list[Callable[[], Any]] = [partial(_render_tables, tables)]
        tasks += [partial(figure.render, label) for figure in exhibits]
        table_blocks, *rendered_figures = run_tasks(tasks)
        figures = frozendict(zip((figure.name for figure in exhibits), rendered_figures, strict=True))

        def render_item(item: SectionItem) -> Markup:
            if isinstance(item, ExhibitFigure):
                return Markup(figures[item.name].render_html())
            return Markup(table_blocks[item.name]) if isinstance(item, ExhibitTable) else item

        sections = [
            Section(section_title, list(map(render_item, items)))
            for section_title, items in section_items.items()
            if items
        ]
        page = Page(title, sections, label.append_condition(subtitle), label.is_synthetic)
        return cls(page, label, tables, figures)

    def save(self, directory: Path) -> None:
        """Write `report.html`, `tables/` and `figures/` into `directory`."""
        self.page.save(directory / "report.html")
        (directory / "tables").mkdir()
        for table in self.tables:
            table.save(directory / "tables", self.label)
        save_figures(self.figures, directory / "figures")


def _render_tables(tables: Iterable[ExhibitTable]) -> dict[str, Markup]:
    """Return the HTML of each of `tables` by its name."""
    return {table.name: table.render_html() for table in tables}


def create_file_stems(names: Iterable[str]) -> dict[str, str]:
    """Map each of `names` to a distinct text of lower-case letters, digits and hyphens."""
    stems: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[:MAX_FILE_STEM_LENGTH].strip("-")
        while not stem or stem in stems.values():
            stem = f"{stem}-{len(stems) + 1}".lstrip("-")
        stems[name] = stem
    return stems
