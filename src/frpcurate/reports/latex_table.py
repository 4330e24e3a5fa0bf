"""Typeset a table as LaTeX floats that fit the text block of a one-column or a two-column document.

A `longtable` cannot be used in two columns. So a table that is too wide is divided into blocks of columns,
and one that is too long into several floats with one number.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import batched, groupby, zip_longest

from frpcurate.core.latex import escape_latex

# Widths are in ems of the 8 pt font: the text block of `article` at 10 pt (345 pt), which is among the
# narrowest, and one of its two columns (229 pt).
MAX_TABLE_WIDTH = 43.0
MAX_COLUMN_TABLE_WIDTH = 28.0
COLUMN_SEPARATION = 1.0
# A cell is broken into lines of at most this width, and a word of a heading at this width.
MAX_CELL_WIDTH = 19.0
MAX_HEADING_WORD_WIDTH = 9.0
# A heading is not broken into lines narrower than this.
MIN_HEADING_WIDTH = 4.5
# The lines of one float, which leave room on a page of 550 pt for a caption and a note.
MAX_FLOAT_LINES = 44
# LaTeX fails if about fifty floats wait for a page, so a table flushes its own after this many.
MAX_PENDING_FLOATS = 6
# The height of a tabular's rules and the space after it, in lines.
RULE_LINES = 3
# In a caption or a note, a word of more characters than this may be broken at any of them.
MAX_UNBROKEN_WORD_LENGTH = 20
# Upper bounds of the widths of Computer Modern's characters at 8 pt, in ems.
_CHARACTER_WIDTHS = frozendict(
    dict.fromkeys("ijl.,:;!'|[]", 0.32)
    | dict.fromkeys("frst() -I", 0.43)
    | dict.fromkeys("0123456789acegoz/_", 0.54)
    | dict.fromkeys("bdhknpquvxy", 0.6)
    | dict.fromkeys("mw%MW", 1.0)
)
DEFAULT_CHARACTER_WIDTH = 0.82
WIDE_CHARACTER_WIDTH = 1.05

_LEADING_MINUS = re.compile(r"(?:^|(?<=[ (]))-(?=\d)")
_NUMERIC_CELL = re.compile(r"[-+(]?\d[\d.,e+\-%() ]*(?:(?:to|of) [-\d].*)?")

type Lines = list[str]


@dataclass(frozen=True)
class LatexTable:
    """The plain text of a table. Each row has a cell for each heading, and belongs to one of `groups`.

    A line break in a cell becomes a space if the table is then still narrow enough. The first `stub_count`
    columns identify a row, and are repeated in each block of columns.
    """

    label: str
    caption: str
    note: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    groups: Sequence[str]
    stub_count: int = 1

    def render(self) -> str:
        """Return the source of the floats."""
        columns = self._build_columns(joins_lines=True)
        if _measure_columns(columns) > MAX_TABLE_WIDTH:
            columns = self._build_columns(joins_lines=False)
        blocks = _divide_columns(columns, self.stub_count)
        is_narrow = len(blocks) == 1 and _measure_columns(columns) <= MAX_COLUMN_TABLE_WIDTH
        environment = "table" if is_narrow else "table*"
        tabulars = [tabular for block in blocks for tabular in self._build_tabulars(block)]
        floats = _pack_tabulars(tabulars)
        lines = []
        for index, float_tabulars in enumerate(floats):
            if index and index % MAX_PENDING_FLOATS == 0:
                lines.append(r"\clearpage")
            lines += [rf"\begin{{{environment}}}[!tp]", r"\centering\sloppy", self._render_caption(index)]
            lines.append(r"\smallskip\fontsize{8}{9.6}\selectfont\setlength{\tabcolsep}{4pt}")
            for tabular in float_tabulars:
                lines += tabular.render_lines()
            if self.note and index == len(floats) - 1:
                lines.append(rf"\parbox{{\linewidth}}{{\raggedright {_escape_paragraph(self.note)}}}")
            lines.append(rf"\end{{{environment}}}")
        source = "\n".join(lines)
        comment = "% Needs the packages booktabs and graphicx."
        if not source.isascii():
            comment += " Compile with LuaLaTeX, and a font that has the table's non-Latin characters."
        return f"{comment}\n{source}\n"

    def _render_caption(self, float_index: int) -> str:
        if float_index == 0:
            return rf"\caption{{{_escape_paragraph(self.caption)}}}\label{{{self.label}}}"
        return r"\addtocounter{table}{-1}\caption[]{(continued)}"

    def _build_columns(self, *, joins_lines: bool) -> list[_Column]:
        columns = []
        for heading, cells in zip(self.headings, zip(*self.rows, strict=True), strict=True):
            texts = [cell.replace("\n", " ") for cell in cells] if joins_lines else cells
            columns.append(_Column.from_text(heading, texts))
        return columns

    def _build_tabulars(self, columns: Sequence[_Column]) -> Iterator[_Tabular]:
        """Yield the rows of `columns` in as many tabulars as the height of a float requires."""
        heading_height = max(len(column.heading) for column in columns)
        padded_headings = [
            [""] * (heading_height - len(column.heading)) + column.heading for column in columns
        ]
        heading = _render_row(padded_headings)
        alignments = "".join(column.alignment for column in columns)
        group_width = max(_measure_columns(columns), MAX_CELL_WIDTH)
        body: Lines = []
        for group, indices in groupby(range(len(self.rows)), key=self.groups.__getitem__):
            group_lines = _render_group_heading(group, len(columns), group_width)
            pending_lines = group_lines
            for index in indices:
                row_lines = _render_row([column.cells[index] for column in columns])
                if body and len(heading + body + pending_lines + row_lines) + RULE_LINES > MAX_FLOAT_LINES:
                    yield _Tabular(alignments, heading, body)
                    body = []
                    pending_lines = group_lines
                if body and pending_lines:
                    body[-1] += r"\addlinespace[2pt]"
                body += pending_lines + row_lines
                pending_lines = []
        yield _Tabular(alignments, heading, body)


@dataclass(frozen=True)
class _Column:
    """The lines of a column's heading and of each of its cells, and its width in ems."""

    heading: Lines
    cells: list[Lines]
    width: float
    alignment: str

    @classmethod
    def from_text(cls, heading: str, texts: Sequence[str]) -> _Column:
        """Break `texts` and `heading` into lines, with the heading as narrow as the cells allow."""
        cells = [_wrap_text(text, MAX_CELL_WIDTH) for text in texts]
        cell_width = max((_measure_text(line) for cell in cells for line in cell), default=0.0)
        word_width = min(max(map(_measure_text, heading.split()), default=0.0), MAX_HEADING_WORD_WIDTH)
        heading_lines = _wrap_text(heading, max(cell_width, word_width, MIN_HEADING_WIDTH))
        width = max([cell_width, *map(_measure_text, heading_lines)])
        is_numeric = any(cell and _NUMERIC_CELL.fullmatch(cell[0]) for cell in cells)
        return cls(heading_lines, cells, width, "r" if is_numeric else "l")


