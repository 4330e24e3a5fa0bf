"""The headers of a table, and lookup of a column by its header or its letter."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.readers.addresses import COLUMN_LETTERS_PATTERN, format_column_letters, parse_column_letters
from frpcurate.readers.grid import Grid

UNNAMED_COLUMN = "unnamed column"
# For example `fy right of As`, or `unnamed column containing Doe 2004`.
_QUALIFIED_REFERENCE = re.compile(r"(.+?) (right of|left of|containing) (.+)", re.DOTALL)
_DIRECTIONS = {"right of": 1, "left of": -1}
# A one-letter symbol, with or without a bracketed unit.
_ONE_LETTER_SYMBOL = re.compile(r"\w\s*([(\[].*)?")


@dataclass(frozen=True)
class Headers:
    """The header of each column of a table, as its `lines` from top to bottom."""

    lines: frozendict[int, tuple[str, ...]]
    grid: Grid = field(compare=False, repr=False)
    first_body_row: int = 0

    @classmethod
    def from_grid(cls, grid: Grid, rows: Sequence[int], columns: Sequence[int]) -> Headers:
        """Read the zero-based header `rows` of `columns`. A merged cell belongs to each column under it."""
        cells = grid.get_text(grid.unmerged_codes[list(rows)][:, list(columns)])
        lines = {}
        for column, column_cells in zip(columns, cells.T, strict=True):
            texts = (" ".join(cell.split()) for cell in column_cells if cell)
            lines[column] = tuple(dict.fromkeys(texts))
        return cls(frozendict(lines), grid, max(rows, default=-1) + 1)

    def get_text(self, column: int) -> str:
        """Return the whole header of `column` on one line."""
        return " ".join(self.lines[column])

    def find_columns_by_name(self, name: str, *, any_case: bool = True) -> list[int]:
        """Return the columns whose whole header is `name`, or else those with `name` as some of its lines.

        With `any_case`, letter case and underscores are ignored if no header matches exactly.
        """
        matches = self._exact_index.get(_normalize_header(name), [])
        if not matches and any_case:
            matches = self._folded_index.get(_fold_header(name), [])
        folded_name = _fold_header(name)
        whole_matches = [column for column in matches if _fold_header(self.get_text(column)) == folded_name]
        return whole_matches or matches

    def find_column(self, reference: str) -> int:
        """Return the column headed `reference`, or else the one with that letter. `$D` is a letter."""
        if self.is_letter(reference):
            return parse_column_letters(reference.removeprefix("$"))
        # Letter case distinguishes one-letter symbols: `d` is not `D`.
        matches = self.find_columns_by_name(reference, any_case=not _ONE_LETTER_SYMBOL.fullmatch(reference))
        if len(matches) == 1:
            return matches[0]
        if matches:
            letters = ", ".join(f"${format_column_letters(column)}" for column in matches)
            raise FrpcurateError(
                f"several columns are headed {reference!r}. Add a neighbor, as in "
                f"'{reference} right of HEADER', or give one of their letters: {letters}."
            )
        if qualified := _QUALIFIED_REFERENCE.fullmatch(reference):
            return self._find_qualified_column(*qualified.groups())
        choices = [
            text for column, lines in self.lines.items() for text in (*lines[-1:], self.get_text(column))
        ]
        suggestion = suggest_choices(reference, filter(None, choices))
        raise FrpcurateError(f"no column is headed {reference!r}. {suggestion}")

    def is_letter(self, reference: str) -> bool:
        """Return whether `find_column` resolves `reference` as a column letter."""
        letters = reference.removeprefix("$")
        is_header = letters == reference and bool(self.find_columns_by_name(reference, any_case=False))
        return (
            bool(COLUMN_LETTERS_PATTERN.fullmatch(letters))
            and not is_header
            and parse_column_letters(letters) in self.lines
        )

    def get_direction(self, reference: str) -> int:
        """Return 1 if `reference` means a column right of another, -1 if left of another, and else 0."""
        qualified = _QUALIFIED_REFERENCE.fullmatch(reference)
        return (
            _DIRECTIONS.get(qualified[2], 0) if qualified and not self.find_columns_by_name(reference) else 0
        )

    def find_candidates(self, name: str) -> list[int]:
        """Return the columns headed `name`; for `UNNAMED_COLUMN`, those with cells and no header."""
        if name != UNNAMED_COLUMN:
            return self.find_columns_by_name(name)
        body = self.grid.is_filled[self.first_body_row :]
        return [column for column, lines in self.lines.items() if not lines and body[:, column].any()]

    def _find_qualified_column(self, name: str, relation: str, argument: str) -> int:
        """Return the column headed `name` that has `relation` to the header or cell text `argument`."""
        candidates = self.find_candidates(name)
        if relation in _DIRECTIONS:
            neighbor = self.find_column(argument)
            step = _DIRECTIONS[relation]
            matches = [column for column in candidates[::step] if (column - neighbor) * step > 0][:1]
        else:
            code = self.grid.strings.index(argument).as_py()
            body = self.grid.codes[self.first_body_row :]
            matches = [column for column in candidates if (body[:, column] == code).any()]
        if len(matches) != 1:
            raise FrpcurateError(
                f"{len(matches)} columns fit '{name} {relation} {argument}'. "
                "Give the column a header of its own, and use that."
            )
        return matches[0]

    @cached_property
    def _exact_index(self) -> dict[str, list[int]]:
        return self._build_index(_normalize_header)

    @cached_property
    def _folded_index(self) -> dict[str, list[int]]:
        return self._build_index(_fold_header)

    def _build_index(self, normalize: Callable[[str], str]) -> dict[str, list[int]]:
        """Map each run of consecutive header lines, after `normalize`, to the columns that have it."""
        index: dict[str, list[int]] = {}
        for column, lines in self.lines.items():
            runs = (lines[start:stop] for stop in range(len(lines) + 1) for start in range(stop))
            for key in {normalize(" ".join(run)) for run in runs}:
                index.setdefault(key, []).append(column)
        return index


def _normalize_header(text: str) -> str:
    """Return `text` in NFKC form, with plain apostrophes and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\u2019", "'").split())


def _fold_header(text: str) -> str:
    """Return `text` normalized, in lower case, and with underscores as spaces."""
    return re.sub(r"[\s_]+", " ", _normalize_header(text).casefold())
