"""Detection of the tables of a paper from the alignment of its cells."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise

from frpcurate.curation.source_checking.lines import (
    Cell,
    Line,
    compute_digit_height,
    create_cell,
    group_lines,
)
from frpcurate.readers.pdf.pages import Box, PdfPage, Word

# These three are multiples of the height of a digit.
MAX_ROW_GAP = 7.0
MAX_HEADER_LINE_GAP = 5.0
MAX_HEADER_OFFSET = 4.0
MAX_HEADER_LINE_COUNT = 8
MIN_WORD_COUNT = 4
MIN_CONDITION_COUNT = 2
# A table may continue one of this many before it, since a footer or a running head may lie between them.
MAX_CONTINUATION_DISTANCE = 3
MIN_ALIGNED_COLUMN_FRACTION = 0.7
MIN_ADJACENT_PROSE_LINE_COUNT = 2
# On a scan, the text extends this far beyond the confident words of this length.
MAX_MARGIN_POINTS = 25.0
MIN_RELIABLE_WORD_LENGTH = 4

_COLUMN_NUMBER = re.compile(r"\(\d{1,2}\)")

type Interval = tuple[float, float]


@dataclass(eq=False)
class PrintedTable:
    """The part of a table that is on one page. Each of `rows` has an item for each of `headers`."""

    page: PdfPage
    quarter_turns: int
    box: Box
    rows: list[list[Cell | None]]
    headers: list[list[str]]
    """For each column, the lines of its header from top to bottom."""
    caption: str = ""
    columns: Sequence[Interval] = ()
    """The horizontal extent of each printed column."""
    needs_labels: bool = False
    """Whether the rows are specimens only if their labels show it."""
    extra_labels: Sequence[tuple[int, str]] = ()
    """Text that stands alone on a line, with the index of the nearest row, as in a merged row."""


@dataclass
class _Body:
    """Consecutive lines of numbers. `first_index` is the index of the first among the page's lines."""

    first_index: int
    lines: list[Line] = field(default_factory=list)
    left: float = float("inf")
    right: float = float("-inf")

    def append(self, baseline: float, cells: list[Cell]) -> None:
        self.lines.append(Line(baseline, cells))
        self.left = min(self.left, cells[0].box.left)
        self.right = max(self.right, cells[-1].box.right)

    def is_interrupted_by(self, cells: Sequence[Cell]) -> bool:
        """Return whether `cells` put text under most of the numbers of the last line."""
        numbers = [cell.box for cell in self.lines[-1].cells if cell.is_numeric]
        texts = [cell for cell in cells if not cell.is_numeric and any(map(str.isalpha, cell.text))]
        if any(cell.is_caption and cell.compute_overlap(self.left, self.right) > 0 for cell in texts):
            return True
        covered_count = sum(
            any(cell.compute_overlap(box.left, box.right) > 0 for cell in texts) for box in numbers
        )
        return 2 * covered_count > len(numbers)


def find_tables(pages: Sequence[PdfPage]) -> list[PrintedTable]:
    """Return the tables of `pages`. One without a header continues the previous one of its width."""
    tables: list[PrintedTable] = []
    for page in pages:
        words_by_orientation: defaultdict[int, list[Word]] = defaultdict(list)
        for word in _remove_margin_noise(page.words) if page.origin == "ocr" else page.words:
            words_by_orientation[word.quarter_turns].append(word)
        for words in words_by_orientation.values():
            if len(words) >= MIN_WORD_COUNT:
                for table in _find_page_tables(page, words):
                    tables.append(_inherit_headers(table, tables))
    return [part for table in tables for part in _split_repeated_columns(table)]


def transpose_table(table: PrintedTable) -> PrintedTable | None:
    """Return `table` with a row for each column, or None if its rows do not start with names."""
    numeric_counts = [
        sum(bool(cell and cell.is_numeric) for cell in column) for column in zip(*table.rows, strict=True)
    ]
    first_index = next(
        (index for index, count in enumerate(numeric_counts) if 2 * count >= len(table.rows)), 0
    )
    if not first_index:
        return None
    headers = [[" ".join(cell.text for cell in row[:first_index] if cell)] for row in table.rows]
    for row_index, text in table.extra_labels:
        headers[row_index].append(text)
    label_count = max(map(len, table.headers))
    rows: list[list[Cell | None]] = []
    for index in range(first_index, len(table.headers)):
        labels: list[Cell | None] = [Cell(text, table.box, []) for text in table.headers[index]]
        padding: list[Cell | None] = [None] * (label_count - len(labels))
        rows.append([*padding, *labels, *(row[index] for row in table.rows)])
    return replace(table, rows=rows, headers=[[] for _ in range(label_count)] + headers, extra_labels=())