@dataclass(frozen=True)
class _Tabular:
    """The column specification of a `tabular`, and the source lines of its heading and body."""

    alignments: str
    heading: Lines
    body: Lines

    @property
    def height(self) -> int:
        """The height in lines."""
        return len(self.heading) + len(self.body) + RULE_LINES

    def render_lines(self) -> Lines:
        """Return the source, which scales the tabular down only if a wide font or narrow page requires it."""
        return [
            rf"\sbox0{{\begin{{tabular}}{{@{{}}{self.alignments}@{{}}}}",
            r"\toprule",
            *self.heading,
            r"\midrule",
            *self.body,
            r"\bottomrule",
            r"\end{tabular}}%",
            r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi\par\medskip",
        ]


def _measure_columns(columns: Sequence[_Column]) -> float:
    """Return the width in ems of a tabular of `columns`."""
    return sum(column.width for column in columns) + COLUMN_SEPARATION * (len(columns) - 1)


def _divide_columns(columns: list[_Column], stub_count: int) -> list[list[_Column]]:
    """Return the fewest blocks of equally many `columns` that fit, each with the first `stub_count`."""
    stub = columns[:stub_count]
    others = columns[stub_count:]
    blocks = [columns]
    block_count = 1
    while block_count < len(others) and max(map(_measure_columns, blocks)) > MAX_TABLE_WIDTH:
        block_count += 1
        batches = batched(others, math.ceil(len(others) / block_count), strict=False)
        blocks = [[*stub, *batch] for batch in batches]
    return blocks


