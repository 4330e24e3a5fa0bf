"""Join studies to a list of references, by reference number, by label, or by author and year."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.years import YEAR_REGEX
from frpcurate.curation.inference.layout import keywords
from frpcurate.readers.addresses import strip_panel_suffix
from frpcurate.readers.grid import Grid

# A row of a bibliography has at most this many numbers, such as its number, year, volume and pages.
MAX_ENTRY_NUMBERS = 6
# A full reference has at least this many characters of text, beyond those of its key.
MIN_REFERENCE_LENGTH = 20
# A longer list is no bibliography.
MAX_ENTRY_COUNT = 20_000
# At least this fraction of the matched entries have a year, a DOI or another mark of a citation.
MIN_CITATION_FRACTION = 0.5
# The key of an entry is in one of the first columns that have this fraction of the fullest one's cells.
MIN_KEY_FILL_FRACTION = 0.5
MAX_KEY_COLUMN_COUNT = 3

# For example `12`, `[12]`, `12.`, `(12)` or `Ref. 12`, alone or before other text.
_REFERENCE_NUMBER = re.compile(r"(?i:ref\w*\.? ?)?[\[(]?(\d{1,5})(?:\.0)?(?:[\])]\.?\s*|\.?\s+|\.?$)")
_BRACKETED_NUMBER = re.compile(r"\[(\d{1,5})\]")
_WORD = re.compile(r"[^\W\d_]{2,}")
_CONJUNCTIONS = frozenset({"et", "al", "and", "und", "ref"})


class _BibliographyEntry(NamedTuple):
    """A row of a bibliography: its `cells`, and the normalized `words` and the `years` in them."""

    cells: tuple[str, ...]
    words: frozenset[str]
    years: frozenset[str]


def match_bibliography(grid: Grid, is_available: BoolArray, studies: Collection[str]) -> dict[str, str]:
    """Return the full reference of each of `studies` that the `is_available` cells of `grid` list.

    A study that fits several different entries gets none. The result is empty if the cells are no
    bibliography.
    """
    cells = _read_entry_cells(grid, is_available)
    if cells.empty:
        return {}
    entries = [_create_entry(row) for row in cells.itertuples(index=False, name=None)]
    matches: dict[str, str] = {}
    for key_index in _list_key_indices(cells):
        matches = max(matches, _match_by_key(entries, key_index, studies), key=len)
    unmatched = [study for study in studies if study not in matches]
    if any(map(YEAR_REGEX.search, unmatched)):
        matches |= _match_by_author(cells, unmatched)
    citation_count = sum(map(_has_citation_marks, matches.values()))
    if citation_count < MIN_CITATION_FRACTION * len(matches):
        return {}
    return {study: matches[study] for study in studies if study in matches}


def find_cells_outside_tables(
    grid: Grid, tables: Iterable[tuple[Grid, IndexArray, Sequence[int]]]
) -> BoolArray:
    """Return a mask of the non-empty cells of `grid` outside `tables`: each a view, its rows and columns."""
    is_outside = grid.is_filled.copy()
    for view, rows, columns in tables:
        if strip_panel_suffix(view.sheet) == grid.sheet:
            oriented_mask = is_outside.T if view.is_transposed else is_outside
            oriented_mask[np.ix_(rows, columns)] = False
    return is_outside


def join_reference_parts(parts: Iterable[str]) -> str:
    """Join the non-empty `parts` of a reference, such as its authors, title and year, on one line."""
    reference = ""
    for part in dict.fromkeys(" ".join(part.split()) for part in parts if part):
        if YEAR_REGEX.fullmatch(part) and part in reference:
            continue
        separator = " " if reference.endswith((".", ",", ";")) else ", "
        reference = f"{reference}{separator}{part}" if reference else part
    return reference


def _read_entry_cells(grid: Grid, is_available: BoolArray) -> pd.DataFrame:
    """Return the text of the `is_available` cells, in the rows that have enough text and few numbers."""
    rows = np.flatnonzero(is_available.any(axis=1))
    codes = np.where(is_available[rows], grid.codes[rows], 0)
    is_number = np.isfinite(grid.numbers[rows]) & is_available[rows]
    is_text = (codes > 0) & ~is_number
    is_entry = is_text.any(axis=1) & (is_number.sum(axis=1) <= MAX_ENTRY_NUMBERS)
    if not 0 < is_entry.sum() <= MAX_ENTRY_COUNT:
        return pd.DataFrame()
    texts = grid.get_text(codes[is_entry])
    lengths = np.vectorize(len, otypes=[int])(texts) * is_text[is_entry]
    texts = texts[lengths.sum(axis=1) >= MIN_REFERENCE_LENGTH]
    return pd.DataFrame(texts[:, (texts != "").any(axis=0)], dtype=object)


def _list_key_indices(cells: pd.DataFrame) -> list[int]:
    """Return the columns of `cells` that may hold keys: the first ones, and those with numbers like `[2]`."""
    cell_counts = (cells != "").sum().to_numpy()
    list_columns = np.flatnonzero(cell_counts >= MIN_KEY_FILL_FRACTION * cell_counts.max()).tolist()
    numbered_columns = [
        index for index in range(cells.shape[1]) if any(map(_BRACKETED_NUMBER.match, cells[index]))
    ]
    return sorted({*list_columns[:MAX_KEY_COLUMN_COUNT], *numbered_columns})


def _create_entry(cells: tuple[str, ...]) -> _BibliographyEntry:
    text = " ".join(cells)
    return _BibliographyEntry(cells, frozenset(_list_words(text)), frozenset(YEAR_REGEX.findall(text)))


def _list_words(text: str) -> list[str]:
    """Return the words of `text` in lower case and without accents, except conjunctions."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    accents = {ord(letter): None for letter in set(letters) if unicodedata.combining(letter)}
    unaccented = letters.translate(accents)
    return [word for word in _WORD.findall(unaccented) if word not in _CONJUNCTIONS]


