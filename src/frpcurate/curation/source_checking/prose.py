"""The numbers in the running text of a paper, and the names that stand beside them."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from frpcurate.curation.source_checking.evidence import Location
from frpcurate.curation.source_checking.numbers import (
    PrintedNumber,
    has_decimal_commas,
    normalize_characters,
    normalize_text,
    parse_number,
)
from frpcurate.curation.source_checking.terms import (
    HeaderMeaning,
    get_dimension,
    load_terms,
    parse_customary_unit,
    parse_header,
)
from frpcurate.readers.pdf.pages import PdfPage

# The characters before and after a number in which its name may stand.
NAME_WINDOW_BEFORE = 110
NAME_WINDOW_AFTER = 32

_NUMBER = re.compile(r"(?<![\d.,A-WYZa-wyz])\d+(?:[.,]\d+)*|(?<=[A-Za-z][,.])\d+(?:[.,]\d+)*")
_SENTENCE_END = re.compile(r"(?<=[a-z)\]]{2})(?<!ig)(?<!al)(?<!in)\. +(?=[A-Z])|。")
# The rest of a list or a product, up to its unit: ` x 300 mm`.
_UNIT_AFTER = re.compile(
    r"(?: ?(?:x|,|and|by|to|±|、|和) ?[\d.]+)*[ -]?"
    r"(N ?/ ?mm ?[2']?|kgf?/cm2|g/cm3|kg/m3|%|[A-Za-z]{1,4}(?![A-Za-z]))?"
)
_LIST_SEPARATOR = r" ?(?:[A-Za-zμ%]{1,3} ?)?(?:,|、|和|, and|and|or|to) ?"
_LIST_BEFORE = re.compile(rf"\d{_LIST_SEPARATOR}$")
_LIST_AFTER = re.compile(
    rf"{_LIST_SEPARATOR}[\d.]+(?![\d.]| ?(?:[cm]?m|in\.)[ -](?:thick|long|wide|deep|high|in ))"
)
_SYMBOL_BEFORE = re.compile(
    r"((?:[^\s,;:(\u4e00-\u9fff]+ )?[^\s,;:(\u4e00-\u9fff]+)[ ,)]*(?:=|of|was|is|为) ?$"
)
_UNIT_BEFORE = re.compile(r"[(\[,/] ?([^\s()\[\]]{1,7})[)\]]?[ :=]*$")


class Mention(NamedTuple):
    """A number at the offsets `start` to `end` in the text of a page."""

    number: PrintedNumber
    page_index: int
    start: int
    end: int


class PaperText:
    """The text of a paper, with an index of its numbers."""

    def __init__(self, pages: Sequence[PdfPage]) -> None:
        self._pages = pages

    @cached_property
    def page_texts(self) -> list[str]:
        return [normalize_characters(page.text) for page in self._pages]

    @cached_property
    def uses_decimal_commas(self) -> bool:
        return has_decimal_commas(" ".join(self._page_indices))

    @cached_property
    def _page_indices(self) -> dict[str, list[int]]:
        """The indices of the pages on which each number's text occurs."""
        indices = defaultdict(list)
        for page_index, text in enumerate(self.page_texts):
            for number_text in dict.fromkeys(_NUMBER.findall(text)):
                indices[number_text].append(page_index)
        return indices

    @cached_property
    def _numbers(self) -> list[tuple[PrintedNumber, str]]:
        parsed = ((parse_number(text, self.uses_decimal_commas), text) for text in self._page_indices)
        return sorted((number, text) for number, text in parsed if number)

    @cached_property
    def first_pages(self) -> dict[float, int]:
        """The number of a page on which each value occurs."""
        return {number.value: self._page_indices[text][0] + 1 for number, text in self._numbers}

    def find_mentions(self, low: float, high: float) -> Iterator[Mention]:
        """Yield each occurrence of a number from `low` to `high`."""
        start = bisect_left(self._numbers, low, key=lambda item: item[0].value)
        end = bisect_left(self._numbers, high, key=lambda item: item[0].value)
        for number, text in self._numbers[start:end]:
            for page_index in self._page_indices[text]:
                page_text = self.page_texts[page_index]
                offset = page_text.find(text)
                while offset >= 0:
                    match = _NUMBER.match(page_text, offset)
                    if match and match[0] == text:
                        yield Mention(number, page_index, *match.span())
                    offset = page_text.find(text, offset + 1)

    def locate_mention(self, mention: Mention) -> Location:
        """Return the location of `mention`. On a page that was read by OCR, it is that of an equal word."""
        page = self._pages[mention.page_index]
        if page.origin != "ocr":
            return Location(page.number, span=(mention.start, mention.end))
        text = page.text[mention.start : mention.end]
        words = [word for word in page.words if text in word.text]
        if not words:
            return Location(page.number, span=(mention.start, mention.end))
        word = words[min(page.text.count(text, 0, mention.start), len(words) - 1)]
        return Location(page.number, word.box, quarter_turns=word.quarter_turns)

    def get_context(self, mention: Mention) -> tuple[str, str]:
        """Return the text of the same sentence before and after `mention`."""
        text = self.page_texts[mention.page_index]
        before = _join_lines(text[max(mention.start - NAME_WINDOW_BEFORE, 0) : mention.start])
        after = _join_lines(text[mention.end : mention.end + NAME_WINDOW_BEFORE])
        return _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0]


