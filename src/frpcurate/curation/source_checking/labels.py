"""Which rows of a printed table carry the label of a specimen."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from frpcurate.core.arrays import FloatArray
from frpcurate.curation.source_checking.tables import PrintedTable
from frpcurate.linkage.labels import normalize_label

LABEL_CACHE_SIZE = 65536
EXACT_SIMILARITY = 1.0
# For labels that are equal but for punctuation or the characters that OCR confuses.
LOOSE_SIMILARITY = 0.8
# For a printed label that names a series: `S1` for the specimen `S1-B`.
SERIES_SIMILARITY = 0.4
# A number is a label only in this many leading columns, and text in any column.
NUMERIC_LABEL_COLUMN_COUNT = 2

_OCR_CONFUSIONS = str.maketrans("liosbzv", "110582u")
_LIST_SEPARATOR = re.compile(r" ?[,&;、] ?| and ")
_FOOTNOTE = re.compile(r"\[\d+\]|[*†‡]")
_ELEMENT = re.compile(r"([A-Z][a-z]?)(\d*\.?\d*)")
_FORMULA = re.compile(rf"(?:{_ELEMENT.pattern}){{3,}}")


@lru_cache(maxsize=LABEL_CACHE_SIZE)
def _compute_keys(label: str) -> tuple[str, str]:
    """Return the exact and the loose key of `label`."""
    label = _FOOTNOTE.sub("", label).strip()
    key = _normalize_formula(label.replace(" ", "")) or normalize_label(label)
    return key, key.replace("-", "").translate(_OCR_CONFUSIONS)


def remove_duplicate_labels(labels: Sequence[str]) -> list[str]:
    """Return `labels` with one of each set that differ only as OCR readings do."""
    labels_by_key: defaultdict[str, list[str]] = defaultdict(list)
    for label in labels:
        labels_by_key[_compute_keys(label)[1]].append(label)
    return [max(group, key=lambda label: sum(map(str.isupper, label))) for group in labels_by_key.values()]


def _normalize_formula(text: str) -> str:
    """Return one form for a chemical formula, whatever the order and scale of its elements; else ''."""
    if not _FORMULA.fullmatch(text) or not any(map(str.islower, text)):
        return ""
    amounts = {
        element: float((amount.strip(".") and amount) or 1) for element, amount in _ELEMENT.findall(text)
    }
    total = sum(amounts.values()) or 1.0
    return " ".join(f"{element}{amount / total:.2f}" for element, amount in sorted(amounts.items()) if amount)


class LabelIndex:
    """The labels in the cells of one printed table."""

    def __init__(self, table: PrintedTable) -> None:
        self.row_count = len(table.rows)
        self._exact: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
        self._loose: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
        for row_index, column_index, text in _list_label_cells(table):
            for label in {text, *_LIST_SEPARATOR.split(text)}:
                exact_key, loose_key = _compute_keys(label)
                if exact_key:
                    self._exact[exact_key].add((row_index, column_index))
                    self._loose[loose_key].add((row_index, column_index))

    def compute_similarities(self, labels: Sequence[str]) -> tuple[FloatArray, int]:
        """Return the similarity of each of `labels` to each row, in the column that matches the most.

        The second result is the index of that column.
        """
        by_column: defaultdict[int, FloatArray] = defaultdict(lambda: np.zeros((len(labels), self.row_count)))
        for label_index, label in enumerate(labels):
            for similarity, positions in self._find_label(label):
                for row_index, column_index in positions:
                    by_column[column_index][label_index, row_index] = similarity
        best_index = max(sorted(by_column), key=lambda index: by_column[index].max(axis=1).sum(), default=0)
        return by_column[best_index], best_index

    def _find_label(self, label: str) -> Iterator[tuple[float, set[tuple[int, int]]]]:
        """Yield the positions that match `label`, by ascending similarity."""
        exact_key, loose_key = _compute_keys(label)
        tokens = exact_key.split("-")
        for length in range(1, len(tokens)):
            series_key = "-".join(tokens[:length])
            if not series_key.isdigit():
                yield SERIES_SIMILARITY, self._exact.get(series_key, set())
        yield LOOSE_SIMILARITY, self._loose.get(loose_key, set())
        yield EXACT_SIMILARITY, self._exact.get(exact_key, set())


def _list_label_cells(table: PrintedTable) -> Iterator[tuple[int, int, str]]:
    """Yield the row index, column index and text of each possible label, also of two adjacent cells."""
    for row_index, text in table.extra_labels:
        yield row_index, 0, text
    for row_index, row in enumerate(table.rows):
        cells = [(index, cell) for index, cell in enumerate(row) if cell]
        for rank, (column_index, cell) in enumerate(cells):
            if not cell.is_numeric or column_index < NUMERIC_LABEL_COLUMN_COUNT or rank == 0:
                yield row_index, column_index, cell.text
        if len(cells) > 2:
            yield row_index, cells[0][0], f"{cells[0][1].text} {cells[1][1].text}"
