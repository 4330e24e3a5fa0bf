"""The process that runs PDFium, so that a file that hangs or crashes it does not stop the audit.

It reads one JSON task from each line of standard input, and writes one JSON result for each.
"""

import base64
import json
import sys
from typing import Any
lazy import subprocess

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from frpcurate.readers.pdf.pages import MAX_PAGE_COUNT, Box, PdfPage
from frpcurate.readers.pdf.text_layer import extract_page, locate_text
lazy from frpcurate.readers.pdf.crops import render_crop
lazy from frpcurate.readers.pdf.ocr import recognize_page

# The part of the page that is shown around a value in prose.
PROSE_CONTEXT_POINTS = (220.0, 26.0)


def run_task(task: dict[str, Any]) -> dict[str, Any]:
    """Return the result of `task`, or the reason for its failure under the key `error`."""
    try:
        with pdfium.PdfDocument(task["path"]) as document:
            match task["action"]:
                case "ocr":
                    return _serialize_pages([recognize_page(document, task["page"] - 1, task["languages"])])
                case "crop":
                    return {"image": base64.b64encode(_crop_page(document[task["page"] - 1], task)).decode()}
                case _:
                    return _extract_document(document)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY):
            return {"error": "it is encrypted; save a copy without the password"}
        return {"error": "it is damaged or is not a PDF file; download it again"}
    except (OSError, IndexError, subprocess.SubprocessError) as error:
        return {"error": f"reading it failed ({error})"}


def _extract_document(document: pdfium.PdfDocument) -> dict[str, Any]:
    if len(document) > MAX_PAGE_COUNT:
        return {"error": f"it has {len(document):,} pages, and the limit is {MAX_PAGE_COUNT:,}; split it"}
    return _serialize_pages([extract_page(document, index) for index in range(len(document))])


def _serialize_pages(pages: list[PdfPage]) -> dict[str, Any]:
    """Return `pages` with their words as one JSON string each, which stays compact in the cache."""
    return {"pages": [(page.number, page.text, json.dumps(page.words), page.origin) for page in pages]}


def _crop_page(page: pdfium.PdfPage, task: dict[str, Any]) -> bytes:
    """Render the crop that `task` locates: by `mark` and an optional `region`, or else by `span`."""
    if task["mark"]:
        mark = Box(*task["mark"])
        quarter_turns = task["quarter_turns"]
    else:
        word = locate_text(page.get_textpage(), *task["span"])[0]
        mark = word.box
        quarter_turns = word.quarter_turns
    width, height = PROSE_CONTEXT_POINTS
    region = task["region"] or (
        mark.left - width,
        mark.top - height,
        mark.right + width,
        mark.bottom + height,
    )
    return render_crop(page, Box(*region), mark, quarter_turns)


def main() -> None:
    for line in sys.stdin:
        print(json.dumps(run_task(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