def unpivot_table(table: PrintedTable) -> PrintedTable | None:
    """Return a row for each value of a table of specimens by a condition, such as the temperature.

    Its caption names the quantity. Return None if `table` has no caption or no column of conditions.
    """
    rows = [row for row in table.rows if row[0] and row[0].is_numeric]
    if not table.caption or len(rows) < MIN_CONDITION_COUNT or not table.headers[0]:
        return None
    long_rows = [
        [Cell("".join(table.headers[index]), table.box, []), row[0], row[index]]
        for index in range(1, len(table.headers))
        for row in rows
        if row[index]
    ]
    headers = [[], table.headers[0][-1:], [table.caption]]
    return (
        replace(table, rows=long_rows, headers=headers, needs_labels=True, extra_labels=())
        if long_rows
        else None
    )


def _remove_margin_noise(words: list[Word]) -> list[Word]:
    """Drop what OCR read beside the text, such as the fragments of a vertical stamp."""
    reliable_words = [
        word for word in words if not word.is_doubtful and len(word.text) >= MIN_RELIABLE_WORD_LENGTH
    ]
    left = min((word.left for word in reliable_words), default=0.0) - MAX_MARGIN_POINTS
    right = max((word.right for word in reliable_words), default=0.0) + MAX_MARGIN_POINTS
    return [word for word in words if word.right > left and word.left < right]


def _find_page_tables(page: PdfPage, words: list[Word]) -> Iterator[PrintedTable]:
    digit_height = compute_digit_height(words)
    lines = group_lines(words, digit_height)
    for body in _find_bodies(lines, digit_height):
        body = _trim_body(body, lines)
        columns = _find_columns(body)
        rows = [_assign_cells(line.cells, columns, digit_height) for line in body.lines]
        header_lines, caption = _find_header_lines(lines, body, digit_height)
        if len(rows) == 1 and not header_lines:
            continue
        boxes = (cell.box for line in (*header_lines, *body.lines) for cell in line.cells)
        headers = _assign_headers(header_lines, columns, digit_height)
        _share_alternative_headers(headers, rows)
        table = PrintedTable(
            page, words[0].quarter_turns, reduce(Box.merge, boxes), rows, headers, caption, columns
        )
        table.extra_labels = list(_find_extra_labels(lines, body, columns[0], digit_height))
        yield table


def _find_extra_labels(
    lines: Sequence[Line], body: _Body, column: Interval, digit_height: float
) -> Iterator[tuple[int, str]]:
    """Yield the cells in `column` that have no numbers beside them, each with the nearest row's index."""
    baselines = [line.baseline for line in body.lines]
    margin = MAX_HEADER_LINE_GAP * digit_height
    for line in lines:
        if baselines[0] - margin < line.baseline < baselines[-1] + margin and line.baseline not in baselines:
            if any(
                cell.is_numeric and cell.compute_overlap(body.left, body.right) > 0 for cell in line.cells
            ):
                continue
            distances = [abs(baseline - line.baseline) for baseline in baselines]
            for cell in line.cells:
                if not cell.is_prose and cell.compute_overlap(*column) > 0:
                    yield distances.index(min(distances)), cell.text


def _split_at_prose(line: Line) -> Iterator[list[Cell]]:
    """Yield the runs of cells of `line` between its running text, which is in another page column."""
    run: list[Cell] = []
    for cell in line.cells:
        if not cell.is_prose:
            run.append(cell)
        elif run:
            yield run
            run = []
    if run:
        yield run


def _find_bodies(lines: Sequence[Line], digit_height: float) -> list[_Body]:
    bodies: list[_Body] = []
    open_bodies: list[_Body] = []
    for index, line in enumerate(lines):
        open_bodies = [
            body
            for body in open_bodies
            if line.baseline - body.lines[-1].baseline <= MAX_ROW_GAP * digit_height
            and not body.is_interrupted_by(line.cells)
        ]
        for run in _split_at_prose(line):
            numbers = [cell for cell in run if cell.is_numeric]
            if numbers and all(_COLUMN_NUMBER.fullmatch(cell.text) for cell in numbers):
                continue
            left = run[0].box.left
            right = run[-1].box.right
            body = next((body for body in open_bodies if left < body.right and right > body.left), None)
            if body is None and len(run) > 1 and numbers and 3 * len(numbers) >= len(run):
                body = _Body(index)
                bodies.append(body)
                open_bodies.append(body)
            if body is not None and numbers:
                body.append(line.baseline, run)
    return bodies


