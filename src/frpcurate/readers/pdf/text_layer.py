"""Extraction of the text layer of a PDF with PDFium."""

import ctypes
import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from frpcurate.readers.pdf.pages import PdfPage, TextOrigin, Word, rotate_to_upright

# A page with fewer readable characters than this has no usable text layer.
MIN_READABLE_CHARACTER_COUNT = 150
# Above this fraction of control and private-use characters, the fonts have no Unicode mapping.
MAX_UNMAPPED_FRACTION = 0.3
# Images that cover this fraction of a page make it a scan.
MIN_SCAN_AREA_FRACTION = 0.6
# Images that cover this fraction of a page without text may hold a table.
MIN_IMAGE_AREA_FRACTION = 0.1
# A scan's images are among the first or the last objects of its page.
INSPECTED_OBJECT_COUNT = 8
# Positions are extracted only from pages on which this many lines end in a number.
MIN_NUMERIC_LINE_COUNT = 2
# Without a caption, the page needs this many rows of numbers, or this many numeric lines.
MIN_UNCAPTIONED_ROW_COUNT = 4
MIN_SINGLE_CELL_LINE_COUNT = 60
# A word that is wider than this multiple of its height for each character may span several table cells.
MAX_CHARACTER_ASPECT_RATIO = 1.1
# A gap of this multiple of the height splits such a word.
MIN_CELL_GAP_RATIO = 1.5
# The digits of a font have one advance, so an advance of this multiple of it starts another number.
MIN_NUMBER_BREAK_RATIO = 1.2

_WORD = re.compile(r"[^\s\ufffe\x02]+[\ufffe\x02]?")
_LINE = re.compile(r"[^\r\n]+")
_UNMAPPED = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_NUMERIC_LINE = re.compile(r"\d\D{0,3}$|\d \d")
_NUMBER_ROW = re.compile(r"(?: \d[\d.,]*){3}[^\r]*")
_CAPTION_LINE = re.compile(
    r"(?m)^\W{0,3}(?:T ?ABLE|Tab(?:le|elle|leau|la|ela|\.)|续?表)"
    r"\s*[A-Z]?[\dIVXl][\d.-]*[.:]? ?(?![a-z\d .,)])"
)
# Chinese typesetters' files have no spaces between close cells. Two decimal points show the same.
_IDEOGRAPHS = re.compile(r"[\u4e00-\u9fff]{4}")
_DIGIT_RUN = re.compile(r"\d{4}|\d[.\uff0e]\d\d|\d[\u4e00-\u9fff]")
_NUMBER_BEFORE_IDEOGRAPH = re.compile(r"\d(?=[\u4e00-\u9fff])")
_JOINED_DECIMALS = re.compile(r"\d\.\d{2,}\.\d")
_LETTERS = re.compile(r"[a-z]{3,}")
# A line with more lower-case words than this is prose, whatever it ends in.
MAX_TABLE_LINE_WORD_COUNT = 3


def extract_page(document: pdfium.PdfDocument, page_index: int) -> PdfPage:
    """Return the text layer of the page at `page_index`, with its words if it may hold a table."""
    page = document[page_index]
    text_page = page.get_textpage()
    text = text_page.get_text_range(errors="replace")
    numeric_line_count = _count_numeric_lines(text)
    origin = _classify_page(page, text, numeric_line_count)
    may_have_table = _may_have_table(text, numeric_line_count)
    words = list(_extract_words(text_page, text)) if may_have_table else []
    page.close()
    return PdfPage(page_index + 1, text, words, origin)


def _may_have_table(text: str, numeric_line_count: int) -> bool:
    if numeric_line_count < MIN_NUMERIC_LINE_COUNT:
        return False
    if numeric_line_count >= MIN_SINGLE_CELL_LINE_COUNT or _CAPTION_LINE.search(text):
        return True
    return len(_NUMBER_ROW.findall(text)) >= MIN_UNCAPTIONED_ROW_COUNT


def _count_numeric_lines(text: str) -> int:
    """Return the number of lines that have few words, and end in a number or have two adjacent ones."""
    lines = text.split("\r\n")
    return sum(
        len(_LETTERS.findall(line)) <= MAX_TABLE_LINE_WORD_COUNT
        for line in lines
        if _NUMERIC_LINE.search(line)
    )


def _classify_page(page: pdfium.PdfPage, text: str, numeric_line_count: int) -> TextOrigin:
    """Return `unread` if the text layer lacks a part of the page that may hold numbers."""
    if len(_UNMAPPED.findall(text)) > MAX_UNMAPPED_FRACTION * len(text):
        return "unread"
    image_fraction = _compute_image_fraction(page)
    is_scan = image_fraction >= MIN_SCAN_AREA_FRACTION
    if image_fraction >= MIN_IMAGE_AREA_FRACTION:
        has_caption = _CAPTION_LINE.search(text) is not None
        has_few_numbers = len(_NUMBER_ROW.findall(text)) < MIN_NUMERIC_LINE_COUNT
        lacks_table = (
            has_caption and has_few_numbers and (is_scan or numeric_line_count < MIN_NUMERIC_LINE_COUNT)
        )
        # Some Chinese text layers omit all digits.
        lacks_digits = is_scan and _IDEOGRAPHS.search(text) and not _DIGIT_RUN.search(text)
        if len(text) < MIN_READABLE_CHARACTER_COUNT or lacks_table or lacks_digits:
            return "unread"
    return "embedded-ocr" if is_scan else "text"


