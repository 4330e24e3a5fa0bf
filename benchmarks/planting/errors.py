"""Each kind of error, planted at a random location whether or not it can be detected there.

Each `plant_*` function takes the rows of one study, and returns None if that study does not suit the error.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.planting.tables import CleanTable
from frpcurate.core.precision import round_significant

CYRILLIC_BY_LATIN = dict(
    zip("ABCEHKMPT", "\u0410\u0412\u0421\u0415\u041d\u041a\u041c\u0420\u0422", strict=True)
)
UNIT_FACTORS = (1000, 1e-3, 1000, 1e-3, 1 / 25.4, 145.038, 100, 0.01)
# The most studies that are tried for one error.
MAX_ATTEMPTS = 60
# A column with fewer distinct values holds codes, and gets no error.
MIN_DISTINCT_COUNT = 4
# The fewest rows of an error that spans several, and the most rows of a duplicated run.
MIN_RUN_LENGTH = 3
MAX_DUPLICATED_ROWS = 6


@dataclass(frozen=True)
class ErrorLocation:
    """The cells of a planted error. With no `headers`, it is in whole rows."""

    rows: list[int]
    headers: tuple[str, ...] = ()


class PlantedTable:
    """A copy of a clean table's cells, in which errors are planted. No study gets two errors."""

    def __init__(self, clean: CleanTable, rng: np.random.Generator) -> None:
        self.clean = clean
        self.rng = rng
        self.cells = clean.frame.astype(object)
        numbers = clean.frame.select_dtypes("number").drop(
            columns=list(clean.derived_headers), errors="ignore"
        )
        self.headers = [header for header in numbers if numbers[header].nunique() >= MIN_DISTINCT_COUNT]
        studies = list(clean.frame.groupby("Reference").indices.values())
        self._unused_studies = [studies[index].tolist() for index in rng.permutation(len(studies))]

    def choose_item[T](self, options: Sequence[T]) -> T:
        """Return one of `options` at random."""
        return options[self.rng.integers(len(options))]

    def get_clean_value(self, row: int, header: str) -> float:
        """Return the value of a cell before any error was planted."""
        return self.clean.frame.loc[row, header]

    def set_cells(
        self, rows: list[int], header: str, values: object, *, recalculate: bool = True
    ) -> ErrorLocation:
        """Write `values` to `rows` of column `header`.

        With `recalculate`, formulas follow their inputs as in a spreadsheet, so no identity shows the error.
        """
        self.cells.loc[rows, header] = values
        if recalculate:
            for derived_header, formula in self.clean.formulas.items():
                results = formula(self.cells.loc[rows].drop(columns=["Reference", "Specimen"]).astype(float))
                self.cells.loc[rows, derived_header] = results.where(np.isfinite(results))
        return ErrorLocation(rows, (header,))

    def append_rows(self, rows: pd.DataFrame) -> ErrorLocation:
        """Add `rows` at the end of the table."""
        start = len(self.cells)
        self.cells = pd.concat([self.cells, rows], ignore_index=True)
        return ErrorLocation(list(range(start, len(self.cells))))

    def plant_error(
        self, planter: Callable[[PlantedTable, list[int]], ErrorLocation | None]
    ) -> ErrorLocation | None:
        """Call `planter` on unused studies until one suits it. Return None if none does."""
        if not self._unused_studies:
            return None
        for _ in range(MAX_ATTEMPTS):
            study_rows = self._unused_studies.pop()
            if location := planter(self, study_rows):
                return location
            self._unused_studies.insert(0, study_rows)
        return None


