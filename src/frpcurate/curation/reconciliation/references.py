"""Read the full reference of each study, from columns of the table or from a bibliography."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from frpcurate.config.rules import ReferencesRule
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.reconciliation.column_resolution import find_ignored_columns
from frpcurate.curation.reconciliation.extent import find_named_grids
from frpcurate.curation.reconciliation.regions import TableRegion
from frpcurate.readers.grid import Source
lazy from frpcurate.curation.inference.layout.bibliography import (
    find_cells_outside_tables,
    join_reference_parts,
    match_bibliography,
)

MAX_LISTED_STUDIES = 5
# Separates the references of a study whose rows give several.
REFERENCE_SEPARATOR = " | "


def read_references(
    source: Source, regions: Sequence[TableRegion], rule: ReferencesRule | None, studies: pd.Series
) -> tuple[frozendict[str, str], list[FindingGroup]]:
    """Return the full reference of each study, by `rule`, and findings for what `source` lacks.

    `studies` holds the study of each row of `regions`. A bibliography takes precedence over columns.
    """
    if rule is None:
        return frozendict(), []
    finding_groups = list(_report_missing_columns(regions, rule.from_))
    references = _read_reference_columns(regions, rule.from_, studies)
    distinct_studies = studies.dropna().unique().tolist()
    if rule.sheet:
        try:
            grid = find_named_grids(source, rule.sheet)[0] if source.is_workbook else source.grids[0]
        except FrpcurateError as error:
            finding_groups.append(FindingGroup("unused-rule", "warning", f"`references`: {error}"))
        else:
            tables = [(region.grid, region.rows, list(region.headers.lines)) for region in regions]
            references |= match_bibliography(grid, find_cells_outside_tables(grid, tables), distinct_studies)
    if missing_studies := [study for study in distinct_studies if study not in references]:
        examples = ", ".join(map(repr, missing_studies[:MAX_LISTED_STUDIES]))
        summary = (
            f"No single full reference was found for {len(missing_studies):,} of {len(distinct_studies):,} "
            f"studies, such as {examples}."
        )
        finding_groups.append(FindingGroup("missing-reference", "note", summary))
    ordered = {study: references[study] for study in distinct_studies if study in references}
    return frozendict(ordered), finding_groups


def _report_missing_columns(regions: Sequence[TableRegion], headers: Sequence[str]) -> Iterator[FindingGroup]:
    for header in headers:
        if not any(find_ignored_columns(region.headers, header) for region in regions):
            summary = f"`references` names {header!r}, but there is no such column."
            yield FindingGroup("unused-rule", "warning", summary)


def _read_reference_columns(
    regions: Sequence[TableRegion], headers: Sequence[str], studies: pd.Series
) -> dict[str, str]:
    """Return the text that the columns under `headers` give for each of `studies`, on any of its rows."""
    texts_by_study: dict[str, list[str]] = {}
    offset = 0
    for region in regions:
        region_studies = studies.iloc[offset : offset + len(region.rows)].fillna("").tolist()
        offset += len(region.rows)
        columns = [column for header in headers for column in find_ignored_columns(region.headers, header)]
        if not columns:
            continue
        codes = region.grid.unmerged_codes[np.ix_(region.rows, columns)]
        cells = region.grid.get_text(codes).tolist()
        for study, *parts in dict.fromkeys(zip(region_studies, *zip(*cells, strict=True), strict=True)):
            if study and any(parts):
                texts_by_study.setdefault(study, []).append(join_reference_parts(parts))
    return {study: _join_distinct_references(texts) for study, texts in texts_by_study.items()}


def _join_distinct_references(texts: list[str]) -> str:
    """Join `texts`, except those that are part of a longer one."""
    kept = [text for text in texts if not any(text != other and text in other for other in texts)]
    return REFERENCE_SEPARATOR.join(dict.fromkeys(kept))