def _pack_tabulars(tabulars: Sequence[_Tabular]) -> list[list[_Tabular]]:
    """Divide `tabulars`, in order, among floats of at most `MAX_FLOAT_LINES`."""
    floats: list[list[_Tabular]] = []
    for tabular in tabulars:
        if floats and sum(other.height for other in floats[-1]) + tabular.height <= MAX_FLOAT_LINES:
            floats[-1].append(tabular)
        else:
            floats.append([tabular])
    return floats


def _render_row(cells: Sequence[Lines]) -> Lines:
    """Return a source line for each line of the highest of `cells`."""
    return [" & ".join(map(_escape_cell, texts)) + r" \\" for texts in zip_longest(*cells, fillvalue="")]


def _render_group_heading(group: str, column_count: int, width: float) -> Lines:
    """Return the source lines of the heading `group`, which is at most `width` ems wide."""
    return [
        rf"\multicolumn{{{column_count}}}{{@{{}}l@{{}}}}{{\itshape {_escape_cell(line)}}} \\"
        for line in _wrap_text(group, width)
    ]


def _escape_cell(text: str) -> str:
    latex = _LEADING_MINUS.sub("$-$", escape_latex(text))
    # The end of the previous row would take a leading bracket or asterisk as its argument.
    return f"{{}}{latex}" if latex.startswith(("[", "*")) else latex


def _escape_paragraph(text: str) -> str:
    """Escape `text`, and allow line breaks within its long words and between Chinese characters."""
    words = []
    for word in text.split():
        if len(word) > MAX_UNBROKEN_WORD_LENGTH or any(map(_is_wide, word)):
            characters = unicodedata.normalize("NFC", word)
            words.append(r"\hspace{0pt plus 1pt}".join(map(escape_latex, characters)))
        else:
            words.append(escape_latex(word))
    return " ".join(words)


def _wrap_text(text: str, max_width: float) -> Lines:
    """Break `text` into lines of at most `max_width` ems: at its line breaks, spaces, or within a word."""
    lines = []
    for paragraph in unicodedata.normalize("NFC", text).splitlines():
        line = ""
        for word in paragraph.split():
            if line and _measure_text(f"{line} {word}") <= max_width:
                line += f" {word}"
                continue
            if line:
                lines.append(line)
            *full_lines, line = _split_word(word, max_width)
            lines += full_lines
        lines.append(line)
    return lines


def _split_word(word: str, max_width: float) -> Lines:
    """Return `word` in parts of at most `max_width` ems."""
    if _measure_text(word) <= max_width:
        return [word]
    parts = [""]
    for character in word:
        if _measure_text(parts[-1] + character) > max_width:
            parts.append("")
        parts[-1] += character
    return parts


def _measure_text(text: str) -> float:
    """Return an estimate of the width of `text` in ems, which errs on the wide side."""
    return sum(map(_measure_character, text))


@cache
def _measure_character(character: str) -> float:
    if unicodedata.combining(character):
        return 0.0
    return _CHARACTER_WIDTHS.get(
        character, WIDE_CHARACTER_WIDTH if _is_wide(character) else DEFAULT_CHARACTER_WIDTH
    )


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in {"W", "F"}
