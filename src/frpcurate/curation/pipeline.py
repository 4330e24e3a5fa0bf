"""The audit of one source: the pipeline from its reconciled table to its findings."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from frpcurate.config.schema import Schema
from frpcurate.core.arrays import BoolArray, IndexArray, ObjectArray
from frpcurate.core.progress import report_stage
from frpcurate.curation.checks import run_checks
from frpcurate.curation.findings.frame import list_findings
from frpcurate.curation.findings.groups import CheckSummary, FindingGroup
from frpcurate.curation.findings.severity import (
    apply_acceptances,
    drop_excluded_rows,
    drop_explained_missing_values,
    limit_severity,
)
from frpcurate.curation.loading import LoadedSource
from frpcurate.curation.reconciliation.references import read_references
from frpcurate.curation.reconciliation.replicates import ReplicateStatistics, reduce_replicates
from frpcurate.curation.reconciliation.unread import UnreadRegion
from frpcurate.curation.study_groups import group_linked_studies
from frpcurate.curation.table import Table
from frpcurate.curation.validation.requirements import check_requirements
lazy from frpcurate.curation.source_checking.result import SourceCheck
lazy from frpcurate.curation.source_checking.runner import check_against_papers

# A type alias is evaluated lazily, so an audit without papers does not import the check.
type OptionalSourceCheck = SourceCheck | None


@dataclass(frozen=True)
class Provenance:
    """The name, file and hash of an audited source, and the options that it was read with."""

    name: str
    file: str
    sha256: str
    citation: str = ""
    synthetic: bool = False
    options: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Audit:
    """The table, ledger and findings of one source."""

    source: Provenance
    table: Table
    ledger: pd.DataFrame
    findings: pd.DataFrame
    check_summaries: tuple[CheckSummary, ...]
    rows: pd.DataFrame
    """For each row of the table: its `group`, why a rule `excluded` it, and its first `error`."""
    schema_text: str
    rules_text: str
    inferred: str = ""
    """What was inferred: nothing, the `rules`, or the `schema` too."""
    replicates: ReplicateStatistics | None = None
    unread_regions: tuple[UnreadRegion, ...] = ()
    """The non-empty cells of the source that were not read, by region."""
    source_check: OptionalSourceCheck = None
    """The check against the original papers, if a directory of them was passed."""
    references: frozendict[str, str] = frozendict()
    """The full reference of each study that has one in the source."""
    duplicate_rows: tuple[tuple[IndexArray, IndexArray], ...] = ()
    """For each group of duplicates, its row indices and those of the rows that they repeat. Not stored."""

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @cached_property
    def errors(self) -> pd.DataFrame:
        return self.findings[self.findings["severity"] == "error"]

    @cached_property
    def is_valid(self) -> BoolArray:
        """Return a mask of the rows that a certificate would cover."""
        return np.asarray(self.rows["excluded"].isna() & self.rows["error"].isna())

    def get_blocking_errors(self, quarantine: bool = False) -> pd.DataFrame:
        """Return the errors that block a certificate. `quarantine` lifts those of rows, if a row remains."""
        if not (quarantine and self.is_valid.any()):
            return self.errors
        # A `missing` error with no row stands for the empty cells of a column.
        return self.errors[self.errors["row"].isna() & (self.errors["kind"] != "missing")]

    def is_certifiable(self, quarantine: bool = False) -> bool:
        """Return whether the valid rows can be certified, with or without `quarantine`."""
        return not self.inferred and bool(self.is_valid.any()) and self.get_blocking_errors(quarantine).empty

    def list_set_aside_rows(self) -> pd.DataFrame:
        """Return the rows that a certificate would omit, each with its reason."""
        reasons = self.rows["excluded"].fillna(self.rows["error"])
        return self.table.frame[["sheet", "row", "study", "specimen"]].assign(reason=reasons)[~self.is_valid]


def run_audit(
    loaded: LoadedSource, options: dict[str, object] | None = None, papers: Path | None = None
) -> Audit:
    """Check the source `loaded`, also against the PDF files in the directory `papers`.

    `options` are those that the user gave beside the rules. They are only recorded.
    """
    reconciled = loaded.reconciled
    table = reconciled.table
    ledger = reconciled.ledger
    with report_stage("Checking the values"), ThreadPoolExecutor(1) as executor:
        # DuckDB and NumPy release the GIL, so Pandera's import and run overlap with the checks.
        validation = executor.submit(check_requirements, table)
        check_groups, check_summaries = run_checks(table)
        violation_groups, requirement_summaries = validation.result()
    references, reference_groups = read_references(
        loaded.source, reconciled.regions, loaded.rules.value.references, table.frame["study"]
    )
    groups = [*reconciled.finding_groups, *reference_groups, *violation_groups, *check_groups]
    source_check = None
    if papers is not None:
        source_check, paper_groups = check_against_papers(
            table, papers, loaded.rules.value.papers, ledger.exclusion_reasons
        )
        # First, so that the paper's value is the suggestion for a cell that other checks flag too.
        groups = [*paper_groups, *groups]
    groups = [limit_severity(group, table.schema) for group in drop_explained_missing_values(groups)]
    study_groups = _group_studies(table, groups)
    groups = list(drop_excluded_rows(groups, ledger.exclusion_reasons))
    groups = apply_acceptances(groups, loaded.rules, reconciled.specimens)
    with report_stage("Listing the findings"):
        findings = list_findings(groups, table, reconciled.specimens)
    row_errors = _get_first_errors(groups, len(table))

    replicate_statistics = None
    if loaded.rules.value.replicates and table.schema.target:
        is_usable = pd.isna(row_errors) & table.frame[table.schema.target].notna().to_numpy()
        usable_rows = np.setdiff1d(np.flatnonzero(is_usable), list(ledger.exclusion_reasons))
        replicate_statistics = reduce_replicates(
            loaded.rules.value.replicates, table.schema, ledger, usable_rows
        )
        table = replace(table, frame=ledger.frame)

    rows = {
        "group": study_groups,
        "excluded": pd.Series(ledger.exclusion_reasons, dtype="str").reindex(table.frame.index),
        "error": pd.Series(row_errors, dtype="str"),
    }
    return Audit(
        source=_create_provenance(loaded, options or {}),
        table=table,
        ledger=ledger.to_frame(),
        findings=findings,
        check_summaries=(*requirement_summaries, *check_summaries),
        rows=pd.DataFrame(rows),
        schema_text=loaded.schema.text,
        rules_text=loaded.rules.text,
        inferred=loaded.inferred,
        replicates=replicate_statistics,
        unread_regions=reconciled.unread_regions,
        source_check=source_check,
        references=references,
        duplicate_rows=tuple(
            (group.rows, group.original_rows) for group in groups if group.original_rows is not None
        ),
    )


def _create_provenance(loaded: LoadedSource, options: dict[str, object]) -> Provenance:
    file_name = loaded.source.name
    metadata = loaded.rules.value.source
    name = metadata.name or file_name.rpartition(".")[0] or file_name
    return Provenance(name, file_name, loaded.source.sha256, metadata.citation, metadata.synthetic, options)


def _get_first_errors(groups: Sequence[FindingGroup], row_count: int) -> ObjectArray:
    """Return the summary of each row's first error among `groups`, or None."""
    errors = np.full(row_count, None, dtype=object)
    for group in reversed(groups):
        if group.severity == "error":
            errors[group.rows] = group.summary
    return errors


def _group_studies(table: Table, groups: Sequence[FindingGroup]) -> pd.Series:
    """Return the study group of each row of `table`, joining the studies that share a duplicate in `groups`.

    A row with no study counts as a study of its own.
    """
    frame = table.frame
    studies = frame["study"]
    if studies.hasnans:
        row_names = "no study: " + frame["sheet"] + " row " + frame["row"].astype("str")
        studies = studies.fillna(row_names.str.replace("  ", " "))
    links: set[tuple[str, str]] = set()
    for group in groups:
        if group.original_rows is not None:
            original_studies = studies.iloc[group.original_rows].tolist()
            links.update(zip(studies.iloc[group.rows].tolist(), original_studies, strict=True))
    # Names that differ only in letter case or spacing are one study.
    first_spellings: dict[str, str] = {}
    for study in studies.unique().tolist():
        first_spelling = first_spellings.setdefault("".join(study.casefold().split()), study)
        links.add((first_spelling, study))
    return group_linked_studies(studies, links)