def plant_single_duplicate(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    row = table.choose_item(study_rows)
    return table.append_rows(table.cells.loc[[row]].assign(Reference="Quillon et al. 2026"))


def plant_rounded_duplicates(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    if len(study_rows) < MIN_RUN_LENGTH:
        return None
    duplicates = table.cells.loc[study_rows[:MAX_DUPLICATED_ROWS]].assign(Reference="Zyskind 2026")
    duplicates[table.headers] = duplicates[table.headers].map(round_significant, digits=3)
    labels = [f"Z{index + 1}" for index in range(len(duplicates))]
    return table.append_rows(duplicates.assign(Specimen=labels))


def plant_broken_identity(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    if not table.clean.derived_headers:
        return None
    row = table.choose_item(study_rows)
    header = table.choose_item(table.clean.derived_headers)
    factor = table.rng.uniform(1.1, 1.6) ** table.choose_item([1, -1])
    value = round_significant(table.get_clean_value(row, header) * factor, 3)
    return table.set_cells([row], header, value, recalculate=False) if value > 0 else None


def plant_unit_error(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    header = table.choose_item(table.headers)
    factor = table.choose_item(UNIT_FACTORS)
    rows = [row for row in study_rows if table.get_clean_value(row, header) > 0]
    values = [round_significant(table.get_clean_value(row, header) * factor, 4) for row in rows]
    return table.set_cells(rows, header, values) if len(rows) > 1 else None


def plant_decimal_error(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    row = table.choose_item(study_rows)
    header = table.choose_item(table.headers)
    factor = table.choose_item([10, 0.1, 10, 0.1, 100, 0.01])
    value = round_significant(table.get_clean_value(row, header) * factor, 10)
    return table.set_cells([row], header, value) if value > 0 else None


def plant_fill_series(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    rows = study_rows[: table.rng.integers(MIN_RUN_LENGTH, 9)]
    header = table.choose_item(table.headers)
    start = table.get_clean_value(rows[0], header)
    is_consecutive = rows[-1] - rows[0] < len(rows)
    is_constant = all(table.get_clean_value(row, header) == start for row in rows)
    if len(rows) < MIN_RUN_LENGTH or not (is_consecutive and is_constant and start > 0):
        return None
    return table.set_cells(rows[1:], header, [round(start + step, 8) for step in range(1, len(rows))])


def plant_placeholder(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    header = table.choose_item(table.headers)
    placeholder = table.choose_item([0, 0, -1, -999, 999, 9999])
    if (table.clean.frame[header] == 0).any():
        return None
    return table.set_cells(study_rows[:MIN_RUN_LENGTH], header, placeholder)


def plant_text(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    row = table.choose_item(study_rows)
    header = table.choose_item(table.headers)
    template = table.choose_item(["{:g}*", "~{:g}", "{:g}?", "{:g}O", "`", "see note"])
    return table.set_cells(
        [row], header, template.format(table.get_clean_value(row, header)), recalculate=False
    )


def plant_formula_error(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    error = table.choose_item(["#DIV/0!", "#REF!", "#VALUE!", "#N/A"])
    row = table.choose_item(study_rows)
    return table.set_cells([row], table.choose_item(table.headers), error, recalculate=False)


def plant_swap(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    index = table.rng.integers(len(table.headers) - 1)
    left, right = table.headers[index : index + 2]
    rows = table.choose_item([study_rows, [table.choose_item(study_rows)]])
    left_values = table.clean.frame.loc[rows, left].to_numpy()
    right_values = table.clean.frame.loc[rows, right].to_numpy()
    if not ((left_values > 0) & (right_values > 0) & (left_values != right_values)).all():
        return None
    table.set_cells(rows, left, right_values)
    table.set_cells(rows, right, left_values)
    return ErrorLocation(rows, (left, right))


def plant_date_label(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    template = table.choose_item(["2019-01-{:02}", "{}-Jan", "1/{}/2019", "4346{}"])
    rows = study_rows[:MIN_RUN_LENGTH]
    labels = [template.format(day) for day in range(6, 6 + len(rows))]
    return table.set_cells(rows, "Specimen", labels, recalculate=False)


def plant_homoglyph(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    row = table.choose_item(study_rows)
    label = str(table.cells.loc[row, "Specimen"])
    letter = next((character for character in label if character in CYRILLIC_BY_LATIN), None)
    if letter is None:
        return None
    return table.set_cells(
        [row], "Specimen", label.replace(letter, CYRILLIC_BY_LATIN[letter], 1), recalculate=False
    )


def plant_citation_variant(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    citation = table.cells.loc[study_rows[0], "Reference"]
    variants = [
        citation[:3] + citation[2:],  # a doubled letter
        citation[:2] + citation[3:1:-1] + citation[4:],  # two letters transposed
        citation.upper(),
        citation.replace("et al.", "et.al"),
        re.sub(r"(\d{4})$", r"(\1)", citation),
    ]
    variant = table.choose_item(variants)
    if len(study_rows) < MIN_RUN_LENGTH or variant == citation:
        return None
    last_third = study_rows[-(len(study_rows) // 3) :]
    return table.set_cells(last_third, "Reference", variant, recalculate=False)


def plant_wrong_sign(table: PlantedTable, study_rows: list[int]) -> ErrorLocation | None:
    row = table.choose_item(study_rows)
    header = table.choose_item(table.headers)
    value = table.get_clean_value(row, header)
    return table.set_cells([row], header, -value) if value > 0 else None


# The kind of finding that each planted error should get.
EXPECTED_KINDS = {
    plant_single_duplicate: "duplicate-row",
    plant_rounded_duplicates: "duplicate-row",
    plant_broken_identity: "identity-broken",
    plant_unit_error: "unit-slip",
    plant_decimal_error: "decimal-slip",
    plant_fill_series: "fill-series",
    plant_placeholder: "placeholder",
    plant_text: "text-in-number",
    plant_formula_error: "text-in-number",
    plant_swap: "swapped-columns",
    plant_date_label: "date-mangled-label",
    plant_homoglyph: "look-alike-letter",
    plant_citation_variant: "citation-variant",
    plant_wrong_sign: "impossible",
}
