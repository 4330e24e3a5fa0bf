"""Optical character recognition of a scanned page with the Tesseract program."""

import csv
import io
import os
import statistics
import subprocess
from itertools import groupby

import pypdfium2 as pdfium

from frpcurate.readers.pdf.pages import TASK_TIMEOUT_SECONDS, PdfPage, Word, rotate_to_upright

OCR_DOTS_PER_INCH = 300
MAX_IMAGE_SIDE_PIXELS = 4200
# Tesseract's confidence, from 0 to 100, below which a word is doubtful.
MIN_WORD_CONFIDENCE = 85.0
# A page whose median confidence is below this is also read sideways.
MIN_UPRIGHT_CONFIDENCE = 60.0
# Treats the page as one block, which keeps the sparse cells of a table.
PAGE_SEGMENTATION_MODE = "6"


def recognize_page(document: pdfium.PdfDocument, page_index: int, languages: str) -> PdfPage:
    """Return the page at `page_index` as Tesseract reads it in `languages`, in its best orientation."""
    page = document[page_index]
    readings = []
    for rotation in (0, 90, 270):
        readings.append(_recognize_rotated_page(page, rotation, languages))
        if readings[-1][0] >= MIN_UPRIGHT_CONFIDENCE:
            break
    _, text, words = max(readings, key=lambda reading: reading[0])
    return PdfPage(page_index + 1, text, words, "ocr")


def _recognize_rotated_page(
    page: pdfium.PdfPage, rotation: int, languages: str
) -> tuple[float, str, list[Word]]:
    """Return the median confidence, the text and the words of `page`, turned clockwise by `rotation`."""
    scale = min(OCR_DOTS_PER_INCH / 72, MAX_IMAGE_SIDE_PIXELS / max(page.get_size()))
    bitmap = page.render(scale=scale, rotation=rotation, grayscale=True)
    image = io.BytesIO()
    bitmap.to_pil().save(image, "PPM")
    options = ["-l", languages, "--psm", PAGE_SEGMENTATION_MODE, "--dpi", str(OCR_DOTS_PER_INCH)]
    result = subprocess.run(
        ["tesseract", "stdin", "stdout", *options, "tsv"],
        input=image.getvalue(),
        capture_output=True,
        check=True,
        timeout=TASK_TIMEOUT_SECONDS,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    )
    reader = csv.DictReader(io.StringIO(result.stdout.decode()), delimiter="\t", quoting=csv.QUOTE_NONE)
    records = [record for record in reader if (record["text"] or "").strip()]
    converter = bitmap.get_posconv(page)
    quarter_turns = (rotation + page.get_rotation()) // 90 % 4
    words = []
    for record in records:
        x, y, width, height = (int(record[key]) for key in ("left", "top", "width", "height"))
        start_x, start_y = converter.to_page(x, y)
        end_x, end_y = converter.to_page(x + width, y + height)
        left, top = rotate_to_upright(start_x, start_y, quarter_turns)
        right, bottom = rotate_to_upright(end_x, end_y, quarter_turns)
        is_doubtful = float(record["conf"]) < MIN_WORD_CONFIDENCE
        words.append(Word(record["text"], left, top, right, bottom, quarter_turns, is_doubtful))
    lines = groupby(records, lambda record: (record["block_num"], record["par_num"], record["line_num"]))
    text = "\r\n".join(" ".join(record["text"] for record in line) for _, line in lines)
    confidence = statistics.median(float(record["conf"]) for record in records) if records else 100.0
    return confidence, text, words
