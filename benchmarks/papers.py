"""Measure how `audit --papers` fails and how long it takes, on a database and its PDF files.

Usage: python -m benchmarks.papers DATABASE.csv PAPERS_DIRECTORY [DATABASE.csv PAPERS_DIRECTORY]...

Each database has the columns `study` and `specimen`. The totals over all of them are printed.
"""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, combinations
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium

import frpcurate as fc
from frpcurate.curation.source_checking.library import Paper, read_papers
from frpcurate.curation.source_checking.pairing import PaperIdentity, StudyIdentity, pair_study
from frpcurate.curation.source_checking.study import Study, split_studies
from frpcurate.curation.source_checking.study_check import StudyCheck, check_study
from frpcurate.readers.pdf.worker import run_task

TIMING_REPEAT_COUNT = 3


def exchange_columns(check: StudyCheck) -> Iterator[tuple[Study, dict[str, np.ndarray]]]:
    """Yield the study with each two confirmed columns exchanged, and the cells that this changes."""
    study = check.study
    columns = [column for column in study.columns if check.count_confirmed(column.name)]
    for left, right in combinations(columns, 2):
        exchanged = {
            left: replace(left, values=right.values, resolutions=right.resolutions),
            right: replace(right, values=left.values, resolutions=left.resolutions),
        }
        is_changed = ~np.isclose(left.values, right.values, rtol=0.02)
        changed_cells = {old.name: is_changed & new.is_checkable for old, new in exchanged.items()}
        yield (
            replace(study, columns=[exchanged.get(column, column) for column in study.columns]),
            changed_cells,
        )


def count_exchange_outcomes(check: StudyCheck) -> Counter:
    counts = Counter()
    for study, changed_cells in exchange_columns(check):
        result = check_study(study, check.paper)
        cells = [(name, row) for name, mask in changed_cells.items() for row in np.flatnonzero(mask)]
        counts["exchanged cells"] += len(cells)
        counts.update(
            f"exchanged cells {result.evidence[cell].status}" for cell in cells if cell in result.evidence
        )
        counts["exchanges"] += bool(cells)
        counts["exchanges reported"] += bool(cells) and any(
            difference.column_name in changed_cells for difference in result.differences
        )
    return counts


def count_wrong_paper_outcomes(check: StudyCheck, identities: list[PaperIdentity]) -> Counter:
    """Count what each other paper confirms when it is forced on the study, and whether one is chosen."""
    others = [identity for identity in identities if identity.paper is not check.paper]
    cell_count = sum(int(column.is_checkable.sum()) for column in check.study.columns)
    counts = Counter({"studies": 1, "cells against a wrong paper": cell_count * len(others)})
    counts["studies paired without their paper"] = int(bool(pair_study(StudyIdentity(check.study), others)))
    for other in others:
        evidence = check_study(check.study, other.paper).evidence.values()
        counts.update(f"cells against a wrong paper {item.status}" for item in evidence)
    return counts


def extract_plain_text(path: Path) -> None:
    with pdfium.PdfDocument(path) as document:
        for page in document:
            page.get_textpage().get_text_range()


def measure_extraction(paper: Paper) -> Counter:
    """Return the least CPU seconds of PDFium's plain text extraction and of ours, without OCR."""
    methods = {
        "CPU seconds, plain text": lambda: extract_plain_text(paper.path),
        "CPU seconds, extraction": lambda: run_task({"action": "text", "path": paper.path}),
    }
    counts = Counter(pages=len(paper.pages))
    for name, method in methods.items():
        durations = []
        for _ in range(TIMING_REPEAT_COUNT):
            start = time.process_time()
            method()
            durations.append(time.process_time() - start)
        counts[name] = min(durations)
    return counts


def main(arguments: list[str]) -> None:
    totals = Counter()
    papers_by_hash = {}
    for database, directory in batched(arguments, 2, strict=True):
        table = fc.audit(database, study="study", specimen="specimen").audit.table
        papers = read_papers(Path(directory))
        papers_by_hash |= {paper.sha256: paper for paper in papers}
        identities = [PaperIdentity(paper) for paper in papers]
        for study in split_studies(table, np.zeros(len(table), dtype=bool)):
            if pairing := pair_study(StudyIdentity(study), identities):
                totals.update(count_exchange_outcomes(pairing.check))
                totals.update(count_wrong_paper_outcomes(pairing.check, identities))
    for paper in papers_by_hash.values():
        totals.update(measure_extraction(paper))
    for name, value in sorted(totals.items()):
        print(f"{name}: {value:g}")


if __name__ == "__main__":
    main(sys.argv[1:])