def _trim_body(body: _Body, page_lines: Sequence[Line]) -> _Body:
    """Return `body` without leading header lines that hold numbers, or the text of another page column."""
    lines = body.lines
    while len(lines) > 1 and _Body(0, lines[1:2]).is_interrupted_by(lines[0].cells):
        lines = lines[1:]
    columns = _find_columns(_Body(0, lines))
    number_counts = Counter(
        _find_nearest_column(cell, columns)
        for line in lines
        for cell in line.cells
        if any(map(str.isdigit, cell.text))
    )
    numeric_columns = [columns[index] for index, count in number_counts.items() if 3 * count > len(lines)]
    left = min((column[0] for column in numeric_columns), default=body.left)
    right = max((column[1] for column in numeric_columns), default=body.right)
    # Beside the numbers, a word that overlaps running text on other lines is a fragment of that text.
    prose_cells = [
        cell
        for line in page_lines
        if lines[0].baseline < line.baseline < lines[-1].baseline
        for cell in line.cells
        if cell.is_prose and cell.compute_overlap(left, right) < 0
    ]
    if len(prose_cells) < MIN_ADJACENT_PROSE_LINE_COUNT:
        prose_cells = []
    trimmed = _Body([line.baseline for line in page_lines].index(lines[0].baseline))
    for line in lines:
        cells = [
            cell
            for cell in line.cells
            if all(prose.compute_overlap(cell.box.left, cell.box.right) < 0 for prose in prose_cells)
        ]
        if cells:
            trimmed.append(line.baseline, cells)
    return trimmed if trimmed.lines else body


def _find_columns(body: _Body) -> list[Interval]:
    """Return the horizontal extent of each column. The lines with the most cells take precedence."""
    columns: list[Interval] = []
    for line in sorted(body.lines, key=lambda line: -len(line.cells)):
        used_indices = set()
        for cell in line.cells:
            left, _, right, _ = cell.box
            indices = _find_overlapping_columns((left, right), columns)
            if not indices:
                columns.append((left, right))
            elif len(indices) == 1 and indices[0] not in used_indices:
                start, end = columns[indices[0]]
                columns[indices[0]] = (min(left, start), max(right, end))
            used_indices.update(indices)
    return sorted(columns)


def _find_nearest_column(cell: Cell, columns: Sequence[Interval]) -> int:
    overlaps = [cell.compute_overlap(*column) for column in columns]
    return overlaps.index(max(overlaps))


def _assign_cells(
    cells: Sequence[Cell], columns: Sequence[Interval], digit_height: float
) -> list[Cell | None]:
    row: list[Cell | None] = [None] * len(columns)
    for cell in cells:
        index = _find_nearest_column(cell, columns)
        previous = row[index]
        row[index] = create_cell(previous.words + cell.words, digit_height) if previous else cell
    return row


def _find_header_lines(lines: Sequence[Line], body: _Body, digit_height: float) -> tuple[list[Line], str]:
    """Return the header lines above `body`, from top to bottom, and its caption."""
    header_lines: list[Line] = []
    baseline = body.lines[0].baseline
    caption = ""
    for line in reversed(lines[: body.first_index]):
        cells = [cell for cell in line.cells if cell.compute_overlap(body.left, body.right) > -digit_height]
        if not cells:
            continue
        if baseline - line.baseline > MAX_HEADER_LINE_GAP * digit_height:
            break
        is_prose = len(cells) <= 2 and any(cell.is_prose for cell in cells)
        if any(cell.is_caption for cell in cells) or (is_prose and header_lines):
            caption = " ".join(cell.text for cell in cells)
            if len(header_lines) > 1 and _is_caption_continuation(header_lines[-1], body, digit_height):
                caption += " " + header_lines.pop().cells[0].text
            break
        number_count = sum(cell.is_numeric and not _COLUMN_NUMBER.fullmatch(cell.text) for cell in cells)
        if (number_count > 2 and 2 * number_count > len(cells)) or len(header_lines) == MAX_HEADER_LINE_COUNT:
            break
        header_lines.append(Line(line.baseline, cells))
        baseline = line.baseline
    if not caption and len(header_lines) == 1 and len(header_lines[0].cells) == 1 and len(body.lines) > 1:
        # One phrase is a subheading within a table.
        return [], ""
    return header_lines[::-1], caption


