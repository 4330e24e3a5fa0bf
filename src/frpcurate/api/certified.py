"""The public class of certified data, and the functions that load it."""

from os import PathLike
from pathlib import Path

from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.certification import certified as curated
from frpcurate.curation.certification.directory import load_certified, save_certified
from frpcurate.publishing.layout import get_certified_directory
from frpcurate.reports.audit import build_audit_page
from frpcurate.storage.directories import write_directory_atomically
from frpcurate.storage.manifest import ResultKind

type CertifiedLike = curated.CertifiedData | str | PathLike[str]


class Certified(curated.CertifiedData):
    """The rows that passed an audit. It is immutable, and its properties return copies."""

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write a certified directory, which `load` and the commands accept as input.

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
        kind = ResultKind.MERGE if self.parts else ResultKind.AUDIT
        with write_directory_atomically(folder, kind, self.input_paths) as staging_directory:
            save_certified(self, staging_directory)
            build_audit_page(self.audit, self, quarantine=True).save(staging_directory / "report.html")
        return Path(folder)

    def _repr_html_(self) -> str:
        return build_audit_page(self.audit, self, quarantine=True).render_iframe()


def load(folder: str | PathLike[str]) -> Certified:
    """Load certified data, after verifying the hashes of its files.

    Parameters
    ----------
    folder : str or path
        A certified directory or a data package.

    Returns
    -------
    Certified
        The stored data.

    Raises
    ------
    FrpcurateError
        If the directory is not certified, or one of its files is missing or modified.

    Examples
    --------
    >>> data = audit(example("shear-b"), rules="shear-b").certify(quarantine=True)
    >>> len(load(data.save("certified"))) == len(data)
    True
    """
    directory = Path(folder)
    return Certified.from_certified(load_certified(get_certified_directory(directory)), [directory.resolve()])


def resolve_certified(data: CertifiedLike) -> Certified:
    """Return `data` as the public `Certified` class, loading it if it is a directory path."""
    if isinstance(data, curated.CertifiedData):
        return Certified.from_certified(data)
    if isinstance(data, str | PathLike):
        return load(data)
    raise FrpcurateError(
        f"This takes certified data, not {type(data).__name__}. Use "
        "`frpcurate.audit(data, rules=...).certify()`."
    )
