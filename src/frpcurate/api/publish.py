"""Publish certified data, and verify what was published."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from frpcurate.api.certified import CertifiedLike, resolve_certified
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.curation.certification.redaction.certified_data import (
    find_redacted_sources,
    redact_excluded_rows,
)
from frpcurate.publishing.evidence import Evidence, Record
from frpcurate.publishing.metadata import PackageMetadata
from frpcurate.publishing.package import Package
from frpcurate.publishing.protocol import EVALUATION_FILE, EVALUATION_FORMAT
from frpcurate.publishing.verifying import VerificationCheck, verify_path
from frpcurate.readers.source import SourceInput
from frpcurate.reports.package import build_package_page, build_verification_page
from frpcurate.reports.package_workbook import build_package_workbook
from frpcurate.storage.directories import write_directory_atomically
from frpcurate.storage.manifest import ResultKind
from frpcurate.storage.records import read_record
from frpcurate.storage.tables import write_csv
from frpcurate.storage.validation import resolve_input_paths


class SupportsSummary(Protocol):
    """An evaluation result, of which `publish` needs only the summary."""

    def summary(self) -> dict[str, Any]: ...


type EvaluationLike = SupportsSummary | str | PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class DataPackage(Package):
    """A data package, as `publish` returns it. In a notebook, it displays as its report.

    Attributes
    ----------
    dictionary : pandas.DataFrame
        The meaning, unit and origin of each column.
    references : pandas.DataFrame
        Each study with the `key`, `doi` and full `reference` of its entries in `references.bib`.
    checklist : pandas.DataFrame
        The status of each item of the reporting checklist.
    methods : str
        A methods paragraph for a paper.
    archive_name : str
        The name of the zip that `save` writes into the directory.
    """

    _input_paths: tuple[Path, ...] = ()

    @property
    def references(self) -> pd.DataFrame:
        """One row for each study and each of its references."""
        return self.bibliography.to_frame()

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the package's files, its report, and a zip of them all.

        Parameters
        ----------
        folder : str or path
            The output directory. It is written atomically.

        Returns
        -------
        Path
            The output directory.

        Raises
        ------
        StorageError
            If the directory holds an input or another kind of result, or cannot be replaced.
        """
        with write_directory_atomically(folder, ResultKind.PACKAGE, self._input_paths) as staging_directory:
            build_package_page(self).save(staging_directory / "report.html")
            (staging_directory / "data.xlsx").write_bytes(build_package_workbook(self))
            self.write_files(staging_directory)
        return Path(folder)

    def summary(self) -> dict[str, Any]:
        """Return the JSON-serializable summary that `--json` prints."""
        return {
            "name": self.data.name,
            "synthetic": self.data.synthetic,
            "rows": len(self.data),
            "version": self.metadata.version,
            "date": self.metadata.date.isoformat(),
            "archive": self.archive_name,
            "protocol": self.checklist.to_dict("records"),
            "methods": self.methods,
        }

    def __repr__(self) -> str:
        return f"<Data package of {self.data!r}>"

    def _repr_html_(self) -> str:
        return build_package_page(self).render_iframe()


