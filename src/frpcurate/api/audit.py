"""Audit a database."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from frpcurate.api.certified import Certified
from frpcurate.config.files import PathOrName
from frpcurate.core.errors import FrpcurateError
from frpcurate.core.progress import report_stage
from frpcurate.curation.answers.counts import count_decisions
from frpcurate.curation.certification.certified import certify
from frpcurate.curation.certification.directory import save_audit
from frpcurate.curation.certification.serialization import serialize_options
from frpcurate.curation.loading import LoadedSource, read_table
from frpcurate.curation.options import ReadOptions
from frpcurate.curation.pipeline import Audit, run_audit
from frpcurate.readers.numbers import DecimalMark
from frpcurate.readers.source import SourceInput
from frpcurate.reports.audit import build_audit_page
from frpcurate.storage.directories import write_directory_atomically
from frpcurate.storage.manifest import ResultKind
from frpcurate.storage.validation import resolve_input_paths
lazy from frpcurate.curation.answers.cells import create_cell_line
lazy from frpcurate.reports.workbooks.annotated import write_annotated
lazy from frpcurate.reports.workbooks.cleaned import write_cleaned

# A source that is no workbook and has more cells than this gets cleaned.xlsx only on request.
MAX_CLEANED_CELLS = 500_000


@dataclass(frozen=True, eq=False, repr=False)
class AuditResult:
    """The result of `audit`: the table, findings and ledger of one source."""

    audit: Audit
    quarantine: bool
    _loaded: LoadedSource
    input_paths: tuple[Path, ...]

    @property
    def table(self) -> pd.DataFrame:
        """Return a copy of all specimen rows, in the schema's units."""
        return self.audit.table.frame.copy()

    @property
    def findings(self) -> pd.DataFrame:
        """Return one row per flagged cell, in descending order of confidence and impact."""
        return self.audit.findings.copy()

    @property
    def ledger(self) -> pd.DataFrame:
        """Return one row per value that a rule changed."""
        return self.audit.ledger.copy()

    @property
    def references(self) -> pd.DataFrame:
        """Return the `reference` of each `study` that has a full one in the source."""
        return pd.DataFrame(list(self.audit.references.items()), columns=["study", "reference"], dtype="str")

    @property
    def rules(self) -> str:
        """Return the text of the rule file, as supplied or as drafted."""
        return self.audit.rules_text

    @property
    def passed(self) -> bool:
        """Return whether the data is certifiable or, if the schema was drafted, has no errors."""
        if self.audit.inferred == "schema":
            return bool(self.audit.errors.empty)
        return self.audit.is_certifiable(self.quarantine)

    def select_cell(self, address: str, sheet: str | None = None) -> pd.DataFrame:
        """Return a line for `apply` that corrects a cell, or excludes its row, without a finding.

        Parameters
        ----------
        address : str
            The cell's address in the source, such as "F8".
        sheet : str, optional
            Its sheet, if the table has several.

        Returns
        -------
        DataFrame
            One row, with `study`, `specimen`, `column`, `value`, `id` and `subject`.

        Raises
        ------
        FrpcurateError
            If no cell of the table has that address, or several have.
        """
        return create_cell_line(self.audit, address, sheet)

    def certify(self, quarantine: bool | None = None) -> Certified:
        """Return the valid rows as certified data.

        Parameters
        ----------
        quarantine : bool, optional
            Whether to set aside the rows with errors. Defaults to the value passed to `audit`.

        Returns
        -------
        Certified
            The input of `merge`, `evaluate`, `fit` and `publish`.

        Raises
        ------
        NotCertifiedError
            If errors block certification (see its `findings`), or the rules were drafted.
        """
        data = certify(self.audit, self.quarantine if quarantine is None else quarantine)
        return Certified.from_certified(data, self.input_paths)

    def save(self, folder: str | PathLike[str], *, annotate: bool = False) -> Path:
        """Write the report, its tables and, if the data is certifiable, the certificate and `cleaned.xlsx`.

        Parameters
        ----------
        folder : str or path
            The output directory. It is written atomically.
        annotate : bool, default False
            Whether to write `annotated.xlsx` even if the source is not a workbook, and `cleaned.xlsx`
            however large that source is.

        Returns
        -------
        Path
            The output directory.

        Raises
        ------
        StorageError
            If the directory holds an input or another kind of result, or cannot be replaced.
        """
        with (
            report_stage("Writing the results"),
            write_directory_atomically(folder, ResultKind.AUDIT, self.input_paths) as staging_directory,
            ThreadPoolExecutor(1) as executor,
        ):
            # Arrow writes the tables in a worker thread while this thread renders the report.
            tables_future = executor.submit(save_audit, self.audit, staging_directory, self._certified)
            build_audit_page(self.audit, self._certified, self.quarantine).save(
                staging_directory / "report.html"
            )
            source = self._loaded.source
            needs_workbooks = annotate or source.is_workbook
            if needs_workbooks:
                write_annotated(self.audit, source, staging_directory / "annotated.xlsx")
            is_small = sum(grid.codes.size for grid in source.grids) <= MAX_CLEANED_CELLS
            if self._certified is not None and (needs_workbooks or is_small):
                write_cleaned(self.audit, self._loaded, staging_directory / "cleaned.xlsx")
            tables_future.result()
        return Path(folder)

    def summary(self) -> dict[str, Any]:
        """Return the JSON-serializable summary that `--json` prints."""
        audit = self.audit
        certified = self._certified
        decision_counts = count_decisions(audit.rules_text)
        severity_counts = audit.findings["severity"].value_counts()
        return {
            "name": audit.source.name,
            "schema": audit.schema.name,
            "synthetic": audit.source.synthetic,
            "passed": self.passed,
            "certified": certified is not None,
            "guessed": bool(audit.inferred),
            "rows": len(audit.table),
            "rows_certified": len(certified) if certified else 0,
            "rows_set_aside": int((~audit.is_valid).sum()) if certified else 0,
            "studies": int(audit.table.frame["study"].nunique()),
            "changes": len(audit.ledger),
            "decisions": decision_counts.total,
            "decisions_without_reason": decision_counts.without_reason,
            **({"papers": audit.source_check.to_summary_record()} if audit.source_check else {}),
            **{
                f"{severity}s": int(severity_counts.get(severity, 0))
                for severity in ("error", "warning", "note")
            },
        }

    @cached_property
    def _certified(self) -> Certified | None:
        """Return the certified data, or None if the audit is not certifiable."""
        return self.certify() if self.audit.is_certifiable(self.quarantine) else None

    def __repr__(self) -> str:
        return "<Audit of {name!r}: {rows:,} rows, {errors:,} errors, {warnings:,} warnings>".format_map(
            self.summary()
        )

    def _repr_html_(self) -> str:
        return build_audit_page(self.audit, self._certified, self.quarantine).render_iframe()


