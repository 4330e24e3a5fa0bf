"""The entry point: pair the studies with their papers, check the cells, and report."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from frpcurate.core.errors import ConfigError, suggest_choices
from frpcurate.core.progress import track_progress
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.overview import format_row_ranges
from frpcurate.curation.source_checking.cell_table import CELL_COLUMNS, build_cell_table, count_statuses
from frpcurate.curation.source_checking.finding_groups import (
    LocatedFinding,
    create_note,
    format_names,
    list_differences,
    list_omissions,
    shorten_citation,
)
from frpcurate.curation.source_checking.library import Paper, read_papers, render_crops
from frpcurate.curation.source_checking.pairing import Pairing, PaperIdentity, StudyIdentity, pair_study
from frpcurate.curation.source_checking.result import Excerpt, PaperLocation, SourceCheck, SourceCheckDetails
from frpcurate.curation.source_checking.study import split_studies
from frpcurate.curation.source_checking.study_check import StudyCheck, check_study
from frpcurate.curation.table import Table, format_values

# The report shows this many differences with a crop of the page.
MAX_CROP_COUNT = 60


def check_against_papers(
    table: Table,
    directory: Path,
    stated_files: Mapping[str, str | None] = frozendict(),
    excluded_rows: Collection[int] = (),
) -> tuple[SourceCheck, list[FindingGroup]]:
    """Check the numeric cells of `table` against the PDF files under `directory`.

    `stated_files` maps a study to the name of its file, or to None if it has none; other studies are
    paired automatically. The values at the row indices `excluded_rows` are neither checked nor reported.
    """
    is_excluded = np.isin(np.arange(len(table)), list(excluded_rows))
    studies = [StudyIdentity(study) for study in split_studies(table, is_excluded)]
    papers = read_papers(directory)
    stated_papers = _resolve_stated_files(stated_files, studies, papers, directory)
    identities = [PaperIdentity(paper) for paper in papers if not paper.skip_reason]
    pairings: dict[str, Pairing] = {}
    for identity in track_progress(studies, "Checking studies"):
        name = identity.study.name
        if name not in stated_papers:
            if pairing := pair_study(identity, identities):
                pairings[name] = pairing
        elif (paper := stated_papers[name]) and not paper.skip_reason:
            pairings[name] = Pairing(check_study(identity.study, paper), "rule file")

    checks = [pairing.check for pairing in pairings.values()]
    cells = build_cell_table(table, checks, is_excluded)
    differences = [finding for check in checks for finding in list_differences(check)]
    pairing_table = _build_pairing_table(studies, pairings)
    files = _build_file_table(papers, identities, studies, pairings)
    coverage_by_study = pairing_table.join(count_statuses(cells, "study"), on="study", how="inner")
    coverage_by_column = count_statuses(cells, "column").reset_index()
    excerpts = _create_excerpts(table, differences)
    locations = _locate_cells(checks, differences)
    details = SourceCheckDetails(coverage_by_study, coverage_by_column, excerpts, locations)
    groups = [finding.group for finding in differences]
    groups += [*list_omissions(checks), *_list_coverage_notes(pairing_table, files)]
    return SourceCheck(cells[CELL_COLUMNS], pairing_table[["study", "pdf"]], files, details), groups


def _resolve_stated_files(
    stated_files: Mapping[str, str | None],
    studies: Sequence[StudyIdentity],
    papers: Sequence[Paper],
    directory: Path,
) -> dict[str, Paper | None]:
    """Return the paper of each study in `stated_files`, or raise ConfigError for a stale entry."""
    names = [identity.study.name for identity in studies]
    papers_by_name = {paper.name: paper for paper in papers}
    stated_papers: dict[str, Paper | None] = {}
    for study, file_name in stated_files.items():
        matching_names = [name for name in names if name.split() == study.split()]
        if not matching_names:
            suggestion = suggest_choices(study, names)
            raise ConfigError(
                f"`papers` in the rule file names no study of the source: {study!r}. {suggestion}"
            )
        paper = papers_by_name.get(Path(file_name).as_posix()) if file_name else None
        if file_name and paper is None:
            suggestion = suggest_choices(file_name, papers_by_name)
            raise ConfigError(
                f"`papers` in the rule file names {file_name!r}, which is not in {directory}. {suggestion}"
            )
        stated_papers |= dict.fromkeys(matching_names, paper)
    return stated_papers


def _build_pairing_table(studies: Sequence[StudyIdentity], pairings: Mapping[str, Pairing]) -> pd.DataFrame:
    records = []
    for identity in studies:
        name = identity.study.name
        pairing = pairings.get(name)
        records.append((name, pairing.check.paper.name, pairing.basis) if pairing else (name, None, None))
    return pd.DataFrame(records, columns=["study", "pdf", "paired by"], dtype="str")


def _build_file_table(
    papers: Sequence[Paper],
    identities: Sequence[PaperIdentity],
    studies: Sequence[StudyIdentity],
    pairings: Mapping[str, Pairing],
) -> pd.DataFrame:
    paired_papers = {pairing.check.paper for pairing in pairings.values()}
    paired_names = {paper.sha256: paper.name for paper in paired_papers}
    identities_by_paper = {identity.paper: identity for identity in identities}
    unpaired_studies = [identity for identity in studies if identity.study.name not in pairings]
    records = []
    for paper in papers:
        problems = []
        if paper.skip_reason:
            problems.append(f"Skipped: {paper.skip_reason}.")
        elif paper not in paired_papers and paper.sha256 in paired_names:
            problems.append(f"It is a copy of {paired_names[paper.sha256]}.")
        elif paper not in paired_papers:
            identity = identities_by_paper[paper]
            names = [study.study.name for study in unpaired_studies if study.is_named_by_file(identity)]
            misfiled = (
                f"It may be misfiled: its name cites {shorten_citation(names[0])}, but its content does not."
                if names
                else ""
            )
            problems.append(misfiled or "It fits no study.")
        if paper.unread_page_numbers:
            pages = format_row_ranges(paper.unread_page_numbers)
            problems.append(f"Scanned pages not read ({pages}): {paper.unread_reason}.")
        records.append((paper.name, paper.sha256 or None, len(paper.pages), " ".join(problems) or None))
    files = pd.DataFrame(records, columns=["pdf", "sha256", "pages", "problem"])
    return files.astype({"sha256": "str", "problem": "str"})


def _list_coverage_notes(pairing_table: pd.DataFrame, files: pd.DataFrame) -> Iterator[FindingGroup]:
    unpaired_studies = pairing_table.loc[pairing_table["pdf"].isna(), "study"].map(shorten_citation).tolist()
    if unpaired_studies:
        yield create_note(
            f"No paper fits {format_names(unpaired_studies)}. Add the PDF file, or name it under "
            "`papers` in the rule file."
        )
    for file in files.dropna(subset="problem").itertuples():
        yield create_note(f"{file.pdf}: {file.problem}")


def _locate_cells(
    checks: Sequence[StudyCheck], differences: Sequence[LocatedFinding]
) -> dict[tuple[int, str | None], PaperLocation]:
    """Return the location of each cell that has evidence in `checks`, or else is among `differences`."""
    locations = {
        (row, finding.group.column): (finding.paper, finding.location)
        for finding in differences
        for row in finding.group.rows.tolist()
    }
    for check in checks:
        for (name, row), evidence in check.evidence.items():
            locations[int(check.study.row_indices[row]), name] = (check.paper, evidence.location)
    return locations


def _create_excerpts(table: Table, findings: Sequence[LocatedFinding]) -> tuple[Excerpt, ...]:
    images = render_crops([(finding.paper, finding.location) for finding in findings[:MAX_CROP_COUNT]])
    images += [None] * (len(findings) - len(images))
    return tuple(
        Excerpt(*_describe_group(table, finding.group), image)
        for finding, image in zip(findings, images, strict=True)
    )


def _describe_group(table: Table, group: FindingGroup) -> tuple[str, str]:
    """Return a title with the cells of `group`, and its message."""
    name = group.column or "specimen"
    addresses = table.get_cell_addresses(name, group.rows).tolist()
    first_row = table.frame.iloc[group.rows[0]]
    prefix = f"{first_row['sheet']}!" if first_row["sheet"] else ""
    more = f" (and {len(addresses) - 1:,} more)" if len(addresses) > 1 else ""
    value = format_values(table.frame[name].iloc[group.rows]).iloc[0]
    label = f" of {first_row['specimen']}" if name != "specimen" and pd.notna(first_row["specimen"]) else ""
    title = f"{prefix}{addresses[0]}{more}: {name}{label} is {value}"
    return title, group.messages[0] if group.messages else group.summary
