"""Positioned words to lines of cells."""

import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from frpcurate.curation.source_checking.numbers import is_numeric_cell, normalize_text
from frpcurate.readers.pdf.pages import Box, Word

# These are multiples of the height of a digit.
MAX_BASELINE_OFFSET = 0.6
MAX_WORD_GAP = 0.85
# Justified text has wider spaces, and so have the parts of `127 x 127` and `4550 (31.4)`.
MAX_CONTINUATION_GAP = 1.9
MAX_DIGIT_GAP = 0.15
MAX_THOUSANDS_GAP = 0.6
# A cell with this many words, or with this many ideographs, is running text.
MIN_PROSE_WORD_COUNT = 5
MIN_PROSE_IDEOGRAPH_COUNT = 12

_PROSE_WORD = re.compile(r"[^\W\d_]{2,}")
_IDEOGRAPH = re.compile(r"[\u3040-\u9fff]")
_CAPTION = re.compile(
    r"(?:table|tab\.|tabelle|tableau|tabla|tabela|续?表) ?(?:[A-Z]?[\dIVX]|$)", re.IGNORECASE
)
_SPLIT_DECIMAL = re.compile(r"(?<=\d) ?\. (?=\d)|(?<=\d) \.(?=\d)")
_CONTINUATION = re.compile(
    r"[a-z]{2}[,.;]? (?:[a-z]{3}|of$|in$|to$|is$|a$)|^(?:of|the|and|in) |[a-z]{3}\. [A-Z][a-z]"
    r"|\d \(\d[\d.,]*\)$|\d [x\u00d7±]|(?:^|\d)[x\u00d7±] \d"
)
_OPERATORS = frozenset("-x±/=&")
_THOUSANDS = re.compile(r"[1-9]\d? \d{3}(?:[.,]\d+)?|[1-9]\d\d (?:0\d\d|\d00)")


@dataclass(slots=True)
class Cell:
    """Adjacent words of one line."""

    text: str
    box: Box
    words: list[Word]
    is_numeric: bool = False
    is_prose: bool = False

    @property
    def center(self) -> float:
        return (self.box.left + self.box.right) / 2

    @property
    def is_caption(self) -> bool:
        return _CAPTION.match(self.text) is not None

    @property
    def is_doubtful(self) -> bool:
        return any(word.is_doubtful for word in self.words)

    def compute_overlap(self, left: float, right: float) -> float:
        """Return the width shared with the interval from `left` to `right`; negative for a gap."""
        return min(self.box.right, right) - max(self.box.left, left)


@dataclass(slots=True)
class Line:
    """The cells on one baseline, from left to right."""

    baseline: float
    cells: list[Cell]


def compute_digit_height(words: Sequence[Word]) -> float:
    """Return the median height of those `words` that start with a digit, in points."""
    heights = [word.baseline - word.top for word in words if word.text[0].isdigit()]
    return max(statistics.median(heights or [0.0]), 1.0)


def group_lines(words: Sequence[Word], digit_height: float) -> list[Line]:
    """Group `words` of one orientation into lines, from top to bottom."""
    groups: list[list[Word]] = []
    for word in sorted(words, key=attrgetter("baseline")):
        group = groups[-1] if groups else None
        if group and word.baseline - group[len(group) // 2].baseline <= MAX_BASELINE_OFFSET * digit_height:
            group.append(word)
        else:
            groups.append([word])
    return [
        Line(group[len(group) // 2].baseline, list(_group_cells(group, digit_height))) for group in groups
    ]


def create_cell(words: list[Word], digit_height: float) -> Cell:
    """Join `words`, which are in reading order."""
    text = words[0].text
    for index in range(1, len(words)):
        is_adjacent = words[index].left - words[index - 1].right < MAX_DIGIT_GAP * digit_height
        text += words[index].text if is_adjacent and text[-1].isdigit() else f" {words[index].text}"
    text = normalize_text(text)
    if len(words) > 1:
        text = _SPLIT_DECIMAL.sub(".", text)
    box = Box(
        words[0].left,
        min(word.top for word in words),
        max(word.right for word in words),
        max(word.baseline for word in words),
    )
    is_prose = len(text) >= MIN_PROSE_IDEOGRAPH_COUNT and (
        len(_PROSE_WORD.findall(text)) >= MIN_PROSE_WORD_COUNT
        or len(_IDEOGRAPH.findall(text)) >= MIN_PROSE_IDEOGRAPH_COUNT
    )
    return Cell(text, box, words, not is_prose and is_numeric_cell(text), is_prose)


def _group_cells(words: list[Word], digit_height: float) -> Iterator[Cell]:
    runs: list[list[Word]] = []
    for word in sorted(words, key=attrgetter("left")):
        if runs and _is_same_cell(runs[-1][-1], word, digit_height):
            runs[-1].append(word)
        else:
            runs.append([word])
    for run in runs:
        cell = create_cell(run, digit_height)
        if len(run) == 1 or cell.is_numeric or cell.is_prose:
            yield cell
        else:
            yield from _split_numbers(cell, digit_height)


def _is_same_cell(left: Word, right: Word, digit_height: float) -> bool:
    gap = (right.left - left.right) / digit_height
    if gap <= MAX_WORD_GAP or gap > MAX_CONTINUATION_GAP:
        return gap <= MAX_WORD_GAP
    return _CONTINUATION.search(f"{left.text} {right.text}") is not None


def _split_numbers(cell: Cell, digit_height: float) -> Iterator[Cell]:
    """Yield `cell`, as several cells if it holds the numbers of closely set columns."""
    parts = [create_cell([word], digit_height) for word in cell.words]
    is_narrow = parts[1].box.left - parts[0].box.right <= MAX_THOUSANDS_GAP * digit_height
    if is_narrow and _THOUSANDS.fullmatch(cell.text):
        yield Cell(cell.text.replace(" ", ""), cell.box, cell.words, is_numeric=True)
        return
    texts = [part.text for part in parts if not part.is_numeric]
    if len(parts) - len(texts) >= max(2, 2 * len(texts)) and not _OPERATORS.intersection(texts):
        yield from parts
    else:
        yield cell