def _split_key(text: str) -> tuple[str, str]:
    """Return the reference number that begins `text` and the rest; or else its normalized form and ""."""
    if match := _REFERENCE_NUMBER.match(text):
        return str(int(match[1])), text[match.end() :]
    return re.sub(r"[\W_]+", "", text.casefold()), ""


def _match_by_key(
    entries: list[_BibliographyEntry], key_index: int, studies: Iterable[str]
) -> dict[str, str]:
    """Return the reference of each of `studies` whose number or label is at `key_index` of an entry."""
    references_by_key: dict[str, dict[str, _BibliographyEntry]] = defaultdict(dict)
    for entry in entries:
        key, remainder = _split_key(entry.cells[key_index])
        parts = [remainder, *entry.cells[key_index + 1 :]]
        if sum(len(part) for part in parts if keywords.LETTER.search(part)) < MIN_REFERENCE_LENGTH:
            continue
        # A label such as `Doe 2004` may be the only cell with the author.
        label = entry.cells[key_index] if keywords.CITATION.search(key) else ""
        references_by_key[key][join_reference_parts([label, *parts])] = entry
    if not references_by_key:
        return {}
    matches = {}
    for study in studies:
        bracketed = _BRACKETED_NUMBER.search(study)
        key = str(int(bracketed[1])) if bracketed else _split_key(study)[0]
        if key and len(references_by_key[key]) == 1:
            [(reference, entry)] = references_by_key[key].items()
            # If the study also names an author, a number that leads to other authors is wrong.
            if set(_list_words(study)[:1]) <= entry.words:
                matches[study] = reference
    return matches


def _match_by_author(cells: pd.DataFrame, studies: Iterable[str]) -> dict[str, str]:
    """Return the reference of each of `studies` whose year and names are in exactly one row of `cells`."""
    # A list with a row for each specimen has columns, such as its label, that vary within a reference.
    main_column = cells.map(len).sum().idxmax()
    cells = cells[cells[main_column] != ""]
    is_constant = cells.groupby(cells[main_column].to_numpy()).nunique().max() == 1
    kept_cells = cells.loc[:, is_constant].drop_duplicates()
    entries_by_year = defaultdict(list)
    for row in kept_cells.itertuples(index=False, name=None):
        # Cells to the left of a number such as `[17]` belong to another table.
        start = next((index for index, cell in enumerate(row[:-1]) if _BRACKETED_NUMBER.fullmatch(cell)), 0)
        first_cell, *other_cells = filter(None, row[start:])
        is_numbered = _REFERENCE_NUMBER.fullmatch(first_cell) and not YEAR_REGEX.fullmatch(first_cell)
        entry = _create_entry(tuple(other_cells) if is_numbered else row)
        for year in entry.years:
            entries_by_year[year].append(entry)
    matches = {}
    for study in studies:
        year_match = YEAR_REGEX.search(study)
        if not year_match or year_match[0] not in entries_by_year or not (names := _list_words(study)):
            continue
        candidates = [entry for entry in entries_by_year[year_match[0]] if entry.words.issuperset(names)]
        if len(candidates) > 1:
            candidates = [entry for entry in candidates if _list_words(" ".join(entry.cells))[0] == names[0]]
        if len(candidates) == 1 and len(candidates[0].words) > 2 * len(names):
            matches[study] = join_reference_parts(candidates[0].cells)
    return matches


def _has_citation_marks(reference: str) -> bool:
    return bool(YEAR_REGEX.search(reference) or keywords.DOI.search(reference) or "et al" in reference)
