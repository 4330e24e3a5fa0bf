"""A synthetic workbook of timber joints in several layouts, which knows its true table through edits."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

import openpyxl

LAYOUTS = (
    "tidy",
    "title, units row and mean",
    "cited on the first row",
    "cited in the middle",
    "cited on its own row",
    "repeated labels",
    "no labels",
    "unnamed and duplicate headers",
    "tables beside and below",
    "transposed",
    "stacked in two column orders",
)
FIRST_ROW_LAYOUTS = ("cited on the first row", "repeated labels", "no labels")
AUTHORS = ("Åberg", "Brandt", "Costa", "Dufresne", "Eklund", "Ferro", "Gruber", "Hale", "Ito", "Jansen")
STUDY_COUNT = 7
OTHER_TABLE = (
    ["Grade", "class", "fy", "fub", "E"],
    ["low", 4.6, 240, 400, 210],
    ["high", 8.8, 640, 800, 210],
)
# For each unit, another one and the factor to it.
OTHER_UNITS = {"mm": ("cm", 0.1), "kN": ("N", 1000.0), "MPa": ("GPa", 0.001)}

type Row = dict[str, Any]
type Edit = Callable[[Workbook, Random], None]


@dataclass
class Column:
    """A column that shows each row's `key`, times `factor`."""

    key: str
    name: str
    unit: str = ""
    factor: float = 1.0


@dataclass
class Workbook:
    """A row with a `study` is a specimen, and its `citation` is what the sheet shows of that study."""

    layout: str
    columns: list[Column]
    rows: list[Row] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    added_headers: list[str] = field(default_factory=list)
    specimen_count: int = 0

    @classmethod
    def generate(cls, layout: str, seed: int) -> Workbook:
        """Return the workbook of `seed` in `layout`."""
        columns = [
            Column("citation", "" if layout.startswith("unnamed") else "Reference"),
            Column("label", "Specimen"),
            Column("diameter", "d", "mm"),
            Column("thickness", "t", "mm"),
            Column("density", "density", "kg/m3"),
            Column("plate", "t" if layout.startswith("unnamed") else "tp", "mm"),
            Column("strength", "fu", "MPa"),
            Column("load", "F test", "kN"),
        ]
        omitted = {"no labels": "label", "cited on its own row": "citation"}.get(layout)
        workbook = cls(layout, [column for column in columns if column.key != omitted])
        if layout.startswith("title"):
            workbook.titles.append("Table 3. Dowelled joints")
        random = Random(seed)
        for _ in range(STUDY_COUNT):
            append_study(workbook, random)
        return workbook

    def get_specimens(self) -> list[Row]:
        return [row for row in self.rows if "study" in row]

    def get_values(self, key: str) -> list[Any]:
        return [row[key] for row in self.get_specimens()]

    def get_quantities(self) -> list[str]:
        return [column.key for column in self.columns if column.unit]

    def create_specimen(self, template: Row, random: Random) -> Row:
        """Return a new specimen of the study of `template`."""
        self.specimen_count += 1
        study = template["study"]
        number = self.get_values("study").count(study) + 1
        label = f"B{number}" if self.layout == "repeated labels" else f"{study[0]}-{self.specimen_count}"
        thickness = random.choice([40, 60, 80, 100])
        load = template["diameter"] * thickness * template["density"] * random.uniform(3e-5, 5e-5)
        is_cited = "cited" not in self.layout and self.layout not in FIRST_ROW_LAYOUTS
        values = {"label": label, "thickness": thickness, "load": round(load, 2)}
        return template | values | {"citation": study if is_cited else None}

    def save(self, path: Path) -> Path:
        """Write the workbook to `path`, and return `path`."""
        lines: list[list[Any]] = [[title] for title in self.titles]
        if self.layout.startswith("title"):
            lines += [[column.name for column in self.columns], [column.unit for column in self.columns]]
        else:
            lines.append([f"{each.name} ({each.unit})" if each.unit else each.name for each in self.columns])
        for row in self.rows:
            lines.append([row["text"]] if "text" in row else self._format_row(row))
        if self.layout.startswith("stacked"):
            split_index = len(lines) // 2
            lower_table = [cells[::-1] for cells in (lines[len(self.titles)], *lines[split_index:])]
            lines = [*lines[:split_index], [], *lower_table]
        if self.layout == "transposed":
            table_lines = zip(*lines[len(self.titles) :], strict=True)
            lines = [*lines[: len(self.titles)], *map(list, table_lines)]
        if self.layout.startswith("title"):
            means = {
                key: sum(self.get_values(key)) / len(self.get_specimens()) for key in self.get_quantities()
            }
            lines += [self._format_row(means | {"label": "Mean"}), [], ["Note: fu is nominal", "see p. 4"]]
        if self.layout.startswith("tables"):
            for cells, extra in zip(lines[len(self.titles) :], OTHER_TABLE, strict=False):
                cells += [None] * (len(self.columns) + 2 - len(cells)) + extra
            lines += [[], *OTHER_TABLE]
        book = openpyxl.Workbook()
        for cells in lines:
            book.worksheets[0].append([cell if cell != "" else None for cell in cells])
        book.save(path)
        return path

    def _format_row(self, row: Row) -> list[Any]:
        return [
            row[column.key] * column.factor if column.unit and row else row.get(column.key)
            for column in self.columns
        ]