@dataclass(frozen=True, eq=False, repr=False)
class Verification:
    """The result of `verify`. Its truth value is `intact`."""

    directory: Path
    _data: CertifiedData | None
    _checks: list[VerificationCheck]
    _input_paths: tuple[Path, ...]

    @property
    def intact(self) -> bool:
        """Return whether all checks passed."""
        return all(check.passed for check in self._checks)

    @property
    def checks(self) -> pd.DataFrame:
        """Return one row per check, with the columns `check`, `passed` and `detail`."""
        return pd.DataFrame([check.to_record() for check in self._checks])

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write `checks.csv` and the report.

        Parameters
        ----------
        folder : str or path
            The output directory. It is written atomically.

        Returns
        -------
        Path
            The output directory.

        Raises
        ------
        StorageError
            If the directory holds an input or another kind of result, or cannot be replaced.
        """
        with write_directory_atomically(
            folder, ResultKind.VERIFICATION, self._input_paths
        ) as staging_directory:
            write_csv(self.checks, staging_directory / "checks.csv")
            build_verification_page(self.directory.name, self._data, self._checks).save(
                staging_directory / "report.html"
            )
        return Path(folder)

    def summary(self) -> dict[str, Any]:
        """Return the JSON-serializable summary that `--json` prints."""
        synthetic = bool(self._data and self._data.synthetic)
        return {
            "intact": self.intact,
            "synthetic": synthetic,
            "checks": [check.to_record() for check in self._checks],
        }

    def __bool__(self) -> bool:
        return self.intact

    def __repr__(self) -> str:
        return f"<Verification of {self.directory.name!r}: {'intact' if self else 'NOT intact'}>"

    def _repr_html_(self) -> str:
        return build_verification_page(self.directory.name, self._data, self._checks).render_iframe()


def publish(
    data: CertifiedLike,
    *,
    evaluations: EvaluationLike | Sequence[EvaluationLike] = (),
    title: str | None = None,
    licence: str | None = None,
    authors: str | Sequence[str] = (),
    version: str | None = None,
    date: datetime.date | str | None = None,
    doi: str | None = None,
    include_excluded: bool = False,
) -> DataPackage:
    """Build a data package from certified data, ready to deposit in a repository.

    Parameters
    ----------
    data : Certified, str or path
        Certified data, or its directory.
    evaluations : Evaluation, str, path or a sequence of them, optional
        Evaluations of `data`, or their directories. They complete the reporting checklist.
    title : str, optional
        The package's title. Defaults to the name of `data`.
    licence : str, optional
        An SPDX licence identifier, such as "CC-BY-4.0".
    authors : str or sequence of str, optional
        The compilers, each as "Family, Given" or an organization's name, with an optional ORCID iD after it.
    version : str, default "1.0.0"
        The version of the dataset.
    date : datetime.date or str, optional
        The date of release, as YYYY-MM-DD. Defaults to today in UTC. Pass it to reproduce a package exactly.
    doi : str, optional
        The DOI that the repository reserved for the dataset.
    include_excluded : bool, default False
        Whether to include the values of the rows that a decision or rule excludes.

    Returns
    -------
    DataPackage
        The package. Nothing is written until its `save` is called.

    Raises
    ------
    FrpcurateError
        If `data` is not certified, an option is invalid, an evaluation is of other data, or
        `include_excluded` is set and the excluded values are already redacted.

    Examples
    --------
    >>> data = audit(example("shear-b"), rules="shear-b").certify(quarantine=True)
    >>> verify(publish(data, licence="CC-BY-4.0").save("package")).intact
    True
    """
    certified: CertifiedData = resolve_certified(data)
    if not include_excluded:
        certified = redact_excluded_rows(certified)
    elif redacted_sources := find_redacted_sources(certified):
        raise FrpcurateError(
            f"This copy of {' and '.join(redacted_sources)} comes from a package or model, and lacks the "
            "values of the excluded rows. Publish the directory that `frpcurate audit` wrote, or leave "
            "out --include-excluded."
        )
    evaluation_list = list(evaluations) if isinstance(evaluations, list | tuple) else [evaluations]
    evidence = Evidence(certified, [_load_evaluation_summary(evaluation) for evaluation in evaluation_list])
    title = (title or "").strip() or certified.name
    if certified.synthetic:
        title += " (synthetic data)"
    author_names = [authors] if isinstance(authors, str) else authors
    metadata = PackageMetadata.from_options(title, author_names, licence, version, date, doi)
    return DataPackage(evidence, metadata, resolve_input_paths(*certified.input_paths, *evaluation_list))


def _load_evaluation_summary(evaluation: Any) -> Record:
    """Return the summary of `evaluation`, which is a result or its directory."""
    if not isinstance(evaluation, str | PathLike):
        summary: Record = evaluation.summary()
        return summary
    if not Path(evaluation, EVALUATION_FILE).is_file():
        raise FrpcurateError(
            f"{evaluation} is not an evaluation. Pass a directory that `frpcurate evaluate` wrote."
        )
    return read_record(Path(evaluation, EVALUATION_FILE), EVALUATION_FORMAT)


def verify(folder: str | PathLike[str], *, source: SourceInput | None = None) -> Verification:
    """Check the integrity of a data package, its zip, or a certified directory.

    Parameters
    ----------
    folder : str or path
        The directory or the zip to check.
    source : str, path or DataFrame, optional
        The audited source. If passed, the rules are replayed on it and must give the same rows.

    Returns
    -------
    Verification
        The outcome of each check. A failed check does not raise an exception.

    See Also
    --------
    publish : Its example verifies a package.
    """
    data, checks = verify_path(Path(folder), source)
    return Verification(Path(folder), data, checks, resolve_input_paths(folder, source))
