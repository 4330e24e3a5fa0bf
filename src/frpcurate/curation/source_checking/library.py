"""The PDF files of a directory, extracted in parallel and cached by content hash."""

import base64
import json
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import platformdirs

from frpcurate.core.errors import FrpcurateError, SourceError
from frpcurate.core.progress import track_progress
from frpcurate.curation.source_checking.alignment import TableView
from frpcurate.curation.source_checking.evidence import Location
from frpcurate.curation.source_checking.prose import PaperText
from frpcurate.curation.source_checking.tables import find_tables, transpose_table, unpivot_table
from frpcurate.readers.pdf.pages import MAX_FILE_BYTES, MAX_OCR_PAGE_COUNT, PdfPage, Word
from frpcurate.readers.pdf.pool import Task, TaskResult, run_tasks
from frpcurate.storage.cache import ResultCache, compute_cache_key
from frpcurate.storage.hashes import hash_file

# Part of each cache key. Raise it when the output of `readers.pdf` changes.
EXTRACTION_VERSION = 1
# Tesseract reads with those of these languages that are installed.
OCR_LANGUAGES = ("eng", "chi_sim")


@dataclass(eq=False)
class Paper:
    """One PDF file. `name` is its path relative to the papers directory."""

    name: str
    path: Path
    sha256: str = ""
    pages: list[PdfPage] = field(default_factory=list)
    replaced_pages: list[PdfPage] = field(default_factory=list)
    """The text layers of the pages that OCR replaced. Either reading may hold a table."""
    skip_reason: str = ""
    """Why the whole file was skipped; empty if it was read."""
    unread_reason: str = ""
    """Why the scanned pages in `unread_page_numbers` were not read."""

    @property
    def unread_page_numbers(self) -> list[int]:
        return [page.number for page in self.pages if page.origin == "unread"]

    @cached_property
    def text(self) -> PaperText:
        return PaperText(self.pages)

    @cached_property
    def table_views(self) -> list[TableView]:
        """Each table as it is printed, and also transposed and unpivoted where that is possible."""
        tables = find_tables(self.pages) + find_tables(self.replaced_pages)
        tables += [*filter(None, map(transpose_table, tables)), *filter(None, map(unpivot_table, tables))]
        return [TableView(table, self.text.uses_decimal_commas) for table in tables]


def read_papers(directory: Path) -> list[Paper]:
    """Read each PDF file under `directory`. A file that cannot be read has a `skip_reason`."""
    papers = _list_papers(directory)
    tasks = [(paper, {"action": "text"}) for paper in papers if not paper.skip_reason]
    for (paper, _), result in zip(tasks, _run_cached_tasks(tasks, "Reading papers"), strict=True):
        paper.skip_reason = result.get("error", "")
        paper.pages = _deserialize_pages(result)
    _recognize_scans([paper for paper in papers if paper.unread_page_numbers])
    return papers


def render_crops(locations: Sequence[tuple[Paper, Location]]) -> list[bytes | None]:
    """Return a PNG image of each of `locations`, or None where rendering fails."""
    tasks = [(paper, {"action": "crop", **location._asdict()}) for paper, location in locations]
    results = _run_cached_tasks(tasks, "Rendering page crops")
    return [base64.b64decode(result["image"]) if "image" in result else None for result in results]


def compute_directory_key(directory: Path) -> str:
    """Return a key that changes with the PDF files under `directory`, and with the OCR languages."""
    hashes = {paper.name: paper.sha256 for paper in _list_papers(directory)}
    return compute_cache_key([hashes, _find_ocr_languages()], ("pypdfium2",))


def _list_papers(directory: Path) -> list[Paper]:
    """Return the PDF files under `directory` with their hashes, or raise SourceError if there is none."""
    if not directory.is_dir():
        raise SourceError(f"{directory} is not a directory. Give the directory that holds the PDF files.")
    paths = sorted(directory.rglob("*.pdf", case_sensitive=False))
    papers = [
        Paper(path.relative_to(directory).as_posix(), path)
        for path in paths
        if not path.is_dir() and not path.name.startswith("._")
    ]
    if not papers:
        raise SourceError(f"{directory} holds no PDF file. Give the directory that holds the papers.")
    _hash_papers(papers)
    return papers


def _hash_papers(papers: Sequence[Paper]) -> None:
    for paper in papers:
        try:
            if paper.path.stat().st_size > MAX_FILE_BYTES:
                paper.skip_reason = f"it is larger than the limit of {MAX_FILE_BYTES // 10**6} MB; split it"
            else:
                paper.sha256 = hash_file(paper.path)
        except OSError as error:
            paper.skip_reason = f"it cannot be opened ({error.strerror})"


def _recognize_scans(papers: Sequence[Paper]) -> None:
    """Replace the unread pages of `papers` with Tesseract's reading, or set `unread_reason`."""
    languages = _find_ocr_languages() if papers else ""
    tasks: list[tuple[Paper, Task]] = []
    for paper in papers:
        if not languages:
            paper.unread_reason = "Tesseract or its English data is not installed"
            continue
        paper.unread_reason = f"OCR is limited to {MAX_OCR_PAGE_COUNT} pages of a file"
        numbers = paper.unread_page_numbers[:MAX_OCR_PAGE_COUNT]
        tasks += [(paper, {"action": "ocr", "page": number, "languages": languages}) for number in numbers]
    for (paper, _), result in zip(tasks, _run_cached_tasks(tasks, "Reading scanned pages"), strict=True):
        paper.unread_reason = result.get("error", paper.unread_reason)
        for page in _deserialize_pages(result):
            # The text layer is kept, because it may be in a language that Tesseract lacks.
            text_layer = paper.pages[page.number - 1]
            paper.replaced_pages.append(text_layer)
            paper.pages[page.number - 1] = page._replace(text=f"{text_layer.text}\r\n{page.text}")


def _find_ocr_languages() -> str:
    """Return Tesseract's argument for the installed `OCR_LANGUAGES`; empty if it is not installed."""
    if not shutil.which("tesseract"):
        return ""
    listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True, check=False)
    return "+".join(language for language in OCR_LANGUAGES if language in listing.stdout.split())


def _run_cached_tasks(tasks: Sequence[tuple[Paper, Task]], description: str) -> list[TaskResult]:
    """Return the result of each task. Failures are not cached, because a timeout may not recur."""
    cache = ResultCache(platformdirs.user_cache_path("frpcurate") / "papers")
    keys = [
        compute_cache_key([EXTRACTION_VERSION, paper.sha256, task], ("frpcurate", "pypdfium2"))
        for paper, task in tasks
    ]
    results = {key: result for key in keys if (result := cache.load(key)) is not None}
    pending_tasks = {
        key: task | {"path": str(paper.path)}
        for key, (paper, task) in zip(keys, tasks, strict=True)
        if key not in results
    }
    new_results = track_progress(run_tasks(list(pending_tasks.values())), description, len(pending_tasks))
    for key, result in zip(pending_tasks, new_results, strict=True):
        results[key] = result
        if "error" not in result:
            # The cache only saves time, so a read-only home directory is no error.
            with suppress(OSError, FrpcurateError):
                cache.store(key, result)
    return [results[key] for key in keys]


def _deserialize_pages(result: TaskResult) -> list[PdfPage]:
    return [
        PdfPage(number, text, list(map(Word._make, json.loads(words))), origin)
        for number, text, words, origin in result.get("pages", ())
    ]