def append_study(workbook: Workbook, random: Random) -> None:
    index = len(set(workbook.get_values("study")))
    study = f"{AUTHORS[index % len(AUTHORS)]} et al. {random.randrange(1985, 2024)}"
    template = {
        "study": study,
        "diameter": random.randrange(8, 25),
        "density": random.randrange(380, 720),
        "plate": random.randrange(3, 16) + 0.5,
        "strength": random.randrange(360, 800),
    }
    if workbook.layout == "cited on its own row":
        workbook.rows.append({"text": study})
    size = random.randrange(3, 7)
    for _ in range(size):
        workbook.rows.append(workbook.create_specimen(template, random))
    offset = size // 2 if workbook.layout == "cited in the middle" else 0
    workbook.rows[offset - size]["citation"] = study


def _choose_specimen_index(workbook: Workbook, random: Random) -> int:
    return random.choice([index for index, row in enumerate(workbook.rows) if "study" in row])


def insert_specimen(workbook: Workbook, random: Random) -> None:
    index = _choose_specimen_index(workbook, random)
    workbook.rows.insert(index + 1, workbook.create_specimen(workbook.rows[index], random))


def insert_title_or_empty_row(workbook: Workbook, random: Random) -> None:
    if random.random() < 0.5:
        workbook.titles.insert(0, "Revised in March")
    else:
        workbook.rows.insert(_choose_specimen_index(workbook, random), {})


def delete_specimens(workbook: Workbook, random: Random) -> None:
    for _ in range(random.randrange(1, 4)):
        del workbook.rows[_choose_specimen_index(workbook, random)]


def sort_rows(workbook: Workbook, random: Random) -> None:
    """Sort by one column as a spreadsheet program does, with empty cells last."""
    key = random.choice([column.key for column in workbook.columns])
    filled = [row for row in workbook.rows if row.get(key) is not None]
    empty = [row for row in workbook.rows if row.get(key) is None]
    workbook.rows = sorted(filled, key=lambda row: row[key], reverse=random.random() < 0.5) + empty


def insert_column(workbook: Workbook, random: Random) -> None:
    header = f"moisture {len(workbook.added_headers) + 1}"
    workbook.added_headers.append(header)
    workbook.columns.insert(random.randrange(len(workbook.columns) + 1), Column(header, header))
    for row in workbook.get_specimens():
        row[header] = random.randrange(80, 160) / 10


def move_column(workbook: Workbook, random: Random) -> None:
    column = workbook.columns.pop(random.randrange(len(workbook.columns)))
    workbook.columns.insert(random.randrange(len(workbook.columns) + 1), column)


def rename_column(workbook: Workbook, random: Random) -> None:
    column = random.choice(
        [column for column in workbook.columns if column.key not in workbook.added_headers]
    )
    column.name = f"{column.name} revised".strip()


def change_unit(workbook: Workbook, random: Random) -> None:
    column = random.choice([column for column in workbook.columns if column.unit in OTHER_UNITS])
    column.unit, column.factor = OTHER_UNITS[column.unit]


ROW_EDITS = (insert_specimen, insert_title_or_empty_row, delete_specimens, append_study, sort_rows)
COLUMN_EDITS = (insert_column, move_column, rename_column, change_unit)
