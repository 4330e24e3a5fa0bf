"""A synthetic database of timber joints, and functions to save it, for the tests of layouts and drafts."""

import csv

import numpy as np
import openpyxl

HEADER = ["Reference", "Specimen", "d (mm)", "t (mm)", "density (kg/m3)", "fu (MPa)", "n", "F test (kN)"]
AUTHORS = ["Åberg", "Brandt", "Costa", "Dufresne", "Eklund", "Ferro", "Gruber", "Hale", "Ito", "Jansen"]


def studies(count=8, seed=0):
    """Return the rows of each study. A study keeps its dowels and its timber, and varies the rest."""
    rng = np.random.default_rng(seed)
    blocks = []
    for number in range(count):
        citation = f"{AUTHORS[number % 10]} et al. {1990 + 3 * number % 31}"
        d, density, fu = (int(rng.integers(*span)) for span in ((8, 25), (380, 720), (360, 800)))
        rows = []
        for index in range(rng.integers(3, 8)):
            t = int(rng.choice([40, 60, 80, 100]))
            n = int(rng.integers(1, 5))
            load = round(float(n * d * t * density * 4e-5 * rng.lognormal(0, 0.08)), 2)
            rows.append([citation, f"{chr(65 + number % 26)}-{index + 1}", d, t, density, fu, n, load])
        blocks.append(rows)
    return blocks


BLOCKS = studies()
ROWS = [row for block in BLOCKS for row in block]


def save_csv(path, rows, encoding="utf-8", separator=",", decimal="."):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [str(cell).replace(".", decimal) if isinstance(cell, float) else cell for cell in row]
            for row in rows
        )
    return path


def save_workbook(path, sheets, merged=()):
    """Save `sheets` to `path`, with the `merged` ranges on the first sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    book.save(path)
    return path