def _is_caption_continuation(line: Line, body: _Body, digit_height: float) -> bool:
    """Return whether `line`, which is under a caption, is one phrase that starts at the table's left."""
    cell = line.cells[0]
    return len(line.cells) == 1 and len(cell.words) > 1 and cell.box.left < body.left + 2 * digit_height


def _assign_headers(
    lines: Sequence[Line], columns: Sequence[Interval], digit_height: float
) -> list[list[str]]:
    """Return the header lines of each column. A heading over several columns belongs to each of them."""
    headers: list[list[str]] = [[] for _ in columns]
    for line_index, line in enumerate(lines):
        texts: defaultdict[int, list[str]] = defaultdict(list)
        has_lower_line = line_index < len(lines) - 1
        is_spanning = has_lower_line and len(line.cells) < max(
            len(low.cells) for low in lines[line_index + 1 :]
        )
        for cell in line.cells:
            if _COLUMN_NUMBER.fullmatch(cell.text):
                continue
            indices = [index for index, column in enumerate(columns) if cell.compute_overlap(*column) > 0]
            if len(indices) > 1 and not is_spanning:
                parts = [create_cell([word], digit_height) for word in cell.words]
                for part in parts:
                    texts[_find_nearest_column(part, columns)].append(part.text)
                continue
            for index in indices or _find_adjacent_columns(cell, columns, is_spanning, digit_height):
                texts[index].append(cell.text)
        for index, parts_text in texts.items():
            headers[index].append(" ".join(parts_text))
    return headers


def _find_adjacent_columns(
    cell: Cell, columns: Sequence[Interval], is_spanning: bool, digit_height: float
) -> list[int]:
    """Return the columns of a header `cell` that overlaps none: both neighbours if it is centred."""
    for index, (left_column, right_column) in enumerate(pairwise(columns)):
        if is_spanning and abs(cell.center - (left_column[1] + right_column[0]) / 2) < digit_height:
            return [index, index + 1]
    index = _find_nearest_column(cell, columns)
    return [index] if cell.compute_overlap(*columns[index]) > -MAX_HEADER_OFFSET * digit_height else []


def _share_alternative_headers(headers: list[list[str]], rows: Sequence[Sequence[Cell | None]]) -> None:
    """Give one header to a column and its bracketed neighbour, which repeats it in another unit."""
    for index in range(1, len(headers)):
        cells = [cell for row in rows if (cell := row[index])]
        if all(cell.is_numeric and cell.text.startswith("(") for cell in cells):
            headers[index] = headers[index - 1] + headers[index]
            headers[index - 1] = headers[index]


def _inherit_headers(table: PrintedTable, earlier_tables: Sequence[PrintedTable]) -> PrintedTable:
    """Give `table` the headers of the table that it continues, if it has at most a subheading."""
    distinct_headers = {tuple(header) for header in table.headers if header}
    if 2 * len(distinct_headers) > len(table.headers):
        return table
    for previous in reversed(earlier_tables[-MAX_CONTINUATION_DISTANCE:]):
        if table.page.number - previous.page.number > 1 or not any(previous.headers):
            continue
        if len(previous.headers) == len(table.headers):
            return replace(table, headers=previous.headers, caption=previous.caption)
        indices = [_find_overlapping_columns(column, previous.columns) for column in table.columns]
        matched_indices = {overlaps[0] for overlaps in indices if len(overlaps) == 1}
        if len(matched_indices) >= MIN_ALIGNED_COLUMN_FRACTION * max(len(indices), len(previous.columns)):
            headers = [previous.headers[overlaps[0]] if len(overlaps) == 1 else [] for overlaps in indices]
            return replace(table, headers=headers, caption=previous.caption)
    return table


def _find_overlapping_columns(interval: Interval, columns: Sequence[Interval]) -> list[int]:
    left, right = interval
    return [index for index, (start, end) in enumerate(columns) if left < end and right > start]


def _split_repeated_columns(table: PrintedTable) -> list[PrintedTable]:
    """Return `table`, with its halves stacked if they are set side by side under the same headers."""
    half = len(table.headers) // 2
    if half < 2 or not all(table.headers) or table.headers[:half] != table.headers[half:]:
        return [table]
    rows = [row[:half] for row in table.rows] + [row[half:] for row in table.rows]
    return [replace(table, rows=rows, headers=table.headers[:half])]