def audit(
    data: SourceInput,
    *,
    rules: PathOrName | None = None,
    schema: PathOrName | None = None,
    sheet: str | Sequence[str] = (),
    study: str | None = None,
    specimen: str | None = None,
    target: str | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    quarantine: bool = False,
    papers: str | PathLike[str] | None = None,
) -> AuditResult:
    """Audit a file or a DataFrame, cell by cell.

    Parameters
    ----------
    data : str, path or DataFrame
        A workbook, a CSV, TSV or Parquet file, or a DataFrame.
    rules, schema : str or path, optional
        The path or bundled name of a rule file, or else of a schema. With neither, both are drafted.
    sheet : str or sequence of str, optional
        The sheets to read.
    study, specimen, target : str, optional
        The header text or the letter of the column with that role.
    decimal : {".", ","}, optional
        The decimal mark, if it is ambiguous.
    encoding : str, optional
        The encoding of a text file, such as "cp1252".
    quarantine : bool, default False
        Whether to set aside the rows with errors and certify the rest.
    papers : str or path, optional
        A directory of the studies' PDF files, against which each numeric cell is checked.

    Returns
    -------
    AuditResult
        The table, findings and ledger. Errors in the data are findings, not exceptions.

    Raises
    ------
    SourceError
        If `data` cannot be read.
    ConfigError
        If the rule file or schema is invalid.
    FrpcurateError
        If both `rules` and `schema` are passed, or `decimal` is invalid.

    Examples
    --------
    >>> result = audit(example("shear-b"), rules="shear-b", quarantine=True)
    >>> result.passed
    True
    """
    if rules is not None and schema is not None:
        raise FrpcurateError("Pass `rules` or `schema`, not both: a rule file names its schema.")
    if decimal not in (None, ".", ","):
        raise FrpcurateError(f"`decimal` must be '.' or ',', not {decimal!r}.")
    sheets = (sheet,) if isinstance(sheet, str) else tuple(dict.fromkeys(sheet))
    options = ReadOptions(sheets, study, specimen, target, decimal, encoding)
    with report_stage("Reading the source"):
        loaded_table = read_table(data, rules, schema, options)
    input_paths = resolve_input_paths(data, loaded_table.rules.path, loaded_table.schema.path)
    completed_audit = run_audit(
        loaded_table, serialize_options(options), None if papers is None else Path(papers)
    )
    return AuditResult(completed_audit, quarantine, loaded_table, input_paths)
