"""The text and the positioned words of a PDF page, and the limits on reading a PDF."""

from typing import Literal, NamedTuple

MAX_FILE_BYTES = 200_000_000
MAX_PAGE_COUNT = 1000
MAX_OCR_PAGE_COUNT = 60
# The time allowed for the text of one file, for the OCR of one page, and for the crops of one page.
TASK_TIMEOUT_SECONDS = 90.0

# `embedded-ocr` is a scan with a text layer. `unread` is a scan to which OCR was not applied.
type TextOrigin = Literal["text", "embedded-ocr", "ocr", "unread"]


class Box(NamedTuple):
    """A rectangle in points, in a frame in which the text is upright and y increases downwards."""

    left: float
    top: float
    right: float
    bottom: float

    def merge(self, other: Box) -> Box:
        """Return the smallest box that contains this one and `other`."""
        return Box(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )


class Word(NamedTuple):
    """A run of characters without a space. Its coordinates are those of `Box`."""

    text: str
    left: float
    top: float
    right: float
    baseline: float
    quarter_turns: int
    """The counterclockwise rotation of the text on the page."""
    is_doubtful: bool = False
    """Whether OCR read the word with a low confidence."""

    @property
    def box(self) -> Box:
        return Box(self.left, self.top, self.right, self.baseline)


class PdfPage(NamedTuple):
    """One page. `words` is empty if the page cannot hold a table."""

    number: int
    text: str
    words: list[Word]
    origin: TextOrigin


def rotate_to_upright(x: float, y: float, quarter_turns: int) -> tuple[float, float]:
    """Convert the PDF point (`x`, `y`) to the frame of `Box`. The conversion is its own inverse."""
    return ((x, -y), (y, x), (-x, y), (-y, -x))[quarter_turns]