def _compute_image_fraction(page: pdfium.PdfPage) -> float:
    """Return the fraction of `page` that its first and last objects cover, if they are images or forms."""
    indices = range(pdfium_c.FPDFPage_CountObjects(page))
    area = 0.0
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    for index in {*indices[:INSPECTED_OBJECT_COUNT], *indices[-INSPECTED_OBJECT_COUNT:]}:
        page_object = pdfium_c.FPDFPage_GetObject(page, index)
        if _is_image(page_object) and pdfium_c.FPDFPageObj_GetBounds(page_object, left, bottom, right, top):
            area += (right.value - left.value) * (top.value - bottom.value)
    return area / max(math.prod(page.get_size()), 1.0)


def _is_image(page_object: object) -> bool:
    """Return whether `page_object` is an image, or a form that starts with one."""
    object_type = pdfium_c.FPDFPageObj_GetType(page_object)
    if object_type == pdfium_c.FPDF_PAGEOBJ_FORM:
        return _is_image(pdfium_c.FPDFFormObj_GetObject(page_object, 0))
    return bool(object_type == pdfium_c.FPDF_PAGEOBJ_IMAGE)


class _CharacterLocator:
    """The geometry of the characters of a text page, by their offset in its text."""

    def __init__(self, text_page: pdfium.PdfTextPage, text: str) -> None:
        self._handle = text_page.raw
        self._has_same_indices = len(text) == text_page.count_chars()
        self._values = [ctypes.c_double() for _ in range(4)]

    def get_index(self, offset: int) -> int:
        if self._has_same_indices:
            return offset
        return int(pdfium_c.FPDFText_GetCharIndexFromTextIndex(self._handle, offset))

    def get_quarter_turns(self, offset: int) -> int:
        clockwise_angle = pdfium_c.FPDFText_GetCharAngle(self._handle, self.get_index(offset))
        return int(-round(clockwise_angle / (math.pi / 2)) % 4)

    def get_extent(self, offset: int, quarter_turns: int) -> tuple[float, float, float]:
        """Return the left, top and right of the character at `offset`."""
        left, right, bottom, top = self._values
        pdfium_c.FPDFText_GetCharBox(self._handle, self.get_index(offset), left, right, bottom, top)
        if not quarter_turns:
            return left.value, -top.value, right.value
        x1, y1 = rotate_to_upright(left.value, bottom.value, quarter_turns)
        x2, y2 = rotate_to_upright(right.value, top.value, quarter_turns)
        return min(x1, x2), min(y1, y2), max(x1, x2)

    def get_origin(self, offset: int, quarter_turns: int) -> tuple[float, float]:
        x, y = self._values[:2]
        pdfium_c.FPDFText_GetCharOrigin(self._handle, self.get_index(offset), x, y)
        return rotate_to_upright(x.value, y.value, quarter_turns)


def locate_text(text_page: pdfium.PdfTextPage, start: int, end: int) -> list[Word]:
    """Return the words between the offsets `start` and `end` in the text of `text_page`."""
    return list(_extract_words(text_page, text_page.get_text_range(errors="replace"), start, end))


def _extract_words(
    text_page: pdfium.PdfTextPage, text: str, start: int = 0, end: int | None = None
) -> Iterator[Word]:
    locator = _CharacterLocator(text_page, text)
    joined_numbers = _DIGIT_RUN if _IDEOGRAPHS.search(text) else _JOINED_DECIMALS
    for line in _LINE.finditer(text, start, end or len(text)):
        quarter_turns = None
        for match in _WORD.finditer(text, *line.span()):
            if quarter_turns is None:
                quarter_turns = locator.get_quarter_turns(match.start())
            offsets: Sequence[int] = match.span()
            if joined_numbers.search(match[0]):
                offsets = _find_number_breaks(locator, text, *match.span(), quarter_turns)
            for word_start, word_end in pairwise(offsets):
                yield from _locate_word(locator, text, word_start, word_end, quarter_turns)


def _find_number_breaks(
    locator: _CharacterLocator, text: str, start: int, end: int, quarter_turns: int
) -> list[int]:
    """Return `start`, the offsets at which another cell starts after a digit, and `end`."""
    positions = {offset: locator.get_origin(offset, quarter_turns)[0] for offset in range(start, end)}
    advances = {
        offset: positions[offset] - positions[offset - 1]
        for offset in range(start + 1, end)
        if text[offset - 1].isdigit() and text[offset].isdigit()
    }
    min_advance = MIN_NUMBER_BREAK_RATIO * min(advances.values(), default=0.0)
    breaks = {offset for offset, advance in advances.items() if advance > min_advance > 0}
    breaks |= {match.end() for match in _NUMBER_BEFORE_IDEOGRAPH.finditer(text, start, end)}
    return [start, *sorted(breaks), end]


def _locate_word(
    locator: _CharacterLocator, text: str, start: int, end: int, quarter_turns: int
) -> Iterator[Word]:
    """Yield the word `text[start:end]`, split at gaps for which PDFium generated no space."""
    left, top, right = locator.get_extent(start, quarter_turns)
    _, baseline = locator.get_origin(start, quarter_turns)
    first_right = right
    if end - start > 1:
        _, last_top, right = locator.get_extent(end - 1, quarter_turns)
        top = min(top, last_top)
    height = baseline - top
    if right < left or right - left > MAX_CHARACTER_ASPECT_RATIO * height * (end - start):
        right = first_right
        for offset in range(start + 1, end):
            next_left, _, next_right = locator.get_extent(offset, quarter_turns)
            if next_left - right > MIN_CELL_GAP_RATIO * abs(height) or next_right < left:
                yield Word(text[start:offset], left, top, right, baseline, quarter_turns)
                yield from _locate_word(locator, text, offset, end, quarter_turns)
                return
            right = max(right, next_right)
    yield Word(text[start:end], left, top, right, baseline, quarter_turns)