def find_stated_unit(before: str, after: str) -> str | None:
    """Return the customary unit of the number between `before` and `after`, if one is stated."""
    for match in (_UNIT_AFTER.match(after), _UNIT_BEFORE.search(before)):
        if match and match[1] and (unit := parse_customary_unit(match[1])):
            return unit
    return None


def is_named(meaning: HeaderMeaning, before: str, after: str) -> bool:
    """Return whether the name or symbol of `meaning` belongs to the number between `before` and `after`."""
    unit = find_stated_unit(before, after)
    is_listed = bool(_LIST_BEFORE.search(before) or _LIST_AFTER.match(after))
    if not is_listed and (match := _SYMBOL_BEFORE.search(before)):
        for text in (match[1], match[1].rpartition(" ")[2]):
            stated = parse_header((text,), unit)
            if stated.symbols & meaning.symbols or stated.quantities & meaning.quantities:
                return unit is not None or "=" in match[0] or not meaning.units
    dimensions = set(map(get_dimension, meaning.units)) - {None}
    if dimensions and get_dimension(unit) not in dimensions:
        return False
    distances = _measure_name_distances(
        before.lower(), after[:NAME_WINDOW_AFTER].lower(), get_dimension(unit)
    )
    own_distances = [distances[name] for name in meaning.quantities if name in distances]
    if not own_distances:
        nearby_text = before[-NAME_WINDOW_AFTER:].lower()
        return not meaning.quantities and any(stem in nearby_text for stem in meaning.stems)
    # A list gives the values of several quantities, or else of several specimens.
    if is_listed:
        return len(set(distances.values())) > 1 and ("respectively" in after or "分别" in before)
    return min(own_distances) <= min(distances.values())


def _measure_name_distances(before: str, after: str, dimension: str | None) -> dict[str, int]:
    """Return the distance in characters from a number to each quantity of `dimension` that is named."""
    distances = {}
    suffix = _UNIT_AFTER.match(after)
    following_text = after[suffix.end() :] if suffix else after
    for name, term in load_terms().quantities.items():
        if dimension and term.dimension != dimension:
            continue
        candidates = [len(before) - match.end() for match in term.words.finditer(before)]
        # A name that follows, as in `150 mm thick`, counts only before any punctuation or other number.
        match = term.words.search(following_text)
        if match and not re.search(r"[\d,;]|\b(?:and|with)\b", following_text[: match.start()]):
            candidates.append(match.start())
        if candidates:
            distances[name] = min(candidates)
    return distances


def _join_lines(text: str) -> str:
    """Replace line breaks with spaces, and join hyphenated words and Chinese text."""
    text = re.sub(r"(?<=[a-z])-(?:\r\n)?(?=[a-z]{2})|(?<=[\u4e00-\u9fff])\s+(?=[\u4e00-\u9fff])", "", text)
    return re.sub(r"\s+", " ", normalize_text(text))
