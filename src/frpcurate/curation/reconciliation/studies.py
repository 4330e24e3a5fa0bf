"""Read the study and the label of each row into the table."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from frpcurate.config.documents import Document
from frpcurate.config.fields import RowRange
from frpcurate.config.rules import Rules
from frpcurate.config.selectors import normalize_name
from frpcurate.core.arrays import IndexArray, ObjectArray
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.inference.layout.citations import extract_citation
from frpcurate.curation.inference.layout.keywords import DITTO
from frpcurate.curation.reconciliation.citation_checks import read_headings
from frpcurate.curation.reconciliation.ledger import Ledger
from frpcurate.curation.reconciliation.members import MemberMatcher
from frpcurate.curation.reconciliation.regions import TableRegion, list_citing_rows
from frpcurate.curation.reconciliation.values import join_text_columns, read_column_parts

INFERRED_STUDY_PREFIX = "inferred group "


def read_key(name: str, regions: list[TableRegion], rules: Rules, ledger: Ledger) -> pd.Series:
    """Read the column `name`, which is `study` or `specimen`, into `ledger`. Return its raw text."""
    parts = read_column_parts(name, regions)
    raw_text = join_text_columns([part.raw_text for part in parts])
    ledger.frame[name] = raw_text
    all_rows = np.arange(len(raw_text))
    unmerged_text = join_text_columns([part.unmerged_text for part in parts])
    ledger.set_values(name, all_rows, unmerged_text, "merged", "a merged cell gives its value to each row")
    if name == "study":
        if rules.study.fill == "down":
            studies = pd.concat(map(_fill_studies_down, regions), ignore_index=True)
            _set_studies(ledger, all_rows, studies, "the citation above holds for its whole block")
        _resolve_ditto_marks(ledger)
    # A label may be NA or 0, so only a marker without letters or digits means that it is missing.
    markers = [marker for marker in rules.missing if not any(map(str.isalnum, marker))]
    missing_rows = np.flatnonzero(ledger.frame[name].isin(markers))
    ledger.set_values(name, missing_rows, None, "missing", "a marker of no value")
    return raw_text


def _set_studies(
    ledger: Ledger, rows: IndexArray, studies: pd.Series | ObjectArray | str, reason: str
) -> None:
    ledger.set_values("study", rows, studies, "study", reason)


def _fill_studies_down(region: TableRegion) -> pd.Series:
    """Return the study of each row of `region`. Each part, such as author or year, is filled separately."""
    rows = list_citing_rows(region)
    parts = read_column_parts("study", [replace(region, rows=rows)])
    studies = join_text_columns([part.unmerged_text.ffill() for part in parts])
    return studies[np.isin(rows, region.rows)]


def _resolve_ditto_marks(ledger: Ledger) -> None:
    """Replace each ditto mark among the studies of `ledger` with the study above it on its sheet."""
    studies = ledger.frame["study"]
    distinct_studies = pd.Series(studies.dropna().unique(), dtype="str")
    is_ditto = studies.isin(distinct_studies[distinct_studies.str.contains(DITTO)])
    if is_ditto.any():
        studies_above = studies.mask(is_ditto).groupby(ledger.frame["sheet"]).ffill()[is_ditto].to_numpy()
        _set_studies(ledger, np.flatnonzero(is_ditto), studies_above, "a ditto mark repeats the study above")


def assign_studies(
    regions: list[TableRegion], document: Document[Rules], ledger: Ledger
) -> Iterator[FindingGroup]:
    """Apply headings, labels, members, row ranges, default names and aliases to the table in `ledger`."""
    study_rule = document.value.study
    offset = 0
    for region in regions:
        table_rows = offset + np.arange(len(region.rows))
        yield from _assign_region_studies(region, table_rows, document, ledger)
        offset += len(region.rows)
    if study_rule.name:
        uncited_rows = np.flatnonzero(ledger.frame["study"].isna())
        _set_studies(ledger, uncited_rows, study_rule.name, "the rule file names the study")
    yield from _apply_aliases(study_rule.aliases, ledger)


def _assign_region_studies(
    region: TableRegion, table_rows: IndexArray, document: Document[Rules], ledger: Ledger
) -> Iterator[FindingGroup]:
    """Set the studies of `region`, whose specimens are the `table_rows` of `ledger`."""
    if document.value.study.fill == "heading" and len(region.remark_rows):
        heading_indices = np.searchsorted(region.remark_rows, region.rows) - 1
        has_heading = heading_indices >= 0
        headings = read_headings(region)[heading_indices[has_heading]]
        _set_studies(ledger, table_rows[has_heading], headings, "the heading above cites the study")
    if region.rule.study_in_label:
        labels = ledger.frame["specimen"].iloc[table_rows].fillna("")
        citations = np.array([extract_citation(label) or None for label in labels], dtype=object)
        _set_studies(ledger, table_rows, citations, "the label begins with the citation")
    if region.rule.members:
        defaults = ledger.frame["study"].iloc[table_rows].to_numpy(object)
        studies, errors = MemberMatcher(region, document).assign_studies(defaults)
        _set_studies(ledger, table_rows, studies, "the rule file lists the study's specimens")
        yield from errors
    range_studies = _read_range_studies(region)
    is_in_range = pd.notna(range_studies)
    reason = "the rule file gives the study of these rows"
    _set_studies(ledger, table_rows[is_in_range], range_studies[is_in_range], reason)
    if region.rule.study:
        is_uncited = ledger.frame["study"].iloc[table_rows].isna().to_numpy()
        reason = "the rule file names the sheet's study"
        _set_studies(ledger, table_rows[is_uncited], region.rule.study, reason)


def _read_range_studies(region: TableRegion) -> ObjectArray:
    """Return the study that a range under `studies` gives to each row of `region`, or None."""
    studies = np.full(len(region.rows), None, dtype=object)
    for range_text, study in region.rule.studies.items():
        span = RowRange.parse(range_text)
        start, stop = np.searchsorted(region.rows, [span.first - 1, span.last])
        studies[start:stop] = study
    return studies


def _apply_aliases(aliases: Mapping[str, str], ledger: Ledger) -> Iterator[FindingGroup]:
    """Rename the studies of `ledger` by `aliases`, and yield a warning for each alias that no row has."""
    codes, distinct_studies = pd.factorize(ledger.frame["study"])
    # The last element serves the code -1 of a row with no study.
    normalized_studies = np.array([*map(normalize_name, distinct_studies), ""], dtype=object)
    for alias, study in aliases.items():
        rows = np.flatnonzero((normalized_studies == normalize_name(alias))[codes])
        ledger.set_values("study", rows, study, "alias", f"{alias} is {study}")
        if not len(rows):
            summary = f"No row cites {alias!r}, which has an alias in the rule file."
            yield FindingGroup("unused-rule", "warning", summary)


def infer_studies(columns: tuple[str, ...], ledger: Ledger) -> None:
    """Group the uncited rows of `ledger` by `columns`. A group's number does not depend on row order."""
    rows = np.flatnonzero(ledger.frame["study"].isna())
    groups = ledger.frame[list(columns)].iloc[rows].groupby(list(columns), dropna=False)
    studies = INFERRED_STUDY_PREFIX + (groups.ngroup() + 1).astype("str")
    reason = f"nothing names the study, so rows that share {', '.join(columns)} are taken as one"
    _set_studies(ledger, rows, studies.to_numpy(), reason)


def inferred_studies(studies: pd.Series) -> Iterator[FindingGroup]:
    """Yield a note if some of `studies` are inferred groups."""
    group_count = sum(study.startswith(INFERRED_STUDY_PREFIX) for study in studies.dropna().unique().tolist())
    if group_count:
        summary = (
            f"Nothing names the study, so {group_count:,} groups were inferred from values that rows share. "
            "A real study may lie in several of them, so scores by study can be optimistic."
        )
        yield FindingGroup("inferred-study", "note", summary)
